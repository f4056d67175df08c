//! Any frame. A row waits until its frame is known and every row before it has been given.

use std::collections::{HashMap, VecDeque};

use weir_ir::Over;

use super::analytic::Function;
use super::cell_of;
use super::frame::{Frame, Measure};
use super::partition::Partition;
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer, require};
use crate::memory::Charge;
use crate::operator::form::Form;
use crate::operator::key_map::{KeyId, KeyMap};
use crate::operator::outbox::Outbox;
use crate::operator::states::{StateId, States};
use crate::operator::{END, Operator, Pulled, Workshop};
use crate::row::{Batch, Row};
use crate::value::order;

pub struct Waiting {
    frame: Frame,
    functions: Vec<Function>,
    passed: Vec<usize>,
    partitions: KeyMap<Partition>,
    /// The partition of each row that waits, in the order of the input.
    turns: VecDeque<KeyId>,
    runs: Runs,
    /// The input has a clock, and so a `RANGE` never falls from one partition to another.
    is_ordered: bool,
    /// The greatest value of a `RANGE` in any partition.
    latest_value: i64,
    watermark: i64,
    /// The last watermark before the end, once that has come.
    stopped_at: i64,
    states: States,
    scratch: StateId,
    held_bytes: usize,
    outbox: Outbox,
    charge: Charge,
    form: Form,
}

/// Numbers the runs of peers. The input is in order, so only their like can lie between two peers.
struct Runs {
    cells: Vec<usize>,
    /// Peers are all of one instant.
    are_timed: bool,
    /// From 1.
    current: u64,
    /// The first row of the current run.
    first: Batch,
}

impl Runs {
    fn number(&mut self, row: Row<'_>) -> u64 {
        let is_peer = |first: Row<'_>| {
            let is_equal = |&cell: &usize| order(first.get(cell), row.get(cell)).is_eq();
            self.cells.iter().all(is_equal)
        };
        if !self.first.rows().next().is_some_and(is_peer) {
            self.current += 1;
            if !self.cells.is_empty() {
                self.first.clear();
                self.first.push(row);
            }
        }
        self.current
    }
}

impl Waiting {
    pub fn new(over: &Over, frame: Frame, mut states: States, workshop: &Workshop<'_>) -> Self {
        let port = &workshop.spec.ports[0];
        Self {
            frame,
            functions: over
                .analytics
                .iter()
                .map(|it| Function::new(&it.1, port))
                .collect(),
            passed: super::passed_cells(workshop),
            partitions: KeyMap::new(over.partition.len()),
            turns: VecDeque::new(),
            runs: Runs {
                cells: over.peers.iter().map(|&peer| cell_of(port, peer)).collect(),
                are_timed: over.time.is_some_and(|time| over.peers.contains(&time)),
                current: 0,
                first: Batch::default(),
            },
            is_ordered: over.time.is_some(),
            latest_value: i64::MIN,
            watermark: i64::MIN,
            stopped_at: i64::MIN,
            scratch: states.alloc(),
            states,
            held_bytes: 0,
            outbox: Outbox::new(),
            charge: Charge::new(workshop.meter),
            form: Form::new("waiting", workshop),
        }
    }

    fn add(&mut self, row: Row<'_>) {
        let id = self.partitions.find_or_insert(row, || {
            let partition = Partition::new(&self.functions, &mut self.states);
            self.held_bytes += partition.bytes();
            partition
        });
        let partition = &mut self.partitions[id];
        self.held_bytes -= partition.bytes();
        partition.add(row, self.runs.number(row), &self.frame);
        self.held_bytes += partition.bytes();
        self.latest_value = self.latest_value.max(partition.last.value);
        self.turns.push_back(id);
    }

    /// Whether no row still to come can be in the frame of a partition's next row.
    fn is_frame_known(&self, partition: &Partition) -> bool {
        let (Some(end), Some((place, _))) = (self.frame.end, partition.next()) else {
            return false;
        };
        let (reach, last) = (end.reach(place), end.of(partition.last));
        last > reach
            || match end.measure {
                Measure::Index => last == reach,
                Measure::Value => {
                    (self.is_ordered && self.latest_value > reach)
                        || (self.frame.is_timed && self.watermark > reach)
                }
                Measure::Run => {
                    let is_past = self.runs.are_timed && self.watermark > place.time;
                    last == reach
                        && (partition.last_run < self.runs.current || (is_past && end.offset == 0))
                }
            }
    }

    /// Answers the row whose turn it is, if that can be done yet.
    fn answer_one(&mut self) -> bool {
        let Some(&id) = self.turns.front() else {
            return false;
        };
        let partition = &self.partitions[id];
        let is_complete = self.watermark == END
            || (self.frame.per_instant && self.watermark > partition.last.time);
        if !is_complete && (!self.is_frame_known(partition) || self.partitions[id].waits()) {
            return false;
        }
        self.turns.pop_front();
        let (partition, out) = (&mut self.partitions[id], self.outbox.batch());
        self.held_bytes -= partition.bytes();
        partition.answer(
            &self.frame,
            &mut self.states,
            self.scratch,
            &self.passed,
            out,
        );
        self.held_bytes += partition.bytes();
        true
    }

    fn sweep(&mut self, before: i64) {
        let is_idle = |&id: &KeyId| {
            let partition = &self.partitions[id];
            partition.last.time < before && partition.next().is_none()
        };
        for id in Vec::from_iter(self.partitions.ids().filter(is_idle)) {
            let partition = self.partitions.remove(id);
            self.held_bytes -= partition.bytes();
            partition.free(&mut self.states);
        }
    }

    fn account(&mut self) {
        let index = self.partitions.bytes() + self.turns.capacity() * size_of::<KeyId>();
        self.charge
            .set(index + self.held_bytes + self.states.bytes());
    }

    /// A turn names its partition by where that is in the list.
    fn save_partitions(&self, to: &mut Writer<'_>) {
        let (cells, mut places) = (self.form.port(0), HashMap::new());
        to.list(
            self.partitions.iter().zip(0..),
            |to, ((id, partition), place)| {
                self.partitions.save_key(id, to);
                partition.save(&cells, &self.states, to);
                if partition.unanswered() > 0 {
                    places.insert(id, place);
                }
            },
        );
        to.list(&self.turns, |to, id| to.number(places[id]));
    }

    fn load_partitions(&mut self, from: &mut Reader<'_>) -> Result<()> {
        let cells = self.form.port(0);
        let mut turns_by_place: Vec<_> = from.list(|from| {
            let id = self.partitions.load_entry(&cells, from, |from| {
                Partition::load(&self.functions, &cells, &mut self.states, from)
            })?;
            self.held_bytes += self.partitions[id].bytes();
            Ok((id, 0))
        })?;
        self.turns = from.list(|from| {
            let place = from.below(turns_by_place.len() as u64)? as usize;
            turns_by_place[place].1 += 1;
            Ok(turns_by_place[place].0)
        })?;
        let agrees = |&(id, turns): &(KeyId, u64)| self.partitions[id].unanswered() == turns;
        require(turns_by_place.iter().all(agrees), "a row has no turn")
    }
}

impl Operator for Waiting {
    fn push(&mut self, _: usize, rows: Batch) -> Result<()> {
        rows.rows().for_each(|row| self.add(row));
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        if watermark == END && self.watermark != END {
            self.stopped_at = self.watermark;
        }
        self.watermark = watermark;
        if let Some(before) = self.frame.sweep(watermark) {
            self.sweep(before);
        }
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        while !self.outbox.is_full() && self.answer_one() {}
        let is_cut_short = self.outbox.is_full();
        match self
            .turns
            .front()
            .and_then(|&id| self.partitions[id].next())
        {
            Some((_, row)) => self.outbox.promise(row.header().time.min(self.watermark)),
            None => {
                self.outbox.promise(self.stopped_at);
                self.outbox.promise(self.watermark);
            }
        }
        self.states.settle()?;
        self.account();
        let mut pulled = self.outbox.pull();
        pulled.more |= is_cut_short;
        Ok(pulled)
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        self.outbox.save(to);
        for time in [
            self.frame.next_sweep,
            self.latest_value,
            self.watermark,
            self.stopped_at,
        ] {
            to.signed(time);
        }
        to.number(self.runs.current);
        to.rows(self.runs.first.rows(), &self.form.port(0));
        self.save_partitions(to);
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        self.outbox = Outbox::load(from)?;
        (self.frame.next_sweep, self.latest_value) = (from.signed()?, from.signed()?);
        (self.watermark, self.stopped_at) = (from.signed()?, from.signed()?);
        (self.runs.current, self.runs.first) = (from.counter()?, from.rows(&self.form.port(0))?);
        self.load_partitions(from)?;
        self.account();
        from.finish()
    }
}
