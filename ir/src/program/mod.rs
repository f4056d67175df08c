//! The physical plan: pipelines, each compiled to one loop, and the operators between them.
//!
//! A pipeline takes rows one at a time and keeps nothing. An operator keeps state, and takes and
//! gives batches. Within any stream of rows positions never decrease, so an operator that changes
//! the order numbers its rows afresh. The exception is [`Operator::ordered`].

mod ending;
mod lower;
mod print;
mod scout;

pub use lower::lower;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    AggregateCall, Behavior, Column, ColumnId, Expr, Field, JoinKind, JoinMethod, MessageCells,
    Operation, OutputColumn, Role, Source, SourceId, Udx, Unnest,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PipelineId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OperatorId(pub usize);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub columns: Vec<Column>,
    pub sources: Vec<Source>,
    pub pipelines: Vec<Pipeline>,
    /// Each after those that feed it.
    pub operators: Vec<Operator>,
    pub outputs: Vec<ProgramOutput>,
    /// Run once, first. Its one row holds the values of [`Op::Constant`](crate::Op::Constant).
    pub constants: Option<PipelineId>,
    /// The names of the `$name`s, in the order of the columns of the constants' input.
    pub parameters: Vec<String>,
    /// The user's functions that its kernels call. An [`Operation::Apply`] names its own.
    pub functions: Vec<Arc<Udx>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgramOutput {
    pub target: Option<String>,
    pub autocreate: bool,
    pub columns: Vec<OutputColumn>,
    pub behavior: Behavior,
    pub message: Option<MessageCells>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pipeline {
    pub input: Input,
    /// What the cells of an input row, or the slots of a layout, hold.
    pub columns: Vec<ColumnId>,
    pub steps: Vec<Step>,
    pub end: End,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Input {
    Source {
        source: SourceId,
        fields: Vec<Field>,
        /// Reads only the clock, to learn a file's future. Present if the pipeline has a clock.
        scout: Option<PipelineId>,
    },
    Operator(OperatorId),
    /// One row, of the parameters.
    Parameters,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Filter(Expr),
    Let(ColumnId, Expr),
    /// As `Let`, but rejects NULL, and notes the earliest and latest value.
    Clock(ColumnId, Expr),
    /// Runs the rest of the pipeline for each element.
    Unnest(Unnest),
    /// Runs the rest of the pipeline for each row of a lookup that has these canonical keys.
    Probe {
        lookup: OperatorId,
        kind: JoinKind,
        keys: Vec<Expr>,
        condition: Option<Expr>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum End {
    /// Appends a row to a batch. It has the input row's weight, and without a `time` its time too.
    Rows {
        columns: Vec<ColumnId>,
        time: Option<ColumnId>,
        target: Target,
    },
    /// Updates a group, in the worker's own table of an [`Operation::Aggregate`].
    Group {
        time: Option<ColumnId>,
        operator: OperatorId,
    },
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    Operator { operator: OperatorId, port: usize },
    Output(usize),
    Constants,
}

/// An operation that keeps state.
///
/// Except in an [`Operation::Aggregate`], each key, and each argument and filter of an aggregate,
/// is just a column: the pipeline before has computed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operator {
    pub operation: Operation,
    /// One for each input, unless it is a lookup.
    pub ports: Vec<Port>,
    /// The cells of the rows that it gives. With one input whose columns it passes on, they are
    /// those of the port and then those that it defines, so a row can leave as it came.
    /// [`Operation::Over`] must build its rows anyway, so it leaves out what nothing reads.
    pub output: Vec<ColumnId>,
    /// If not, an aggregate's groups come in any order and keep their positions.
    pub ordered: bool,
    /// It is an ordinary join's right side, loaded into a table for a [`Step::Probe`]. Its one port
    /// takes the right's rows, and it gives none.
    pub is_lookup: bool,
}

/// The rows that an operator takes from one input. Their time is the input's clock, if it has one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Port {
    pub columns: Vec<ColumnId>,
    /// If the operation has keys: how many. The first cell is then their hash, and they follow in
    /// canonical form. This is what rows are exchanged by.
    pub keys: Option<usize>,
}

impl Port {
    /// Which cell holds `column`, if any does.
    pub fn cell(&self, column: ColumnId) -> Option<usize> {
        self.columns.iter().position(|&own| own == column)
    }
}

impl Program {
    pub fn pipeline(&self, id: PipelineId) -> &Pipeline {
        &self.pipelines[id.0]
    }

    pub fn operator(&self, id: OperatorId) -> &Operator {
        &self.operators[id.0]
    }

    pub fn pipeline_ids(&self) -> impl Iterator<Item = PipelineId> + use<> {
        (0..self.pipelines.len()).map(PipelineId)
    }

    /// The pipeline that takes an operator's rows.
    pub fn reader_of(&self, operator: OperatorId) -> Option<PipelineId> {
        self.pipeline_ids()
            .find(|&id| self.pipeline(id).input == Input::Operator(operator))
    }

    /// The next operator that an operator's rows go to, if they do not go to an output. One that
    /// only computes a scalar does not count.
    pub fn consumer_of(&self, operator: OperatorId) -> Option<&Operator> {
        match self.pipeline(self.reader_of(operator)?).target()? {
            Target::Operator { operator, .. } => match &self.operator(operator).operation {
                Operation::Apply(apply) if apply.function.role != Role::Transform => {
                    self.consumer_of(operator)
                }
                _ => Some(self.operator(operator)),
            },
            _ => None,
        }
    }

    /// The pipelines that feed an operator, by port.
    pub fn feeders_of(&self, operator: OperatorId) -> Vec<PipelineId> {
        let feeds = |port| {
            let target = Some(Target::Operator { operator, port });
            self.pipeline_ids()
                .find(|&id| self.pipeline(id).target() == target)
        };
        (0..).map_while(feeds).collect()
    }

    /// The pipelines that scan a source, scouts aside.
    pub fn scans_of(&self, wanted: SourceId) -> impl Iterator<Item = PipelineId> {
        self.pipeline_ids().filter(move |&id| {
            let pipeline = self.pipeline(id);
            matches!(pipeline.input, Input::Source { source, .. } if source == wanted)
                && pipeline.end != End::Nothing
        })
    }

    /// Whether a pipeline's rows go on to an aggregate that gives its empty windows.
    pub fn shows_empty_windows(&self, first: PipelineId) -> bool {
        self.downstream(first).any(|pipeline| {
            let End::Group { operator, .. } = pipeline.end else {
                return false;
            };
            matches!(&self.operator(operator).operation, Operation::Aggregate { window: Some(window), .. } if window.empty_windows)
        })
    }

    /// A pipeline, and then each that its rows go on to.
    pub fn downstream(&self, first: PipelineId) -> impl Iterator<Item = &Pipeline> {
        std::iter::successors(Some(self.pipeline(first)), |pipeline| {
            match pipeline.target()? {
                Target::Operator { operator, .. } => Some(self.pipeline(self.reader_of(operator)?)),
                _ => None,
            }
        })
    }
}

impl Pipeline {
    pub fn fields(&self) -> &[Field] {
        match &self.input {
            Input::Source { fields, .. } => fields,
            _ => &[],
        }
    }

    /// Whether the rows that come in can go out as they are.
    pub fn changes_nothing(&self) -> bool {
        self.steps.is_empty()
            && matches!(&self.end, End::Rows { columns, time: None, .. } if self.columns.starts_with(columns))
    }

    pub fn has_clock(&self) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(step, Step::Clock(..)))
    }

    /// The lookups that it probes.
    pub fn lookups(&self) -> impl Iterator<Item = OperatorId> {
        self.steps.iter().filter_map(|step| match step {
            Step::Probe { lookup, .. } => Some(*lookup),
            _ => None,
        })
    }

    pub fn target(&self) -> Option<Target> {
        match self.end {
            End::Rows { target, .. } => Some(target),
            End::Group { operator, .. } => Some(Target::Operator { operator, port: 0 }),
            End::Nothing => None,
        }
    }
}

impl Operator {
    /// The aggregates whose state it keeps.
    pub fn aggregates(&self) -> Vec<&AggregateCall> {
        self.operation.parts().aggregates
    }

    /// Whether rows also leave its aggregates, or their results are read after every row.
    pub fn retracts(&self) -> bool {
        matches!(self.operation, Operation::Over(_) | Operation::Change(_))
    }

    /// Whether its result is wrong unless its rows are in order of time, even on live input.
    pub fn needs_order(&self) -> bool {
        match &self.operation {
            Operation::Sessions(_) | Operation::Match(_) => true,
            Operation::Join(join) => matches!(join.method, JoinMethod::Within { .. }),
            Operation::Sort(sort) => sort.within.is_some(),
            _ => false,
        }
    }

    /// Whether it can give nothing until it knows that earlier rows will not come.
    pub fn needs_watermark(&self) -> bool {
        match &self.operation {
            Operation::Reorder { .. } => true,
            Operation::Union(union) => union.time.is_some(),
            _ => false,
        }
    }
}
