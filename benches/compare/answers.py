"""Compares results as bags of rows, by the position of each column, without sorting them."""

import math
from pathlib import Path

from peers import connect
from suite import Case

DIALECT = "header = true, delim = ',', quote = '\"', escape = '\"'"


class Expected:
    """Rows are dealt into buckets by a hash of all but their fractional numbers, which are then summed."""

    def __init__(self, case: Case, path: Path) -> None:
        self.case, self.path, self.db = case, path, connect()
        if case.output != "csv":
            return
        kinds = ["BOOLEAN", "BIGINT", "DOUBLE", "TIMESTAMPTZ", "VARCHAR"]
        sniffed = f"read_csv('{path}', {DIALECT}, sample_size = -1, auto_type_candidates = {kinds})"
        self.columns = self.describe(sniffed)
        self.buckets = self.digest(path)

    def describe(self, rows: str) -> dict[str, str]:
        return {name: kind for name, kind, *_ in self.db.execute(f"DESCRIBE FROM {rows}").fetchall()}

    def rows(self, path: Path) -> str:
        # Read as integers, wrong fractions would be rounded to the right answer.
        columns = {name: kind.replace("BIGINT", "DOUBLE") for name, kind in self.columns.items()}
        source = f"read_csv('{path}', {DIALECT}, auto_detect = false, columns = {columns})"
        return f"(WITH answer AS (FROM {source}) {self.case.check})"

    def digest(self, path: Path) -> list[tuple[float, ...]]:
        exact, sums = [], []
        for name in self.describe(self.rows(path)):
            column = '"{}"'.format(name.replace('"', '""'))
            if self.columns.get(name) == "DOUBLE":
                exact.append(f"isfinite({column})")
                sums += [f"coalesce(fsum({column}) FILTER ({exact[-1]} AND {column} {side} 0), 0)" for side in "<>"]
            else:
                exact.append(column)
        key = f"hash(hash({', '.join(exact)}))"
        figures = ", ".join([f"sum({key})", "count(*)", *sums])
        query = f"SELECT {figures} FROM {self.rows(path)} GROUP BY {key} % 65536 ORDER BY 1"
        return list(self.db.execute(query).fetchall())

    def check(self, path: Path) -> None:
        if self.case.output != "csv":
            wanted, found = (count_lines(it) for it in (self.path, path))
            if abs(wanted - found) > max(2, wanted / 20):
                raise ValueError(f"wrong answer: {found} lines, not about {wanted}")
        elif not self.agrees(self.digest(path)):
            lacking, extra = self.only_in(self.path, path), self.only_in(path, self.path)
            raise ValueError(f"wrong answer: lacks {lacking}, and has {extra}")

    def agrees(self, buckets: list[tuple[float, ...]]) -> bool:
        return len(buckets) == len(self.buckets) and all(
            ours[:2] == theirs[:2] and all(math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9) for a, b in zip(ours, theirs))
            for ours, theirs in zip(buckets, self.buckets)
        )

    def only_in(self, path: Path, other: Path) -> object:
        rows = f"FROM {self.rows(path)} EXCEPT ALL FROM {self.rows(other)} ORDER BY ALL LIMIT 1"
        return self.db.execute(f"SELECT COLUMNS(*)::VARCHAR FROM ({rows})").fetchone()


def count_lines(path: Path) -> int:
    with path.open("rb") as lines:
        return sum(1 for _ in lines)
