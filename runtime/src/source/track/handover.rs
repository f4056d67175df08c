//! Lets others read the start of a tracker's backlog in its stead.

use std::ops::Range;

use super::Tracker;
use super::ledger::{Ledger, TAIL_BYTES};
use super::matching::Begun;
use super::selection::Found;
use crate::source::input::{Handle, read_fully_at};
use crate::source::{Bookmark, Input};
use crate::{Error, Result, checkpoint};

/// The plain files that a backlog starts with, and what was known before any more was read.
#[derive(Default)]
pub struct Handover {
    pub stretches: Vec<Stretch>,
    ledger: Ledger,
}

/// What is unread of one file.
pub struct Stretch {
    file: Found,
    /// It starts at a record, and may end in the middle of one.
    pub bytes: Range<u64>,
    /// Whoever commits its records counts their lines here.
    pub bookmark: Bookmark,
}

impl Tracker {
    /// Asked before the first block.
    pub fn hand_over(&mut self) -> Result<Handover> {
        // Looking at a file can end another's last line. That is left to the usual reading.
        let (mut matcher, mut stretches) = (self.matcher.fork(), Vec::new());
        for file in &self.round {
            match matcher.begin(file.clone(), false)? {
                Begun::Done(None) => continue,
                Begun::Reading(..) => {}
                Begun::Done(Some(_)) | Begun::Changed => return Ok(Handover::default()),
            }
            let is_plain = matcher.release(file.key) && matches!(file.handle, Handle::Path(_));
            let Some(log) = matcher.ledger.log_of(file.key).filter(|_| is_plain) else {
                break;
            };
            let (bookmark, mut place) = (log.bookmark.clone(), log.bookmark.place());
            let Some(start) = log.given.checked_sub(place.carry.len() as u64) else {
                break;
            };
            if place.is_dropping {
                break;
            }
            place.carry.clear();
            drop(place);
            let stretch = Stretch {
                file: file.clone(),
                bytes: start..file.stamp.size,
                bookmark,
            };
            stretch.pass(start, &mut matcher.ledger)?;
            stretches.push(stretch);
        }
        let ledger = matcher.ledger.clone();
        self.matcher = matcher;
        Ok(Handover { stretches, ledger })
    }

    /// Leaves each stretch to others, up to its offset in `ends`.
    pub fn skip(&mut self, handover: &Handover, ends: &[u64]) -> Result<()> {
        handover.pass(ends, &mut self.matcher.ledger)
    }
}

impl Handover {
    /// The tracker's place, once each stretch has been committed up to its offset in `ends`.
    pub fn place(&self, ends: &[u64]) -> Result<Vec<u8>> {
        let mut ledger = self.ledger.clone();
        self.pass(ends, &mut ledger)?;
        checkpoint::encode(&ledger)
    }

    fn pass(&self, ends: &[u64], ledger: &mut Ledger) -> Result<()> {
        std::iter::zip(&self.stretches, ends).try_for_each(|(it, &end)| it.pass(end, ledger))
    }
}

impl Stretch {
    pub fn input(&self) -> Input {
        self.file.input()
    }

    /// Notes that all has been read up to `offset`, where a record ends.
    fn pass(&self, offset: u64, ledger: &mut Ledger) -> Result<()> {
        let Some(log) = ledger.log_of(self.file.key) else {
            return Ok(());
        };
        let mut tail = vec![0; offset.min(TAIL_BYTES as u64) as usize];
        let from = offset - tail.len() as u64;
        let read = (self.file.handle.open()).and_then(|it| read_fully_at(&it, &mut tail, from));
        read.map_err(Error::io(&self.file.name))?;
        (log.given, log.tail, log.has_loose_end) = (offset, tail, false);
        Ok(())
    }
}
