//! Where the time at the start of a line ends. What it means is for the calendar to say.

use std::ops::Range;

use super::level::is_capital_level;
use crate::format::line::BOM;

/// Those besides the ISO form. `9` is a digit, `a` a letter, and `_` a digit or a space.
const DATES: [&str; 11] = [
    "9999/99/99",
    "9999.99.99",
    "99-aaa-9999",
    "99/aaa/9999",
    "99 aaa 9999",
    "99.99.9999",
    "99/99/9999",
    "99-99-9999",
    "aaa aaa _9",
    "aaa 99, 9999",
    "aaa _9",
];

/// How far into a line a time may start, after a level and a thread.
const LATEST_START: usize = 80;

/// How the records of a file start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lead {
    /// `2026-03-01 10:00:00,123`, perhaps in brackets.
    Date,
    /// `E0301 10:00:00.123456 7 main.cc:12]`.
    Glog,
    /// `INFO [main] 2026-03-01 10:00:00,123`.
    Level,
    /// `10:00:00.123`.
    Clock,
}

/// Places in a line. Each is next to an ASCII byte.
pub(super) struct Stamp {
    pub time: Range<usize>,
    /// The level, if it comes before the time.
    pub level: Option<Range<usize>>,
    pub end: usize,
}

impl Lead {
    pub const ALL: [Self; 4] = [Self::Date, Self::Glog, Self::Level, Self::Clock];

    /// The stamp of the first line of `bytes`. No later line makes a difference.
    #[inline]
    pub(super) fn stamp(self, bytes: &[u8]) -> Option<Stamp> {
        let at = if bytes.starts_with(BOM.as_bytes()) {
            BOM.len()
        } else {
            0
        };
        let cursor = Cursor { bytes, at };
        match self {
            Self::Date => cursor.enclosed(Cursor::date_and_clock),
            Self::Clock => cursor.enclosed(Cursor::clock),
            Self::Glog => cursor.glog(),
            Self::Level => cursor.level_first(),
        }
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Cursor<'_> {
    /// Passes text of this shape, which is written as in [`DATES`].
    #[inline(always)]
    fn shape(self, shape: &str) -> Option<Self> {
        let at = self.at + shape.len();
        let mut pairs = self.bytes.get(self.at..at)?.iter().zip(shape.bytes());
        let fits = pairs.all(|(&byte, class)| match class {
            b'9' => byte.is_ascii_digit(),
            b'a' => byte.is_ascii_alphabetic(),
            b'_' => byte == b' ' || byte.is_ascii_digit(),
            _ => byte == class,
        });
        fits.then_some(Self { at, ..self })
    }

    /// As [`Self::shape`], for eight digits and literals at once.
    #[inline(always)]
    fn eight(self, shape: [u8; 8]) -> Option<Self> {
        let word = |each: fn(u8) -> u8| u64::from_ne_bytes(shape.map(each));
        let least = word(|it| if it == b'9' { b'0' } else { it });
        // With this added, a byte that is too far from the least has its high bit set.
        let slack = word(|it| if it == b'9' { 0x7f - 9 } else { 0x7f });
        let distances = u64::from_ne_bytes(*self.bytes.get(self.at..)?.first_chunk()?) ^ least;
        let fits = (distances | distances.wrapping_add(slack)) & word(|_| 0x80) == 0;
        fits.then_some(Self {
            at: self.at + 8,
            ..self
        })
    }

    #[inline(always)]
    fn one_of(self, bytes: &[u8]) -> Option<Self> {
        let at = self.at + 1;
        bytes
            .contains(self.bytes.get(self.at)?)
            .then_some(Self { at, ..self })
    }

    #[inline(always)]
    fn run(self, test: impl Fn(&u8) -> bool) -> Self {
        let at = self.at
            + self.bytes[self.at..]
                .iter()
                .take_while(|it| test(it))
                .count();
        Self { at, ..self }
    }

    /// Passes what `read` does, if that is there.
    #[inline(always)]
    fn maybe(self, read: impl FnOnce(Self) -> Option<Self>) -> Self {
        read(self).unwrap_or(self)
    }

    #[inline(always)]
    fn at_word_end(self) -> Option<Self> {
        let next = self.bytes.get(self.at);
        next.is_none_or(|byte| b" \t\r\n]|:".contains(byte))
            .then_some(self)
    }

    #[inline(always)]
    fn enclosed(self, time: impl FnOnce(Self) -> Option<Self>) -> Option<Stamp> {
        let start = self.maybe(|it| it.one_of(b"["));
        let end = time(start)?.at_word_end()?;
        Some(Stamp {
            time: start.at..end.at,
            level: None,
            end: end.maybe(|it| it.one_of(b"]")).at,
        })
    }

    #[inline(always)]
    fn date_and_clock(self) -> Option<Self> {
        let others = || DATES.iter().find_map(|shape| self.shape(shape));
        let usual = self.eight(*b"9999-99-").and_then(|it| it.shape("99"));
        let date = usual.or_else(others)?;
        let clock = date.one_of(b" T:_")?.clock()?;
        let ends_with_year = self.shape("aaa aaa").is_some();
        let year = |it: Self| it.shape(" 9999").filter(|_| ends_with_year);
        Some(clock.maybe(year).maybe(Self::zone).maybe(year))
    }

    #[inline(always)]
    fn clock(self) -> Option<Self> {
        let seconds = self.eight(*b"99:99:99").or_else(|| self.shape("9:99:99"))?;
        let fraction = |it: Self| Some(it.one_of(b".,:")?.shape("9")?.run(u8::is_ascii_digit));
        let half = |it: Self| it.one_of(b" ")?.one_of(b"AP")?.one_of(b"M")?.at_word_end();
        Some(seconds.maybe(fraction).maybe(half))
    }

    #[inline]
    fn zone(self) -> Option<Self> {
        let spaced = self.maybe(|it| it.one_of(b" "));
        if let Some(hours) = spaced.one_of(b"+-").and_then(|it| it.shape("99")) {
            return hours
                .maybe(|it| it.shape(":99").or(it.shape("99")))
                .at_word_end();
        }
        let end = spaced.run(u8::is_ascii_uppercase).at_word_end()?;
        let is_zone = match &self.bytes[spaced.at..end.at] {
            b"Z" | b"UTC" | b"MSK" => true,
            b"GET" | b"PUT" | b"SET" | b"NOT" | b"OUT" | b"POST" | b"TEST" | b"LIST" | b"HOST" => {
                false
            }
            name => matches!(name, [_, _, b'T'] | [_, _, b'S' | b'D', b'T']),
        };
        is_zone.then_some(end)
    }

    fn glog(self) -> Option<Stamp> {
        let start = self.one_of(b"IWEF")?;
        let end = start.shape("9999 ").or(start.shape("99999999 "))?.clock()?;
        let place = end.run(|byte| !b"]\r\n".contains(byte)).one_of(b"]")?;
        Some(Stamp {
            time: start.at..end.at,
            level: Some(self.at..start.at),
            end: place.at,
        })
    }

    fn level_first(self) -> Option<Stamp> {
        let start = self.maybe(|it| it.one_of(b"["));
        let end = start.run(u8::is_ascii_uppercase);
        is_capital_level(&self.bytes[start.at..end.at]).then_some(())?;
        let mut cursor = end;
        while cursor.at < LATEST_START {
            cursor = cursor.run(|byte| !b" |:\n".contains(byte)).one_of(b" |:")?;
            if let Some(stamp) = cursor.enclosed(Self::date_and_clock) {
                return Some(Stamp {
                    level: Some(start.at..end.at),
                    ..stamp
                });
            }
        }
        None
    }
}
