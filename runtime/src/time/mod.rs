//! Instants and calendars: reading times, zones, and arithmetic that follows the wall clock.

mod civil;
mod epoch;
pub mod interval;
mod pattern;
mod period;
mod quick;
mod recognize;
mod scanner;
#[cfg(test)]
mod tests;
mod unit;
mod written;
mod zone;

pub use civil::{Civil, MONTHS, WEEKDAYS};
pub use epoch::{from_count, from_epoch};
pub use pattern::Pattern;
pub use period::Periods;
pub use unit::Unit;
pub use zone::Zone;

use crate::value::{Interval, Value};
use written::Written;

/// What a run assumes about time.
#[derive(Clone, Debug)]
pub struct Calendar {
    zone: Zone,
    now: i64,
    /// Tried before the usual spellings.
    format: Option<Pattern>,
    /// The last date that one written without a year can be. If there is none, it is tomorrow.
    latest: Option<Civil>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParsedTime {
    pub nanos: i64,
    /// Where the two digits of the seconds are, if changing them, and the up to nine digits after
    /// a `.` or `,` that follows, changes the instant by just that much.
    pub seconds_at: Option<usize>,
}

impl Default for Calendar {
    fn default() -> Self {
        Self {
            zone: Zone::UTC,
            now: clock(),
            format: None,
            latest: None,
        }
    }
}

impl Calendar {
    /// A calendar in a zone that [`Zone::named`] knows.
    pub fn new(zone: &str) -> Result<Self, String> {
        Ok(Self {
            zone: Zone::named(zone)?,
            ..Self::default()
        })
    }

    pub fn with_now(self, now: i64) -> Self {
        Self { now, ..self }
    }

    /// Times are spelt as `format` says: in `strftime`'s notation if it has a `%`, or else in Java's.
    pub fn with_format(self, format: &str) -> Result<Self, String> {
        let format = Some(match format.contains('%') {
            true => Pattern::strftime(format)?,
            false => Pattern::java(format)?,
        });
        Ok(Self { format, ..self })
    }

    /// Dates without a year are in `year`.
    pub fn with_year(self, year: i32) -> Self {
        self.with_first_month(year, 1)
    }

    /// Dates without a year are in the twelve months that start with this one.
    pub fn with_first_month(self, year: i32, month: u32) -> Self {
        let latest = Some(Civil::date(year.saturating_add(1), month, 0));
        Self { latest, ..self }
    }

    /// Dates without a year are in the year up to `time`, which is when their file last changed.
    pub fn with_last_change(self, time: i64) -> Self {
        let latest = Some(self.day_after(time));
        Self { latest, ..self }
    }

    pub fn has_format(&self) -> bool {
        self.format.is_some()
    }

    pub fn zone(&self) -> &Zone {
        &self.zone
    }

    /// When the run began.
    pub fn now(&self) -> i64 {
        self.now
    }

    /// The instant that all of `text` spells, with both a date and a time.
    pub fn parse(&self, text: &str) -> Option<ParsedTime> {
        match self.format.is_none().then(|| quick::read(text)).flatten() {
            Some(written) => written.resolve(self),
            None => self.parse_any(text),
        }
    }

    #[inline(never)]
    fn parse_any(&self, text: &str) -> Option<ParsedTime> {
        self.read(text).filter(|it| it.has_time)?.resolve(self)
    }

    /// The same, or the start of a bare date.
    pub fn parse_time_or_date(&self, text: &str) -> Option<i64> {
        let time = self
            .parse(text)
            .or_else(|| self.read(text)?.resolve(self))?;
        Some(time.nanos)
    }

    /// The instant of a number: its digits if they fit the format, or else a count from the epoch.
    #[inline]
    pub fn read_number(&self, number: Value<'_>) -> Option<i64> {
        let by_format = |format: &Pattern| format.parse(&number.to_string(), self);
        let formatted = self.format.as_ref().and_then(by_format);
        formatted.or_else(|| from_epoch(number))
    }

    /// The instant at which a day from the epoch begins.
    pub fn midnight(&self, days: i32) -> Option<i64> {
        self.zone.instant(Civil::from_days(days.into()))
    }

    /// The day from the epoch on which an instant falls.
    pub fn day_of(&self, time: i64) -> i32 {
        self.zone.day(time) as i32
    }

    /// The day from the epoch that `text` spells, or that its instant falls on.
    pub fn parse_date(&self, text: &str) -> Option<i32> {
        let written = self.read(text)?;
        let civil = match written.has_time {
            true => self.zone.civil(written.resolve(self)?.nanos),
            false => written.civil(self)?,
        };
        civil.days().try_into().ok()
    }

    fn read<'a>(&self, text: &'a str) -> Option<Written<'a>> {
        let formatted = self.format.as_ref().and_then(|format| format.read(text));
        formatted.or_else(|| recognize::read(text))
    }

    /// A day's grace covers a writer whose clock or zone is ahead.
    fn day_after(&self, time: i64) -> Civil {
        self.zone.civil(time.saturating_add(Interval::DAY))
    }

    fn assumed_year(&self, month: u32, day: u32) -> i32 {
        // Live input outlasts the day on which the run began, so this cannot use `now`.
        let latest = self.latest.unwrap_or_else(|| self.day_after(clock()));
        latest.year - i32::from((month, day) > (latest.month, latest.day))
    }
}

pub(crate) fn clock() -> i64 {
    jiff::Timestamp::now().as_nanosecond() as i64
}

/// The instant so many seconds and nanoseconds from the epoch, if it is in range.
#[inline]
fn join(seconds: i64, nanos: u32) -> Option<i64> {
    (i128::from(seconds) * i128::from(Interval::SECOND) + i128::from(nanos))
        .try_into()
        .ok()
}
