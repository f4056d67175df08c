//! Exact numbers of up to 38 digits.

use std::cmp::Ordering;
use std::fmt::{self, Write};

use weir_ir::Type;

use super::Value;

/// The number `units / 10^scale`. Its operations give `None` past 38 digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exact {
    pub units: i128,
    pub scale: u8,
}

/// What becomes of the digits that a smaller scale has no room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// To the nearest, with halves away from zero.
    Nearest,
    Down,
    Up,
    TowardZero,
}

const MAX_DIGITS: usize = Type::MAX_PRECISION as usize;

pub(crate) static POWERS_OF_TEN: [i128; MAX_DIGITS + 1] = {
    let mut powers = [1; MAX_DIGITS + 1];
    let mut n = 1;
    while n < powers.len() {
        powers[n] = powers[n - 1] * 10;
        n += 1;
    }
    powers
};

fn power_of_ten(exponent: u64) -> Option<i128> {
    POWERS_OF_TEN.get(usize::try_from(exponent).ok()?).copied()
}

impl Exact {
    fn new(units: i128, scale: u8) -> Option<Self> {
        let number = Self { units, scale };
        (scale <= Type::MAX_PRECISION && number.fits(Type::MAX_PRECISION)).then_some(number)
    }

    /// An integer, a decimal, or a numeral that is short enough.
    #[inline]
    pub fn from_value(value: Value<'_>) -> Option<Self> {
        let (units, scale) = match value {
            Value::Integer(units) => (units.into(), 0),
            Value::Decimal { units, scale } => (units.into(), scale),
            Value::Numeral(text) => return Self::parse(text),
            _ => return None,
        };
        Some(Self { units, scale })
    }

    /// The same, or the decimal that a double prints as.
    pub fn from_number(value: Value<'_>) -> Option<Self> {
        match value {
            Value::Double(value) => Self::parse(zmij::Buffer::new().format(value)),
            _ => Self::from_value(value),
        }
    }

    /// Reads `+5`, `010`, `.5` or `1e5`, with the scale that it is written in.
    pub fn parse(text: &str) -> Option<Self> {
        let digits = Digits::parse(text)?;
        let scale = u8::try_from(digits.scale.max(0)).ok()?;
        Some(digits.at_scale(scale)?.0)
    }

    /// Reads the same, rounded to `scale`, and tells whether that left the value as it was.
    pub fn parse_at_scale(text: &str, scale: u8) -> Option<(Self, bool)> {
        Digits::parse(text)?.at_scale(scale)
    }

    /// Whether there are at most `precision` digits.
    pub fn fits(self, precision: u8) -> bool {
        power_of_ten(precision.into()).is_none_or(|limit| self.units.unsigned_abs() < limit as u128)
    }

    pub fn rescale(self, scale: u8, rounding: Rounding) -> Option<Self> {
        self.round(scale.into(), rounding)
    }

    /// Keeps `places` digits after the point. Negative places round to tens, hundreds and so on.
    pub fn round(self, places: i64, rounding: Rounding) -> Option<Self> {
        let scale = u8::try_from(places.max(0)).ok()?;
        let shift = power_of_ten(places.abs_diff(self.scale.into()));
        if places >= self.scale.into() {
            return Self::new(self.units.checked_mul(shift?)?, scale);
        }
        let (kept, lost) = shift.map_or((0, self.units), |by| (self.units / by, self.units % by));
        let away = match rounding {
            Rounding::Nearest => shift.is_some_and(|by| lost.abs() >= by / 2),
            Rounding::Down => lost < 0,
            Rounding::Up => lost > 0,
            Rounding::TowardZero => false,
        };
        let units = match kept + if away { lost.signum() } else { 0 } {
            0 => 0,
            kept => kept.checked_mul(power_of_ten(places.min(0).unsigned_abs())?)?,
        };
        Self::new(units, scale)
    }

    /// The same number, without zeros at the end of its fraction.
    pub fn reduced(mut self) -> Self {
        while self.scale > 0 && self.units % 10 == 0 {
            self.units /= 10;
            self.scale -= 1;
        }
        self
    }

    /// The units of both at the larger of their scales, and that scale.
    #[inline]
    fn aligned(self, other: Self) -> Option<(i128, i128, u8)> {
        let scale = self.scale.max(other.scale);
        let units = |number: Self| match scale - number.scale {
            0 => Some(number.units),
            shift => number.units.checked_mul(power_of_ten(shift.into())?),
        };
        Some((units(self)?, units(other)?, scale))
    }

    #[inline]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let (a, b, scale) = self.aligned(other)?;
        Self::new(a.checked_add(b)?, scale)
    }

    pub fn checked_sub(self, other: Self) -> Option<Self> {
        let (a, b, scale) = self.aligned(other)?;
        Self::new(a.checked_sub(b)?, scale)
    }

    pub fn checked_mul(self, other: Self) -> Option<Self> {
        let product = Self {
            units: self.units.checked_mul(other.units)?,
            scale: self.scale.checked_add(other.scale)?,
        };
        product.rescale(product.scale.min(Type::MAX_PRECISION), Rounding::Nearest)
    }

    pub fn checked_rem(self, other: Self) -> Option<Self> {
        let (a, b, scale) = self.aligned(other)?;
        Self::new(a.checked_rem(b)?, scale)
    }

    /// The order by value, if the two can be brought to one scale.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        self.aligned(other).map(|(a, b, _)| a.cmp(&b))
    }

    /// The nearest double.
    pub fn to_f64(self) -> f64 {
        if self.scale == 0 {
            self.units as f64
        } else if self.units.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS && self.scale <= 22 {
            // Both operands are exact, so there is only the one rounding.
            self.units as i64 as f64 / POWERS_OF_TEN[usize::from(self.scale)] as f64
        } else {
            fast_float2::parse(self.to_string()).unwrap_or(f64::NAN)
        }
    }

    /// An integer if the scale is zero and it fits, and otherwise as [`Self::to_decimal`].
    pub fn to_value(self, text: &mut String) -> Value<'_> {
        match self.to_decimal(text) {
            Value::Decimal { units, scale: 0 } => Value::Integer(units),
            other => other,
        }
    }

    /// A decimal if the units fit 64 bits, and otherwise a numeral, which replaces `text`.
    pub fn to_decimal(self, text: &mut String) -> Value<'_> {
        let scale = self.scale;
        if let Ok(units) = self.units.try_into() {
            return Value::Decimal { units, scale };
        }
        text.clear();
        write!(text, "{self}").expect("a string takes any text");
        Value::Numeral(text)
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(self.units.unsigned_abs());
        let scale = usize::from(self.scale);
        let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
        if self.units < 0 {
            f.write_char('-')?;
        }
        f.write_str(if whole.is_empty() { "0" } else { whole })?;
        if scale > 0 {
            write!(f, ".{fraction:0>scale$}")?;
        }
        Ok(())
    }
}

/// A number as written: the digits of `whole` and then of `fraction`, over `10^scale`.
struct Digits<'a> {
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    scale: i64,
}

impl<'a> Digits<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
            None => (unsigned, 0),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = Self {
            negative: text.starts_with('-'),
            whole,
            fraction,
            scale: fraction.len() as i64 - i64::from(exponent),
        };
        (digits.len() > 0 && digits.iter().all(|byte| byte.is_ascii_digit())).then_some(digits)
    }

    fn len(&self) -> i64 {
        (self.whole.len() + self.fraction.len()) as i64
    }

    fn iter(&self) -> impl Iterator<Item = u8> {
        self.whole.bytes().chain(self.fraction.bytes())
    }

    fn at_scale(&self, scale: u8) -> Option<(Exact, bool)> {
        let excess = self.scale - i64::from(scale);
        let kept = (self.len() - excess).max(0) as usize;
        let mut units = self.iter().take(kept).try_fold(0i128, |units, digit| {
            units.checked_mul(10)?.checked_add((digit - b'0').into())
        })?;
        if excess < 0 && units != 0 {
            units = units.checked_mul(power_of_ten(excess.unsigned_abs())?)?;
        }
        if excess <= self.len() && self.iter().nth(kept) >= Some(b'5') {
            units = units.checked_add(1)?;
        }
        let number = Exact::new(if self.negative { -units } else { units }, scale)?;
        Some((number, self.iter().skip(kept).all(|digit| digit == b'0')))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_at_a_scale() {
        for (text, scale, expected) in [
            ("+010", 0, Some(("10", true))),
            ("-.005", 2, Some(("-0.01", false))),
            ("5e-3", 1, Some(("0.0", false))),
            ("1.50e2", 1, Some(("150.0", true))),
            ("0e999", 0, Some(("0", true))),
            ("1e38", 0, None),
            (".", 0, None),
            ("1x", 0, None),
        ] {
            let read = Exact::parse_at_scale(text, scale).map(|(n, same)| (n.to_string(), same));
            let read = read.as_ref().map(|(n, same)| (n.as_str(), *same));
            assert_eq!(read, expected, "{text}");
        }
    }

    #[test]
    fn rounds() {
        for (text, places, rounding, expected) in [
            ("-2.5", 0, Rounding::Nearest, "-3"),
            ("-2.1", 0, Rounding::Down, "-3"),
            ("-2.9", 0, Rounding::Up, "-2"),
            ("1250.5", -2, Rounding::Nearest, "1300"),
            ("1250.5", i64::MIN, Rounding::Nearest, "0"),
            ("1.5", 3, Rounding::TowardZero, "1.500"),
        ] {
            let rounded = Exact::parse(text).unwrap().round(places, rounding);
            assert_eq!(rounded.unwrap().to_string(), expected);
        }
    }
}
