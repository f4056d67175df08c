//! Keys in order of a time that each was last given.
//!
//! The times never fall, so a linked list does what would otherwise take a heap.

use crate::group::prefetch;
use crate::operator::key_map::KeyId;

/// A ring. Link 0 is its two ends, and link `id + 1` is that of a key.
pub struct Timeline {
    links: Vec<Link>,
}

#[derive(Clone, Copy, Default)]
struct Link {
    earlier: u32,
    later: u32,
    time: i64,
}

impl Timeline {
    pub fn new() -> Self {
        Self {
            links: vec![Link::default()],
        }
    }

    /// The key whose time is earliest.
    #[inline]
    pub fn first(&self) -> Option<(KeyId, i64)> {
        let at = self.links[0].later;
        Some((at.checked_sub(1)?, self.links[at as usize].time))
    }

    /// The keys whose times are before `time`.
    pub fn before(&self, time: i64) -> impl Iterator<Item = KeyId> {
        self.iter()
            .map_while(move |(id, own)| (own < time).then_some(id))
    }

    /// Each key with its time, from the earliest.
    pub fn iter(&self) -> impl Iterator<Item = (KeyId, i64)> {
        let later = |&at: &u32| Some(self.links[at as usize].later);
        let places = std::iter::successors(later(&0), later);
        places.map_while(|at| Some((at.checked_sub(1)?, self.links[at as usize].time)))
    }

    /// Starts to fetch what moving a key on the line will need.
    #[inline]
    pub fn prefetch(&self, id: KeyId) {
        prefetch(bytemuck::cast_ref(&self.links[id as usize + 1].time));
    }

    /// Puts last a key that is not on the line.
    #[inline]
    pub fn push(&mut self, id: KeyId, time: i64) {
        let at = id + 1;
        if self.links.len() <= at as usize {
            self.links.resize(at as usize + 1, Link::default());
        }
        let earlier = std::mem::replace(&mut self.links[0].earlier, at);
        self.links[earlier as usize].later = at;
        self.links[at as usize] = Link {
            earlier,
            later: 0,
            time,
        };
    }

    /// Takes out a key that is on the line.
    #[inline]
    pub fn remove(&mut self, id: KeyId) {
        let Link { earlier, later, .. } = self.links[id as usize + 1];
        self.links[earlier as usize].later = later;
        self.links[later as usize].earlier = earlier;
    }

    pub fn bytes(&self) -> usize {
        self.links.len() * size_of::<Link>()
    }
}
