//! Event time: which column it is, and whether the rows are in its order.

use weir_ir::{CastMode, ColumnId, Expr, Op, Operation, Type};

use super::Binder;
use super::relation::Relation;
use super::value::Typed;
use crate::diagnostic::{Diagnostic, Result, Span};

/// A relation's event time.
#[derive(Clone)]
pub struct Clock {
    pub column: ColumnId,
    /// The column from which the time was taken, if it was one: `ts` for most sources.
    pub origin: Option<ColumnId>,
    /// Values that rise exactly when the time does, such as the start of a window that it ends.
    pub marks: Vec<Expr>,
    /// The times of the rows that were joined to make this one.
    pub stamps: Vec<Stamp>,
    /// The query has read the time, so its rows are to come out in that order.
    pub read: bool,
    pub order: Order,
}

/// A time that the clock is ahead of by at least `least` and at most `most`.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub column: ColumnId,
    pub least: i64,
    pub most: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Any,
    ByTime,
    /// Another order, which the query asked for.
    Chosen,
}

impl Clock {
    /// The clock of an operator that gives its rows in order.
    pub fn in_order(column: ColumnId) -> Self {
        Self {
            column,
            origin: None,
            marks: Vec::new(),
            stamps: Vec::new(),
            read: true,
            order: Order::ByTime,
        }
    }

    /// Whether `time` is this time, or the column that it was taken from.
    pub fn is(&self, time: &Expr) -> bool {
        column_of(time).is_some_and(|column| column == self.column || Some(column) == self.origin)
    }
}

/// The column that `time` is, or is converted from.
pub fn column_of(time: &Expr) -> Option<ColumnId> {
    match (&time.op, time.args.as_slice(), time.ty) {
        (Op::Cast(CastMode::Strict | CastMode::ByUse), [inner], Type::Timestamp) => {
            inner.as_column()
        }
        _ => time.as_column(),
    }
}

impl Relation {
    /// The column of event time, for an expression at `span` that needs it.
    pub fn time(&self, span: Span) -> Result<ColumnId> {
        self.time_if_any().ok_or_else(|| no_time(span))
    }

    pub fn time_if_any(&self) -> Option<ColumnId> {
        self.clock.as_ref().map(|clock| clock.column)
    }

    pub fn is_event_time(&self, time: &Expr) -> bool {
        self.clock.as_ref().is_some_and(|clock| clock.is(time))
    }

    pub fn note_order(&mut self, order: Order) {
        if let Some(clock) = &mut self.clock {
            clock.order = order;
        }
    }

    /// Puts the rows in order of time, if they have one, and gives its column.
    pub fn sort_by_time(&mut self) -> Option<ColumnId> {
        let Clock {
            column: time,
            order,
            ..
        } = *self.clock.as_ref()?;
        if order != Order::ByTime && self.changing.is_none() {
            self.push(Operation::Reorder { time });
            self.note_order(Order::ByTime);
        }
        Some(time)
    }

    /// As [`Self::sort_by_time`], for an operation at `span` that cannot do without.
    pub fn sorted_time(&mut self, span: Span) -> Result<ColumnId> {
        self.sort_by_time().ok_or_else(|| no_time(span))
    }

    /// Puts the rows in order of time, if the query has used time and nothing has ordered them.
    pub fn order_by_time(&mut self) {
        if self
            .clock
            .as_ref()
            .is_some_and(|clock| clock.read && clock.order == Order::Any)
        {
            self.sort_by_time();
        }
    }
}

pub fn no_time(span: Span) -> Diagnostic {
    Diagnostic::new("these rows have no event time", span)
        .with_help("name one with --time, WITH (time = '...'), or `... AS ROWTIME` in a subquery")
}

impl Binder<'_> {
    /// Makes `time` the relation's event time from here on.
    pub(super) fn set_clock(&mut self, relation: &mut Relation, time: Typed) -> Result<()> {
        let origin = time.expr.as_column();
        if origin.is_some() && origin == relation.time_if_any() {
            return Ok(());
        }
        let span = time.span;
        if relation.changing.is_some() {
            self.end_changes(relation, "a new event time", span)?;
        }
        let value = self.cast(time, Type::Timestamp, CastMode::Strict)?.expr;
        let origin = origin.or(column_of(&value));
        let value = self.or_tombstone_time(relation, value);
        let column = self.plan.add_column("ROWTIME", Type::Timestamp);
        relation.push(Operation::Clock { column, value });
        relation.clock = Some(Clock {
            origin,
            read: false,
            order: Order::Any,
            ..Clock::in_order(column)
        });
        Ok(())
    }

    /// As [`Self::set_clock`], unless `time` is the column that event time came from.
    pub(super) fn make_event_time(
        &mut self,
        relation: &mut Relation,
        time: &Expr,
        span: Span,
    ) -> Result<()> {
        if relation.is_event_time(time) {
            return Ok(());
        }
        // The clock has a cast of its own, which rejects the row where this one would give NULL.
        let time = column_of(time)
            .filter(|_| time.op == Op::Cast(CastMode::ByUse))
            .map_or(time.clone(), |column| self.plan.read(column));
        self.set_clock(relation, Typed::new(time, span))
    }

    /// `ROWTIME`.
    pub(super) fn read_time(&self, relation: &mut Relation, span: Span) -> Result<Typed> {
        let clock = relation.clock.as_mut().ok_or_else(|| no_time(span))?;
        clock.read = true;
        Ok(Typed::new(self.plan.read(clock.column), span))
    }
}
