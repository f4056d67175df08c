//! Alerts, their actions, and standing inserts.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::{ITEMS, eventually, json, restart, serve};

const MESSAGES: &str = "SELECT Message FROM LVAlerts";

#[test]
fn an_alert_fires_once_as_a_row_enters_and_not_again_after_a_kill() {
    let script = format!(
        "{ITEMS}
         CREATE ALERT low WITH (message = '$id:$qty$$', severity = 'high') AS SELECT * FROM items WHERE qty < 5;
         CREATE ALERT once WITH (quiet = '1 hour') AS SELECT id FROM items WHERE shelf = 'Q'"
    );
    let (folder, server) = serve(&script, &[]);
    for rows in ["a,9", "a,4", "a,3", "b,1\nb,9", "a,9", "a,2"] {
        server.publish("items", &format!("id,qty\n{rows}"));
    }
    assert_eq!(server.query(MESSAGES), "a:4$ a:2$");
    drop(server);
    let server = restart(&folder, &script, &[]).unwrap();
    server.publish("items", "id,shelf,qty\na,Q,1\nc,Q,0");
    assert_eq!(server.query(MESSAGES), "a:4$ a:2$ c:0$ once");
    let recent = "SELECT Name, Severity, Payload.qty FROM LVAlerts
                  WHEN Created BETWEEN now() - hours(1) AND now() LIMIT 1";
    assert_eq!(server.query(recent), "low,high,4");
}

#[test]
fn an_alert_that_waits_fires_once_whenever_the_server_dies() {
    let script = format!(
        "{ITEMS} CREATE ALERT held WITH (message = '$id') AS SELECT id FROM items WHERE qty < 5 FOR 200 MILLISECONDS"
    );
    let (folder, server) = serve(&script, &[]);
    server.publish("items", "id,qty\na,1");
    eventually("a", || server.query(MESSAGES));
    server.publish("items", "id,qty\na,2\nb,1");
    drop(server);
    let server = restart(&folder, &script, &[]).unwrap();
    server.publish("items", "id,qty\nc,1");
    eventually("a b c", || server.query(MESSAGES));
}

#[test]
fn a_command_gets_the_row_as_data() {
    let script =
        format!("{ITEMS} CREATE ALERT any WITH (command = 'cat >> fired') AS SELECT id FROM items");
    let (folder, server) = serve(&script, &[]);
    let id = "'; touch made; echo $(touch made) `touch made`";
    server.publish("items", &serde_json::json!({"id": id}).to_string());
    eventually(1.0, || server.metric("weir_actions_total"));
    assert_eq!(
        json(&fs::read_to_string(folder.path("fired")).unwrap())["Payload"]["id"],
        id
    );
    assert!(!folder.path("made").exists());
}

/// Takes the next request, answers it with `status` if there is one, and gives the row's id.
fn receive(receiver: &TcpListener, status: Option<u16>) -> String {
    let (mut stream, _) = receiver.accept().unwrap();
    let mut lines = BufReader::new(&stream).lines().map(Result::unwrap);
    let body = lines.find(|line| line.starts_with('{')).unwrap();
    if let Some(status) = status {
        write!(
            stream,
            "HTTP/1.1 {status} So\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
        )
        .unwrap();
    }
    json(&body)["Payload"]["id"].as_str().unwrap().into()
}

#[test]
fn a_webhook_is_tried_again_in_order_and_after_a_kill() {
    let receiver = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/hook", receiver.local_addr().unwrap());
    let script =
        format!("{ITEMS} CREATE ALERT any AS SELECT id FROM items WITH (webhook = '{url}')");
    let (folder, server) = serve(&script, &[]);
    server.publish("items", "id\na\nb\nc");
    let tries = [Some(503), None, Some(204), Some(400)].map(|status| receive(&receiver, status));
    assert_eq!(tries, ["a", "a", "a", "b"]);
    let unanswered = receiver.accept().unwrap();
    assert_eq!(server.metric("weir_failed_actions_total"), 1.0);
    drop((server, unanswered));
    let _server = restart(&folder, &script, &[]).unwrap();
    assert_eq!(receive(&receiver, Some(200)), "c");
}

#[test]
fn a_standing_insert_fills_a_new_table_and_repeats_nothing() {
    let sales = "CREATE STREAM sales (ts TIMESTAMP, id VARCHAR, n BIGINT);";
    let script = format!(
        "{sales} CREATE TABLE totals (id VARCHAR PRIMARY KEY, total BIGINT);
         INSERT INTO totals SELECT id, SUM(n) FROM sales GROUP BY id;
         CREATE PUMP p AS INSERT INTO minutes SELECT SUM(n) AS n FROM sales GROUP BY TUMBLE(1, m);
         CREATE ALERT slow WITH (message = '$n') AS SELECT n FROM minutes WHERE n < 5"
    );
    let (folder, server) = serve(sales, &[]);
    server.publish(
        "sales",
        "ts,id,n\n2026-03-01T10:00:00Z,a,1\n2026-03-01T10:00:30Z,b,8",
    );
    drop(server);
    for (time, minutes, totals) in [("01:10", "9", "a,3 b,8"), ("02:10", "9 2", "a,5 b,8")] {
        let server = restart(&folder, &script, &[]).unwrap();
        server.publish("sales", &format!("ts,id,n\n2026-03-01T10:{time}Z,a,2"));
        assert_eq!(server.query("SELECT n FROM minutes"), minutes);
        assert_eq!(server.query("SELECT * FROM totals"), totals);
    }
    let server = restart(&folder, &script, &[]).unwrap();
    assert_eq!(server.query(MESSAGES), "2");
    server.query("DELETE FROM sales WHERE id = 'b'");
    assert_eq!(server.query("SELECT * FROM totals"), "a,5");
}
