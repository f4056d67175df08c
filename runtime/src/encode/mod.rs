//! Rows as the bytes of an output format.
//!
//! [`spell`] defines how every value is written. Numbers, timestamps and text with nothing to
//! escape, which are nearly all of them, take quicker paths to the same bytes.

#![forbid(unsafe_code)]

mod digits;
mod format;
mod plain;
mod spell;
mod stage;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::HashSet;

pub use format::OutputFormat;
pub use spell::escape_controls;
use weir_ir::OutputColumn;

use crate::row::{Batch, Row};
use crate::value::Value;
use crate::value::json::Node;
use digits::Minute;
use plain::Specials;
use spell::{spell, spell_key};
use stage::{Fixed, Stage};

/// Writes rows whose cells are its columns, in order. It keeps no state, so workers share one.
#[derive(Clone, Debug)]
pub struct Encoder {
    format: OutputFormat,
    columns: Vec<Column>,
    /// The cells that hold late keys, which follow all the columns.
    spreads: Vec<usize>,
    end: Fixed,
    /// `None` if all text takes the general path.
    specials: Option<Specials>,
    is_for_terminal: bool,
}

#[derive(Clone, Debug)]
struct Column {
    name: String,
    cell: usize,
    /// All that comes between the previous value and this one.
    lead: Fixed,
}

impl Encoder {
    pub fn new(format: OutputFormat, columns: &[OutputColumn]) -> Self {
        let cells = |spread| (0..columns.len()).filter(move |&at| columns[at].spread == spread);
        let column = |cell: usize| Column {
            name: columns[cell].name.clone(),
            cell,
            lead: Fixed::new(String::new()),
        };
        let specials = match format {
            OutputFormat::Json => Some(*b"\"\\"),
            OutputFormat::Csv => Some(*b"\","),
            OutputFormat::Tsv => Some(*b"\"\t"),
            OutputFormat::Raw => Some([0, 0]),
            OutputFormat::Markdown | OutputFormat::Logfmt | OutputFormat::Excel => None,
        };
        let encoder = Self {
            format,
            columns: cells(false).map(column).collect(),
            spreads: cells(true).filter(|_| format.keeps_late_keys()).collect(),
            end: Fixed::new(String::new()),
            specials: specials.map(Specials::new),
            is_for_terminal: false,
        };
        encoder.laid_out()
    }

    /// For a terminal, control characters in the data are written as escapes.
    pub fn for_terminal(mut self, is_for_terminal: bool) -> Self {
        self.is_for_terminal = is_for_terminal;
        self.laid_out()
    }

    /// Whether the members of a `spread` column are written. If not, they are left out.
    pub fn keeps_late_keys(&self) -> bool {
        self.format.keeps_late_keys()
    }

    /// What opens a row, comes between its values, and closes it.
    fn punctuation(&self) -> [&'static str; 3] {
        match self.format {
            OutputFormat::Json => ["{", ",", "}\n"],
            OutputFormat::Csv | OutputFormat::Excel => ["", ",", "\n"],
            OutputFormat::Tsv | OutputFormat::Raw => ["", "\t", "\n"],
            OutputFormat::Markdown => ["| ", " | ", " |\n"],
            OutputFormat::Logfmt => ["", " ", "\n"],
        }
    }

    fn laid_out(mut self) -> Self {
        let [open, between, close] = self.punctuation();
        for index in 0..self.columns.len() {
            let mut lead = String::from(if index == 0 { open } else { between });
            if self.format == OutputFormat::Json {
                spell_key(&self.columns[index].name, self.format, &mut lead);
                lead = self.shown(&lead).into_owned();
            }
            self.columns[index].lead = Fixed::new(lead);
        }
        self.end = Fixed::new(close.into());
        self
    }

    pub fn header(&self, out: &mut Vec<u8>) {
        if self.keeps_late_keys() || self.format == OutputFormat::Raw {
            return;
        }
        if self.format == OutputFormat::Excel && !self.is_for_terminal {
            out.extend_from_slice("\u{feff}".as_bytes());
        }
        let (stage, scratch) = (&mut Stage::new(out), &mut String::new());
        for column in &self.columns {
            column.lead.write(stage);
            self.write_any(Value::Text(&column.name), stage, scratch);
        }
        self.end.write(stage);
        if self.format == OutputFormat::Markdown {
            stage.put(format!("{}|\n", "| --- ".repeat(self.columns.len())).as_bytes());
        }
        stage.flush();
    }

    /// Appends a line for each row of `batch`.
    pub fn encode(&self, batch: &Batch, out: &mut Vec<u8>) {
        let (stage, scratch) = (&mut Stage::new(out), &mut String::new());
        let mut minutes = vec![Minute::EPOCH; self.columns.len()];
        let specials = self.specials.filter(|_| !self.is_for_terminal);
        let quotes = usize::from(self.format == OutputFormat::Json);
        let is_irregular = self.format == OutputFormat::Logfmt || self.columns.is_empty();
        for row in batch.rows() {
            if is_irregular || self.spreads.iter().any(|&cell| !row.get(cell).is_null()) {
                self.write_members(row, stage, scratch);
                continue;
            }
            for (column, minute) in self.columns.iter().zip(&mut minutes) {
                column.lead.write(stage);
                if !write_quickly(row, column.cell, specials, quotes, minute, stage) {
                    self.write_any(row.get(column.cell), stage, scratch);
                }
            }
            self.end.write(stage);
        }
        stage.flush();
    }

    /// Writes a row whose keys are its own: one with late keys, or in logfmt, which omits NULLs.
    #[inline(never)]
    fn write_members(&self, row: Row<'_>, stage: &mut Stage<'_>, scratch: &mut String) {
        let [open, between, close] = self.punctuation();
        stage.put(open.as_bytes());
        let mut separator = "";
        let mut write = |key: &str, value: Value<'_>| {
            if !value.is_null() || self.format == OutputFormat::Json {
                scratch.clear();
                scratch.push_str(std::mem::replace(&mut separator, between));
                spell_key(key, self.format, scratch);
                stage.put(self.shown(scratch).as_bytes());
                self.write_any(value, stage, scratch);
            }
        };
        for column in &self.columns {
            write(&column.name, row.get(column.cell));
        }
        self.each_late_key(row, write);
        stage.put(close.as_bytes());
    }

    /// A late key whose name is taken, by a column or in an earlier spread, gets a suffix.
    fn each_late_key(&self, row: Row<'_>, mut visit: impl FnMut(&str, Value<'_>)) {
        let (mut earlier, mut unescaped) = (HashSet::new(), String::new());
        for (index, &cell) in self.spreads.iter().enumerate() {
            let Value::Json(object) = row.get(cell) else {
                continue;
            };
            let mut used = Vec::new();
            Node(object).each_member(|key, value| {
                let mut name = key.to_owned();
                let mut suffixes = 1..;
                while earlier.contains(&name) || self.columns.iter().any(|it| it.name == name) {
                    name = format!("{key}_{}", suffixes.next().unwrap_or(0));
                }
                match self.format {
                    OutputFormat::Json => visit(&name, Value::Json(value.0)),
                    _ => visit(&name, value.value(&mut unescaped)),
                }
                used.extend((index + 1 < self.spreads.len()).then_some(name));
            });
            earlier.extend(used);
        }
    }

    #[inline(never)]
    fn write_any(&self, value: Value<'_>, stage: &mut Stage<'_>, scratch: &mut String) {
        scratch.clear();
        spell(value, self.format, scratch);
        // In JSON text these can only be spacing, and must neither end the line nor be escaped.
        if let (Value::Json(_), OutputFormat::Json) = (value, self.format)
            && memchr::memchr3(b'\n', b'\r', b'\t', scratch.as_bytes()).is_some()
        {
            scratch.retain(|it| !matches!(it, '\n' | '\r' | '\t'));
        }
        stage.put(self.shown(scratch).as_bytes());
    }

    fn shown<'a>(&self, spelt: &'a str) -> Cow<'a, str> {
        match self.is_for_terminal {
            true => escape_controls(spelt),
            false => spelt.into(),
        }
    }
}

/// Writes a cell if it has a quick path. `quotes` is 1 where text and timestamps are quoted.
#[inline(always)]
fn write_quickly(
    row: Row<'_>,
    cell: usize,
    specials: Option<Specials>,
    quotes: usize,
    minute: &mut Minute,
    stage: &mut Stage<'_>,
) -> bool {
    let quotes = quotes & 1;
    let room = stage.room();
    let len = match row.get(cell) {
        Value::Text(text) => {
            let onward = row.onward(cell);
            return specials.is_some_and(|it| it.copy(onward, text.len(), quotes, stage));
        }
        Value::Integer(number) => digits::integer(room, number),
        Value::Double(number) if number.is_finite() => digits::double(room, number),
        Value::Decimal { units, scale } if let Some(len) = digits::decimal(room, units, scale) => {
            len
        }
        Value::Timestamp(time) => {
            room[0] = b'"';
            let end = minute.write(room, quotes, time);
            room[end] = b'"';
            end + quotes
        }
        Value::Null => {
            stage::store(room, 0, *b"null");
            4 * quotes
        }
        _ => return false,
    };
    stage.advance(len);
    true
}
