//! Reads `CREATE STREAM`, `TABLE`, `CACHE` and `EVENTTABLE`, and finds their faults at once.

use weir_ir::{Source, Type};

use super::options::{literal_text, quoted, value_of};
use crate::ast::{
    self, BinaryOp, Constraint, Element, ExprKind, Ident, Property, SourceKind, Spanned,
};
use crate::bind::names::{choose, same_ignoring_case};
use crate::bind::value::type_named;
use crate::bind::{Binder, names, unsupported};
use crate::diagnostic::{Diagnostic, Result, Span};

/// A source, with the parts of its declaration that are the binder's business and not the host's.
#[derive(Clone, Default)]
pub struct Declaration {
    pub source: Source,
    /// Where the host's complaints are shown.
    pub span: Span,
    /// The column or expression that is event time, and where it was named.
    pub time: Option<(String, Span)>,
    /// The columns that are `NOT NULL`.
    pub required: Vec<String>,
    pub is_table: bool,
    /// No column is to be taken for event time unasked, since any may be NULL.
    pub(super) is_timeless: bool,
    pub(super) computed: Vec<(Ident, ast::Expr)>,
    /// If there is one, only the latest row of each key counts.
    pub key: Vec<Ident>,
    /// Striim's `keytomap`, which is a key only in an event table.
    pub(super) index: Vec<Ident>,
    /// An event table's stream of rows, and its stream of keys to delete.
    pub events: Option<Ident>,
    pub(super) deletes: Option<Ident>,
}

impl Binder<'_> {
    pub(in crate::bind) fn declare(
        &self,
        name: &Ident,
        definition: &ast::SourceDefinition,
    ) -> Result<Declaration> {
        let mut declaration = match definition.elements.is_empty() {
            true => self.undeclared(name)?,
            false => Declaration::inferred(&name.text, None, name.span),
        };
        declaration.is_table = definition.kind != SourceKind::Stream;
        for property in &definition.properties {
            if let Property::Of(ty) = &property.node {
                self.definitions
                    .type_named(ty)?
                    .iter()
                    .try_for_each(|element| declaration.add_element(element))?;
                declaration.index = std::mem::take(&mut declaration.key);
            }
        }
        definition
            .elements
            .iter()
            .try_for_each(|element| declaration.add_element(element))?;
        definition
            .properties
            .iter()
            .try_for_each(|property| declaration.add_property(property))?;
        if definition.kind == SourceKind::EventTable && declaration.key.is_empty() {
            declaration.key.clone_from(&declaration.index);
        }
        let needs_key = definition.kind == SourceKind::EventTable || declaration.deletes.is_some();
        if needs_key && declaration.key.is_empty() {
            return Err(
                Diagnostic::new(format!("`{}` needs a key", name.text), name.span)
                    .with_help("add QUERY (keytomap: 'column')"),
            );
        }
        declaration.check_key()?;
        Ok(declaration)
    }

    /// What is known of a name that the script gives no columns: all that `--schema` says.
    pub(in crate::bind) fn undeclared(&self, name: &Ident) -> Result<Declaration> {
        let dumped = self
            .dumped
            .iter()
            .map(|table| (table.source.name.as_str(), table));
        Ok(match choose(&name.text, name.span, dumped)? {
            Some(table) => Declaration {
                span: name.span,
                ..table.clone()
            },
            None => Declaration::inferred(&name.text, None, name.span),
        })
    }
}

impl Declaration {
    pub(super) fn inferred(name: &str, path: Option<&str>, span: Span) -> Self {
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

    fn add_property(&mut self, property: &Spanned<Property>) -> Result<()> {
        let reads_files = |name: &Ident| name.text.to_lowercase().contains("file");
        match &property.node {
            Property::Options(options) => self.add_options(options)?,
            Property::Using(kind, options) if kind.is("stream") => {
                self.events = Some(stream_named(options, property.span)?)
            }
            Property::DeleteUsing(kind, options) if kind.is("stream") => {
                self.deletes = Some(stream_named(options, property.span)?)
            }
            Property::Using(reader, options) if reads_files(reader) => self.add_options(options)?,
            Property::Server(server) if reads_files(server) => {}
            Property::Using(name, _) | Property::DeleteUsing(name, _) | Property::Server(name) => {
                return Err(
                    unsupported(&format!("reading with {}", name.text), name.span)
                        .with_help("name a file with WITH (path = '...')"),
                );
            }
            Property::ParseUsing(parser, options) => {
                self.set_format(&parser.text);
                self.add_options(options)?;
            }
            Property::Format(formats) => formats
                .last()
                .into_iter()
                .for_each(|value| self.set_format(&value.text)),
            Property::GracePeriod { duration, on } => {
                let (Some(lateness), ExprKind::Name(time)) = (literal_text(duration), &on.kind)
                else {
                    return Err(Diagnostic::new(
                        "a grace period is a fixed interval on a column",
                        property.span,
                    ));
                };
                self.source.options.push(("lateness".into(), lateness));
                self.time = Some((time.text.clone(), time.span));
            }
            Property::Description(_) | Property::Of(_) | Property::PartitionBy(_) => {}
        }
        Ok(())
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let declared = self.source.declared.iter().map(|(name, _)| name.as_str());
        declared.chain(self.computed.iter().map(|(name, _)| name.text.as_str()))
    }

    fn check_key(&self) -> Result<()> {
        let is_unknown =
            |key: &&Ident| !self.names().any(|name| same_ignoring_case(name, &key.text));
        match self
            .key
            .iter()
            .find(is_unknown)
            .filter(|_| !self.source.declared.is_empty())
        {
            Some(key) => Err(names::unknown("column", &key.text, key.span, self.names())),
            None => Ok(()),
        }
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
                        Constraint::NotNull => self.required.push(name.text.clone()),
                        Constraint::PrimaryKey => self.key.push(name.clone()),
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
            Element::PrimaryKey(key) => self.key.clone_from(&key.node),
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
        if self.names().any(|known| known == name.text) {
            return Err(Diagnostic::new(
                format!("column `{}` is declared twice", name.text),
                name.span,
            ));
        }
        Ok(())
    }
}

/// The stream in `(NAME: 's')` or `('s')`.
fn stream_named(options: &[ast::Setting], span: Span) -> Result<Ident> {
    match options {
        [option] if option.value.is_none() => Ok(option.key.clone()),
        [option] if option.key.is("name") => {
            value_of(option).map(|(name, span)| quoted(&name, span))
        }
        _ => Err(Diagnostic::new("this takes the name of one stream", span)
            .with_help("write STREAM (NAME: 'readings')")),
    }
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
