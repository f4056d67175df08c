//! `DESCRIBE`: a row for each column of a source or of a query.

use weir_ir::{Guess, Plan, Type};

use super::catalog::Opened;
use crate::run::{Fact, Query};

const COLUMNS: [(&str, Type); 4] = [
    ("column", Type::Varchar),
    ("type", Type::Varchar),
    ("event_time", Type::Boolean),
    ("format", Type::Varchar),
];

/// Declared types are in capitals, and guesses are not.
pub fn source(opened: &Opened, named_time: Option<String>) -> Query {
    let Opened { source, schema, .. } = opened;
    let guess_for = |name: &str| {
        let mut columns = schema.columns.iter();
        let column = columns.find(|column| column.path.join(".").eq_ignore_ascii_case(name));
        guess_name(column.map_or(Guess::Unknown, |column| column.guess))
    };
    let declared = source.declared.iter().map(|(name, ty)| match ty {
        Type::Any => (name.clone(), guess_for(name)),
        ty => (name.clone(), ty.to_string()),
    });
    let mut columns: Vec<_> = declared.collect();
    if columns.is_empty() {
        let sampled = schema.columns.iter();
        columns.extend(sampled.map(|column| (column.path.join("."), guess_name(column.guess))));
    }
    let (times, format) = (
        times(opened, named_time),
        opened.sample.formats().join(", "),
    );
    let row = |(name, ty): (String, String)| {
        let is_time = times.iter().any(|time| time.eq_ignore_ascii_case(&name));
        let [name, ty, format] = [name, ty, format.clone()].map(Fact::Text);
        vec![name, ty, Fact::Boolean(is_time), format]
    };
    Query::of_rows(&COLUMNS, columns.into_iter().map(row).collect())
}

/// The names of the columns that hold event time.
fn times(opened: &Opened, named_time: Option<String>) -> Vec<String> {
    let usual: Vec<_> = opened.schema.time.iter().map(|it| it.join(".")).collect();
    let is_usual = |name: &str| usual.iter().any(|it| it.eq_ignore_ascii_case(name));
    let declared = opened.source.declared.iter();
    let timestamps = declared.filter_map(|(name, ty)| (*ty == Type::Timestamp).then_some(name));
    let declared = timestamps.min_by_key(|name| !is_usual(name));
    match named_time.as_ref().or(declared) {
        Some(name) => vec![name.replace(['"', '`'], "")],
        None => usual,
    }
}

fn guess_name(guess: Guess) -> String {
    format!("{guess:?}").to_lowercase()
}

pub fn result(plan: &Plan) -> Query {
    let columns = plan.outputs.iter().flat_map(|output| &output.columns);
    let rows = columns.filter(|column| !column.spread).map(|column| {
        let ty = plan.columns[column.column.index()].ty.to_string();
        vec![Fact::Text(column.name.clone()), Fact::Text(ty)]
    });
    Query::of_rows(&COLUMNS[..2], rows.collect())
}
