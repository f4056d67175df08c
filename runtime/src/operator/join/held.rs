//! The rows of a port that only appends, indexed by key and given up oldest first.
//!
//! No row is copied, and nothing is ever taken out of the index: rows are numbered as they arrive,
//! each bucket chains its rows from the newest back, and a chain ends at a number that has left.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use weir_ir::Kinds;

use super::pair::Keys;
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::group::prefetch;
use crate::operator::BATCH_BYTES;
use crate::operator::backlog::stored;
use crate::row::{Batch, Header, Row};
use crate::value::Value;

/// How many bytes of rows came before a row on its port. It orders rows as they arrived.
pub type Place = u64;

/// Counts a port's rows from 1, so that zero is always one that has left.
pub type Number = u64;

/// Batches, each with the place of its first row. A clone shares them with another thread.
#[derive(Clone, Default)]
pub struct Shelf(VecDeque<(Place, Arc<Batch>)>);

impl Shelf {
    #[inline]
    pub fn row(&self, place: Place) -> Row<'_> {
        let (start, batch) = &self.0[self.0.partition_point(|batch| batch.0 <= place) - 1];
        batch.row_at((place - start) as usize)
    }

    /// The same, for a row that is not read at once. Its first cells are on their way by then.
    #[inline]
    pub fn fetch(&self, place: Place) -> Row<'_> {
        let row = self.row(place);
        let (_, words, _) = bytemuck::pod_align_to::<u8, u64>(row.onward(Header::SIZE));
        words.iter().step_by(8).take(2).for_each(prefetch);
        row
    }

    pub fn batches(&self) -> usize {
        self.0.len()
    }
}

/// All that most joins need of a row until they build the result.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Entry {
    pub time: i64,
    pub place: Place,
    pub key: Key,
    /// The row before it in its bucket.
    older: Number,
}

/// A digest of a row's keys: the key itself if it is a lone integer that fits, or else the hash.
/// The top bit tells which.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key(u64);

impl Key {
    const HASHED: u64 = 1 << 63;
    const NULL: Self = Self(u64::MAX);

    #[inline]
    pub fn of(row: Row<'_>, keys: Keys) -> Self {
        match keys.0 {
            0 => Self(0),
            1 if let Value::Integer(key @ 0..) = row.get(1) => Self(key as u64),
            _ if keys.can_match(row) => Self(Self::HASHED | row.cell(0).bits >> 2),
            _ => Self::NULL,
        }
    }

    /// Whether rows with this digest are sure to have equal keys.
    #[inline]
    pub fn is_whole(self) -> bool {
        self.0 < Self::HASHED
    }
}

pub struct Held {
    pub shelf: Shelf,
    keys: Keys,
    /// A ring, whose length is a power of two. It has the rows from `first` up to `end`.
    entries: Vec<Entry>,
    /// For each of `entries`: whether the row has matched.
    matched: Vec<bool>,
    first: Number,
    end: Number,
    next_place: Place,
    /// The newest row of each bucket. The length is a power of two.
    buckets: Vec<Number>,
    hasher: RandomState,
    /// The rows before this have had their turn to be indexed.
    indexed: Number,
    batch_bytes: usize,
}

const VACANT: Entry = Entry {
    time: 0,
    place: 0,
    key: Key::NULL,
    older: 0,
};

impl Held {
    pub fn new(keys: Keys) -> Self {
        Self {
            shelf: Shelf::default(),
            keys,
            entries: vec![VACANT; 16],
            matched: vec![false; 16],
            first: 1,
            end: 1,
            next_place: 0,
            buckets: vec![0; 16],
            hasher: RandomState::default(),
            indexed: 1,
            batch_bytes: 0,
        }
    }

    /// The numbers of the rows that are here.
    #[inline]
    pub fn numbers(&self) -> std::ops::Range<Number> {
        self.first..self.end
    }

    /// Takes rows in. They cannot be found by key until they are indexed.
    pub fn push(&mut self, rows: Batch) {
        let (rows, start) = (stored(rows), self.next_place);
        for row in rows.rows() {
            if (self.end - self.first) as usize == self.entries.len() {
                self.widen_ring();
            }
            let (header, slot) = (row.header(), self.slot(self.end));
            self.entries[slot] = Entry {
                time: header.time,
                place: self.next_place,
                key: Key::of(row, self.keys),
                older: 0,
            };
            self.matched[slot] = false;
            self.next_place += u64::from(header.size);
            self.end += 1;
        }
        self.batch_bytes += rows.capacity();
        self.shelf.0.push_back((start, Arc::new(rows)));
    }

    /// With the ring written out twice, each row is also where the wider mask looks for it.
    #[cold]
    fn widen_ring(&mut self) {
        self.entries.extend_from_within(..);
        self.matched.extend_from_within(..);
    }

    #[inline]
    fn slot(&self, number: Number) -> usize {
        number as usize & (self.entries.len() - 1)
    }

    #[inline]
    pub fn entry(&self, number: Number) -> &Entry {
        &self.entries[self.slot(number)]
    }

    #[inline]
    pub fn row(&self, number: Number) -> Row<'_> {
        self.shelf.row(self.entry(number).place)
    }

    #[inline]
    pub fn is_matched(&self, number: Number) -> bool {
        self.matched[self.slot(number)]
    }

    /// Notes that a row has matched, and returns its place.
    #[inline]
    pub fn mark_matched(&mut self, number: Number) -> Place {
        let slot = self.slot(number);
        self.matched[slot] = true;
        self.entries[slot].place
    }

    /// Lets the rows before `end` be found by key.
    pub fn index_until(&mut self, end: Number) {
        let wanted = 2 * end.saturating_sub(self.first) as usize;
        if wanted > self.buckets.len() {
            self.buckets = vec![0; wanted.next_power_of_two()];
            self.indexed = self.first;
        }
        for number in self.indexed.max(self.first)..end {
            let (slot, key) = (self.slot(number), self.entry(number).key);
            if key != Key::NULL {
                let bucket = self.bucket_of(key);
                self.entries[slot].older = std::mem::replace(&mut self.buckets[bucket], number);
            }
        }
        self.indexed = end;
    }

    /// Whether any row can be found by key.
    #[inline]
    pub fn has_indexed(&self) -> bool {
        self.first < self.indexed
    }

    /// The newest row that may have `key`. Continue with [`Self::next_with`].
    #[inline]
    pub fn bucket(&self, key: Key) -> Number {
        self.buckets[self.bucket_of(key)]
    }

    #[inline]
    fn bucket_of(&self, key: Key) -> usize {
        self.hasher.hash_one(key.0) as usize & (self.buckets.len() - 1)
    }

    /// Starts to fetch what looking these keys up will read, so that the waits overlap.
    #[inline]
    pub fn prefetch(&self, keys: impl Iterator<Item = Key> + Clone) {
        keys.clone()
            .for_each(|key| prefetch(&self.buckets[self.bucket_of(key)]));
        keys.for_each(|key| prefetch(&self.entry(self.bucket(key)).older));
    }

    /// The next row back along `chain` that has this digest.
    #[inline]
    pub fn next_with(&self, key: Key, chain: &mut Number) -> Option<Number> {
        while *chain >= self.first {
            let entry = self.entry(*chain);
            let number = std::mem::replace(chain, entry.older);
            if entry.key == key {
                return Some(number);
            }
        }
        None
    }

    /// Gives up the rows before `first`. Their places hold until [`Self::sweep`].
    #[inline]
    pub fn leave_until(&mut self, first: Number) {
        self.first = first;
    }

    /// Frees the batches whose rows have all left.
    pub fn sweep(&mut self) {
        let oldest = self.numbers().next();
        let needed = oldest.map_or(self.next_place, |number| self.entry(number).place);
        let is_spent = |batch: &mut (Place, Arc<Batch>)| batch.0 + batch.1.size() as u64 <= needed;
        while let Some((_, batch)) = self.shelf.0.pop_front_if(is_spent) {
            self.batch_bytes -= batch.capacity();
        }
    }

    pub fn bytes(&self) -> usize {
        self.batch_bytes
            + size_of_val(&self.entries[..])
            + self.matched.len()
            + size_of_val(&self.buckets[..])
    }

    pub fn save(&self, cells: &[Kinds], to: &mut Writer<'_>) {
        to.list(self.numbers(), |to, number| {
            to.row(self.row(number), cells);
            to.flag(self.is_matched(number));
        });
        to.number(self.indexed.saturating_sub(self.first));
    }

    /// Returns the first row that has not been indexed.
    pub fn load(&mut self, cells: &[Kinds], from: &mut Reader<'_>) -> Result<Number> {
        let (mut rows, mut matched) = (Batch::default(), Vec::new());
        while from.flag()? {
            if rows.size() >= BATCH_BYTES {
                self.push(std::mem::take(&mut rows));
            }
            from.row_into(cells, &mut rows)?;
            matched.push(from.flag()?);
        }
        self.push(rows);
        for (number, _) in self.numbers().zip(&matched).filter(|pair| *pair.1) {
            self.mark_matched(number);
        }
        self.index_until(self.first + from.below(matched.len() as u64 + 1)?);
        Ok(self.indexed)
    }
}
