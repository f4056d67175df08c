//! Cuts one record into cells. This defines where a CSV record ends.
//!
//! A quote opens a cell only at its start, spaces aside, and closes it only at its end. If the
//! first lone quote after the opening one is anywhere else, then on the same line neither is more
//! than a character, and on a later line the cell was never closed.

use std::ops::Range;

use memchr::{memchr, memchr2};
use weir_ir::layout::Escapes;

use crate::format::escape::Spelling;

/// A quoted cell that spans lines and is longer than this was never closed. Without a limit, one
/// stray quote would hold back the rest of the input.
pub const MAX_QUOTED: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    /// Inside the quotes, if there are any.
    pub range: Range<usize>,
    pub quoted: bool,
    pub escapes: Escapes,
}

impl Cell {
    #[inline]
    pub fn spelling<'a>(&self, record: &'a str) -> Spelling<'a> {
        Spelling {
            raw: &record[self.range.clone()],
            escapes: self.escapes,
        }
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        self.range.is_empty() && !self.quoted
    }
}

/// How a record ends. Each length includes a line ending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Whole(usize),
    /// A quote is never closed, so the record is taken to end with the line on which it opened.
    Unclosed(usize),
    /// Only more bytes can tell. If there are none, it is `Unclosed` at this length.
    Open(usize),
}

/// Passes each cell of the record at the start of `bytes` to `emit`.
#[inline]
pub fn split(bytes: &[u8], delimiter: u8, mut emit: impl FnMut(Cell)) -> End {
    let mut start = 0;
    loop {
        let first = after_spaces(bytes, start, delimiter);
        let found = match bytes.get(first) {
            Some(b'"') => quoted(bytes, first + 1, delimiter),
            _ => Ok(None),
        };
        let (cell, end) = match found {
            Ok(found) => found.unwrap_or_else(|| unquoted(bytes, start, delimiter)),
            Err(end) => return end,
        };
        emit(cell);
        match bytes.get(end) {
            Some(b'\n') => return End::Whole(end + 1),
            Some(_) => start = end + 1,
            None => return End::Open(end),
        }
    }
}

#[inline]
fn after_spaces(bytes: &[u8], mut at: usize, delimiter: u8) -> usize {
    while bytes.get(at) == Some(&b' ') && delimiter != b' ' {
        at += 1;
    }
    at
}

/// The cell at `start`, and where the delimiter or `\n` after it is.
#[inline]
fn unquoted(bytes: &[u8], start: usize, delimiter: u8) -> (Cell, usize) {
    let end = memchr2(delimiter, b'\n', &bytes[start..]).map_or(bytes.len(), |len| start + len);
    let has_return = end > start && bytes[end - 1..].starts_with(b"\r\n");
    let cell = Cell {
        range: start..end - usize::from(has_return),
        quoted: false,
        escapes: Escapes::None,
    };
    (cell, end)
}

/// The same for a cell whose opening quote is before `start`, or `None` if that is a character.
#[inline]
fn quoted(bytes: &[u8], start: usize, delimiter: u8) -> Result<Option<(Cell, usize)>, End> {
    let (close, escapes) = lone_quote(bytes, start);
    let after = after_spaces(bytes, bytes.len().min(close + 1), delimiter);
    let end = after + usize::from(bytes[after..].starts_with(b"\r\n"));
    let closes = matches!(bytes.get(end), Some(&next) if next == delimiter || next == b'\n');
    let is_short = close - start <= MAX_QUOTED;
    let cell = Cell {
        range: start..close,
        quoted: true,
        escapes,
    };
    if closes && is_short {
        return Ok(Some((cell, end)));
    }
    let is_undecided = matches!(bytes[end..], [] | [b'\r']);
    match memchr(b'\n', &bytes[start..close]).map(|at| start + at + 1) {
        Some(len) if is_undecided && is_short => Err(End::Open(len)),
        Some(len) => Err(End::Unclosed(len)),
        None if is_undecided => Err(End::Open(bytes.len())),
        None => Ok(closes.then_some((cell, end))),
    }
}

/// The first quote from `at` on that is not doubled, or else the end.
#[inline]
fn lone_quote(bytes: &[u8], mut at: usize) -> (usize, Escapes) {
    let mut escapes = Escapes::None;
    while let Some(len) = memchr(b'"', &bytes[at..]) {
        at += len;
        if bytes.get(at + 1) != Some(&b'"') {
            return (at, escapes);
        }
        escapes = Escapes::Doubled;
        at += 2;
    }
    (bytes.len(), escapes)
}
