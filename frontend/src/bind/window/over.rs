//! The nodes of `OVER`: each window's rows are put in its order, and then analysed.

use weir_ir::{
    AggregateCall, Analytic, Arithmetic, Bound, CastMode, Change, ColumnId, Comparison, Expr,
    Frame, Function, Guess, Op, Operation, Over, Sort, Type,
};

use crate::ast::FrameUnits;
use crate::bind::Binder;
use crate::bind::clock::{Clock, Order};
use crate::bind::relation::Relation;
use crate::bind::sort::{Lead, OrderKey, lead};
use crate::bind::value::Typed;
use crate::bind::value::build::{compared, integer};
use crate::diagnostic::{Diagnostic, Result, Span};

/// One window, and all that a query computes over it.
pub struct Analysis {
    pub partition: Vec<Expr>,
    pub order: Vec<OrderKey>,
    pub extent: Extent,
    /// The columns that `analytics` read.
    pub inputs: Vec<(ColumnId, Expr)>,
    pub aggregates: Vec<(ColumnId, AggregateCall)>,
    pub analytics: Vec<(ColumnId, Analytic)>,
    pub span: Span,
}

/// A frame, before the column that it measures is known.
#[derive(Clone, Copy, PartialEq)]
pub struct Extent {
    pub units: FrameUnits,
    /// What the offsets are, if there are any.
    pub measure: Option<Measure>,
    pub start: Bound,
    pub end: Bound,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Count,
    Time,
}

impl Extent {
    /// For the functions that take no notice of a frame.
    pub const ROW: Self = Self {
        units: FrameUnits::Rows,
        measure: None,
        start: Bound::Offset(0),
        end: Bound::Offset(0),
    };
}

/// How a window's rows get into its order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Arrangement {
    AsTheyCome,
    ByTime,
    /// No partition outlasts an instant, so each instant's rows are sorted by themselves.
    WithinInstants,
    Sorted,
}

impl Analysis {
    pub fn new(partition: Vec<Expr>, order: Vec<OrderKey>, extent: Extent, span: Span) -> Self {
        Self {
            partition,
            order,
            extent,
            inputs: Vec::new(),
            aggregates: Vec::new(),
            analytics: Vec::new(),
            span,
        }
    }

    pub fn exprs(&mut self) -> impl Iterator<Item = (&mut Expr, Span)> {
        let span = self.span;
        let order = self.order.iter_mut().map(|key| &mut key.value.expr);
        let inputs = self.inputs.iter_mut().map(|input| &mut input.1);
        let arguments = self
            .aggregates
            .iter_mut()
            .flat_map(|call| call.1.exprs_mut());
        self.partition
            .iter_mut()
            .chain(order)
            .chain(inputs)
            .chain(arguments)
            .map(move |expr| (expr, span))
    }

    /// Whether all the rows of a partition have one time.
    fn is_per_instant(&self, relation: &Relation) -> bool {
        let is_instant = |clock: &Clock, key: &Expr| {
            key.as_column() == Some(clock.column) || clock.marks.contains(key)
        };
        relation
            .clock
            .as_ref()
            .is_some_and(|clock| self.partition.iter().any(|key| is_instant(clock, key)))
    }

    fn arrangement(&self, relation: &Relation) -> Arrangement {
        let is_whole = (self.extent.start, self.extent.end) == (Bound::Unbounded, Bound::Unbounded);
        let minds_order = !is_whole
            || !self.analytics.is_empty()
            || self
                .aggregates
                .iter()
                .any(|call| call.1.function.depends_on_order());
        let is_per_instant = self.is_per_instant(relation);
        match self.order.first().map(|first| lead(relation, first, true)) {
            None if (minds_order || is_per_instant) && relation.clock.is_some() => {
                Arrangement::ByTime
            }
            None => Arrangement::AsTheyCome,
            Some(Some(_)) if self.order.len() == 1 => Arrangement::ByTime,
            Some(Some(Lead::Time)) => Arrangement::WithinInstants,
            _ if is_per_instant => Arrangement::WithinInstants,
            _ => Arrangement::Sorted,
        }
    }
}

impl Binder<'_> {
    pub(in crate::bind) fn analyse(
        &mut self,
        relation: &mut Relation,
        mut analyses: Vec<Analysis>,
    ) -> Result<()> {
        // Those that can use the order which the rows have go before any that upsets it.
        analyses.sort_by_key(|analysis| analysis.arrangement(relation));
        for analysis in analyses {
            let span = analysis.span;
            self.over(relation, analysis)?;
            relation.check_height(span)?;
        }
        Ok(())
    }

    fn over(&mut self, relation: &mut Relation, analysis: Analysis) -> Result<()> {
        let (arrangement, is_per_instant) = (
            analysis.arrangement(relation),
            analysis.is_per_instant(relation),
        );
        let Analysis {
            partition,
            order,
            extent,
            inputs,
            aggregates,
            analytics,
            span,
        } = analysis;
        if let ([], &[(rank, Analytic::RowNumber)]) = (&aggregates[..], &analytics[..])
            && (arrangement == Arrangement::Sorted || relation.changing.is_some())
            && let Some(identity) = self.follow_changes(relation)
        {
            let order = self.sort_keys(relation, &order);
            relation.push(Operation::Change(Change::Top {
                partition,
                order,
                offset: 0,
                count: u64::MAX,
                rank: Some(rank),
                identity,
            }));
            return Ok(());
        }
        self.end_changes(relation, "OVER", span)?;
        if arrangement == Arrangement::Sorted || extent.end == Bound::Unbounded && !is_per_instant {
            self.await_end(
                relation,
                "this window",
                "order it by time, and end its frame at the current row",
                span,
            )?;
        }
        let (time, peers) = self.arrange(relation, arrangement, &order);
        let per_instant = time.is_some() && is_per_instant;
        relation.define(inputs);
        let frame = Frame {
            span: self.frame_span(relation, extent, &order, span)?,
            start: extent.start,
            end: extent.end,
        };
        relation.push(Operation::Over(Over {
            time,
            partition,
            per_instant,
            peers,
            frame,
            aggregates,
            analytics,
        }));
        Ok(())
    }

    /// Gives the clock that the rows are then in order of, and the columns that make them peers.
    fn arrange(
        &mut self,
        relation: &mut Relation,
        arrangement: Arrangement,
        order: &[OrderKey],
    ) -> (Option<ColumnId>, Vec<ColumnId>) {
        let time = match arrangement {
            Arrangement::ByTime | Arrangement::WithinInstants => relation.sort_by_time(),
            Arrangement::AsTheyCome | Arrangement::Sorted => None,
        };
        if let (Some(time), [only]) = (time, order)
            && relation.is_event_time(&only.value.expr)
        {
            return (Some(time), vec![time]);
        }
        let keys = self.sort_keys(relation, order);
        let peers = keys.iter().map(|key| key.column).collect();
        if arrangement >= Arrangement::WithinInstants {
            relation.push(Operation::Sort(Sort {
                keys,
                within: time,
                ..Sort::default()
            }));
        }
        if arrangement == Arrangement::Sorted {
            relation.note_order(Order::Any);
        }
        (time, peers)
    }

    fn frame_span(
        &mut self,
        relation: &mut Relation,
        extent: Extent,
        order: &[OrderKey],
        span: Span,
    ) -> Result<weir_ir::Span> {
        let is_unbounded_before = extent.start == Bound::Unbounded;
        Ok(match (extent.units, extent.measure, order) {
            (FrameUnits::Rows, ..) => weir_ir::Span::Rows,
            (FrameUnits::Groups, _, [_, ..]) | (FrameUnits::Range, None, [_, ..]) => {
                weir_ir::Span::Peers
            }
            (FrameUnits::Range, None, []) if is_unbounded_before => weir_ir::Span::Rows,
            (FrameUnits::Range, None | Some(Measure::Time), []) => {
                weir_ir::Span::Range(relation.time(span)?)
            }
            (FrameUnits::Range, Some(measure), [key]) => {
                weir_ir::Span::Range(self.range_column(relation, measure, key)?)
            }
            (_, _, []) => {
                return Err(Diagnostic::new("this frame needs an ORDER BY", span)
                    .with_help("to count rows write ROWS; for a length of time give a unit, as in INTERVAL '5' MINUTE"));
            }
            _ => {
                return Err(Diagnostic::new(
                    "a RANGE with an offset is ordered by one value",
                    span,
                ));
            }
        })
    }

    /// A timestamp or a BIGINT that rises with `key`.
    fn range_column(
        &mut self,
        relation: &mut Relation,
        measure: Measure,
        key: &OrderKey,
    ) -> Result<ColumnId> {
        let Typed { expr, span, .. } = &key.value;
        let mut value = match measure {
            Measure::Time if relation.is_event_time(expr) && !key.descending => {
                return relation.time(*span);
            }
            Measure::Time => self.coerce(key.value.clone(), Type::Timestamp)?,
            Measure::Count if key.value.guess == Guess::Timestamp => {
                return Err(
                    Diagnostic::new("a RANGE over times is a length of time", *span)
                        .with_help("give it a unit, as in INTERVAL '5' MINUTE"),
                );
            }
            Measure::Count => self
                .coerce(key.value.clone(), Type::Number)?
                .cast(Type::BigInt, CastMode::Declared),
        };
        if key.descending {
            if measure == Measure::Time {
                value = Expr::new(Op::Call(Function::EpochNanos), [value], Type::BigInt);
            }
            value = Expr::new(
                Op::Arithmetic(Arithmetic::Subtract),
                [integer(0), value],
                Type::BigInt,
            );
        }
        Ok(self.compute(relation, "range", value))
    }

    /// Keeps the row of each partition that comes first, as the rows are now.
    pub(in crate::bind) fn keep_first_rows(
        &mut self,
        relation: &mut Relation,
        partition: Vec<Expr>,
    ) {
        let place = self.plan.add_column("row_number", Type::BigInt);
        relation.push(Operation::Over(Over {
            time: None,
            partition,
            peers: Vec::new(),
            per_instant: false,
            frame: Frame {
                span: weir_ir::Span::Rows,
                start: Extent::ROW.start,
                end: Extent::ROW.end,
            },
            aggregates: Vec::new(),
            analytics: vec![(place, Analytic::RowNumber)],
        }));
        relation.filter(vec![compared(
            self.plan.read(place),
            Comparison::Equal,
            integer(1),
        )]);
    }

    /// `DISTINCT ON`: keeps the row of each partition that is first in `order`.
    pub(in crate::bind) fn distinct_on(
        &mut self,
        relation: &mut Relation,
        partition: Vec<Expr>,
        order: &[OrderKey],
        span: Span,
    ) -> Result<()> {
        let order: Vec<_> = order
            .iter()
            .filter(|key| !partition.contains(&key.value.expr))
            .cloned()
            .collect();
        if order.is_empty() && relation.changing.is_none() {
            relation.order_by_time();
            self.keep_first_rows(relation, partition);
            return Ok(());
        }
        let place = self.plan.add_column("row_number", Type::BigInt);
        let mut analysis = Analysis::new(partition, order, Extent::ROW, span);
        analysis.analytics.push((place, Analytic::RowNumber));
        self.over(relation, analysis)?;
        relation.filter(vec![compared(
            self.plan.read(place),
            Comparison::Equal,
            integer(1),
        )]);
        Ok(())
    }
}
