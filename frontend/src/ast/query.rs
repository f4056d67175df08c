//! Queries: `SELECT` and its clauses, set operations, and what `FROM` can name.

use super::{Call, Expr, Ident, MatchPattern, MatchRecognize, SortKey, Spanned, WindowSpec};
use crate::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub with: Vec<View>,
    pub body: QueryBody,
    pub tail: Box<QueryTail>,
    pub span: Span,
}

/// A named query: an item of `WITH`, or a `CREATE VIEW`.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub name: Ident,
    pub columns: Vec<Ident>,
    pub query: Box<Query>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum QueryBody {
    Select(Box<Select>),
    Values(Vec<Spanned<Vec<Expr>>>),
    /// A query in parentheses.
    Nested(Box<Query>),
    /// Operands in the order written. `INTERSECT` binds tighter, which the list does not show.
    Set {
        first: Box<Query>,
        rest: Vec<(SetOperator, Query)>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SetOperator {
    pub kind: SetKind,
    pub all: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetKind {
    Union,
    Except,
    Intersect,
}

/// The clauses that apply to a query's result as a whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueryTail {
    pub order_by: Option<Spanned<OrderBy>>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    pub emit: Option<Spanned<Emit>>,
    /// `EMIT EMPTY WINDOWS`.
    pub empty_windows: Option<Span>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum OrderBy {
    All { descending: bool },
    Keys(Vec<SortKey>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Emit {
    Final,
    Changes { every: Option<Expr> },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    /// `SELECT STREAM`.
    pub stream: bool,
    /// `DISTINCT`, with the expressions of `DISTINCT ON` if there are any.
    pub distinct: Option<Spanned<Vec<Expr>>>,
    pub items: Vec<SelectItem>,
    /// Striim's `ISTREAM`: print on entry to a window, not on exit.
    pub istream: Option<Span>,
    pub from: Option<From>,
    pub match_pattern: Option<Spanned<MatchPattern>>,
    /// Lenses' `EVENTTIME BY`.
    pub event_time: Option<Expr>,
    pub filter: Option<Condition>,
    /// LiveQL's `WHEN`: a condition that moves with the clock.
    pub when: Option<Expr>,
    /// Lenses' `WINDOW BY TUMBLE 30s`, as the call `TUMBLE(30s)`.
    pub window_by: Option<Expr>,
    /// Lenses' `GRACE BY`.
    pub grace: Option<Expr>,
    pub group_by: Option<Spanned<GroupBy>>,
    pub having: Option<Condition>,
    pub windows: Vec<(Ident, Spanned<WindowSpec>)>,
    pub qualify: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SelectItem {
    Expr { expr: Expr, alias: Option<Ident> },
    Wildcard(Wildcard),
}

/// `*` or `base.*`.
#[derive(Clone, Debug, PartialEq)]
pub struct Wildcard {
    pub base: Option<Expr>,
    pub exclude: Vec<Ident>,
    pub replace: Vec<(Expr, Ident)>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GroupBy {
    All,
    Keys(Vec<Expr>),
}

/// The body of `WHERE` or `HAVING`.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub expr: Expr,
    pub hold: Option<Spanned<Hold>>,
}

/// `FOR 5 MILLISECONDS [PARTITION BY k]`: how long a condition must have been true.
#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub duration: Expr,
    pub partition_by: Vec<Expr>,
}

/// Relations joined from left to right.
#[derive(Clone, Debug, PartialEq)]
pub struct From {
    pub first: Relation,
    pub joins: Vec<Join>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub kind: Spanned<JoinKind>,
    pub relation: Relation,
    pub constraint: JoinConstraint,
    /// `WITHIN 1h`.
    pub within: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
    Cross,
    Comma,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JoinConstraint {
    None,
    Natural,
    On(Expr),
    Using(Vec<Ident>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Relation {
    pub kind: RelationKind,
    pub alias: Option<Alias>,
    /// `OVER (...)`: how long this side's rows are live in a join.
    pub over: Option<Box<Spanned<WindowSpec>>>,
    /// `FOR SYSTEM_TIME AS OF ...`.
    pub as_of: Option<Box<Expr>>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RelationKind {
    /// A name. The parts of a dotted one are joined, as topics and files have dots in theirs.
    Name(Ident),
    /// `'logs/*.jsonl'`.
    Path(String),
    /// `$name`, whose value is a path.
    Parameter(String),
    Query(Box<Query>),
    /// `UNNEST(..)`, `HOP(TABLE s, ..)`, `f(CURSOR(..))`. A `TABLE(..)` around it is dropped.
    Function {
        call: Box<Call>,
        ordinality: bool,
    },
    /// A join in parentheses.
    Joined(Box<From>),
    Match(Box<Relation>, Box<MatchRecognize>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alias {
    pub name: Ident,
    pub columns: Vec<Ident>,
}
