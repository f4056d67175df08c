//! Dates such as `03/04/2026`, whose day and month only other dates can tell apart.

use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// Text that starts with two small numbers and a year.
#[derive(Clone, Copy, Debug)]
pub struct YearLast<'a> {
    first: u8,
    second: u8,
    is_dotted: bool,
    year: &'a str,
    /// Any time of day, with the space before it.
    time: &'a str,
}

impl<'a> YearLast<'a> {
    pub fn read(text: &'a str) -> Option<Self> {
        let at = text
            .bytes()
            .take(3)
            .position(|byte| b"/-.".contains(&byte))?;
        let separator = char::from(text.as_bytes()[at]);
        let (second, rest) = text[at + 1..].split_once(separator)?;
        let (year, time) = rest.split_at_checked(4)?;
        let small = |digits: &str| digits.parse::<u8>().ok().filter(|it| (1..=31).contains(it));
        let (first, second) = (small(&text[..at])?, small(second)?);
        let is_date = matches!(year.parse(), Ok(1000..3000u32)) && first.min(second) <= 12;
        (is_date && (time.is_empty() || time.starts_with([' ', ',', 'T']) && time.contains(':')))
            .then_some(Self {
                first,
                second,
                is_dotted: separator == '.',
                year,
                time,
            })
    }

    /// The only order in which it is a date. With dots, the day is always first.
    pub fn order(self) -> Option<DateOrder> {
        match self {
            Self { second: 13.., .. } => Some(DateOrder::MonthFirst),
            Self { first: 13.., .. }
            | Self {
                is_dotted: true, ..
            } => Some(DateOrder::DayFirst),
            _ => None,
        }
    }

    pub fn write_year_first(self, order: DateOrder, out: &mut String) {
        let (month, day) = match self.order().unwrap_or(order) {
            DateOrder::DayFirst => (self.second, self.first),
            DateOrder::MonthFirst => (self.first, self.second),
        };
        _ = write!(out, "{}-{month:02}-{day:02}{}", self.year, self.time);
    }
}

/// Why `text` cannot be read, if that is because it could be either of two dates.
pub fn date_ambiguity(text: &str) -> Option<&'static str> {
    let date = YearLast::read(text)?;
    (date.order().is_none() && date.first != date.second).then_some(
        "is ambiguous: the day or the month may be first. Say which with --time-format, as in \
         '%d/%m/%Y %H:%M:%S' or '%m/%d/%Y'",
    )
}
