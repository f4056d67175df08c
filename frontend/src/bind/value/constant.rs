//! Values that shape a plan, and so must be known when it is made: lengths and counts.

use weir_ir::{Arithmetic, Expr, Interval, Literal, Op, Operation, Type};

use super::Typed;
use crate::ast;
use crate::bind::Binder;
use crate::bind::block::Block;
use crate::bind::relation::Relation;
use crate::diagnostic::{Diagnostic, Result, Span};

impl Binder<'_> {
    /// An expression that reads no row. Its parameters are replaced by their values.
    pub(in crate::bind) fn constant(&mut self, expr: &ast::Expr) -> Result<Typed> {
        let mut nothing = Relation::new(Operation::Single);
        let mut block = Block::new(self, &mut nothing);
        block.fixes_parameters = true;
        block.scalar(expr, "a constant")
    }

    /// The text of `$name`, where the plan depends on it.
    pub(in crate::bind) fn parameter(&self, name: &str, span: Span) -> Result<&str> {
        let given = self
            .settings
            .parameters
            .iter()
            .rfind(|given| given.0 == name);
        given.map(|given| given.1.as_str()).ok_or_else(|| {
            Diagnostic::new(format!("`${name}` has no value"), span)
                .with_help(format!("add --param {name}=VALUE"))
        })
    }

    pub(in crate::bind) fn fixed_parameter(&self, name: &str, span: Span) -> Result<Typed> {
        let text = self.parameter(name, span)?;
        Ok(Typed::spelt_number(text, span).unwrap_or_else(|| Typed::text(text, span)))
    }

    pub(in crate::bind) fn row_count(&mut self, count: &ast::Expr) -> Result<u64> {
        let value = self.constant(count)?;
        let whole = integer_of(&value.expr).and_then(|count| count.try_into().ok());
        whole.ok_or_else(|| {
            Diagnostic::new(
                "a number of rows must be a whole number, 0 or more",
                count.span,
            )
        })
    }

    /// A length of time in nanoseconds, which may be zero.
    pub(in crate::bind) fn length(&self, length: Typed) -> Result<i64> {
        let span = length.span;
        match nanos_of(&self.coerce(length, Type::Interval)?) {
            Some(nanos @ 0..) => Ok(nanos),
            Some(_) => Err(Diagnostic::new("a length of time cannot be negative", span)),
            None => Err(Diagnostic::new("this must be a fixed length of time", span)
                .with_help("write it in weeks or a shorter unit, as in INTERVAL '30' DAY")),
        }
    }

    pub(in crate::bind) fn positive_length(&self, length: Typed) -> Result<i64> {
        let span = length.span;
        match self.length(length)? {
            0 => Err(Diagnostic::new(
                "a length of time must be more than zero here",
                span,
            )),
            nanos => Ok(nanos),
        }
    }

    /// A written length of time that is more than zero.
    pub(in crate::bind) fn duration(&mut self, written: &ast::Expr) -> Result<i64> {
        let length = self.constant(written)?;
        self.positive_length(length)
    }
}

/// The value of an integer that is made of literals.
fn integer_of(expr: &Expr) -> Option<i64> {
    evaluate(expr).filter(|_| expr.ty.is_numeric())
}

/// The length of an interval that is made of literals, and has no months.
pub fn nanos_of(expr: &Expr) -> Option<i64> {
    evaluate(expr).filter(|_| expr.ty == Type::Interval)
}

fn evaluate(expr: &Expr) -> Option<i64> {
    match (&expr.op, expr.args.as_slice()) {
        (
            Op::Literal(
                Literal::Integer(value)
                | Literal::Interval(Interval {
                    months: 0,
                    nanos: value,
                }),
            ),
            _,
        ) => Some(*value),
        (Op::Arithmetic(Arithmetic::Add), [a, b]) => evaluate(a)?.checked_add(evaluate(b)?),
        (Op::Arithmetic(Arithmetic::Subtract), [a, b]) => evaluate(a)?.checked_sub(evaluate(b)?),
        (Op::Arithmetic(Arithmetic::Multiply), [a, b]) => evaluate(a)?.checked_mul(evaluate(b)?),
        _ => None,
    }
}
