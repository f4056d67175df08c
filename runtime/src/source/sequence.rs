//! Inputs that are read one after another, each from its start to its end.

use std::collections::VecDeque;

use weir_ir::Source;

use super::open::Open;
use super::{Block, Blocks, FileInfo, Gauge, Input, Next, Slot, Wait, rotation};
use crate::Result;

/// While one compressed file is read, so many of those after it are inflated too.
const FILES_AHEAD: usize = 3;

pub(super) struct Sequence {
    source: Source,
    waiting: VecDeque<Input>,
    current: Option<Open>,
    /// That of the current input.
    gauge: Option<Gauge>,
}

impl Sequence {
    /// The files of a rotated set are read oldest first, and others in the order given.
    pub fn new(source: &Source, mut inputs: Vec<Input>) -> Self {
        rotation::oldest_first(&mut inputs, Input::name);
        Self {
            source: source.clone(),
            waiting: inputs.into(),
            current: None,
            gauge: None,
        }
    }

    fn open_next(&mut self) -> Result<Option<Open>> {
        let Some(mut input) = self.waiting.pop_front() else {
            return Ok(None);
        };
        let head = input.head(&self.source)?;
        if input.is_peeled {
            let next = self.waiting.iter_mut().take(FILES_AHEAD);
            for file in next.filter(|it| it.size().is_some()) {
                file.peel(&self.source)?;
            }
        }
        let info = FileInfo::detect(&input, &head, &self.source)?;
        self.gauge = input.gauge;
        Open::new(input.origin, info).map(Some)
    }
}

impl Blocks for Sequence {
    fn next(&mut self, slot: &mut Slot<'_>) -> Result<Next> {
        if self.current.is_none() {
            self.current = self.open_next()?;
        }
        let Some(open) = &mut self.current else {
            return Ok(Next::End);
        };
        Ok(match (open.next(slot)?, open.patience()) {
            (Next::Block(block), _) => {
                self.gauge.iter().for_each(|it| it.add(block.size()));
                self.current.take_if(|_| block.ends_file());
                Next::Block(block)
            }
            (Next::Idle(wait), Some(patience)) if !patience.is_zero() => Next::Idle(Wait {
                timeout: wait.timeout.or(Some(patience)),
                ..wait
            }),
            (idle, _) => open.settle().map_or(idle, Next::Block),
        })
    }

    fn settle(&mut self) -> Option<Block> {
        self.current.as_mut()?.settle()
    }

    fn again(&self) -> Option<Box<dyn Blocks>> {
        let waiting = self.waiting.iter().map(Input::again);
        Some(Box::new(Self {
            source: self.source.clone(),
            waiting: waiting.collect::<Option<_>>()?,
            current: None,
            gauge: None,
        }))
    }
}
