//! Time cut into numbered periods, such as minutes, days of a zone, or months.

use super::{Civil, Unit, Zone};
use crate::value::Interval;

/// A way of cutting time. Period 0 starts `origin` days or months from the epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Periods {
    /// So many nanoseconds each, from the epoch.
    Nanos(i64),
    /// The same by the wall clock, whose hours can begin at half past those of UTC.
    Clock(i64),
    Days {
        count: i64,
        origin: i64,
    },
    Months {
        count: i64,
        origin: i64,
    },
}

impl Periods {
    /// The periods that `date_trunc` rounds to. Weeks start on Monday.
    pub fn of_unit(unit: Unit) -> Option<Self> {
        Some(match Self::of_width(unit.length()?)? {
            Self::Nanos(width) => Self::Clock(width),
            Self::Days { count, .. } => Self::Days { count, origin: -3 },
            Self::Months { count, .. } => Self::Months {
                count,
                origin: -1970 * 12,
            },
            other => other,
        })
    }

    /// The periods of `time_bucket`, if `width` is positive and does not mix months with days.
    pub fn of_width(width: Interval) -> Option<Self> {
        match (i64::from(width.months), width.nanos) {
            (count @ 1.., 0) => Some(Self::Months { count, origin: 0 }),
            (0, nanos @ 1..) if nanos % Interval::DAY == 0 => Some(Self::Days {
                count: nanos / Interval::DAY,
                origin: 0,
            }),
            (0, nanos @ 1..) => Some(Self::Nanos(nanos)),
            _ => None,
        }
    }

    /// The number of the period that holds `time`.
    pub fn number(self, time: i64, zone: &Zone) -> i64 {
        match self {
            Self::Nanos(width) => time.div_euclid(width),
            Self::Clock(width) => time
                .saturating_add(clock_shift(time, width, zone))
                .div_euclid(width),
            Self::Days { count, origin } => (zone.day(time) - origin).div_euclid(count),
            Self::Months { count, origin } => {
                (zone.civil(time).months() - origin).div_euclid(count)
            }
        }
    }

    /// The start of the period that holds `time`, if that is in range.
    pub fn start(self, time: i64, zone: &Zone) -> Option<i64> {
        self.bound(time, 0, zone)
    }

    /// The start of the next.
    pub fn end(self, time: i64, zone: &Zone) -> Option<i64> {
        self.bound(time, 1, zone)
    }

    fn bound(self, time: i64, later: i64, zone: &Zone) -> Option<i64> {
        let number = self.number(time, zone).checked_add(later)?;
        match self {
            Self::Nanos(width) => number.checked_mul(width),
            Self::Clock(width) => number
                .checked_mul(width)?
                .checked_sub(clock_shift(time, width, zone)),
            Self::Days { count, origin } => zone.instant(Civil::from_days(number * count + origin)),
            Self::Months { count, origin } => {
                zone.instant(Civil::from_months(number * count + origin)?)
            }
        }
    }
}

/// The part of the zone's offset that is not whole periods.
fn clock_shift(time: i64, width: i64, zone: &Zone) -> i64 {
    (i64::from(zone.offset_at(time)) * Interval::SECOND).rem_euclid(width)
}
