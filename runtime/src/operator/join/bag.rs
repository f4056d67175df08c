//! The rows that a changing port now has, by key. Adding a row and taking one back cost the same
//! however many share its key.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use weir_ir::Kinds;

use super::pair::content;
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer, damaged};
use crate::operator::key_map::{KeyId, KeyMap};
use crate::operator::row_store::{RowId, RowStore};
use crate::row::Row;

pub struct Bag {
    /// Each distinct row once.
    pub members: RowStore<Member>,
    /// How many cells a row has.
    columns: usize,
    /// The oldest member with each key. Those of a key are linked in a ring, in order of age.
    keys: KeyMap<RowId>,
    /// The members, by all of their cells.
    index: HashTable<RowId>,
    hasher: RandomState,
}

#[derive(Clone, Copy, Default)]
pub struct Member {
    pub copies: u64,
    /// How many rows of the other port it matches.
    pub matches: u64,
    /// What the result says of that. It lags within a transaction.
    pub is_matched: bool,
    hash: u64,
    key: KeyId,
    older: RowId,
    newer: RowId,
}

impl Bag {
    pub fn new(keys: usize, columns: usize) -> Self {
        Self {
            members: RowStore::default(),
            columns,
            keys: KeyMap::new(keys),
            index: HashTable::new(),
            hasher: RandomState::default(),
        }
    }

    /// Adds `row`, or takes it back if that is its weight. Returns the member that holds it now.
    pub fn apply(&mut self, row: Row<'_>) -> Option<&mut Member> {
        let mut hasher = self.hasher.build_hasher();
        (1..self.columns).for_each(|column| content(row, column).hash(&mut hasher));
        let hash = hasher.finish();
        let is_equal = |&id: &RowId| {
            (1..self.columns)
                .all(|column| content(row, column) == content(self.members.row(id), column))
        };
        let known = self.index.find(hash, is_equal).copied();
        if row.header().weight > 0 {
            let id = known.unwrap_or_else(|| self.insert(row, hash));
            self.members[id].copies += 1;
            return Some(&mut self.members[id]);
        }
        let id = known?;
        self.members[id].copies -= 1;
        if self.members[id].copies == 0 {
            self.remove(id);
        }
        None
    }

    fn insert(&mut self, row: Row<'_>, hash: u64) -> RowId {
        let members = &mut self.members;
        let id = members.insert(row, Member::default());
        let key = self.keys.find_or_insert(row, || id);
        let newer = self.keys[key];
        let older = if newer == id {
            id
        } else {
            members[newer].older
        };
        members[id] = Member {
            hash,
            key,
            older,
            newer,
            ..members[id]
        };
        (members[older].newer, members[newer].older) = (id, id);
        self.index.insert_unique(hash, id, |&id| members[id].hash);
        id
    }

    fn remove(&mut self, id: RowId) {
        let Member {
            hash,
            key,
            older,
            newer,
            ..
        } = self.members[id];
        if let Ok(entry) = self.index.find_entry(hash, |&other| other == id) {
            entry.remove();
        }
        (self.members[older].newer, self.members[newer].older) = (newer, older);
        if newer == id {
            self.keys.remove(key);
        } else if self.keys[key] == id {
            self.keys[key] = newer;
        }
        self.members.remove(id);
    }

    /// The oldest member that has the keys of `row`, which may be of the other port.
    #[inline]
    pub fn first_with(&self, row: Row<'_>) -> Option<RowId> {
        Some(self.keys[self.keys.find(row)?])
    }

    /// The next member with the same keys.
    #[inline]
    pub fn after(&self, id: RowId) -> Option<RowId> {
        Some(self.members[id].newer).filter(|&newer| newer != self.keys[self.members[id].key])
    }

    pub fn bytes(&self) -> usize {
        self.keys.bytes() + self.index.capacity() * 5 + self.members.bytes()
    }

    pub fn save(&self, cells: &[Kinds], to: &mut Writer<'_>) {
        let ring = |(_, &oldest)| std::iter::successors(Some(oldest), |&id| self.after(id));
        to.list(self.keys.iter().flat_map(ring), |to, id| {
            to.row(self.members.row(id), cells);
            to.number(self.members[id].copies - 1);
            to.number(self.members[id].matches);
        });
    }

    pub fn load(&mut self, cells: &[Kinds], from: &mut Reader<'_>) -> Result<()> {
        while from.flag()? {
            let member = self.apply(from.row(cells)?.row_at(0));
            let member = member.ok_or_else(|| damaged("a table holds a removal"))?;
            (member.copies, member.matches) = (from.counter()? + 1, from.counter()?);
            member.is_matched = member.matches > 0;
        }
        Ok(())
    }
}
