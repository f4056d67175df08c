//! Patterns of rows.
//!
//! The pattern becomes an `automaton`. Each partition has a `search`, whose `attempts` ask the
//! `judge` whether they can take a row, and a match's rows are made by `measures`. This file puts
//! the partitions' rows and deadlines in one order of time, whenever watermarks come.

mod attempts;
mod automaton;
mod facts;
mod history;
mod judge;
mod measures;
mod search;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use weir_ir::RowPattern;

use super::backlog::Backlog;
use super::key_map::{KeyId, KeyMap};
use super::promise::Promise;
use super::{END, Operator, Pulled, Rows, Workshop};
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer, require};
use crate::memory::Charge;
use crate::operator::form::Form;
use crate::row::Batch;
use search::{Search, Searcher};

/// How many searches of finished partitions are kept for their memory, and how large each may be.
const SPARES: usize = 64;
const SPARE_BYTES: usize = 16 << 10;

pub fn build(pattern: &RowPattern, workshop: &Workshop<'_>) -> Result<Box<dyn Operator>> {
    Ok(Box::new(Matcher {
        input: Backlog::default(),
        partitions: KeyMap::new(pattern.partition.len()),
        searcher: Searcher::new(pattern, workshop)?,
        remembers: pattern.remembers(),
        spares: Vec::new(),
        alarms: BinaryHeap::new(),
        alarms_set: 0,
        now: i64::MIN,
        unfinished: None,
        closing: None,
        bytes: 0,
        promise: Promise::default(),
        charge: Charge::new(workshop.meter),
        form: Form::new("pattern", workshop),
    }))
}

/// A deadline, and how many alarms were set before it.
type Alarm = (i64, u64);

struct Matcher {
    input: Backlog,
    partitions: KeyMap<Box<Partition>>,
    searcher: Searcher,
    /// A partition is kept even while no match is under way in it.
    remembers: bool,
    #[allow(
        clippy::vec_box,
        reason = "they move in and out of the map for most rows"
    )]
    spares: Vec<Box<Partition>>,
    /// Those that are no longer their partition's are ignored.
    alarms: BinaryHeap<Reverse<(Alarm, KeyId)>>,
    alarms_set: u64,
    /// The time of the row or the deadline last dealt with.
    now: i64,
    /// A visit that stopped because the output was full.
    unfinished: Option<Visit>,
    /// Once the input has ended: the partitions still to be finished, last first.
    closing: Option<Vec<KeyId>>,
    /// Of all the partitions.
    bytes: usize,
    promise: Promise,
    charge: Charge,
    form: Form,
}

#[derive(Default)]
struct Partition {
    search: Search,
    /// No later than the search's next deadline.
    alarm: Option<Alarm>,
    /// What it adds to the total.
    bytes: usize,
}

#[derive(Clone, Copy)]
struct Visit {
    partition: KeyId,
    /// No row before this is to come.
    until: i64,
}

impl Matcher {
    /// Takes the next thing to happen, and says which partition it is for.
    fn next_visit(&mut self) -> Option<Visit> {
        let frontier = match self.input.frontier() {
            END => self.promise.latest(),
            frontier => frontier,
        };
        while let Some(&Reverse((alarm, partition))) =
            self.alarms.peek().filter(|next| next.0.0.0 < frontier)
        {
            self.alarms.pop();
            if self
                .partitions
                .get(partition)
                .is_some_and(|own| own.alarm == Some(alarm))
            {
                self.partitions[partition].alarm = None;
                self.now = self.now.max(alarm.0);
                return Some(Visit {
                    partition,
                    until: alarm.0 + 1,
                });
            }
        }
        self.now = self.now.max(frontier);
        let partition = match self.input.peek() {
            Some(row) => {
                let partition =
                    (self.partitions).find_or_insert(row, || self.spares.pop().unwrap_or_default());
                self.partitions[partition]
                    .search
                    .history
                    .push(row, self.now);
                self.promise.note(self.now);
                self.input.pop();
                partition
            }
            None if self.input.watermark == END => self.next_to_close()?,
            None => return None,
        };
        Some(Visit {
            partition,
            until: self.now,
        })
    }

    fn next_to_close(&mut self) -> Option<KeyId> {
        let closing = self.closing.get_or_insert_with(|| {
            let oldest = |id| Some((Reverse(self.partitions[id].search.oldest()?), id));
            let mut open: Vec<_> = self.partitions.ids().filter_map(oldest).collect();
            open.sort_unstable();
            open.into_iter().map(|pair| pair.1).collect()
        });
        closing.pop()
    }

    fn visit(&mut self, visit: Visit) -> Result<()> {
        let partition = &mut *self.partitions[visit.partition];
        if !(self.searcher).run(
            &mut partition.search,
            self.now,
            visit.until,
            self.closing.is_some(),
        )? {
            self.unfinished = Some(visit);
            return Ok(());
        }
        self.bytes -= std::mem::take(&mut partition.bytes);
        if partition.search.is_idle() && !self.remembers {
            partition.alarm = None;
            let spare = self.partitions.remove(visit.partition);
            if self.spares.len() < SPARES && spare.search.bytes() < SPARE_BYTES {
                self.spares.push(spare);
            }
            return Ok(());
        }
        partition.bytes = partition.search.bytes();
        self.bytes += partition.bytes;
        let deadline = self.searcher.next_deadline(&partition.search);
        if deadline < partition.alarm.map_or(END, |alarm| alarm.0) {
            let alarm = *partition.alarm.insert((deadline, self.alarms_set));
            self.alarms.push(Reverse((alarm, visit.partition)));
            self.alarms_set += 1;
        }
        Ok(())
    }

    fn account(&mut self) {
        let states = &self.searcher.judge.states;
        let alarms = self.alarms.capacity() * size_of::<(Alarm, KeyId)>();
        (self.charge).set(
            self.bytes + self.partitions.bytes() + self.input.bytes() + states.bytes() + alarms,
        );
    }

    fn load_partition(&mut self, from: &mut Reader<'_>) -> Result<()> {
        let cells = self.form.port(0);
        let id = self.partitions.load_entry(&cells, from, |from| {
            let search = Search::load(&cells, from)?;
            let alarm = from.option(|from| Ok((from.signed()?, from.number()?)))?;
            Ok(Box::new(Partition {
                search,
                alarm,
                bytes: 0,
            }))
        })?;
        let partition = &mut *self.partitions[id];
        let is_caught_up = self
            .searcher
            .run(&mut partition.search, self.now, self.now, false)?;
        require(is_caught_up, "a search holds matches")?;
        self.alarms
            .extend(partition.alarm.map(|alarm| Reverse((alarm, id))));
        partition.bytes = partition.search.bytes();
        self.bytes += partition.bytes;
        Ok(())
    }

    fn save_partition(&self, id: KeyId, to: &mut Writer<'_>) {
        self.partitions.save_key(id, to);
        self.partitions[id].search.save(&self.form.port(0), to);
        to.option(self.partitions[id].alarm, |to, (deadline, order)| {
            to.signed(deadline);
            to.number(order);
        });
    }
}

impl Operator for Matcher {
    fn push(&mut self, _: usize, rows: Batch) -> Result<()> {
        self.input.push(rows);
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        self.input.watermark = watermark;
        self.promise.note(watermark);
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        while !self.searcher.measures.is_full()
            && let Some(visit) = self.unfinished.take().or_else(|| self.next_visit())
        {
            self.visit(visit)?;
        }
        self.searcher.judge.states.settle()?;
        self.account();
        let more = self.searcher.measures.is_full();
        let watermark = if self.closing.is_some() && !more {
            END
        } else {
            self.now
        };
        let pulled = Pulled {
            rows: Rows::Ready(self.searcher.measures.take_rows()),
            more,
            rejections: std::mem::take(&mut self.searcher.rejections),
            ..Pulled::default()
        };
        Ok(self.promise.make(watermark, pulled))
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        self.promise.save(to);
        to.signed(self.now);
        to.number(self.alarms_set);
        to.number(*self.searcher.measures.position());
        self.input.save(&self.form.port(0), to);
        to.list(self.partitions.iter(), |to, (id, _)| {
            self.save_partition(id, to)
        });
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        self.promise = Promise::load(from)?;
        (self.now, self.alarms_set) = (from.signed()?, from.counter()?);
        *self.searcher.measures.position() = from.counter()?;
        self.input = Backlog::load(&self.form.port(0), from)?;
        while from.flag()? {
            self.load_partition(from)?;
        }
        self.searcher.judge.states.settle()?;
        self.account();
        from.finish()
    }
}
