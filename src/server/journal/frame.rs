//! A journal's file is a signature and then frames, each of which is there whole or not at all.
//!
//! | Bytes | A frame holds |
//! |---|---|
//! | 8 | the length of its entries |
//! | 4 | their CRC-32 |
//! | 4 | the CRC-32 of the twelve bytes above |
//! | | the [entries](super::entry) |

use std::fs::File;
use std::io::{self, BufReader, Read, Write};

pub const MAGIC: &[u8; 12] = b"weir tables\n";
pub const VERSION: u32 = 1;
const HEADER: usize = 16;

/// A frame that is being filled.
pub struct Frame {
    /// Room for the header, and then the entries.
    pub(super) bytes: Vec<u8>,
}

impl Default for Frame {
    fn default() -> Self {
        Self {
            bytes: vec![0; HEADER],
        }
    }
}

impl Frame {
    /// That of its entries.
    pub fn len(&self) -> usize {
        self.bytes.len() - HEADER
    }

    /// Writes the frame, and empties it. Returns the bytes written.
    pub fn write_to(&mut self, file: &mut File) -> io::Result<u64> {
        let (header, entries) = self.bytes.split_at_mut(HEADER);
        header[..8].copy_from_slice(&(entries.len() as u64).to_le_bytes());
        header[8..12].copy_from_slice(&crc32fast::hash(entries).to_le_bytes());
        let seal = crc32fast::hash(&header[..12]);
        header[12..].copy_from_slice(&seal.to_le_bytes());
        file.write_all(&self.bytes)?;
        let written = self.bytes.len() as u64;
        self.bytes.truncate(HEADER);
        self.bytes.shrink_to(16 << 20);
        Ok(written)
    }
}

pub enum Next<'a> {
    Frame(&'a [u8]),
    End,
    /// The file ends with what a crash can leave of a write that was never acknowledged.
    Torn,
    Damaged,
}

pub struct Frames {
    file: BufReader<File>,
    len: u64,
    /// The end of the last sound frame.
    pub offset: u64,
    entries: Vec<u8>,
}

impl Frames {
    pub fn open(file: File) -> io::Result<Self> {
        let (len, mut file) = (file.metadata()?.len(), BufReader::new(file));
        let (mut magic, mut version) = ([0; MAGIC.len()], [0; 4]);
        let is_whole = file
            .read_exact(&mut magic)
            .and_then(|()| file.read_exact(&mut version));
        if is_whole.is_err() || magic != *MAGIC {
            return Err(io::Error::other("this is not a file of weir's tables"));
        }
        if u32::from_le_bytes(version) != VERSION {
            return Err(io::Error::other("a later release of weir wrote this"));
        }
        let (offset, entries) = ((magic.len() + version.len()) as u64, Vec::new());
        Ok(Self {
            file,
            len,
            offset,
            entries,
        })
    }

    pub fn next(&mut self) -> io::Result<Next<'_>> {
        let Some(room) = (self.len - self.offset).checked_sub(HEADER as u64) else {
            return Ok(if self.len == self.offset {
                Next::End
            } else {
                Next::Torn
            });
        };
        let mut header = [0; HEADER];
        self.file.read_exact(&mut header)?;
        let word = |at: usize| u32::from_le_bytes(header.as_chunks().0[at / 4]);
        if crc32fast::hash(&header[..12]) != word(12) {
            return self.judge_rest();
        }
        let len = u64::from_le_bytes(header.as_chunks().0[0]);
        if len > room {
            return Ok(Next::Torn);
        }
        self.entries.resize(len as usize, 0);
        self.file.read_exact(&mut self.entries)?;
        if crc32fast::hash(&self.entries) != word(8) {
            return self.judge_rest();
        }
        self.offset += HEADER as u64 + len;
        Ok(Next::Frame(&self.entries))
    }

    /// A frame is synced before the next is begun, so a bad one is torn unless another follows it.
    fn judge_rest(&mut self) -> io::Result<Next<'static>> {
        let mut rest = Vec::new();
        self.file.read_to_end(&mut rest)?;
        let is_header = |bytes: &[u8]| crc32fast::hash(&bytes[..12]).to_le_bytes() == bytes[12..];
        Ok(if rest.windows(HEADER).any(is_header) {
            Next::Damaged
        } else {
            Next::Torn
        })
    }
}
