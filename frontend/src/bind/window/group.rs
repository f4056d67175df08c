//! The nodes of a `GROUP BY`, which depend on its window and on whether its input changes.

use weir_ir::{
    AggregateCall, Bound, Change, ColumnId, Expr, Frame, GroupWindow, Interval, Operation, Over,
    Plan, Sessions, Type, WindowShape,
};

use super::{Periods, Shape};
use crate::bind::Binder;
use crate::bind::clock::Clock;
use crate::bind::relation::{Bounds, Relation};
use crate::bind::value::build::{interval, shifted};
use crate::diagnostic::{Diagnostic, Result, Span};

/// What is computed for each group.
#[derive(Default)]
pub struct Groups {
    pub keys: Vec<(ColumnId, Expr)>,
    pub aggregates: Vec<(ColumnId, AggregateCall)>,
}

/// The window of a `GROUP BY`.
pub struct Window {
    pub shape: Shape,
    /// The input's clock.
    pub time: ColumnId,
    /// Over a group.
    pub start: Expr,
    pub end: ColumnId,
    /// Where `EMIT EMPTY WINDOWS` was written.
    pub empty_windows: Option<Span>,
}

impl Window {
    pub fn new(plan: &mut Plan, shape: Shape, time: ColumnId) -> Self {
        let end = plan.add_column("WINDOW_END", Type::Timestamp);
        let last_instant = shifted(plan.read(end), -1);
        let start = match &shape {
            Shape::Tumble(periods) => periods.start_of(last_instant),
            Shape::Cumulate { size, .. } => {
                Periods::of_width(interval(*size)).start_of(last_instant)
            }
            // These are local days, of which some are not 24 hours long.
            Shape::Hop { size, advance }
                if size % Interval::DAY == 0 && advance % Interval::DAY == 0 =>
            {
                Periods::of_width(interval(*advance))
                    .start_of(shifted(plan.read(end), Interval::DAY / 2 - size))
            }
            Shape::Hop { size, .. } | Shape::Sliding { size } => shifted(plan.read(end), -size),
            Shape::Session { .. } | Shape::Batch { .. } => {
                let start = plan.add_column("WINDOW_START", Type::Timestamp);
                plan.read(start)
            }
        };
        Self {
            shape,
            time,
            start,
            end,
            empty_windows: None,
        }
    }

    /// The window as an aggregate's key, unless it takes an operator of its own.
    fn as_key(&self, plan: &Plan) -> Option<GroupWindow> {
        let time = plan.read(self.time);
        let slice = |width| Periods::of_width(interval(width)).end_of(time.clone());
        let (end_of_row, shape) = match self.shape {
            Shape::Tumble(ref periods) => {
                (periods.end_of(time), WindowShape::Tumble(periods.rule()))
            }
            Shape::Hop { size, advance } => (
                slice(greatest_divisor(size, advance)),
                WindowShape::Hop { size, advance },
            ),
            Shape::Cumulate { size, step } => (
                slice(cumulating_slice(size, step)),
                WindowShape::Cumulate { size, step },
            ),
            Shape::Batch { .. } => (time, WindowShape::Tumble(None)),
            Shape::Session { .. } | Shape::Sliding { .. } => return None,
        };
        Some(GroupWindow {
            time: self.time,
            end_of_row,
            end: self.end,
            shape,
            empty_windows: self.empty_windows.is_some(),
        })
    }
}

/// Days start at the zone's midnight, which is some quarter of an hour.
fn cumulating_slice(size: i64, step: i64) -> i64 {
    match (size % Interval::DAY, step % Interval::DAY) {
        (0, 1..) => greatest_divisor(step, 15 * Interval::MINUTE),
        _ => step,
    }
}

fn greatest_divisor(a: i64, b: i64) -> i64 {
    if b == 0 {
        a
    } else {
        greatest_divisor(b, a % b)
    }
}

impl Binder<'_> {
    /// A `GROUP BY` or a `DISTINCT` with no window.
    pub(in crate::bind) fn group(&mut self, relation: &mut Relation, groups: Groups) {
        let Groups { keys, aggregates } = groups;
        relation.bounds = None;
        // Nothing later can change a group that has no aggregates, so its first row can go at once.
        if aggregates.is_empty()
            && !keys.is_empty()
            && relation.changing.is_none()
            && self.keeps_changing(relation)
        {
            let partition = keys.iter().map(|key| self.plan.read(key.0)).collect();
            relation.define(keys);
            self.keep_first_rows(relation, partition);
        } else if let Some(identity) = self.follow_changes(relation) {
            if let Some(changing) = &mut relation.changing {
                changing.identity = keys.iter().map(|key| key.0).collect();
                changing.arrival = None;
            }
            relation.push(Operation::Change(Change::Aggregate {
                keys,
                aggregates,
                identity,
            }));
        } else {
            relation.push(Operation::Aggregate {
                keys,
                aggregates,
                window: None,
            });
        }
        relation.clock = None;
    }

    pub(in crate::bind) fn group_in_windows(
        &mut self,
        relation: &mut Relation,
        mut groups: Groups,
        window: Window,
        span: Span,
    ) -> Result<()> {
        if self.closes_windows() {
            self.ask_for_streams(span)?;
        }
        let key = window.as_key(&self.plan);
        let bounds = (!matches!(window.shape, Shape::Batch { .. })).then(|| Bounds {
            start: window.start.clone(),
            end: self.plan.read(window.end),
            keys: groups.keys.iter().map(|key| key.0).collect(),
        });
        if let Some(span) = window.empty_windows
            && key
                .as_ref()
                .is_none_or(|key| key.shape == WindowShape::Tumble(None))
        {
            return Err(no_empty_windows(span));
        }
        if let Shape::Tumble(periods) = &window.shape
            && relation.changing.is_some()
            && window.empty_windows.is_none()
            && self.keeps_changing(relation)
        {
            // A row can be taken back at any time, so the window never closes.
            groups
                .keys
                .insert(0, (window.end, periods.end_of(self.plan.read(window.time))));
            self.group(relation, groups);
            relation.bounds = bounds;
            return Ok(());
        }
        self.end_changes(relation, "this window", span)?;
        let Window {
            shape,
            time,
            start,
            end,
            ..
        } = window;
        let Groups { keys, aggregates } = groups;
        let mut clock = Clock::in_order(end);
        match (&shape, start.as_column()) {
            (&Shape::Session { gap }, Some(start)) => {
                relation.sort_by_time();
                relation.push(Operation::Sessions(Sessions {
                    time,
                    gap,
                    keys,
                    aggregates,
                    start,
                    end,
                }));
            }
            (&Shape::Sliding { size }, _) => {
                self.slide(relation, Groups { keys, aggregates }, time, size);
                relation.define(vec![(end, self.plan.read(time))]);
                clock = Clock {
                    origin: Some(end),
                    ..Clock::in_order(time)
                };
            }
            _ => relation.push(Operation::Aggregate {
                keys,
                aggregates,
                window: key,
            }),
        }
        if let Shape::Tumble(_) | Shape::Hop { .. } = shape {
            clock.marks.push(start);
        }
        relation.clock = Some(clock);
        relation.bounds = bounds;
        Ok(())
    }

    fn slide(&self, relation: &mut Relation, groups: Groups, time: ColumnId, size: i64) {
        relation.sort_by_time();
        let partition = groups
            .keys
            .iter()
            .map(|key| self.plan.read(key.0))
            .collect();
        relation.define(groups.keys);
        relation.push(Operation::Over(Over {
            time: Some(time),
            partition,
            peers: Vec::new(),
            per_instant: false,
            frame: Frame {
                span: weir_ir::Span::Range(time),
                start: Bound::Offset(-size),
                end: Bound::Offset(0),
            },
            aggregates: groups.aggregates,
            analytics: Vec::new(),
        }));
    }
}

pub fn no_empty_windows(span: Span) -> Diagnostic {
    Diagnostic::new("only windows that come at fixed times can be empty", span)
        .with_help("group by TUMBLE, HOP or CUMULATE, with lengths that are written out")
}
