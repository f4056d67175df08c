//! Flink's windows, which are functions in `FROM` that give each row the bounds of its windows.

use weir_ir::{Arithmetic, Comparison, Expr, Interval, Op, Type};

use super::{InputWindow, Kind, Periods, Shape};
use crate::ast::{self, ExprKind, GroupBy, Select};
use crate::bind::Binder;
use crate::bind::block::Block;
use crate::bind::relation::{Column, Relation};
use crate::bind::value::Typed;
use crate::bind::value::build::{compared, interval, repeats, shifted};
use crate::diagnostic::{Diagnostic, Result, Span};

impl Binder<'_> {
    /// `HOP(TABLE s, DESCRIPTOR(ts), slide, size)` and its like.
    pub(in crate::bind) fn window_table(
        &mut self,
        kind: Kind,
        call: &ast::Call,
    ) -> Result<Box<Relation>> {
        let span = call.name.span;
        let arguments = arguments(kind, call).ok_or_else(|| usage(kind, call, span))?;
        let mut relation = match &arguments[0].kind {
            ExprKind::Table(name) | ExprKind::Name(name) => self.named(name),
            ExprKind::Text(path) => self.scan_path(path, arguments[0].span),
            ExprKind::Subquery(query) => self.query(query),
            _ => Err(usage(kind, call, arguments[0].span)),
        }?;
        let time = match &arguments[1].kind {
            ExprKind::Call(inner) if inner.name.is("descriptor") && inner.arguments.len() == 1 => {
                &inner.arguments[0]
            }
            _ => arguments[1],
        };
        let value = Block::new(self, &mut relation).scalar(time, "a window")?;
        let value = self.coerce(value, Type::Timestamp)?;
        self.make_event_time(&mut relation, &value, time.span)?;
        let lengths = arguments[2..]
            .iter()
            .rev()
            .map(|length| self.constant(length));
        let lengths = lengths.collect::<Result<_>>()?;
        let shape = self.shape(kind, lengths, span)?;
        let is_tumbling = matches!(shape, Shape::Tumble(_));
        relation.window = Some(InputWindow::Unassigned { shape, span });
        if is_tumbling {
            self.assign_windows(&mut relation)?;
        }
        Ok(relation)
    }

    /// Gives the rows their bounds, unless `select` groups by them, which costs far less.
    pub(in crate::bind) fn assign_windows_for(
        &mut self,
        select: &Select,
        relation: &mut Relation,
    ) -> Result<()> {
        let Some(InputWindow::Unassigned { shape, .. }) = &relation.window else {
            return Ok(());
        };
        let has_key = |bound| match select.group_by.as_ref().map(|group_by| &group_by.node) {
            Some(GroupBy::Keys(keys)) => keys
                .iter()
                .any(|key| matches!(&key.kind, ExprKind::Name(name) if name.is(bound))),
            _ => false,
        };
        let is_session = matches!(shape, Shape::Session { .. } | Shape::Sliding { .. });
        let start_tells_end = !matches!(shape, Shape::Cumulate { .. });
        if has_key("window_end")
            || has_key("window_start") && start_tells_end
            || is_session && select.group_by.is_some()
        {
            return Ok(());
        }
        self.assign_windows(relation)
    }

    /// Repeats each row for each of its windows, if it is from one of these functions.
    pub(in crate::bind) fn assign_windows(&mut self, relation: &mut Relation) -> Result<()> {
        let Some(InputWindow::Unassigned { shape, span }) = relation.window.clone() else {
            return Ok(());
        };
        relation.window = None;
        let time = self.read_time(relation, span)?.expr;
        let floor = |width| Periods::of_width(interval(width)).start_of(time.clone());
        let (start, end) = match shape {
            Shape::Tumble(periods) => (periods.start_of(time.clone()), periods.end_of(time)),
            Shape::Hop { size, advance } => {
                let count = (size - 1) / advance + 1;
                let before_first = shifted(floor(advance), -count.saturating_mul(advance));
                let start = self.step_on(relation, before_first, advance, count);
                let end = shifted(start.clone(), size);
                relation.filter(vec![compared(time, Comparison::Less, end.clone())]);
                (start, end)
            }
            Shape::Cumulate { size, step } => {
                let (start, end) = (
                    floor(size),
                    self.step_on(relation, floor(size), step, size / step),
                );
                relation.filter(vec![compared(time, Comparison::Less, end.clone())]);
                (start, end)
            }
            _ => {
                return Err(Diagnostic::new(
                    "the bounds of these windows are known only to their groups",
                    span,
                )
                .with_help("add GROUP BY window_start, window_end"));
            }
        };
        let last = shifted(end.clone(), -Interval::SECOND / 1000);
        let bounds = [
            ("window_start", start),
            ("window_end", end),
            ("window_time", last),
        ];
        let columns = &mut relation.table.columns;
        columns.retain(|column| {
            !bounds
                .iter()
                .any(|(name, _)| column.name.eq_ignore_ascii_case(name))
        });
        columns.extend(bounds.map(|(name, bound)| Column::new(name, Typed::new(bound, span))));
        Ok(())
    }

    /// Repeats each row `count` times, and gives `time` moved on by one more `step` in each.
    fn step_on(&mut self, relation: &mut Relation, time: Expr, step: i64, count: i64) -> Expr {
        let ordinal = self
            .unnest(relation, repeats(count as usize), false)
            .ordinal;
        let offset = Expr::new(
            Op::Arithmetic(Arithmetic::Multiply),
            [interval(step), self.plan.read(ordinal)],
            Type::Interval,
        );
        Expr::new(
            Op::Arithmetic(Arithmetic::Add),
            [time, offset],
            Type::Timestamp,
        )
    }
}

fn parameters(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Tumble | Kind::Sliding => &["data", "timecol", "size"],
        Kind::Hop => &["data", "timecol", "slide", "size"],
        Kind::Cumulate => &["data", "timecol", "step", "size"],
        Kind::Session => &["data", "timecol", "gap"],
    }
}

/// The arguments in the order of the parameters, whether or not they are given by name.
fn arguments(kind: Kind, call: &ast::Call) -> Option<Vec<&ast::Expr>> {
    let argument = |(name, in_place)| {
        let by_name = call
            .arguments
            .iter()
            .find_map(|argument| match &argument.kind {
                ExprKind::Named(written, value) if written.is(name) => Some(&**value),
                _ => None,
            });
        by_name.unwrap_or(in_place)
    };
    let names = parameters(kind).iter().copied();
    (names.len() == call.arguments.len())
        .then(|| names.zip(&call.arguments).map(argument).collect())
}

fn usage(kind: Kind, call: &ast::Call, span: Span) -> Diagnostic {
    let name = call.name.text.to_uppercase();
    let lengths = &parameters(kind)[2..];
    let example = ["INTERVAL '1' MINUTE", "INTERVAL '5' MINUTE"][..lengths.len()].join(", ");
    Diagnostic::new(
        format!(
            "{name} in FROM takes a table, a time column and a {}",
            lengths.join(" and a ")
        ),
        span,
    )
    .with_help(format!(
        "write TABLE({name}(TABLE logs, DESCRIPTOR(ts), {example}))"
    ))
}
