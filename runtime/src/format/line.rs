//! Lines, which are the records of most formats.

use memchr::{memchr, memrchr};

/// Marks the start of a file, and so also turns up inside files that were joined.
pub const BOM: &str = "\u{feff}";

/// The length of the whole lines at the start of `bytes`.
pub fn frame(bytes: &[u8]) -> usize {
    memrchr(b'\n', bytes).map_or(0, |at| at + 1)
}

/// The first line without its ending, and its length with it.
pub fn first(text: &str) -> (&str, usize) {
    let len = memchr(b'\n', text.as_bytes()).map_or(text.len(), |at| at + 1);
    (without_ending(&text[..len]), len)
}

pub fn without_ending(record: &str) -> &str {
    let record = record.strip_suffix('\n').unwrap_or(record);
    record.strip_suffix('\r').unwrap_or(record)
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

pub fn is_blank(line: &str) -> bool {
    without_bom(line).trim_ascii().is_empty()
}
