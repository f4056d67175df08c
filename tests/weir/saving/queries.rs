//! Queries that between them have every operator, and every aggregate in each kind of state.

use weir::{CompiledQuery, Function, Options, Query, Type, Value};

const COLUMNS: &str =
    "ts TIMESTAMP, id BIGINT, k VARCHAR, v BIGINT, x DOUBLE, m DECIMAL(30, 2), j JSON";

const SAMPLE: &str =
    r#"{"ts":"1970-01-01T00:10:00Z","id":0,"k":"a","v":1,"x":0.5,"m":1.25,"j":[1]}"#;

const AGGREGATES: &str = "COUNT(*), SUM(x), SUM(m), AVG(v), MIN(k), MAX(m), MAX(ts), STDDEV(x),
    BOOL_OR(v > 3), FIRST_VALUE(k), LAST_VALUE(j), ARG_MAX(k, v), product(x)";

const COLLECTORS: &str = "COUNT(DISTINCT k), SUM(DISTINCT v), STRING_AGG(k, '+'), LIST(j),
    PERCENTILE_CONT(x, 0.4), PERCENTILE_DISC(m, 0.5), APPROX_PERCENTILE(x, 0.9),
    APPROX_COUNT_DISTINCT(id)";

/// Each with the name of its stored checkpoints, which go by its words: add to these, and change none.
#[rustfmt::skip]
pub const QUERIES: &[(&str, &str)] = &[
    ("single", "SELECT 1 AS id UNION ALL SELECT id FROM s"),
    ("limit", "SELECT id FROM s LIMIT 25 OFFSET 12"),
    ("sort", "SELECT k, x, j, CAST(ts AS DATE), ts - TIMESTAMP '1970-01-01 00:00:00', v > 2 FROM s ORDER BY k DESC, x"),
    ("sort-top", "SELECT id FROM s QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY v) <= 2"),
    ("sort-instant", "SELECT WINDOW_END, k, COUNT(*) FROM s GROUP BY TUMBLE(20, s), k QUALIFY ROW_NUMBER() OVER (PARTITION BY WINDOW_END ORDER BY COUNT(*) DESC) = 1"),
    ("union", "SELECT STREAM ROWTIME, id FROM s UNION ALL SELECT STREAM ROWTIME, -id FROM u"),
    ("total", "SELECT {all} FROM s"),
    ("groups", "SELECT k, v > 2, {all} FROM s GROUP BY k, v > 2"),
    ("inferred", "SELECT v, SUM(m), MAX(m), MIN(j), LAST_VALUE(j), COUNT(DISTINCT j), PERCENTILE_DISC(m, 0.5) FROM inferred GROUP BY v"),
    ("tumble", "SELECT WINDOW_END, k, {all} FROM s GROUP BY TUMBLE(20, s), k"),
    ("hop", "SELECT WINDOW_END, k, {all} FROM s GROUP BY HOP(30, s, 10, s), k"),
    ("hop-uneven", "SELECT WINDOW_END, SUM(x) FROM s GROUP BY HOP(25, s, 10, s)"),
    ("sorted-lists", "SELECT WINDOW_END, STRING_AGG(k, '+' ORDER BY x DESC, id), LIST(j ORDER BY v) FROM s GROUP BY HOP(30, s, 10, s)"),
    ("cumulate", "SELECT WINDOW_END, k, SUM(x), LIST(v) FROM s GROUP BY CUMULATE(1m, 10s), k"),
    ("empty-windows", "SELECT * FROM (SELECT WINDOW_END, COUNT(*) FROM s WHERE v > 4 GROUP BY TUMBLE(5, s) EMIT EMPTY WINDOWS) LIMIT 300"),
    ("nested-windows", "SELECT MAX(n) FROM (SELECT k, COUNT(*) AS n FROM s GROUP BY TUMBLE(10, s), k) GROUP BY TUMBLE(1, m)"),
    ("sessions", "SELECT WINDOW_START, WINDOW_END, k, {all} FROM s GROUP BY SESSION(8, s), k"),
    ("batches", "CREATE JUMPING WINDOW w OVER s KEEP 3 ROWS WITHIN 20 SECOND PARTITION BY k; SELECT k, LIST(id) FROM w GROUP BY k"),
    ("batches-idle", "CREATE SESSION WINDOW w OVER s IDLE TIMEOUT 6 SECOND PARTITION BY k; SELECT k, LIST(id) FROM w GROUP BY k"),
    ("sliding", "SELECT k, {plain} FROM s GROUP BY SLIDING(20, s), k"),
    ("sliding-counted", "SELECT k, {all} FROM s GROUP BY SLIDING(20, s), k"),
    ("running", "SELECT STREAM id, ROW_NUMBER() OVER w, SUM(x) OVER w FROM s WINDOW w AS (PARTITION BY k)"),
    ("ranks", "SELECT id, RANK() OVER w, DENSE_RANK() OVER w, LAG(k, 2) OVER w, LEAD(j) OVER w, SUM(x) OVER w FROM s WINDOW w AS (PARTITION BY v > 2 ORDER BY ts)"),
    ("frames", "SELECT id, NTH_VALUE(k, 2) OVER w, EXP_AVG(x, INTERVAL '5' SECOND) OVER w, MAX(k) OVER w FROM s WINDOW w AS (PARTITION BY v > 2 RANGE BETWEEN INTERVAL '15' SECOND PRECEDING AND INTERVAL '5' SECOND FOLLOWING)"),
    ("lookup", "SELECT s.id, d.id, d.j FROM s LEFT JOIN d ON s.k = d.k"),
    ("lookup-groups", "SELECT s.id, n FROM s JOIN (SELECT v, COUNT(*) AS n FROM d GROUP BY v) AS g ON s.v = g.v"),
    ("join", "SELECT s.id, d.id FROM s FULL JOIN d ON s.k = d.k AND s.v < d.v"),
    ("join-held", "SELECT s.id, u.id FROM s RIGHT JOIN u ON s.v = u.v"),
    ("within", "SELECT ROWTIME, s.id, u.id FROM s FULL JOIN u ON s.k = u.k AND s.x < u.x WITHIN 15s"),
    ("within-semi", "SELECT ROWTIME, s.id FROM s SEMI JOIN u ON s.v = u.v WITHIN 30s"),
    ("as-of", "SELECT STREAM s.id, t.x FROM s LEFT JOIN t ON s.v = t.v"),
    ("changing-join", "SELECT t.k, t.x, g.v, g.n FROM t FULL JOIN (SELECT v, COUNT(*) AS n FROM s GROUP BY v) AS g ON t.v = g.v EMIT CHANGES"),
    ("self-join", "SELECT a.k, b.k, a.x, b.x FROM t AS a JOIN t AS b ON a.v = b.v EMIT CHANGES"),
    ("pattern", "SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY v > 2 MEASURES LIST(id) AS ids, MATCH_NUMBER() AS n PATTERN (a b+ c?) WITHIN INTERVAL '20' SECOND DEFINE b AS x > PREV(x) OR MAX(b.k) > a.k, c AS NEXT(v) > 1)"),
    ("pattern-rows", "SELECT id, l, n FROM s MATCH_RECOGNIZE (MEASURES CLASSIFIER() AS l, FINAL COUNT(*) AS n ALL ROWS PER MATCH AFTER MATCH SKIP TO NEXT ROW PATTERN ((a | b)+ c | ^ a $) WITHIN INTERVAL '30' SECOND DEFINE a AS v > 1, b AS SUM(x) < 4, c AS v < 1)"),
    ("pattern-timer", "SELECT ROWTIME, A.id FROM s MATCH_PATTERN A T B* W DEFINE A = s(v > 0), B = s(v < 3), T = timer(INTERVAL 6 SECOND), W = signal(T) PARTITION BY k"),
    ("table", "SELECT k, x, j FROM t"),
    ("changing-groups", "SELECT k, {all} FROM s GROUP BY k EMIT CHANGES"),
    ("table-groups", "SELECT v > 2, {all} FROM t GROUP BY v > 2 EMIT CHANGES"),
    ("every", "SELECT v, COUNT(*) FROM t GROUP BY v EMIT CHANGES EVERY 15 SECONDS"),
    ("retain", "CREATE WINDOW w OVER s KEEP WITHIN 25 SECOND; SELECT v > 2, {all} FROM w GROUP BY v > 2"),
    ("retain-rows", "CREATE WINDOW w OVER s KEEP 3 ROWS WITHIN 40 SECOND PARTITION BY k; SELECT SUM(x), LIST(id) FROM w"),
    ("when", "SELECT id FROM s WHEN ts BETWEEN now() - seconds(20) AND now() - seconds(5)"),
    ("when-table", "SELECT k, v FROM t WHEN ts BETWEEN now() - seconds(20) AND now() - seconds(5)"),
    ("for", "SELECT k, v FROM t WHERE v > 0 FOR 10 SECONDS"),
    ("top", "SELECT id, v FROM s ORDER BY v DESC LIMIT 3 OFFSET 2 EMIT CHANGES"),
    ("top-table", "SELECT * FROM (SELECT k, v, ROW_NUMBER() OVER (PARTITION BY v % 3 ORDER BY x) AS n FROM t) WHERE n <= 2 EMIT CHANGES"),
    ("transform", "SELECT * FROM TABLE(numbered(CURSOR(SELECT STREAM id FROM s)))"),
];

pub fn compile(sql: &str) -> CompiledQuery {
    compile_with(
        sql,
        [
            product().saving(save_double, load_double),
            numbered().saving(save_double, load_double),
        ],
    )
}

pub fn compile_with(sql: &str, functions: [Function; 2]) -> CompiledQuery {
    let sql = sql
        .replace("{all}", &format!("{AGGREGATES}, {COLLECTORS}"))
        .replace("{plain}", AGGREGATES);
    let script = format!(
        "CREATE STREAM s ({COLUMNS}); CREATE STREAM u ({COLUMNS});
         CREATE TABLE t ({COLUMNS}, PRIMARY KEY (k));
         CREATE TABLE d (id BIGINT, k VARCHAR, v BIGINT, j JSON); {sql}"
    );
    let options = Options {
        memory_limit: Some(64 << 20),
        ..Options::default()
    };
    let mut builder = Query::builder(script).options(options);
    if sql.contains("inferred") {
        builder = builder.sample("inferred", format!("{SAMPLE}\n"));
    }
    let builder = functions
        .into_iter()
        .fold(builder, |builder, it| builder.function(it));
    builder
        .compile()
        .unwrap_or_else(|error| panic!("{sql}\n{error}"))
}

pub fn product() -> Function {
    Function::aggregate(
        "product",
        &[Type::Double],
        Type::Double,
        || 1.0f64,
        |product, args| *product *= args[0].to_f64().unwrap(),
        |product, other| *product *= other,
        |product| *product,
    )
}

pub fn numbered() -> Function {
    Function::transform(
        "numbered",
        &[Type::BigInt],
        &[("id", Type::BigInt), ("n", Type::Double)],
        || 0.0f64,
        |count, args, give| {
            *count += 1.0;
            give(&[args[0], Value::Double(*count)]);
        },
        |count, give| give(&[Value::Null, Value::Double(*count)]),
    )
}

fn save_double(number: &f64) -> Vec<u8> {
    number.to_le_bytes().into()
}

fn load_double(bytes: &[u8]) -> Result<f64, std::array::TryFromSliceError> {
    bytes.try_into().map(f64::from_le_bytes)
}
