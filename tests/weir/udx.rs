//! User-defined functions: the examples in each language, and all the ways in which one can fail.

#[path = "../../examples/udx/closures.rs"]
#[expect(dead_code, reason = "its `main` is the example's")]
mod closures;

use std::io::{BufRead, BufReader, Read, Write};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use weir::{Builder, Error, Function, Input, Options, OutputFormat, Query, Sink, Type};

use crate::program::{Folder, Outcome, WEIR, check_all};

const QUOTES: &str = include_str!("../../examples/udx/quotes.csv");

/// The functions of the examples, as far as SQL can say them.
const IN_SQL: &str = "
    CREATE FUNCTION mid(bid DOUBLE, ask DOUBLE) RETURNS DOUBLE RETURN (bid + ask) / 2;
    CREATE AGGREGATE vwap(price DOUBLE, size DOUBLE) RETURNS DOUBLE
        RETURN SUM(price * size) / SUM(size) FILTER (WHERE price IS NOT NULL);";

/// Each must give in every language what it gives in SQL.
const QUERIES: &[&str] = &[
    "SELECT ticker, mid(bid, ask) AS m, mid(mid(bid, 2), 1) AS n, mid(1, 2) AS c FROM quotes",
    "SELECT bid FROM quotes WHERE size > 3 AND (mid(bid, ask) > 9 OR mid(bid, size) < 4)",
    "SELECT CASE WHEN size > 5 THEN mid(bid, ask) WHEN mid(bid, 0) > 3 THEN 0.5 ELSE COALESCE(ask, mid(bid, size)) END AS m FROM quotes",
    "SELECT mid(size, 0) AS k, SUM(mid(bid, ask)) FILTER (WHERE size < 7) AS s FROM quotes GROUP BY k HAVING mid(k, 1) > 1",
    "SELECT a.bid, b.ask FROM quotes a JOIN quotes b ON a.size = mid(b.size, b.size) AND mid(a.bid, b.ask) > 17 ORDER BY 1, 2",
    "SELECT a.bid, b.ask FROM quotes a LEFT JOIN quotes b ON a.ts = b.ts AND mid(a.bid, b.ask) > 9 ORDER BY 1, 2",
    "SELECT ticker, vwap(bid, size) AS v, vwap(ask, size) FILTER (WHERE size > 4) AS w FROM quotes GROUP BY ticker",
    "SELECT vwap(bid, size) AS v FROM quotes WHERE size > 99",
    "SELECT STREAM WINDOW_END, vwap(mid(bid, ask), size) AS v FROM quotes GROUP BY TUMBLE(1, m)",
    "SELECT STREAM WINDOW_END, vwap(bid, size) AS v FROM quotes GROUP BY HOP(3, m, 1, m)",
    "SELECT STREAM ticker, vwap(bid, size) AS v FROM quotes GROUP BY SESSION(20, s), ticker",
    "SELECT STREAM vwap(bid, size) OVER w AS v, MEDIAN(bid) OVER w AS m FROM quotes WINDOW w AS (PARTITION BY ticker ROWS 3 PRECEDING)",
    "SELECT STREAM vwap(ask, size) OVER (ORDER BY ts) AS v FROM quotes",
    "CREATE WINDOW w OVER quotes KEEP 5 ROWS; SELECT ticker, vwap(bid, size) AS v FROM w GROUP BY ticker EMIT CHANGES",
    "SELECT v FROM quotes MATCH_RECOGNIZE (ORDER BY ts MEASURES vwap(a.bid, a.size) AS v PATTERN (a+ b) DEFINE a AS mid(bid, 0) > 3, b AS bid <= 6)",
];

const RUNS: &str = "SELECT * FROM TABLE(runs(CURSOR(SELECT STREAM ticker FROM quotes)))";
const RUNS_GIVE: &str = "text,length\nAAA,2\nBBB,1\nAAA,1\n";

/// Whole numbers, so that no order of addition rounds differently.
fn random_quotes(count: u32) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let line = |n| {
        let (ticker, bid, size) = (random.u8(..3), random.u8(..20), random.u8(1..10));
        let ask = [String::new(), (bid + 1).to_string()][random.usize(..2)].clone();
        format!("{},T{ticker},{bid},{ask},{size}\n", 1_800_000_000 + 7 * n)
    };
    "ts,ticker,bid,ask,size\n".to_owned() + &String::from_iter((0..count).map(line))
}

/// A folder that holds the examples, with the library built.
fn examples() -> Folder {
    let (folder, package) = (Folder::new(), env!("CARGO_MANIFEST_DIR"));
    let script = r#"cp "$0"/examples/udx/* . &&
        cc -shared -fPIC -Wall -Wextra -Werror -I"$0"/include -o libfunctions.so functions.c"#;
    let outcome = folder.run("sh", &["-c", script, package], b"");
    assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
    folder.write("random.csv", random_quotes(120));
    folder.write("sql.sql", IN_SQL);
    folder
}

fn run(folder: &Folder, sql: &str, input: &str) -> Outcome {
    folder.run(WEIR, &[sql, input, "--output-format", "csv"], b"")
}

fn run_in(folder: &Folder, language: &str, sql: &str, input: &str) -> String {
    let declarations = std::fs::read_to_string(folder.path(&format!("{language}.sql"))).unwrap();
    let outcome = run(folder, &(declarations + sql), input);
    outcome.stdout + &outcome.stderr
}

fn embedded(
    sql: &str,
    csv: &str,
    functions: impl IntoIterator<Item = Function>,
) -> Result<String, Error> {
    let input = Input::from_reader("quotes.csv", std::io::Cursor::new(csv.to_owned()));
    let options = Options {
        threads: NonZeroUsize::new(2),
        block_bytes: NonZeroUsize::new(300),
        ..Options::default()
    };
    let builder = Query::builder(sql).input(input).options(options);
    let (query, mut out) = (
        functions
            .into_iter()
            .fold(builder, Builder::function)
            .prepare()?,
        Vec::new(),
    );
    query.run(Sink::writer(&mut out, OutputFormat::Csv))?;
    Ok(String::from_utf8(out).unwrap())
}

const TOTALS: &str =
    "SELECT ticker, vwap(bid, size) AS v, MAX(mid(bid, ask)) AS m FROM quotes GROUP BY ticker";

/// What the manual says that the examples give.
const DOCUMENTED: [(&str, &str); 2] = [
    (TOTALS, "ticker,v,m\nAAA,11.8,13.5\nBBB,20.0,\n"),
    (RUNS, RUNS_GIVE),
];

/// `answer` runs a query with one language's functions, on a file of the folder.
fn check_agrees_with_sql(answer: impl Fn(&Folder, &str, &str) -> String + Sync) {
    let folder = examples();
    check_all(QUERIES, |sql| {
        let (expected, given) = (
            run_in(&folder, "sql", sql, "random.csv"),
            answer(&folder, sql, "random.csv"),
        );
        (given != expected).then(|| format!("{sql}\n{given:.400}\nSQL:\n{expected:.400}"))
    });
    for (sql, expected) in DOCUMENTED {
        assert_eq!(answer(&folder, sql, "quotes.csv"), expected);
    }
}

#[test]
fn c_agrees_with_sql() {
    check_agrees_with_sql(|folder, sql, input| run_in(folder, "c", sql, input));
}

#[test]
fn closures_agree_with_sql() {
    check_agrees_with_sql(|folder, sql, input| {
        let csv = std::fs::read_to_string(folder.path(input)).unwrap();
        embedded(sql, &csv, closures::functions()).unwrap_or_else(|error| error.to_string())
    });
}

#[test]
#[ignore = "needs python3"]
fn python_agrees_with_sql() {
    check_agrees_with_sql(|folder, sql, input| run_in(folder, "python", sql, input));
}

#[test]
#[ignore = "needs a JDK"]
fn java_gives_what_the_manual_says() {
    let folder = examples();
    for (sql, expected) in DOCUMENTED {
        assert_eq!(run_in(&folder, "java", sql, "quotes.csv"), expected);
    }
}

const LIBRARY: &str = r#"
    #include <stdbool.h>
    #include <stdint.h>
    int64_t pick(bool first, int64_t a, double x, int64_t b) { return first ? a : b + x; }
    bool odd(int64_t n) { return n & 1; }
    double ten(int64_t a, int64_t b, int64_t c, int64_t d, int64_t e, int64_t f, int64_t g, bool h,
               double i, int64_t j) { return a + b + c + d + e + f + g + h + i + j; }
    int64_t next(void) { static int64_t count; return ++count; }"#;

/// The rows, or the exit status and a part of the error.
type Expected<'a> = Result<&'a str, (i32, &'a str)>;

#[rustfmt::skip]
const SCRIPTS: &[(&str, Expected<'_>)] = &[
    ("CREATE FUNCTION pick(BOOLEAN, BIGINT, DOUBLE, BIGINT) RETURNS BIGINT LANGUAGE C AS './lib.so';
      CREATE FUNCTION odd(n BIGINT) RETURNS BOOLEAN LANGUAGE C AS './lib.so';
      SELECT pick(odd(size % 3), -size, ask, 1) FROM quotes", Ok("-100\n13\n\n-100\n")),
    ("CREATE FUNCTION ten(a BIGINT, b BIGINT, c BIGINT, d BIGINT, e BIGINT, f BIGINT, g BIGINT, h BOOLEAN, i DOUBLE, j BIGINT)
      RETURNS DOUBLE LANGUAGE C AS './lib.so'; SELECT ten(1, 2, 3, 4, 5, 6, 7, true, 0.5, size) FROM quotes LIMIT 1", Ok("129.5\n")),
    ("CREATE FUNCTION tick() RETURNS BIGINT LANGUAGE C AS './lib.so', 'next';
      SELECT tick() + 0, tick() + 0 FROM quotes LIMIT 2", Ok("1,2\n3,4\n")),
    ("CREATE FUNCTION first_word(t VARCHAR) RETURNS VARCHAR LANGUAGE C AS './libfunctions.so';
      SELECT first_word('é ' || ticker), first_word(ask) FROM quotes WHERE size < 200", Ok("é,11.0\né,\né,14.0\n")),
    ("CREATE FUNCTION f(x DOUBLE) RETURNS DOUBLE LANGUAGE C AS './none.so'; SELECT f(bid) FROM quotes", Err((1, "none.so"))),
    ("CREATE FUNCTION f(x DOUBLE) RETURNS DOUBLE LANGUAGE C AS './lib.so'; SELECT f(bid) FROM quotes", Err((1, "has no symbol `f`"))),
    ("CREATE FUNCTION f(x INT) RETURNS INT LANGUAGE C AS './lib.so'; SELECT 1 FROM quotes", Err((2, "write BIGINT"))),
    ("CREATE AGGREGATE f(p DOUBLE, s DOUBLE) RETURNS DOUBLE LANGUAGE C AS './libfunctions.so', 'vwap';
      SELECT f(bid, -size) FROM quotes", Err((1, "function `f` failed: a size is negative"))),
    ("CREATE FUNCTION echo(t VARCHAR, at TIMESTAMP, x DOUBLE) RETURNS JSON LANGUAGE PROCESS AS 'cat';
      SELECT echo('a\nb', ts, ask) ->> 0 = 'a\nb', echo(ticker, ts, ask) ->> 2 FROM quotes WHERE size < 200", Ok("true,11.0\ntrue,\ntrue,14.0\n")),
    ("CREATE FUNCTION n(x DOUBLE) RETURNS BIGINT STRICT LANGUAGE PROCESS AS 'while read x; do echo $((n += 1)); done';
      SELECT n(ask), CASE WHEN size = 100 THEN n(bid) END FROM quotes", Ok("1,1\n2,\n,\n3,2\n")),
    ("CREATE AGGREGATE seen(x BIGINT) RETURNS VARCHAR LANGUAGE PROCESS AS 'cat';
      SELECT replace(seen(size), ',', ' '), seen(size) FILTER (WHERE size < 0) FROM quotes", Ok("[[100] [300] [50] [100]],[]\n")),
    ("CREATE FUNCTION twice(c CURSOR, n BIGINT) RETURNS TABLE (k BIGINT, c.*) LANGUAGE PROCESS AS 'while read x; do echo [[1],[2]]; done; echo [[3]]';
      SELECT STREAM WINDOW_END, SUM(k), MAX(bid) FROM TABLE(twice(CURSOR(SELECT STREAM bid FROM quotes), 7)) GROUP BY TUMBLE(1, m)",
      Ok("2026-03-02T10:01:00Z,9,20.0\n2026-03-02T10:02:00Z,6,13.0\n")),
    ("CREATE FUNCTION t(c CURSOR) RETURNS TABLE (k BIGINT) LANGUAGE PROCESS AS 'while read x; do echo [1]; done';
      SELECT * FROM TABLE(t(TABLE quotes))", Err((1, "not an array of rows"))),
    ("CREATE FUNCTION big(c CURSOR, least DOUBLE) RETURNS TABLE (c.*, twice BIGINT) RETURN (SELECT *, size * 2 FROM c WHERE size >= least);
      SELECT b.ticker, twice FROM TABLE(big(CURSOR(SELECT ticker, size FROM quotes), 101)) AS b", Ok("AAA,600\n")),
    ("CREATE FUNCTION head(c CURSOR, n BIGINT) RETURN (SELECT * FROM c LIMIT n); CREATE VIEW c AS SELECT size FROM quotes;
      SELECT * FROM TABLE(head(CURSOR(SELECT * FROM TABLE(head(TABLE c, 3)) ORDER BY size), 1))", Ok("50\n")),
    ("CREATE AGGREGATE span(x DOUBLE) RETURN MAX(x) - MIN(x); CREATE AGGREGATE half(x DOUBLE) RETURN span(x) / 2 + COUNT(x);
      SELECT half(DISTINCT size), half(bid) FILTER (WHERE size = 100) FROM quotes", Ok("128.0,3.5\n")),
    ("CREATE AGGREGATE a(x DOUBLE) RETURN SUM(bid); SELECT a(1) FROM quotes", Err((2, "unknown parameter `bid`"))),
    ("CREATE AGGREGATE a(x DOUBLE) RETURN a(x + x); SELECT a(1) FROM quotes", Err((2, "the query is"))),
    ("CREATE AGGREGATE a(x DOUBLE) RETURN SUM(x); SELECT a(1, 2) FROM quotes", Err((2, "write a(x)"))),
    ("CREATE FUNCTION f(x DOUBLE) RETURNS DOUBLE LANGUAGE JAVA AS 'F'; SELECT 1 FROM quotes", Err((2, "LANGUAGE PROCESS"))),
];

fn complaint(sql: &str, outcome: &Outcome, expected: Expected<'_>) -> Option<String> {
    let rows = outcome
        .stdout
        .split_once('\n')
        .map(|(_, rows)| rows.replace("\"\"", ""));
    let is_right = match expected {
        Ok(expected) => outcome.status == Some(0) && rows.as_deref() == Some(expected),
        Err((status, part)) => outcome.status == Some(status) && outcome.stderr.contains(part),
    };
    (!is_right).then(|| format!("{sql}\n{outcome:?}"))
}

#[test]
fn scripts_give_their_rows_or_their_errors() {
    let folder = examples();
    folder.write("lib.c", LIBRARY);
    folder.run(
        "cc",
        &["-shared", "-fPIC", "-O2", "-o", "lib.so", "lib.c"],
        b"",
    );
    check_all(SCRIPTS, |(sql, expected)| {
        complaint(sql, &run(&folder, sql, "quotes.csv"), *expected)
    });
}

fn calling(command: &str, timeout: &str) -> String {
    format!(
        "CREATE FUNCTION mine(x DOUBLE) RETURNS DOUBLE LANGUAGE PROCESS AS '{command}' OPTIONS (timeout = '{timeout}');"
    )
}

/// Each run also shows that nothing is left behind: a survivor would hold standard error open.
#[test]
fn a_process_that_misbehaves_ends_the_run() {
    let cases = [
        (
            "false",
            "1m",
            "its process ended before it had answered (exit status: 1)",
        ),
        (
            "no-such-program",
            "1m",
            "its process ended before it had answered (exit status: 127)",
        ),
        ("read x; echo 1", "1m", "its process ended before"),
        ("sleep 1000 & sleep 1000", "200ms", "its process stalled"),
        ("yes 1", "1m", "its process wrote more lines"),
        (
            "while read x; do echo 1; done; echo 1",
            "1m",
            "its process wrote more lines",
        ),
        (
            "while read x; do echo 1; done; exit 3",
            "1m",
            "its process ended badly",
        ),
        (
            "while read x; do echo what; done",
            "1m",
            "its process answered 'what', which is not JSON",
        ),
        (
            "while read x; do echo \\\"a\\\"; done",
            "1m",
            "its result 'a' is not a DOUBLE",
        ),
    ];
    let folder = Folder::new();
    folder.write("quotes.csv", QUOTES);
    check_all(&cases, |(command, timeout, why)| {
        let sql = calling(command, timeout) + "SELECT mine(bid) FROM quotes";
        let expected = format!("function `mine` failed: {why}");
        complaint(&sql, &run(&folder, &sql, "quotes.csv"), Err((1, &expected)))
    });
}

#[test]
fn full_pipes_do_not_deadlock() {
    let folder = Folder::new();
    folder.write("quotes.csv", random_quotes(20_000));
    let sql = "CREATE FUNCTION echo(t VARCHAR) RETURNS JSON LANGUAGE PROCESS AS 'cat';
        SELECT COUNT(*) AS n FROM quotes WHERE echo(repeat(ticker, 50)) ->> 0 = repeat(ticker, 50)";
    assert_eq!(run(&folder, sql, "quotes.csv").stdout, "n\n20000\n");
}

#[test]
fn a_live_row_is_answered_at_once_and_no_child_survives_a_kill() {
    let sql = calling(
        "sleep 1000 & while read x; do echo 5; done; sleep 1000",
        "1m",
    ) + "SELECT mine(x) AS y FROM s";
    let folder = Folder::new();
    let mut weir = folder.start(WEIR, &[&sql, "--output-format", "jsonl"]);
    weir.stdin
        .as_mut()
        .unwrap()
        .write_all(b"{\"x\":1}\n")
        .unwrap();
    let line = BufReader::new(weir.stdout.take().unwrap()).lines().next();
    assert_eq!(line.unwrap().unwrap(), "{\"y\":5.0}");
    weir.kill().unwrap();
    weir.wait().unwrap();
    assert_eq!(
        weir.stderr.unwrap().read_to_end(&mut Vec::new()).unwrap(),
        0
    );
}

#[test]
fn a_closure_that_fails_or_panics_fails_only_its_query() {
    let double = [Type::Double];
    let boom = || -> f64 { panic!("boom") };
    let scalar = Function::scalar("f", &double, Type::Double, move |_| boom());
    let cases = [
        (scalar.clone(), "SELECT f(bid) FROM quotes"),
        (
            scalar,
            "SELECT 1 FROM quotes a FULL JOIN quotes b ON f(a.bid + b.bid) > 0",
        ),
        (
            Function::scalar("f", &double, Type::Double, |_| Err::<f64, _>("boom")),
            "SELECT f(1) FROM quotes",
        ),
        (
            Function::aggregate(
                "f",
                &double,
                Type::Double,
                boom,
                |_, _| {},
                |_, _| {},
                |_| 0,
            ),
            "SELECT f(bid) FROM quotes",
        ),
        (
            Function::aggregate(
                "f",
                &double,
                Type::Double,
                || (),
                |_, _| {},
                move |_, _| _ = boom(),
                |_| 0,
            ),
            "SELECT STREAM f(bid) FROM quotes GROUP BY HOP(3, m, 1, m)",
        ),
        (
            Function::aggregate(
                "f",
                &double,
                Type::Double,
                || (),
                |_, _| {},
                |_, _| {},
                move |_| boom(),
            ),
            "SELECT STREAM f(bid) OVER (ROWS 1 PRECEDING) FROM quotes",
        ),
        (
            Function::transform(
                "f",
                &double,
                &[("x", Type::Double)],
                || (),
                |_, _, _| {},
                move |_, _| boom(),
            ),
            "SELECT * FROM TABLE(f(CURSOR(SELECT bid FROM quotes)))",
        ),
    ];
    for (function, sql) in cases {
        let error = embedded(sql, QUOTES, [function]).unwrap_err().to_string();
        assert!(
            error.starts_with("function `f` failed") && error.ends_with("boom"),
            "{sql}: {error}"
        );
    }
}

#[test]
fn every_state_is_dropped() {
    struct Counted(Arc<AtomicI64>);
    impl Drop for Counted {
        fn drop(&mut self) {
            self.0.fetch_sub(1, Relaxed);
        }
    }
    let live = Arc::new(AtomicI64::new(0));
    let shared = live.clone();
    let init = move || {
        shared.fetch_add(1, Relaxed);
        Counted(shared.clone())
    };
    let nothing = |parameters| {
        Function::aggregate(
            "vwap",
            parameters,
            Type::Double,
            init.clone(),
            |_, _| {},
            |_, _| {},
            |_| 0,
        )
    };
    let [mid, ..] = closures::functions();
    for sql in QUERIES {
        embedded(
            sql,
            &random_quotes(120),
            [mid.clone(), nothing(&[Type::Double; 2])],
        )
        .unwrap();
        assert_eq!(live.load(Relaxed), 0, "{sql}");
    }
    embedded(
        "SELECT vwap(DISTINCT bid) FROM quotes GROUP BY ticker",
        QUOTES,
        [nothing(&[Type::Double])],
    )
    .unwrap();
    assert_eq!(live.load(Relaxed), 0);
}

#[test]
fn embedded_sql_runs_code_only_if_the_host_allows_it() {
    let sql = calling("while read x; do echo 5; done", "1m") + "SELECT mine(1)";
    let refusal = Query::builder(&sql).prepare().err().unwrap().to_string();
    assert!(
        refusal.contains("may not load libraries or start processes"),
        "{refusal}"
    );
    let (query, mut seen) = (
        Query::builder(&sql).allow_code().prepare().unwrap(),
        Vec::new(),
    );
    query
        .run(Sink::rows(|row| seen.push(row[0].to_string())))
        .unwrap();
    assert_eq!(seen, ["5.0"]);
}
