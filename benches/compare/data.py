"""Writes the inputs, once for each size. A value is a hash of its row's number, so every run has the same."""

import bz2
import lzma
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from suite import HERE, NEXMARK, WORK, Table

# DuckDB compresses .gz and .zst itself.
COMPRESSORS: dict[str, Callable[..., Any]] = {".bz2": bz2.open, ".xz": partial(lzma.open, preset=1)}


def enter(name: str) -> None:
    """Every engine finds its files in the current folder."""
    folder = WORK / "data" / name
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)


class Generator:
    def __init__(self, tables: list[Table], rows: int) -> None:
        enter(f"logs-{rows}")
        self.rows = rows
        self.db = duckdb.connect()
        self.db.execute((HERE / "cases/macros.sql").read_text(encoding="utf-8"))
        for table in tables:
            self.db.execute(f"CREATE VIEW {table.name} AS {table.select}")
            described = self.db.execute(f"DESCRIBE {table.name}").fetchall()
            table.columns = {name: "TIMESTAMP" if name == "ts" else kind for name, kind, *_ in described}

    def ensure(self, table: Table) -> None:
        recipe, text = Path(f".{table.name}"), repr(table)
        if recipe.exists() and recipe.read_text() == text:
            return
        print(f"writing {table.file}", file=sys.stderr)
        recipe.unlink(missing_ok=True)
        self.db.execute(f"SET VARIABLE size = {max(10, int(self.rows * table.share))}")
        self.db.execute(copy_statement(table))
        if compressor := COMPRESSORS.get(Path(table.file).suffix):
            plain = Path(table.file).replace("plain")
            with plain.open("rb") as source, compressor(table.file, "wb") as target:
                shutil.copyfileobj(source, target)
            plain.unlink()
        recipe.write_text(text)


def copy_statement(table: Table) -> str:
    line = table.line or ("to_json(t)" if table.is_json else "")
    if not line:
        return f"COPY {table.name} TO '{table.file}' (FORMAT csv, DELIMITER '{table.delimiter}', HEADER {table.header})"
    heading = f"SELECT '{table.heading}' UNION ALL" if table.heading else ""
    lines = f"{heading} SELECT ({line})::VARCHAR FROM {table.name} t"
    return f"COPY ({lines}) TO '{table.file}' (FORMAT csv, HEADER false, QUOTE '', ESCAPE '')"


def ensure_nexmark(events: int, parts: int) -> None:
    enter(f"nexmark-{events}-{parts}")
    written_last = Path("side_input.csv")
    if not written_last.exists():
        options = ["--quiet", "--release", "--locked", "--target-dir", str(WORK / "build")]
        manifest = ["--manifest-path", str(NEXMARK / "events/Cargo.toml")]
        subprocess.run(["cargo", "run", *options, *manifest, "--", str(events), str(parts)], check=True)
        written_last.write_text("id,label\n" + "".join(f"{key},label {key}\n" for key in range(10_000)))
