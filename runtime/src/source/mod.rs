//! From files and pipes to chunks of whole records.
//!
//! A [`Reader`] hands out numbered blocks of a source, which workers fetch into the [`Ring`] in
//! parallel. Each block then passes, in order, through the [`Framer`], which joins it to what was
//! left of the block before. So no boundary is ever guessed.

mod adapt;
mod chunk;
mod framer;
mod inlet;
mod input;
mod listing;
mod reader;
mod ring;
mod rotation;
mod sample;
mod sections;
mod shared_ring;
mod stream;
#[cfg(test)]
mod tests;

pub use chunk::{Chunk, FileInfo};
pub use framer::{Framed, Framer, LONGEST_RECORD};
pub use inlet::Inlet;
pub use input::Input;
pub use reader::{Block, Next, Reader};
pub use ring::{Ring, Slot};
pub use sample::{Sample, search};
pub(crate) use shared_ring::POLL as RING_POLL;
pub use shared_ring::{Receipt, RingWriter};
pub(crate) use stream::wait_readable;
