//! Comparing values whose kinds differ, and choosing among them.

use std::cmp::Ordering;

use super::call::{Call, Outcome};
use crate::time::{Calendar, interval};
use crate::value::exact::Exact;
use crate::value::json::Node;
use crate::value::{self, Value, number};

pub fn compare(call: Call<'_>) -> Outcome<'_> {
    let (mut a, mut b): (Value, Value) = call.take()?;
    let mut scratch = String::new();
    match (a, b) {
        (Value::Json(_), Value::Json(_)) => {}
        (Value::Json(json), _) => a = Node(json).value(&mut scratch),
        (_, Value::Json(json)) => b = Node(json).value(&mut scratch),
        _ => {}
    }
    if a.is_null() || b.is_null() {
        return Ok(Value::Null);
    }
    let (a, b) = (like(a, b, call.calendar), like(b, a, call.calendar));
    Ok(Value::Integer(value::order(a, b) as i64))
}

/// `value` as the kind of `other`, if it can be read as that.
fn like<'a>(value: Value<'a>, other: Value<'_>, calendar: &Calendar) -> Value<'a> {
    let read = match (value, other) {
        (Value::Text(text), Value::Integer(_) | Value::Double(_)) => {
            Some(number::infer(text, b'.', false))
        }
        (Value::Text(text), Value::Decimal { .. } | Value::Numeral(_)) => {
            Some(number::infer(text, b'.', true))
        }
        (Value::Text(text), Value::Boolean(_)) => super::cast::boolean(text).map(Value::Boolean),
        (Value::Text(text), Value::Timestamp(_)) => {
            calendar.parse_time_or_date(text).map(Value::Timestamp)
        }
        (Value::Text(text), Value::Date(_)) => calendar.parse_date(text).map(Value::Date),
        (Value::Text(text), Value::Interval(_)) => interval::parse(text).map(Value::Interval),
        (Value::Text(text), Value::Json(json)) if text == json => Some(Value::Json(text)),
        (Value::Date(days), Value::Timestamp(_)) => calendar.midnight(days).map(Value::Timestamp),
        _ => None,
    };
    read.unwrap_or(value)
}

pub fn order(call: Call<'_>) -> Outcome<'_> {
    let (a, b) = call.take()?;
    Ok(Value::Integer(value::order(a, b) as i64))
}

/// The first argument that no other is `beyond`.
pub fn extreme(call: Call<'_>, beyond: Ordering) -> Outcome<'_> {
    let present = call.args.iter().copied().filter(|value| !value.is_null());
    let further = |best, next| match value::order(next, best) == beyond {
        true => next,
        false => best,
    };
    Ok(present.reduce(further).unwrap_or_default())
}

pub fn group_key(call: Call<'_>) -> Outcome<'_> {
    /// Decimals of up to so many digits are each the shortest spelling of a double.
    const DOUBLE_DIGITS: u8 = 15;
    Ok(match call.take()? {
        Value::Double(x) if x.is_nan() => Value::Double(f64::NAN),
        // The cast saturates, and no double is the greatest integer.
        Value::Double(x) if x as i64 as f64 == x && x as i64 != i64::MAX => {
            Value::Integer(x as i64)
        }
        value @ (Value::Decimal { .. } | Value::Numeral(_)) => {
            match Exact::from_value(value).map(Exact::reduced) {
                Some(it) if it.scale > 0 && it.fits(DOUBLE_DIGITS) => Value::Double(it.to_f64()),
                Some(it) => it.to_value(call.text),
                None => value,
            }
        }
        value => value,
    })
}
