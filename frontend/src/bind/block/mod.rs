//! The expressions of one query block, bound over the rows of its `FROM`.
//!
//! Every clause is bound against the input's columns, with each aggregate standing as a column of
//! its own. If the block turns out to group, [`group`] then rewrites the results over the groups.

mod aggregate;
mod expr;
mod group;
mod items;
mod name;
mod order;
mod window;

use weir_ir::Operation;

pub use aggregate::names as aggregate_names;
pub use order::OrderKey;

use super::Binder;
use super::relation::Relation;
use super::value::Typed;
use crate::ast;
use crate::diagnostic::Result;

pub struct Block<'b, 'a> {
    binder: &'b mut Binder<'a>,
    input: &'b mut Relation,
    items: Vec<items::Item<'b>>,
    grouping: group::Grouping,
    place: Place,
}

/// What the expression being bound may refer to.
#[derive(Clone, Copy)]
struct Place {
    /// The clause, if it is one in which aggregates have no meaning.
    bans_aggregates: Option<&'static str>,
    /// How many of the select items can be named by their aliases.
    aliases: usize,
    /// An alias hides an input column that is not grouped, as in `HAVING` and `ORDER BY`.
    prefers_aliases: bool,
}

impl<'b, 'a> Block<'b, 'a> {
    pub fn new(binder: &'b mut Binder<'a>, input: &'b mut Relation) -> Self {
        let place = Place {
            bans_aggregates: None,
            aliases: 0,
            prefers_aliases: false,
        };
        Self {
            binder,
            input,
            items: Vec::new(),
            grouping: group::Grouping::default(),
            place,
        }
    }

    /// An expression over one input row, in the clause that `clause` names.
    pub fn scalar(&mut self, expr: &ast::Expr, clause: &'static str) -> Result<Typed> {
        self.enter_row_clause(clause);
        self.expr(expr)
    }

    pub fn filter(&mut self, condition: &ast::Expr) -> Result<()> {
        let condition = self.scalar(condition, "WHERE")?;
        self.input
            .push(Operation::Filter(self.binder.condition(condition)?));
        Ok(())
    }

    pub fn having(&mut self, condition: &ast::Expr) -> Result<Typed> {
        self.grouping.span.get_or_insert(condition.span);
        self.enter_result_clause();
        self.expr(condition)
    }

    fn enter_row_clause(&mut self, clause: &'static str) {
        self.place = Place {
            bans_aggregates: Some(clause),
            aliases: self.items.len(),
            prefers_aliases: false,
        };
    }

    fn enter_result_clause(&mut self) {
        let prefers_aliases = self.grouping.span.is_some();
        self.place = Place {
            bans_aggregates: None,
            aliases: self.items.len(),
            prefers_aliases,
        };
    }
}
