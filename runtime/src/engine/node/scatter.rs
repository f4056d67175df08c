//! Takes what some pipelines give to the nodes that need it, in the order of the source.

use std::sync::Arc;

use serde_bytes::ByteBuf;
use weir_ir::Kinds;
use weir_ir::program::{OperatorId, PipelineId};

use super::border::Arrival;
use super::clock::Clock;
use super::load::{Cargo, Load};
use super::placement::Route;
use super::post::{Flow, HASTE, Post, WATERMARKS};
use crate::Result;
use crate::engine::run::{Run, Seat};
use crate::group::SharedGroups;
use crate::memory::Meter;
use crate::operator::END;
use crate::row::Batch;

/// A node's partial groups are sent on once they take this much.
const PARTIAL_BYTES: usize = 64 << 20;

pub struct Scatter {
    pub channel: usize,
    pub lanes: Vec<Lane>,
    /// By lane.
    pub clocks: Vec<Clock>,
    is_hurried: bool,
}

pub struct Lane {
    pub pipeline: PipelineId,
    pub route: Route,
    pub cells: Vec<Kinds>,
    /// Node 0 must be told the record of each row, or else of each that has late keys in these cells.
    pub is_traced: bool,
    pub late_keys: Vec<usize>,
    pub groups: Option<Groups>,
}

/// The two halves of an aggregate.
pub struct Groups {
    /// Of any key, from this node's scan.
    pub partial: Arc<SharedGroups>,
    /// Of this node's keys, from every scan.
    pub whole: Arc<SharedGroups>,
    pub meters: [Meter; 2],
}

impl Run<'_> {
    /// Leaves an aggregate's groups to its scan, and gives the operator others, which `meter` counts.
    pub(super) fn split_aggregate(
        &mut self,
        id: OperatorId,
        meter: Meter,
    ) -> Result<Option<Groups>> {
        let (seat, whole) = Seat::new(&self.code, id, &meter, 1)?;
        let stage = &mut self.stages[id.0];
        *stage.operator.get_mut() = seat;
        let halves = stage.groups.clone().zip(whole);
        Ok(halves.map(|(partial, whole)| Groups {
            partial,
            whole,
            meters: [stage.meter.clone(), meter],
        }))
    }
}

impl Scatter {
    pub fn new(lanes: Vec<Lane>, post: &mut Post<'_>) -> Self {
        Self {
            channel: post.open(lanes.len()),
            clocks: vec![Clock::default(); lanes.len()],
            lanes,
            is_hurried: false,
        }
    }

    /// Starts again, after its end.
    pub fn renew(&mut self, post: &mut Post<'_>) {
        post.renew(self.channel);
        self.clocks.fill(Clock::default());
    }

    /// Adds a lane's rows to the loads, which are by node.
    pub fn pack(&self, index: usize, mut rows: Batch, own: usize, loads: &mut [Load]) {
        let (Lane { route, cells, .. }, nodes) = (&self.lanes[index], loads.len());
        let mut add = |node: usize, cargo: Cargo| {
            if cargo.bytes() > 0 {
                loads[node].cargo.push((index, cargo));
            }
        };
        match route {
            Route::First => add(0, Cargo::of_rows(rows, cells, own == 0)),
            Route::Everyone => {
                let others = (0..nodes).filter(|&node| node != own);
                others.for_each(|node| add(node, Cargo::packed(&rows, cells)));
                add(own, Cargo::Rows(rows));
            }
            Route::ByKey => {
                // The rows of one record may go different ways, and must then be put back in order.
                rows.tell_positions_apart();
                let mut shares = Vec::from_iter((0..nodes).map(|node| Cargo::new(node == own)));
                for row in rows.rows() {
                    shares[owner(row.cell(0).bits, nodes)].push(row, cells);
                }
                (shares.into_iter().enumerate()).for_each(|(node, cargo)| add(node, cargo));
            }
        }
    }

    pub fn send(&self, loads: Vec<Load>, post: &mut Post<'_>) -> Flow<()> {
        (loads.into_iter().enumerate()).try_for_each(|(to, load)| post.send(self.channel, to, load))
    }

    /// Sends a lane's partial groups whose windows end by `time`, or all if they take too much.
    fn send_groups(&self, index: usize, time: i64, post: &mut Post<'_>) -> Flow<()> {
        let lane = &self.lanes[index];
        let Some(groups) = &lane.groups else {
            return Ok(());
        };
        let is_large = groups.meters[0].bytes() > PARTIAL_BYTES;
        let time = if is_large { END } else { time };
        if post.is_closed(self.channel) || !groups.partial.has_window_until(time) {
            return Ok(());
        }
        let count = match lane.route {
            Route::ByKey => post.nodes,
            _ => 1,
        };
        let load = |part: Vec<u8>| Load {
            cargo: vec![(index, Cargo::Groups(ByteBuf::from(part)))],
            ..Load::default()
        };
        let parts = groups.partial.take_parts(time, count)?;
        self.send(parts.into_iter().map(load).collect(), post)
    }

    /// Promises that no row which this node sends from now on is earlier than a lane's watermark.
    pub fn promise(&self, index: usize, watermark: i64, post: &mut Post<'_>) -> Flow<()> {
        let before = post.stamp(self.channel).get(WATERMARKS + index);
        self.send_groups(index, watermark, post)?;
        if watermark == END && before != END {
            let load = |_| Load {
                stops: vec![(index, before)],
                ..Load::default()
            };
            self.send((0..post.nodes).map(load).collect(), post)?;
        }
        post.raise(self.channel, WATERMARKS + index, watermark);
        let stamp = post.stamp(self.channel);
        if (0..self.lanes.len()).all(|lane| stamp.get(WATERMARKS + lane) == END) {
            post.close(self.channel);
        }
        Ok(())
    }

    pub fn flush_groups(&self, post: &mut Post<'_>) -> Flow<()> {
        (0..self.lanes.len()).try_for_each(|index| self.send_groups(index, END, post))
    }

    pub fn progress(&self) -> Option<i64> {
        self.clocks.iter().map(|clock| clock.told).min()
    }

    pub fn has_ended(&self) -> bool {
        self.clocks.iter().all(|clock| clock.told == END)
    }

    /// The next parcel in the order of the source, or else any news of time.
    pub fn receive(&mut self, limit: Option<u64>, post: &mut Post<'_>) -> Flow<Option<Arrival>> {
        let sender = post.next_sender(self.channel, limit);
        let load = sender.map(|from| post.take(self.channel, from));
        let load = load.transpose()?.unwrap_or_default();
        let mut rows = vec![Batch::default(); self.lanes.len()];
        for (index, cargo) in load.cargo {
            let lane = &self.lanes[index];
            match (cargo, &lane.groups) {
                (Cargo::Groups(part), Some(groups)) => groups.whole.merge_part(0, &part)?,
                (cargo, _) => rows[index] = cargo.into_rows(&lane.cells)?,
            }
        }
        for (index, stop) in load.stops {
            self.clocks[index].note_stop(stop);
        }
        let reach = post.reach(self.channel);
        let mut arrival = Arrival {
            hurries: reach.get(HASTE) == 0 && !std::mem::replace(&mut self.is_hurried, true),
            trail: load.trail,
            ..Arrival::default()
        };
        let mut has_news = sender.is_some() || arrival.hurries;
        for (index, rows) in rows.into_iter().enumerate() {
            let watermark = self.clocks[index].tell(reach.get(WATERMARKS + index));
            has_news |= watermark.is_some();
            (arrival.lanes).push((self.lanes[index].pipeline, rows, watermark));
        }
        Ok(has_news.then_some(arrival))
    }
}

/// The node that has a key. Tables use both ends of a hash, so it is mixed first.
#[inline]
fn owner(hash: u64, nodes: usize) -> usize {
    let mixed = (hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((u128::from(mixed) * nodes as u128) >> 64) as usize
}
