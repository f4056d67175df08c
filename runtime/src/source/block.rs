//! A run of bytes from one file, cut with no regard for records.

use std::fs::File;
use std::sync::Arc;

use super::input::read_fully_at;
use super::{Bookmark, FileInfo, Rank, Receipt, Slot};
use crate::topic::Parcel;
use crate::{Error, Result};

pub struct Block {
    /// Counts the blocks of the source. The same files are always cut and numbered alike.
    pub number: u64,
    pub file: Arc<FileInfo>,
    pub bookmark: Bookmark,
    pub ending: Ending,
    /// Why the file ends here, if it is a damaged archive. All its whole lines have been given.
    pub fault: Option<String>,
    /// Where it ends, in a shared ring.
    pub receipt: Option<Receipt>,
    /// Where it stands among the blocks of all the nodes, in a cluster.
    pub rank: Option<Rank>,
    /// In a topic, this has its bytes, which are whole records.
    pub parcel: Option<Box<Parcel>>,
    pub(super) len: usize,
    /// Where to fetch it, if it is not in its slot yet.
    pub(super) unread: Option<(Arc<File>, u64)>,
}

/// What comes after a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// More bytes, which may belong to its last record.
    More,
    /// Silence, which ends a record of several lines, but not a line.
    Silence,
    /// Nothing: the file ends, and so does its last line.
    File,
}

impl Block {
    /// One whose bytes are the first `len` of its slot.
    pub fn new(file: Arc<FileInfo>, bookmark: Bookmark, len: usize, ending: Ending) -> Self {
        Self {
            number: 0,
            file,
            bookmark,
            ending,
            fault: None,
            receipt: None,
            parcel: None,
            rank: None,
            len,
            unread: None,
        }
    }

    pub(crate) fn of_parcel(topic: Arc<FileInfo>, parcel: Parcel) -> Self {
        let block = Self::new(
            topic,
            Bookmark::default(),
            parcel.text().len(),
            Ending::More,
        );
        Self {
            parcel: Some(Box::new(parcel)),
            ..block
        }
    }

    /// Makes sure that the block is in `slot`. A file that has shrunk gives a shorter one.
    pub fn fetch(&mut self, slot: &mut Slot<'_>) -> Result<()> {
        if let Some((file, offset)) = self.unread.take() {
            let read = read_fully_at(&file, &mut slot.block()[..self.len], offset);
            self.len = read.map_err(Error::io(self.file.name()))?;
        }
        Ok(())
    }

    pub fn size(&self) -> usize {
        self.len
    }

    pub fn ends_file(&self) -> bool {
        self.ending == Ending::File
    }
}
