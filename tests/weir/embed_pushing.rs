//! What a host that pushes its own data can count on.

use std::sync::{Arc, Mutex};

use weir::{
    Array, Builder, Change, CompiledQuery, Consumers, Input, Options, Query, RunError, Session,
    Sink, Value,
};

const SECOND: i64 = 1_000_000_000;
const EVENTS: &str = "CREATE STREAM s (ts TIMESTAMP, k VARCHAR, n BIGINT, x DOUBLE, b BOOLEAN);
                      CREATE TABLE names (k VARCHAR, name VARCHAR);";

/// The rows and rejects that have not been looked at yet.
#[derive(Clone, Default)]
struct Heard(Arc<Mutex<Vec<String>>>);

impl Heard {
    fn consumers(&self) -> Consumers<'static> {
        let (rows, rejects) = (self.0.clone(), self.0.clone());
        let sink = Sink::rows(move |row| {
            let mark = match row.change() {
                Change::Add => "",
                Change::Update => "~",
                Change::Remove => "-",
            };
            let values = Vec::from_iter(row.values().map(|value| value.to_string()));
            rows.lock()
                .unwrap()
                .push(format!("{mark}{}", values.join(" ")));
        });
        Consumers::new([sink])
            .on_reject(move |reject| rejects.lock().unwrap().push(reject.to_string()))
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

fn compile(select: &str) -> CompiledQuery {
    Query::builder(format!("{EVENTS} {select}"))
        .compile()
        .unwrap()
}

fn start(query: &CompiledQuery) -> (Session<'static>, Heard) {
    let heard = Heard::default();
    (query.start(heard.consumers()).unwrap(), heard)
}

fn event(second: i64, k: &str, n: i64) -> [Value<'_>; 5] {
    [
        Value::Timestamp(second * SECOND),
        k.into(),
        n.into(),
        Value::Null,
        Value::Null,
    ]
}

#[track_caller]
fn check_refusal<T>(outcome: Result<T, impl ToString>, part: &str) {
    let message = outcome.err().expect("an error").to_string();
    assert!(message.contains(part), "{message}");
}

#[test]
fn a_row_is_answered_before_its_push_returns() {
    let (mut session, heard) = start(&compile("SELECT k, n * 2 FROM s WHERE n > 0"));
    session.push_row("s", &event(0, "a", 21)).unwrap();
    assert_eq!(heard.take(), ["a 42"]);
    let mut bad = event(0, "b", 0);
    bad[2] = "many".into();
    session
        .push_rows("S", &[event(0, "c", 0), bad].concat())
        .unwrap();
    assert!(heard.take()[0].starts_with("s:3: "));
    let report = session.finish().unwrap();
    assert_eq!((report.records, report.rejects), (3, 1));
}

#[test]
fn only_the_host_closes_windows() {
    let query = compile("SELECT k, SUM(n) FROM s GROUP BY TUMBLE(10, s), k");
    for (is_hurried, late) in [
        (false, "s:4: it came too late; see --lateness"),
        (true, "~a 11"),
    ] {
        let (mut session, heard) = start(&query);
        if is_hurried {
            session.hurry().unwrap();
        }
        let rows = [event(1, "a", 1), event(900, "a", 4), event(9, "a", 2)];
        session.push_rows("s", &rows.concat()).unwrap();
        session.advance(10 * SECOND - 1).unwrap();
        assert_eq!(heard.take(), [""; 0]);
        session.advance_source("s", 10 * SECOND).unwrap();
        assert_eq!(heard.take(), ["a 3"]);
        session.advance(0).unwrap();
        session.push_row("s", &event(5, "a", 8)).unwrap();
        session.advance(11 * SECOND).unwrap();
        assert_eq!(heard.take(), [late]);
        session.finish().unwrap();
        assert_eq!(heard.take(), ["a 4"]);
    }
}

#[test]
fn changes_say_what_they_do() {
    let query = Query::builder(
        "CREATE STREAM s (k VARCHAR); SELECT k FROM s ORDER BY k LIMIT 1 EMIT CHANGES",
    );
    let mut changes = Vec::new();
    let sink = Sink::rows(|row| changes.push((row.change(), row.get("k").unwrap().to_string())));
    let mut session = query.compile().unwrap().start(sink).unwrap();
    for key in ["m", "z", "a"] {
        session.push_row("s", &[key.into()]).unwrap();
    }
    drop(session);
    let expected = [
        (Change::Add, "m"),
        (Change::Remove, "m"),
        (Change::Add, "a"),
    ];
    assert_eq!(
        changes,
        expected.map(|(change, key)| (change, key.to_owned()))
    );
}

#[test]
fn a_lookup_is_pushed_or_bound_before_the_stream() {
    let select = "SELECT name, n FROM s JOIN names ON s.k = names.k";
    let (mut session, heard) = start(&compile(select));
    check_refusal(
        session.push_row("s", &event(0, "a", 1)),
        "push `names` and end it first",
    );
    session
        .push_row("names", &["a".into(), "Ada".into()])
        .unwrap();
    session.end("names").unwrap();
    check_refusal(session.push_bytes("names", "b,Bo\n"), "has been ended");
    session.push_row("s", &event(0, "a", 1)).unwrap();
    assert_eq!(heard.take(), ["Ada 1"]);

    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    std::fs::write(&file, "k,name\na,Al\n").unwrap();
    let builder = Query::builder(format!("{EVENTS} {select}"));
    let query = builder.bind("names", Input::path(&file)).compile().unwrap();
    for _ in 0..2 {
        let (mut session, heard) = start(&query);
        check_refusal(session.end("names"), "bound to inputs");
        session.push_row("s", &event(0, "a", 2)).unwrap();
        assert_eq!(heard.take(), ["Al 2"]);
    }
}

#[test]
fn a_source_can_be_joined_with_itself() {
    let (mut session, heard) = start(&compile("SELECT a.n, b.n FROM s a JOIN s b ON a.k = b.k"));
    session.push_row("s", &event(0, "a", 1)).unwrap();
    session.finish().unwrap();
    assert_eq!(heard.take(), ["1 1"]);
}

/// What the query makes of `text` as a file, and of the same bytes cut at random, is the same.
fn check_cuts(sql: &str, has_sample: bool, text: &str) {
    let builder = || Query::builder(sql);
    let whole = Heard::default();
    let input = Input::from_reader("s", std::io::Cursor::new(text.to_owned()));
    builder()
        .input(input)
        .prepare()
        .unwrap()
        .run(whole.consumers())
        .unwrap();
    let sorted = |heard: Heard| {
        let (rejects, rows): (Vec<_>, Vec<_>) = heard
            .take()
            .into_iter()
            .partition(|it| it.starts_with("s:"));
        (rows, rejects)
    };
    let expected = sorted(whole);
    assert!(!expected.0.is_empty());
    let query = if has_sample {
        builder().sample("s", text)
    } else {
        builder()
    };
    let query = query.compile().unwrap();
    for seed in crate::seeds(12) {
        let (mut rng, (mut session, heard)) = (fastrand::Rng::with_seed(seed), start(&query));
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            let len = rng.usize(..=1 << (seed % 12)).min(rest.len());
            session
                .push_bytes("s", rest.split_off(..len).unwrap())
                .unwrap();
        }
        session.finish().unwrap();
        assert_eq!(sorted(heard), expected, "seed {seed} of {sql}");
    }
}

#[test]
fn bytes_may_be_cut_anywhere() {
    let json = "{\"k\":\"é\",\"n\":1}\n{\"k\":\"b\",\"n\":2}\noops\n\n{\"n\":3}";
    let csv = "\u{feff}k,n\r\n\"a\nb\",1\r\nc,2\r\nd,3\r\n";
    let stamped = "2026-01-01 00:00:00 ERROR one\n  at here\n2026-01-01 00:00:01 INFO two\n";
    let w3c = "#Fields: a b\n1 2\n#Fields: b a\n3 4\n";
    let declared = "CREATE STREAM s (k VARCHAR, n BIGINT)";
    check_cuts("SELECT k, n FROM s", true, json);
    check_cuts("SELECT * FROM s", true, csv);
    check_cuts("SELECT level, message FROM s", true, stamped);
    check_cuts("SELECT a, b FROM s", true, w3c);
    check_cuts(&format!("{declared}; SELECT * FROM s"), false, json);
    for text in [csv, "a,1\nb,x\nc,3"] {
        check_cuts(
            &format!("{declared} WITH (format = 'csv'); SELECT * FROM s"),
            false,
            text,
        );
    }
    let access = include_str!("../../examples/access.log");
    check_cuts(
        "SELECT status, COUNT(*) FROM s GROUP BY status",
        true,
        access,
    );
}

#[test]
fn columns_and_rows_give_the_same_answers() {
    let mut rng = fastrand::Rng::with_seed(7);
    let rows = 9000;
    let keys: Vec<_> = (0..rows)
        .map(|_| ["", "é", "7", "a rather longer key than most"][rng.usize(..4)])
        .collect();
    let times: Vec<_> = (0..rows).map(|_| rng.i64(0..50 * SECOND)).collect();
    let integers: Vec<_> = (0..rows).map(|_| rng.i64(-9..9)).collect();
    let doubles: Vec<_> = (0..rows).map(|_| f64::from(rng.u8(..)) / 4.0).collect();
    let [flags, nulls] = [2, 9].map(|odds| Vec::from_iter((0..rows).map(|_| rng.u8(..odds) == 0)));
    let (text, mut offsets) = (keys.concat(), vec![0]);
    keys.iter()
        .for_each(|key| offsets.push(offsets[offsets.len() - 1] + key.len() as u32));
    let row = |at: usize| {
        let (key, integer) = (
            (!nulls[at]).then_some(keys[at]),
            (!flags[at]).then_some(integers[at]),
        );
        [
            Value::Timestamp(times[at]),
            key.into(),
            integer.into(),
            doubles[at].into(),
            flags[at].into(),
        ]
    };
    for select in [
        "SELECT * FROM s",
        "SELECT CAST(k AS BIGINT), UPPER(k) FROM s WHERE x > 60",
        "SELECT k, COUNT(*), SUM(n), MAX(x) FILTER (WHERE b) FROM s GROUP BY TUMBLE(10, s), k",
    ] {
        let query = compile(select);
        let answer = |push: &dyn Fn(&mut Session) -> Result<(), RunError>| {
            let (mut session, heard) = start(&query);
            push(&mut session).and_then(|()| session.finish()).unwrap();
            heard.take()
        };
        let expected =
            answer(&|session| session.push_rows("s", &Vec::from_iter((0..rows).flat_map(row))));
        assert!(expected.len() >= 25);
        for key in [Array::text(&text, &offsets), Array::strings(&keys)] {
            let arrays = [
                Array::timestamps(&times),
                key.with_nulls(&nulls),
                Array::integers(&integers).with_nulls(&flags),
                Array::doubles(&doubles),
                Array::booleans(&flags),
            ];
            assert!(
                answer(&|session| session.push_columns("s", &arrays)) == expected,
                "{select}"
            );
        }
    }
}

#[test]
fn misuse_is_an_error() {
    let refusal = |builder: Builder, part| check_refusal(builder.compile(), part);
    refusal(Query::builder("SELECT a FROM s"), "nothing is known of `s`");
    refusal(Query::builder("EXPLAIN SELECT 1"), "take no pushes");
    refusal(
        Query::builder("SELECT b FROM s").sample("s", "a,c\n1,2\n"),
        "`b`",
    );

    let query = Query::builder("CREATE STREAM s (k VARCHAR, n BIGINT); SELECT * FROM s")
        .compile()
        .unwrap();
    let (mut session, heard) = start(&query);
    check_refusal(session.push_row("t", &[]), "no source called `t`");
    check_refusal(
        session.push_row("s", &[Value::Null; 4]),
        "has 2 columns, and was given 4",
    );
    check_refusal(session.push_rows("s", &[Value::Null; 3]), "has 2 columns");
    for value in [
        Value::Json("{"),
        Value::Numeral("x"),
        Value::Decimal {
            units: 1,
            scale: 200,
        },
        Value::Date(i32::MIN),
    ] {
        check_refusal(
            session.push_row("s", &[value, Value::Null]),
            "a value for `k`",
        );
    }
    let one = Array::integers(&[1]);
    check_refusal(session.push_columns("s", &[one]), "has 2 columns");
    check_refusal(
        session.push_columns("s", &[Array::strings(&[]), one]),
        "differ in length",
    );
    check_refusal(
        session.push_columns("s", &[one, one.with_nulls(&[])]),
        "differ in length",
    );
    session.push_columns("s", &[one, one]).unwrap();
    assert_eq!(heard.take(), ["1 1"]);

    for (offsets, part) in [
        ([0, 1, 9], "pass its text's end"),
        ([3, 1, 3], "fall"),
        ([0, 2, 3], "inside a character"),
    ] {
        let arrays = [Array::text("aé", &offsets), Array::integers(&[1, 2])];
        check_refusal(start(&query).0.push_columns("s", &arrays), part);
    }
    check_refusal(
        start(&query).0.push_bytes("s", "hello\n"),
        "does not show its format",
    );
    check_refusal(
        start(&query).0.push_bytes("s", b"\x1f\x8b\x08\n"),
        "push plain lines",
    );
    check_refusal(
        start(&compile("SELECT _line FROM s"))
            .0
            .push_row("s", &event(0, "", 0)),
        "only bytes",
    );
}

#[test]
fn a_limit_ends_a_session_well_and_a_memory_limit_badly() {
    let (mut session, heard) = start(&compile("SELECT n FROM s LIMIT 2"));
    (1..5).for_each(|n| session.push_row("s", &event(0, "", n)).unwrap());
    assert!(session.is_done() && session.finish().is_ok());
    assert_eq!(heard.take(), ["1", "2"]);

    let options = Options {
        memory_limit: Some(1 << 16),
        ..Options::default()
    };
    let builder =
        Query::builder("CREATE STREAM s (n BIGINT); SELECT n, COUNT(*) FROM s GROUP BY n");
    let (mut session, _) = start(&builder.options(options).compile().unwrap());
    let numbers = Vec::from_iter(0..100_000);
    check_refusal(
        session.push_columns("s", &[Array::integers(&numbers)]),
        "memory limit",
    );
}

#[test]
fn a_panic_in_a_callback_fails_only_its_session() {
    let query = compile("SELECT n FROM s");
    let (mut other, heard) = start(&query);
    let mut session = query.start(Sink::rows(|_| panic!("no thanks"))).unwrap();
    let outcome = session.push_row("s", &event(0, "", 1));
    assert!(matches!(outcome, Err(RunError::Panic(message)) if message == "no thanks"));
    check_refusal(session.push_row("s", &event(0, "", 1)), "has failed");
    check_refusal(session.finish(), "has failed");

    drop(query);
    let pushed = std::thread::spawn(move || other.push_row("s", &event(0, "", 2)));
    pushed.join().unwrap().unwrap();
    assert_eq!(heard.take(), ["2"]);
}

/// Other tests would be counted too, so this one runs again in a process of its own.
#[cfg(target_os = "linux")]
#[test]
fn dropping_a_query_gives_its_memory_back() {
    if std::env::var_os("ALONE").is_none() {
        let mut alone = std::process::Command::new(std::env::current_exe().unwrap());
        let output = alone
            .env("ALONE", "1")
            .arg("dropping_a_query_gives_its_memory_back")
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        return assert!(said.contains("ok. 1 passed"), "{said}");
    }
    let cycle = |n| {
        let (mut session, _) = start(&compile(&format!(
            "SELECT k, MAX(k), MEDIAN(n + {n}) FROM s GROUP BY k"
        )));
        session
            .push_row("s", &event(0, "some text to hold", n))
            .unwrap();
        if n % 2 == 0 {
            session.finish().unwrap();
        }
    };
    // The pages that are mapped, and those of them that are resident.
    let pages = || -> [i64; 2] {
        let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
        [0, 1].map(|field| sizes.split(' ').nth(field).unwrap().parse().unwrap())
    };
    let cycles = if cfg!(debug_assertions) { 200 } else { 10_000 };
    (0..cycles / 10).for_each(cycle);
    let before = pages();
    (0..cycles).for_each(cycle);
    let after = pages();
    assert!(
        after[0] - before[0] < 128 && after[1] - before[1] < 128,
        "{before:?} became {after:?}"
    );
}
