//! The approximate aggregates. Each gives the same answer however its rows are split and merged.

use std::collections::BTreeMap;

use super::digest::digest;
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer, narrow, require};
use crate::value::Value;

/// Counts numbers in buckets whose bounds are within 1/128 of each other: a double's sign, its
/// exponent and the top of its mantissa.
#[derive(Clone, Debug, Default)]
pub struct Histogram {
    buckets: BTreeMap<i32, Bucket>,
}

#[derive(Clone, Copy, Debug)]
struct Bucket {
    count: u64,
    least: f64,
    greatest: f64,
}

impl Histogram {
    const KEPT_BITS: u32 = 7;

    pub fn add(&mut self, number: f64) {
        let magnitude = (number.abs().to_bits() >> (52 - Self::KEPT_BITS)) as i32;
        let key = if number < 0.0 {
            -magnitude - 1
        } else {
            magnitude
        };
        self.add_bucket(
            key,
            Bucket {
                count: 1,
                least: number,
                greatest: number,
            },
        );
    }

    fn add_bucket(&mut self, key: i32, new: Bucket) {
        let bucket = self
            .buckets
            .entry(key)
            .or_insert(Bucket { count: 0, ..new });
        bucket.count = bucket.count.saturating_add(new.count);
        bucket.least = bucket.least.min(new.least);
        bucket.greatest = bucket.greatest.max(new.greatest);
    }

    pub fn merge(&mut self, other: &Self) {
        other
            .buckets
            .iter()
            .for_each(|(key, bucket)| self.add_bucket(*key, *bucket));
    }

    pub fn count(&self) -> u64 {
        let counts = self.buckets.values().map(|bucket| bucket.count);
        counts.fold(0, u64::saturating_add)
    }

    /// About the number that is at `rank`, from 0, in ascending order.
    pub fn at(&self, mut rank: u64) -> f64 {
        for bucket in self.buckets.values() {
            if rank < bucket.count {
                return match rank {
                    0 => bucket.least,
                    _ if bucket.least == bucket.greatest => bucket.least,
                    _ => {
                        bucket.least
                            + (bucket.greatest - bucket.least) * rank as f64
                                / (bucket.count - 1) as f64
                    }
                };
            }
            rank -= bucket.count;
        }
        f64::NAN
    }

    pub fn bytes(&self) -> usize {
        self.buckets.len() * 48
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.list(&self.buckets, |to, (&key, bucket)| {
            to.signed(key.into());
            to.number(bucket.count);
            to.double(bucket.least);
            to.double(bucket.greatest);
        });
    }

    pub fn load(&mut self, from: &mut Reader<'_>) -> Result<()> {
        while from.flag()? {
            let (key, count) = (narrow(from.signed()?)?, from.below(super::MOST_VALUES)?);
            let (least, greatest) = (from.double()?, from.double()?);
            self.add_bucket(
                key,
                Bucket {
                    count,
                    least,
                    greatest,
                },
            );
        }
        Ok(())
    }
}

/// HyperLogLog with 2^14 registers, for a standard error of 0.8%. A small set keeps its hashes.
#[derive(Clone, Debug)]
pub enum Cardinality {
    /// Sorted.
    Hashes(Vec<u64>),
    Registers(Vec<u8>),
}

impl Cardinality {
    const INDEX_BITS: u32 = 14;
    const REGISTERS: usize = 1 << Self::INDEX_BITS;
    const MOST_HASHES: usize = 1024;

    pub fn add(&mut self, value: Value<'_>) {
        self.add_hash(digest([value]));
    }

    fn add_hash(&mut self, hash: u64) {
        match self {
            Self::Registers(registers) => {
                let rank =
                    (hash << Self::INDEX_BITS | 1 << (Self::INDEX_BITS - 1)).leading_zeros() + 1;
                let register = &mut registers[(hash >> (64 - Self::INDEX_BITS)) as usize];
                *register = (*register).max(rank as u8);
            }
            Self::Hashes(hashes) => {
                if let Err(at) = hashes.binary_search(&hash) {
                    hashes.insert(at, hash);
                }
                if hashes.len() > Self::MOST_HASHES {
                    let hashes = std::mem::replace(self, Self::Registers(vec![0; Self::REGISTERS]));
                    self.merge(&hashes);
                }
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        match (&mut *self, other) {
            (_, Self::Hashes(hashes)) => hashes.iter().for_each(|&hash| self.add_hash(hash)),
            (Self::Registers(ours), Self::Registers(theirs)) => {
                ours.iter_mut()
                    .zip(theirs)
                    .for_each(|(ours, theirs)| *ours = (*ours).max(*theirs));
            }
            (Self::Hashes(_), Self::Registers(_)) => {
                let hashes = std::mem::replace(self, other.clone());
                self.merge(&hashes);
            }
        }
    }

    pub fn estimate(&self) -> i64 {
        let registers = match self {
            Self::Hashes(hashes) => return hashes.len() as i64,
            Self::Registers(registers) => registers,
        };
        let size = Self::REGISTERS as f64;
        let empty = registers.iter().filter(|&&rank| rank == 0).count() as f64;
        let by_gaps = size * (size / empty).ln();
        let weights: f64 = registers.iter().map(|&rank| 0.5f64.powi(rank.into())).sum();
        let by_ranks = size * size / (2.0 * std::f64::consts::LN_2 * weights);
        // The harmonic mean is biased while many registers are empty.
        (if by_gaps <= 3.0 * size {
            by_gaps
        } else {
            by_ranks
        })
        .round() as i64
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Hashes(hashes) => hashes.capacity() * 8,
            Self::Registers(registers) => registers.len(),
        }
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.flag(matches!(self, Self::Registers(_)));
        match self {
            Self::Hashes(hashes) => to.list(hashes.iter().copied(), Writer::number),
            Self::Registers(registers) => to.bytes(registers),
        }
    }

    pub fn load(&mut self, from: &mut Reader<'_>) -> Result<()> {
        if from.flag()? {
            let registers = from.bytes()?;
            *self = Self::Registers(registers.into());
            return require(
                registers.len() == Self::REGISTERS,
                "a sketch has the wrong size",
            );
        }
        while from.flag()? {
            self.add_hash(from.number()?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regular_values_are_counted_within_three_percent() {
        type Add = fn(&mut Cardinality, i64);
        let families: [Add; 5] = [
            |sketch, n| sketch.add(Value::Integer(n)),
            |sketch, n| sketch.add(Value::Integer(n << 40)),
            |sketch, n| sketch.add(Value::Double(n as f64 / 4.0)),
            |sketch, n| sketch.add(Value::Timestamp(n * 1_000_000_000)),
            |sketch, n| sketch.add(Value::Text(&format!("/user/{n}/profile"))),
        ];
        for (add, count) in families
            .into_iter()
            .flat_map(|add| [(add, 3000), (add, 200_000)])
        {
            let mut sketch = Cardinality::Hashes(Vec::new());
            (0..count).for_each(|n| add(&mut sketch, n));
            assert!(
                (sketch.estimate() - count).abs() < count * 3 / 100,
                "{} for {count}",
                sketch.estimate()
            );
        }
    }
}
