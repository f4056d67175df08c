//! Frames that end at the current row. They keep no rows, only states.
//!
//! A batch is answered a partition at a time, so that each frame is brought into the cache once.

use std::ops::Range;

use weir_ir::Over;

use super::frame::{Frame, Place};
use crate::Result;
use crate::memory::Charge;
use crate::operator::form::Form;
use crate::operator::key_map::{KeyId, KeyMap};
use crate::operator::outbox::Outbox;
use crate::operator::states::{Queue, StateId, States};
use crate::operator::{Operator, Pulled, Rows, Workshop};
use crate::row::Batch;
use crate::value::{Cell, Value};

pub struct Trailing {
    frame: Frame,
    passed: Vec<usize>,
    /// How many aggregates and `ROW_NUMBER`s are added.
    aggregates: usize,
    numbers: usize,
    partitions: KeyMap<Partition>,
    states: States,
    scratch: StateId,
    /// The rows in all the frames.
    framed: usize,
    outbox: Outbox,
    charge: Charge,
    form: Form,
}

struct Partition {
    last: Place,
    /// Tagged by the measure of the frame's start.
    frame: Queue<i64>,
    /// While a batch is being grouped: how many of its rows are this one's, and then where they go.
    share: usize,
}

/// A row of a batch: its offset, and its number.
type Member = (usize, usize);

/// What is to be added to the rows of a batch.
struct Results {
    cells: Vec<Cell>,
    /// Spans give their offsets in this.
    text: String,
}

impl Trailing {
    pub fn new(over: &Over, frame: Frame, mut states: States, workshop: &Workshop<'_>) -> Self {
        Self {
            frame,
            passed: super::passed_cells(workshop),
            aggregates: over.aggregates.len(),
            numbers: over.analytics.len(),
            partitions: KeyMap::new(over.partition.len()),
            scratch: states.alloc(),
            states,
            framed: 0,
            outbox: Outbox::new(),
            charge: Charge::new(workshop.meter),
            form: Form::new("trailing", workshop),
        }
    }

    /// The rows in order of partition, and each partition with the range of them that is its own.
    fn group(&mut self, rows: &Batch) -> (Vec<Member>, Vec<(KeyId, Range<usize>)>) {
        let (mut owners, mut groups, mut offset) = (Vec::new(), Vec::new(), 0);
        for row in rows.rows() {
            let id = self.partitions.find_or_insert(row, || Partition {
                last: Place::BEFORE,
                frame: Queue::new(&mut self.states),
                share: 0,
            });
            let share = &mut self.partitions[id].share;
            if *share == 0 {
                groups.push((id, 0..0));
            }
            *share += 1;
            owners.push((id, offset));
            offset += row.header().size as usize;
        }
        let mut end = 0;
        for (id, range) in &mut groups {
            let start = end;
            end += std::mem::replace(&mut self.partitions[*id].share, start);
            *range = start..end;
        }
        let mut members = vec![(0, 0); end];
        for (number, (id, offset)) in owners.into_iter().enumerate() {
            let share = &mut self.partitions[id].share;
            members[*share] = (offset, number);
            *share += 1;
        }
        (members, groups)
    }

    /// Answers some rows of one partition.
    fn answer(&mut self, id: KeyId, rows: &Batch, members: &[Member], results: &mut Results) {
        let (states, added) = (&mut self.states, self.aggregates + self.numbers);
        let Partition { last, frame, share } = &mut self.partitions[id];
        *share = 0;
        self.framed -= frame.len();
        for &(offset, number) in members {
            let row = rows.row_at(offset);
            *last = self.frame.place(row, *last, false);
            if let Some(start) = self.frame.start {
                let reach = start.reach(*last);
                while frame.front().is_some_and(|&oldest| oldest < reach) {
                    frame.pop(states);
                }
                frame.push_row(states, start.of(*last), row);
            } else {
                states.update(frame.lasting(), row);
            }
            let (total, cells) = (
                frame.total(states, self.scratch),
                &mut results.cells[number * added..][..added],
            );
            states.finish_into(total, cells, &mut results.text);
            for cell in &mut cells[self.aggregates..] {
                *cell = Cell::encode(Value::Integer(last.index + 1), |_| 0);
            }
        }
        self.framed += frame.len();
    }

    fn account(&mut self) {
        let frames = self.states.bytes() + self.framed * Queue::<i64>::ITEM_BYTES;
        self.charge
            .set(frames + self.partitions.bytes() + self.outbox.bytes());
    }
}

impl Results {
    fn add_to(self, rows: &Batch, passed: &[usize], added: usize) -> Batch {
        let mut batch = Batch::default();
        batch.reserve(rows.size() + self.bytes());
        for (index, row) in rows.rows().enumerate() {
            batch.push_picked(
                row,
                passed,
                &self.cells[index * added..][..added],
                &self.text,
            );
        }
        batch
    }

    fn bytes(&self) -> usize {
        self.cells.len() * Cell::SIZE + self.text.len()
    }
}

impl Operator for Trailing {
    fn push(&mut self, _: usize, mut rows: Batch) -> Result<()> {
        rows.pad();
        let (added, (members, groups)) = (self.aggregates + self.numbers, self.group(&rows));
        let mut results = Results {
            cells: vec![Cell::default(); members.len() * added],
            text: String::new(),
        };
        for (at, (id, own)) in groups.iter().enumerate() {
            if let Some((later, _)) = groups.get(at + 2) {
                self.partitions[*later].frame.prefetch_items();
            }
            if let Some((next, theirs)) = groups.get(at + 1) {
                (self.partitions[*next].frame).prefetch(theirs.len(), &self.states);
            }
            self.answer(*id, &rows, &members[own.clone()], &mut results);
        }
        let bytes = rows.size() + results.bytes();
        let passed = self.passed.clone();
        let build = move || Ok(results.add_to(&rows, &passed, added));
        self.outbox.add(Rows::Deferred(Box::new(build)), bytes);
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        self.outbox.promise(watermark);
        if let Some(before) = self.frame.sweep(watermark) {
            let is_idle = |&id: &_| self.partitions[id].last.time < before;
            for id in Vec::from_iter(self.partitions.ids().filter(is_idle)) {
                let frame = self.partitions.remove(id).frame;
                self.framed -= frame.len();
                frame.free(&mut self.states);
            }
        }
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        self.states.settle()?;
        self.account();
        Ok(self.outbox.pull())
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        self.outbox.save(to);
        to.signed(self.frame.next_sweep);
        to.list(self.partitions.iter(), |to, (id, partition)| {
            self.partitions.save_key(id, to);
            partition.last.save(to);
            partition.frame.save(&self.states, to);
        });
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        (self.outbox, self.frame.next_sweep) = (Outbox::load(from)?, from.signed()?);
        let cells = self.form.port(0);
        while from.flag()? {
            self.partitions.load_entry(&cells, from, |from| {
                let (last, frame) = (Place::load(from)?, Queue::load(&mut self.states, from)?);
                self.framed += frame.len();
                Ok(Partition {
                    last,
                    frame,
                    share: 0,
                })
            })?;
        }
        self.account();
        from.finish()
    }
}
