//! Dates and times as a wall clock shows them, in the Gregorian calendar.

pub(super) const SECONDS_PER_DAY: i64 = 86_400;

/// The calendar repeats every 400 years.
const DAYS_PER_ERA: i64 = 146_097;

/// Years are counted from March, so that a leap day ends one. This is the epoch from 0000-03-01.
const EPOCH_DAY: i64 = 719_468;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

pub const WEEKDAYS: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];

/// A date and a time in no zone. Months and days count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Civil {
    pub year: i32,
    pub month: u32,
    pub day: u32,
    pub hour: u32,
    pub minute: u32,
    pub second: u32,
    pub nanos: u32,
}

impl Civil {
    #[inline]
    pub fn date(year: i32, month: u32, day: u32) -> Self {
        Self {
            year,
            month,
            day,
            ..Self::default()
        }
    }

    /// The midnight so many days from the epoch.
    #[inline]
    pub fn from_days(days: i64) -> Self {
        let era = (days + EPOCH_DAY).div_euclid(DAYS_PER_ERA);
        let of_era = (days + EPOCH_DAY).rem_euclid(DAYS_PER_ERA) as u32;
        let year = (of_era - of_era / 1_460 + of_era / 36_524 - of_era / 146_096) / 365;
        let of_year = of_era - (365 * year + year / 4 - year / 100);
        let from_march = (5 * of_year + 2) / 153;
        Self::date(
            (era * 400 + i64::from(year + from_march / 10)) as i32,
            (from_march + 2) % 12 + 1,
            of_year - (153 * from_march + 2) / 5 + 1,
        )
    }

    #[inline]
    pub fn from_seconds(seconds: i64) -> Self {
        let of_day = seconds.rem_euclid(SECONDS_PER_DAY) as u32;
        Self {
            hour: of_day / 3_600,
            minute: of_day / 60 % 60,
            second: of_day % 60,
            ..Self::from_days(seconds.div_euclid(SECONDS_PER_DAY))
        }
    }

    /// Whole days from the epoch.
    #[inline]
    pub fn days(self) -> i64 {
        let year = i64::from(self.year) - i64::from(self.month <= 2);
        let of_era = year.rem_euclid(400) as u32;
        let of_year = (153 * ((self.month + 9) % 12) + 2) / 5 + self.day - 1;
        let day = of_era * 365 + of_era / 4 - of_era / 100 + of_year;
        year.div_euclid(400) * DAYS_PER_ERA + i64::from(day) - EPOCH_DAY
    }

    /// Whole seconds from the epoch, were this UTC.
    #[inline]
    pub fn seconds(self) -> i64 {
        let of_day = self.hour * 3_600 + self.minute * 60 + self.second;
        self.days() * SECONDS_PER_DAY + i64::from(of_day)
    }

    #[inline]
    pub fn days_in_month(self) -> u32 {
        match self.month {
            2 if self.year % 4 == 0 && (self.year % 100 != 0 || self.year % 400 == 0) => 29,
            2 => 28,
            month => 30 + ((month + month / 8) & 1),
        }
    }

    #[inline]
    pub fn is_valid(self) -> bool {
        (1..=12).contains(&self.month)
            && (1..=self.days_in_month()).contains(&self.day)
            && self.hour < 24
            && self.minute < 60
            && self.second < 60
    }

    /// From 0 for Monday.
    pub fn weekday(self) -> u32 {
        (self.days() + 3).rem_euclid(7) as u32
    }

    /// From 1.
    pub fn day_of_year(self) -> u32 {
        (self.days() - Self::date(self.year, 1, 1).days()) as u32 + 1
    }

    /// The ISO year and week, which are those of the week's Thursday.
    pub fn iso_week(self) -> (i32, u32) {
        let thursday = Self::from_days(self.days() - i64::from(self.weekday()) + 3);
        (thursday.year, thursday.day_of_year().div_ceil(7))
    }

    /// Whole months from the epoch.
    pub fn months(self) -> i64 {
        (i64::from(self.year) - 1970) * 12 + i64::from(self.month) - 1
    }

    /// The start of the month so many from the epoch.
    pub fn from_months(months: i64) -> Option<Self> {
        let year = (months.div_euclid(12) + 1970).try_into().ok()?;
        Some(Self::date(year, months.rem_euclid(12) as u32 + 1, 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_jiff() {
        let mut date = jiff::civil::date(1677, 1, 1);
        for days in Civil::date(1677, 1, 1).days()..Civil::date(2263, 1, 1).days() {
            let civil = Civil::from_days(days);
            let expected = Civil::date(date.year().into(), date.month() as u32, date.day() as u32);
            assert_eq!((civil, civil.days()), (expected, days));
            assert_eq!(civil.days_in_month(), date.days_in_month() as u32);
            assert_eq!(civil.iso_week().1, date.iso_week_date().week() as u32);
            date = date.tomorrow().unwrap();
        }
    }
}
