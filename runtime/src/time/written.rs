//! What a text says of a time, and the instant that this comes to.

use super::{Calendar, Civil, ParsedTime, Zone};

/// The parts of a time, as read and not yet checked.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Written<'a> {
    pub civil: Civil,
    pub has_year: bool,
    pub has_time: bool,
    pub is_afternoon: Option<bool>,
    /// Seconds east of UTC. Beside it, a zone's name is only a comment.
    pub offset: Option<i32>,
    pub zone_name: Option<&'a str>,
    pub seconds_at: Option<usize>,
}

impl Written<'_> {
    pub fn set_year(&mut self, year: u32) {
        self.civil.year = year as i32;
        self.has_year = true;
    }

    /// The wall-clock time, if there is such a one.
    #[inline(always)]
    pub fn civil(&self, calendar: &Calendar) -> Option<Civil> {
        let mut civil = self.civil;
        if !self.has_year {
            civil.year = calendar.assumed_year(civil.month, civil.day);
        }
        match self.is_afternoon {
            Some(false) if civil.hour > 12 => return None,
            Some(afternoon) if civil.hour <= 12 => {
                civil.hour = civil.hour % 12 + 12 * u32::from(afternoon);
            }
            _ => {}
        }
        // Instants have no leap seconds.
        if civil.second == 60 {
            civil.second = 59;
        }
        civil.is_valid().then_some(civil)
    }

    #[inline(always)]
    pub fn resolve(&self, calendar: &Calendar) -> Option<ParsedTime> {
        let civil = self.civil(calendar)?;
        let nanos = match (self.offset, self.zone_name) {
            (Some(offset), _) => Zone::Fixed(offset).instant(civil),
            (None, Some(name)) => calendar.zone.instant_in(name, civil),
            (None, None) => calendar.zone.instant(civil),
        }?;
        // In these years the whole minute is in range, and no zone changes in the middle of one.
        let is_plain = (1973..2262).contains(&civil.year) && self.civil.second < 60;
        let seconds_at = self.seconds_at.filter(|_| is_plain);
        Some(ParsedTime { nanos, seconds_at })
    }
}
