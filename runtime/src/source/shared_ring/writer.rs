//! The side of a ring that a host publishes into.

use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Release};

use super::{
    HEADER_BYTES, IS_CLOSED, POLL, PREAMBLE, READ, RingFile, SMALLEST_CAPACITY, Side, WRITTEN,
};
use crate::source::LONGEST_RECORD;
use crate::{Error, Result};

/// Publishes records into a ring in a file, for `weir` in another process to read as a source.
///
/// While the ring has room, publishing makes no system call. Dropping the writer leaves the reader
/// waiting for the next one; [`close`](Self::close) ends its input.
pub struct RingWriter {
    ring: RingFile,
    name: String,
    written: u64,
    /// The reader's count when it was last looked at.
    read: u64,
}

impl RingWriter {
    /// Opens the ring at `path` and goes on after its last record, or makes one that holds at least
    /// `capacity` bytes. A ring that exists keeps its size.
    ///
    /// Each reader is given `header` before its first record: that of CSV, say, or nothing.
    pub fn open(path: impl AsRef<Path>, capacity: usize, header: &str) -> Result<Self> {
        let (path, mut preamble) = (path.as_ref(), header.as_bytes().to_vec());
        let name = path.display().to_string();
        preamble.extend((!header.is_empty() && !header.ends_with('\n')).then_some(b'\n'));
        let most = HEADER_BYTES - PREAMBLE;
        if preamble.len() > most {
            return Err(Error::Limit(format!(
                "a ring's header is at most {most} bytes"
            )));
        }
        if capacity as u64 > 1 << 40 {
            return Err(Error::Limit("a ring holds at most 1 TiB".into()));
        }
        if !path.exists() {
            let capacity = capacity.max(SMALLEST_CAPACITY).next_power_of_two();
            RingFile::create(path, capacity, &preamble).map_err(Error::io(&name))?;
        }
        let ring = RingFile::open(path, Side::Writer).map_err(Error::io(&name))?;
        if ring.preamble != preamble {
            return Err(Error::Usage(format!(
                "the ring {name} was made with another header"
            )));
        }
        ring.word(IS_CLOSED).store(0, Release);
        let [written, read] = [WRITTEN, READ].map(|count| ring.word(count).load(Acquire));
        ring.check_counts(read, written).map_err(Error::io(&name))?;
        Ok(Self {
            ring,
            name,
            written,
            read,
        })
    }

    /// Publishes one record, or several lines, if there is room. A missing line ending is added.
    #[inline]
    pub fn try_publish(&mut self, record: &[u8]) -> Result<bool> {
        let ending: &[u8] = if record.ends_with(b"\n") { b"" } else { b"\n" };
        let size = (record.len() + ending.len()) as u64;
        if size > self.longest_record() {
            return Err(self.too_long(size));
        }
        if size > self.room() {
            let read = self.ring.word(READ).load(Acquire);
            self.ring
                .check_counts(read, self.written)
                .map_err(Error::io(&self.name))?;
            self.read = read;
            if size > self.room() {
                return Ok(false);
            }
        }
        self.append(record);
        self.append(ending);
        self.ring.word(WRITTEN).store(self.written, Release);
        Ok(true)
    }

    /// As [`try_publish`](Self::try_publish), but waits for a reader to make room.
    #[inline]
    pub fn publish(&mut self, record: &[u8]) -> Result<()> {
        while !self.try_publish(record)? {
            std::thread::sleep(POLL / 10);
        }
        Ok(())
    }

    /// Ends the input of the reader, once that has read every record.
    pub fn close(self) {
        self.ring.word(IS_CLOSED).store(1, Release);
    }

    /// The reader may keep half of the ring for a record that it has not seen the end of.
    #[inline]
    fn longest_record(&self) -> u64 {
        (self.ring.capacity / 2).min(LONGEST_RECORD as u64)
    }

    #[cold]
    fn too_long(&self, size: u64) -> Error {
        let (name, most) = (&self.name, self.longest_record());
        Error::Limit(format!(
            "a record of {size} bytes is too long for the ring {name}, which takes {most}"
        ))
    }

    #[inline]
    fn room(&self) -> u64 {
        self.ring.capacity - (self.written - self.read)
    }

    #[inline]
    fn append(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (offset, room) = self.ring.place(self.written);
            let (piece, rest) = bytes.split_at(room.min(bytes.len()));
            // SAFETY: `place` gives a range inside the mapping, into which no reference leads.
            unsafe {
                let to = self.ring.map.as_mut_ptr().add(offset);
                to.copy_from_nonoverlapping(piece.as_ptr(), piece.len());
            }
            self.written += piece.len() as u64;
            bytes = rest;
        }
    }
}
