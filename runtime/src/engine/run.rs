//! Sets a run up, and holds what its workers share.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use weir_ir::program::{self, OperatorId, PipelineId, Program};

use super::code::Code;
use super::commit::Commit;
use super::feed::Feed;
use super::turnstile::Turnstile;
use super::worker::Worker;
use super::{Consumers, Settings, Stopper, Summary};
use crate::group::SharedGroups;
use crate::kernel::Compiler;
use crate::memory::{Budget, Meter};
use crate::operator::{Operator, Workshop};
use crate::source::{Framer, Input, Ring};
use crate::{Error, Result};

/// A pipe is taken for live once the operators that wait for its watermark hold this much.
const MOST_HELD: usize = 256 << 20;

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
    if inputs.len() != program.sources.len() || consumers.sinks.len() != program.outputs.len() {
        return Err(Error::Usage(
            "each source needs its inputs, and each output a sink".into(),
        ));
    }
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
    let code = Code::new(program, compiler, settings, consumers.stopper)?;
    let commit = Commit::new(
        program,
        consumers.sinks,
        consumers.on_reject,
        settings.strict,
    );
    let run = Run::new(&code, inputs, commit, threads)?;
    in_parallel(
        threads,
        |index| Worker::new(&run, index).work(),
        || run.end(),
    )?;
    let (summary, exhausted) = run.commit.finish();
    exhausted
        .into_iter()
        .try_for_each(|source| code.check_expected(source))?;
    Ok(summary)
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

/// An operator, and its place in the program.
pub(super) struct Stage {
    pub operator: Turnstile<Seat>,
    /// It can give nothing, or free nothing, without a watermark.
    waits: bool,
    /// The groups that the pipeline before it updates, if that does not send rows.
    pub groups: Option<Arc<SharedGroups>>,
    pub meter: Meter,
    /// The pipeline that feeds each port.
    pub feeders: Vec<PipelineId>,
    /// A lookup has none.
    pub reader: Option<PipelineId>,
}

pub(super) struct Seat {
    pub operator: Box<dyn Operator>,
    /// The last that it gave.
    pub watermark: i64,
    pub is_hurried: bool,
}

pub(super) struct Run<'a, 'c> {
    pub code: &'a Code<'a>,
    pub ring: Ring,
    pub feed: Mutex<Feed>,
    /// By source. Blocks, not steps, take turns at these.
    pub framers: Vec<Turnstile<Framer>>,
    pub stages: Vec<Stage>,
    pub commit: Commit<'c>,
    pub budget: Budget,
    /// How many times an operator has had more rows ready than it gave. Each is owed a step.
    pub owed: AtomicUsize,
    /// An operator would be helped by a watermark that only scouting can give.
    pub wants_watermark: AtomicBool,
    /// Some source has proved live, so rows may be corrections.
    pub is_live: AtomicBool,
    /// Held by the one worker that waits for input.
    pub watch: Mutex<()>,
    /// Raised when the run is over, well or badly.
    pub over: Stopper,
}

impl<'a, 'c> Run<'a, 'c> {
    fn new(
        code: &'a Code<'a>,
        inputs: Vec<Vec<Input>>,
        commit: Commit<'c>,
        workers: usize,
    ) -> Result<Self> {
        let (program, settings) = (code.program, code.settings);
        let stages =
            (0..program.operators.len()).map(|index| Stage::new(code, OperatorId(index), workers));
        let stages: Vec<_> = stages.collect::<Result<_>>()?;
        let meters = std::iter::zip(&program.operators, &stages)
            .map(|(spec, stage)| (spec.operation.name(), stage.meter.clone()));
        Ok(Self {
            code,
            ring: Ring::new(
                if workers == 1 { 1 } else { 2 * workers },
                settings.block_bytes.get(),
            )?,
            framers: inputs
                .iter()
                .map(|_| Turnstile::new(Framer::default()))
                .collect(),
            feed: Mutex::new(Feed::new(code, inputs)?),
            commit,
            budget: Budget {
                limit: settings.memory_limit,
                meters: meters.collect(),
            },
            stages,
            owed: AtomicUsize::new(1),
            wants_watermark: program
                .operators
                .iter()
                .any(program::Operator::needs_watermark)
                .into(),
            is_live: AtomicBool::new(false),
            watch: Mutex::new(()),
            over: Stopper::new().map_err(Error::io("a pipe"))?,
        })
    }

    pub fn is_overfull(&self) -> bool {
        let held = self
            .stages
            .iter()
            .filter(|stage| stage.waits)
            .map(|stage| stage.meter.bytes());
        held.sum::<usize>() > MOST_HELD
    }

    /// Frees every worker that waits, and has it stop.
    pub fn end(&self) {
        self.over.stop();
        self.commit.progress.abandon();
        self.framers
            .iter()
            .for_each(|framer| framer.progress.abandon());
        self.stages
            .iter()
            .for_each(|stage| stage.operator.progress.abandon());
    }
}

impl Stage {
    fn new(code: &Code<'_>, id: OperatorId, workers: usize) -> Result<Self> {
        let (program, meter) = (code.program, Meter::default());
        let spec = program.operator(id);
        let (compiler, environment) = (code.compiler, &code.environment);
        let (operator, groups) = Workshop {
            program,
            id,
            spec,
            compiler,
            environment,
            meter: &meter,
            workers,
        }
        .build()?;
        Ok(Self {
            operator: Turnstile::new(Seat {
                operator,
                watermark: i64::MIN,
                is_hurried: false,
            }),
            waits: spec.needs_watermark()
                || groups.as_ref().is_some_and(|groups| groups.is_windowed()),
            groups,
            feeders: program.feeders_of(id),
            reader: program.reader_of(id),
            meter,
        })
    }
}
