//! Mathematics.

use super::call::{Call, Fault, Outcome, shown};
use crate::value::exact::{Exact, Rounding};
use crate::value::{self, Value};

fn out_of_range(name: &str, value: Value<'_>) -> Fault {
    Fault(format!("{name}({}) is out of range", shown(value)))
}

#[inline]
pub fn unary(call: Call<'_>, function: impl FnOnce(f64) -> f64) -> Outcome<'_> {
    Ok(Value::Double(function(call.take()?)))
}

#[inline]
pub fn binary(call: Call<'_>, function: impl FnOnce(f64, f64) -> f64) -> Outcome<'_> {
    let (x, y) = call.take()?;
    Ok(Value::Double(function(x, y)))
}

#[inline]
pub fn test(call: Call<'_>, holds: impl FnOnce(f64) -> bool) -> Outcome<'_> {
    Ok(Value::Boolean(holds(call.take()?)))
}

#[inline]
pub fn bits(call: Call<'_>, function: impl FnOnce(i64, i64) -> i64) -> Outcome<'_> {
    let (a, b) = call.take()?;
    Ok(Value::Integer(function(a, b)))
}

pub fn quotient(call: Call<'_>) -> Outcome<'_> {
    let (a, b): (Value, Value) = call.take()?;
    let whole = match (a, b) {
        _ if b.to_f64() == Some(0.0) => return Ok(Value::Null),
        (Value::Integer(a), Value::Integer(b)) => a.checked_div(b),
        _ => (a.to_f64().zip(b.to_f64()))
            .map(|(a, b)| a / b)
            .filter(|it| it.abs() < i64::MAX as f64)
            .map(|it| it as i64),
    };
    let fault = || Fault(format!("{} // {} is out of range", shown(a), shown(b)));
    whole.map(Value::Integer).ok_or_else(fault)
}

pub fn abs(call: Call<'_>) -> Outcome<'_> {
    let x = call.take()?;
    let size = match x {
        Value::Integer(integer) => integer.checked_abs().map(Value::Integer),
        Value::Double(double) => Some(Value::Double(double.abs())),
        Value::Numeral(digits) => Some(Value::Numeral(digits.trim_start_matches('-'))),
        _ => Exact::from_value(x).map(|Exact { units, scale }| {
            let units = units.abs();
            Exact { units, scale }.to_decimal(call.text)
        }),
    };
    size.ok_or_else(|| out_of_range("abs", x))
}

pub fn sign(call: Call<'_>) -> Outcome<'_> {
    Ok(Value::Integer(match call.take()? {
        Value::Double(x) if x.is_nan() => 0,
        x => value::order(x, Value::Integer(0)) as i64,
    }))
}

pub fn log(call: Call<'_>) -> Outcome<'_> {
    let (first, second): (f64, Option<f64>) = call.take()?;
    let log = second.map_or(first.log10(), |x| x.log10() / first.log10());
    Ok(Value::Double(log))
}

/// Rounds to the places in the second argument, or to none. The kind of number is kept.
pub fn round(call: Call<'_>, rounding: Rounding) -> Outcome<'_> {
    let (x, places): (Value, Option<i64>) = call.take()?;
    let places = places.unwrap_or(0);
    let rounded = match x {
        Value::Double(x) => Some(Value::Double(round_double(x, places, rounding))),
        Value::Integer(_) if places >= 0 => Some(x),
        Value::Numeral(digits) if places >= 0 && !digits.contains('.') => Some(x),
        _ => Exact::from_value(x)
            .and_then(|exact| exact.round(places.min(exact.scale.into()), rounding))
            .map(|exact| exact.to_value(call.text)),
    };
    rounded.ok_or_else(|| out_of_range("round", x))
}

fn round_double(x: f64, places: i64, rounding: Rounding) -> f64 {
    let shift = 10f64.powi(places.unsigned_abs().min(308) as i32);
    let scaled = if places < 0 { x / shift } else { x * shift };
    // Scaling can make a half of what is just short of one, as it does of 4.755.
    let is_short = || match places {
        0.. => x.abs().mul_add(shift, -scaled.abs()) < 0.0,
        _ => scaled.abs().mul_add(shift, -x.abs()) > 0.0,
    };
    let whole = match rounding {
        Rounding::Nearest if (scaled.round() - scaled).abs() == 0.5 && is_short() => scaled.trunc(),
        Rounding::Nearest => scaled.round(),
        Rounding::Down => scaled.floor(),
        Rounding::Up => scaled.ceil(),
        Rounding::TowardZero => scaled.trunc(),
    };
    let rounded = if places < 0 {
        whole * shift
    } else {
        whole / shift
    };
    if rounded.is_finite() { rounded } else { x }
}

/// Which of `count` equal buckets from `low` to `high` holds `x`.
pub fn width_bucket(call: Call<'_>) -> Outcome<'_> {
    let (x, low, high, count): (f64, f64, f64, i64) = call.take()?;
    let share = (x - low) / (high - low);
    if count <= 0 || low == high || share.is_nan() {
        return Err(Fault(
            "width_bucket needs a number, two different bounds and a positive count".into(),
        ));
    }
    let bucket = ((x - low) * count as f64 / (high - low)).floor() as i64;
    Ok(Value::Integer(bucket.clamp(-1, count).saturating_add(1)))
}
