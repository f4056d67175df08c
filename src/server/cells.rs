//! Values as bytes: a tag, and then a payload in little-endian order. State folders hold these,
//! so a tag never changes its meaning.

use crate::{Interval, Value};

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INTEGER: u8 = 3;
const DOUBLE: u8 = 4;
const DECIMAL: u8 = 5;
const TIMESTAMP: u8 = 6;
const DATE: u8 = 7;
const INTERVAL: u8 = 8;
const NUMERAL: u8 = 9;
const TEXT: u8 = 10;
const JSON: u8 = 11;

pub const NULL_CELL: &[u8] = &[NULL];
/// Stands for a field that a published row left out. It is never stored.
pub const ABSENT_CELL: &[u8] = &[u8::MAX];

#[inline]
pub fn put(value: Value<'_>, out: &mut Vec<u8>) {
    let mut tagged = |tag: u8, payload: &[u8]| {
        out.push(tag);
        out.extend_from_slice(payload);
    };
    match value {
        Value::Null => out.push(NULL),
        Value::Boolean(value) => out.push(if value { TRUE } else { FALSE }),
        Value::Integer(value) => tagged(INTEGER, &value.to_le_bytes()),
        Value::Double(value) => tagged(DOUBLE, &value.to_le_bytes()),
        Value::Timestamp(nanos) => tagged(TIMESTAMP, &nanos.to_le_bytes()),
        Value::Date(days) => tagged(DATE, &days.to_le_bytes()),
        Value::Decimal { units, scale } => {
            tagged(DECIMAL, &units.to_le_bytes());
            out.push(scale);
        }
        Value::Interval(Interval { months, nanos }) => {
            tagged(INTERVAL, &months.to_le_bytes());
            out.extend(nanos.to_le_bytes());
        }
        Value::Numeral(text) | Value::Text(text) | Value::Json(text) => {
            out.push(match value {
                Value::Numeral(_) => NUMERAL,
                Value::Text(_) => TEXT,
                _ => JSON,
            });
            put_bytes(text.as_bytes(), out);
        }
    }
}

/// Appends `bytes` behind their length.
#[inline]
pub fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend_from_slice(bytes);
}

/// The bytes that are still to be read. Each method gives `None` if they do not hold what it reads.
#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    #[inline]
    pub fn count(&mut self) -> Option<usize> {
        self.array().map(|it| u32::from_le_bytes(it) as usize)
    }

    #[inline]
    pub fn integer(&mut self) -> Option<i64> {
        self.array().map(i64::from_le_bytes)
    }

    #[inline]
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.count()?;
        self.0.split_off(..len)
    }

    #[inline]
    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    #[inline]
    pub fn value(&mut self) -> Option<Value<'a>> {
        Some(match *self.0.split_off_first()? {
            NULL => Value::Null,
            FALSE => Value::Boolean(false),
            TRUE => Value::Boolean(true),
            INTEGER => Value::Integer(self.integer()?),
            DOUBLE => Value::Double(f64::from_le_bytes(self.array()?)),
            DECIMAL => Value::Decimal {
                units: self.integer()?,
                scale: *self.0.split_off_first()?,
            },
            TIMESTAMP => Value::Timestamp(self.integer()?),
            DATE => Value::Date(i32::from_le_bytes(self.array()?)),
            INTERVAL => Value::Interval(Interval {
                months: i32::from_le_bytes(self.array()?),
                nanos: self.integer()?,
            }),
            NUMERAL => Value::Numeral(self.text()?),
            TEXT => Value::Text(self.text()?),
            JSON => Value::Json(self.text()?),
            _ => return None,
        })
    }

    /// The next value, still as bytes.
    #[inline]
    fn cell(&mut self) -> Option<&'a [u8]> {
        let payload = match *self.0.first()? {
            INTEGER | DOUBLE | TIMESTAMP => 8,
            NUMERAL | TEXT | JSON => 4 + Reader(&self.0[1..]).count()?,
            DECIMAL => 9,
            DATE => 4,
            INTERVAL => 12,
            _ => 0,
        };
        self.0.split_off(..1 + payload)
    }
}

#[inline]
pub fn values(row: &[u8]) -> impl Iterator<Item = Value<'_>> {
    let mut reader = Reader(row);
    std::iter::from_fn(move || reader.value())
}

#[inline]
pub fn split(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut reader = Reader(row);
    std::iter::from_fn(move || reader.cell())
}

/// The first `count` cells of a row.
pub fn prefix(row: &[u8], count: usize) -> &[u8] {
    &row[..split(row).take(count).map(<[u8]>::len).sum()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_comes_back_and_a_cut_row_just_ends() {
        let given = [
            Value::Null,
            Value::Boolean(true),
            Value::Integer(i64::MIN),
            Value::Double(-0.5),
            Value::Decimal { units: 5, scale: 2 },
            Value::Timestamp(1),
            Value::Date(-1),
            Value::Interval(Interval {
                months: 1,
                nanos: 2,
            }),
            Value::Numeral("123456789012345678901"),
            Value::Text("é"),
            Value::Json("[]"),
        ];
        let mut row = Vec::new();
        given.iter().for_each(|&value| put(value, &mut row));
        assert_eq!(Vec::from_iter(values(&row)), given);
        assert_eq!(Vec::from_iter(split(&row).flat_map(values)), given);
        for cut in 0..row.len() {
            assert!(given.starts_with(&Vec::from_iter(values(&row[..cut]))));
            assert_eq!(split(&row[..cut]).count(), values(&row[..cut]).count());
        }
    }
}
