//! The hash table of groups, which kernels probe inline.
//!
//! Entries lie end to end, in the order they were added: a hash, the position of the first row,
//! the keys as cells, and the state. They are found through a sparse index, probed linearly, whose
//! slots hold the top half of a hash above the entry's first word plus one. Zero is an empty slot.

use std::sync::Arc;

use weir_ir::Kinds;

use super::StateLayout;
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::kernel::Arena;
use crate::memory::{Charge, Meter};
use crate::row::Position;
use crate::udx::Functions;
use crate::value::{Cell, Value};

/// The words of an entry that come before its keys.
pub const ENTRY_HEADER: usize = 2;

/// What the tables of one operator have in common.
pub struct Shape {
    pub keys: usize,
    pub key_kinds: Vec<Kinds>,
    pub state: StateLayout,
    pub functions: Arc<Functions>,
    pub meter: Meter,
}

/// What a kernel needs to probe a table. It is stale once the table has been added to.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct TableView {
    pub index: *const u64,
    /// The number of slots, less one.
    pub mask: u64,
    pub entries: *mut u64,
}

/// An entry is named by the index of its first word.
pub struct Table {
    shape: Arc<Shape>,
    /// The words in an entry.
    stride: usize,
    index: Vec<u64>,
    entries: Vec<u64>,
    len: usize,
    /// Holds the text of the keys.
    text: Arena,
    charge: Charge,
}

impl Table {
    /// Up to this many slots the index is kept very sparse, as a collision is a mispredicted branch.
    const SPARSE_SLOTS: usize = 1 << 14;

    const LARGE_WORDS: usize = 1 << 17;

    pub fn new(shape: &Arc<Shape>) -> Self {
        Self {
            shape: shape.clone(),
            stride: ENTRY_HEADER + 2 * shape.keys + shape.state.words,
            index: vec![0; 16],
            entries: Vec::new(),
            len: 0,
            text: Arena::default(),
            charge: Charge::new(&shape.meter),
        }
    }

    pub fn shape(&self) -> &Arc<Shape> {
        &self.shape
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn view(&mut self) -> TableView {
        TableView {
            index: self.index.as_ptr(),
            mask: self.index.len() as u64 - 1,
            entries: self.entries.as_mut_ptr(),
        }
    }

    /// The entries, from the one that was added `first`.
    pub fn entries_from(&self, first: usize) -> impl Iterator<Item = usize> + Clone + use<> {
        (first * self.stride..self.entries.len()).step_by(self.stride)
    }

    pub fn entries(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        self.entries_from(0)
    }

    #[inline]
    pub fn hash(&self, entry: usize) -> u64 {
        self.entries[entry]
    }

    #[inline]
    pub fn position(&self, entry: usize) -> Position {
        self.entries[entry + 1]
    }

    #[inline]
    fn key_cells(&self, entry: usize) -> &[Cell] {
        bytemuck::cast_slice(&self.entries[entry + ENTRY_HEADER..][..2 * self.shape.keys])
    }

    #[inline]
    pub fn keys(&self, entry: usize) -> impl Iterator<Item = Value<'_>> {
        // SAFETY: a key's text is in `self.text`.
        self.key_cells(entry)
            .iter()
            .map(|cell| unsafe { cell.value() })
    }

    /// The first key, which in a windowed table is the window's end.
    #[inline]
    pub fn window_end(&self, entry: usize) -> i64 {
        self.key_cells(entry)[0].bits as i64
    }

    #[inline]
    pub fn state(&self, entry: usize) -> &[u64] {
        &self.entries[entry + self.stride - self.shape.state.words..entry + self.stride]
    }

    #[inline]
    pub(crate) fn state_mut(&mut self, entry: usize) -> &mut [u64] {
        &mut self.entries[entry + self.stride - self.shape.state.words..entry + self.stride]
    }

    /// The slots that a search for `hash` visits, in order.
    #[inline]
    fn probe(&self, hash: u64) -> impl Iterator<Item = usize> + use<> {
        let mask = self.index.len() - 1;
        ((hash >> 32) as usize..).map(move |slot| slot & mask)
    }

    /// The entries that may have this hash.
    #[inline]
    fn candidates(&self, hash: u64) -> impl Iterator<Item = usize> {
        let slots = self
            .probe(hash)
            .map(|slot| self.index[slot])
            .take_while(|&slot| slot != 0);
        slots
            .filter(move |slot| (slot ^ hash) >> 32 == 0)
            .map(|slot| slot as u32 as usize - 1)
    }

    #[inline]
    fn link(&mut self, slot: u64) {
        let free = self.probe(slot).find(|&at| self.index[at] == 0);
        self.index[free.expect("the index is never full")] = slot;
    }

    /// Adds a group that is not there yet, with a state of zeros.
    ///
    /// # Safety
    /// `keys` hold their text by address.
    #[inline]
    pub(crate) unsafe fn insert(&mut self, hash: u64, keys: &[Cell], position: Position) -> usize {
        let sparseness = if self.index.len() < Self::SPARSE_SLOTS {
            16
        } else {
            2
        };
        if self.len * sparseness >= self.index.len() {
            self.grow_index();
        }
        let entry = self.entries.len();
        if entry + self.stride > self.entries.capacity() && entry > Self::LARGE_WORDS {
            // Memory that is never touched costs nothing, and each move touches as much again.
            let _ = self.entries.try_reserve(7 * entry);
        }
        self.entries.resize(entry + self.stride, 0);
        let words = &mut self.entries[entry..];
        (words[0], words[1]) = (hash, position);
        let cells: &mut [Cell] =
            bytemuck::cast_slice_mut(&mut words[ENTRY_HEADER..][..2 * keys.len()]);
        for (cell, key) in cells.iter_mut().zip(keys) {
            *cell = if key.is_span() {
                // SAFETY: the caller's promise.
                self.text.cell(unsafe { key.value() })
            } else {
                *key
            };
        }
        self.len += 1;
        let address = u32::try_from(entry + 1).expect("the memory limit is checked long before");
        self.link(hash >> 32 << 32 | u64::from(address));
        entry
    }

    #[inline]
    fn find(&self, hash: u64, keys: &[Cell]) -> Option<usize> {
        self.candidates(hash)
            .find(|&entry| same_keys(self.key_cells(entry), keys))
    }

    #[cold]
    fn grow_index(&mut self) {
        let larger = vec![0; self.index.len() * 2];
        for slot in std::mem::replace(&mut self.index, larger) {
            if slot != 0 {
                self.link(slot);
            }
        }
    }

    /// Takes in some `entries` of another table of the same shape, which must then be cleared.
    /// `merge` is given the two states of each group that both have.
    pub(crate) fn absorb(
        &mut self,
        other: &mut Self,
        entries: &[usize],
        mut merge: impl FnMut(&mut [u64], &[u64]),
    ) {
        const AHEAD: usize = 8;
        for (index, &theirs) in entries.iter().enumerate() {
            // A large table is not in cache, so its slots and then its entries are fetched early.
            let hash_at = |distance| {
                entries
                    .get(index + distance)
                    .map(|&entry| other.hash(entry))
            };
            if let Some(slot) = hash_at(2 * AHEAD).and_then(|hash| self.probe(hash).next()) {
                prefetch(&self.index[slot]);
            }
            if let Some(entry) = hash_at(AHEAD).and_then(|hash| self.candidates(hash).next()) {
                prefetch(&self.entries[entry]);
                prefetch(&self.entries[entry + self.stride - 1]);
            }
            let (hash, keys, position) = (
                other.hash(theirs),
                other.key_cells(theirs),
                other.position(theirs),
            );
            if let Some(ours) = self.find(hash, keys) {
                self.entries[ours + 1] = self.position(ours).min(position);
                merge(self.state_mut(ours), other.state(theirs));
            } else {
                // SAFETY: the keys' text is in the other table.
                let ours = unsafe { self.insert(hash, keys, position) };
                self.state_mut(ours)
                    .swap_with_slice(other.state_mut(theirs));
            }
        }
        self.account();
    }

    /// Writes one group.
    #[inline]
    pub(crate) fn save(&self, entry: usize, to: &mut Writer<'_>) {
        to.number(self.hash(entry));
        to.number(self.position(entry));
        self.keys(entry).for_each(|key| to.value(key));
        let Shape {
            state, functions, ..
        } = &*self.shape;
        // SAFETY: the states are of the shape's layout.
        unsafe { state.save(self.state(entry), functions, to) }
    }

    /// Reads a list of groups. A group that is there twice is merged when the table is absorbed.
    pub(crate) fn load(shape: &Arc<Shape>, from: &mut Reader<'_>) -> Result<Self> {
        let (mut table, mut keys) = (Self::new(shape), Vec::new());
        while from.flag()? {
            let (hash, position) = (from.number()?, from.number()?);
            keys.clear();
            for &kinds in &shape.key_kinds {
                keys.push(Cell::encode(from.value(kinds)?, |text| {
                    text.as_ptr() as u64
                }));
            }
            let hash = if keys.is_empty() { 0 } else { hash };
            // SAFETY: the keys' text is in what is being read, and the new state is all zeros.
            let owned = unsafe {
                let entry = table.insert(hash, &keys, position);
                shape
                    .state
                    .load(table.state_mut(entry), &shape.functions, from)?
            };
            shape.meter.add(owned as isize);
        }
        table.account();
        Ok(table)
    }

    /// Brings the meter up to date.
    pub(crate) fn account(&mut self) {
        self.charge
            .set(8 * (self.index.len() + self.entries.len()) + self.text.bytes());
    }

    /// Drops every group, but keeps the memory.
    pub(crate) fn clear(&mut self) {
        self.release_states();
        self.index.fill(0);
        self.entries.clear();
        self.text.clear();
        self.len = 0;
        self.account();
    }

    fn release_states(&mut self) {
        let shape = self.shape.clone();
        if shape.state.owns_memory() {
            let entries = self.entries();
            // SAFETY: the states are of the shape's layout, and are not read again.
            let release = |entry| unsafe { shape.state.release(self.state_mut(entry)) };
            shape
                .meter
                .add(-(entries.map(release).sum::<usize>() as isize));
        }
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        self.release_states();
    }
}

#[inline]
fn same_keys(ours: &[Cell], theirs: &[Cell]) -> bool {
    // SAFETY: both are keys in tables, which own their text.
    let same_text = |a: &Cell, b: &Cell| a.is_span() && unsafe { a.value() == b.value() };
    ours.iter()
        .zip(theirs)
        .all(|(a, b)| a == b || same_text(a, b))
}

#[inline]
pub(crate) fn prefetch<T>(word: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(word).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = word;
}
