//! One file, opened to give the plain bytes of its log from a given place on.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use weir_ir::Source;

use super::extent::{Extent, start_of};
use super::ledger::{self, Log, keep_last};
use super::selection::{Found, key_of};
use crate::source::FileInfo;
use crate::source::adapt::{self, Peeler};
use crate::source::input::{Handle, Origin, read_fully_at};
use crate::source::open::Open;
use crate::source::stream::{HEAD_BYTES, Stream};
use crate::{Error, Result};

pub struct View {
    pub open: Open,
    /// An archive has none, since it does not grow.
    extent: Option<Extent>,
    /// Where the content starts, if its bytes are those of the file and can be sought.
    start: Option<u64>,
    /// The first plain bytes, by which its log is known.
    pub head: Vec<u8>,
    /// Past this size the file has more to show of its head, or of its format.
    outgrown_at: u64,
    pub last_used: Instant,
}

pub enum Opening {
    View(Box<View>),
    /// It has no record yet.
    Empty,
    /// Another file has taken its name, or none has it.
    Gone,
}

/// How a file's content compares with what has been given of a log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    /// It has all of that, and the view is now at what follows.
    Continues,
    /// It starts alike, and ends sooner.
    Shorter,
    Differs,
}

impl View {
    pub fn open(found: &Found, source: &Source) -> Result<Opening> {
        let failed = || Error::io(&found.name);
        let file = match found.handle.open() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Opening::Gone),
            file => file.map_err(failed())?,
        };
        if key_of(&file.metadata().map_err(failed())?) != found.key {
            return Ok(Opening::Gone);
        }
        let magic = &mut [0; 16];
        let len = read_fully_at(&file, magic, 0).map_err(failed())?;
        let (mut stream, extent, start) = if adapt::is_archive(&magic[..len]) {
            let mut opened = found.clone();
            opened.handle = Handle::Open(file);
            let mut input = opened.input();
            input.head(source)?;
            (input.origin.into_stream().map_err(failed())?, None, None)
        } else {
            let start = start_of(&file, found.stamp.size).map_err(failed())?;
            let extent = Extent::new(file, start, &[]);
            extent.reach(found.stamp.size, found.is_final);
            let peeler = Peeler::new(&found.name, source).map_err(Error::Input)?;
            let (stream, is_plain) = Stream::of_growing(extent.clone(), peeler).map_err(failed())?;
            (stream, Some(extent), is_plain.then_some(start))
        };
        if extent.as_ref().is_some_and(Extent::is_replaced) {
            return Ok(Opening::Gone);
        }
        let mut head = stream.head().map_err(failed())?;
        // A line that is half written would be taken for another format.
        let is_whole = head.complete || head.bytes.len() >= HEAD_BYTES;
        if !is_whole && !head.bytes.contains(&b'\n') {
            return Ok(Opening::Empty);
        }
        let mut info = FileInfo::of(&found.name, &head, source)?;
        info.modified = found.stamp.modified;
        // Half a record is too little to know a log by.
        let records = &head.bytes[info.skipped_bytes..];
        let has_record = records.contains(&b'\n') || is_whole && !records.is_empty();
        if stream
            .fault
            .as_ref()
            .map_or(!has_record, |_| found.is_fresh())
        {
            return Ok(Opening::Empty);
        }
        let outgrown_at = match records.len() {
            ..ledger::HEAD_BYTES => found.stamp.size,
            _ if head.bytes.len() < HEAD_BYTES => 2 * found.stamp.size,
            _ => u64::MAX,
        };
        head.bytes.truncate(info.skipped_bytes + ledger::HEAD_BYTES);
        Ok(Opening::View(Box::new(Self {
            start: start.filter(|_| !info.format.has_sections()),
            open: Open::new(Origin::Stream(stream), info)?,
            extent,
            head: head.bytes,
            outgrown_at,
            last_used: Instant::now(),
        })))
    }

    /// The log of a file that nothing has been given of.
    pub fn new_log(&self, found: &Found) -> Log {
        let mut log = Log {
            name: found.name.clone(),
            file: Some(found.key),
            head: self.head.clone(),
            given: 0,
            tail: Vec::new(),
            bookmark: self.open.bookmark.clone(),
            has_loose_end: false,
            is_ignored: false,
        };
        log.note(self.header());
        log
    }

    pub fn header(&self) -> &[u8] {
        &self.head[..self.open.info.skipped_bytes]
    }

    /// Moves to the place that `log` has reached. Unless that fits, the view is of no more use.
    pub fn seek(&mut self, log: &Log, found: &Found) -> Result<Fit> {
        if !log.starts_like(&self.head) {
            return Ok(Fit::Differs);
        }
        if log.is_ignored {
            return Ok(Fit::Shorter);
        }
        let fit = match (self.start, &self.extent) {
            // More of the file may show that more of it is header.
            _ if log.given <= self.header().len() as u64 => Fit::Continues,
            (Some(start), Some(extent)) => {
                let at = start.saturating_add(log.given);
                let extent = Extent::new(extent.file.clone(), at, &log.tail);
                self.jump(extent, at, found)?
            }
            _ => self.skip(log)?,
        };
        self.open.bookmark = log.bookmark.clone();
        Ok(fit)
    }

    fn jump(&mut self, extent: Extent, at: u64, found: &Found) -> Result<Fit> {
        if found.stamp.size < at {
            return Ok(Fit::Shorter);
        }
        if !extent.holds().map_err(Error::io(&found.name))? {
            return Ok(Fit::Differs);
        }
        extent.reach(found.stamp.size, found.is_final);
        let stream = Stream::new(Box::new(extent.clone()), None);
        self.open = Open::new(Origin::Stream(stream), FileInfo::clone(&self.open.info))?;
        self.extent = Some(extent);
        Ok(Fit::Continues)
    }

    /// Layers and sections can only be read from the start.
    fn skip(&mut self, log: &Log) -> Result<Fit> {
        let (mut tail, mut buffer) = (Vec::new(), vec![0; HEAD_BYTES]);
        keep_last(&mut tail, self.header());
        let mut left = log.given - self.header().len() as u64;
        while left > 0 {
            let most = left.min(buffer.len() as u64) as usize;
            let len = self.open.read_ready(&mut buffer[..most])?;
            if len == 0 {
                return Ok(Fit::Shorter);
            }
            keep_last(&mut tail, &buffer[..len]);
            left -= len as u64;
        }
        Ok(match tail == log.tail {
            true => Fit::Continues,
            false => Fit::Differs,
        })
    }

    /// Goes on to the file's new end. False if the file must be opened again: it has been replaced
    /// or renamed, or was judged by too few lines.
    pub fn extend(&mut self, found: &Found) -> Result<bool> {
        let Some(extent) = &self.extent else {
            return Ok(false);
        };
        if found.stamp.size > self.outgrown_at || found.name != self.open.info.name() {
            return Ok(false);
        }
        extent.reach(found.stamp.size, found.is_final);
        self.last_used = Instant::now();
        extent.holds().map_err(Error::io(&found.name))
    }

    /// From now on its records are being written as they are read, so their year is the clock's.
    pub fn forget_age(&mut self) {
        if self.open.info.modified.is_some() && self.extent.is_some() {
            Arc::make_mut(&mut self.open.info).modified = None;
        }
    }

    pub fn is_plain(&self) -> bool {
        self.start == Some(0)
    }

    pub fn is_replaced(&self) -> bool {
        self.extent.as_ref().is_some_and(Extent::is_replaced)
    }

    /// The open file, which can still be read when it has lost its name.
    pub fn handle(&self) -> Option<Handle> {
        (self.extent.as_ref()).map(|extent| Handle::Open(extent.file.clone()))
    }
}
