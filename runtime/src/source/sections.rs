//! Reads a file whose columns change as it goes, so that no block spans a change.

use std::io;
use std::sync::Arc;

use super::FileInfo;
use super::stream::Stream;

/// How much is looked through at a time. No line that starts a section is as long.
const WINDOW_BYTES: usize = 256 << 10;

pub(super) struct Sections {
    pub stream: Stream,
    held: Vec<u8>,
    /// How much of `held` has been read into.
    len: usize,
    /// `held[given..cleared]` is in the current section, and is still to be given.
    given: usize,
    cleared: usize,
    /// The line that began the current section, unless that is the first.
    pub heading: Vec<u8>,
}

impl Sections {
    pub fn new(stream: Stream) -> Self {
        Self {
            stream,
            held: vec![0; WINDOW_BYTES],
            len: 0,
            given: 0,
            cleared: 0,
            heading: Vec::new(),
        }
    }

    /// Reads what has arrived of one section. If that is a new one, `info` is replaced.
    pub fn read_ready(&mut self, block: &mut [u8], info: &mut Arc<FileInfo>) -> io::Result<usize> {
        if self.given == self.cleared {
            let whole = self.refill()?;
            let lines = &self.held[..whole];
            self.cleared = match info.format.next_section(lines) {
                Some((0, format)) => {
                    let heading = lines.split_inclusive(|&byte| byte == b'\n').next();
                    self.heading = heading.unwrap_or_default().into();
                    *info = Arc::new(info.with_format(format));
                    info.format.next_section(lines).map_or(whole, |(at, _)| at)
                }
                next => next.map_or(whole, |(at, _)| at),
            };
        }
        let len = block.len().min(self.cleared - self.given);
        block[..len].copy_from_slice(&self.held[self.given..][..len]);
        self.given += len;
        Ok(len)
    }

    /// Moves the window on, and returns how much of it is whole lines.
    fn refill(&mut self) -> io::Result<usize> {
        self.held.copy_within(self.given..self.len, 0);
        let kept = self.len - std::mem::take(&mut self.given);
        let len = kept + self.stream.read_ready(&mut self.held[kept..])?;
        self.len = len;
        Ok(match memchr::memrchr(b'\n', &self.held[..len]) {
            Some(at) => at + 1,
            None if len == WINDOW_BYTES || self.stream.is_exhausted() => len,
            None => 0,
        })
    }

    /// What has been read and not given.
    pub fn held(&self) -> &[u8] {
        &self.held[self.given..self.len]
    }

    pub fn is_exhausted(&self) -> bool {
        self.stream.is_exhausted() && self.given == self.len
    }
}
