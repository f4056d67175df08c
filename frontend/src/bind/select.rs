//! One `SELECT`, clause by clause, in the order in which they apply.

use weir_ir::SortKey;

use super::block::{Block, OrderKey};
use super::relation::{Column, Relation};
use super::value::Typed;
use super::{Binder, names, refuse_unsupported};
use crate::ast::{QueryTail, Select, SelectItem};
use crate::diagnostic::Result;

/// What a `SELECT` computes from each row, or from each group.
pub struct Projection {
    pub columns: Vec<Column>,
    pub order: Vec<OrderKey>,
}

impl Projection {
    pub fn values(&mut self) -> impl Iterator<Item = &mut Typed> {
        let columns = self.columns.iter_mut().map(|column| &mut column.value);
        columns.chain(self.order.iter_mut().map(|key| &mut key.value))
    }
}

impl Binder<'_> {
    /// Applies `select` to `relation`, and gives the keys by which its rows are to be sorted.
    pub(super) fn select(
        &mut self,
        select: &Select,
        tail: &QueryTail,
        relation: &mut Relation,
    ) -> Result<Vec<SortKey>> {
        refuse_unsupported_clauses(select)?;
        if let Some(time) = &select.event_time {
            let time = Block::new(self, relation).scalar(time, "EVENTTIME BY")?;
            self.set_clock(relation, time)?;
        }
        let mut block = Block::new(self, relation);
        let late_fields = block.expand_items(&select.items)?;
        if let Some(filter) = &select.filter {
            block.filter(&filter.expr)?;
        }
        block.group_by(select)?;
        let columns = block.columns()?;
        block.group_by_all(select, &columns)?;
        let having = select
            .having
            .as_ref()
            .map(|having| block.having(&having.expr))
            .transpose()?;
        let order = block.order_by(tail.order_by.as_ref(), &columns)?;
        let mut projection = Projection { columns, order };
        let mut grouped = block.aggregate(&mut projection, having)?;
        if let Some(distinct) = &select.distinct {
            Block::new(self, relation).distinct(&mut projection, distinct.span)?;
            grouped = true;
        }
        relation.table.fields = late_fields.filter(|_| !grouped);
        relation.wants_changes = select.stream;
        self.adopt_rowtime(select, &mut projection, relation)?;
        self.project(projection, relation)
    }

    /// `e AS ROWTIME`. A column of the data that happens to have the name means nothing special.
    fn adopt_rowtime(
        &mut self,
        select: &Select,
        projection: &mut Projection,
        relation: &mut Relation,
    ) -> Result<()> {
        let span = select.items.iter().find_map(|item| match item {
            SelectItem::Expr {
                expr,
                alias: Some(alias),
            } if alias.is("rowtime") => Some(expr.span),
            _ => None,
        });
        let mut values = projection
            .columns
            .iter_mut()
            .map(|column| &mut column.value);
        if let Some(time) = values.find(|value| Some(value.span) == span) {
            self.set_clock(relation, time.clone())?;
            *time = self.read_time(relation, time.span)?;
        }
        Ok(())
    }

    /// `ORDER BY` after a query in parentheses.
    pub(super) fn order_of_result(
        &mut self,
        tail: &QueryTail,
        relation: &mut Relation,
    ) -> Result<Vec<SortKey>> {
        let columns = relation.table.columns.clone();
        let order = Block::new(self, relation).order_by(tail.order_by.as_ref(), &columns)?;
        self.project(Projection { columns, order }, relation)
    }

    /// Computes the projection, and makes its columns the relation's.
    fn project(&mut self, projection: Projection, relation: &mut Relation) -> Result<Vec<SortKey>> {
        let Projection { mut columns, order } = projection;
        names::make_unique(columns.iter_mut().map(|column| &mut column.name).collect());
        let mut definitions = Vec::new();
        for Column { name, value } in &mut columns {
            let column = self.column_for(name, value.expr.clone(), &mut definitions);
            *value = Typed::guessed(self.plan.read(column), value.guess, value.span);
        }
        let sort_key = |key: OrderKey| SortKey {
            column: self.column_for("order", key.value.orderable().expr, &mut definitions),
            descending: key.descending,
            nulls_first: key.nulls_first,
        };
        let keys = order.into_iter().map(sort_key).collect();
        relation.define(definitions);
        relation.table.columns = columns;
        Ok(keys)
    }
}

fn refuse_unsupported_clauses(select: &Select) -> Result<()> {
    let holds = select
        .filter
        .iter()
        .chain(&select.having)
        .find_map(|condition| condition.hold.as_ref());
    refuse_unsupported(&[
        (
            "DISTINCT ON",
            select
                .distinct
                .as_ref()
                .filter(|on| !on.node.is_empty())
                .map(|on| on.span),
        ),
        ("ISTREAM", select.istream),
        (
            "MATCH_PATTERN",
            select.match_pattern.as_ref().map(|pattern| pattern.span),
        ),
        ("FOR", holds.map(|hold| hold.span)),
        ("WHEN", select.when.as_ref().map(|when| when.span)),
        ("GRACE BY", select.grace.as_ref().map(|grace| grace.span)),
        ("WINDOW", select.windows.first().map(|(name, _)| name.span)),
        (
            "QUALIFY",
            select.qualify.as_ref().map(|qualify| qualify.span),
        ),
    ])
}
