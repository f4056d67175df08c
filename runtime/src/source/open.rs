//! One file or stream that is being cut into blocks.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::input::Origin;
use super::sections::Sections;
use super::shared_ring::POLL;
use super::stream::Stream;
use super::{Block, Bookmark, Ending, FileInfo, Next, Receipt, Slot, Wait};
use crate::{Error, Result};

/// A silence of this length ends a record of several lines.
pub(super) const SILENCE: Duration = Duration::from_millis(250);

pub(super) struct Open {
    pub info: Arc<FileInfo>,
    pub bookmark: Bookmark,
    rest: Rest,
    /// Where the last block ended, in a shared ring.
    receipt: Option<Receipt>,
    /// When bytes last came, if a record of them may be waiting for silence to end it.
    pub unsettled_since: Option<Instant>,
}

enum Rest {
    File(Arc<File>, Range<u64>),
    Stream(Stream),
    Sections(Sections),
}

impl Open {
    /// Starts at the first record.
    pub fn new(mut origin: Origin, info: FileInfo) -> Result<Self> {
        let mut receipt = None;
        match &mut origin {
            Origin::File { start, .. } => *start += info.skipped_bytes as u64,
            Origin::Stream(stream) => {
                stream.head.set_position(info.skipped_bytes as u64);
                receipt = stream.ring_start.clone();
            }
        }
        (receipt.iter_mut()).for_each(|it| it.advance(info.skipped_bytes));
        Ok(Self {
            rest: Rest::new(origin, &info).map_err(Error::io(info.name()))?,
            bookmark: Bookmark::after(info.skipped_lines),
            info: Arc::new(info),
            receipt,
            unsettled_since: None,
        })
    }

    /// Claims the next block. A stream's is read into `slot` now, and a file's by [`Block::fetch`].
    pub fn next(&mut self, slot: &mut Slot<'_>) -> Result<Next> {
        if let Rest::File(file, range) = &mut self.rest {
            let len = (slot.block().len() as u64).min(range.end - range.start);
            let unread = Some((file.clone(), range.start));
            range.start += len;
            let is_last = range.is_empty();
            return Ok(Next::Block(Block {
                unread,
                ..self.block(len as usize, is_last)
            }));
        }
        let len = self.read_ready(slot.block())?;
        let (stream, is_last) = match &mut self.rest {
            Rest::Stream(stream) => {
                let is_last = stream.is_exhausted();
                (stream, is_last)
            }
            Rest::Sections(sections) => {
                let is_last = sections.is_exhausted();
                (&mut sections.stream, is_last)
            }
            Rest::File(..) => unreachable!("a file has given its block"),
        };
        if len == 0 && !is_last {
            return Ok(Next::Idle(Wait {
                descriptor: stream.descriptor.clone(),
                timeout: self.receipt.as_ref().map(|_| POLL),
            }));
        }
        let fault = stream.fault.take_if(|_| is_last);
        self.receipt.iter_mut().for_each(|it| it.advance(len));
        self.unsettled_since = self.info.format.holds_last_record().then(Instant::now);
        Ok(Next::Block(Block {
            fault,
            ..self.block(len, is_last)
        }))
    }

    /// Reads what has arrived of a stream.
    pub fn read_ready(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let len = match &mut self.rest {
            Rest::File(..) => Ok(0),
            Rest::Stream(stream) => stream.read_ready(buffer),
            Rest::Sections(sections) => sections.read_ready(buffer, &mut self.info),
        };
        len.map_err(Error::io(self.info.name()))
    }

    /// How much longer silence must last to end a record, if one may be waiting for it.
    pub fn patience(&self) -> Option<Duration> {
        (self.unsettled_since).map(|since| SILENCE.saturating_sub(since.elapsed()))
    }

    /// The block that tells of silence, if a record may be waiting for it.
    pub fn settle(&mut self) -> Option<Block> {
        self.unsettled_since.take().map(|_| Block {
            ending: Ending::Silence,
            ..self.block(0, false)
        })
    }

    pub fn sections(&mut self) -> Option<&mut Sections> {
        match &mut self.rest {
            Rest::Sections(sections) => Some(sections),
            _ => None,
        }
    }

    fn block(&self, len: usize, is_last: bool) -> Block {
        let ending = if is_last { Ending::File } else { Ending::More };
        Block {
            receipt: self.receipt.clone(),
            ..Block::new(self.info.clone(), self.bookmark.clone(), len, ending)
        }
    }
}

impl Rest {
    fn new(origin: Origin, info: &FileInfo) -> io::Result<Self> {
        Ok(match origin {
            _ if info.format.has_sections() => Self::Sections(Sections::new(origin.into_stream()?)),
            Origin::File { handle, start, end } => Self::File(handle.open()?, start..end),
            Origin::Stream(stream) => Self::Stream(stream),
        })
    }
}
