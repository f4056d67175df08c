//! Statements that run once, on the tables as they stand. Each blocks its thread.

use std::io::{self, Write as _};
use std::sync::Weak;

use super::feeder::Feeder;
use super::{Budget, Compiled, Compiler};
use crate::hosted::Purpose;
use crate::run::Fact;
use crate::server::cells;
use crate::server::events::Events;
use crate::server::refusal::Refusal;
use crate::server::store::{Batch, Change, Store, Write};
use crate::{OutputFormat, Query, Sink, Type, Value};

/// How a result is written.
#[derive(Clone, Copy)]
pub enum Layout {
    Encoded(OutputFormat),
    /// As the start of a subscription.
    Events,
}

pub fn answer(
    query: &Compiled,
    store: &Store,
    layout: Layout,
    budget: Budget,
) -> Result<Vec<u8>, Refusal> {
    written(&query.columns(), layout, budget, |sink| {
        run(query, store, sink, budget).map(drop)
    })
}

/// `DESCRIBE` and `EXPLAIN`.
pub fn inquire(compiler: &Compiler, sql: &str, layout: Layout) -> Result<Vec<u8>, Refusal> {
    let query = compiler.after_script(sql, Purpose::Snapshot).prepare();
    deliver(query.map_err(compiler.refusal(sql))?, layout)
}

/// Rows that the server makes up itself.
pub fn show(
    columns: &[(&str, Type)],
    rows: Vec<Vec<Fact>>,
    layout: Layout,
) -> Result<Vec<u8>, Refusal> {
    deliver(Query::of_rows(columns, rows), layout)
}

fn deliver(query: Query, layout: Layout) -> Result<Vec<u8>, Refusal> {
    let columns = query.outputs()[0].columns().iter();
    let columns: Vec<_> = columns.map(|it| (it.name.clone(), it.ty)).collect();
    written(&columns, layout, Budget::UNLIMITED, |sink| {
        Ok(query.run(sink).map(drop)?)
    })
}

/// An `INSERT` or a `DELETE`. Returns how many rows it wrote or removed.
pub fn modify(
    query: &Compiled,
    table: usize,
    store: &Store,
    budget: Budget,
) -> Result<usize, Refusal> {
    let (mut batch, mut numbers, is_given) = (Batch::default(), Vec::new(), &query.shape.is_given);
    let sink = Sink::rows(|row| match row[0] {
        Value::Integer(number) if is_given.is_empty() => numbers.push(number),
        _ if batch.size() > budget.memory => std::panic::resume_unwind(Box::new(())),
        _ => {
            let fields = is_given.iter().zip(row.values());
            batch.push(
                fields.map(|(is_given, value)| is_given.then_some(value)),
                false,
            );
        }
    });
    let outcome = run(query, store, sink, budget);
    let change = match outcome {
        _ if batch.size() > budget.memory => return Err(budget.out_of_memory()),
        Err(refusal) => return Err(refusal),
        Ok(seen) if is_given.is_empty() => Change::Delete(numbers, seen),
        Ok(_) => Change::Rows(batch),
    };
    store.write(Write::of_table(table, change)).wait()?
}

/// Returns the time of the snapshot.
fn run(query: &Compiled, store: &Store, sink: Sink<'_>, budget: Budget) -> Result<i64, Refusal> {
    let snapshot = store.snapshot(query.tables(), Weak::new()).wait()?;
    let mut feeder = Feeder::start(query, sink, budget)?;
    let (rejects, began) = (feeder.rejects.clone(), feeder.began);
    let finished = (feeder.load_all(&snapshot)).and_then(|()| Ok(feeder.session.finish()?));
    rejects.check().and(finished)?;
    budget.check_time(began)?;
    Ok(snapshot.time)
}

/// Has `run` fill a sink, and gives the bytes.
fn written(
    columns: &[(String, Type)],
    layout: Layout,
    budget: Budget,
    run: impl FnOnce(Sink<'_>) -> Result<(), Refusal>,
) -> Result<Vec<u8>, Refusal> {
    let mut out = Bounded {
        bytes: Vec::new(),
        most: budget.memory,
    };
    let outcome = match layout {
        Layout::Encoded(format) => run(Sink::writer(&mut out, format)),
        Layout::Events => {
            let (mut events, mut row_cells, mut key) = (Events::new(columns), Vec::new(), 0);
            events.begin_snapshot(&[]);
            let outcome = run(Sink::rows(|row| {
                row_cells.clear();
                row.values()
                    .for_each(|value| cells::put(value, &mut row_cells));
                key += 1;
                events.change(crate::Change::Add, key, &row_cells);
                if events.len() > budget.memory {
                    std::panic::resume_unwind(Box::new(()));
                }
            }));
            events.end_snapshot();
            out.bytes = events.take().into_bytes();
            outcome
        }
    };
    match out.flush() {
        Ok(()) => outcome.map(|()| out.bytes),
        Err(_) => Err(budget.out_of_memory()),
    }
}

/// Fails once it holds more than the most.
struct Bounded {
    bytes: Vec<u8>,
    most: usize,
}

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.extend_from_slice(bytes);
        self.flush().map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        match self.bytes.len() > self.most {
            true => Err(io::ErrorKind::OutOfMemory.into()),
            false => Ok(()),
        }
    }
}
