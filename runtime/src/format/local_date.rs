//! Dates as spreadsheets write them, which do not sort as text. In `03/04/2026`, only other dates
//! can tell the day from the month.

use std::fmt::Write;

use crate::time::MONTHS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// Text that starts with a date that is not spelt as in ISO 8601.
#[derive(Clone, Copy, Debug)]
pub struct LocalDate<'a> {
    first: u8,
    second: u8,
    /// The order that its spelling implies.
    implied: Option<DateOrder>,
    year: &'a str,
    /// Any time of day, with the space before it.
    time: &'a str,
}

impl<'a> LocalDate<'a> {
    pub fn read(text: &'a str) -> Option<Self> {
        let is_separator = |each| matches!(each, '/' | '-' | '.' | ' ' | ',');
        let (first, rest) = text.split_once(is_separator)?;
        let (second, rest) = rest.split_once(is_separator)?;
        let rest = rest.trim_start_matches(' ');
        let (third, time) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let separator = text.as_bytes()[first.len()];
        let (first, second, year, implied) = match (month(first), month(second), separator) {
            (Some(month), ..) => (month, small(second)?, third, Some(DateOrder::MonthFirst)),
            (_, Some(month), _) => (small(first)?, month, third, Some(DateOrder::DayFirst)),
            (.., b'/') if first.len() == 4 => (
                small(second)?,
                small(third)?,
                first,
                Some(DateOrder::MonthFirst),
            ),
            (.., b'.') => (
                small(first)?,
                small(second)?,
                third,
                Some(DateOrder::DayFirst),
            ),
            (.., b'/' | b'-') => (small(first)?, small(second)?, third, None),
            _ => return None,
        };
        let is_date = matches!(year.parse(), Ok(1000..3000u32)) && first.min(second) <= 12;
        let is_time = time.is_empty() || time.starts_with([' ', ',', 'T']) && time.contains(':');
        (is_date && is_time).then_some(Self {
            first,
            second,
            implied,
            year,
            time,
        })
    }

    /// Whether it is a time that the calendar reads as it stands.
    pub fn is_plain_time(self) -> bool {
        self.implied.is_some() && !self.time.is_empty()
    }

    /// The only order in which it is a date.
    pub fn order(self) -> Option<DateOrder> {
        self.implied.or(match (self.first, self.second) {
            (_, 13..) => Some(DateOrder::MonthFirst),
            (13.., _) => Some(DateOrder::DayFirst),
            _ => None,
        })
    }

    /// What it shows of the order of dates that are only numbers.
    pub fn proof(self) -> Option<DateOrder> {
        self.order().filter(|_| self.implied.is_none())
    }

    /// Writes it as in ISO 8601, if it has an order or the file has a `usual` one.
    pub fn write(self, usual: Option<DateOrder>, out: &mut String) -> Option<()> {
        let (month, day) = match self.order().or(usual)? {
            DateOrder::DayFirst => (self.second, self.first),
            DateOrder::MonthFirst => (self.first, self.second),
        };
        write!(out, "{}-{month:02}-{day:02}{}", self.year, self.time).ok()
    }
}

fn small(digits: &str) -> Option<u8> {
    digits.parse().ok().filter(|it: &u8| (1..=31).contains(it))
}

fn month(word: &str) -> Option<u8> {
    let is_it =
        |name: &&str| word.eq_ignore_ascii_case(name) || word.eq_ignore_ascii_case(&name[..3]);
    MONTHS.iter().position(is_it).map(|index| index as u8 + 1)
}

/// Why `text` cannot be read, if that is because it could be either of two dates.
pub fn date_ambiguity(text: &str) -> Option<&'static str> {
    let date = LocalDate::read(text)?;
    (date.order().is_none() && date.first != date.second).then_some(
        "is ambiguous: the day or the month may be first. Say which with --time-format, as in \
         '%d/%m/%Y %H:%M:%S' or '%m/%d/%Y'",
    )
}
