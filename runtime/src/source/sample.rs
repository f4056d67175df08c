//! Looks at a source before it is run: at the heads of its inputs, or all through for a name.

use std::collections::HashSet;

use weir_ir::layout::Layout;
use weir_ir::{Field, Schema, SchemaColumn, Source};

use super::stream::HEAD_BYTES;
use super::{FileInfo, Framer, Input, Next, Reader, Ring, rotation};
use crate::Result;
use crate::format::{lossy, merge_schemas};
use crate::row::PADDING;
use crate::time::Calendar;

/// So many of a source's inputs are sampled at even steps, and up to so many more for being the
/// first of their kind, which may have another format.
const SAMPLED_INPUTS: usize = 8;
const SAMPLED_KINDS: usize = 32;

/// The first records of some of a source's inputs.
pub struct Sample {
    heads: Vec<(FileInfo, String)>,
    modified: Option<i64>,
    /// A pipe paused before it had filled its head.
    is_live: bool,
}

impl Sample {
    pub fn take(source: &Source, inputs: &mut [Input]) -> Result<Self> {
        Self::of(source, inputs, false)
    }

    /// As [`Self::take`], for files that are still being written: half a line shows nothing.
    pub fn take_growing(source: &Source, inputs: &mut [Input]) -> Result<Self> {
        Self::of(source, inputs, true)
    }

    fn of(source: &Source, inputs: &mut [Input], is_growing: bool) -> Result<Self> {
        let modified = inputs.iter().filter_map(Input::modified).max();
        let candidates: Vec<_> = inputs
            .iter_mut()
            .filter(|input| input.size() != Some(0))
            .collect();
        let stride = candidates.len().div_ceil(SAMPLED_INPUTS).max(1);
        let (mut heads, mut kinds, mut is_live) = (Vec::new(), HashSet::new(), false);
        for (index, input) in candidates.into_iter().enumerate() {
            let is_new_kind = kinds.len() < SAMPLED_KINDS && kinds.insert(kind(input.name()));
            if !is_new_kind && index % stride != 0 {
                continue;
            }
            let mut head = input.glimpse(source)?;
            if is_growing && head.complete && input.size().is_some() {
                let whole = memchr::memrchr(b'\n', &head.bytes).map_or(0, |at| at + 1);
                head.bytes.truncate(whole);
            }
            is_live |= input.size().is_none() && !head.complete && head.bytes.len() < HEAD_BYTES;
            let info = FileInfo::detect(input, &head, source)?;
            let records = &head.bytes[info.skipped_bytes..];
            let whole = if head.complete {
                records.len()
            } else {
                info.format.frame(records)
            };
            let mut text = lossy(&records[..whole]).into_owned();
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            if !head.bytes.is_empty() {
                heads.push((info, text));
            }
        }
        Ok(Self {
            heads,
            modified,
            is_live,
        })
    }

    /// When the newest of the source's files last changed, in nanoseconds from the epoch.
    pub fn modified(&self) -> Option<i64> {
        self.modified
    }

    /// Whether the source has no bytes at all.
    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    pub fn has_records(&self) -> bool {
        self.heads.iter().any(|(_, text)| !text.trim().is_empty())
    }

    /// The names of the formats seen, each once.
    pub fn formats(&self) -> Vec<&'static str> {
        let mut names: Vec<_> = self
            .heads
            .iter()
            .map(|(info, _)| info.format.name())
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    pub fn schema(&self, calendar: &Calendar) -> Schema {
        let schemas: Vec<_> = self
            .heads
            .iter()
            .map(|(info, text)| info.format.survey(text, calendar))
            .collect();
        Schema {
            is_live: self.is_live,
            ..merge_schemas(&schemas)
        }
    }

    /// The layout that a scan of `fields` would learn from the first input.
    pub fn layout(&self, fields: &[Field]) -> Option<Layout> {
        let (info, text) = self.heads.first()?;
        info.format
            .learn(fields, &text.split_inclusive('\n').collect::<Vec<_>>())
    }
}

/// Files whose names differ only in their numbers are taken to be alike.
fn kind(name: &str) -> String {
    rotation::set_of(name).replace(|it: char| it.is_ascii_digit(), "")
}

/// Reads the files among `inputs` until one has a value at `path`.
pub fn search(
    source: &Source,
    inputs: &[Input],
    path: &[String],
    calendar: &Calendar,
) -> Result<Option<SchemaColumn>> {
    let mut reader = Reader::new(source, inputs.iter().filter_map(Input::again).collect());
    let (ring, mut framer, mut spill) = (Ring::new(1, 256 << 10)?, Framer::default(), Vec::new());
    let mut slot = ring.lease(0);
    while let Next::Block(mut block) = reader.next(&mut slot)? {
        block.fetch(&mut slot)?;
        let padded = framer.frame(&block, &mut slot, &mut spill).padded;
        let bytes = &padded[..padded.len() - PADDING];
        let text = lossy(bytes);
        if let Some(column) = block.file.format.find(&text, path, calendar) {
            return Ok(Some(column));
        }
    }
    Ok(None)
}
