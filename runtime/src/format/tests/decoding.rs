//! What records mean.

use weir_ir::layout::Escapes;

use super::{decode_all, fields, open};
use crate::format::{skip_json, unescape};

/// Each case is a file's content, the fields to read, and its records, parted by ` | `.
#[track_caller]
pub(super) fn check(file_name: &str, cases: &[(&str, &str, &str)]) {
    for (content, list, expected) in cases {
        let content = format!("{content}\n");
        let (format, text) = open(file_name, &content);
        let records = decode_all(&*format, &fields(list), text);
        let shown: Vec<_> = records.into_iter().map(|(_, shown)| shown).collect();
        assert_eq!(shown.join(" | "), *expected, "{content}");
    }
}

#[test]
#[rustfmt::skip]
fn json_values() {
    check("a.jsonl", &[
        (r#" { "a" : 1 , "b":-2.5, "c":"x", "d":true, "e":null } "#, "a b c d e f", "1 -2.5 'x' true _ _"),
        (r#"{"a":{"b":[1, {}],"c":2}}"#, "a a.b a.c a.c.d", r#"<{"b":[1, {}],"c":2}> <[1, {}]> 2 _"#),
        (r#"{"a.b":1,"a":{"b":2},"x":{"a":{"b":3}}}"#, "a.b", "2"),
        (r#"{"v":1,"v":null,"a":{"b":1},"a":{"c":2}}"#, "v a.b a.c", "_ _ 2"),
        (r#"{"a":{"b":1},"a":3}"#, "a.b", "_"),
        (r#"{"\u0061":"\u00e9\n\ud83d\ude00\ud83d!"}"#, "a", "'é\n😀\u{fffd}!'"),
        (r#"{"a":18446744073709551615,"b":1e5,"c":1E-2}"#, "a b c", "#18446744073709551615 100000.0 0.01"),
        (r#"{"a":1.10}"#, "a a:exact a:text a:raw", "1.1 110e-2 1.1 '1.10'"),
        (r#"{"a":"1","b":true,"c":[1],"d":null}"#, "a b:raw c:raw d:raw", "'1' 'true' '[1]' _"),
        (r#"{"a":NaN,"b":-Infinity,"c":[NaN,"NaN"]}"#, "a b c", r#"NaN -inf <["NaN","NaN"]>"#),
        ("{\"a\":\"x\ty\",\"b\":[\t\"\t\"]}", "a b", "'x\ty' <[\t\"\\t\"]>"),
        (r#"{"a":1,"b": {"a":2},"\u0061":3,"c":NaN}"#, "*a *a,b,c", r#"<{"b": {"a":2},"c":"NaN"}> _"#),
        ("\u{feff}{\"a\":1}\r\n \r\n\u{feff}{\"a\":2}\n{}", "a", "1 | blank | 2 | _"),
    ]);
}

#[test]
#[rustfmt::skip]
fn json_faults() {
    let nested = |depth| format!("{{\"a\":1,\"b\":{}{}}}", "[".repeat(depth), "]".repeat(depth));
    check("a.jsonl", &[
        ("booting\n[1]\n{\"a\":1}", "a", "bad: not a JSON object | bad: not a JSON object | 1"),
        ("{\"a\":\n1}", "a", "bad: JSON is cut off: expected a value | bad: not a JSON object"),
        (r#"{"a":"x"#, "a", "bad: JSON is cut off: expected a closing quote"),
        (r#"{"é":1} x"#, "a", "bad: invalid JSON at column 9: expected the end of the line"),
        (r#"{"a":1,}"#, "a", "bad: invalid JSON at column 8: expected a key in double quotes"),
        (r#"{"b":01}"#, "a", "bad: invalid JSON at column 7: expected `,` or `}`"),
        (r#"{"b":"\q"}"#, "a", "bad: invalid JSON at column 7: expected a valid escape"),
        (&nested(255), "a", "1"),
        (&nested(1_000_000), "a", "bad: invalid JSON at column 268: nesting deeper than 256 levels"),
    ]);
}

#[test]
#[rustfmt::skip]
fn csv_values() {
    check("a.csv", &[
        ("a,b,c\n1,,\"\"\n\"2\",010,-1.5", "a b c", "1 _ '' | 2 '010' -1.5"),
        ("a\n1.10", "a a:exact a:text a:raw", "1.1 110e-2 '1.10' '1.10'"),
        ("a,A,Bee\nx,y,z", "A a bee missing", "'y' 'x' 'z' _"),
        ("a,b\r\n\"x,\"\"y\"\"\r\nz\",2\r", "a b", "'x,\"y\"\r\nz' 2"),
        ("a,b\n5\" disk,1\n\"Big\" Jim,2", "a b", "'5\" disk' 1 | '\"Big\" Jim' 2"),
        ("a, b\nx , \"y, z\" \n1,  2", "a b", "'x' 'y, z' | 1 2"),
        ("a,b\n x,y \nz,w", "a b", "' x' 'y ' | 'z' 'w'"),
        ("a;b\n1,50;\"2,5\"\n3;1.5", "a b", "1.5 2.5 | 3 '1.5'"),
        ("a;b\n1.5;2", "a b", "1.5 2"),
        ("a,b\n1,2\n\n,\n  \n\u{feff}a,b\r\n3,4,,", "a b", "1 2 | blank | blank | blank | blank | 3 4"),
        ("a\nx\n\n\"\"\na", "a", "'x' | blank | '' | 'a'"),
        ("a,b,c\n1,\"x\"\"\",", "*A", r#"<{"b":"x\"","c":null}>"#),
    ]);
}

#[test]
#[rustfmt::skip]
fn csv_faults() {
    check("a.csv", &[
        ("a,b\n1\n1,2,3\n4,5", "a", "bad: expected 2 fields, found 1 | bad: expected 2 fields, found 3 | 4"),
        ("a,b\n1,\"x\n2,y\n3,z", "a", "bad: a quote is never closed | 2 | 3"),
        ("a,b\n\"1\",\"x\n\"2\",\"y\"", "a", "bad: a quote is never closed | 2"),
    ]);
}

#[test]
#[rustfmt::skip]
fn access_entries() {
    let entry = |start: &str, end: &str| format!("{start} [01/Mar/2026:10:00:00 +0000] {end}");
    let from = |start| entry(start, r#""GET / HTTP/1.1" 200 5"#);
    let ending = |end| entry("::1 - -", end);
    let (client, parts, tail) = ("client_ip ident remote_user", "method path query protocol", "status bytes referer user_agent");
    check("a.log", &[
        (&from("::1 - -"), "ts request", "'01/Mar/2026:10:00:00 +0000' 'GET / HTTP/1.1'"),
        (&from("::1 - Bo Li"), client, "'::1' _ 'Bo Li'"),
        (&from("example.com:80 ::1 - bo"), client, "'::1' _ 'bo'"),
        (&from("::1, ::2, ::3 - -"), client, "'::1, ::2, ::3' _ _"),
        (&ending(r#""GET /a b?x=1?y HTTP/2.0" 200 5"#), parts, "'GET' '/a b' 'x=1?y' 'HTTP/2.0'"),
        (&ending(r#""GET /old" 200 5"#), parts, "'GET' '/old' _ _"),
        (&ending(r#""\x16\x03 \xff" 400 0"#), "request method", "'\x16\x03 \u{fffd}' _"),
        (&ending(r#""" 400 0"#), "request path status:raw", "'' _ '400'"),
        (&ending(r#""-" 408 - "-" "-""#), tail, "408 _ _ _"),
        (&ending(r#""-" 200 5 "r" "7\" \xc3\xa9" rt=0.2"#), tail, "200 5 'r' '7\" é'"),
        (&ending(r#""-" 200 5 "r" "cut o"#), tail, "200 5 'r' 'cut o'"),
        (&(from("::1 - -") + "\n\noops"), "status", "200 | blank | bad: not an access log entry: expected a client, two names and `[`"),
    ]);
}

#[test]
fn text_lines() {
    check(
        "a",
        &[("one \"1\"\r\n\n2", "line", "'one \"1\"' | blank | '2'")],
    );
}

#[test]
fn escapes() {
    for (escapes, raw, expected) in [
        (Escapes::None, r"a\n", r"a\n"),
        (Escapes::Doubled, r#"a""b""""#, r#"a"b"""#),
        (Escapes::Json, r"\/\b\\n\u0041", "/\x08\\nA"),
        (Escapes::Json, r"\ude00\ud83d\u0041", "\u{fffd}\u{fffd}A"),
        (Escapes::Json, r"\u12é\", r"\u12é\"),
        (Escapes::Backslash, r"\x41\xf0\x9f\x98\x80\t", "A😀\t"),
        (Escapes::Backslash, r"\xe2\x82\x41\xff", "\u{fffd}A\u{fffd}"),
        (Escapes::Backslash, r"\xZZ\é\", r"\xZZ\é\"),
    ] {
        let mut out = String::new();
        unescape(escapes, raw, &mut out);
        assert_eq!(out, expected, "{raw}");
    }
}

#[test]
fn skipping_json() {
    for (text, depth, expected) in [
        (r#"{"a": [1, "]"]},"#, 0, Some(15)),
        ("-1.5e3}", 0, Some(6)),
        ("[1,\n2]", 0, None),
        ("[NaN]", 0, None),
        ("[]", 255, Some(2)),
        ("[]", 256, None),
        ("", 0, None),
    ] {
        assert_eq!(skip_json(text, depth), expected, "{text}");
    }
}
