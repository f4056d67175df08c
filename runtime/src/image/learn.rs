//! Learns layouts once and for all. A binary cannot learn again, so it looks far beyond the heads.

use std::sync::Arc;

use weir_ir::Source;
use weir_ir::layout::Layout;
use weir_ir::program::{self, PipelineId, Program};

use crate::Result;
use crate::format::lossy;
use crate::row::PADDING;
use crate::source::{FileInfo, Framer, Input, Next, Reader, Ring};

const BLOCK_BYTES: usize = 256 << 10;
/// Shared evenly among the inputs that are read.
const MOST_BLOCKS: usize = 256;
const MOST_INPUTS: usize = 16;
/// Of the first block with a signature, and of each later one.
const FIRST_RECORDS: usize = 600;
const LATER_RECORDS: usize = 16;

/// A layout, and what it is for.
pub struct Learned {
    pub pipeline: PipelineId,
    pub signature: String,
    pub layout: Layout,
}

/// Records from all over a source's inputs, by signature.
#[derive(Default)]
pub struct Specimens(Vec<(Arc<FileInfo>, Vec<String>)>);

impl Specimens {
    /// Of a pipe, this takes what has already arrived.
    pub fn gather(source: &Source, inputs: Vec<Input>) -> Result<Self> {
        let stride = inputs.len().div_ceil(MOST_INPUTS).max(1);
        let blocks = MOST_BLOCKS / inputs.len().div_ceil(stride).max(1);
        let (ring, mut specimens) = (Ring::new(1, BLOCK_BYTES)?, Self::default());
        let (mut slot, mut spill) = (ring.lease(0), Vec::new());
        for input in inputs.into_iter().step_by(stride) {
            let (mut reader, mut framer) = (Reader::new(source, vec![input]), Framer::default());
            for _ in 0..blocks {
                let Next::Block(mut block) = reader.next(&mut slot)? else {
                    break;
                };
                block.fetch(&mut slot)?;
                let padded = framer.frame(&block, &mut slot, &mut spill).padded;
                specimens.add(&block.file, &lossy(&padded[..padded.len() - PADDING]));
            }
        }
        Ok(specimens)
    }

    fn add(&mut self, file: &Arc<FileInfo>, text: &str) {
        let lines = text.split_inclusive('\n').map(str::to_owned);
        match (self.0.iter_mut()).find(|(known, _)| known.signature == file.signature) {
            Some((_, records)) => records.extend(lines.take(LATER_RECORDS)),
            None => (self.0).push((file.clone(), lines.take(FIRST_RECORDS).collect())),
        }
    }

    /// The layouts for each scan of a program, given the specimens of each source.
    pub fn learn(by_source: &[Self], program: &Program) -> Vec<Learned> {
        let mut learned = Vec::new();
        for pipeline in program.pipeline_ids() {
            let program::Input::Source { source, fields, .. } = &program.pipeline(pipeline).input
            else {
                continue;
            };
            for (file, records) in &by_source[source.index()].0 {
                let records: Vec<_> = records.iter().map(String::as_str).collect();
                let exact = file.format.learn(fields, &records);
                let loose = file.format.learn_loosely(fields, &records);
                let loose = loose.filter(|loose| exact.as_ref() != Some(loose));
                learned.extend(exact.into_iter().chain(loose).map(|layout| Learned {
                    pipeline,
                    signature: file.signature.to_string(),
                    layout,
                }));
            }
        }
        learned
    }
}
