//! Brings the rows of a spread operator to node 0.

use weir_ir::Operation;
use weir_ir::program::{Operator, Program};

use super::border::{Arrival, Export};
use super::clock::Clock;
use super::load::{Cargo, Load};
use super::merge::Merge;
use super::placement::Team;
use super::post::{Flow, HASTE, ORDER, Post, WATERMARKS};
use crate::Reject;
use crate::memory::Meter;
use crate::operator::END;

pub struct Gather {
    pub team: Team,
    pub channel: usize,
    /// Its share was passed over for want of room, and may have rows to give.
    pub is_behind: bool,
    /// On live input its rows may go on as they arrive.
    can_hurry: bool,
    pub merge: Merge,
    pub clock: Clock,
    is_hurried: bool,
    /// In this run or an earlier one.
    pub has_been_live: bool,
}

impl Gather {
    pub fn new(program: &Program, team: Team, meter: &Meter, post: &mut Post<'_>) -> Self {
        let is_over = matches!(
            program.operator(team.operator).operation,
            Operation::Over(_)
        );
        let consumer = program.consumer_of(team.operator);
        Self {
            channel: post.open(1),
            is_behind: false,
            can_hurry: is_over && !consumer.is_some_and(Operator::needs_order),
            merge: Merge::new(post.nodes, team.tie, meter),
            clock: Clock::default(),
            is_hurried: false,
            has_been_live: false,
            team,
        }
    }

    /// Says that this node has had all its input, so that no other node can be waiting for it.
    pub fn note_end_of_input(&self, post: &mut Post<'_>) {
        post.raise(self.channel, ORDER, 0);
    }

    /// Sends what this node's share has given.
    pub fn send(&self, export: Export, rejects: Vec<Reject>, post: &mut Post<'_>) -> Flow<()> {
        let mut load = Load {
            rejects,
            ..Load::default()
        };
        if !export.rows.is_empty() {
            let cargo = Cargo::of_rows(export.rows, &self.team.cells, post.node == 0);
            load.cargo.push((0, cargo));
        }
        if export.watermark == Some(END) {
            let stop = post.stamp(self.channel).get(WATERMARKS);
            load.stops.push((0, stop));
        }
        post.send(self.channel, 0, load)?;
        if export.hurries {
            post.raise(self.channel, HASTE, 0);
        }
        match export.watermark {
            Some(END) => post.close(self.channel),
            Some(watermark) => post.raise(self.channel, WATERMARKS, watermark),
            None => {}
        }
        Ok(())
    }

    /// What there is next for the pipeline or the output behind the operator, on node 0.
    pub fn receive(&mut self, post: &mut Post<'_>) -> Flow<Option<Arrival>> {
        let (mut arrival, horizon) = (Arrival::default(), self.clock.told);
        let (rows, reach) = loop {
            let reach = post.reach(self.channel);
            let is_hasty = self.is_hurried && self.can_hurry;
            let watermark = reach.get(WATERMARKS);
            let rows = self.merge.pull(if is_hasty { END } else { watermark });
            if !rows.is_empty() || !self.take_parcels(post, &mut arrival.rejects)? {
                break (rows, reach);
            }
        };
        let watermark = match (self.merge.earliest(), reach.get(WATERMARKS)) {
            (Some(earliest), END) => earliest.min(self.clock.stop),
            (earliest, watermark) => watermark.min(earliest.unwrap_or(END)),
        };
        let watermark = self.clock.tell(watermark);
        arrival.hurries = reach.get(HASTE) == 0 && !std::mem::replace(&mut self.is_hurried, true);
        if rows.is_empty() && watermark.is_none() && !arrival.hurries && arrival.rejects.is_empty()
        {
            return Ok(None);
        }
        arrival.lanes.push((self.team.reader, rows, watermark));
        self.has_been_live |= self.is_hurried;
        arrival.unread = (!self.team.is_read_first).then_some((horizon, self.has_been_live));
        Ok(Some(arrival))
    }

    /// Takes a parcel from each node, and returns whether there was any. A node that is ahead is
    /// kept waiting only once it has had all its input: until then the others may need it to go on.
    fn take_parcels(&mut self, post: &mut Post<'_>, rejects: &mut Vec<Reject>) -> Flow<bool> {
        let mut has_taken = false;
        for node in 0..post.nodes {
            let Some(stamp) = post.peek(self.channel, node) else {
                continue;
            };
            if stamp.get(ORDER) >= 0 && !self.merge.awaits(node) {
                continue;
            }
            has_taken = true;
            let mut load = post.take(self.channel, node)?;
            rejects.append(&mut load.rejects);
            for (_, cargo) in load.cargo {
                self.merge.push(node, cargo.into_rows(&self.team.cells)?);
            }
            for (_, stop) in load.stops {
                self.clock.note_stop(stop);
                self.merge.end(node);
            }
        }
        Ok(has_taken)
    }
}
