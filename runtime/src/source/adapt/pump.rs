//! Runs an input's layers on a thread of their own, beside the parsing.
//!
//! The thread ends when it finds that its reader has gone.

use std::io::{self, Cursor, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use memchr::memrchr;

use super::Bytes;

const BUFFER_BYTES: usize = 256 << 10;

/// How many buffers a thread may be ahead of its reader.
const BUFFERS_AHEAD: usize = 64;

/// Reads what `open` gives, up to a bounded amount ahead. A read waits for the thread.
pub fn ahead(open: impl FnOnce() -> Bytes + Send + 'static) -> io::Result<Bytes> {
    let (to_reader, full) = mpsc::sync_channel(BUFFERS_AHEAD);
    let (to_pump, spent) = mpsc::channel();
    let give = move |lines| {
        to_reader.send(lines).ok()?;
        Some(spent.try_recv().unwrap_or_default())
    };
    let pump = spawn(move || pump(open(), BUFFER_BYTES, give))?;
    let buffers = Buffers {
        full,
        to_pump,
        current: Cursor::default(),
    };
    Ok(Box::new(buffers.chain(pump)))
}

/// As [`ahead`], but each line is passed on at once, and the descriptor tells when one has been.
pub fn live(open: impl FnOnce() -> Bytes + Send + 'static) -> io::Result<(Bytes, OwnedFd)> {
    // Unlike a pipe, a socket raises no signal when its reader has gone.
    let (reader, mut writer) = UnixStream::pair()?;
    let descriptor = reader.try_clone()?.into();
    let give = move |lines: Vec<u8>| writer.write_all(&lines).ok().map(|()| lines);
    let pump = spawn(move || pump(open(), 1, give))?;
    Ok((Box::new(reader.chain(pump)), descriptor))
}

/// Passes whole lines to `give` each time it has `least` bytes, so that an error cuts none short.
/// `give` returns a buffer to use next, or `None` to stop.
fn pump(
    mut bytes: Bytes,
    least: usize,
    mut give: impl FnMut(Vec<u8>) -> Option<Vec<u8>>,
) -> io::Result<()> {
    let (mut buffer, mut len, mut cut) = (Vec::new(), 0, Vec::new());
    loop {
        buffer.resize(BUFFER_BYTES, 0);
        let outcome = match bytes.read(&mut buffer[len..]) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            outcome => outcome,
        };
        len += outcome.as_ref().unwrap_or(&0);
        let whole = match (&outcome, memrchr(b'\n', &buffer[..len])) {
            (Ok(0), _) => len,
            (Ok(_), _) if len < least => continue,
            (Ok(_), None) if len < BUFFER_BYTES => continue,
            (Ok(_), None) => len,
            (_, end) => end.map_or(0, |at| at + 1),
        };
        buffer[whole..len].clone_into(&mut cut);
        buffer.truncate(whole);
        match (give(buffer), outcome) {
            (Some(next), Ok(1..)) => buffer = next,
            (_, outcome) => return outcome.map(drop),
        }
        len = cut.len();
        buffer.resize(BUFFER_BYTES, 0);
        buffer[..len].copy_from_slice(&cut);
    }
}

fn spawn(work: impl FnOnce() -> io::Result<()> + Send + 'static) -> io::Result<Outcome> {
    let thread = thread::Builder::new().name("weir-inflate".into());
    Ok(Outcome(Some(thread.spawn(work)?)))
}

/// No bytes, but the error that ended the thread, if one did.
struct Outcome(Option<JoinHandle<io::Result<()>>>);

impl Read for Outcome {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        match self.0.take().map(JoinHandle::join) {
            Some(Ok(outcome)) => outcome.map(|()| 0),
            Some(Err(_)) => Err(io::Error::other("it cannot be decoded")),
            None => Ok(0),
        }
    }
}

struct Buffers {
    full: Receiver<Vec<u8>>,
    to_pump: Sender<Vec<u8>>,
    current: Cursor<Vec<u8>>,
}

impl Read for Buffers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.current.read(buffer)?;
            if len > 0 || buffer.is_empty() {
                return Ok(len);
            }
            let Ok(next) = self.full.recv() else {
                return Ok(0);
            };
            let spent = std::mem::replace(&mut self.current, Cursor::new(next));
            _ = self.to_pump.send(spent.into_inner());
        }
    }
}
