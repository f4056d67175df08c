//! Rows as messages: a key, and a value in one of the output formats.

use std::ops::Range;

use weir_ir::Motion;
use weir_ir::program::{Program, ProgramOutput};

use super::{Encoder, OutputFormat};
use crate::row::{Batch, Row};
use crate::topic::Message;
use crate::value::{Value, json};

/// The key of the one group that there is without `GROUP BY`, as in Kafka Streams; and of NULL.
const NO_KEY: [u8; 4] = [0; 4];

/// It keeps no state, so workers share one.
#[derive(Clone, Debug)]
pub struct MessageEncoder {
    value: Encoder,
    /// Each of the key's columns, and its cell.
    key: Option<Vec<(String, usize)>>,
    start: Option<usize>,
    timestamp: Option<usize>,
    /// The first cells are `_op` and `_time`, which are left out: the key says what a row replaces.
    has_changes: bool,
}

/// Encoded messages, in order.
#[derive(Default)]
pub struct Messages {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
}

struct Entry {
    key: Option<Range<usize>>,
    value: Option<Range<usize>>,
    timestamp: Option<i64>,
}

impl MessageEncoder {
    /// `None` if the output is not for a topic.
    pub fn new(format: OutputFormat, program: &Program, output: &ProgramOutput) -> Option<Self> {
        let (cells, behavior) = (output.message.as_ref()?, &output.behavior);
        let identity = (behavior.key.as_ref()).filter(|_| behavior.motion == Motion::Changes);
        let name = |cell: usize| match cell.checked_sub(output.columns.len()) {
            None => output.columns[cell].name.clone(),
            Some(at) => program.columns[behavior.hidden[at].index()].name.clone(),
        };
        let key = cells.key.as_ref().or(identity);
        let mut value = Encoder::new(format, &output.columns[..cells.values]);
        value.marks_corrections = false;
        value.columns.drain(..2 * usize::from(identity.is_some()));
        Some(Self {
            value: value.laid_out(),
            key: key.map(|key| key.iter().map(|&cell| (name(cell), cell)).collect()),
            start: cells.start,
            timestamp: cells.timestamp,
            has_changes: identity.is_some(),
        })
    }

    pub fn keeps_late_keys(&self) -> bool {
        self.value.keeps_late_keys()
    }

    pub fn encode(&self, batch: &Batch) -> Messages {
        let (mut bytes, scratch) = (Vec::new(), &mut String::new());
        let entry = |row: Row<'_>| {
            let start = bytes.len();
            let has_key = self.push_key(row, &mut bytes, scratch);
            let middle = bytes.len();
            let has_value = !(self.has_changes && row.get(0) == Value::Text("remove"));
            if has_value {
                bytes.extend_from_slice(self.value.record(row, scratch));
            }
            Entry {
                key: has_key.then_some(start..middle),
                value: has_value.then_some(middle..bytes.len()),
                timestamp: self.timestamp.and_then(|cell| millis(row.get(cell))),
            }
        };
        let entries = batch.rows().map(entry).collect();
        Messages { bytes, entries }
    }

    /// One column as its text, or several as a JSON object; and then the window's start.
    fn push_key(&self, row: Row<'_>, out: &mut Vec<u8>, scratch: &mut String) -> bool {
        let Some(key) = &self.key else {
            return false;
        };
        let is_chosen = matches!(key.as_slice(), [(name, _)] if name == "_key");
        let is_optional = is_chosen && !self.has_changes && self.start.is_none();
        match (key.len() == 1).then(|| row.get(key[0].1)) {
            Some(Value::Null) if is_optional => return false,
            Some(Value::Null) => out.extend(NO_KEY),
            Some(Value::Text(text) | Value::Json(text)) => out.extend(text.as_bytes()),
            Some(value) => out.extend(value.to_string().as_bytes()),
            None if key.is_empty() => out.extend(NO_KEY),
            None => {
                scratch.clear();
                for (name, cell) in key {
                    scratch.push(if scratch.is_empty() { '{' } else { ',' });
                    json::write(Value::Text(name), scratch);
                    scratch.push(':');
                    json::write(row.get(*cell), scratch);
                }
                scratch.push('}');
                out.extend(scratch.as_bytes());
            }
        }
        if let Some(start) = self.start.and_then(|cell| millis(row.get(cell))) {
            out.extend(start.to_be_bytes());
        }
        true
    }
}

impl Encoder {
    /// A row's line, without its ending.
    fn record<'a>(&self, row: Row<'_>, line: &'a mut String) -> &'a [u8] {
        if self.keeps_late_keys() {
            self.members(row, line);
        } else {
            line.clear();
            for column in &self.columns {
                line.push_str(&column.lead.text);
                self.push_value(row.get(column.cell), line);
            }
            line.push_str(&self.end.text);
        }
        &line.as_bytes()[..line.len() - 1]
    }
}

fn millis(time: Value<'_>) -> Option<i64> {
    match time {
        Value::Timestamp(nanos) => Some(nanos.div_euclid(1_000_000)),
        _ => None,
    }
}

impl Messages {
    pub fn iter(&self) -> impl Iterator<Item = Message<'_>> {
        let part = |range: &Option<Range<usize>>| range.clone().map(|range| &self.bytes[range]);
        self.entries.iter().map(move |entry| Message {
            key: part(&entry.key),
            value: part(&entry.value),
            timestamp: entry.timestamp,
        })
    }
}
