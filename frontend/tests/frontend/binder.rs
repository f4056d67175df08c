//! SQL beside its plan, as bound and before any pass, or beside its error.

use weir_frontend::{Bound, Diagnostic, Settings};

use crate::catalog::Logs;
use crate::golden::{self, on_small_stack, render};
use crate::syntax::{long_lists, nested};

pub const FILES: &[&str] = &[
    "names.txt",
    "types.txt",
    "groups.txt",
    "time.txt",
    "scripts.txt",
    "streams.txt",
    "errors.txt",
];

/// Binds `sql`, and checks that the plan survives the passes and lowering. A line such as
/// `-- since: 2026-01-01` gives a setting.
pub fn bind(sql: &str) -> Result<Bound, Diagnostic> {
    let setting = |name| {
        sql.lines()
            .find_map(|line| Some(line.strip_prefix(name)?.to_owned()))
    };
    let settings = Settings {
        time: setting("-- time: "),
        since: setting("-- since: "),
        until: setting("-- until: "),
        is_followed: sql.contains("-- followed"),
        ..Settings::default()
    };
    let bound = weir_frontend::bind(sql, &mut Logs, &settings)?;
    if let Bound::Query(plan) = &bound {
        let mut plan = plan.clone();
        weir_ir::optimize(&mut plan).unwrap_or_else(|fault| panic!("{sql}: {fault}"));
        weir_ir::program::lower(plan);
    }
    Ok(bound)
}

fn show(sql: &str) -> String {
    match bind(sql) {
        Ok(Bound::Query(plan)) => plan.to_string(),
        Ok(Bound::Explain(plan)) => format!("explain\n{plan}"),
        Ok(Bound::DescribeQuery(plan)) => format!("describe\n{plan}"),
        Ok(Bound::Describe(plan, source, _)) => {
            format!("describe {:?}", plan.sources[source.index()])
        }
        Err(error) => render(&error, sql),
    }
}

#[test]
fn gives_the_expected_plans_and_errors() {
    for file in FILES {
        golden::check(file, show);
    }
}

#[test]
fn every_spelling_of_a_window_is_the_same_window() {
    let program = |sql: &str| {
        let Ok(Bound::Query(mut plan)) = bind(sql) else {
            panic!("{sql}: {}", show(sql))
        };
        weir_ir::optimize(&mut plan).unwrap();
        plan.to_string()
            .replace(|c: char| c.is_ascii_digit() && c != '5', "")
    };
    let expected =
        program("SELECT WINDOW_START AS w, COUNT(*) AS n FROM app GROUP BY TUMBLE(5, m)");
    for (start, rest) in [
        ("window_start", "app GROUP BY TUMBLE(5m)"),
        ("WINDOW_START", "app GROUP BY TUMBLE(300, 'seconds'), 1"),
        ("WINDOW_START", "app WINDOW BY TUMBLE 5m"),
        ("WINDOW_START", "app GROUP BY TUMBLE(INTERVAL '5 minutes')"),
        (
            "TUMBLE_START(ts, 5m)",
            "app GROUP BY TUMBLE(ts, INTERVAL '5' MINUTE)",
        ),
        ("TUMBLE(5, m)", "app GROUP BY w"),
        (
            "STEP(ROWTIME BY INTERVAL 5 MINUTE)",
            "app GROUP BY STEP(app.ROWTIME BY minutes(5))",
        ),
        ("time_bucket('5 min', ts)", "app GROUP BY ALL"),
        (
            "time_bucket(5m, ts)",
            "app GROUP BY time_bucket(5m, ROWTIME)",
        ),
        (
            "window_start",
            "TABLE(TUMBLE(TABLE app, DESCRIPTOR(ts), 5m)) GROUP BY window_start, window_end",
        ),
    ] {
        let sql = format!("SELECT {start} AS w, COUNT(*) AS n FROM {rest}");
        assert_eq!(program(&sql), expected, "{sql}");
    }
}

#[test]
fn deep_queries_fit_a_small_stack() {
    on_small_stack(|| {
        for sql in nested(250) {
            if let Err(error) = bind(&sql) {
                assert!(
                    ["not supported yet", "unknown column"]
                        .iter()
                        .any(|it| error.message.contains(it)),
                    "{}: {error}",
                    &sql[..40]
                );
            }
        }
        let busy = |inner, _| {
            format!("SELECT DISTINCT MAX(a) + 1 AS a FROM ({inner}) WHERE a > 0 ORDER BY a LIMIT 9")
        };
        assert!(bind(&(0..80).fold("SELECT a FROM t".to_owned(), busy)).is_ok());
        let error = bind(&(0..250).fold("SELECT a FROM t".to_owned(), busy)).unwrap_err();
        assert!(error.message.contains("256 levels"));
    });
}

#[test]
fn long_lists_and_wide_sources_bind() {
    on_small_stack(|| {
        for sql in long_lists(3_000)
            .into_iter()
            .chain(["SELECT * FROM (SELECT DISTINCT * FROM wide)".to_owned()])
        {
            assert!(bind(&sql).is_ok(), "{}", &sql[..40]);
        }
    });
}

#[test]
fn expansion_is_limited() {
    let chain = |count, link: &str| -> String {
        (0..count)
            .map(|n| {
                link.replace('@', &n.to_string())
                    .replace('#', &(n + 1).to_string())
            })
            .collect()
    };
    let cases = [
        (
            format!(
                "SELECT {}a{} FROM t",
                "nullif(".repeat(60),
                ", 1)".repeat(60)
            ),
            "too large",
        ),
        (
            format!("SELECT a AS x0{} FROM t", chain(60, ", x@ + x@ AS x#")),
            "too large",
        ),
        (
            format!("SELECT a AS x0{} FROM t", chain(600, ", x@ + 1 AS x#")),
            "256 levels",
        ),
        (
            format!(
                "WITH v0 AS (SELECT a FROM t){} SELECT a FROM v600",
                chain(600, ", v# AS (SELECT a FROM v@)")
            ),
            "256 levels",
        ),
    ];
    on_small_stack(move || {
        for (sql, message) in cases {
            assert!(
                bind(&sql).unwrap_err().message.contains(message),
                "{}",
                &sql[..40]
            );
        }
    });
}
