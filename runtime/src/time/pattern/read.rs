//! Reads a time by a [`Pattern`].

use super::{Field, Item, Pattern};
use crate::time::scanner::Scanner;
use crate::time::written::Written;
use crate::time::{Calendar, Civil, MONTHS, WEEKDAYS};

impl Pattern {
    /// The instant that all of `text` spells.
    pub fn parse(&self, text: &str, calendar: &Calendar) -> Option<i64> {
        Some(self.read(text)?.resolve(calendar)?.nanos)
    }

    /// The wall-clock time that all of `text` spells, whatever zone it names.
    pub fn parse_civil(&self, text: &str, calendar: &Calendar) -> Option<Civil> {
        self.read(text)?.civil(calendar)
    }

    pub(in crate::time) fn read<'a>(&self, text: &'a str) -> Option<Written<'a>> {
        let mut reading = Reading {
            it: Scanner::new(text),
            written: Written::default(),
            has_month: false,
            day_of_year: None,
        };
        reading.written.civil = Civil::date(1970, 1, 1);
        reading.it.spaces();
        for (index, item) in self.items.iter().enumerate() {
            let abuts = matches!(self.items.get(index + 1), Some(Item::Number { .. }));
            reading.item(*item, abuts)?;
        }
        // Digits after the seconds and a point would be taken for a fraction, so they must be one.
        if !self
            .items
            .iter()
            .any(|item| matches!(item, Item::Fraction(_)))
        {
            let is_clear = |at: &usize| !text[at + 2..].starts_with(['.', ',']);
            reading.written.seconds_at = reading.written.seconds_at.filter(is_clear);
        }
        reading.finish()
    }
}

struct Reading<'a> {
    it: Scanner<'a>,
    written: Written<'a>,
    has_month: bool,
    day_of_year: Option<u32>,
}

impl<'a> Reading<'a> {
    /// `abuts` says that the next item's digits follow with nothing between.
    fn item(&mut self, item: Item, abuts: bool) -> Option<()> {
        let Self { it, written, .. } = self;
        match item {
            Item::Literal(' ') => _ = it.spaces(),
            Item::Literal(literal) => it.word(literal.encode_utf8(&mut [0; 4]))?,
            Item::Number { field, fill, .. } => {
                if fill == ' ' {
                    it.spaces();
                }
                let at = it.at;
                let fewest = if field == Field::Year { 4 } else { 1 };
                let number = it.number(fewest..=field.digits())?;
                if field == Field::Second {
                    written.seconds_at = Some(at).filter(|at| it.at == at + 2);
                }
                self.set(field, number)?;
            }
            Item::MonthName { .. } => {
                let month = it.name(&MONTHS)?;
                self.set(Field::Month, month)?;
            }
            Item::WeekdayName { .. } => _ = it.name(&WEEKDAYS)?,
            Item::Meridiem => written.is_afternoon = Some(it.is_afternoon()?),
            Item::Fraction(digits) => {
                let at = it.at;
                written.civil.nanos = match abuts {
                    true => it.number(digits..=digits)? * 10u32.pow(9 - digits as u32),
                    false => it.fraction()?,
                };
                let follows_point = matches!(it.before(at), Some(b'.' | b','));
                let is_plain =
                    |seconds: &usize| follows_point && at == seconds + 3 && it.at <= at + 9;
                written.seconds_at = written.seconds_at.filter(is_plain);
            }
            Item::Offset(_) | Item::ZoneName => match it.offset() {
                Some(offset) => written.offset = Some(offset),
                None => written.zone_name = Some(it.zone_name()?),
            },
            Item::EpochSeconds => {
                let seconds: u64 = it.run(u8::is_ascii_digit).parse().ok()?;
                written.civil = Civil::from_seconds(seconds.min(1 << 40) as i64);
                (written.has_year, written.offset) = (true, Some(0));
            }
        }
        Some(())
    }

    fn set(&mut self, field: Field, number: u32) -> Option<()> {
        let civil = &mut self.written.civil;
        match field {
            Field::Year => self.written.set_year(number),
            Field::ShortYear if number < 69 => self.written.set_year(2000 + number),
            Field::ShortYear => self.written.set_year(1900 + number),
            Field::Month => (civil.month, self.has_month) = (number, true),
            Field::Day => civil.day = number,
            Field::DayOfYear => self.day_of_year = Some(number),
            Field::Hour | Field::Hour12 => civil.hour = number,
            Field::Minute => civil.minute = number,
            Field::Second => civil.second = number,
            Field::WeekdayFromSunday | Field::IsoWeekday => {}
            // A week alone does not fix a date, and ignoring it would give a wrong one.
            Field::IsoYear | Field::IsoWeek | Field::SundayWeek | Field::MondayWeek => {
                return self.has_month.then_some(());
            }
        }
        Some(())
    }

    fn finish(mut self) -> Option<Written<'a>> {
        let mut written = self.written;
        written.has_time = true;
        written.has_year |= !self.has_month;
        if let Some(day) = self.day_of_year {
            let year = written.civil.year;
            let date = Civil::from_days(Civil::date(year, 1, 1).days() + i64::from(day) - 1);
            (date.year == year).then_some(())?;
            (written.civil.month, written.civil.day) = (date.month, date.day);
        }
        self.it.spaces();
        self.it.is_done().then_some(written)
    }
}
