//! A hash of values that is the same in every run, release and machine, since sketches store it.

use crate::value::{Cell, Value};

pub fn digest<'a>(values: impl IntoIterator<Item = Value<'a>>) -> u64 {
    let mut hash = 0;
    for value in values {
        let cell = Cell::encode(value, |text| {
            let (words, rest) = text.as_bytes().as_chunks();
            for &word in words {
                hash = mix(hash, u64::from_le_bytes(word));
            }
            rest.iter()
                .fold(0, |word, &byte| word << 8 | u64::from(byte))
        });
        hash = mix(
            mix(hash, cell.bits),
            u64::from(cell.extra) << 32 | u64::from(cell.tag),
        );
    }
    hash
}

/// The product's two halves are folded together, so that every bit moves every other.
#[inline]
fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}
