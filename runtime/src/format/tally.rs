//! Counts of what a sample showed.

use std::cmp::Reverse;

/// How often each of a few things was seen. Past 32 distinct things, new ones only add to the total.
#[derive(Clone, Debug)]
pub struct Tally<T> {
    /// In order of first appearance, which breaks ties.
    counts: Vec<(T, usize)>,
    total: usize,
}

impl<T> Default for Tally<T> {
    fn default() -> Self {
        Self {
            counts: Vec::new(),
            total: 0,
        }
    }
}

impl<T: Copy + PartialEq> Tally<T> {
    const MAX_DISTINCT: usize = 32;

    pub fn add(&mut self, item: T) {
        self.add_many(item, 1);
    }

    pub fn merge(&mut self, other: &Self) {
        for &(item, times) in &other.counts {
            self.add_many(item, times);
        }
    }

    fn add_many(&mut self, item: T, times: usize) {
        self.total += times;
        if let Some((_, count)) = self.counts.iter_mut().find(|(seen, _)| *seen == item) {
            *count += times;
        } else if self.counts.len() < Self::MAX_DISTINCT {
            self.counts.push((item, times));
        }
    }

    pub fn total(&self) -> usize {
        self.total
    }

    pub fn count(&self, item: T) -> usize {
        let found = self.counts.iter().find(|(seen, _)| *seen == item);
        found.map_or(0, |&(_, count)| count)
    }

    pub fn has(&self, item: T) -> bool {
        self.count(item) > 0
    }

    pub fn commonest(&self) -> Option<T> {
        let top = self.counts.iter().min_by_key(|(_, count)| Reverse(count));
        top.map(|&(item, _)| item)
    }

    /// The commonest first.
    pub fn ranked(&self) -> Vec<T> {
        let mut counts = self.counts.clone();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        counts.into_iter().map(|(item, _)| item).collect()
    }
}

impl<T: Copy + PartialEq> FromIterator<T> for Tally<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut tally = Self::default();
        items.into_iter().for_each(|item| tally.add(item));
        tally
    }
}
