//! `FROM`: sources, views, subqueries and table functions.

use weir_ir::Operation;

use super::relation::{Relation, Table};
use super::script::Definition;
use super::window::Kind;
use super::{Binder, names, unsupported};
use crate::ast::{self, Ident, RelationKind, Select};
use crate::diagnostic::{Diagnostic, Result, Span};

impl Binder<'_> {
    /// `select` is the one whose `FROM` this is.
    pub(super) fn from(
        &mut self,
        from: Option<&ast::From>,
        select: Option<&Select>,
    ) -> Result<Box<Relation>> {
        match from {
            None => Ok(Relation::new(Operation::Single)),
            Some(from) if !from.joins.is_empty() => self.joins(from, select),
            Some(from) => match &from.first.over {
                None => self.relation(&from.first),
                Some(over) => Err(Diagnostic::new(
                    "OVER after a table is for a side of a join",
                    over.span,
                )
                .with_help("put it after an aggregate, as in SUM(x) OVER (...)")),
            },
        }
    }

    pub(super) fn relation(&mut self, written: &ast::Relation) -> Result<Box<Relation>> {
        let span = written.span;
        let relation = match &written.kind {
            RelationKind::Query(query) => self.query(query),
            RelationKind::Name(name) => self.named(name),
            RelationKind::Path(path) => self.scan_path(path, span),
            RelationKind::Parameter(name) => self.scan_parameter(name, span),
            RelationKind::Function { call, ordinality } if call.name.is("unnest") => {
                return self.lone_elements(call, *ordinality, written);
            }
            RelationKind::Function { call, .. } => self.table_function(call),
            RelationKind::Joined(from) => self.from(Some(from), None),
            RelationKind::Match(input, clause) => self.matches(input, clause, span),
        };
        self.aliased(relation?, written)
    }

    fn scan_parameter(&mut self, name: &str, span: Span) -> Result<Box<Relation>> {
        let path = self.parameter(name, span)?.to_owned();
        self.scan_path(&path, span)
    }

    fn lone_elements(
        &mut self,
        call: &ast::Call,
        ordinality: bool,
        written: &ast::Relation,
    ) -> Result<Box<Relation>> {
        let mut relation = Relation::new(Operation::Single);
        relation.table = self.elements(
            &mut relation,
            call,
            ordinality,
            written.alias.as_ref(),
            false,
        )?;
        Ok(relation)
    }

    fn table_function(&mut self, call: &ast::Call) -> Result<Box<Relation>> {
        if let Some(rows) = self.transform(call) {
            return rows;
        }
        match Kind::named(&call.name.text) {
            Some(kind) => self.window_table(kind, call),
            None => Err(unsupported(
                &format!("{} in FROM", call.name.text.to_uppercase()),
                call.name.span,
            )),
        }
    }

    fn matches(
        &mut self,
        input: &ast::Relation,
        clause: &ast::MatchRecognize,
        span: Span,
    ) -> Result<Box<Relation>> {
        let mut input = self.relation(input)?;
        self.assign_windows(&mut input)?;
        self.end_changes(&mut input, "MATCH_RECOGNIZE", span)?;
        self.match_recognize(input, clause, span)
    }

    fn aliased(
        &mut self,
        mut relation: Box<Relation>,
        written: &ast::Relation,
    ) -> Result<Box<Relation>> {
        match &written.alias {
            Some(alias) => {
                if !relation.joined.is_empty() {
                    let columns = self.all_columns(&mut relation, alias.name.span)?;
                    self.project(columns, None, &mut relation);
                }
                self.rename(&mut relation.table, &alias.name, &alias.columns)?;
            }
            None if matches!(written.kind, RelationKind::Query(_)) => relation.table.name = None,
            None => {}
        }
        Ok(relation)
    }

    /// What `name` stands for, bound among the names that preceded its definition.
    pub(super) fn named(&mut self, name: &Ident) -> Result<Box<Relation>> {
        let entry = self.definitions.get(name)?;
        let here = self.definitions.visible;
        self.definitions.visible = entry.as_ref().map_or(here, |entry| entry.outer);
        let definition = entry.as_ref().map(|entry| &*entry.definition);
        let (mut relation, columns) = match definition {
            Some(Definition::View { columns, query }) => (self.query(query)?, &columns[..]),
            _ => (
                self.nested(name.span, |binder| binder.stored(name, definition))?,
                &[][..],
            ),
        };
        self.definitions.visible = here;
        self.rename(&mut relation.table, name, columns)?;
        Ok(relation)
    }

    /// Without a definition, the host decides what the name reads.
    fn stored(&mut self, name: &Ident, definition: Option<&Definition>) -> Result<Box<Relation>> {
        match definition {
            Some(Definition::Cursor(argument, callers)) => {
                self.definitions.visible = *callers;
                self.cursor(argument)
            }
            Some(Definition::Window(window)) => self.named_window(window),
            Some(Definition::Source(declaration)) => self.source(declaration, name),
            _ => self.source(&self.undeclared(name)?, name),
        }
    }

    /// Names a table, and the first of its columns.
    pub(super) fn rename(
        &mut self,
        table: &mut Table,
        name: &Ident,
        columns: &[Ident],
    ) -> Result<()> {
        table.name = Some(name.text.clone());
        if columns.is_empty() {
            return Ok(());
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
        Ok(())
    }
}
