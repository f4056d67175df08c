//! Reads each byte of a changing set of files once: from run to run, and as they are written.
//!
//! Rotation renames, copies, truncates and compresses files, so neither a name nor an inode says
//! what has been read. A [`Log`](ledger::Log) does: it is one run of content, known by its first
//! bytes and by those before the place that has been reached. One file at a time stands for it.
//!
//! Reading goes in *rounds*. A survey lists the files, and each that has changed is then read up to
//! the size that it had. The first round is the backlog. Under `--follow`, events start the rest.

mod extent;
mod handover;
mod ledger;
mod matching;
mod selection;
#[cfg(test)]
mod tests;
mod view;
mod watch;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use weir_ir::Source;

use super::{Block, Blocks, Next, Slot, Wait};
use crate::{Result, checkpoint};
pub use handover::{Handover, Stretch};
use ledger::Ledger;
use matching::{Begun, Matcher};
pub use selection::{Found, Selection};
use watch::{Cue, Watch};

/// A run that does not follow surveys so many times, if files keep changing places under it.
const MOST_SURVEYS: usize = 10;

pub struct Tracker {
    selection: Selection,
    matcher: Matcher,
    /// The files of the last survey, oldest first.
    listing: Vec<Found>,
    round: VecDeque<Found>,
    reading: Option<Found>,
    /// What the round has shown makes its listing stale.
    is_stale: bool,
    surveys: usize,
    has_strayed: Arc<AtomicBool>,
    /// Present if the files are followed.
    watch: Option<Watch>,
    has_caught_up: bool,
}

impl Tracker {
    /// `saved` is what [`Blocks::save`] gave in an earlier run, or empty.
    pub fn new(source: &Source, selection: Selection, follows: bool, saved: &[u8]) -> Result<Self> {
        let mut tracker = Self {
            selection,
            matcher: Matcher::new(source, Ledger::load(saved)?, follows),
            listing: Vec::new(),
            round: VecDeque::new(),
            reading: None,
            is_stale: false,
            surveys: 0,
            has_strayed: Arc::default(),
            watch: follows.then(Watch::new),
            has_caught_up: false,
        };
        tracker.survey()?;
        Ok(tracker)
    }

    fn survey(&mut self) -> Result<()> {
        (self.surveys, self.is_stale) = (self.surveys + 1, false);
        self.listing = match &mut self.watch {
            Some(watch) => watch.survey(&self.selection)?,
            None => self.selection.list()?,
        };
        self.round = self.matcher.plan(&self.listing)?.into();
        Ok(())
    }

    /// Drops the round, since a file is not what its survey saw.
    fn stray(&mut self) {
        self.has_strayed.store(true, Relaxed);
        self.round.clear();
        self.is_stale = true;
    }

    /// The next block of the round.
    fn read(&mut self, slot: &mut Slot<'_>) -> Result<Option<Block>> {
        loop {
            let begun = if let Some(file) = self.reading.take() {
                self.matcher.read(file, slot)?
            } else if let Some(file) = self.round.pop_front() {
                self.matcher.begin(file, self.has_caught_up)?
            } else {
                return Ok(None);
            };
            match begun {
                Begun::Reading(file, block) => {
                    self.reading = Some(file);
                    if block.is_some() {
                        return Ok(block);
                    }
                }
                Begun::Done(None) => {}
                Begun::Done(block) => return Ok(block),
                Begun::Changed => self.stray(),
            }
        }
    }

    /// Starts a round if anything has stirred, or else says when to ask again.
    fn look(&mut self) -> Result<Option<Wait>> {
        let Some(watch) = &mut self.watch else {
            return Ok(Some(Wait::default()));
        };
        match watch.cue() {
            Cue::Survey => self.survey()?,
            Cue::Written(places) => {
                let files = places.into_iter().map(|place| self.listing[place].again());
                match files.collect::<Option<Vec<_>>>() {
                    Some(files) => self.round = files.into(),
                    None => self.survey()?,
                }
            }
            Cue::Wait(wait) => return Ok(Some(wait.at_most(self.matcher.patience()))),
        }
        Ok(None)
    }
}

impl Blocks for Tracker {
    fn next(&mut self, slot: &mut Slot<'_>) -> Result<Next> {
        loop {
            if let Some(block) = self.read(slot)? {
                return Ok(Next::Block(block));
            }
            if self.is_stale && (self.watch.is_some() || self.surveys < MOST_SURVEYS) {
                self.survey()?;
                continue;
            }
            if let Some(block) = self.matcher.loose_end()? {
                return Ok(Next::Block(block));
            }
            if self.watch.is_none() {
                return Ok(Next::End);
            }
            // The run goes live between the backlog and whatever has come since.
            if !std::mem::replace(&mut self.has_caught_up, true) {
                return Ok(Next::Idle(Wait::default().at_most(Some(Duration::ZERO))));
            }
            if let Some(wait) = self.look()? {
                let block = self.matcher.settle(false);
                return Ok(block.map_or(Next::Idle(wait), Next::Block));
            }
        }
    }

    fn settle(&mut self) -> Option<Block> {
        self.matcher.settle(true)
    }

    fn again(&self) -> Option<Box<dyn Blocks>> {
        Some(Box::new(Self {
            selection: self.selection.clone(),
            matcher: self.matcher.fork(),
            listing: Vec::new(),
            round: self.round.clone(),
            reading: None,
            is_stale: false,
            surveys: MOST_SURVEYS,
            has_strayed: self.has_strayed.clone(),
            watch: None,
            has_caught_up: false,
        }))
    }

    fn has_strayed(&self) -> bool {
        self.has_strayed.load(Relaxed)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        checkpoint::encode(&self.matcher.ledger)
    }
}
