//! What the workers of a run share, whether they are a pool's threads or a host's one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use weir_ir::SourceId;
use weir_ir::program::{self, OperatorId, PipelineId};

use super::code::Code;
use super::commit::{Commit, Outcome};
use super::turnstile::Turnstile;
use super::{Consumers, Summary};
use crate::Result;
use crate::group::SharedGroups;
use crate::memory::{Budget, Meter};
use crate::operator::{Operator, Workshop};
use crate::source::Framer;

/// A pipe is taken for live once the operators that wait for its watermark hold this much.
const MOST_HELD: usize = 256 << 20;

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

pub(super) struct Run<'a> {
    pub code: Code<'a>,
    /// By source. Blocks, not steps, take turns at these.
    pub framers: Vec<Turnstile<Framer>>,
    pub stages: Vec<Stage>,
    pub commit: Commit<'a>,
    pub budget: Budget,
    /// How many times an operator has had more rows ready than it gave. Each is owed a step.
    pub owed: AtomicUsize,
    /// An operator would be helped by a watermark that only scouting can give.
    pub wants_watermark: AtomicBool,
    /// Some source has proved live, so rows may be corrections.
    pub is_live: AtomicBool,
}

impl<'a> Run<'a> {
    pub fn new(code: Code<'a>, consumers: Consumers<'a>, workers: usize) -> Result<Self> {
        let (program, settings) = (code.program, code.settings);
        let stages =
            (0..program.operators.len()).map(|index| Stage::new(&code, OperatorId(index), workers));
        let stages: Vec<_> = stages.collect::<Result<_>>()?;
        let meters = std::iter::zip(&program.operators, &stages)
            .map(|(spec, stage)| (spec.operation.name(), stage.meter.clone()));
        Ok(Self {
            code,
            framers: (program.sources.iter())
                .map(|_| Turnstile::new(Framer::default()))
                .collect(),
            commit: Commit::new(
                program,
                consumers.sinks,
                consumers.on_reject,
                settings.strict,
            ),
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
        })
    }

    /// Whether a step is owed. If so, the caller takes it.
    pub fn take_owed(&self) -> bool {
        let fewer = |owed: usize| owed.checked_sub(1);
        self.owed.try_update(Relaxed, Relaxed, fewer).is_ok()
    }

    /// Hands a step in. Returns whether every output has now ended.
    pub fn submit(&self, step: u64, outcome: Outcome) -> Result<bool> {
        self.budget.check()?;
        self.commit.submit(step, outcome)
    }

    pub fn finish(self) -> Result<Summary> {
        let (summary, exhausted) = self.commit.finish();
        exhausted
            .into_iter()
            .try_for_each(|source| self.code.check_expected(source))?;
        Ok(summary)
    }

    /// Makes new all that serves a lookup, so that the lookups' sources can be read again. The run
    /// is quiet.
    pub fn empty_lookups(&mut self, workers: usize) -> Result<()> {
        self.code.empty_lookups();
        let program = self.code.program;
        for (id, stage) in (0..).map(OperatorId).zip(&mut self.stages) {
            if program.serves_lookup(id) {
                let (seat, groups) = Seat::new(&self.code, id, &stage.meter, workers)?;
                (*stage.operator.get_mut(), stage.groups) = (seat, groups);
            }
        }
        for (id, framer) in (0..).map(SourceId).zip(&mut self.framers) {
            if program.is_lookup_source(id) {
                *framer = Turnstile::new(Framer::default());
            }
        }
        *self.owed.get_mut() += 1;
        Ok(())
    }

    pub fn is_overfull(&self) -> bool {
        let held = self
            .stages
            .iter()
            .filter(|stage| stage.waits)
            .map(|stage| stage.meter.bytes());
        held.sum::<usize>() > MOST_HELD
    }

    /// Frees every worker that waits for its turn, and has it stop.
    pub fn abandon(&self) {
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
        let (seat, groups) = Seat::new(code, id, &meter, workers)?;
        Ok(Self {
            operator: Turnstile::new(seat),
            waits: spec.needs_watermark()
                || groups.as_ref().is_some_and(|groups| groups.is_windowed()),
            groups,
            feeders: program.feeders_of(id),
            reader: program.reader_of(id),
            meter,
        })
    }
}

impl Seat {
    pub fn new(
        code: &Code<'_>,
        id: OperatorId,
        meter: &Meter,
        workers: usize,
    ) -> Result<(Self, Option<Arc<SharedGroups>>)> {
        let workshop = Workshop {
            program: code.program,
            id,
            spec: code.program.operator(id),
            compiler: code.compiler,
            environment: &code.environment,
            meter,
            workers,
        };
        let (operator, groups) = workshop.build()?;
        let seat = Self {
            operator,
            watermark: i64::MIN,
            is_hurried: false,
        };
        Ok((seat, groups))
    }
}
