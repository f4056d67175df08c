"""Times weir beside other engines, checks every answer, and writes tables under target/compare/results."""

import argparse
import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from pathlib import Path

import data
import suite
from engine import Engine, Weir
from flink import flink
from peers import PEERS
from race import Race, Result, is_weir
from report import Report, figure
from suite import HERE, ROOT, WORK, Case

PARTS = ["headline", "nexmark", "width", "growth"]
CORES = len(os.sched_getaffinity(0))
TABLES = suite.read_tables(suite.read_toml(HERE / "cases/tables.toml"))
CHARTS = {
    "headline": ("Speed, as a multiple of the fastest peer's", ""),
    "nexmark": ("Speed, as a multiple of Flink's", "Flink"),
}


@dataclass(frozen=True)
class Parts:
    race: Race
    weir: Weir
    scale: float
    only: list[str]

    def chosen(self, cases: list[Case]) -> list[Case]:
        return [case for case in cases if any(fnmatch(case.name, pattern) for pattern in self.only)]

    def on_logs(self, cases: list[Case], rows: int, engines: dict[str, Engine]) -> Iterator[Result]:
        generator = data.Generator(TABLES, rows)
        for case in self.chosen(cases):
            for table in case.tables:
                generator.ensure(table)
            yield self.race.run(case, rows, engines | {"weir": self.weir.command_line})

    def headline(self) -> Iterator[Result]:
        return self.on_logs(suite.read_cases("headline.toml", TABLES), int(3_000_000 * self.scale), PEERS)

    def nexmark(self) -> Iterator[Result]:
        events, cases = int(5_000_000 * self.scale), self.chosen(suite.read_nexmark())
        data.ensure_nexmark(events, CORES)
        with flink() as modes:
            engines = {"DuckDB": PEERS["DuckDB"], **modes, "weir": self.weir.command_line}
            yield from (self.race.run(case, events, engines, "Flink") for case in cases)

    def width(self) -> Iterator[Result]:
        cases = suite.read_cases("width.toml", TABLES) + suite.read_cases("functions.toml", TABLES)
        if missing := suite.untimed_functions(cases):
            print(f"warning: no case calls {', '.join(missing)}", file=sys.stderr)
        engines = PEERS | {"weir compiled": self.weir.compiled, "weir embedded": self.weir.embedded}
        large = int(1_000_000 * self.scale)
        for rows in sorted({min(1000, large), large}):
            yield from self.on_logs(cases, rows, engines)

    def growth(self) -> Iterator[Result]:
        rows = int(1_000_000 * self.scale)
        for size in (rows, 10 * rows):
            yield from self.on_logs(suite.read_cases("headline.toml", TABLES), size, {})


def show(result: Result, race: Race) -> None:
    times = sorted((race.seconds(timing), name) for name, timing in result.timings.items())
    print(f"{result.name:32}", ", ".join(f"{name} {figure(time)} s" for time, name in times), file=sys.stderr)
    for name, fault in result.faults.items():
        if is_weir(name):
            print(f"    {name} FAILED: {fault}", file=sys.stderr)


def write(part: str, report: Report) -> None:
    path = WORK / "results" / part
    path.parent.mkdir(exist_ok=True)
    peers = (HERE / "requirements.txt").read_text().split()
    setting = {"machine": platform.machine(), "cores": CORES, "peers": peers, **asdict(report.race)}
    path.with_suffix(".json").write_text(json.dumps(setting | {"results": list(map(asdict, report.results))}, indent=1))
    table = getattr(report, part)()
    path.with_suffix(".md").write_text(table)
    if part in CHARTS:
        path.with_suffix(".svg").write_text(report.chart(*CHARTS[part]), encoding="utf-8")
    print(f"\n{table}")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/compare/run", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default, all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every input")
    parser.add_argument(
        "--only", nargs="+", default=["*"], metavar="GLOB", help="the cases to run, as in q5 or 'text.*'"
    )
    parser.add_argument("--rounds", type=int, default=3, help="how many runs each time is the best of")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall", help="cpu suits a busy machine")
    parser.add_argument(
        "--build", type=Path, help="a folder with weir, weir-run and examples/query; by default they are built"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part called {', '.join(unknown)}")
    return options


def main() -> int:
    options = arguments()
    if not options.build:
        subprocess.run(["cargo", "build", "--release", "--bins", "--example", "query"], cwd=ROOT, check=True)
    weir = Weir((options.build or ROOT / "target/release").resolve())
    parts = Parts(Race(options.rounds, options.clock), weir, options.scale, options.only)
    failures = 0
    for part in options.parts or PARTS:
        results = []
        for result in getattr(parts, part)():
            show(result, parts.race)
            failures += any(map(is_weir, result.faults))
            results.append(result)
        write(part, Report(parts.race, results))
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
