//! The slices of one key, and the window that moves along them.

use std::collections::VecDeque;

use crate::Result;
use crate::checkpoint::codec::{Reader, Writer, require};
use crate::operator::states::{Queue, StateId, States};
use crate::row::Position;

pub struct Series {
    /// In order of their ends. Those that have entered the window are here only if they are kept.
    slices: VecDeque<Slice>,
    /// How many of them the window has reached.
    reached: usize,
    /// The slices in the window, tagged with their ends.
    window: Queue<i64>,
    /// The end and position of each slice in the window whose first row precedes all later ones'.
    firsts: VecDeque<(i64, Position)>,
    /// It is on the list of those that the next window visits.
    pub is_active: bool,
}

pub struct Slice {
    pub end: i64,
    /// That of its first row.
    pub position: Position,
    pub state: StateId,
}

/// What happens to a slice once it is in a window.
#[derive(Clone, Copy, PartialEq)]
pub enum Keeping {
    /// It is merged with the others, as they all leave together.
    Merged,
    /// It stays apart until it leaves.
    Queued,
    /// It is also kept as it was, so that the window can go back.
    Copied,
}

impl Series {
    pub fn new(states: &mut States) -> Self {
        Self {
            slices: VecDeque::new(),
            reached: 0,
            window: Queue::new(states),
            firsts: VecDeque::new(),
            is_active: false,
        }
    }

    /// Returns whether there was no slice with that end. If the window has reached that end, it
    /// must be [rewound](Self::rewind).
    pub fn add(&mut self, slice: Slice, states: &mut States) -> bool {
        match self.slices.binary_search_by_key(&slice.end, |own| own.end) {
            Ok(at) => {
                let own = &mut self.slices[at];
                own.position = own.position.min(slice.position);
                states.merge(own.state, slice.state);
                states.free(slice.state);
                false
            }
            Err(at) => {
                self.slices.insert(at, slice);
                true
            }
        }
    }

    /// Moves the window on. Returns the position of its first row, unless it is empty.
    pub fn slide(
        &mut self,
        start: i64,
        end: i64,
        keeping: Keeping,
        states: &mut States,
    ) -> Option<Position> {
        if self.firsts.back().is_some_and(|newest| newest.0 <= start) {
            self.empty(states);
        }
        while self.window.front().is_some_and(|&oldest| oldest <= start) {
            self.window.pop(states);
        }
        while self.firsts.pop_front_if(|first| first.0 <= start).is_some() {}
        if keeping == Keeping::Copied {
            self.reached = self
                .reached
                .max(self.slices.partition_point(|slice| slice.end <= start));
        }
        while let Some(slice) = self.reach(end, keeping, states) {
            if slice.end > start {
                self.enter(slice, keeping, states);
            } else {
                states.free(slice.state);
            }
        }
        self.firsts.front().map(|first| first.1)
    }

    /// The next slice up to `end`, or a copy of it.
    fn reach(&mut self, end: i64, keeping: Keeping, states: &mut States) -> Option<Slice> {
        if keeping != Keeping::Copied {
            return self.slices.pop_front_if(|slice| slice.end <= end);
        }
        let slice = self
            .slices
            .get(self.reached)
            .filter(|slice| slice.end <= end)?;
        self.reached += 1;
        let state = states.alloc();
        states.assign(state, slice.state);
        Some(Slice { state, ..*slice })
    }

    fn enter(&mut self, mut slice: Slice, keeping: Keeping, states: &mut States) {
        if keeping == Keeping::Merged {
            states.merge(self.window.lasting(), slice.state);
            states.free(slice.state);
            let earlier = self
                .firsts
                .pop_back()
                .map_or(Position::MAX, |first| first.1);
            slice.position = slice.position.min(earlier);
        } else {
            self.window.push(states, slice.end, slice.state);
        }
        while self
            .firsts
            .pop_back_if(|first| first.1 >= slice.position)
            .is_some()
        {}
        self.firsts.push_back((slice.end, slice.position));
    }

    fn empty(&mut self, states: &mut States) {
        self.window.clear(states);
        self.firsts.clear();
    }

    /// Takes the window back to before the slices that were kept.
    pub fn rewind(&mut self, states: &mut States) {
        self.empty(states);
        self.reached = 0;
    }

    pub fn window(&self) -> &Queue<i64> {
        &self.window
    }

    /// Drops the kept slices that end by `time`.
    pub fn forget_until(&mut self, time: i64, states: &mut States) {
        while let Some(slice) = self.slices.pop_front_if(|slice| slice.end <= time) {
            states.free(slice.state);
            self.reached = self.reached.saturating_sub(1);
        }
    }

    /// Whether no window will need it again.
    pub fn is_spent(&self) -> bool {
        !self.is_active && self.slices.is_empty()
    }

    pub fn free(self, states: &mut States) {
        self.window.free(states);
    }

    pub fn save(&self, states: &States, to: &mut Writer<'_>) {
        to.list(&self.slices, |to, slice| {
            to.signed(slice.end);
            to.number(slice.position);
            states.save(slice.state, to);
        });
        to.number(self.reached as u64);
        self.window.save(states, to);
        to.list(&self.firsts, |to, &(end, position)| {
            to.signed(end);
            to.number(position);
        });
        to.flag(self.is_active);
    }

    /// The window holds no slice that ends after `passed`.
    pub fn load(passed: i64, states: &mut States, from: &mut Reader<'_>) -> Result<Self> {
        let slices: VecDeque<_> = from.list(|from| {
            let (end, position, state) = (from.signed()?, from.number()?, states.load(from)?);
            Ok(Slice {
                end,
                position,
                state,
            })
        })?;
        let series = Self {
            reached: from.below(slices.len() as u64 + 1)? as usize,
            window: Queue::load(states, from)?,
            firsts: from.list(|from| Ok((from.signed()?, from.number()?)))?,
            is_active: from.flag()?,
            slices,
        };
        let is_passed = series.firsts.iter().all(|first| first.0 <= passed);
        require(is_passed, "a window holds rows from after its end")?;
        Ok(series)
    }
}
