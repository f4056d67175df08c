//! Rows that are kept for a while and dropped in any order, each under an id.

use crate::row::{Batch, Header, Row};

/// Names a row for as long as it is in its store. The ids of removed rows are used again.
pub type RowId = u32;

/// Rows lie end to end, padded for kernels, and are packed again when half their room is waste.
pub struct RowStore<V = ()> {
    rows: Batch,
    /// Each row's offset, and what is kept beside it.
    slots: Vec<(usize, V)>,
    free: Vec<RowId>,
    live_bytes: usize,
}

/// The offset of a slot that is free.
const VACANT: usize = usize::MAX;

/// Less waste than this is never worth packing.
const LEAST_WASTE: usize = 16 << 10;

impl<V> Default for RowStore<V> {
    fn default() -> Self {
        Self {
            rows: Batch::default(),
            slots: Vec::new(),
            free: Vec::new(),
            live_bytes: 0,
        }
    }
}

impl<V> RowStore<V> {
    #[inline]
    pub fn insert(&mut self, row: Row<'_>, value: V) -> RowId {
        self.insert_as(row.header(), row, value)
    }

    /// Keeps the row under another header.
    #[inline]
    pub fn insert_as(&mut self, header: Header, row: Row<'_>, value: V) -> RowId {
        // Packing visits every slot, so the waste must also pay for the free ones.
        let bearable = self.live_bytes + 8 * self.free.len() + LEAST_WASTE;
        if self.rows.size() - self.live_bytes > bearable {
            self.pack();
        }
        let (slot, size) = ((self.rows.size(), value), row.bytes().len());
        self.rows.reserve(size);
        self.rows.push_as(header, row);
        self.live_bytes += size;
        match self.free.pop() {
            Some(id) => {
                self.slots[id as usize] = slot;
                id
            }
            None => {
                self.slots.push(slot);
                self.slots.len() as RowId - 1
            }
        }
    }

    #[inline]
    pub fn row(&self, id: RowId) -> Row<'_> {
        self.rows.row_at(self.slots[id as usize].0)
    }

    #[inline]
    pub fn remove(&mut self, id: RowId) {
        self.live_bytes -= self.row(id).bytes().len();
        self.slots[id as usize].0 = VACANT;
        self.free.push(id);
    }

    /// In no useful order.
    pub fn ids(&self) -> impl Iterator<Item = RowId> {
        std::iter::zip(0.., &self.slots).filter_map(|(id, slot)| (slot.0 != VACANT).then_some(id))
    }

    pub fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    pub fn bytes(&self) -> usize {
        self.rows.size() + self.slots.len() * size_of::<(usize, V)>() + 4 * self.free.len()
    }

    #[cold]
    fn pack(&mut self) {
        let mut packed = Batch::default();
        packed.reserve(2 * self.live_bytes + LEAST_WASTE);
        for (offset, _) in self.slots.iter_mut().filter(|slot| slot.0 != VACANT) {
            let row = self.rows.row_at(std::mem::replace(offset, packed.size()));
            packed.push(row);
        }
        self.rows = packed;
    }
}

impl<V> std::ops::Index<RowId> for RowStore<V> {
    type Output = V;

    #[inline]
    fn index(&self, id: RowId) -> &V {
        &self.slots[id as usize].1
    }
}

impl<V> std::ops::IndexMut<RowId> for RowStore<V> {
    #[inline]
    fn index_mut(&mut self, id: RowId) -> &mut V {
        &mut self.slots[id as usize].1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Value;

    #[test]
    fn rows_outlast_packing_and_waste_stays_bounded() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut store, mut held) = (RowStore::default(), Vec::new());
        for number in 0..20_000 {
            let (mut batch, text) = (Batch::default(), "x".repeat(rng.usize(..80)));
            batch.push_values(Header::new(number, 0), [Value::Text(&text)]);
            held.push((store.insert(batch.row_at(0), number), number, text));
            while held.len() > rng.usize(50..200) {
                let (id, number, text) = held.swap_remove(rng.usize(..held.len()));
                let row = store.row(id);
                assert_eq!((row.header().time, store[id]), (number, number));
                assert_eq!(row.get(0), Value::Text(&text));
                store.remove(id);
            }
            assert!(store.bytes() < 4 * LEAST_WASTE);
        }
    }
}
