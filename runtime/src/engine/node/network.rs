//! What a node needs of whatever joins it to the others.

use std::ops::ControlFlow;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::engine::Stopper;
use crate::{Error, Result};

/// Channels from every node to every node. Each parcel has its sender's [`Stamp`], and those from
/// one node to another on one channel stay in order.
pub trait Network {
    /// Which node this is, from 0.
    fn node(&self) -> usize;

    fn nodes(&self) -> usize;

    /// Waits for all the other nodes, and refuses any whose credentials differ.
    fn join(&mut self, credentials: &Credentials, stopper: &Stopper) -> Result<()>;

    /// Makes a channel with the next number, or in place of one that is of no more use. Every node
    /// does the same.
    fn open(&mut self, channel: usize);

    fn send(&mut self, channel: usize, to: usize, bytes: Vec<u8>);

    /// Sets this node's stamp, which the one before must precede.
    fn advance(&mut self, channel: usize, stamp: &Stamp);

    fn receive(&mut self, channel: usize) -> Option<Parcel>;

    /// It precedes the stamp of each parcel that has yet to arrive.
    fn frontier(&self, channel: usize) -> Stamp;

    /// Sends and takes in what there is, waiting so long if there is nothing. Only this changes
    /// what has arrived. It breaks once a node has left a run that went well.
    fn exchange(&mut self, patience: Duration) -> Result<ControlFlow<()>>;

    /// Ends the run on every node.
    fn leave(&mut self, failure: Option<&Error>);

    /// All the bytes that this node has put on the network.
    fn sent_bytes(&self) -> u64;
}

pub struct Parcel {
    pub from: usize,
    pub stamp: Stamp,
    pub bytes: Vec<u8>,
}

/// Some counts that never fall, such as watermarks. Each starts at `i64::MIN`.
///
/// The list never ends in that value, so equal stamps have equal lists, and a stamp that precedes
/// another also sorts before it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp(Vec<i64>);

impl Stamp {
    pub fn get(&self, index: usize) -> i64 {
        self.0.get(index).copied().unwrap_or(i64::MIN)
    }

    pub fn raise(&mut self, index: usize, to: i64) {
        if to > self.get(index) {
            self.0.resize(self.0.len().max(index + 1), i64::MIN);
            self.0[index] = to;
        }
    }

    /// Whether none of its counts is greater than the other's.
    pub fn precedes(&self, other: &Self) -> bool {
        (self.0.iter().enumerate()).all(|(index, &count)| count <= other.get(index))
    }

    /// The greatest stamp that precedes all of these, of which there is at least one.
    pub fn meet<'a>(stamps: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut stamps = stamps.into_iter();
        let Self(mut least) = stamps.next().cloned().unwrap_or_default();
        for stamp in stamps {
            for (index, count) in least.iter_mut().enumerate() {
                *count = stamp.get(index).min(*count);
            }
        }
        while least.pop_if(|last| *last == i64::MIN).is_some() {}
        Self(least)
    }
}

/// All that the nodes of one run must have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Credentials {
    pub version: String,
    /// Each with its name. They may hold secrets, so only digests are kept.
    terms: Vec<(String, [u8; 32])>,
}

impl Credentials {
    pub fn new(version: &str) -> Self {
        Self {
            version: version.into(),
            terms: Vec::new(),
        }
    }

    pub fn with_term(mut self, name: &str, value: &[u8]) -> Self {
        self.terms.push((name.into(), Sha256::digest(value).into()));
        self
    }

    /// The name of the first term that only one of the two has.
    pub fn difference<'a>(&'a self, other: &'a Self) -> Option<&'a str> {
        let pairs = std::iter::zip(&self.terms, &other.terms);
        let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        match (self.terms.get(shared), other.terms.get(shared)) {
            (Some(ours), Some(theirs)) if other.terms.contains(ours) => Some(&theirs.0),
            (ours, theirs) => ours.or(theirs).map(|term| term.0.as_str()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stamps_form_a_lattice_that_sorting_respects() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut stamp = || {
            let mut stamp = Stamp::default();
            for index in 0..3 {
                stamp.raise(index, [i64::MIN, 0, 1][random.usize(..3)]);
            }
            stamp
        };
        for _ in 0..1000 {
            let (a, b) = (stamp(), stamp());
            let meet = Stamp::meet([&a, &b]);
            assert!(meet.precedes(&a) && meet.precedes(&b));
            assert_eq!(a.precedes(&b), meet == a);
            assert!(meet <= a && meet <= b);
        }
    }
}
