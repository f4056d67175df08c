"""Apache Flink, in one JVM that stays up for all the queries."""

import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from engine import Engine, Run, Timing
from suite import NEXMARK, WORK, Case, Table


def declaration(table: Table) -> str:
    columns = [f"{name} {kind.replace('TIMESTAMP', 'TIMESTAMP(3)')}" for name, kind in table.columns.items()]
    if "date_time" in table.columns:
        columns.append("WATERMARK FOR date_time AS date_time - INTERVAL '4' SECOND")
    # Its CSV reader has no option for a header, and can only pass over what does not parse.
    layout = "'json'" if table.is_json else "'csv', 'csv.ignore-parse-errors' = 'true'"
    source = f"'connector' = 'filesystem', 'path' = '{Path(table.file.split('/')[0]).resolve()}', 'format' = {layout}"
    return f"CREATE TABLE {table.name} ({', '.join(columns)}) WITH ({source});\n"


def with_flink(jvm: subprocess.Popen[str], mode: str, case: Case) -> Run:
    script, parts = Path(f"out/{mode}.sql").resolve(), Path("out/parts").resolve()
    script.write_text("".join(map(declaration, case.tables)) + case.sql_for("flink"))

    def run(out: Path) -> Timing:
        assert jvm.stdin and jvm.stdout
        print(mode, script, parts, sep="\t", file=jvm.stdin, flush=True)
        status, *fields = jvm.stdout.readline().rstrip().split("\t")
        if status == "written":
            gather(parts, out)
        shutil.rmtree(parts, ignore_errors=True)
        if status not in ("written", "discarded"):
            raise RuntimeError(" ".join(fields) or "the JVM has ended")
        return Timing(*map(float, fields))

    return run


def gather(parts: Path, out: Path) -> None:
    with out.open("wb") as whole:
        whole.write(b"header\n")
        for path in parts.glob("part-*"):
            with path.open("rb") as part:
                shutil.copyfileobj(part, whole)


@contextmanager
def flink() -> Iterator[dict[str, Engine]]:
    path = f"{WORK}/classes:{sysconfig.get_path('purelib')}/pyflink/lib/*"
    source = str(NEXMARK / "Flink.java")
    subprocess.run(["javac", "-proc:none", "-cp", path, "-d", f"{WORK}/classes", source], check=True)
    options = ["-XX:+UseParallelGC", "-XX:MaxRAMPercentage=50", "--add-opens=java.base/java.util=ALL-UNNAMED"]
    command = ["java", *options, "-cp", path, "Flink"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as jvm:
        try:
            yield {f"Flink {mode}": partial(with_flink, jvm, mode) for mode in ("batch", "streaming")}
        finally:
            jvm.terminate()
