//! Tests of every format, and the few steps that they share.

mod decoding;
mod detection;
mod layouts;
mod logs;
mod matcher;
mod properties;
mod surveys;

use std::sync::Arc;

use weir_ir::{Field, Reading, Source};

use super::{Decoded, Decoder, Format, detect};
use crate::row::{Batch, Header};
use crate::value::Value;

/// Fields written as `a.b`, with a suffix for their reading, or as `*a,b` for the keys but those.
fn fields(list: &str) -> Vec<Field> {
    let field = |word: &str| {
        let parts = |text: &str, by| text.split(by).map(String::from).collect();
        if let Some(known) = word.strip_prefix('*') {
            let known = parts(known, ',');
            return Field::Rest { known };
        }
        let (path, reading) = match word.split_once(':') {
            Some((path, "exact")) => (path, Reading::Exact),
            Some((path, "text")) => (path, Reading::Textual),
            Some((path, _)) => (path, Reading::Verbatim),
            None => (word, Reading::Inferred),
        };
        let path = parts(path, '.');
        Field::Value { path, reading }
    };
    list.split_whitespace().map(field).collect()
}

/// The format of a whole file, and its records. After its name may come one ` option=value`.
fn open<'a>(name: &str, content: &'a str) -> (Arc<dyn Format>, &'a str) {
    let (name, option) = name.split_once(' ').unwrap_or((name, ""));
    let option = option
        .split_once('=')
        .map(|(key, value)| (key.into(), value.into()));
    let source = Source {
        options: option.into_iter().collect(),
        ..Source::default()
    };
    let detected = detect(content.as_bytes(), true, name, &source).unwrap();
    (detected.format, &content[detected.skip..])
}

fn show(value: Value) -> String {
    match value {
        Value::Null => "_".into(),
        Value::Boolean(value) => value.to_string(),
        Value::Integer(value) => value.to_string(),
        Value::Double(value) => format!("{value:?}"),
        Value::Decimal { units, scale } => format!("{units}e-{scale}"),
        Value::Numeral(digits) => format!("#{digits}"),
        Value::Text(text) => format!("'{text}'"),
        Value::Json(text) => format!("<{text}>"),
        other => unreachable!("no format reads {other:?}"),
    }
}

/// The first record's length, and its values, or `blank`, or why it is bad.
fn decode(decoder: &mut dyn Decoder, columns: usize, text: &str) -> (usize, String) {
    let mut batch = Batch::default();
    let mut builder = batch.build(columns);
    let (len, decoded) = decoder.decode(text, &mut builder);
    builder.finish(Header::new(0, 0));
    let row = batch.rows().next().unwrap();
    let values: Vec<_> = (0..columns).map(|column| show(row.get(column))).collect();
    let shown = match decoded {
        Decoded::Row => values.join(" "),
        Decoded::Blank => "blank".into(),
        Decoded::Bad(reason) => format!("bad: {reason}"),
    };
    (len, shown)
}

/// Each record's text and what it was.
fn decode_all<'a>(format: &dyn Format, fields: &[Field], text: &'a str) -> Vec<(&'a str, String)> {
    let mut decoder = format.decoder(fields);
    let (mut rest, mut records) = (text, Vec::new());
    while !rest.is_empty() {
        let (len, shown) = decode(&mut *decoder, fields.len(), rest);
        records.push((&rest[..len], shown));
        rest = &rest[len..];
    }
    records
}
