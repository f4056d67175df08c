//! What outlasts `kill -9`, and what is made of a state folder that is not as it was left.

use std::fs;
use std::path::Path;

use super::{ITEMS, eventually, restart, serve};
use crate::program::{Folder, check_all};

const FIRST_LOG: &str = "weir-state/00000001.log";

#[test]
fn acknowledged_rows_survive_a_kill_amid_writes() {
    let (folder, script) = (Folder::new(), "CREATE STREAM s (writer INT, n INT)");
    let mut acknowledged = 0;
    for round in 0..3 {
        let server = restart(&folder, script, &[]).unwrap();
        let counts = server.query(&format!(
            "SELECT COUNT(*) FROM s WHERE writer < {}",
            4 * round
        ));
        assert!(
            counts.parse::<usize>().unwrap() >= acknowledged,
            "{counts} of {acknowledged}"
        );
        let halves =
            "SELECT writer FROM s GROUP BY writer HAVING COUNT(*) % 2 = 1 OR COUNT(*) > MAX(n) + 1";
        assert_eq!(server.query(halves), "");
        let mut writers = Vec::from_iter((4 * round..).take(4).map(|it| (it, server.connect())));
        for n in (0..40).step_by(2) {
            for (writer, connection) in &mut writers {
                let rows = format!("writer,n\n{writer},{n}\n{writer},{}", n + 1);
                connection.begin("POST /api/tables/s/rows", "", &rows);
            }
            // The last requests are still under way at the kill.
            for (_, connection) in writers.iter_mut().filter(|_| n < 38) {
                assert_eq!(connection.answer().0, 200);
                acknowledged += 2;
            }
        }
    }
}

#[test]
fn a_torn_end_is_dropped_and_other_damage_is_refused() {
    let (folder, server) = serve(ITEMS, &[]);
    let mut lengths = Vec::new();
    for id in ["a", "b"] {
        server.publish("items", &format!("id\n{id}"));
        lengths.push(
            fs::read(folder.path(FIRST_LOG))
                .unwrap()
                .iter()
                .rposition(|&byte| byte == id.as_bytes()[0])
                .unwrap(),
        );
    }
    drop(server);
    let (log, [a, b]) = (
        fs::read(folder.path(FIRST_LOG)).unwrap(),
        lengths[..].try_into().unwrap(),
    );
    let flipped = |at: usize| [&log[..at], &[!log[at]], &log[at + 1..]].concat();
    let cases = [
        (log[..b].to_vec(), "a"),
        (log[..a + 10].to_vec(), "a"),
        (flipped(b), "a"),
        ([&log[..], &[0; 100]].concat(), "a b"),
        (
            [&log[..], b"rubbish that is longer than a header"].concat(),
            "a b",
        ),
        (flipped(a), "is damaged after byte"),
        (flipped(20), "is damaged after byte 16"),
        (flipped(12), "a later release"),
        (flipped(0), "not a file of weir's tables"),
    ];
    check_all(&cases, |(log, wanted)| {
        let folder = Folder::new();
        folder.write(FIRST_LOG, log);
        let got = restart(&folder, ITEMS, &[])
            .map(drop)
            .and_then(|()| restart(&folder, ITEMS, &[]));
        match got.map(|server| server.query("SELECT id FROM items")) {
            Ok(rows) if rows == *wanted => None,
            Err(said) if wanted.len() > 3 && said.contains(wanted) => None,
            got => Some(format!("{got:?} is not {wanted}")),
        }
    });
}

#[test]
fn compaction_keeps_the_rows_and_bounds_the_folder() {
    let script = "CREATE TABLE t (id INT PRIMARY KEY, n INT, text VARCHAR)";
    let (folder, server) = serve(script, &[]);
    server.ask("PUT /api/saved/q", r#"{"sql":"SELECT 1"}"#);
    server.query("INSERT INTO t VALUES (1, 0, REPEAT('x', 4000000)), (2, 0, ''), (3, 0, '')");
    server.query("DELETE FROM t WHERE id = 2");
    (1..=12).for_each(|n| server.publish("t", &format!("id,n\n1,{n}")));
    eventually(false, || folder.path(FIRST_LOG).exists());
    server.publish("t", "id,n\n3,1");
    drop(server);
    let server = restart(&folder, script, &[]).unwrap();
    assert_eq!(
        server.query("SELECT id, n, LENGTH(text) FROM t"),
        "1,12,4000000 3,1,0"
    );
    assert!(server.ask("GET /api/saved", "").contains("SELECT 1"));
    assert!(server.metric("weir_state_bytes") < 30e6);
}

#[test]
fn a_declaration_may_gain_columns_and_lose_no_rows_unasked() {
    let (folder, server) = serve(ITEMS, &[]);
    server.publish("items", "id,shelf,qty\na,A,5");
    assert!(
        restart(&folder, ITEMS, &[])
            .err()
            .unwrap()
            .contains("weir-state is in use")
    );
    drop(server);
    #[rustfmt::skip]
    let steps: [(&str, &[&str], &str); 8] = [
        ("CREATE TABLE items (id VARCHAR PRIMARY KEY, qty BIGINT)", &[], "no longer has the column `shelf`"),
        ("CREATE TABLE items (id VARCHAR PRIMARY KEY, shelf VARCHAR, qty DOUBLE)", &[], "had `qty` as BIGINT"),
        ("CREATE TABLE items (id VARCHAR, shelf VARCHAR PRIMARY KEY, qty INT)", &[], "had another key"),
        ("CREATE TABLE other (n INT)", &[], "1 row of `items`, which is no longer declared"),
        ("CREATE TABLE items (qty INT, price DOUBLE, shelf VARCHAR, id VARCHAR PRIMARY KEY)", &[], "5,,A,a;"),
        (ITEMS, &[], "no longer has the column `price`"),
        (ITEMS, &["--discard", "items"], ";"),
        ("CREATE TABLE items (n INT)", &[], ";"),
    ];
    for (script, arguments, wanted) in steps {
        match restart(&folder, script, arguments) {
            Ok(server) => assert_eq!(server.query("SELECT * FROM items") + ";", wanted),
            Err(said) => assert!(said.contains(wanted) && wanted.contains(' '), "{said}"),
        }
    }
}

#[test]
fn a_signal_ends_subscriptions_and_then_the_server() {
    let (folder, mut server) = serve(ITEMS, &[]);
    let mut feed = server.subscribe("SELECT id FROM items");
    server.publish("items", "id\na");
    feed.expect("[ ] +a");
    folder.shell("", &format!("kill {}", server.child.id()), &[]);
    feed.expect("error");
    assert!(server.child.wait().unwrap().success());
    assert_eq!(
        server.said.clone() + &std::io::read_to_string(&mut server.stderr).unwrap(),
        ""
    );
}

/// Every later release must open what is in `tests/stored/server`.
#[test]
fn the_stored_state_opens() {
    let (folder, stored) = (
        Folder::new(),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/server/1"),
    );
    for entry in fs::read_dir(stored.join("state"))
        .unwrap()
        .map(Result::unwrap)
    {
        folder.write(
            &format!("weir-state/{}", entry.file_name().display()),
            fs::read(entry.path()).unwrap(),
        );
    }
    let server = restart(
        &folder,
        &fs::read_to_string(stored.join("app.sql")).unwrap(),
        &[],
    )
    .unwrap();
    let kinds = "1,true,0.5,1.25,12345678901234567890123,2026-03-01T10:00:00Z,2026-03-01,é,[1] 3,false,,,,,,,";
    assert_eq!(server.query("SELECT * EXCLUDE (length) FROM kinds"), kinds);
    assert_eq!(
        server.query("SELECT id FROM kinds WHERE length = INTERVAL '90' SECOND"),
        "1"
    );
    assert_eq!(server.query("SELECT Name, Message FROM LVAlerts"), "big,3");
    assert!(server.ask("GET /api/saved", "").contains("SELECT 1"));
}
