//! Numbers the steps of a run, and decides which source each one reads.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use weir_ir::SourceId;

use super::code::Code;
use super::supply::{Circumstances, Offer, Supply, Work};
use crate::Result;
use crate::source::{Input, RING_POLL, Reader, Slot};

pub struct Feed {
    pub next_step: u64,
    /// Those that have not ended.
    supplies: Vec<Supply>,
}

pub enum Claim {
    Work(Work),
    /// Nothing has arrived. Claim again when one of these is readable, or after so long.
    Idle(Vec<Arc<OwnedFd>>, Option<Duration>),
    /// Claim again once every step so far has committed.
    Unsettled,
}

impl Feed {
    /// `inputs` are by source.
    pub fn new(code: &Code<'_>, inputs: Vec<Vec<Input>>) -> Result<Self> {
        let supply =
            |(index, inputs)| Supply::new(code, SourceId(index as u32), inputs).transpose();
        Ok(Self {
            next_step: 0,
            supplies: inputs
                .into_iter()
                .enumerate()
                .filter_map(supply)
                .collect::<Result<_>>()?,
        })
    }

    /// `readers` are by source. Time moves only when the host says so.
    pub fn hosted(code: &Code<'_>, readers: Vec<Reader>) -> Result<Self> {
        let supplies = (0..).map(SourceId).zip(readers);
        Ok(Self {
            next_step: 0,
            supplies: supplies
                .filter_map(|(id, reader)| Supply::hosted(code, id, reader).transpose())
                .collect::<Result<_>>()?,
        })
    }

    /// `None` if the source has ended, or nothing scans it.
    pub fn supply(&mut self, source: SourceId) -> Option<&mut Supply> {
        let mut supplies = self.supplies.iter_mut();
        supplies.find(|supply| supply.id == source && !supply.has_ended())
    }

    pub fn scout(&mut self, code: &Code<'_>) -> Result<()> {
        self.supplies
            .iter_mut()
            .try_for_each(|supply| supply.scout(code))
    }

    pub fn claim(
        &mut self,
        code: &Code<'_>,
        slot: &mut Slot<'_>,
        circumstances: Circumstances,
    ) -> Result<Claim> {
        self.supplies.retain(|supply| !supply.has_ended());
        self.supplies.sort_by_key(Supply::progress);
        let (mut descriptors, mut patience, mut is_idle) = (Vec::new(), None, false);
        for supply in self
            .supplies
            .iter_mut()
            .filter(|supply| supply.is_ready(code))
        {
            match supply.offer(code, slot, circumstances)? {
                Offer::Work(work) => return Ok(Claim::Work(work)),
                Offer::Unsettled => return Ok(Claim::Unsettled),
                Offer::Idle(descriptor, timeout) => {
                    is_idle = true;
                    let poll = descriptor.is_none().then_some(RING_POLL);
                    patience = [patience, timeout, poll].into_iter().flatten().min();
                    descriptors.extend(descriptor);
                }
            }
        }
        // With nothing to read, steps go on so that the operators can give what they hold.
        Ok(if is_idle {
            Claim::Idle(descriptors, patience)
        } else {
            Claim::Work(Work::default())
        })
    }
}
