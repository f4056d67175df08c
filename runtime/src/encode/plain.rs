//! The quick path for text that needs no escaping: checked and copied 32 bytes at a time.

use wide::u8x16;

use super::stage::{Room, store};

const BLOCK: usize = 32;

/// The two bytes that, like control characters, keep a text off the quick path.
#[derive(Clone, Copy, Debug)]
pub(super) struct Specials([u8x16; 2]);

impl Specials {
    pub fn new(bytes: [u8; 2]) -> Self {
        Self(bytes.map(u8x16::splat))
    }

    #[inline(always)]
    fn marks(self, block: &[u8; BLOCK]) -> u64 {
        let marks = |half: &[u8; 16]| {
            let bytes = u8x16::from_array(*half);
            let controls = bytes.min(u8x16::splat(0x1f)).simd_eq(bytes);
            let marks = controls | bytes.simd_eq(self.0[0]) | bytes.simd_eq(self.0[1]);
            u64::from(marks.to_bitmask())
        };
        let halves = block.as_chunks().0;
        marks(&halves[0]) | marks(&halves[1]) << 16
    }

    /// Copies the first `len` of `bytes`, between quotes if `quotes` is 1, and returns the length.
    /// Declines text that is empty, long or special, or too near the end of `bytes` for a wide load.
    #[inline(always)]
    pub fn copy(self, bytes: &[u8], len: usize, quotes: usize, room: &mut Room) -> Option<usize> {
        if len == 0 || len > room.len() - BLOCK {
            return None;
        }
        room[0] = b'"';
        for at in (0..len).step_by(BLOCK) {
            let block = bytes.get(at..)?.first_chunk()?;
            store(room, quotes + at, *block);
            let marks = self.marks(block);
            // Bytes past the text are often marked, so only the first mark's place is branched on.
            let plain = (marks | 1 << BLOCK).trailing_zeros() as usize;
            if plain < BLOCK.min(len - at) {
                return None;
            }
        }
        room[quotes + len] = b'"';
        Some(len + 2 * quotes)
    }

    /// Whether a text of at least a block has nothing special.
    pub fn is_long_and_plain(self, text: &[u8]) -> bool {
        let mut blocks = text.as_chunks().0.iter().chain(text.last_chunk());
        text.len() >= BLOCK && blocks.all(|block| self.marks(block) == 0)
    }
}
