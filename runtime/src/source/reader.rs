//! Cuts the inputs of one source into numbered blocks.

use std::collections::VecDeque;
use std::fs::File;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use weir_ir::Source;

use super::input::{Origin, Stream, read_fully_at};
use super::{FileInfo, Input, Slot};
use crate::{Error, Result};

pub struct Reader {
    source: Source,
    waiting: VecDeque<Input>,
    current: Option<Open>,
    blocks: u64,
}

struct Open {
    info: Arc<FileInfo>,
    rest: Rest,
    begun: bool,
}

enum Rest {
    File(Arc<File>, Range<u64>),
    Stream(Stream),
}

pub enum Next {
    Block(Block),
    /// Nothing has arrived. The descriptor becomes readable when something does.
    Idle(Option<Arc<OwnedFd>>),
    End,
}

/// A run of bytes from one file, cut with no regard for records.
pub struct Block {
    /// Counts the blocks of the source. The same files are always cut and numbered alike.
    pub number: u64,
    pub file: Arc<FileInfo>,
    pub starts_file: bool,
    pub ends_file: bool,
    len: usize,
    /// Where to fetch it, if it is not in its slot yet.
    unread: Option<(Arc<File>, u64)>,
}

impl Reader {
    pub fn new(source: &Source, inputs: Vec<Input>) -> Self {
        Self {
            source: source.clone(),
            waiting: inputs.into(),
            current: None,
            blocks: 0,
        }
    }

    /// Claims the next block. A stream's is read into `slot` now, and a file's by [`Block::fetch`].
    pub fn next(&mut self, slot: &mut Slot<'_>) -> Result<Next> {
        if self.current.is_none() {
            let Some(input) = self.waiting.pop_front() else {
                return Ok(Next::End);
            };
            self.current = Some(Open::new(input, &self.source)?);
        }
        let open = self.current.as_mut().expect("opened just above");
        let (len, unread, ends_file) = match &mut open.rest {
            Rest::File(file, range) => {
                let len = (slot.block().len() as u64).min(range.end - range.start);
                let unread = Some((file.clone(), range.start));
                range.start += len;
                (len as usize, unread, range.is_empty())
            }
            Rest::Stream(stream) => {
                let len = stream
                    .read_ready(slot.block())
                    .map_err(Error::io(open.info.name()))?;
                if len == 0 && !stream.is_exhausted() {
                    return Ok(Next::Idle(stream.descriptor.clone()));
                }
                (len, None, stream.is_exhausted())
            }
        };
        let starts_file = !std::mem::replace(&mut open.begun, true);
        let block = Block {
            number: self.blocks,
            file: open.info.clone(),
            starts_file,
            ends_file,
            len,
            unread,
        };
        self.blocks += 1;
        if ends_file {
            self.current = None;
        }
        Ok(Next::Block(block))
    }
}

impl Open {
    fn new(mut input: Input, source: &Source) -> Result<Self> {
        let head = input.head()?;
        let info = Arc::new(FileInfo::detect(input.name(), &head, source)?);
        let skipped = info.skipped_bytes as u64;
        let rest = match input.origin {
            Origin::File { handle, start, end } => Rest::File(
                handle.open().map_err(Error::io(info.name()))?,
                start + skipped..end,
            ),
            Origin::Stream(mut stream) => {
                stream.head.set_position(skipped);
                Rest::Stream(stream)
            }
        };
        Ok(Self {
            info,
            rest,
            begun: false,
        })
    }
}

impl Block {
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
}
