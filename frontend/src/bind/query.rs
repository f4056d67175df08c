//! A query as a whole: `WITH`, its body, and the clauses after that.

use super::Binder;
use super::change::Demand;
use super::relation::{Relation, Table};
use super::sort::OrderKey;
use crate::ast::{self, Emit, QueryBody, Select};
use crate::diagnostic::Result;

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<Box<Relation>> {
        self.nested(query.span, |binder| binder.whole_query(query))
    }

    fn whole_query(&mut self, query: &ast::Query) -> Result<Box<Relation>> {
        let (outer, demand) = (self.definitions.visible, self.demand);
        let enclosing = std::mem::take(&mut self.enclosing);
        self.definitions.define_views(&query.with);
        self.set_demand(query);
        let mut relation = self.input_of(query)?;
        let order = self.body(query, &mut relation, enclosing)?;
        self.demand.is_watched = demand.is_watched && query.tail.emit.is_none();
        self.sort_and_limit(&mut relation, &order, &query.tail)?;
        if let Some(emit) = &query.tail.emit {
            self.emit(&mut relation, &emit.node, emit.span)?;
        }
        if let QueryBody::Select(select) = &query.body {
            self.note_stream(select.stream);
        }
        relation.check_height(query.span)?;
        (self.definitions.visible, self.demand) = (outer, demand);
        Ok(relation)
    }

    pub(super) fn set_demand(&mut self, query: &ast::Query) {
        if let Some(emit) = &query.tail.emit {
            self.demand = Demand {
                changes: emit.node != Emit::Final,
                ..Demand::default()
            };
        }
        if matches!(&query.body, QueryBody::Select(select) if watches_changes(select)) {
            self.ask_for_changes();
            self.demand.is_watched = true;
        }
    }

    /// The rows that a query starts from.
    pub(super) fn input_of(&mut self, query: &ast::Query) -> Result<Box<Relation>> {
        match &query.body {
            QueryBody::Select(select) => match &select.match_pattern {
                Some(clause) => self.match_pattern(select, clause),
                None => self.from(select.from.as_ref(), Some(select)),
            },
            QueryBody::Nested(inner) => self.query(inner),
            QueryBody::Values(rows) => self.values(rows, query.span),
            QueryBody::Set { first, rest } => self.set_operations(first, rest),
        }
    }

    /// Gives the keys by which the result is to be sorted.
    pub(super) fn body(
        &mut self,
        query: &ast::Query,
        relation: &mut Relation,
        enclosing: Vec<Table>,
    ) -> Result<Vec<OrderKey>> {
        match &query.body {
            QueryBody::Select(select) if select.match_pattern.is_none() => {
                self.select(select, &query.tail, relation, enclosing)
            }
            _ => self.order_of_result(&query.tail, relation),
        }
    }
}

/// Whether the result depends on each change of the input, and not only on where that ends up.
fn watches_changes(select: &Select) -> bool {
    let mut conditions = select.filter.iter().chain(&select.having);
    select.when.is_some()
        || select.istream.is_some()
        || conditions.any(|condition| condition.hold.is_some())
}
