//! Decides when a pool's run takes a checkpoint, and stores it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::feed::Feed;
use super::run::Run;
use super::saving::Lookups;
use crate::checkpoint::{COMPLETE, Checkpoint, Folder, State};
use crate::source::Receipt;
use crate::topic::Acknowledgement;
use crate::{Error, Result};

/// Large state is saved less often, so that this takes at most one part in so many of the time.
const SHARE: u32 = 15;

pub struct Keeping {
    state: State,
    /// Something has been read or given since the last checkpoint.
    has_news: AtomicBool,
    /// `None` while one is being stored.
    due: Mutex<Option<Instant>>,
}

/// A checkpoint that has been taken, and is still to be made durable.
pub struct Snapshot {
    checkpoint: Checkpoint,
    /// The room in shared rings that it frees.
    receipts: Vec<Receipt>,
    pub acknowledgements: Vec<Acknowledgement>,
    began: Instant,
}

impl Snapshot {
    pub fn mark(&mut self, name: &str, mark: Vec<u8>) {
        self.checkpoint.marks.insert(name.into(), mark.into());
    }
}

impl Keeping {
    /// Has `run` go on from the state's last checkpoint.
    pub fn resume(mut state: State, run: &mut Run<'_>, feed: &mut Feed) -> Result<Self> {
        run.commit.defer_receipts();
        let saved = state.last.run.take();
        let keeping = Self {
            due: Mutex::new(Some(Instant::now() + state.interval)),
            has_news: AtomicBool::new(false),
            state,
        };
        if let Some(saved) = saved {
            let blame = |error| keeping.state.folder.blame(error);
            run.load(feed, &saved).map_err(blame)?;
            // Rows are given at once only while the input is live, and first there is a backlog.
            (run.stages.iter_mut()).for_each(|it| it.operator.get_mut().operator.relax());
            if keeping.knows_keepers()? {
                return Ok(keeping);
            }
        }
        // A file's length must be on record before anything is added to it.
        keeping.store(keeping.take(run, feed)?)?;
        Ok(keeping)
    }

    fn knows_keepers(&self) -> Result<bool> {
        for (name, keeper) in &self.state.keepers {
            if self.state.last.marks.get(name) != Some(&keeper.mark()?.into()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn folder(&self) -> &Folder {
        &self.state.folder
    }

    pub fn note_news(&self) {
        self.has_news.store(true, Relaxed);
    }

    /// How long until a checkpoint is due, if there is anything to put in one.
    pub fn patience(&self) -> Option<Duration> {
        let left = |due: Instant| due.saturating_duration_since(Instant::now());
        (self.has_news.load(Relaxed)).then(|| self.due.lock().map_or(self.state.interval, left))
    }

    /// The run is quiet.
    pub fn take(&self, run: &mut Run<'_>, feed: &mut Feed) -> Result<Snapshot> {
        // The wait for a broker that is down is no measure of what a checkpoint costs.
        run.commit.flush_topics()?;
        let began = Instant::now();
        let mut checkpoint = run.save(feed, Lookups::Reloaded)?;
        (checkpoint.run).take_if(|saved| !saved.has_records() && !run.commit.has_delivered());
        Ok(Snapshot {
            acknowledgements: feed.acknowledgements(&run.code),
            ..self.label(checkpoint, run.commit.take_receipts(), began)?
        })
    }

    /// Stores that every output has had its last row, so that no later run gives one.
    pub fn conclude(&self) -> Result<()> {
        let mut snapshot = self.label(Checkpoint::default(), Vec::new(), Instant::now())?;
        snapshot.mark(COMPLETE, Vec::new());
        self.store(snapshot)
    }

    fn label(
        &self,
        mut checkpoint: Checkpoint,
        receipts: Vec<Receipt>,
        began: Instant,
    ) -> Result<Snapshot> {
        checkpoint.identity = self.state.identity.clone();
        checkpoint.marks = self.state.last.marks.clone();
        for (name, keeper) in &self.state.keepers {
            checkpoint.marks.insert(name.clone(), keeper.mark()?.into());
        }
        self.has_news.store(false, Relaxed);
        *self.due.lock() = None;
        Ok(Snapshot {
            checkpoint,
            receipts,
            acknowledgements: Vec::new(),
            began,
        })
    }

    /// The run may have gone on.
    pub fn store(&self, snapshot: Snapshot) -> Result<()> {
        for (_, keeper) in &self.state.keepers {
            keeper.sync()?;
            keeper.store_positions(&snapshot.checkpoint.only_places()?)?;
        }
        self.state.folder.store(&snapshot.checkpoint)?;
        snapshot
            .acknowledgements
            .into_iter()
            .for_each(|tell| tell());
        let redeemed = snapshot.receipts.into_iter().try_for_each(Receipt::redeem);
        redeemed.map_err(Error::io("a shared ring"))?;
        let wait = self.state.interval.max(snapshot.began.elapsed() * SHARE);
        *self.due.lock() = Some(snapshot.began + wait);
        Ok(())
    }
}
