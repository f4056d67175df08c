"""What is asked of an engine, and the three ways of running weir."""

import re
import resource
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from suite import Case


@dataclass(frozen=True)
class Timing:
    wall: float
    cpu: float
    # With the start of the process, or of Flink's cluster, where `wall` leaves that out.
    whole: float | None = None
    peak_mb: float | None = None


# Answers the query once, into the given file.
Run = Callable[[Path], Timing]
# Does whatever is not timed. It or its `Run` raises an exception if the engine cannot answer.
Engine = Callable[[Case], Run]


def timed(work: Callable[[], object]) -> Timing:
    def cpu() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    used, began = cpu(), time.perf_counter()
    work()
    return Timing(time.perf_counter() - began, cpu() - used)


def spawn(command: list[str], out: Path) -> tuple[Timing, str]:
    """Also gives what was written to standard error."""
    messages = out.with_suffix(".stderr")
    with out.open("wb") as stdout, messages.open("wb") as stderr:
        try:
            timing = timed(lambda: subprocess.run(command, stdout=stdout, stderr=stderr, check=True))
        except subprocess.CalledProcessError as error:
            raise RuntimeError(f"status {error.returncode}: {messages.read_text()}") from None
    return timing, messages.read_text()


def script(case: Case) -> str:
    return "".join(table.declared for table in case.tables) + case.sql


@dataclass(frozen=True)
class Weir:
    build: Path

    def command_line(self, case: Case) -> Run:
        def run(out: Path) -> Timing:
            command = [str(self.build / "weir"), script(case), "--output-format", case.output, "--stats"]
            timing, stats = spawn(command, out)
            # `getrusage` would count this process's memory, which a child has until it execs.
            peak = re.search(r"peak memory: ([\d.]+) ([MG])B", stats)
            return replace(timing, peak_mb=float(peak[1]) * {"M": 1, "G": 1000}[peak[2]]) if peak else timing

        return run

    def compiled(self, case: Case) -> Run:
        spawn([str(self.build / "weir"), "compile", script(case), "-o", "out/binary"], Path("out/compile"))
        return lambda out: spawn(["out/binary", "--output-format", case.output], out)[0]

    def embedded(self, case: Case) -> Run:
        def run(out: Path) -> Timing:
            timing, report = spawn([str(self.build / "examples/query"), script(case), case.output], out)
            return replace(timing, wall=float(report.split()[-2]), whole=timing.wall)

        return run
