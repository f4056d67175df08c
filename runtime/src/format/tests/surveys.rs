//! What samples show of columns.

use weir_ir::{Schema, SchemaColumn};

use super::open;
use crate::format::merge_schemas;
use crate::time::Calendar;

fn show(column: &SchemaColumn) -> String {
    format!("{}:{:?}", column.path.join("."), column.guess)
}

fn survey(content: &str) -> Schema {
    let (format, records) = open("-", content);
    format.survey(records, &Calendar::default())
}

/// Each case is files parted by `|`, with `@` for a time, and their columns and then their times.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (files, expected) in cases {
        let files = files.replace('@', "2026-03-01T10:00:00Z");
        let schemas: Vec<_> = files
            .split('|')
            .map(|it| survey(&format!("{it}\n")))
            .collect();
        let schema = merge_schemas(&schemas);
        let times = schema.time.iter().map(|it| format!("@{}", it.join(".")));
        let shown: Vec<_> = schema.columns.iter().map(show).chain(times).collect();
        assert_eq!(shown.join(" "), *expected, "{files}");
    }
}

#[test]
#[rustfmt::skip]
fn guesses() {
    check(&[
        (r#"{"a":{"b":"1"},"c":[],"d":null,"e":false}"#, "a:Object a.b:Number c:Array d:Unknown e:Boolean"),
        ("{\"a\":1}\n{\"bad\":\n{\"b\":\"x\",\"a\":2}", "a:Number b:Text"),
        ("a,b,c,d\nNA,x,10,\n-,1,010,\n1,2,11,", "a:Number b:Number c:Text d:Unknown"),
        ("a;b\n1,5;x", "a:Number b:Text"),
    ]);
}

#[test]
#[rustfmt::skip]
fn time_columns() {
    check(&[
        ("born,Time\n@,@", "born:Timestamp Time:Timestamp @Time"),
        ("n,born,died\n1,@,@", "n:Number born:Timestamp died:Timestamp @born"),
        (r#"{"at":"@","time":1731391316698}"#, "at:Timestamp time:Number @time"),
        (r#"{"at":"@","time":0.25}"#, "at:Timestamp time:Number @at"),
        (r#"{"n":1731391316,"ts":5}"#, "n:Number ts:Number @ts"),
        ("day,n\n2026-03-01,1", "day:Text n:Number @day"),
        ("date,time\n2026-03-01,10:00:00", "date:Text time:Text"),
    ]);
}

#[test]
#[rustfmt::skip]
fn several_files() {
    check(&[
        ("TS,a,b\n@,1,|b,ts,a\n1,@,x|", "TS:Timestamp a:Text b:Number @TS"),
        (r#"{"ts":"@"}|{"TS":"@"}"#, "ts:Timestamp TS:Timestamp @ts @TS"),
    ]);
}

#[test]
fn maps_add_a_bounded_number_of_columns() {
    let content: String = (0..1000)
        .map(|n| format!("{{\"by_id\":{{\"{n}\":1}}}}\n"))
        .collect();
    assert_eq!(survey(&content).columns.len(), 101);
}

#[test]
fn finding_a_late_key() {
    let content = r#"{"a":"\"retry\"","x":{"retry":1}}
{"retry":oops}
{"Retry":"x","A":{"B":true},"caf\u00e9":1}
{"retry":4}
"#;
    let (format, records) = open("-", content);
    for (path, expected) in [
        ("retry", Some("retry:Number")),
        ("RETRY", Some("Retry:Text")),
        ("a.b", Some("A.B:Boolean")),
        ("CAFÉ", Some("café:Number")),
        ("b", None),
    ] {
        let path: Vec<_> = path.split('.').map(String::from).collect();
        let found = format.find(records, &path, &Calendar::default());
        assert_eq!(found.as_ref().map(show).as_deref(), expected);
    }
}

#[test]
fn level_columns() {
    let files = [
        r#"{"severity":1,"level":{},"log":{"level":1}}"#,
        r#"{"@t":1,"@mt":""}"#,
        "a=1 lvl=info",
        "a,b\n1,2",
    ];
    let schema = merge_schemas(&files.map(|it| survey(&format!("{it}\n"))));
    let levels: Vec<_> = schema.level.iter().map(|it| it.join("/")).collect();
    assert_eq!(levels, ["log/level", "@l", "lvl"]);
    assert_eq!(schema.implies_info, Some(vec!["@t".into()]));
}
