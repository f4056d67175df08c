//! The five operators, over every pair of kinds.

use weir_ir::{Arithmetic, Kinds};

use super::call::{Call, Fault, Outcome, shown};
use crate::time::{Calendar, interval};
use crate::value::exact::Exact;
use crate::value::{Interval, Value};

pub fn apply(call: Call<'_>, op: Arithmetic) -> Outcome<'_> {
    let (a, b): (Value, Value) = call.take()?;
    let divides = matches!(op, Arithmetic::Divide | Arithmetic::Remainder);
    if a.is_null() || b.is_null() || (divides && b.to_f64() == Some(0.0)) {
        return Ok(Value::Null);
    }
    let result = if is_number(a) && is_number(b) {
        numbers(a, op, b, call.text)
    } else {
        times(a, op, b, call.calendar).ok_or_else(|| fault(a, op, b, "has no meaning"))?
    };
    result.ok_or_else(|| fault(a, op, b, "is out of range"))
}

fn is_number(value: Value<'_>) -> bool {
    Kinds::NUMBERS.contains(value.kind())
}

fn fault(a: Value<'_>, op: Arithmetic, b: Value<'_>, why: &str) -> Fault {
    let symbol = match op {
        Arithmetic::Add => '+',
        Arithmetic::Subtract => '-',
        Arithmetic::Multiply => '*',
        Arithmetic::Divide => '/',
        Arithmetic::Remainder => '%',
    };
    Fault(format!("{} {symbol} {} {why}", shown(a), shown(b)))
}

fn numbers<'a>(a: Value, op: Arithmetic, b: Value, text: &'a mut String) -> Option<Value<'a>> {
    let is_double = |value| matches!(value, Value::Double(_));
    let is_inexact = is_double(a) || is_double(b);
    let doubles = |op: fn(f64, f64) -> f64| Some(Value::Double(op(a.to_f64()?, b.to_f64()?)));
    let exact = match op {
        Arithmetic::Divide => return doubles(|a, b| a / b),
        Arithmetic::Add if is_inexact => return doubles(|a, b| a + b),
        Arithmetic::Subtract if is_inexact => return doubles(|a, b| a - b),
        Arithmetic::Multiply if is_inexact => return doubles(|a, b| a * b),
        Arithmetic::Remainder if is_inexact => return doubles(|a, b| a % b),
        Arithmetic::Add => Exact::checked_add,
        Arithmetic::Subtract => Exact::checked_sub,
        Arithmetic::Multiply => Exact::checked_mul,
        Arithmetic::Remainder => Exact::checked_rem,
    };
    let result = exact(Exact::from_value(a)?, Exact::from_value(b)?)?;
    match (a, b) {
        (Value::Integer(_), Value::Integer(_)) => result.units.try_into().ok().map(Value::Integer),
        // A numeral may be the value of a DECIMAL, which an integer may not.
        _ => Some(result.to_decimal(text)),
    }
}

/// The outer `None` is for kinds that do not go together, and the inner for overflow.
fn times(
    a: Value,
    op: Arithmetic,
    b: Value,
    calendar: &Calendar,
) -> Option<Option<Value<'static>>> {
    use Arithmetic::{Add, Divide, Multiply, Subtract};
    use Value::{Date, Integer, Interval as Length, Timestamp};
    let sign = if op == Subtract { -1 } else { 1 };
    let scaled = |length, by, op: fn(Interval, Exact) -> Option<Interval>| {
        op(length, exact_factor(by)?).map(Length)
    };
    Some(match (a, op, b) {
        (Timestamp(time), Add | Subtract, Length(by)) | (Length(by), Add, Timestamp(time)) => {
            interval::times(by, sign)
                .and_then(|by| interval::after(time, by, calendar.zone()))
                .map(Timestamp)
        }
        (Timestamp(a), Subtract, Timestamp(b)) => {
            a.checked_sub(b).map(Interval::from_nanos).map(Length)
        }
        (Length(a), Add | Subtract, Length(b)) => interval::times(b, sign)
            .and_then(|b| interval::add(a, b))
            .map(Length),
        (Date(date), Add | Subtract, Integer(days)) => {
            let sum = i128::from(date) + i128::from(sign) * i128::from(days);
            sum.try_into().ok().map(Date)
        }
        (Date(a), Subtract, Date(b)) => Some(Integer(i64::from(a) - i64::from(b))),
        (Length(length), Multiply, by) | (by, Multiply, Length(length)) if is_number(by) => {
            scaled(length, by, interval::scale)
        }
        (Length(length), Divide, by) if is_number(by) => scaled(length, by, interval::divide),
        _ => return None,
    })
}

/// A double too small to be written in 38 digits still scales an interval, to nothing.
fn exact_factor(factor: Value<'_>) -> Option<Exact> {
    let is_tiny = || factor.to_f64().is_some_and(|factor| factor.abs() < 1e-20);
    Exact::from_number(factor).or_else(|| is_tiny().then(Exact::default))
}
