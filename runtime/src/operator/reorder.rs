//! Puts rows in order of time, ties in order of arrival, and releases them as the watermark passes.
//!
//! Each batch is held as one sorted run. A log that is in order already passes through uncopied.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use super::{BATCH_BYTES, Operator, Pulled, Rows};
use crate::Result;
use crate::memory::{Charge, Meter};
use crate::row::{Batch, Position};

pub struct Reorder {
    /// By order of arrival.
    runs: BTreeMap<u64, Run>,
    /// The time of each run's next row, and the run.
    heads: BinaryHeap<Reverse<(i64, u64)>>,
    arrived: u64,
    watermark: i64,
    position: Position,
    bytes: usize,
    charge: Charge,
}

struct Run {
    rows: Batch,
    /// The offset of the first row not yet given.
    next: usize,
    latest: i64,
}

impl Reorder {
    pub fn new(meter: &Meter) -> Self {
        Self {
            runs: BTreeMap::new(),
            heads: BinaryHeap::new(),
            arrived: 0,
            watermark: i64::MIN,
            position: 0,
            bytes: 0,
            charge: Charge::new(meter),
        }
    }

    fn is_due(&self) -> bool {
        self.heads
            .peek()
            .is_some_and(|head| head.0.0 <= self.watermark)
    }

    /// Moves rows to `out` from the run whose turn it is, for as long as it is.
    fn release_some(&mut self, out: &mut Batch) {
        let Some(Reverse((_, id))) = self.heads.peek_mut().map(PeekMut::pop) else {
            return;
        };
        let rival = self
            .heads
            .peek()
            .map_or((i64::MAX, u64::MAX), |head| head.0);
        let goes = |time: i64| time <= self.watermark && (time, id) < rival;
        let run = self.runs.get_mut(&id).expect("each head has its run");
        if out.is_empty() && run.next == 0 && goes(run.latest) {
            self.bytes -= run.rows.capacity();
            *out = std::mem::take(&mut run.rows);
            self.runs.remove(&id);
            return;
        }
        while run.next < run.rows.size() {
            let row = run.rows.row_at(run.next);
            if !goes(row.header().time) {
                return self.heads.push(Reverse((row.header().time, id)));
            }
            out.push(row);
            run.next += row.bytes().len();
        }
        self.bytes -= run.rows.capacity();
        self.runs.remove(&id);
    }
}

impl Operator for Reorder {
    fn push(&mut self, _: usize, mut rows: Batch) -> Result<()> {
        let mut latest = i64::MIN;
        let in_order = rows
            .rows()
            .all(|row| std::mem::replace(&mut latest, row.header().time) <= latest);
        if !in_order {
            let mut order: Vec<_> = rows.rows().map(|row| (row.header().time, row)).collect();
            order.sort_by_key(|pair| pair.0);
            latest = order.last().map_or(latest, |pair| pair.0);
            let mut sorted = Batch::default();
            sorted.reserve(rows.size());
            order.into_iter().for_each(|(_, row)| sorted.push(row));
            rows = sorted;
        }
        let Some(first) = rows.rows().next().map(|row| row.header().time) else {
            return Ok(());
        };
        self.heads.push(Reverse((first, self.arrived)));
        self.bytes += rows.capacity();
        self.runs.insert(
            self.arrived,
            Run {
                rows,
                next: 0,
                latest,
            },
        );
        self.arrived += 1;
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        self.watermark = self.watermark.max(watermark);
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        let mut rows = Batch::default();
        while self.is_due() && rows.size() < 4 * BATCH_BYTES {
            self.release_some(&mut rows);
        }
        rows.renumber(&mut self.position);
        self.charge.set(self.bytes);
        let next = self.heads.peek().map_or(i64::MAX, |head| head.0.0);
        let watermark = Some(self.watermark.min(next));
        Ok(Pulled {
            rows: Rows::Ready(rows),
            watermark,
            more: self.is_due(),
            cutoff: None,
        })
    }
}
