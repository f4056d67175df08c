//! Which format a file has, and where its records start.

use weir_ir::{Source, Type};

use crate::format::detect;
use crate::time::Calendar;

/// Each case is a file's name, followed by any `option=value` and declared columns; its content;
/// and its format, columns and first record, or the error.
#[track_caller]
fn check(cases: &[(&str, &str, &str)]) {
    for (declaration, content, expected) in cases {
        let mut words = declaration.split(' ');
        let (name, mut source) = (words.next().unwrap(), Source::default());
        for word in words {
            match word.split_once('=') {
                Some((key, value)) => source.options.push((key.into(), value.into())),
                None => source.declared.push((word.into(), Type::Varchar)),
            }
        }
        let shown = detect(content.as_bytes(), true, name, &source).map(|detected| {
            let records = &content[detected.skip..];
            let schema = detected.format.survey(records, &Calendar::default());
            let names: Vec<_> = schema.columns.iter().map(|it| it.path.join(".")).collect();
            let first = records.lines().next().unwrap_or("");
            format!("{}({}) {first}", detected.format.name(), names.join("|"))
        });
        assert_eq!(
            shown.unwrap_or_else(|it| it).trim_end(),
            *expected,
            "{content}"
        );
    }
}

#[test]
#[rustfmt::skip]
fn formats() {
    check(&[
        ("-", "\u{feff}{\"a\":1}", "json(a) {\"a\":1}"),
        ("a.log", "booting\nstill, booting\n{\"a\":1}\n", "json(a) booting"),
        ("a.json", "", "json()"),
        ("a.log", "", "text()"),
        ("a.csv", "", "csv()"),
        ("a.csv a b", "", "csv(a|b)"),
        ("A.CSV.1.gz", "a\n{\"b\":1}\n", "csv(a) {\"b\":1}"),
        ("a.tsv", "a,b\tc\n", "tsv(a,b|c)"),
        ("-", "a\tb\nx, y\t2\n", "tsv(a|b) x, y\t2"),
        ("-", "a,b\n", "csv(a|b)"),
        ("-", "1,2\n3,4\n", "csv(column0|column1) 1,2"),
        ("-", "2026-03-01 10:00:00,139 INFO up\n2026-03-01 10:00:01,200 WARN hot\n", "text(line|ts|level|message) 2026-03-01 10:00:00,139 INFO up"),
        ("-", "n\n1\n2\n", "csv(n) 1"),
        ("-", "up\nready\nslow, retrying\nslow, waiting\n", "text(line) up"),
        ("-", "well then, here we are\n", "text(line) well then, here we are"),
        ("-", "web | ::1 - - [1] \"-\" 200 5\n", "text(line) web | ::1 - - [1] \"-\" 200 5"),
        ("-", "one\ntwo\n", "text(line) one"),
        ("-", "a=1 b=\"x, y\"\na=2 b=\"x, z\"\n", "logfmt(a|b) a=1 b=\"x, y\""),
        ("-", "#Version: 1.0\n#Fields: date time s\n", "w3c(date|time|s|ts) #Version: 1.0"),
        ("-", "#Fields: a\n1\n#Fields: b a\n", "w3c(a|b) #Fields: a"),
        ("-", "Mar  1 10:00:00 h a: up\n", "syslog(ts|host|app|pid|message|facility|severity) Mar  1 10:00:00 h a: up"),
        ("-", "2026-03-01T10:00:00Z INFO a: up\n", "text(line|ts|level|message) 2026-03-01T10:00:00Z INFO a: up"),
        ("-", "10:00:00 INFO sent\n{\"a\":1}\n", "text(line|ts|level|message) 10:00:00 INFO sent"),
        ("-", "2026-03-01 10:00:00,5,6\n", "csv(column0|column1|column2) 2026-03-01 10:00:00,5,6"),
        ("- pattern=(.)(.) x y", "ab\n", "pattern(x|y) ab"),
        ("a.csv format=TEXT", "a,b\n", "text(line) a,b"),
    ]);
}

#[test]
#[rustfmt::skip]
fn headers() {
    check(&[
        ("a.csv", " a ,a,a_1,,\"x\"\"\",,\n1,2,3,4,5,,\n", "csv(a|a_2|a_1|column3|x\") 1,2,3,4,5,,"),
        ("a.csv", "\u{feff}Sales for March\r\n\r\nItem;Price\r\ncafé;1,50\r\n;\r\ncafé;2,25\r\n", "csv(Item|Price) café;1,50"),
        ("a.csv", "Sales,,\n,,\na,b,c\nx,y,z\n", "csv(a|b|c) x,y,z"),
        ("a.csv", "Sales, March\nAccount,12,\na,b,c\nx,y,1\nx,y,2\n", "csv(a|b|c) x,y,1"),
        ("a.csv", "# by us, today\na,b\nx,y\n", "csv(a|b) x,y"),
        ("a.csv", "sep=|\na,b|c\n", "csv(a,b|c)"),
        ("a.csv", "Price\n1,50\n2,25\n", "csv(Price) 1,50"),
        ("a.csv", "note\nx\ny;z\nw\n", "csv(note) x"),
        ("a.csv", "a,b\n1,2,3\n4,5,6\n", "csv(a|b) 1,2,3"),
        ("a.csv", "a,b\n1,\n2,\n", "csv(a|b) 1,"),
        ("a.csv", ",v\n0,5\n", "csv(column0|v) 0,5"),
        ("a.csv", "land,2025,2026\nx,1,2\n", "csv(land|2025|2026) x,1,2"),
        ("a.csv", "bo,30\nli,25\n", "csv(column0|column1) bo,30"),
        ("a.csv", "1,5;2,5\n3,5;4,5\n", "csv(column0|column1) 1,5;2,5"),
        ("a.csv header=true", "bo,30\nli,25\n", "csv(bo|30) li,25"),
        ("a.csv header=false", "a,b\n1,2\n", "csv(column0|column1) a,b"),
        ("- x y", "bo,li\n", "csv(x|y) bo,li"),
        ("- x", "Y,X\nbo,li\n", "csv(Y|X) bo,li"),
        ("a.csv x y", "a,b\n1,2\n", "csv(x|y) 1,2"),
        ("- delimiter=:", "a:b\n1:2\n", "csv(a|b) 1:2"),
    ]);
}

#[test]
#[rustfmt::skip]
fn refusals() {
    check(&[
        ("- format=xml", "", "there is no format `xml`; the formats are json, w3c, access, syslog, logfmt, csv, tsv, text"),
        ("- header=maybe", "", "`header` is true or false, not `maybe`"),
        ("- delimiter=::", "", "`::` cannot be a delimiter: use one character, such as `,`, `;`, `|` or `\\t`"),
        ("- pattern=.*", "", "`pattern` needs a named group for each column, as in (?<level>\\w+)"),
        ("- log_format=%y", "", "`log_format` has an unknown directive, `%y`"),
        ("a.csv", "a\0,\0b\0", "cannot be read as lines of text: it is UTF-16 with no byte order mark"),
        ("a.csv", "a;b\nx;1.234\n", "`1.234` is ambiguous beside `;`: its `.` may be a decimal point or set thousands apart. Give the option decimal = '.' or decimal = ','"),
    ]);
}

#[test]
fn signatures_differ_just_when_decoders_do() {
    let signature = |content| super::open("a.csv", content).0.signature();
    assert_eq!(signature("a,b\n1,2\n"), signature("a,b\r\nx,y\r\n"));
    assert_ne!(signature("a,b\n1,2\n"), signature("b,a\n1,2\n"));
    assert_ne!(signature("a,b\n1,2\n"), signature("a;b\n1;2\n"));
}
