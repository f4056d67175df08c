//! Jumping windows: each partition's rows are held until a count or a timer lets them go together.

use std::collections::HashMap;

use super::timeline::Timeline;
use crate::Result;
use crate::checkpoint::codec::require;
use crate::memory::Charge;
use crate::operator::form::Form;
use crate::operator::key_map::{KeyId, KeyMap};
use crate::operator::outbox::Outbox;
use crate::operator::{END, Operator, Pulled, Workshop};
use crate::row::{Batch, Row};
use crate::value::Value;

pub struct Batches {
    most_rows: Option<u64>,
    duration: Option<i64>,
    gap: Option<i64>,
    /// Those of the port.
    columns: usize,
    is_timed: bool,
    open: KeyMap<Held>,
    /// The open batches, by the times of their first rows and of their last.
    firsts: Timeline,
    lasts: Timeline,
    held_bytes: usize,
    given: i64,
    /// The latest time of a row or a watermark. A row that is earlier counts as coming now.
    now: i64,
    outbox: Outbox,
    charge: Charge,
    form: Form,
}

#[derive(Default)]
struct Held {
    rows: Batch,
    count: u64,
}

impl Batches {
    pub fn new(spec: &weir_ir::Batches, workshop: &Workshop<'_>) -> Self {
        Self {
            most_rows: spec.rows,
            duration: spec.duration,
            gap: spec.gap,
            columns: workshop.spec.ports[0].columns.len(),
            is_timed: spec.time.is_some(),
            open: KeyMap::new(spec.partition.len()),
            firsts: Timeline::default(),
            lasts: Timeline::default(),
            held_bytes: 0,
            given: 0,
            now: if spec.time.is_some() { i64::MIN } else { 0 },
            outbox: Outbox::new(),
            charge: Charge::new(workshop.meter),
            form: Form::new("batches", workshop),
        }
    }

    fn add(&mut self, row: Row<'_>) {
        let id = self.open.find_or_insert(row, Held::default);
        let held = &mut self.open[id];
        if held.count == 0 {
            self.firsts.push(id, self.now);
        } else {
            self.lasts.remove(id);
        }
        self.lasts.push(id, self.now);
        held.rows.push(row);
        held.count += 1;
        self.held_bytes += row.bytes().len();
        if self.most_rows.is_some_and(|most| held.count >= most) {
            self.give(id, self.now);
        }
    }

    /// Gives the batches that a row at `time` could not join.
    fn expire(&mut self, time: i64) {
        let deadline = |line: &Timeline, length: Option<i64>| {
            let (id, since) = line.first()?;
            Some((id, since.saturating_add(length?).min(END - 1)))
        };
        loop {
            // A row at the very end of a duration is too late, but one at the end of a gap is not.
            let aged = deadline(&self.firsts, self.duration).filter(|due| due.1 <= time);
            let idle = deadline(&self.lasts, self.gap).filter(|due| due.1 < time);
            match aged.into_iter().chain(idle).min_by_key(|due| due.1) {
                Some((id, end)) => self.give(id, end),
                None => return,
            }
        }
    }

    fn pass(&mut self, time: i64) {
        if self.is_timed && time > self.now {
            self.now = time;
            self.expire(time);
        }
    }

    fn give(&mut self, id: KeyId, end: i64) {
        self.firsts.remove(id);
        self.lasts.remove(id);
        let held = self.open.remove(id);
        self.held_bytes -= held.rows.size();
        self.given += 1;
        for row in held.rows.rows() {
            let header = self.outbox.header(end);
            let mut row = self.outbox.batch().build_on(row, self.columns, 2);
            row.set(self.columns, Value::Integer(self.given));
            row.set(self.columns + 1, Value::Timestamp(end));
            row.finish(header);
        }
    }

    fn account(&mut self) {
        let index = self.open.bytes() + self.firsts.bytes() + self.lasts.bytes();
        self.charge
            .set(index + self.held_bytes + self.outbox.bytes());
    }
}

impl Operator for Batches {
    fn push(&mut self, _: usize, rows: Batch) -> Result<()> {
        for row in rows.rows() {
            self.pass(row.header().time);
            self.add(row);
        }
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        if watermark == END {
            self.expire(END);
            while let Some((id, _)) = self.firsts.first() {
                self.give(id, self.now);
            }
            self.outbox.promise(self.now);
            self.outbox.promise(END);
        } else {
            self.pass(watermark);
            // Another batch may yet end at this instant, so a window that ends there must stay open.
            self.outbox.promise(self.now.saturating_sub(1));
        }
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        self.account();
        Ok(self.outbox.pull())
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        self.outbox.save(to);
        to.number(self.given as u64);
        to.signed(self.now);
        let lasts =
            std::iter::zip(self.lasts.iter(), 0..).map(|((id, time), rank)| (id, (rank, time)));
        let (lasts, cells) = (HashMap::<_, _>::from_iter(lasts), self.form.port(0));
        to.list(self.firsts.iter(), |to, (id, first)| {
            to.rows(self.open[id].rows.rows(), &cells);
            to.signed(first);
            to.number(lasts[&id].0);
            to.signed(lasts[&id].1);
        });
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        self.outbox = Outbox::load(from)?;
        (self.given, self.now) = (from.counter()? as i64, from.signed()?);
        let mut lasts: Vec<_> = from.list(|from| {
            let rows = from.rows(&self.form.port(0))?;
            require(!rows.is_empty(), "a batch has no rows")?;
            let id = self.open.insert_loaded(rows.row_at(0), Held::default())?;
            self.held_bytes += rows.size();
            self.open[id] = Held {
                count: rows.rows().count() as u64,
                rows,
            };
            self.firsts.push(id, from.signed()?);
            Ok((from.number()?, from.signed()?, id))
        })?;
        lasts.sort_unstable();
        lasts
            .into_iter()
            .for_each(|(_, time, id)| self.lasts.push(id, time));
        self.account();
        from.finish()
    }
}
