//! `ORDER BY`, and top-N where it has a limit.

use std::cmp::Ordering;
use std::sync::Arc;

use weir_ir::SortKey;
use weir_ir::program::Port;

use super::{END, Operator, Pulled, Rows, Workshop};
use crate::Result;
use crate::memory::{Charge, Meter};
use crate::row::{Batch, Row};
use crate::value::{Value, order};

const ROWS_AT_A_TIME: usize = 4096;

/// A sort key, by its place in the row.
#[derive(Clone, Copy, Debug)]
pub struct CellOrder {
    pub cell: usize,
    pub descending: bool,
    pub nulls_first: bool,
}

pub fn cell_orders(keys: &[SortKey], port: &Port) -> Vec<CellOrder> {
    let order = |key: &SortKey| {
        Some(CellOrder {
            cell: port.cell(key.column)?,
            descending: key.descending,
            nulls_first: key.nulls_first,
        })
    };
    keys.iter().filter_map(order).collect()
}

pub fn build(sort: &weir_ir::Sort, workshop: &Workshop<'_>) -> Result<Box<dyn Operator>> {
    if !sort.partition.is_empty() || sort.within.is_some() {
        return workshop.unsupported();
    }
    Ok(Box::new(Sort::new(
        &cell_orders(&sort.keys, &workshop.spec.ports[0]),
        sort.limit,
        workshop.meter,
    )))
}

pub struct Sort {
    keys: Vec<CellOrder>,
    limit: usize,
    rows: Batch,
    /// The offset of each row.
    offsets: Vec<usize>,
    /// The offset of the last of `limit` rows known. No row that sorts after it can be wanted.
    threshold: Option<usize>,
    /// After the end of input: the rows, and their offsets in order.
    sorted: Option<Arc<(Batch, Vec<usize>)>>,
    given: usize,
    charge: Charge,
}

impl Sort {
    pub fn new(keys: &[CellOrder], limit: Option<u64>, meter: &Meter) -> Self {
        Self {
            keys: keys.to_vec(),
            limit: limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(usize::MAX)),
            rows: Batch::default(),
            offsets: Vec::new(),
            threshold: None,
            sorted: None,
            given: 0,
            charge: Charge::new(meter),
        }
    }

    /// Sorts the offsets, and drops those past the limit.
    fn sort(&mut self) {
        let (rows, keys) = (&self.rows, &self.keys[..]);
        let by_row = |a: &usize, b: &usize| compare(keys, rows.row_at(*a), rows.row_at(*b));
        // Most comparisons are settled by a prefix of the first key, with no look at the rows.
        let prefix = |offset| {
            keys.first()
                .map_or(0, |key| prefix(key, rows.row_at(offset)))
        };
        let mut prefixed: Vec<_> = self
            .offsets
            .iter()
            .map(|&offset| (prefix(offset), offset))
            .collect();
        let kind = |offset: &usize| {
            keys.first()
                .map(|key| Class::of(rows.row_at(*offset).get(key.cell)))
        };
        let mut classes = self.offsets.iter().filter_map(kind).flatten();
        if classes
            .next()
            .is_some_and(|first| classes.any(|class| class != first))
        {
            prefixed.iter_mut().for_each(|pair| pair.0 = 0);
        }
        prefixed.sort_unstable_by(|a, b| {
            a.0.cmp(&b.0)
                .then_with(|| by_row(&a.1, &b.1))
                .then(a.1.cmp(&b.1))
        });
        self.offsets = prefixed
            .into_iter()
            .map(|pair| pair.1)
            .take(self.limit)
            .collect();
    }

    fn drop_all_but_the_best(&mut self) {
        self.sort();
        let mut best = Batch::default();
        for offset in &mut self.offsets {
            let row = self.rows.row_at(*offset);
            *offset = best.size();
            best.push(row);
        }
        (self.rows, self.threshold) = (best, self.offsets.last().copied());
    }
}

impl Operator for Sort {
    fn push(&mut self, _: usize, rows: Batch) -> Result<()> {
        for row in rows.rows() {
            let beaten = |last| compare(&self.keys, row, self.rows.row_at(last)).is_ge();
            if self.threshold.is_some_and(beaten) {
                continue;
            }
            self.offsets.push(self.rows.size());
            self.rows.push(row);
            if self.offsets.len() >= self.limit.saturating_mul(2).max(256) {
                self.drop_all_but_the_best();
            }
        }
        self.charge.set(self.rows.size() + self.offsets.len() * 24);
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        if watermark == END && self.sorted.is_none() {
            self.sort();
            self.sorted = Some(Arc::new((
                std::mem::take(&mut self.rows),
                std::mem::take(&mut self.offsets),
            )));
        }
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        let Some(sorted) = self.sorted.clone() else {
            return Ok(Pulled::default());
        };
        let range = self.given..sorted.1.len().min(self.given + ROWS_AT_A_TIME);
        self.given = range.end;
        let more = range.end < sorted.1.len();
        let gather = move || {
            let (mut batch, mut position) = (Batch::default(), range.start as u64);
            sorted.1[range]
                .iter()
                .for_each(|&offset| batch.push(sorted.0.row_at(offset)));
            batch.renumber(&mut position);
            Ok(batch)
        };
        Ok(Pulled {
            rows: Rows::Deferred(Box::new(gather)),
            watermark: (!more).then_some(END),
            more,
            ..Pulled::default()
        })
    }
}

/// Orders rows by their keys, and then by position.
#[inline]
pub fn compare(keys: &[CellOrder], a: Row<'_>, b: Row<'_>) -> Ordering {
    compare_keys(keys, a, b).then_with(|| a.header().position.cmp(&b.header().position))
}

#[inline]
pub fn compare_keys(keys: &[CellOrder], a: Row<'_>, b: Row<'_>) -> Ordering {
    let by_key = |key: &CellOrder| {
        let (a, b) = (a.get(key.cell), b.get(key.cell));
        let reversed = if a.is_null() || b.is_null() {
            key.nulls_first
        } else {
            key.descending
        };
        if reversed { order(b, a) } else { order(a, b) }
    };
    keys.iter()
        .map(by_key)
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

/// The values among which prefixes are in order.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Number,
    Time,
    Text,
    Other,
}

impl Class {
    fn of(value: Value<'_>) -> Option<Self> {
        Some(match value {
            Value::Null => return None,
            Value::Integer(_) | Value::Double(_) => Self::Number,
            Value::Timestamp(_) => Self::Time,
            Value::Text(_) => Self::Text,
            _ => Self::Other,
        })
    }
}

/// A word that never orders two rows against their first key, if that is of one [`Class`].
fn prefix(key: &CellOrder, row: Row<'_>) -> u64 {
    const SIGN: u64 = 1 << 63;
    let of_double = |number: f64| match (number + 0.0).to_bits() {
        _ if number.is_nan() => u64::MAX,
        bits if bits & SIGN == 0 => bits | SIGN,
        bits => !bits,
    };
    let ascending = match row.get(key.cell) {
        Value::Null => return if key.nulls_first { 0 } else { u64::MAX },
        Value::Integer(number) => of_double(number as f64),
        Value::Double(number) => of_double(number),
        Value::Timestamp(nanos) => nanos as u64 ^ SIGN,
        Value::Text(text) => text
            .bytes()
            .chain([0; 8])
            .take(8)
            .fold(0, |word, byte| word << 8 | u64::from(byte)),
        _ => 1,
    };
    if key.descending {
        !ascending
    } else {
        ascending
    }
}
