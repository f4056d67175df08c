//! What a node does next. Rows that are nearest to the output go first, so that few are held.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use weir_ir::program::OperatorId;

use super::Node;
use super::border::{Arrival, Export};
use super::load::{Load, Trail};
use super::post::{Call, Flow, Halt, IDLE, ORDER};
use crate::Reject;
use crate::engine::commit::Read;
use crate::engine::supply::{Offer, Supply};
use crate::engine::worker::{SCOUTING_BYTES, Worker};
use crate::operator::END;

/// How often input that has nothing yet is asked again.
const POLL: Duration = Duration::from_millis(2);

/// What a turn came to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Worked,
    /// There is nothing to do until a parcel comes, or for so long.
    Idle(Duration),
}

impl Node<'_> {
    /// Returns only when the run is over, or has failed.
    pub(super) fn work(&mut self) -> Flow<std::convert::Infallible> {
        loop {
            self.raise_calls()?;
            while let Some(call) = self.post.calls.pop_front() {
                self.answer(call)?;
            }
            match self.turn()? {
                Turn::Worked => self.post.glance()?,
                Turn::Idle(patience) => self.post.exchange(patience)?,
            }
        }
    }

    pub(super) fn turn(&mut self) -> Flow<Turn> {
        if self.drain()? || self.gather()? || self.take_in()? {
            return Ok(Turn::Worked);
        }
        self.read()
    }

    /// Tells the others what only this node knows.
    fn raise_calls(&mut self) -> Flow<()> {
        let lanes = self.readings.iter().flat_map(|it| &it.scatter.lanes);
        let mut groups = lanes.filter_map(|lane| lane.groups.as_ref());
        let is_large = groups.any(|groups| {
            let bytes = groups.meters.iter().map(|it| it.bytes()).sum::<usize>();
            groups.whole.is_windowed() && bytes > SCOUTING_BYTES
        });
        let calls = [
            (
                Call::Scout,
                is_large || self.run.wants_watermark.load(Relaxed),
            ),
            (Call::Overfull, self.run.is_overfull()),
            (Call::Stop, self.stopper.is_stopped()),
            (Call::Spent, self.keeping.is_some() && self.feed.is_spent()),
        ];
        for (call, _) in calls.into_iter().filter(|it| it.1) {
            if !self.made_calls.contains(&call) {
                self.made_calls.push(call);
                self.post.call(call)?;
            }
        }
        for (index, reading) in self.readings.iter_mut().enumerate() {
            reading.herald(index, &self.run.code, &mut self.post)?;
        }
        self.call_for_reload()?;
        self.call_for_checkpoint()
    }

    fn answer(&mut self, call: Call) -> Flow<()> {
        match call {
            Call::Scout => self.run.wants_watermark.store(true, Relaxed),
            Call::Overfull => self.is_overfull = true,
            Call::Heard(reading, lane, newest) => {
                let reading = &self.readings[reading];
                reading.note_newest(&self.run.code, lane, newest);
                (self.feed.supply(reading.source).into_iter()).for_each(Supply::note_data);
            }
            Call::Stop => self.heed_stop()?,
            Call::Spent => self.count_spent()?,
            Call::Rest(rest) => self.rest(rest)?,
        }
        Ok(())
    }

    /// Takes a step that an operator is owed.
    fn drain(&mut self) -> Flow<bool> {
        let mut is_owed = self.run.take_owed();
        for gather in &mut self.gathers {
            is_owed |= self.post.has_room(gather.channel) && std::mem::take(&mut gather.is_behind);
        }
        if is_owed {
            self.step(Arrival::default(), None)?;
        }
        Ok(is_owed)
    }

    fn gather(&mut self) -> Flow<bool> {
        if self.post.node != 0 {
            return Ok(false);
        }
        for index in 0..self.gathers.len() {
            let gather = &mut self.gathers[index];
            if self.run.code.has_lookups_for(gather.team.reader)
                && let Some(arrival) = gather.receive(&mut self.post)?
            {
                let giver = gather.team.operator;
                return self.step(arrival, Some(giver)).map(|()| true);
            }
        }
        Ok(false)
    }

    /// Takes the next parcel of a lookup or a source.
    fn take_in(&mut self) -> Flow<bool> {
        for (giver, scatter) in &mut self.lookups {
            if let Some(arrival) = scatter.receive(None, &mut self.post)? {
                let giver = *giver;
                return self.step(arrival, Some(giver)).map(|()| true);
            }
        }
        // The source that is behind goes first, so that no operator holds much of another.
        let mut order = Vec::from_iter(0..self.readings.len());
        order.sort_by_key(|&it| self.readings[it].scatter.progress());
        for index in order {
            let reading = &mut self.readings[index];
            let has_room = |&team: &usize| self.post.has_room(self.gathers[team].channel);
            if self.run.code.can_scan(reading.source)
                && reading.teams.iter().all(has_room)
                && let Some(mut arrival) = reading
                    .scatter
                    .receive(reading.cursor.limit, &mut self.post)?
            {
                (arrival.trail.iter_mut()).for_each(|trail| self.enter(index, trail));
                self.step(arrival, None)?;
                if self.readings.iter().all(|it| it.scatter.has_ended()) {
                    (self.gathers.iter()).for_each(|it| it.note_end_of_input(&mut self.post));
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Makes ready to commit a block, as node 0.
    fn enter(&self, reading: usize, trail: &mut Trail) {
        let (reading, code) = (&self.readings[reading], &self.run.code);
        let read = trail.read.get_or_insert_with(|| {
            for (lane, &newest) in trail.newest.iter().enumerate() {
                reading.note_newest(code, lane, newest);
            }
            Read::elsewhere(reading.source, trail.bytes, trail.tally)
        });
        if let Some((file, skipped)) = trail.file {
            read.bookmark = reading.sharing.enter(file, skipped, trail.bytes);
        }
    }

    /// Takes `arrival` through this node's operators, but not through the one that gave it.
    fn step(&mut self, arrival: Arrival, giver: Option<OperatorId>) -> Flow<()> {
        let desk = self.crew.desks[0].get_mut();
        desk.border.barred.fill(self.post.node != 0);
        self.homes
            .iter()
            .for_each(|it| desk.border.barred[it.0] = false);
        for gather in &mut self.gathers {
            let is_barred = !self.post.has_room(gather.channel);
            gather.is_behind |= is_barred;
            let is_barred = is_barred || giver == Some(gather.team.operator);
            (gather.team.members()).for_each(|it| desk.border.barred[it.0] = is_barred);
        }
        giver.iter().for_each(|it| desk.border.barred[it.0] = true);
        if arrival.hurries {
            self.run.is_live.store(true, Relaxed);
        }
        // An operator with no input waits for lookups, and no step may be on its way to it.
        let is_end = arrival.lanes.iter().any(|lane| lane.2 == Some(END));
        self.run.owed.fetch_add(is_end.into(), Relaxed);
        let step = self.feed.next_step;
        self.feed.next_step += 1;
        let mut outcome = Worker::new(&self.run, desk).step_with(step, arrival)?;
        let exports = std::mem::take(&mut desk.border.exports);
        if self.post.node != 0 {
            self.run.budget.check()?;
            return self.send(exports, outcome.rejects);
        }
        self.send(exports, Vec::new())?;
        if outcome.read.is_some() || !outcome.deliveries.is_empty() {
            self.keeping.iter().for_each(|it| it.keeping.note_news());
        }
        match self.run.submit(step, std::mem::take(&mut outcome))? {
            true => Err(Halt::Over),
            false => Ok(()),
        }
    }

    fn send(&mut self, exports: Vec<Export>, mut rejects: Vec<Reject>) -> Flow<()> {
        let post = &mut self.post;
        for export in exports {
            if let Some(gather) = (self.gathers.iter()).find(|it| it.team.reader == export.reader) {
                if !post.is_closed(gather.channel) {
                    gather.send(export, std::mem::take(&mut rejects), post)?;
                }
                continue;
            }
            let mut scatters = self.lookups.iter().map(|it| &it.1);
            let scatter = scatters.find(|it| it.lanes[0].pipeline == export.reader);
            if let Some(scatter) = scatter.filter(|it| !post.is_closed(it.channel)) {
                let mut loads = Vec::from_iter((0..post.nodes).map(|_| Load::default()));
                scatter.pack(0, export.rows, post.node, &mut loads);
                scatter.send(loads, post)?;
                scatter.promise(0, export.watermark.unwrap_or(i64::MIN), post)?;
            }
        }
        Ok(())
    }

    /// Scans some of the source that is furthest behind.
    fn read(&mut self) -> Flow<Turn> {
        let code = &self.run.code;
        if self.run.wants_watermark.load(Relaxed) {
            self.feed.scout(code)?;
        }
        let mut order = Vec::from_iter(self.readings.iter_mut());
        order.sort_by_key(|it| self.feed.supply(it.source).map(|it| it.progress()));
        let (mut patience, mut caught_up, mut is_settled) = (IDLE, None, true);
        for reading in order {
            let channel = reading.scatter.channel;
            is_settled &=
                self.post.reach(channel).get(ORDER) >= self.post.stamp(channel).get(ORDER);
            let Some(supply) = self.feed.supply(reading.source) else {
                continue;
            };
            let may_go_on = reading.cursor.may_go_on(reading.sharing.has_remainder);
            if !(may_go_on && supply.is_ready(code) && self.post.has_room(channel)) {
                is_settled = false;
                continue;
            }
            match reading.burst(
                &self.run,
                supply,
                self.is_overfull,
                &self.crew,
                &mut self.post,
            )? {
                None | Some(Offer::Work(_) | Offer::Unsettled) => {
                    self.run.budget.check()?;
                    return Ok(Turn::Worked);
                }
                Some(Offer::Idle(wait)) => patience = wait.timeout.unwrap_or(POLL).min(POLL),
                Some(Offer::Behind(_)) => (patience, is_settled) = (POLL, false),
                Some(Offer::CaughtUp) => caught_up = Some(reading),
                Some(Offer::Paused) => {}
            }
        }
        // A source goes live only once every node has read all that came before.
        if let Some(reading) = caught_up.filter(|_| is_settled)
            && let Some(supply) = self.feed.supply(reading.source)
        {
            reading.announce(supply.catch_up(code), &mut self.post)?;
            return Ok(Turn::Worked);
        }
        Ok(Turn::Idle(patience))
    }
}
