//! Cuts the inputs of one source into numbered blocks.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use weir_ir::Source;

use super::input::{Origin, read_fully_at};
use super::sections::Sections;
use super::stream::Stream;
use super::{FileInfo, Inlet, Input, Receipt, Slot, rotation};
use crate::{Error, Result};

/// While one compressed file is read, so many of those after it are inflated too.
const FILES_AHEAD: usize = 3;

pub struct Reader {
    source: Source,
    waiting: VecDeque<Input>,
    /// What a host pushes, until its format is settled.
    inlet: Option<Inlet>,
    current: Option<Open>,
    blocks: u64,
}

struct Open {
    info: Arc<FileInfo>,
    rest: Rest,
    begun: bool,
    /// Where the last block ended, in a shared ring.
    receipt: Option<Receipt>,
}

enum Rest {
    File(Arc<File>, Range<u64>),
    Stream(Stream),
    Sections(Sections),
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
    /// Why the file ends here, if it is a damaged archive. All its whole lines have been given.
    pub fault: Option<String>,
    /// Where it ends, in a shared ring.
    pub receipt: Option<Receipt>,
    len: usize,
    /// Where to fetch it, if it is not in its slot yet.
    unread: Option<(Arc<File>, u64)>,
}

impl Reader {
    /// The files of a rotated set are read oldest first, and others in the order given.
    pub fn new(source: &Source, mut inputs: Vec<Input>) -> Self {
        rotation::oldest_first(&mut inputs, Input::name);
        Self {
            source: source.clone(),
            waiting: inputs.into(),
            inlet: None,
            current: None,
            blocks: 0,
        }
    }

    pub fn of_inlet(source: &Source, inlet: Inlet) -> Self {
        Self {
            inlet: Some(inlet),
            ..Self::new(source, Vec::new())
        }
    }

    /// Claims the next block. A stream's is read into `slot` now, and a file's by [`Block::fetch`].
    pub fn next(&mut self, slot: &mut Slot<'_>) -> Result<Next> {
        if self.current.is_none() {
            self.current = self.open_next()?;
        }
        let Some(open) = &mut self.current else {
            let is_dry = self.inlet.as_ref().is_some_and(|inlet| !inlet.has_ended());
            return Ok(if is_dry { Next::Idle(None) } else { Next::End });
        };
        let (len, unread, ends_file, stream) = match &mut open.rest {
            Rest::File(file, range) => {
                let len = (slot.block().len() as u64).min(range.end - range.start);
                let unread = Some((file.clone(), range.start));
                range.start += len;
                (Ok(len as usize), unread, range.is_empty(), None)
            }
            Rest::Stream(stream) => {
                let len = stream.read_ready(slot.block());
                (len, None, stream.is_exhausted(), Some(stream))
            }
            Rest::Sections(sections) => {
                let len = sections.read_ready(slot.block(), &mut open.info);
                (
                    len,
                    None,
                    sections.is_exhausted(),
                    Some(&mut sections.stream),
                )
            }
        };
        let len = len.map_err(Error::io(open.info.name()))?;
        if len == 0 && !ends_file {
            return Ok(Next::Idle(stream.and_then(|it| it.descriptor.clone())));
        }
        let starts_file = !std::mem::replace(&mut open.begun, true);
        open.receipt.iter_mut().for_each(|it| it.advance(len));
        let block = Block {
            number: self.blocks,
            file: open.info.clone(),
            starts_file,
            ends_file,
            fault: stream.filter(|_| ends_file).and_then(|it| it.fault.take()),
            receipt: open.receipt.clone(),
            len,
            unread,
        };
        self.blocks += 1;
        if ends_file {
            self.current = None;
        }
        Ok(Next::Block(block))
    }

    fn open_next(&mut self) -> Result<Option<Open>> {
        if let Some(inlet) = &self.inlet
            && let Some(info) = inlet.open(&self.source)?
            && let Some(inlet) = self.inlet.take()
        {
            let stream = Stream::new(Box::new(inlet), None);
            return Open::new(Origin::Stream(stream), info).map(Some);
        }
        let Some(mut input) = self.waiting.pop_front() else {
            return Ok(None);
        };
        let head = input.head(&self.source)?;
        if input.is_peeled {
            let next = self.waiting.iter_mut().take(FILES_AHEAD);
            for file in next.filter(|it| it.size().is_some()) {
                file.peel(&self.source)?;
            }
        }
        let info = FileInfo::detect(&input, &head, &self.source)?;
        Open::new(input.origin, info).map(Some)
    }
}

impl Open {
    fn new(origin: Origin, info: FileInfo) -> Result<Self> {
        let mut receipt = match &origin {
            Origin::Stream(stream) => stream.ring_start.clone(),
            Origin::File { .. } => None,
        };
        receipt
            .iter_mut()
            .for_each(|it| it.advance(info.skipped_bytes));
        Ok(Self {
            rest: Rest::new(origin, &info).map_err(Error::io(info.name()))?,
            info: Arc::new(info),
            begun: false,
            receipt,
        })
    }
}

impl Rest {
    /// All from the first record on.
    fn new(mut origin: Origin, info: &FileInfo) -> io::Result<Self> {
        let skipped = info.skipped_bytes as u64;
        match &mut origin {
            Origin::File { start, .. } => *start += skipped,
            Origin::Stream(stream) => stream.head.set_position(skipped),
        }
        Ok(match origin {
            _ if info.format.has_sections() => Self::Sections(Sections::new(origin.into_stream()?)),
            Origin::File { handle, start, end } => Self::File(handle.open()?, start..end),
            Origin::Stream(stream) => Self::Stream(stream),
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
