//! A query as a whole: `WITH`, its body, `ORDER BY`, `LIMIT`, and its output.

use weir_ir::{Operation, Output, OutputColumn, SortKey};

use super::relation::Relation;
use super::{Binder, refuse_unsupported, unsupported};
use crate::ast::{self, Emit, ExprKind, QueryBody, QueryTail};
use crate::diagnostic::{Diagnostic, Result};

impl<'a> Binder<'a> {
    pub(super) fn query(&mut self, query: &'a ast::Query) -> Result<Box<Relation>> {
        self.descend(query.span)?;
        let outer = self.definitions.visible;
        self.definitions.define_views(&query.with);
        let input = self.input_of(query)?;
        let result = self.result_of(query, input);
        self.definitions.visible = outer;
        self.depth -= 1;
        result
    }

    /// The rows that a query starts from. Nested queries recurse through here alone.
    fn input_of(&mut self, query: &'a ast::Query) -> Result<Box<Relation>> {
        match &query.body {
            QueryBody::Select(select) => self.from(select.from.as_ref()),
            QueryBody::Nested(inner) => self.query(inner),
            QueryBody::Values(_) => Err(unsupported("VALUES", query.span)),
            QueryBody::Set { rest, .. } => Err(unsupported("a set operation", rest[0].0.span)),
        }
    }

    fn result_of(
        &mut self,
        query: &ast::Query,
        mut relation: Box<Relation>,
    ) -> Result<Box<Relation>> {
        let tail = &query.tail;
        let keys = match &query.body {
            QueryBody::Select(select) => self.select(select, tail, &mut relation)?,
            _ => self.order_of_result(tail, &mut relation)?,
        };
        sort_and_limit(&mut relation, keys, tail)?;
        emit(&mut relation, tail)?;
        relation.check_height(query.span)?;
        Ok(relation)
    }

    /// Makes `relation` a result of the script.
    pub(super) fn output(&mut self, mut relation: Box<Relation>) -> Result<()> {
        if let Some(span) = relation.changes.filter(|_| relation.wants_changes) {
            return Err(unsupported("printing a result as it changes", span)
                .with_help("add EMIT FINAL, or group by a window such as TUMBLE(1, m)"));
        }
        relation.order_by_time();
        let mut definitions = Vec::new();
        let mut columns = Vec::new();
        for column in std::mem::take(&mut relation.table.columns) {
            let id = self.column_for(&column.name, column.value.expr, &mut definitions);
            columns.push(OutputColumn {
                name: column.name,
                column: id,
                spread: false,
            });
        }
        relation.define(definitions);
        if let Some(fields) = &relation.table.fields {
            let rest = self.late_fields(fields, &columns);
            columns.extend(rest);
        }
        self.plan.outputs.push(Output {
            target: None,
            autocreate: false,
            node: relation.node,
            columns,
        });
        Ok(())
    }
}

fn sort_and_limit(relation: &mut Relation, keys: Vec<SortKey>, tail: &QueryTail) -> Result<()> {
    let count = tail.limit.as_ref().map(row_count).transpose()?;
    let offset = tail.offset.as_ref().map_or(Ok(0), row_count)?;
    if let Some(order_by) = &tail.order_by {
        let limit = count.map(|count| count.saturating_add(offset));
        relation.push(Operation::Sort(weir_ir::Sort {
            keys,
            limit,
            ..Default::default()
        }));
        relation.changes = relation.changes.or(limit.and(Some(order_by.span)));
        if let Some(clock) = &mut relation.clock {
            clock.ordered = true;
        }
    }
    if count.is_some() || offset > 0 {
        relation.order_by_time();
        relation.push(Operation::Limit { offset, count });
    }
    Ok(())
}

fn row_count(count: &ast::Expr) -> Result<u64> {
    let digits = match &count.kind {
        ExprKind::Number(digits) => digits.replace('_', "").parse().ok(),
        ExprKind::Parameter(_) => {
            return Err(unsupported("a parameter as a number of rows", count.span));
        }
        _ => None,
    };
    digits.ok_or_else(|| {
        Diagnostic::new(
            "a number of rows must be a whole number, 0 or more",
            count.span,
        )
    })
}

fn emit(relation: &mut Relation, tail: &QueryTail) -> Result<()> {
    refuse_unsupported(&[("EMIT EMPTY WINDOWS", tail.empty_windows)])?;
    match tail.emit.as_ref().map(|emit| (&emit.node, emit.span)) {
        Some((Emit::Changes { every: Some(_) }, span)) => {
            return Err(unsupported("EMIT CHANGES EVERY", span));
        }
        Some((emit, _)) => relation.wants_changes = *emit != Emit::Final,
        None => {}
    }
    Ok(())
}
