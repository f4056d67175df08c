//! Subqueries and `UNNEST` in expressions. Each adds a node to the block's input.

use weir_ir::{Aggregate, AggregateCall, Comparison, Expr, JoinKind, Literal, Op, Type, Unnest};

use super::Block;
use crate::ast::{self, ExprKind, UnaryOp};
use crate::bind::change::Side;
use crate::bind::join::Pairing;
use crate::bind::relation::{Correlated, Relation};
use crate::bind::unsupported;
use crate::bind::value::build::{compared, ensure, integer, is_null, not};
use crate::bind::value::{Typed, wrong_count};
use crate::bind::window::Groups;
use crate::diagnostic::{Diagnostic, Result, Span};

/// A subquery's rows, and how they meet the block's.
pub struct Attachment {
    pub rows: Box<Relation>,
    pub pairing: Pairing,
}

/// The kind of a join, the value that must be among the subquery's, and the subquery.
pub type Test<'e> = (JoinKind, Option<&'e ast::Expr>, &'e ast::Query);

/// `term` as a join, if it keeps just the rows that have a match, or just those with none.
pub fn as_join(term: &ast::Expr) -> Option<Test<'_>> {
    match &term.kind {
        ExprKind::Exists(query) => Some((JoinKind::Semi, None, query)),
        ExprKind::InQuery(value, query) => Some((JoinKind::Semi, Some(value), query)),
        ExprKind::Unary(UnaryOp::Not, inner) if let ExprKind::Exists(query) = &inner.kind => {
            Some((JoinKind::Anti, None, query))
        }
        _ => None,
    }
}

impl Block<'_, '_> {
    /// Applies `term` of a `WHERE` as a semi or an anti join.
    pub(super) fn filter_by_join(
        &mut self,
        term: &ast::Expr,
        (kind, value, query): Test<'_>,
    ) -> Result<()> {
        let value = self.exprs(value)?.pop();
        let mut rows = self.subquery(query)?;
        if rows.total.is_some() {
            let found = self.is_in_total(rows, value, term.span)?.expr;
            let is_kept = if kind == JoinKind::Anti {
                not(found)
            } else {
                found
            };
            self.input.filter(vec![is_kept]);
            return Ok(());
        }
        let mut terms: Vec<_> = rows.correlation.drain(..).map(|it| it.term).collect();
        if let Some(value) = value {
            terms.push(
                self.binder
                    .compare(
                        Comparison::Equal,
                        value,
                        only_column(&rows, query.span)?,
                        term.span,
                    )?
                    .expr,
            );
        }
        self.binder
            .join(self.input, &mut rows, Pairing::new(kind, terms, term.span))
    }

    /// A subquery in any other place. It is bound once, however often an alias brings it back.
    pub(super) fn subquery_value(&mut self, expr: &ast::Expr) -> Result<Typed> {
        let is_of_row = self.place.bans_aggregates.is_some();
        if let Some(known) = self
            .subqueries
            .iter()
            .find(|known| known.0 == expr.span && (known.1 || !is_of_row))
        {
            return Ok(known.2.clone());
        }
        let value = match &expr.kind {
            _ if !self.allows_subqueries => {
                Err(unsupported("a subquery in this clause", expr.span)
                    .with_help("move it to WHERE, or to FROM"))
            }
            ExprKind::Exists(query) => {
                let rows = self.subquery(query)?;
                match rows.total {
                    Some(_) => self.is_in_total(rows, None, expr.span),
                    None => self.has_match(rows, None, expr.span),
                }
            }
            ExprKind::InQuery(value, query) => self.in_subquery(value, query, expr.span),
            ExprKind::Subquery(query) => self.only_value(query, expr.span),
            _ => unreachable!("only subqueries come here"),
        }?;
        self.subqueries.push((expr.span, is_of_row, value.clone()));
        Ok(value)
    }

    /// Its rows are the same whatever the mode of the query around it, and ask for none.
    fn subquery(&mut self, query: &ast::Query) -> Result<Box<Relation>> {
        self.binder.enclosing = self.input.tables().cloned().collect();
        if let Some(own) = self
            .binder
            .enclosing
            .first_mut()
            .filter(|_| self.input.joined.is_empty())
        {
            own.time = self.input.time_if_any();
        }
        self.binder.side(Side::Right, |binder| {
            binder.demand = binder.demand.at_end();
            binder.query(query)
        })
    }

    fn only_value(&mut self, query: &ast::Query, span: Span) -> Result<Typed> {
        let rows = self.subquery(query)?;
        if rows.total.is_some() {
            return self.total_value(rows, span);
        }
        let value = only_column(&rows, span)?;
        let calls = [
            AggregateCall::of(Aggregate::Count, []),
            AggregateCall::of(Aggregate::FirstValue, [value.expr]),
        ];
        let [count, first] = self.summarise(rows, None, calls, span)?;
        let is_single = ensure(
            compared(count, Comparison::LessOrEqual, integer(1)),
            "a subquery that stands for a value gave more than one row",
        );
        let ty = first.ty;
        Ok(Typed::like(
            Expr::new(
                Op::Case,
                [is_single, first, Expr::literal(Literal::Null)],
                ty,
            ),
            value.guess,
            span,
        ))
    }

    /// With no match, a NULL on either side makes the answer unknown, unless there are no rows.
    fn in_subquery(&mut self, value: &ast::Expr, query: &ast::Query, span: Span) -> Result<Typed> {
        let value = self.expr(value)?;
        let rows = self.subquery(query)?;
        if rows.total.is_some() {
            return self.is_in_total(rows, Some(value), span);
        }
        let equal = self.binder.compare(
            Comparison::Equal,
            value.clone(),
            only_column(&rows, span)?,
            span,
        )?;
        let is_found = self.has_match(rows, Some(equal.expr), span)?.expr;
        let rows = self.subquery(query)?;
        let calls = [
            AggregateCall::of(Aggregate::Count, []),
            AggregateCall::of(Aggregate::Count, [only_column(&rows, span)?.expr]),
        ];
        let [all, known] = self.summarise(rows, None, calls, span)?;
        let has_null = [
            compared(known, Comparison::Less, all.clone()),
            is_null(value.expr),
        ];
        let is_unknown = Expr::all(vec![
            compared(all, Comparison::Greater, integer(0)),
            Expr::new(Op::Or, has_null, Type::Boolean),
        ]);
        let [yes, unknown, no] = [
            Literal::Boolean(true),
            Literal::Null,
            Literal::Boolean(false),
        ]
        .map(Expr::literal);
        Ok(Typed::new(
            Expr::new(
                Op::Case,
                [is_found, yes, is_unknown, unknown, no],
                Type::Boolean,
            ),
            span,
        ))
    }

    fn has_match(&mut self, rows: Box<Relation>, equal: Option<Expr>, span: Span) -> Result<Typed> {
        let [count] =
            self.summarise(rows, equal, [AggregateCall::of(Aggregate::Count, [])], span)?;
        let is_positive = compared(count.clone(), Comparison::Greater, integer(0));
        Ok(Typed::new(
            Expr::all(vec![not(is_null(count)), is_positive]),
            span,
        ))
    }

    /// Gives each of the block's rows `calls` over the subquery's rows that go with it, or NULLs.
    /// `equal` has the subquery's value on its right.
    fn summarise<const N: usize>(
        &mut self,
        mut rows: Box<Relation>,
        equal: Option<Expr>,
        calls: [AggregateCall; N],
        span: Span,
    ) -> Result<[Expr; N]> {
        let own_side = Some(1);
        (rows.correlation).extend(equal.map(|term| Correlated { term, own_side }));
        let mut groups = Groups {
            keys: self.binder.correlation_keys(&mut rows.correlation, span)?,
            ..Groups::default()
        };
        let results = calls.map(|call| {
            let column = self.binder.plan.add_column(call.name(), call.ty());
            groups.aggregates.push((column, call));
            self.binder.plan.read(column)
        });
        self.binder.side(Side::Right, |binder| {
            binder.demand = binder.demand.at_end();
            binder.group(&mut rows, groups);
            Ok(())
        })?;
        self.attach(rows, &results, span).map(|()| results)
    }

    /// `UNNEST` in the select list. It applies before any grouping.
    pub(super) fn element(&mut self, call: &ast::Call, span: Span) -> Result<Typed> {
        let ([container], true) = (call.arguments.as_slice(), self.allows_subqueries) else {
            return Err(wrong_count(
                "unnest",
                "unnest(array), in the select list or in FROM",
                span,
            ));
        };
        let outer = self.place;
        self.place.bans_aggregates = Some("UNNEST");
        let container = self.expr(container)?;
        self.place = outer;
        let container = self.binder.container(container)?;
        let is_nested = |known: &Unnest| container.columns().any(|column| column == known.value);
        let value = match self
            .unnests
            .iter()
            .find(|known| known.container == container)
        {
            Some(known) => known.value,
            None if self.unnests.last().is_none_or(is_nested) => {
                let unnest = self.binder.unnest(self.input, container, false);
                self.unnests.push_mut(unnest).value
            }
            None => {
                return Err(
                    Diagnostic::new("a select list can unnest only one array", span).with_help(
                        "put each in FROM, as in FROM logs, UNNEST(a) AS x, UNNEST(b) AS y",
                    ),
                );
            }
        };
        Ok(Typed::new(self.binder.plan.read(value), span))
    }
}

pub fn only_column(rows: &Relation, span: Span) -> Result<Typed> {
    match rows.table.columns.as_slice() {
        [only] => Ok(only.value.clone()),
        _ => Err(Diagnostic::new("this subquery must have one column", span)),
    }
}
