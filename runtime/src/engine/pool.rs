//! Has threads take the steps of a run, and wait for input when there is none.

use std::ops::ControlFlow;
use std::os::fd::OwnedFd;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags};
use weir_ir::program::Program;

use super::code::Code;
use super::feed::{Claim, Feed};
use super::keeping::{Keeping, Snapshot};
use super::preview::Previewer;
use super::reload::LookupFiles;
use super::run::Run;
use super::supply::{Circumstances, Work};
use super::worker::{Desk, Worker};
use super::{Consumers, Settings, Stopper, Summary};
use crate::checkpoint::{Checkpoint, State};
use crate::kernel::Compiler;
use crate::source::{Input, Ring, Slot, wait_readable};
use crate::{Error, Result};

/// Runs `program` to the end of its `inputs`, which are by source. With `state`, it goes on from
/// the last checkpoint, and that end is a pause.
///
/// # Safety
/// `compiler` compiles this program.
pub unsafe fn run(
    program: &Program,
    compiler: &dyn Compiler,
    inputs: Vec<Vec<Input>>,
    settings: &Settings,
    mut consumers: Consumers<'_>,
    state: Option<State>,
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
    let size = size.filter(|_| !settings.follows);
    let blocks = size.map_or(usize::MAX, |size| size as usize / settings.block_bytes + 1);
    let threads = settings.threads.get().min(blocks);
    let last = state.as_ref().map(|state| &state.last);
    let seeds = last.and_then(Checkpoint::seeds);
    let code = Code::new(
        program,
        compiler,
        settings,
        consumers.stopper.clone(),
        seeds,
    )?;
    let lookups = (settings.follows).then(|| LookupFiles::new(program, &inputs));
    let mut feed = Feed::new(&code, inputs, last)?;
    let previewer = (consumers.on_preview.take()).map(|it| Previewer::new(it, program, compiler));
    let mut run = Run::new(code, consumers, threads)?;
    if last.is_some_and(Checkpoint::is_complete) {
        run.commit.end_outputs(|_| true)?;
        return run.finish();
    }
    let keeping = state.map(|state| Keeping::resume(state, &mut run, &mut feed));
    let slots = if threads == 1 { 1 } else { 2 * threads };
    let mut pool = Pool {
        ring: Ring::new(slots, settings.block_bytes.get())?,
        keeping: keeping.transpose()?,
        lookups: lookups.flatten().map(Mutex::new),
        previewer,
        feed: Mutex::new(feed),
        run,
        threads,
        snapshot: Mutex::default(),
        rest: OnceLock::new(),
        watch: Mutex::new(()),
        over: Stopper::new().map_err(Error::io("a pipe"))?,
    };
    loop {
        in_parallel(threads, |index| pool.work(index), || pool.end())?;
        if pool.rest()?.is_break() {
            return pool.run.finish();
        }
    }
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
    threads: usize,
    keeping: Option<Keeping>,
    lookups: Option<Mutex<LookupFiles>>,
    previewer: Option<Previewer<'a>>,
    /// One worker stores it while the others go on.
    snapshot: Mutex<Option<Snapshot>>,
    /// Why the workers are to leave a run that is not over.
    rest: OnceLock<Rest>,
    /// Held by the one worker that waits for input.
    watch: Mutex<()>,
    /// Raised when the workers are to leave.
    over: Stopper,
}

/// What is done to a quiet run, while no worker is in it.
#[derive(Clone, Copy)]
enum Rest {
    Checkpoint,
    Reload,
    Preview,
    /// The last checkpoint. Then totals are given as they stand, and all else waits for the next run.
    Pause,
}

impl Pool<'_> {
    /// Does what the workers have left for. Breaks if the run is over.
    fn rest(&mut self) -> Result<ControlFlow<()>> {
        self.keeping.take_if(|_| self.run.commit.is_broken());
        let Some(rest) = self.rest.take() else {
            self.keeping.iter().try_for_each(Keeping::conclude)?;
            return Ok(ControlFlow::Break(()));
        };
        self.over = Stopper::new().map_err(Error::io("a pipe"))?;
        let (run, feed) = (&mut self.run, self.feed.get_mut());
        match rest {
            Rest::Checkpoint => {
                let snapshot = self.keeping.as_ref().map(|it| it.take(run, feed));
                *self.snapshot.get_mut() = snapshot.transpose()?;
            }
            Rest::Reload => {
                run.empty_lookups(self.threads)?;
                let sources = self
                    .lookups
                    .iter_mut()
                    .flat_map(|it| it.get_mut().take_inputs());
                for (source, inputs) in sources {
                    feed.reopen(&run.code, source, inputs)?;
                }
            }
            Rest::Preview => (self.previewer.iter_mut()).for_each(|it| it.show(run, feed)),
            Rest::Pause => {
                run.commit.check_usable()?;
                if let Some(keeping) = self.keeping.take() {
                    keeping.store(keeping.take(run, feed)?)?;
                }
                let program = run.code.program;
                if run.commit.end_outputs(|output| !program.is_total(output))? {
                    return Ok(ControlFlow::Break(()));
                }
                feed.conclude();
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// The rest that is due now, or else how long until one may be.
    fn next_rest(&self) -> Result<Rest, Option<Duration>> {
        let mut lookups = self.lookups.as_ref().map(Mutex::lock);
        let patience = self.keeping.as_ref().and_then(Keeping::patience);
        if patience == Some(Duration::ZERO) {
            return Ok(Rest::Checkpoint);
        }
        if lookups.as_mut().is_some_and(|it| it.have_changed()) && !self.run.code.is_stopped() {
            return Ok(Rest::Reload);
        }
        let preview = self.previewer.as_ref().and_then(Previewer::patience);
        if preview == Some(Duration::ZERO) && !self.run.code.is_stopped() {
            return Ok(Rest::Preview);
        }
        let waits = [patience, preview, lookups.map(|it| it.patience())];
        Err(waits.into_iter().flatten().min())
    }

    fn note_news(&self) {
        self.keeping.iter().for_each(Keeping::note_news);
        self.previewer.iter().for_each(Previewer::note_news);
    }

    fn work(&self, index: usize) -> Result<()> {
        let snapshot = self.snapshot.lock().take();
        if let (Some(keeping), Some(snapshot)) = (&self.keeping, snapshot) {
            keeping.store(snapshot)?;
        }
        let mut desk = Desk::new(self.run.code.program, index);
        let mut worker = Worker::new(&self.run, &mut desk);
        while let Some((step, work, mut slot)) = self.claim()? {
            let Some(outcome) = worker.step(step, work, &mut slot)? else {
                break;
            };
            drop(slot);
            if !outcome.deliveries.is_empty() {
                self.note_news();
            }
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
            if self.rest.get().is_some()
                || !run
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
            let (claim, rest) = match (run.take_owed(), self.next_rest()) {
                (true, rest) => (Claim::Work(Work::default()), rest),
                (false, Ok(rest)) => (Claim::Paused, Ok(rest)),
                (false, rest) => (feed.claim(&run.code, &mut slot, circumstances)?, rest),
            };
            match claim {
                Claim::Work(work) => {
                    feed.next_step += 1;
                    work.block.iter().for_each(|_| self.note_news());
                    self.previewer.iter().for_each(Previewer::note_time);
                    return Ok(Some((step, work, slot)));
                }
                Claim::Paused if circumstances.is_settled => {
                    self.rest.get_or_init(|| rest.unwrap_or(Rest::Pause));
                    self.over.stop();
                }
                Claim::Paused | Claim::Unsettled => _ = run.commit.progress.wait_for(step),
                Claim::Idle(descriptors, timeout) => {
                    drop((slot, feed));
                    let timeout = timeout.into_iter().chain(rest.err().flatten()).min();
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
            // But it may not know of a rest that this one's step has made due.
            drop(timeout.map_or_else(|| Some(self.watch.lock()), |it| self.watch.try_lock_for(it)));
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
