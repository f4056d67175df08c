//! Groups: the table that finds them, and the parts of their state that live on the heap.
//!
//! The aggregates themselves are generated code. To the runtime a state is some words, all zero at
//! first, of which its [`StateLayout`] says which own memory.

mod collector;
mod counted;
mod distinct;
mod held;
mod shared;
mod sketch;
mod sum;
mod table;

pub use collector::{Collecting, Collector};
pub use held::Held;
pub use shared::SharedGroups;
pub use sum::Sum;
pub(crate) use table::prefetch;
pub use table::{ENTRY_HEADER, Shape, Table, TableView};

use crate::udx::Accumulation;

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct StateLayout {
    pub words: usize,
    /// The first word of each [`Held`].
    pub held: Vec<usize>,
    /// The word of each `Option<Box<Collector>>`.
    pub collectors: Vec<usize>,
    /// The word of each `Option<Box<Accumulation>>`. Even where rows leave, these are merged.
    pub user: Vec<usize>,
}

impl StateLayout {
    pub fn owns_memory(&self) -> bool {
        !(self.held.is_empty() && self.collectors.is_empty() && self.user.is_empty())
    }

    /// Frees what `state` owns, and returns how many bytes that was. The state must then be zeroed
    /// or dropped.
    ///
    /// # Safety
    /// `state` has this layout, and only its own kernels have written to it.
    pub(crate) unsafe fn release(&self, state: &mut [u64]) -> usize {
        let mut freed = 0;
        for &word in &self.held {
            // SAFETY: the caller's promise.
            let held = unsafe { &mut *state[word..word + 2].as_mut_ptr().cast::<Held>() };
            freed += held.replace(Default::default()).unsigned_abs();
        }
        for &word in &self.collectors {
            // SAFETY: the caller's promise.
            let slot = unsafe { &mut *(&raw mut state[word]).cast::<Option<Box<Collector>>>() };
            freed += slot.take().map_or(0, |collector| collector.bytes());
        }
        for &word in &self.user {
            // SAFETY: the caller's promise.
            let slot = unsafe { &mut *(&raw mut state[word]).cast::<Option<Box<Accumulation>>>() };
            freed += slot.take().map_or(0, |_| Accumulation::BYTES);
        }
        freed
    }
}
