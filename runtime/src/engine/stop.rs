//! Ends a run's input early, from any thread.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustix::event::{PollFd, PollFlags};

use crate::source::wait_readable;

/// Stopping acts as the end of input: windows close, and results are given.
#[derive(Clone, Debug)]
pub struct Stopper(Arc<Signal>);

#[derive(Debug)]
struct Signal {
    raised: AtomicBool,
    /// Becomes readable, to wake a worker that is waiting for input.
    reader: PipeReader,
    writer: PipeWriter,
}

impl Stopper {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        Ok(Self(Arc::new(Signal {
            raised: AtomicBool::new(false),
            reader,
            writer,
        })))
    }

    pub fn stop(&self) {
        if !self.0.raised.swap(true, Relaxed) {
            // One byte always fits, and the other end is open.
            let _ = (&self.0.writer).write(&[0]);
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.0.raised.load(Relaxed)
    }

    /// Returns once it has been stopped.
    pub fn wait(&self) {
        let mut watched = [PollFd::new(&self.0.reader, PollFlags::IN)];
        while !self.is_stopped() && wait_readable(&mut watched, None).is_ok() {}
    }

    pub(super) fn descriptor(&self) -> &PipeReader {
        &self.0.reader
    }
}
