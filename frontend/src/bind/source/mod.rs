//! Sources: gives each use of a declaration its rows, its columns and its event time.

mod declaration;
pub mod dump;
mod keyed;
mod options;

use weir_ir::{CastMode, Comparison, Expr, Literal, Op, Operation, Type};

pub use declaration::Declaration;
pub use keyed::is_removal;
pub use options::value_of;

use super::Binder;
use super::block::Block;
use super::change::Side;
use super::relation::{Column, Fields, Relation};
use super::script::Definition;
use super::value::Typed;
use super::value::build::{ensure, is_null, not};
use crate::ast::{self, ExprKind, Ident, RelationKind};
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::syntax::parse_expression;
use options::quoted;

impl Binder<'_> {
    /// The source that `relation` names, if it names one that the host reads.
    pub(super) fn declaration_of(&self, relation: &ast::Relation) -> Result<Option<Declaration>> {
        match &relation.kind {
            RelationKind::Path(path) => {
                Ok(Some(Declaration::inferred(path, Some(path), relation.span)))
            }
            RelationKind::Name(name) => self.declaration_named(name),
            _ => Ok(None),
        }
    }

    fn declaration_named(&self, name: &Ident) -> Result<Option<Declaration>> {
        let declaration = match self
            .definitions
            .get(name)?
            .as_ref()
            .map(|entry| &*entry.definition)
        {
            None => self.undeclared(name)?,
            Some(Definition::Source(declaration)) => (**declaration).clone(),
            Some(_) => return Ok(None),
        };
        Ok(Some(declaration)
            .filter(|it| it.events.is_none() && !self.streams.is_written(&name.text)))
    }

    /// A file's columns are qualified by its name, without directory or extensions.
    pub(super) fn scan_path(&mut self, path: &str, span: Span) -> Result<Box<Relation>> {
        let stem = path
            .rsplit(['/', '\\'])
            .next()
            .and_then(|file| file.split('.').next());
        let mut relation = self.scan(&Declaration::inferred(path, Some(path), span), false)?;
        relation.table.name = Some(stem.unwrap_or(path).to_owned());
        Ok(relation)
    }

    /// The rows of a stream or a table, which `name` has used.
    pub(super) fn source(
        &mut self,
        declaration: &Declaration,
        name: &Ident,
    ) -> Result<Box<Relation>> {
        if self.hosted.is_some() && declaration.events.is_none() {
            return self.scan(declaration, false);
        }
        let is_keyed = !declaration.key.is_empty();
        let mut relation = match &declaration.events {
            Some(stream) => self.events(declaration, stream)?,
            None if self.streams.is_written(&name.text) => self.written(declaration, name)?,
            None => self.scan(declaration, is_keyed)?,
        };
        relation.is_lookup |= declaration.is_table;
        if is_keyed {
            self.keyed(relation, declaration)
        } else {
            Ok(relation)
        }
    }

    /// The rows that an event table is made of.
    fn events(&mut self, table: &Declaration, stream: &Ident) -> Result<Box<Relation>> {
        let mut relation = match self
            .declaration_named(stream)?
            .filter(|it| it.key.is_empty())
        {
            Some(declaration) => self.scan(&declaration, true)?,
            None => self.named(stream)?,
        };
        if !table.source.declared.is_empty() {
            let mut columns = Vec::new();
            for (name, ty) in &table.source.declared {
                let value = self.column_named(&mut relation, &quoted(name, table.span))?;
                columns.push(Column::new(
                    name,
                    self.as_type(value, *ty, CastMode::Declared)?,
                ));
            }
            if let Some(deletes) = relation
                .table
                .fields
                .as_ref()
                .and_then(|fields| self.deletes_of(fields.scan))
            {
                let op = Expr::new(
                    Op::Case,
                    [
                        deletes,
                        Typed::text("remove", table.span).expr,
                        Expr::literal(Literal::Null),
                    ],
                    Type::Varchar,
                );
                columns.push(Column::new("_op", Typed::new(op, table.span)));
            }
            self.project(columns, None, &mut relation);
        }
        self.add_declared(&mut relation, table)?;
        Ok(relation)
    }

    fn written(&mut self, declaration: &Declaration, name: &Ident) -> Result<Box<Relation>> {
        let Declaration { source, span, .. } = declaration;
        if let Some(path) = &source.path {
            return Err(Diagnostic::new(
                format!(
                    "`{}` reads a file, so the script cannot also write to it",
                    name.text
                ),
                *span,
            )
            .with_help(format!(
                "to write the file, leave out its path and add -o {}={path}",
                name.text
            )));
        }
        let mut relation = self.written_rows(&name.text, &source.declared, name.span)?;
        for name in &declaration.required {
            let value = self.column_named(&mut relation, &quoted(name, *span))?;
            relation.filter(vec![ensure(not(is_null(value.expr)), &missing(name))]);
        }
        self.add_declared(&mut relation, declaration)?;
        let timestamp = source
            .declared
            .iter()
            .find(|column| column.1 == Type::Timestamp);
        if let Some((name, _)) =
            timestamp.filter(|_| relation.clock.is_none() && relation.changing.is_none())
        {
            let time = self.column_named(&mut relation, &quoted(name, *span))?;
            self.set_clock(&mut relation, time)?;
        }
        Ok(relation)
    }

    /// With `is_feed`, the records are the changes of a keyed table.
    fn scan(&mut self, declaration: &Declaration, is_feed: bool) -> Result<Box<Relation>> {
        if self.hosted.is_some() {
            let mut relation = self.host_table(declaration)?;
            self.add_computed(&mut relation, declaration)?;
            return Ok(relation);
        }
        let (scan, leaf) = self.new_scan(declaration)?;
        let feed_time = if is_feed {
            self.read_as_feed(scan, declaration.span)
        } else {
            None
        };
        self.read_tombstones(scan, &declaration.key);
        let mut relation = Relation::new(leaf);
        relation.table.name = Some(declaration.source.name.clone());
        relation.table.fields = Some(Fields {
            scan,
            listed: false,
            excluded: Vec::new(),
        });
        self.add_declared(&mut relation, declaration)?;
        // The options about time are for the streams, and not for what those are joined to.
        let is_reference = (declaration.is_table || is_feed) && self.demand.side.is_some();
        if relation.clock.is_none() {
            let time = match self.time_option(&mut relation, is_reference)?.or(feed_time) {
                None if !declaration.is_timeless => self.own_time(scan, declaration.span)?,
                time => time,
            };
            time.into_iter()
                .try_for_each(|time| self.set_clock(&mut relation, time))?;
        }
        if !is_reference && (relation.clock.is_some() || self.demand.side != Some(Side::Right)) {
            let settings = self.settings;
            self.bound_time(
                &mut relation,
                "--since",
                Comparison::GreaterOrEqual,
                settings.since.as_deref(),
            )?;
            self.bound_time(
                &mut relation,
                "--until",
                Comparison::Less,
                settings.until.as_deref(),
            )?;
        }
        Ok(relation)
    }

    fn add_computed(&mut self, relation: &mut Relation, declaration: &Declaration) -> Result<()> {
        for (name, expr) in &declaration.computed {
            let value = Block::new(self, relation).scalar(expr, "a computed column")?;
            relation.table.columns.push(Column::new(&name.text, value));
        }
        Ok(())
    }

    /// Adds the computed columns, and the event time that the declaration names.
    fn add_declared(&mut self, relation: &mut Relation, declaration: &Declaration) -> Result<()> {
        self.add_computed(relation, declaration)?;
        let Some((text, span)) = &declaration.time else {
            return Ok(());
        };
        let time = self
            .time_named(text, relation)
            .map_err(within("the event time", *span))?;
        self.set_clock(relation, time)
    }

    /// `--time`, which need not fit the far side of a join.
    fn time_option(
        &mut self,
        relation: &mut Relation,
        is_reference: bool,
    ) -> Result<Option<Typed>> {
        let Some(text) = &self.settings.time else {
            return Ok(None);
        };
        match self.time_named(text, relation) {
            Err(_) if is_reference || self.demand.side == Some(Side::Right) => Ok(None),
            time => time.map(Some).map_err(within("--time", Span::default())),
        }
    }

    /// `text` is a column's name, which needs no quotes here, or else an expression.
    fn time_named(&mut self, text: &str, relation: &mut Relation) -> Result<Typed> {
        let name = Ident {
            text: text.to_owned(),
            quoted: true,
            span: Span::default(),
        };
        let mut block = Block::new(self, relation);
        if let Some(column) = block.sampled_column(&name)? {
            return Ok(column);
        }
        let as_name = || ast::Expr {
            span: name.span,
            kind: ExprKind::Name(name.clone()),
        };
        let expr = match parse_expression(text) {
            Err(error) if text.contains('(') => return Err(error),
            parsed => parsed.unwrap_or_else(|_| as_name()),
        };
        let time = block.scalar(&expr, "the event time")?;
        self.cast(time, Type::Timestamp, CastMode::Strict)
    }

    fn bound_time(
        &mut self,
        relation: &mut Relation,
        option: &str,
        comparison: Comparison,
        text: Option<&str>,
    ) -> Result<()> {
        let Some(text) = text else { return Ok(()) };
        let place = within(option, Span::default());
        let time = self
            .plan
            .read(relation.time(Span::default()).map_err(&place)?);
        let bound = match text.strip_prefix('$') {
            Some(name) => {
                let parameter = Expr::new(Op::Parameter(name.to_owned()), [], Type::Any);
                Typed::new(parameter, Span::default())
            }
            None => Typed::literal(Literal::Text(text.to_owned()), Span::default()),
        };
        let bound = self
            .cast(bound, Type::Timestamp, CastMode::Strict)
            .map_err(&place)?;
        relation.push(Operation::Filter(Expr::new(
            Op::Compare(comparison),
            [time, bound.expr],
            Type::Boolean,
        )));
        Ok(())
    }
}

/// Moves an error in text that is not the script's own to `span`.
fn within(place: &str, span: Span) -> impl Fn(Diagnostic) -> Diagnostic {
    move |error| Diagnostic {
        message: format!("in {place}: {}", error.message),
        span,
        ..error
    }
}

pub fn missing(column: &str) -> String {
    format!("`{column}` is declared NOT NULL, and has no value")
}
