//! Turns a source's blocks, in order, into runs of whole records.

use memchr::memchr;

use super::bookmark::Place;
use super::portion::Rank;
use super::{Block, Ending, Slot};
use crate::row::{PADDING, Position};

pub const LONGEST_RECORD: usize = 64 << 20;

/// How much of an overlong record is kept to show.
const SHOWN: usize = 200;

/// Set in the positions of records, and in no position that an operator makes up.
const FROM_SOURCE: Position = 1 << 63;

#[derive(Default)]
pub struct Framer {
    /// How many positions have been given out.
    pub positions: u64,
}

pub struct Framed<'a> {
    /// Whole records, perhaps none, and then [`PADDING`] bytes.
    pub padded: &'a [u8],
    /// The start of the line before them, if that was too long to be a record.
    pub overlong: Option<String>,
    /// The position of the first byte.
    pub base: Position,
    /// How many bytes are held back, as the start of a record.
    pub held: usize,
}

impl Framer {
    /// Gives out so many positions, and returns the first.
    pub fn reserve(&mut self, count: usize) -> Position {
        let first = FROM_SOURCE | self.positions;
        self.positions += count as u64;
        first
    }

    /// Inlined, this would test the fields of an absent rank, which valgrind reports.
    #[inline(never)]
    fn move_to(&mut self, rank: &Rank) {
        self.positions = rank.base.unwrap_or(self.positions);
    }

    /// `spill` takes the records instead of the slot when one of them is too long for that.
    pub fn frame<'a>(
        &mut self,
        block: &'a Block,
        slot: &'a mut Slot<'_>,
        spill: &'a mut Vec<u8>,
    ) -> Framed<'a> {
        if let Some(rank) = &block.rank {
            self.move_to(rank);
        }
        let mut place = block.bookmark.place();
        let (padded, overlong) = match &block.parcel {
            Some(parcel) => (parcel.padded(), None),
            None => place.join(block, slot, spill),
        };
        Framed {
            padded,
            overlong,
            // A byte that is not UTF-8 is repaired with three.
            base: self.reserve(3 * (padded.len() - PADDING)),
            held: place.carry.len(),
        }
    }
}

impl Place {
    /// The whole records that `block` completes, and the start of an overlong line before them.
    fn join<'a>(
        &mut self,
        block: &Block,
        slot: &'a mut Slot<'_>,
        spill: &'a mut Vec<u8>,
    ) -> (&'a [u8], Option<String>) {
        let fresh = &slot.block()[..block.size()];
        let line_end = || memchr(b'\n', fresh).map(|at| at + 1);
        let (mut dropped, mut overlong) = (0, None);
        if self.carry.len() + fresh.len() > LONGEST_RECORD {
            let line = memchr(b'\n', &self.carry).map(|at| at + 1);
            if line.is_some()
                || self.carry.len() + line_end().unwrap_or(fresh.len() + 1) > LONGEST_RECORD + 1
            {
                overlong = Some(
                    String::from_utf8_lossy(&self.carry[..SHOWN.min(self.carry.len())])
                        .into_owned(),
                );
                self.carry.drain(..line.unwrap_or(self.carry.len()));
                self.is_dropping = line.is_none();
            }
            self.retry_at = 0;
        }
        if self.is_dropping {
            dropped = line_end().unwrap_or(fresh.len());
            self.is_dropping = line_end().is_none() && !block.ends_file();
        }
        let (len, fresh_len) = (self.carry.len() + block.size() - dropped, block.size());
        if dropped == 0 && slot.prefixed(&self.carry).is_some() {
            let bytes = slot.prefixed(&self.carry).expect("there is room");
            let padded = self.cut(block, bytes, len);
            return (padded, overlong);
        }
        let fresh = &slot.block()[dropped..fresh_len];
        self.carry.extend_from_slice(fresh);
        // Looking again only at each doubling keeps a long record linear.
        let may_end =
            fresh.contains(&b'\n') && (len >= self.retry_at || fresh_len < slot.block().len());
        if !may_end && block.ending == Ending::More {
            return (&[0; PADDING], overlong);
        }
        *spill = std::mem::take(&mut self.carry);
        spill.resize(len + 1 + PADDING, 0);
        let padded = self.cut(block, spill, len);
        self.retry_at = 2 * self.carry.len();
        (padded, overlong)
    }

    /// Keeps the unfinished record of `bytes[..len]`, and returns the others with their padding.
    fn cut<'a>(&mut self, block: &Block, bytes: &'a mut [u8], len: usize) -> &'a [u8] {
        self.carry.clear();
        let is_cut = bytes[..len].last().is_some_and(|&last| last != b'\n');
        bytes[len] = b'\n';
        let whole = match block.ending {
            Ending::File => len + usize::from(is_cut),
            Ending::Silence if !is_cut => len,
            // Half a line may be enough to show that it starts the next record.
            Ending::Silence => block.file.format.frame(&bytes[..=len]).min(len),
            Ending::More => block.file.format.frame(&bytes[..len]),
        };
        self.carry.extend_from_slice(&bytes[whole.min(len)..len]);
        &bytes[..whole + PADDING]
    }
}
