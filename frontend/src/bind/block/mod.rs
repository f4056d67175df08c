//! The expressions of one query block, bound over the rows of its `FROM`.
//!
//! Every clause is bound against the input's columns, with each aggregate standing as a column of
//! its own. If the block turns out to group, [`group`] then rewrites the results over the groups.

mod aggregate;
mod correlation;
mod expr;
mod filter;
mod group;
mod items;
mod name;
mod order;
mod over;
mod scope;
mod subquery;
mod window;

use std::collections::HashSet;

use weir_ir::{ColumnId, Expr, Unnest};

pub use aggregate::{Spelling, names as aggregate_names};
pub use over::{ANALYTICS, Written};

use super::Binder;
use super::relation::{Relation, Table};
use super::value::Typed;
use super::window::Analysis;
use crate::ast::{self, Select};
use crate::diagnostic::{Result, Span};

pub struct Block<'b, 'a> {
    pub binder: &'b mut Binder<'a>,
    pub input: &'b mut Relation,
    pub select: Option<&'b Select>,
    pub dialect: Option<&'b dyn Dialect>,
    /// Parameters are replaced by their values, since the plan depends on them.
    pub fixes_parameters: bool,
    /// The tables of the enclosing query, while a subquery's `WHERE` is bound.
    enclosing: Vec<Table>,
    /// The columns that have been read from those.
    enclosing_columns: HashSet<ColumnId>,
    /// A name may be searched for beyond the samples.
    searches: bool,
    allows_subqueries: bool,
    items: Vec<items::Item<'b>>,
    grouping: group::Grouping,
    analyses: Vec<Analysis>,
    /// Each subquery's place, whether it is joined to the input's rows, and its value.
    subqueries: Vec<(Span, bool, Typed)>,
    /// The subqueries that wait for the grouping.
    attachments: Vec<subquery::Attachment>,
    unnests: Vec<Unnest>,
    place: Place,
}

/// Gives some expressions a meaning of its own, as a pattern does `A.price` and `PREV(x)`.
pub trait Dialect {
    /// Is shown each expression before it is bound, and leaves it to the block by giving `None`.
    fn bind(&self, block: &mut Block<'_, '_>, expr: &ast::Expr) -> Result<Option<Typed>>;
}

/// What the expression being bound may refer to.
#[derive(Clone, Copy, Default)]
struct Place {
    /// The clause, if it is one in which aggregates have no meaning. Nor then has `OVER`.
    bans_aggregates: Option<&'static str>,
    bans_windows: Option<&'static str>,
    /// How many of the select items can be named by their aliases.
    aliases: usize,
    /// An alias hides an input column that is not grouped, as in `HAVING` and `ORDER BY`.
    prefers_aliases: bool,
}

impl<'b, 'a> Block<'b, 'a> {
    pub fn new(binder: &'b mut Binder<'a>, input: &'b mut Relation) -> Self {
        Self {
            binder,
            input,
            select: None,
            dialect: None,
            fixes_parameters: false,
            enclosing: Vec::new(),
            enclosing_columns: HashSet::new(),
            searches: true,
            allows_subqueries: false,
            items: Vec::new(),
            grouping: group::Grouping::default(),
            analyses: Vec::new(),
            subqueries: Vec::new(),
            attachments: Vec::new(),
            unnests: Vec::new(),
            place: Place::default(),
        }
    }

    pub fn of_select(
        binder: &'b mut Binder<'a>,
        input: &'b mut Relation,
        select: &'b Select,
    ) -> Self {
        Self {
            select: Some(select),
            allows_subqueries: true,
            ..Self::new(binder, input)
        }
    }

    /// An expression over one input row, in the clause that `clause` names.
    pub fn scalar(&mut self, expr: &ast::Expr, clause: &'static str) -> Result<Typed> {
        self.enter_row_clause(clause);
        self.expr(expr)
    }

    pub fn keys(&mut self, keys: &[ast::Expr], clause: &'static str) -> Result<Vec<Expr>> {
        keys.iter()
            .map(|key| Ok(self.scalar(key, clause)?.expr))
            .collect()
    }

    /// An expression of `HAVING`.
    pub fn of_group(&mut self, expr: &ast::Expr) -> Result<Typed> {
        self.grouping.span.get_or_insert(expr.span);
        self.enter_result_clause();
        self.place.bans_windows = Some("HAVING");
        self.expr(expr)
    }

    /// An expression of `QUALIFY` or `DISTINCT ON`.
    pub fn of_result(&mut self, expr: &ast::Expr) -> Result<Typed> {
        self.enter_result_clause();
        match items::ordinal(expr, self.items.len())? {
            Some(index) => self.item(index),
            None => self.expr(expr),
        }
    }

    /// Joins the subqueries that have waited for the grouping.
    pub fn attach_subqueries(&mut self) -> Result<()> {
        for subquery::Attachment { mut rows, pairing } in std::mem::take(&mut self.attachments) {
            self.binder.join(self.input, &mut rows, pairing)?;
        }
        Ok(())
    }

    /// Computes the calls with `OVER`.
    pub fn analyse(self) -> Result<()> {
        self.binder.analyse(self.input, self.analyses)
    }

    fn enter_row_clause(&mut self, clause: &'static str) {
        self.place = Place {
            bans_aggregates: Some(clause),
            aliases: self.items.len(),
            ..Place::default()
        };
    }

    fn enter_result_clause(&mut self) {
        self.place = Place {
            aliases: self.items.len(),
            prefers_aliases: self.grouping.span.is_some(),
            ..Place::default()
        };
    }
}
