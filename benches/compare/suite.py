"""Tables and cases, as the TOML files describe them. The README lists their keys."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
NEXMARK = HERE.parent / "nexmark"
WORK = ROOT / "target/compare"


@dataclass
class Table:
    name: str
    file: str
    select: str = ""
    share: float = 1
    line: str = ""
    heading: str = ""
    delimiter: str = ","
    header: bool = True
    declaration: str = "CREATE STREAM {name} WITH (path = '{file}')"
    columns: dict[str, str] = field(default_factory=dict)
    nullable: list[str] = field(default_factory=list)

    @property
    def is_json(self) -> bool:
        return ".jsonl" in self.file

    @property
    def skip(self) -> int:
        return 1 if self.heading else 0

    @property
    def declared(self) -> str:
        return self.declaration.format(name=self.name, file=self.file) + ";\n"


@dataclass
class Case:
    name: str
    sql: str
    title: str = ""
    output: str = "csv"
    check: str = "FROM answer"
    without: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    spellings: dict[str, str] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)

    def sql_for(self, peer: str) -> str:
        return self.spellings.get(peer, self.spellings.get("peers", self.sql))


def read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def read_tables(entries: dict[str, Any]) -> list[Table]:
    return [Table(name, **entry) for name, entry in entries.items()]


def read_case(name: str, entry: dict[str, Any], tables: list[Table], template: str = "{}") -> Case:
    """Any key that is no setting holds a spelling of the query."""
    settings = {key: entry.pop(key) for key in ("title", "output", "check", "unchecked", "without") if key in entry}
    spellings = {key: template.replace("{}", text).strip() for key, text in entry.items()}
    words = set(re.findall(r"\w+", " ".join(spellings.values())))
    named = [table for table in tables if table.name in words]
    return Case(name, spellings.pop("sql"), spellings=spellings, tables=named, **settings)


def read_cases(file: str, tables: list[Table]) -> list[Case]:
    cases = []
    for group, entries in read_toml(HERE / "cases" / file).items():
        template = entries.pop("template", "{}")
        for name, entry in entries.items():
            keys = {"sql": entry} if isinstance(entry, str) else entry
            cases.append(read_case(f"{group}.{name}", keys, tables, template))
    return cases


def read_nexmark() -> list[Case]:
    peers = read_toml(NEXMARK / "peers.toml")
    tables = read_tables(peers["tables"])
    cases = []
    for path in sorted(NEXMARK.glob("queries/*.sql"), key=lambda path: int(path.stem[1:])):
        comment, sql = path.read_text().split("\n", 1)
        entry = {"title": comment.strip("- ."), "sql": sql, **peers.get(path.stem, {})}
        for peer, pairs in peers["respellings"].items():
            entry[peer] = reduce(lambda text, pair: re.sub(pair[0], pair[1], text), pairs, entry.get(peer, sql))
        cases.append(read_case(path.stem, entry, tables))
    return cases


def untimed_functions(cases: list[Case]) -> list[str]:
    """The functions in the manual that no case calls."""
    listed = re.findall(r"^\| `(\w+)\(", (ROOT / "docs/functions.md").read_text(encoding="utf-8"), re.MULTILINE)
    called = re.findall(r"(\w+)\(", " ".join(case.sql for case in cases).lower())
    return sorted(set(listed) - set(called))
