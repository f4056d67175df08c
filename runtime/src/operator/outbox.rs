//! The rows that an operator has made and not yet given, and the watermark that follows them.

use std::collections::VecDeque;

use super::promise::Promise;
use super::{BATCH_BYTES, END, Pulled, Rows};
use crate::checkpoint::codec::{Reader, Writer};
use crate::row::{Batch, Header, Position};
use crate::{Error, Result};

pub struct Outbox {
    /// Each with its bytes.
    sealed: VecDeque<(Rows, usize)>,
    sealed_bytes: usize,
    open: Batch,
    position: Position,
    /// Its operator is [spread](super::Operator::spread).
    pub keeps_origins: bool,
    /// The greatest watermark that has been promised. It is given once the rows have been.
    watermark: i64,
    promise: Promise,
}

impl Outbox {
    pub fn new() -> Self {
        Self {
            sealed: VecDeque::new(),
            sealed_bytes: 0,
            open: Batch::default(),
            position: 0,
            keeps_origins: false,
            watermark: i64::MIN,
            promise: Promise::default(),
        }
    }

    /// The header of the next row, for an operator that numbers its rows afresh.
    #[inline]
    pub fn header(&mut self, time: i64) -> Header {
        Header::new(time, self.number(1, time))
    }

    /// The same, for a row whose place among those of its time is that of the input row at `origin`.
    #[inline]
    pub fn header_after(&mut self, time: i64, origin: Position) -> Header {
        let position = self.number(1, time);
        Header::new(time, if self.keeps_origins { origin } else { position })
    }

    /// The first position of the next `count` rows, of which the last is at `time`.
    #[inline]
    pub fn number(&mut self, count: usize, time: i64) -> Position {
        self.promise.note(time);
        self.position += count as u64;
        self.position - count as u64
    }

    /// Where the next row goes.
    #[inline]
    pub fn batch(&mut self) -> &mut Batch {
        if self.open.size() >= BATCH_BYTES {
            self.seal();
        }
        &mut self.open
    }

    /// Adds rows that hold about so many `bytes`.
    pub fn add(&mut self, rows: Rows, bytes: usize) {
        self.seal();
        self.sealed_bytes += bytes;
        self.sealed.push_back((rows, bytes));
    }

    fn seal(&mut self) {
        if !self.open.is_empty() {
            let rows = std::mem::take(&mut self.open);
            let bytes = rows.size();
            self.add(Rows::Ready(rows), bytes);
        }
    }

    /// No row that is added from now on is earlier than `watermark`.
    pub fn promise(&mut self, watermark: i64) {
        self.promise.note(watermark);
        self.watermark = self.watermark.max(watermark);
    }

    pub fn has_ended(&self) -> bool {
        self.watermark == END
    }

    /// Whether it has enough for one pull.
    pub fn is_full(&self) -> bool {
        self.bytes() >= BATCH_BYTES
    }

    pub fn bytes(&self) -> usize {
        self.sealed_bytes + self.open.size()
    }

    pub fn pull(&mut self) -> Pulled {
        if self.sealed.is_empty() {
            self.seal();
        }
        let (rows, bytes) = self.sealed.pop_front().unwrap_or_default();
        self.sealed_bytes -= bytes;
        let mut pulled = Pulled {
            rows,
            more: !self.is_empty(),
            ..Pulled::default()
        };
        if !pulled.more {
            pulled = self.promise.make(self.watermark, pulled);
            // Even an old watermark has the next operator close what late rows have opened again.
            pulled.watermark = Some(self.promise.given());
        }
        pulled
    }

    fn is_empty(&self) -> bool {
        self.sealed.is_empty() && self.open.is_empty()
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        if !self.is_empty() {
            to.fail(Error::Internal(
                "an operator was saved with rows to give".into(),
            ));
        }
        to.number(self.position);
        to.signed(self.watermark);
        self.promise.save(to);
    }

    pub fn load(from: &mut Reader<'_>) -> Result<Self> {
        Ok(Self {
            position: from.counter()?,
            watermark: from.signed()?,
            promise: Promise::load(from)?,
            ..Self::new()
        })
    }
}
