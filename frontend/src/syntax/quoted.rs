//! Quoted text and names: where they end and what they hold.
//!
//! Word processors curl quotes in either direction, so a curly quote is closed by any quote of its
//! family. A straight one is closed only by itself, which keeps the apostrophe of `'it’s'` as text.

use std::iter::Peekable;
use std::str::Chars;

use crate::diagnostic::{Diagnostic, Result, Span};

const SINGLE: &[char] = &['\'', '‘', '’', '′'];
const DOUBLE: &[char] = &['"', '“', '”', '″'];

pub(super) fn is_quote(c: char) -> bool {
    SINGLE.contains(&c) || DOUBLE.contains(&c) || c == '`'
}

/// The quotes that close `opening`, which may have a prefix (`E'`).
fn closers(opening: &str) -> &'static [char] {
    match opening.chars().next_back() {
        Some('\'') => &['\''],
        Some('"') => &['"'],
        Some('`') => &['`'],
        Some(c) if SINGLE.contains(&c) => SINGLE,
        _ => DOUBLE,
    }
}

/// How much of `rest` belongs to the token that `opening` began, the closing quote included.
pub(super) fn length(opening: &str, rest: &str) -> Option<usize> {
    let closers = closers(opening);
    let has_escapes = opening.starts_with(['e', 'E']);
    let mut chars = rest.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        if has_escapes && c == '\\' {
            chars.next();
        } else if closers.contains(&c) && chars.next_if(|(_, next)| *next == c).is_none() {
            return Some(at + c.len_utf8());
        }
    }
    None
}

/// The contents of a whole quoted token.
pub(super) fn contents(token: &str, span: Span) -> Result<String> {
    let after_quote = token.split_inclusive(is_quote).next().map_or(0, str::len);
    let (opening, rest) = token.split_at(after_quote);
    let closers = closers(opening);
    let mut inner = rest.chars();
    inner.next_back();
    let mut chars = inner.peekable();
    let mut text = String::with_capacity(rest.len());
    while let Some(c) = chars.next() {
        let decoded = match c {
            '\\' if opening.starts_with(['e', 'E']) => c_escape(&mut chars),
            '\\' if opening.starts_with(['u', 'U']) => unicode_escape(&mut chars),
            _ if closers.contains(&c) => chars.next(),
            _ => Some(c),
        };
        text.push(decoded.ok_or_else(|| Diagnostic::new("this text has an invalid escape", span))?);
    }
    Ok(text)
}

/// What follows a backslash in `E'...'`.
fn c_escape(chars: &mut Peekable<Chars<'_>>) -> Option<char> {
    match chars.next()? {
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'b' => Some('\u{8}'),
        'f' => Some('\u{c}'),
        'x' => code_point(chars, 2),
        'u' => code_point(chars, 4),
        'U' => code_point(chars, 8),
        first @ '0'..='7' => {
            let rest = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(8))).take(2);
            let digits: String = std::iter::once(first).chain(rest).collect();
            char::from_u32(u32::from_str_radix(&digits, 8).ok()?)
        }
        other => Some(other),
    }
}

/// What follows a backslash in `U&'...'`.
fn unicode_escape(chars: &mut Peekable<Chars<'_>>) -> Option<char> {
    match chars.next_if(|c| matches!(c, '\\' | '+')) {
        Some('+') => code_point(chars, 6),
        Some(backslash) => Some(backslash),
        None => code_point(chars, 4),
    }
}

fn code_point(chars: &mut Peekable<Chars<'_>>, digits: usize) -> Option<char> {
    let code = (0..digits).try_fold(0, |code, _| Some(code << 4 | chars.next()?.to_digit(16)?));
    char::from_u32(code?)
}
