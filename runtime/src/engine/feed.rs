//! Numbers the steps of a run, and decides what each one reads.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use weir_ir::SourceId;
use weir_ir::program::{Input as PipelineInput, PipelineId};

use super::run::Code;
use super::scout::Forecast;
use crate::Result;
use crate::operator::END;
use crate::source::{Block, Input, Next, Reader, Slot};

pub struct Feed {
    pub next_step: u64,
    sources: Vec<Supply>,
    forecasts: HashMap<PipelineId, Forecast>,
}

struct Supply {
    id: SourceId,
    scans: Vec<PipelineId>,
    reader: Reader,
    /// The inputs once more, if they are all files and have not been scouted yet.
    unscouted: Option<Vec<Input>>,
    /// The least watermark of its scans.
    watermark: i64,
    /// The step that last read it.
    last_read: u64,
}

/// What a step does before it visits the operators.
#[derive(Default)]
pub struct Work {
    pub block: Option<(SourceId, Block)>,
    /// What the step can promise of the scans' later rows.
    pub watermarks: Vec<(PipelineId, i64)>,
}

pub enum Claim {
    Work(Work),
    /// Nothing has arrived. One of these becomes readable when something does.
    Idle(Vec<Arc<OwnedFd>>),
    /// Every source has ended.
    Exhausted,
}

impl Feed {
    /// `inputs` are by source.
    pub fn new(code: &Code<'_>, inputs: Vec<Vec<Input>>) -> Self {
        let supply = |(index, inputs): (usize, Vec<Input>)| {
            let id = SourceId(index as u32);
            Supply {
                id,
                scans: code.program.scans_of(id).collect(),
                unscouted: inputs.iter().map(Input::again).collect(),
                reader: Reader::new(&code.program.sources[index], inputs),
                watermark: i64::MIN,
                last_read: 0,
            }
        };
        let sources = inputs
            .into_iter()
            .enumerate()
            .map(supply)
            .filter(|source| !source.scans.is_empty());
        Self {
            next_step: 0,
            sources: sources.collect(),
            forecasts: HashMap::new(),
        }
    }

    /// Gives every clock over files a watermark from now on.
    pub fn scout(&mut self, code: &Code<'_>) -> Result<()> {
        for source in &mut self.sources {
            let Some(inputs) = source.unscouted.take() else {
                continue;
            };
            for &scan in &source.scans {
                if let PipelineInput::Source {
                    scout: Some(scout), ..
                } = code.program.pipeline(scan).input
                {
                    let inputs = inputs.iter().filter_map(Input::again).collect();
                    self.forecasts
                        .insert(scan, Forecast::make(code, source.id, scout, inputs)?);
                }
            }
        }
        Ok(())
    }

    /// Reads the source that is furthest behind in time, so that no operator waits long for it.
    pub fn claim(&mut self, code: &Code<'_>, slot: &mut Slot<'_>) -> Result<Claim> {
        self.sources
            .sort_by_key(|source| (source.watermark, source.last_read));
        let mut idle = Vec::new();
        for (index, source) in self.sources.iter_mut().enumerate() {
            match if code.is_stopped() {
                Next::End
            } else {
                source.reader.next(slot)?
            } {
                Next::Idle(descriptor) => idle.extend(descriptor),
                Next::End => {
                    let watermarks = self
                        .sources
                        .remove(index)
                        .scans
                        .into_iter()
                        .map(|scan| (scan, END))
                        .collect();
                    return Ok(Claim::Work(Work {
                        block: None,
                        watermarks,
                    }));
                }
                Next::Block(block) => {
                    let forecast =
                        |&scan| Some((scan, self.forecasts.get(&scan)?.after(block.number)));
                    let watermarks: Vec<_> = source.scans.iter().filter_map(forecast).collect();
                    source.watermark = watermarks
                        .iter()
                        .map(|pair| pair.1)
                        .min()
                        .unwrap_or(i64::MIN);
                    source.last_read = self.next_step;
                    return Ok(Claim::Work(Work {
                        block: Some((source.id, block)),
                        watermarks,
                    }));
                }
            }
        }
        Ok(if self.sources.is_empty() {
            Claim::Exhausted
        } else {
            Claim::Idle(idle)
        })
    }
}
