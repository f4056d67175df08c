//! `ORDER BY`, and top-N where it has a limit: of all rows, of each partition, or of each instant.

use std::cmp::Ordering;
use std::sync::Arc;

use weir_ir::SortKey;
use weir_ir::program::Port;

use super::key_map::KeyMap;
use super::outbox::Outbox;
use super::{END, Operator, Pulled, Rows, Workshop};
use crate::Result;
use crate::memory::Charge;
use crate::operator::form::Form;
use crate::row::{Batch, Header, Row};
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
    let limit = sort.limit.and_then(|limit| limit.try_into().ok());
    let is_partitioned = limit.is_some() && !sort.partition.is_empty();
    Ok(Box::new(Sort {
        keys: cell_orders(&sort.keys, &workshop.spec.ports[0]),
        limit: limit.unwrap_or(usize::MAX),
        rows: Batch::default(),
        offsets: Vec::new(),
        kept: 0,
        whole: Standing::default(),
        partitions: is_partitioned.then(|| KeyMap::new(sort.partition.len())),
        instant: sort.within.map(|_| i64::MIN),
        outbox: Outbox::new(),
        charge: Charge::new(workshop.meter),
        form: Form::new("sort", workshop),
    }))
}

struct Sort {
    keys: Vec<CellOrder>,
    limit: usize,
    rows: Batch,
    /// The offset of each row.
    offsets: Vec<usize>,
    /// How many rows were left when those past the limit were last dropped.
    kept: usize,
    /// What the limit applies to: each of the partitions if there are any, or else the whole.
    whole: Standing,
    partitions: Option<KeyMap<Standing>>,
    /// If each instant is sorted by itself, the one whose rows are being gathered.
    instant: Option<i64>,
    outbox: Outbox,
    charge: Charge,
    form: Form,
}

#[derive(Default)]
struct Standing {
    /// Counts rows while the limit is applied.
    count: usize,
    /// The offset of the last of `limit` rows known. No row that sorts after it can be wanted.
    threshold: Option<usize>,
}

impl Sort {
    #[inline]
    fn add(&mut self, row: Row<'_>) {
        let standing = standing_of(&mut self.partitions, &mut self.whole, row);
        let beaten = |last| compare(&self.keys, row, self.rows.row_at(last)).is_ge();
        if standing.threshold.is_some_and(beaten) {
            return;
        }
        self.offsets.push(self.rows.size());
        self.rows.push(row);
        if self.offsets.len() >= self.limit.max(self.kept).saturating_mul(2).max(256) {
            self.drop_all_but_the_best();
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
        self.whole.count = 0;
        if let Some(partitions) = &mut self.partitions {
            for id in Vec::from_iter(partitions.ids()) {
                partitions[id].count = 0;
            }
        }
        let is_wanted = |&offset: &usize| {
            let row = rows.row_at(offset);
            let standing = standing_of(&mut self.partitions, &mut self.whole, row);
            standing.count += 1;
            standing.count <= self.limit
        };
        self.offsets.clear();
        self.offsets
            .extend(prefixed.into_iter().map(|pair| pair.1).filter(is_wanted));
    }

    fn drop_all_but_the_best(&mut self) {
        self.sort();
        let mut best = Batch::default();
        for offset in &mut self.offsets {
            let row = self.rows.row_at(*offset);
            *offset = best.size();
            best.push(row);
            let standing = standing_of(&mut self.partitions, &mut self.whole, row);
            standing.threshold = (standing.count >= self.limit).then_some(*offset);
        }
        (self.rows, self.kept) = (best, self.offsets.len());
    }

    /// Gives the rows of the instant being gathered, if `time` is past it.
    #[inline]
    fn pass(&mut self, time: i64) {
        if let Some(instant) = self.instant.filter(|&instant| instant < time) {
            self.instant = Some(time);
            if !self.offsets.is_empty() {
                self.give_instant(instant);
            }
        }
    }

    fn give_instant(&mut self, instant: i64) {
        self.sort();
        for offset in self.offsets.drain(..) {
            let row = self.rows.row_at(offset);
            let position = self.outbox.number(1, instant);
            self.outbox.batch().push_as(
                Header {
                    position,
                    ..row.header()
                },
                row,
            );
        }
        self.rows.clear();
        (self.kept, self.whole) = (0, Standing::default());
        if let Some(partitions) = &mut self.partitions {
            for id in Vec::from_iter(partitions.ids()) {
                partitions.remove(id);
            }
        }
    }

    /// Gives all the rows, leaving them to be gathered by whoever takes them.
    fn give_all(&mut self) {
        self.sort();
        let (len, bytes) = (self.offsets.len(), self.rows.size());
        let sorted = Arc::new((
            std::mem::take(&mut self.rows),
            std::mem::take(&mut self.offsets),
        ));
        for start in (0..len).step_by(ROWS_AT_A_TIME) {
            let (sorted, range) = (sorted.clone(), start..len.min(start + ROWS_AT_A_TIME));
            // The rows are freed with the last of them.
            let share = if range.end == len { bytes } else { 0 };
            let gather = move || {
                let (mut batch, mut position) = (Batch::default(), start as u64);
                sorted.1[range]
                    .iter()
                    .for_each(|&offset| batch.push(sorted.0.row_at(offset)));
                batch.renumber(&mut position);
                Ok(batch)
            };
            self.outbox.add(Rows::Deferred(Box::new(gather)), share);
        }
    }

    fn account(&mut self) {
        let partitions = self.partitions.as_ref().map_or(0, KeyMap::bytes);
        let held = self.rows.size() + self.offsets.len() * 24;
        self.charge.set(held + partitions + self.outbox.bytes());
    }
}

#[inline]
fn standing_of<'a>(
    partitions: &'a mut Option<KeyMap<Standing>>,
    whole: &'a mut Standing,
    row: Row<'_>,
) -> &'a mut Standing {
    partitions.as_mut().map_or(whole, |partitions| {
        let id = partitions.find_or_insert(row, Standing::default);
        &mut partitions[id]
    })
}

impl Operator for Sort {
    fn push(&mut self, _: usize, rows: Batch) -> Result<()> {
        for row in rows.rows() {
            self.pass(row.header().time);
            self.add(row);
        }
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        if self.instant.is_some() {
            self.pass(watermark);
            self.outbox.promise(watermark);
        } else if watermark == END {
            self.give_all();
            self.outbox.promise(END);
        }
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        self.account();
        Ok(self.outbox.pull())
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        self.outbox.save(to);
        if let Some(instant) = self.instant {
            to.signed(instant);
        }
        to.rows(self.rows.rows(), &self.form.port(0));
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        self.outbox = Outbox::load(from)?;
        self.instant = self.instant.map(|_| from.signed()).transpose()?;
        from.rows(&self.form.port(0))?
            .rows()
            .for_each(|row| self.add(row));
        self.account();
        from.finish()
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
