//! Keys in order of a time that each was last given.
//!
//! The times never fall, so a queue does what would otherwise take a heap. A key that is taken out
//! leaves its entry behind, stale, since reaching for that would miss the cache.

use std::collections::VecDeque;

use crate::operator::key_map::KeyId;

#[derive(Default)]
pub struct Timeline {
    /// The first is never stale, and most of them are not for long.
    entries: VecDeque<Entry>,
    /// By key: how often it has been taken out. An entry with another count is stale.
    removals: Vec<u32>,
    keys: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    time: i64,
    id: KeyId,
    removals: u32,
}

impl Entry {
    #[inline]
    fn is_current(self, removals: &[u32]) -> bool {
        removals[self.id as usize] == self.removals
    }
}

impl Timeline {
    /// Stale entries are swept out once there are so many entries for each key.
    const MOST_PER_KEY: usize = 4;

    /// The key whose time is earliest.
    #[inline]
    pub fn first(&self) -> Option<(KeyId, i64)> {
        self.entries.front().map(|entry| (entry.id, entry.time))
    }

    /// The keys whose times are before `time`.
    pub fn before(&self, time: i64) -> impl Iterator<Item = KeyId> {
        let due = self
            .entries
            .iter()
            .take_while(move |entry| entry.time < time);
        (due.filter(|entry| entry.is_current(&self.removals))).map(|entry| entry.id)
    }

    /// Each key with its time, from the earliest.
    pub fn iter(&self) -> impl Iterator<Item = (KeyId, i64)> {
        let current = self
            .entries
            .iter()
            .filter(|it| it.is_current(&self.removals));
        current.map(|entry| (entry.id, entry.time))
    }

    /// Puts last a key that is not on the line.
    #[inline]
    pub fn push(&mut self, id: KeyId, time: i64) {
        if self.removals.len() <= id as usize {
            self.removals.resize(id as usize + 1, 0);
        }
        self.keys += 1;
        if self.entries.len() > Self::MOST_PER_KEY * self.keys.max(64) {
            self.entries.retain(|it| it.is_current(&self.removals));
        }
        let removals = self.removals[id as usize];
        self.entries.push_back(Entry { time, id, removals });
    }

    /// Takes out a key that is on the line.
    #[inline]
    pub fn remove(&mut self, id: KeyId) {
        let removals = &mut self.removals[id as usize];
        *removals = removals.wrapping_add(1);
        self.keys -= 1;
        let is_stale = |entry: &mut Entry| !entry.is_current(&self.removals);
        while self.entries.pop_front_if(is_stale).is_some() {}
    }

    pub fn bytes(&self) -> usize {
        self.entries.capacity() * size_of::<Entry>() + self.removals.len() * size_of::<u32>()
    }
}
