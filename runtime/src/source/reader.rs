//! Numbers the blocks of one source, wherever they come from.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use weir_ir::Source;
use weir_ir::program::PipelineId;

use super::sequence::Sequence;
use super::{Block, Input, Slot};
use crate::Result;
use crate::topic::Acknowledgement;

/// Gives the blocks of a source. It is used by one thread at a time.
pub trait Blocks: Send {
    /// Claims the next block. It is in `slot` now, or once it has been [fetched](Block::fetch).
    fn next(&mut self, slot: &mut Slot<'_>) -> Result<Next>;

    /// Called until it gives none, when the run is stopped: a block for each record that only
    /// silence would have ended.
    fn settle(&mut self) -> Option<Block> {
        None
    }

    /// A second reading of the blocks that are known to come, cut alike. Asked before the first.
    fn again(&self) -> Option<Box<dyn Blocks>> {
        None
    }

    /// Whether a file has changed so that this reading and the second may no longer be alike.
    fn has_strayed(&self) -> bool {
        false
    }

    /// What a later run needs to go on from here. Every block so far has been committed.
    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// What is to be called once that is in a durable checkpoint.
    fn acknowledgement(&mut self) -> Option<Acknowledgement> {
        None
    }

    /// Whether some of what was there at the start is still to come, though it has not arrived.
    fn is_behind(&self) -> bool {
        false
    }

    /// How far a scan's time has come in every part of the input, if it is `time` in the foremost.
    fn hold_back(&self, time: i64, _scan: PipelineId, _now: Instant) -> Option<i64> {
        Some(time)
    }
}

pub enum Next {
    Block(Block),
    /// Nothing has arrived.
    Idle(Wait),
    End,
}

/// When to ask again: once the descriptor is readable, or after so long.
#[derive(Clone, Default)]
pub struct Wait {
    pub descriptor: Option<Arc<OwnedFd>>,
    pub timeout: Option<Duration>,
}

impl Wait {
    pub fn at_most(self, timeout: Option<Duration>) -> Self {
        let timeout = self.timeout.into_iter().chain(timeout).min();
        Self { timeout, ..self }
    }
}

pub struct Reader {
    blocks: Box<dyn Blocks>,
    count: u64,
}

impl Reader {
    /// Reads each input once, from its start to its end.
    pub fn new(source: &Source, inputs: Vec<Input>) -> Self {
        Self::of(Sequence::new(source, inputs))
    }

    pub fn of(blocks: impl Blocks + 'static) -> Self {
        let blocks = Box::new(blocks);
        Self { blocks, count: 0 }
    }

    pub fn next(&mut self, slot: &mut Slot<'_>) -> Result<Next> {
        Ok(match self.blocks.next(slot)? {
            Next::Block(block) => Next::Block(self.numbered(block)),
            other => other,
        })
    }

    pub fn settle(&mut self) -> Option<Block> {
        self.blocks.settle().map(|block| self.numbered(block))
    }

    pub fn again(&self) -> Option<Self> {
        let blocks = self.blocks.again()?;
        Some(Self { blocks, count: 0 })
    }

    pub fn has_strayed(&self) -> bool {
        self.blocks.has_strayed()
    }

    pub fn save(&mut self) -> Result<Vec<u8>> {
        self.blocks.save()
    }

    pub fn acknowledgement(&mut self) -> Option<Acknowledgement> {
        self.blocks.acknowledgement()
    }

    pub fn is_behind(&self) -> bool {
        self.blocks.is_behind()
    }

    pub fn hold_back(&self, time: i64, scan: PipelineId, now: Instant) -> Option<i64> {
        self.blocks.hold_back(time, scan, now)
    }

    fn numbered(&mut self, block: Block) -> Block {
        let number = self.count;
        self.count += 1;
        Block { number, ..block }
    }
}
