//! A result as server-sent events.

use std::fmt::Write;

use serde_json::json;

use super::json::{self, ObjectWriter};
use super::refusal::Refusal;
use crate::{Change, Ranking, Type};

pub const KEEP_ALIVE: &str = ":\n\n";

pub struct Events {
    columns: Vec<(String, Type)>,
    rows: ObjectWriter,
    text: String,
}

impl Events {
    pub fn new(columns: &[(String, Type)]) -> Self {
        Self {
            columns: columns.to_vec(),
            rows: ObjectWriter::new(columns.iter().map(|column| column.0.as_str())),
            text: String::new(),
        }
    }

    pub fn begin_snapshot(&mut self, order: &[Ranking]) {
        let term = |term: &Ranking| {
            let (name, _) = self.columns.get(term.column)?;
            Some(
                json!({"column": name, "descending": term.descending, "nulls_first": term.nulls_first}),
            )
        };
        let order: Vec<_> = order.iter().map_while(term).collect();
        self.event(
            "snapshot_begin",
            json!({"columns": json::columns(&self.columns), "order": order}),
        );
    }

    pub fn end_snapshot(&mut self) {
        self.event("snapshot_end", json!({}));
    }

    pub fn change(&mut self, change: Change, key: i64, cells: &[u8]) {
        let name = match change {
            Change::Add => "add",
            Change::Update => "update",
            Change::Remove => "remove",
        };
        let _ = write!(self.text, "event: {name}\ndata: {{\"key\":{key},\"row\":");
        self.rows.write(cells, &mut self.text);
        self.text.push_str("}\n\n");
    }

    pub fn warning(&mut self, message: &str) {
        self.event("warning", json!({"message": message}));
    }

    pub fn error(&mut self, refusal: &Refusal) {
        self.event("error", refusal.to_json());
    }

    fn event(&mut self, name: &str, data: serde_json::Value) {
        let _ = write!(self.text, "event: {name}\ndata: {data}\n\n");
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    /// The events since the last time.
    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.text)
    }
}
