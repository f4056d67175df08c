//! Live queries.

use std::collections::BTreeMap;
use std::io::Read;

use serde_json::Value;

use super::client::{Feed, Server};
use super::{ITEMS, eventually, json, serve};

const EVENTS: &str =
    "CREATE STREAM events (ts TIMESTAMP, id VARCHAR, n BIGINT) WITH (max_rows = 30);";

#[test]
fn each_publish_gives_its_net_changes() {
    // A query, its first events, and those of each publish.
    #[rustfmt::skip]
    let cases = [
        ("SELECT id, qty FROM items WHERE qty < 20", "[ +a,5 +b,7 ]", ["~a,6", "+c,1", "-a,6", "-b,7"]),
        ("SELECT shelf FROM items", "[ +A +B ]", ["", "+A", "", "-B"]),
        ("SELECT id FROM items ORDER BY qty DESC", "[ +b +a ]", ["", "+c", "", "-b"]),
        ("SELECT id FROM items ORDER BY qty LIMIT 1", "[ +a ]", ["", "-a +c", "", ""]),
        ("SELECT shelf, SUM(qty) t FROM items GROUP BY 1", "[ +A,5 +B,7 ]", ["~A,6", "~A,7", "~A,51", "-B,7"]),
        ("SELECT COUNT(*) FROM items WHERE qty > 20", "[ +0 ]", ["", "", "~1", ""]),
        ("SELECT id FROM items LIMIT 2", "[ +a +b ]", ["", "error", "", ""]),
        ("SELECT id FROM items LIMIT 1", "[ +a error", ["", "", "", ""]),
    ];
    let (_folder, server) = serve(ITEMS, &[]);
    server.publish("items", "id,shelf,qty\na,A,5\nb,B,7");
    let mut feeds = cases.map(|(sql, ..)| server.subscribe(sql));
    let mut changes_only = server.try_subscribe(cases[0].0, "&snapshot=false").unwrap();
    (feeds.iter_mut().zip(cases)).for_each(|(feed, case)| feed.expect(case.1));
    changes_only.expect("[ ]");
    let bodies = [
        "id,qty\na,99\na,6",
        "id,shelf,qty\nc,A,1",
        "id,qty\na,50",
        "id,_op\nb,remove",
    ];
    for (step, body) in bodies.into_iter().enumerate() {
        server.publish("items", body);
        (feeds.iter_mut().zip(cases)).for_each(|(feed, case)| feed.expect(case.2[step]));
        changes_only.expect(["+a,6", "+c,1", "-a,6", ""][step]);
    }
    assert_eq!(server.ask("POST /api/shutdown", ""), "{}");
    for (feed, (sql, ..)) in feeds.into_iter().zip(cases) {
        let rest: Vec<_> = feed.map(|(_, data)| json(&data)["retry"] == true).collect();
        assert_eq!(
            rest.len(),
            usize::from(!sql.contains("items LIMIT")),
            "{sql}"
        );
        assert!(rest.iter().all(|&may_retry| may_retry));
    }
}

#[test]
fn the_first_event_says_how_to_sort() {
    let (_folder, server) = serve(ITEMS, &[]);
    let sql = "SELECT id, -qty AS lack FROM items ORDER BY lack DESC, shelf, id LIMIT 5";
    let (_, data) = server.subscribe(sql).next().unwrap();
    let order = r#"[{"column":"lack","descending":true,"nulls_first":false}]"#;
    assert_eq!(json(&data)["order"], json(order));
    let sql =
        "SELECT qty // 10 AS lack, COUNT(*) FROM items GROUP BY lack ORDER BY lack DESC LIMIT 5";
    assert_eq!(
        json(&server.subscribe(sql).next().unwrap().1)["order"],
        json(order)
    );
}

#[test]
fn a_subscriber_hears_of_a_row_that_cannot_be_computed() {
    let (_folder, server) = serve(EVENTS, &[]);
    let mut table = server.subscribe("SELECT CAST(id AS INT) FROM events");
    let mut stream = server.subscribe("SELECT STREAM CAST(id AS INT) FROM events");
    server.publish("events", "id\nx");
    table.expect("[ ] error");
    stream.expect("[ ] warning");
    server.publish("events", "id\n7");
    stream.expect("+7");
}

#[test]
fn when_and_for_move_with_the_wall_clock() {
    let (_folder, server) = serve(&format!("{ITEMS}{EVENTS}"), &[]);
    let mut held = server.subscribe("SELECT id FROM items WHERE qty < 5 FOR 300 MILLISECONDS");
    let mut never = server.subscribe("SELECT id FROM items WHERE qty < 5 FOR 1 HOUR");
    let mut recent =
        server.subscribe("SELECT id FROM events WHEN ts BETWEEN now() - seconds(1) AND now()");
    let mut stale =
        server.subscribe("SELECT id FROM events WHEN ts BETWEEN epoch() AND now() - seconds(1)");
    server.publish("items", "id,qty\na,1");
    server.publish("events", "ts,id\n2200-01-01T00:00:00Z,future");
    server.query("INSERT INTO events (ts, id) VALUES (now() + seconds(1), 'soon')");
    held.expect("[ ] +a");
    server.publish("items", "id,qty\na,9");
    held.expect("-a");
    stale.expect("[ ] +soon");
    server.ask("POST /api/shutdown", "");
    never.expect("[ ] error");
    // A machine that is slow enough sees the row come and go at once, which is no change.
    let names: Vec<_> = recent.by_ref().map(|event| event.0).skip(2).collect();
    assert!(
        names == ["add", "remove", "error"] || names == ["error"],
        "{names:?}"
    );
}

#[test]
fn windows_and_patterns_read_a_stream_in_event_time() {
    let (_folder, server) = serve(EVENTS, &[]);
    let publish =
        |time: &str, n: i64| server.publish("events", &format!("ts,n\n2026-03-01T10:{time}Z,{n}"));
    publish("00:00", 1);
    let mut filling = server.subscribe("SELECT SUM(n) FROM events GROUP BY TUMBLE(1, m)");
    let mut closed = server.subscribe("SELECT STREAM SUM(n) FROM events GROUP BY TUMBLE(1, m)");
    let mut framed = server.subscribe("SELECT SUM(n) OVER (ROWS 1 PRECEDING) FROM events");
    publish("01:30", 2);
    filling.expect("[ +1 ] +2");
    closed.expect("[ ] +1");
    publish("00:30", 4);
    filling.expect("~5");
    closed.expect("~5");
    framed.expect("[ +1 ] +3 +6");
    let (status, _) = server
        .try_subscribe("SELECT * FROM events EMIT FINAL", "")
        .err()
        .unwrap();
    assert_eq!(status, 400);
}

/// The rows that a subscription has given, by key.
struct Mirror {
    sql: &'static str,
    feed: Feed,
    rows: BTreeMap<i64, Value>,
    has_snapshot: bool,
}

impl Mirror {
    /// Reads until it has the rows of a snapshot, and checks that each event makes sense.
    fn catch_up(&mut self, server: &Server) {
        let sorted = |rows: &mut dyn Iterator<Item = Value>| {
            let mut rows = Vec::from_iter(rows.map(|row| row.to_string()));
            rows.sort();
            rows
        };
        let wanted = sorted(&mut server.ask("POST /api/query", self.sql).lines().map(json));
        while !self.has_snapshot || sorted(&mut self.rows.values().cloned()) != wanted {
            let event = self.feed.next();
            let (name, data) =
                event.unwrap_or_else(|| panic!("{}: {:?} is not {wanted:?}", self.sql, self.rows));
            let (key, row) = (
                json(&data)["key"].as_i64().unwrap_or(0),
                json(&data)["row"].take(),
            );
            self.has_snapshot |= name == "snapshot_end";
            let is_sound = match name.as_str() {
                "add" => self.rows.insert(key, row).is_none(),
                "update" => self
                    .rows
                    .insert(key, row.clone())
                    .is_some_and(|old| old != row),
                "remove" => self.rows.remove(&key) == Some(row),
                other => other != "error",
            };
            assert!(is_sound, "{}: {name} {data}", self.sql);
        }
    }
}

#[test]
fn a_subscription_opened_amid_writes_has_no_gap_and_no_repeat() {
    const QUERIES: [&str; 9] = [
        "SELECT * FROM items",
        "SELECT qty FROM items WHERE qty < 50",
        "SELECT shelf, COUNT(*), SUM(qty), MAX(qty) FROM items GROUP BY shelf",
        "SELECT id, qty FROM items ORDER BY qty DESC, id LIMIT 3",
        "SELECT id, n FROM events",
        "SELECT COUNT(*), SUM(n), COUNT(DISTINCT id) FROM events",
        "SELECT n, shelf FROM events LEFT JOIN items USING (id)",
        "SELECT a.id, b.id FROM items a JOIN items b ON a.shelf = b.shelf AND a.qty < b.qty",
        "SELECT id FROM items WHERE qty > (SELECT AVG(qty) FROM items)",
    ];
    let (_folder, server) = serve(&format!("{ITEMS}{EVENTS}"), &[]);
    let (mut model, mut mirrors) = (BTreeMap::new(), Vec::new());
    for seed in crate::seeds(4) {
        std::thread::scope(|scope| {
            let (mut random, model, server) = (fastrand::Rng::with_seed(seed), &mut model, &server);
            let opener = scope.spawn(|| QUERIES.map(|sql| (sql, server.subscribe(sql))));
            while !opener.is_finished() || random.u8(..20) > 0 {
                write_some(server, &mut random, model);
            }
            mirrors.truncate(QUERIES.len());
            let mirror = |(sql, feed)| Mirror {
                sql,
                feed,
                rows: BTreeMap::new(),
                has_snapshot: false,
            };
            mirrors.extend(opener.join().unwrap().map(mirror));
        });
        let rows = model.iter().map(|(id, qty)| format!("{id},{qty}"));
        assert_eq!(
            server.query("SELECT id, qty FROM items ORDER BY id"),
            Vec::from_iter(rows).join(" ")
        );
        mirrors
            .iter_mut()
            .for_each(|mirror| mirror.catch_up(&server));
    }
}

fn write_some(server: &Server, random: &mut fastrand::Rng, model: &mut BTreeMap<char, u8>) {
    let mut items = String::from("id,shelf,qty,_op\n");
    for _ in 0..random.u8(1..6) {
        let (id, qty, removes) = (
            random.char('a'..='j'),
            random.u8(..100),
            random.u8(..4) == 0,
        );
        let op = if removes { "remove" } else { "" };
        items += &format!("{id},{},{qty},{op}\n", random.char('A'..='C'));
        _ = if removes {
            model.remove(&id)
        } else {
            model.insert(id, qty)
        };
    }
    server.publish("items", &items);
    server.publish(
        "events",
        &format!("id,n\n{},{}", random.char('a'..='j'), random.u32(..)),
    );
}

#[test]
fn a_subscriber_that_stalls_is_coalesced_or_dropped_and_holds_up_no_one() {
    let script = "CREATE TABLE latest (id INT PRIMARY KEY, round INT, text VARCHAR);
                  CREATE STREAM lines (text VARCHAR)";
    let (_folder, server) = serve(script, &[]);
    let mut keyed = server.subscribe("SELECT round, REPEAT(text, 1000) AS text FROM latest");
    let mut appended = server.subscribe("SELECT REPEAT(text, 1000) FROM lines");
    let mut healthy = server.subscribe("SELECT round FROM latest");
    healthy.expect("[ ]");
    let (mut round, text) = (0, "x".repeat(1000));
    while server.metric("weir_dropped_subscribers_total") == 0.0 {
        round += 1;
        server.publish("latest", &format!("id,round,text\n1,{round},{text}"));
        server.publish("lines", &format!("text\n{text}"));
        healthy.expect(&format!("{}{round}", if round == 1 { '+' } else { '~' }));
        assert!(round < 5000, "no one has been dropped");
    }
    eventually(2.0, || server.metric("weir_subscribers"));
    let skipped = keyed.position(|(_, data)| data.contains(&format!("\"round\":{round},")));
    assert!(skipped.unwrap() < round, "every change was kept");
    let mut text = String::new();
    appended.0.read_to_string(&mut text).unwrap();
    assert!(text.ends_with("too slow, and has been dropped\",\"retry\":true}\n\n"));
    drop((keyed, healthy));
    eventually(0.0, || server.metric("weir_subscribers"));
}
