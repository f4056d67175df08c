//! Expressions, calls and the windows of `OVER`.

use super::{Ident, Query, Spanned};
use crate::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Null,
    Boolean(bool),
    /// The digits as written, since their type decides how they are read.
    Number(String),
    Text(String),
    /// `INTERVAL '5' MINUTE`, `INTERVAL '1 hour'`, `30s`.
    Interval {
        amount: Box<Expr>,
        unit: Option<Ident>,
    },
    /// `$name`.
    Parameter(String),
    Name(Ident),
    /// `base.name`: a column of a relation, or a member of an object.
    Field(Box<Expr>, Ident),
    /// `base[index]`.
    Index(Box<Expr>, Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// `IS NULL`, `IS TRUE` or `IS FALSE`. Every negated predicate is wrapped in [`UnaryOp::Not`].
    Is(Box<Expr>, Option<bool>),
    Between {
        value: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    InList(Box<Expr>, Vec<Expr>),
    InQuery(Box<Expr>, Box<Query>),
    Like {
        op: LikeOp,
        value: Box<Expr>,
        pattern: Box<Expr>,
        escape: Option<Box<Expr>>,
    },
    Case {
        operand: Option<Box<Expr>>,
        arms: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    /// `CAST`, `TRY_CAST` (which is `lenient`), `::`, and `TIMESTAMP '...'`.
    Cast {
        value: Box<Expr>,
        to: Box<TypeName>,
        lenient: bool,
    },
    Call(Box<Call>),
    Exists(Box<Query>),
    Subquery(Box<Query>),
    /// `(a, b)`.
    Row(Vec<Expr>),
    /// `[a, b]`.
    Array(Vec<Expr>),
    /// `TABLE name`, as an argument.
    Table(Ident),
    /// `name => value`, as an argument.
    Named(Ident, Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Not,
    Minus,
    Plus,
    BitNot,
    /// `RUNNING` and `FINAL`, in the measures of a pattern.
    Running,
    Final,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// `//`.
    IntegerDivide,
    Remainder,
    Power,
    Concat,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    DistinctFrom,
    BitAnd,
    BitOr,
    ShiftLeft,
    ShiftRight,
    /// `->`.
    Json,
    /// `->>`.
    JsonText,
    AtTimeZone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LikeOp {
    Like,
    ILike,
    SimilarTo,
    /// `~`.
    Regex,
    /// `~*`.
    IRegex,
}

/// A type as written: `DECIMAL(10, 2)`.
#[derive(Clone, Debug, PartialEq)]
pub struct TypeName {
    pub name: Ident,
    pub arguments: Vec<u32>,
    pub span: Span,
}

/// A call. Those with keywords between their arguments, like `EXTRACT(.. FROM ..)`, arrive as the
/// plain calls that they stand for.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub name: Ident,
    pub arguments: Vec<Expr>,
    /// `f(*)`, or `f(a.*)` with `a` as the argument.
    pub star: bool,
    pub distinct: bool,
    pub ignore_nulls: bool,
    /// `f(x ORDER BY y)`.
    pub order_by: Vec<SortKey>,
    /// `f(x) WITHIN GROUP (ORDER BY y)`.
    pub within_group: Vec<SortKey>,
    pub filter: Option<Expr>,
    pub over: Option<Spanned<WindowSpec>>,
}

impl Call {
    pub fn new(name: Ident, arguments: Vec<Expr>) -> Self {
        Self {
            name,
            arguments,
            star: false,
            distinct: false,
            ignore_nulls: false,
            order_by: Vec::new(),
            within_group: Vec::new(),
            filter: None,
            over: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: bool,
    /// SQLstream's `ORDER BY ts WITHIN INTERVAL ...`: how far out of order a row may be.
    pub within: Option<Expr>,
}

/// What follows `OVER`. `OVER w` is a spec with only a `base`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WindowSpec {
    pub base: Option<Ident>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortKey>,
    pub frame: Option<Frame>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub units: FrameUnits,
    pub start: FrameBound,
    /// Present only with `BETWEEN`.
    pub end: Option<FrameBound>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnits {
    Rows,
    Range,
    Groups,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FrameBound {
    UnboundedPreceding,
    Preceding(Box<Expr>),
    CurrentRow,
    Following(Box<Expr>),
    UnboundedFollowing,
}
