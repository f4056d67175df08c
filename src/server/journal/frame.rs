//! A journal's file is a signature and then frames, each of which is there whole or not at all.
//!
//! | Bytes | A frame holds |
//! |---|---|
//! | 8 | the length of its entries |
//! | 8 | how much of the file was on disk when the frame was written |
//! | 4 | the CRC-32 of its entries |
//! | 4 | the CRC-32 of the twenty bytes above |
//! | | the [entries](super::entry) |

use std::fs::File;
use std::io::{self, BufReader, Read, Write};

use crate::server::cells::Reader;

pub const MAGIC: &[u8; 12] = b"weir tables\n";
pub const VERSION: u32 = 1;
const HEADER: usize = 24;

struct Header {
    len: u64,
    durable: u64,
    sum: u32,
}

impl Header {
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [self.len, self.durable].map(u64::to_le_bytes).concat();
        bytes.extend(self.sum.to_le_bytes());
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        let (sealed, seal) = bytes.split_last_chunk()?;
        let mut fields =
            Reader(Some(sealed).filter(|it| crc32fast::hash(it).to_le_bytes() == *seal)?);
        Some(Self {
            len: u64::from_le_bytes(fields.array()?),
            durable: u64::from_le_bytes(fields.array()?),
            sum: u32::from_le_bytes(fields.array()?),
        })
    }
}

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
    pub fn write_to(&mut self, mut file: &File, durable: u64) -> io::Result<u64> {
        let (header, entries) = self.bytes.split_at_mut(HEADER);
        let (len, sum) = (entries.len() as u64, crc32fast::hash(entries));
        header.copy_from_slice(&Header { len, durable, sum }.to_bytes());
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
        let Some(Header { len, sum, .. }) = Header::read(&header) else {
            return self.judge_rest();
        };
        if len > room {
            return Ok(Next::Torn);
        }
        self.entries.resize(len as usize, 0);
        self.file.read_exact(&mut self.entries)?;
        if crc32fast::hash(&self.entries) != sum {
            return self.judge_rest();
        }
        self.offset += HEADER as u64 + len;
        Ok(Next::Frame(&self.entries))
    }

    /// A bad frame is torn, unless a later one says that it had reached the disk.
    fn judge_rest(&mut self) -> io::Result<Next<'static>> {
        let mut rest = Vec::new();
        self.file.read_to_end(&mut rest)?;
        let mut later = rest.windows(HEADER).filter_map(Header::read);
        Ok(match later.any(|header| header.durable > self.offset) {
            true => Next::Damaged,
            false => Next::Torn,
        })
    }
}
