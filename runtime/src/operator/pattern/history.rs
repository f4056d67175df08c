//! The recent rows of one partition.

use weir_ir::Kinds;

use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::row::{Batch, Row};

/// Counts the rows of a partition, from 0.
pub type RowNumber = u64;

#[derive(Default)]
pub struct History {
    rows: Batch,
    entries: Vec<Entry>,
    /// The number of the first of `entries`.
    first: RowNumber,
}

#[derive(Clone, Copy)]
struct Entry {
    offset: usize,
    /// Never less than the one before, even if the row was late.
    time: i64,
    is_reported: bool,
}

impl History {
    /// The number of the next row to come.
    #[inline]
    pub fn end(&self) -> RowNumber {
        self.first + self.entries.len() as RowNumber
    }

    pub fn push(&mut self, row: Row<'_>, time: i64) {
        self.entries.push(Entry {
            offset: self.rows.size(),
            time,
            is_reported: false,
        });
        self.rows.reserve(row.bytes().len());
        self.rows.push(row);
    }

    #[inline]
    fn entry(&self, number: RowNumber) -> Option<&Entry> {
        self.entries.get(number.checked_sub(self.first)? as usize)
    }

    /// The row, which a kernel may read.
    #[inline]
    pub fn row(&self, number: RowNumber) -> Option<Row<'_>> {
        Some(self.rows.row_at(self.entry(number)?.offset))
    }

    #[inline]
    pub fn time(&self, number: RowNumber) -> Option<i64> {
        Some(self.entry(number)?.time)
    }

    /// Whether this is the first time that a row has been reported. It may be tested many times.
    pub fn report(&mut self, number: RowNumber) -> bool {
        let entry = &mut self.entries[(number - self.first) as usize];
        !std::mem::replace(&mut entry.is_reported, true)
    }

    /// Lets the rows before `needed` go, once they are at least half of all.
    #[inline]
    pub fn forget_before(&mut self, needed: RowNumber) {
        let spent = needed.saturating_sub(self.first) as usize;
        if spent == 0 || 2 * spent < self.entries.len() {
            return;
        }
        self.entries.drain(..spent);
        self.first = needed;
        let bytes = self
            .entries
            .first()
            .map_or(self.rows.size(), |entry| entry.offset);
        self.entries
            .iter_mut()
            .for_each(|entry| entry.offset -= bytes);
        self.rows.drop_front(bytes);
    }

    pub fn bytes(&self) -> usize {
        self.rows.capacity() + self.entries.capacity() * size_of::<Entry>()
    }

    /// The numbers of the rows that it holds.
    pub fn numbers(&self) -> std::ops::Range<RowNumber> {
        self.first..self.end()
    }

    pub fn save(&self, cells: &[Kinds], to: &mut Writer<'_>) {
        to.number(self.first);
        to.list(&self.entries, |to, entry| {
            to.row(self.rows.row_at(entry.offset), cells);
            to.signed(entry.time);
            to.flag(entry.is_reported);
        });
    }

    pub fn load(cells: &[Kinds], from: &mut Reader<'_>) -> Result<Self> {
        let (first, mut rows) = (from.counter()?, Batch::default());
        let entries = from.list(|from| {
            let offset = rows.size();
            from.row_into(cells, &mut rows)?;
            Ok(Entry {
                offset,
                time: from.signed()?,
                is_reported: from.flag()?,
            })
        })?;
        Ok(Self {
            rows,
            entries,
            first,
        })
    }
}
