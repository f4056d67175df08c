//! One file or pipe, before it is read.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use crate::{Error, Result};

/// How much of an input its format and columns are settled from.
const HEAD_BYTES: usize = 256 << 10;

/// How long a pipe that has sent a whole line may take to send the rest of its head.
const HEAD_PATIENCE: Duration = Duration::from_millis(250);

/// A file or a stream of bytes for a query to read.
pub struct Input {
    name: String,
    pub(super) origin: Origin,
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

pub(super) struct Stream {
    reader: Box<dyn Read + Send>,
    /// Tells whether a read would wait. Without one, a read is taken never to.
    pub descriptor: Option<Arc<OwnedFd>>,
    /// Bytes that were read ahead, to be given first.
    pub head: io::Cursor<Vec<u8>>,
    /// Whether the head has been read.
    begun: bool,
    ended: bool,
}

/// An input's first bytes.
pub(super) struct Head {
    pub bytes: Vec<u8>,
    /// There are no more.
    pub complete: bool,
}

impl Input {
    /// The files that a path or a glob names, in order. No match is an error.
    pub fn matching(pattern: &str) -> Result<Vec<Self>> {
        if Path::new(pattern).exists() || !pattern.contains(['*', '?', '[']) {
            return Ok(vec![Self::path(pattern)?]);
        }
        let matches = glob::glob(pattern).map_err(|error| {
            Error::Usage(format!("{pattern} is not a valid glob: {}", error.msg))
        })?;
        let mut inputs = Vec::new();
        for path in matches {
            let path =
                path.map_err(|error| Error::io(error.path().to_owned().display())(error.into()))?;
            if !path.is_dir() {
                inputs.push(Self::path(path)?);
            }
        }
        if inputs.is_empty() {
            return Err(Error::io(pattern)(io::Error::new(
                io::ErrorKind::NotFound,
                "no file matches",
            )));
        }
        Ok(inputs)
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
        let origin = Origin::File {
            handle: Handle::Path(path.into()),
            start: 0,
            end: metadata.len(),
        };
        Ok(Self { name, origin })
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
        Ok(Self {
            name: name.into(),
            origin,
        })
    }

    /// Any reader. `name` is for messages and detection.
    pub fn from_reader(name: &str, reader: impl Read + Send + 'static) -> Self {
        Self {
            name: name.into(),
            origin: Origin::Stream(Stream::new(Box::new(reader), None)),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its size, unless it is a stream.
    pub fn size(&self) -> Option<u64> {
        match self.origin {
            Origin::File { start, end, .. } => Some(end - start),
            Origin::Stream(_) => None,
        }
    }

    /// Whether this reads the file that `metadata` describes, under any name.
    pub fn is_file(&self, metadata: &Metadata) -> bool {
        use std::os::unix::fs::MetadataExt;
        let own = match &self.origin {
            Origin::File {
                handle: Handle::Path(path),
                ..
            } => path.metadata(),
            Origin::File {
                handle: Handle::Open(file),
                ..
            } => file.metadata(),
            Origin::Stream(_) => return false,
        };
        own.is_ok_and(|own| (own.dev(), own.ino()) == (metadata.dev(), metadata.ino()))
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
        })
    }

    /// The first bytes, which are still there to be read afterwards.
    pub(super) fn head(&mut self) -> Result<Head> {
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
        head.map_err(Error::io(&self.name))
    }
}

/// Files such as those of `/proc` say that they are empty, and must be read to find out.
fn has_length(metadata: &Metadata) -> bool {
    metadata.is_file() && (metadata.len() > 0 || !is_made_on_demand(metadata))
}

/// A file system with no device behind it has the major number zero.
fn is_made_on_demand(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    rustix::fs::major(metadata.dev() as _) == 0 && metadata.permissions().readonly()
}

impl Handle {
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

impl Stream {
    fn new(reader: Box<dyn Read + Send>, descriptor: Option<Arc<OwnedFd>>) -> Self {
        Self {
            reader,
            descriptor,
            head: io::Cursor::default(),
            begun: false,
            ended: false,
        }
    }

    fn head(&mut self) -> io::Result<Head> {
        let mut bytes = std::mem::take(self.head.get_mut());
        if !std::mem::replace(&mut self.begun, true) {
            let (mut len, mut deadline) = (0, None::<Instant>);
            bytes.resize(HEAD_BYTES, 0);
            while len < HEAD_BYTES && !self.ended && deadline.is_none_or(|at| Instant::now() < at) {
                self.is_ready(deadline.map(|at| at.saturating_duration_since(Instant::now())))?;
                len += self.read_ready(&mut bytes[len..])?;
                if deadline.is_none() && bytes[..len].contains(&b'\n') {
                    deadline = Some(Instant::now() + HEAD_PATIENCE);
                }
            }
            bytes.truncate(len);
        }
        *self.head.get_mut() = bytes.clone();
        Ok(Head {
            bytes,
            complete: self.ended,
        })
    }

    /// Reads what has arrived, without waiting for more.
    pub fn read_ready(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut len = self.head.read(buffer)?;
        while len < buffer.len() && !self.ended && self.is_ready(Some(Duration::ZERO))? {
            match self.reader.read(&mut buffer[len..]) {
                Ok(count) => (len, self.ended) = (len + count, count == 0),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) => return Err(error),
            }
        }
        Ok(len)
    }

    pub fn is_exhausted(&self) -> bool {
        self.ended && self.head.position() >= self.head.get_ref().len() as u64
    }

    fn is_ready(&self, timeout: Option<Duration>) -> io::Result<bool> {
        match &self.descriptor {
            Some(descriptor) => {
                wait_readable(&mut [PollFd::new(descriptor, PollFlags::IN)], timeout)
            }
            None => Ok(true),
        }
    }
}

/// Waits until one of `descriptors` can be read, and tells whether one can.
pub(crate) fn wait_readable(
    descriptors: &mut [PollFd<'_>],
    timeout: Option<Duration>,
) -> io::Result<bool> {
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    match rustix::event::poll(descriptors, timeout.as_ref()) {
        Err(rustix::io::Errno::INTR) => Ok(false),
        outcome => Ok(outcome? > 0),
    }
}
