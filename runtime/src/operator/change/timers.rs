//! Timers, at most one for each id, in the order in which they are due and then were set.

use std::collections::BTreeMap;

use super::list::{Links, List, entry};
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer, require};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Due {
    pub time: i64,
    /// It fires after the rows of that instant, and not before them.
    is_after: bool,
}

impl Due {
    pub fn at(time: i64) -> Self {
        Self {
            time,
            is_after: false,
        }
    }

    pub fn after(time: i64) -> Self {
        Self {
            time,
            is_after: true,
        }
    }

    #[inline]
    pub fn has_come(self, clock: i64) -> bool {
        self <= Self::at(clock)
    }

    pub fn save(to: &mut Writer<'_>, due: Self) {
        to.signed(due.time);
        to.flag(due.is_after);
    }

    pub fn load(from: &mut Reader<'_>) -> Result<Self> {
        Ok(Self {
            time: from.signed()?,
            is_after: from.flag()?,
        })
    }
}

/// When a timer is due, and how many were set before it.
type Turn = (Due, u64);

/// Nearly every timer is due no sooner than the one before it, and so just joins a queue.
#[derive(Default)]
pub struct Timers {
    /// By id.
    turns: Vec<Option<Turn>>,
    queue: List,
    links: Links,
    /// The timers that are not in the queue.
    early: BTreeMap<Turn, u32>,
    count: u64,
}

impl Timers {
    /// Replaces the timer of `id`, if it has one.
    #[inline]
    pub fn set(&mut self, id: u32, due: Due) {
        self.cancel(id);
        let turn = (due, self.count);
        self.count += 1;
        *entry(&mut self.turns, id) = Some(turn);
        match self.queue.last() {
            Some(last) if self.turns[last as usize] > Some(turn) => _ = self.early.insert(turn, id),
            _ => self.links.append(&mut self.queue, id),
        }
    }

    #[inline]
    pub fn cancel(&mut self, id: u32) {
        if let Some(turn) = self.turns.get_mut(id as usize).and_then(Option::take)
            && self.early.remove(&turn).is_none()
        {
            self.links.unlink(&mut self.queue, id);
        }
    }

    #[inline]
    fn next(&self) -> Option<(Turn, u32)> {
        let queued = (self.queue.first()).and_then(|id| Some((self.turns[id as usize]?, id)));
        match self.early.first_key_value() {
            Some((&turn, &id)) if queued.is_none_or(|queued| turn < queued.0) => Some((turn, id)),
            _ => queued,
        }
    }

    #[inline]
    pub fn next_due(&self) -> Option<Due> {
        self.next().map(|((due, _), _)| due)
    }

    /// Removes the next timer, and returns whose it was.
    #[inline]
    pub fn pop(&mut self) -> Option<u32> {
        let (_, id) = self.next()?;
        self.cancel(id);
        Some(id)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.turns[..]) + self.links.bytes() + 2 * self.early.len() * size_of::<Turn>()
    }

    /// Writes the timer of `id`, or that it has none.
    pub fn save(&self, id: u32, to: &mut Writer<'_>) {
        to.option(
            self.turns.get(id as usize).copied().flatten(),
            |to, (due, count)| {
                Due::save(to, due);
                to.number(count);
            },
        );
    }

    /// Reads that, for an id that has no timer yet.
    pub fn load(&mut self, id: u32, from: &mut Reader<'_>) -> Result<()> {
        let Some(turn) = from.option(|from| Ok((Due::load(from)?, from.counter()?)))? else {
            return Ok(());
        };
        self.count = self.count.max(turn.1 + 1);
        *entry(&mut self.turns, id) = Some(turn);
        require(
            self.early.insert(turn, id).is_none(),
            "two timers have one turn",
        )
    }
}
