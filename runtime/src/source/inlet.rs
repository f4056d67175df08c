//! Bytes that a host pushes, as a stream that is dry between pushes.
//!
//! Their format comes from a sample, or else from their first line alone, so it never depends on
//! where the pushes were cut.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;

use parking_lot::Mutex;
use weir_ir::Source;

use super::FileInfo;
use super::adapt::Peeler;
use super::stream::{HEAD_BYTES, Head};
use crate::{Error, Result, format};

/// Every clone leads to the same bytes.
#[derive(Clone, Default)]
pub struct Inlet {
    sample: Option<Arc<[u8]>>,
    queue: Arc<Mutex<Queue>>,
}

#[derive(Default)]
struct Queue {
    bytes: VecDeque<u8>,
    has_ended: bool,
}

impl Inlet {
    pub fn new(sample: Option<Arc<[u8]>>) -> Self {
        Self {
            sample,
            queue: Arc::default(),
        }
    }

    pub fn push(&self, bytes: &[u8]) {
        self.queue.lock().bytes.extend(bytes);
    }

    pub fn end(&self) {
        self.queue.lock().has_ended = true;
    }

    pub fn has_ended(&self) -> bool {
        self.queue.lock().has_ended
    }

    /// Settles the format and drops what comes before the first record, if enough has arrived.
    pub(super) fn open(&self, source: &Source) -> Result<Option<FileInfo>> {
        let Queue { bytes, has_ended } = &mut *self.queue.lock();
        let pushed = &*bytes.make_contiguous();
        let info = match &self.sample {
            _ if pushed.is_empty() => None,
            Some(sample) => like_sample(source, sample, pushed, *has_ended)?,
            None => by_first_line(source, pushed, *has_ended)?,
        };
        if let Some(info) = &info {
            check_plain(source, first_line(pushed).unwrap_or(pushed))?;
            bytes.drain(..info.skipped_bytes);
        }
        Ok(info)
    }
}

impl Read for Inlet {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut queue = self.queue.lock();
        match queue.bytes.is_empty() && !queue.has_ended {
            true => Err(io::ErrorKind::WouldBlock.into()),
            false => queue.bytes.read(buffer),
        }
    }
}

/// The pushed bytes may start with the sample's header, or with a record.
fn like_sample(
    source: &Source,
    sample: &[u8],
    pushed: &[u8],
    has_ended: bool,
) -> Result<Option<FileInfo>> {
    if first_line(pushed).is_none() && !has_ended {
        return Ok(None);
    }
    let mut info = detect(
        source,
        &sample[..sample.len().min(HEAD_BYTES)],
        sample.len() < HEAD_BYTES,
    )?;
    let header = &sample[..info.skipped_bytes];
    if !pushed.starts_with(header) {
        if header.starts_with(pushed) && !has_ended {
            return Ok(None);
        }
        (info.skipped_bytes, info.skipped_lines) = (0, 0);
    }
    Ok(Some(info))
}

fn by_first_line(source: &Source, pushed: &[u8], has_ended: bool) -> Result<Option<FileInfo>> {
    let Some(line) = first_line(pushed).or(has_ended.then_some(pushed)) else {
        return Ok(None);
    };
    let info = detect(source, line, true)?;
    // Any line is text, so that is no finding.
    let is_guess =
        info.format.name() == "text" && format::decided(&source.name, source) == Ok(None);
    if is_guess && !line.trim_ascii().is_empty() {
        return Err(Error::Input(format!(
            "the first line pushed to `{}` does not show its format; declare one, as in \
             WITH (format = 'csv'), or give a sample",
            source.name
        )));
    }
    Ok(Some(info))
}

/// All up to the end of the first line that is not blank, or as much as a head holds.
fn first_line(bytes: &[u8]) -> Option<&[u8]> {
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    let blank = head.len() - head.trim_ascii_start().len();
    match memchr::memchr(b'\n', &head[blank..]) {
        Some(at) => Some(&head[..=blank + at]),
        None => (head.len() == HEAD_BYTES).then_some(head),
    }
}

fn detect(source: &Source, head: &[u8], complete: bool) -> Result<FileInfo> {
    check_plain(source, head)?;
    FileInfo::of(
        &source.name,
        &Head {
            bytes: head.into(),
            complete,
        },
        source,
    )
}

/// Taking layers off needs a thread, or a reader that can wait.
fn check_plain(source: &Source, head: &[u8]) -> Result<()> {
    let peeler = Peeler::new(&source.name, source).map_err(Error::Usage)?;
    match peeler.applies_to(head) {
        true => Err(Error::Input(format!(
            "the bytes of `{}` are compressed, wrapped or not a record to a line; \
             push plain lines, or bind the source to an input",
            source.name
        ))),
        false => Ok(()),
    }
}
