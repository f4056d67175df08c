//! Calls with `OVER`. Each stands as a column, and those of one window are gathered.

use weir_ir::{Analytic, Bound, CastMode, ColumnId, Expr, Type};

use super::aggregate::Spelling;
use super::{Block, Place};
use crate::ast::{self, FrameBound, FrameUnits, Ident, Spanned, WindowSpec};
use crate::bind::Binder;
use crate::bind::names::{self, choose};
use crate::bind::sort::OrderKey;
use crate::bind::value::build::integer;
use crate::bind::value::{Typed, wrong_count};
use crate::bind::window::{Analysis, Extent, Measure};
use crate::diagnostic::{Diagnostic, Result, Span};

/// The functions that mean something only with `OVER`, and their parameters.
pub const ANALYTICS: &[(&str, &str)] = &[
    ("row_number", ""),
    ("rank", ""),
    ("dense_rank", ""),
    ("lag", "value, [offset], [default]"),
    ("lead", "value, [offset], [default]"),
    ("nth_value", "value, n"),
    ("exp_avg", "value, half_life"),
];

/// A window, with the parts that it takes from those it names.
#[derive(Default)]
pub struct Written<'w> {
    pub partition_by: &'w [ast::Expr],
    pub order_by: &'w [ast::SortKey],
    pub frame: Option<&'w ast::Frame>,
}

impl<'w> Written<'w> {
    /// A named window can build only on those before it.
    pub fn of(
        mut spec: &'w WindowSpec,
        mut named: &'w [(Ident, Spanned<WindowSpec>)],
    ) -> Result<Self> {
        let mut written = Self::default();
        loop {
            if written.partition_by.is_empty() {
                written.partition_by = &spec.partition_by;
            }
            if written.order_by.is_empty() {
                written.order_by = &spec.order_by;
            }
            written.frame = written.frame.or(spec.frame.as_ref());
            let Some(base) = &spec.base else {
                return Ok(written);
            };
            let known = || named.iter().map(|(name, _)| name.text.as_str());
            let index = choose(&base.text, base.span, known().zip(0..))?
                .ok_or_else(|| names::unknown("window", &base.text, base.span, known()))?;
            (spec, named) = (&named[index].1.node, &named[..index]);
        }
    }
}

impl Block<'_, '_> {
    pub(super) fn over(
        &mut self,
        call: &ast::Call,
        over: &Spanned<WindowSpec>,
        span: Span,
    ) -> Result<Typed> {
        let outer = self.place;
        if let Some(clause) = outer.bans_aggregates.or(outer.bans_windows) {
            return Err(
                Diagnostic::new(format!("OVER cannot be used in {clause}"), span)
                    .with_help("compute it in a subquery first; to filter on it, write QUALIFY"),
            );
        }
        self.place = Place {
            bans_windows: Some("another OVER"),
            ..outer
        };
        let written = Written::of(
            &over.node,
            self.select.map_or(&[], |select| &select.windows),
        )?;
        let name = call.name.text.to_lowercase();
        let value = match self.binder.spelling(call) {
            Some(spelling) => self.aggregate_over(spelling, call, &written, span),
            None => self.analytic(&name, call, &written, span),
        }?;
        self.place = outer;
        self.grouping.admit(&value.expr);
        Ok(value)
    }

    fn aggregate_over(
        &mut self,
        spelling: Spelling,
        call: &ast::Call,
        written: &Written<'_>,
        span: Span,
    ) -> Result<Typed> {
        let (bound, guess) = self.bind_aggregate(spelling, call)?;
        let window = self.analysis(written, true, span)?;
        let (name, ty) = (bound.name().to_owned(), bound.ty());
        let column = find_or_add(&mut self.analyses[window].aggregates, bound, || {
            self.binder.plan.add_column(name, ty)
        });
        Ok(Typed::like(self.binder.plan.read(column), guess, span))
    }

    fn analytic(
        &mut self,
        name: &str,
        call: &ast::Call,
        written: &Written<'_>,
        span: Span,
    ) -> Result<Typed> {
        if call.distinct
            || call.filter.is_some()
            || !call.order_by.is_empty()
            || !call.within_group.is_empty()
        {
            return Err(Diagnostic::new(
                "only an aggregate takes DISTINCT, FILTER or an order of its own",
                span,
            ));
        }
        // In SQLstream a row outside the frame is out of reach. In standard SQL the frame is ignored.
        let within_frame =
            written.frame.is_some() && (written.order_by.is_empty() || self.is_stream());
        let is_framed = matches!(name, "nth_value" | "exp_avg")
            || matches!(name, "lag" | "lead") && within_frame;
        let window = self.analysis(written, is_framed, span)?;
        let (skips_nulls, rank) = (call.ignore_nulls, Typed::new(integer(0), span));
        let (analytic, result) = match (name, call.arguments.as_slice()) {
            ("row_number", []) => (Analytic::RowNumber, rank),
            ("rank", []) => (Analytic::Rank, rank),
            ("dense_rank", []) => (Analytic::DenseRank, rank),
            ("lag" | "lead", [value, rest @ ..]) if rest.len() <= 2 => {
                let distance = rest.first().map_or(Ok(1), |by| self.binder.row_count(by))? as i64;
                let values = self.exprs([value].into_iter().chain(rest.get(1)))?;
                let values = self.binder.alike(values)?;
                let mut columns = values
                    .iter()
                    .map(|value| self.analysed(window, value.expr.clone()))
                    .collect::<Vec<_>>();
                let (value, default) = (columns.remove(0), columns.pop());
                let by = if name == "lag" { -distance } else { distance };
                (
                    Analytic::Shift {
                        value,
                        by,
                        default,
                        skips_nulls,
                        within_frame,
                    },
                    values[0].clone(),
                )
            }
            ("nth_value", [value, place]) => {
                let (result, n) = (self.expr(value)?, self.binder.row_count(place)?);
                if n == 0 {
                    return Err(Diagnostic::new("values are counted from 1", place.span));
                }
                (
                    Analytic::NthValue {
                        value: self.analysed(window, result.expr.clone()),
                        n,
                        skips_nulls,
                    },
                    result,
                )
            }
            ("exp_avg", [value, half_life]) => {
                self.check_timed(window, span)?;
                let (value, half_life) = (self.expr(value)?, self.binder.duration(half_life)?);
                let result = self.binder.cast(value, Type::Double, CastMode::ByUse)?;
                (
                    Analytic::ExpAvg {
                        value: self.analysed(window, result.expr.clone()),
                        half_life,
                    },
                    result,
                )
            }
            _ => return Err(no_such_analytic(name, &call.name)),
        };
        let column = find_or_add(&mut self.analyses[window].analytics, analytic, || {
            self.binder.plan.add_column(name, result.expr.ty)
        });
        Ok(Typed::like(
            self.binder.plan.read(column),
            result.guess,
            span,
        ))
    }

    fn check_timed(&self, window: usize, span: Span) -> Result<()> {
        self.input.time(span)?;
        let is_time = |key: &OrderKey| !key.descending && self.input.is_event_time(&key.value.expr);
        if self.analyses[window].order.first().is_none_or(is_time) {
            return Ok(());
        }
        Err(
            Diagnostic::new("EXP_AVG needs its rows in order of time", span)
                .with_help("leave out the ORDER BY"),
        )
    }

    fn is_stream(&self) -> bool {
        self.select.is_some_and(|select| select.stream) || self.binder.is_followed()
    }

    /// The column that holds `value` for the analytics of a window.
    fn analysed(&mut self, window: usize, value: Expr) -> ColumnId {
        let ty = value.ty;
        find_or_add(&mut self.analyses[window].inputs, value, || {
            self.binder.plan.add_column("value", ty)
        })
    }

    /// The index of the window's analysis.
    fn analysis(&mut self, written: &Written<'_>, is_framed: bool, span: Span) -> Result<usize> {
        let partition: Vec<_> = self
            .exprs(written.partition_by)?
            .into_iter()
            .map(|key| key.expr)
            .collect();
        let mut order = Vec::new();
        for key in written.order_by {
            order.push(OrderKey::new(self.expr(&key.expr)?, key));
        }
        let is_running = !order.is_empty() || self.is_stream();
        let end = if is_running {
            Bound::Offset(0)
        } else {
            Bound::Unbounded
        };
        let default = Extent {
            units: FrameUnits::Range,
            measure: None,
            start: Bound::Unbounded,
            end,
        };
        let extent = written
            .frame
            .map_or(Ok(default), |frame| self.binder.extent(frame))?;
        let extent = if is_framed { extent } else { Extent::ROW };
        let is_same = |known: &Analysis| {
            (&known.partition, &known.order, known.extent) == (&partition, &order, extent)
        };
        Ok(self.analyses.iter().position(is_same).unwrap_or_else(|| {
            self.analyses
                .push(Analysis::new(partition, order, extent, span));
            self.analyses.len() - 1
        }))
    }
}

impl Binder<'_> {
    /// A frame with one bound has the current row as its other.
    pub(in crate::bind) fn extent(&mut self, frame: &ast::Frame) -> Result<Extent> {
        use FrameBound::{CurrentRow, Following, UnboundedFollowing, UnboundedPreceding};
        let (first, last) = match (&frame.start, &frame.end) {
            (last @ (Following(_) | UnboundedFollowing), None) => (&CurrentRow, last),
            (first, last) => (first, last.as_ref().unwrap_or(&CurrentRow)),
        };
        let ((start, measure), (end, other)) = (
            self.frame_bound(first, frame.units)?,
            self.frame_bound(last, frame.units)?,
        );
        if measure
            .zip(other)
            .is_some_and(|(measure, other)| measure != other)
        {
            return Err(Diagnostic::new(
                "one end of this frame is a length of time, and the other is not",
                frame.span,
            ));
        }
        // Two offsets on one side may cross, which makes every frame empty.
        let side = |bound: &FrameBound| match bound {
            FrameBound::Preceding(_) | UnboundedPreceding => -1,
            CurrentRow => 0,
            Following(_) | UnboundedFollowing => 1,
        };
        if *first == UnboundedFollowing || *last == UnboundedPreceding || side(first) > side(last) {
            return Err(
                Diagnostic::new("this frame ends before it starts", frame.span)
                    .with_help("write the earlier bound first"),
            );
        }
        Ok(Extent {
            units: frame.units,
            measure: measure.or(other),
            start,
            end,
        })
    }

    fn frame_bound(
        &mut self,
        bound: &FrameBound,
        units: FrameUnits,
    ) -> Result<(Bound, Option<Measure>)> {
        let (amount, sign) = match bound {
            FrameBound::UnboundedPreceding | FrameBound::UnboundedFollowing => {
                return Ok((Bound::Unbounded, None));
            }
            FrameBound::CurrentRow => return Ok((Bound::Offset(0), None)),
            FrameBound::Preceding(amount) => (amount, -1),
            FrameBound::Following(amount) => (amount, 1),
        };
        let value = self.constant(amount)?;
        let (distance, measure) = match units {
            FrameUnits::Range if !value.expr.ty.is_numeric() => {
                (self.length(value)?, Measure::Time)
            }
            _ => (self.row_count(amount)? as i64, Measure::Count),
        };
        Ok((Bound::Offset(sign * distance), Some(measure)))
    }
}

fn find_or_add<T: PartialEq>(
    known: &mut Vec<(ColumnId, T)>,
    item: T,
    add: impl FnOnce() -> ColumnId,
) -> ColumnId {
    match known.iter().find(|known| known.1 == item) {
        Some(known) => known.0,
        None => known.push_mut((add(), item)).0,
    }
}

fn no_such_analytic(name: &str, written: &Ident) -> Diagnostic {
    match ANALYTICS.iter().find(|known| known.0 == name) {
        Some((_, parameters)) => wrong_count(name, &format!("{name}({parameters})"), written.span),
        None => {
            let known = ANALYTICS
                .iter()
                .map(|known| known.0)
                .chain(super::aggregate::names());
            names::unknown("window function", &written.text, written.span, known)
        }
    }
}
