//! Some messages of one partition, laid out as the lines of a file are, with a label for each line.

use std::ops::Range;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::{memchr, memchr_iter};
use parking_lot::Mutex;
use weir_ir::MessageField;
use weir_ir::program::PipelineId;

use super::Message;
use crate::engine::Newest;
use crate::row::PADDING;
use crate::source::flatten_json;
use crate::value::{Cell, Value};

const NANOS_IN_MILLISECOND: i64 = 1_000_000;

pub struct Parcel {
    pub partition: i32,
    /// Whole lines. Once sealed, padding follows.
    text: Vec<u8>,
    labels: Vec<Label>,
    keys: Vec<u8>,
    times: Times,
}

#[derive(Clone)]
struct Label {
    offset: i64,
    timestamp: Option<i64>,
    key: Option<Range<u32>>,
    /// This line, and those after it in its message.
    lines_left: u32,
    is_tombstone: bool,
}

/// The latest event times that a partition has shown to each pipeline.
#[derive(Clone, Default)]
pub(super) struct Times(Arc<Mutex<Vec<Newest>>>);

impl Times {
    pub fn newest(&self, pipeline: PipelineId) -> Option<i64> {
        let newest = self.0.lock().get(pipeline.0)?.first;
        (newest != i64::MIN).then_some(newest)
    }
}

impl Parcel {
    pub(super) fn new(partition: i32, times: Times) -> Self {
        Self {
            partition,
            text: Vec::new(),
            labels: Vec::new(),
            keys: Vec::new(),
            times,
        }
    }

    /// Returns how much larger that has made it.
    pub(super) fn push(&mut self, offset: i64, message: Message<'_>, may_be_json: bool) -> usize {
        let before = self.size();
        let value = message.value.unwrap_or_default();
        let lines = push_lines(value, may_be_json, &mut self.text);
        let key = message.key.map(|key| {
            let start = self.keys.len() as u32;
            self.keys.extend_from_slice(key);
            start..self.keys.len() as u32
        });
        self.labels
            .extend((1..=lines).rev().map(|lines_left| Label {
                offset,
                timestamp: message.timestamp,
                key: key.clone(),
                lines_left: lines_left as u32,
                is_tombstone: message.value.is_none(),
            }));
        self.size() - before
    }

    fn size(&self) -> usize {
        self.text.len() + self.keys.len()
    }

    pub(super) fn seal(&mut self) {
        self.text.extend_from_slice(&[0; PADDING]);
    }

    /// The lines, and then [`PADDING`] bytes.
    pub fn padded(&self) -> &[u8] {
        &self.text
    }

    pub fn text(&self) -> &[u8] {
        &self.text[..self.text.len() - PADDING]
    }

    /// That of the message which has this line. Lines count from 0.
    pub fn offset(&self, line: usize) -> i64 {
        self.labels[line].offset
    }

    pub fn is_tombstone(&self, line: usize) -> bool {
        self.labels[line].is_tombstone
    }

    /// Cuts `text`, which starts at `line`, where that line's message ends.
    pub fn rest_of_message<'a>(&self, line: usize, text: &'a str) -> &'a str {
        let later_lines = self.labels[line].lines_left as usize - 1;
        let end = memchr_iter(b'\n', text.as_bytes()).nth(later_lines);
        end.map_or(text, |end| &text[..=end])
    }

    /// A key that is not text is spelt in Base64, in `scratch`.
    pub fn field<'a>(
        &'a self,
        line: usize,
        field: MessageField,
        scratch: &'a mut String,
    ) -> Value<'a> {
        let label = &self.labels[line];
        match field {
            MessageField::Key => label.key.as_ref().map_or(Value::Null, |key| {
                let key = &self.keys[key.start as usize..key.end as usize];
                Value::Text(str::from_utf8(key).unwrap_or_else(|_| {
                    scratch.clear();
                    BASE64_STANDARD.encode_string(key, scratch);
                    scratch
                }))
            }),
            MessageField::Timestamp => (label.timestamp)
                .and_then(|millis| millis.checked_mul(NANOS_IN_MILLISECOND))
                .map_or(Value::Null, Value::Timestamp),
            MessageField::Partition => Value::Integer(self.partition.into()),
            MessageField::Offset => Value::Integer(label.offset),
            MessageField::IsTombstone => Value::Boolean(label.is_tombstone),
        }
    }

    /// For a kernel: `fields` for each line in turn. The cells point into `text`, which is padded.
    pub fn cells(&self, fields: &[MessageField], cells: &mut Vec<Cell>, text: &mut String) {
        cells.clear();
        text.clear();
        let scratch = &mut String::new();
        for line in 0..self.labels.len() {
            for &field in fields {
                cells.push(Cell::encode(self.field(line, field, scratch), |key| {
                    text.push_str(key);
                    (text.len() - key.len()) as u64
                }));
            }
        }
        text.extend(['\0'; PADDING]);
        for cell in cells.iter_mut() {
            if cell.tag == weir_ir::Kind::Text as u32 {
                cell.bits += text.as_ptr() as u64;
            }
        }
    }

    pub(crate) fn note_newest(&self, pipeline: PipelineId, newest: Newest) {
        let mut times = self.times.0.lock();
        if times.len() <= pipeline.0 {
            times.resize(pipeline.0 + 1, Newest::default());
        }
        times[pipeline.0].include(newest);
    }
}

/// Appends `value` as whole lines, and returns how many. JSON gets a line for each record.
pub(super) fn push_lines(value: &[u8], may_be_json: bool, text: &mut Vec<u8>) -> usize {
    let value = value.strip_suffix(b"\n").unwrap_or(value);
    let start = text.len();
    let is_one_line = memchr(b'\n', value).is_none();
    let is_usual = is_one_line && value.first() != Some(&b'[');
    if is_usual || !may_be_json || !flatten_json(value, text) {
        text.extend_from_slice(value);
    }
    if is_usual || text[start..].last() != Some(&b'\n') {
        text.push(b'\n');
    }
    match is_usual {
        true => 1,
        false => memchr_iter(b'\n', &text[start..]).count(),
    }
}
