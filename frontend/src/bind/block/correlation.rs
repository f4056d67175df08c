//! A subquery that reads the enclosing query and aggregates. It is computed once, with a group for
//! each value that it is equated with, and the enclosing rows are then joined to those groups.

use weir_ir::{Aggregate, AggregateCall, ColumnId, Comparison, Expr, JoinKind, Literal, Op, Type};

use super::Block;
use super::subquery::{Attachment, only_column};
use crate::ast::{QueryTail, Select};
use crate::bind::Binder;
use crate::bind::join::Pairing;
use crate::bind::relation::{Correlated, Relation};
use crate::bind::select::Projection;
use crate::bind::value::Typed;
use crate::bind::value::build::integer;
use crate::diagnostic::{Diagnostic, Result, Span};

impl Binder<'_> {
    /// Gives the subquery's side of each term as a key, and has the term read that in its place.
    pub(super) fn correlation_keys(
        &mut self,
        correlation: &mut [Correlated],
        span: Span,
    ) -> Result<Vec<(ColumnId, Expr)>> {
        let key_of = |Correlated { term, own_side }: &mut Correlated| {
            let own = &mut term.args[own_side.ok_or_else(|| not_an_equality(span))?];
            let key = self.plan.add_column("key", own.ty);
            Ok((key, std::mem::replace(own, self.plan.read(key))))
        };
        correlation.iter_mut().map(key_of).collect()
    }
}

fn not_an_equality(span: Span) -> Diagnostic {
    let message = "here a subquery can meet the enclosing query only in equalities";
    Diagnostic::new(message, span)
        .with_help("write a join, or an EXISTS at the top of WHERE that does not aggregate")
}

impl Block<'_, '_> {
    /// Refuses what would have to be done for each enclosing row apart.
    pub fn check_correlated(&self, select: &Select, tail: &QueryTail) -> Result<()> {
        if self.input.correlation.is_empty() {
            return Ok(());
        }
        let counts = tail.limit.iter().chain(&tail.offset);
        let picked = select.distinct.iter().flat_map(|it| &it.node).chain(counts);
        let chosen = picked.map(|it| ("choose among its rows", it.span));
        let analysed = self.analyses.iter().map(|it| ("use OVER", it.span));
        let mut refused = chosen.chain(analysed).collect::<Vec<_>>();
        if self.grouping.is_total() {
            let nested = self.subqueries.iter().filter(|it| !it.1).map(|it| it.0);
            let held = select.having.iter().flat_map(|it| &it.hold);
            let qualified = select.qualify.iter().map(|it| it.span);
            let spans = nested.chain(held.map(|it| it.span)).chain(qualified);
            refused.extend(spans.map(|span| ("use this beside its aggregates", span)));
        }
        refused.first().map_or(Ok(()), |(what, span)| {
            let message = format!("a subquery that reads the enclosing query cannot {what}");
            Err(Diagnostic::new(message, *span).with_help("write a join"))
        })
    }

    /// Gives a row of the block the columns of its match in `rows` that `values` read, or NULLs.
    pub(super) fn attach(
        &mut self,
        mut rows: Box<Relation>,
        values: &[Expr],
        span: Span,
    ) -> Result<()> {
        let correlation = std::mem::take(&mut rows.correlation);
        let terms = correlation.iter().map(|it| it.term.clone()).collect();
        let pairing = Pairing::new(JoinKind::Left, terms, span);
        if self.place.bans_aggregates.is_some() {
            return self.binder.join(self.input, &mut rows, pairing);
        }
        // Outside the clauses about rows, the join comes after any grouping.
        let keys = correlation
            .iter()
            .filter_map(|it| it.term.args.get(it.own_side?));
        keys.chain(values)
            .for_each(|value| self.grouping.admit(value));
        self.attachments.push(Attachment { rows, pairing });
        Ok(())
    }

    pub(super) fn total_value(&mut self, rows: Box<Relation>, span: Span) -> Result<Typed> {
        let Typed { expr, guess, .. } = only_column(&rows, span)?;
        let value = self.of_total(rows, expr, Literal::Null, span)?;
        Ok(Typed::like(value, guess, span))
    }

    /// `value IN (total)`, or with no value `EXISTS (total)`.
    pub(super) fn is_in_total(
        &mut self,
        rows: Box<Relation>,
        value: Option<Typed>,
        span: Span,
    ) -> Result<Typed> {
        let found = match value {
            Some(value) => {
                let total = only_column(&rows, span)?;
                self.binder
                    .compare(Comparison::Equal, value, total, span)?
                    .expr
            }
            None => Expr::literal(Literal::Boolean(true)),
        };
        let found = self.of_total(rows, found, Literal::Boolean(false), span)?;
        Ok(Typed::new(found, span))
    }

    /// `value` if the one row of a total passes its `HAVING`, and `otherwise` if not.
    fn of_total(
        &mut self,
        mut rows: Box<Relation>,
        value: Expr,
        otherwise: Literal,
        span: Span,
    ) -> Result<Expr> {
        let having = rows.total.take().expect("the subquery is a total");
        let columns = rows.table.columns.iter().map(|it| it.value.expr.clone());
        let read: Vec<_> = columns.chain([having.clone()]).collect();
        self.attach(rows, &read, span)?;
        let ty = value.ty;
        Ok(Expr::new(
            Op::Case,
            [having, value, Expr::literal(otherwise)],
            ty,
        ))
    }
}

/// Makes a total's expressions right for a row that has no group, and so has NULL for a count.
pub fn count_from_zero(projection: &mut Projection, aggregates: &[(ColumnId, AggregateCall)]) {
    let is_count = |column| {
        let counts = [Aggregate::Count, Aggregate::ApproxCountDistinct];
        (aggregates.iter()).any(|it| it.0 == column && counts.contains(&it.1.function))
    };
    for (expr, _) in projection.exprs() {
        expr.rewrite(&mut |expr| {
            if expr.as_column().is_some_and(is_count) {
                *expr = Expr::new(Op::Coalesce, [expr.clone(), integer(0)], Type::BigInt);
            }
        });
    }
}
