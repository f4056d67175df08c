//! `ORDER BY` and `LIMIT`. An order that starts with time streams, and any other needs all rows.

use weir_ir::{Change, Expr, Operation, Sort, SortKey, Type};

use super::Binder;
use super::clock::{Clock, Order, column_of};
use super::relation::Relation;
use super::value::Typed;
use super::window::Periods;
use crate::ast::{self, QueryTail};
use crate::diagnostic::{Diagnostic, Result, Span};

#[derive(Clone)]
pub struct OrderKey {
    pub value: Typed,
    pub descending: bool,
    pub nulls_first: bool,
    /// SQLstream's `WITHIN`, which says that the key is event time.
    pub is_time: bool,
}

impl OrderKey {
    pub fn new(value: Typed, written: &ast::SortKey) -> Self {
        Self {
            value,
            descending: written.descending,
            nulls_first: written.nulls_first,
            is_time: written.within.is_some(),
        }
    }
}

impl PartialEq for OrderKey {
    fn eq(&self, other: &Self) -> bool {
        (&self.value.expr, self.descending, self.nulls_first)
            == (&other.value.expr, other.descending, other.nulls_first)
    }
}

/// A first key that never falls while time rises.
pub enum Lead {
    Time,
    Periods(Periods),
}

/// With `by_origin`, the column that time was taken from counts too. A row that lacks it is then
/// rejected, where a sort would have put it last.
pub fn lead(relation: &Relation, key: &OrderKey, by_origin: bool) -> Option<Lead> {
    let clock = relation.clock.as_ref().filter(|_| !key.descending)?;
    let is_time =
        |time: &Expr| clock.is(time) && (by_origin || column_of(time) == Some(clock.column));
    let key = &key.value.expr;
    if is_time(key) || clock.marks.contains(key) {
        return Some(Lead::Time);
    }
    Periods::of_bound(key)
        .filter(|(_, time)| is_time(time))
        .map(|(periods, _)| Lead::Periods(periods))
}

impl Binder<'_> {
    pub(super) fn sort_and_limit(
        &mut self,
        relation: &mut Relation,
        order: &[OrderKey],
        tail: &QueryTail,
    ) -> Result<()> {
        let count = tail
            .limit
            .as_ref()
            .map(|count| self.row_count(count))
            .transpose()?;
        let offset = tail
            .offset
            .as_ref()
            .map_or(Ok(0), |offset| self.row_count(offset))?;
        if order.is_empty() && count.is_none() && offset == 0 {
            return Ok(());
        }
        let lead = self.leading_time(relation, order)?;
        let can_displace = relation.changing.is_some() || !order.is_empty() && lead.is_none();
        if let Some(count) = count.filter(|_| can_displace)
            && let Some(identity) = self.follow_changes(relation)
        {
            let order = self.sort_keys(relation, order);
            relation.push(Operation::Change(Change::Top {
                partition: Vec::new(),
                order,
                offset,
                count,
                rank: None,
                identity,
            }));
            return Ok(());
        }
        let span = tail
            .order_by
            .as_ref()
            .map(|order_by| order_by.span)
            .or(tail.offset.as_ref().map(|offset| offset.span));
        let span = span.unwrap_or_default();
        self.end_changes(relation, "an order with no LIMIT", span)
            .map_err(|error| {
                error.with_help(
                    "add LIMIT n to follow the top rows, or EMIT FINAL to sort at the end",
                )
            })?;
        match lead {
            Some(lead) => self.sort_within(relation, lead, order, span)?,
            None if order.is_empty() => relation.order_by_time(),
            None => {
                self.await_end(
                    relation,
                    "this ORDER BY",
                    "add LIMIT n, or order by time first",
                    span,
                )?;
                let (keys, limit) = (
                    self.sort_keys(relation, order),
                    count.map(|count| count.saturating_add(offset)),
                );
                relation.push(Operation::Sort(Sort {
                    keys,
                    limit,
                    ..Sort::default()
                }));
                relation.note_order(Order::Chosen);
            }
        }
        if count.is_some() || offset > 0 {
            relation.push(Operation::Limit { offset, count });
        }
        Ok(())
    }

    fn leading_time(
        &mut self,
        relation: &mut Relation,
        order: &[OrderKey],
    ) -> Result<Option<Lead>> {
        let mut timed = order.iter().enumerate().filter(|(_, key)| key.is_time);
        if let Some((_, key)) = timed.find(|(index, key)| *index > 0 || key.descending) {
            return Err(Diagnostic::new(
                "WITHIN goes with the first key, in ascending order",
                key.value.span,
            ));
        }
        let Some(first) = order.first() else {
            return Ok(None);
        };
        if first.is_time {
            self.make_event_time(relation, &first.value.expr, first.value.span)?;
            return Ok(Some(Lead::Time));
        }
        Ok(lead(relation, first, self.keeps_changing(relation)))
    }

    /// Sorts each instant's rows, or each period's, by the rest of `order`.
    fn sort_within(
        &mut self,
        relation: &mut Relation,
        lead: Lead,
        order: &[OrderKey],
        span: Span,
    ) -> Result<()> {
        let mut time = relation.sorted_time(span)?;
        if order.len() == 1 {
            return Ok(());
        }
        if let Lead::Periods(periods) = lead {
            let value = periods.end_of(self.plan.read(time));
            time = self.plan.add_column("ROWTIME", Type::Timestamp);
            relation.push(Operation::Clock {
                column: time,
                value,
            });
            relation.clock = Some(Clock::in_order(time));
        }
        let keys = self.sort_keys(relation, order);
        relation.push(Operation::Sort(Sort {
            keys,
            within: Some(time),
            ..Sort::default()
        }));
        Ok(())
    }

    pub(super) fn sort_keys(
        &mut self,
        relation: &mut Relation,
        order: &[OrderKey],
    ) -> Vec<SortKey> {
        let mut definitions = Vec::new();
        let sort_key = |key: &OrderKey| SortKey {
            column: self.column_for(
                "order",
                key.value.clone().orderable().expr,
                &mut definitions,
            ),
            descending: key.descending,
            nulls_first: key.nulls_first,
        };
        let keys = order.iter().map(sort_key).collect();
        relation.define(definitions);
        keys
    }
}
