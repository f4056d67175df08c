//! Conversions between types.

use std::fmt::Write;

use weir_ir::{CastMode, Kinds, Type};

use super::call::{Call, Fault, Outcome, Output, shown};
use crate::format::date_ambiguity;
use crate::time::{Calendar, Civil, interval};
use crate::value::exact::{Exact, Rounding};
use crate::value::json::{self, Node};
use crate::value::{Value, number};

/// Casts the first argument to `ty`.
#[inline]
pub fn cast(call: Call<'_>, ty: Type) -> Outcome<'_> {
    convert(call.take()?, ty, call.mode, call.calendar, call.text)
}

/// Event time comes through here, so the usual spellings skip the general rules.
pub fn cast_timestamp(call: Call<'_>) -> Outcome<'_> {
    match call.take()? {
        Value::Text(text) if let Some(time) = call.calendar.parse(text) => {
            Ok(Value::Timestamp(time.nanos))
        }
        number @ Value::Integer(_) if let Some(time) = call.calendar.read_number(number) => {
            Ok(Value::Timestamp(time))
        }
        _ => cast(call, Type::Timestamp),
    }
}

pub fn to_decimal(call: Call<'_>) -> Outcome<'_> {
    let (_, precision, scale): (Value, i64, i64) = call.take()?;
    let digits = |count: i64| count.clamp(0, Type::MAX_PRECISION.into()) as u8;
    let (precision, scale) = (digits(precision), digits(scale));
    cast(call, Type::Decimal { precision, scale })
}

pub fn convert<'a>(
    value: Value<'a>,
    ty: Type,
    mode: CastMode,
    calendar: &Calendar,
    text: &'a mut String,
) -> Outcome<'a> {
    match (value, ty) {
        (Value::Null, _) | (_, Type::Any) => Ok(value),
        (Value::Text(it) | Value::Json(it) | Value::Numeral(it), Type::Varchar) => {
            Ok(Value::Text(it))
        }
        (_, Type::Varchar) => {
            let mut out = Output(text);
            write!(out, "{value}")?;
            out.text()
        }
        (_, Type::Json) => to_json(value, mode, Output(text)),
        (Value::Json(json), _) => {
            let mut scratch = String::new();
            let scalar = Node(json).value(&mut scratch);
            from_scalar(scalar, ty, mode, calendar, text)
        }
        _ => from_scalar(value, ty, mode, calendar, text),
    }
}

/// Converts to a type other than text or JSON. The result borrows only `text`.
#[inline]
fn from_scalar<'a>(
    value: Value<'_>,
    ty: Type,
    mode: CastMode,
    calendar: &Calendar,
    text: &'a mut String,
) -> Outcome<'a> {
    let value = match value {
        Value::Null => return Ok(Value::Null),
        Value::Text(spelt) => match spelt.trim() {
            "" => return Ok(Value::Null),
            spelt if mode != CastMode::Declared && number::is_null_marker(spelt) => {
                return Ok(Value::Null);
            }
            spelt => Value::Text(spelt),
        },
        _ => value,
    };
    let may_round = matches!(mode, CastMode::Strict | CastMode::Try);
    let converted = match ty {
        Type::Boolean => to_boolean(value, may_round).map(Value::Boolean),
        Type::BigInt => to_bigint(value, may_round).map(Value::Integer),
        Type::Double => to_double(value).map(Value::Double),
        Type::Decimal { precision, scale } => to_exact(value, scale, may_round)
            .filter(|exact| exact.fits(precision))
            .map(|exact| exact.to_decimal(text)),
        Type::Number => to_number(value, text),
        Type::Timestamp => to_timestamp(value, calendar).map(Value::Timestamp),
        Type::Date => to_date(value, calendar).map(Value::Date),
        Type::Interval => match value {
            Value::Interval(length) => Some(Value::Interval(length)),
            Value::Text(spelt) => interval::parse(spelt).map(Value::Interval),
            _ => None,
        },
        Type::Null | Type::Varchar | Type::Json | Type::Any => None,
    };
    converted.ok_or_else(|| refusal(value, ty))
}

#[cold]
fn refusal(value: Value<'_>, ty: Type) -> Fault {
    let is_numeric = !matches!(value, Value::Boolean(_)) && to_double(value).is_some();
    let why = match ty {
        Type::Timestamp | Type::Date
            if let Value::Text(text) = value
                && let Some(why) = date_ambiguity(text) =>
        {
            why.into()
        }
        Type::BigInt | Type::Decimal { .. } if is_numeric => format!("does not fit {ty}"),
        Type::Number | Type::Double
            if let Value::Text(text) = value
                && text.ends_with(['s', 'm', 'h'])
                && interval::parse(text).is_some() =>
        {
            "is not a number; epoch(x::INTERVAL) gives its seconds".into()
        }
        Type::Number => "is not a number".into(),
        Type::Interval => "is not an INTERVAL".into(),
        Type::Json => "is not JSON".into(),
        _ => format!("is not a {ty}"),
    };
    Fault(format!("{} {why}", shown(value)))
}

/// The truth that `text` spells.
pub fn boolean(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 6]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    let is_true = is_among(["true", "t", "yes", "y", "on", "1"]);
    (is_true || is_among(["false", "f", "no", "n", "off", "0"])).then_some(is_true)
}

fn to_boolean(value: Value<'_>, may_round: bool) -> Option<bool> {
    match value {
        Value::Boolean(truth) => Some(truth),
        Value::Text(spelt) => boolean(spelt),
        _ => {
            let number = value.to_f64()?;
            (may_round || number == 0.0 || number == 1.0).then_some(number != 0.0)
        }
    }
}

fn to_bigint(value: Value<'_>, may_round: bool) -> Option<i64> {
    match value {
        Value::Integer(integer) => Some(integer),
        Value::Double(x) if x.is_finite() && (may_round || x.fract() == 0.0) => {
            (x.round_ties_even() as i128).try_into().ok()
        }
        Value::Text(spelt) if let Some(integer) = integer(spelt) => Some(integer),
        _ => to_exact(value, 0, may_round)?.units.try_into().ok(),
    }
}

/// Decimal digits with any sign, or hexadecimal ones after `0x`.
fn integer(text: &str) -> Option<i64> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) if !digits.starts_with(['+', '-']) => i64::from_str_radix(digits, 16).ok(),
        _ => text.parse().ok(),
    }
}

fn to_double(value: Value<'_>) -> Option<f64> {
    match value {
        Value::Boolean(truth) => Some(truth.into()),
        // Digits that overflow are not a way of writing infinity.
        Value::Text(spelt) | Value::Numeral(spelt) => fast_float2::parse(spelt)
            .ok()
            .filter(|x: &f64| x.is_finite() || !spelt.ends_with(|c: char| c.is_ascii_digit())),
        _ => value.to_f64(),
    }
}

fn to_exact(value: Value<'_>, scale: u8, may_round: bool) -> Option<Exact> {
    let (exact, is_same) = match value {
        Value::Boolean(truth) => return to_exact(Value::Integer(truth.into()), scale, may_round),
        Value::Text(spelt) | Value::Numeral(spelt) => Exact::parse_at_scale(spelt, scale)?,
        Value::Double(x) => Exact::parse_at_scale(zmij::Buffer::new().format(x), scale)?,
        _ => {
            let exact = Exact::from_value(value)?;
            let is_same = exact.scale <= scale || exact.reduced().scale <= scale;
            (exact.rescale(scale, Rounding::Nearest)?, is_same)
        }
    };
    (is_same || may_round).then_some(exact)
}

fn to_number<'a>(value: Value<'_>, text: &'a mut String) -> Option<Value<'a>> {
    Some(match value {
        Value::Boolean(truth) => Value::Integer(truth.into()),
        Value::Integer(integer) => Value::Integer(integer),
        Value::Double(x) => Value::Double(x),
        Value::Decimal { units, scale } => Value::Decimal { units, scale },
        Value::Numeral(digits) => {
            text.push_str(digits);
            Value::Numeral(text)
        }
        Value::Text(spelt) if let Ok(integer) = spelt.parse() => Value::Integer(integer),
        Value::Text(spelt) if !spelt.contains(['.', 'e', 'E']) => match Exact::parse(spelt) {
            Some(exact) => exact.to_value(text),
            None => Value::Double(to_double(value)?),
        },
        _ => Value::Double(to_double(value)?),
    })
}

pub fn to_timestamp(value: Value<'_>, calendar: &Calendar) -> Option<i64> {
    match value {
        Value::Timestamp(time) => Some(time),
        Value::Date(days) => calendar.midnight(days),
        Value::Text(spelt) => calendar.parse_time_or_date(spelt).or_else(|| {
            let mut digits = String::new();
            calendar.read_number(Exact::parse(spelt)?.to_value(&mut digits))
        }),
        _ if Kinds::NUMBERS.contains(value.kind()) => calendar.read_number(value),
        _ => None,
    }
}

fn to_date(value: Value<'_>, calendar: &Calendar) -> Option<i32> {
    match value {
        Value::Date(days) => Some(days),
        Value::Text(spelt) if let Some(days) = calendar.parse_date(spelt) => Some(days),
        Value::Text(spelt) if let Ok(n) = spelt.parse() => to_date(Value::Integer(n), calendar),
        // As seconds, eight digits would be before 1974.
        Value::Integer(n @ 10_000_101..=99_991_231) => {
            let date = Civil::date(
                (n / 10_000) as i32,
                (n / 100 % 100) as u32,
                (n % 100) as u32,
            );
            date.is_valid().then(|| date.days() as i32)
        }
        _ => Some(calendar.day_of(to_timestamp(value, calendar)?)),
    }
}

/// `CAST` parses text. A value from a record may also be a JSON string that has lost its quotes.
fn to_json<'a>(value: Value<'a>, mode: CastMode, mut out: Output<'a>) -> Outcome<'a> {
    let is_from_record = matches!(mode, CastMode::Declared | CastMode::ByUse);
    match value {
        Value::Json(_) => return Ok(value),
        Value::Text(spelt) if let Some(valid) = json::validate(spelt) => {
            out.write_str(&valid)?;
        }
        Value::Text(spelt) if !is_from_record || spelt.starts_with(['{', '[']) => {
            return Err(refusal(value, Type::Json));
        }
        _ => out.write_json(value)?,
    }
    out.json()
}

pub fn infer_timestamp(call: Call<'_>) -> Outcome<'_> {
    Ok(match call.take()? {
        // Left as text, `03/04/2026` would be sorted wrongly in silence.
        Value::Text(text) if date_ambiguity(text).is_some() => return cast(call, Type::Timestamp),
        Value::Text(text) if let Some(time) = call.calendar.parse(text) => {
            Value::Timestamp(time.nanos)
        }
        other => other,
    })
}

pub fn infer_number(call: Call<'_>) -> Outcome<'_> {
    Ok(match call.take()? {
        Value::Text(text) if number::is_null_marker(text) => Value::Null,
        Value::Text(text) => number::infer(text, b'.', false),
        other => other,
    })
}

pub fn join_key(call: Call<'_>) -> Outcome<'_> {
    Ok(match call.take()? {
        Value::Text(text) => number::infer(text, b'.', false),
        other => other,
    })
}
