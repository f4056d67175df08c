//! Turns a source's blocks, in order, into runs of whole records.

use memchr::memchr;

use super::{Block, Slot};
use crate::row::{PADDING, Position};

pub const LONGEST_RECORD: usize = 64 << 20;

/// How much of an overlong record is kept to show.
const SHOWN: usize = 200;

/// Set in the positions of records, and in no position that an operator makes up.
const FROM_SOURCE: Position = 1 << 63;

#[derive(Default)]
pub struct Framer {
    /// How many positions have been given out.
    positions: u64,
    /// The start of a record that the last block cut.
    carry: Vec<u8>,
    /// The length that `carry` must reach before it is worth framing again.
    retry_at: usize,
    /// The rest of an overlong line is being dropped.
    dropping: bool,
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

    fn framed<'a>(&mut self, padded: &'a [u8], overlong: Option<String>) -> Framed<'a> {
        // A byte that is not UTF-8 is repaired with three.
        let base = self.reserve(3 * (padded.len() - PADDING));
        Framed {
            padded,
            overlong,
            base,
            held: self.carry.len(),
        }
    }

    /// `spill` takes the records instead of the slot when one of them is too long for that.
    pub fn frame<'a>(
        &mut self,
        block: &Block,
        slot: &'a mut Slot<'_>,
        spill: &'a mut Vec<u8>,
    ) -> Framed<'a> {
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
                self.dropping = line.is_none();
            }
            self.retry_at = 0;
        }
        if self.dropping {
            dropped = line_end().unwrap_or(fresh.len());
            self.dropping = line_end().is_none() && !block.ends_file;
        }
        let (len, fresh_len) = (self.carry.len() + block.size() - dropped, block.size());
        if dropped == 0 && slot.prefixed(&self.carry).is_some() {
            let bytes = slot.prefixed(&self.carry).expect("there is room");
            let padded = self.cut(block, bytes, len);
            return self.framed(padded, overlong);
        }
        let fresh = &slot.block()[dropped..fresh_len];
        self.carry.extend_from_slice(fresh);
        // Looking again only at each doubling keeps a long record linear.
        let may_end =
            fresh.contains(&b'\n') && (len >= self.retry_at || fresh_len < slot.block().len());
        if !may_end && !block.ends_file {
            return self.framed(&[0; PADDING], overlong);
        }
        *spill = std::mem::take(&mut self.carry);
        spill.resize(len + 1 + PADDING, 0);
        let padded = self.cut(block, spill, len);
        self.retry_at = 2 * self.carry.len();
        self.framed(padded, overlong)
    }

    /// Keeps the unfinished record of `bytes[..len]`, and returns the others with their padding.
    fn cut<'a>(&mut self, block: &Block, bytes: &'a mut [u8], len: usize) -> &'a [u8] {
        self.carry.clear();
        let whole = if block.ends_file {
            bytes[len] = b'\n';
            len + usize::from(bytes[..len].last().is_some_and(|&last| last != b'\n'))
        } else {
            block.file.format.frame(&bytes[..len])
        };
        self.carry.extend_from_slice(&bytes[whole.min(len)..len]);
        &bytes[..whole + PADDING]
    }
}
