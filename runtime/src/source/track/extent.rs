//! The raw bytes of a file that may grow, or be truncated and written again, at any moment.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::ledger::{TAIL_BYTES, keep_last};
use crate::source::input::read_fully_at;

/// Reads up to an end that can be moved, and is dry there. Every clone is at the same place.
#[derive(Clone)]
pub struct Extent {
    pub file: Arc<File>,
    state: Arc<Mutex<State>>,
}

struct State {
    at: u64,
    end: u64,
    /// The bytes before `at`. While they are still there, so is all that came before them.
    guard: Vec<u8>,
    /// The end is the end for good.
    is_final: bool,
    is_replaced: bool,
}

impl Extent {
    pub fn new(file: Arc<File>, at: u64, guard: &[u8]) -> Self {
        let state = Arc::new(Mutex::new(State {
            at,
            end: at,
            guard: guard.into(),
            is_final: false,
            is_replaced: false,
        }));
        Self { file, state }
    }

    pub fn reach(&self, end: u64, is_final: bool) {
        let mut state = self.state.lock();
        (state.end, state.is_final) = (end, is_final);
    }

    /// Whether a read has found that the file no longer holds what was read from it.
    pub fn is_replaced(&self) -> bool {
        self.state.lock().is_replaced
    }

    /// Whether the file still holds what has been read from it.
    pub fn holds(&self) -> io::Result<bool> {
        self.state.lock().is_in(&self.file)
    }
}

impl State {
    fn is_in(&self, file: &File) -> io::Result<bool> {
        let found = &mut [0; TAIL_BYTES][..self.guard.len().min(TAIL_BYTES)];
        let len = read_fully_at(file, found, self.at.saturating_sub(found.len() as u64))?;
        Ok(!self.is_replaced && found[..len] == self.guard)
    }
}

impl Read for Extent {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut state = self.state.lock();
        let most = (buffer.len() as u64).min(state.end.saturating_sub(state.at)) as usize;
        if buffer.is_empty() || most == 0 && state.is_final {
            return Ok(0);
        }
        if most > 0 {
            let len = self.file.read_at(&mut buffer[..most], state.at)?;
            // The guard is checked last, so a truncation during the read is seen too.
            state.is_replaced = len == 0 || !state.is_in(&self.file)?;
            if !state.is_replaced {
                state.at += len as u64;
                keep_last(&mut state.guard, &buffer[..len]);
                return Ok(len);
            }
        }
        Err(io::ErrorKind::WouldBlock.into())
    }
}

/// Where a file's content starts. A writer that does not append goes on at its old offset after a
/// truncation, which leaves zeros before it.
pub fn start_of(file: &File, size: u64) -> io::Result<u64> {
    let (mut at, mut buffer) = (0, vec![0; 1]);
    loop {
        let len = read_fully_at(file, &mut buffer, at)?;
        match buffer[..len].iter().position(|&byte| byte != 0) {
            Some(zeros) => return Ok(at + zeros as u64),
            None if len == 0 || at >= size => return Ok(at),
            None => at += len as u64,
        }
        buffer.resize(256 << 10, 0);
    }
}
