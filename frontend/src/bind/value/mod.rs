//! The typing rules: how bound operands combine, and which conversions that takes.

mod arithmetic;
pub mod build;
mod call;
mod choice;
mod compare;
mod constant;
mod convert;
mod interval;
mod number;
mod operator;
mod shorthand;
mod type_name;

use weir_ir::{Expr, Function, Guess, Literal, Op, Type};

pub use call::{function_names, wrong_count};
pub use constant::nanos_of;
pub use interval::check_positive;
pub use type_name::type_named;

use super::Binder;
use crate::diagnostic::{Result, Span};

/// A bound expression, with what the binder knows of it beyond its type.
#[derive(Clone)]
pub struct Typed {
    pub expr: Expr,
    /// What its values are likely to be. For any type but `Any`, that follows from the type.
    pub guess: Guess,
    pub span: Span,
    /// The spelling of a literal with a fraction, which is exact when it meets a `DECIMAL`.
    pub digits: Option<Box<str>>,
}

impl Typed {
    pub fn new(expr: Expr, span: Span) -> Self {
        let guess = match expr.ty {
            Type::Boolean => Guess::Boolean,
            Type::Varchar => Guess::Text,
            Type::Timestamp | Type::Date => Guess::Timestamp,
            ty if ty.is_numeric() => Guess::Number,
            _ => Guess::Unknown,
        };
        Self::guessed(expr, guess, span)
    }

    pub fn guessed(expr: Expr, guess: Guess, span: Span) -> Self {
        Self {
            expr,
            guess,
            span,
            digits: None,
        }
    }

    /// A value that is taken from others, whose guess it has if it is inferred.
    pub fn like(expr: Expr, guess: Guess, span: Span) -> Self {
        match expr.ty {
            Type::Any => Self::guessed(expr, guess, span),
            _ => Self::new(expr, span),
        }
    }

    pub fn literal(literal: Literal, span: Span) -> Self {
        Self::new(Expr::literal(literal), span)
    }

    pub fn text(text: &str, span: Span) -> Self {
        Self::literal(Literal::Text(text.to_owned()), span)
    }

    fn boolean(op: Op, args: impl Into<Vec<Expr>>, span: Span) -> Self {
        Self::new(Expr::new(op, args, Type::Boolean), span)
    }

    fn ty(&self) -> Type {
        self.expr.ty
    }

    fn as_text(&self) -> Option<&str> {
        match self.expr.as_literal()? {
            Literal::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self.expr.as_literal()? {
            Literal::Integer(value) => Some(*value as f64),
            Literal::Double(bits) => Some(f64::from_bits(*bits)),
            _ => None,
        }
    }

    /// Whether this is an inferred value that is likely to be a `guess`.
    fn is_inferred(&self, guess: Guess) -> bool {
        self.ty() == Type::Any && self.guess == guess
    }

    /// This value, fit to be put in order: in a column of numbers, `"10"` comes after `"9"`.
    pub fn orderable(self) -> Self {
        if !self.is_inferred(Guess::Number) || self.expr.op == Op::Call(Function::InferNumber) {
            return self;
        }
        let number = Expr::new(Op::Call(Function::InferNumber), [self.expr], Type::Any);
        Self::guessed(number, Guess::Number, self.span)
    }
}

impl Binder<'_> {
    /// A second use of `value`, which counts against the size of the query.
    pub(super) fn copy(&mut self, value: &Typed) -> Result<Typed> {
        self.spend(value.expr.walk().count() - 1, value.span)?;
        Ok(value.clone())
    }
}
