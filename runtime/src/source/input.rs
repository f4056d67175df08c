//! One file or pipe, before it is read.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use weir_ir::Source;

use super::adapt::Peeler;
use super::gauge::{Gauge, Gauged};
use super::listing;
use super::shared_ring::{self, RingReader};
use super::stream::{HEAD_BYTES, Head, Stream};
use crate::topic::{PartitionedSource, Share, TopicReader};
use crate::{Error, Result};

/// A file or a stream of bytes for a query to read.
pub struct Input {
    name: String,
    pub(super) origin: Origin,
    modified: Option<i64>,
    /// The glob or the folder that it was found by, which may stand for other files later.
    pub(super) pattern: Option<Arc<str>>,
    /// Any compression, encoding and wrapper has been taken off, which makes it a stream.
    pub(super) is_peeled: bool,
    /// If there is one, the `origin` is only a sample of it.
    pub(crate) topic: Option<Box<TopicReader>>,
    /// Where the sizes of its blocks are to be added.
    pub(crate) gauge: Option<Gauge>,
}

pub(super) enum Origin {
    /// Read at any offset, and again if need be. What is added after the run starts is not read.
    File {
        handle: Handle,
        start: u64,
        end: u64,
    },
    /// Read once, from start to end.
    Stream(Stream),
}

#[derive(Clone)]
pub(super) enum Handle {
    /// Opened when it is reached, since a glob may match more files than can be open.
    Path(PathBuf),
    Open(Arc<File>),
}

impl Input {
    pub(super) fn new(name: &str, origin: Origin, modified: Option<i64>) -> Self {
        Self {
            name: name.into(),
            origin,
            modified,
            pattern: None,
            is_peeled: false,
            topic: None,
            gauge: None,
        }
    }

    /// The files that a path, a glob or a folder names, in order. No match is an error.
    pub fn matching(pattern: &str) -> Result<Vec<Self>> {
        let shared = (!Path::new(pattern).is_file()).then(|| Arc::from(pattern));
        let found = |path| {
            let pattern = shared.clone();
            Self::path(path).map(|input| Self { pattern, ..input })
        };
        listing::paths(pattern)?.into_iter().map(found).collect()
    }

    pub fn path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.display().to_string();
        let metadata = path.metadata().map_err(Error::io(&name))?;
        if metadata.is_dir() {
            return Err(Error::Input(format!(
                "{name} is a folder; name its files, as in '{name}/*.log'"
            )));
        }
        if !has_length(&metadata) {
            return Self::from_file(&name, File::open(path).map_err(Error::io(&name))?);
        }
        if shared_ring::has_ring_size(&metadata) && File::open(path).is_ok_and(|it| is_ring(&it)) {
            let ring = RingReader::open(path).map_err(Error::io(&name))?;
            // Room is freed by counting bytes, which a layer would change.
            return Ok(Self {
                is_peeled: true,
                ..Self::new(&name, Origin::Stream(Stream::of_ring(ring)), None)
            });
        }
        let origin = Origin::File {
            handle: Handle::Path(path.into()),
            start: 0,
            end: metadata.len(),
        };
        Ok(Self::new(&name, origin, modified(&metadata)))
    }

    pub fn stdin() -> Result<Self> {
        let descriptor = io::stdin().as_fd().try_clone_to_owned();
        Self::from_file("stdin", descriptor.map_err(Error::io("stdin"))?.into())
    }

    /// An open file, pipe or socket, from where it stands. `name` is for messages and detection.
    pub fn from_file(name: &str, mut file: File) -> Result<Self> {
        let metadata = file.metadata().map_err(Error::io(name))?;
        let origin = if has_length(&metadata) {
            let start = file.stream_position().map_err(Error::io(name))?;
            Origin::File {
                handle: Handle::Open(Arc::new(file)),
                start,
                end: metadata.len().max(start),
            }
        } else {
            // A larger pipe means fewer and larger reads. Nothing is lost if it is refused.
            #[cfg(target_os = "linux")]
            let _ = rustix::pipe::fcntl_setpipe_size(&file, 1 << 20);
            let descriptor = file.as_fd().try_clone_to_owned().map_err(Error::io(name))?;
            Origin::Stream(Stream::new(Box::new(file), Some(Arc::new(descriptor))))
        };
        Ok(Self::new(name, origin, modified(&metadata)))
    }

    /// Any reader. `name` is for messages and detection.
    pub fn from_reader(name: &str, reader: impl Read + Send + 'static) -> Self {
        Self::new(
            name,
            Origin::Stream(Stream::new(Box::new(reader), None)),
            None,
        )
    }

    /// A topic, to be read as `source` says. If it `waits`, that is until it has a record to show.
    pub fn from_topic(
        topic: Box<dyn PartitionedSource>,
        source: &Source,
        waits: bool,
    ) -> Result<Self> {
        let (reader, sample) = TopicReader::open(topic, source, waits)?;
        Ok(Self {
            is_peeled: true,
            topic: Some(Box::new(reader)),
            ..Self::from_reader(source.topic(), io::Cursor::new(sample))
        })
    }

    pub fn is_topic(&self) -> bool {
        self.topic.is_some()
    }

    /// Whether it is a topic that is read for as long as the run lasts.
    pub fn is_endless(&self) -> bool {
        self.topic.as_ref().is_some_and(|topic| !topic.is_finite())
    }

    /// Has a topic read only these of its partitions.
    pub fn share_partitions(&mut self, share: Share) {
        self.topic.iter_mut().for_each(|topic| topic.share = share);
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// When it last changed, in nanoseconds from the epoch, unless it is a pipe.
    pub fn modified(&self) -> Option<i64> {
        self.modified
    }

    /// Its size on disk, unless it is a stream.
    pub fn size(&self) -> Option<u64> {
        match self.origin {
            Origin::File { start, end, .. } => Some(end - start),
            Origin::Stream(_) => None,
        }
    }

    /// Whether this reads the file that `metadata` describes, under any name.
    pub fn is_file(&self, metadata: &Metadata) -> bool {
        let Origin::File { handle, .. } = &self.origin else {
            return false;
        };
        let own = handle.metadata();
        own.is_ok_and(|own| (own.dev(), own.ino()) == (metadata.dev(), metadata.ino()))
    }

    #[doc(hidden)]
    pub fn count_into(&mut self, gauge: Gauge) {
        self.gauge = Some(gauge);
    }

    /// A second reading of the same bytes, unless it is a stream.
    pub fn again(&self) -> Option<Self> {
        let Origin::File { handle, start, end } = &self.origin else {
            return None;
        };
        let origin = Origin::File {
            handle: handle.clone(),
            start: *start,
            end: *end,
        };
        Some(Self {
            name: self.name.clone(),
            origin,
            pattern: self.pattern.clone(),
            gauge: None,
            topic: None,
            ..*self
        })
    }

    /// A second reading of some of a file, by offsets from its very start.
    pub(crate) fn within(&self, range: Range<u64>) -> Option<Self> {
        let mut part = self.again()?;
        if let Origin::File { start, end, .. } = &mut part.origin {
            (*start, *end) = (range.start, range.end);
        }
        Some(part)
    }

    pub(crate) fn modified_at(self, modified: Option<i64>) -> Self {
        Self { modified, ..self }
    }

    /// A checksum of a few places in a file, by which a copy can be told from another of its size.
    pub(crate) fn fingerprint(&self) -> Result<u32> {
        const PLACES: u64 = 8;
        let (mut sum, mut bytes) = (crc32fast::Hasher::new(), [0; 4096]);
        if let Origin::File { handle, start, end } = &self.origin {
            let file = handle.open().map_err(Error::io(&self.name))?;
            let bytes = &mut bytes[..(end - start).min(4096) as usize];
            let slack = end - start - bytes.len() as u64;
            for place in 0..=PLACES.min(slack) {
                let len = read_fully_at(&file, bytes, start + slack * place / PLACES);
                sum.update(&bytes[..len.map_err(Error::io(&self.name))?]);
            }
        }
        Ok(sum.finalize())
    }

    /// The first lines of a file, unless it has layers to take off.
    pub(super) fn plain_head(&mut self, source: &Source) -> Result<Option<Head>> {
        let (head, peeler) = (self.first_bytes()?, self.peeler(source)?);
        Ok((!peeler.applies_to(&head.bytes)).then_some(head))
    }

    /// The first plain lines. A file stays as it was, and no thread is started for it.
    pub(super) fn glimpse(&mut self, source: &Source) -> Result<Head> {
        let Some(mut file) = self.again() else {
            return self.head(source);
        };
        let (head, peeler) = (file.first_bytes()?, self.peeler(source)?);
        if !peeler.applies_to(&head.bytes) {
            return Ok(head);
        }
        let peel = |raw| Stream::of_layers(peeler.peel(Box::new(raw), false)).head();
        file.origin
            .into_stream()
            .and_then(peel)
            .map_err(Error::io(&self.name))
    }

    /// The first plain lines, which are still there to be read afterwards.
    pub(super) fn head(&mut self, source: &Source) -> Result<Head> {
        self.peel(source)?.map_or_else(|| self.first_bytes(), Ok)
    }

    /// Starts to take off its layers. If it has none, returns the head that showed so.
    pub(super) fn peel(&mut self, source: &Source) -> Result<Option<Head>> {
        if self.is_peeled {
            return Ok(None);
        }
        let (head, peeler) = (self.first_bytes()?, self.peeler(source)?);
        if !peeler.applies_to(&head.bytes) {
            return Ok(Some(head));
        }
        let nothing = Origin::Stream(Stream::new(Box::new(io::empty()), None));
        // The blocks of a file in layers tell nothing of its size on disk.
        let gauge = (self.gauge).take_if(|_| matches!(self.origin, Origin::File { .. }));
        let mut raw = std::mem::replace(&mut self.origin, nothing).into_stream();
        if let Some(gauge) = gauge {
            raw = raw.map(|raw| Stream::new(Box::new(Gauged(raw, gauge)), None));
        }
        let peeled = raw.and_then(|raw| raw.peeled(peeler));
        self.origin = Origin::Stream(peeled.map_err(Error::io(&self.name))?);
        self.is_peeled = true;
        Ok(None)
    }

    fn peeler(&self, source: &Source) -> Result<Peeler> {
        Peeler::new(&self.name, source).map_err(|why| Error::Input(format!("{}: {why}", self.name)))
    }

    fn first_bytes(&mut self) -> Result<Head> {
        let head = match &mut self.origin {
            Origin::Stream(stream) => stream.head(),
            Origin::File { handle, start, end } => handle.open().and_then(|file| {
                let mut bytes = vec![0; HEAD_BYTES.min((*end - *start) as usize)];
                let len = read_fully_at(&file, &mut bytes, *start)?;
                bytes.truncate(len);
                Ok(Head {
                    bytes,
                    complete: len < HEAD_BYTES,
                })
            }),
        };
        let head = head.map_err(Error::io(&self.name))?;
        if shared_ring::starts_ring(&head.bytes) {
            return Err(Error::Input(format!(
                "{}: the ring is corrupt, since the file has the wrong size; or it was not named by its path",
                self.name
            )));
        }
        Ok(head)
    }
}

fn is_ring(file: &File) -> bool {
    let mut head = [0; 8];
    file.read_exact_at(&mut head, 0).is_ok() && shared_ring::starts_ring(&head)
}

/// When a file last changed, in nanoseconds from the epoch.
pub(super) fn modified(metadata: &Metadata) -> Option<i64> {
    let seconds = metadata.is_file().then(|| metadata.mtime())?;
    (seconds.checked_mul(1_000_000_000)?).checked_add(metadata.mtime_nsec())
}

/// Files such as those of `/proc` say that they are empty, and must be read to find out.
pub(super) fn has_length(metadata: &Metadata) -> bool {
    metadata.is_file() && (metadata.len() > 0 || !is_made_on_demand(metadata))
}

/// A file system with no device behind it has the major number zero.
fn is_made_on_demand(metadata: &Metadata) -> bool {
    rustix::fs::major(metadata.dev() as _) == 0 && metadata.permissions().readonly()
}

impl Origin {
    pub fn into_stream(self) -> io::Result<Stream> {
        Ok(match self {
            Self::Stream(stream) => stream,
            Self::File { handle, start, end } => {
                let extent = Extent(handle.open()?, start..end);
                Stream::new(Box::new(extent), None)
            }
        })
    }
}

/// The part of a file that is still to be read.
struct Extent(Arc<File>, Range<u64>);

impl Read for Extent {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(file, range) = self;
        let most = (buffer.len() as u64).min(range.end - range.start) as usize;
        let len = file.read_at(&mut buffer[..most], range.start)?;
        range.start += len as u64;
        Ok(len)
    }
}

impl Handle {
    pub fn metadata(&self) -> io::Result<Metadata> {
        match self {
            Self::Path(path) => path.metadata(),
            Self::Open(file) => file.metadata(),
        }
    }

    pub fn open(&self) -> io::Result<Arc<File>> {
        match self {
            Self::Path(path) => File::open(path).map(Arc::new),
            Self::Open(file) => Ok(file.clone()),
        }
    }
}

/// Fills `buffer`, unless the file ends first.
pub(super) fn read_fully_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    let mut len = 0;
    while len < buffer.len() {
        match file.read_at(&mut buffer[len..], offset + len as u64) {
            Ok(0) => break,
            Ok(count) => len += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(len)
}
