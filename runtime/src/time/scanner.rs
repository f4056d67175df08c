//! The words and numbers that times are written with.

use std::ops::RangeInclusive;

use crate::value::exact::POWERS_OF_TEN;

/// A place in a text. A method that finds nothing leaves it where it was.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    text: &'a str,
    /// Always on a character boundary.
    pub at: usize,
}

impl<'a> Scanner<'a> {
    #[inline]
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    pub fn before(&self, at: usize) -> Option<u8> {
        self.text.as_bytes()[..at].last().copied()
    }

    pub fn is_done(&self) -> bool {
        self.at == self.text.len()
    }

    /// Runs `read`, and goes back if it fails.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        read(self).or_else(|| {
            self.at = start;
            None
        })
    }

    /// One of the ASCII `bytes`.
    #[inline]
    pub fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let byte = *self.rest().first().filter(|byte| bytes.contains(byte))?;
        self.at += 1;
        Some(byte)
    }

    /// `word`, in any case.
    pub fn word(&mut self, word: &str) -> Option<()> {
        let found = self.rest().get(..word.len())?;
        found
            .eq_ignore_ascii_case(word.as_bytes())
            .then(|| self.at += word.len())
    }

    /// The longest run of bytes that pass `test`, which treats all those past ASCII alike.
    pub fn run(&mut self, test: impl Fn(&u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.rest().iter().take_while(|byte| test(byte)).count();
        &self.text[start..self.at]
    }

    /// Passes any spaces, and the narrow one that Java writes before `PM`.
    pub fn spaces(&mut self) -> bool {
        !self.run(u8::is_ascii_whitespace).is_empty() || self.word("\u{202f}").is_some()
    }

    /// A number of so many digits, which are at most nine.
    #[inline]
    pub fn number(&mut self, digits: RangeInclusive<usize>) -> Option<u32> {
        let ahead = self.rest().iter().take(*digits.end());
        let (len, value) = ahead
            .take_while(|byte| byte.is_ascii_digit())
            .fold((0, 0), |(len, value), digit| {
                (len + 1, value * 10 + u32::from(digit - b'0'))
            });
        digits.contains(&len).then(|| {
            self.at += len;
            value
        })
    }

    /// The digits after a decimal point, as nanoseconds. Those past the ninth are dropped.
    #[inline]
    pub fn fraction(&mut self) -> Option<u32> {
        let start = self.at;
        let nanos = self.number(1..=9)? * POWERS_OF_TEN[9 + start - self.at] as u32;
        self.run(u8::is_ascii_digit);
        Some(nanos)
    }

    /// The place from 1 among `names` of one written whole or as three letters.
    pub fn name(&mut self, names: &[&str]) -> Option<u32> {
        let index = names
            .iter()
            .position(|name| self.word(&name[..3]).is_some())?;
        self.word(&names[index][3..]);
        Some(index as u32 + 1)
    }

    /// Whether `AM` or `PM` is the latter.
    pub fn is_afternoon(&mut self) -> Option<bool> {
        let morning = self.word("AM").map(|()| false);
        morning.or_else(|| self.word("PM").map(|()| true))
    }

    /// `+01`, `+0100` or `+01:00`, perhaps after `UTC` or `GMT`, as seconds east.
    pub fn offset(&mut self) -> Option<i32> {
        self.attempt(|it| {
            it.word("UTC").or_else(|| it.word("GMT"));
            let sign = if it.one_of(b"+-")? == b'-' { -1 } else { 1 };
            let hours = it.number(1..=2).filter(|hours| *hours < 24)?;
            let minutes = it.attempt(|it| {
                it.one_of(b":");
                it.number(2..=2).filter(|minutes| *minutes < 60)
            });
            Some(sign * (hours * 3_600 + minutes.unwrap_or(0) * 60) as i32)
        })
    }

    /// `CET` or `Europe/Berlin`.
    pub fn zone_name(&mut self) -> Option<&'a str> {
        let start = self.at;
        self.rest().first().filter(|b| b.is_ascii_alphabetic())?;
        self.run(u8::is_ascii_alphabetic);
        if self.rest().starts_with(b"/") {
            self.run(|byte| byte.is_ascii_alphanumeric() || b"/_-+".contains(byte));
        }
        Some(&self.text[start..self.at])
    }
}
