use fastrand::Rng;
use weir_ir::ColumnId;

use super::OutputFormat::*;
use super::*;
use crate::row::Header;
use crate::value::Interval;

/// A name that starts with `*` is that of a spread column.
fn encoder(format: OutputFormat, names: &[&str]) -> Encoder {
    let column = |name: &&str| OutputColumn {
        name: name.to_string(),
        column: ColumnId(0),
        spread: name.starts_with('*'),
    };
    Encoder::new(format, &names.iter().map(column).collect::<Vec<_>>())
}

fn batch<'a>(rows: impl IntoIterator<Item = &'a [Value<'a>]>) -> Batch {
    let mut batch = Batch::default();
    for values in rows {
        let mut row = batch.build(values.len());
        for (column, value) in values.iter().enumerate() {
            row.set(column, *value);
        }
        row.finish(Header::new(0, 0));
    }
    batch
}

fn check(encoder: Encoder, rows: &[&[Value]], expected: &str) {
    let mut out = Vec::new();
    encoder.header(&mut out);
    encoder.encode(&batch(rows.iter().copied()), &mut out);
    assert_eq!(String::from_utf8(out).unwrap(), expected);
}

#[test]
fn writes_each_format() {
    let rows: &[&[Value]] = &[
        &[Value::Text("=a,\"b\"|\n"), Value::Double(f64::NEG_INFINITY)],
        &[Value::Text(""), Value::Null],
        &[Value::Json("[1,\t2]"), Value::Integer(-1)],
    ];
    for (format, expected) in [
        (
            Json,
            "{\"a b\":\"=a,\\\"b\\\"|\\n\",\"n_1\":\"-inf\"}\n\
             {\"a b\":\"\",\"n_1\":null}\n{\"a b\":[1,2],\"n_1\":-1}\n",
        ),
        (
            Csv,
            "a b,n_1\n\"=a,\"\"b\"\"|\n\",-inf\n\"\",\n\"[1,\t2]\",-1\n",
        ),
        (
            Tsv,
            "a b\tn_1\n\"=a,\"\"b\"\"|\n\"\t-inf\n\"\"\t\n\"[1,\t2]\"\t-1\n",
        ),
        (
            Excel,
            "\u{feff}a b,n_1\n\"'=a,\"\"b\"\"|\n\",'-inf\n\"\",\n\"[1,\t2]\",-1\n",
        ),
        (Raw, "=a,\"b\"|\n\t-inf\n\t\n[1,\t2]\t-1\n"),
        (
            Logfmt,
            "a_b=\"=a,\\\"b\\\"|\\n\" n_1=-inf\na_b=\"\"\na_b=\"[1,\\t2]\" n_1=-1\n",
        ),
        (
            Markdown,
            "| a b | n_1 |\n| --- | --- |\n| =a,\"b\"\\|<br> | -inf |\n|  |  |\n| \\[1,\t2] | -1 |\n",
        ),
    ] {
        check(encoder(format, &["a b", "n_1"]), rows, expected);
    }
}

#[test]
fn splices_late_keys_where_it_can() {
    let late = Value::Json(r#"{"a": "x y", "b": 1.10}"#);
    let rows: &[&[Value]] = &[
        &[late, Value::Integer(1), Value::Json(r#"{"b":null}"#)],
        &[Value::Null, Value::Integer(2), Value::Null],
    ];
    let json = "{\"a\":1,\"a_1\":\"x y\",\"b\":1.10,\"b_1\":null}\n{\"a\":2}\n";
    let logfmt = "a=1 a_1=\"x y\" b=1.1\na=2\n";
    for (format, expected) in [(Json, json), (Logfmt, logfmt), (Csv, "a\n1\n2\n")] {
        check(encoder(format, &["*", "a", "*"]), rows, expected);
    }
    check(encoder(Json, &["*"]), &[&[Value::Null]], "{}\n");
}

#[test]
fn no_control_character_reaches_a_terminal() {
    let rows: &[&[Value]] = &[&[Value::Text("\x1b[2J\u{9b}\r")]];
    for (format, expected) in [
        (Json, "{\"\\u007f\":\"\\u001b[2J\\u009b\\u000d\"}\n"),
        (Csv, "\\u007f\n\"\\u001b[2J\\u009b\\r\"\n"),
        (Raw, "\\u001b[2J\\u009b\\r\n"),
    ] {
        check(
            encoder(format, &["\x7f"]).for_terminal(true),
            rows,
            expected,
        );
    }
}

fn any_value<'a>(rng: &mut Rng, text: &'a str) -> Value<'a> {
    let number = rng.i64(..) >> rng.u32(..64);
    let unit = 10i64.pow(rng.u32(..11));
    let start = rng.usize(..text.len() - 300);
    let edges = [i64::MIN, i64::MAX, 0, 99_999_999, 100_000_000];
    match rng.u8(..11) {
        0 => Value::Integer(number),
        1 => Value::Double(number as f64 / unit as f64),
        2 => Value::Double([f64::from_bits(rng.u64(..)), -0.0, 99_999.999_5][rng.usize(..3)]),
        3 => Value::Decimal {
            units: number,
            scale: rng.u8(..12),
        },
        4 => Value::Timestamp(number / unit * unit),
        5 => Value::Timestamp(edges[rng.usize(..5)].wrapping_add(number % Interval::MINUTE)),
        6 => [Value::Null, Value::Integer(edges[rng.usize(..5)])][rng.usize(..2)],
        7 => Value::Double(f64::from_bits(rng.u64(1_020 << 52..1_052 << 52))),
        8 => Value::Double(f64::from(number as i32) / f64::from(1 << rng.u32(..31))),
        _ => Value::Text(&text[start..start + (rng.usize(..300) >> rng.u32(..4))]),
    }
}

#[test]
fn the_quick_paths_agree_with_the_general_one() {
    let rng = &mut Rng::with_seed(1);
    let character = |_| match rng.u8(..) {
        special @ ..6 => char::from(b"\"\\,\t\n\0"[usize::from(special)]),
        _ => rng.alphanumeric(),
    };
    let text: String = (0..10_000).map(character).collect();
    let values: Vec<_> = (0..50_000).map(|_| any_value(rng, &text)).collect();
    let name = "a_name_that_is_too_long_for_one_store";
    for format in [Json, Csv, Tsv, Raw, Excel] {
        let mut out = Vec::new();
        encoder(format, &[name]).encode(&batch(values.chunks(1)), &mut out);
        let mut rest = str::from_utf8(&out).unwrap();
        for value in &values {
            let mut line = String::new();
            spell(*value, format, &mut line);
            if format == Json {
                line = format!("{{\"{name}\":{line}}}");
            }
            let after = rest.strip_prefix(&(line + "\n"));
            rest = after.unwrap_or_else(|| panic!("{value:?} in {format:?}: {rest:.400}"));
        }
        assert_eq!(rest, "");
    }
}
