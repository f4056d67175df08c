//! One partition of a window whose rows may have to wait, and the frame that slides along it.

use std::ops::Range;

use weir_ir::Kinds;

use super::analytic::{Function, Memory};
use super::frame::{Frame, Place};
use super::row_queue::RowQueue;
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer, require};
use crate::operator::states::{Queue, StateId, States};
use crate::row::{Batch, Row};

pub struct Partition {
    pub last: Place,
    /// Which of the whole input's runs of peers the last row is in.
    pub last_run: u64,
    /// The rows that are still to be answered, to enter the frame, or to be uncounted.
    rows: RowQueue<Place>,
    /// The index of the first row that has not been answered.
    next: i64,
    /// The indexes of the rows in the frame, and their states by the measure of its start.
    framed: Range<i64>,
    totals: Queue<i64>,
    counted: StateId,
    memories: Box<[Memory]>,
}

impl Partition {
    pub fn new(functions: &[Function], states: &mut States) -> Self {
        Self {
            last: Place::BEFORE,
            last_run: 0,
            rows: RowQueue::new(),
            next: 0,
            framed: 0..0,
            totals: Queue::new(states),
            counted: states.alloc(),
            memories: functions.iter().map(|function| function.memory()).collect(),
        }
    }

    pub fn add(&mut self, row: Row<'_>, run: u64, frame: &Frame) {
        let is_peer = std::mem::replace(&mut self.last_run, run) == run;
        self.last = frame.place(row, self.last, is_peer);
        self.rows.push(self.last, |rows| rows.push(row));
        for memory in &mut self.memories {
            memory.arrive(self.last.index, row, frame.start.is_some());
        }
    }

    /// The first row that has not been answered.
    pub fn next(&self) -> Option<(Place, Row<'_>)> {
        row_at(&self.rows, self.last, self.next)
    }

    /// Whether that row looks ahead, past its frame, for one that has not come.
    pub fn waits(&mut self) -> bool {
        self.memories
            .iter_mut()
            .any(|memory| memory.waits(self.next))
    }

    /// Appends the `passed` cells of that row, and its results.
    pub fn answer(
        &mut self,
        frame: &Frame,
        states: &mut States,
        scratch: StateId,
        passed: &[usize],
        out: &mut Batch,
    ) {
        let (place, _) = self.next().expect("a row is waiting");
        self.shed(place, frame, states);
        self.admit(place, frame, states);
        let (_, row) = row_at(&self.rows, self.last, self.next).expect("it is still held");
        let mut built = out.build(passed.len() + states.aggregates() + self.memories.len());
        for (column, &cell) in passed.iter().enumerate() {
            built.set(column, row.get(cell));
        }
        let total = self.totals.total(states, scratch);
        let analytics = self
            .memories
            .iter_mut()
            .map(|memory| memory.result(place, row, &self.framed));
        let results = states.finish_with(total, self.counted).chain(analytics);
        results
            .enumerate()
            .for_each(|(index, value)| built.set(passed.len() + index, value));
        built.finish(row.header());
        self.next += 1;
        let uncounts = states.has_counted() && frame.start.is_some();
        let needed = self.next.min(if uncounts {
            self.framed.start
        } else {
            self.framed.end
        });
        self.rows.drop_while(|own| own.index < needed);
    }

    /// Moves the frame's start up to where it is for the row at `place`.
    fn shed(&mut self, place: Place, frame: &Frame, states: &mut States) {
        let Some(reach) = frame.start.map(|start| start.reach(place)) else {
            return;
        };
        while self.totals.front().is_some_and(|&oldest| oldest < reach) {
            self.totals.pop(states);
            if let Some((_, row)) = row_at(&self.rows, self.last, self.framed.start) {
                states.recount(self.counted, row, false);
            }
            self.memories.iter_mut().for_each(Memory::leave);
            self.framed.start += 1;
        }
    }

    /// The same for its end.
    fn admit(&mut self, place: Place, frame: &Frame, states: &mut States) {
        while let Some((own, row)) = row_at(&self.rows, self.last, self.framed.end)
            && frame.end.is_none_or(|end| end.of(own) <= end.reach(place))
        {
            self.framed.end += 1;
            match frame.start {
                Some(start) if start.of(own) < start.reach(place) => {
                    self.framed.start += 1;
                    continue;
                }
                Some(start) => self.totals.push_row(states, start.of(own), row),
                None => states.update(self.totals.lasting(), row),
            }
            states.recount(self.counted, row, true);
            for memory in &mut self.memories {
                memory.enter(row, frame.start.is_some());
            }
        }
    }

    /// What it holds outside the states.
    pub fn bytes(&self) -> usize {
        let memories: usize = self.memories.iter().map(Memory::bytes).sum();
        memories + self.rows.bytes() + self.totals.len() * Queue::<i64>::ITEM_BYTES
    }

    pub fn free(self, states: &mut States) {
        self.totals.free(states);
        states.free(self.counted);
    }

    /// How many rows have not been answered.
    pub fn unanswered(&self) -> u64 {
        (self.last.index + 1 - self.next) as u64
    }

    pub fn save(&self, cells: &[Kinds], states: &States, to: &mut Writer<'_>) {
        self.last.save(to);
        to.number(self.last_run);
        self.rows.save(cells, to, Place::save);
        for index in [self.next, self.framed.start, self.framed.end] {
            to.number(index as u64);
        }
        self.totals.save(states, to);
        states.save(self.counted, to);
        self.memories
            .iter()
            .for_each(|memory| memory.save(cells, to));
    }

    pub fn load(
        functions: &[Function],
        cells: &[Kinds],
        states: &mut States,
        from: &mut Reader<'_>,
    ) -> Result<Self> {
        let mut this = Self {
            last: Place::load(from)?,
            last_run: from.number()?,
            rows: RowQueue::load(cells, from, Place::load)?,
            next: from.counter()? as i64,
            framed: from.counter()? as i64..from.counter()? as i64,
            totals: Queue::load(states, from)?,
            counted: states.load(from)?,
            memories: functions.iter().map(|function| function.memory()).collect(),
        };
        for memory in &mut this.memories {
            memory.load(cells, from)?;
        }
        let end = this.last.index + 1;
        let first = end - this.rows.len() as i64;
        let indexes = (0..).map_while(|at| Some(this.rows.get(at)?.0.index));
        require(
            indexes.eq(first..end) && (first..=end).contains(&this.next),
            "a partition lacks a row",
        )?;
        Ok(this)
    }
}

/// The row at `index`, if it is among `rows`, which end at `last`.
#[inline]
fn row_at(rows: &RowQueue<Place>, last: Place, index: i64) -> Option<(Place, Row<'_>)> {
    let first = last.index + 1 - rows.len() as i64;
    rows.get(usize::try_from(index - first).ok()?)
}
