//! What the program does with files, pipes and signals, which SQL scripts cannot show.

use crate::program::{Folder, Outcome, check_all, next_line, start_on_pipe};

/// A shell script, its exit status, all of its output, and a part of its standard error.
type Case = (&'static str, i32, &'static str, &'static str);

fn check(cases: &[Case]) {
    check_all(cases, |&(script, status, stdout, part)| {
        let folder = Folder::new();
        folder.write("a.csv", "n\n1\n2\n");
        folder.write("bad.jsonl", "{\"n\":1}\nbooting \x1b[2J\n{\"n\":2}\n");
        folder.write("old.csv", "old\n");
        let got = folder.shell("", script, &[]);
        let is_right = (got.status, got.stdout.as_str()) == (Some(status), stdout)
            && got.stderr.contains(part)
            && got.stderr.is_empty() == part.is_empty()
            && !got.stderr.contains('\x1b');
        (!is_right).then(|| format!("{script}\n{got:?}"))
    });
}

#[test]
#[rustfmt::skip]
fn inputs() {
    check(&[
        ("weir 'SELECT SUM(n) s FROM t' a.csv a.csv", 0, "{\"s\":6}\n", ""),
        ("weir 'SELECT SUM(n) s FROM t' 'a*.csv' - < a.csv", 0, "{\"s\":6}\n", ""),
        ("cat a.csv | weir 'SELECT SUM(n) s FROM t' --format csv", 0, "{\"s\":3}\n", ""),
        ("weir 'SELECT SUM(n) s FROM Orders' orders=a.csv", 0, "{\"s\":3}\n", ""),
        ("mkdir d=1; cp a.csv d=1; weir 'SELECT SUM(n) s FROM t' 'd=*/a.csv'", 0, "{\"s\":3}\n", ""),
        ("echo 'SELECT SUM(n) s FROM t' | weir -f - a.csv", 0, "{\"s\":3}\n", ""),
        ("weir 'SELECT COUNT(*) c, SUM(x) s FROM t'", 0, "{\"c\":0,\"s\":null}\n", ""),
        ("weir 'SELECT 1 FROM t' none.csv", 1, "", "none.csv: No such file"),
        ("weir \"SELECT 1 FROM 'none.csv'\"", 1, "", "none.csv: No such file"),
        ("weir 'SELECT 1 FROM t' '*.none'", 1, "", "no file matches"),
        ("echo 'SELECT n FROM t' | weir -f -", 2, "", "held the query"),
        ("weir -f none.sql", 1, "", "none.sql"),
        ("weir a.csv", 2, "", "the query comes first"),
        ("weir 'SELECT 1' a.csv", 2, "", "does not read a.csv"),
        ("weir 'SELECT 1 FROM t' a.csv u=a.csv", 2, "", "no source of that name"),
        ("weir 'SELECT 1 FROM orders' ordres=a.csv", 2, "", "did you mean `ordres`"),
    ]);
}

#[test]
#[rustfmt::skip]
fn wrong_arguments() {
    check(&[
        ("weir", 2, "", "Usage"),
        ("weir 'SELECT 1 FROM t' a.csv --format cvs", 2, "", "no format `cvs`"),
        ("weir 'SELECT 1' --output-format xml", 2, "", "use table, json"),
        ("weir 'SELECT 1' --timezone Mars/Olympus", 2, "", "Mars/Olympus"),
        ("weir 'SELECT 1' --threads 0", 2, "", "--threads"),
        ("weir 'SELECT 1' --memory-limit lots", 2, "", "512M"),
        ("weir 'SELECT $n'", 2, "", "--param n=VALUE"),
        ("weir \"$(printf 'SELECT \\033[2J')\"", 2, "", "query:1:8"),
    ]);
}

#[test]
#[rustfmt::skip]
fn rejects() {
    let kept = "{\"source\":\"bad.jsonl\",\"line\":2,\"raw\":\"booting \\u001b[2J\"}\n";
    check(&[
        ("weir 'SELECT SUM(n) s FROM t' bad.jsonl", 3, "{\"s\":3}\n", "bad.jsonl:2"),
        ("weir 'SELECT SUM(n) s FROM t' bad.jsonl --strict", 1, "", "error: bad.jsonl:2"),
        ("weir 'SELECT 1 FROM t' bad.jsonl --rejects r > /dev/null &&
          weir 'SELECT source, line, raw FROM t' r", 0, kept, "1 record rejected; see r"),
        ("weir 'SELECT 1 FROM t' a.csv --rejects old.csv > /dev/null; cat old.csv", 0, "", ""),
        ("weir 'SELECT 1 FROM t' bad.jsonl --rejects bad.jsonl", 2, "", "also an input"),
        ("weir 'SELECT COUNT(*) FROM t' a.csv --format json", 1, "", "no record could be used"),
        ("(cat bad.jsonl; seq 99) | weir 'SELECT SUM(n) s FROM t' --format json 2> e; grep -c . e; tail -1 e",
         0, "{\"s\":3}\n6\nwarning: 100 records rejected; --rejects PATH keeps them all\n", ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn output_files() {
    check(&[
        ("weir 'SELECT n FROM t' a.csv -o old.csv; cat old.csv", 0, "n\n1\n2\n", ""),
        ("weir 'SELECT 1 n' -o new; cat new", 0, "{\"n\":1}\n", ""),
        ("weir 'SELECT 1 n' -o new.md --output-format tsv; cat new.md", 0, "n\n1\n", ""),
        ("weir 'SELECT 1 n' -o /dev/null; test -c /dev/null", 0, "", ""),
        ("weir 'SELECT 1 n' -o /dev/stdout >> old.csv; cat old.csv", 0, "old\n{\"n\":1}\n", ""),
        ("mkfifo p; cat p & weir 'SELECT 1 n' -o p; wait; test -p p", 0, "{\"n\":1}\n", ""),
        ("ln -s old.csv l.csv; weir 'SELECT 1 n' -o l.csv; cat old.csv", 0, "n\n1\n", ""),
        ("chmod 600 old.csv; weir 'SELECT 1' -o old.csv; ls -l old.csv | cut -c-10", 0, "-rw-------\n", ""),
        ("weir 'SELECT n FROM t' bad.jsonl --strict -o old.csv; cat old.csv; ls -A",
         0, "old\na.csv\nbad.jsonl\nold.csv\n", "bad.jsonl:2"),
        ("ln a.csv b.csv; weir 'SELECT n FROM t' a.csv -o b.csv", 2, "", "b.csv is also an input"),
        ("weir 'SELECT n FROM t' -o a.csv < a.csv", 2, "", "also an input"),
        ("weir 'SELECT n FROM t' a.csv >> a.csv", 2, "", "also an input"),
        ("echo 'SELECT 1' > q; weir -f q -o q", 2, "", "also an input"),
        ("weir 'SELECT 1' -o new --rejects ./new", 2, "", "also another output"),
        ("weir 'SELECT 1' -o one -o two", 2, "", "already has a file"),
        ("weir 'SELECT 1' -o new.csv.gz", 2, "", "does not write .gz"),
        ("weir 'SELECT 1' -o none/new.csv", 1, "", "none/new.csv: No such file"),
    ]);
}

#[test]
#[rustfmt::skip]
fn limits_and_early_ends() {
    check(&[
        ("seq 200000 | weir 'SELECT line, COUNT(*) FROM t GROUP BY 1' --format text --memory-limit 1M", 1, "", "GROUP BY holds"),
        ("seq 200000 | weir 'SELECT line FROM t ORDER BY 1' --format text --memory-limit 1M", 1, "", "ORDER BY holds"),
        ("weir \"SELECT $(printf '(%.0s' $(seq 5000))1$(printf ' + 1)%.0s' $(seq 5000))\"", 2, "", "256"),
        ("(echo one; head -c 68000000 /dev/zero | tr '\\0' x; echo; echo two) > long
          weir 'SELECT line FROM t' long --format text --output-format raw", 3, "one\ntwo\n", "long:2"),
        ("for n in $(seq 200); do cp a.csv $n.part.csv; done
          ulimit -n 40; weir 'SELECT SUM(n) s FROM t' '*.part.csv'", 0, "{\"s\":600}\n", ""),
        ("yes 2> /dev/null | weir 'SELECT line FROM t LIMIT 1'", 0, "{\"line\":\"y\"}\n", ""),
        ("yes 2> /dev/null | weir 'SELECT line FROM t' | head -1", 0, "{\"line\":\"y\"}\n", ""),
        ("yes 2> /dev/null | weir 'SELECT line FROM t' --output-format table | head -1", 0, "line\n", ""),
        ("weir 'SELECT SUM(n) s FROM t' a.csv --stats", 0, "{\"s\":3}\n", "read: 2 records"),
    ]);
}

#[test]
fn rows_of_an_open_pipe_appear_at_once() {
    for (format, first_line) in [("json", "{\"n\":1}\n"), ("table", "n\n")] {
        let (folder, arguments) = (
            Folder::new(),
            ["SELECT n FROM t", "--output-format", format],
        );
        let mut child = start_on_pipe(&folder, &arguments, "{\"n\":1}\n");
        assert_eq!(next_line(child.stdout.as_mut().unwrap()), first_line);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_signal_is_the_end_of_input() {
    for signal in ["INT", "TERM"] {
        let (folder, records) = (Folder::new(), "{\"n\":1}\n{\"n\":2}\noops\n");
        let mut child = start_on_pipe(&folder, &["SELECT SUM(n) s FROM t"], records);
        let _open = child.stdin.take();
        // The reject shows that the records before it have been read.
        assert!(next_line(child.stderr.as_mut().unwrap()).contains("stdin:3"));
        folder.shell("", &format!("kill -s {signal} {}", child.id()), &[]);
        let Outcome { status, stdout, .. } = child.wait_with_output().unwrap().into();
        assert_eq!((status, stdout.as_str()), (Some(3), "{\"s\":3}\n"));
    }
}

#[test]
fn a_name_that_a_pipe_has_not_brought_is_a_warning_at_once() {
    let (folder, records) = (Folder::new(), "{\"level\":\"info\"}\n");
    let mut child = start_on_pipe(&folder, &["SELECT levle FROM t"], records);
    let warning = next_line(child.stderr.as_mut().unwrap());
    assert!(warning.contains("no column `levle`; did you mean `level`?"));
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert_eq!(outcome.status, Some(2));
    assert!(
        outcome
            .stderr
            .contains("no record of `t` had a column `levle`")
    );
}

#[test]
fn a_condition_of_a_thousand_terms_is_answered() {
    let terms: Vec<_> = (0..1000).map(|n| format!("n = {}", 3 * n)).collect();
    let sql = format!("SELECT SUM(n) AS total FROM t WHERE {}", terms.join(" OR "));
    let records = b"{\"n\":3}\n{\"n\":4}\n{\"n\":2997.0}\n{\"n\":\"30\"}\n{}\n";
    let outcome = Folder::new().run(crate::program::WEIR, &[&sql], records);
    assert_eq!(outcome.stdout, "{\"total\":3030.0}\n");
}

#[test]
fn each_file_gives_its_own_dates_their_year() {
    let script = r#"echo 'Mar  1 10:00:00 web1 cron[1]: tick' | tee messages > messages.1
        touch -d 2024-04-01 messages.1; touch -d 2026-04-01 messages
        "$WEIR" "SELECT year(ts) AS y FROM 'messages*'" --output-format csv"#;
    let outcome = Folder::new().run("sh", &["-c", script], b"");
    assert_eq!(outcome.stdout, "y\n2024\n2026\n");
}
