//! `+`, `-`, `*`, `/` and `%`, over numbers, times and, for `+`, text.

use weir_ir::{Arithmetic, Expr, Function, Guess, Interval, Literal, Op, Type};

use super::Typed;
use super::convert::{in_words, is_loose};
use crate::bind::Binder;
use crate::diagnostic::{Diagnostic, Result, Span};

impl Binder<'_> {
    pub(super) fn arithmetic(
        &self,
        op: Arithmetic,
        left: Typed,
        right: Typed,
        span: Span,
    ) -> Result<Typed> {
        if op == Arithmetic::Add && (joins_text(&left, &right) || joins_text(&right, &left)) {
            return self.call(Function::Append, vec![left, right], span);
        }
        let (left, right) = (as_number_if_spelt(left), as_number_if_spelt(right));
        let (a, b) = (left.ty(), right.ty());
        let (left, right) = (left.beside(b), right.beside(a));
        let (lefts, rights) = (self.readings(&left), self.readings(&right));
        let mut pairs = lefts
            .iter()
            .flat_map(|a| rights.iter().map(move |b| (*a, *b)));
        let Some((a, b)) = pairs.find(|(a, b)| op.result(*a, *b).is_some()) else {
            return Err(no_such_operation(op, &left, &right, span));
        };
        let (left, right) = (self.coerce(left, a)?, self.coerce(right, b)?);
        let ty = op.result(left.ty, right.ty).unwrap_or(Type::Null);
        Ok(Typed::new(
            Expr::new(Op::Arithmetic(op), [left, right], ty),
            span,
        ))
    }

    pub(super) fn negate(&self, value: Typed, span: Span) -> Result<Typed> {
        let integer = |value| Typed::literal(Literal::Integer(value), span);
        match value.expr.as_literal() {
            Some(&Literal::Interval(Interval { months, nanos }))
                if months != i32::MIN && nanos != i64::MIN =>
            {
                Ok(Typed::literal(
                    Literal::Interval(Interval {
                        months: -months,
                        nanos: -nanos,
                    }),
                    span,
                ))
            }
            _ if value.ty() == Type::Interval => {
                self.arithmetic(Arithmetic::Multiply, value, integer(-1), span)
            }
            _ => {
                let value = Typed::new(self.coerce(value, Type::Number)?, span);
                self.arithmetic(Arithmetic::Subtract, integer(0), value, span)
            }
        }
    }

    /// The types that an operand could be taken as, likeliest first.
    fn readings(&self, operand: &Typed) -> Vec<Type> {
        use Type::{BigInt, Date, Interval, Number, Timestamp};
        if operand.as_text().is_some() {
            let reads_as = |ty: &Type| self.coerce(operand.clone(), *ty).is_ok();
            return [Interval, Timestamp].into_iter().filter(reads_as).collect();
        }
        match operand.ty() {
            Type::Any if operand.guess == Guess::Timestamp => vec![Timestamp],
            // An epoch number can be a time, but a bare number is never a length of it.
            Type::Any if operand.guess == Guess::Number => vec![Number, BigInt, Timestamp],
            Type::Any if matches!(operand.expr.op, Op::Parameter(_)) => {
                vec![Number, Interval, Timestamp]
            }
            ty if is_loose(ty) => vec![Number, Timestamp, Interval],
            Date => vec![Date, Timestamp],
            Number => vec![Number, BigInt],
            ty => vec![ty],
        }
    }
}

/// Whether `operand + other` joins text on account of `operand`.
fn joins_text(operand: &Typed, other: &Typed) -> bool {
    let other_is_time = other.guess == Guess::Timestamp || other.ty() == Type::Interval;
    match operand.as_text() {
        Some(text) if other.guess == Guess::Number => {
            Typed::spelt_number(text, operand.span).is_none()
        }
        Some(text) if other_is_time => {
            other.ty() != Type::Interval && super::interval::parse(text).is_none()
        }
        _ => operand.guess == Guess::Text && other.ty() != Type::Interval,
    }
}

fn as_number_if_spelt(operand: Typed) -> Typed {
    operand
        .as_text()
        .and_then(|text| Typed::spelt_number(text, operand.span))
        .unwrap_or(operand)
}

fn no_such_operation(op: Arithmetic, left: &Typed, right: &Typed, span: Span) -> Diagnostic {
    let describe = |operand: &Typed| match (operand.ty(), operand.guess) {
        (Type::Any, Guess::Timestamp) => in_words(Type::Timestamp),
        (Type::Any, Guess::Number) => in_words(Type::Number),
        (Type::Varchar, _) => "text".to_owned(),
        (ty, _) => in_words(ty),
    };
    let message = format!(
        "`{}` does not work on {} and {}",
        op.symbol(),
        describe(left),
        describe(right)
    );
    let error = Diagnostic::new(message, span);
    let either = |guess| left.guess == guess || right.guess == guess;
    if either(Guess::Boolean) {
        error.with_help("CAST(... AS BIGINT) gives 1 for true and 0 for false")
    } else if either(Guess::Timestamp) && either(Guess::Number) {
        error.with_help("give the number a unit, as in INTERVAL 5 MINUTE or seconds(n)")
    } else {
        error
    }
}
