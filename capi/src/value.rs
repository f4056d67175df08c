//! Values, and columns of them.

use std::ffi::{c_char, c_void};

use weir::RunError::Usage;
use weir::{Array, Interval, Value};

use crate::error::Result;
use crate::pointer::{slice, utf8};

pub const WEIR_NULL: i32 = 0;
/// `integer` is 0 or 1.
pub const WEIR_BOOLEAN: i32 = 1;
pub const WEIR_INTEGER: i32 = 2;
pub const WEIR_DOUBLE: i32 = 3;
/// `integer` over ten to the power of `extra`.
pub const WEIR_DECIMAL: i32 = 4;
/// `integer` nanoseconds from the epoch.
pub const WEIR_TIMESTAMP: i32 = 5;
/// `integer` days from the epoch.
pub const WEIR_DATE: i32 = 6;
/// `extra` months and `integer` nanoseconds.
pub const WEIR_INTERVAL: i32 = 7;
/// `text` is the digits of an exact number that is too long for 64 bits.
pub const WEIR_NUMERAL: i32 = 8;
pub const WEIR_TEXT: i32 = 9;
/// `text` is JSON.
pub const WEIR_JSON: i32 = 10;

/// One SQL value. The fields that its kind does not use are ignored, and are given as zero.
#[repr(C)]
pub struct weir_value {
    pub kind: i32,
    pub extra: i32,
    pub integer: i64,
    pub real: f64,
    /// Borrowed. It does not end in NUL.
    pub text: *const c_char,
    pub length: usize,
}

/// One column of many rows. All that it points at is borrowed.
#[repr(C)]
pub struct weir_array {
    /// WEIR_BOOLEAN, WEIR_INTEGER, WEIR_DOUBLE, WEIR_TIMESTAMP or WEIR_TEXT.
    pub kind: i32,
    /// A bool, an int64_t or a double for each row, or the bytes of all the text.
    pub values: *const c_void,
    /// For text, one more than the rows: row n is from offsets[n] to offsets[n + 1].
    pub offsets: *const u32,
    /// NULL, or for each row whether it is NULL.
    pub nulls: *const bool,
}

impl weir_value {
    pub fn new(value: Value<'_>) -> Self {
        let (extra, integer, real, text) = match value {
            Value::Null => (0, 0, 0.0, None),
            Value::Boolean(truth) => (0, truth.into(), 0.0, None),
            Value::Integer(integer) | Value::Timestamp(integer) => (0, integer, 0.0, None),
            Value::Double(real) => (0, 0, real, None),
            Value::Decimal { units, scale } => (scale.into(), units, 0.0, None),
            Value::Date(days) => (0, days.into(), 0.0, None),
            Value::Interval(length) => (length.months, length.nanos, 0.0, None),
            Value::Numeral(text) | Value::Text(text) | Value::Json(text) => (0, 0, 0.0, Some(text)),
        };
        Self {
            kind: value.kind() as i32,
            extra,
            integer,
            real,
            text: text.map_or(std::ptr::null(), |text| text.as_ptr().cast()),
            length: text.map_or(0, str::len),
        }
    }

    /// # Safety
    /// If the kind has text, that is there.
    pub unsafe fn get(&self) -> Result<Value<'_>> {
        // SAFETY: the caller's promise.
        let text = || utf8(unsafe { slice(self.text.cast(), self.length) }?);
        let out_of_range = |_| Usage("a scale or a date is out of range".into());
        Ok(match self.kind {
            WEIR_NULL => Value::Null,
            WEIR_BOOLEAN => Value::Boolean(self.integer != 0),
            WEIR_INTEGER => Value::Integer(self.integer),
            WEIR_DOUBLE => Value::Double(self.real),
            WEIR_DECIMAL => Value::Decimal {
                units: self.integer,
                scale: self.extra.try_into().map_err(out_of_range)?,
            },
            WEIR_TIMESTAMP => Value::Timestamp(self.integer),
            WEIR_DATE => Value::Date(self.integer.try_into().map_err(out_of_range)?),
            WEIR_INTERVAL => Value::Interval(Interval {
                months: self.extra,
                nanos: self.integer,
            }),
            WEIR_NUMERAL => Value::Numeral(text()?),
            WEIR_TEXT => Value::Text(text()?),
            WEIR_JSON => Value::Json(text()?),
            kind => return Err(Usage(format!("no value is of kind {kind}")).into()),
        })
    }
}

impl weir_array {
    /// # Safety
    /// It has so many rows.
    pub unsafe fn get(&self, rows: usize) -> Result<Array<'_>> {
        // SAFETY: the caller's promise.
        unsafe {
            let array = match self.kind {
                WEIR_BOOLEAN => Array::booleans(slice(self.values.cast(), rows)?),
                WEIR_INTEGER => Array::integers(slice(self.values.cast(), rows)?),
                WEIR_DOUBLE => Array::doubles(slice(self.values.cast(), rows)?),
                WEIR_TIMESTAMP => Array::timestamps(slice(self.values.cast(), rows)?),
                WEIR_TEXT => {
                    let offsets = slice(self.offsets, rows.saturating_add(1))?;
                    Array::text(
                        utf8(slice(self.values.cast(), offsets[rows] as usize)?)?,
                        offsets,
                    )
                }
                kind => return Err(Usage(format!("no array is of kind {kind}")).into()),
            };
            Ok(if self.nulls.is_null() {
                array
            } else {
                array.with_nulls(slice(self.nulls, rows)?)
            })
        }
    }
}
