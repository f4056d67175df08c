//! What a host program can count on.

use std::io::{self, Read};

use weir::{Builder, Consumers, Input, OutputFormat, Query, RunError, Sink, Stopper, Type, Value};

fn csv(name: &str, text: &'static str) -> Input {
    Input::from_reader(&format!("{name}.csv"), text.as_bytes())
}

fn refusal(builder: Builder) -> String {
    builder.prepare().err().expect("an error").to_string()
}

#[test]
fn sql_names_files_only_if_allowed() {
    let sql = "SELECT COUNT(*) FROM 'examples/access.log'";
    assert!(refusal(Query::builder(sql)).contains("may not name files"));
    let declared = "CREATE STREAM s WITH (path = 'examples/access.log'); SELECT * FROM s";
    assert!(refusal(Query::builder(declared)).contains("may not name files"));
    assert!(Query::builder(sql).allow_files().prepare().is_ok());
}

#[test]
fn a_source_needs_an_input() {
    let builder = Query::builder("SELECT * FROM logs");
    assert_eq!(refusal(builder), "`logs` has no input");
}

#[test]
fn the_fallback_is_opened_only_when_needed() {
    let builder = Query::builder("SELECT n FROM s").fallback(|_| panic!("`s` is bound"));
    assert!(builder.bind("S", [csv("s", "n\n1\n")]).prepare().is_ok());
}

#[test]
fn rows_come_on_the_calling_thread_with_their_columns() {
    let sql = "SELECT k, COUNT(*) AS n FROM s GROUP BY k";
    let builder = Query::builder(sql).input(csv("s", "k,v\na,1\nb,2\na,3\n"));
    let query = builder.prepare().unwrap();
    let columns = query.outputs()[0].columns().iter();
    let columns: Vec<_> = columns.map(|it| (it.name.as_str(), it.ty)).collect();
    assert_eq!(columns, [("k", Type::Any), ("n", Type::BigInt)]);

    let (caller, mut rows) = (std::thread::current().id(), Vec::new());
    let report = query.run(Sink::rows(|row| {
        assert_eq!(std::thread::current().id(), caller);
        assert_eq!((row.get("n"), row.get("v")), (Some(row[1]), None));
        rows.push(format!("{} {}", row[0], row[1]));
    }));
    assert_eq!(report.unwrap().records, 3);
    assert_eq!(rows, ["a 2", "b 1"]);
}

#[test]
fn late_keys_are_not_among_the_columns() {
    let text = "{\"n\":1}\n".repeat(1500) + "{\"n\":2,\"late\":true}\n";
    let input = Input::from_reader("s.jsonl", io::Cursor::new(text));
    let query = Query::builder("SELECT *, 0 AS zero FROM s").input(input);
    let mut late = Vec::new();
    let sink = Sink::rows(|row| {
        assert_eq!((row.values().len(), row[1]), (2, Value::Integer(0)));
        late.extend(row.late_keys().map(str::to_owned));
    });
    query.prepare().unwrap().run(sink).unwrap();
    assert_eq!(late, ["{\"late\":true}"]);
}

#[test]
fn a_stopper_ends_an_endless_input() {
    let endless = b"line\n1\n".chain(io::repeat(b'\n'));
    let input = Input::from_reader("s.csv", endless);
    let query = Query::builder("SELECT line FROM s").input(input).prepare();
    let (stopper, mut rows) = (Stopper::new().unwrap(), 0);
    let sink = Sink::rows(|_| {
        rows += 1;
        stopper.stop();
    });
    let consumers = Consumers::new([sink]).stopper(stopper.clone());
    query.unwrap().run(consumers).unwrap();
    assert_eq!(rows, 1);
}

#[test]
fn each_output_needs_one_sink() {
    let query = Query::builder("SELECT 1").prepare().unwrap();
    let outcome = query.run(Consumers::new([]));
    assert!(matches!(outcome, Err(RunError::Usage(_))));
}

#[test]
fn a_failed_write_names_its_writer() {
    let query = Query::builder("SELECT 'too long'").prepare().unwrap();
    let mut room = [0; 4];
    let sink = Sink::writer(&mut room[..], OutputFormat::Raw).named("the buffer");
    let error = query.run(sink).unwrap_err();
    assert!(error.to_string().starts_with("the buffer: "), "{error}");
}

#[test]
fn explain_shows_each_stage() {
    let builder = Query::builder("SELECT SUM(v) FROM s").input(csv("s", "k,v\na,1\nb,2\n"));
    let text = builder.prepare().unwrap().explain().unwrap();
    for part in [
        "Plan\n",
        "Pipelines\n",
        "Layout of pipeline 0 (csv)\n  $0 is v\n",
        "Code of pipeline 0, fused with its layout",
        "ret",
    ] {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }
}

#[test]
fn outputs_tell_how_they_move_and_rank() {
    use weir::Motion::{Appends, Changes, Final, Windows};
    let top = "SELECT k, SUM(v) / 2 AS half FROM log GROUP BY k ORDER BY half DESC, k, MAX(v)";
    for (sql, motion, order) in [
        ("SELECT k FROM log", Appends, &[][..]),
        (
            "SELECT COUNT(*) FROM log GROUP BY HOP(2, m, 1, m)",
            Windows,
            &[],
        ),
        (top, Final, &[1, 0]),
        (&format!("{top} LIMIT 2 EMIT CHANGES"), Changes, &[3, 2]),
        ("SELECT STREAM v FROM log ORDER BY v LIMIT 1", Changes, &[2]),
        (
            "SELECT k FROM (SELECT k FROM log GROUP BY k EMIT CHANGES)",
            Appends,
            &[],
        ),
    ] {
        let log = csv("log", "ts,k,v\n2026-03-01T10:00:00Z,a,1\n");
        let query = Query::builder(sql).input(log).prepare().unwrap();
        let output = &query.outputs()[0];
        let ranked = Vec::from_iter(output.order().iter().map(|it| it.column));
        assert_eq!((output.motion(), &ranked[..]), (motion, order), "{sql}");
    }
}
