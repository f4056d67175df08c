//! Bytes that are read once, from start to end, and perhaps as they arrive.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::adapt::{self, Bytes, Peeler};
use super::shared_ring::{POLL, Receipt, RingReader};

/// How much of an input its format and columns are settled from.
pub(super) const HEAD_BYTES: usize = 256 << 10;

/// How long a pipe that has sent a whole line may take to send the rest of its head.
const HEAD_PATIENCE: Duration = Duration::from_millis(250);

pub(super) struct Stream {
    reader: Bytes,
    /// Tells whether a read would wait. Without one, a read is taken never to.
    pub descriptor: Option<Arc<OwnedFd>>,
    /// Bytes that were read ahead, to be given first.
    pub head: io::Cursor<Vec<u8>>,
    /// Whether the head has been read.
    begun: bool,
    patience: Duration,
    ended: bool,
    /// It is read through layers, whose errors are about the data.
    is_peeled: bool,
    /// Why it ended early, if a layer could not go on.
    pub fault: Option<String>,
    /// The place of its first byte, if it is a shared ring.
    pub ring_start: Option<Receipt>,
}

/// An input's first bytes.
pub(super) struct Head {
    pub bytes: Vec<u8>,
    /// There are no more.
    pub complete: bool,
}

impl Stream {
    pub fn new(reader: Bytes, descriptor: Option<Arc<OwnedFd>>) -> Self {
        Self {
            reader,
            descriptor,
            head: io::Cursor::default(),
            begun: false,
            patience: HEAD_PATIENCE,
            ended: false,
            is_peeled: false,
            fault: None,
            ring_start: None,
        }
    }

    pub fn of_ring(ring: RingReader) -> Self {
        Self {
            ring_start: Some(ring.start()),
            ..Self::new(Box::new(ring), None)
        }
    }

    /// The lines inside this stream's layers, which a thread takes off.
    pub fn peeled(self, peeler: Peeler) -> io::Result<Self> {
        let is_live = self.descriptor.is_some();
        // A pipe that has been waited for once is not waited for again.
        let is_slow = !self.ended && self.head.get_ref().len() < HEAD_BYTES;
        let patience = HEAD_PATIENCE / if is_slow { 25 } else { 1 };
        let open = move || peeler.peel(Box::new(self), is_live);
        if !is_live {
            return Ok(Self::of_layers(adapt::ahead(open)?));
        }
        let (reader, descriptor) = adapt::live(open)?;
        Ok(Self {
            descriptor: Some(Arc::new(descriptor)),
            patience,
            ..Self::of_layers(reader)
        })
    }

    pub fn of_layers(reader: Bytes) -> Self {
        Self {
            is_peeled: true,
            ..Self::new(reader, None)
        }
    }

    /// The lines inside a reader that is dry at times, with what has arrived of them as the head.
    /// Also tells whether they are its own bytes. No thread is started.
    pub fn of_growing(raw: impl Read + Send + 'static, peeler: Peeler) -> io::Result<(Self, bool)> {
        let raw = Self::new(Box::new(raw), None).with_arrived_head()?;
        if !peeler.applies_to(raw.head.get_ref()) {
            return Ok((raw, true));
        }
        let peeled = peeler.peel(Box::new(raw.head.chain(raw.reader)), false);
        Ok((Self::of_layers(peeled).with_arrived_head()?, false))
    }

    fn with_arrived_head(mut self) -> io::Result<Self> {
        let mut bytes = vec![0; HEAD_BYTES];
        let len = self.read_ready(&mut bytes)?;
        bytes.truncate(len);
        bytes.shrink_to_fit();
        (self.head, self.begun) = (io::Cursor::new(bytes), true);
        Ok(self)
    }

    pub fn head(&mut self) -> io::Result<Head> {
        let mut bytes = std::mem::take(self.head.get_mut());
        if !std::mem::replace(&mut self.begun, true) {
            let (mut len, mut deadline) = (0, None::<Instant>);
            bytes.resize(HEAD_BYTES, 0);
            while len < HEAD_BYTES && !self.ended && deadline.is_none_or(|at| Instant::now() < at) {
                self.is_ready(deadline.map(|at| at.saturating_duration_since(Instant::now())))?;
                len += self.read_ready(&mut bytes[len..])?;
                if deadline.is_none() && bytes[..len].contains(&b'\n') {
                    deadline = Some(Instant::now() + self.patience);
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
        if len < buffer.len() {
            self.head = io::Cursor::default();
        }
        while len < buffer.len() && !self.ended && self.is_ready(Some(Duration::ZERO))? {
            match self.reader.read(&mut buffer[len..]) {
                Ok(count) => (len, self.ended) = (len + count, count == 0),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) if self.is_peeled && error.raw_os_error().is_none() => {
                    (self.fault, self.ended) = (Some(describe_damage(&error)), true);
                }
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
            None if self.ring_start.is_some() && timeout != Some(Duration::ZERO) => {
                std::thread::sleep(POLL);
                Ok(true)
            }
            None => Ok(true),
        }
    }
}

/// Waits for some bytes, as a layer expects.
impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.read_ready(buffer)?;
            if len > 0 || buffer.is_empty() || self.is_exhausted() {
                return Ok(len);
            }
            self.is_ready(None)?;
        }
    }
}

fn describe_damage(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            "the archive is cut off here, and the rest is missing".into()
        }
        _ => format!("the archive is damaged ({error}), and nothing after this can be read"),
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
