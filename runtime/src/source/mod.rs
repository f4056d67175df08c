//! From files and pipes to chunks of whole records.
//!
//! A [`Reader`] hands out numbered blocks of a source, which workers fetch into the [`Ring`] in
//! parallel. Each block then passes, in order, through the [`Framer`], which joins it to what was
//! left of its file's block before. So no boundary is ever guessed.
//!
//! The blocks are those of a `Sequence` of inputs, of what a host has [`Pushed`], or of the files
//! that a [`Tracker`] follows through rotation.

mod adapt;
mod block;
mod bookmark;
mod chunk;
mod cutter;
mod framer;
mod gauge;
mod inlet;
mod input;
mod listing;
mod open;
mod portion;
mod reader;
mod ring;
mod rotation;
mod sample;
mod sections;
mod sequence;
mod shared_ring;
mod stream;
#[cfg(test)]
mod tests;
mod track;

pub(crate) use adapt::flatten_json;
pub use block::{Block, Ending};
pub use bookmark::Bookmark;
pub use chunk::{Chunk, FileInfo};
pub use cutter::Cutter;
pub use framer::{Framed, Framer, LONGEST_RECORD};
pub use gauge::Gauge;
pub use inlet::{Inlet, Pushed};
pub use input::Input;
pub use portion::{Piece, Portion, Rank, Remainder};
pub use reader::{Blocks, Next, Reader, Wait};
pub use ring::{Ring, Slot};
pub(crate) use rotation::oldest_first;
pub use sample::{Sample, search};
pub use shared_ring::{Receipt, RingWriter};
pub(crate) use stream::wait_readable;
pub use track::{Found, Handover, Selection, Stretch, Tracker};
