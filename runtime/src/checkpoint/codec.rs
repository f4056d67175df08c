//! The encoding of what operators save. It is stored, so what it means must never change.
//!
//! | Item | Bytes |
//! |---|---|
//! | A flag | 0 or 1 |
//! | A number | a byte with its length in the high half, then so many bytes, the lowest first |
//! | A signed number | the same, with the sign moved to the lowest bit |
//! | A run of bytes | its length as a number, then the bytes |
//! | A value | a number or a run, with its [`Kind`] in the low half of the first byte. The scale of a decimal, or the months of an interval, follow |
//! | A row | its weight, time and position, then its values |
//! | An option | a flag, then the item if that is 1 |
//! | A list | options, up to the first that is empty |
//!
//! Nothing says how much memory to set aside, so a reader allocates only for what it has read.

use weir_ir::{Interval, Kind, Kinds, Type};

use crate::row::{Batch, Header, Row};
use crate::value::Value;
use crate::{Error, Result};

/// No run counts so far, and what is below it can be added to without overflow.
const COUNTER_LIMIT: u64 = 1 << 62;

pub struct Writer<'a> {
    bytes: &'a mut Vec<u8>,
    failure: Option<Error>,
}

impl<'a> Writer<'a> {
    /// Appends to `bytes`.
    pub fn new(bytes: &'a mut Vec<u8>) -> Self {
        let failure = None;
        Self { bytes, failure }
    }

    /// Notes that something could not be written, for [`Self::finish`] to report.
    pub fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    pub fn finish(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    #[inline]
    fn tagged(&mut self, tag: u8, number: u64) {
        let len = (71 - number.leading_zeros()) / 8;
        let word = u128::from(number) << 8 | u128::from(len << 4) | u128::from(tag);
        let end = self.bytes.len() + 1 + len as usize;
        self.bytes.extend_from_slice(&word.to_le_bytes());
        self.bytes.truncate(end);
    }

    #[inline]
    pub fn flag(&mut self, flag: bool) {
        self.bytes.push(flag.into());
    }

    #[inline]
    pub fn number(&mut self, number: u64) {
        self.tagged(0, number);
    }

    #[inline]
    pub fn signed(&mut self, number: i64) {
        self.number(fold_sign(number));
    }

    #[inline]
    pub fn double(&mut self, number: f64) {
        self.number(fold_double(number));
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub fn value(&mut self, value: Value<'_>) {
        let tag = value.kind() as u8;
        match value {
            Value::Null => self.tagged(tag, 0),
            Value::Boolean(flag) => self.tagged(tag, flag.into()),
            Value::Integer(it) | Value::Timestamp(it) => self.tagged(tag, fold_sign(it)),
            Value::Date(days) => self.tagged(tag, fold_sign(days.into())),
            Value::Double(number) => self.tagged(tag, fold_double(number)),
            Value::Decimal { units, scale } => {
                self.tagged(tag, fold_sign(units));
                self.number(scale.into());
            }
            Value::Interval(Interval { months, nanos }) => {
                self.tagged(tag, fold_sign(nanos));
                self.signed(months.into());
            }
            Value::Numeral(text) | Value::Text(text) | Value::Json(text) => {
                self.tagged(tag, text.len() as u64);
                self.bytes.extend_from_slice(text.as_bytes());
            }
        }
    }

    /// Writes the row's first cells, one for each of `cells`.
    #[inline]
    pub fn row(&mut self, row: Row<'_>, cells: &[Kinds]) {
        let header = row.header();
        self.signed(header.weight.into());
        self.signed(header.time);
        self.number(header.position);
        (0..cells.len()).for_each(|cell| self.value(row.get(cell)));
    }

    pub fn rows<'r>(&mut self, rows: impl IntoIterator<Item = Row<'r>>, cells: &[Kinds]) {
        self.list(rows, |to, row| to.row(row, cells));
    }

    #[inline]
    pub fn option<T>(&mut self, item: Option<T>, write: impl FnOnce(&mut Self, T)) {
        self.flag(item.is_some());
        if let Some(item) = item {
            write(self, item);
        }
    }

    /// It is read by `while from.flag()? { .. }`.
    #[inline]
    pub fn list<I: IntoIterator>(&mut self, items: I, mut write: impl FnMut(&mut Self, I::Item)) {
        items
            .into_iter()
            .for_each(|item| self.option(Some(item), &mut write));
        self.flag(false);
    }
}

/// Reads bytes that may be anything. What it gives is fit for a kernel to read.
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn finish(&self) -> Result<()> {
        require(self.is_empty(), "it goes on past its end")
    }

    #[inline]
    fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(len)
            .ok()
            .and_then(|len| self.0.split_off(..len));
        taken.ok_or_else(|| damaged("it ends early"))
    }

    #[inline]
    fn tagged(&mut self) -> Result<(u8, u64)> {
        let head = self.take(1)?[0];
        require(head >> 4 <= 8, "a number is too long")?;
        let bytes = self.take((head >> 4).into())?.iter().rev();
        Ok((
            head & 15,
            bytes.fold(0, |high, &low| high << 8 | u64::from(low)),
        ))
    }

    #[inline]
    pub fn flag(&mut self) -> Result<bool> {
        let byte = self.take(1)?[0];
        require(byte <= 1, "a flag is neither set nor clear")?;
        Ok(byte == 1)
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        let (tag, number) = self.tagged()?;
        require(tag == 0, "a value stands for a number")?;
        Ok(number)
    }

    /// A number that is less than `limit`.
    #[inline]
    pub fn below(&mut self, limit: u64) -> Result<u64> {
        let number = self.number()?;
        require(number < limit, OUT_OF_RANGE)?;
        Ok(number)
    }

    /// A number that the run will go on adding to.
    #[inline]
    pub fn counter(&mut self) -> Result<u64> {
        self.below(COUNTER_LIMIT)
    }

    #[inline]
    pub fn signed(&mut self) -> Result<i64> {
        self.number().map(unfold_sign)
    }

    #[inline]
    pub fn double(&mut self) -> Result<f64> {
        self.number().map(unfold_double)
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.number()?;
        self.take(len)
    }

    /// The scale of an exact number.
    pub fn scale(&mut self) -> Result<u8> {
        Ok(self.below(u64::from(Type::MAX_PRECISION) + 1)? as u8)
    }

    fn text(&mut self, len: u64) -> Result<&'a str> {
        narrow::<u32>(len as i64)?;
        simdutf8::basic::from_utf8(self.take(len)?).map_err(|_| damaged("text is not UTF-8"))
    }

    /// A value of one of `kinds`. Its text is not padded.
    #[inline]
    pub fn value(&mut self, kinds: Kinds) -> Result<Value<'a>> {
        let (tag, number) = self.tagged()?;
        let kind = Kind::ALL
            .get(usize::from(tag))
            .filter(|&&it| kinds.contains(it));
        let signed = unfold_sign(number);
        Ok(
            match kind.ok_or_else(|| damaged("a value is of the wrong type"))? {
                Kind::Null => Value::Null,
                Kind::Boolean => Value::Boolean(number != 0),
                Kind::Integer => Value::Integer(signed),
                Kind::Double => Value::Double(unfold_double(number)),
                Kind::Decimal => Value::Decimal {
                    units: signed,
                    scale: self.scale()?,
                },
                Kind::Timestamp => Value::Timestamp(signed),
                Kind::Date => Value::Date(narrow(signed)?),
                Kind::Interval => Value::Interval(Interval {
                    months: narrow(self.signed()?)?,
                    nanos: signed,
                }),
                Kind::Numeral => {
                    let digits = self.text(number)?;
                    require(is_numeral(digits), "a number is misspelt")?;
                    Value::Numeral(digits)
                }
                Kind::Text => Value::Text(self.text(number)?),
                Kind::Json => Value::Json(self.text(number)?),
            },
        )
    }

    /// Appends a row that has `header`, and a value for each of `cells`.
    pub fn values_into(&mut self, header: Header, cells: &[Kinds], rows: &mut Batch) -> Result<()> {
        let start = rows.size();
        let mut row = rows.build(cells.len());
        for (cell, &kinds) in cells.iter().enumerate() {
            row.set(cell, self.value(kinds)?);
        }
        row.finish(header);
        if let Err(error) = narrow::<u32>((rows.size() - start) as i64) {
            rows.truncate(start);
            return Err(error);
        }
        rows.pad();
        Ok(())
    }

    pub fn row_into(&mut self, cells: &[Kinds], rows: &mut Batch) -> Result<()> {
        let weight = narrow(self.signed()?)?;
        require(matches!(weight, -1 | 1 | Header::CORRECTION), OUT_OF_RANGE)?;
        let header = Header::new(self.signed()?, self.number()?);
        self.values_into(Header { weight, ..header }, cells, rows)
    }

    /// A batch of one row.
    pub fn row(&mut self, cells: &[Kinds]) -> Result<Batch> {
        let mut row = Batch::default();
        self.row_into(cells, &mut row)?;
        Ok(row)
    }

    pub fn rows(&mut self, cells: &[Kinds]) -> Result<Batch> {
        let mut rows = Batch::default();
        while self.flag()? {
            self.row_into(cells, &mut rows)?;
        }
        Ok(rows)
    }

    #[inline]
    pub fn option<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.flag()?.then(|| read(self)).transpose()
    }

    pub fn list<T, C: FromIterator<T>>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<C> {
        std::iter::from_fn(|| self.option(&mut read).transpose()).collect()
    }
}

const OUT_OF_RANGE: &str = "a number is out of range";

#[cold]
pub fn damaged(why: &str) -> Error {
    Error::State(format!("the saved state is damaged: {why}"))
}

#[inline]
pub fn require(holds: bool, otherwise: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(damaged(otherwise))
    }
}

pub fn narrow<T: TryFrom<i64>>(number: i64) -> Result<T> {
    T::try_from(number).map_err(|_| damaged(OUT_OF_RANGE))
}

fn is_numeral(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    is_digits(whole) && is_digits(fraction)
}

#[inline]
fn fold_sign(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}

#[inline]
fn unfold_sign(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

/// A round number ends in zeros, which are left out once they are the highest bytes.
#[inline]
fn fold_double(number: f64) -> u64 {
    number.to_bits().swap_bytes()
}

#[inline]
fn unfold_double(number: u64) -> f64 {
    f64::from_bits(number.swap_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_their_stored_spelling() {
        let cases: &[(Value<'_>, &[u8])] = &[
            (Value::Null, b"\x00"),
            (Value::Boolean(true), b"\x11\x01"),
            (Value::Integer(0), b"\x02"),
            (Value::Integer(-129), b"\x22\x01\x01"),
            (
                Value::Integer(i64::MIN),
                b"\x82\xff\xff\xff\xff\xff\xff\xff\xff",
            ),
            (Value::Double(1.5), b"\x23\x3f\xf8"),
            (
                Value::Decimal {
                    units: 25,
                    scale: 1,
                },
                b"\x14\x32\x10\x01",
            ),
            (Value::Timestamp(1), b"\x15\x02"),
            (Value::Date(-1), b"\x16\x01"),
            (
                Value::Interval(Interval {
                    months: 2,
                    nanos: 0,
                }),
                b"\x07\x10\x04",
            ),
            (Value::Numeral("-1.5"), b"\x18\x04-1.5"),
            (Value::Text("é"), b"\x19\x02\xc3\xa9"),
            (Value::Json("[]"), b"\x1a\x02[]"),
        ];
        for &(value, stored) in cases {
            let mut bytes = Vec::new();
            Writer::new(&mut bytes).value(value);
            assert_eq!(bytes, stored);
            assert_eq!(Reader::new(stored).value(Kinds::ALL).unwrap(), value);
            assert!(
                Reader::new(stored)
                    .value(Kinds::ALL - value.kind())
                    .is_err()
            );
            assert!(
                Reader::new(&stored[..stored.len() - 1])
                    .value(Kinds::ALL)
                    .is_err()
            );
        }
    }

    #[test]
    fn impossible_values_are_refused() {
        let cases: [&[u8]; 6] = [
            b"\x0b",
            b"\x92123456789",
            b"\x04\x10\x27",
            b"\x56\x00\x00\x00\x00\x01",
            b"\x18\x021.",
            b"\x19\x01\xff",
        ];
        for bytes in cases {
            assert!(Reader::new(bytes).value(Kinds::ALL).is_err(), "{bytes:?}");
        }
    }
}
