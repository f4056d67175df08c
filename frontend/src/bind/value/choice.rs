//! Expressions that choose among values, and the common type of those values.

use weir_ir::{Comparison, Expr, Guess, Literal, Op, Type};

use super::Typed;
use super::convert::in_words;
use crate::bind::Binder;
use crate::diagnostic::{Diagnostic, Result, Span};

/// Values converted to one type.
pub struct Unified {
    pub values: Vec<Expr>,
    pub ty: Type,
    guess: Guess,
}

impl Unified {
    /// `op` over the values.
    pub fn into_typed(self, op: Op, span: Span) -> Typed {
        Typed::like(Expr::new(op, self.values, self.ty), self.guess, span)
    }
}

impl Binder<'_> {
    /// `results` has one more value than `tests` if there is an `ELSE`.
    pub(in crate::bind) fn case(
        &mut self,
        operand: Option<&Typed>,
        tests: Vec<Typed>,
        mut results: Vec<Typed>,
        span: Span,
    ) -> Result<Typed> {
        results.resize(tests.len() + 1, Typed::literal(Literal::Null, span));
        let mut unified = self.unify(results)?;
        let mut results = std::mem::take(&mut unified.values).into_iter();
        for mut test in tests {
            if let Some(operand) = operand {
                let (operand, place) = (self.copy(operand)?, test.span);
                test = self.compare(Comparison::Equal, operand, test, place)?;
            }
            unified.values.push(self.condition(test)?);
            unified.values.extend(results.next());
        }
        unified.values.extend(results);
        Ok(unified.into_typed(Op::Case, span))
    }

    pub(in crate::bind) fn coalesce(&self, values: Vec<Typed>, span: Span) -> Result<Typed> {
        Ok(self.unify(values)?.into_typed(Op::Coalesce, span))
    }

    pub(super) fn null_if(&mut self, value: Typed, other: Typed, span: Span) -> Result<Typed> {
        let results = vec![Typed::literal(Literal::Null, span), self.copy(&value)?];
        let equal = self.compare(Comparison::Equal, value, other, span)?;
        self.case(None, vec![equal], results, span)
    }

    /// `values`, each with the type and the guess that suit them all.
    pub(in crate::bind) fn alike(&self, values: Vec<Typed>) -> Result<Vec<Typed>> {
        let spans: Vec<_> = values.iter().map(|value| value.span).collect();
        let Unified { values, ty, guess } = self.unify(values)?;
        let widen = |value: Expr| {
            if value.ty == ty {
                value
            } else {
                Expr::new(Op::Coalesce, [value], ty)
            }
        };
        Ok(values
            .into_iter()
            .zip(spans)
            .map(|(value, span)| Typed::like(widen(value), guess, span))
            .collect())
    }

    pub(super) fn unify(&self, values: Vec<Typed>) -> Result<Unified> {
        let decimal = values
            .iter()
            .map(Typed::ty)
            .find(|ty| matches!(ty, Type::Decimal { .. }));
        let values: Vec<_> = values
            .into_iter()
            .map(|value| value.beside(decimal.unwrap_or(Type::Null)))
            .collect();
        let ty = common_type(&values)?;
        let mut guesses = values
            .iter()
            .map(|value| value.guess)
            .filter(|guess| *guess != Guess::Unknown);
        let guess = guesses
            .next()
            .filter(|first| guesses.all(|guess| guess == *first))
            .unwrap_or(Guess::Unknown);
        let values = values
            .into_iter()
            .map(|value| self.coerce(value, ty))
            .collect::<Result<_>>()?;
        Ok(Unified { values, ty, guess })
    }
}

/// Text literals take the type of the other values.
fn common_type(values: &[Typed]) -> Result<Type> {
    let has_timestamp = values.iter().any(|value| value.ty() == Type::Timestamp);
    let type_of = |value: &Typed| {
        if has_timestamp && value.is_inferred(Guess::Timestamp) {
            Type::Timestamp
        } else {
            value.ty()
        }
    };
    if values.iter().any(|value| type_of(value) == Type::Any) {
        return Ok(Type::Any);
    }
    let mut common = Type::Null;
    for value in values.iter().filter(|value| value.as_text().is_none()) {
        common = wider(common, type_of(value)).ok_or_else(|| {
            let message = format!(
                "this is {}, but the value before it is {}",
                in_words(value.ty()),
                in_words(common)
            );
            Diagnostic::new(message, value.span).with_help("CAST them to one type")
        })?;
    }
    let has_literal = values.iter().any(|value| value.as_text().is_some());
    Ok(if common == Type::Null && has_literal {
        Type::Varchar
    } else {
        common
    })
}

fn wider(a: Type, b: Type) -> Option<Type> {
    let scale = |ty| {
        if let Type::Decimal { scale, .. } = ty {
            scale
        } else {
            0
        }
    };
    match (a, b) {
        _ if a.admits(b) => Some(a),
        _ if b.admits(a) => Some(b),
        (Type::Date, Type::Timestamp) | (Type::Timestamp, Type::Date) => Some(Type::Timestamp),
        (Type::Json, Type::Varchar) | (Type::Varchar, Type::Json) => Some(Type::Varchar),
        _ if !a.is_numeric() || !b.is_numeric() => None,
        (Type::Double, _) | (_, Type::Double) => Some(Type::Double),
        _ => Some(Type::Decimal {
            precision: Type::MAX_PRECISION,
            scale: scale(a).max(scale(b)),
        }),
    }
}
