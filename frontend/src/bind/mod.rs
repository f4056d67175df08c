//! The binder: a syntax tree to a typed [`Plan`], with every name resolved and every conversion
//! written out.
//!
//! - [`script`] reads the statements, and keeps what they define.
//! - [`query`], [`from`] and [`select`] turn a query into a [`relation`], clause by clause.
//! - [`source`] and [`scan`] open inputs, and read a field from one when a name first needs it.
//! - [`block`] binds the expressions of one `SELECT`: names, aggregates and grouping.
//! - [`value`] holds the typing rules, and knows nothing of names or clauses.
//!
//! The binder makes no attempt at a good plan. That is the job of the passes.

mod block;
mod catalog;
mod from;
mod names;
mod query;
mod relation;
mod scan;
mod script;
mod select;
mod source;
mod value;

use weir_ir::{ColumnId, Expr, MAX_NESTING, Plan, SourceId};

pub use catalog::Catalog;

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
}

/// What a script asks for.
#[derive(Clone, Debug)]
pub enum Bound {
    Query(Plan),
    Explain(Plan),
    /// `DESCRIBE` of a source. The plan has no output.
    Describe(Plan, SourceId),
    /// `DESCRIBE` of a query or a view.
    DescribeQuery(Plan),
}

/// Parses and binds a script. A fault in `settings` is reported with an empty span.
pub fn bind(sql: &str, catalog: &mut dyn Catalog, settings: &Settings) -> Result<Bound> {
    let statements = parse(sql)?;
    let binder = Binder {
        sql,
        catalog,
        settings,
        plan: Plan::default(),
        definitions: script::Definitions::default(),
        inputs: scan::Inputs::default(),
        depth: 0,
        budget: SPARE_BUDGET + 4 * sql.len(),
    };
    binder.script(&statements)
}

/// How many nodes expansion may add to those that a script spells out.
const SPARE_BUDGET: usize = 100_000;

struct Binder<'a> {
    sql: &'a str,
    catalog: &'a mut dyn Catalog,
    settings: &'a Settings,
    plan: Plan,
    definitions: script::Definitions<'a>,
    inputs: scan::Inputs,
    /// The parser limits nesting as written. Views and aliases nest further as they are expanded.
    depth: usize,
    /// The nodes still to spare. Views, aliases and `NULLIF` can double a query at every level.
    budget: usize,
}

impl Binder<'_> {
    /// Goes one level deeper. The caller comes back up by lowering `depth`, unless binding fails.
    fn descend(&mut self, span: Span) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING + 1 {
            return Err(too_deep(span));
        }
        self.spend(1, span)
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

/// For what parses, and has no operator to run it.
fn unsupported(what: &str, span: Span) -> Diagnostic {
    Diagnostic::new(format!("{what} is not supported yet"), span)
}

/// Refuses the first of `features` that is present.
fn refuse_unsupported(features: &[(&str, Option<Span>)]) -> Result<()> {
    let first = features
        .iter()
        .find_map(|(what, span)| Some(unsupported(what, (*span)?)));
    first.map_or(Ok(()), Err)
}
