//! `FROM`: sources, views, subqueries and table functions.

use weir_ir::Operation;

use super::relation::Relation;
use super::script::{Definition, Entry};
use super::{Binder, names, refuse_unsupported, unsupported};
use crate::ast::{self, ExprKind, Ident, RelationKind};
use crate::diagnostic::{Diagnostic, Result, Span};

impl<'a> Binder<'a> {
    pub(super) fn from(&mut self, from: Option<&'a ast::From>) -> Result<Box<Relation>> {
        match from {
            None => Ok(Relation::new(Operation::Single)),
            Some(from) if from.joins.is_empty() => self.relation(&from.first),
            Some(from) => Err(unsupported("a join", from.joins[0].kind.span)),
        }
    }

    pub(super) fn relation(&mut self, written: &'a ast::Relation) -> Result<Box<Relation>> {
        let relation = match &written.kind {
            RelationKind::Query(query) => self.query(query),
            RelationKind::Name(name) => self.named(name),
            RelationKind::Path(path) => self.scan_path(path, written.span),
            RelationKind::Function { call, .. } => self.table_function(call),
            RelationKind::Joined(from) => self.from(Some(from)),
            RelationKind::Parameter(_) => Err(unsupported("a parameter in FROM", written.span)),
            RelationKind::Match(..) => Err(unsupported("MATCH_RECOGNIZE", written.span)),
        };
        self.aliased(relation?, written)
    }

    fn aliased(
        &mut self,
        mut relation: Box<Relation>,
        written: &ast::Relation,
    ) -> Result<Box<Relation>> {
        refuse_unsupported(&[
            (
                "OVER on a relation",
                written.over.as_ref().map(|over| over.span),
            ),
            (
                "FOR SYSTEM_TIME AS OF",
                written.as_of.as_ref().map(|time| time.span),
            ),
        ])?;
        match &written.alias {
            Some(alias) => self.renamed(relation, &alias.name, &alias.columns),
            None if matches!(written.kind, RelationKind::Query(_)) => {
                relation.table.name = None;
                Ok(relation)
            }
            None => Ok(relation),
        }
    }

    fn named(&mut self, name: &Ident) -> Result<Box<Relation>> {
        match self.definitions.get(name)? {
            Some(Entry {
                definition: Definition::View { columns, query },
                outer,
                ..
            }) => {
                let here = std::mem::replace(&mut self.definitions.visible, outer);
                let relation = self.query(query)?;
                self.definitions.visible = here;
                self.renamed(relation, name, columns)
            }
            entry => self.scan_named(name, entry),
        }
    }

    /// Names a relation, and the first of its columns.
    fn renamed(
        &mut self,
        mut relation: Box<Relation>,
        name: &Ident,
        columns: &[Ident],
    ) -> Result<Box<Relation>> {
        let table = &mut relation.table;
        table.name = Some(name.text.clone());
        if columns.is_empty() {
            return Ok(relation);
        }
        self.list_fields(table, name.span)?;
        if let Some(extra) = columns.get(table.columns.len()) {
            let message = format!(
                "`{}` has no column for this name: it has {}",
                name.text,
                table.columns.len()
            );
            return Err(Diagnostic::new(message, extra.span));
        }
        for (column, name) in table.columns.iter_mut().zip(columns) {
            column.name.clone_from(&name.text);
        }
        names::make_unique(
            table
                .columns
                .iter_mut()
                .map(|column| &mut column.name)
                .collect(),
        );
        Ok(relation)
    }

    fn table_function(&mut self, call: &'a ast::Call) -> Result<Box<Relation>> {
        if !call.name.is("tumble") {
            let what = format!("{} in FROM", call.name.text.to_uppercase());
            return Err(unsupported(&what, call.name.span));
        }
        let (table, time, width) =
            tumble_arguments(call).ok_or_else(|| tumble_usage(call.name.span))?;
        let mut relation = match &table.kind {
            ExprKind::Table(name) | ExprKind::Name(name) => self.named(name),
            ExprKind::Text(path) => self.scan_path(path, table.span),
            ExprKind::Subquery(query) => self.query(query),
            _ => Err(tumble_usage(table.span)),
        }?;
        self.add_window_columns(&mut relation, time, width)?;
        Ok(relation)
    }
}

/// The table, the time and the width of Flink's `TUMBLE(TABLE s, DESCRIPTOR(ts), width)`.
fn tumble_arguments(call: &ast::Call) -> Option<(&ast::Expr, &ast::Expr, &ast::Expr)> {
    let argument = |index: usize, name| {
        let by_name = call
            .arguments
            .iter()
            .find_map(|argument| match &argument.kind {
                ExprKind::Named(written, value) if written.is(name) => Some(&**value),
                _ => None,
            });
        by_name
            .or(call.arguments.get(index))
            .filter(|_| call.arguments.len() == 3)
    };
    let time = argument(1, "timecol")?;
    let time = match &time.kind {
        ExprKind::Call(inner) if inner.name.is("descriptor") && inner.arguments.len() == 1 => {
            &inner.arguments[0]
        }
        _ => time,
    };
    Some((argument(0, "data")?, time, argument(2, "size")?))
}

fn tumble_usage(span: Span) -> Diagnostic {
    Diagnostic::new(
        "TUMBLE in FROM takes a table, a time column and a width",
        span,
    )
    .with_help("write TABLE(TUMBLE(TABLE logs, DESCRIPTOR(ts), INTERVAL '1' MINUTE))")
}
