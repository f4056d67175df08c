//! Timestamps, dates and intervals, in the run's time zone.

use super::call::{Call, Fault, Outcome, Output, prepared, quoted, shown};
use super::cast;
use crate::time::{self, Calendar, Civil, Pattern, Periods, Unit, Zone, interval};
use crate::value::exact::Exact;
use crate::value::number::is_null_marker;
use crate::value::{Interval, Value};

/// [`Periods::start`] or [`Periods::end`].
type Bound = fn(Periods, i64, &Zone) -> Option<i64>;

/// [`Pattern::strftime`] or [`Pattern::java`].
type Notation = fn(&str) -> Result<Pattern, String>;

pub fn unit(name: &str) -> Result<Unit, String> {
    Unit::named(name).ok_or_else(|| {
        let usual = "second, minute, hour, day, week, month or year";
        format!("{} is not a unit of time, such as {usual}", quoted(name))
    })
}

fn length(name: &str) -> Result<Interval, String> {
    unit(name)?.length().ok_or_else(|| not_a_length(name))
}

fn periods(name: &str) -> Result<Periods, String> {
    Periods::of_unit(unit(name)?).ok_or_else(|| not_a_length(name))
}

fn not_a_length(name: &str) -> String {
    format!("{} is not a length of time", quoted(name))
}

fn timestamp(time: Option<i64>) -> Outcome<'static> {
    let out_of_range = || Fault("the time is outside the years 1678 to 2261".into());
    time.map(Value::Timestamp).ok_or_else(out_of_range)
}

fn instant(value: Value<'_>, calendar: &Calendar) -> Result<i64, Fault> {
    cast::to_timestamp(value, calendar)
        .ok_or_else(|| Fault(format!("{} is not a TIMESTAMP", shown(value))))
}

pub fn today(call: Call<'_>) -> Outcome<'_> {
    Ok(Value::Date(call.calendar.day_of(call.calendar.now())))
}

fn since_midnight(civil: Civil) -> Value<'static> {
    let seconds = i64::from(civil.hour * 3_600 + civil.minute * 60 + civil.second);
    let nanos = seconds * Interval::SECOND + i64::from(civil.nanos);
    Value::Interval(Interval::from_nanos(nanos))
}

pub fn time_of_day(call: Call<'_>) -> Outcome<'_> {
    Ok(since_midnight(
        call.calendar.zone().civil(call.calendar.now()),
    ))
}

pub fn truncate(call: Call<'_>, bound: Bound) -> Outcome<'_> {
    let (name, time) = call.take()?;
    let periods = prepared(call.cache, [name], || periods(name))?;
    timestamp(bound(*periods, time, call.calendar.zone()))
}

pub fn bucket(call: Call<'_>, bound: Bound) -> Outcome<'_> {
    let (width, time) = call.take()?;
    let periods = Periods::of_width(width).ok_or_else(|| {
        format!("a bucket cannot be {width} wide: it is a positive time, or whole months")
    })?;
    timestamp(bound(periods, time, call.calendar.zone()))
}

pub fn date_part(call: Call<'_>) -> Outcome<'_> {
    let (name, value): (&str, Value) = call.take()?;
    let unit = *prepared(call.cache, [name], || unit(name))?;
    match value {
        Value::Interval(length) => interval_part(unit, length)
            .ok_or_else(|| Fault(format!("an interval has no {}", quoted(name)))),
        Value::Date(days) if unit != Unit::Epoch => Ok(Value::Integer(civil_part(
            unit,
            Civil::from_days(days.into()),
        ))),
        Value::Text(text) if is_null_marker(text) => Ok(Value::Null),
        _ => Ok(time_part(
            unit,
            instant(value, call.calendar)?,
            call.calendar,
        )),
    }
}

/// For the functions that are named after a part.
pub fn part(call: Call<'_>, unit: Unit) -> Outcome<'_> {
    Ok(time_part(unit, call.take()?, call.calendar))
}

fn time_part(unit: Unit, time: i64, calendar: &Calendar) -> Value<'static> {
    match unit {
        Unit::Epoch => seconds(time.into()),
        Unit::Offset => Value::Integer(calendar.zone().offset_at(time).into()),
        _ => Value::Integer(civil_part(unit, calendar.zone().civil(time))),
    }
}

fn seconds(nanos: i128) -> Value<'static> {
    let exact = Exact {
        units: nanos,
        scale: 9,
    };
    Value::Double(exact.reduced().to_f64())
}

fn civil_part(unit: Unit, civil: Civil) -> i64 {
    let year = i64::from(civil.year);
    let nanos = i64::from(civil.second) * Interval::SECOND + i64::from(civil.nanos);
    match unit {
        Unit::Nanosecond => nanos,
        Unit::Microsecond => nanos / 1_000,
        Unit::Millisecond => nanos / 1_000_000,
        Unit::Second => civil.second.into(),
        Unit::Minute => civil.minute.into(),
        Unit::Hour => civil.hour.into(),
        Unit::Day => civil.day.into(),
        Unit::Week => civil.iso_week().1.into(),
        Unit::Month => civil.month.into(),
        Unit::Quarter => civil.month.div_ceil(3).into(),
        Unit::Year => year,
        Unit::Decade => year / 10,
        Unit::Century => (year + 99) / 100,
        Unit::Millennium => (year + 999) / 1_000,
        Unit::DayOfWeek => ((civil.weekday() + 1) % 7).into(),
        Unit::IsoDayOfWeek => (civil.weekday() + 1).into(),
        Unit::DayOfYear => civil.day_of_year().into(),
        Unit::IsoYear => civil.iso_week().0.into(),
        Unit::Epoch => civil.seconds(),
        Unit::Offset => 0,
    }
}

/// The nanoseconds in an interval, a year being 365.25 days and an odd month 30.
fn total_nanos(length: Interval) -> i128 {
    let hours = i128::from(length.months / 12) * 8_766 + i128::from(length.months % 12) * 720;
    hours * i128::from(Interval::HOUR) + i128::from(length.nanos)
}

fn interval_part(unit: Unit, length: Interval) -> Option<Value<'static>> {
    if unit == Unit::Epoch {
        return Some(seconds(total_nanos(length)));
    }
    let (months, nanos, one) = (i64::from(length.months), length.nanos, unit.length()?);
    Some(Value::Integer(match unit {
        Unit::Month => months % 12,
        Unit::Quarter => months % 12 / 3 + 1,
        _ if one.months > 0 => months / i64::from(one.months),
        Unit::Day | Unit::Week => nanos / one.nanos,
        Unit::Hour => nanos % Interval::DAY / one.nanos,
        Unit::Minute => nanos % Interval::HOUR / one.nanos,
        _ => nanos % Interval::MINUTE / one.nanos,
    }))
}

/// The seconds from the epoch to a time, or in an interval.
pub fn epoch(call: Call<'_>) -> Outcome<'_> {
    Ok(match call.take()? {
        Value::Interval(length) => seconds(total_nanos(length)),
        Value::Text(text) if is_null_marker(text) => Value::Null,
        time => seconds(instant(time, call.calendar)?.into()),
    })
}

/// Counts units of `10^digits` nanoseconds in a time or an interval, or makes a time of a count.
pub fn epoch_count(call: Call<'_>, digits: u8) -> Outcome<'_> {
    let unit = 10i64.pow(digits.into());
    match call.take()? {
        Value::Interval(length) => (total_nanos(length) / i128::from(unit))
            .try_into()
            .map(Value::Integer)
            .map_err(|_| Fault(format!("{length} is too long to count"))),
        Value::Text(text) if is_null_marker(text) => Ok(Value::Null),
        time => Ok(Value::Integer(
            instant(time, call.calendar)?.div_euclid(unit),
        )),
    }
}

pub fn from_count(call: Call<'_>, digits: u8) -> Outcome<'_> {
    timestamp(time::from_count(call.take()?, digits))
}

/// `epoch_ms`, which goes either way.
pub fn epoch_millis(call: Call<'_>) -> Outcome<'_> {
    match call.take()? {
        Value::Text(text) if let Ok(count) = text.parse() => {
            timestamp(time::from_count(Value::Integer(count), 6))
        }
        number if Value::to_f64(number).is_some() => from_count(call, 6),
        _ => epoch_count(call, 6),
    }
}

pub fn millis_between(call: Call<'_>) -> Outcome<'_> {
    let (a, b): (i64, i64) = call.take()?;
    let nanos = i128::from(a) - i128::from(b);
    Ok(Value::Integer((nanos / 1_000_000) as i64))
}

/// How many boundaries of a unit lie between two times. Weeks are whole sevens of days.
pub fn date_diff(call: Call<'_>) -> Outcome<'_> {
    let (name, start, end) = call.take()?;
    let (periods, together) = *prepared(call.cache, [name], || match unit(name)? {
        Unit::Week => Ok((periods("day")?, 7)),
        _ => Ok((periods(name)?, 1)),
    })?;
    let number = |time| periods.number(time, call.calendar.zone());
    let crossed = number(end).checked_sub(number(start));
    Ok(Value::Integer(
        crossed.ok_or_else(too_far_apart)? / together,
    ))
}

/// How many whole units fit between two times.
pub fn date_sub(call: Call<'_>) -> Outcome<'_> {
    let (name, start, end): (&str, i64, i64) = call.take()?;
    let one = *prepared(call.cache, [name], || length(name))?;
    if one.months == 0 {
        let count = (i128::from(end) - i128::from(start)) / i128::from(one.nanos);
        return Ok(Value::Integer(
            count.try_into().map_err(|_| too_far_apart())?,
        ));
    }
    let zone = call.calendar.zone();
    let (first, last) = (start.min(end), start.max(end));
    let months = (zone.civil(last).months() - zone.civil(first).months()) as i32;
    let reached = interval::after(first, Interval { months, nanos: 0 }, zone);
    let whole = months - i32::from(reached.is_none_or(|reached| reached > last));
    let count = i64::from(whole.max(0) / one.months);
    Ok(Value::Integer(if end < start { -count } else { count }))
}

fn too_far_apart() -> Fault {
    Fault("the times are too far apart to count in that unit".into())
}

pub fn date_add(call: Call<'_>) -> Outcome<'_> {
    let (time, length) = call.take()?;
    timestamp(interval::after(time, length, call.calendar.zone()))
}

pub fn last_day(call: Call<'_>) -> Outcome<'_> {
    let civil = call.calendar.zone().civil(call.take()?);
    let day = civil.days_in_month();
    Ok(Value::Date(Civil { day, ..civil }.days() as i32))
}

pub fn name_of(call: Call<'_>, name: fn(Civil) -> &'static str) -> Outcome<'_> {
    Ok(Value::Text(name(call.calendar.zone().civil(call.take()?))))
}

fn civil(parts: [i64; 5], second: f64) -> Result<Civil, Fault> {
    let [year, month, day, hour, minute] =
        parts.map(|part| u32::try_from(part).unwrap_or(u32::MAX));
    let nanos = (second * 1e9).round() as i64;
    let civil = Civil {
        hour,
        minute,
        second: (nanos / Interval::SECOND).clamp(0, 60) as u32,
        nanos: (nanos % Interval::SECOND) as u32,
        ..Civil::date(year as i32, month, day)
    };
    let is_valid = year <= 9_999 && second >= 0.0 && civil.is_valid();
    let invalid = || {
        let [year, month, day, hour, minute] = parts;
        Fault(format!(
            "there is no {year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"
        ))
    };
    is_valid.then_some(civil).ok_or_else(invalid)
}

pub fn make_date(call: Call<'_>) -> Outcome<'_> {
    let (year, month, day) = call.take()?;
    Ok(Value::Date(
        civil([year, month, day, 0, 0], 0.0)?.days() as i32
    ))
}

pub fn make_timestamp(call: Call<'_>) -> Outcome<'_> {
    let (year, month, day, hour, minute, second) = call.take()?;
    let civil = civil([year, month, day, hour, minute], second)?;
    timestamp(call.calendar.zone().instant(civil))
}

/// The time at which the run's zone shows what the named zone shows at the given time.
pub fn in_zone(call: Call<'_>) -> Outcome<'_> {
    let (name, time) = call.take()?;
    let zone = prepared(call.cache, [name], || Zone::named(name))?;
    timestamp(call.calendar.zone().instant(zone.civil(time)))
}

pub fn strftime(call: Call<'_>) -> Outcome<'_> {
    let (time, format) = call.take()?;
    let zone = call.calendar.zone();
    format_time(call, time, zone, format, Pattern::strftime)
}

pub fn timestamp_to_char(call: Call<'_>) -> Outcome<'_> {
    let (format, time) = call.take()?;
    let zone = call.calendar.zone();
    format_time(call, time, zone, format, Pattern::java)
}

pub fn time_to_char(call: Call<'_>) -> Outcome<'_> {
    let (format, time) = call.take()?;
    let (time, zone) = match time {
        Value::Interval(since_midnight) => (since_midnight.nanos, &Zone::UTC),
        _ => (instant(time, call.calendar)?, call.calendar.zone()),
    };
    format_time(call, time, zone, format, Pattern::java)
}

fn format_time<'a>(
    call: Call<'a>,
    time: i64,
    zone: &Zone,
    format: &str,
    notation: Notation,
) -> Outcome<'a> {
    let mut out = Output(call.text);
    prepared(call.cache, [format], || notation(format))?.write(time, zone, &mut out)?;
    out.text()
}

fn mismatch(text: &str, format: &str) -> Fault {
    Fault(format!(
        "{} is not a time like {}",
        quoted(text),
        quoted(format)
    ))
}

pub fn try_strptime(call: Call<'_>) -> Outcome<'_> {
    let (text, format) = call.take()?;
    let pattern = prepared(call.cache, [format], || Pattern::strftime(format))?;
    let time = pattern.parse(text, call.calendar);
    Ok(time.map_or(Value::Null, Value::Timestamp))
}

pub fn strptime(call: Call<'_>) -> Outcome<'_> {
    let (text, format) = call.take()?;
    match try_strptime(call)? {
        Value::Null => Err(mismatch(text, format)),
        time => Ok(time),
    }
}

/// Reads the second argument by the Java pattern in the first.
fn read_by_pattern<'a>(
    call: Call<'a>,
    read: fn(&Pattern, &str, &Calendar) -> Option<Value<'static>>,
) -> Outcome<'a> {
    let (format, text) = call.take()?;
    let pattern = prepared(call.cache, [format], || Pattern::java(format))?;
    read(pattern, text, call.calendar).ok_or_else(|| mismatch(text, format))
}

pub fn char_to_timestamp(call: Call<'_>) -> Outcome<'_> {
    read_by_pattern(call, |pattern, text, calendar| {
        pattern.parse(text, calendar).map(Value::Timestamp)
    })
}

pub fn char_to_date(call: Call<'_>) -> Outcome<'_> {
    read_by_pattern(call, |pattern, text, calendar| {
        Some(Value::Date(
            pattern.parse_civil(text, calendar)?.days() as i32
        ))
    })
}

pub fn char_to_time(call: Call<'_>) -> Outcome<'_> {
    read_by_pattern(call, |pattern, text, calendar| {
        pattern.parse_civil(text, calendar).map(since_midnight)
    })
}
