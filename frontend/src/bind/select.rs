//! One `SELECT`, clause by clause, in the order in which they apply.

use weir_ir::{ColumnId, Expr};

use super::block::Block;
use super::relation::{Column, Fields, Relation, Table};
use super::sort::OrderKey;
use super::value::Typed;
use super::window::no_empty_windows;
use super::{Binder, names};
use crate::ast::{Condition, QueryTail, Select, SelectItem};
use crate::diagnostic::{Result, Span};

/// What a `SELECT` computes from each row, or from each group.
#[derive(Default)]
pub struct Projection {
    pub columns: Vec<Column>,
    pub order: Vec<OrderKey>,
    /// The condition, and then the keys of its `FOR`.
    having: Vec<Typed>,
    qualify: Option<Typed>,
    distinct_on: Vec<Typed>,
}

impl Projection {
    pub fn exprs(&mut self) -> impl Iterator<Item = (&mut Expr, Span)> {
        let columns = self.columns.iter_mut().map(|column| &mut column.value);
        let order = self.order.iter_mut().map(|key| &mut key.value);
        let values = columns
            .chain(order)
            .chain(&mut self.having)
            .chain(&mut self.qualify)
            .chain(&mut self.distinct_on);
        values.map(|value| (&mut value.expr, value.span))
    }
}

impl Binder<'_> {
    /// Applies `select` to `relation`, and gives the keys by which its rows are to be sorted.
    pub(super) fn select(
        &mut self,
        select: &Select,
        tail: &QueryTail,
        relation: &mut Relation,
        enclosing: Vec<Table>,
    ) -> Result<Vec<OrderKey>> {
        self.prepare_input(select, relation)?;
        let mut block = Block::of_select(self, relation, select);
        let late_fields = block.expand_items(&select.items)?;
        if let Some(filter) = &select.filter {
            block.filter(filter, enclosing)?;
        }
        if let Some(condition) = &select.when {
            block.when(condition)?;
        }
        let mut projection = results(&mut block, select, tail)?;
        let newest = select.istream.and_then(|span| block.newest_row(span));
        let mut grouped = block.aggregate(&mut projection, tail.empty_windows)?;
        if block.input.total.is_some() {
            return self.leave_total(projection, relation).map(|()| Vec::new());
        }
        block.attach_subqueries()?;
        if let Some(having) = &select.having {
            block
                .binder
                .having(block.input, having, std::mem::take(&mut projection.having))?;
        }
        block.analyse()?;
        if let Some(qualify) = projection.qualify.take() {
            relation.filter(vec![self.condition(qualify)?]);
        }
        grouped |= self.distinct(select, &mut projection, relation)?;
        self.adopt_rowtime(select, &mut projection, relation)?;
        self.project(
            projection.columns,
            late_fields.into_iter().filter(|_| !grouped),
            relation,
        );
        if let Some(span) = select.istream {
            self.entries(relation, newest, span);
        }
        Ok(projection.order)
    }

    /// Leaves the columns and the `HAVING` of a [total](Relation::total) for the enclosing query.
    fn leave_total(&mut self, mut projection: Projection, relation: &mut Relation) -> Result<()> {
        if let Some(having) = projection.having.pop() {
            relation.total = Some(self.condition(having)?);
        }
        relation.table = Table {
            columns: projection.columns,
            ..Table::default()
        };
        relation.joined.clear();
        Ok(())
    }

    fn prepare_input(&mut self, select: &Select, relation: &mut Relation) -> Result<()> {
        if let Some(time) = &select.event_time {
            let time = Block::new(self, relation).scalar(time, "EVENTTIME BY")?;
            self.set_clock(relation, time)?;
        }
        // A late row corrects its window, so there is no period of grace to set.
        if let Some(grace) = &select.grace {
            self.duration(grace)?;
        }
        self.assign_windows_for(select, relation)
    }

    fn having(
        &mut self,
        relation: &mut Relation,
        written: &Condition,
        mut values: Vec<Typed>,
    ) -> Result<()> {
        let condition = self.condition(values.remove(0))?;
        match &written.hold {
            Some(hold) => self.hold(
                relation,
                condition,
                values.into_iter().map(|key| key.expr).collect(),
                hold,
            ),
            None => {
                relation.filter(vec![condition]);
                Ok(())
            }
        }
    }

    /// Says whether the rows have been grouped.
    fn distinct(
        &mut self,
        select: &Select,
        projection: &mut Projection,
        relation: &mut Relation,
    ) -> Result<bool> {
        // A subquery that is matched by more than equalities only has to have a match.
        let can_group = relation.correlation.iter().all(|it| it.own_side.is_some());
        let Some(distinct) = select.distinct.as_ref().filter(|_| can_group) else {
            return Ok(false);
        };
        let keys: Vec<_> = projection
            .distinct_on
            .drain(..)
            .map(|key| key.expr)
            .collect();
        if keys.is_empty() {
            Block::new(self, relation).distinct(projection, distinct.span)?;
            return Ok(true);
        }
        self.distinct_on(relation, keys, &projection.order, distinct.span)?;
        Ok(false)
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
    ) -> Result<Vec<OrderKey>> {
        if let Some(span) = tail.empty_windows {
            return Err(no_empty_windows(span));
        }
        let columns = relation.table.columns.clone();
        let mut block = Block::new(self, relation);
        let order = block.order_by(tail.order_by.as_ref(), &columns)?;
        block.check_plain("an ORDER BY after parentheses or a set operation")?;
        let late_fields = Vec::from_iter(relation.table.all_fields().cloned());
        self.project(columns, late_fields, relation);
        Ok(order)
    }

    /// Computes `columns`, and makes them the relation's.
    pub(super) fn project(
        &mut self,
        mut columns: Vec<Column>,
        fields: impl IntoIterator<Item = Fields>,
        relation: &mut Relation,
    ) {
        names::make_unique(columns.iter_mut().map(|column| &mut column.name).collect());
        let mut fields = fields.into_iter();
        relation.table = Table {
            name: relation.table.name.take(),
            columns,
            fields: fields.next(),
            more_fields: fields.collect(),
            ..Table::default()
        };
        relation.joined.clear();
        relation.window = None;
        self.compute_columns(relation);
    }

    /// Makes each of the table's columns one of the plan, and gives those.
    pub(super) fn compute_columns(&mut self, relation: &mut Relation) -> Vec<ColumnId> {
        let (mut definitions, mut computed) = (Vec::new(), Vec::new());
        for Column { name, value } in &mut relation.table.columns {
            let column = self.column_for(name, value.expr.clone(), &mut definitions);
            if let Some(clock) = relation
                .clock
                .as_mut()
                .filter(|clock| clock.marks.contains(&value.expr))
            {
                clock.marks.push(self.plan.read(column));
            }
            *value = Typed::guessed(self.plan.read(column), value.guess, value.span);
            computed.push(column);
        }
        relation.define(definitions);
        computed
    }
}

/// Binds the clauses that may be about groups.
fn results<'b>(
    block: &mut Block<'b, '_>,
    select: &'b Select,
    tail: &QueryTail,
) -> Result<Projection> {
    block.group_by(select)?;
    let mut projection = Projection {
        columns: block.columns()?,
        ..Projection::default()
    };
    block.group_by_all(select, &projection.columns);
    if let Some(having) = &select.having {
        let keys = having.hold.iter().flat_map(|hold| &hold.node.partition_by);
        projection.having = [&having.expr]
            .into_iter()
            .chain(keys)
            .map(|expr| block.of_group(expr))
            .collect::<Result<_>>()?;
    }
    projection.qualify = select
        .qualify
        .as_ref()
        .map(|expr| block.of_result(expr))
        .transpose()?;
    let keys = select.distinct.iter().flat_map(|distinct| &distinct.node);
    projection.distinct_on = keys
        .map(|key| block.of_result(key))
        .collect::<Result<_>>()?;
    projection.order = block.order_by(tail.order_by.as_ref(), &projection.columns)?;
    block.check_correlated(select, tail)?;
    Ok(projection)
}
