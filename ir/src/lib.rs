//! What a query means, and how it is to be run.
//!
//! The binder produces a [`Plan`]: trees of relational [`Node`]s over typed [`Expr`]essions. Then
//! [`optimize`] rewrites it, and [`program::lower`] cuts it into the pipelines that are compiled.
//! This crate does no I/O, and knows nothing of SQL's spellings or of Cranelift.

#![forbid(unsafe_code)]

mod aggregate;
mod expr;
mod function;
pub mod layout;
mod pass;
mod plan;
mod print;
pub mod program;
mod source;
mod types;
mod udx;
mod verify;

pub use aggregate::{Aggregate, AggregateCall};
pub use expr::{Arithmetic, CastMode, Comparison, Expr, Literal, Op};
pub use function::{Definition, Function, Nulls, Parameter, Returns, Section};
pub use pass::optimize;
pub use plan::{
    Action, Analytic, Anchor, Batches, Behavior, Bound, Change, Column, ColumnId, Fact, Frame,
    GroupWindow, Join, JoinKind, JoinMethod, Lifetime, MessageCells, Motion, Node, Operation,
    Output, OutputColumn, Over, Parts, Pattern, Period, Plan, Ranking, Resume, Retention,
    RowPattern, Sessions, Sort, SortKey, Span, Union, Unnest, WindowShape,
};
pub use source::{
    Field, Guess, MessageField, Path, Reading, Schema, SchemaColumn, Source, SourceId, is_secret,
};
pub use types::{Interval, Kind, Kinds, Type};
pub use udx::{Apply, Body, Role, Udx};
pub use verify::verify;

/// How deeply SQL or data may nest.
pub const MAX_NESTING: usize = 256;
