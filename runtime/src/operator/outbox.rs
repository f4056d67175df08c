//! The rows that an operator has made and not yet given, and the watermark that follows them.

use std::collections::VecDeque;

use super::{BATCH_BYTES, END, Pulled, Rows};
use crate::row::{Batch, Header, Position};

pub struct Outbox {
    /// Each with its bytes.
    sealed: VecDeque<(Rows, usize)>,
    sealed_bytes: usize,
    open: Batch,
    position: Position,
    /// The time of the latest row that was numbered here.
    latest: i64,
    /// The greatest watermark short of [`END`], and the greatest that has been given.
    watermark: i64,
    given: i64,
    has_ended: bool,
}

impl Outbox {
    pub fn new() -> Self {
        Self {
            sealed: VecDeque::new(),
            sealed_bytes: 0,
            open: Batch::default(),
            position: 0,
            latest: i64::MIN,
            watermark: i64::MIN,
            given: i64::MIN,
            has_ended: false,
        }
    }

    /// The header of the next row, for an operator that numbers its rows afresh.
    #[inline]
    pub fn header(&mut self, time: i64) -> Header {
        Header::new(time, self.number(1, time))
    }

    /// The first position of the next `count` rows, of which the last is at `time`.
    #[inline]
    pub fn number(&mut self, count: usize, time: i64) -> Position {
        self.latest = self.latest.max(time);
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
        self.has_ended |= watermark == END;
        let time = if watermark == END {
            self.latest
        } else {
            watermark
        };
        self.watermark = self.watermark.max(time);
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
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
            more: !(self.sealed.is_empty() && self.open.is_empty()),
            ..Pulled::default()
        };
        if !pulled.more {
            // The time at which the clock stopped is given on its own, before the end.
            let is_news = std::mem::replace(&mut self.given, self.watermark) < self.watermark;
            pulled.more = self.has_ended && is_news;
            pulled.watermark = Some(match self.has_ended && !is_news {
                true => END,
                false => self.watermark,
            });
        }
        pulled
    }
}
