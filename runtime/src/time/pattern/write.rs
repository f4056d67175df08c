//! Writes a time by a [`Pattern`].

use std::fmt::{self, Write};

use super::{Field, Item, OffsetStyle, Pattern};
use crate::time::{Civil, MONTHS, WEEKDAYS, Zone};
use crate::value::Interval;

impl Pattern {
    /// Writes `time` as the clock of `zone` shows it.
    pub fn write(&self, time: i64, zone: &Zone, out: &mut impl Write) -> fmt::Result {
        let civil = zone.civil(time);
        let name = |name: &'static str, is_short| if is_short { &name[..3] } else { name };
        self.items.iter().try_for_each(|item| match *item {
            Item::Literal(literal) => out.write_char(literal),
            Item::Number { field, width, fill } => {
                let mut buffer = itoa::Buffer::new();
                let digits = buffer.format(field.of(civil));
                (digits.len()..width).try_for_each(|_| out.write_char(fill))?;
                out.write_str(digits)
            }
            Item::MonthName { is_short } => {
                out.write_str(name(MONTHS[civil.month as usize - 1], is_short))
            }
            Item::WeekdayName { is_short } => {
                out.write_str(name(WEEKDAYS[civil.weekday() as usize], is_short))
            }
            Item::Meridiem => out.write_str(if civil.hour < 12 { "AM" } else { "PM" }),
            Item::Fraction(digits) => {
                let fraction = civil.nanos / 10u32.pow(9 - digits as u32);
                write!(out, "{fraction:0digits$}")
            }
            Item::Offset(style) => style.write(zone.offset_at(time), out),
            Item::ZoneName => out.write_str(&zone.abbreviation_at(time)),
            Item::EpochSeconds => write!(out, "{}", time.div_euclid(Interval::SECOND)),
        })
    }
}

impl Field {
    fn of(self, civil: Civil) -> u32 {
        let from_sunday = || (civil.weekday() + 1) % 7;
        match self {
            Self::Year => civil.year as u32,
            Self::ShortYear => civil.year as u32 % 100,
            Self::IsoYear => civil.iso_week().0 as u32,
            Self::Month => civil.month,
            Self::Day => civil.day,
            Self::DayOfYear => civil.day_of_year(),
            Self::Hour => civil.hour,
            Self::Hour12 => (civil.hour + 11) % 12 + 1,
            Self::Minute => civil.minute,
            Self::Second => civil.second,
            Self::WeekdayFromSunday => from_sunday(),
            Self::IsoWeekday => civil.weekday() + 1,
            Self::IsoWeek => civil.iso_week().1,
            Self::SundayWeek => (civil.day_of_year() + 6 - from_sunday()) / 7,
            Self::MondayWeek => (civil.day_of_year() + 6 - civil.weekday()) / 7,
        }
    }
}

impl OffsetStyle {
    fn write(self, seconds: i32, out: &mut impl Write) -> fmt::Result {
        if seconds == 0 && self.zulu {
            return out.write_char('Z');
        }
        let sign = if seconds < 0 { '-' } else { '+' };
        let (hours, minutes) = (seconds.abs() / 3_600, seconds.abs() / 60 % 60);
        write!(out, "{sign}{hours:02}")?;
        if self.minutes || minutes != 0 {
            write!(out, "{}{minutes:02}", if self.colon { ":" } else { "" })?;
        }
        Ok(())
    }
}
