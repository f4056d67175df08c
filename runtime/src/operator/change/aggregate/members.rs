//! The rows of groups that rows can leave, and their totals.
//!
//! Nothing is ever subtracted: a float would leave its error behind, and `MAX` has no inverse. A
//! total is merged from partial states, and only collectors are told of a row that leaves.

use super::tree::{Slot, Tree};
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
    position: Position,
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

    #[inline]
    pub fn remove(
        &mut self,
        members: &mut Members,
        counted: StateId,
        row: Row<'_>,
        states: &mut States,
    ) {
        if let Some(id) = self.take(members, row, states) {
            states.recount(counted, self.rows.row(id), false);
            self.rows.remove(id);
        }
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
