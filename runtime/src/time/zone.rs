//! Time zones, and the abbreviations that logs write for them.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use super::civil::SECONDS_PER_DAY;
use super::scanner::Scanner;
use super::{Civil, join};
use crate::value::Interval;

/// Minutes east of UTC. Those with several meanings, such as CST and IST, are left out.
#[rustfmt::skip]
const ABBREVIATIONS: &[(&str, i32)] = &[
    ("Z", 0), ("UT", 0), ("UTC", 0), ("GMT", 0), ("WET", 0), ("WEST", 60), ("BST", 60),
    ("CET", 60), ("CEST", 120), ("MET", 60), ("MEST", 120), ("MEZ", 60), ("MESZ", 120),
    ("EET", 120), ("EEST", 180), ("MSK", 180), ("WAT", 60), ("CAT", 120), ("SAST", 120),
    ("EAT", 180), ("IDT", 180), ("PKT", 300), ("ICT", 420), ("WIB", 420), ("HKT", 480),
    ("SGT", 480), ("AWST", 480), ("JST", 540), ("KST", 540), ("ACST", 570), ("ACDT", 630),
    ("AEST", 600), ("AEDT", 660), ("NZST", 720), ("NZDT", 780), ("HST", -600), ("AKST", -540),
    ("AKDT", -480), ("PST", -480), ("PDT", -420), ("MST", -420), ("MDT", -360), ("CDT", -300),
    ("EST", -300), ("EDT", -240), ("ADT", -180), ("NST", -210), ("NDT", -150), ("BRT", -180),
];

/// The rule that relates instants to wall-clock times.
#[derive(Clone, Debug)]
pub enum Zone {
    /// Seconds east of UTC.
    Fixed(i32),
    Region(TimeZone),
}

impl Zone {
    pub const UTC: Self = Self::Fixed(0);

    /// The zone for `UTC`, `+05:30`, `Europe/Berlin`, `local` or an abbreviation.
    pub fn named(name: &str) -> Result<Self, String> {
        let mut scanner = Scanner::new(name);
        if let Some(offset) = scanner.offset().filter(|_| scanner.is_done()) {
            return Ok(Self::Fixed(offset));
        }
        let region = match abbreviation(name) {
            Some(0) => return Ok(Self::UTC),
            _ if name.eq_ignore_ascii_case("local") => TimeZone::try_system(),
            _ => TimeZone::get(name),
        };
        let fixed = || abbreviation(name).map(Self::Fixed);
        region.ok().map(Self::Region).or_else(fixed).ok_or_else(|| {
            format!("unknown time zone '{name}': write one like Europe/Berlin, UTC or +05:30")
        })
    }

    /// Seconds east of UTC at an instant.
    #[inline]
    pub fn offset_at(&self, time: i64) -> i32 {
        match self {
            Self::Fixed(offset) => *offset,
            Self::Region(zone) => zone.to_offset(timestamp(time)).seconds(),
        }
    }

    pub fn abbreviation_at(&self, time: i64) -> String {
        match self {
            Self::Fixed(0) => "UTC".into(),
            Self::Fixed(offset) => Offset::from_seconds(*offset)
                .map_or_else(|_| String::new(), |offset| offset.to_string()),
            Self::Region(zone) => zone.to_offset_info(timestamp(time)).abbreviation().into(),
        }
    }

    #[inline]
    fn local_seconds(&self, time: i64) -> i64 {
        time.div_euclid(Interval::SECOND) + i64::from(self.offset_at(time))
    }

    /// The day from the epoch on which an instant falls.
    pub fn day(&self, time: i64) -> i64 {
        self.local_seconds(time).div_euclid(SECONDS_PER_DAY)
    }

    /// What the clock shows at an instant.
    #[inline]
    pub fn civil(&self, time: i64) -> Civil {
        Civil {
            nanos: time.rem_euclid(Interval::SECOND) as u32,
            ..Civil::from_seconds(self.local_seconds(time))
        }
    }

    /// When the clock shows `civil`: the first time if twice, and after the jump if never.
    #[inline(always)]
    pub fn instant(&self, civil: Civil) -> Option<i64> {
        let seconds = match self {
            Self::Fixed(offset) => civil.seconds() - i64::from(*offset),
            Self::Region(zone) => seconds_in(zone, civil)?,
        };
        join(seconds, civil.nanos)
    }

    /// The instant of `civil` followed by a zone's name. This zone's own abbreviations come first.
    pub(super) fn instant_in(&self, name: &str, civil: Civil) -> Option<i64> {
        if name.contains('/') {
            return Self::Region(TimeZone::get(name).ok()?).instant(civil);
        }
        if let Self::Region(zone) = self {
            let readings = zone.to_ambiguous_timestamp(datetime(civil)?);
            for time in [readings.earlier().ok()?, readings.later().ok()?] {
                let info = zone.to_offset_info(time);
                if info.abbreviation().eq_ignore_ascii_case(name) {
                    return Self::Fixed(info.offset().seconds()).instant(civil);
                }
            }
        }
        Self::Fixed(abbreviation(name)?).instant(civil)
    }
}

fn abbreviation(name: &str) -> Option<i32> {
    let mut known = ABBREVIATIONS.iter();
    let (_, minutes) = known.find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    Some(minutes * 60)
}

#[inline(never)]
fn seconds_in(zone: &TimeZone, civil: Civil) -> Option<i64> {
    Some(zone.to_timestamp(datetime(civil)?).ok()?.as_second())
}

fn timestamp(time: i64) -> Timestamp {
    Timestamp::from_second(time.div_euclid(Interval::SECOND)).expect("jiff's range is the wider")
}

fn datetime(civil: Civil) -> Option<jiff::civil::DateTime> {
    Some(Offset::UTC.to_datetime(Timestamp::from_second(civil.seconds()).ok()?))
}
