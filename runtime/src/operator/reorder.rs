//! Puts rows in order of time, and releases them as the watermark passes. With several ports it is
//! `UNION ALL`. Ties go by port, and then by arrival.
//!
//! Each batch is held as one sorted run. A log that is in order already passes through uncopied.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use super::{BATCH_BYTES, END, Operator, Pulled, Rows, Workshop};
use crate::Result;
use crate::memory::Charge;
use crate::operator::form::Form;
use crate::row::{Batch, Position};

/// A run's port, and how many runs arrived before it.
type RunId = (usize, u64);

pub struct Reorder {
    runs: BTreeMap<RunId, Run>,
    /// The time of each run's next row, and the run.
    heads: BinaryHeap<Reverse<(i64, RunId)>>,
    arrived: u64,
    /// By port.
    watermarks: Vec<i64>,
    /// If not, every row counts as being of one instant, so the ports follow each other.
    is_timed: bool,
    /// The operator behind it needs order more than its user needs haste.
    is_patient: bool,
    is_hurried: bool,
    is_spread: bool,
    position: Position,
    bytes: usize,
    charge: Charge,
    form: Form,
}

struct Run {
    rows: Batch,
    /// The offset of the first row not yet given.
    next: usize,
    latest: i64,
}

impl Reorder {
    pub fn new(workshop: &Workshop<'_>) -> Self {
        Self {
            runs: BTreeMap::new(),
            heads: BinaryHeap::new(),
            arrived: 0,
            watermarks: vec![i64::MIN; workshop.spec.ports.len()],
            is_timed: workshop.spec.needs_watermark(),
            is_patient: workshop.consumer().is_some_and(|next| next.needs_order()),
            is_hurried: false,
            is_spread: false,
            position: 0,
            bytes: 0,
            charge: Charge::new(workshop.meter),
            form: Form::new("reorder", workshop),
        }
    }

    /// The last time and port whose rows nothing can still come before.
    fn frontier(&self) -> (i64, usize) {
        let limit = |watermark| {
            if self.is_timed || watermark == END {
                watermark
            } else {
                0
            }
        };
        let limits = self
            .watermarks
            .iter()
            .enumerate()
            .map(|(port, &watermark)| (limit(watermark), port));
        limits
            .min()
            .filter(|limit| limit.0 != END && !self.is_hurried)
            .unwrap_or((END, usize::MAX))
    }

    fn is_due(&self) -> bool {
        self.heads
            .peek()
            .is_some_and(|&Reverse((time, (port, _)))| (time, port) <= self.frontier())
    }

    /// Moves rows to `out` from the run whose turn it is, for as long as it is.
    fn release_some(&mut self, out: &mut Batch) {
        let Some(Reverse((_, id))) = self.heads.peek_mut().map(PeekMut::pop) else {
            return;
        };
        let (rival, frontier) = (self.heads.peek().map(|head| head.0), self.frontier());
        let goes =
            |time: i64| (time, id.0) <= frontier && rival.is_none_or(|rival| (time, id) < rival);
        let run = self.runs.get_mut(&id).expect("each head has its run");
        let (capacity, goes_whole) = (run.rows.capacity(), goes(run.latest));
        if out.is_empty() && run.next == 0 && goes_whole {
            *out = std::mem::take(&mut run.rows);
        }
        while run.next < run.rows.size() {
            let row = run.rows.row_at(run.next);
            if !goes_whole && !goes(row.header().time) {
                return self.heads.push(Reverse((row.header().time, id)));
            }
            out.push(row);
            run.next += row.bytes().len();
        }
        self.bytes -= capacity;
        self.runs.remove(&id);
    }
}

/// The rows in order of time, and their first and last times.
fn sorted(rows: Batch) -> Option<(Batch, i64, i64)> {
    let mut latest = i64::MIN;
    if rows
        .rows()
        .all(|row| std::mem::replace(&mut latest, row.header().time) <= latest)
    {
        let first = rows.rows().next()?.header().time;
        return Some((rows, first, latest));
    }
    let mut order: Vec<_> = rows.rows().map(|row| (row.header().time, row)).collect();
    order.sort_by_key(|pair| pair.0);
    let mut sorted = Batch::default();
    sorted.reserve(rows.size());
    order.iter().for_each(|pair| sorted.push(pair.1));
    Some((sorted, order.first()?.0, order.last()?.0))
}

impl Operator for Reorder {
    fn push(&mut self, port: usize, rows: Batch) -> Result<()> {
        if let Some((rows, first, latest)) = if self.is_timed {
            sorted(rows)
        } else {
            Some((rows, 0, 0))
        } {
            let id = (port, self.arrived);
            self.arrived += 1;
            self.bytes += rows.capacity();
            self.heads.push(Reverse((first, id)));
            self.runs.insert(
                id,
                Run {
                    rows,
                    next: 0,
                    latest,
                },
            );
        }
        Ok(())
    }

    fn advance(&mut self, port: usize, watermark: i64) -> Result<()> {
        self.watermarks[port] = watermark;
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        let mut rows = Batch::default();
        while self.is_due() && rows.size() < 2 * BATCH_BYTES {
            self.release_some(&mut rows);
        }
        if !self.is_spread {
            rows.renumber(&mut self.position);
        }
        self.charge.set(self.bytes);
        let next = self.heads.peek().map(|head| head.0.0);
        let watermark = self
            .watermarks
            .iter()
            .copied()
            .chain(next)
            .min()
            .filter(|&time| self.is_timed || time == END);
        Ok(Pulled {
            rows: Rows::Ready(rows),
            watermark,
            more: self.is_due(),
            ..Pulled::default()
        })
    }

    fn relax(&mut self) {
        self.is_hurried = false;
    }

    fn spread(&mut self) {
        self.is_spread = true;
    }

    fn hurry(&mut self) {
        self.is_hurried = !self.is_patient;
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        to.flag(self.is_hurried);
        to.number(self.position);
        self.watermarks.iter().for_each(|&time| to.signed(time));
        to.list(&self.runs, |to, (&(port, _), run)| {
            to.number(port as u64);
            to.rows(run.rows.rows_from(run.next), &self.form.port(port));
        });
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        (self.is_hurried, self.position) = (from.flag()?, from.counter()?);
        for watermark in &mut self.watermarks {
            *watermark = from.signed()?;
        }
        while from.flag()? {
            let port = from.below(self.watermarks.len() as u64)? as usize;
            self.push(port, from.rows(&self.form.port(port))?)?;
        }
        self.charge.set(self.bytes);
        from.finish()
    }
}
