//! The binder: a syntax tree to a typed [`Plan`], with every name resolved and every conversion
//! written out.
//!
//! - [`script`] reads the statements, and keeps what they define.
//! - [`query`], [`from`], [`select`], [`set`] and [`sort`] turn a query into a [`relation`].
//! - [`source`] and [`scan`] open inputs, and read a field from one when a name first needs it.
//! - [`block`] binds the expressions of one `SELECT`: names, aggregates and grouping.
//! - [`hosted`] binds a request about tables that the host holds.
//! - [`udx`] binds the user's functions.
//! - [`value`] holds the typing rules, and knows nothing of names or clauses.
//! - [`window`], [`join`], [`pattern`] and [`change`] choose the streaming operators, from what
//!   is known of their inputs' [`clock`] and of whether those change.
//!
//! Beyond that choice the binder makes no attempt at a good plan. That is the job of the passes.

mod block;
mod catalog;
mod change;
mod clock;
mod from;
pub mod hosted;
mod join;
mod names;
mod pattern;
mod query;
mod relation;
mod scan;
mod script;
mod select;
mod set;
mod sort;
mod source;
mod udx;
mod value;
mod window;

use weir_ir::{ColumnId, Expr, MAX_NESTING, Plan, SourceId};

pub use catalog::{Catalog, Topic};
pub use udx::HostFunction;
pub use value::function_names;

use crate::diagnostic::{Diagnostic, Result, Span};
use crate::syntax::{parse, too_deep};

/// The options of a run that change its plan.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// An expression for event time, for each source that does not declare its own.
    pub time: Option<String>,
    /// Keeps the rows at or after this time.
    pub since: Option<String>,
    /// Keeps the rows before this time.
    pub until: Option<String>,
    /// The mode of each query that has no `EMIT`. By default the query and its input decide.
    pub emit: Option<EmitMode>,
    /// The input does not end, as when files are followed.
    pub is_followed: bool,
    /// The text of each `$name`. It is used only where the plan depends on it, as in `LIMIT`.
    pub parameters: Vec<(String, String)>,
    /// A PostgreSQL, MySQL or SQLite dump, whose tables declare the sources of the same names.
    pub schema: Option<String>,
    /// The targets of `INSERT INTO` that the host has a place for, so that none is to be created.
    pub placed_targets: Vec<String>,
    pub functions: Vec<HostFunction>,
    /// The script may declare functions that load a library or start a process.
    pub allows_code: bool,
    /// The host holds the tables, and the script's last statement is a request about them.
    pub hosting: Option<hosted::Hosting>,
}

/// What is printed of a result that changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmitMode {
    /// The table at the end of input.
    Final,
    /// Each change.
    Changes,
}

/// What a script asks for.
#[derive(Clone, Debug)]
pub enum Bound {
    Query(Plan),
    Explain(Plan),
    /// `DESCRIBE` of a source, with the event time that is named for it. The plan has no output.
    Describe(Plan, SourceId, Option<String>),
    /// `DESCRIBE` of a query or a view.
    DescribeQuery(Plan),
}

/// Parses and binds a script. A fault in `settings` is reported with an empty span.
pub fn bind(sql: &str, catalog: &mut dyn Catalog, settings: &Settings) -> Result<Bound> {
    let statements = parse(sql)?;
    let dumped = settings.schema.as_deref().map(source::dump::tables);
    if dumped.as_ref().is_some_and(Vec::is_empty) {
        return Err(Diagnostic::new(
            "the schema has no CREATE TABLE that can be read",
            Span::default(),
        ));
    }
    if let Some(hosting) = &settings.hosting {
        return hosted::bind(sql, &statements, catalog, settings, hosting);
    }
    let mut binder = Binder::new(sql, catalog, settings);
    binder.dumped = dumped.unwrap_or_default();
    binder.script(&statements)
}

/// How many nodes expansion may add to those that a script spells out.
const SPARE_BUDGET: usize = 100_000;

struct Binder<'a> {
    sql: &'a str,
    catalog: &'a mut dyn Catalog,
    settings: &'a Settings,
    plan: Plan,
    definitions: script::Definitions,
    streams: script::Streams<'a>,
    /// The tables of `--schema`.
    dumped: Vec<source::Declaration>,
    inputs: scan::Inputs,
    demand: change::Demand,
    cues: change::Cues,
    hosted: Option<hosted::Attempt<'a>>,
    /// The tables that the next query to be bound can read, if it is a subquery in an expression.
    enclosing: Vec<relation::Table>,
    /// The parser limits nesting as written. Views and aliases nest further as they are expanded.
    depth: usize,
    /// The nodes still to spare. Views, aliases and `NULLIF` can double a query at every level.
    budget: usize,
}

impl<'a> Binder<'a> {
    fn new(sql: &'a str, catalog: &'a mut dyn Catalog, settings: &'a Settings) -> Self {
        Self {
            sql,
            catalog,
            settings,
            plan: Plan::default(),
            definitions: script::Definitions::default(),
            streams: script::Streams::default(),
            dumped: Vec::new(),
            inputs: scan::Inputs::default(),
            demand: change::Demand::default(),
            cues: change::Cues::default(),
            enclosing: Vec::new(),
            depth: 0,
            budget: SPARE_BUDGET + 4 * sql.len(),
            hosted: None,
        }
    }

    /// Runs `bind` one level deeper, and on more stack if little is left.
    fn nested<T>(&mut self, span: Span, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.descend(span)?;
        let bound = with_stack(|| bind(self));
        self.depth -= 1;
        bound
    }

    /// Goes one level deeper. The caller comes back up by lowering `depth`.
    fn descend(&mut self, span: Span) -> Result<()> {
        if self.depth > MAX_NESTING {
            return Err(too_deep(span));
        }
        self.spend(1, span)?;
        self.depth += 1;
        Ok(())
    }

    fn spend(&mut self, nodes: usize, span: Span) -> Result<()> {
        self.budget = self.budget.checked_sub(nodes).ok_or_else(|| {
            Diagnostic::new(
                "the query is too large once its views, aliases and shorthands are expanded",
                span,
            )
            .with_help("compute what is repeated once, in a subquery")
        })?;
        Ok(())
    }

    fn read_all(&self, columns: &[ColumnId]) -> Vec<Expr> {
        columns
            .iter()
            .map(|column| self.plan.read(*column))
            .collect()
    }

    /// A column of `relation` that holds `value`.
    fn compute(&mut self, relation: &mut relation::Relation, name: &str, value: Expr) -> ColumnId {
        let mut definitions = Vec::new();
        let column = self.column_for(name, value, &mut definitions);
        relation.define(definitions);
        column
    }

    /// A column that holds `value`: the one it reads, or a new one added to `definitions`.
    fn column_for(
        &mut self,
        name: &str,
        value: Expr,
        definitions: &mut Vec<(ColumnId, Expr)>,
    ) -> ColumnId {
        value.as_column().unwrap_or_else(|| {
            let column = self.plan.add_column(name, value.ty);
            definitions.push((column, value));
            column
        })
    }
}

/// A level's frames are large, and a host may bind on any thread.
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 2 << 20, work)
}

/// For what parses, and has no operator to run it.
fn unsupported(what: &str, span: Span) -> Diagnostic {
    Diagnostic::new(format!("{what} is not supported yet"), span)
}
