//! Reads `CREATE FUNCTION` and `CREATE AGGREGATE`.

use std::time::Duration;

use weir_ir::{Body, Role, Udx};

use super::{Declared, is_cursor, template};
use crate::ast::{self, FunctionDefinition, FunctionTrait, Ident, ResultColumn, Setting, TypeName};
use crate::bind::value::type_named;
use crate::bind::{Binder, names};
use crate::diagnostic::{Diagnostic, Result, Span};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The names of 64-bit types in SQL that a C programmer may take for narrower ones.
const NARROW: &[&str] = &[
    "INT", "INTEGER", "SMALLINT", "TINYINT", "SHORT", "INT2", "INT4", "INT16", "INT32", "FLOAT",
    "REAL", "FLOAT4",
];

/// The clauses of a declaration, which come in any order.
#[derive(Default)]
struct Clauses<'a> {
    returns: Option<&'a TypeName>,
    table: Option<&'a [ResultColumn]>,
    language: Option<&'a Ident>,
    code: Option<(&'a [String], Span)>,
    options: &'a [Setting],
    strict: Option<Span>,
}

impl<'a> Clauses<'a> {
    fn of(definition: &'a FunctionDefinition) -> Self {
        let mut clauses = Self::default();
        for written in &definition.traits {
            match &written.node {
                FunctionTrait::Returns(ty) => clauses.returns = Some(ty),
                FunctionTrait::ReturnsTable(columns) => clauses.table = Some(columns),
                FunctionTrait::Language(name) => {
                    clauses.language = Some(name).filter(|it| !it.is("sql"))
                }
                FunctionTrait::As(code) => clauses.code = Some((code, written.span)),
                FunctionTrait::Options(options) => clauses.options = options,
                FunctionTrait::Strict => clauses.strict = Some(written.span),
            }
        }
        clauses
    }

    fn role(&self, definition: &FunctionDefinition, name: &Ident) -> Result<Role> {
        let cursors = definition
            .parameters
            .iter()
            .filter(|it| is_cursor(it))
            .count();
        let gives_rows = cursors > 0 || self.table.is_some();
        let is_sql = definition.body.is_some();
        let fault = match () {
            _ if gives_rows && (definition.aggregate || self.returns.is_some()) => {
                "only a function that RETURNS TABLE takes a CURSOR"
            }
            _ if gives_rows && !is_sql && cursors != 1 => "a transform takes one CURSOR",
            _ if definition.aggregate && definition.parameters.is_empty() => {
                "an aggregate takes at least one argument"
            }
            _ if !is_sql && self.returns.is_none() && self.table.is_none() => {
                "RETURNS must say what this function gives"
            }
            _ if gives_rows => return Ok(Role::Transform),
            _ if definition.aggregate => return Ok(Role::Aggregate),
            _ => return Ok(Role::Scalar),
        };
        Err(Diagnostic::new(fault, name.span))
    }
}

impl Binder<'_> {
    /// `None` for a scalar in SQL.
    pub(in crate::bind) fn declare_udx(
        &mut self,
        name: &Ident,
        definition: &FunctionDefinition,
    ) -> Result<Option<Declared>> {
        let (clauses, sql) = (Clauses::of(definition), &definition.body);
        let role = clauses.role(definition, name)?;
        if sql.is_some() && role == Role::Scalar {
            return Ok(None);
        }
        if let Some(span) = clauses
            .strict
            .filter(|_| role == Role::Aggregate || sql.is_some())
        {
            let error = Diagnostic::new("this function cannot be strict", span);
            return Err(error.with_help("leave rows out with FILTER or WHERE"));
        }
        let values = definition.parameters.iter().filter(|it| !is_cursor(it));
        let written: Vec<_> = values.map(|it| &it.ty).collect();
        let table = clauses.table.unwrap_or_default();
        let columns = table.iter().filter_map(|column| match column {
            ResultColumn::Column(name, ty) => Some((name.text.clone(), ty)),
            ResultColumn::AllOf(_) => None,
        });
        let results = columns
            .clone()
            .map(|column| column.1)
            .chain(clauses.returns);
        let function = Udx {
            id: self.definitions.count(),
            name: name.text.clone(),
            role,
            parameters: written
                .iter()
                .copied()
                .map(type_named)
                .collect::<Result<_>>()?,
            results: results.map(type_named).collect::<Result<_>>()?,
            strict: clauses.strict.is_some(),
            body: match sql {
                Some(body) => {
                    check_sql(role, body, &clauses, &definition.parameters).map(|()| Body::Host)?
                }
                None => self.foreign_body(name, &clauses)?,
            },
        };
        if function.is_plain() {
            written
                .into_iter()
                .chain(clauses.returns)
                .try_for_each(check_width)?;
        }
        Ok(Some(Declared {
            function: function.into(),
            parameters: definition.parameters.clone(),
            returns: clauses.returns.cloned(),
            columns: columns.map(|column| column.0).collect(),
            input_at: input_place(table, &definition.parameters)?,
            sql: sql.clone(),
        }))
    }

    fn foreign_body(&mut self, name: &Ident, clauses: &Clauses<'_>) -> Result<Body> {
        const FORMS: &str = "write RETURN and an expression, LANGUAGE C AS './library.so', 'symbol' or LANGUAGE PROCESS AS 'command'";
        let (Some(language), Some((code, span))) = (clauses.language, clauses.code) else {
            return Err(
                Diagnostic::new(format!("`{}` has no body", name.text), name.span).with_help(FORMS),
            );
        };
        let body = match (language.text.to_lowercase().as_str(), code) {
            ("c", [path, symbol @ ..]) if symbol.len() <= 1 => {
                refuse_options(clauses.options)?;
                let symbol = symbol.first().unwrap_or(&name.text).clone();
                Body::Library {
                    path: path.clone(),
                    symbol,
                }
            }
            ("process", [command]) => Body::Process {
                command: command.clone(),
                timeout: self.timeout(clauses.options)?,
            },
            ("c" | "process", _) => {
                return Err(
                    Diagnostic::new("there are too many strings here", span).with_help(FORMS)
                );
            }
            _ => {
                let error = Diagnostic::new(
                    format!("unknown language `{}`", language.text),
                    language.span,
                );
                return Err(error
                    .with_help("code in any language can run as LANGUAGE PROCESS AS 'command'"));
            }
        };
        if !self.settings.allows_code {
            let error = Diagnostic::new(
                "this query may not load libraries or start processes",
                language.span,
            );
            return Err(error.with_help("the host can allow it, with `allow_code`"));
        }
        Ok(body)
    }

    fn timeout(&mut self, options: &[Setting]) -> Result<Duration> {
        let mut timeout = DEFAULT_TIMEOUT;
        for Setting { key, value } in options {
            if !key.is("timeout") {
                return Err(names::unknown("option", &key.text, key.span, ["timeout"]));
            }
            let missing =
                || Diagnostic::new("a timeout is a length of time, such as '5s'", key.span);
            timeout =
                Duration::from_nanos(self.duration(value.as_ref().ok_or_else(missing)?)? as u64);
        }
        Ok(timeout)
    }
}

fn refuse_options(options: &[Setting]) -> Result<()> {
    options.first().map_or(Ok(()), |option| {
        Err(Diagnostic::new(
            "only a process has options",
            option.key.span,
        ))
    })
}

fn check_sql(
    role: Role,
    body: &ast::Expr,
    clauses: &Clauses<'_>,
    parameters: &[ast::Parameter],
) -> Result<()> {
    refuse_options(clauses.options)?;
    if let Some(span) = clauses
        .language
        .map(|it| it.span)
        .or(clauses.code.map(|it| it.1))
    {
        return Err(Diagnostic::new("this does not go with RETURN", span));
    }
    if let Some(nameless) = parameters.iter().find(|it| it.name.is_none()) {
        return Err(Diagnostic::new(
            "this parameter needs a name",
            nameless.ty.span,
        ));
    }
    match (role, &body.kind) {
        (Role::Transform, ast::ExprKind::Subquery(_)) => Ok(()),
        (Role::Transform, _) => Err(Diagnostic::new(
            "a transform returns a query, in parentheses",
            body.span,
        )),
        _ => template::check(body, parameters),
    }
}

fn check_width(ty: &TypeName) -> Result<()> {
    if !NARROW.iter().any(|name| ty.name.is(name)) {
        return Ok(());
    }
    let error = Diagnostic::new("numbers pass to and from C in 64 bits", ty.span);
    Err(error.with_help("write BIGINT for an int64_t, and DOUBLE for a double"))
}

/// Where `cursor.*` stands among a transform's columns.
fn input_place(columns: &[ResultColumn], parameters: &[ast::Parameter]) -> Result<Option<usize>> {
    let mut place = None;
    for (index, column) in columns.iter().enumerate() {
        let ResultColumn::AllOf(name) = column else {
            continue;
        };
        let cursors = parameters
            .iter()
            .filter(|it| is_cursor(it))
            .flat_map(|it| &it.name);
        if !cursors.clone().any(|cursor| name.is(&cursor.text)) {
            return Err(names::unknown(
                "cursor",
                &name.text,
                name.span,
                cursors.map(|it| it.text.as_str()),
            ));
        }
        if place.replace(index).is_some() {
            return Err(Diagnostic::new(
                "a cursor's columns are listed already",
                name.span,
            ));
        }
    }
    Ok(place)
}
