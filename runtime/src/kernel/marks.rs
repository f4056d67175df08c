//! The pass before a scan kernel: one bit for each byte at which text can end.
//!
//! Cranelift's vectors stop at 128 bits, and a search that starts afresh at each field waits on
//! the one before. This pass uses the widest vectors, and leaves a kernel a shift and a `ctz`.

use weir_ir::layout::Marks;

/// Bit `n` is set if byte `n` is marked. Every bit past the text is set, so a search always ends.
#[derive(Default)]
pub struct Bitmaps {
    pub(super) quotes: Vec<u64>,
    /// Filled only for marks that have separators.
    pub(super) separators: Vec<u64>,
    /// What is marked.
    marks: Option<Marks>,
}

/// The bits of 64 bytes: quotes, separators, and whether any byte is not ASCII.
type Classes = (u64, u64, bool);

impl Bitmaps {
    /// Moves on to new text, which is marked as the last was. True if that showed it to be ASCII.
    pub fn renew(&mut self, text: &[u8]) -> bool {
        self.marks.is_some_and(|marks| self.mark(text, marks))
    }

    /// Makes sure that it is `marks` that are marked in the current text.
    pub fn require(&mut self, text: &[u8], marks: Marks) {
        if self.marks != Some(marks) {
            self.mark(text, marks);
        }
    }

    /// Marks `text`, and tells whether it is all ASCII.
    fn mark(&mut self, text: &[u8], marks: Marks) -> bool {
        self.marks = Some(marks);
        let escape = if marks.backslash { b'\\' } else { b'"' };
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has just been seen to have AVX2.
            return unsafe { avx2::mark(self, text, escape, marks.separators) };
        }
        self.fill(
            text,
            |block| classify(block, escape, marks.separators.unwrap_or_default()),
            true,
        )
    }

    #[inline(always)]
    fn fill(&mut self, text: &[u8], classify: impl Fn(&[u8; 64]) -> Classes, both: bool) -> bool {
        let (blocks, rest) = text.as_chunks::<64>();
        let words = blocks.len() + 3;
        for bitmap in [&mut self.quotes, &mut self.separators] {
            bitmap.resize(words, 0);
            bitmap[blocks.len()..].fill(u64::MAX);
        }
        // Zero is a control character, so the filling of the last block is marked.
        let mut last = [0; 64];
        last[..rest.len()].copy_from_slice(rest);
        let mut wide = false;
        let mut put = |block, (quotes, separators): (&mut u64, &mut u64)| {
            let classes = classify(block);
            *quotes = classes.0;
            if both {
                *separators = classes.0 | classes.1;
            }
            wide |= classes.2;
        };
        for (block, words) in blocks
            .iter()
            .zip(self.quotes.iter_mut().zip(&mut self.separators))
        {
            put(block, words);
        }
        put(
            &last,
            (
                &mut self.quotes[blocks.len()],
                &mut self.separators[blocks.len()],
            ),
        );
        !wide
    }
}

fn classify(block: &[u8; 64], escape: u8, separators: [u8; 2]) -> Classes {
    let quotes = block.map(|byte| u8::from(byte < 0x20 || byte == b'"' || byte == escape));
    let separators = block.map(|byte| u8::from(byte == separators[0] || byte == separators[1]));
    (pack(&quotes), pack(&separators), !block.is_ascii())
}

/// Gathers 64 bytes that are each 0 or 1 into as many bits.
fn pack(flags: &[u8; 64]) -> u64 {
    let eights = flags.as_chunks::<8>().0.iter();
    let bytes =
        eights.map(|eight| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56);
    bytes
        .enumerate()
        .map(|(index, byte)| byte << (8 * index))
        .sum()
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Bitmaps, Classes};

    #[target_feature(enable = "avx2")]
    pub fn mark(
        bitmaps: &mut Bitmaps,
        text: &[u8],
        escape: u8,
        separators: Option<[u8; 2]>,
    ) -> bool {
        match separators {
            Some(separators) => {
                bitmaps.fill(text, |block| classify(block, escape, separators), true)
            }
            None => bitmaps.fill(text, |block| classify(block, escape, [0; 2]), false),
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn classify(block: &[u8; 64], escape: u8, separators: [u8; 2]) -> Classes {
        // SAFETY: any 64 bytes are two valid vectors.
        let [low, high] = unsafe { std::mem::transmute::<[u8; 64], [__m256i; 2]>(*block) };
        let is = |bytes, wanted: u8| _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(wanted as i8));
        let quotes = |bytes| {
            let controls = is(_mm256_and_si256(bytes, _mm256_set1_epi8(0xe0_u8 as i8)), 0);
            _mm256_or_si256(
                controls,
                _mm256_or_si256(is(bytes, b'"'), is(bytes, escape)),
            )
        };
        let separators =
            |bytes| _mm256_or_si256(is(bytes, separators[0]), is(bytes, separators[1]));
        let bits = |bytes| u64::from(_mm256_movemask_epi8(bytes) as u32);
        (
            bits(quotes(low)) | bits(quotes(high)) << 32,
            bits(separators(low)) | bits(separators(high)) << 32,
            bits(_mm256_or_si256(low, high)) != 0,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_implementations_mark_just_the_marks() {
        let mut rng = fastrand::Rng::with_seed(1);
        let marks = Marks {
            backslash: true,
            separators: Some(*b",?"),
        };
        for len in 0..200 {
            let top = if len % 2 == 0 { 0x7f } else { 0xff };
            let text: Vec<u8> = (0..len).map(|_| rng.u8(..=top)).collect();
            let (mut best, mut plain) = (Bitmaps::default(), Bitmaps::default());
            assert_eq!(best.mark(&text, marks), text.is_ascii());
            assert_eq!(
                plain.fill(&text, |block| classify(block, b'\\', *b",?"), true),
                text.is_ascii()
            );
            for bitmaps in [best, plain] {
                for at in 0..len + 64 {
                    let bit = |bitmap: &[u64]| bitmap[at / 64] >> (at % 64) & 1 == 1;
                    let among =
                        |set: &[u8]| text.get(at).is_none_or(|b| *b < 0x20 || set.contains(b));
                    assert_eq!(bit(&bitmaps.quotes), among(b"\"\\"));
                    assert_eq!(bit(&bitmaps.separators), among(b"\"\\,?"));
                }
            }
        }
    }
}
