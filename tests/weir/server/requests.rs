//! Publishing, snapshots, and what a script may say.

use super::{ITEMS, eventually, json, restart, serve};
use crate::program::{Folder, check_all};

const SHOP: &str = "
    CREATE TABLE items (id VARCHAR PRIMARY KEY, shelf VARCHAR NOT NULL, qty BIGINT, twice AS qty * 2);
    CREATE STREAM sales (ts TIMESTAMP, id VARCHAR, n BIGINT, extra);
    CREATE VIEW low AS SELECT id FROM items WHERE qty < 6;
    CREATE FUNCTION half(x DOUBLE) RETURNS DOUBLE RETURN x / 2;
    INSERT INTO items VALUES ('a', 'A', 5), ('b', 'B', 7) -- and no semicolon";

#[test]
fn a_publish_is_taken_whole_or_not_at_all() {
    const SAME: &str = "a,A,5 b,B,7";
    let (_folder, server) = serve(SHOP, &[]);
    #[rustfmt::skip]
    let cases = [
        (r#"{"id":"a","qty":1}"#, r#"{"rows":1}"#, "a,A,1 b,B,7"),
        (r#"{"id":"a","qty":null}"#, r#"{"rows":1}"#, "a,A, b,B,7"),
        (r#"{"id":"a","shelf":"null"}"#, r#"{"rows":1}"#, "a,null,5 b,B,7"),
        ("{\"id\":\"c\",\"shelf\":\"C\"}\n\n{\"id\":\"c\",\"qty\":2}\n", r#"{"rows":2}"#, "a,A,5 b,B,7 c,C,2"),
        (r#"{"id":"a","_op":"remove"}"#, r#"{"rows":1}"#, "b,B,7"),
        (r#"{"id":"b","CQSDelete":true}"#, r#"{"rows":1}"#, "a,A,5"),
        ("[{\"id\":\"a\",\"qty\":1},\n {\"id\":\"b\",\"qty\":null}]", r#"{"rows":2}"#, "a,A,1 b,B,"),
        ("\u{feff}QTY;id\r\n1;a\r\n;b\r\n", r#"{"rows":2}"#, "a,A,1 b,B,"),
        ("id,_op\na,remove", r#"{"rows":1}"#, "b,B,7"),
        ("", r#"{"rows":0}"#, SAME),
        ("{\"id\":\"a\",\"qty\":1}\n{\"id\":\"b\",\"qty\":\"many\"}", "400 line 2: 'many' is not a BIGINT", SAME),
        ("{\"id\":\"a\",\"qty\":1}\nhello", "400 line 2: not a JSON object", SAME),
        ("{\"id\":\"a\",\"qty\":1}\n{\"qty\":1}", "400 row 2: `id` needs a value", SAME),
        (r#"{"id":"c","qty":1}"#, "400 row 1: `shelf` needs a value", SAME),
        (r#"{"id":"a","shelf":null}"#, "400 row 1: `shelf` needs a value", SAME),
        ("{\"id\":\"a\",\"_op\":\"remove\"}\n{\"id\":\"a\"}", "400 row 2: `shelf` needs a value", SAME),
        ("id,qty\na,1\nb,2,3", "400 line 3: expected 2 fields, found 3", SAME),
        (r#"{"id":"a","qyt":1}"#, "400 row 1: there is no column `qyt`; did you mean `qty`?", SAME),
        (r#"{"id":"a", "QTY" : 1}"#, "400 row 1: there is no column `QTY`; did you mean `qty`?", SAME),
        ("id,colour\na,red", "400 there is no column `colour`; ?extra=ignore passes over such fields", SAME),
        (r#"{"id":"a","_op":"remvoe"}"#, "400 row 1: `_op` is add, update or remove, and not `remvoe`", SAME),
        ("a,A,1", "400 the first line is not a header with columns of `items`", SAME),
    ];
    for (body, answer, rows) in cases {
        assert_eq!(server.try_publish("items", body), answer, "{body}");
        assert_eq!(
            server.query("SELECT id, shelf, qty FROM items"),
            rows,
            "{body}"
        );
        if rows != SAME {
            server.query("DELETE FROM items");
            server.publish("items", "id,shelf,qty\na,A,5\nb,B,7");
        }
    }
    for (table, answer) in [
        ("sales", "400 row 1: `sales` has no key to delete by"),
        ("low", "400 `low` is a view, and takes no rows"),
        ("LVAlerts", "400 only alerts write to `LVAlerts`"),
        ("nothing", "404 there is no table `nothing`"),
    ] {
        assert_eq!(server.try_publish(table, r#"{"_op":"remove"}"#), answer);
    }
}

#[test]
fn statements_see_the_tables_as_they_stand() {
    let (_folder, server) = serve(SHOP, &[]);
    server.publish(
        "sales",
        r#"{"ts":"2026-03-01T10:01:00Z","id":"a","n":1,"extra":{"x":9}}"#,
    );
    server.publish(
        "sales",
        "ts,id,n\n2026-03-01T10:00:00Z,b,2\n2026-03-01T10:00:30Z,a,3",
    );
    #[rustfmt::skip]
    let cases = [
        ("SELECT id, twice, half(qty) FROM ITEMS ORDER BY qty DESC;", "b,14,3.5 a,10,2.5"),
        ("SELECT * FROM low", "a"),
        ("SELECT extra.x FROM sales LIMIT 1", "9"),
        ("SELECT shelf, SUM(n) FROM sales JOIN items USING (id) GROUP BY shelf", "A,4 B,2"),
        ("SELECT a.id, b.id FROM items a JOIN items b ON a.qty < b.qty", "a,b"),
        ("SELECT SUM(n) FROM sales GROUP BY TUMBLE(1, m)", "5 1"),
        ("SELECT SUM(n) OVER (ROWS 1 PRECEDING) FROM sales", "2 5 4"),
        ("SELECT COUNT(*) FROM sales WHEN ts BETWEEN now() - seconds(30) AND now()", "0"),
        ("SELECT COUNT(*) FROM sales WHEN ts BETWEEN epoch() AND now() - days(2)", "3"),
        ("SELECT id FROM items WHERE qty < 6 FOR 1 HOUR", ""),
        ("DESCRIBE low", "id,VARCHAR"),
        ("SHOW TABLES", "items,table,2 sales,stream,3 low,view,1 LVAlerts,system,0"),
        ("INSERT INTO items (id, qty) VALUES ('b', '1')", "1"),
        ("INSERT INTO items SELECT id || '2', shelf, qty + 1 FROM items", "2"),
        ("INSERT INTO items VALUES ('x', 'X', 1), ('y', NULL, 2)", "400 row 2: `shelf` needs a value"),
        ("DELETE FROM items WHERE twice > 10 OR id = 'b2'", "2"),
        ("SELECT id, shelf, qty FROM items", "a,A,5 b,B,1"),
        ("DELETE FROM sales WHERE id IN (SELECT id FROM items WHERE qty = 5)", "2"),
        ("SELECT n FROM sales", "2"),
        ("DELETE FROM sales WHERE n = 2 WHEN ts BETWEEN now() - days(2) AND now()", "0"),
        ("DELETE FROM sales WHEN ts BETWEEN epoch() AND now() - days(2)", "1"),
        ("SELECT CAST(id AS INT) FROM items", "400 a row cannot be computed: 'a' is not a BIGINT"),
        ("DELETE FROM low", "400 `low` has no rows of its own"),
        ("SELECT 1; SELECT 2", "400 a request holds one statement"),
        ("", "400 there is no SQL to run"),
    ];
    for (sql, rows) in cases {
        assert_eq!(server.query(sql), rows, "{sql}");
    }
}

#[test]
fn answers_have_the_shapes_in_the_manual() {
    let (_folder, server) = serve(ITEMS, &[]);
    server.publish("items", r#"{"id":"<a>\n","qty":5}"#);
    let columns = r#"[{"name":"qty","type":"BIGINT"}]"#;
    #[rustfmt::skip]
    let cases = [
        ("POST /api/query", "SELECT id, qty FROM items", r#"{"id":"<a>\n","qty":5}"#),
        ("POST /api/check", "SELECT qty FROM items", &format!(r#"{{"columns":{columns}}}"#)),
        ("POST /api/check", "DELETE FROM items", r#"{"columns":[]}"#),
        ("POST /api/query?format=events", "SELECT qty FROM items", &format!(
            "event: snapshot_begin\ndata: {{\"columns\":{columns},\"order\":[]}}\n\n\
             event: add\ndata: {{\"key\":1,\"row\":{{\"qty\":5}}}}\n\nevent: snapshot_end\ndata: {{}}")),
        ("POST /api/query?fromat=csv", "SELECT 1", "400 there is no parameter `fromat`, only format"),
        ("POST /api/tables/items/rows?extra=ignore", r#"{"id":"<a>\n","x":1}"#, r#"{"rows":1}"#),
        ("GET /api/query", "", "405 this path does not take that method"),
        ("GET /api/nothing", "", "404 there is nothing at this path"),
        ("PUT /api/saved/low%20stock", r#"{"sql":"SELECT 1"}"#, "{}"),
        ("GET /api/saved", "", r#"[{"description":"","name":"low stock","sql":"SELECT 1","table":""}]"#),
        ("DELETE /api/saved/low%20stock", "", "{}"),
        ("DELETE /api/saved/low%20stock", "", "404 no query is saved as `low stock`"),
    ];
    for (request, body, answer) in cases {
        assert_eq!(server.ask(request, body), answer, "{request}");
    }
    let items = &json(&server.ask("GET /api/tables", ""))[0];
    assert_eq!(
        (&items["rows"], &items["key"]),
        (&json("1"), &json(r#"["id"]"#))
    );
    assert_eq!(*items, json(&server.ask("GET /api/tables/items", "")));
    assert_eq!(server.metric(r#"weir_table_rows{table="items"}"#), 1.0);
    let (_, fault) = server
        .connect()
        .ask("POST /api/query", "", "SELECT\n 'é', qyt FROM items");
    let span = r#"{"start":14,"end":17,"line":2,"column":7}"#;
    assert_eq!(json(&fault)["error"]["span"], json(span));
    assert_eq!(json(&fault)["error"]["help"], "did you mean `qty`?");
}

#[test]
fn retention_evicts_the_oldest_rows() {
    let script = "CREATE TABLE brief (n INT) WITH (retention = '200ms');
                  CREATE STREAM few (n INT) WITH (max_rows = 2);
                  CREATE TABLE keyed (n INT PRIMARY KEY) WITH (max_rows = 2)";
    let (_folder, server) = serve(script, &[]);
    let mut feed = server.subscribe("SELECT SUM(n) AS n FROM few");
    for table in ["brief", "few", "keyed"] {
        ["1", "2", "1", "3"]
            .iter()
            .for_each(|n| server.publish(table, &format!("n\n{n}")));
    }
    assert_eq!(server.query("SELECT n FROM few"), "1 3");
    assert_eq!(server.query("SELECT n FROM keyed"), "1 3");
    eventually("0", || server.query("SELECT COUNT(*) FROM brief"));
    server.publish("few", "n\n10");
    assert!(feed.any(|(_, data)| json(&data)["row"]["n"] == 13));
}

#[test]
fn a_wrong_script_is_refused_at_the_start() {
    #[rustfmt::skip]
    let cases = [
        ("SELECT * FROM items", "a server's script only declares"),
        ("CREATE STREAM s", "`s` needs columns, or a path"),
        ("CREATE STREAM s (n INT) WITH (retension = '1h')", "there is no option `retension`"),
        ("CREATE STREAM s (n INT) WITH (retention = 'long')", "`retention` is a length of time"),
        ("CREATE STREAM s (n INT) WITH (time = 'n')", "a stored TIMESTAMP column"),
        ("CREATE TABLE lvalerts (n INT)", "a table called `lvalerts` already"),
        ("CREATE VIEW v AS SELECT qyt FROM items", "app.sql:2:25"),
        ("CREATE ALERT a WITH (message = '$no') AS SELECT id FROM items", "the message has $no"),
        ("CREATE ALERT a WITH (webhook = 'file:///x') AS SELECT id FROM items", "an http or https URL"),
        ("CREATE ALERT a AS SELECT * FROM LVAlerts", "`LVAlerts` feed itself"),
        ("INSERT INTO b SELECT * FROM items; INSERT INTO items SELECT * FROM b", "feed itself"),
        ("CREATE STREAM s (n INT) WITH (path = 'a.log', fromat = 'csv')", "there is no option `fromat`"),
    ];
    check_all(&cases, |(sql, complaint)| {
        let said = restart(&Folder::new(), &format!("{ITEMS}{sql}"), &[]).err();
        (!said.as_ref().is_some_and(|said| said.contains(complaint)))
            .then(|| format!("{sql}: {said:?}"))
    });
}
