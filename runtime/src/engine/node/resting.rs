//! Takes a checkpoint on every node at one cut, and has them all go on from the same one.
//!
//! The nodes finish the pieces up to the last that any has begun, send on their partial groups, and
//! work until nothing is on its way. Then each stores its own state, and node 0 does so last. So
//! node 0's checkpoint is the latest that all have, and the others keep the one before theirs.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use weir_ir::SourceId;

use super::Node;
use super::clock::Clock;
use super::post::{Call, Flow, Halt, Post, Rest, Traffic, WATERMARKS};
use super::turns::Turn;
use crate::Error;
use crate::checkpoint::{Checkpoint, State, damaged, decode, encode};
use crate::engine::keeping::Keeping;
use crate::operator::END;

/// The name under which a checkpoint holds a [`Saved`].
const MARK: &str = "\0cluster";

pub struct NodeKeeping {
    pub keeping: Keeping,
    generation: u64,
    /// Node 0 has called for a rest that has not begun.
    has_called: bool,
    is_stopping: bool,
    /// How many nodes have read all that this run will.
    spent: usize,
}

/// What a node holds besides its run. It is stored, as part of the checkpoint's format.
#[derive(Default, Serialize, Deserialize)]
pub struct Saved {
    /// Counts the checkpoints that hold any record.
    generation: u64,
    nodes: usize,
    /// For each source that is scanned, by lane. A lookup's are left out.
    clocks: Vec<Vec<Clock>>,
    gathers: Vec<SavedGather>,
}

#[derive(Serialize, Deserialize)]
struct SavedGather {
    /// What this node's share last gave.
    watermark: i64,
    clock: Clock,
    has_been_live: bool,
    rows: ByteBuf,
}

impl Saved {
    fn of(checkpoint: &Checkpoint) -> crate::Result<Self> {
        let saved = checkpoint.marks.get(MARK).map(|it| decode(it)).transpose();
        Ok(saved?.unwrap_or_default())
    }

    /// Has `state` go on from the checkpoint that node 0 has.
    pub fn agree(state: &mut State, post: &mut Post<'_>) -> Flow<Self> {
        let lineage = |checkpoint: &Checkpoint| {
            let saved = Self::of(checkpoint).map_err(|error| state.folder.blame(error))?;
            Ok::<_, Error>((saved.generation, checkpoint.seeds()))
        };
        let nodes = Self::of(&state.last).map_or(0, |saved| saved.nodes);
        if ![0, post.nodes].contains(&nodes) {
            return Err(Halt::Failed(Error::State(format!(
                "{} is of a cluster of {nodes} nodes; run as many, or remove the state of every node",
                state.folder.path().display()
            ))));
        }
        let (wanted, seeds) = post.adopt(lineage(&state.last)?)?;
        let is_wanted = |(generation, own): (u64, Option<_>)| {
            generation == wanted && own.is_none_or(|own| Some(own) == seeds)
        };
        if !is_wanted(lineage(&state.last)?) {
            let earlier = state.folder.load_backup()?;
            if !is_wanted(lineage(&earlier)?) {
                return Err(Halt::Failed(Error::State(format!(
                    "{} has no checkpoint that goes with node 0's; \
                     to start afresh, remove the state of every node",
                    state.folder.path().display()
                ))));
            }
            state.folder.store(&earlier)?;
            state.last = earlier;
        }
        Ok(Self::of(&state.last)?)
    }
}

impl Node<'_> {
    pub(super) fn resume(&mut self, state: State, saved: Saved) -> Flow<()> {
        // Pieces are dealt afresh, so what a node had come to among its own no longer counts.
        let dealt = self.readings.iter().filter(|it| !it.sharing.has_remainder);
        let dealt = Vec::from_iter(dealt.filter_map(|it| self.feed.remove(it.source)));
        let keeping = Keeping::resume(state, &mut self.run, &mut self.feed)?;
        for (reading, clocks) in std::iter::zip(&mut self.readings, saved.clocks) {
            std::iter::zip(&mut reading.scatter.clocks, clocks).for_each(|(it, saved)| *it = saved);
        }
        for (gather, saved) in std::iter::zip(&mut self.gathers, saved.gathers) {
            if saved.watermark == END {
                return Err(damaged().into());
            }
            self.post.raise(gather.channel, WATERMARKS, saved.watermark);
            (gather.clock, gather.has_been_live) = (saved.clock, saved.has_been_live);
            gather.merge.load(&saved.rows, &gather.team.cells)?;
        }
        dealt.into_iter().for_each(|supply| self.feed.add(supply));
        // Every node must take the same rows for late.
        for reading in &self.readings {
            let mut supply = self.feed.supply(reading.source);
            let standing = self.post.adopt(supply.as_mut().map(|it| it.standing()))?;
            if let Some(supply) = supply.filter(|_| !reading.sharing.has_remainder) {
                supply.resume(standing.as_ref());
            }
        }
        self.keeping = Some(NodeKeeping {
            keeping,
            generation: saved.generation,
            has_called: false,
            is_stopping: false,
            spent: 0,
        });
        Ok(())
    }

    /// Only node 0 calls for a rest, so all hear of them in one order.
    fn call_for(&mut self, rest: Rest) -> Flow<()> {
        match self.keeping.as_mut().filter(|_| self.post.node == 0) {
            Some(keeping) => keeping.has_called = true,
            None => return Ok(()),
        }
        self.post.call(Call::Rest(rest))
    }

    pub(super) fn call_for_checkpoint(&mut self) -> Flow<()> {
        let is_due = |it: &NodeKeeping| {
            it.keeping.patience() == Some(Duration::ZERO) && !it.has_called && !it.is_stopping
        };
        // Lookups are not saved, and their pieces cannot be left half read.
        let has_lookups = || (self.readings.iter()).all(|it| self.run.code.can_scan(it.source));
        match self.keeping.as_ref().is_some_and(is_due) && has_lookups() {
            true => self.call_for(Rest::Checkpoint),
            false => Ok(()),
        }
    }

    pub(super) fn heed_stop(&mut self) -> Flow<()> {
        self.stopper.stop();
        let was_stopping = |it: &mut NodeKeeping| std::mem::replace(&mut it.is_stopping, true);
        match self.keeping.as_mut().map(was_stopping) {
            Some(false) => self.call_for(Rest::Stop),
            _ => Ok(()),
        }
    }

    pub(super) fn count_spent(&mut self) -> Flow<()> {
        let Some(keeping) = &mut self.keeping else {
            return Ok(());
        };
        keeping.spent += 1;
        match keeping.spent == self.post.nodes {
            true => self.call_for(Rest::Pause),
            false => Ok(()),
        }
    }

    pub(super) fn rest(&mut self, rest: Rest) -> Flow<()> {
        if self.keeping.is_none() && rest != Rest::Reload {
            return Ok(());
        }
        self.cut()?;
        self.come_to_rest()?;
        for reading in &mut self.readings {
            if let Some(limit) = reading.cursor.limit.take() {
                reading.sharing.cut_at(limit)?;
            }
        }
        match rest {
            Rest::Checkpoint => self.checkpoint(),
            Rest::Stop => {
                self.run.code.stopper.iter().for_each(|it| it.stop());
                Ok(())
            }
            Rest::Pause => self.pause(),
            Rest::Reload => self.reload(),
        }
    }

    /// Agrees on the pieces that are to be read first.
    fn cut(&mut self) -> Flow<()> {
        let reached = Vec::from_iter(self.readings.iter().map(|it| it.cursor.reached));
        let everyone = self.post.share(&reached)?;
        for (index, reading) in self.readings.iter_mut().enumerate() {
            let limit = everyone.iter().map(|it| it[index]).max().unwrap_or(0);
            let is_lookup = self.run.code.program.is_lookup_source(reading.source);
            reading.cursor.limit = (!is_lookup).then_some(limit);
        }
        Ok(())
    }

    /// Works until two rounds of reports in a row find all the nodes as they were, and still.
    fn come_to_rest(&mut self) -> Flow<()> {
        let mut before = Vec::new();
        loop {
            while self.turn()? == Turn::Worked {
                self.post.glance()?;
            }
            for reading in &mut self.readings {
                if std::mem::take(&mut reading.has_scanned) {
                    reading.scatter.flush_groups(&mut self.post)?;
                }
            }
            let reports = self.post.share(&self.post.traffic())?;
            if reports == before && Traffic::is_still(&reports) {
                return Ok(());
            }
            before = reports;
        }
    }

    fn checkpoint(&mut self) -> Flow<()> {
        let has_records = self.align()?;
        // An output that has lost rows must not be said to have had them.
        if self.post.adopt(self.run.commit.is_broken())? {
            return Ok(());
        }
        let Some(mut kept) = self.keeping.take() else {
            return Ok(());
        };
        kept.generation += u64::from(has_records);
        let mut snapshot = kept.keeping.take(&mut self.run, &mut self.feed)?;
        snapshot.mark(MARK, encode(&self.saved(kept.generation))?);
        let acknowledgements = std::mem::take(&mut snapshot.acknowledgements);
        if self.post.node == 0 {
            self.post.share(&())?;
            kept.keeping.store(snapshot)?;
        } else {
            kept.keeping.folder().back_up()?;
            kept.keeping.store(snapshot)?;
            self.post.share(&())?;
        }
        self.post.share(&())?;
        acknowledgements.into_iter().for_each(|tell| tell());
        kept.has_called = false;
        self.keeping = Some(kept);
        Ok(())
    }

    /// Has the run say what is true of all the nodes. Returns whether any has read a record.
    fn align(&mut self) -> Flow<bool> {
        for reading in &self.readings {
            let framer = self.run.framers[reading.source.index()].get_mut();
            framer.positions = framer.positions.max(reading.sharing.end());
            if let Some(supply) = self.feed.supply(reading.source) {
                supply.fall_back(reading.scatter.clocks.iter().map(|clock| clock.told));
            }
        }
        let sources = (0..self.run.framers.len() as u32).map(SourceId);
        let counts = Vec::from_iter(sources.clone().map(|id| self.run.commit.counts(id)));
        let mut has_records = false;
        for (id, counts) in sources.zip(self.post.adopt(counts)?) {
            has_records |= counts[1] > 0 && !self.run.code.program.is_lookup_source(id);
            self.run.commit.set_counts(id, counts);
        }
        Ok(has_records)
    }

    fn saved(&self, generation: u64) -> Saved {
        if generation == 0 {
            return Saved::default();
        }
        let program = self.run.code.program;
        let clocks = (self.readings.iter()).map(|it| match program.is_lookup_source(it.source) {
            true => Vec::new(),
            false => it.scatter.clocks.clone(),
        });
        let gathers = self.gathers.iter().map(|gather| SavedGather {
            watermark: self.post.stamp(gather.channel).get(WATERMARKS),
            clock: gather.clock,
            has_been_live: gather.has_been_live,
            rows: gather.merge.save(&gather.team.cells).into(),
        });
        Saved {
            generation,
            nodes: self.post.nodes,
            clocks: clocks.collect(),
            gathers: gathers.collect(),
        }
    }

    /// The last checkpoint. Then totals are given as they stand, and all else waits for the next run.
    fn pause(&mut self) -> Flow<()> {
        self.run.commit.check_usable()?;
        self.checkpoint()?;
        self.keeping = None;
        let program = self.run.code.program;
        let is_over = |output| !program.is_total(output);
        if self.post.node == 0 && self.run.commit.end_outputs(is_over)? {
            return Err(Halt::Over);
        }
        self.feed.conclude();
        Ok(())
    }
}
