//! The window of a `GROUP BY`, in each of its spellings, and the names of its bounds.

use weir_ir::{Aggregate, AggregateCall, CastMode, Expr, Type};

use super::Block;
use crate::ast::{self, ExprKind, Ident};
use crate::bind::value::Typed;
use crate::bind::window::{InputWindow, Kind, Periods, Shape, Window};
use crate::diagnostic::{Diagnostic, Result, Span};

/// The window that `expr` is, if it is a call such as `HOP(..)`.
pub fn as_window(expr: &ast::Expr) -> Option<(Kind, &ast::Call)> {
    match &expr.kind {
        ExprKind::Call(call) => Some((Kind::named(&call.name.text)?, call)),
        _ => None,
    }
}

impl Block<'_, '_> {
    /// The shape that a call describes, and the time that it divides.
    fn written_window(
        &mut self,
        kind: Kind,
        call: &ast::Call,
        span: Span,
    ) -> Result<(Shape, Expr)> {
        // Only a tumbling window can wait for the run to learn its width.
        let outer = self.fixes_parameters;
        self.fixes_parameters |= kind != Kind::Tumble;
        let lengths = self.window_arguments(&call.arguments, span);
        self.fixes_parameters = outer;
        let mut lengths = lengths?;
        let time = match lengths.len().checked_sub(kind.lengths()) {
            Some(0) => self.binder.read_time(self.input, span)?,
            // Flink's form, which has the size last.
            Some(1) => {
                lengths.reverse();
                lengths.remove(kind.lengths())
            }
            _ => return Err(kind.usage(span)),
        };
        let shape = self.binder.shape(kind, lengths, span)?;
        Ok((shape, self.binder.coerce(time, Type::Timestamp)?))
    }

    /// Each of Lenses' pairs, such as `30, s`, is one value.
    fn window_arguments(&mut self, mut arguments: &[ast::Expr], span: Span) -> Result<Vec<Typed>> {
        let mut values = Vec::new();
        while let [first, rest @ ..] = arguments {
            let mut value = self.expr(first)?;
            arguments = rest;
            if let Some(unit) = rest.first().and_then(|unit| unit_word(first, unit)) {
                value = Typed {
                    span,
                    ..self.binder.interval(value, Some(&unit))?
                };
                arguments = &rest[1..];
            }
            values.push(value);
        }
        Ok(values)
    }

    /// `HOP(..)` and `HOP_START(..)` are the window's start, and `HOP_END(..)` its end.
    pub(super) fn window_call(
        &mut self,
        kind: Kind,
        call: &ast::Call,
        span: Span,
    ) -> Result<Typed> {
        let is_end = call.name.text.to_ascii_lowercase().ends_with("_end");
        let bound = match self.written_window(kind, call, span)? {
            (Shape::Tumble(periods), time) if is_end => periods.end_of(time),
            (Shape::Tumble(periods), time) => periods.start_of(time),
            (shape, time) if self.has_window(&shape, &time) => return self.bound(is_end, span),
            _ => {
                let name = call.name.text.to_uppercase();
                return Err(Diagnostic::new(
                    format!("this {name} is not the window of the GROUP BY"),
                    span,
                )
                .with_help("group by the window, and select WINDOW_START or WINDOW_END"));
            }
        };
        Ok(Typed::new(bound, span))
    }

    fn has_window(&self, shape: &Shape, time: &Expr) -> bool {
        self.grouping
            .window
            .as_ref()
            .is_some_and(|window| window.shape == *shape)
            && self.input.is_event_time(time)
    }

    /// A window as a key divides whatever time it is given, so that becomes event time.
    pub(super) fn group_by_window(
        &mut self,
        kind: Kind,
        call: &ast::Call,
        span: Span,
    ) -> Result<()> {
        let (shape, time) = self.written_window(kind, call, span)?;
        if self.grouping.window.is_some() && !self.has_window(&shape, &time) {
            return Err(Diagnostic::new("a GROUP BY has only one window", span));
        }
        self.binder.make_event_time(self.input, &time, span)?;
        self.set_window(shape, Some(time));
        Ok(())
    }

    /// Makes the window that `FROM` has put the rows in that of any groups.
    pub(super) fn adopt_input_window(&mut self) {
        match self.input.window.clone() {
            Some(InputWindow::Jumping { shape, keys }) => {
                self.set_window(shape, None);
                keys.into_iter().for_each(|key| self.add_key(key));
            }
            Some(InputWindow::Unassigned { shape, .. }) => self.set_window(shape, None),
            Some(InputWindow::Sliding) | None => {}
        }
    }

    /// Makes `key` the group's window, if it is a bound of a tumbling one over event time.
    pub(super) fn adopt_window(&mut self, key: &Expr) -> bool {
        let Some((periods, time)) = Periods::of_bound(key) else {
            return false;
        };
        let shape = Shape::Tumble(periods);
        let fits = self
            .grouping
            .window
            .as_ref()
            .is_none_or(|window| window.shape == shape)
            && self.input.is_event_time(time);
        if fits {
            self.set_window(shape, Some(time.clone()));
        }
        fits
    }

    /// `written` is event time as the key spelt it.
    fn set_window(&mut self, shape: Shape, written: Option<Expr>) {
        let Some(clock) = self.input.clock.clone() else {
            return;
        };
        let plan = &mut self.binder.plan;
        let window = self
            .grouping
            .window
            .get_or_insert_with(|| Window::new(plan, shape, clock.column));
        let (shape, start, end) = (
            window.shape.clone(),
            window.start.clone(),
            plan.read(window.end),
        );
        let Shape::Tumble(periods) = shape else {
            self.add_constant(start.clone(), start);
            return self.add_constant(end.clone(), end);
        };
        let origin = clock
            .origin
            .map(|origin| plan.read(origin).cast(Type::Timestamp, CastMode::ByUse));
        for time in [written, Some(plan.read(clock.column)), origin]
            .into_iter()
            .flatten()
        {
            self.add_constant(periods.start_of(time.clone()), start.clone());
            self.add_constant(periods.end_of(time), end.clone());
        }
    }

    /// `WINDOW_START` or `WINDOW_END`, if the block has a window. Inside an aggregate, an input
    /// column of that name is the one meant.
    pub(super) fn window_bound(&mut self, name: &Ident) -> Result<Option<Typed>> {
        let is_column = || {
            self.input
                .table
                .columns
                .iter()
                .any(|column| name.is(&column.name))
        };
        let is_end = name.is("window_end");
        if self.grouping.window.is_none()
            || !(is_end || name.is("window_start"))
            || self.place.bans_aggregates.is_some() && is_column()
        {
            return Ok(None);
        }
        self.bound(is_end, name.span).map(Some)
    }

    /// A row is in one tumbling window, so has bounds of its own. Otherwise only a group has.
    fn bound(&mut self, is_end: bool, span: Span) -> Result<Typed> {
        let plan = &self.binder.plan;
        let is_of_group = matches!(self.place.bans_aggregates, None | Some("GROUP BY"));
        let bound = match self
            .grouping
            .window
            .as_ref()
            .map(|window| (window, &window.shape))
        {
            Some((window, Shape::Tumble(periods))) if is_end => {
                periods.end_of(plan.read(window.time))
            }
            Some((window, Shape::Tumble(periods))) => periods.start_of(plan.read(window.time)),
            Some((window, Shape::Batch { .. })) if is_end => plan.read(window.time),
            Some((window, Shape::Batch { time })) if self.place.bans_aggregates.is_none() => {
                let time = plan.read(time.unwrap_or(window.time));
                self.add_aggregate(AggregateCall::of(Aggregate::Min, [time]), span)
            }
            Some((window, _)) if is_of_group && is_end => plan.read(window.end),
            Some((window, _)) if is_of_group => window.start.clone(),
            _ => {
                return Err(Diagnostic::new(
                    "the bounds of this window belong to a group, not to a row",
                    span,
                )
                .with_help("use them outside any aggregate; to filter on them, write HAVING"));
            }
        };
        Ok(Typed::new(bound, span))
    }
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
