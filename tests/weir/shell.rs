//! `weir shell`: scripts, a terminal, and a server that answers as it is told to.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;

use crate::program::{Folder, Outcome, WEIR, check_all};
use crate::pty::Terminal;

const CTRL_C: &str = "\x03";

fn folder() -> Folder {
    let folder = Folder::new();
    let log = "ts,level,time taken\n2026-03-01T10:00:00Z,info,5\n2026-03-01T10:00:01Z,error,900\n";
    folder.write("logs/app.csv", log);
    folder.write("odd.jsonl", "{\"a\\u001b[2J\":1,\"ab\":2}\n");
    folder
}

fn script(folder: &Folder, arguments: &[&str], script: &str) -> Outcome {
    let arguments = [&["shell", "--output-format", "csv"], arguments].concat();
    folder.run(WEIR, &arguments, script.as_bytes())
}

#[test]
fn scripts_run_until_a_statement_fails() {
    let view = "create view bad as\nselect * from app where level = 'error';";
    let pump = "create stream out (n bigint); create pump p as insert into out select 7 from app;";
    #[rustfmt::skip]
    let cases = [
        ("select ';' as a; -- b;\nselect 2 as b", 0, "a\n;\nb\n2\n", ""),
        (&format!("{view} select count(*) as n from bad;"), 0, "n\n1\n", ""),
        (&format!("{view} listtables\ndrop view bad; show tables"), 0, "name,kind\napp,input\nbad,view\nname,kind\napp,input\n", ""),
        ("create function twice(x bigint) returns bigint return 2 * x;\nselect twice(4) as n", 0, "n\n8\n", ""),
        (&format!("{pump} select 1 as a; select n from out; drop pump p;"), 0, "a\n1\nn\n7\n7\n", ""),
        ("create window w over app keep 1 rows select level from w emit final", 0, "level\nerror\n", ""),
        ("format json\nselect 1 as a;\nformat;select 1 as a; quit\nselect 2", 0, "{\"a\":1}\na\n1\n", ""),
        ("select cast(replace(level, 'info', '7') as int) as n from app; select 1 as a", 3, "n\n7\na\n1\n", "1 record rejected"),
        ("select 1 as a;\n\nselect levle from app; select 2", 2, "a\n1\n", "at line 3 of standard input"),
        (&format!("{view} select nope from bad"), 2, "", "[query:1:8]"),
        ("create view v as select nope from app; select 1", 2, "", "[query:1:25]"),
        ("select * from other", 2, "", "CREATE STREAM other"),
        ("select 'open", 2, "", "never closed"),
        ("shutdown", 2, "", "no server"),
        ("help lenght", 2, "", "did you mean `length`?"),
    ];
    let folder = folder();
    check_all(&cases, |&(text, status, stdout, stderr)| {
        let got = script(&folder, &["app=logs/app.csv"], text);
        let is_right = (got.status, &*got.stdout) == (Some(status), stdout)
            && got.stderr.contains(stderr)
            && got.stderr.is_empty() == stderr.is_empty();
        (!is_right).then(|| format!("{text}\n{got:?}"))
    });
}

fn open(folder: &Folder) -> Terminal {
    let mut terminal = Terminal::start(folder, (80, 24), "exec \"$WEIR\" shell app=logs/app.csv");
    terminal.ends_with("weir>");
    terminal
}

#[test]
fn tab_completes_each_kind_of_word() {
    let folder = folder();
    let mut terminal = open(&folder);
    for (typed, completed) in [
        ("listt\t", "listtables"),
        ("SEL\t lev\t FROM a\t", "SELECT level FROM app"),
        (
            "select app.lev\t, tim\t",
            "select app.level, \"time taken\"",
        ),
        ("select approx_count\t", "select approx_count_distinct("),
        (
            "select 1 from 'lo\ta\t whe\t",
            "select 1 from 'logs/app.csv' whe\nwhen   where\nweir> select 1 from 'logs/app.csv' whe",
        ),
        (
            "select 1 from 'odd.jsonl' order by a\t",
            "select 1 from 'odd.jsonl' order by ab",
        ),
    ] {
        terminal.press(typed);
        terminal.ends_with(&format!("weir> {completed}"));
        terminal.press(CTRL_C);
        terminal.ends_with("\nweir>");
    }
}

#[test]
fn the_shell_outlives_errors_and_ctrl_c_and_keeps_its_history() {
    let folder = folder();
    let mut terminal = open(&folder);
    terminal.press("select levle from app;\r");
    terminal.ends_with("help: did you mean `level`?\nweir>");
    terminal.press("live select level from app order by level limit 2; select 5;\r");
    terminal.ends_with("error\ninfo\nlive · 2 rows · Ctrl-C stops");
    terminal.press(CTRL_C);
    terminal.ends_with("─────\nerror\ninfo\nweir>");
    // Lines that arrive together all count.
    terminal.press("select 1;\rselect 6 * 7\r");
    terminal.ends_with("(go on, end with ; or clear with Ctrl-C)");
    terminal.press("as n;\r");
    terminal.ends_with("42\nweir>");
    terminal.press("\x04");
    assert_eq!(terminal.finish(), Some(0));

    let mut terminal = open(&folder);
    terminal.press("\x1b[A\r");
    terminal.ends_with("weir> select 6 * 7\nas n;\n n\n──\n42\nweir>");
}

#[test]
fn ctrl_c_abandons_a_statement_that_cannot_start() {
    let folder = folder();
    folder.run("mkfifo", &["silent"], &[]);
    let mut terminal = open(&folder);
    terminal.press("select * from 'silent';\r");
    // This waits until the statement has the other end.
    let _writer = fs::File::create(folder.path("silent")).unwrap();
    terminal.press(CTRL_C);
    terminal.ends_with("abandoned\nweir>");
}

const TABLES: &str = r#"[{"name":"items","kind":"table","rows":2,"key":["id"],"columns":[{"name":"id","type":"VARCHAR"}]}]"#;
const BEGIN: &str =
    "event: snapshot_begin\ndata: {\"columns\":[{\"name\":\"id\",\"type\":\"VARCHAR\"}]}\n\n";

/// Runs a statement on a server that lists [`TABLES`], and then gives `answer` to one request.
/// Also gives the head of that request.
fn against(statement: &str, status: u16, answer: &str) -> (Outcome, String) {
    let (folder, listener) = (Folder::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    folder.write("token", "secret\n");
    let text = format!(
        "connect lv://{};\n{statement}",
        listener.local_addr().unwrap()
    );
    let answers = [(200, TABLES.to_owned()), (status, answer.to_owned())];
    let server = thread::spawn(move || {
        answers.map(|(status, body)| {
            let (mut stream, mut head) =
                (BufReader::new(listener.accept().unwrap().0), String::new());
            while stream.read_line(&mut head).unwrap() > 2 {}
            let length = head
                .lines()
                .find_map(|it| it.strip_prefix("content-length: "));
            stream
                .read_exact(&mut vec![0; length.map_or(0, |it| it.parse().unwrap())])
                .unwrap();
            write!(
                stream.get_mut(),
                "HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n{body}"
            )
            .unwrap();
            head
        })
    });
    let outcome = script(&folder, &["--token-file", "token"], &text);
    assert!(!outcome.stderr.contains("at line 1 "), "{outcome:?}");
    let [_, head] = server.join().unwrap();
    (outcome, head)
}

#[test]
fn a_servers_answers_are_data_and_may_be_wrong() {
    let add = "event: add\ndata: {\"key\":1,\"row\":{\"id\":\"a\"}}\n\n";
    let end = "event: snapshot_end\ndata: {}\n\n";
    let error = "event: error\ndata: {\"message\":\"gone\\u001b[2J\"}\n\n";
    let fault = r#"{"error":{"message":"no\u001b","help":"try","span":{"start":8,"end":999}}}"#;
    #[rustfmt::skip]
    let cases = [
        ("select 1", 200, &*format!(": hello\n\n{BEGIN}{add}{end}"), 0, "id\na\n", ""),
        ("select 1", 200, &format!("{BEGIN}{end}"), 0, "id\n", ""),
        ("select 1", 200, &format!("{BEGIN}{add}"), 1, "id\na\n", "connection to the server was lost"),
        ("select 1", 200, &format!("{BEGIN}event: add\ndata: {{\n\n"), 1, "id\n", "not one that weir gives"),
        ("select 1", 200, add, 1, "", "not one that weir gives"),
        ("live select 1", 200, &format!("{BEGIN}{end}{error}"), 1, "_op,_time,id\n", "error: gone\\u001b[2J"),
        ("select é", 400, fault, 2, "", "error: no\\u001b\n"),
        ("select 1", 401, "<html>", 1, "", "--token-file"),
        ("listtables", 200, TABLES, 0, "name,kind,rows,columns\nitems,table,2,id\n", ""),
        ("listtables", 200, "<html>", 1, "", "is not weir"),
        ("describe ITEMS", 200, TABLES, 0, "column,type,key\nid,VARCHAR,true\n", ""),
        ("shutdown; select 1 as here", 200, "{}", 0, "here\n1\n", ""),
    ];
    check_all(
        &cases,
        |&(statement, code, answer, status, stdout, stderr)| {
            let (got, head) = against(statement, code, answer);
            let is_right = (got.status, &*got.stdout) == (Some(status), stdout)
                && got.stderr.contains(stderr)
                && head.contains("authorization: Bearer secret\r\n");
            (!is_right).then(|| format!("{statement}\n{answer}\n{got:?}\n{head}"))
        },
    );
}

#[test]
#[cfg(feature = "server")]
fn a_live_select_follows_a_server_until_it_is_shut_down() {
    let folder = folder();
    folder.write(
        "app.sql",
        "CREATE TABLE items (id VARCHAR PRIMARY KEY, qty BIGINT)",
    );
    let start = "exec \"$WEIR\" serve -f app.sql --listen 127.0.0.1:0";
    let mut server = Terminal::start(&folder, (80, 24), start);
    let address = server.line().split_once("http://").unwrap().1.to_owned();
    let run = |text| assert_eq!(script(&folder, &["--connect", &address], text).stderr, "");
    run("insert into items values ('a', 5), ('b', 7), ('c', 9)");

    let mut terminal = open(&folder);
    terminal.press(&format!("connect lv://{address} ;\r"));
    terminal.ends_with(&format!("{address}>"));
    terminal.press("live select id, qty from items order by qty limit 2;\r");
    terminal.ends_with("─\na     5\nb     7\nlive · 2 rows · Ctrl-C stops");
    run("insert into items values ('c', 1); delete from items where id = 'a'");
    terminal.ends_with("─\nc     1\nb     7\nlive · 2 rows · Ctrl-C stops");
    terminal.press(CTRL_C);
    terminal.ends_with(&format!("─\nc     1\nb     7\n{address}>"));
    terminal.press("shutdown\r");
    terminal.ends_with("\nweir>");
    assert_eq!(server.finish(), Some(0));
}
