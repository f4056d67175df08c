//! The one plain spelling of each value.

use std::fmt;
use std::io::Write;

use super::exact::Exact;
use super::{Interval, Value};
use crate::time::Civil;

/// Appends the spelling of `value`. That of NULL is empty.
pub fn print(value: Value<'_>, out: &mut Vec<u8>) {
    write!(out, "{value}").expect("a vector takes any bytes");
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Null => Ok(()),
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Integer(value) => f.write_str(itoa::Buffer::new().format(value)),
            Self::Double(value) => f.write_str(zmij::Buffer::new().format(value)),
            Self::Decimal { units, scale } => {
                let units = units.into();
                write!(f, "{}", Exact { units, scale })
            }
            Self::Timestamp(nanos) => timestamp(nanos, f),
            Self::Date(days) => date(Civil::from_days(days.into()), f),
            Self::Interval(interval) => write!(f, "{interval}"),
            Self::Numeral(text) | Self::Text(text) | Self::Json(text) => f.write_str(text),
        }
    }
}

fn date(civil: Civil, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(f, "{:04}-{:02}-{:02}", civil.year, civil.month, civil.day)
}

fn timestamp(nanos: i64, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let time = Civil::from_seconds(nanos.div_euclid(Interval::SECOND));
    date(time, f)?;
    write!(f, "T{:02}:{:02}:{:02}", time.hour, time.minute, time.second)?;
    match nanos.rem_euclid(Interval::SECOND) {
        0 => f.write_str("Z"),
        n if n % 1_000_000 == 0 => write!(f, ".{:03}Z", n / 1_000_000),
        n if n % 1_000 == 0 => write!(f, ".{:06}Z", n / 1_000),
        n => write!(f, ".{n:09}Z"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Value::*;

    #[test]
    fn spells_values() {
        let decimal = |units, scale| Decimal { units, scale };
        for (value, expected) in [
            (Null, ""),
            (Double(10.0), "10.0"),
            (decimal(-50, 3), "-0.050"),
            (Date(-1), "1969-12-31"),
            (Timestamp(0), "1970-01-01T00:00:00Z"),
            (Timestamp(-500_000_000), "1969-12-31T23:59:59.500Z"),
            (Timestamp(1_000), "1970-01-01T00:00:00.000001Z"),
            (Timestamp(i64::MIN), "1677-09-21T00:12:43.145224192Z"),
        ] {
            assert_eq!(value.to_string(), expected);
        }
    }
}
