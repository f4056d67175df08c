//! Finds where whole CSV records end, as [`split`] would, but 64 bytes at a time.

use memchr::memchr;
use wide::u8x16;

use super::split::{End, MAX_QUOTED, split};
use crate::format::line;

pub fn frame(bytes: &[u8], delimiter: u8) -> usize {
    let mut at = 0;
    while let Some(quote) = memchr(b'"', &bytes[at..]) {
        at += line::frame(&bytes[at..at + quote]);
        at += regular_records(&bytes[at..], delimiter);
        match split(&bytes[at..], delimiter, drop) {
            End::Whole(len) | End::Unclosed(len) => at += len,
            End::Open(_) => return at,
        }
    }
    at + line::frame(&bytes[at..])
}

/// The length of some whole records, in which each quote is at the edge of a cell or doubled.
/// There, a byte is inside quotes just when an odd number of them come before it.
fn regular_records(bytes: &[u8], delimiter: u8) -> usize {
    let mut len = 0;
    // What the last byte of each block leaves to the first of the next.
    let (mut inside, mut may_open, mut closed, mut closed_by_return) = (0, 1, 0, 0);
    for (index, block) in bytes.as_chunks::<64>().0.iter().enumerate() {
        let quotes = positions(block, b'"');
        let newlines = positions(block, b'\n');
        let returns = positions(block, b'\r');
        let edges = positions(block, delimiter) | newlines | quotes;

        let quoted = running_parity(quotes) ^ inside;
        let (opening, closing) = (quotes & quoted, quotes & !quoted);
        let after_closing = closing << 1 | closed;
        let closing_returns = after_closing & returns;
        let irregular = opening & !(edges << 1 | may_open)
            | after_closing & !(edges | returns)
            | (closing_returns << 1 | closed_by_return) & !newlines;
        let end = 64 * (index + 1);
        if irregular != 0 || end - len > MAX_QUOTED {
            break;
        }
        let record_ends = newlines & !quoted;
        if record_ends != 0 {
            len = end - record_ends.leading_zeros() as usize;
        }
        inside = (quoted >> 63).wrapping_neg();
        (may_open, closed, closed_by_return) = (edges >> 63, closing >> 63, closing_returns >> 63);
    }
    len
}

/// Bit `n` says whether byte `n` is `byte`.
#[inline(always)]
fn positions(block: &[u8; 64], byte: u8) -> u64 {
    let lanes = block.as_chunks::<16>().0.iter().rev();
    lanes.fold(0, |bits, &lane| {
        let matches = u8x16::from_array(lane).simd_eq(u8x16::splat(byte));
        bits << 16 | u64::from(matches.to_bitmask())
    })
}

/// Bit `n` is the exclusive or of bits 0 to `n`.
#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32]
        .iter()
        .fold(bits, |bits, by| bits ^ bits << by)
}
