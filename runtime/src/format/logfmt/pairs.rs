//! Cuts a line of logfmt into its pairs.

use memchr::{memchr, memchr2};
use weir_ir::layout::Escapes;

use crate::format::escape::Spelling;
use crate::format::line;

#[derive(Clone, Copy, Debug)]
pub struct Pair<'a> {
    pub key: &'a str,
    /// `None` for a key with no `=`.
    pub value: Option<Spelling<'a>>,
    pub quoted: bool,
}

#[derive(Clone, Debug)]
pub struct Pairs<'a>(&'a str);

impl<'a> Pairs<'a> {
    /// `None` unless the line starts with a key and `=`.
    pub fn of(line: &'a str) -> Option<Self> {
        let line = line::without_bom(line).trim_ascii_start();
        let len = key_len(line);
        (len > 0 && line[len..].starts_with('=')).then_some(Self(line))
    }
}

#[inline]
fn key_len(text: &str) -> usize {
    text.bytes()
        .position(|byte| matches!(byte, b'=' | b' ' | b'\t'))
        .unwrap_or(text.len())
}

impl<'a> Iterator for Pairs<'a> {
    type Item = Pair<'a>;

    #[inline]
    fn next(&mut self) -> Option<Pair<'a>> {
        let text = Some(self.0.trim_ascii_start()).filter(|it| !it.is_empty())?;
        let (key, rest) = text.split_at(key_len(text));
        let (value, after) = match rest.as_bytes() {
            [b'=', b'"', ..] => quoted(&rest[2..]),
            [b'=', value @ ..] => {
                let (raw, after) =
                    rest[1..].split_at(memchr2(b' ', b'\t', value).unwrap_or(value.len()));
                (
                    Some(Spelling {
                        raw,
                        escapes: Escapes::None,
                    }),
                    after,
                )
            }
            _ => (None, rest),
        };
        self.0 = after;
        Some(Pair {
            key,
            value,
            quoted: rest.starts_with("=\""),
        })
    }
}

/// The text up to a closing quote, and what follows that. Text that was cut off needs none.
#[inline]
fn quoted(text: &str) -> (Option<Spelling<'_>>, &str) {
    let (bytes, mut at) = (text.as_bytes(), 0);
    let (raw, after) = loop {
        match bytes.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
            Some(len) if bytes[at + len] == b'\\' => at += len + 2,
            Some(len) => break (&text[..at + len], &text[at + len + 1..]),
            None => break (text, ""),
        }
    };
    let escapes = memchr(b'\\', raw.as_bytes()).map_or(Escapes::None, |_| Escapes::Json);
    (Some(Spelling { raw, escapes }), after)
}
