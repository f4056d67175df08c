//! The side of a ring that a query reads.

use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::{IS_CLOSED, READ, RingFile, Side, WRITTEN, corrupt};

/// Gives the preamble, and then the records. Reading frees no room: a [`Receipt`] does.
pub struct RingReader {
    start: Receipt,
    preamble: io::Cursor<Vec<u8>>,
    /// The count of the next byte to give.
    next: u64,
}

/// A place in what a reader has given.
#[derive(Clone)]
pub struct Receipt {
    ring: Arc<RingFile>,
    /// The ring's count there. Inside the preamble it is lower than the reader began with.
    count: i64,
}

impl RingReader {
    pub fn open(path: &Path) -> io::Result<Self> {
        let ring = Arc::new(RingFile::open(path, Side::Reader)?);
        let next = ring.word(READ).load(Acquire);
        Ok(Self {
            preamble: io::Cursor::new(ring.preamble.clone()),
            next,
            start: Receipt {
                count: (next as i64).wrapping_sub(ring.preamble.len() as i64),
                ring,
            },
        })
    }

    /// The place of the first byte that this gives.
    pub fn start(&self) -> Receipt {
        self.start.clone()
    }
}

impl Read for RingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let len @ 1.. = self.preamble.read(buffer)? {
            return Ok(len);
        }
        let ring = &self.start.ring;
        // Touching the mapping of a file that has been cut short would kill the process.
        ring.check_size(ring.file.metadata()?.len())?;
        let [is_closed, written] = [IS_CLOSED, WRITTEN].map(|word| ring.word(word).load(Acquire));
        ring.check_counts(self.next, written)?;
        ring.check_counts(ring.word(READ).load(Acquire), written)?;
        let (offset, room) = ring.place(self.next);
        let len = ((written - self.next) as usize).min(room).min(buffer.len());
        if len == 0 && is_closed == 0 {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        ring.file.read_exact_at(&mut buffer[..len], offset as u64)?;
        self.next += len as u64;
        if self.next == written && buffer[..len].last().is_some_and(|&last| last != b'\n') {
            return Err(corrupt("its last record has no end"));
        }
        Ok(len)
    }
}

impl Receipt {
    pub fn advance(&mut self, bytes: usize) {
        self.count = self.count.wrapping_add(bytes as i64);
    }

    /// Moves back to the start of a record of which `bytes` have been given. The writer is always
    /// left half of the ring, or an unclosed quote would stop it for ever.
    pub fn keeping(mut self, bytes: usize) -> Self {
        self.count = self
            .count
            .wrapping_sub((bytes as u64).min(self.ring.capacity / 2) as i64);
        self
    }

    /// Frees all that comes before this place.
    pub fn redeem(self) -> io::Result<()> {
        self.ring.check_size(self.ring.file.metadata()?.len())?;
        self.ring
            .word(READ)
            .fetch_max(self.count.max(0) as u64, Release);
        Ok(())
    }
}
