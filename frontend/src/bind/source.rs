//! Sources: reads a declaration, and gives each use of it a scan, its columns and its event time.

use weir_ir::{CastMode, Comparison, Expr, Literal, Op, Operation, Source, Type};

use super::block::Block;
use super::names::same_ignoring_case;
use super::relation::{Column, Fields, Relation};
use super::script::Definition;
use super::value::{Typed, type_named};
use super::{Binder, unsupported};
use crate::ast::{
    self, BinaryOp, Constraint, Element, ExprKind, Ident, Property, RelationKind, SourceKind,
};
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::syntax::parse_expression;

/// A source, with the parts of its declaration that are the binder's business and not the host's.
#[derive(Clone, Default)]
pub struct Declaration {
    pub source: Source,
    /// Where the host's complaints are shown.
    pub span: Span,
    is_table: bool,
    computed: Vec<(Ident, ast::Expr)>,
    /// The column or expression that is event time, and where it was named.
    time: Option<(String, Span)>,
}

impl Declaration {
    fn inferred(name: &str, path: Option<&str>, span: Span) -> Self {
        let source = Source {
            name: name.to_owned(),
            path: path.map(str::to_owned),
            ..Source::default()
        };
        Self {
            source,
            span,
            ..Self::default()
        }
    }

    pub fn read(name: &Ident, definition: &ast::SourceDefinition) -> Result<Self> {
        if definition.kind == SourceKind::EventTable {
            return Err(unsupported("CREATE EVENTTABLE", name.span));
        }
        let mut declaration = Self::inferred(&name.text, None, name.span);
        declaration.is_table = definition.kind == SourceKind::Table;
        for element in &definition.elements {
            declaration.add_element(element)?;
        }
        for property in &definition.properties {
            match &property.node {
                Property::Options(options) => options
                    .iter()
                    .try_for_each(|option| declaration.add_option(option))?,
                Property::Description(_) => {}
                _ => {
                    return Err(unsupported("this part of a declaration", property.span)
                        .with_help("name a file with WITH (path = '...')"));
                }
            }
        }
        Ok(declaration)
    }

    fn add_element(&mut self, element: &Element) -> Result<()> {
        match element {
            Element::Column {
                name,
                ty,
                constraints,
            } => {
                for constraint in constraints {
                    match constraint.node {
                        Constraint::Null => {}
                        Constraint::NotNull => {
                            return Err(unsupported("NOT NULL", constraint.span));
                        }
                        Constraint::PrimaryKey => {
                            return Err(unsupported("a keyed table", constraint.span));
                        }
                    }
                }
                self.check_new(name)?;
                let ty = ty.as_ref().map_or(Ok(Type::Any), type_named)?;
                self.source.declared.push((name.text.clone(), ty));
            }
            Element::Computed { name, expr } => {
                self.check_new(name)?;
                self.computed.push((name.clone(), expr.clone()));
            }
            Element::PrimaryKey(key) => return Err(unsupported("a keyed table", key.span)),
            Element::Watermark { column, expr } => {
                let lateness = lateness(column, expr).ok_or_else(|| {
                    Diagnostic::new(
                        "a watermark is its column, less a fixed interval",
                        expr.span,
                    )
                    .with_help(format!("write {} - INTERVAL '5' SECOND", column.text))
                })?;
                self.source.options.push(("lateness".into(), lateness));
                self.time = Some((column.text.clone(), column.span));
            }
        }
        Ok(())
    }

    fn check_new(&self, name: &Ident) -> Result<()> {
        let declared = self.source.declared.iter().map(|(name, _)| name);
        if declared
            .chain(self.computed.iter().map(|(name, _)| &name.text))
            .any(|known| *known == name.text)
        {
            return Err(Diagnostic::new(
                format!("column `{}` is declared twice", name.text),
                name.span,
            ));
        }
        Ok(())
    }

    fn add_option(&mut self, option: &ast::Setting) -> Result<()> {
        let key = option.key.text.to_lowercase();
        let Some(value) = option.value.as_ref().and_then(literal_text) else {
            let error = Diagnostic::new(format!("option `{key}` needs a value"), option.key.span);
            return Err(error.with_help(format!("write {key} = '...'")));
        };
        match key.as_str() {
            "path" => self.source.path = Some(value),
            "time" => {
                self.time = Some((
                    value,
                    option.value.as_ref().map_or(self.span, |value| value.span),
                ))
            }
            _ => self.source.options.push((key, value)),
        }
        Ok(())
    }
}

/// A literal as the text that the host reads options from.
fn literal_text(value: &ast::Expr) -> Option<String> {
    Some(match &value.kind {
        ExprKind::Text(text) | ExprKind::Number(text) => text.clone(),
        ExprKind::Name(name) => name.text.clone(),
        ExprKind::Boolean(value) => value.to_string(),
        ExprKind::Interval { amount, unit: None } => literal_text(amount)?,
        ExprKind::Interval {
            amount,
            unit: Some(unit),
        } => format!("{} {}", literal_text(amount)?, unit.text.to_lowercase()),
        _ => return None,
    })
}

/// The interval in `column - interval`, as text.
fn lateness(column: &Ident, watermark: &ast::Expr) -> Option<String> {
    let is_column = |expr: &ast::Expr| match &expr.kind {
        ExprKind::Name(name) => same_ignoring_case(&name.text, &column.text),
        _ => false,
    };
    match &watermark.kind {
        ExprKind::Binary(BinaryOp::Subtract, time, delay)
            if is_column(time) && matches!(delay.kind, ExprKind::Interval { .. }) =>
        {
            literal_text(delay)
        }
        _ => is_column(watermark).then(|| "0 seconds".to_owned()),
    }
}

impl Binder<'_> {
    /// The source that `relation` names, unless it is a view.
    pub(super) fn declaration_of(&self, relation: &ast::Relation) -> Result<Option<Declaration>> {
        match &relation.kind {
            RelationKind::Path(path) => {
                Ok(Some(Declaration::inferred(path, Some(path), relation.span)))
            }
            RelationKind::Name(name) => match self.definitions.get(name)? {
                None => Ok(Some(Declaration::inferred(&name.text, None, name.span))),
                Some(entry) => match &*entry.definition {
                    Definition::Source(declaration) => Ok(Some(declaration.clone())),
                    _ => Ok(None),
                },
            },
            _ => Ok(None),
        }
    }

    /// A file's columns are qualified by its name, without directory or extensions.
    pub(super) fn scan_path(&mut self, path: &str, span: Span) -> Result<Box<Relation>> {
        let stem = path
            .rsplit(['/', '\\'])
            .next()
            .and_then(|file| file.split('.').next());
        self.scan(
            &Declaration::inferred(path, Some(path), span),
            stem.unwrap_or(path),
        )
    }

    /// The host decides what the name reads.
    pub(super) fn undeclared(&mut self, name: &Ident) -> Result<Box<Relation>> {
        self.scan(
            &Declaration::inferred(&name.text, None, name.span),
            &name.text,
        )
    }

    pub(super) fn declared_source(
        &mut self,
        name: &Ident,
        declaration: &Declaration,
    ) -> Result<Box<Relation>> {
        let mut relation = self.scan(declaration, &name.text)?;
        relation.is_lookup = declaration.is_table;
        Ok(relation)
    }

    fn scan(&mut self, declaration: &Declaration, name: &str) -> Result<Box<Relation>> {
        let (scan, leaf) = self.new_scan(declaration)?;
        let mut relation = Relation::new(leaf);
        relation.table.name = Some(name.to_owned());
        relation.table.fields = Some(Fields {
            scan,
            listed: false,
            excluded: Vec::new(),
        });
        for (name, expr) in &declaration.computed {
            let value = Block::new(self, &mut relation).scalar(expr, "a computed column")?;
            relation.table.columns.push(Column {
                name: name.text.clone(),
                value,
            });
        }
        let settings = self.settings;
        let time = match (&declaration.time, &settings.time) {
            (Some((text, span)), _) => Some(
                self.time_named(text, &mut relation)
                    .map_err(within("the event time", *span))?,
            ),
            (None, Some(text)) => Some(
                self.time_named(text, &mut relation)
                    .map_err(within("--time", Span::default()))?,
            ),
            (None, None) => self.own_time(scan, declaration.span)?,
        };
        if let Some(time) = time {
            self.set_clock(&mut relation, time)?;
        }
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
        Ok(relation)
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
