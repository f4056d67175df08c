//! A loaded lookup, as kernels see it: its rows, sorted into buckets by key.
//!
//! A kernel goes straight from a bucket to its rows, and compares the keys there. Where the key is
//! one integer that leaves few gaps, as ids do, it is its own bucket: then no two keys share one,
//! and neighbours share the cache. Such keys need no comparing, so those whose rows are otherwise
//! equal, as when many customers have a few regions, can share one row.

use foldhash::HashMap;
use weir_ir::Kind;

use crate::row::{Batch, Header, Row};
use crate::value::Cell;

/// More buckets make a second key in one, and the mispredicted branch that it costs, less likely.
const BUCKETS_PER_ROW: usize = 4;

/// Rows are shared if on average so many keys have each.
const KEYS_PER_SHARED_ROW: usize = 8;

#[repr(C)]
pub struct LookupTable {
    /// Not zero if a bucket is the key's bits less `least_key`, and not the low bits of its hash.
    pub is_dense: u64,
    pub least_key: u64,
    /// The number of buckets, less one. Unless they are dense, it is a mask.
    pub last_bucket: u64,
    /// The addresses at which a bucket's rows start and end are at this, plus the bucket shifted
    /// left by `shift`. Unless rows are shared, one bucket's end is the next one's start.
    pub bounds: *const u64,
    pub shift: u64,
    owned: (Vec<u64>, Batch),
}

// SAFETY: the addresses lead into what it owns, and nothing writes through them.
unsafe impl Send for LookupTable {}
// SAFETY: as above.
unsafe impl Sync for LookupTable {}

impl LookupTable {
    /// `batches` hold the rows of a port with so many `keys`. Those of one key keep their order.
    pub(crate) fn new(batches: &[Batch], keys: usize) -> Self {
        // NULL equals nothing.
        let has_keys = |row: &Row<'_>| (1..=keys).all(|key| !row.get(key).is_null());
        let mut rows: Vec<_> = batches
            .iter()
            .flat_map(Batch::rows)
            .filter(has_keys)
            .map(|row| (0, row))
            .collect();
        let most_buckets = (rows.len() * BUCKETS_PER_ROW).next_power_of_two() as u64;
        let dense = dense_range(&rows, keys).filter(|range| range.1 < most_buckets);
        let (least_key, last_bucket) =
            dense.unwrap_or((0, if keys == 0 { 0 } else { most_buckets - 1 }));
        for (bucket, row) in &mut rows {
            *bucket = match dense {
                Some(_) => row.cell(1).bits.wrapping_sub(least_key),
                None => row.cell(0).bits & last_bucket,
            };
        }
        rows.sort_by_key(|pair| pair.0);

        let (mut sorted, mut bounds) = (
            Batch::default(),
            Vec::with_capacity(last_bucket as usize + 2),
        );
        sorted.reserve(batches.iter().map(Batch::size).sum());
        let end = |sorted: &Batch| sorted.address() as u64 + sorted.size() as u64;
        for (bucket, row) in rows {
            bounds.resize(bucket as usize + 1, end(&sorted));
            sorted.push(row);
        }
        bounds.resize(last_bucket as usize + 2, end(&sorted));
        let shared = dense.and_then(|_| share_rows(&sorted, &bounds));
        let shift = 3 + u64::from(shared.is_some());
        let bounds = shared.unwrap_or(bounds);
        Self {
            shift,
            is_dense: dense.is_some().into(),
            least_key,
            last_bucket,
            bounds: bounds.as_ptr(),
            owned: (bounds, sorted),
        }
    }

    pub(crate) fn rows(&self) -> &Batch {
        &self.owned.1
    }

    pub(crate) fn bytes(&self) -> usize {
        8 * self.owned.0.len() + self.owned.1.size()
    }
}

/// For dense keys: two bounds for each bucket, those of the first that holds the same. `None` if
/// too few do, or one has several rows.
fn share_rows(rows: &Batch, bounds: &[u64]) -> Option<Vec<u64>> {
    const AFTER_KEY: usize = Header::SIZE + 2 * Cell::SIZE;
    let mut firsts = HashMap::default();
    let mut shared = Vec::with_capacity(2 * bounds.len());
    for &[start, end] in bounds.array_windows() {
        let row = (start != end).then(|| {
            rows.row_at((start - rows.address() as u64) as usize)
                .bytes()
        });
        if row.is_some_and(|row| row.len() as u64 != end - start)
            || firsts.len() * KEYS_PER_SHARED_ROW > bounds.len()
        {
            return None;
        }
        shared.extend(
            *firsts
                .entry(row.map(|row| &row[AFTER_KEY..]))
                .or_insert([start, end]),
        );
    }
    Some(shared)
}

/// If the key is one integer in every row: the least, and how far the greatest is from it.
fn dense_range(rows: &[(u64, Row<'_>)], keys: usize) -> Option<(u64, u64)> {
    let is_integer = |(_, row): &(u64, Row<'_>)| row.cell(1).tag == Kind::Integer as u32;
    let integers = (keys == 1 && rows.iter().all(is_integer))
        .then(|| rows.iter().map(|(_, row)| row.cell(1).bits as i64))?;
    let (least, greatest) = (integers.clone().min()?, integers.max()?);
    Some((least as u64, greatest.abs_diff(least)))
}
