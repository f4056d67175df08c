//! `GROUP BY`. Kernels have updated the groups; this closes and gives them.
//!
//! A tumbling window is one slice, whose groups are given as they are. Anything more takes a
//! [`Combiner`].

mod combiner;
mod grid;
mod series;

use std::ops::Range;
use std::sync::Arc;

use combiner::Combiner;
use weir_ir::{GroupWindow, Operation, WindowShape};

use super::outbox::Outbox;
use super::{Built, END, Operator, Pulled, Rows, Workshop};
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::group::{Shape, SharedGroups, Table};
use crate::kernel::{Environment, Instance, Kernel, Request};
use crate::operator::form::Form;
use crate::row::{Batch, Header, Position};
use crate::value::Cell;

const GROUPS_AT_A_TIME: usize = 2048;

pub struct Aggregate {
    groups: Arc<SharedGroups>,
    finisher: Arc<Finisher>,
    ordered: bool,
    combiner: Option<Combiner>,
    /// Takes over if a tumbling window's input proves to be live.
    standby: Option<Combiner>,
    /// Its rows go straight to an output, which can show a correction.
    can_correct: bool,
    is_correcting: bool,
    /// The end of the last slice that was closed with rows in it.
    last_closed: Option<i64>,
    outbox: Outbox,
    form: Form,
}

/// Turns closed groups into rows.
struct Finisher {
    kernel: Arc<Kernel>,
    environment: Arc<Environment>,
    aggregates: usize,
    windowed: bool,
}

enum Closed {
    /// Groups that are given as they lie, with their own positions.
    Unordered(Table),
    /// Groups that are given in `order`, numbered from `first` if there is one.
    Ordered {
        tables: Vec<Table>,
        order: Vec<Place>,
        first: Option<Position>,
    },
}

/// A group's window end and position, by which it is sorted, and then its table and its entry.
type Place = (i64, Position, u32, u32);

pub fn build(window: Option<&GroupWindow>, workshop: &Workshop<'_>) -> Result<Built> {
    let (parts, windowed) = (workshop.spec.operation.parts(), window.is_some());
    let state = workshop.compiler.state_layout(workshop.id);
    let form = Form::new("aggregate", workshop);
    let shape = Shape {
        keys: parts.keys[0].len(),
        key_kinds: form.output[..parts.keys[0].len()].to_vec(),
        functions: workshop.environment.functions.clone(),
        state,
        meter: workshop.meter.clone(),
    };
    let merge = workshop.compiler.kernel(Request::Merge(workshop.id))?;
    let merges = (0..workshop.workers).map(|_| Instance::new(merge.clone(), workshop.environment));
    let groups = Arc::new(SharedGroups::new(shape, windowed, merges.collect()));
    let finisher = Arc::new(Finisher {
        kernel: workshop.compiler.kernel(Request::Finish(workshop.id))?,
        environment: workshop.environment.clone(),
        aggregates: parts.aggregates.len(),
        windowed,
    });
    let can_correct = windowed && feeds_output(workshop);
    let is_plain =
        |it: &GroupWindow| matches!(it.shape, WindowShape::Tumble(_)) && !it.empty_windows;
    let combine = |window| Combiner::new(window, parts.keys[0].len() - 1, workshop);
    let aggregate = Aggregate {
        groups: groups.clone(),
        finisher,
        ordered: workshop.spec.ordered,
        combiner: window.filter(|it| !is_plain(it)).map(combine).transpose()?,
        standby: window
            .filter(|it| is_plain(it) && can_correct)
            .map(combine)
            .transpose()?,
        can_correct,
        is_correcting: false,
        last_closed: None,
        outbox: Outbox::new(),
        form,
    };
    Ok((Box::new(aggregate), Some(groups)))
}

fn feeds_output(workshop: &Workshop<'_>) -> bool {
    let is_limit =
        |next: &weir_ir::program::Operator| matches!(next.operation, Operation::Limit { .. });
    workshop.consumer().is_none_or(is_limit)
}

impl Aggregate {
    fn enqueue(&mut self, closed: Closed, len: usize) {
        let closed = Arc::new(closed);
        for start in (0..len).step_by(GROUPS_AT_A_TIME) {
            let (finisher, closed) = (self.finisher.clone(), closed.clone());
            let build = move || finisher.rows(&closed, start..len.min(start + GROUPS_AT_A_TIME));
            // The tables are charged for until they are dropped.
            self.outbox.add(Rows::Deferred(Box::new(build)), 0);
        }
    }

    fn enqueue_in_order(&mut self, tables: Vec<Table>) {
        let mut order = Vec::with_capacity(tables.iter().map(Table::len).sum());
        for (index, table) in tables.iter().enumerate() {
            let place = |entry| {
                (
                    self.finisher.time(table, entry),
                    table.position(entry),
                    index as u32,
                    entry as u32,
                )
            };
            order.extend(table.entries().map(place));
        }
        order.sort_unstable();
        let last = order.last().filter(|_| self.finisher.windowed);
        let len = order.len();
        let first = self
            .outbox
            .number(len, last.map_or(i64::MIN, |place| place.0));
        self.enqueue(
            Closed::Ordered {
                tables,
                order,
                first: (!self.outbox.keeps_origins).then_some(first),
            },
            len,
        );
    }

    /// Takes out the groups that are due, and those that late rows have made.
    fn close(&mut self, watermark: i64) -> Result<Vec<Table>> {
        if let Some(combiner) = self.combiner.as_ref().filter(|_| self.is_correcting) {
            self.groups.refuse_until(combiner.horizon(watermark));
        }
        if !self.groups.has_window_until(watermark) {
            return Ok(Vec::new());
        }
        let tables = self.groups.close_until(watermark)?;
        if self.can_correct && watermark != END {
            let ends = tables
                .iter()
                .flat_map(|table| table.entries().map(|entry| table.window_end(entry)));
            self.last_closed = self.last_closed.max(ends.max());
        }
        Ok(tables)
    }
}

impl Operator for Aggregate {
    fn push(&mut self, _: usize, _: Batch) -> Result<()> {
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        if self.outbox.has_ended() || !(watermark == END || self.finisher.windowed) {
            return Ok(());
        }
        let tables = self.close(watermark)?;
        if let Some(combiner) = &mut self.combiner {
            combiner.take(tables, watermark);
            return Ok(());
        }
        if self.ordered {
            self.enqueue_in_order(tables);
        } else {
            for table in tables {
                let len = table.len();
                self.enqueue(Closed::Unordered(table), len);
            }
        }
        self.outbox.promise(watermark);
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        match &mut self.combiner {
            Some(combiner) => combiner.pull(&mut self.outbox),
            None => Ok(self.outbox.pull()),
        }
    }

    fn spread(&mut self) {
        (self.ordered, self.outbox.keeps_origins) = (true, true);
    }

    fn hurry(&mut self) {
        if self.can_correct && !std::mem::replace(&mut self.is_correcting, true) {
            self.combiner = self.combiner.take().or(self.standby.take());
            if let Some(combiner) = &mut self.combiner {
                combiner.keep_after(self.last_closed);
            }
        }
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        to.option(self.last_closed, Writer::signed);
        to.flag(self.is_correcting);
        self.outbox.save(to);
        self.groups.save(to);
        if let Some(combiner) = &self.combiner {
            combiner.save(to);
        }
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        self.last_closed = from.option(Reader::signed)?;
        if from.flag()? {
            self.hurry();
        }
        self.outbox = Outbox::load(from)?;
        self.groups.load(from)?;
        if let Some(combiner) = &mut self.combiner {
            combiner.load(self.groups.shape(), from)?;
        }
        from.finish()
    }
}

impl Finisher {
    fn time(&self, table: &Table, entry: usize) -> i64 {
        if self.windowed {
            table.window_end(entry)
        } else {
            0
        }
    }

    fn rows(&self, closed: &Closed, range: Range<usize>) -> Result<Batch> {
        let mut finish = Instance::new(self.kernel.clone(), &self.environment);
        let (mut batch, mut cells) = (Batch::default(), vec![Cell::default(); self.aggregates]);
        let mut give = |table: &Table, entry: usize, position: Position| {
            let mut row = batch.build(table.shape().keys + self.aggregates);
            // SAFETY: the state is this operator's, and each group is in one range.
            let results = unsafe { finish.finish(table.state(entry), &mut cells) };
            table
                .keys(entry)
                .chain(results)
                .enumerate()
                .for_each(|(column, value)| row.set(column, value));
            row.finish(Header::new(self.time(table, entry), position));
        };
        let any_table = match closed {
            Closed::Unordered(table) => {
                let entries = table.entries_from(range.start).take(range.len());
                entries.for_each(|entry| give(table, entry, table.position(entry)));
                table
            }
            Closed::Ordered {
                tables,
                order,
                first,
            } => {
                for index in range {
                    let (_, origin, table, entry) = order[index];
                    give(
                        &tables[table as usize],
                        entry as usize,
                        first.map_or(origin, |first| first + index as u64),
                    );
                }
                &tables[0]
            }
        };
        any_table.shape().meter.add(finish.settle()?);
        Ok(batch)
    }
}
