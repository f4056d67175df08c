//! Statements, and the names that they define.

use std::rc::Rc;

use weir_ir::{Output, OutputColumn, Plan};

use super::names::choose;
use super::relation::Relation;
use super::source::Declaration;
use super::{Binder, Bound, unsupported};
use crate::ast::{self, Described, Ident, Spanned, Statement};
use crate::diagnostic::{Diagnostic, Result, Span};

/// What a name in `FROM` can stand for. It is bound at each use, among the names before it.
pub enum Definition {
    /// A view or an item of `WITH`.
    View {
        columns: Vec<Ident>,
        query: Box<ast::Query>,
    },
    Source(Declaration),
    Window(Box<ast::WindowDefinition>),
}

#[derive(Clone)]
pub struct Entry {
    pub name: Ident,
    pub definition: Rc<Definition>,
    /// What was visible where the name was defined.
    pub outer: Visible,
}

/// A set of names: the index of its newest entry, which links to the rest.
#[derive(Clone, Copy, Default)]
pub struct Visible(Option<usize>);

#[derive(Default)]
pub struct Definitions {
    entries: Vec<Entry>,
    pub visible: Visible,
}

impl Definitions {
    pub fn define(&mut self, name: &Ident, definition: Definition) {
        self.entries.push(Entry {
            name: name.clone(),
            definition: definition.into(),
            outer: self.visible,
        });
        self.visible = Visible(Some(self.entries.len() - 1));
    }

    pub fn define_views(&mut self, views: &[ast::View]) {
        for ast::View {
            name,
            columns,
            query,
        } in views.iter().cloned()
        {
            self.define(&name, Definition::View { columns, query });
        }
    }

    /// Newest first.
    fn visible(&self) -> impl Iterator<Item = &Entry> {
        let entry = |visible: Visible| Some(&self.entries[visible.0?]);
        std::iter::successors(entry(self.visible), move |newer| entry(newer.outer))
    }

    pub fn get(&self, name: &Ident) -> Result<Option<Entry>> {
        let entries = self
            .visible()
            .map(|entry| (entry.name.text.as_str(), entry));
        Ok(choose(&name.text, name.span, entries)?.cloned())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.visible().map(|entry| entry.name.text.as_str())
    }
}

/// Makes a script's result of its finished plan.
type Request = Box<dyn FnOnce(Plan) -> Bound>;

impl Binder<'_> {
    pub(super) fn script(mut self, statements: &[Spanned<Statement>]) -> Result<Bound> {
        let mut request = None;
        for statement in statements {
            if let Some(new) = self.statement(statement)?
                && request.replace(new).is_some()
            {
                return Err(unsupported("a second query in a script", statement.span));
            }
        }
        let Some(request) = request else {
            let span = statements.last().map_or(Span::default(), |last| last.span);
            return Err(Diagnostic::new("there is no query to run", span).with_help("add a SELECT"));
        };
        self.complete_scans();
        Ok(request(self.plan))
    }

    fn statement(&mut self, statement: &Spanned<Statement>) -> Result<Option<Request>> {
        let refuse = |what| Err(unsupported(what, statement.span));
        match &statement.node {
            Statement::Query(query) => {
                let relation = self.result(|binder| binder.query(query))?;
                self.request(relation, Bound::Query)
            }
            Statement::Explain(inner) => {
                Ok(self.statement(inner)?.and(Some(Box::new(Bound::Explain))))
            }
            Statement::Describe(described) => self.describe(described),
            Statement::With(views) => {
                self.definitions.define_views(views);
                Ok(None)
            }
            Statement::Create(create) => self.create(create, statement.span).map(|()| None),
            Statement::Live(_) => refuse("LIVE SELECT"),
            Statement::Drop { .. } => refuse("DROP"),
            Statement::Insert(_) => refuse("INSERT INTO"),
            Statement::Delete { .. } => refuse("DELETE"),
            Statement::Set(_) => refuse("SET"),
            Statement::ShowTables => refuse("SHOW TABLES"),
        }
    }

    fn request(
        &mut self,
        relation: Box<Relation>,
        bound: fn(Plan) -> Bound,
    ) -> Result<Option<Request>> {
        self.output(relation);
        Ok(Some(Box::new(bound)))
    }

    /// Makes `relation` a result of the script.
    fn output(&mut self, mut relation: Box<Relation>) {
        relation.order_by_time();
        let computed = self.compute_columns(&mut relation);
        let named = relation.table.columns.iter().zip(&computed);
        let mut columns: Vec<_> = named
            .map(|(column, id)| OutputColumn {
                name: column.name.clone(),
                column: *id,
                spread: false,
            })
            .collect();
        if let Some(column) = relation
            .table
            .fields
            .as_ref()
            .and_then(|fields| self.late_fields(fields, &computed))
        {
            let mut name = "_rest".to_owned();
            while columns.iter().any(|column| column.name == name) {
                name.push('_');
            }
            columns.push(OutputColumn {
                name,
                column,
                spread: true,
            });
        }
        self.plan.outputs.push(Output {
            target: None,
            autocreate: false,
            node: relation.node,
            columns,
        });
    }

    fn describe(&mut self, described: &Described) -> Result<Option<Request>> {
        let relation = match described {
            Described::Query(query) => self.result(|binder| binder.query(query))?,
            Described::Source(source) => {
                if let Some(declaration) = self.declaration_of(source)? {
                    let id = self.open(&declaration)?;
                    return Ok(Some(Box::new(move |plan| Bound::Describe(plan, id))));
                }
                let mut relation = self.relation(source)?;
                self.list_fields(&mut relation.table, source.span)?;
                relation
            }
        };
        self.request(relation, Bound::DescribeQuery)
    }

    fn create(&mut self, create: &ast::Create, span: Span) -> Result<()> {
        let name = &create.name;
        let definition = match &create.definition {
            ast::Definition::View { columns, query } => Definition::View {
                columns: columns.clone(),
                query: query.clone(),
            },
            ast::Definition::Source(source) => match &source.query {
                Some(query) if source.elements.is_empty() && source.properties.is_empty() => {
                    Definition::View {
                        columns: Vec::new(),
                        query: query.clone(),
                    }
                }
                Some(_) => return Err(unsupported("AS SELECT with columns or options", span)),
                None => Definition::Source(Declaration::read(name, source)?),
            },
            ast::Definition::Type(_) => return Err(unsupported("CREATE TYPE", span)),
            ast::Definition::Window(window) => Definition::Window(window.clone()),
            ast::Definition::Pump(_) => return Err(unsupported("a pump or a CQ", span)),
            ast::Definition::Function(_) => {
                return Err(unsupported("a user-defined function", span));
            }
            ast::Definition::Alert { .. } => return Err(unsupported("CREATE ALERT", span)),
        };
        if !create.or_replace && self.definitions.names().any(|known| known == name.text) {
            let error = Diagnostic::new(format!("`{}` is already defined", name.text), name.span);
            return if create.if_not_exists {
                Ok(())
            } else {
                Err(error.with_help("write CREATE OR REPLACE"))
            };
        }
        self.definitions.define(name, definition);
        Ok(())
    }
}
