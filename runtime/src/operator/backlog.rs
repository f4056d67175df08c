//! The rows of a port that an operator has been given, and has not come to yet.

use std::collections::VecDeque;

use weir_ir::Kinds;

use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::row::{Batch, Row};

pub struct Backlog {
    /// None is empty.
    batches: VecDeque<Batch>,
    /// The offset of the next row in the first batch.
    next: usize,
    bytes: usize,
    pub watermark: i64,
}

impl Default for Backlog {
    fn default() -> Self {
        Self {
            batches: VecDeque::new(),
            next: 0,
            bytes: 0,
            watermark: i64::MIN,
        }
    }
}

/// A batch that is fit to be kept, and for a kernel to read.
pub fn stored(rows: Batch) -> Batch {
    let is_wasteful = rows.capacity() > 4 * rows.size();
    let mut rows = if is_wasteful { rows.clone() } else { rows };
    rows.pad();
    rows
}

impl Backlog {
    pub fn push(&mut self, rows: Batch) {
        if !rows.is_empty() {
            let rows = stored(rows);
            self.bytes += rows.capacity();
            self.batches.push_back(rows);
        }
    }

    #[inline]
    pub fn peek(&self) -> Option<Row<'_>> {
        Some(self.batches.front()?.row_at(self.next))
    }

    /// The next row, and those behind it that have its position.
    pub fn transaction(&self) -> impl Iterator<Item = Row<'_>> {
        std::iter::successors(self.peek().map(|row| (self.next, row)), |&(offset, row)| {
            let (batch, offset) = (&self.batches[0], offset + row.bytes().len());
            let next = (offset < batch.size()).then(|| batch.row_at(offset))?;
            (next.header().position == row.header().position).then_some((offset, next))
        })
        .map(|(_, row)| row)
    }

    /// Drops the next row, which there must be.
    #[inline]
    pub fn pop(&mut self) {
        let batch = &self.batches[0];
        self.next += batch.row_at(self.next).bytes().len();
        if self.next == batch.size() {
            self.bytes -= batch.capacity();
            self.next = 0;
            self.batches.pop_front();
        }
    }

    /// No row that is here or still to come is earlier than this.
    #[inline]
    pub fn frontier(&self) -> i64 {
        self.peek().map_or(self.watermark, |row| row.header().time)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn save(&self, cells: &[Kinds], to: &mut Writer<'_>) {
        to.signed(self.watermark);
        let mut next = self.next;
        to.list(&self.batches, |to, batch| {
            to.rows(batch.rows_from(std::mem::take(&mut next)), cells)
        });
    }

    pub fn load(cells: &[Kinds], from: &mut Reader<'_>) -> Result<Self> {
        let mut backlog = Self {
            watermark: from.signed()?,
            ..Self::default()
        };
        while from.flag()? {
            backlog.push(from.rows(cells)?);
        }
        Ok(backlog)
    }
}
