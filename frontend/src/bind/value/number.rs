//! Number literals.

use weir_ir::{CastMode, Expr, Literal, Op, Type};

use super::Typed;
use crate::diagnostic::{Diagnostic, Result, Span};

impl Typed {
    /// A number token, perhaps with a minus sign before it.
    pub fn number(token: &str, span: Span) -> Result<Self> {
        let token = token.replace('_', "").to_ascii_lowercase();
        let value = match token.split_once("0x") {
            Some((sign, hex)) => i64::from_str_radix(&format!("{sign}{hex}"), 16)
                .ok()
                .map(|value| Self::literal(Literal::Integer(value), span)),
            None => Self::spelt_number(&token, span),
        };
        value.ok_or_else(|| Diagnostic::new("this number is too large", span))
    }

    /// The number that `text` spells in decimal, if it does.
    pub(super) fn spelt_number(text: &str, span: Span) -> Option<Self> {
        let text = text.trim();
        if let Ok(value) = text.parse() {
            return Some(Self::literal(Literal::Integer(value), span));
        }
        let value = text.parse::<f64>().ok().filter(|value| value.is_finite())?;
        let number = Self {
            digits: Some(text.into()),
            ..Self::literal(Literal::double(value), span)
        };
        Some(if text.contains('.') {
            number
        } else {
            number.exact()
        })
    }

    /// A literal with a fraction as a `DECIMAL`, if it fits one. Any other value is unchanged.
    pub(super) fn exact(self) -> Self {
        let Some(digits) = self
            .digits
            .as_deref()
            .filter(|digits| !digits.contains(['e', 'E']))
        else {
            return self;
        };
        let unsigned = digits.trim_start_matches(['-', '+']);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let precision = if unsigned.contains('.') {
            whole.len() + fraction.len()
        } else {
            whole.len().max(Type::MAX_PRECISION.into())
        };
        if precision > Type::MAX_PRECISION.into() {
            return self;
        }
        let ty = Type::Decimal {
            precision: precision as u8,
            scale: fraction.len() as u8,
        };
        let text = Expr::literal(Literal::Text(digits.to_owned()));
        Self::new(Expr::new(Op::Cast(CastMode::Strict), [text], ty), self.span)
    }

    /// This value as an operand beside one of type `other`.
    pub(super) fn beside(self, other: Type) -> Self {
        if matches!(other, Type::Decimal { .. }) {
            self.exact()
        } else {
            self
        }
    }
}

/// Whether a log would hold `text` as a number. It would hold `010` and `+1` as text.
pub fn is_json_number(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let mantissa = unsigned.split(['e', 'E']).next().unwrap_or(unsigned);
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    is_digits(whole)
        && is_digits(fraction)
        && (whole == "0" || !whole.starts_with('0'))
        && text.parse::<f64>().is_ok_and(f64::is_finite)
}
