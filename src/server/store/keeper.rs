//! The thread that changes the tables.
//!
//! It takes all the orders that are waiting as one group. It applies each write and what the
//! script's rules make of that, and writes one frame to the journal. Readers see the group then.
//! Writers and couriers hear of it once the frame has reached the disk.

use std::io;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::oneshot;

use super::recovery::Recovery;
use super::standing::Standing;
use super::table::Table;
use super::{
    Batch, Census, Change, Commit, Delta, Inbox, Marks, Order, Reading, Rows, Snapshot, Store,
    Write,
};
use crate::RunError;
use crate::server::Settings;
use crate::server::alert::{self, Couriers};
use crate::server::journal::{Folder, Frame, Image, Journal};
use crate::server::metrics::Metrics;
use crate::server::refusal::Refusal;
use crate::server::script::Script;

/// How often time alone is allowed to change things.
const TICK: Duration = Duration::from_millis(20);
/// A group is closed at this size, so that its first writer does not wait for ever more.
const GROUP_BYTES: usize = 8 << 20;

type Answer = (
    oneshot::Sender<Result<usize, Refusal>>,
    Result<usize, Refusal>,
);

pub struct Keeper {
    tables: Vec<Table>,
    marks: Marks,
    standing: Vec<Standing>,
    couriers: Arc<Couriers>,
    journal: Journal,
    /// The wall clock, except that it always rises.
    clock: i64,
    memory_limit: usize,
    metrics: Arc<Metrics>,
    inboxes: Vec<Weak<Inbox>>,
    orders: Receiver<Order>,
    /// What the group has done so far, for the journal and for the inboxes.
    frame: Frame,
    commits: Vec<Arc<Commit>>,
}

impl Keeper {
    /// Brings the tables back from the folder.
    pub fn open(
        folder: Folder,
        script: &Script,
        settings: &Settings,
        metrics: Arc<Metrics>,
    ) -> Result<(Self, Store), RunError> {
        let recovered = Recovery::run(&folder, script, &settings.discard, &metrics)?;
        let Recovery {
            tables,
            marks,
            standing,
            clock,
            has_other_schemas,
            ..
        } = recovered;
        let image = image(&tables, &marks, clock);
        let (sender, orders) = mpsc::channel();
        let mut keeper = Self {
            journal: Journal::begin(folder, &image, has_other_schemas, metrics.clone())?,
            couriers: Arc::default(),
            tables,
            marks,
            standing,
            clock,
            memory_limit: settings.memory_limit,
            metrics,
            inboxes: Vec::new(),
            orders,
            frame: Frame::default(),
            commits: Vec::new(),
        };
        let store = Store(sender);
        keeper.hire_couriers(script, &store)?;
        keeper.tick();
        keeper
            .publish(Vec::new(), true)
            .map_err(keeper.journal.failure())?;
        Ok((keeper, store))
    }

    fn hire_couriers(&mut self, script: &Script, store: &Store) -> Result<(), RunError> {
        let Table {
            rows, next_number, ..
        } = &self.tables[alert::TABLE];
        let alerts = script.rules.iter().filter_map(|rule| rule.alert.as_ref());
        let (couriers, marks) =
            Couriers::hire(alerts, &self.marks, *next_number, store, &self.metrics)?;
        rows.iter().for_each(|record| couriers.send(record));
        self.couriers = Arc::new(couriers);
        marks
            .into_iter()
            .for_each(|(name, value)| self.mark(name, value));
        Ok(())
    }

    /// Takes orders until it is stopped. If the journal fails, memory is ahead of it, so that ends
    /// the server.
    pub fn run(mut self) -> Result<(), RunError> {
        let (failure, mut next_tick) = (self.journal.failure(), Instant::now());
        let mut serve = || loop {
            let first = match self.needs_ticks() {
                true => self
                    .orders
                    .recv_timeout(next_tick.saturating_duration_since(Instant::now()))
                    .ok(),
                false => Some(self.orders.recv().unwrap_or(Order::Stop)),
            };
            let is_tick = Instant::now() >= next_tick;
            if is_tick {
                next_tick = Instant::now() + TICK;
                self.tick();
            }
            if self.take_group(first, is_tick)?.is_break() {
                return self.journal.close();
            }
            self.compact_if_due()?;
        };
        serve().map_err(failure)
    }

    fn take_group(
        &mut self,
        mut next: Option<Order>,
        is_tick: bool,
    ) -> io::Result<ControlFlow<()>> {
        let (mut answers, mut readings, mut flow) =
            (Vec::new(), Vec::new(), ControlFlow::Continue(()));
        while let Some(order) = next.take() {
            match order {
                Order::Write(write, reply) => answers.push((reply, self.write(write))),
                Order::Read(reading) => readings.push(reading),
                Order::Stop => flow = ControlFlow::Break(()),
            }
            if flow.is_continue() && self.frame.len() < GROUP_BYTES {
                next = self.orders.try_recv().ok();
            }
        }
        if !readings.is_empty() {
            self.tick();
        }
        self.publish(answers, is_tick)?;
        readings.into_iter().for_each(|reading| self.read(reading));
        Ok(flow)
    }

    fn needs_ticks(&self) -> bool {
        let mut inboxes = self.inboxes.iter().filter_map(Weak::upgrade);
        self.standing.iter().any(Standing::is_clocked)
            || (self.tables.iter()).any(|it| it.policy.retention.is_some() && it.rows.len() > 0)
            || inboxes.any(|inbox| inbox.is_clocked)
    }

    fn move_clock(&mut self) -> i64 {
        let wall = SystemTime::UNIX_EPOCH
            .elapsed()
            .map_or(0, |it| it.as_micros() as i64 * 1000);
        self.clock = wall.max(self.clock + 1000);
        self.clock
    }

    /// Lets time pass: for the rules that wait on it, and for retention.
    fn tick(&mut self) {
        self.move_clock();
        self.follow_rules(None);
        (0..self.tables.len()).for_each(|table| self.evict(table));
    }

    fn write(&mut self, Write { change, mark }: Write) -> Result<usize, Refusal> {
        self.move_clock();
        let count = match change {
            None => 0,
            Some((table, Change::Rows(batch))) => {
                self.check_room(&batch)?;
                self.tables[table].check(&batch).map_err(Refusal::wrong)?;
                self.put(table, &batch)
            }
            Some((table, Change::Records(batch))) => {
                self.check_room(&batch)?;
                self.put_some(table, batch)
            }
            Some((index, Change::Delete(numbers, seen))) => {
                let (table, mut deltas) = (&mut self.tables[index], Vec::new());
                for number in numbers {
                    if table.rows.get(number).is_some_and(|row| row.time() <= seen) {
                        table.remove(number, &mut deltas);
                    }
                }
                let count = deltas.len();
                self.commit(index, deltas);
                count
            }
        };
        mark.into_iter()
            .for_each(|(name, value)| self.mark(name, value));
        Ok(count)
    }

    fn check_room(&self, batch: &Batch) -> Result<(), Refusal> {
        let held: usize = self.tables.iter().map(|table| table.footprint).sum();
        match held + batch.size() > self.memory_limit && !batch.deletes().all(|it| it) {
            true => Err(Refusal::limit(
                "the tables have reached --memory-limit; delete rows, or declare a retention",
            )),
            false => Ok(()),
        }
    }

    fn put(&mut self, table: usize, batch: &Batch) -> usize {
        let deltas = self.tables[table].write(batch, self.clock);
        self.metrics.rows_written[table].add(batch.len());
        self.commit(table, deltas);
        self.evict(table);
        batch.len()
    }

    /// Puts the rows that the table can take. No client is there to be told of the others.
    fn put_some(&mut self, table: usize, batch: Batch) -> usize {
        let (batch, faults) = self.tables[table].sift(batch);
        if let Some(first) = faults.first() {
            let title = format!("`{}`", self.tables[table].schema.name);
            self.metrics.note_rejects(&title, faults.len(), first);
        }
        self.put(table, &batch)
    }

    fn mark(&mut self, name: String, value: Vec<u8>) {
        self.frame.put_mark(&name, &value);
        match value.is_empty() {
            true => self.marks.remove(&name),
            false => self.marks.insert(name, value.into()),
        };
    }

    /// A commit of its own, so that rules have seen a row come before it goes.
    fn evict(&mut self, table: usize) {
        let deltas = self.tables[table].evict(self.clock);
        self.commit(table, deltas);
    }

    fn commit(&mut self, table: usize, deltas: Vec<Delta>) {
        if deltas.is_empty() {
            return;
        }
        let commit = Arc::new(Commit::new(table, self.clock, deltas));
        self.frame.put_commit(&commit);
        self.commits.push(commit.clone());
        self.follow_rules(Some(&commit));
    }

    /// Shows the rules a commit, or just the time, and writes what they give. They have no cycle.
    fn follow_rules(&mut self, commit: Option<&Arc<Commit>>) {
        let time = self.clock;
        let batches: Vec<_> = (self.standing.iter_mut())
            .filter_map(|standing| Some((standing.target, standing.react(commit, time)?)))
            .collect();
        for (target, batch) in batches {
            self.put_some(target, batch);
        }
    }

    fn publish(&mut self, answers: Vec<Answer>, is_tick: bool) -> io::Result<()> {
        let has_news = self.frame.len() > 0;
        if has_news {
            self.journal.append(&mut self.frame)?;
        }
        let mut commits = std::mem::take(&mut self.commits);
        self.inboxes.retain(|inbox| {
            let inbox = inbox.upgrade();
            inbox
                .inspect(|it| it.deliver(&commits, self.clock, is_tick))
                .is_some()
        });
        if !has_news && answers.is_empty() {
            return Ok(());
        }
        commits.retain(|commit| commit.table == alert::TABLE);
        let couriers = self.couriers.clone();
        self.journal.when_durable(move || {
            answers
                .into_iter()
                .for_each(|(reply, answer)| _ = reply.send(answer));
            let deltas = commits.iter().flat_map(|commit| &commit.deltas);
            deltas
                .filter(|it| !it.is_removal)
                .for_each(|it| couriers.send(&it.record));
        })
    }

    fn read(&mut self, reading: Reading) {
        let tables = || self.tables.iter();
        match reading {
            Reading::Snapshot(wanted, inbox, reply) => {
                let rows = |(index, table): (usize, &Table)| match wanted.contains(&index) {
                    true => table.rows.clone(),
                    false => Rows::default(),
                };
                let (time, tables) = (self.clock, tables().enumerate().map(rows).collect());
                self.inboxes.push(inbox);
                let _ = reply.send(Snapshot { time, tables });
            }
            Reading::Census(reply) => {
                let _ = reply.send(Census {
                    rows: tables().map(|table| table.rows.len()).collect(),
                    footprints: tables().map(|table| table.footprint).collect(),
                    marks: self.marks.clone(),
                    bytes_on_disk: self.journal.bytes(),
                });
            }
        }
    }

    fn compact_if_due(&mut self) -> io::Result<()> {
        let marks = self.marks.values().map(|value| value.len());
        let size: usize = self
            .tables
            .iter()
            .map(|table| table.size)
            .chain(marks)
            .sum();
        if self.journal.is_bloated(size as u64) {
            self.journal
                .compact(image(&self.tables, &self.marks, self.clock))?;
        }
        Ok(())
    }
}

fn image(tables: &[Table], marks: &Marks, time: i64) -> Image {
    let table = |it: &Table| (it.schema.clone(), it.next_number, it.rows.clone());
    Image {
        tables: tables.iter().map(table).collect(),
        marks: marks.clone(),
        time,
    }
}
