//! `GROUP BY`, plain or tumbling. Kernels have updated the groups; this closes and gives them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use weir_ir::GroupWindow;

use super::{Built, END, Operator, Pulled, Rows, Workshop};
use crate::Result;
use crate::group::{Shape, SharedGroups, Table};
use crate::kernel::{Environment, Instance, Kernel, Request};
use crate::row::{Batch, Header, Position};
use crate::value::Cell;

const GROUPS_AT_A_TIME: usize = 2048;

pub struct Aggregate {
    groups: Arc<SharedGroups>,
    finisher: Arc<Finisher>,
    ordered: bool,
    /// Closed groups that are still to be given.
    pending: VecDeque<(Arc<Closed>, Range<usize>)>,
    /// Up to where windows have been closed.
    closed_until: i64,
    position: Position,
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
    /// Groups that are given in `order`, numbered from `first`.
    Ordered {
        tables: Vec<Table>,
        order: Vec<Place>,
        first: Position,
    },
}

/// A group's window end and position, by which it is sorted, and then its table and its entry.
type Place = (i64, Position, u32, u32);

pub fn build(window: Option<&GroupWindow>, workshop: &Workshop<'_>) -> Result<Built> {
    let (parts, windowed) = (workshop.spec.operation.parts(), window.is_some());
    let state = workshop.compiler.state_layout(workshop.id);
    let shape = Shape {
        keys: parts.keys[0].len(),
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
    let ordered = workshop.spec.ordered;
    let aggregate = Aggregate {
        groups: groups.clone(),
        finisher,
        ordered,
        pending: VecDeque::new(),
        closed_until: i64::MIN,
        position: 0,
    };
    Ok((Box::new(aggregate), Some(groups)))
}

impl Aggregate {
    fn enqueue(&mut self, closed: Closed, len: usize) {
        let closed = Arc::new(closed);
        let starts = (0..len).step_by(GROUPS_AT_A_TIME);
        self.pending
            .extend(starts.map(|start| (closed.clone(), start..len.min(start + GROUPS_AT_A_TIME))));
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
        let (first, len) = (self.position, order.len());
        self.position += len as u64;
        self.enqueue(
            Closed::Ordered {
                tables,
                order,
                first,
            },
            len,
        );
    }
}

impl Operator for Aggregate {
    fn push(&mut self, _: usize, _: Batch) -> Result<()> {
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        if self.closed_until >= watermark || !(watermark == END || self.finisher.windowed) {
            return Ok(());
        }
        self.closed_until = watermark;
        if !self.groups.has_window_until(watermark) {
            return Ok(());
        }
        let tables = self.groups.close_until(watermark)?;
        if self.ordered {
            self.enqueue_in_order(tables);
        } else {
            for table in tables {
                let len = table.len();
                self.enqueue(Closed::Unordered(table), len);
            }
        }
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        let finisher = self.finisher.clone();
        let rows = self
            .pending
            .pop_front()
            .map_or_else(Rows::default, |(closed, range)| {
                Rows::Deferred(Box::new(move || finisher.rows(&closed, range)))
            });
        let more = !self.pending.is_empty();
        Ok(Pulled {
            rows,
            watermark: (!more).then_some(self.closed_until),
            more,
            ..Pulled::default()
        })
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
                    let (.., table, entry) = order[index];
                    give(
                        &tables[table as usize],
                        entry as usize,
                        first + index as u64,
                    );
                }
                &tables[0]
            }
        };
        any_table.shape().meter.add(finish.settle()?);
        Ok(batch)
    }
}
