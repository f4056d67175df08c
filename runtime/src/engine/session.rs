//! Lets a host take the steps of a run itself, on its own thread.
//!
//! A session is the one worker of a [`Run`]. It takes the steps that a push makes possible, and
//! then returns where a pool's worker would wait for input.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags};
use weir_ir::SourceId;
use weir_ir::program::{End, Program};

use super::array::Array;
use super::code::Code;
use super::commit::Outcome;
use super::feed::{Claim, Feed};
use super::run::Run;
use super::saving::Lookups;
use super::supply::{Circumstances, Work};
use super::typed::{self, Given, TypedScanner};
use super::worker::{Desk, Worker};
use super::{Consumers, SavedRun, Settings, Summary};
use crate::checkpoint::{Checkpoint, damaged};
use crate::kernel::Compiler;
use crate::source::{Inlet, Input, Pushed, Reader, Ring, wait_readable};
use crate::value::Value;
use crate::{Error, Result};

/// A step takes so many typed rows: enough to hide its cost, and few enough to stay in cache.
const ROWS_AT_A_TIME: usize = 4096;

/// Where a source of a session gets its records.
pub enum Origin {
    Inputs(Vec<Input>),
    /// From the host. Any bytes are like those of the sample.
    Pushes {
        sample: Option<Arc<[u8]>>,
    },
}

pub struct Session<'a> {
    run: Run<'a>,
    desk: Desk,
    feed: Feed,
    ring: Ring,
    /// By source, for those that the host pushes to.
    doors: Vec<Option<Door>>,
    state: State,
}

struct Door {
    inlet: Inlet,
    /// Made at the first typed row.
    scanners: Option<Vec<TypedScanner>>,
    state: DoorState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum DoorState {
    /// The lookups that its rows will meet may not be loaded yet.
    Waiting,
    Open,
    Ended,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    /// Every output has had its last row.
    Done,
    /// A step was left half taken, so no other can be.
    Failed,
}

impl<'a> Session<'a> {
    /// `origins` are by source. The inputs among them are read as soon as their lookups are loaded.
    /// It goes on from `last`, if that has begun.
    ///
    /// # Safety
    /// `compiler` compiles this program.
    pub unsafe fn start(
        program: &'a Program,
        compiler: &'a dyn Compiler,
        origins: Vec<Origin>,
        settings: &'a Settings,
        consumers: Consumers<'a>,
        last: &Checkpoint,
    ) -> Result<Self> {
        consumers.check(program, origins.len())?;
        let code = Code::new(
            program,
            compiler,
            settings,
            consumers.stopper.clone(),
            last.seeds(),
        )?;
        let (mut readers, mut doors) = (Vec::new(), Vec::new());
        for (index, (source, origin)) in std::iter::zip(&program.sources, origins).enumerate() {
            let (reader, door) = match origin {
                Origin::Inputs(inputs) => (Reader::new(source, inputs), None),
                Origin::Pushes { sample } => {
                    let pushed = Pushed::new(source, sample, last.place(index))?;
                    let door = Door {
                        inlet: pushed.inlet(),
                        scanners: None,
                        state: DoorState::Waiting,
                    };
                    (Reader::of(pushed), Some(door))
                }
            };
            readers.push(reader);
            doors.push(door);
        }
        let mut session = Self {
            feed: Feed::hosted(&code, readers)?,
            ring: Ring::new(1, settings.block_bytes.get())?,
            desk: Desk::new(program, 0),
            run: Run::new(code, consumers, 1)?,
            doors,
            state: State::Running,
        };
        session.guarded(|session| {
            last.run.iter().try_for_each(|saved| session.load(saved))?;
            session.read(false)
        })?;
        Ok(session)
    }

    fn load(&mut self, saved: &SavedRun) -> Result<()> {
        self.run.load(&mut self.feed, saved)?;
        for (id, door) in (0..).map(SourceId).zip(&mut self.doors) {
            let has_ended =
                |door: &&mut Door| door.inlet.has_ended() || self.feed.supply(id).is_none();
            door.as_mut()
                .filter(has_ended)
                .into_iter()
                .for_each(Door::end);
        }
        Ok(())
    }

    /// All of a checkpoint but its identity. The session goes on as if it had not been taken.
    pub fn save(&mut self) -> Result<Checkpoint> {
        if self.state != State::Running {
            return Err(Error::Usage(
                "the session is over, so it has nothing to save".into(),
            ));
        }
        self.run.save(&mut self.feed, Lookups::Saved)
    }

    pub fn is_done(&self) -> bool {
        self.state == State::Done
    }

    pub fn summary(&self) -> Summary {
        self.run.commit.summary()
    }

    pub fn push_bytes(&mut self, source: SourceId, bytes: &[u8]) -> Result<()> {
        self.admit(source)?;
        for piece in bytes.chunks(self.run.code.settings.block_bytes.get()) {
            self.guarded(|session| {
                session.door(source)?.inlet.push(piece);
                session.read(false)
            })?;
        }
        Ok(())
    }

    pub fn push_row(&mut self, source: SourceId, row: &[Value<'_>]) -> Result<()> {
        let declaration = &self.run.code.program.sources[source.index()];
        if row.len() != declaration.declared.len() {
            self.admit_typed(source)?;
            return Err(typed::wrong_width(declaration, row.len()));
        }
        self.push_rows(source, row)
    }

    /// `values` are those of one row after another.
    pub fn push_rows(&mut self, source: SourceId, values: &[Value<'_>]) -> Result<()> {
        self.admit_typed(source)?;
        let declaration = &self.run.code.program.sources[source.index()];
        typed::check_rows(declaration, values)?;
        let width = declaration.declared.len();
        (values.chunks(ROWS_AT_A_TIME * width)).try_for_each(|values| {
            self.guarded(|session| session.step_over(source, &Given::Rows(values, width)))
        })
    }

    pub fn push_columns(&mut self, source: SourceId, arrays: &[Array<'_>]) -> Result<()> {
        self.admit_typed(source)?;
        let rows = typed::check_columns(&self.run.code.program.sources[source.index()], arrays)?;
        (0..rows).step_by(ROWS_AT_A_TIME).try_for_each(|start| {
            let given = Given::Columns(arrays, start..rows.min(start + ROWS_AT_A_TIME));
            self.guarded(|session| session.step_over(source, &given))
        })
    }

    /// Promises that no later row of `source`, or else of any pushed source, is before `time`.
    pub fn advance(&mut self, source: Option<SourceId>, time: i64) -> Result<()> {
        if let Some(source) = source {
            self.door(source)?;
        }
        self.tell_sources(source, |supply, code| supply.advance(code, time))
    }

    /// Treats each pushed source as live from now on, unless it has a lateness.
    pub fn hurry(&mut self) -> Result<()> {
        self.tell_sources(None, |supply, _| supply.hurry())
    }

    /// Ends one source, which loads it if it is a lookup.
    pub fn end(&mut self, source: SourceId) -> Result<()> {
        self.door(source)?.end();
        self.guarded(|session| session.read(false))
    }

    pub fn finish(mut self) -> Result<Summary> {
        self.doors.iter_mut().flatten().for_each(Door::end);
        self.guarded(|session| session.read(true))?;
        self.run.finish()
    }

    fn door(&mut self, source: SourceId) -> Result<&mut Door> {
        let name = &self.run.code.program.sources[source.index()].name;
        let refusal = || {
            Error::Usage(format!(
                "`{name}` is bound to inputs, so it takes no pushes"
            ))
        };
        self.doors[source.index()].as_mut().ok_or_else(refusal)
    }

    fn admit(&mut self, source: SourceId) -> Result<()> {
        let name = &self.run.code.program.sources[source.index()].name;
        if self.run.code.is_stopped() {
            self.guarded(|session| session.read(false))?;
        }
        let state = self.door(source)?.state;
        match state {
            DoorState::Open => {}
            DoorState::Ended => return Err(Error::Usage(format!("`{name}` has been ended"))),
            DoorState::Waiting if self.state != State::Running => {}
            DoorState::Waiting if self.run.code.can_scan(source) => {
                self.door(source)?.state = DoorState::Open
            }
            DoorState::Waiting => {
                let lookups = self.open_lookups(source).join("`, `");
                return Err(Error::Usage(format!(
                    "the rows of `{name}` meet a lookup that is not loaded; push `{lookups}` and end it first"
                )));
            }
        }
        Ok(())
    }

    /// The names of the other sources that lead into a lookup that is not loaded.
    fn open_lookups(&self, waiting: SourceId) -> Vec<&str> {
        let (code, program) = (&self.run.code, self.run.code.program);
        let loads = |end: &End| {
            matches!(*end, End::Rows { target: weir_ir::program::Target::Operator { operator, .. }, .. }
                if program.operator(operator).is_lookup && code.environment.lookups[operator.0].get().is_none())
        };
        let is_open = |id| {
            program
                .scans_of(id)
                .any(|scan| program.downstream(scan).any(|it| loads(&it.end)))
        };
        let mut sources: Vec<_> = (0..)
            .map(SourceId)
            .zip(&program.sources)
            .filter(|it| is_open(it.0))
            .collect();
        if sources.len() > 1 {
            sources.retain(|it| it.0 != waiting);
        }
        sources.into_iter().map(|it| it.1.name.as_str()).collect()
    }

    fn admit_typed(&mut self, source: SourceId) -> Result<()> {
        self.admit(source)?;
        if self.door(source)?.scanners.is_none() {
            self.door(source)?.scanners = Some(TypedScanner::all_of(&self.run.code, source)?);
        }
        Ok(())
    }

    /// Takes steps, unless the session is over. An error or a panic among them makes it so.
    fn guarded(&mut self, steps: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        match self.state {
            State::Running => {}
            State::Done => return Ok(()),
            State::Failed => {
                return Err(Error::Usage(
                    "the session has failed, and takes nothing more".into(),
                ));
            }
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| steps(self)))
            .unwrap_or_else(|panic| Err(Error::of_panic(&*panic)));
        outcome.inspect_err(|_| self.state = State::Failed)
    }

    /// Takes the step, if any, that `tell` makes of each pushed source that is `wanted`.
    fn tell_sources(
        &mut self,
        wanted: Option<SourceId>,
        tell: impl Fn(&mut super::supply::Supply, &Code<'_>) -> Option<Work>,
    ) -> Result<()> {
        self.guarded(|session| {
            for source in (0..session.doors.len() as u32).map(SourceId) {
                if session.doors[source.index()].is_some()
                    && wanted.is_none_or(|wanted| wanted == source)
                    && let Some(supply) = session.feed.supply(source)
                    && let Some(work) = tell(supply, &session.run.code)
                {
                    session.step(work)?;
                    session.settle()?;
                }
            }
            Ok(())
        })
    }

    /// Reads all that has arrived or, `to_the_end`, all that ever will.
    fn read(&mut self, to_the_end: bool) -> Result<()> {
        let circumstances = Circumstances {
            is_settled: true,
            is_overfull: false,
        };
        let mut fruitless = 0;
        loop {
            let step = self.feed.next_step;
            self.settle()?;
            if self.is_done() {
                return Ok(());
            }
            let claim = self
                .feed
                .claim(&self.run.code, &mut self.ring.lease(0), circumstances)?;
            let is_empty =
                matches!(&claim, Claim::Work(it) if it.block.is_none() && it.promises.is_empty());
            fruitless = if is_empty && step == self.feed.next_step {
                fruitless + 1
            } else {
                0
            };
            // Only a checkpoint can leave an operator waiting for an end that has been and gone.
            if fruitless > self.run.stages.len() + 1 {
                return Err(damaged());
            }
            match claim {
                Claim::Work(work) => self.step(work)?,
                Claim::Unsettled | Claim::Paused => {}
                Claim::Idle(pipes, _) if pipes.is_empty() && !to_the_end => return Ok(()),
                Claim::Idle(pipes, timeout) => {
                    let mut watched: Vec<_> = pipes
                        .iter()
                        .map(|pipe| PollFd::new(pipe, PollFlags::IN))
                        .collect();
                    wait_readable(&mut watched, timeout).map_err(Error::io("waiting for input"))?;
                }
            }
        }
    }

    /// Takes the steps that are owed to operators with more rows ready.
    fn settle(&mut self) -> Result<()> {
        while !self.is_done() && self.run.take_owed() {
            self.step(Work::default())?;
        }
        Ok(())
    }

    fn step(&mut self, work: Work) -> Result<()> {
        let mut worker = Worker::new(&self.run, &mut self.desk);
        let outcome = worker.step(self.feed.next_step, work, &mut self.ring.lease(0))?;
        self.commit(outcome)
    }

    fn step_over(&mut self, source: SourceId, given: &Given<'_>) -> Result<()> {
        let scanners = self.doors[source.index()]
            .as_mut()
            .and_then(|door| door.scanners.as_mut());
        let (Some(supply), Some(scanners)) = (self.feed.supply(source), scanners) else {
            return Ok(());
        };
        let promises = supply.promises(&self.run.code, None);
        let base = self.run.framers[source.index()]
            .get_mut()
            .reserve(given.len());
        let mut worker = Worker::new(&self.run, &mut self.desk);
        worker.note(promises, None);
        let outcome = worker.step_over_typed(self.feed.next_step, source, scanners, given, base)?;
        self.commit(outcome)?;
        self.settle()
    }

    fn commit(&mut self, outcome: Option<Outcome>) -> Result<()> {
        let outcome = outcome.expect("only a pool abandons a run");
        if self.run.submit(self.feed.next_step, outcome)? {
            self.state = State::Done;
        }
        self.feed.next_step += 1;
        Ok(())
    }
}

impl Door {
    fn end(&mut self) {
        self.inlet.end();
        self.state = DoorState::Ended;
    }
}
