//! The groups of one aggregate, as all the workers build them together.
//!
//! Each worker's kernel updates a table of its own. When that outgrows the cache, or a window is
//! due, its groups are exchanged by key into partitions that all share, so each is held once.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::digest::digest;
use super::{Shape, Table};
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::kernel::{Effects, Instance};

/// A worker's table is emptied once it has this many groups.
const LOCAL_GROUPS: usize = 1 << 15;
/// The same, once a larger table has been seen to gather few rows into each group.
const FEW_LOCAL_GROUPS: usize = 1 << 12;

pub struct SharedGroups {
    shape: Arc<Shape>,
    windowed: bool,
    /// By worker.
    locals: Vec<Mutex<Local>>,
    /// By the low bits of the hash.
    partitions: Vec<Mutex<Table>>,
    /// No open window ends before this.
    earliest_end: AtomicI64,
    /// Rows whose windows end by this are rejected, whatever their pipeline would allow.
    horizon: AtomicI64,
}

struct Local {
    /// Away while the worker's kernel runs.
    table: Option<Table>,
    merge: Instance,
    /// How many groups it may have.
    limit: usize,
    /// How many groups the first rows that it was given made.
    first_growth: Option<usize>,
}

impl SharedGroups {
    /// `merges` has an instance of the operator's `Merge` kernel for each worker.
    pub fn new(shape: Shape, windowed: bool, merges: Vec<Instance>) -> Self {
        let shape = Arc::new(shape);
        let partitions = (merges.len() * 4).next_power_of_two();
        Self {
            windowed,
            locals: merges
                .into_iter()
                .map(|merge| {
                    Mutex::new(Local {
                        table: None,
                        merge,
                        limit: LOCAL_GROUPS,
                        first_growth: None,
                    })
                })
                .collect(),
            partitions: (0..partitions)
                .map(|_| Mutex::new(Table::new(&shape)))
                .collect(),
            earliest_end: AtomicI64::new(i64::MAX),
            horizon: AtomicI64::new(i64::MIN),
            shape,
        }
    }

    pub fn shape(&self) -> &Arc<Shape> {
        &self.shape
    }

    pub fn is_windowed(&self) -> bool {
        self.windowed
    }

    /// Lends a worker's table to `run`, which runs the pipeline that ends in these groups.
    pub fn update<T>(
        &self,
        worker: usize,
        effects: &mut Effects,
        run: impl FnOnce(&mut Effects) -> Result<T>,
    ) -> Result<T> {
        let mut local = self.locals[worker].lock();
        let table = local.table.take().unwrap_or_else(|| self.new_table());
        let before = table.len();
        effects.table = Some(table);
        effects.horizon = effects.horizon.max(self.horizon.load(Relaxed));
        let outcome = run(effects)?;
        let table = local.table.insert(
            effects
                .table
                .take()
                .expect("kernels leave the table in place"),
        );
        table.account();
        self.note_windows(table, before);
        let (len, growth) = (table.len(), table.len() - before);
        let first_growth = *local.first_growth.get_or_insert(growth);
        if len >= local.limit {
            self.exchange(worker, &mut local)?;
            // A table that is still filling as fast as when it was empty only spoils the cache.
            if local.limit > FEW_LOCAL_GROUPS && 3 * growth > 2 * first_growth {
                (local.table, local.limit) = (None, FEW_LOCAL_GROUPS);
            }
        }
        Ok(outcome)
    }

    /// Notes the ends of a table's groups, from the one that was added `first`.
    fn note_windows(&self, table: &Table, first: usize) {
        if self.windowed {
            let ends = table
                .entries_from(first)
                .map(|entry| table.window_end(entry));
            self.earliest_end
                .fetch_min(ends.min().unwrap_or(i64::MAX), Relaxed);
        }
    }

    /// Without keys there is always one group, which kernels update with no probe.
    fn new_table(&self) -> Table {
        let mut table = Table::new(&self.shape);
        if self.shape.keys == 0 {
            // SAFETY: there are no keys.
            unsafe { table.insert(0, &[], 0) };
        }
        table
    }

    /// Moves a worker's groups into the partitions.
    pub fn flush(&self, worker: usize) -> Result<()> {
        self.exchange(worker, &mut self.locals[worker].lock())
    }

    fn exchange(&self, worker: usize, local: &mut Local) -> Result<()> {
        let Some(table) = local.table.as_mut().filter(|table| !table.is_empty()) else {
            return Ok(());
        };
        let outcome = self.absorb(worker, table, &mut local.merge);
        if self.shape.keys == 0 {
            local.table = None;
        }
        outcome
    }

    /// Empties `table` into the partitions.
    fn absorb(&self, worker: usize, table: &mut Table, merger: &mut Instance) -> Result<()> {
        let count = self.partitions.len();
        let mut shares = vec![Vec::new(); count];
        for entry in table.entries() {
            shares[table.hash(entry) as usize & (count - 1)].push(entry);
        }
        // Workers start at different partitions, so they seldom wait for each other.
        let order = (0..count).map(|n| (n + worker * count / self.locals.len()) % count);
        for partition in order.filter(|&partition| !shares[partition].is_empty()) {
            // SAFETY: the tables and the kernel are of one operator.
            let merge = |ours: &mut [u64], theirs: &[u64]| unsafe { merger.merge(ours, theirs) };
            self.partitions[partition]
                .lock()
                .absorb(table, &shares[partition], merge);
        }
        table.clear();
        self.shape.meter.add(merger.settle()?);
        Ok(())
    }

    /// Has kernels reject the rows whose windows end at or before `time`.
    pub fn refuse_until(&self, time: i64) {
        self.horizon.store(time, Relaxed);
    }

    /// Whether some window ends at or before `time`.
    pub fn has_window_until(&self, time: i64) -> bool {
        self.earliest_end.load(Relaxed) <= time
    }

    /// Takes out the groups whose windows end at or before `time`: at the end of input, all groups.
    pub fn close_until(&self, time: i64) -> Result<Vec<Table>> {
        self.earliest_end.store(i64::MAX, Relaxed);
        (0..self.locals.len()).try_for_each(|worker| self.flush(worker))?;
        let mut closed = Vec::new();
        for partition in &self.partitions {
            let mut partition = partition.lock();
            if !partition.is_empty() {
                let all = std::mem::replace(&mut *partition, Table::new(&self.shape));
                closed.push(if time == i64::MAX {
                    all
                } else {
                    self.split(all, time, &mut partition)
                });
            }
        }
        if closed.is_empty() && self.shape.keys == 0 {
            closed.push(self.new_table());
        }
        Ok(closed)
    }

    /// Moves the groups of `all` that end after `time` into `open`, and returns the others.
    fn split(&self, mut all: Table, time: i64, open: &mut Table) -> Table {
        let (due, later): (Vec<_>, Vec<_>) = all
            .entries()
            .partition(|&entry| all.window_end(entry) <= time);
        let earliest = later.iter().map(|&entry| all.window_end(entry)).min();
        self.earliest_end
            .fetch_min(earliest.unwrap_or(i64::MAX), Relaxed);
        if later.is_empty() {
            return all;
        }
        let mut closed = Table::new(&self.shape);
        open.absorb(&mut all, &later, |_, _| {});
        closed.absorb(&mut all, &due, |_, _| {});
        closed
    }
}

/// Groups as bytes.
impl SharedGroups {
    /// Takes out what [`Self::close_until`] would, in `count` parts for [`Self::merge_part`]. All
    /// the windows of one key go to the same part, and with no key that is the first.
    pub fn take_parts(&self, time: i64, count: usize) -> Result<Vec<Vec<u8>>> {
        let is_due = time == i64::MAX || (self.windowed && self.has_window_until(time));
        let tables = if is_due {
            self.close_until(time)?
        } else {
            Vec::new()
        };
        let mut shares = vec![Vec::new(); count];
        for table in &tables {
            for entry in table.entries() {
                let hash = digest(table.keys(entry).skip(self.windowed.into()));
                shares[((u128::from(hash) * count as u128) >> 64) as usize].push((table, entry));
            }
        }
        let write = |share: Vec<(&Table, usize)>| {
            let mut bytes = Vec::new();
            let to = &mut Writer::new(&mut bytes);
            to.list(share, |to, (table, entry)| table.save(entry, to));
            to.finish().map(|()| bytes)
        };
        shares.into_iter().map(write).collect()
    }

    /// Adds a part of the same operator's groups, from a run that has the same hash seeds.
    pub fn merge_part(&self, worker: usize, part: &[u8]) -> Result<()> {
        let from = &mut Reader::new(part);
        let mut table = self.read_table(from)?;
        from.finish()?;
        self.absorb(worker, &mut table, &mut self.locals[worker].lock().merge)
    }

    fn read_table(&self, from: &mut Reader<'_>) -> Result<Table> {
        let table = Table::load(&self.shape, from)?;
        self.note_windows(&table, 0);
        Ok(table)
    }

    /// What has not been merged yet stays apart, so that a sum of doubles keeps its last digit.
    pub(crate) fn save(&self, to: &mut Writer<'_>) {
        let write = |to: &mut Writer<'_>, table: &Table| {
            to.list(table.entries(), |to, entry| table.save(entry, to));
        };
        to.signed(self.horizon.load(Relaxed));
        let partitions = self.partitions.iter().map(Mutex::lock);
        to.list(partitions.filter(|it| !it.is_empty()), |to, table| {
            write(to, &table)
        });
        to.list(&self.locals, |to, local| {
            to.option(local.lock().table.as_ref(), write)
        });
    }

    pub(crate) fn load(&self, from: &mut Reader<'_>) -> Result<()> {
        let share = |mut table| self.absorb(0, &mut table, &mut self.locals[0].lock().merge);
        self.refuse_until(from.signed()?);
        while from.flag()? {
            share(self.read_table(from)?)?;
        }
        let mut locals = self.locals.iter();
        while from.flag()? {
            let table = from.option(|from| self.read_table(from))?;
            match (table.filter(|table| !table.is_empty()), locals.next()) {
                (table, Some(local)) => local.lock().table = table,
                (Some(table), None) => share(table)?,
                (None, None) => {}
            }
        }
        Ok(())
    }
}
