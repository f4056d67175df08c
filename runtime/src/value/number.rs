//! The strict spelling of numbers, by which untyped text is taken for one.

use super::Value;

/// Reads the longest prefix that is `-?(0|[1-9][0-9]*)`, then perhaps a fraction, and an exponent
/// that has a sign or follows a fraction. So `1e5`, which may be an id, reads as `1`.
///
/// A fraction makes a double or, if `exact` and there is no exponent, a decimal. A long numeral
/// borrows its text, so one written with a decimal comma is never a number under `exact`.
#[inline]
pub fn read_prefix(text: &str, decimal_point: u8, exact: bool) -> Option<(Value<'_>, usize)> {
    let bytes = text.as_bytes();
    let start = usize::from(bytes.first() == Some(&b'-'));
    let whole_end = match bytes.get(start)? {
        b'0' => start + 1,
        b'1'..=b'9' => digits_end(bytes, start),
        _ => return None,
    };
    let fraction_end = match bytes[whole_end..] {
        [point, b'0'..=b'9', ..] if point == decimal_point => digits_end(bytes, whole_end + 1),
        _ => whole_end,
    };
    let has_fraction = fraction_end > whole_end;
    let end = match bytes[fraction_end..] {
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits_end(bytes, fraction_end + 2),
        [b'e' | b'E', b'0'..=b'9', ..] if has_fraction => digits_end(bytes, fraction_end + 1),
        _ => fraction_end,
    };
    let number = &text[..end];
    let value = if end == whole_end {
        number
            .parse()
            .map_or(Value::Numeral(number), Value::Integer)
    } else if exact && end == fraction_end {
        decimal(number, end - whole_end - 1)
            .or((decimal_point == b'.').then_some(Value::Numeral(number)))?
    } else {
        Value::Double(double(number, decimal_point)?)
    };
    Some((value, end))
}

/// The number that all of `text` spells, or else the text.
#[inline]
pub fn infer(text: &str, decimal_point: u8, exact: bool) -> Value<'_> {
    match read_prefix(text, decimal_point, exact) {
        Some((number, len)) if len == text.len() => number,
        _ => Value::Text(text),
    }
}

/// Whether `text` is one of the ways of writing that there is no value.
#[inline]
pub fn is_null_marker(text: &str) -> bool {
    let mut markers = ["", "-", "NA", "N/A", "null"].into_iter();
    markers.any(|marker| text.eq_ignore_ascii_case(marker))
}

#[inline]
fn digits_end(bytes: &[u8], start: usize) -> usize {
    let digits = bytes[start..].iter().take_while(|b| b.is_ascii_digit());
    start + digits.count()
}

fn decimal(number: &str, scale: usize) -> Option<Value<'static>> {
    let sign = if number.starts_with('-') { -1 } else { 1 };
    let mut digits = number.bytes().filter(u8::is_ascii_digit);
    let units = digits.try_fold(0i64, |units, digit| {
        units
            .checked_mul(10)?
            .checked_add(sign * i64::from(digit - b'0'))
    })?;
    (scale <= usize::from(weir_ir::Type::MAX_PRECISION)).then_some(Value::Decimal {
        units,
        scale: scale as u8,
    })
}

fn double(number: &str, decimal_point: u8) -> Option<f64> {
    let value: f64 = if decimal_point == b'.' {
        fast_float2::parse(number).ok()?
    } else {
        fast_float2::parse(number.replace(char::from(decimal_point), ".")).ok()?
    };
    value.is_finite().then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_longest_prefix() {
        use Value::{Double, Integer, Numeral};
        let decimal = |units, scale| Value::Decimal { units, scale };
        let long = "9223372036854775808";
        for (text, point, exact, expected) in [
            ("", b'.', false, None),
            ("-", b'.', false, None),
            ("+1", b'.', false, None),
            ("1.0e999", b'.', false, None),
            ("010", b'.', false, Some((Integer(0), 1))),
            ("1e5", b'.', false, Some((Integer(1), 1))),
            ("1.x", b'.', false, Some((Integer(1), 1))),
            ("1e-05,", b'.', true, Some((Double(1e-5), 5))),
            ("1.5E10", b'.', false, Some((Double(1.5e10), 6))),
            ("1.5e+", b'.', false, Some((Double(1.5), 3))),
            ("-1,50;", b',', false, Some((Double(-1.5), 5))),
            ("-1,50;", b',', true, Some((decimal(-150, 2), 5))),
            (long, b'.', false, Some((Numeral(long), 19))),
        ] {
            assert_eq!(read_prefix(text, point, exact), expected, "{text}");
        }
    }
}
