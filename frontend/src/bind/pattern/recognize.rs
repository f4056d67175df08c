//! `MATCH_RECOGNIZE`.

use weir_ir::{Anchor, Expr, Guess, Operation, Pattern, Resume, RowPattern, Sort};

use super::shape;
use super::terms::Terms;
use super::variables::{Variables, defined_twice};
use crate::ast::{self, ExprKind, MatchRecognize, Skip};
use crate::bind::Binder;
use crate::bind::block::Block;
use crate::bind::names::same_ignoring_case;
use crate::bind::relation::{Column, Relation};
use crate::bind::sort::OrderKey;
use crate::diagnostic::{Result, Span};

impl Binder<'_> {
    /// The matches among the rows of `input`.
    pub(in crate::bind) fn match_recognize(
        &mut self,
        mut input: Box<Relation>,
        clause: &MatchRecognize,
        span: Span,
    ) -> Result<Box<Relation>> {
        let mut variables = Variables::default();
        let pattern = shape::lower(&clause.pattern, &mut |name| {
            Ok(Pattern::Variable(variables.mention(name)))
        })?;
        for (name, members) in &clause.subsets {
            variables.add_subset(name, members)?;
        }
        let mut columns = self.key_columns(&mut input, &clause.partition_by)?;
        let partition = columns
            .iter()
            .map(|column| column.value.expr.clone())
            .collect();
        self.order_rows(&mut input, clause, span)?;
        if let Some(within) = &clause.within {
            input.time(within.span)?;
        }
        let operation = RowPattern {
            within: clause
                .within
                .as_ref()
                .map(|length| self.duration(length))
                .transpose()?,
            resume: resume(&clause.skip, &variables)?,
            all_rows: clause.all_rows,
            ..self.new_pattern(&mut input, pattern, &variables, partition)
        };
        let mut terms = Terms::new(variables, operation);
        let mut defined = Vec::new();
        for (name, condition) in &clause.definitions {
            let variable = terms.variables.variable(name)?;
            if defined.contains(&variable) {
                return Err(defined_twice(name));
            }
            defined.push(variable);
            self.define_variable(&mut input, &mut terms, variable, condition)?;
        }
        if clause.all_rows {
            let keys = clause.order_by.iter().map(|key| &key.expr);
            add_new(&mut columns, self.key_columns(&mut input, keys)?);
        }
        for (measure, name) in &clause.measures {
            let value = self.block(&mut input, &terms).scalar(measure, "MEASURES")?;
            columns.push(Column::new(&name.text, value));
        }
        let mut late_fields = None;
        if clause.all_rows {
            add_new(&mut columns, self.all_columns(&mut input, span)?);
            late_fields = input.table.fields.clone();
        }
        self.find_matches(&mut input, terms);
        self.project(columns, late_fields, &mut input);
        Ok(input)
    }

    /// The keys of `PARTITION BY` or `ORDER BY`, as columns of the result.
    fn key_columns<'e>(
        &mut self,
        input: &mut Relation,
        keys: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<Vec<Column>> {
        let column = |key: &ast::Expr| {
            let value = Block::new(self, input).scalar(key, "the keys of a pattern")?;
            let name = match &key.kind {
                ExprKind::Name(name) | ExprKind::Field(_, name) => self.own_spelling(name, &value),
                _ => self.sql[key.span.range()].to_owned(),
            };
            Ok(Column::new(name, value))
        };
        keys.into_iter().map(column).collect()
    }

    /// A first key that is a time streams. Any other needs all the rows, and leaves them no time.
    fn order_rows(
        &mut self,
        input: &mut Relation,
        clause: &MatchRecognize,
        span: Span,
    ) -> Result<()> {
        let key = |key: &ast::SortKey| {
            Ok(OrderKey::new(
                Block::new(self, input).scalar(&key.expr, "ORDER BY")?,
                key,
            ))
        };
        let order: Vec<_> = clause.order_by.iter().map(key).collect::<Result<_>>()?;
        let Some(OrderKey {
            value, descending, ..
        }) = order.first()
        else {
            return Ok(());
        };
        let is_time = |time: &Expr| {
            value.guess == Guess::Timestamp || input.is_event_time(time) || clause.within.is_some()
        };
        let within = if !descending && is_time(&value.expr) {
            self.make_event_time(input, &value.expr, value.span)?;
            Some(input.sorted_time(span)?)
        } else {
            self.await_end(input, "this ORDER BY", "order by time first", value.span)?;
            input.clock = None;
            None
        };
        if within.is_none() || order.len() > 1 {
            let keys = self.sort_keys(input, &order);
            input.push(Operation::Sort(Sort {
                keys,
                within,
                ..Sort::default()
            }));
        }
        Ok(())
    }
}

fn resume(skip: &Skip, variables: &Variables) -> Result<Resume> {
    Ok(match skip {
        Skip::PastLastRow => Resume::PastLastRow,
        Skip::ToNextRow => Resume::NextRow,
        Skip::ToFirst(name) | Skip::ToLast(name) => Resume::At(Anchor {
            variables: variables.members(name)?,
            from_end: matches!(skip, Skip::ToLast(_)),
            skip: 0,
        }),
    })
}

/// Adds those of `more` whose names are not among `columns`.
pub fn add_new(columns: &mut Vec<Column>, mut more: Vec<Column>) {
    more.retain(|new| {
        !columns
            .iter()
            .any(|known| same_ignoring_case(&known.name, &new.name))
    });
    columns.append(&mut more);
}
