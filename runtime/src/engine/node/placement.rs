//! Decides which operators every node runs a share of, and where rows must cross between nodes.
//!
//! Every node scans. The first operator that a scan meets is *spread* if it has keys, and if the
//! order of its rows can be put together again. Its rows are then gathered on node 0, which runs
//! all the rest.

use weir_ir::program::{End, Input, OperatorId, Pipeline, PipelineId, Program, Step, Target};
use weir_ir::{Expr, JoinMethod, Kinds, Operation, SourceId};

use crate::engine::code::Code;
use crate::group::Slot;

pub struct Placement<'a> {
    program: &'a Program,
    /// The aggregates whose groups cannot leave a process, as a user's function cannot save them.
    pinned: Vec<OperatorId>,
    /// The operators on every node, of which only the last gives rows that go elsewhere.
    pub teams: Vec<Team>,
}

/// A spread operator, and those that put its input in order.
pub struct Team {
    pub reorders: Vec<OperatorId>,
    pub operator: OperatorId,
    pub reader: PipelineId,
    /// Whether the reader runs before the rows are gathered.
    pub is_read_first: bool,
    /// The cell that orders rows of equal time, ahead of their positions.
    pub tie: Option<usize>,
    /// What the cells of the gathered rows hold.
    pub cells: Vec<Kinds>,
}

/// Where the rows or groups of a pipeline go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    First,
    ByKey,
    Everyone,
}

impl<'a> Placement<'a> {
    pub fn new(code: &Code<'a>) -> Self {
        let program = code.program;
        let operators = (0..program.operators.len()).map(OperatorId);
        let is_unsavable = |(_, slot): &(_, Slot)| matches!(*slot, Slot::User(id) if code.environment.functions.get(id).check_savable().is_err());
        let (pinned, free) = operators.partition::<Vec<_>, _>(|&id| {
            matches!(program.operator(id).operation, Operation::Aggregate { .. })
                && code
                    .compiler
                    .state_layout(id)
                    .slots
                    .iter()
                    .any(is_unsavable)
        });
        Self {
            program,
            pinned,
            teams: free
                .into_iter()
                .filter_map(|id| Team::of(program, id))
                .collect(),
        }
    }

    pub fn is_pinned(&self, operator: OperatorId) -> bool {
        self.pinned.contains(&operator)
    }

    /// Whether any node but the first may scan a source.
    pub fn can_share(&self, source: SourceId) -> bool {
        !self.fed_by(source).any(|id| self.is_pinned(id))
    }

    fn fed_by(&self, source: SourceId) -> impl Iterator<Item = OperatorId> {
        (self.program.scans_of(source)).filter_map(|scan| fed_by(self.program.pipeline(scan)))
    }

    pub fn team_of(&self, operator: OperatorId) -> Option<usize> {
        (self.teams.iter()).position(|team| team.members().any(|it| it == operator))
    }

    pub fn route(&self, pipeline: PipelineId) -> Route {
        match fed_by(self.program.pipeline(pipeline)) {
            Some(operator) if self.program.operator(operator).is_lookup => Route::Everyone,
            Some(operator) if self.team_of(operator).is_some() => Route::ByKey,
            _ => Route::First,
        }
    }

    /// The operators of node 0 whose rows are loaded into a lookup, each with its reader.
    pub fn lookup_feeders(&self) -> impl Iterator<Item = (OperatorId, PipelineId)> {
        let feeders = self.program.pipeline_ids();
        let feeders = feeders.filter(|&id| self.route(id) == Route::Everyone);
        feeders.filter_map(|id| match self.program.pipeline(id).input {
            Input::Operator(operator) => Some((operator, id)),
            _ => None,
        })
    }

    /// Whether a row of this scan may yet be rejected on node 0, while it can be traced to its record.
    pub fn is_traced(&self, scan: PipelineId) -> bool {
        let mut pipeline = self.program.pipeline(scan);
        while let Some(id) = fed_by(pipeline).filter(|_| self.route(scan) == Route::First) {
            match &self.program.operator(id).operation {
                Operation::Limit { .. } | Operation::Apply(_) | Operation::Over(_) => {}
                Operation::Join(join) if matches!(join.method, JoinMethod::Ordinary) => {
                    if join.condition.iter().any(Expr::can_fail) {
                        return true;
                    }
                }
                _ => return false,
            }
            let Some(reader) = self.program.reader_of(id) else {
                return false;
            };
            pipeline = self.program.pipeline(reader);
            if can_reject(pipeline) || !self.late_keys(reader).is_empty() {
                return true;
            }
        }
        false
    }

    /// The cells for late keys, which some formats must report, if the pipeline ends in an output.
    pub fn late_keys(&self, pipeline: PipelineId) -> Vec<usize> {
        let Some(Target::Output(output)) = self.program.pipeline(pipeline).target() else {
            return Vec::new();
        };
        let columns = &self.program.outputs[output].columns;
        (0..columns.len())
            .filter(|&it| columns[it].spread)
            .collect()
    }

    /// The teams that a source's rows go to.
    pub fn teams_fed_by(&self, source: SourceId) -> Vec<usize> {
        (self.fed_by(source).filter_map(|id| self.team_of(id))).collect()
    }
}

impl Team {
    fn of(program: &Program, id: OperatorId) -> Option<Self> {
        let (spec, reader) = (program.operator(id), program.reader_of(id)?);
        let pipeline = program.pipeline(reader);
        let is_last = matches!(pipeline.target()?, Target::Output(_)) && !pipeline.has_clock();
        let feeders = program.feeders_of(id);
        let reorders = || -> Option<Vec<_>> {
            let has_keys = spec.ports.iter().all(|port| port.keys > Some(0));
            let reorder = |&feeder| reorder_before(program, feeder).filter(|_| has_keys);
            feeders.iter().map(reorder).collect()
        };
        let (reorders, tie) = match &spec.operation {
            _ if program.serves_lookup(id) => return None,
            Operation::Aggregate { keys, window, .. } => {
                let shows_empty = window.as_ref().is_some_and(|it| it.empty_windows);
                let is_spread = !keys.is_empty() && !shows_empty && is_scan(program, feeders[0]);
                is_spread.then_some((Vec::new(), None))?
            }
            Operation::Over(over) if over.time.is_some() => (reorders()?, None),
            Operation::Sessions(_) => (reorders()?, Some(0)),
            Operation::Join(join) if matches!(join.method, JoinMethod::Within { .. }) => {
                (reorders()?, Some(spec.output.len()))
            }
            // Matches that end at one instant lose their order, so nothing may depend on that.
            Operation::Match(_) if is_last => (reorders()?, None),
            _ => return None,
        };
        let is_read_first = is_last && tie.is_none();
        let mut cells = match is_read_first {
            true => cells_of(program, reader),
            false => kinds_of(program, &spec.output),
        };
        cells.extend(tie.filter(|&tie| tie == cells.len()).map(|_| Kinds::ALL));
        Some(Self {
            reorders,
            operator: id,
            reader,
            is_read_first,
            tie,
            cells,
        })
    }

    pub fn members(&self) -> impl Iterator<Item = OperatorId> {
        self.reorders.iter().copied().chain([self.operator])
    }
}

/// The `Reorder` that takes a scan's rows, and that `feeder` passes on as they are.
fn reorder_before(program: &Program, feeder: PipelineId) -> Option<OperatorId> {
    let pipeline = program.pipeline(feeder);
    let Input::Operator(id) = pipeline.input else {
        return None;
    };
    let is_reorder = matches!(program.operator(id).operation, Operation::Reorder { .. });
    (is_reorder && pipeline.changes_nothing() && is_scan(program, program.feeders_of(id)[0]))
        .then_some(id)
}

fn is_scan(program: &Program, pipeline: PipelineId) -> bool {
    matches!(program.pipeline(pipeline).input, Input::Source { .. })
}

pub fn fed_by(pipeline: &Pipeline) -> Option<OperatorId> {
    match pipeline.target()? {
        Target::Operator { operator, .. } => Some(operator),
        _ => None,
    }
}

fn can_reject(pipeline: &Pipeline) -> bool {
    let can_fail = |step: &Step| match step {
        Step::Filter(value) | Step::Let(_, value) => value.can_fail(),
        Step::Clock(..) | Step::Unnest(_) | Step::Probe { .. } => true,
    };
    matches!(pipeline.end, End::Group { .. }) || pipeline.steps.iter().any(can_fail)
}

/// What the cells of a pipeline's rows hold.
pub fn cells_of(program: &Program, pipeline: PipelineId) -> Vec<Kinds> {
    match &program.pipeline(pipeline).end {
        End::Rows { columns, .. } => kinds_of(program, columns),
        _ => Vec::new(),
    }
}

fn kinds_of(program: &Program, columns: &[weir_ir::ColumnId]) -> Vec<Kinds> {
    (columns.iter())
        .map(|column| program.columns[column.index()].ty.kinds())
        .collect()
}
