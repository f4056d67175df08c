//! A catalog of a few made-up logs.

use weir_frontend::Catalog;
use weir_ir::{Guess, Parameter, Schema, SchemaColumn, Source, SourceId, Type};

/// A JSON log. A `/` separates the keys of a path.
const APP: &[(&str, Guess)] = &[
    ("ts", Guess::Timestamp),
    ("level", Guess::Text),
    ("http", Guess::Object),
    ("http/status", Guess::Number),
    ("http/path", Guess::Text),
    ("ms", Guess::Number),
    ("tags", Guess::Array),
    ("k8s.pod", Guess::Text),
];
/// The keys of that log that its sample lacks.
const LATE: &[(&str, Guess)] = &[("retry", Guess::Number), ("http/Agent", Guess::Text)];
const ORDERS: &[(&str, Guess)] = &[
    ("ts", Guess::Timestamp),
    ("Item", Guess::Text),
    ("price", Guess::Number),
    ("shipped", Guess::Timestamp),
];
const TIMELESS: &[(&str, Guess)] = &[
    ("a", Guess::Number),
    ("b", Guess::Text),
    ("id", Guess::Unknown),
    ("ID", Guess::Unknown),
];

fn columns(table: &[(&str, Guess)]) -> Vec<SchemaColumn> {
    let column = |&(path, guess): &(&str, Guess)| SchemaColumn {
        path: path.split('/').map(str::to_owned).collect(),
        guess,
    };
    table.iter().map(column).collect()
}

pub struct Logs;

impl Catalog for Logs {
    fn open(&mut self, _: SourceId, source: &Source) -> Result<Schema, String> {
        let name = source.path.as_ref().unwrap_or(&source.name);
        let (columns, open) = match name.as_str() {
            "app" | "logs/app.jsonl" => (columns(APP), true),
            "orders" | "orders.csv" => (columns(ORDERS), false),
            "t" => (columns(TIMELESS), false),
            "wide" => (
                (0..2_000)
                    .flat_map(|n| columns(&[(&format!("c{n}"), Guess::Timestamp)]))
                    .collect(),
                false,
            ),
            _ => return Err(format!("nothing is called {name}")),
        };
        let time = columns
            .iter()
            .map(|column| column.path.clone())
            .filter(|path| path[0] == "ts")
            .collect();
        Ok(Schema {
            columns,
            time,
            open,
            ..Schema::default()
        })
    }

    fn find(&mut self, _: SourceId, path: &[String]) -> Option<SchemaColumn> {
        columns(LATE)
            .into_iter()
            .find(|late| late.path.join("/").eq_ignore_ascii_case(&path.join("/")))
    }

    fn check_literal(&self, text: &str, ty: Type) -> Result<(), String> {
        let fits = match ty {
            Type::Timestamp | Type::Date => text.starts_with("2026-"),
            Type::Boolean => matches!(text, "true" | "false"),
            Type::Interval => text.contains(':') && !text.contains('-'),
            Type::Json => text.starts_with(['{', '[']),
            _ => text.parse::<f64>().is_ok(),
        };
        fits.then_some(()).ok_or("the host's reason".into())
    }

    fn check_argument(&self, text: &str, parameter: Parameter) -> Result<(), String> {
        let fits = match parameter {
            Parameter::Unit => matches!(text, "second" | "minute" | "hour" | "day"),
            _ => text.matches('(').count() == text.matches(')').count(),
        };
        fits.then_some(()).ok_or(format!("a bad {parameter:?}"))
    }
}
