//! The grammar of JSON on one line, with the liberties that real loggers take.
//!
//! `NaN`, `Infinity` and raw control characters in strings are accepted, and noted.

use std::fmt;

use weir_ir::MAX_NESTING;
use weir_ir::layout::Escapes;
use wide::u8x16;

use crate::format::escape::{Spelling, hexadecimal, push_json_char};

/// The length of the JSON value at the start of `text`, inside `depth` open containers.
///
/// The value may not cross a line end, and must be standard, so that its text is valid JSON.
pub fn skip_json(text: &str, depth: usize) -> Option<usize> {
    let mut scanner = Scanner::new(text);
    scanner.skip(depth).ok()?;
    (scanner.liberties == 0).then_some(scanner.at)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Null,
    Boolean(bool),
    /// `NaN` and the infinities too.
    Number,
    String(Spelling<'a>),
    Object,
    Array,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Expected(&'static str),
    TooDeep,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expected(what) => write!(f, "expected {what}"),
            Self::TooDeep => write!(f, "nesting deeper than {MAX_NESTING} levels"),
        }
    }
}

pub type Scanned<T = ()> = Result<T, Fault>;

#[derive(Clone, Copy, Debug)]
pub struct Key<'a> {
    pub spelling: Spelling<'a>,
    /// Where its opening quote is.
    pub start: usize,
}

/// A cursor that never passes a `\n`. Its recursion is bounded by [`MAX_NESTING`].
#[derive(Clone, Debug)]
pub struct Scanner<'a> {
    pub text: &'a str,
    pub at: usize,
    /// How many things that standard JSON forbids have been passed.
    pub liberties: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            at: 0,
            liberties: 0,
        }
    }

    /// The next byte. The end of the text is the end of a line.
    #[inline]
    pub fn peek(&self) -> u8 {
        *self.text.as_bytes().get(self.at).unwrap_or(&b'\n')
    }

    #[inline]
    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at]
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        // Not `at += usize::from(found)`: when a caller then branches on `found`, an optimised
        // build by rustc 1.95 drops the addition.
        if self.peek() != byte {
            return false;
        }
        self.at += 1;
        true
    }

    #[inline]
    fn expect(&mut self, byte: u8, what: &'static str) -> Scanned {
        self.eat(byte).then_some(()).ok_or(Fault::Expected(what))
    }

    #[inline]
    fn skip_space(&mut self) {
        while matches!(self.peek(), b' ' | b'\t' | b'\r') {
            self.at += 1;
        }
    }

    /// Passes a line that holds one object, up to its `\n`. `member` must pass each value.
    #[inline]
    pub fn record(&mut self, member: impl FnMut(&mut Self, Key<'a>) -> Scanned) -> Scanned {
        self.skip_space();
        self.object(0, member)?;
        self.skip_space();
        match self.peek() {
            b'\n' => Ok(()),
            _ => Err(Fault::Expected("the end of the line")),
        }
    }

    /// Passes an object inside `depth` containers. `member` must pass each value.
    #[inline]
    pub fn object(
        &mut self,
        depth: usize,
        mut member: impl FnMut(&mut Self, Key<'a>) -> Scanned,
    ) -> Scanned {
        self.expect(b'{', "an object")?;
        self.items(depth, b'}', "`,` or `}`", |scanner| {
            let start = scanner.at;
            scanner.expect(b'"', "a key in double quotes")?;
            let spelling = scanner.rest_of_string()?;
            scanner.skip_space();
            scanner.expect(b':', "`:`")?;
            scanner.skip_space();
            member(scanner, Key { spelling, start })
        })
    }

    /// Passes an array inside `depth` containers. `item` must pass each value.
    #[inline]
    pub fn array(&mut self, depth: usize, item: impl FnMut(&mut Self) -> Scanned) -> Scanned {
        self.expect(b'[', "an array")?;
        self.items(depth, b']', "`,` or `]`", item)
    }

    #[inline]
    fn items(
        &mut self,
        depth: usize,
        close: u8,
        expected: &'static str,
        mut item: impl FnMut(&mut Self) -> Scanned,
    ) -> Scanned {
        if depth >= MAX_NESTING {
            return Err(Fault::TooDeep);
        }
        self.skip_space();
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            self.skip_space();
            if !self.eat(b',') {
                return self.expect(close, expected);
            }
            self.skip_space();
        }
    }

    /// Passes any value inside `depth` containers.
    #[inline(always)]
    pub fn skip(&mut self, depth: usize) -> Scanned<Token<'a>> {
        match self.peek() {
            b'"' => {
                self.at += 1;
                self.rest_of_string().map(Token::String)
            }
            b'0'..=b'9' => self.number(),
            b'{' | b'[' => self.container(depth),
            _ => self.word(),
        }
    }

    #[inline(never)]
    fn container(&mut self, depth: usize) -> Scanned<Token<'a>> {
        let item = |scanner: &mut Self| scanner.skip(depth + 1).map(drop);
        if self.peek() == b'[' {
            return self.array(depth, item).and(Ok(Token::Array));
        }
        self.object(depth, |scanner, _| item(scanner))
            .and(Ok(Token::Object))
    }

    fn word(&mut self) -> Scanned<Token<'a>> {
        const WORDS: [(&str, Token); 6] = [
            ("null", Token::Null),
            ("true", Token::Boolean(true)),
            ("false", Token::Boolean(false)),
            ("NaN", Token::Number),
            ("Infinity", Token::Number),
            ("-Infinity", Token::Number),
        ];
        let rest = &self.text.as_bytes()[self.at..];
        for (word, token) in WORDS {
            if rest.starts_with(word.as_bytes()) {
                self.at += word.len();
                self.liberties += usize::from(token == Token::Number);
                return Ok(token);
            }
        }
        self.expect(b'-', "a value")?;
        self.number()
    }

    #[inline(always)]
    fn number(&mut self) -> Scanned<Token<'a>> {
        if !self.eat(b'0') {
            self.digits()?;
        }
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            self.at += usize::from(matches!(self.peek(), b'+' | b'-'));
            self.digits()?;
        }
        Ok(Token::Number)
    }

    #[inline]
    fn digits(&mut self) -> Scanned {
        if !self.peek().is_ascii_digit() {
            return Err(Fault::Expected("a digit"));
        }
        while self.peek().is_ascii_digit() {
            self.at += 1;
        }
        Ok(())
    }

    /// Passes what follows an opening quote.
    #[inline(always)]
    fn rest_of_string(&mut self) -> Scanned<Spelling<'a>> {
        let start = self.at;
        let mut escapes = Escapes::None;
        loop {
            self.at = end_of_plain_text(self.text.as_bytes(), self.at);
            if self.peek() == b'"' {
                let raw = self.since(start);
                self.at += 1;
                return Ok(Spelling { raw, escapes });
            }
            escapes = Escapes::Json;
            self.escape_or_control()?;
        }
    }

    #[cold]
    fn escape_or_control(&mut self) -> Scanned {
        let rest = &self.text[self.at..];
        self.at += match rest.as_bytes() {
            [] | [b'\n', ..] => return Err(Fault::Expected("a closing quote")),
            [b'\\', letter, ..] if b"\"\\/bfnrt".contains(letter) => 2,
            [b'\\', ..] if hexadecimal(rest, "\\u", 4).is_some() => 6,
            [b'\\', ..] => return Err(Fault::Expected("a valid escape")),
            _ => {
                self.liberties += 1;
                1
            }
        };
        Ok(())
    }
}

/// The first quote, backslash or control character from `at` on, or else the end.
#[inline(always)]
fn end_of_plain_text(bytes: &[u8], mut at: usize) -> usize {
    while let Some(&block) = bytes[at..].first_chunk::<16>() {
        let block = u8x16::from_array(block);
        let is = |byte| block.simd_eq(u8x16::splat(byte));
        let controls = block.min(u8x16::splat(0x1f)).simd_eq(block);
        let ends = (is(b'"') | is(b'\\') | controls).to_bitmask();
        if ends != 0 {
            return at + ends.trailing_zeros() as usize;
        }
        at += 16;
    }
    let is_plain = |byte: &&u8| !matches!(byte, b'"' | b'\\' | ..0x20);
    at + bytes[at..].iter().take_while(is_plain).count()
}

/// Appends scanned text as standard JSON: control characters are escaped, and `NaN` is a string.
pub fn standardise(text: &str, out: &mut String) {
    let mut scanner = Scanner::new(text);
    while let Some(next) = text[scanner.at..].chars().next() {
        let (start, liberties) = (scanner.at, scanner.liberties);
        if "{}[],: \t\r".contains(next) {
            scanner.at += 1;
            out.push(next);
            continue;
        }
        let Ok(token) = scanner.skip(0) else { return };
        let raw = scanner.since(start);
        if scanner.liberties == liberties {
            out.push_str(raw);
        } else if token == Token::Number {
            out.extend(["\"", raw, "\""]);
        } else {
            raw.chars().for_each(|each| match each {
                ..' ' => push_json_char(each, out),
                _ => out.push(each),
            });
        }
    }
}
