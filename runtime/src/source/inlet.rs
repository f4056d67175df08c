//! Bytes that a host pushes, as a stream that is dry between pushes.
//!
//! Their format comes from a sample, or else from their first line alone, so it never depends on
//! where the pushes were cut.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use weir_ir::Source;

use super::adapt::Peeler;
use super::input::Origin;
use super::open::Open;
use super::stream::{HEAD_BYTES, Head, Stream};
use super::{Blocks, Bookmark, FileInfo, Next, Slot, Wait};
use crate::{Error, Result, checkpoint, format};

/// The host's end. Every clone leads to the same bytes.
#[derive(Clone, Default)]
pub struct Inlet {
    queue: Arc<Mutex<Queue>>,
}

/// The run's end.
pub struct Pushed {
    source: Source,
    sample: Option<Arc<[u8]>>,
    inlet: Inlet,
    /// Once the format is settled: the pushed bytes that settled it, and the stream.
    open: Option<(Vec<u8>, Open)>,
    is_spent: bool,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    /// The bytes that settled the format, the heading of the section, and the place reached.
    open: Option<(ByteBuf, ByteBuf, Bookmark)>,
    unread: ByteBuf,
    has_ended: bool,
}

#[derive(Default)]
struct Queue {
    bytes: VecDeque<u8>,
    has_ended: bool,
}

impl Inlet {
    pub fn push(&self, bytes: &[u8]) {
        self.queue.lock().bytes.extend(bytes);
    }

    pub fn end(&self) {
        self.queue.lock().has_ended = true;
    }

    pub fn has_ended(&self) -> bool {
        self.queue.lock().has_ended
    }
}

impl Pushed {
    /// `saved` is what [`Blocks::save`] gave in an earlier session, or empty.
    pub fn new(source: &Source, sample: Option<Arc<[u8]>>, saved: &[u8]) -> Result<Self> {
        let mut pushed = Self {
            source: source.clone(),
            sample,
            inlet: Inlet::default(),
            open: None,
            is_spent: false,
        };
        if !saved.is_empty() {
            pushed.restore(checkpoint::decode(saved)?)?;
        }
        Ok(pushed)
    }

    pub fn inlet(&self) -> Inlet {
        self.inlet.clone()
    }

    fn restore(&mut self, saved: Saved) -> Result<()> {
        if let Some((opening, heading, bookmark)) = saved.open {
            self.inlet.push(&opening);
            self.open = self.open()?;
            self.inlet.queue.lock().bytes.clear();
            let (_, open) = self.open.as_mut().ok_or_else(checkpoint::damaged)?;
            if let Some((_, format)) = open.info.format.next_section(&heading) {
                open.info = Arc::new(open.info.with_format(format));
            }
            (open.sections())
                .into_iter()
                .for_each(|it| it.heading = heading.to_vec());
            open.bookmark = bookmark;
        }
        self.inlet.push(&saved.unread);
        self.inlet.queue.lock().has_ended = saved.has_ended;
        Ok(())
    }

    /// Settles the format and drops what comes before the first record, if enough has arrived.
    fn open(&self) -> Result<Option<(Vec<u8>, Open)>> {
        let Queue { bytes, has_ended } = &mut *self.inlet.queue.lock();
        let pushed = &*bytes.make_contiguous();
        let info = match &self.sample {
            _ if pushed.is_empty() => None,
            Some(sample) => like_sample(&self.source, sample, pushed, *has_ended)?,
            None => by_first_line(&self.source, pushed, *has_ended)?,
        };
        let Some(info) = info else {
            return Ok(None);
        };
        check_plain(&self.source, first_line(pushed).unwrap_or(pushed))?;
        let opening = pushed[..pushed.len().min(HEAD_BYTES)].to_vec();
        bytes.drain(..info.skipped_bytes);
        let stream = Stream::new(Box::new(self.inlet()), None);
        let opening = trimmed(opening, info.skipped_bytes);
        Ok(Some((opening, Open::new(Origin::Stream(stream), info)?)))
    }
}

/// As much of the pushed bytes as settles their format the same way again.
fn trimmed(mut opening: Vec<u8>, header: usize) -> Vec<u8> {
    let after_header = first_line(&opening[header.min(opening.len())..]).map(<[u8]>::len);
    opening.truncate(after_header.map_or(opening.len(), |len| header + len));
    opening
}

impl Blocks for Pushed {
    fn next(&mut self, slot: &mut Slot<'_>) -> Result<Next> {
        if self.open.is_none() && !self.is_spent {
            self.open = self.open()?;
        }
        let Some((_, open)) = &mut self.open else {
            return Ok(match self.inlet.has_ended() {
                true => Next::End,
                false => Next::Idle(Wait::default()),
            });
        };
        let next = open.next(slot)?;
        if matches!(&next, Next::Block(block) if block.ends_file()) {
            (self.open, self.is_spent) = (None, true);
        }
        Ok(next)
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        let mut unread = Vec::new();
        let open = self.open.as_mut().map(|(opening, open)| {
            let heading = open.sections().map_or_else(Vec::new, |sections| {
                unread.extend(sections.held());
                sections.heading.clone()
            });
            let opening = ByteBuf::from(opening.clone());
            (opening, heading.into(), open.bookmark.clone())
        });
        let queue = self.inlet.queue.lock();
        unread.extend(&queue.bytes);
        checkpoint::encode(&Saved {
            open,
            unread: unread.into(),
            has_ended: queue.has_ended,
        })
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
