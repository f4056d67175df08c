//! `GROUP BY` and `DISTINCT`: collects keys, and rewrites the block's results over its groups.

use std::collections::{HashMap, HashSet};

use weir_ir::{Aggregate, AggregateCall, ColumnId, Expr, Literal};

use super::Block;
use super::correlation::count_from_zero;
use super::items::{Item, ordinal};
use super::window::as_window;
use crate::ast::{self, ExprKind, GroupBy, Select};
use crate::bind::relation::Column;
use crate::bind::select::Projection;
use crate::bind::value::Typed;
use crate::bind::window::{Groups, InputWindow, Window, no_empty_windows};
use crate::diagnostic::{Diagnostic, Result, Span};

#[derive(Default)]
pub struct Grouping {
    /// The first thing that makes the block group, if anything does.
    pub span: Option<Span>,
    groups: Groups,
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

    /// Whether all the rows are one group, which is there even if they are none.
    pub fn is_total(&self) -> bool {
        self.span.is_some() && self.groups.keys.is_empty() && self.window.is_none()
    }

    /// Notes that `value` is computed after the grouping, so needs no rewriting.
    pub fn admit(&mut self, value: &Expr) {
        self.outputs.extend(value.columns());
    }

    fn is_of_group(&self, value: &Expr) -> bool {
        value.columns().any(|column| self.outputs.contains(&column))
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
        self.adopt_input_window();
        // Windows come first, since other keys may name their bounds.
        let mut written = Vec::new();
        for key in select.window_by.iter().chain(keys) {
            written.push(self.written_key(key)?);
        }
        if is_by_all(select) {
            written.extend(self.items.iter().filter_map(Item::written));
        }
        for key in written {
            if let Some((kind, call)) = as_window(key) {
                self.group_by_window(kind, call, key.span)?;
            }
        }
        for key in select.window_by.iter().chain(keys) {
            if as_window(self.written_key(key)?).is_none() {
                let value = self.key(key)?;
                self.add_key(value.expr);
            }
        }
        Ok(())
    }

    /// The expression that a key stands for, if it is an item's number or alias.
    fn written_key(&self, key: &'b ast::Expr) -> Result<&'b ast::Expr> {
        let index = match &key.kind {
            ExprKind::Name(name) => self.alias(name)?,
            _ => ordinal(key, self.items.len())?,
        };
        Ok(index
            .and_then(|index| self.items[index].written())
            .unwrap_or(key))
    }

    fn key(&mut self, key: &ast::Expr) -> Result<Typed> {
        match ordinal(key, self.items.len())? {
            Some(index) => self.item(index),
            None => self.expr(key),
        }
    }

    /// `GROUP BY ALL`: the keys are the items that hold no aggregate.
    pub fn group_by_all(&mut self, select: &Select, columns: &[Column]) {
        for Column { value, .. } in columns.iter().filter(|_| is_by_all(select)) {
            if !value.expr.is_constant() {
                self.add_key(value.expr.clone());
            }
        }
    }

    /// What is known only of a group, such as its window's bounds, is no key.
    pub(super) fn add_key(&mut self, key: Expr) {
        if self.grouping.has_key(&key) || self.grouping.is_of_group(&key) || self.adopt_window(&key)
        {
            return;
        }
        let name = match key.as_column() {
            Some(column) => self.binder.plan.columns[column.index()].name.clone(),
            None => "key".to_owned(),
        };
        let column = self.binder.plan.add_column(name, key.ty);
        self.add_constant(key.clone(), self.binder.plan.read(column));
        self.grouping.groups.keys.push((column, key));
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
                let column = self.binder.plan.add_column(call.name(), call.ty());
                grouping.groups.aggregates.push((column, call.clone()));
                grouping.outputs.insert(column);
                column
            });
        self.binder.plan.read(*column)
    }

    /// The column that holds the number of each group's newest row, if there are such groups.
    pub fn newest_row(&mut self, span: Span) -> Option<ColumnId> {
        self.grouping
            .span
            .filter(|_| self.grouping.window.is_none())?;
        let arrival = self.binder.begin_changes(self.input).arrival?;
        let call = AggregateCall::of(Aggregate::Max, [self.binder.plan.read(arrival)]);
        self.add_aggregate(call, span).as_column()
    }

    /// Refuses aggregates and `OVER` in `place`.
    pub fn check_plain(&self, place: &str) -> Result<()> {
        match self
            .grouping
            .span
            .or(self.analyses.first().map(|analysis| analysis.span))
        {
            Some(span) => Err(
                Diagnostic::new(format!("{place} cannot group or use OVER"), span)
                    .with_help("compute it in a subquery in FROM"),
            ),
            None => Ok(()),
        }
    }

    /// Groups the input if anything has asked for that, and says whether it did.
    pub fn aggregate(
        &mut self,
        projection: &mut Projection,
        empty_windows: Option<Span>,
    ) -> Result<bool> {
        match (
            self.grouping
                .window
                .as_mut()
                .filter(|_| self.grouping.span.is_some()),
            empty_windows,
        ) {
            (Some(window), _) => window.empty_windows = empty_windows,
            (None, Some(span)) => return Err(no_empty_windows(span)),
            (None, None) => {}
        }
        let Some(span) = self.grouping.span else {
            return Ok(false);
        };
        if let Err((column, place)) = self.rewrite(projection, span) {
            let name = &self.binder.plan.columns[column.index()].name;
            return Err(Diagnostic::new(
                format!("`{name}` is neither grouped nor aggregated"),
                place,
            )
            .with_help(format!(
                "add it to GROUP BY, or pick one of its values, as with LAST_VALUE({name})"
            )));
        }
        if self.grouping.is_total() && !self.input.correlation.is_empty() {
            count_from_zero(projection, &self.grouping.groups.aggregates);
            self.input.total = Some(Expr::literal(Literal::Boolean(true)));
        }
        self.group(span).map(|()| true)
    }

    pub fn distinct(mut self, projection: &mut Projection, span: Span) -> Result<()> {
        self.adopt_input_window();
        self.input.window = None;
        for column in &projection.columns {
            self.add_key(column.value.expr.clone());
        }
        self.rewrite(projection, span).map_err(|(_, place)| {
            Diagnostic::new(
                "with DISTINCT, rows can be ordered only by what is selected",
                place,
            )
        })?;
        self.group(span)
    }

    /// Rewrites all that comes after the grouping over the groups, or finds an ungrouped column.
    fn rewrite(
        &mut self,
        projection: &mut Projection,
        span: Span,
    ) -> std::result::Result<(), (ColumnId, Span)> {
        if let Some(Window { time, end, .. }) = self.grouping.window {
            // The time of a group is the end of its window.
            self.add_constant(self.binder.plan.read(time), self.binder.plan.read(end));
        }
        let takes_latest = matches!(
            self.input.window,
            Some(InputWindow::Sliding | InputWindow::Jumping { .. })
        );
        let (mut analyses, mut attachments) = (
            std::mem::take(&mut self.analyses),
            std::mem::take(&mut self.attachments),
        );
        let analysed = analyses.iter_mut().flat_map(|analysis| analysis.exprs());
        let attached = attachments
            .iter_mut()
            .flat_map(|it| &mut it.pairing.terms)
            .map(|term| (term, span));
        for (expr, place) in projection.exprs().chain(analysed).chain(attached) {
            while let Err(column) = self.grouping.rewrite(expr) {
                if !takes_latest {
                    return Err((column, self.grouping.mention_in(place, column)));
                }
                let value = self.binder.plan.read(column);
                let latest = self.add_aggregate(
                    AggregateCall::of(Aggregate::LastValue, [value.clone()]),
                    span,
                );
                self.add_constant(value, latest);
            }
        }
        (self.analyses, self.attachments) = (analyses, attachments);
        Ok(())
    }

    fn group(&mut self, span: Span) -> Result<()> {
        let mut groups = std::mem::take(&mut self.grouping.groups);
        let correlation = &mut self.input.correlation;
        (groups.keys).extend(self.binder.correlation_keys(correlation, span)?);
        self.input.window = None;
        match self.grouping.window.take() {
            Some(window) => self
                .binder
                .group_in_windows(self.input, groups, window, span),
            None => {
                self.binder.group(self.input, groups);
                Ok(())
            }
        }
    }
}

fn is_by_all(select: &Select) -> bool {
    select
        .group_by
        .as_ref()
        .is_some_and(|group_by| group_by.node == GroupBy::All)
}
