//! A stored row, and the changes that are made of such rows.

use std::sync::Arc;

/// A row's number, the time when it got its values, and their cells. It is never altered, so
/// tables, snapshots and subscribers share it.
#[derive(Clone)]
pub struct Record(Arc<[u8]>);

const HEADER: usize = 16;
/// A guess at what the allocator, the table and its index spend on a row.
const OVERHEAD: usize = 64;

impl Record {
    /// `fill` appends the cells.
    #[inline]
    pub fn new(
        number: i64,
        time: i64,
        scratch: &mut Vec<u8>,
        fill: impl FnOnce(&mut Vec<u8>),
    ) -> Self {
        scratch.clear();
        scratch.extend(number.to_le_bytes());
        scratch.extend(time.to_le_bytes());
        fill(scratch);
        Self(scratch.as_slice().into())
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        (bytes.len() >= HEADER).then(|| Self(bytes.into()))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[inline]
    pub fn number(&self) -> i64 {
        self.word(0)
    }

    #[inline]
    pub fn time(&self) -> i64 {
        self.word(1)
    }

    #[inline]
    pub fn cells(&self) -> &[u8] {
        &self.0[HEADER..]
    }

    pub fn footprint(&self) -> usize {
        self.0.len() + OVERHEAD
    }

    #[inline]
    fn word(&self, index: usize) -> i64 {
        i64::from_le_bytes(self.0.as_chunks().0[index])
    }
}

/// A row that comes or goes. An update is a removal, and then an addition with the same number.
pub struct Delta {
    pub record: Record,
    pub is_removal: bool,
}

/// What one request, or one eviction, did to one table.
pub struct Commit {
    pub table: usize,
    pub time: i64,
    pub deltas: Vec<Delta>,
    /// The memory that it keeps alive.
    pub footprint: usize,
}

impl Commit {
    pub fn new(table: usize, time: i64, deltas: Vec<Delta>) -> Self {
        Self {
            table,
            time,
            footprint: deltas.iter().map(|delta| delta.record.footprint()).sum(),
            deltas,
        }
    }
}
