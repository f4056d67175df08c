//! Lines, which are the records of most formats.

use std::borrow::Cow;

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

/// As [`String::from_utf8_lossy`], but quick for valid text.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}

pub fn is_blank(line: &str) -> bool {
    without_bom(line).trim_ascii().is_empty()
}
