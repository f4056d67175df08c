//! Tumbling windows, in each of their spellings.
//!
//! Every spelling binds to `date_trunc` or `time_bucket` of a time, which is the window's start.
//! A key of that shape, over event time, is what makes a `GROUP BY` windowed.

use weir_ir::{
    Arithmetic, CastMode, ColumnId, Expr, Function, GroupWindow, Interval, Literal, Op, Type,
};

use super::Block;
use crate::ast::{self, ExprKind, Ident};
use crate::bind::relation::{Column, Relation};
use crate::bind::value::{Typed, check_positive};
use crate::bind::{Binder, unsupported};
use crate::diagnostic::{Diagnostic, Result, Span};

/// A division of time into periods: by a unit of the calendar, or by a width.
#[derive(Clone, PartialEq)]
struct Periods {
    start: Function,
    end: Function,
    step: Expr,
}

impl Periods {
    fn of_width(step: Expr) -> Self {
        Self {
            start: Function::TimeBucket,
            end: Function::TimeBucketEnd,
            step,
        }
    }

    /// The periods of which `bound` is a start or an end, and the time that it rounds.
    fn of_bound(bound: &Expr) -> Option<(Self, &Expr)> {
        let (Op::Call(function), [step, time]) = (&bound.op, bound.args.as_slice()) else {
            return None;
        };
        let (start, end) = match function {
            Function::DateTrunc => (Function::DateTrunc, Function::DateTruncEnd),
            Function::TimeBucket | Function::TimeBucketEnd => {
                (Function::TimeBucket, Function::TimeBucketEnd)
            }
            _ => return None,
        };
        step.is_constant().then(|| {
            (
                Self {
                    start,
                    end,
                    step: step.clone(),
                },
                time,
            )
        })
    }

    fn start_of(&self, time: Expr) -> Expr {
        Expr::new(
            Op::Call(self.start),
            [self.step.clone(), time],
            Type::Timestamp,
        )
    }

    fn end_of(&self, time: Expr) -> Expr {
        Expr::new(
            Op::Call(self.end),
            [self.step.clone(), time],
            Type::Timestamp,
        )
    }
}

/// The window of a `GROUP BY`.
pub struct Window {
    periods: Periods,
    pub operator: GroupWindow,
}

pub fn is_window_function(name: &str) -> bool {
    let kind = name
        .strip_suffix("_start")
        .or(name.strip_suffix("_end"))
        .unwrap_or(name);
    matches!(kind, "tumble" | "hop" | "session" | "sliding" | "cumulate")
}

pub fn is_tumble(expr: &ast::Expr) -> bool {
    matches!(&expr.kind, ExprKind::Call(call) if call.name.is("tumble"))
}

/// The column that `time` is, or is converted from.
fn column_of(time: &Expr) -> Option<ColumnId> {
    match (&time.op, time.args.as_slice()) {
        (Op::Cast(CastMode::Strict | CastMode::ByUse), [inner]) => inner.as_column(),
        _ => time.as_column(),
    }
}

impl Block<'_, '_> {
    /// `TUMBLE(..)` and `TUMBLE_START(..)` are the window's start, and `TUMBLE_END(..)` its end.
    pub(super) fn window_call(
        &mut self,
        name: &str,
        call: &ast::Call,
        span: Span,
    ) -> Result<Typed> {
        if !name.starts_with("tumble") {
            return Err(unsupported(&name.to_uppercase(), call.name.span));
        }
        let (time, width) = match call.arguments.as_slice() {
            [width] => (None, self.expr(width)?),
            [amount, unit] if let Some(unit) = unit_word(amount, unit) => {
                let amount = self.expr(amount)?;
                (
                    None,
                    Typed {
                        span,
                        ..self.binder.interval(amount, Some(&unit))?
                    },
                )
            }
            [time, width] => (Some(self.expr(time)?), self.expr(width)?),
            _ => {
                let error = Diagnostic::new("a tumbling window has one width", span);
                return Err(error.with_help(
                    "write TUMBLE(30, s), TUMBLE(30s) or TUMBLE(ts, INTERVAL '30' SECOND)",
                ));
            }
        };
        let time = match time {
            Some(time) => time,
            None => self.binder.read_time(self.input, span)?,
        };
        let periods = Periods::of_width(self.binder.width(width)?);
        let time = self.binder.coerce(time, Type::Timestamp)?;
        Ok(Typed::new(
            if name == "tumble_end" {
                periods.end_of(time)
            } else {
                periods.start_of(time)
            },
            span,
        ))
    }

    /// `TUMBLE` as a key is a window whatever its time is, so that becomes event time.
    pub(super) fn group_by_tumble(&mut self, start: Typed) -> Result<()> {
        let Some((periods, time)) = Periods::of_bound(&start.expr) else {
            self.add_key(start);
            return Ok(());
        };
        if self.grouping.window.is_some() && !self.grouping.has_key(&start.expr) {
            return Err(Diagnostic::new(
                "a GROUP BY has only one window",
                start.span,
            ));
        }
        let time = time.clone();
        self.make_event_time(&time, start.span)?;
        self.set_window(periods, time);
        Ok(())
    }

    fn is_event_time(&self, time: &Expr) -> bool {
        let (Some(clock), Some(column)) = (&self.input.clock, column_of(time)) else {
            return false;
        };
        column == clock.column || Some(column) == clock.origin
    }

    fn make_event_time(&mut self, time: &Expr, span: Span) -> Result<()> {
        if self.is_event_time(time) {
            return Ok(());
        }
        // The clock has a cast of its own, which rejects the row where this one would give NULL.
        let time = column_of(time)
            .filter(|_| time.op == Op::Cast(CastMode::ByUse))
            .map_or(time.clone(), |column| self.binder.plan.read(column));
        self.binder.set_clock(self.input, Typed::new(time, span))
    }

    /// Makes `key` the group's window, if it is a bound of one over event time.
    pub(super) fn adopt_window(&mut self, key: &Expr) -> bool {
        let Some((periods, time)) = Periods::of_bound(key) else {
            return false;
        };
        let fits = self
            .grouping
            .window
            .as_ref()
            .is_none_or(|window| window.periods == periods)
            && self.is_event_time(time);
        if fits {
            self.set_window(periods, time.clone());
        }
        fits
    }

    /// `written` is event time as the key spelt it.
    fn set_window(&mut self, periods: Periods, written: Expr) {
        let Some(clock) = self.input.clock.clone() else {
            return;
        };
        let plan = &mut self.binder.plan;
        let window = self.grouping.window.get_or_insert_with(|| {
            let end_of_row = periods.end_of(plan.read(clock.column));
            let end = plan.add_column("WINDOW_END", Type::Timestamp);
            Window {
                periods: periods.clone(),
                operator: GroupWindow {
                    time: clock.column,
                    end_of_row,
                    end,
                    shape: weir_ir::WindowShape::Tumble(None),
                    empty_windows: false,
                },
            }
        });
        let end = plan.read(window.operator.end);
        let start = periods.start_of(earlier(end.clone(), 1));
        let origin = clock
            .origin
            .map(|origin| plan.read(origin).cast(Type::Timestamp, CastMode::ByUse));
        for time in [written, plan.read(clock.column)].into_iter().chain(origin) {
            self.add_constant(periods.start_of(time.clone()), start.clone());
            self.add_constant(periods.end_of(time), end.clone());
        }
    }

    /// `WINDOW_START` or `WINDOW_END`, if the block has a window. Inside an aggregate, an input
    /// column of that name is the one meant.
    pub(super) fn window_bound(&self, name: &Ident) -> Option<Typed> {
        let Window { periods, operator } = self.grouping.window.as_ref()?;
        let is_column = || {
            self.input
                .table
                .columns
                .iter()
                .any(|column| name.is(&column.name))
        };
        if self.place.bans_aggregates.is_some() && is_column() {
            return None;
        }
        let time = self.binder.plan.read(operator.time);
        let bound = match name.text.to_ascii_lowercase().as_str() {
            "window_start" => periods.start_of(time),
            "window_end" => periods.end_of(time),
            _ => return None,
        };
        Some(Typed::new(bound, name.span))
    }
}

impl Binder<'_> {
    /// Flink's `FROM TABLE(TUMBLE(..))`, which gives each row the bounds of its window.
    pub(in crate::bind) fn add_window_columns(
        &mut self,
        relation: &mut Relation,
        time: &ast::Expr,
        width: &ast::Expr,
    ) -> Result<()> {
        let span = time.span;
        let mut block = Block::new(self, relation);
        let (time, width) = (
            block.scalar(time, "TUMBLE")?,
            block.scalar(width, "TUMBLE")?,
        );
        let time = block.binder.coerce(time, Type::Timestamp)?;
        block.make_event_time(&time, span)?;
        let periods = Periods::of_width(self.width(width)?);
        let time = self.read_time(relation, span)?.expr;
        let end = periods.end_of(time.clone());
        let bounds = [
            ("window_start", periods.start_of(time)),
            ("window_end", end.clone()),
            ("window_time", earlier(end, Interval::SECOND / 1000)),
        ];
        let columns = &mut relation.table.columns;
        columns.retain(|column| {
            !bounds
                .iter()
                .any(|(name, _)| column.name.eq_ignore_ascii_case(name))
        });
        columns.extend(bounds.map(|(name, bound)| Column {
            name: name.to_owned(),
            value: Typed::new(bound, span),
        }));
        Ok(())
    }

    fn width(&self, width: Typed) -> Result<Expr> {
        let span = width.span;
        let width = self.coerce(width, Type::Interval)?;
        if !width.is_constant() {
            return Err(Diagnostic::new(
                "the width of a window must be the same for every row",
                span,
            ));
        }
        check_positive(&width, span)?;
        Ok(width)
    }
}

fn earlier(time: Expr, nanos: i64) -> Expr {
    let step = Expr::literal(Literal::Interval(Interval::from_nanos(nanos)));
    Expr::new(
        Op::Arithmetic(Arithmetic::Subtract),
        [time, step],
        Type::Timestamp,
    )
}

/// The unit in Lenses' `TUMBLE(30, s)`.
fn unit_word(amount: &ast::Expr, unit: &ast::Expr) -> Option<Ident> {
    if !matches!(
        amount.kind,
        ExprKind::Number(_) | ExprKind::Unary(..) | ExprKind::Parameter(_)
    ) {
        return None;
    }
    match &unit.kind {
        ExprKind::Name(name) => Some(name.clone()),
        ExprKind::Text(text) => Some(Ident {
            text: text.clone(),
            quoted: true,
            span: unit.span,
        }),
        _ => None,
    }
}
