//! Writes transactions: gives each its position, and each of its rows the time of the change.

use crate::Result;
use crate::checkpoint::codec::{self, Reader};
use crate::operator::BATCH_BYTES;
use crate::row::{Batch, Header, Row};
use crate::value::Value;

pub const ADDED: i32 = 1;
pub const REMOVED: i32 = -1;

pub struct Writer {
    rows: Batch,
    /// That of the transaction being written.
    header: Header,
}

impl Default for Writer {
    fn default() -> Self {
        Self {
            rows: Batch::default(),
            header: Header::new(i64::MIN, 0),
        }
    }
}

impl Writer {
    /// Starts another transaction, no earlier than the last.
    #[inline]
    pub fn begin(&mut self, time: i64) {
        self.header = Header::new(self.header.time.max(time), self.header.position + 1);
    }

    #[inline]
    pub fn now(&self) -> i64 {
        self.header.time
    }

    #[inline]
    pub fn add(&mut self, row: Row<'_>) {
        self.rows.push_as(self.header, row);
    }

    #[inline]
    pub fn remove(&mut self, row: Row<'_>) {
        self.rows.push_as(
            Header {
                weight: REMOVED,
                ..self.header
            },
            row,
        );
    }

    /// Writes the first `width` cells of a row, and `more` behind them.
    #[inline]
    pub fn extend(&mut self, weight: i32, row: Row<'_>, width: usize, more: &[Value<'_>]) {
        self.rows.push_extended(
            Header {
                weight,
                ..self.header
            },
            row,
            width,
            more,
        );
    }

    pub fn is_full(&self) -> bool {
        self.rows.size() >= 2 * BATCH_BYTES
    }

    /// The rows so far. It is never called within a transaction.
    pub fn take(&mut self) -> Batch {
        let rows = std::mem::take(&mut self.rows);
        if !rows.is_empty() {
            self.rows.reserve(rows.size() + rows.size() / 16);
        }
        rows
    }

    pub fn save(&self, to: &mut codec::Writer<'_>) {
        to.signed(self.header.time);
        to.number(self.header.position);
    }

    pub fn load(from: &mut Reader<'_>) -> Result<Self> {
        Ok(Self {
            header: Header::new(from.signed()?, from.counter()?),
            ..Self::default()
        })
    }
}
