//! One table: its rows, the index of their keys, and the rules of upserts and of retention.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Batch, Delta, Record, Rows};
use crate::hosted;
use crate::server::cells::{self, ABSENT_CELL, NULL_CELL};
use crate::server::script::Policy;

pub struct Table {
    pub schema: hosted::Table,
    pub policy: Policy,
    pub rows: Rows,
    pub next_number: i64,
    /// The memory that the rows take, and the bytes that they would take on disk.
    pub footprint: usize,
    pub size: usize,
    key: Key,
    /// With each key's hash, so that growing reads no row.
    index: HashTable<(u64, Record)>,
    /// Each row's time and number, if rows are evicted and updates upset the order of their ages.
    ages: Option<BTreeSet<(i64, i64)>>,
    scratch: Vec<u8>,
}

struct Key {
    /// By column, up to the last of the key's.
    is_part: Vec<bool>,
    hasher: RandomState,
}

impl Key {
    #[inline]
    fn of<'a>(&self, row: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        (self.is_part.iter().zip(cells::split(row)))
            .filter_map(|(&is_part, cell)| is_part.then_some(cell))
    }

    #[inline]
    fn hash(&self, row: &[u8]) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        self.of(row).for_each(|cell| hasher.write(cell));
        hasher.finish()
    }
}

impl Table {
    pub fn new(schema: hosted::Table, policy: Policy) -> Self {
        let reach = schema.key.iter().max().map_or(0, |last| last + 1);
        let evicts = policy.retention.is_some() || policy.max_rows.is_some();
        Self {
            key: Key {
                is_part: (0..reach).map(|at| schema.key.contains(&at)).collect(),
                hasher: RandomState::default(),
            },
            ages: (evicts && reach > 0).then(BTreeSet::new),
            schema,
            policy,
            rows: Rows::default(),
            next_number: 0,
            footprint: 0,
            size: 0,
            index: HashTable::new(),
            scratch: Vec::new(),
        }
    }

    fn is_keyed(&self) -> bool {
        !self.schema.key.is_empty()
    }

    /// The hash of a row's key, and the stored row that has that key.
    #[inline]
    fn find(&self, row: &[u8]) -> (u64, Option<&Record>) {
        if !self.is_keyed() {
            return (0, None);
        }
        let hash = self.key.hash(row);
        let is_it =
            |it: &(u64, Record)| it.0 == hash && self.key.of(it.1.cells()).eq(self.key.of(row));
        (hash, self.index.find(hash, is_it).map(|it| &it.1))
    }

    /// Says what is wrong with the first row of `batch` that cannot be taken.
    pub fn check(&self, batch: &Batch) -> Result<(), String> {
        match self.faults(batch).next() {
            Some((index, fault)) => Err(format!("row {}: {fault}", index + 1)),
            None => Ok(()),
        }
    }

    /// The rows of `batch` that can be taken, and what is wrong with each of the others.
    pub fn sift(&self, batch: Batch) -> (Batch, Vec<String>) {
        let (places, faults): (Vec<_>, Vec<_>) = self.faults(&batch).unzip();
        match places.is_empty() {
            true => (batch, faults),
            false => (batch.without(&places), faults),
        }
    }

    fn faults<'a>(&'a self, batch: &'a Batch) -> impl Iterator<Item = (usize, String)> {
        let Self { schema, policy, .. } = self;
        let is_suspect = batch.has_gaps() && !policy.required.is_empty()
            || !self.is_keyed() && batch.deletes().any(|it| it);
        // Whether a key has a row matters only if it decides whether a field may be left out.
        let tracks_keys =
            self.is_keyed() && policy.required.iter().any(|it| !schema.key.contains(it));
        let mut has_row: HashMap<Vec<&[u8]>, bool> = HashMap::new();
        let rows = batch.rows().take_while(move |_| is_suspect).enumerate();
        rows.filter_map(move |(index, (row, deletes))| {
            if deletes && !self.is_keyed() {
                return Some((index, format!("`{}` has no key to delete by", schema.name)));
            }
            let key = tracks_keys.then(|| Vec::from_iter(self.key.of(row)));
            let is_update = (key.as_ref()).is_some_and(|key| {
                has_row
                    .get(key)
                    .copied()
                    .unwrap_or_else(|| self.find(row).1.is_some())
            });
            let lacks = |&(at, cell): &(usize, &[u8])| {
                let is_excused = deletes || is_update && cell == ABSENT_CELL;
                (cell == NULL_CELL || cell == ABSENT_CELL)
                    && policy.required.contains(&at)
                    && (!is_excused || schema.key.contains(&at))
            };
            if let Some((at, _)) = cells::split(row).enumerate().find(lacks) {
                return Some((index, format!("`{}` needs a value", schema.columns[at].0)));
            }
            has_row.extend(key.map(|key| (key, !deletes)));
            None
        })
    }

    /// Takes a batch that has passed [`check`](Self::check).
    pub fn write(&mut self, batch: &Batch, time: i64) -> Vec<Delta> {
        let mut deltas = Vec::with_capacity(batch.len());
        let mut scratch = std::mem::take(&mut self.scratch);
        for (row, deletes) in batch.rows() {
            let (hash, old) = self.find(row);
            let number = old.map_or(self.next_number, Record::number);
            if deletes {
                self.remove(number, &mut deltas);
                continue;
            }
            let record = Record::new(number, time, &mut scratch, |out| match batch.has_gaps() {
                true => fill_gaps(row, old, out),
                false => out.extend_from_slice(row),
            });
            self.put_hashed(hash, record, &mut deltas);
        }
        self.scratch = scratch;
        deltas
    }

    /// Adds a row, or replaces the one with its number.
    pub fn put(&mut self, record: Record, deltas: &mut Vec<Delta>) {
        self.put_hashed(self.key.hash(record.cells()), record, deltas);
    }

    #[inline]
    fn put_hashed(&mut self, hash: u64, record: Record, deltas: &mut Vec<Delta>) {
        let number = record.number();
        let old = self.rows.put(record.clone());
        if self.is_keyed() {
            let is_it = |it: &(u64, Record)| it.0 == hash && it.1.number() == number;
            self.index
                .entry(hash, is_it, |it| it.0)
                .insert((hash, record.clone()));
        }
        if let Some(old) = old {
            self.note(old, true, deltas);
        }
        self.next_number = self.next_number.max(number + 1);
        self.note(record, false, deltas);
    }

    pub fn remove(&mut self, number: i64, deltas: &mut Vec<Delta>) {
        let Some(old) = self.rows.remove(number) else {
            return;
        };
        let hash = self.key.hash(old.cells());
        if let Ok(entry) = self
            .index
            .find_entry(hash, |it| it.0 == hash && it.1.number() == number)
        {
            entry.remove();
        }
        self.note(old, true, deltas);
    }

    #[inline]
    fn note(&mut self, record: Record, is_removal: bool, deltas: &mut Vec<Delta>) {
        let sign = if is_removal { -1 } else { 1 };
        self.footprint = self
            .footprint
            .wrapping_add_signed(sign * record.footprint() as isize);
        self.size = self
            .size
            .wrapping_add_signed(sign * record.bytes().len() as isize);
        if let Some(ages) = &mut self.ages {
            let age = (record.time(), record.number());
            _ = if is_removal {
                ages.remove(&age)
            } else {
                ages.insert(age)
            };
        }
        deltas.push(Delta { record, is_removal });
    }

    /// Removes the rows that are too old at `now`, or too many.
    pub fn evict(&mut self, now: i64) -> Vec<Delta> {
        let Policy {
            retention,
            max_rows,
            ..
        } = self.policy;
        let mut deltas = Vec::new();
        while let Some((time, number)) = self.oldest()
            && (max_rows.is_some_and(|most| self.rows.len() > most)
                || retention.is_some_and(|length| time.saturating_add(length) <= now))
        {
            self.remove(number, &mut deltas);
        }
        deltas
    }

    fn oldest(&self) -> Option<(i64, i64)> {
        match &self.ages {
            Some(ages) => ages.first().copied(),
            None => self.rows.iter().next().map(|it| (it.time(), it.number())),
        }
    }
}

/// Appends `row`, with the old row's value or NULL for each field that is absent.
fn fill_gaps(row: &[u8], old: Option<&Record>, out: &mut Vec<u8>) {
    let mut kept = cells::split(old.map_or(&[], Record::cells));
    for cell in cells::split(row) {
        let kept = kept.next().unwrap_or(NULL_CELL);
        out.extend_from_slice(if cell == ABSENT_CELL { kept } else { cell });
    }
}
