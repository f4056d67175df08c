"""DuckDB, ClickHouse, DataFusion and Polars, each in this process and given the schema."""

from functools import cache
from pathlib import Path
from typing import Any

import chdb.session
import datafusion
import duckdb
import polars
import pyarrow

from engine import Engine, Run, Timing, timed
from suite import Case, Table

TABBED = ("tsv", "raw")


def connect() -> Any:
    return duckdb.connect().execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")


def arrow_schema(table: Table) -> Any:
    nulls = ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in table.columns.items())
    return duckdb.sql(f"SELECT {nulls}").to_arrow_table().schema


def with_duckdb(case: Case) -> Run:
    db = connect().execute("SET preserve_insertion_order = false")
    for table in case.tables:
        dialect = f"delim = '{table.delimiter}', header = {table.header}, skip = {table.skip}, auto_detect = false"
        reader, options = ("read_ndjson", "format = 'nd'") if table.is_json else ("read_csv", dialect)
        db.execute(f"CREATE VIEW {table.name} AS FROM {reader}('{table.file}', columns = {table.columns}, {options})")
    *definitions, query = case.sql_for("duckdb").split(";\n")
    db.execute(";".join(definitions))
    options = "FORMAT json" if case.output == "json" else "DELIMITER '\t'" if case.output in TABBED else "FORMAT csv"
    return lambda out: timed(lambda: db.execute(f"COPY ({query}) TO '{out}' ({options})"))


def clickhouse_type(kind: Any) -> str:
    if pyarrow.types.is_struct(kind):
        return f"Tuple({', '.join(f'{member.name} {clickhouse_type(member.type)}' for member in kind)})"
    if pyarrow.types.is_list(kind):
        return f"Array({clickhouse_type(kind.value_type)})"
    names = {"int64": "Int64", "double": "Float64", "bool": "Bool", "string": "String"}
    return "DateTime64(3)" if pyarrow.types.is_timestamp(kind) else names[str(kind)]


@cache
def clickhouse_session() -> Any:
    session = chdb.session.Session()
    session.query("""SET session_timezone = 'UTC', join_use_nulls = 1, prefer_column_name_to_alias = 1,
        format_csv_null_representation = '', input_format_csv_allow_whitespace_or_tab_as_delimiter = 1,
        format_custom_escaping_rule = 'CSV', format_custom_field_delimiter = ',', max_execution_time = 120""")
    return session


def with_clickhouse(case: Case) -> Run:
    session, settings = clickhouse_session(), "format_csv_delimiter = ','"
    for table in case.tables:
        kinds = {column.name: clickhouse_type(column.type) for column in arrow_schema(table)}
        kinds |= {name: f"Nullable({kinds[name]})" for name in table.nullable}
        columns = ", ".join(f"`{name}` {kind}" for name, kind in kinds.items())
        layout = "JSONEachRow" if table.is_json else "CSVWithNames" if table.header else "CSV"
        source = f"file('{Path(table.file).resolve()}', {layout}, '{columns}')"
        session.query(f"DROP TABLE IF EXISTS {table.name}; CREATE TABLE {table.name} AS {source}")
        settings = f"format_csv_delimiter = '{table.delimiter}', input_format_csv_skip_first_lines = {table.skip}"
    # The custom format is CSV whose delimiter is not that of the input.
    layouts = {"json": "JSONEachRow", "tsv": "TSVWithNames", "raw": "TSVRaw", "markdown": "Markdown", "logfmt": "TSKV"}
    tail = f"TRUNCATE FORMAT {layouts.get(case.output, 'CustomSeparatedWithNames')} SETTINGS {settings}"
    query = case.sql_for("clickhouse")
    return lambda out: timed(lambda: session.query(f"{query} INTO OUTFILE '{out.resolve()}' {tail}"))


def with_datafusion(case: Case) -> Run:
    context = datafusion.SessionContext()
    for table in case.tables:
        suffix = Path(table.file).suffix
        compression = {".gz": "gzip", ".zst": "zstd", ".bz2": "bzip2", ".xz": "xz"}.get(suffix)
        options = {"schema": arrow_schema(table), "file_extension": suffix, "file_compression_type": compression}
        if table.is_json:
            context.register_json(table.name, table.file, **options)
        else:
            context.register_csv(table.name, table.file, has_header=table.header, delimiter=table.delimiter, **options)
    tabs = "OPTIONS ('format.delimiter' '\t')" if case.output in TABBED else ""
    layout = "JSON" if case.output == "json" else f"CSV {tabs}"
    query = case.sql_for("datafusion")
    return lambda out: timed(lambda: context.sql(f"COPY ({query}) TO '{out}' STORED AS {layout}").collect())


def polars_frame(table: Table) -> Any:
    schema = dict(polars.Schema(arrow_schema(table)))
    times = [name for name, kind in table.columns.items() if kind == "TIMESTAMP"]
    schema |= dict.fromkeys(times, polars.String())
    if table.is_json:
        frame = polars.scan_ndjson(table.file, schema=schema)
    else:
        dialect = {"has_header": table.header, "separator": table.delimiter, "skip_lines": table.skip}
        frame = polars.scan_csv(table.file, schema=schema, **dialect)
    # Told the format, it is quicker than when it reads them as times.
    return frame.with_columns(polars.col(times).str.to_datetime("%Y-%m-%dT%H:%M:%S%.3fZ", time_unit="ms", cache=False))


def with_polars(case: Case) -> Run:
    frames = {table.name: polars_frame(table) for table in case.tables}
    query = case.sql_for("polars")

    def answer(out: Path) -> None:
        if "col(" in query:
            plan = eval(expression(query), {"pl": polars, "col": polars.col, **frames})
        else:
            plan = polars.SQLContext(frames).execute(query)
        if case.output == "json":
            plan.sink_ndjson(out, engine="streaming")
        else:
            plan.sink_csv(out, separator="\t" if case.output in TABBED else ",", engine="streaming")

    def run(out: Path) -> Timing:
        try:
            return timed(lambda: answer(out))
        except polars.exceptions.PanicException as error:
            raise RuntimeError(str(error)) from None

    return run


def expression(query: str) -> str:
    """Where its SQL falls short, Polars is given Python: a whole frame, or one column inside a template."""
    if not query.startswith("SELECT id, "):
        return f"({query})"
    column, table = query.removeprefix("SELECT id, ").rsplit(" AS result FROM ", 1)
    return f"{table}.select('id', result=({column}))"


# The first that can answer a case gives the expected answer.
PEERS: dict[str, Engine] = {
    "DuckDB": with_duckdb,
    "ClickHouse": with_clickhouse,
    "DataFusion": with_datafusion,
    "Polars": with_polars,
}
