//! The units of time, and the other parts of a date that have names.

use crate::value::Interval;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Nanosecond,
    Microsecond,
    Millisecond,
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
    Decade,
    Century,
    Millennium,
    /// From 0 for Sunday.
    DayOfWeek,
    /// From 1 for Monday.
    IsoDayOfWeek,
    DayOfYear,
    IsoYear,
    Epoch,
    /// The zone's seconds east of UTC.
    Offset,
}

impl Unit {
    /// The unit with this name, in any case, singular or plural.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        Self::spelt(&name).or_else(|| Self::spelt(name.strip_suffix('s').filter(|n| n.len() > 1)?))
    }

    fn spelt(name: &str) -> Option<Self> {
        Some(match name {
            "nanosecond" | "nano" | "nsec" | "ns" => Self::Nanosecond,
            "microsecond" | "micro" | "usec" | "us" | "µs" | "μs" => Self::Microsecond,
            "millisecond" | "milli" | "msec" | "ms" => Self::Millisecond,
            "second" | "sec" | "s" => Self::Second,
            "minute" | "min" | "m" => Self::Minute,
            "hour" | "hr" | "h" => Self::Hour,
            "day" | "dayofmonth" | "d" => Self::Day,
            "week" | "weekofyear" | "w" => Self::Week,
            "month" | "mon" => Self::Month,
            "quarter" => Self::Quarter,
            "year" | "yr" | "y" => Self::Year,
            "decade" => Self::Decade,
            "century" | "centuries" => Self::Century,
            "millennium" | "millennia" => Self::Millennium,
            "dow" | "dayofweek" | "weekday" => Self::DayOfWeek,
            "isodow" => Self::IsoDayOfWeek,
            "doy" | "dayofyear" => Self::DayOfYear,
            "isoyear" => Self::IsoYear,
            "epoch" => Self::Epoch,
            "timezone" => Self::Offset,
            _ => return None,
        })
    }

    /// How long the unit is, if it is a length of time.
    pub fn length(self) -> Option<Interval> {
        let (months, nanos) = match self {
            Self::Nanosecond => (0, 1),
            Self::Microsecond => (0, 1_000),
            Self::Millisecond => (0, 1_000_000),
            Self::Second => (0, Interval::SECOND),
            Self::Minute => (0, Interval::MINUTE),
            Self::Hour => (0, Interval::HOUR),
            Self::Day => (0, Interval::DAY),
            Self::Week => (0, 7 * Interval::DAY),
            Self::Month => (1, 0),
            Self::Quarter => (3, 0),
            Self::Year => (12, 0),
            Self::Decade => (120, 0),
            Self::Century => (1_200, 0),
            Self::Millennium => (12_000, 0),
            _ => return None,
        };
        Some(Interval { months, nanos })
    }
}
