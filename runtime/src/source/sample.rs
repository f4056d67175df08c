//! Looks at a source before it is run: at the heads of its inputs, or all through for a name.

use weir_ir::layout::Layout;
use weir_ir::{Field, Schema, SchemaColumn, Source};

use super::{FileInfo, Framer, Input, Next, Reader, Ring};
use crate::Result;
use crate::format::merge_schemas;
use crate::row::PADDING;
use crate::time::Calendar;

/// How many of a source's inputs are sampled.
const SAMPLED_INPUTS: usize = 8;

/// The first records of some of a source's inputs.
pub struct Sample {
    heads: Vec<(FileInfo, String)>,
}

impl Sample {
    pub fn take(source: &Source, inputs: &mut [Input]) -> Result<Self> {
        let mut candidates: Vec<_> = inputs
            .iter_mut()
            .filter(|input| input.size() != Some(0))
            .collect();
        let stride = candidates.len().div_ceil(SAMPLED_INPUTS).max(1);
        let mut heads = Vec::new();
        for input in candidates.iter_mut().step_by(stride) {
            let head = input.head()?;
            let info = FileInfo::detect(input.name(), &head, source)?;
            let records = &head.bytes[info.skipped_bytes..];
            let whole = if head.complete {
                records.len()
            } else {
                info.format.frame(records)
            };
            let mut text = String::from_utf8_lossy(&records[..whole]).into_owned();
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            if !head.bytes.is_empty() {
                heads.push((info, text));
            }
        }
        Ok(Self { heads })
    }

    /// Whether the source has no bytes at all.
    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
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
        merge_schemas(&schemas)
    }

    /// The layout that a scan of `fields` would learn from the first input.
    pub fn layout(&self, fields: &[Field]) -> Option<Layout> {
        let (info, text) = self.heads.first()?;
        info.format
            .learn(fields, &text.split_inclusive('\n').collect::<Vec<_>>())
    }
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
        let text = simdutf8::basic::from_utf8(bytes)
            .map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        if let Some(column) = block.file.format.find(&text, path, calendar) {
            return Ok(Some(column));
        }
    }
    Ok(None)
}
