//! One SQL value, as generated code sees it.

use weir_ir::{Interval, Kind};

use super::Value;

/// A tagged value in 16 bytes. All zeros is NULL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Cell {
    /// A [`Kind`].
    pub tag: u32,
    /// The length of a span, the scale of a decimal or the months of an interval. Otherwise zero.
    pub extra: u32,
    /// The payload. For a span it is an address, or in a row the offset from the row's start.
    pub bits: u64,
}

impl Cell {
    pub const SIZE: usize = size_of::<Self>();

    /// Encodes `value`. If it has text, `place` keeps that and says where.
    #[inline]
    pub fn encode<'a>(value: Value<'a>, place: impl FnOnce(&'a str) -> u64) -> Self {
        let (extra, bits) = match value {
            Value::Null => (0, 0),
            Value::Boolean(value) => (0, u64::from(value)),
            Value::Integer(value) | Value::Timestamp(value) => (0, value as u64),
            Value::Double(value) => (0, value.to_bits()),
            Value::Decimal { units, scale } => (u32::from(scale), units as u64),
            Value::Date(days) => (0, i64::from(days) as u64),
            Value::Interval(interval) => (interval.months as u32, interval.nanos as u64),
            Value::Numeral(text) | Value::Text(text) | Value::Json(text) => {
                (text.len() as u32, place(text))
            }
        };
        Self {
            tag: value.kind() as u32,
            extra,
            bits,
        }
    }

    /// Decodes the cell. If it has text, `find` fetches that from its place and length.
    #[inline(always)]
    pub fn decode<'a>(self, find: impl FnOnce(u64, usize) -> &'a str) -> Value<'a> {
        let (number, len) = (self.bits as i64, self.extra as usize);
        match Kind::ALL.get(self.tag as usize).unwrap_or(&Kind::Null) {
            Kind::Null => Value::Null,
            Kind::Boolean => Value::Boolean(number != 0),
            Kind::Integer => Value::Integer(number),
            Kind::Double => Value::Double(f64::from_bits(self.bits)),
            Kind::Decimal => Value::Decimal {
                units: number,
                scale: self.extra as u8,
            },
            Kind::Timestamp => Value::Timestamp(number),
            Kind::Date => Value::Date(number as i32),
            Kind::Interval => Value::Interval(Interval {
                months: self.extra as i32,
                nanos: number,
            }),
            Kind::Numeral => Value::Numeral(find(self.bits, len)),
            Kind::Text => Value::Text(find(self.bits, len)),
            Kind::Json => Value::Json(find(self.bits, len)),
        }
    }

    /// Decodes a cell that holds its text by address.
    ///
    /// # Safety
    /// If the cell is a span, it points at that much UTF-8, which stays unchanged for `'a`.
    #[inline]
    pub unsafe fn value<'a>(self) -> Value<'a> {
        self.decode(|address, len| {
            // SAFETY: the caller's promise.
            unsafe {
                str::from_utf8_unchecked(std::slice::from_raw_parts(address as *const u8, len))
            }
        })
    }

    #[inline]
    pub fn is_span(self) -> bool {
        self.tag >= Kind::Numeral as u32
    }

    #[inline]
    pub fn from_bytes(bytes: &[u8; Self::SIZE]) -> Self {
        let word = u128::from_le_bytes(*bytes);
        Self {
            tag: word as u32,
            extra: (word >> 32) as u32,
            bits: (word >> 64) as u64,
        }
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; Self::SIZE] {
        let head = u64::from(self.tag) | u64::from(self.extra) << 32;
        (u128::from(head) | u128::from(self.bits) << 64).to_le_bytes()
    }
}
