//! Has threads take the steps of a run, and wait for input when there is none.

use std::os::fd::OwnedFd;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags};
use weir_ir::program::Program;

use super::code::Code;
use super::feed::{Claim, Feed};
use super::run::Run;
use super::supply::{Circumstances, Work};
use super::worker::{Desk, Worker};
use super::{Consumers, Settings, Stopper, Summary};
use crate::kernel::Compiler;
use crate::source::{Input, Ring, Slot, wait_readable};
use crate::{Error, Result};

/// Runs `program` to the end of its `inputs`, which are by source.
///
/// # Safety
/// `compiler` compiles this program.
pub unsafe fn run(
    program: &Program,
    compiler: &dyn Compiler,
    inputs: Vec<Vec<Input>>,
    settings: &Settings,
    consumers: Consumers<'_>,
) -> Result<Summary> {
    consumers.check(program, inputs.len())?;
    if program.outputs.is_empty() {
        return Ok(Summary::default());
    }
    // Input that one block holds is not worth a thread.
    let size = inputs
        .iter()
        .flatten()
        .map(Input::size)
        .sum::<Option<u64>>();
    let blocks = size.map_or(usize::MAX, |size| size as usize / settings.block_bytes + 1);
    let threads = settings.threads.get().min(blocks);
    let code = Code::new(program, compiler, settings, consumers.stopper.clone())?;
    let slots = if threads == 1 { 1 } else { 2 * threads };
    let pool = Pool {
        ring: Ring::new(slots, settings.block_bytes.get())?,
        feed: Mutex::new(Feed::new(&code, inputs)?),
        run: Run::new(code, consumers, threads)?,
        watch: Mutex::new(()),
        over: Stopper::new().map_err(Error::io("a pipe"))?,
    };
    in_parallel(threads, |index| pool.work(index), || pool.end())?;
    pool.run.finish()
}

/// Runs `work` on this thread and `threads - 1` others. If one fails, `abandon` frees the rest.
pub(super) fn in_parallel(
    threads: usize,
    work: impl Fn(usize) -> Result<()> + Sync,
    abandon: impl Fn() + Sync,
) -> Result<()> {
    let first_failure = Mutex::new(None);
    let guarded = |index| {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(index)));
        if !matches!(outcome, Ok(Ok(()))) {
            first_failure.lock().get_or_insert(outcome);
            abandon();
        }
    };
    std::thread::scope(|scope| {
        for index in 1..threads {
            // With fewer threads than were asked for, the result is the same.
            let _ = std::thread::Builder::new().spawn_scoped(scope, move || guarded(index));
        }
        guarded(0);
    });
    first_failure.into_inner().map_or(Ok(()), |outcome| {
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    })
}

struct Pool<'a> {
    run: Run<'a>,
    ring: Ring,
    feed: Mutex<Feed>,
    /// Held by the one worker that waits for input.
    watch: Mutex<()>,
    /// Raised when the run is over, well or badly.
    over: Stopper,
}

impl Pool<'_> {
    fn work(&self, index: usize) -> Result<()> {
        let mut desk = Desk::new(self.run.code.program, index);
        let mut worker = Worker::new(&self.run, &mut desk);
        while let Some((step, work, mut slot)) = self.claim()? {
            let Some(outcome) = worker.step(step, work, &mut slot)? else {
                break;
            };
            drop(slot);
            if self.run.submit(step, outcome)? {
                self.end();
            }
        }
        Ok(())
    }

    /// Frees every worker that waits, and has it stop.
    fn end(&self) {
        self.over.stop();
        self.run.abandon();
    }

    /// The next step, or `None` when the run is over.
    fn claim(&self) -> Result<Option<(u64, Work, Slot<'_>)>> {
        let run = &self.run;
        loop {
            let mut feed = self.feed.lock();
            let step = feed.next_step;
            if !run
                .commit
                .progress
                .wait_for((step + 1).saturating_sub(self.ring.slots() as u64))
            {
                return Ok(None);
            }
            if run.wants_watermark.load(Relaxed) {
                feed.scout(&run.code)?;
            }
            let mut slot = self.ring.lease(step);
            // Once all steps have committed, none can add to what is owed.
            let circumstances = Circumstances {
                is_settled: run.commit.progress.has_reached(step),
                is_overfull: run.is_overfull(),
            };
            match if run.take_owed() {
                Claim::Work(Work::default())
            } else {
                feed.claim(&run.code, &mut slot, circumstances)?
            } {
                Claim::Work(work) => {
                    feed.next_step += 1;
                    return Ok(Some((step, work, slot)));
                }
                Claim::Unsettled => _ = run.commit.progress.wait_for(step),
                Claim::Idle(descriptors, timeout) => {
                    drop((slot, feed));
                    self.wait_for_input(&descriptors, timeout)?;
                }
            }
        }
    }

    fn wait_for_input(
        &self,
        descriptors: &[Arc<OwnedFd>],
        timeout: Option<Duration>,
    ) -> Result<()> {
        let Some(_watch) = self.watch.try_lock() else {
            // Another worker is watching, and what this one knows will be stale when it is done.
            drop(self.watch.lock());
            return Ok(());
        };
        let stoppers = self.run.code.stopper.iter().chain([&self.over]);
        let mut watched: Vec<_> = stoppers
            .map(|stopper| PollFd::new(stopper.descriptor(), PollFlags::IN))
            .collect();
        watched.extend(
            descriptors
                .iter()
                .map(|descriptor| PollFd::new(descriptor, PollFlags::IN)),
        );
        wait_readable(&mut watched, timeout)
            .map(drop)
            .map_err(Error::io("waiting for input"))
    }
}
