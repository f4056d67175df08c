//! Numbers as instants. Their size tells seconds from milli-, micro- and nanoseconds.

use crate::value::Value;
use crate::value::exact::{Exact, POWERS_OF_TEN, Rounding};

/// The instant that a count from the epoch stands for. A double is read to the microsecond.
#[inline]
pub fn from_epoch(number: Value<'_>) -> Option<i64> {
    let size = number.to_f64()?.abs();
    // 10^11 seconds is far past the last instant, and 10^11 milliseconds is in 1973.
    let larger = [1e11, 1e14, 1e17].into_iter().filter(|limit| size < *limit);
    from_count(number, 3 * larger.count() as u8)
}

/// The instant `number` units from the epoch, a unit being `10^digits` nanoseconds.
#[inline]
pub fn from_count(number: Value<'_>, digits: u8) -> Option<i64> {
    match number {
        Value::Integer(count) => count.checked_mul(POWERS_OF_TEN[usize::from(digits)] as i64),
        Value::Double(count) if count.is_finite() => {
            let micros = (count * 10f64.powi(i32::from(digits) - 3)).round();
            (micros as i64).checked_mul(1_000)
        }
        _ => {
            let nanos = Exact::from_value(number)?.rescale(digits, Rounding::Nearest)?;
            nanos.units.try_into().ok()
        }
    }
}
