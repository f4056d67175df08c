//! Conversions: those that a query writes, and those that the use of a value implies.

use weir_ir::{CastMode, Expr, Literal, Op, Type};

use super::Typed;
use crate::bind::Binder;
use crate::diagnostic::{Diagnostic, Result};

/// Whether a value of this type may turn out to spell a value of any other.
pub fn is_loose(ty: Type) -> bool {
    matches!(ty, Type::Any | Type::Varchar | Type::Json)
}

/// How a value of type `from` is converted when a `to` is needed, if it can be.
pub fn implied_cast(from: Type, to: Type) -> Option<CastMode> {
    match (from, to) {
        _ if is_loose(from) || to == Type::Varchar => Some(CastMode::ByUse),
        _ if from.is_numeric() && to.is_numeric() => Some(CastMode::Strict),
        (Type::Date, Type::Timestamp) | (Type::Timestamp, Type::Date) => Some(CastMode::Strict),
        _ => None,
    }
}

/// A type as a user knows it, with its article.
pub fn in_words(ty: Type) -> String {
    match ty {
        Type::Any => "an inferred value".to_owned(),
        Type::Number => "a number".to_owned(),
        Type::Null | Type::Json => ty.to_string(),
        Type::Interval => format!("an {ty}"),
        _ => format!("a {ty}"),
    }
}

impl Binder<'_> {
    /// `CAST`.
    pub(in crate::bind) fn cast(&self, value: Typed, to: Type, mode: CastMode) -> Result<Typed> {
        let (from, span) = (value.ty(), value.span);
        let is_counted = |ty: Type| ty.is_numeric() || ty == Type::Boolean;
        let is_possible = implied_cast(from, to).is_some()
            || matches!(to, Type::Json)
            || is_counted(from) && is_counted(to)
            || from.is_numeric() && to == Type::Timestamp;
        let expr = match value.as_text() {
            _ if from == Type::Null => Expr::new(Op::Literal(Literal::Null), [], to),
            _ if to.admits(from) => value.expr,
            Some(text) if mode == CastMode::Strict => self.read_literal(text, to, &value)?,
            _ if is_possible => value.beside(to).expr.cast(to, mode),
            _ => {
                return Err(Diagnostic::new(
                    format!("{} cannot be cast to {to}", in_words(from)),
                    span,
                ));
            }
        };
        Ok(Typed::new(expr, span))
    }

    /// `value`, where an operation needs a `to`.
    pub(in crate::bind) fn coerce(&self, value: Typed, to: Type) -> Result<Expr> {
        let from = value.ty();
        if to.admits(from) {
            return Ok(value.expr);
        }
        if let Some(text) = value.as_text() {
            return self.read_literal(text, to, &value);
        }
        match (value.as_number(), implied_cast(from, to)) {
            (Some(number), _) if to == Type::Double => Ok(Expr::literal(Literal::double(number))),
            (_, Some(mode)) => Ok(value.beside(to).expr.cast(to, mode)),
            (_, None) => Err(mismatch(&value, to)),
        }
    }

    pub(in crate::bind) fn condition(&self, value: Typed) -> Result<Expr> {
        self.coerce(value, Type::Boolean)
    }

    /// The `to` that the literal `value` spells as `text`.
    fn read_literal(&self, text: &str, to: Type, value: &Typed) -> Result<Expr> {
        let direct = match to {
            Type::Interval => super::interval::parse(text)
                .map(|interval| Expr::literal(Literal::Interval(interval))),
            _ => Typed::spelt_number(text, value.span)
                .map(|number| number.expr)
                .filter(|number| to.admits(number.ty)),
        };
        if let Some(direct) = direct {
            return Ok(direct);
        }
        self.catalog.check_literal(text, to).map_err(|reason| {
            let error = Diagnostic::new(format!("'{text}' is not {}", in_words(to)), value.span);
            if error.message.eq_ignore_ascii_case(&reason) {
                error
            } else {
                error.with_help(reason)
            }
        })?;
        Ok(value.expr.clone().cast(to, CastMode::Strict))
    }
}

fn mismatch(value: &Typed, to: Type) -> Diagnostic {
    let from = value.ty();
    let error = Diagnostic::new(
        format!("expected {}, found {}", in_words(to), in_words(from)),
        value.span,
    );
    match (from, to) {
        (Type::Boolean, _) if to.is_numeric() => {
            error.with_help("CAST(... AS BIGINT) gives 1 for true and 0 for false")
        }
        (Type::Timestamp | Type::Interval, _) if to.is_numeric() => {
            error.with_help("EXTRACT(EPOCH FROM ...) gives seconds")
        }
        (_, Type::Boolean) => error.with_help("compare it with something"),
        (_, Type::Timestamp) if from.is_numeric() => {
            error.with_help("CAST(... AS TIMESTAMP) reads a number as a time since 1970")
        }
        (_, Type::Interval) => {
            error.with_help("give it a unit, as in INTERVAL 5 MINUTE or seconds(n)")
        }
        _ => error,
    }
}
