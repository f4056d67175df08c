//! The thread that waits for the disk, so that the keeper need not. One sync serves every frame
//! that was written while the last was under way.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use crate::server::metrics::Metrics;

pub struct Log {
    pub file: File,
    /// How many of its bytes are known to be on disk.
    pub durable: AtomicU64,
}

/// What is to be done once a log is on disk up to a length. Any earlier log is there already.
pub struct Job {
    pub log: Arc<Log>,
    pub length: u64,
    pub then: Box<dyn FnOnce() + Send>,
}

pub struct Syncer(Option<(Sender<Job>, JoinHandle<io::Result<()>>)>);

impl Syncer {
    pub fn start(metrics: Arc<Metrics>) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel();
        let thread = thread::Builder::new()
            .name("syncer".into())
            .spawn(move || run(&jobs, &metrics))?;
        Ok(Self(Some((sender, thread))))
    }

    /// Fails if an earlier sync did.
    pub fn send(&mut self, job: Job) -> io::Result<()> {
        match self
            .0
            .as_ref()
            .is_some_and(|(jobs, _)| jobs.send(job).is_ok())
        {
            true => Ok(()),
            false => self
                .finish()
                .and(Err(io::Error::other("the journal is closed"))),
        }
    }

    /// Waits for the jobs that it has.
    pub fn finish(&mut self) -> io::Result<()> {
        let Some((jobs, thread)) = self.0.take() else {
            return Ok(());
        };
        drop(jobs);
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn run(jobs: &Receiver<Job>, metrics: &Metrics) -> io::Result<()> {
    while let Ok(first) = jobs.recv() {
        let group: Vec<_> = [first].into_iter().chain(jobs.try_iter()).collect();
        let Job { log, length, .. } = group.last().expect("there is a first");
        if log.durable.load(Relaxed) < *length {
            let began = Instant::now();
            log.file.sync_data()?;
            log.durable.store(*length, Relaxed);
            metrics.syncs.add(1);
            metrics
                .sync_micros
                .add(began.elapsed().as_micros() as usize);
        }
        group.into_iter().for_each(|job| (job.then)());
    }
    Ok(())
}
