//! Who is refused, and what no client can make the server do.

use super::{ITEMS, eventually, outcome, restart, serve};
use crate::program::Folder;

#[test]
fn a_request_needs_the_token_and_the_servers_own_host_and_origin() {
    let folder = Folder::new();
    folder.write("token", "sesame\n");
    let server = restart(
        &folder,
        ITEMS,
        &["--token-file", "token", "--allow-host", "weir.test"],
    )
    .unwrap();
    let own = format!("Origin: http://{}\r\n", server.address);
    #[rustfmt::skip]
    let cases = [
        ("GET /api/tables", "sesame", "", 200),
        ("GET /api/tables", "sesam", "", 401),
        ("GET /api/tables", "sesame!", "", 401),
        ("GET /api/tables?token=sesame", "", "", 401),
        ("GET /metrics", "", "", 401),
        ("POST /api/shutdown", "", "", 401),
        ("GET /", "", "Sec-Fetch-Site: cross-site\r\n", 200),
        ("GET /api/tables", "sesame", &own, 200),
        ("GET /api/tables", "sesame", "Origin: http://other.test\r\n", 403),
        ("GET /api/tables", "sesame", "Origin: http://127.0.0.1:1\r\n", 403),
        ("GET /api/tables", "sesame", "Origin: null\r\n", 403),
        ("GET /api/tables", "sesame", "Sec-Fetch-Site: cross-site\r\n", 403),
        ("GET /api/tables", "sesame", "Host: localhost:8\r\n", 200),
        ("GET /api/tables", "sesame", "Host: [::1]:8\r\n", 200),
        ("GET /api/tables", "sesame", "Host: weir.test\r\nOrigin: https://weir.test\r\n", 200),
        ("GET /api/tables", "sesame", "Host: other.test\r\nOrigin: http://other.test\r\n", 403),
        ("GET /", "", "Host: localhost.other.test\r\n", 403),
    ];
    for (request, token, headers, status) in cases {
        let token = (!token.is_empty()).then(|| format!("Authorization: Bearer {token}\r\n"));
        let mut connection = server.connect();
        connection.begin(request, &(token.unwrap_or_default() + headers), "");
        let (got, head) = connection.head();
        assert_eq!(got, status, "{request} {headers}");
        assert!(
            head.contains("content-security-policy: default-src 'none'")
                && head.contains("nosniff")
        );
    }
}

#[test]
fn an_open_address_needs_a_token() {
    let folder = Folder::new();
    folder.write("app.sql", ITEMS);
    let outcome = folder.shell(
        "",
        "unset WEIR_TOKEN; weir serve -f app.sql --listen 0.0.0.0:0",
        &[],
    );
    assert!(
        outcome.status == Some(2) && outcome.stderr.contains("needs a token"),
        "{outcome:?}"
    );
}

#[test]
fn a_clients_sql_stays_inside_the_tables() {
    let (folder, server) = serve(ITEMS, &["--param", "p=private.csv"]);
    folder.write("private.csv", "n\n1\n");
    let (no_files, no_declaring) = (
        "400 a server's queries cannot name files",
        "400 a client cannot declare anything",
    );
    #[rustfmt::skip]
    let cases = [
        ("SELECT * FROM 'private.csv'", no_files),
        ("SELECT * FROM $p", no_files),
        ("SELECT * FROM items WHERE qty IN (SELECT n FROM 'private.csv')", no_files),
        ("DESCRIBE 'private.csv'", no_files),
        ("EXPLAIN SELECT * FROM 'private.csv'", no_files),
        ("INSERT INTO items (id) SELECT n FROM 'private.csv'", no_files),
        ("SELECT * FROM private.csv", "400 unknown table `private.csv`"),
        ("INSERT INTO 'made.csv' SELECT 1", "400 unknown table `made.csv`"),
        ("CREATE STREAM s WITH (path = 'private.csv'); SELECT * FROM s", no_declaring),
        ("CREATE FUNCTION f(x INT) RETURNS INT LANGUAGE PROCESS AS 'touch made'; SELECT f(1)", no_declaring),
        ("DROP TABLE items", no_declaring),
        ("INSERT INTO LVAlerts (Name) VALUES ('forged')", "400 only alerts write to `LVAlerts`"),
    ];
    for (sql, refusal) in cases {
        assert_eq!(server.query(sql), refusal, "{sql}");
        assert_eq!(server.try_subscribe(sql, "").err().unwrap().0, 400, "{sql}");
    }
    assert!(!folder.path("made").exists() && !folder.path("made.csv").exists());
}

#[test]
fn each_limit_refuses_and_the_server_goes_on() {
    let limits = [
        "--query-memory",
        "4M",
        "--memory-limit",
        "2M",
        "--max-subscribers",
        "1",
    ];
    let script = "CREATE TABLE t (n BIGINT PRIMARY KEY, text VARCHAR)";
    let (folder, server) = serve(script, &limits);
    server.publish(
        "t",
        &String::from_iter((0..2000).map(|n| format!("{{\"n\":{n}}}\n"))),
    );
    let too_large = "422 the result is larger than --query-memory";
    for (answer, wanted) in [
        (server.query("SELECT REPEAT('x', 10000) FROM t"), too_large),
        (
            server.query("INSERT INTO t SELECT n, REPEAT('x', 10000) FROM t"),
            too_large,
        ),
        (
            server.query("SELECT COUNT(*) FROM t a, t b GROUP BY a.n, b.n"),
            "422 ",
        ),
        (
            outcome(
                server
                    .try_subscribe("SELECT REPEAT('x', 10000) FROM t", "")
                    .err()
                    .unwrap(),
            ),
            too_large,
        ),
        (
            server.try_publish("t", &format!("n,text\n1,{}", "x".repeat(3 << 20))),
            "422 the tables have reached",
        ),
        (
            outcome(server.connect().ask(
                "POST /api/tables/t/rows",
                "Content-Length: 67108865\r\n",
                "",
            )),
            "413 ",
        ),
    ] {
        assert!(answer.starts_with(wanted), "{answer:.100} is not {wanted}");
    }
    let only = server.subscribe("SELECT 1");
    assert_eq!(server.try_subscribe("SELECT 1", "").err().unwrap().0, 429);
    drop(only);
    eventually(true, || server.try_subscribe("SELECT 1", "").is_ok());
    assert_eq!(
        server.query("SELECT COUNT(*), COUNT(text) FROM t"),
        "2000,0"
    );
    drop(server);
    let server = restart(&folder, script, &["--query-timeout", "300ms"]).unwrap();
    let endless = "SELECT COUNT(*) FROM t a, t b, t c WHERE a.n * b.n % (c.n + 1) = 7";
    assert!(
        server
            .query(endless)
            .starts_with("422 the query took more than --query-timeout")
    );
}
