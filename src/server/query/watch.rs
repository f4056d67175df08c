//! A live query: a session that is kept up to date, and the changes that it has given.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::feeder::Feeder;
use super::ledger::{Event, Ledger};
use super::{Budget, Compiled};
use crate::server::refusal::Refusal;
use crate::server::store::{Commit, Snapshot};
use crate::{Change, Ranking, Sink};

pub struct Watch {
    feeder: Feeder<'static>,
    ledger: SharedLedger,
    is_clocked: bool,
}

/// Only the session's sink and its owner take the lock, and never at once.
#[derive(Clone)]
struct SharedLedger(Arc<Mutex<Ledger>>);

impl SharedLedger {
    fn get(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watch {
    /// Its first changes are the result at the time of the snapshot.
    pub fn start(query: &Compiled, snapshot: &Snapshot, budget: Budget) -> Result<Self, Refusal> {
        let ledger = SharedLedger(Arc::new(Mutex::new(Ledger::new(&query.shape))));
        let (noted, is_signed) = (ledger.clone(), query.shape.key != crate::hosted::Key::None);
        let sink = Sink::rows(move |row| {
            let mut ledger = noted.get();
            ledger.note(row, is_signed && row.change() == Change::Remove);
            if ledger.bytes() > budget.memory {
                // This ends the session, and unlike a panic prints nothing.
                std::panic::resume_unwind(Box::new(()));
            }
        });
        let mut watch = Self {
            feeder: Feeder::start(query, sink, budget)?,
            is_clocked: query.shape.is_clocked,
            ledger,
        };
        watch
            .load(snapshot)
            .map_err(|refusal| watch.explained(refusal))?;
        Ok(watch)
    }

    fn load(&mut self, snapshot: &Snapshot) -> Result<(), Refusal> {
        let feeder = &mut self.feeder;
        // Unless the order of their times matters, the tables need not wait for each other.
        if !self.is_clocked {
            feeder.session.hurry()?;
        }
        for feed in 0..feeder.feeds.len() {
            if !feeder.is_ready(feed) {
                return Err(Refusal::wrong(
                    "this join would wait for a stream to end; bound it in time, as with WITHIN 1 MINUTE",
                ));
            }
            let has_only_tables = feeder.feeds.iter().all(|feed| feed.is_signed);
            feeder.load(feed, snapshot, self.is_clocked && has_only_tables)?;
        }
        (0..feeder.feeds.len()).try_for_each(|feed| feeder.advance(feed, snapshot.time))?;
        Ok(feeder.session.hurry()?)
    }

    /// Takes in `commits`, and that no other is before `time`.
    pub fn follow(&mut self, commits: &[Arc<Commit>], time: i64) -> Result<(), Refusal> {
        self.feeder.began = Instant::now();
        self.push(commits, time)
            .map_err(|refusal| self.explained(refusal))
    }

    fn push(&mut self, commits: &[Arc<Commit>], time: i64) -> Result<(), Refusal> {
        let feeder = &mut self.feeder;
        for run in commits.chunk_by(|a, b| a.table == b.table) {
            for feed in 0..feeder.feeds.len() {
                if feeder.feeds[feed].table == run[0].table {
                    let changes = run.iter().flat_map(|commit| {
                        (commit.deltas.iter())
                            .map(|delta| (&delta.record, commit.time, delta.is_removal))
                    });
                    feeder.push(feed, changes)?;
                }
            }
        }
        match self.is_clocked {
            true => (0..feeder.feeds.len()).try_for_each(|feed| feeder.advance(feed, time)),
            false => Ok(()),
        }
    }

    fn explained(&self, refusal: Refusal) -> Refusal {
        match self.ledger.get().bytes() > self.feeder.budget.memory {
            true => self.feeder.budget.out_of_memory(),
            false => refusal,
        }
    }

    pub fn has_changes(&self) -> bool {
        !self.ledger.get().is_empty()
    }

    pub fn pending_bytes(&self) -> usize {
        self.ledger.get().pending_bytes()
    }

    /// Gives the net changes since the last time.
    pub fn drain(&mut self, give: impl FnMut(Event<'_>)) {
        self.drain_in_order(&[], give);
    }

    pub fn drain_in_order(&mut self, terms: &[Ranking], give: impl FnMut(Event<'_>)) {
        self.ledger.get().drain(terms, give);
    }

    /// How many rows it could not use since the last time, and why not the first.
    pub fn take_rejects(&mut self) -> Option<(usize, String)> {
        self.feeder.rejects.take()
    }

    pub fn check_rejects(&self) -> Result<(), Refusal> {
        self.feeder.rejects.check()
    }
}
