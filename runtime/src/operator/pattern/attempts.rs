//! The ways in which a pattern may yet match, in order of preference.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::automaton::{Label, NodeId};
use super::history::RowNumber;
use crate::operator::states::StateId;

/// One way through the pattern. Its future depends only on its node and its words.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub node: NodeId,
    pub start: RowNumber,
    /// The latest start among the less preferred attempts with the same future, which it stands for.
    pub latest_start: RowNumber,
    /// Its last run of rows in the [`Trail`].
    pub run: Option<RunId>,
    /// Where it passed an [`Action::Restart`](weir_ir::Action::Restart).
    pub restart: Option<RowNumber>,
    /// Its aggregates, if conditions read any.
    pub totals: Option<StateId>,
}

impl Attempt {
    /// One that begins at `start`, and is at no node yet.
    pub fn new(start: RowNumber) -> Self {
        Self {
            node: 0,
            start,
            latest_start: start,
            run: None,
            restart: None,
            totals: None,
        }
    }
}

#[derive(Default)]
pub struct Attempts {
    pub list: Vec<Attempt>,
    /// The same number for each attempt.
    words: Vec<u64>,
}

impl Attempts {
    #[inline]
    pub fn iter(&self, width: usize) -> impl Iterator<Item = (Attempt, &[u64])> {
        let words = move |index: usize| &self.words[index * width..][..width];
        (self.list.iter().enumerate()).map(move |(index, attempt)| (*attempt, words(index)))
    }

    pub fn retain(&mut self, stays: impl Fn(&Attempt) -> bool) {
        let (width, mut kept) = (self.words.len() / self.list.len().max(1), 0);
        for index in 0..self.list.len() {
            if stays(&self.list[index]) {
                self.list[kept] = self.list[index];
                self.words
                    .copy_within(index * width..(index + 1) * width, kept * width);
                kept += 1;
            }
        }
        self.list.truncate(kept);
        self.words.truncate(kept * width);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.list.clear();
        self.words.clear();
    }

    pub fn bytes(&self) -> usize {
        self.list.capacity() * size_of::<Attempt>() + self.words.capacity() * 8
    }
}

/// Gathers attempts, keeping only the most preferred of those that have the same future.
#[derive(Default)]
pub struct Gathering {
    attempts: Attempts,
    /// Indexes of attempts. It is empty while they are few.
    index: HashTable<usize>,
    hasher: RandomState,
}

impl Gathering {
    /// So many attempts are quicker to look through than to hash.
    const FEW: usize = 8;

    #[inline]
    pub fn push(&mut self, attempt: Attempt, words: &[u64]) {
        let Attempts { list, words: all } = &mut self.attempts;
        let future = |index: usize| (list[index].node, &all[index * words.len()..][..words.len()]);
        let is_alike =
            |&index: &usize| list[index].node == attempt.node && future(index).1.iter().eq(words);
        let alike = if list.len() < Self::FEW {
            (0..list.len()).find(is_alike)
        } else {
            let hash = |&index: &usize| self.hasher.hash_one(future(index));
            for index in self.index.len()..list.len() {
                self.index.insert_unique(hash(&index), index, hash);
            }
            match self
                .index
                .entry(self.hasher.hash_one((attempt.node, words)), is_alike, hash)
            {
                Entry::Occupied(entry) => Some(*entry.get()),
                Entry::Vacant(entry) => {
                    entry.insert(list.len());
                    None
                }
            }
        };
        match alike {
            Some(index) => {
                list[index].latest_start = list[index].latest_start.max(attempt.latest_start)
            }
            None => {
                list.push(attempt);
                all.extend(words.iter().copied());
            }
        }
    }

    /// Moves what has been gathered to the end of `attempts`.
    #[inline]
    pub fn pour_into(&mut self, attempts: &mut Attempts) {
        attempts.list.append(&mut self.attempts.list);
        attempts.words.append(&mut self.attempts.words);
        self.index.clear();
    }
}

pub type RunId = u32;

/// What the attempts took their rows as: a tree of runs of rows with one label, shared among them.
#[derive(Default)]
pub struct Trail(Vec<Run>);

struct Run {
    before: Option<RunId>,
    first: RowNumber,
    label: Label,
}

impl Trail {
    /// The last run of an attempt once it has taken `row`.
    #[inline]
    pub fn extend(&mut self, last: Option<RunId>, row: RowNumber, label: Label) -> RunId {
        last.filter(|&last| self.0[last as usize].label == label)
            .unwrap_or_else(|| {
                self.0.push(Run {
                    before: last,
                    first: row,
                    label,
                });
                self.0.len() as RunId - 1
            })
    }

    /// Makes `labels` the label of each row of an attempt that has come as far as `end`.
    pub fn read(&self, mut last: Option<RunId>, mut end: RowNumber, labels: &mut Vec<Label>) {
        labels.clear();
        while let Some(run) = last.map(|id| &self.0[id as usize]) {
            labels.extend((run.first..end).map(|_| run.label));
            (last, end) = (run.before, run.first);
        }
        labels.reverse();
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn bytes(&self) -> usize {
        self.0.capacity() * size_of::<Run>()
    }
}
