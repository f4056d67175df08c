//! Spellings of a time that the user gives, in `strftime`'s notation or in Java's.

mod notation;
mod read;
mod write;

/// A compiled spelling, which both reads and writes.
#[derive(Clone, Debug)]
pub struct Pattern {
    items: Vec<Item>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Item {
    Literal(char),
    /// Padded to `width` with `fill`.
    Number {
        field: Field,
        width: usize,
        fill: char,
    },
    MonthName {
        is_short: bool,
    },
    WeekdayName {
        is_short: bool,
    },
    /// `AM` or `PM`.
    Meridiem,
    /// So many digits of a second.
    Fraction(usize),
    Offset(OffsetStyle),
    ZoneName,
    EpochSeconds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Year,
    ShortYear,
    IsoYear,
    Month,
    Day,
    DayOfYear,
    Hour,
    Hour12,
    Minute,
    Second,
    WeekdayFromSunday,
    IsoWeekday,
    IsoWeek,
    SundayWeek,
    MondayWeek,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct OffsetStyle {
    /// UTC is written `Z`.
    zulu: bool,
    colon: bool,
    /// Minutes are written even if they are zero.
    minutes: bool,
}

impl Field {
    fn digits(self) -> usize {
        match self {
            Self::Year | Self::IsoYear => 4,
            Self::DayOfYear => 3,
            Self::WeekdayFromSunday | Self::IsoWeekday => 1,
            _ => 2,
        }
    }
}
