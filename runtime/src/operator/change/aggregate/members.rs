//! The rows of groups that rows can leave, and their totals.
//!
//! Nothing is ever subtracted: a float would leave its error behind, and `MAX` has no inverse. A
//! total is merged from partial states, and only collectors are told of a row that leaves.

use weir_ir::Kinds;

use super::tree::{Slot, Tree};
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer, require};
use crate::operator::change::row_index::{RowIndex, are_same};
use crate::operator::row_store::{RowId, RowStore};
use crate::operator::states::{Queue, StateId, States};
use crate::row::{Header, Position, Row};

pub enum Members {
    /// While they have left oldest first, as from a window: constant time for each change.
    Queue(Queue<RowId>),
    /// Once one has not.
    Tree(Box<Tree>),
}

impl Members {
    pub fn new(states: &mut States) -> Self {
        Self::Queue(Queue::new(states))
    }

    pub fn free(self, states: &mut States) {
        match self {
            Self::Queue(queue) => queue.free(states),
            Self::Tree(mut tree) => tree.free_states(states),
        }
    }
}

/// The members of all groups.
pub struct Roster {
    width: usize,
    /// Each has the time at which it came and a position of its own, for the aggregates that go
    /// by order.
    rows: RowStore<Slot>,
    pub position: Position,
    /// Of the rows that are in trees.
    index: RowIndex,
    scratch: StateId,
}

impl Roster {
    pub fn new(width: usize, states: &mut States) -> Self {
        Self {
            width,
            rows: RowStore::default(),
            position: 0,
            index: RowIndex::new(0..width),
            scratch: states.alloc(),
        }
    }

    #[inline]
    pub fn add(
        &mut self,
        members: &mut Members,
        counted: StateId,
        row: Row<'_>,
        states: &mut States,
    ) {
        self.position += 1;
        let id = self
            .rows
            .insert_as(Header::new(row.header().time, self.position), row, 0);
        states.recount(counted, self.rows.row(id), true);
        match members {
            Members::Queue(queue) => queue.push_row(states, id, self.rows.row(id)),
            Members::Tree(tree) => self.plant(tree, id),
        }
    }

    /// Returns whether the row was a member.
    #[inline]
    pub fn remove(
        &mut self,
        members: &mut Members,
        counted: StateId,
        row: Row<'_>,
        states: &mut States,
    ) -> bool {
        let Some(id) = self.take(members, row, states) else {
            return false;
        };
        states.recount(counted, self.rows.row(id), false);
        self.rows.remove(id);
        true
    }

    /// A state that holds all but the collectors, until the next call.
    #[inline]
    pub fn total(&mut self, members: &mut Members, states: &mut States) -> StateId {
        match members {
            Members::Queue(queue) => queue.total(states, self.scratch),
            Members::Tree(tree) => tree.total(&mut self.rows, states),
        }
    }

    pub fn bytes(&self) -> usize {
        self.rows.bytes() + self.index.bytes() + self.rows.len() * size_of::<(RowId, StateId)>()
    }

    /// Writes a group's rows. Their partial states are made again when they are loaded.
    pub fn save(&self, members: &Members, cells: &[Kinds], to: &mut Writer<'_>) {
        let write = |to: &mut Writer<'_>, id| to.row(self.rows.row(id), cells);
        to.flag(matches!(members, Members::Tree(_)));
        match members {
            Members::Queue(queue) => {
                to.list(queue.tags().copied(), write);
                to.number(queue.turned() as u64);
            }
            Members::Tree(tree) => tree.save(to, write),
        }
    }

    /// Reads a group's rows, which must all `belong` to it, and returns how many they are too.
    pub fn load(
        &mut self,
        cells: &[Kinds],
        belongs: impl Fn(Row<'_>) -> bool,
        states: &mut States,
        from: &mut Reader<'_>,
    ) -> Result<(Members, u64)> {
        let before = self.rows.len();
        let read = |from: &mut Reader<'_>| {
            let row = from.row(cells)?;
            require(belongs(row.row_at(0)), "a row is in the wrong group")?;
            Ok(self.rows.insert(row.row_at(0), 0))
        };
        let members = if from.flag()? {
            let tree = Tree::load(from, read)?;
            let mut by_age = Vec::from_iter(tree.members());
            by_age.sort_by_key(|&(_, id)| self.rows.row(id).header().position);
            for (slot, id) in by_age {
                self.rows[id] = slot;
                self.index.insert(&self.rows, id);
            }
            Members::Tree(Box::new(tree))
        } else {
            let mut queue = Queue::new(states);
            for id in from.list::<_, Vec<_>>(read)? {
                queue.push_row(states, id, self.rows.row(id));
            }
            queue.turn_first(from.counter()? as usize, states);
            Members::Queue(queue)
        };
        Ok((members, (self.rows.len() - before) as u64))
    }

    #[inline]
    fn take(&mut self, members: &mut Members, row: Row<'_>, states: &mut States) -> Option<RowId> {
        match members {
            Members::Queue(queue)
                if are_same(0..self.width, self.rows.row(*queue.front()?), row) =>
            {
                queue.pop(states)
            }
            Members::Queue(queue) => {
                let mut tree = Box::<Tree>::default();
                while let Some(id) = queue.pop(states) {
                    self.plant(&mut tree, id);
                }
                std::mem::replace(members, Members::Tree(tree)).free(states);
                self.take(members, row, states)
            }
            Members::Tree(tree) => {
                let id = self.index.take(&self.rows, row)?;
                tree.remove(self.rows[id]);
                Some(id)
            }
        }
    }

    fn plant(&mut self, tree: &mut Tree, id: RowId) {
        self.rows[id] = tree.insert(id);
        self.index.insert(&self.rows, id);
    }
}
