//! What learners make of samples.

use super::{fields, matcher, open};

/// The printed layout for `list` that `content` teaches. Every record of it must match.
#[track_caller]
fn learn(content: &str, list: &str) -> String {
    let (format, text) = open("-", content);
    let (fields, records) = (fields(list), Vec::from_iter(text.split_inclusive('\n')));
    let layout = format.learn(&fields, &records).unwrap();
    for record in records {
        let matched = matcher::run(&layout, fields.len(), record);
        assert!(matched.is_some(), "{record} missed\n{layout}");
    }
    layout.to_string()
}

/// Each case of `layouts.txt` is the fields, a sample, a line of `--` and the layout.
#[test]
fn printed_layouts() {
    for case in include_str!("layouts.txt").split("\n== ").skip(1) {
        let (list, rest) = case.split_once('\n').unwrap();
        let (content, expected) = rest.split_once("--\n").unwrap();
        let layout = learn(content, list);
        assert!(layout == expected, "{content}teaches\n{layout}");
    }
}

#[test]
fn a_length_is_fixed_only_if_all_have_it() {
    let sample = |odd| format!("a,b\n{}{}", "xy,1\n".repeat(100 - odd), "z,1\n".repeat(odd));
    assert!(learn(&sample(0), "b").starts_with("text of 2 bytes\n"));
    assert!(learn(&sample(1), "b").starts_with("text\n"));
}

#[test]
fn a_dash_counts_among_the_lengths() {
    let (format, _) = open("-", "#Fields: a b\n");
    let records = ["200 x\n", "- x\n"].repeat(50);
    let layout = format.learn(&fields("b"), &records).unwrap();
    assert!(matcher::run(&layout, 1, "- x\n").is_some(), "{layout}");
}

#[test]
fn a_padded_table_may_have_spaces_inside_its_text() {
    let sample = "ts, note, n\n2026-03-01 10:00:00, two words, 1\n2026-03-01 10:00:01, , 2\n";
    assert!(learn(sample, "note:text n").contains("span -> $0"));
}

#[test]
fn a_bare_logfmt_value_may_have_an_equals_sign() {
    assert!(learn("n=1 url=/a?b=c\n", "url:text").contains("span -> $0"));
}

#[test]
fn line_endings_are_those_of_the_sample() {
    assert!(learn("{\"a\":1}\r\n", "").ends_with("`}\\r\\n`\n"));
    assert!(learn("{\"a\":1}\r\n{\"a\":1}\n", "").contains("if `\\r`"));
}

#[test]
fn rare_unwanted_keys_take_no_branch() {
    let sample = "{\"a\":1}\n".repeat(500) + "{\"a\":1,\"rare\":2}\n";
    assert!(!learn(&sample, "a").contains("rare"));
    assert!(learn(&sample, "rare").contains("if `,\"rare\":`"));
}

#[test]
fn big_records_make_small_layouts() {
    let object = |keys: usize, value: &str| {
        let members: Vec<_> = (0..keys).map(|n| format!("\"k{n}\":{value}")).collect();
        format!("{{{}}}", members.join(","))
    };
    for record in [object(2000, "1"), object(20, &object(50, "\"x\""))] {
        let layout = learn(&(record + "\n"), "k7.k3 k1999");
        assert!(layout.lines().count() < 300, "{layout}");
    }
}

#[test]
fn some_scans_have_no_layout() {
    for (content, list, record) in [
        ("{}\n", "a", "booting\n"),
        ("{}\n", "a a:raw", "{\"a\":1}\n"),
        ("a,b\n", "*a", "1,2\n"),
        ("a,b\n", "a", "1,\"x\ny\"\n"),
    ] {
        let (format, _) = open("-", content);
        assert_eq!(format.learn(&fields(list), &[record]), None);
    }
}
