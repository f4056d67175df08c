//! Rows as the bytes of an output format.
//!
//! [`spell`] defines how every value is written. Numbers, timestamps and text with nothing to
//! escape, which are nearly all of them, take quicker paths to the same bytes.

#![forbid(unsafe_code)]

mod digits;
mod format;
mod message;
mod plain;
mod spell;
mod stage;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::HashSet;

pub use format::OutputFormat;
pub use message::{MessageEncoder, Messages};
pub use spell::escape_controls;
use weir_ir::{Kind, OutputColumn};

use crate::row::{Batch, Header, Row};
use crate::value::json::Node;
use crate::value::{Cell, Value};
use digits::Minute;
use plain::Specials;
use spell::{spell, spell_key};
use stage::{Fixed, Room, Stage};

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
    /// Cleared where a key says what a row replaces.
    marks_corrections: bool,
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
            lead: Fixed::default(),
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
            end: Fixed::default(),
            specials: specials.map(Specials::new),
            is_for_terminal: false,
            marks_corrections: format.keeps_late_keys(),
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
                self.push_key(&self.columns[index].name, &mut lead);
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
        let has_mark = self.format == OutputFormat::Excel && !self.is_for_terminal;
        let mut line = String::from(if has_mark { "\u{feff}" } else { "" });
        for column in &self.columns {
            line.push_str(&column.lead.text);
            self.push_value(Value::Text(&column.name), &mut line);
        }
        line.push_str(&self.end.text);
        if self.format == OutputFormat::Markdown {
            line += &("| --- ".repeat(self.columns.len()) + "|\n");
        }
        out.extend_from_slice(line.as_bytes());
    }

    /// Appends a line for each row of `batch`.
    pub fn encode(&self, batch: &Batch, out: &mut Vec<u8>) {
        match self.format {
            OutputFormat::Json => self.encode_quoting::<1>(batch, out),
            _ => self.encode_quoting::<0>(batch, out),
        }
    }

    /// `QUOTES` is 1 where text and timestamps are always quoted, and otherwise 0.
    fn encode_quoting<const QUOTES: usize>(&self, batch: &Batch, out: &mut Vec<u8>) {
        let (buffer, scratch) = (&mut [0; _], &mut String::new());
        let stage = &mut Stage::new(buffer, out);
        let mut minutes = vec![Minute::EPOCH; self.columns.len()];
        let specials = self.quick_text();
        let is_irregular = self.format == OutputFormat::Logfmt || self.columns.is_empty();
        for row in batch.rows() {
            if is_irregular
                || self.is_marked(row)
                || self.spreads.iter().any(|&cell| !row.get(cell).is_null())
            {
                stage.put(self.members(row, scratch));
                continue;
            }
            for (column, minute) in self.columns.iter().zip(&mut minutes) {
                column.lead.write(stage);
                match write_quickly::<QUOTES>(row, column.cell, specials, minute, stage.room()) {
                    Some(len) => stage.advance(len),
                    None => stage.put(self.cell(row, column.cell, scratch)),
                }
            }
            self.end.write(stage);
        }
        stage.flush();
    }

    /// Whether the row corrects an earlier one, in a format that can say so.
    fn is_marked(&self, row: Row<'_>) -> bool {
        self.marks_corrections && row.header().weight == Header::CORRECTION
    }

    fn quick_text(&self) -> Option<Specials> {
        self.specials.filter(|_| !self.is_for_terminal)
    }

    /// The spelling of a cell that the quick paths declined.
    #[cold]
    #[inline(never)]
    fn cell<'a>(&self, row: Row<'_>, cell: usize, scratch: &'a mut String) -> &'a [u8] {
        scratch.clear();
        let is_plain = |text: &str| {
            self.quick_text()
                .is_some_and(|it| it.is_long_and_plain(text.as_bytes()))
        };
        match row.get(cell) {
            Value::Text(text) if is_plain(text) => {
                let quote = if self.format == OutputFormat::Json {
                    "\""
                } else {
                    ""
                };
                scratch.extend([quote, text, quote]);
            }
            value => self.push_value(value, scratch),
        }
        scratch.as_bytes()
    }

    /// The line of a row whose keys are its own: one with late keys, or in logfmt, which omits NULLs.
    #[cold]
    #[inline(never)]
    fn members<'a>(&self, row: Row<'_>, line: &'a mut String) -> &'a [u8] {
        let [open, between, close] = self.punctuation();
        line.replace_range(.., open);
        let mut separator = "";
        let mut push = |key: &str, value: Value<'_>| {
            if !value.is_null() || self.format == OutputFormat::Json {
                line.push_str(std::mem::replace(&mut separator, between));
                self.push_key(key, line);
                self.push_value(value, line);
            }
        };
        if self.is_marked(row) {
            push("_op", Value::Text("update"));
        }
        for column in &self.columns {
            push(&column.name, row.get(column.cell));
        }
        self.each_late_key(row, push);
        line.push_str(close);
        line.as_bytes()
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

    fn push_key(&self, key: &str, out: &mut String) {
        self.push_shown(out, |out| spell_key(key, self.format, out));
    }

    fn push_value(&self, value: Value<'_>, out: &mut String) {
        self.push_shown(out, |out| spell(value, self.format, out));
    }

    /// Appends what `push` does, made safe for a terminal if need be.
    fn push_shown(&self, out: &mut String, push: impl FnOnce(&mut String)) {
        let start = out.len();
        push(out);
        if self.is_for_terminal
            && let Cow::Owned(escaped) = escape_controls(&out[start..])
        {
            out.replace_range(start.., &escaped);
        }
    }
}

/// Writes a cell if it has a quick path, and returns the length.
#[inline(always)]
fn write_quickly<const QUOTES: usize>(
    row: Row<'_>,
    cell: usize,
    specials: Option<Specials>,
    minute: &mut Minute,
    room: &mut Room,
) -> Option<usize> {
    const TEXT: u32 = Kind::Text as u32;
    const INTEGER: u32 = Kind::Integer as u32;
    const DOUBLE: u32 = Kind::Double as u32;
    const DECIMAL: u32 = Kind::Decimal as u32;
    const TIMESTAMP: u32 = Kind::Timestamp as u32;
    const NULL: u32 = Kind::Null as u32;
    let Cell { tag, extra, bits } = row.cell(cell);
    match tag {
        TEXT => specials?.copy(row.onward(bits as usize), extra as usize, QUOTES, room),
        INTEGER => Some(digits::integer(room, bits as i64)),
        DOUBLE => digits::double(room, f64::from_bits(bits)),
        DECIMAL => digits::decimal(room, bits as i64, extra as u8),
        TIMESTAMP => {
            room[0] = b'"';
            let end = minute.write(room, QUOTES, bits as i64);
            room[end] = b'"';
            Some(end + QUOTES)
        }
        NULL => {
            stage::store(room, 0, *b"null");
            Some(4 * QUOTES)
        }
        _ => None,
    }
}
