//! Statements: queries, declarations and changes.

use super::{Expr, Ident, Query, Relation, Spanned, TypeName, View};

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Query(Box<Query>),
    /// `LIVE SELECT ...`: a query that stays open.
    Live(Box<Query>),
    /// Lenses' `WITH name AS (...);`, which declares views for the rest of the script.
    With(Vec<View>),
    Create(Box<Create>),
    Drop {
        name: Ident,
        if_exists: bool,
    },
    Insert(Insert),
    Delete {
        table: Ident,
        filter: Option<Expr>,
    },
    Set(Setting),
    Describe(Described),
    Explain(Box<Spanned<Statement>>),
    ShowTables,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Described {
    Source(Relation),
    Query(Box<Query>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Insert {
    pub target: Ident,
    pub columns: Vec<Ident>,
    pub query: Box<Query>,
}

/// `key = value` in `SET` or in a list of options. A dotted key is joined.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub key: Ident,
    pub value: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Create {
    pub name: Ident,
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub definition: Definition,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    Source(SourceDefinition),
    View {
        columns: Vec<Ident>,
        query: Box<Query>,
    },
    /// Striim's `CREATE TYPE`: a list of columns for `OF` to name.
    Type(Vec<Element>),
    Window(Box<WindowDefinition>),
    /// `CREATE PUMP` and `CREATE CQ`.
    Pump(Insert),
    Function(FunctionDefinition),
    Alert {
        query: Box<Query>,
        options: Vec<Setting>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct SourceDefinition {
    pub kind: SourceKind,
    pub elements: Vec<Element>,
    pub properties: Vec<Spanned<Property>>,
    /// `AS SELECT ...`.
    pub query: Option<Box<Query>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    /// `STREAM` and `FOREIGN STREAM`.
    Stream,
    /// `TABLE`, `FOREIGN TABLE` and `CACHE`.
    Table,
    EventTable,
}

/// An item of a declaration's column list.
#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    Column {
        name: Ident,
        ty: Option<TypeName>,
        constraints: Vec<Spanned<Constraint>>,
    },
    /// `name AS expr`.
    Computed {
        name: Ident,
        expr: Expr,
    },
    PrimaryKey(Spanned<Vec<Ident>>),
    /// `WATERMARK FOR column AS expr`.
    Watermark {
        column: Ident,
        expr: Expr,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    Null,
    NotNull,
    PrimaryKey,
}

/// What may follow a declaration's column list.
#[derive(Clone, Debug, PartialEq)]
pub enum Property {
    /// `WITH (..)`, `OPTIONS (..)` and `QUERY (..)`.
    Options(Vec<Setting>),
    Server(Ident),
    Description(String),
    /// `OF type`.
    Of(Ident),
    /// `USING STREAM (..)`, `USING FileReader (..)`.
    Using(Ident, Vec<Setting>),
    ParseUsing(Ident, Vec<Setting>),
    DeleteUsing(Ident, Vec<Setting>),
    PartitionBy(Vec<Expr>),
    GracePeriod {
        duration: Expr,
        on: Expr,
    },
    /// Lenses' `FORMAT (key, value)`.
    Format(Vec<Ident>),
}

/// Striim's `CREATE WINDOW`.
#[derive(Clone, Debug, PartialEq)]
pub struct WindowDefinition {
    pub kind: WindowKind,
    pub over: Relation,
    pub extent: WindowExtent,
    pub partition_by: Vec<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowKind {
    Sliding,
    Jumping,
    Session,
}

/// What a named window keeps. At least one of `rows` and `duration` is present.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WindowExtent {
    pub rows: Option<Expr>,
    /// `WITHIN`, `RANGE`, or a session's `IDLE TIMEOUT`.
    pub duration: Option<Expr>,
    /// `ON ts`.
    pub time: Option<Expr>,
    /// The `WITHIN` of `KEEP RANGE .. ON .. WITHIN ..`.
    pub timeout: Option<Expr>,
    /// A number of rows, or an interval.
    pub slide: Option<Expr>,
}

/// `CREATE FUNCTION` and `CREATE AGGREGATE`.
#[derive(Clone, Debug, PartialEq)]
pub struct FunctionDefinition {
    pub aggregate: bool,
    pub parameters: Vec<Parameter>,
    pub traits: Vec<Spanned<FunctionTrait>>,
    /// `RETURN expr`.
    pub body: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: Option<Ident>,
    pub ty: TypeName,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FunctionTrait {
    Returns(TypeName),
    ReturnsTable(Vec<ResultColumn>),
    Language(Ident),
    /// `AS './libmid.so', 'mid'`.
    As(Vec<String>),
    /// `RETURNS NULL ON NULL INPUT`.
    Strict,
    Options(Vec<Setting>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ResultColumn {
    Column(Ident, TypeName),
    /// `cursor.*`.
    AllOf(Ident),
}
