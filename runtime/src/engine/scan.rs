//! Runs one pipeline over chunks: by the speculating kernel, and by the general decoder behind it.

use std::sync::Arc;

use weir_ir::program::PipelineId;
use weir_ir::{Field, MessageField};

use super::code::Code;
use super::speculation::Speculator;
use crate::format::{Decoded, Decoder};
use crate::kernel::{Bitmaps, Effects, Environment, Instance, Kernel, Rejection};
use crate::row::{Batch, Header};
use crate::source::{Chunk, FileInfo};
use crate::value::{Cell, Value};
use crate::{Error, Result};

/// Decoded rows are given to the general kernel in batches of this size, which stay in cache.
const DECODED_BYTES: usize = 16 << 10;
const EXAMPLES_PER_CHUNK: usize = 8;
const LONGEST_EXAMPLE: usize = 64 << 10;

/// One worker's means of running one pipeline over files of one signature.
pub struct Scanner {
    pipeline: PipelineId,
    speculator: Arc<Speculator>,
    fast: Option<(Arc<Kernel>, Instance)>,
    decoder: Box<dyn Decoder>,
    /// The fields that are not the decoder's to fill.
    hidden: Vec<(usize, Field)>,
    labels: Labels,
    decoded: Batch,
    general: Option<Instance>,
    /// When the current file last changed, and the environment that follows from that.
    modified: Option<i64>,
    environment: Arc<Environment>,
}

/// What the scan reads of a topic's messages, and that for each line of the current chunk.
#[derive(Default)]
struct Labels {
    fields: Vec<MessageField>,
    cells: Vec<Cell>,
    /// The cells point into this.
    text: String,
}

/// What a chunk held.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Tally {
    pub lines: u64,
    pub records: u64,
    pub speculated: u64,
}

impl Scanner {
    pub fn new(code: &Code<'_>, pipeline: PipelineId, file: &FileInfo) -> Self {
        let fields = code.program.pipeline(pipeline).fields();
        let is_hidden = |(_, field): &(usize, Field)| field.is_hidden();
        let of_message = |field: &Field| match field {
            Field::Message(field) => Some(*field),
            _ => None,
        };
        Self {
            pipeline,
            speculator: code.speculator(pipeline, &file.signature),
            fast: None,
            decoder: file.format.decoder(fields),
            hidden: fields
                .iter()
                .cloned()
                .enumerate()
                .filter(is_hidden)
                .collect(),
            labels: Labels {
                fields: fields.iter().filter_map(of_message).collect(),
                ..Labels::default()
            },
            decoded: Batch::default(),
            general: None,
            modified: file.modified,
            environment: code.environment_for(file.modified),
        }
    }

    pub fn scan(
        &mut self,
        code: &Code<'_>,
        chunk: &Chunk<'_>,
        bitmaps: &mut Bitmaps,
        effects: &mut Effects,
    ) -> Result<Tally> {
        if std::mem::replace(&mut self.modified, chunk.file.modified) != chunk.file.modified {
            self.environment = code.environment_for(self.modified);
            (self.fast, self.general) = (None, None);
        }
        let fields = code.program.pipeline(self.pipeline).fields();
        if let Some((kernel, marks)) = self.speculator.kernel(chunk, fields, code.compiler)? {
            bitmaps.require(chunk.bytes(), marks);
            if !self
                .fast
                .as_ref()
                .is_some_and(|(current, _)| Arc::ptr_eq(current, &kernel))
            {
                self.fast = Some((kernel.clone(), Instance::new(kernel, &self.environment)));
            }
        }
        self.labels.fill(chunk)?;
        let (text, mut at) = (chunk.text(), 0);
        let (mut tally, mut misses, mut examples) = (Tally::default(), 0, Vec::new());
        while at < text.len() {
            if let Some((_, fast)) = &mut self.fast {
                let labels = self.labels.onward(tally.lines as usize);
                let (stop, matched) = fast.scan(chunk, bitmaps, labels, at, effects)?;
                tally.speculated += matched;
                tally.lines += matched;
                at = stop;
                if at == text.len() {
                    break;
                }
            }
            let (record, decoded) = self.decode(chunk, at, tally.lines as usize, fields.len());
            // `count` goes byte by byte through the end of a record, which is most of a short one.
            memchr::memchr_iter(b'\n', record.as_bytes()).for_each(|_| tally.lines += 1);
            tally.records += u64::from(decoded != Decoded::Blank);
            match decoded {
                Decoded::Row => {
                    misses += 1;
                    if self.fast.is_some()
                        && examples.len() < EXAMPLES_PER_CHUNK
                        && record.len() <= LONGEST_EXAMPLE
                    {
                        examples.push(record);
                    }
                }
                Decoded::Bad(reason) => {
                    effects.rejections.push(Rejection {
                        position: chunk.base + at as u64,
                        reason,
                        kept: false,
                    });
                }
                Decoded::Blank => {}
            }
            at += record.len();
            // Rows must leave in order, so these go before the other kernel runs again.
            if self.fast.is_some() || self.decoded.size() >= DECODED_BYTES || at == text.len() {
                self.run_decoded(code, effects)?;
            }
        }
        if let Some((kernel, _)) = &self.fast {
            self.speculator.note_trial(kernel, tally.speculated, misses);
        }
        if misses > 0 {
            self.speculator.note_misses(misses, &examples);
        }
        if let Some(parcel) = chunk.parcel {
            parcel.note_newest(self.pipeline, effects.newest);
        }
        tally.records += tally.speculated;
        Ok(tally)
    }

    /// Decodes the record at offset `at`, which is on `line`, and returns its text.
    fn decode<'a>(
        &mut self,
        chunk: &Chunk<'a>,
        at: usize,
        line: usize,
        columns: usize,
    ) -> (&'a str, Decoded) {
        let (mut row, text) = (self.decoded.build(columns), &chunk.text()[at..]);
        let (len, decoded) = match chunk.parcel {
            None => self.decoder.decode(text, &mut row),
            Some(parcel) if !parcel.is_tombstone(line) => {
                (self.decoder).decode(parcel.rest_of_message(line, text), &mut row)
            }
            Some(_) if self.labels.fields.contains(&MessageField::IsTombstone) => (1, Decoded::Row),
            Some(_) => (1, Decoded::Blank),
        };
        let record = &text[..len];
        if decoded == Decoded::Row {
            let scratch = &mut String::new();
            for (column, field) in &self.hidden {
                let value = match (field, chunk.parcel) {
                    (Field::Message(field), Some(parcel)) => parcel.field(line, *field, scratch),
                    (Field::File, _) => Value::Text(chunk.file.name()),
                    _ => Value::Text(without_ending(record)),
                };
                row.set(*column, value);
            }
            row.finish(Header::new(0, chunk.base + at as u64));
        }
        (record, decoded)
    }

    fn run_decoded(&mut self, code: &Code<'_>, effects: &mut Effects) -> Result<()> {
        if !self.decoded.is_empty() {
            let general = match &mut self.general {
                Some(general) => general,
                none => none.insert(Instance::new(
                    code.kernel(self.pipeline)?,
                    &self.environment,
                )),
            };
            general.run_rows(&mut self.decoded, effects)?;
            self.decoded.clear();
        }
        Ok(())
    }

    /// The text of the record at offset `at`, which may be several lines.
    pub fn record_at<'a>(
        &mut self,
        code: &Code<'_>,
        chunk: &Chunk<'a>,
        at: usize,
        line: usize,
    ) -> &'a str {
        let (record, _) = self.decode(
            chunk,
            at,
            line,
            code.program.pipeline(self.pipeline).fields().len(),
        );
        self.decoded.clear();
        without_ending(record)
    }
}

impl Labels {
    fn fill(&mut self, chunk: &Chunk<'_>) -> Result<()> {
        if !self.fields.is_empty() {
            let no_topic = || Error::Internal("a topic's query was given a file".into());
            let parcel = chunk.parcel.ok_or_else(no_topic)?;
            parcel.cells(&self.fields, &mut self.cells, &mut self.text);
        }
        Ok(())
    }

    fn onward(&self, line: usize) -> &[Cell] {
        &self.cells[line * self.fields.len()..]
    }
}

fn without_ending(record: &str) -> &str {
    let line = record.strip_suffix('\n').unwrap_or(record);
    line.strip_suffix('\r').unwrap_or(line)
}
