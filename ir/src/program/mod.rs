//! The physical plan: pipelines, each compiled to one loop, and the operators between them.
//!
//! A pipeline takes rows one at a time and keeps nothing. An operator keeps state, and takes and
//! gives batches. Within any stream of rows positions never decrease, so an operator that changes
//! the order numbers its rows afresh. The exception is [`Grouping::ordered`].

mod lower;
mod print;

pub use lower::lower;

use crate::{AggregateCall, Column, ColumnId, Expr, Field, OutputColumn, Source, SourceId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PipelineId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OperatorId(pub usize);

#[derive(Clone, Debug, Default, PartialEq)]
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
}

#[derive(Clone, Debug, PartialEq)]
pub struct ProgramOutput {
    pub target: Option<String>,
    pub columns: Vec<OutputColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pipeline {
    pub input: Input,
    /// What the cells of an input row, or the slots of a layout, hold.
    pub columns: Vec<ColumnId>,
    pub steps: Vec<Step>,
    pub end: End,
}

#[derive(Clone, Debug, PartialEq)]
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

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Filter(Expr),
    Let(ColumnId, Expr),
    /// As `Let`, but rejects NULL, and notes the earliest and latest value.
    Clock(ColumnId, Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub enum End {
    /// Appends a row to a batch.
    Rows {
        columns: Vec<ColumnId>,
        time: Option<ColumnId>,
        target: Target,
    },
    /// Updates a group, in the worker's own table of an [`Operator::Aggregate`].
    Group {
        keys: Vec<Expr>,
        time: Option<ColumnId>,
        operator: OperatorId,
    },
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Operator { operator: OperatorId, port: usize },
    Output(usize),
    Constants,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operator {
    /// Gives one row with no columns.
    Single,
    /// Gives rows of the keys and then the aggregates.
    Aggregate(Grouping),
    /// Puts rows in order of their time.
    Reorder,
    Sort {
        keys: Vec<CellOrder>,
        limit: Option<u64>,
    },
    Limit {
        offset: u64,
        count: Option<u64>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Grouping {
    pub keys: usize,
    pub aggregates: Vec<AggregateCall>,
    /// The first key is the end of a window, which the watermark closes.
    pub windowed: bool,
    /// If not, groups come in any order and keep their positions, for a reader that sorts them.
    pub ordered: bool,
}

/// A sort key, by its place in the row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellOrder {
    pub cell: usize,
    pub descending: bool,
    pub nulls_first: bool,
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

    /// The pipelines that scan a source, scouts aside.
    pub fn scans_of(&self, wanted: SourceId) -> impl Iterator<Item = PipelineId> {
        self.pipeline_ids().filter(move |&id| {
            let pipeline = self.pipeline(id);
            matches!(pipeline.input, Input::Source { source, .. } if source == wanted)
                && pipeline.end != End::Nothing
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

    pub fn target(&self) -> Option<Target> {
        match self.end {
            End::Rows { target, .. } => Some(target),
            End::Group { operator, .. } => Some(Target::Operator { operator, port: 0 }),
            End::Nothing => None,
        }
    }
}

impl Step {
    pub fn expr(&self) -> &Expr {
        let (Self::Filter(expr) | Self::Let(_, expr) | Self::Clock(_, expr)) = self;
        expr
    }
}

impl Operator {
    /// What a message calls it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Single => "SELECT",
            Self::Aggregate(_) => "GROUP BY",
            Self::Reorder => "ordering by ROWTIME",
            Self::Sort { .. } => "ORDER BY",
            Self::Limit { .. } => "LIMIT",
        }
    }

    pub fn ports(&self) -> usize {
        usize::from(*self != Self::Single)
    }

    /// The aggregates whose state the operator keeps.
    pub fn aggregates(&self) -> &[AggregateCall] {
        match self {
            Self::Aggregate(grouping) => &grouping.aggregates,
            _ => &[],
        }
    }

    /// Whether it can give nothing until it knows that earlier rows will not come.
    pub fn needs_watermark(&self) -> bool {
        *self == Self::Reorder
    }
}
