//! A query as a whole: `WITH`, its body, and the clauses after that.

use super::Binder;
use super::relation::{Relation, Table};
use crate::ast::{self, Emit, QueryBody, Select};
use crate::diagnostic::Result;

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<Box<Relation>> {
        self.descend(query.span)?;
        let (outer, demand) = (self.definitions.visible, self.demand);
        let enclosing = std::mem::take(&mut self.enclosing);
        self.definitions.define_views(&query.with);
        self.set_demand(query);
        let mut relation = self.input_of(query)?;
        self.finish_query(query, &mut relation, enclosing)?;
        (self.definitions.visible, self.demand) = (outer, demand);
        self.depth -= 1;
        Ok(relation)
    }

    fn set_demand(&mut self, query: &ast::Query) {
        if let Some(emit) = &query.tail.emit {
            self.demand.changes = emit.node != Emit::Final;
            self.demand.side = None;
        }
        if matches!(&query.body, QueryBody::Select(select) if watches_changes(select)) {
            self.ask_for_changes();
            self.demand.is_watched = true;
        }
    }

    /// The rows that a query starts from. Nested queries recurse through here alone.
    fn input_of(&mut self, query: &ast::Query) -> Result<Box<Relation>> {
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

    fn finish_query(
        &mut self,
        query: &ast::Query,
        relation: &mut Relation,
        enclosing: Vec<Table>,
    ) -> Result<()> {
        let tail = &query.tail;
        let order = match &query.body {
            QueryBody::Select(select) if select.match_pattern.is_none() => {
                self.select(select, tail, relation, enclosing)?
            }
            _ => self.order_of_result(tail, relation)?,
        };
        self.sort_and_limit(relation, &order, tail)?;
        if let Some(emit) = &tail.emit {
            self.emit(relation, &emit.node, emit.span)?;
        }
        relation.check_height(query.span)
    }
}

/// Whether the result depends on each change of the input, and not only on where that ends up.
fn watches_changes(select: &Select) -> bool {
    let mut conditions = select.filter.iter().chain(&select.having);
    select.when.is_some()
        || select.istream.is_some()
        || conditions.any(|condition| condition.hold.is_some())
}
