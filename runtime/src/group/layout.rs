//! What the words of an aggregate's state are, so that it can be freed, saved and loaded.

use serde::{Deserialize, Serialize};
use weir_ir::{Aggregate, Kinds};

use super::{Collecting, Collector, Held, Sum};
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::udx::{Accumulation, Functions};
use crate::value::Cell;

/// A part of a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Slot {
    /// Any bits are safe in it.
    Word,
    Sum,
    /// A [`Held`] of one of these kinds.
    Value(Kinds),
    /// An `Option<Box<Collector>>`, of values of these kinds.
    Collector {
        function: Aggregate,
        kinds: Kinds,
        retracts: bool,
    },
    /// An `Option<Box<Accumulation>>` of the function with this id.
    User(usize),
}

impl Slot {
    fn words(self) -> usize {
        match self {
            Self::Sum => size_of::<Sum>() / 8,
            Self::Value(_) => Cell::SIZE / 8,
            Self::Word | Self::Collector { .. } | Self::User(_) => 1,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateLayout {
    pub words: usize,
    /// Each behind its first word.
    pub slots: Vec<(usize, Slot)>,
    /// The first word of each value that can have text.
    pub held: Vec<usize>,
    pub collectors: Vec<usize>,
    /// Even where rows leave, these are merged.
    pub user: Vec<usize>,
}

impl Extend<Slot> for StateLayout {
    fn extend<I: IntoIterator<Item = Slot>>(&mut self, slots: I) {
        for slot in slots {
            match slot {
                Slot::Value(kinds) if kinds.meets(Kinds::SPANS) => self.held.push(self.words),
                Slot::Collector { .. } => self.collectors.push(self.words),
                Slot::User(_) => self.user.push(self.words),
                _ => {}
            }
            self.slots.push((self.words, slot));
            self.words += slot.words();
        }
    }
}

impl StateLayout {
    pub fn owns_memory(&self) -> bool {
        !(self.held.is_empty() && self.collectors.is_empty() && self.user.is_empty())
    }

    /// Frees what `state` owns, and returns how many bytes that was. The state must then be zeroed
    /// or dropped.
    ///
    /// # Safety
    /// `state` has this layout, and only its own kernels, and `load`, have written to it.
    pub(crate) unsafe fn release(&self, state: &mut [u64]) -> usize {
        let mut freed = 0;
        for &word in &self.held {
            // SAFETY: the caller's promise.
            let held: &mut Held = unsafe { part_mut(state, word) };
            freed += held.replace(Default::default()).unsigned_abs();
        }
        for &word in &self.collectors {
            // SAFETY: the caller's promise.
            let slot: &mut Option<Box<Collector>> = unsafe { part_mut(state, word) };
            freed += slot.take().map_or(0, |collector| collector.bytes());
        }
        for &word in &self.user {
            // SAFETY: the caller's promise.
            let slot: &mut Option<Box<Accumulation>> = unsafe { part_mut(state, word) };
            freed += slot.take().map_or(0, |_| Accumulation::BYTES);
        }
        freed
    }

    /// # Safety
    /// As for [`Self::release`].
    #[inline]
    pub(crate) unsafe fn save(&self, state: &[u64], functions: &Functions, to: &mut Writer<'_>) {
        for &(word, slot) in &self.slots {
            match slot {
                Slot::Word => to.number(state[word]),
                // SAFETY: the caller's promise.
                Slot::Sum => unsafe { part::<Sum>(state, word) }.save(to),
                // SAFETY: the same.
                Slot::Value(_) => to.value(unsafe { part::<Held>(state, word) }.value()),
                Slot::Collector { .. } => {
                    // SAFETY: the same.
                    let slot: &Option<Box<Collector>> = unsafe { part(state, word) };
                    to.option(slot.as_deref(), |to, collector| collector.save(to));
                }
                Slot::User(id) => {
                    // SAFETY: the same.
                    let slot: &Option<Box<Accumulation>> = unsafe { part(state, word) };
                    to.option(slot.as_deref(), |to, it| {
                        it.save(&functions.get(id).function, to)
                    });
                }
            }
        }
    }

    /// Fills a state, and returns how many bytes it has come to own. After an error it can still
    /// be released.
    ///
    /// # Safety
    /// `state` has this layout, and is all zeros.
    pub(crate) unsafe fn load(
        &self,
        state: &mut [u64],
        functions: &Functions,
        from: &mut Reader<'_>,
    ) -> Result<usize> {
        let mut owned = 0;
        for &(word, slot) in &self.slots {
            match slot {
                Slot::Word => state[word] = from.number()?,
                // SAFETY: the caller's promise.
                Slot::Sum => *unsafe { part_mut(state, word) } = Sum::load(from)?,
                Slot::Value(kinds) => {
                    // SAFETY: the same.
                    let held: &mut Held = unsafe { part_mut(state, word) };
                    owned += held.replace(from.value(kinds)?).unsigned_abs();
                }
                Slot::Collector {
                    function,
                    kinds,
                    retracts,
                } if from.flag()? => {
                    let collecting = Collecting {
                        function,
                        retracts,
                        enters: true,
                    };
                    let collector = Collector::load(collecting, kinds, from)?;
                    owned += collector.bytes();
                    // SAFETY: the same.
                    *unsafe { part_mut(state, word) } = Some(Box::new(collector));
                }
                Slot::User(id) if from.flag()? => {
                    let accumulation = functions.get(id).load(from)?;
                    owned += Accumulation::BYTES;
                    // SAFETY: the same.
                    *unsafe { part_mut(state, word) } = Some(Box::new(accumulation));
                }
                Slot::Collector { .. } | Slot::User(_) => {}
            }
        }
        Ok(owned)
    }
}

/// # Safety
/// The state has a `T` at `word`.
#[inline]
unsafe fn part<T>(state: &[u64], word: usize) -> &T {
    // SAFETY: the caller's promise.
    unsafe { &*state[word..][..size_of::<T>() / 8].as_ptr().cast() }
}

/// # Safety
/// The same.
#[inline]
unsafe fn part_mut<T>(state: &mut [u64], word: usize) -> &mut T {
    // SAFETY: the caller's promise.
    unsafe { &mut *state[word..][..size_of::<T>() / 8].as_mut_ptr().cast() }
}
