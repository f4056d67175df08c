//! Tables that follow files.

use super::{eventually, restart};
use crate::program::Folder;

#[test]
fn no_line_is_lost_or_repeated_through_kills_and_rotation() {
    let (folder, mut written) = (Folder::new(), 0);
    for round in 0..5 {
        let columns = if round < 3 {
            "n BIGINT"
        } else {
            "n BIGINT, more VARCHAR"
        };
        let script = format!("CREATE STREAM log ({columns}) WITH (path = 'app.log*')");
        let server = restart(&folder, &script, &[]).unwrap();
        let rotation = if round % 2 == 1 {
            format!("mv app.log app.log.{round};")
        } else {
            String::new()
        };
        let lines = format!(
            "seq -f '{{\"n\":%g}}' {} {} >> app.log",
            written + 1,
            written + 2000
        );
        folder.shell("", &(rotation + &lines), &[]);
        written += 2000;
        // In the other rounds the kill comes while the lines are being read.
        if round % 2 == 0 {
            let counts = "SELECT COUNT(*), COUNT(DISTINCT n) FROM log";
            eventually(format!("{written},{written}"), || server.query(counts));
        }
    }
}

#[test]
fn columns_are_inferred_once_and_a_bad_line_is_passed_over() {
    let folder = Folder::new();
    let script = "CREATE STREAM app WITH (path = 'app.jsonl', max_rows = 10);
                  CREATE TABLE stock (item VARCHAR PRIMARY KEY, qty INT) WITH (path = 'stock.csv');
                  CREATE ALERT errors WITH (message = '$msg') AS SELECT msg FROM app WHERE _level = 'error'";
    assert!(
        restart(&folder, script, &[])
            .err()
            .unwrap()
            .contains("app.jsonl")
    );
    let line = |level, msg| {
        format!(
            r#"{{"ts":"2026-03-01T10:00:00Z","level":"{level}","msg":"{msg}","http":{{"ms":1.5}}}}"#
        ) + "\n"
    };
    folder.write(
        "app.jsonl",
        line("ERR", "one") + "{oops\n" + &line("INFO", "two"),
    );
    folder.write(
        "stock.csv",
        "item,qty,_op\nnut,1,\nbolt,2,\n,3,\nnut,5,\nbolt,,remove\n",
    );
    let server = restart(&folder, script, &[]).unwrap();
    eventually("one,1.5,10 two,1.5,10", || {
        server.query("SELECT msg, http.ms, EXTRACT(HOUR FROM ROWTIME) FROM app")
    });
    assert_eq!(server.query("SELECT * FROM stock"), "nut,5");
    assert_eq!(server.metric("weir_rejects_total"), 2.0);
    drop(server);
    folder.shell("", "rm app.jsonl", &[]);
    let server = restart(&folder, script, &[]).unwrap();
    folder.write("app.jsonl", line("error", "three"));
    eventually("one three", || server.query("SELECT Message FROM LVAlerts"));
    assert_eq!(
        server.query("DESCRIBE app"),
        "ts,TIMESTAMP level,VARCHAR msg,VARCHAR http,ANY"
    );
}
