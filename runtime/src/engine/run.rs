//! Sets a run up, and holds what its workers share.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use weir_ir::program::{self, OperatorId, PipelineId, Program};

use super::commit::Commit;
use super::feed::Feed;
use super::speculation::Speculator;
use super::turnstile::Turnstile;
use super::worker::Worker;
use super::{Consumers, Settings, Stopper, Summary};
use crate::group::SharedGroups;
use crate::kernel::{Compiler, Effects, Environment, Instance, Kernel, Request};
use crate::memory::{Budget, Meter};
use crate::operator::{Operator, Workshop};
use crate::row::{Batch, Header};
use crate::source::{Framer, Input, Ring};
use crate::value::number;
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
    Ok(run.commit.into_summary())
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

/// A pipeline, and the signature of the files that it scans.
pub(super) type ScanKey = (PipelineId, Arc<str>);

/// The program and its kernels.
pub(super) struct Code<'a> {
    pub program: &'a Program,
    pub compiler: &'a dyn Compiler,
    pub settings: &'a Settings,
    pub environment: Arc<Environment>,
    pub stopper: Option<Stopper>,
    /// The `Rows` kernel of each pipeline, once it has been needed.
    kernels: Vec<Mutex<Option<Arc<Kernel>>>>,
    speculators: Mutex<HashMap<ScanKey, Arc<Speculator>>>,
}

impl<'a> Code<'a> {
    fn new(
        program: &'a Program,
        compiler: &'a dyn Compiler,
        settings: &'a Settings,
        stopper: Option<Stopper>,
    ) -> Result<Self> {
        let environment = |constants| {
            let seeds = [0, 1].map(|n| RandomState::new().hash_one(n));
            let calendar = settings.calendar.clone();
            Arc::new(Environment {
                calendar,
                constants,
                seeds,
                memory_limit: settings.memory_limit,
                lookups: program.operators.iter().map(|_| Arc::default()).collect(),
            })
        };
        let mut code = Self {
            program,
            compiler,
            settings,
            environment: environment(Batch::default()),
            stopper,
            kernels: program.pipelines.iter().map(|_| Mutex::default()).collect(),
            speculators: Mutex::default(),
        };
        if let Some(pipeline) = program.constants {
            code.environment = environment(code.compute_constants(pipeline)?);
        }
        Ok(code)
    }

    fn compute_constants(&self, pipeline: PipelineId) -> Result<Batch> {
        let value = |name: &String| match self.settings.parameters.get(name) {
            Some(text) => Ok(number::infer(text, b'.', false)),
            None => Err(Error::Usage(format!(
                "${name} has no value; give it one with --param {name}=VALUE"
            ))),
        };
        let (mut parameters, mut effects) = (Batch::default(), Effects::default());
        let values: Vec<_> = self
            .program
            .parameters
            .iter()
            .map(value)
            .collect::<Result<_>>()?;
        parameters.push_values(Header::new(0, 0), values);
        self.instance(pipeline, &mut None)?
            .run_rows(&mut parameters, &mut effects)?;
        match effects.rejections.into_iter().next() {
            Some(rejection) => Err(Error::Usage(format!(
                "in a constant of the query: {}",
                rejection.reason
            ))),
            None => Ok(effects.rows),
        }
    }

    /// The instance of a pipeline's `Rows` kernel that is kept in `place`.
    pub fn instance<'p>(
        &self,
        pipeline: PipelineId,
        place: &'p mut Option<Instance>,
    ) -> Result<&'p mut Instance> {
        if let Some(instance) = place {
            return Ok(instance);
        }
        let mut known = self.kernels[pipeline.0].lock();
        let kernel = match &*known {
            Some(kernel) => kernel.clone(),
            None => known
                .insert(self.compiler.kernel(Request::Rows(pipeline))?)
                .clone(),
        };
        Ok(place.insert(Instance::new(kernel, &self.environment)))
    }

    pub fn speculator(&self, pipeline: PipelineId, signature: &Arc<str>) -> Arc<Speculator> {
        let new = || Arc::new(Speculator::new(pipeline, self.settings.speculation));
        self.speculators
            .lock()
            .entry((pipeline, signature.clone()))
            .or_insert_with(new)
            .clone()
    }

    pub fn is_stopped(&self) -> bool {
        self.stopper.as_ref().is_some_and(Stopper::is_stopped)
    }
}

/// An operator, and its place in the program.
pub(super) struct Stage {
    pub operator: Turnstile<Box<dyn Operator>>,
    /// The groups that the pipeline before it updates, if that does not send rows.
    pub groups: Option<Arc<SharedGroups>>,
    pub meter: Meter,
    /// The pipeline that feeds each port.
    pub feeders: Vec<PipelineId>,
    /// A lookup has none.
    pub reader: Option<PipelineId>,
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
            feed: Mutex::new(Feed::new(code, inputs)),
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
            watch: Mutex::new(()),
            over: Stopper::new().map_err(Error::io("a pipe"))?,
        })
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
            operator: Turnstile::new(operator),
            groups,
            feeders: program.feeders_of(id),
            reader: program.reader_of(id),
            meter,
        })
    }
}
