//! The connection that timely is given, which never fails.
//!
//! Timely's threads answer any failure with a panic, which spreads to its worker. So a thread that
//! meets one reports it here instead, and sleeps until the process ends.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use timely::communication::allocator::zero_copy::stream::Stream;

use crate::watch::Board;

/// A peer that closes this connection has usually said why on the other. That is given time.
const BENEFIT_OF_DOUBT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Socket {
    pub stream: Arc<TcpStream>,
    pub peer: String,
    pub board: Board,
    /// The bytes written, by all the sockets of a node.
    pub sent: Arc<AtomicU64>,
}

impl Socket {
    fn insist(&self, mut transfer: impl FnMut(&TcpStream) -> io::Result<usize>) -> usize {
        let cause = loop {
            match transfer(&self.stream) {
                Ok(0) => break ErrorKind::UnexpectedEof.into(),
                Ok(count) => return count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => break error,
            }
        };
        thread::sleep(BENEFIT_OF_DOUBT);
        self.board.post_loss(&self.peer, &cause);
        loop {
            thread::park();
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.insist(|mut stream| stream.read(buffer)))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.insist(|mut stream| stream.write(bytes));
        self.sent.fetch_add(count as u64, Relaxed);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Socket {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(self.clone())
    }

    fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        self.stream.set_nonblocking(nonblocking)
    }

    fn shutdown(&self, _: Shutdown) -> io::Result<()> {
        Ok(())
    }
}
