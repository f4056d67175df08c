//! Sixty-four bytes at a time, for rewriting text that has something to drop every few bytes.
//!
//! A mask has a bit for each byte, the first in the lowest. Each user has a way by the byte as well,
//! for processors without AVX2.

use std::arch::x86_64::*;

#[inline]
pub fn is_supported() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("popcnt")
}

#[derive(Clone, Copy)]
pub struct Block([u8; 64]);

/// For each mask of eight bytes, the places of those that it has.
static GATHERS: [[u8; 8]; 256] = {
    let (mut gathers, mut index) = ([[0; 8]; 256], 0);
    while index < 8 * 256 {
        let (mask, place) = (index / 8, index % 8);
        if mask >> place & 1 == 1 {
            let before: usize = mask & ((1 << place) - 1);
            gathers[mask][before.count_ones() as usize] = place as u8;
        }
        index += 1;
    }
    gathers
};

impl Block {
    #[inline(always)]
    pub fn new(bytes: &[u8; 64]) -> Self {
        Self(*bytes)
    }

    /// The start of `bytes`, and zeros if they are too few.
    #[inline(always)]
    pub fn padded(bytes: &[u8]) -> Self {
        Self(bytes.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; 64];
            padded[..bytes.len()].copy_from_slice(bytes);
            padded
        }))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn among<const N: usize>(self, set: [u8; N]) -> u64 {
        // SAFETY: any 64 bytes are two valid vectors.
        let [low, high] = unsafe { std::mem::transmute::<[u8; 64], [__m256i; 2]>(self.0) };
        let bits = |half| {
            let mut found = _mm256_setzero_si256();
            for byte in set {
                let equal = _mm256_cmpeq_epi8(half, _mm256_set1_epi8(byte as i8));
                found = _mm256_or_si256(found, equal);
            }
            u64::from(_mm256_movemask_epi8(found) as u32)
        };
        bits(low) | bits(high) << 32
    }

    /// Appends the bytes of the mask `kept`.
    #[inline]
    #[target_feature(enable = "avx2,popcnt")]
    pub fn append(self, kept: u64, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(&self.0);
        if kept & kept.wrapping_add(1) != 0 {
            let (room, mut at) = (&mut out[start..][..64], 0);
            let vector = |bytes: [u8; 8]| _mm_cvtsi64_si128(i64::from_le_bytes(bytes));
            for (&eight, mask) in self.0.as_chunks().0.iter().zip(kept.to_le_bytes()) {
                let gathered = _mm_shuffle_epi8(vector(eight), vector(GATHERS[usize::from(mask)]));
                room[at..at + 8].copy_from_slice(&_mm_cvtsi128_si64(gathered).to_le_bytes());
                at += mask.count_ones() as usize;
            }
        }
        out.truncate(start + kept.count_ones() as usize);
    }
}

/// The mask of the first `len` bytes, of which there are at most 64.
#[inline(always)]
pub fn first(len: usize) -> u64 {
    !u64::MAX.unbounded_shl(len as u32)
}

/// The bytes from each opening quote up to its closing one.
#[inline(always)]
pub fn between(quotes: u64, starts_inside: bool) -> u64 {
    let between = (0..6).fold(quotes, |mask, step| mask ^ mask << (1 << step));
    between ^ u64::from(starts_inside).wrapping_neg()
}

/// The bytes that a backslash escapes, and whether the first of the next block is one.
#[inline(always)]
pub fn escaped(backslashes: u64, starts_escaped: bool) -> (u64, bool) {
    let mut escaped = u64::from(starts_escaped);
    let mut rest = backslashes & !escaped;
    if rest & rest << 1 == 0 {
        return (escaped | rest << 1, rest >> 63 == 1);
    }
    while rest != 0 {
        let lead = rest & rest.wrapping_neg();
        escaped |= lead << 1;
        rest &= !(lead | lead << 1);
    }
    (escaped, (backslashes & !escaped) >> 63 == 1)
}
