//! Frames that end at the current row. They keep no rows, only states.

use weir_ir::Over;

use super::frame::{Frame, Place};
use crate::Result;
use crate::memory::Charge;
use crate::operator::form::Form;
use crate::operator::key_map::KeyMap;
use crate::operator::outbox::Outbox;
use crate::operator::states::{Queue, StateId, States};
use crate::operator::{Operator, Pulled, Rows, Workshop};
use crate::row::{Batch, Row};
use crate::value::{Cell, Value};

pub struct Trailing {
    frame: Frame,
    passed: Vec<usize>,
    /// How many columns the port has, and how many aggregates and `ROW_NUMBER`s are added.
    columns: usize,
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
}

/// What is to be added to the rows of a batch.
#[derive(Default)]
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
            columns: workshop.spec.ports[0].columns.len(),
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

    #[inline]
    fn answer(&mut self, row: Row<'_>, results: &mut Results) {
        let states = &mut self.states;
        let id = self.partitions.find_or_insert(row, || Partition {
            last: Place::BEFORE,
            frame: Queue::new(states),
        });
        let Partition { last, frame } = &mut self.partitions[id];
        *last = self.frame.place(row, *last, false);
        if let Some(start) = self.frame.start {
            let reach = start.reach(*last);
            while frame.front().is_some_and(|&oldest| oldest < reach) {
                frame.pop(states);
                self.framed -= 1;
            }
            frame.push_row(states, start.of(*last), row);
            self.framed += 1;
        } else {
            states.update(frame.lasting(), row);
        }
        let total = frame.total(states, self.scratch);
        states.finish_into(total, &mut results.cells, &mut results.text);
        for _ in 0..self.numbers {
            let number = Value::Integer(last.index + 1);
            results.cells.push(Cell::encode(number, |_| 0));
        }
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
        let (columns, added) = (self.columns, self.aggregates + self.numbers);
        let mut results = Results::default();
        let most_rows = rows.size() / (columns * Cell::SIZE);
        results.cells.reserve(most_rows * added);
        rows.rows().for_each(|row| self.answer(row, &mut results));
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
                Ok(Partition { last, frame })
            })?;
        }
        self.account();
        from.finish()
    }
}
