//! Statements. All are read before any query is bound, since a stream's writers may come last.

mod definitions;
mod function;
mod insert;
mod output;
mod topic;

pub use definitions::{Definition, Definitions, Visible};
pub use insert::Streams;

use super::source::value_of;
use super::{Binder, Bound, Catalog, unsupported};
use crate::ast::{self, Described, Insert, Spanned, Statement};
use crate::diagnostic::{Diagnostic, Result, Span};
use function::Inlined;
use insert::Writer;
use output::Request;

/// What a script asks for.
#[derive(Default)]
struct Agenda<'a> {
    requests: Vec<Request<'a>>,
    described: Option<(&'a Described, Visible)>,
    explains: bool,
    autocreate: bool,
}

impl<'a> Binder<'a> {
    pub(super) fn script(mut self, statements: &'a [Spanned<Statement>]) -> Result<Bound> {
        let mut agenda = Agenda::default();
        self.declare_host_functions();
        for statement in statements {
            self.statement(statement, &mut agenda)?;
        }
        if let Some((described, visible)) = agenda.described {
            self.definitions.visible = visible;
            return self.describe(described);
        }
        if agenda.requests.is_empty() {
            let span = statements.last().map_or(Span::default(), |last| last.span);
            return Err(Diagnostic::new("there is no query to run", span).with_help("add a SELECT"));
        }
        self.outputs(&agenda.requests, agenda.autocreate)?;
        self.complete_scans();
        Ok(if agenda.explains {
            Bound::Explain(self.plan)
        } else {
            Bound::Query(self.plan)
        })
    }

    fn statement(
        &mut self,
        statement: &'a Spanned<Statement>,
        agenda: &mut Agenda<'a>,
    ) -> Result<()> {
        let (span, visible) = (statement.span, self.definitions.visible);
        match &statement.node {
            Statement::Query(query) | Statement::Live(query) => {
                let is_live = matches!(statement.node, Statement::Live(_));
                agenda.requests.push(Request::Query {
                    query,
                    visible,
                    is_live,
                });
            }
            Statement::Insert(insert) => self.insert(insert, agenda),
            Statement::Create(create) => self.create(create, agenda, span)?,
            Statement::With(views) => self.definitions.define_views(views),
            Statement::Drop { name, if_exists } => {
                if !if_exists
                    && !self
                        .definitions
                        .visible()
                        .any(|entry| name.is(&entry.name.text))
                {
                    return Err(Diagnostic::new(
                        format!("`{}` is not defined", name.text),
                        name.span,
                    )
                    .with_help("write DROP ... IF EXISTS"));
                }
                self.definitions.define(name, Definition::Nothing);
            }
            Statement::Set(setting) => set(setting, agenda, self.catalog)?,
            Statement::Explain(inner) => {
                agenda.explains = true;
                self.statement(inner, agenda)?;
            }
            Statement::Describe(described) if agenda.described.is_none() => {
                agenda.described = Some((described, visible))
            }
            Statement::Describe(_) => return Err(describe_alone(span)),
            Statement::Delete { .. } => {
                return Err(Diagnostic::new("a script cannot delete from its input", span)
                    .with_help("leave the rows out with WHERE, or give a keyed table a row whose `_op` is 'remove'"));
            }
            Statement::ShowTables => {
                return Err(Diagnostic::new("only a server has tables to show", span));
            }
        }
        match agenda
            .requests
            .iter()
            .any(|request| matches!(request, Request::Query { .. }))
        {
            true if agenda.described.is_some() => Err(describe_alone(span)),
            _ => Ok(()),
        }
    }

    /// Takes in what a statement defines, and passes over anything that it would run.
    pub(super) fn define(&mut self, statement: &'a Spanned<Statement>) -> Result<()> {
        let defines = match &statement.node {
            Statement::Create(create) => !matches!(
                create.definition,
                ast::Definition::Pump(_) | ast::Definition::Alert { .. }
            ),
            other => matches!(
                other,
                Statement::With(_) | Statement::Drop { .. } | Statement::Set(_)
            ),
        };
        match defines {
            true => self.statement(statement, &mut Agenda::default()),
            false => Ok(()),
        }
    }

    fn insert(&mut self, insert: &'a Insert, agenda: &mut Agenda<'a>) {
        if !self.streams.is_written(&insert.target.text) {
            agenda.requests.push(Request::Target(&insert.target));
        }
        self.streams.writers.push(Writer {
            insert,
            visible: self.definitions.visible,
        });
    }

    fn describe(mut self, described: &Described) -> Result<Bound> {
        let relation = match described {
            Described::Query(query) => self.result(|binder| binder.query(query))?,
            Described::Source(source) => {
                if let Some(declaration) = self.declaration_of(source)? {
                    let id = self.open(&declaration)?;
                    let time = declaration
                        .time
                        .map(|time| time.0)
                        .or(self.settings.time.clone());
                    return Ok(Bound::Describe(self.plan, id, time));
                }
                let mut relation = self.relation(source)?;
                self.list_fields(&mut relation.table, source.span)?;
                relation
            }
        };
        let output = self.output(relation);
        self.plan.outputs.push(output);
        self.complete_scans();
        Ok(Bound::DescribeQuery(self.plan))
    }

    fn create(
        &mut self,
        create: &'a ast::Create,
        agenda: &mut Agenda<'a>,
        span: Span,
    ) -> Result<()> {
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
                Some(_) => {
                    return Err(unsupported("AS SELECT with columns or options", span)
                        .with_help("declare it first, and fill it with INSERT INTO"));
                }
                None => Definition::Source(self.declare(name, source)?.into()),
            },
            ast::Definition::Window(window) => Definition::Window(window.clone()),
            ast::Definition::Type(elements) => Definition::Type(elements.clone()),
            ast::Definition::Function(written)
                if let Some(it) = self.declare_udx(name, written)? =>
            {
                Definition::Udx(it.into())
            }
            ast::Definition::Function(written) => {
                let function = Inlined::read(name, written)?;
                self.check_function(&function, name.span)?;
                Definition::Function(function)
            }
            ast::Definition::Pump(insert) => {
                self.insert(insert, agenda);
                return Ok(());
            }
            ast::Definition::Alert { .. } => {
                return Err(Diagnostic::new("only a server has alerts", span).with_help(
                    "give the script to `weir serve`, or run the SELECT alone to try it",
                ));
            }
        };
        let is_relation = definition.is_for_from();
        if is_relation
            && !create.or_replace
            && self
                .definitions
                .get(name)
                .is_ok_and(|known| known.is_some_and(|known| known.name.text == name.text))
        {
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

/// Settings with dots in their names are for Kafka's clients.
fn set(setting: &ast::Setting, agenda: &mut Agenda<'_>, catalog: &mut dyn Catalog) -> Result<()> {
    let key = setting.key.text.to_lowercase();
    match key.as_str() {
        "autocreate" | "defaults.topic.autocreate" => {
            let (value, span) = value_of(setting)?;
            agenda.autocreate = value
                .to_lowercase()
                .parse()
                .map_err(|_| Diagnostic::new("this is either true or false", span))?;
        }
        "schema" | "path" => {}
        _ if key.contains('.') => catalog.set(&key, &value_of(setting)?.0),
        _ => {
            let help = if key.starts_with("time") {
                "the time zone is set with --timezone"
            } else {
                "the one setting is autocreate"
            };
            return Err(
                Diagnostic::new(format!("unknown setting `{key}`"), setting.key.span)
                    .with_help(help),
            );
        }
    }
    Ok(())
}

fn describe_alone(span: Span) -> Diagnostic {
    Diagnostic::new("a script with DESCRIBE can print nothing else", span)
}
