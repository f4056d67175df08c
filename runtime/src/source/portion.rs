//! The pieces of a source's files that one node of a cluster reads.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use weir_ir::Source;

use super::open::Open;
use super::sequence::Sequence;
use super::{Block, Blocks, Cutter, Input, Next, Slot};
use crate::Result;

/// Where a block stands among the blocks that all the nodes read of a source.
#[derive(Clone, Copy, Debug)]
pub struct Rank {
    /// Which of the files that were dealt out it is of, if any.
    pub file: Option<usize>,
    /// If it starts a piece, how many positions come before that.
    pub base: Option<u64>,
    /// The base of this node's next piece, if there is one.
    pub next: Option<u64>,
}

#[derive(Clone)]
pub struct Piece {
    pub file: usize,
    pub base: u64,
    /// Unless it is the whole file.
    pub part: Option<(Arc<Cutter>, Range<u64>)>,
    pub starts_file: bool,
}

/// What this node alone reads, after all the pieces.
pub struct Remainder {
    pub blocks: Box<dyn Blocks>,
    pub base: u64,
}

pub struct Portion {
    pieces: VecDeque<Piece>,
    /// Reads the pieces that are whole files.
    wholes: Box<dyn Blocks>,
    /// The file of the piece that has been begun, and how to read it if it is a part.
    current: Option<(usize, Option<Open>)>,
    /// That piece's, until its first block.
    base: Option<u64>,
    remainder: Option<Box<dyn Blocks>>,
    /// Until the remainder has been begun.
    remainder_base: Option<u64>,
    /// What a checkpoint is to hold instead of the remainder's place, while pieces are unread.
    place: Arc<Mutex<Option<Vec<u8>>>>,
}

impl Portion {
    /// `wholes` has the input of each piece that is a whole file.
    pub fn new(
        source: &Source,
        pieces: Vec<Piece>,
        wholes: Vec<Input>,
        remainder: Option<Remainder>,
        place: Arc<Mutex<Option<Vec<u8>>>>,
    ) -> Self {
        Self {
            wholes: Box::new(Sequence::new(source, wholes)),
            pieces: pieces.into(),
            current: None,
            base: None,
            remainder_base: remainder.as_ref().map(|it| it.base),
            remainder: remainder.map(|it| it.blocks),
            place,
        }
    }

    /// The base of the next piece to be begun.
    pub fn upcoming(&self) -> Option<u64> {
        (self.pieces.front().map(|piece| piece.base)).or(self.remainder_base)
    }

    /// Starts on the next piece, if there is one, and returns its base.
    fn begin(&mut self) -> Result<Option<u64>> {
        let Some(piece) = self.pieces.pop_front() else {
            return Ok(None);
        };
        let open = |(cutter, range): (Arc<Cutter>, _)| cutter.open(range, piece.starts_file);
        let open = piece.part.map(open).transpose()?;
        self.current = Some((piece.file, open));
        Ok(Some(piece.base))
    }
}

impl Blocks for Portion {
    fn next(&mut self, slot: &mut Slot<'_>) -> Result<Next> {
        if self.current.is_none() {
            self.base = self.begin()?;
        }
        let file = self.current.as_ref().map(|current| current.0);
        let next = match (&mut self.current, &mut self.remainder) {
            (Some((_, Some(open))), _) => open.next(slot)?,
            (Some((_, None)), _) => self.wholes.next(slot)?,
            (None, Some(remainder)) => remainder.next(slot)?,
            (None, None) => Next::End,
        };
        let Next::Block(mut block) = next else {
            return Ok(next);
        };
        let base = file.map_or_else(|| self.remainder_base.take(), |_| self.base.take());
        self.current.take_if(|_| block.ends_file());
        let next = self.upcoming();
        block.rank = Some(Rank { file, base, next });
        Ok(Next::Block(block))
    }

    fn settle(&mut self) -> Option<Block> {
        self.remainder.as_mut()?.settle()
    }

    fn again(&self) -> Option<Box<dyn Blocks>> {
        let remainder = match &self.remainder {
            Some(remainder) => Some(remainder.again()?),
            None => None,
        };
        Some(Box::new(Self {
            pieces: self.pieces.clone(),
            wholes: self.wholes.again()?,
            current: None,
            base: None,
            remainder,
            remainder_base: self.remainder_base,
            place: Arc::default(),
        }))
    }

    fn has_strayed(&self) -> bool {
        self.remainder.as_ref().is_some_and(|it| it.has_strayed())
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        match (self.place.lock().clone(), &mut self.remainder) {
            (Some(place), _) => Ok(place),
            (None, Some(remainder)) => remainder.save(),
            (None, None) => Ok(Vec::new()),
        }
    }
}
