//! Columns are sifted before their pipeline runs, and rows are not. Both give the same answers.

use weir::{Array, Consumers, OutputFormat, Query, RunError, Session, Sink, Value};

const ROWS: usize = 5000;
const SECOND: i64 = 1_000_000_000;

const QUERIES: &[&str] = &[
    "SELECT * FROM s WHERE n = 3",
    "SELECT n FROM s WHERE n <> 3 AND n > -5 AND n <= 7 AND x < 2.5",
    "SELECT n FROM s WHERE n < -7 OR n >= 8 OR x = 0 OR NOT b",
    "SELECT x FROM s WHERE x > 1 AND x <> 2",
    "SELECT x FROM s WHERE NOT (x >= 2.5 OR x <= -1)",
    "SELECT k FROM s WHERE k IN ('', 'é', 'a longer key') AND b",
    "SELECT k FROM s WHERE k <> 'a longer kex' AND n NOT IN (1, 2)",
    // Each row that is rejected before the filter is still reported.
    "SELECT n FROM s WHERE CAST(k AS BIGINT) > 0 AND n = 3",
    "SELECT n FROM s WHERE n = 3 AND CAST(k AS BIGINT) > 0",
    "SELECT n, v FROM s JOIN (VALUES (1, 'a'), (3, 'b'), (3, 'c')) t (id, v) ON n = id WHERE b",
    "SELECT n, v FROM s LEFT JOIN (VALUES (1, 'a'), (99999, 'b')) t (id, v) ON n = id",
    "SELECT k, v FROM s JOIN (VALUES ('é', 1, 'a'), ('', 2, 'b')) t (name, id, v) ON k = name AND n = id",
    "SELECT k FROM s WHERE b AND k NOT IN (SELECT * FROM (VALUES ('7'), ('a longer key')) t)",
    // So much text pauses the kernel among the listed rows.
    "SELECT n, LENGTH(REPEAT(k, 2000) || 'x') FROM s WHERE n > 0",
    // The rows that are left out still move the clock.
    "SELECT WINDOW_END, COUNT(*) FROM s WHERE n = 3 AND b GROUP BY TUMBLE(10, s) EMIT EMPTY WINDOWS",
    "SELECT STREAM k, COUNT(*) FROM s WHERE n = 3 GROUP BY k",
];

#[test]
fn sifted_columns_give_what_rows_do() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let times = Vec::from_iter((0..ROWS as i64).map(|row| (row + rng.i64(0..3)) * SECOND));
    let keys = pick(
        rng,
        &[
            "",
            "é",
            "7",
            "a longer key",
            "a longer kex",
            "a longer keys",
        ],
    );
    let integers = pick(rng, &Vec::from_iter(-9..9));
    let doubles = pick(rng, &[f64::NAN, f64::INFINITY, -1.0, -0.0, 1.0, 2.0, 2.5]);
    let flags = pick(rng, &[true, false]);
    let arrays = [
        Array::timestamps(&times),
        Array::strings(&keys),
        Array::integers(&integers),
        Array::doubles(&doubles),
        Array::booleans(&flags),
    ];
    let row = |at: usize| {
        let time = Value::Timestamp(times[at]);
        [
            time,
            keys[at].into(),
            integers[at].into(),
            doubles[at].into(),
            flags[at].into(),
        ]
    };
    let rows = Vec::from_iter((0..ROWS).flat_map(row));
    for select in QUERIES {
        let expected = answer(select, |session| session.push_rows("s", &rows));
        assert!(expected.lines().count() > 50, "{select}");
        let got = answer(select, |session| session.push_columns("s", &arrays));
        assert!(got == expected, "{select}");
    }
}

fn pick<T: Copy>(rng: &mut fastrand::Rng, choices: &[T]) -> Vec<T> {
    Vec::from_iter((0..ROWS).map(|_| choices[rng.usize(..choices.len())]))
}

/// The rejects and then the rows.
fn answer(select: &str, push: impl Fn(&mut Session) -> Result<(), RunError>) -> String {
    let stream = "CREATE STREAM s (ts TIMESTAMP, k VARCHAR, n BIGINT, x DOUBLE, b BOOLEAN);";
    let query = Query::builder(format!("{stream} {select}"))
        .compile()
        .unwrap();
    let (mut rows, mut rejects) = (Vec::new(), String::new());
    let consumers = Consumers::new([Sink::writer(&mut rows, OutputFormat::Csv)]);
    let consumers = consumers.on_reject(|reject| rejects += &format!("{reject}\n"));
    let mut session = query.start(consumers).unwrap();
    push(&mut session).and_then(|()| session.finish()).unwrap();
    rejects + str::from_utf8(&rows).unwrap()
}
