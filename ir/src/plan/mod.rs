//! The logical plan.
//!
//! A column is defined once, by one node, and named everywhere by its [`ColumnId`]. No node lists
//! the columns that merely pass through it, so there is no projection node and moving a node never
//! renumbers anything. A view that is used twice is bound twice.
//!
//! Besides its columns every row has a *position*, which orders it among the rows of its source.
//! A group has the position of its first row. Ties are always broken by position.
//!
//! Rows only ever append, except between the nodes that [`Change`] describes.

mod behavior;
mod change;
mod join;
mod operation;
mod pattern;
mod window;

pub use behavior::{Behavior, Motion, Ranking};
pub use change::{Change, Retention};
pub use join::{Join, JoinKind, JoinMethod, Lifetime};
pub use operation::{Operation, Parts, Sort, SortKey, Union, Unnest};
pub use pattern::{Action, Anchor, Fact, Pattern, Resume, RowPattern};
pub use window::{
    Analytic, Batches, Bound, Frame, GroupWindow, Over, Period, Sessions, Span, WindowShape,
};

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Expr, Source, Type, Udx};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ColumnId(pub u32);

impl ColumnId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

    /// The user's functions that its expressions and aggregates call.
    pub fn functions(&self) -> Vec<Arc<Udx>> {
        let mut found = BTreeMap::new();
        for Node { operation, .. } in self.outputs.iter().flat_map(|output| output.node.walk()) {
            let scalars = operation.exprs().into_iter().flat_map(Expr::user_functions);
            let aggregates = operation
                .parts()
                .aggregates
                .into_iter()
                .flat_map(|call| &call.user);
            found.extend(scalars.chain(aggregates).map(|it| (it.id, it.clone())));
        }
        found.into_values().collect()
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
    /// The script said `SET autocreate = true`, so the target need not exist.
    pub autocreate: bool,
    pub node: Node,
    pub columns: Vec<OutputColumn>,
    /// Filled in by the first pass.
    pub behavior: Behavior,
    /// Present if the target is a topic. Such outputs come after all others.
    pub message: Option<MessageCells>,
}

/// Which of an output's cells make each part of a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MessageCells {
    /// So many come first, and are the value.
    pub values: usize,
    /// With none, a change has the [key of its row](Behavior::key).
    pub key: Option<Vec<usize>>,
    /// The start of the row's window, which ends the key.
    pub start: Option<usize>,
    pub timestamp: Option<usize>,
}

impl Output {
    /// What each of its rows holds.
    pub fn cells(&self) -> impl Iterator<Item = ColumnId> {
        let shown = self.columns.iter().map(|it| it.column);
        shown.chain(self.behavior.hidden.iter().copied())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputColumn {
    /// Unique within its output.
    pub name: String,
    pub column: ColumnId,
    /// The column is a [`Field::Rest`](crate::Field::Rest): its members are printed, where the format can, not itself.
    pub spread: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub operation: Operation,
    pub inputs: Vec<Node>,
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

    /// This node and all those below it.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            pending.extend(&next.inputs);
            Some(next)
        })
    }

    /// The columns of this node's rows.
    pub fn columns(&self) -> Vec<ColumnId> {
        let passing = &self.inputs[..self.operation.passing_inputs()];
        let mut columns: Vec<_> = passing.iter().flat_map(Self::columns).collect();
        columns.extend(self.operation.defines());
        columns
    }
}
