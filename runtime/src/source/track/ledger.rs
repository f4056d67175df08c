//! What has been read of a source's files. This is what a checkpoint holds of them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::selection::{Found, Key, Stamp};
use crate::source::{Bookmark, rotation};
use crate::{Result, checkpoint};

/// A log is known by so many bytes after its header, and so many before the place reached.
pub const HEAD_BYTES: usize = 1024;
pub const TAIL_BYTES: usize = 256;

/// Logs that no file stands for are remembered, in case one comes back: at least so many.
const MOST_ORPHANS: usize = 10_000;

pub type LogId = u64;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub logs: BTreeMap<LogId, Log>,
    pub files: BTreeMap<Key, Seen>,
    /// The rotated sets that have been surveyed. A file that appears in one of them later was
    /// written while no one was reading.
    pub sets: BTreeSet<String>,
    /// Each log by the head that it had when it was added or loaded.
    #[serde(skip)]
    heads: BTreeSet<(Vec<u8>, LogId)>,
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
    /// `saved` is a ledger's encoding, or empty.
    pub fn load(saved: &[u8]) -> Result<Self> {
        let mut ledger: Self = match saved {
            [] => return Ok(Self::default()),
            saved => checkpoint::decode(saved)?,
        };
        ledger.index();
        Ok(ledger)
    }

    fn index(&mut self) {
        self.heads = self
            .logs
            .iter()
            .map(|(id, log)| (log.head.clone(), *id))
            .collect();
    }

    /// The logs that a file which starts with `head` may hold.
    pub fn starting_like(&self, head: &[u8]) -> Vec<(LogId, &Log)> {
        let mut bound = (head.to_vec(), 0);
        let longer = self.heads.range(&bound..);
        let mut ids =
            Vec::from_iter(longer.map_while(|(own, id)| own.starts_with(head).then_some(*id)));
        // Any shorter one is a start of what `head` shares with the one before it in order.
        while let Some((own, id)) = self.heads.range(..&bound).next_back() {
            let shared = std::iter::zip(own, head)
                .take_while(|(a, b)| a == b)
                .count();
            ids.extend((shared == own.len()).then_some(*id));
            bound = (
                head[..shared].to_vec(),
                if shared == own.len() { *id } else { LogId::MAX },
            );
        }
        let logs = ids
            .into_iter()
            .filter_map(|id| Some((id, self.logs.get(&id)?)));
        logs.filter(|(_, log)| log.starts_like(head)).collect()
    }

    pub fn add(&mut self, log: Log) -> LogId {
        let id = (self.logs.last_key_value()).map_or(0, |(id, _)| id.wrapping_add(1));
        self.heads.insert((log.head.clone(), id));
        self.logs.insert(id, log);
        id
    }

    /// The log that a file stands for.
    pub fn log_of(&mut self, key: Key) -> Option<&mut Log> {
        let log = self.logs.get_mut(&self.files.get(&key)?.log?)?;
        (log.file == Some(key)).then_some(log)
    }

    pub fn forget(&mut self, key: Key) {
        self.log_of(key).into_iter().for_each(|log| log.file = None);
        self.files.remove(&key);
    }

    /// Whether a file is not as it was last read, or is a spare copy of a log that now needs one.
    pub fn has_news(&self, file: &Found) -> bool {
        let is_orphan = |id| self.logs.get(&id).is_none_or(|log| log.file.is_none());
        (self.files.get(&file.key))
            .is_none_or(|seen| seen.stamp != Some(file.stamp) || seen.log.is_some_and(is_orphan))
    }

    pub fn prune(&mut self) {
        let is_spent = |log: &Log| log.file.is_none() && !log.has_loose_end;
        let orphans = self.logs.values().filter(|log| is_spent(log)).count();
        if orphans < 2 * MOST_ORPHANS {
            return;
        }
        let mut excess = orphans - MOST_ORPHANS;
        self.logs.retain(|_, log| {
            let goes = excess > 0 && is_spent(log);
            excess -= usize::from(goes);
            !goes
        });
        self.index();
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
