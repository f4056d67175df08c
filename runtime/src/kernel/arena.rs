//! Text that stays at one address, with padding behind it, until it is all dropped together.

use crate::row::PADDING;
use crate::value::{Cell, Value};

const FIRST_BLOCK: usize = 1 << 10;
const LARGEST_BLOCK: usize = 1 << 20;

#[derive(Debug, Default)]
pub struct Arena {
    /// Never pushed past their capacity, so they never move. Only the last has room.
    blocks: Vec<Vec<u8>>,
    bytes: usize,
    used: usize,
}

impl Arena {
    /// Copies `text`, and returns the address of the copy.
    #[inline]
    pub fn keep(&mut self, text: &str) -> u64 {
        self.used += text.len();
        let needed = text.len() + PADDING;
        let block = match self.blocks.last_mut() {
            Some(block) if block.capacity() - block.len() >= needed => block,
            _ => {
                let size = self.bytes.clamp(FIRST_BLOCK, LARGEST_BLOCK).max(needed);
                self.bytes += size;
                self.blocks.push_mut(Vec::with_capacity(size))
            }
        };
        let address = block.as_ptr() as u64 + block.len() as u64;
        block.extend_from_slice(text.as_bytes());
        address
    }

    #[inline]
    pub fn cell(&mut self, value: Value<'_>) -> Cell {
        Cell::encode(value, |text| self.keep(text))
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The length of all the text.
    pub fn used(&self) -> usize {
        self.used
    }

    /// Drops all the text, but keeps a block to use again.
    #[inline]
    pub fn clear(&mut self) {
        if std::mem::take(&mut self.used) == 0 {
            return;
        }
        let kept = self
            .blocks
            .pop()
            .filter(|block| block.capacity() <= LARGEST_BLOCK);
        self.bytes = kept.as_ref().map_or(0, Vec::capacity);
        self.blocks.clear();
        self.blocks.extend(kept);
        self.blocks.iter_mut().for_each(Vec::clear);
    }
}
