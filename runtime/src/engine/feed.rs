//! Numbers the steps of a run, and decides which source each one reads.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use weir_ir::SourceId;

use super::code::Code;
use super::supply::{Circumstances, Offer, Supply, Work};
use crate::Result;
use crate::checkpoint::Checkpoint;
use crate::source::{Input, Reader, Slot};
use crate::topic::Acknowledgement;

#[derive(Default)]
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
    /// Every source has been read as far as this run goes.
    Paused,
}

impl Feed {
    /// `inputs` are by source. A run that keeps state gives the checkpoint to go on from.
    pub fn new(
        code: &Code<'_>,
        inputs: Vec<Vec<Input>>,
        last: Option<&Checkpoint>,
    ) -> Result<Self> {
        let supply = |(index, inputs)| {
            let place = last.map(|it| it.place(index));
            Supply::new(code, SourceId(index as u32), inputs, place).transpose()
        };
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

    pub fn add(&mut self, supply: Supply) {
        self.supplies.push(supply);
    }

    pub fn remove(&mut self, source: SourceId) -> Option<Supply> {
        (self.supplies.extract_if(.., |supply| supply.id == source)).next()
    }

    /// Whether every source has been read as far as this run goes.
    pub fn is_spent(&self) -> bool {
        (self.supplies.iter()).all(|supply| supply.is_paused() || supply.has_ended())
    }

    /// Reads a lookup's source again, from these inputs.
    pub fn reopen(&mut self, code: &Code<'_>, source: SourceId, inputs: Vec<Input>) -> Result<()> {
        self.supplies.retain(|supply| supply.id != source);
        (self.supplies).extend(Supply::new(code, source, inputs, None)?);
        Ok(())
    }

    /// Turns the pause into the end of input.
    pub fn conclude(&mut self) {
        self.supplies.iter_mut().for_each(Supply::conclude);
    }

    /// What is to be called once the readers' places are in a durable checkpoint.
    pub fn acknowledgements(&mut self, code: &Code<'_>) -> Vec<Acknowledgement> {
        let saved = self
            .supplies
            .iter_mut()
            .filter(|it| !code.program.is_lookup_source(it.id));
        saved.filter_map(|it| it.reader.acknowledgement()).collect()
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
        let (mut caught_up, mut is_behind) = (None, false);
        for supply in self
            .supplies
            .iter_mut()
            .filter(|supply| supply.is_ready(code))
        {
            let offer = supply.offer(code, slot, circumstances)?;
            is_behind |= matches!(offer, Offer::Behind(_));
            match offer {
                Offer::Work(work) => return Ok(Claim::Work(work)),
                Offer::Unsettled => return Ok(Claim::Unsettled),
                Offer::Idle(wait) | Offer::Behind(wait) => {
                    let wait = wait.at_most(patience);
                    (is_idle, patience) = (true, wait.timeout);
                    descriptors.extend(wait.descriptor);
                }
                Offer::CaughtUp => caught_up = Some(supply),
                Offer::Paused => {}
            }
        }
        match caught_up.filter(|_| !is_behind) {
            Some(_) if !circumstances.is_settled => return Ok(Claim::Unsettled),
            Some(supply) => return Ok(Claim::Work(supply.catch_up(code))),
            None => {}
        }
        if !self.supplies.is_empty() && self.supplies.iter().all(Supply::is_paused) {
            return Ok(Claim::Paused);
        }
        // With nothing to read, steps go on so that the operators can give what they hold.
        Ok(if is_idle {
            Claim::Idle(descriptors, patience)
        } else {
            Claim::Work(Work::default())
        })
    }
}
