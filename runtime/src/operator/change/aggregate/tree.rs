//! A tree of partial states over a group's rows, so that any row can leave in logarithmic time.

use crate::Result;
use crate::checkpoint::codec::{Reader, Writer, require};
use crate::operator::row_store::{RowId, RowStore};
use crate::operator::states::{StateId, States};

/// How many rows, or states, each state covers.
const FAN_OUT: usize = 4;

/// A row's place in its tree.
pub type Slot = u32;

#[derive(Default)]
pub struct Tree {
    slots: Vec<Option<RowId>>,
    /// The last is filled first. So an updated row keeps its slot, and a float sum its last digit.
    holes: Vec<Slot>,
    /// From the states over the slots up to the root.
    levels: Vec<Vec<StateId>>,
    /// The slots that have changed since the last total.
    stale: Vec<usize>,
}

impl Tree {
    #[inline]
    pub fn insert(&mut self, row: RowId) -> Slot {
        let slot = self.holes.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as Slot - 1
        });
        self.slots[slot as usize] = Some(row);
        self.stale.push(slot as usize);
        slot
    }

    #[inline]
    pub fn remove(&mut self, slot: Slot) {
        self.slots[slot as usize] = None;
        self.holes.push(slot);
        self.stale.push(slot as usize);
    }

    /// Brings the states above the changed slots up to date, and returns the root.
    pub fn total(&mut self, rows: &mut RowStore<Slot>, states: &mut States) -> StateId {
        if self.holes.len() > FAN_OUT + self.slots.len() * 3 / 4 {
            self.shrink(rows, states);
        }
        self.stale.sort_unstable();
        let (mut level, mut width) = (0, self.slots.len());
        while level == 0 || width > 1 {
            width = width.div_ceil(FAN_OUT).max(1);
            self.levels
                .resize_with(self.levels.len().max(level + 1), Vec::new);
            self.levels[level].resize_with(width, || states.alloc());
            self.stale.iter_mut().for_each(|index| *index /= FAN_OUT);
            self.stale.dedup();
            for &index in &self.stale {
                self.recompute(level, index, rows, states);
            }
            level += 1;
        }
        self.stale.clear();
        self.levels[level - 1][0]
    }

    pub fn free_states(&mut self, states: &mut States) {
        self.levels
            .drain(..)
            .flatten()
            .for_each(|state| states.free(state));
    }

    #[inline]
    fn recompute(&self, level: usize, index: usize, rows: &RowStore<Slot>, states: &mut States) {
        let (state, first) = (self.levels[level][index], index * FAN_OUT);
        states.reset(state);
        if level == 0 {
            let members = self.slots[first..].iter().take(FAN_OUT).flatten();
            members.for_each(|&id| states.update(state, rows.row(id)));
        } else {
            let children = self.levels[level - 1][first..].iter().take(FAN_OUT);
            children.for_each(|&child| states.merge(state, child));
        }
    }

    fn shrink(&mut self, rows: &mut RowStore<Slot>, states: &mut States) {
        self.free_states(states);
        for id in std::mem::take(self).slots.into_iter().flatten() {
            rows[id] = self.insert(id);
        }
    }

    /// Writes where its holes are, and has `write` write each row. The states follow from those.
    pub fn save(&self, to: &mut Writer<'_>, mut write: impl FnMut(&mut Writer<'_>, RowId)) {
        to.list(&self.slots, |to, &slot| to.option(slot, &mut write));
        to.list(&self.holes, |to, &hole| to.number(hole.into()));
    }

    pub fn load(
        from: &mut Reader<'_>,
        mut read: impl FnMut(&mut Reader<'_>) -> Result<RowId>,
    ) -> Result<Self> {
        let slots: Vec<_> = from.list(|from| from.option(&mut read))?;
        let holes: Vec<_> = from.list(|from| Ok(from.below(slots.len() as u64)? as Slot))?;
        let mut sorted = holes.clone();
        sorted.sort_unstable();
        let empty = std::iter::zip(0.., &slots).filter_map(|(at, row)| row.is_none().then_some(at));
        require(empty.eq(sorted), "a group has lost a row")?;
        Ok(Self {
            stale: (0..slots.len()).collect(),
            slots,
            holes,
            levels: Vec::new(),
        })
    }

    pub fn members(&self) -> impl Iterator<Item = (Slot, RowId)> {
        std::iter::zip(0.., &self.slots).filter_map(|(slot, &row)| Some((slot, row?)))
    }
}
