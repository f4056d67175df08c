//! The user's functions, other than scalars in SQL: their declarations, and calls of scalars.
//!
//! Aggregates and transforms in SQL are inlined. All others become a [`Udx`] in the plan.

mod aggregate;
mod declaration;
mod template;
mod transform;

use std::rc::Rc;
use std::sync::Arc;

use weir_ir::{Body, Expr, Op, Role, Type, Udx};

use super::Binder;
use super::script::{Definition, Visible};
use super::value::{Typed, wrong_count};
use crate::ast::{self, Ident, TypeName};
use crate::diagnostic::{Diagnostic, Result, Span};

/// A function that the host has the code of.
#[derive(Clone, Debug)]
pub struct HostFunction {
    pub name: String,
    pub role: Role,
    /// A transform's are the columns of its cursor, and then its other arguments.
    pub parameters: Vec<Type>,
    /// Only a transform's have names.
    pub results: Vec<(String, Type)>,
    pub strict: bool,
    /// A transform's columns follow those of its cursor.
    pub keeps_input: bool,
}

pub struct Declared {
    /// For a function in SQL, the `body` of this means nothing.
    function: Arc<Udx>,
    /// As written, which a host's are not. Unlike those of `function`, they include cursors.
    parameters: Vec<ast::Parameter>,
    returns: Option<TypeName>,
    /// The names of a transform's results, and how many of them come before `cursor.*`.
    columns: Vec<String>,
    input_at: Option<usize>,
    sql: Option<ast::Expr>,
}

fn is_cursor(parameter: &ast::Parameter) -> bool {
    parameter.ty.name.is("cursor")
}

impl Declared {
    fn count(&self) -> usize {
        self.parameters.len().max(self.function.parameters.len())
    }

    fn check_count(&self, name: &Ident, given: usize) -> Result<()> {
        if given == self.count() {
            return Ok(());
        }
        let spelt = |index: usize| match self.parameters.get(index) {
            Some(it) if is_cursor(it) => "CURSOR(SELECT ...)".into(),
            Some(it) => it.name.as_ref().unwrap_or(&it.ty.name).text.clone(),
            None => self.function.parameters[index].to_string(),
        };
        let usage = Vec::from_iter((0..self.count()).map(spelt)).join(", ");
        Err(wrong_count(
            &name.text,
            &format!("{}({usage})", name.text),
            name.span,
        ))
    }
}

impl Binder<'_> {
    pub(super) fn declare_host_functions(&mut self) {
        for host in &self.settings.functions {
            let (columns, results) = host.results.iter().cloned().unzip();
            let function = Udx {
                id: self.definitions.count(),
                name: host.name.clone(),
                role: host.role,
                parameters: host.parameters.clone(),
                results,
                strict: host.strict,
                body: Body::Host,
            };
            let declared = Declared {
                function: function.into(),
                parameters: Vec::new(),
                returns: None,
                columns,
                input_at: host.keeps_input.then_some(0),
                sql: None,
            };
            let name = word(&host.name, Span::default());
            self.definitions
                .define(&name, Definition::Udx(declared.into()));
        }
    }

    /// What a call with so many arguments means, and the names that preceded its declaration. The
    /// newest function that takes that many wins.
    fn declared_function(&self, name: &Ident, count: usize) -> Option<(Rc<Declared>, Visible)> {
        let named = self
            .definitions
            .visible()
            .filter(|entry| name.is(&entry.name.text));
        let functions = named.filter_map(|entry| match &*entry.definition {
            Definition::Udx(it) => Some((it.count(), Some((it.clone(), entry.outer)))),
            Definition::Function(it) => Some((it.count(), None)),
            _ => None,
        });
        functions.min_by_key(|function| function.0 != count)?.1
    }

    /// The call of a scalar in another language, if `name` is one.
    pub(super) fn call_user(
        &mut self,
        name: &Ident,
        arguments: &[Typed],
        span: Span,
    ) -> Result<Option<Typed>> {
        let Some((declared, _)) = self.declared_function(name, arguments.len()) else {
            return Ok(None);
        };
        let function = &declared.function;
        if function.role != Role::Scalar {
            let help = format!("write FROM TABLE({}(CURSOR(SELECT ...)))", name.text);
            return Err(Diagnostic::new(
                format!("`{}` gives rows, and not a value", name.text),
                name.span,
            )
            .with_help(help));
        }
        declared.check_count(name, arguments.len())?;
        let args = self.user_arguments(function, arguments.to_vec())?;
        let call = Expr::new(Op::User(function.clone()), args, function.results[0]);
        Ok(Some(Typed::new(call, span)))
    }

    fn user_arguments(&self, function: &Udx, arguments: Vec<Typed>) -> Result<Vec<Expr>> {
        let pairs = arguments.into_iter().zip(&function.parameters);
        pairs
            .map(|(argument, ty)| self.coerce(argument, *ty))
            .collect()
    }
}

fn word(text: &str, span: Span) -> Ident {
    Ident {
        text: text.into(),
        quoted: false,
        span,
    }
}
