//! The total order of sorting.

use std::cmp::Ordering;

use super::exact::Exact;
use super::{Interval, Value};

/// Orders booleans, then numbers, times, intervals, text, JSON and last NULL.
///
/// Numbers go by value whatever their kinds, with NaN the greatest. Against an exact number, a
/// double with a fraction stands for the decimal that it prints as, so `0.1` equals `0.10`.
/// A date stands for its midnight in UTC, and a month for 30 days.
#[inline]
pub fn order(a: Value<'_>, b: Value<'_>) -> Ordering {
    match (a, b) {
        (Value::Integer(a), Value::Integer(b)) | (Value::Timestamp(a), Value::Timestamp(b)) => {
            a.cmp(&b)
        }
        (Value::Double(a), Value::Double(b)) => doubles(a, b),
        (Value::Text(a), Value::Text(b)) | (Value::Json(a), Value::Json(b)) => a.cmp(b),
        (Value::Boolean(a), Value::Boolean(b)) => a.cmp(&b),
        _ => match (Class::of(a), Class::of(b)) {
            (Class::Number, Class::Number) => numbers(a, b),
            (a, b) => a.cmp(&b),
        },
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Boolean,
    Number,
    Instant(i128),
    Interval(i128),
    Text,
    Json,
    Null,
}

impl Class {
    fn of(value: Value<'_>) -> Self {
        let days = |count: i32| i128::from(count) * i128::from(Interval::DAY);
        match value {
            Value::Boolean(_) => Self::Boolean,
            Value::Integer(_) | Value::Double(_) | Value::Decimal { .. } | Value::Numeral(_) => {
                Self::Number
            }
            Value::Timestamp(nanos) => Self::Instant(nanos.into()),
            Value::Date(date) => Self::Instant(days(date)),
            Value::Interval(it) => Self::Interval(30 * days(it.months) + i128::from(it.nanos)),
            Value::Text(_) => Self::Text,
            Value::Json(_) => Self::Json,
            Value::Null => Self::Null,
        }
    }
}

#[inline]
fn doubles(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b)
        .unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

fn numbers(a: Value<'_>, b: Value<'_>) -> Ordering {
    match (a, b) {
        (Value::Double(a), _) => exact_and_double(b, a).reverse(),
        (_, Value::Double(b)) => exact_and_double(a, b),
        _ => Exact::from_value(a)
            .zip(Exact::from_value(b))
            .and_then(|(a, b)| a.compare(b))
            .unwrap_or_else(|| numerals(&a.to_string(), &b.to_string())),
    }
}

fn exact_and_double(exact: Value<'_>, double: f64) -> Ordering {
    if !double.is_finite() {
        return doubles(0.0, double);
    }
    // Rounding keeps order, so only a tie needs the digits.
    doubles(exact.to_f64().unwrap_or_default(), double).then_with(|| match exact {
        Value::Integer(integer) => i128::from(integer).cmp(&(double as i128)),
        _ if double.fract() == 0.0 => numerals(&exact.to_string(), &format!("{double:.0}")),
        _ => numerals(&exact.to_string(), &double.to_string()),
    })
}

/// Orders two of `-?digits(.digits)?`, of any length.
fn numerals(a: &str, b: &str) -> Ordering {
    fn magnitude(text: &str) -> (usize, &str, &str) {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let whole = whole.trim_start_matches(['-', '0']);
        (whole.len(), whole, fraction.trim_end_matches('0'))
    }
    let is_negative = |text: &str| text.starts_with('-') && magnitude(text) != (0, "", "");
    match (is_negative(a), is_negative(b)) {
        (false, false) => magnitude(a).cmp(&magnitude(b)),
        (true, true) => magnitude(b).cmp(&magnitude(a)),
        (a, b) => b.cmp(&a),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Value::*;

    #[test]
    fn ranks_values_of_every_kind() {
        let decimal = |units, scale| Decimal { units, scale };
        let ranks: &[&[Value]] = &[
            &[Boolean(true)],
            &[Double(f64::NEG_INFINITY)],
            &[Numeral("-100000000000000000000000000000000000000001")],
            &[Integer(i64::MIN), Double(i64::MIN as f64)],
            &[Integer(0), Double(-0.0), Double(0.0), decimal(0, 38)],
            &[Double(0.1), decimal(10, 2)],
            &[decimal(100_000_000_000_000_001, 18)],
            &[Integer(i64::MAX)],
            &[Double(i64::MAX as f64), Numeral("9223372036854775808.0")],
            &[Numeral("9223372036854775809")],
            &[Double(f64::NAN), Double(-f64::NAN)],
            &[Timestamp(0), Date(0)],
            &[Text("B")],
            &[Text("a")],
            &[Json("[]")],
            &[Null],
        ];
        let ranked = || {
            let ranks = ranks.iter().enumerate();
            ranks.flat_map(|(rank, values)| values.iter().map(move |&value| (rank, value)))
        };
        for (i, a) in ranked() {
            for (j, b) in ranked() {
                assert_eq!(order(a, b), i.cmp(&j), "{a:?} and {b:?}");
            }
        }
    }
}
