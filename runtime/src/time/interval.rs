//! Lengths of time: reading them, and their arithmetic. Each function gives `None` on overflow.

use super::scanner::Scanner;
use super::{Civil, Unit, Zone};
use crate::value::Interval;
use crate::value::exact::{Exact, Rounding};

/// What a fraction of a month is a fraction of.
const MONTH: i64 = 30 * Interval::DAY;

/// Reads `90 seconds`, `1h30m`, `1 day 02:03:04.5`, `2 days ago` or `PT1M30S`.
pub fn parse(text: &str) -> Option<Interval> {
    let it = &mut Scanner::new(text.trim());
    let is_iso = it.word("P").is_some();
    let mut m_is_month = is_iso;
    let mut total = Interval::default();
    let mut sign = 1;
    loop {
        if is_iso && it.word("T").is_some() {
            m_is_month = false;
        }
        if let Some(written) = it.one_of(b"+-") {
            sign = if written == b'-' { -1 } else { 1 };
        }
        let part = it
            .attempt(clock)
            .or_else(|| quantity(it, is_iso, m_is_month))?;
        total = add(total, times(part, sign)?)?;
        // The sign of `-1h30m` covers both parts, and that of `-1 day 02:00` only the first.
        if !it.run(|byte| b" ,".contains(byte)).is_empty() {
            sign = 1;
        }
        if it.word("ago").is_some() {
            return times(total, -1).filter(|_| it.is_done());
        }
        if it.is_done() {
            return Some(total);
        }
    }
}

fn amount(it: &mut Scanner) -> Option<Exact> {
    Exact::parse(it.run(|byte| byte.is_ascii_digit() || *byte == b'.'))
}

fn clock(it: &mut Scanner) -> Option<Interval> {
    let hours = it.number(1..=9)?;
    it.one_of(b":")?;
    let minutes = it.number(1..=2).filter(|minutes| *minutes < 60)?;
    let seconds = match it.one_of(b":") {
        Some(_) => amount(it)?,
        None => Exact::default(),
    };
    let minutes = i64::from(hours) * 60 + i64::from(minutes);
    add(
        times(Unit::Minute.length()?, minutes)?,
        scale(Unit::Second.length()?, seconds)?,
    )
}

fn quantity(it: &mut Scanner, is_iso: bool, m_is_month: bool) -> Option<Interval> {
    let amount = amount(it)?;
    it.spaces();
    let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
    let unit = match Unit::named(it.run(|byte| is_letter(byte) && !(is_iso && *byte == b'T')))? {
        Unit::Minute if m_is_month => Unit::Month,
        unit => unit,
    };
    scale(unit.length()?, amount)
}

pub fn add(a: Interval, b: Interval) -> Option<Interval> {
    Some(Interval {
        months: a.months.checked_add(b.months)?,
        nanos: a.nanos.checked_add(b.nanos)?,
    })
}

pub fn times(interval: Interval, count: i64) -> Option<Interval> {
    let months = i64::from(interval.months).checked_mul(count)?;
    Some(Interval {
        months: months.try_into().ok()?,
        nanos: interval.nanos.checked_mul(count)?,
    })
}

/// `interval * factor`, to the nearest nanosecond.
pub fn scale(interval: Interval, factor: Exact) -> Option<Interval> {
    let factor = factor.rescale(factor.scale.min(18), Rounding::Nearest)?;
    ratio(interval, factor.units, 10i128.pow(factor.scale.into()))
}

/// `interval / divisor`, to the nearest nanosecond.
pub fn divide(interval: Interval, divisor: Exact) -> Option<Interval> {
    let divisor = divisor.rescale(divisor.scale.min(18), Rounding::Nearest)?;
    ratio(interval, 10i128.pow(divisor.scale.into()), divisor.units)
}

fn ratio(interval: Interval, above: i128, below: i128) -> Option<Interval> {
    let months = i128::from(interval.months).checked_mul(above)?;
    let spilt = months.checked_rem(below)?.checked_mul(MONTH.into())?;
    let nanos = i128::from(interval.nanos).checked_mul(above)?;
    let nanos = nanos.checked_add(spilt)?;
    let rounded = nanos.checked_add(below.abs() / 2 * nanos.signum())? / below;
    Some(Interval {
        months: (months / below).try_into().ok()?,
        nanos: rounded.try_into().ok()?,
    })
}

/// `time + interval`. Months keep the time of day in `zone`, and stop at a shorter month's end.
pub fn after(time: i64, interval: Interval, zone: &Zone) -> Option<i64> {
    if interval.months == 0 {
        return time.checked_add(interval.nanos);
    }
    let civil = zone.civil(time);
    let month = Civil::from_months(civil.months() + i64::from(interval.months))?;
    let moved = Civil {
        year: month.year,
        month: month.month,
        day: civil.day.min(month.days_in_month()),
        ..civil
    };
    zone.instant(moved)?.checked_add(interval.nanos)
}
