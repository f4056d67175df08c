//! Striim's `CREATE WINDOW`.

use weir_ir::{Batches, Change, Expr, Operation, Retention, Type};

use super::{InputWindow, Periods, Shape};
use crate::ast::{WindowDefinition, WindowExtent, WindowKind};
use crate::bind::block::Block;
use crate::bind::clock::Clock;
use crate::bind::relation::Relation;
use crate::bind::value::build::interval;
use crate::bind::{Binder, unsupported};
use crate::diagnostic::{Diagnostic, Result};

impl Binder<'_> {
    /// The rows that a named window holds.
    pub(in crate::bind) fn named_window(
        &mut self,
        window: &WindowDefinition,
    ) -> Result<Box<Relation>> {
        let mut relation = self.relation(&window.over)?;
        self.assign_windows(&mut relation)?;
        self.end_changes(&mut relation, "a named window", window.over.span)?;
        self.ask_for_changes();
        if let Some(time) = &window.extent.time {
            let value = Block::new(self, &mut relation).scalar(time, "a window")?;
            self.make_event_time(&mut relation, &value.expr, time.span)?;
        }
        let partition =
            Block::new(self, &mut relation).keys(&window.partition_by, "PARTITION BY")?;
        let retention = self.retention(window.kind, &window.extent)?;
        if let Some(duration) = &window.extent.duration {
            relation.time(duration.span)?;
        }
        let window = match (window.kind, retention.rows, retention.duration) {
            (WindowKind::Sliding, ..) => {
                self.retain(&mut relation, partition, retention);
                InputWindow::Sliding
            }
            (_, None, Some(width)) => InputWindow::Jumping {
                shape: Shape::Tumble(Periods::of_width(interval(width))),
                keys: partition,
            },
            _ => self.batches(&mut relation, partition, retention),
        };
        relation.window = Some(window);
        Ok(relation)
    }

    /// A timeout needs no handling: on live input the clock moves on in silence.
    fn retention(&mut self, kind: WindowKind, extent: &WindowExtent) -> Result<Retention> {
        if let Some(slide) = &extent.slide {
            return Err(unsupported("SLIDE", slide.span)
                .with_help("write GROUP BY HOP(size, advance), or EMIT CHANGES EVERY"));
        }
        let rows = extent
            .rows
            .as_ref()
            .map(|rows| match self.row_count(rows)? {
                0 => Err(Diagnostic::new(
                    "a window keeps at least one row",
                    rows.span,
                )),
                count => Ok(count),
            });
        let rows = rows.transpose()?;
        let length = extent
            .duration
            .as_ref()
            .map(|length| self.duration(length))
            .transpose()?;
        let is_session = kind == WindowKind::Session;
        Ok(Retention {
            rows,
            duration: length.filter(|_| !is_session),
            gap: length.filter(|_| is_session),
        })
    }

    /// Makes `relation` a table of its latest rows.
    pub(in crate::bind) fn retain(
        &mut self,
        relation: &mut Relation,
        partition: Vec<Expr>,
        retention: Retention,
    ) {
        self.begin_changes(relation).is_versioned = true;
        relation.push(Operation::Change(Change::Retain {
            partition,
            retention,
        }));
    }

    fn batches(
        &mut self,
        relation: &mut Relation,
        partition: Vec<Expr>,
        retention: Retention,
    ) -> InputWindow {
        let Retention {
            rows,
            duration,
            gap,
        } = retention;
        let time = relation.sort_by_time();
        let number = self.plan.add_column("batch", Type::BigInt);
        let end = self.plan.add_column("ROWTIME", Type::Timestamp);
        relation.push(Operation::Batches(Batches {
            time,
            partition,
            rows,
            duration,
            gap,
            number,
            end,
        }));
        relation.clock = Some(Clock::in_order(end));
        InputWindow::Jumping {
            shape: Shape::Batch { time },
            keys: vec![self.plan.read(number)],
        }
    }
}
