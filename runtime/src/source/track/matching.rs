//! Decides which log each file holds, and keeps the ledger as they are read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use weir_ir::Source;

use super::ledger::{Ledger, LogId, Seen};
use super::selection::{Found, Key};
use super::view::{Fit, Opening, View};
use crate::source::stream::Head;
use crate::source::{Block, Bookmark, Ending, FileInfo, Next, Slot, rotation};
use crate::{Error, Result};

/// So many followed files are kept open. The others are opened when they change.
const MOST_VIEWS: usize = 256;

pub struct Matcher {
    source: Source,
    pub ledger: Ledger,
    follows: bool,
    views: BTreeMap<Key, Box<View>>,
    /// Logs that have lost their files while a line of theirs may be waiting for its end.
    orphans: Vec<LogId>,
    /// By set, for those that are not new: its newest file, if that stands for no log yet.
    unread: HashMap<String, Found>,
}

/// Where the reading of one file stands.
pub enum Begun {
    Reading(Found, Option<Block>),
    Done(Option<Block>),
    /// It is not what the survey saw.
    Changed,
}

impl Matcher {
    pub fn new(source: &Source, ledger: Ledger, follows: bool) -> Self {
        Self {
            source: source.clone(),
            ledger,
            follows,
            views: BTreeMap::new(),
            orphans: Vec::new(),
            unread: HashMap::new(),
        }
    }

    pub fn fork(&self) -> Self {
        Self {
            orphans: self.orphans.clone(),
            unread: self.unread.clone(),
            ..Self::new(&self.source, self.ledger.fork(), self.follows)
        }
    }

    /// The files of a round. By then each log that has lost its file is free for a copy to take up.
    pub fn plan(&mut self, listing: &[Found]) -> Result<Vec<Found>> {
        let mut round = self.plan_unlisted(listing)?;
        for file in listing {
            if let Some(log) = self.ledger.log_of(file.key) {
                log.name.clone_from(&file.name);
                if file.is_wanted && std::mem::take(&mut log.is_ignored) {
                    self.forget(file.key);
                    continue;
                }
                // What is wrong with a file is told when its turn comes.
                if self.ledger.has_news(file)
                    && self.attach(file).is_ok_and(|fit| fit == Fit::Differs)
                {
                    self.forget(file.key);
                }
            }
        }
        self.meet_sets(listing);
        round.extend(listing.iter().filter(|file| self.is_due(file)).cloned());

        let names: HashSet<_> = listing.iter().map(|file| &*file.name).collect();
        // A file that this run merely does not name may yet have its line completed.
        let is_lost = |name: &str| names.contains(name) || !Path::new(name).exists();
        let logs = self.ledger.logs.iter();
        let loose = logs.filter(|(_, log)| log.file.is_none() && log.has_loose_end);
        self.orphans = (loose.filter(|(_, log)| is_lost(&log.name)))
            .map(|(id, _)| *id)
            .collect();
        self.ledger.prune();
        Ok(round)
    }

    /// Of a set that is new, only the files that the source names are read.
    fn meet_sets(&mut self, listing: &[Found]) {
        let sets = Vec::from_iter(listing.iter().map(|file| rotation::set_of(&file.name)));
        self.unread.clear();
        for (file, set) in std::iter::zip(listing, &sets) {
            let is_known = self.ledger.sets.contains(set);
            if !is_known && !file.is_wanted && !self.ledger.files.contains_key(&file.key) {
                self.ignore(file);
            } else if is_known && file.is_newest && self.ledger.log_of(file.key).is_none() {
                self.unread.insert(set.clone(), file.clone());
            }
        }
        self.ledger.sets.extend(sets);
    }

    /// Forgets the files that have gone, but for those still open, which their writers may be too.
    fn plan_unlisted(&mut self, listing: &[Found]) -> Result<Vec<Found>> {
        let listed: HashSet<_> = listing.iter().map(|file| file.key).collect();
        let keys = self.ledger.files.keys().copied();
        let mut round = Vec::new();
        for key in keys.filter(|key| !listed.contains(key)).collect::<Vec<_>>() {
            match self.find_open(key)? {
                Some(file) if self.ledger.has_news(&file) => round.push(file),
                Some(_) => {}
                None => self.forget(key),
            }
        }
        Ok(round)
    }

    fn find_open(&self, key: Key) -> Result<Option<Found>> {
        let Some((view, handle)) = (self.views.get(&key)).and_then(|it| Some((it, it.handle()?)))
        else {
            return Ok(None);
        };
        let is_deleted = handle.metadata().is_ok_and(|it| it.nlink() == 0);
        let file = Found::at(view.open.info.name(), handle)?;
        let is_spent = |file: &Found| is_deleted && !file.is_fresh() && !self.ledger.has_news(file);
        Ok(file.filter(|file| !is_spent(file)))
    }

    fn is_due(&mut self, file: &Found) -> bool {
        self.ledger.has_news(file)
            || file.is_final && (self.ledger.log_of(file.key)).is_some_and(|log| log.has_loose_end)
    }

    fn forget(&mut self, key: Key) {
        self.views.remove(&key);
        self.ledger.forget(key);
    }

    fn ignore(&mut self, file: &Found) {
        let log = match View::open(file, &self.source) {
            Ok(Opening::View(view)) => {
                let mut log = view.new_log(file);
                log.is_ignored = true;
                Some(self.ledger.add(log))
            }
            _ => None,
        };
        let stamp = Some(file.stamp);
        self.ledger.files.insert(file.key, Seen { stamp, log });
    }

    /// Compares a file with the log that it stands for, and keeps a view of it if that goes on.
    fn attach(&mut self, file: &Found) -> Result<Fit> {
        let mut opened = file.clone();
        if let Some(mut view) = self.views.remove(&file.key) {
            if view.extend(file)? {
                self.keep(file.key, view);
                return Ok(Fit::Continues);
            }
            opened.handle = view.handle().unwrap_or(opened.handle);
        }
        let (Opening::View(mut view), Some(log)) = (
            View::open(&opened, &self.source)?,
            self.ledger.log_of(file.key),
        ) else {
            return Ok(Fit::Differs);
        };
        match view.seek(log, file)? {
            Fit::Continues => self.take_up(file, view),
            Fit::Shorter if !file.is_newest => return Ok(Fit::Shorter),
            _ => return Ok(Fit::Differs),
        }
        Ok(Fit::Continues)
    }

    fn take_up(&mut self, file: &Found, mut view: Box<View>) {
        if let Some(log) = self.ledger.log_of(file.key) {
            log.head.clone_from(&view.head);
            log.note(view.header().get(log.given as usize..).unwrap_or_default());
            let holds_record = log.has_loose_end && view.open.info.format.holds_last_record();
            view.open.unsettled_since = holds_record.then(std::time::Instant::now);
        }
        self.keep(file.key, view);
    }

    fn keep(&mut self, key: Key, view: Box<View>) {
        if self.views.len() >= MOST_VIEWS {
            let rank = |view: &View| (view.open.patience().is_some(), view.last_used);
            let idlest = self.views.iter().min_by_key(|(_, view)| rank(view));
            self.views.remove(&idlest.map_or(key, |(key, _)| *key));
        }
        self.views.insert(key, view);
    }

    /// Finds the log of a file that stands for none: one that it is a copy of, or else a new one.
    fn identify(&mut self, file: &Found) -> Result<Option<Fit>> {
        let source = self.source.clone();
        let mut view = match View::open(file, &source)? {
            Opening::View(view) => view,
            Opening::Empty => return Ok(None),
            Opening::Gone => return Ok(Some(Fit::Differs)),
        };
        let mut shorter = None;
        for id in self.likely_logs(file, &view.head) {
            match view.seek(&self.ledger.logs[&id], file)? {
                Fit::Continues => return Ok(Some(self.adopt(file, id, Some(view)))),
                Fit::Shorter if !file.is_newest => shorter = shorter.or(Some(id)),
                _ => {}
            }
            let Opening::View(afresh) = View::open(file, &source)? else {
                return Ok(Some(Fit::Differs));
            };
            view = afresh;
        }
        if let Some(id) = shorter {
            return Ok(Some(self.adopt(file, id, None)));
        }
        if self.is_copy_of_unread(file, &view.head) {
            return Ok(None);
        }
        let mut log = view.new_log(file);
        log.file = None;
        let id = self.ledger.add(log);
        Ok(Some(self.adopt(file, id, Some(view))))
    }

    /// Whether a file has been copied from the newest of its set, whose turn is still to come.
    fn is_copy_of_unread(&self, file: &Found, head: &[u8]) -> bool {
        let newest = self.unread.get(&rotation::set_of(&file.name));
        let opening = newest
            .filter(|it| it.key != file.key)
            .map(|it| View::open(it, &self.source));
        matches!(opening, Some(Ok(Opening::View(view))) if view.head.starts_with(head))
    }

    /// The logs that a file may hold, the likeliest first.
    fn likely_logs(&self, file: &Found, head: &[u8]) -> Vec<LogId> {
        let mut logs = self.ledger.starting_like(head);
        // A copy is no longer than its original.
        logs.retain(|(_, log)| {
            log.file.is_none() || head.len() <= log.head.len() && log.may_be_copied_to(file)
        });
        logs.sort_by_key(|(id, log)| {
            let likeness = (log.name == file.name, log.may_be_copied_to(file));
            std::cmp::Reverse((log.file.is_none(), likeness, *id))
        });
        logs.into_iter().map(|(id, _)| id).collect()
    }

    /// Has a file stand for a log, unless another does: then it is a spare copy, and is not read.
    fn adopt(&mut self, file: &Found, id: LogId, view: Option<Box<View>>) -> Fit {
        let (stamp, log) = (None, Some(id));
        self.ledger.files.insert(file.key, Seen { stamp, log });
        let Some(log) = self.ledger.logs.get_mut(&id).filter(|it| it.file.is_none()) else {
            return Fit::Shorter;
        };
        (log.file, log.name) = (Some(file.key), file.name.clone());
        view.map_or(Fit::Shorter, |view| {
            self.take_up(file, view);
            Fit::Continues
        })
    }

    /// Starts on one file of a round. Once the run `is_live`, one that cannot be read is a reject.
    pub fn begin(&mut self, file: Found, is_live: bool) -> Result<Begun> {
        let has_failed = (self.ledger.files.get(&file.key)).is_some_and(|it| it.log.is_none());
        let fit = match self.ledger.log_of(file.key) {
            Some(_) => self.attach(&file).map(Some),
            None => self.identify(&file),
        };
        match fit {
            Ok(Some(Fit::Continues)) => {
                if let Some(view) = self.views.get_mut(&file.key).filter(|_| is_live) {
                    view.forget_age();
                }
                Ok(Begun::Reading(file, None))
            }
            Ok(Some(Fit::Differs)) => {
                self.forget(file.key);
                Ok(Begun::Changed)
            }
            Ok(Some(Fit::Shorter)) => {
                self.note_read(&file);
                let id = self.ledger.files.get(&file.key).and_then(|it| it.log);
                let is_over = file.is_final && self.ledger.log_of(file.key).is_some();
                let block = id.filter(|_| is_over).map(|id| self.end(id));
                Ok(Begun::Done(block.transpose()?.flatten()))
            }
            Ok(None) => Ok(Begun::Done(None)),
            Err(error) if is_live => self.refuse(&file, &error, has_failed),
            Err(error) => Err(error),
        }
    }

    fn refuse(&mut self, file: &Found, error: &Error, is_told: bool) -> Result<Begun> {
        self.forget(file.key);
        let (stamp, log) = (Some(file.stamp), None);
        self.ledger.files.insert(file.key, Seen { stamp, log });
        let mut block = self.ending_block(&file.name, &[], Bookmark::default())?;
        let why = error.to_string();
        let prefix = format!("{}: ", file.name);
        block.fault = Some(why.strip_prefix(&prefix).unwrap_or(&why).into());
        Ok(Begun::Done((!is_told).then_some(block)))
    }

    /// Closes a file that has been begun. Returns whether its log's bytes are just those on disk.
    pub fn release(&mut self, key: Key) -> bool {
        self.views.remove(&key).is_some_and(|view| view.is_plain())
    }

    fn note_read(&mut self, file: &Found) {
        if let Some(seen) = self.ledger.files.get_mut(&file.key) {
            seen.stamp = Some(file.stamp);
        }
    }

    /// Reads one block of a file that has been begun.
    pub fn read(&mut self, file: Found, slot: &mut Slot<'_>) -> Result<Begun> {
        let (Some(view), Some(log)) = (self.views.get_mut(&file.key), self.ledger.log_of(file.key))
        else {
            return Ok(Begun::Changed);
        };
        let Next::Block(mut block) = view.open.next(slot)? else {
            if view.is_replaced() {
                return Ok(Begun::Changed);
            }
            let is_silent = !self.follows || file.is_silent();
            let block = is_silent.then(|| view.open.settle()).flatten();
            // A record that still waits for silence brings the next run back to this file.
            if view.open.patience().is_none() {
                self.note_read(&file);
            }
            if !self.follows {
                self.views.remove(&file.key);
            }
            return Ok(Begun::Done(block));
        };
        log.note(&slot.block()[..block.size()]);
        log.has_loose_end = true;
        if !block.ends_file() {
            return Ok(Begun::Reading(file, Some(block)));
        }
        // An archive that is still being written is read again when there is more of it.
        if block.fault.is_some() && file.is_fresh() {
            (block.fault, block.ending) = (None, Ending::More);
        } else {
            log.has_loose_end = false;
            self.note_read(&file);
        }
        self.views.remove(&file.key);
        Ok(Begun::Done(Some(block)))
    }

    /// After a round: a block that ends a log whose file has gone.
    pub fn loose_end(&mut self) -> Result<Option<Block>> {
        while let Some(id) = self.orphans.pop() {
            if (self.ledger.logs.get(&id)).is_some_and(|log| log.file.is_none())
                && let Some(block) = self.end(id)?
            {
                return Ok(Some(block));
            }
        }
        Ok(None)
    }

    /// A block for a record that silence has ended or, `at_once`, would.
    pub fn settle(&mut self, at_once: bool) -> Option<Block> {
        let mut opens = self.views.values_mut().map(|view| &mut view.open);
        let is_due = |patience: Duration| at_once || patience.is_zero();
        (opens.find(|open| open.patience().is_some_and(is_due)))?.settle()
    }

    pub fn patience(&self) -> Option<Duration> {
        (self.views.values().filter_map(|view| view.open.patience())).min()
    }

    fn end(&mut self, id: LogId) -> Result<Option<Block>> {
        let Some(log) = self.ledger.logs.get_mut(&id).filter(|it| it.has_loose_end) else {
            return Ok(None);
        };
        log.has_loose_end = false;
        let log = log.clone();
        (self.ending_block(&log.name, &log.head, log.bookmark)).map(Some)
    }

    fn ending_block(&self, name: &str, head: &[u8], bookmark: Bookmark) -> Result<Block> {
        let head = Head {
            bytes: head.into(),
            complete: !head.contains(&b'\n'),
        };
        let info = Arc::new(FileInfo::of(name, &head, &self.source)?);
        Ok(Block::new(info, bookmark, 0, Ending::File))
    }
}
