//! `CREATE FUNCTION ... RETURN expr`. The body is bound anew in place of each call.

use crate::syntax::too_deep;
use weir_ir::{CastMode, Expr, Literal, MAX_NESTING, Op, Operation, Type};

use super::{Definition, Visible};
use crate::ast::{self, FunctionDefinition, FunctionTrait, Ident};
use crate::bind::Binder;
use crate::bind::block::Block;
use crate::bind::relation::{Column, Relation};
use crate::bind::value::build::{is_null, not};
use crate::bind::value::{Typed, type_named, wrong_count};
use crate::diagnostic::{Diagnostic, Result, Span};

pub struct Inlined {
    parameters: Vec<(String, Type)>,
    returns: Type,
    /// Any NULL argument makes the result NULL.
    is_strict: bool,
    body: ast::Expr,
}

impl Inlined {
    pub fn count(&self) -> usize {
        self.parameters.len()
    }

    pub fn read(name: &Ident, definition: &FunctionDefinition) -> Result<Self> {
        let body = definition.body.clone();
        let body = body.ok_or_else(|| Diagnostic::new("this function has no body", name.span))?;
        let parameter = |parameter: &ast::Parameter| match &parameter.name {
            Some(name) => Ok((name.text.clone(), type_named(&parameter.ty)?)),
            None => Err(Diagnostic::new(
                "this parameter needs a name",
                parameter.ty.span,
            )),
        };
        let parameters = definition
            .parameters
            .iter()
            .map(parameter)
            .collect::<Result<_>>()?;
        let mut function = Self {
            parameters,
            returns: Type::Any,
            is_strict: false,
            body,
        };
        for written in &definition.traits {
            match &written.node {
                FunctionTrait::Returns(ty) => function.returns = type_named(ty)?,
                FunctionTrait::Strict => function.is_strict = true,
                FunctionTrait::Language(language) if language.is("sql") => {}
                _ => {
                    return Err(Diagnostic::new(
                        "this does not go with RETURN",
                        written.span,
                    ));
                }
            }
        }
        Ok(function)
    }
}

impl Binder<'_> {
    /// Finds the faults of a body, whether or not it is called.
    pub(super) fn check_function(&mut self, function: &Inlined, span: Span) -> Result<()> {
        let arguments = vec![Typed::literal(Literal::Null, span); function.parameters.len()];
        self.inline(function, &arguments, self.definitions.visible, span)
            .map(drop)
    }

    /// The call of a function that the script has defined, if there is one of that name.
    pub(in crate::bind) fn call_defined(
        &mut self,
        name: &Ident,
        arguments: &[Typed],
        span: Span,
    ) -> Result<Option<Typed>> {
        let named = self
            .definitions
            .visible()
            .filter(|entry| name.is(&entry.name.text));
        let entries: Vec<_> = named.cloned().collect();
        let functions = entries.iter().filter_map(|entry| match &*entry.definition {
            Definition::Function(function) => Some((function, entry.outer)),
            _ => None,
        });
        let misfits = |function: &Inlined| {
            let pairs = function.parameters.iter().zip(arguments);
            let misfits = pairs
                .filter(|((_, ty), argument)| !ty.admits(argument.expr.ty))
                .count();
            (function.parameters.len() != arguments.len(), misfits)
        };
        match functions.min_by_key(|(function, _)| misfits(function)) {
            None => Ok(None),
            Some((function, outer)) if function.parameters.len() == arguments.len() => {
                self.inline(function, arguments, outer, span).map(Some)
            }
            Some((function, _)) => {
                let names: Vec<_> = function
                    .parameters
                    .iter()
                    .map(|parameter| parameter.0.as_str())
                    .collect();
                Err(wrong_count(
                    &name.text,
                    &format!("{}({})", name.text, names.join(", ")),
                    name.span,
                ))
            }
        }
    }

    fn inline(
        &mut self,
        function: &Inlined,
        arguments: &[Typed],
        outer: Visible,
        span: Span,
    ) -> Result<Typed> {
        let mut scope = Relation::new(Operation::Single);
        let mut present = Vec::new();
        for ((name, ty), argument) in function.parameters.iter().zip(arguments) {
            let value = match argument.expr.ty {
                Type::Null => self.cast(argument.clone(), *ty, CastMode::Strict)?,
                _ => Typed::new(self.coerce(argument.clone(), *ty)?, argument.span),
            };
            if function.is_strict {
                present.push(not(is_null(self.copy(&value)?.expr)));
            }
            scope.table.columns.push(Column::new(name, value));
        }
        let here = std::mem::replace(&mut self.definitions.visible, outer);
        let result = Block::new(self, &mut scope).scalar(&function.body, "a function");
        self.definitions.visible = here;
        let mut result = self.as_type(result?, function.returns, CastMode::Strict)?;
        if function.is_strict {
            let ty = result.expr.ty;
            result.expr = Expr::new(
                Op::Case,
                [
                    Expr::all(present),
                    result.expr,
                    Expr::literal(Literal::Null),
                ],
                ty,
            );
        }
        check_depth(&result.expr, span)?;
        Ok(Typed { span, ..result })
    }
}

/// An argument ends up as deep inside the body as its parameter was.
fn check_depth(expr: &Expr, span: Span) -> Result<()> {
    let mut pending = vec![(expr, 0)];
    while let Some((expr, depth)) = pending.pop() {
        if depth > MAX_NESTING {
            return Err(too_deep(span));
        }
        pending.extend(expr.args.iter().map(|arg| (arg, depth + 1)));
    }
    Ok(())
}
