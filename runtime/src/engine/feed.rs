//! Numbers the steps of a run, and decides which source each one reads.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use weir_ir::SourceId;

use super::code::Code;
use super::supply::{Circumstances, Offer, Supply, Work};
use crate::Result;
use crate::source::{Input, Slot};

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
        let (mut descriptors, mut timeouts, mut is_idle) = (Vec::new(), Vec::new(), false);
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
                    descriptors.extend(descriptor);
                    timeouts.extend(timeout);
                }
            }
        }
        // With nothing to read, steps go on so that the operators can give what they hold.
        Ok(if is_idle {
            Claim::Idle(descriptors, timeouts.into_iter().min())
        } else {
            Claim::Work(Work::default())
        })
    }
}
