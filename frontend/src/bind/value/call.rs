//! Calls of the scalar functions in the table: chooses an overload and converts the arguments.

use weir_ir::{Definition, Expr, Function, Guess, Op, Parameter, Returns, Type};

use super::convert::{implied_cast, is_loose};
use super::interval::{check_positive, unit_named};
use super::{Typed, shorthand};
use crate::ast::Ident;
use crate::bind::block::{ANALYTICS, aggregate_names};
use crate::bind::{Binder, names};
use crate::diagnostic::{Diagnostic, Result, Span, one_of};

impl Binder<'_> {
    pub(in crate::bind) fn call_named(
        &mut self,
        written: &Ident,
        arguments: Vec<Typed>,
        span: Span,
    ) -> Result<Typed> {
        if let Some(value) = self.call_user(written, &arguments, span)? {
            return Ok(value);
        }
        if let Some(value) = self.call_defined(written, &arguments, span)? {
            return Ok(value);
        }
        let name = written.text.to_lowercase();
        if let Some(shorthand) = shorthand::named(&name) {
            return self.shorthand(shorthand, arguments, span);
        }
        match best_overload(&name, &arguments) {
            Some(function) => self.call(function, arguments, span),
            None => Err(no_such_function(&name, written)),
        }
    }

    /// `arguments` are as many as `function` takes.
    pub(super) fn call(
        &self,
        function: Function,
        mut arguments: Vec<Typed>,
        span: Span,
    ) -> Result<Typed> {
        let definition = function.definition();
        if definition.returns == Returns::Common {
            if matches!(function, Function::Greatest | Function::Least) {
                arguments = arguments.into_iter().map(Typed::orderable).collect();
            }
            return Ok(self.unify(arguments)?.into_typed(Op::Call(function), span));
        }
        let first = arguments.first().map(|first| (first.guess, first.span));
        let parameters = (0..).map_while(|index| definition.parameter(index));
        let args = arguments
            .into_iter()
            .zip(parameters)
            .map(|(argument, parameter)| self.argument(argument, parameter));
        let args: Vec<_> = args.collect::<Result<_>>()?;
        let (guess, first_span) = first.unwrap_or((Guess::Unknown, span));
        if function == Function::TimeBucket {
            check_positive(&args[0], first_span)?;
        }
        Ok(
            match (definition.returns, args.first().map(|first| first.ty)) {
                (Returns::Type(ty), _) => Typed::new(Expr::new(Op::Call(function), args, ty), span),
                (_, Some(Type::Any)) => {
                    Typed::guessed(Expr::new(Op::Call(function), args, Type::Any), guess, span)
                }
                (_, ty) => Typed::new(
                    Expr::new(Op::Call(function), args, ty.unwrap_or(Type::Null)),
                    span,
                ),
            },
        )
    }

    pub(in crate::bind) fn argument(&self, argument: Typed, parameter: Parameter) -> Result<Expr> {
        let has_syntax = parameter.ty() == Type::Varchar && parameter != Parameter::Text;
        if let Some(text) = argument.as_text().filter(|_| has_syntax) {
            // One spelling for each unit, so that equal windows are equal expressions.
            let unit = unit_named(text).filter(|_| parameter == Parameter::Unit);
            let text = unit.map_or(text, |(name, _)| name);
            self.catalog
                .check_argument(text, parameter)
                .map_err(|reason| Diagnostic::new(reason, argument.span))?;
            return Ok(Typed::text(text, argument.span).expr);
        }
        self.coerce(argument, parameter.ty())
    }
}

/// Of the functions called `name` that take so many arguments, the one that fits them best.
pub fn best_overload(name: &str, arguments: &[Typed]) -> Option<Function> {
    let cost = |function: &Function| -> u32 {
        let parameters = (0..).map_while(|index| function.definition().parameter(index));
        arguments
            .iter()
            .zip(parameters)
            .map(|(argument, parameter)| conversion_cost(argument, parameter.ty()))
            .sum()
    };
    Function::named(name)
        .filter(|function| function.definition().accepts_count(arguments.len()))
        .min_by_key(cost)
}

fn conversion_cost(argument: &Typed, to: Type) -> u32 {
    let from = argument.ty();
    let as_guessed = match argument.guess {
        Guess::Number => to.is_numeric(),
        Guess::Text => to == Type::Varchar,
        Guess::Timestamp => to == Type::Timestamp,
        Guess::Boolean => to == Type::Boolean,
        _ => false,
    };
    match implied_cast(from, to) {
        _ if from == to && to != Type::Any => 0,
        _ if as_guessed && to != Type::BigInt => 1,
        _ if to.admits(from) || as_guessed => 2,
        Some(_) if is_loose(from) || to != Type::Varchar => 3,
        Some(_) => 4,
        None => 100,
    }
}

fn no_such_function(name: &str, written: &Ident) -> Diagnostic {
    let usages: Vec<_> = Function::named(name)
        .map(|function| usage(name, function.definition()))
        .collect();
    if !usages.is_empty() {
        return wrong_count(name, &one_of(&usages), written.span);
    }
    if ANALYTICS.iter().any(|analytic| analytic.0 == name) {
        return Diagnostic::new(
            format!("{} needs OVER (...)", name.to_uppercase()),
            written.span,
        );
    }
    names::unknown("function", &written.text, written.span, function_names())
}

/// The name of each built-in function, in lower case.
pub fn function_names<'a>() -> impl Iterator<Item = &'a str> {
    let scalars = Function::public().flat_map(|it| it.definition().names.iter().copied());
    let names = (aggregate_names().chain(scalars).chain(shorthand::names()))
        .chain(ANALYTICS.iter().map(|it| it.0))
        .chain(["tumble", "hop", "cumulate", "session", "sliding"])
        .chain(["proctime", "unnest"]);
    names.map(|name| -> &'a str { name })
}

pub fn wrong_count(name: &str, usage: &str, span: Span) -> Diagnostic {
    Diagnostic::new(format!("wrong number of arguments for `{name}`"), span)
        .with_help(format!("write {usage}"))
}

/// `substring(text, start, [length])`.
fn usage(name: &str, definition: &Definition) -> String {
    let required = definition.parameters.len() - definition.optional;
    let show = |(index, (parameter, _)): (usize, &(&str, Parameter))| {
        if index < required {
            (*parameter).to_owned()
        } else {
            format!("[{parameter}]")
        }
    };
    let mut parameters: Vec<_> = definition.parameters.iter().enumerate().map(show).collect();
    parameters.extend(definition.variadic.then(|| "...".to_owned()));
    format!("{name}({})", parameters.join(", "))
}
