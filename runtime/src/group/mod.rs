//! Groups: the table that finds them, and the parts of their state that live on the heap.
//!
//! The aggregates themselves are generated code. To the runtime a state is some words, all zero at
//! first, of which its [`StateLayout`] says which own memory.

mod collector;
mod counted;
mod digest;
mod distinct;
mod held;
mod layout;
mod shared;
mod sketch;
mod sort_key;
mod sum;
mod table;

pub use collector::{Collecting, Collector};
pub use held::Held;
pub use layout::{Slot, StateLayout};
pub use shared::SharedGroups;
pub(crate) use sort_key::SortKey;
pub use sum::Sum;
pub(crate) use table::prefetch;
pub use table::{ENTRY_HEADER, Shape, Table, TableView};

/// A group has fewer values than this, so a double holds the rank of each exactly.
const MOST_VALUES: u64 = 1 << 53;
