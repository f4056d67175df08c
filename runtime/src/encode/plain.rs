//! The quick path for text that needs no escaping: checked and copied 32 bytes at a time.

use wide::u8x16;

use super::stage::{Stage, store};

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

    /// Copies the first `len` of `bytes`, between quotes if `quotes` is 1, unless one is special or
    /// `bytes` ends too soon after them for a wide load.
    #[inline(always)]
    pub fn copy(self, bytes: &[u8], len: usize, quotes: usize, stage: &mut Stage<'_>) -> bool {
        let room = stage.room();
        if len == 0 || len > room.len() - BLOCK {
            return len > 0 && self.copy_long(bytes, len, quotes, stage);
        }
        room[0] = b'"';
        let mut at = 0;
        loop {
            let Some(block) = bytes[at..].first_chunk() else {
                return false;
            };
            store(room, quotes + at, *block);
            let plain = (self.marks(block) | 1 << BLOCK).trailing_zeros() as usize;
            at += plain;
            if at >= len {
                break;
            } else if plain < BLOCK {
                return false;
            }
        }
        room[quotes + len] = b'"';
        stage.advance(len + 2 * quotes);
        true
    }

    fn copy_long(self, bytes: &[u8], len: usize, quotes: usize, stage: &mut Stage<'_>) -> bool {
        let text = &bytes[..len];
        let mut blocks = text.as_chunks().0.iter().chain(text.last_chunk());
        let is_plain = blocks.all(|block| self.marks(block) == 0);
        if is_plain {
            let quote = &b"\""[..quotes];
            [quote, text, quote]
                .into_iter()
                .for_each(|it| stage.put(it));
        }
        is_plain
    }
}
