//! Escapes in quoted text. Decoding never fails: what is no character becomes U+FFFD.

use std::fmt::Write;

use memchr::memchr;
use weir_ir::layout::Escapes;

#[cfg(target_arch = "x86_64")]
use super::block::{self, Block};

/// Appends to `out` the text that `raw` stands for.
pub fn unescape(escapes: Escapes, raw: &str, out: &mut String) {
    match escapes {
        Escapes::None => out.push_str(raw),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the processor has just been seen to have what blocks need.
        Escapes::Json if block::is_supported() => unsafe { unescape_json_by_blocks(raw, out) },
        Escapes::Json => replace(raw, b'\\', out, json_escape),
        Escapes::Backslash => replace(raw, b'\\', out, server_escape),
        Escapes::Doubled => replace(raw, b'"', out, |rest, out| {
            out.push('"');
            if rest.starts_with("\"\"") { 2 } else { 1 }
        }),
    }
}

/// Text as a record spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spelling<'a> {
    pub raw: &'a str,
    /// `None` if `raw` is known to have none.
    pub escapes: Escapes,
}

impl<'a> Spelling<'a> {
    /// The text itself, which is put in `scratch` only if it has escapes.
    #[inline]
    pub fn text(self, scratch: &'a mut String) -> &'a str {
        if self.escapes == Escapes::None {
            return self.raw;
        }
        scratch.clear();
        unescape(self.escapes, self.raw, scratch);
        scratch
    }
}

/// Copies `raw`, but at each `lead` lets `decode` write instead, and say how much it consumed.
fn replace(mut raw: &str, lead: u8, out: &mut String, decode: impl Fn(&str, &mut String) -> usize) {
    while let Some(at) = memchr(lead, raw.as_bytes()) {
        out.push_str(&raw[..at]);
        raw = &raw[at + decode(&raw[at..], out)..];
    }
    out.push_str(raw);
}

/// JSON inside JSON has a `\"` every few bytes, so those of a whole block are undone at once.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,popcnt")]
fn unescape_json_by_blocks(raw: &str, out: &mut String) {
    let mut at = 0;
    while at < raw.len() {
        let block = Block::padded(&raw.as_bytes()[at..]);
        let backslashes = block.among(*b"\\");
        let others = backslashes & !(block.among(*b"\"") >> 1);
        let len = (others.trailing_zeros() as usize).min(raw.len() - at);
        // SAFETY: only ASCII is left out, and a character that a block cuts is ended by the next.
        block.append(!backslashes & block::first(len), unsafe {
            out.as_mut_vec()
        });
        at += len;
        if others != 0 {
            at += json_escape(&raw[at..], out);
        }
    }
}

#[inline]
fn json_escape(rest: &str, out: &mut String) -> usize {
    let Some(first) = hexadecimal(rest, "\\u", 4) else {
        return letter_escape(rest, b"\"\\/bfnrt", out);
    };
    let units = [Some(first), hexadecimal(&rest[6..], "\\u", 4)];
    let decoded = char::decode_utf16(units.into_iter().flatten()).next();
    let character = decoded.and_then(Result::ok);
    let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
    out.push(character);
    6 * character.len_utf16()
}

/// Web servers write each byte of a character as its own `\xNN`.
fn server_escape(rest: &str, out: &mut String) -> usize {
    let mut bytes = [0; 4];
    let mut len = 0;
    while len < bytes.len()
        && let Some(byte) = hexadecimal(&rest[4 * len..], "\\x", 2)
    {
        bytes[len] = byte as u8;
        len += 1;
    }
    let Some(chunk) = bytes[..len].utf8_chunks().next() else {
        return letter_escape(rest, b"\"\\bfnrtv", out);
    };
    if chunk.valid().is_empty() {
        out.push(char::REPLACEMENT_CHARACTER);
        return 4 * chunk.invalid().len();
    }
    out.push_str(chunk.valid());
    4 * chunk.valid().len()
}

/// Decodes a backslash and one of `letters`. Any other backslash stands for itself.
fn letter_escape(rest: &str, letters: &[u8], out: &mut String) -> usize {
    let Some(&letter) = rest.as_bytes().get(1).filter(|byte| letters.contains(byte)) else {
        out.push('\\');
        return 1;
    };
    out.push(match letter {
        b'b' => '\x08',
        b'f' => '\x0c',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'v' => '\x0b',
        itself => char::from(itself),
    });
    2
}

/// The number that `text` starts with, as `prefix` and so many hexadecimal digits.
pub fn hexadecimal(text: &str, prefix: &str, digits: usize) -> Option<u16> {
    let digits = text.strip_prefix(prefix)?.as_bytes().get(..digits)?;
    digits.iter().try_fold(0, |number, &digit| {
        Some(number << 4 | char::from(digit).to_digit(16)? as u16)
    })
}

/// Appends `character` as it is written inside a JSON string.
pub fn push_json_char(character: char, out: &mut String) {
    match character {
        '"' | '\\' => out.extend(['\\', character]),
        '\t' => out.push_str("\\t"),
        '\n' => out.push_str("\\n"),
        ..' ' => _ = write!(out, "\\u{:04x}", u32::from(character)),
        _ => out.push(character),
    }
}

pub fn push_json_string(text: &str, out: &mut String) {
    out.push('"');
    let mut rest = text;
    while let Some(at) = rest
        .bytes()
        .position(|byte| matches!(byte, b'"' | b'\\' | ..0x20))
    {
        out.push_str(&rest[..at]);
        push_json_char(rest.as_bytes()[at].into(), out);
        rest = &rest[at + 1..];
    }
    out.push_str(rest);
    out.push('"');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_unescaped_alike_by_blocks_and_by_escapes() {
        let parts = [
            r#"\""#,
            r#"\""#,
            r"\\",
            "\\",
            "\"",
            r"\n",
            r"\u00e9",
            r"\ud83d",
            "é€",
            "a",
            "some words",
        ];
        for seed in 0..2000 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let raw: String = (0..rng.u8(..80))
                .map(|_| rng.choice(parts).unwrap())
                .collect();
            let (mut got, mut expected) = (String::new(), String::new());
            unescape(Escapes::Json, &raw, &mut got);
            replace(&raw, b'\\', &mut expected, json_escape);
            assert_eq!(got.as_bytes(), expected.as_bytes(), "{raw}");
        }
    }
}
