//! `GROUP BY` and `DISTINCT`: collects keys, and rewrites the block's results over its groups.

use std::collections::{HashMap, HashSet};

use weir_ir::{AggregateCall, ColumnId, Expr, Operation};

use super::Block;
use super::items::{Item, ordinal};
use super::window::{Window, is_tumble};
use crate::ast::{self, ExprKind, GroupBy, Select};
use crate::bind::relation::{Clock, Column};
use crate::bind::select::Projection;
use crate::bind::value::Typed;
use crate::diagnostic::{Diagnostic, Result, Span};

#[derive(Default)]
pub struct Grouping {
    /// The first thing that makes the block group, if anything does.
    pub span: Option<Span>,
    keys: Vec<(ColumnId, Expr)>,
    aggregates: Vec<(ColumnId, AggregateCall)>,
    aggregate_columns: HashMap<AggregateCall, ColumnId>,
    pub window: Option<Window>,
    /// Each expression over a row that is the same for its whole group, and its value there.
    constants: HashMap<Expr, Expr>,
    /// The columns of the groups.
    outputs: HashSet<ColumnId>,
    /// Where each input column was named, for pointing at one that is not grouped.
    mentions: HashMap<ColumnId, Vec<Span>>,
}

impl Grouping {
    pub fn has_key(&self, expr: &Expr) -> bool {
        self.constants.contains_key(expr)
    }

    pub fn note_mention(&mut self, value: &Typed, span: Span) {
        for column in value.expr.columns() {
            self.mentions.entry(column).or_default().push(span);
        }
    }

    /// Rewrites an expression over a row as one over its group, or gives a column that forbids it.
    fn rewrite(&self, expr: &mut Expr) -> std::result::Result<(), ColumnId> {
        let mut pending = vec![expr];
        while let Some(expr) = pending.pop() {
            match (self.constants.get(expr), expr.as_column()) {
                (Some(constant), _) => *expr = constant.clone(),
                (None, Some(column)) if !self.outputs.contains(&column) => return Err(column),
                _ => pending.extend(expr.args.iter_mut().rev()),
            }
        }
        Ok(())
    }

    /// Where in `value` the `column` was named.
    fn mention_in(&self, value: Span, column: ColumnId) -> Span {
        let mut mentions = self.mentions.get(&column).into_iter().flatten();
        *mentions
            .find(|mention| value.start <= mention.start && mention.end <= value.end)
            .unwrap_or(&value)
    }
}

impl<'b> Block<'b, '_> {
    pub fn group_by(&mut self, select: &'b Select) -> Result<()> {
        self.enter_row_clause("GROUP BY");
        let (span, keys) = match &select.group_by {
            Some(ast::Spanned {
                node: GroupBy::Keys(keys),
                span,
            }) => (Some(*span), keys.as_slice()),
            other => (other.as_ref().map(|all| all.span), &[][..]),
        };
        self.grouping.span = span.or(select.window_by.as_ref().map(|window| window.span));
        // Windows come first, since other keys may name their bounds.
        let (mut windows, mut others) = (Vec::new(), Vec::new());
        for key in select.window_by.iter().chain(keys) {
            if is_tumble(self.written_key(key)?) {
                &mut windows
            } else {
                &mut others
            }
            .push(key);
        }
        for key in windows {
            let value = self.key(key)?;
            self.group_by_tumble(value)?;
        }
        for key in others {
            let value = self.key(key)?;
            self.add_key(value);
        }
        Ok(())
    }

    /// The expression that a key stands for, if it is an item's number or alias.
    fn written_key(&self, key: &'b ast::Expr) -> Result<&'b ast::Expr> {
        let index = match &key.kind {
            ExprKind::Name(name) => self.alias(name)?,
            _ => ordinal(key, self.items.len())?,
        };
        Ok(match index.map(|index| &self.items[index]) {
            Some(Item::Written { expr, .. }) => expr,
            _ => key,
        })
    }

    fn key(&mut self, key: &ast::Expr) -> Result<Typed> {
        match ordinal(key, self.items.len())? {
            Some(index) => self.item(index),
            None => self.expr(key),
        }
    }

    /// `GROUP BY ALL`: the keys are the items that hold no aggregate.
    pub fn group_by_all(&mut self, select: &Select, columns: &[Column]) -> Result<()> {
        if !select
            .group_by
            .as_ref()
            .is_some_and(|group_by| group_by.node == GroupBy::All)
        {
            return Ok(());
        }
        for (index, Column { value, .. }) in columns.iter().enumerate() {
            if matches!(self.items[index], Item::Written { expr, .. } if is_tumble(expr)) {
                self.group_by_tumble(value.clone())?;
            }
        }
        for Column { value, .. } in columns {
            if !value.expr.is_constant()
                && !value
                    .expr
                    .columns()
                    .any(|column| self.grouping.outputs.contains(&column))
            {
                self.add_key(value.clone());
            }
        }
        Ok(())
    }

    pub(super) fn add_key(&mut self, value: Typed) {
        if self.grouping.has_key(&value.expr) || self.adopt_window(&value.expr) {
            return;
        }
        let name = match value.expr.as_column() {
            Some(column) => self.binder.plan.columns[column.index()].name.clone(),
            None => "key".to_owned(),
        };
        let column = self.binder.plan.add_column(name, value.expr.ty);
        self.add_constant(value.expr.clone(), self.binder.plan.read(column));
        self.grouping.keys.push((column, value.expr));
    }

    /// Records that `of_row` is the same for all of a group's rows, and is `of_group`.
    pub(super) fn add_constant(&mut self, of_row: Expr, of_group: Expr) {
        self.grouping.outputs.extend(of_group.columns());
        self.grouping.constants.entry(of_row).or_insert(of_group);
    }

    /// The column that holds `call` for each group.
    pub(super) fn add_aggregate(&mut self, call: AggregateCall, span: Span) -> Expr {
        let grouping = &mut self.grouping;
        grouping.span.get_or_insert(span);
        let column = grouping
            .aggregate_columns
            .entry(call)
            .or_insert_with_key(|call| {
                let column = self.binder.plan.add_column(call.function.name(), call.ty());
                grouping.aggregates.push((column, call.clone()));
                grouping.outputs.insert(column);
                column
            });
        self.binder.plan.read(*column)
    }

    /// Groups the input if anything has asked for that, and says whether it did.
    pub fn aggregate(
        mut self,
        projection: &mut Projection,
        mut having: Option<Typed>,
    ) -> Result<bool> {
        let Some(span) = self.grouping.span else {
            return Ok(false);
        };
        if let Err((column, place)) = self.group(projection.values().chain(&mut having), span) {
            let name = &self.binder.plan.columns[column.index()].name;
            return Err(Diagnostic::new(
                format!("`{name}` is neither grouped nor aggregated"),
                place,
            )
            .with_help(format!(
                "add it to GROUP BY, or pick one of its values, as with LAST_VALUE({name})"
            )));
        }
        if let Some(having) = having {
            self.input
                .push(Operation::Filter(self.binder.condition(having)?));
        }
        Ok(true)
    }

    pub fn distinct(mut self, projection: &mut Projection, span: Span) -> Result<()> {
        for column in &projection.columns {
            self.add_key(column.value.clone());
        }
        self.group(projection.values(), span).map_err(|(_, place)| {
            Diagnostic::new(
                "with DISTINCT, rows can be ordered only by what is selected",
                place,
            )
        })
    }

    /// Adds the aggregate node and rewrites `values` over it, or finds an ungrouped column.
    fn group<'v>(
        &mut self,
        values: impl Iterator<Item = &'v mut Typed>,
        span: Span,
    ) -> std::result::Result<(), (ColumnId, Span)> {
        let window = self.grouping.window.take().map(|window| window.operator);
        if let Some(window) = &window {
            // The time of a group is the end of its window.
            self.add_constant(
                self.binder.plan.read(window.time),
                self.binder.plan.read(window.end),
            );
        }
        let grouping = &mut self.grouping;
        for value in values {
            grouping
                .rewrite(&mut value.expr)
                .map_err(|column| (column, grouping.mention_in(value.span, column)))?;
        }
        if window.is_none() && !grouping.aggregates.is_empty() {
            self.input.changes = Some(span);
        }
        self.input.clock = window.as_ref().map(|window| Clock {
            column: window.end,
            origin: None,
            read: true,
            ordered: true,
        });
        let (keys, aggregates) = (
            std::mem::take(&mut grouping.keys),
            std::mem::take(&mut grouping.aggregates),
        );
        self.input.push(Operation::Aggregate {
            keys,
            aggregates,
            window,
        });
        Ok(())
    }
}
