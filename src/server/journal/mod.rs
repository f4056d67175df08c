//! The tables on disk: a *base*, which is all of them at one time, and *logs* of what came after.
//!
//! Each start begins a log. When the files have grown well past the tables, another is begun, and
//! a thread writes the base that it follows. The older files go once that base is whole.

mod entry;
mod folder;
mod frame;
mod syncer;

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};

pub use entry::{Entry, Schema, Stored};
pub use folder::Folder;
pub use frame::Frame;

use super::metrics::Metrics;
use super::store::{Marks, Rows};
use crate::cli::message;
use crate::{RunError, hosted};
use folder::{BASE, LOG};
use syncer::{Job, Log, Syncer};

/// The files may be twice the size of the tables, and this much more.
const SLACK: u64 = 32 << 20;
const MOST_LOGS: usize = 16;
const ROWS_IN_A_FRAME: usize = 4096;

/// All that a base holds.
pub struct Image {
    /// With each one's next row number.
    pub tables: Vec<(hosted::Table, i64, Rows)>,
    pub marks: Marks,
    pub time: i64,
}

pub struct Journal {
    folder: Arc<Folder>,
    log: Arc<Log>,
    /// The log's own.
    number: u64,
    length: u64,
    syncer: Syncer,
    /// In all the files.
    bytes: u64,
    /// After a compaction, the next waits until the files have grown to this, even if that failed.
    floor: u64,
    compaction: Option<JoinHandle<()>>,
}

impl Journal {
    /// Begins a log. With `rewrites`, the older files are first replaced by a base.
    pub fn begin(
        folder: Folder,
        image: &Image,
        rewrites: bool,
        metrics: Arc<Metrics>,
    ) -> Result<Self, RunError> {
        let number = folder.next_number();
        let based = match rewrites || folder.log_count() >= MOST_LOGS {
            true => write_base(&folder, number, image),
            false => Ok(()),
        };
        let log = based.and_then(|()| begin_log(&folder, number, image));
        let log = log.map_err(RunError::io(folder.path().display()))?;
        Ok(Self {
            length: log.durable.load(Relaxed),
            log,
            syncer: Syncer::start(metrics).map_err(RunError::io("starting a thread"))?,
            bytes: folder.bytes(),
            folder: Arc::new(folder),
            number,
            floor: 0,
            compaction: None,
        })
    }

    /// For `map_err`.
    pub fn failure(&self) -> impl FnOnce(io::Error) -> RunError + use<> {
        let folder = self.folder.clone();
        move |cause| RunError::io(folder.path().display())(cause)
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The frame then outlasts the process, but not yet the machine.
    pub fn append(&mut self, frame: &mut Frame) -> io::Result<()> {
        let written = frame.write_to(&self.log.file, self.log.durable.load(Relaxed))?;
        (self.bytes, self.length) = (self.bytes + written, self.length + written);
        Ok(())
    }

    /// Has `then` called, on another thread, once all the frames so far are on disk.
    pub fn when_durable(&mut self, then: impl FnOnce() + Send + 'static) -> io::Result<()> {
        self.syncer.send(Job {
            log: self.log.clone(),
            length: self.length,
            then: Box::new(then),
        })
    }

    /// Waits for the disk. An empty frame then says so, and any later damage is not taken for a tear.
    pub fn close(&mut self) -> io::Result<()> {
        self.when_durable(|| {})?;
        self.syncer.finish()?;
        self.append(&mut Frame::default())
    }

    /// Whether it is time to compact, given the bytes in the tables' rows.
    pub fn is_bloated(&mut self, size: u64) -> bool {
        if self.compaction.take_if(|it| it.is_finished()).is_some() {
            self.bytes = self.folder.bytes();
            self.floor = self.bytes + SLACK / 2;
        }
        self.compaction.is_none() && self.bytes > self.floor.max(2 * size + SLACK)
    }

    /// Fails only if the log cannot be synced. Any other failure loses nothing, as the logs stay.
    pub fn compact(&mut self, image: Image) -> io::Result<()> {
        self.log.file.sync_data()?;
        let complain = |folder: &Folder, error| {
            message::warning(format!(
                "{} was not compacted: {error}",
                folder.path().display()
            ));
        };
        self.floor = self.bytes + SLACK;
        let started = begin_log(&self.folder, self.number + 1, &image).and_then(|log| {
            (self.length, self.log, self.number) =
                (log.durable.load(Relaxed), log, self.number + 1);
            let (folder, number) = (self.folder.clone(), self.number);
            thread::Builder::new()
                .name("compaction".into())
                .spawn(move || {
                    write_base(&folder, number, &image)
                        .unwrap_or_else(|error| complain(&folder, error));
                })
        });
        self.compaction = started.map_err(|error| complain(&self.folder, error)).ok();
        Ok(())
    }
}

fn begin_log(folder: &Folder, number: u64, image: &Image) -> io::Result<Arc<Log>> {
    let mut frame = Frame::default();
    frame.put_schemas(image);
    let file = folder.create(number, LOG, |file| frame.write_to(file, 0).map(drop))?;
    let durable = file.metadata()?.len().into();
    Ok(Arc::new(Log { file, durable }))
}

fn write_base(folder: &Folder, number: u64, image: &Image) -> io::Result<()> {
    let mut frame = Frame::default();
    frame.put_schemas(image);
    folder.create(number, BASE, |file| {
        for (slot, (_, _, rows)) in image.tables.iter().enumerate() {
            let mut rows = rows.iter().map(|record| (record, false)).peekable();
            while rows.peek().is_some() {
                frame.put_changes(slot, image.time, rows.by_ref().take(ROWS_IN_A_FRAME));
                frame.write_to(file, 0)?;
            }
        }
        image
            .marks
            .iter()
            .for_each(|(name, value)| frame.put_mark(name, value));
        frame.put_end(image.time);
        frame.write_to(file, 0).map(drop)
    })?;
    folder.remove_before(number)
}
