//! Finds stored rows by their cells. That is all there is to know a row by when it is taken back,
//! since it then has the time and the position of the change.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::list::{Links, List};
use crate::operator::row_store::{RowId, RowStore};
use crate::row::Row;
use crate::value::Cell;

/// Its rows are those of one store, and stay there for as long as they are indexed.
pub struct RowIndex {
    cells: Vec<usize>,
    hasher: RandomState,
    /// The hash of some equal rows, and those rows.
    table: HashTable<(u64, List)>,
    links: Links,
}

impl RowIndex {
    pub fn new(cells: impl IntoIterator<Item = usize>) -> Self {
        Self {
            cells: cells.into_iter().collect(),
            hasher: RandomState::default(),
            table: HashTable::new(),
            links: Links::default(),
        }
    }

    #[inline]
    pub fn insert<V>(&mut self, store: &RowStore<V>, id: RowId) {
        let row = store.row(id);
        let hash = self.hash(row);
        let is_row = lists(&self.cells, store, row, hash);
        let entry = self.table.entry(hash, is_row, |entry| entry.0);
        let entry = entry.or_insert((hash, List::default())).into_mut();
        self.links.append(&mut entry.1, id);
    }

    /// The oldest row that has the same cells as `row`.
    #[inline]
    pub fn find<V>(&self, store: &RowStore<V>, row: Row<'_>) -> Option<RowId> {
        let hash = self.hash(row);
        self.table
            .find(hash, lists(&self.cells, store, row, hash))?
            .1
            .first()
    }

    /// Finds a row, and removes it from the index.
    #[inline]
    pub fn take<V>(&mut self, store: &RowStore<V>, row: Row<'_>) -> Option<RowId> {
        self.unlink(store, row, None)
    }

    #[inline]
    pub fn remove<V>(&mut self, store: &RowStore<V>, id: RowId) {
        self.unlink(store, store.row(id), Some(id));
    }

    /// All its rows. Of equal ones the oldest is first.
    pub fn ids(&self) -> impl Iterator<Item = RowId> {
        self.table
            .iter()
            .flat_map(|entry| self.links.members(&entry.1))
    }

    pub fn bytes(&self) -> usize {
        self.table.allocation_size() + self.links.bytes()
    }

    #[inline]
    fn unlink<V>(&mut self, store: &RowStore<V>, row: Row<'_>, id: Option<RowId>) -> Option<RowId> {
        let hash = self.hash(row);
        let is_row = lists(&self.cells, store, row, hash);
        let mut entry = self.table.find_entry(hash, is_row).ok()?;
        let list = &mut entry.get_mut().1;
        let id = id.or(list.first())?;
        self.links.unlink(list, id);
        if list.first().is_none() {
            entry.remove();
        }
        Some(id)
    }

    #[inline]
    fn hash(&self, row: Row<'_>) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        for &cell in &self.cells {
            match content(row, cell) {
                (cell, []) => hasher.write_u64(cell.bits),
                (_, text) => hasher.write(text),
            }
        }
        hasher.finish()
    }
}

/// Tests whether an entry of the table lists the rows that are equal to `row`.
#[inline]
fn lists<V>(
    cells: &[usize],
    store: &RowStore<V>,
    row: Row<'_>,
    hash: u64,
) -> impl Fn(&(u64, List)) -> bool {
    move |entry| {
        let is_equal = |id| are_same(cells.iter().copied(), store.row(id), row);
        entry.0 == hash && entry.1.first().is_some_and(is_equal)
    }
}

/// Whether two rows hold the very same values in these cells. `1` is not `1.0`, and NULL is NULL.
#[inline]
pub fn are_same(cells: impl IntoIterator<Item = usize>, a: Row<'_>, b: Row<'_>) -> bool {
    cells.into_iter().all(|cell| {
        let (a, b) = (content(a, cell), content(b, cell));
        a.0 == b.0 && (a.1.is_empty() || a.1 == b.1)
    })
}

/// A cell and its text, without what can differ between two copies of one value.
#[inline]
fn content(row: Row<'_>, column: usize) -> (Cell, &[u8]) {
    match row.cell(column) {
        cell if cell.is_span() => {
            let text = &row.onward(cell.bits as usize)[..cell.extra as usize];
            (Cell { bits: 0, ..cell }, text)
        }
        cell if cell.tag == Cell::default().tag => (Cell::default(), &[]),
        cell => (cell, &[]),
    }
}
