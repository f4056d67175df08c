//! `EMIT`: turns a result that changes into rows that only append.

use weir_ir::{
    Aggregate, AggregateCall, Bound, Change, ColumnId, Comparison, Expr, Frame, Literal, Op,
    Operation, Over, Type,
};

use super::{Cues, Demand};
use crate::ast::Emit;
use crate::bind::clock::{Clock, no_time};
use crate::bind::relation::{Column, Relation};
use crate::bind::value::Typed;
use crate::bind::value::build::{compared, is_null};
use crate::bind::{Binder, EmitMode, names};
use crate::diagnostic::{Result, Span};

impl Binder<'_> {
    /// A result of the script, in its default mode wherever it has no `EMIT`.
    ///
    /// What decides the default can be in any view, and is only met while binding. So a query that
    /// turns out to ask for changes is bound again.
    pub(in crate::bind) fn result(
        &mut self,
        bind: impl Fn(&mut Self) -> Result<Box<Relation>>,
    ) -> Result<Box<Relation>> {
        let mode = self
            .settings
            .emit
            .or(self.settings.is_followed.then_some(EmitMode::Changes));
        self.demand = Demand {
            changes: mode == Some(EmitMode::Changes),
            ..Demand::default()
        };
        self.cues = Cues::default();
        let mut relation = bind(self)?;
        if mode.is_none() && (self.cues.asks_for_changes || self.cues.has_stream) {
            self.demand.changes = true;
            if self.cues.depends_on_mode {
                relation = bind(self)?;
            }
        }
        let emit = if self.demand.changes {
            Emit::Changes { every: None }
        } else {
            Emit::Final
        };
        self.emit(&mut relation, &emit, Span::default())?;
        Ok(relation)
    }

    pub(in crate::bind) fn emit(
        &mut self,
        relation: &mut Relation,
        emit: &Emit,
        span: Span,
    ) -> Result<()> {
        let Emit::Changes { every } = emit else {
            self.settle(relation);
            return Ok(());
        };
        let every = every
            .as_ref()
            .map(|every| self.duration(every))
            .transpose()?;
        let is_timed = relation.changing.as_ref().is_none_or(|it| it.is_timed);
        if every.is_some() && !is_timed {
            return Err(no_time(span));
        }
        let Some((op, time)) = self.log(relation, every, None) else {
            return Ok(());
        };
        let time = match is_timed {
            true => self.plan.read(time),
            false => Expr::new(Op::Literal(Literal::Null), [], Type::Timestamp),
        };
        let column = |(name, value)| Column::new(name, Typed::new(value, span));
        let columns = &mut relation.table.columns;
        columns.splice(
            ..0,
            [("_op", self.plan.read(op)), ("_time", time)].map(column),
        );
        names::make_unique(columns.iter_mut().map(|column| &mut column.name).collect());
        Ok(())
    }

    /// Makes a row of each change to the relation's columns or to `also`, if it changes at all.
    /// Gives the columns of what happened, and when.
    fn log(
        &mut self,
        relation: &mut Relation,
        every: Option<i64>,
        also: Option<ColumnId>,
    ) -> Option<(ColumnId, ColumnId)> {
        let identity = self.read_all(&relation.changing.take()?.identity);
        let mut shown = self.compute_columns(relation);
        shown.extend(self.late_fields(&relation.table, &shown));
        shown.extend(also);
        let op = self.plan.add_column("_op", Type::Varchar);
        let time = self.plan.add_column("_time", Type::Timestamp);
        relation.push(Operation::Change(Change::Log {
            identity,
            shown,
            every,
            op,
            time,
        }));
        relation.clock = Some(Clock::in_order(time));
        Some((op, time))
    }

    /// Striim's `ISTREAM`: appends each row that a new input row brings about.
    ///
    /// For a group, `newest` is the greatest number of its rows. It exceeds all those before it
    /// only when a row has just entered.
    pub(in crate::bind) fn entries(
        &mut self,
        relation: &mut Relation,
        newest: Option<ColumnId>,
        span: Span,
    ) {
        let Some((op, time)) = self.log(relation, None, newest) else {
            return;
        };
        let remove = Typed::text("remove", span).expr;
        relation.filter(vec![compared(
            self.plan.read(op),
            Comparison::NotEqual,
            remove,
        )]);
        let Some(newest) = newest.map(|newest| self.plan.read(newest)) else {
            return;
        };
        let before = self.plan.add_column("before", Type::BigInt);
        let call = AggregateCall::of(Aggregate::Max, [newest.clone()]);
        relation.push(Operation::Over(Over {
            time: Some(time),
            partition: Vec::new(),
            peers: Vec::new(),
            per_instant: false,
            frame: Frame {
                span: weir_ir::Span::Rows,
                start: Bound::Unbounded,
                end: Bound::Offset(-1),
            },
            aggregates: vec![(before, call)],
            analytics: Vec::new(),
        }));
        let before = self.plan.read(before);
        let terms = [
            is_null(before.clone()),
            compared(newest, Comparison::Greater, before),
        ];
        relation.filter(vec![Expr::new(Op::Or, terms, Type::Boolean)]);
    }
}
