"""Runs one case on each engine, checks the answers, and keeps each engine's best time."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from answers import Expected
from engine import Engine, Run, Timing
from suite import Case


@dataclass
class Result:
    name: str
    title: str
    rows: int
    timings: dict[str, Timing] = field(default_factory=dict)
    # Why an engine has no time.
    faults: dict[str, str] = field(default_factory=dict)
    # The engines whose answer was compared with no other.
    unchecked: list[str] = field(default_factory=list)


def is_weir(engine: str) -> bool:
    return engine.startswith("weir")


@dataclass(frozen=True)
class Race:
    rounds: int
    clock: str

    def seconds(self, timing: Timing) -> float:
        return timing.cpu if self.clock == "cpu" else timing.wall

    def fastest_peer(self, result: Result, prefix: str = "") -> str | None:
        peers = [name for name in result.timings if name.startswith(prefix) and not is_weir(name)]
        return min(peers, key=lambda name: self.seconds(result.timings[name]), default=None)

    def run(self, case: Case, rows: int, engines: dict[str, Engine], rival: str = "") -> Result:
        """`rival` starts the names of the peers that weir is measured against."""
        result, folder = Result(case.name, case.title, rows), Path("out")
        folder.mkdir(exist_ok=True)
        runs = first_round(case, engines, result)
        for _ in range(1, self.rounds):
            fastest = self.fastest_peer(result, rival)
            # A second is long enough to have warmed up in.
            limit = max(1, 2 * self.seconds(result.timings[fastest])) if fastest else 1
            for name, run in runs.items():
                best = result.timings[name]
                if is_weir(name) or self.seconds(best) < limit:
                    (folder / "again.csv").unlink(missing_ok=True)
                    result.timings[name] = min(best, run(folder / "again.csv"), key=self.seconds)
        shutil.rmtree(folder)
        return result


def first_round(case: Case, engines: dict[str, Engine], result: Result) -> dict[str, Run]:
    runs, expected = {}, None
    for index, (name, engine) in enumerate(engines.items()):
        if name in case.without:
            continue
        out = Path(f"out/{index}.csv")
        try:
            run = engine(case)
            timing = run(out)
            is_checked = out.exists() and name not in case.unchecked
            if is_checked and expected:
                expected.check(out)
                out.unlink()
            elif is_checked and not is_weir(name):
                expected = Expected(case, out)
            else:
                result.unchecked.append(name)
            runs[name], result.timings[name] = run, timing
        except Exception as error:  # noqa: BLE001 - each engine has errors of its own
            result.faults[name] = " ".join(str(error).split())[:400]
    return runs
