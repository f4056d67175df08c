//! Keyed tables and event tables: the latest row of each key, less those that were deleted.

use weir_ir::{CastMode, Expr, Literal, Op, Type};

use super::Declaration;
use super::options::quoted;
use crate::ast::{self, Ident};
use crate::bind::Binder;
use crate::bind::block::Block;
use crate::bind::names::same_ignoring_case;
use crate::bind::relation::{Column, Relation};
use crate::bind::value::Typed;
use crate::bind::value::build::{ensure, is_null, not};
use crate::diagnostic::{Result, Span};

/// The values of `_op` that remove a key: weir's own, and those of change feeds.
const REMOVALS: &[&str] = &["remove", "delete", "d", "REMOVE", "DELETE", "D", "-D", "-U"];

/// Whether a row with this `_op` removes its key.
pub fn is_removal(op: Expr) -> Expr {
    let words = REMOVALS
        .iter()
        .map(|word| Expr::literal(Literal::Text((*word).to_owned())));
    Expr::new(
        Op::In,
        [op].into_iter().chain(words).collect::<Vec<_>>(),
        Type::Boolean,
    )
}

impl Binder<'_> {
    /// Makes a table of `events`.
    pub(super) fn keyed(
        &mut self,
        mut events: Box<Relation>,
        declaration: &Declaration,
    ) -> Result<Box<Relation>> {
        let span = declaration.span;
        self.end_changes(&mut events, "a keyed table", span)?;
        let mut deletes = self.deletions(&mut events, span)?;
        if let Some(stream) = &declaration.deletes {
            (events, deletes) = self.with_deletes(events, deletes, stream, &declaration.key)?;
        }
        let mut keys = Vec::new();
        for name in &declaration.key {
            let key = self.column_named(&mut events, name)?.expr;
            if declaration.events.is_none() {
                events.filter(vec![ensure(
                    not(is_null(key.clone())),
                    &format!("the key `{}` is missing", name.text),
                )]);
            }
            keys.push(key);
        }
        let deletes = deletes.map(|deletes| self.compute(&mut events, "deletes", deletes));
        events.is_lookup = false;
        self.upsert(&mut events, keys, deletes);
        Ok(events)
    }

    pub(in crate::bind) fn column_named(
        &mut self,
        relation: &mut Relation,
        name: &Ident,
    ) -> Result<Typed> {
        let name = ast::Expr {
            span: name.span,
            kind: ast::ExprKind::Name(name.clone()),
        };
        Block::new(self, relation).scalar(&name, "a declaration")
    }

    /// Whether each row removes its key. The columns that say so are no part of the table.
    fn deletions(&mut self, events: &mut Relation, span: Span) -> Result<Option<Expr>> {
        let table = &mut events.table;
        if table.columns.iter().any(|column| column.name == "_op") {
            let op = self.column_named(events, &quoted("_op", span))?;
            events
                .table
                .columns
                .retain(|column| column.name != "_op" && column.name != "_time");
            return Ok(Some(is_removal(self.coerce(op, Type::Varchar)?)));
        }
        let Some(fields) = &mut table.fields else {
            return Ok(None);
        };
        let deletes = self.deletes_of(fields.scan);
        if self.is_sampled(fields.scan, "_op") {
            fields.excluded.push("_time".into());
        }
        fields.excluded.push("_op".into());
        Ok(deletes)
    }

    /// Merges in a stream of keys to delete.
    fn with_deletes(
        &mut self,
        mut events: Box<Relation>,
        deletes: Option<Expr>,
        stream: &Ident,
        key: &[Ident],
    ) -> Result<(Box<Relation>, Option<Expr>)> {
        let span = stream.span;
        let mut removals = self.named(stream)?;
        events.time(span).and(removals.time(span))?;
        let mut columns = self.all_columns(&mut events, span)?;
        let mut removed = Vec::new();
        for column in &columns {
            let value = match key
                .iter()
                .find(|name| same_ignoring_case(&name.text, &column.name))
            {
                Some(name) => {
                    let value = self.column_named(&mut removals, name)?;
                    self.cast(value, column.value.expr.ty, CastMode::Strict)?
                }
                None => Typed::literal(Literal::Null, span),
            };
            removed.push(Column::new(&column.name, value));
        }
        columns.push(Column::new(
            "deletes",
            Typed::new(
                deletes.unwrap_or(Expr::literal(Literal::Boolean(false))),
                span,
            ),
        ));
        removed.push(Column::new(
            "deletes",
            Typed::literal(Literal::Boolean(true), span),
        ));
        self.project(columns, None, &mut events);
        self.project(removed, None, &mut removals);
        let mut merged = self.union(vec![events, removals], span)?;
        let deletes = merged.table.columns.pop().map(|column| column.value.expr);
        Ok((merged, deletes))
    }
}
