//! What a script declares and asks for, statement by statement, with no query bound.

use weir_ir::Type;

use super::NoInputs;
use crate::ast::{self, Spanned, Statement};
use crate::bind::script::Definition;
use crate::bind::source::{Declaration, value_of};
use crate::bind::{Binder, Settings};
use crate::diagnostic::{Result, Span};
use crate::syntax::parse;

/// A statement of a script.
#[derive(Clone, Debug)]
pub struct Item {
    pub kind: ItemKind,
    /// What it declares or writes to, if anything.
    pub name: String,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ItemKind {
    /// A stream or a table that has rows of its own.
    Table(Box<Declared>),
    /// A view, a named window or an event table.
    View,
    /// With its options, whose names are in lower case.
    Alert(Vec<(String, String)>),
    /// Also in a pump.
    Insert,
    Delete,
    Query,
    /// `DESCRIBE` or `EXPLAIN`.
    Inquiry,
    ShowTables,
    /// A function, a type or a setting.
    Definition,
    Drop,
}

/// The declaration of a stream or a table, in any dialect.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    /// Empty if they are to be inferred.
    pub columns: Vec<(String, Type)>,
    pub key: Vec<String>,
    /// The columns that are `NOT NULL`.
    pub required: Vec<String>,
    /// The column or expression that it names as event time.
    pub time: Option<String>,
    pub path: Option<String>,
    /// Its other options, whose names are in lower case.
    pub options: Vec<(String, String)>,
    pub is_stream: bool,
}

/// Lists the statements of `sql`, and finds the faults in its declarations. No code is loaded.
pub fn outline(sql: &str) -> Result<Vec<Item>> {
    let statements = parse(sql)?;
    let settings = Settings {
        allows_code: true,
        ..Settings::default()
    };
    let mut catalog = NoInputs;
    let mut binder = Binder::new(sql, &mut catalog, &settings);
    let mut items = Vec::new();
    for statement in &statements {
        let defined = binder.definitions.count();
        let outcome = binder.define(statement);
        // Only the host knows what there is to drop.
        if !matches!(statement.node, Statement::Drop { .. }) {
            outcome?;
        }
        items.push(binder.item(statement, binder.definitions.count() > defined)?);
    }
    Ok(items)
}

impl Binder<'_> {
    fn item(&self, statement: &Spanned<Statement>, has_defined: bool) -> Result<Item> {
        let (kind, name) = match &statement.node {
            Statement::Query(_) | Statement::Live(_) => (ItemKind::Query, None),
            Statement::Insert(insert) => (ItemKind::Insert, Some(&insert.target)),
            Statement::Delete { table, .. } => (ItemKind::Delete, Some(table)),
            Statement::Describe(_) | Statement::Explain(_) => (ItemKind::Inquiry, None),
            Statement::ShowTables => (ItemKind::ShowTables, None),
            Statement::With(_) | Statement::Set(_) => (ItemKind::Definition, None),
            Statement::Drop { name, .. } => (ItemKind::Drop, Some(name)),
            Statement::Create(create) => match &create.definition {
                ast::Definition::Pump(insert) => (ItemKind::Insert, Some(&insert.target)),
                ast::Definition::Alert { options, .. } => {
                    let option =
                        |it: &ast::Setting| Ok((it.key.text.to_lowercase(), value_of(it)?.0));
                    let options = options.iter().map(option).collect::<Result<_>>()?;
                    (ItemKind::Alert(options), Some(&create.name))
                }
                _ if has_defined => (self.newest_kind(), Some(&create.name)),
                _ => (ItemKind::Definition, None),
            },
        };
        Ok(Item {
            kind,
            name: name.map(|name| name.text.clone()).unwrap_or_default(),
            span: statement.span,
        })
    }

    fn newest_kind(&self) -> ItemKind {
        match self.definitions.visible().next().map(|it| &*it.definition) {
            Some(Definition::Source(declaration)) if declaration.events.is_none() => {
                ItemKind::Table(Box::new(Declared::from(&**declaration)))
            }
            Some(definition) if definition.is_for_from() => ItemKind::View,
            _ => ItemKind::Definition,
        }
    }
}

impl From<&Declaration> for Declared {
    fn from(declaration: &Declaration) -> Self {
        let source = declaration.source.clone();
        Self {
            columns: source.declared,
            key: declaration.key.iter().map(|it| it.text.clone()).collect(),
            required: declaration.required.clone(),
            time: declaration.time.clone().map(|time| time.0),
            path: source.path,
            options: source.options,
            is_stream: !declaration.is_table,
        }
    }
}
