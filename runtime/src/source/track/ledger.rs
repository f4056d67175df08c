//! What has been read of a source's files. This is what a checkpoint holds of them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::selection::{Found, Key, Stamp};
use crate::source::{Bookmark, rotation};

/// A log is known by so many bytes after its header, and so many before the place reached.
pub const HEAD_BYTES: usize = 1024;
pub const TAIL_BYTES: usize = 256;

/// Logs that no file stands for are remembered, in case one comes back, up to so many.
const MOST_ORPHANS: usize = 10_000;

pub type LogId = u64;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub logs: BTreeMap<LogId, Log>,
    pub files: BTreeMap<Key, Seen>,
    /// The rotated sets that have been surveyed. A file that appears in one of them later was
    /// written while no one was reading.
    pub sets: BTreeSet<String>,
}

/// One run of content, under whatever names. Its bytes are counted with all layers taken off.
#[derive(Clone, Serialize, Deserialize)]
pub struct Log {
    /// The last name of the file that stands for it.
    pub name: String,
    pub file: Option<Key>,
    #[serde(with = "serde_bytes")]
    pub head: Vec<u8>,
    /// How many bytes have been given, the header included, and the last of them.
    pub given: u64,
    #[serde(with = "serde_bytes")]
    pub tail: Vec<u8>,
    pub bookmark: Bookmark,
    /// Bytes have been given since it was last ended, so the bookmark may hold some.
    pub has_loose_end: bool,
    /// It had been rotated away before its set was first read, and is not part of the input.
    pub is_ignored: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Seen {
    /// Set once the file has been read as far as this says.
    pub stamp: Option<Stamp>,
    /// The log that it stands for or is a spare copy of. `None` if it could not be read.
    pub log: Option<LogId>,
}

impl Ledger {
    pub fn add(&mut self, log: Log) -> LogId {
        let id = (self.logs.last_key_value()).map_or(0, |(id, _)| id.wrapping_add(1));
        self.logs.insert(id, log);
        id
    }

    /// The log that a file stands for.
    pub fn log_of(&mut self, key: Key) -> Option<&mut Log> {
        let log = self.logs.get_mut(&self.files.get(&key)?.log?)?;
        (log.file == Some(key)).then_some(log)
    }

    /// Forgets a file. If it stood for a log, any spare copy is looked at afresh.
    pub fn forget(&mut self, key: Key) {
        let has_stood = self.log_of(key).map(|log| log.file = None).is_some();
        if let Some(seen) = self.files.remove(&key).filter(|_| has_stood) {
            self.files.retain(|_, other| other.log != seen.log);
        }
    }

    pub fn prune(&mut self) {
        let is_spent = |log: &Log| log.file.is_none() && !log.has_loose_end;
        let orphans = self.logs.values().filter(|log| is_spent(log)).count();
        let mut excess = orphans.saturating_sub(MOST_ORPHANS);
        self.logs.retain(|_, log| {
            let goes = excess > 0 && is_spent(log);
            excess -= usize::from(goes);
            !goes
        });
    }

    pub fn fork(&self) -> Self {
        let mut fork = self.clone();
        (fork.logs.values_mut()).for_each(|log| log.bookmark = log.bookmark.fork());
        fork
    }
}

impl Log {
    pub fn note(&mut self, given: &[u8]) {
        self.given += given.len() as u64;
        keep_last(&mut self.tail, given);
    }

    /// Whether a file that starts with `head` may have the same content.
    pub fn starts_like(&self, head: &[u8]) -> bool {
        let shared = head.len().min(self.head.len());
        shared > 0 && head[..shared] == self.head[..shared]
    }

    /// Whether `file` is named as a copy of its own would be: earlier in its rotated set, or with
    /// something added, as in `app.log.old`.
    pub fn may_be_copied_to(&self, file: &Found) -> bool {
        let added = file.name.strip_prefix(&self.name);
        added.is_some_and(|added| added.starts_with(['.', '-', '_', '~']))
            || !file.is_newest && rotation::set_of(&file.name) == rotation::set_of(&self.name)
    }
}

/// Appends `bytes` to `tail`, of which only the last [`TAIL_BYTES`] are kept.
pub fn keep_last(tail: &mut Vec<u8>, bytes: &[u8]) {
    tail.extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
    tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
}
