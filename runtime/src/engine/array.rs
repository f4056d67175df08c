//! The values that a host pushes, and the checks that make them safe for a kernel.

use std::ops::Range;

use weir_ir::{Kind, Type};

use crate::kernel::{ColumnShape, ColumnView};
use crate::row::PADDING;
use crate::source::LONGEST_RECORD;
use crate::value::exact::Exact;
use crate::value::{Value, json};

/// One column of many rows, borrowed from the host and read in place.
#[derive(Clone, Copy, Debug)]
pub struct Array<'a> {
    values: Values<'a>,
    nulls: Option<&'a [bool]>,
}

#[derive(Clone, Copy, Debug)]
enum Values<'a> {
    Booleans(&'a [bool]),
    Integers(&'a [i64]),
    Doubles(&'a [f64]),
    Timestamps(&'a [i64]),
    Text(&'a str, &'a [u32]),
    Strings(&'a [&'a str]),
}

/// Holds text that cannot be read where it is.
#[derive(Default)]
pub(super) struct TextCopy {
    bytes: Vec<u8>,
    offsets: Vec<u32>,
}

impl<'a> Array<'a> {
    fn new(values: Values<'a>) -> Self {
        Self {
            values,
            nulls: None,
        }
    }

    pub fn booleans(values: &'a [bool]) -> Self {
        Self::new(Values::Booleans(values))
    }

    pub fn integers(values: &'a [i64]) -> Self {
        Self::new(Values::Integers(values))
    }

    pub fn doubles(values: &'a [f64]) -> Self {
        Self::new(Values::Doubles(values))
    }

    /// In nanoseconds from the epoch.
    pub fn timestamps(values: &'a [i64]) -> Self {
        Self::new(Values::Timestamps(values))
    }

    /// Row `n` is `text[offsets[n]..offsets[n + 1]]`, as in Apache Arrow.
    pub fn text(text: &'a str, offsets: &'a [u32]) -> Self {
        Self::new(Values::Text(text, offsets))
    }

    /// These are copied, so [`text`](Self::text) is quicker.
    pub fn strings(values: &'a [&'a str]) -> Self {
        Self::new(Values::Strings(values))
    }

    /// Makes each row NULL for which `nulls` is true.
    pub fn with_nulls(self, nulls: &'a [bool]) -> Self {
        Self {
            nulls: Some(nulls),
            ..self
        }
    }

    /// `None` if the values and the NULLs differ in number.
    pub(super) fn rows(&self) -> Option<usize> {
        let rows = match self.values {
            Values::Booleans(values) => values.len(),
            Values::Integers(values) | Values::Timestamps(values) => values.len(),
            Values::Doubles(values) => values.len(),
            Values::Text(_, offsets) => offsets.len().saturating_sub(1),
            Values::Strings(values) => values.len(),
        };
        self.nulls
            .is_none_or(|nulls| nulls.len() == rows)
            .then_some(rows)
    }

    pub(super) fn shape(&self) -> ColumnShape {
        let kind = match self.values {
            Values::Booleans(_) => Kind::Boolean,
            Values::Integers(_) => Kind::Integer,
            Values::Doubles(_) => Kind::Double,
            Values::Timestamps(_) => Kind::Timestamp,
            Values::Text(..) | Values::Strings(_) => Kind::Text,
        };
        ColumnShape {
            kind,
            has_nulls: self.nulls.is_some(),
        }
    }

    pub(super) fn get(&self, row: usize) -> Value<'a> {
        match self.values {
            _ if self.nulls.is_some_and(|nulls| nulls[row]) => Value::Null,
            Values::Booleans(values) => Value::Boolean(values[row]),
            Values::Integers(values) => Value::Integer(values[row]),
            Values::Doubles(values) => Value::Double(values[row]),
            Values::Timestamps(values) => Value::Timestamp(values[row]),
            Values::Text(text, offsets) => text
                .get(offsets[row] as usize..offsets[row + 1] as usize)
                .into(),
            Values::Strings(values) => Value::Text(values[row]),
        }
    }

    /// A view that starts at the first of `rows`. Its text is valid and padded, in place or in `copy`.
    pub(super) fn view(
        &self,
        rows: Range<usize>,
        copy: &mut TextCopy,
    ) -> Result<ColumnView, &'static str> {
        let nulls = self.nulls.map_or(0, |nulls| address(&nulls[rows.clone()]));
        let (values, text) = match self.values {
            Values::Booleans(values) => (address(&values[rows]), 0),
            Values::Integers(values) | Values::Timestamps(values) => (address(&values[rows]), 0),
            Values::Doubles(values) => (address(&values[rows]), 0),
            Values::Text(text, offsets) => {
                let offsets = &offsets[rows.start..=rows.end];
                (address(offsets), copy.unless_padded(text, offsets)?)
            }
            Values::Strings(values) => {
                copy.gather(&values[rows])?;
                (address(&copy.offsets), address(&copy.bytes))
            }
        };
        Ok(ColumnView {
            values,
            text,
            nulls,
        })
    }
}

fn address<T>(slice: &[T]) -> usize {
    slice.as_ptr() as usize
}

impl TextCopy {
    /// The address that `offsets` count from.
    fn unless_padded(&mut self, text: &str, offsets: &[u32]) -> Result<usize, &'static str> {
        let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        let rises = std::iter::zip(offsets, &offsets[1..]).fold(true, |all, (a, b)| all & (a <= b));
        let part = text
            .get(start..end)
            .filter(|_| rises)
            .ok_or("has offsets that fall, or that pass its text's end")?;
        if !part.is_ascii() && !offsets.iter().all(|&at| text.is_char_boundary(at as usize)) {
            return Err("has an offset inside a character");
        }
        if end + PADDING <= text.len() {
            return Ok(address(text.as_bytes()));
        }
        part.as_bytes().clone_into(&mut self.bytes);
        self.bytes.extend([0; PADDING]);
        Ok(address(&self.bytes).wrapping_sub(start))
    }

    fn gather(&mut self, strings: &[&str]) -> Result<(), &'static str> {
        self.bytes.clear();
        [0].as_slice().clone_into(&mut self.offsets);
        for string in strings {
            let end = u32::try_from(self.bytes.len() + string.len());
            self.offsets
                .push(end.map_err(|_| "has too much text; push fewer rows at a time")?);
            self.bytes.extend_from_slice(string.as_bytes());
        }
        self.bytes.extend([0; PADDING]);
        Ok(())
    }
}

/// Refuses a value that is not what its variant promises, and that no decoder would make.
#[inline]
pub(super) fn check(value: Value<'_>) -> Result<(), &'static str> {
    const LAST_DAY: u32 = 2_932_896;
    Err(match value {
        Value::Text(text) | Value::Json(text) if text.len() > LONGEST_RECORD => {
            "is longer than 64 MiB"
        }
        Value::Json(text) if json::validate(text).as_deref() != Some(text) => {
            "is not standard JSON on one line"
        }
        Value::Numeral(text) if !is_numeral(text) => {
            "is not the digits of a number too long for 64 bits"
        }
        Value::Decimal { scale, .. } if scale > Type::MAX_PRECISION => "has a scale over 38",
        Value::Date(days) if days.unsigned_abs() > LAST_DAY => "is a date past the year 9999",
        _ => return Ok(()),
    })
}

fn is_numeral(text: &str) -> bool {
    Exact::parse(text)
        .is_some_and(|exact| exact.to_value(&mut String::new()) == Value::Numeral(text))
}
