"""A scalar, an aggregate and a transform for weir: python3 functions.py mid|vwap|runs."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any


def mid(bid: float | None, ask: float | None) -> float | None:
    """A scalar gets the arguments of one row."""
    return None if bid is None or ask is None else (bid + ask) / 2


def vwap(*rows: tuple[float, float | None]) -> float | None:
    """An aggregate gets the arguments of all the rows of a group."""
    total = sum(size or 0 for _, size in rows)
    return sum(price * (size or 0) for price, size in rows) / total if total else None


class Runs:
    """A transform answers each row with any number of rows, and may add more at the end."""

    def __init__(self) -> None:
        self.text = ""
        self.length = 0

    def update(self, text: str) -> list[tuple[str, int]]:
        ended = self.finish() if text != self.text else []
        self.text = text
        self.length += 1
        return ended

    def finish(self) -> list[tuple[str, int]]:
        length, self.length = self.length, 0
        return [(self.text, length)] if length else []


def json_lines(values: list[Any]) -> str:
    """A call to the encoder costs more than a number does, so plain values share one."""
    if values and not any(isinstance(value, (list, tuple, dict)) for value in values):
        return json.dumps(values, separators=("\n", ":"))[1:-1] + "\n"
    return "".join([json.dumps(value) + "\n" for value in values])


def serve(function: Callable[..., Any]) -> None:
    """Answers all the lines that have arrived at once, which is faster than one by one."""
    rest = b""
    while block := os.read(sys.stdin.fileno(), 1 << 16):
        lines, _, rest = (rest + block).rpartition(b"\n")
        calls = json.loads(b"[" + lines.replace(b"\n", b",") + b"]")
        sys.stdout.write(json_lines([function(*call) for call in calls]))
        sys.stdout.flush()


if __name__ == "__main__":
    runs = Runs()
    functions: dict[str, Callable[..., Any]] = {
        "mid": mid,
        "vwap": vwap,
        "runs": runs.update,
    }
    serve(functions[sys.argv[1]])
    if last := runs.finish():
        print(json.dumps(last))
