//! What the records of each kind of log mean.

use super::decoding::check;

#[test]
#[rustfmt::skip]
fn logfmt() {
    check("a.log", &[
        (r#"a= b=x=y c="it said \"hi\"" d=41 e f.g=010 d=42"#, "a b c d e f.g h", r#"'' 'x=y' 'it said "hi"' 42 true '010' _"#),
        ("a=1 b=\"cut off\n\nstarting", "b *a", r#"'cut off' <{"b":"cut off"}> | blank | bad: not logfmt: expected key=value"#),
    ]);
}

#[test]
#[rustfmt::skip]
fn syslog() {
    let all = "ts host app pid message facility severity";
    check("a.log format=syslog", &[
        ("Mar  1 10:00:00 h cron[12]: a: b", all, "'Mar  1 10:00:00' 'h' 'cron' 12 'a: b' _ _"),
        ("<34>2026-03-01T10:00:00Z h su: no", all, "'2026-03-01T10:00:00Z' 'h' 'su' _ 'no' 'auth' 'crit'"),
        ("Mar 11 10:00:00 h -- MARK --", "app message", "_ '-- MARK --'"),
        ("Mar 11 10:00:00 cron[1]: up", "host app message", "_ 'cron' 'up'"),
        (r#"<165>1 - h a - id [x k="\"]"][y] up"#, all, "_ 'h' 'a' _ 'up' 'local4' 'notice'"),
        ("up", "ts", "bad: not a syslog message: expected a time and a host"),
    ]);
}

#[test]
#[rustfmt::skip]
fn w3c() {
    check("a.log", &[
        ("#Fields: time a date\n10:00:00 \"x \"\"y\"\"\" 2026-03-01", "ts a", "blank | '2026-03-01 10:00:00' 'x \"y\"'"),
        ("#Fields: a b\n1\t-\n1", "a b", "blank | 1 _ | bad: expected 2 fields, found 1"),
    ]);
}

#[test]
#[rustfmt::skip]
fn templates_and_patterns() {
    check(r#"a.log log_format=%h %t \"%r\" %>s \"%{User-Agent}i\" %D"#, &[
        (r#"::1 [1/Mar/2026:10:00:00 +0000] "GET / HTTP/2" 200 "a \" b" -"#, "ts request status user_agent duration_us",
            r#"'1/Mar/2026:10:00:00 +0000' 'GET / HTTP/2' 200 'a " b' _"#),
        ("::1", "status", "bad: the line does not fit `log_format`: expected ` [` after client_ip"),
    ]);
    check("a.log log_format=$upstream_addr ${status}s", &[("a:1, b:2 200s x", "upstream_addr status", "'a:1, b:2' 200")]);
    check(r"a.log pattern=(?<n>\d+)(?<unit>\w+)?", &[
        ("5ms\ntook 7\n1µs\nnone", "n unit", "5 'ms' | 7 _ | 1 'µs' | bad: the line does not match `pattern`"),
    ]);
}

#[test]
#[rustfmt::skip]
fn stamped_text() {
    let all = "ts level message";
    check("a.log", &[
        ("up\n[2026-03-01 10:00:00,123] WARN no\r\n\tat a\r\n\r\n[2026-03-01 10:00:01,000] x", all,
            "_ _ 'up' | '2026-03-01 10:00:00,123' 'WARN' 'no\n\tat a' | '2026-03-01 10:00:01,000' _ 'x'"),
        ("10:00:00.123 [main 1] ERROR a.B - no", all, "'10:00:00.123' 'ERROR' 'a.B - no'"),
        ("2026-03-01 10:00:00,123 - app - INFO - up", all, "'2026-03-01 10:00:00,123' 'INFO' 'up'"),
        ("2026-03-01 10:00:00 PDT [1] LOG:  up", all, "'2026-03-01 10:00:00 PDT' 'LOG' 'up'"),
        ("2026/03/01 10:00:00 an error came", all, "'2026/03/01 10:00:00' _ 'an error came'"),
        ("[Sun Mar 01 10:00:00.5 2026] [core:error] [pid 1] no", all, "'Sun Mar 01 10:00:00.5 2026' 'error' '[pid 1] no'"),
        ("2026-03-01T10:00:00Z level=info a=1", all, "'2026-03-01T10:00:00Z' 'info' 'a=1'"),
        ("E0301 10:00:00.5  7 a.cc:1] no", all, "'Mar 01 10:00:00.5' 'E' 'no'"),
        ("INFO  [main] 2026-03-01 10:00:00,123 up", all, "'2026-03-01 10:00:00,123' 'INFO' 'up'"),
    ]);
}

#[test]
#[rustfmt::skip]
fn numbers_and_booleans_in_tables() {
    check("a.csv", &[
        ("a;b\n1,5;1.234\n-1.234,5;10.100.100.100", "a b", "1.5 1234 | -1234.5 '10.100.100.100'"),
        ("a,b\n\"1,234.5\",\"1,234\"", "a b", "1234.5 1234"),
        ("a,b\n1,\"1,234\"", "b", "'1,234'"),
        ("a\tb\n1,5\t1 234", "a b", "1.5 1234"),
        ("a,b\ntrue,FALSE", "a b a:text", "true false 'true'"),
    ]);
    check("a.csv decimal=.", &[("a;b\nx;1.234", "b", "1.234")]);
}

#[test]
#[rustfmt::skip]
fn dates_in_tables() {
    check("a.csv", &[
        ("a,b\n03/04/2026,1/2/2026 9:00 PM\n25/04/2026,", "a b a:raw",
            "'2026-04-03' '2026-02-01 9:00 PM' '03/04/2026' | '2026-04-25' _ '25/04/2026'"),
        ("a\n3/4/2026\n4/25/2026", "a", "'2026-03-04' | '2026-04-25'"),
        ("a\n3 Apr 2026\n\"April 3, 2026\"\n2026/4/3", "a", "'2026-04-03' | '2026-04-03' | '2026-04-03'"),
        ("a\n3.4.2026", "a", "'2026-04-03'"),
        ("a\n3/4/2026", "a", "'3/4/2026'"),
        ("a\n3/4/2026\n4/25/2026\n25/4/2026", "a", "'3/4/2026' | '4/25/2026' | '25/4/2026'"),
    ]);
}
