//! The logical plan.
//!
//! A column is defined once, by one node, and named everywhere by its [`ColumnId`]. No node lists
//! the columns that merely pass through it, so there is no projection node and moving a node never
//! renumbers anything. A view that is used twice is bound twice.
//!
//! Besides its columns every row has a *position*, which orders it among the rows of its source.
//! A group has the position of its first row. Ties are always broken by position.

use std::collections::HashSet;

use crate::{AggregateCall, Expr, Field, Source, SourceId, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnId(pub u32);

impl ColumnId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// For people who read plans and messages. It need not be unique.
    pub name: String,
    pub ty: Type,
}

/// The queries of one script.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub columns: Vec<Column>,
    pub sources: Vec<Source>,
    pub outputs: Vec<Output>,
}

impl Plan {
    pub fn add_column(&mut self, name: impl Into<String>, ty: Type) -> ColumnId {
        self.columns.push(Column {
            name: name.into(),
            ty,
        });
        ColumnId(self.columns.len() as u32 - 1)
    }

    /// An expression that reads `column`.
    pub fn read(&self, column: ColumnId) -> Expr {
        Expr::column(column, self.columns[column.index()].ty)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// The name after `INSERT INTO`, or none for a `SELECT`.
    pub target: Option<String>,
    pub node: Node,
    pub columns: Vec<OutputColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OutputColumn {
    /// Unique within its output.
    pub name: String,
    pub column: ColumnId,
    /// The column is a [`Field::Rest`]: its members are printed, where the format can, not itself.
    pub spread: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub operation: Operation,
    pub inputs: Vec<Node>,
}

/// What a node does. Each takes one input and passes its columns on, unless it says otherwise.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// Takes no input, and gives a row for each record.
    Scan {
        source: SourceId,
        fields: Vec<(ColumnId, Field)>,
    },
    /// Takes no input, and gives one row with no columns.
    Single,
    /// Keeps the rows for which the predicate is true.
    Filter(Expr),
    /// Adds columns. Each may read the ones before it.
    Map(Vec<(ColumnId, Expr)>),
    /// Adds the timestamp column that is event time from here on, and that watermarks speak of.
    /// A row whose time is NULL is rejected. If nothing reads the column, the node is pruned.
    Clock { column: ColumnId, value: Expr },
    /// Gives a row for each group, holding only the columns defined here.
    ///
    /// Groups come in order of window end, then position. With no keys and no window there is
    /// always one row. With no aggregates this is `DISTINCT`.
    Aggregate {
        keys: Vec<(ColumnId, Expr)>,
        aggregates: Vec<(ColumnId, AggregateCall)>,
        window: Option<GroupWindow>,
    },
    /// Puts rows in order of a clock's column, releasing them as the watermark passes.
    Reorder { time: ColumnId },
    /// Sorts all rows, and keeps the first `limit`.
    Sort {
        keys: Vec<SortKey>,
        limit: Option<u64>,
    },
    /// Skips `offset` rows, and ends after `count` more.
    Limit { offset: u64, count: Option<u64> },
}

/// The tumbling window of an aggregate: one more key, by which groups are closed.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupWindow {
    /// The input's clock.
    pub time: ColumnId,
    /// The end of the row's window, computed from `time` alone and always after it.
    pub end_of_row: Expr,
    /// The output column that holds the window's end. It is the output's clock.
    pub end: ColumnId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SortKey {
    pub column: ColumnId,
    pub descending: bool,
    pub nulls_first: bool,
}

impl Node {
    pub fn leaf(operation: Operation) -> Self {
        Self {
            operation,
            inputs: Vec::new(),
        }
    }

    /// A node that applies `operation` to the rows of this one.
    pub fn then(self, operation: Operation) -> Self {
        Self {
            operation,
            inputs: vec![self],
        }
    }

    /// Moves the node out, leaving a placeholder.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::leaf(Operation::Single))
    }

    /// Replaces the node by its first input.
    pub fn bypass(&mut self) {
        *self = self.inputs.swap_remove(0);
    }

    /// The columns of this node's rows.
    pub fn columns(&self) -> Vec<ColumnId> {
        let mut columns = Vec::new();
        if self.operation.passes_columns() {
            columns.extend(self.inputs.iter().flat_map(Self::columns));
        }
        columns.extend(self.operation.defines());
        columns
    }
}

impl Operation {
    /// Whether the input's columns are still there in the output.
    pub fn passes_columns(&self) -> bool {
        !matches!(self, Self::Aggregate { .. })
    }

    pub fn defines(&self) -> Vec<ColumnId> {
        match self {
            Self::Scan { fields, .. } => fields.iter().map(|field| field.0).collect(),
            Self::Map(columns) => columns.iter().map(|column| column.0).collect(),
            Self::Clock { column, .. } => vec![*column],
            Self::Aggregate {
                keys,
                aggregates,
                window,
            } => (window.iter().map(|window| window.end))
                .chain(keys.iter().map(|key| key.0))
                .chain(aggregates.iter().map(|aggregate| aggregate.0))
                .collect(),
            Self::Single
            | Self::Filter(_)
            | Self::Reorder { .. }
            | Self::Sort { .. }
            | Self::Limit { .. } => Vec::new(),
        }
    }

    /// The input columns that the operation looks at.
    pub fn reads(&self) -> Vec<ColumnId> {
        let mut columns: Vec<_> = self.exprs().into_iter().flat_map(Expr::columns).collect();
        match self {
            Self::Map(own) => {
                let own: HashSet<_> = own.iter().map(|column| column.0).collect();
                columns.retain(|column| !own.contains(column));
            }
            Self::Aggregate {
                window: Some(window),
                ..
            } => columns.push(window.time),
            Self::Reorder { time } => columns.push(*time),
            Self::Sort { keys, .. } => columns.extend(keys.iter().map(|key| key.column)),
            _ => {}
        }
        columns
    }

    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Filter(value) | Self::Clock { value, .. } => vec![value],
            Self::Map(columns) => columns.iter().map(|column| &column.1).collect(),
            Self::Aggregate {
                keys,
                aggregates,
                window,
            } => (window.iter().map(|w| &w.end_of_row))
                .chain(keys.iter().map(|key| &key.1))
                .chain(aggregates.iter().flat_map(|aggregate| aggregate.1.exprs()))
                .collect(),
            _ => Vec::new(),
        }
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Filter(value) | Self::Clock { value, .. } => vec![value],
            Self::Map(columns) => columns.iter_mut().map(|column| &mut column.1).collect(),
            Self::Aggregate {
                keys,
                aggregates,
                window,
            } => (window.iter_mut().map(|window| &mut window.end_of_row))
                .chain(keys.iter_mut().map(|key| &mut key.1))
                .chain(
                    aggregates
                        .iter_mut()
                        .flat_map(|aggregate| aggregate.1.exprs_mut()),
                )
                .collect(),
            _ => Vec::new(),
        }
    }
}
