//! Each operator, as the operation or the function that it stands for.

use weir_ir::{Arithmetic, Comparison, Expr, Function, Literal, Op, Type};

use super::Typed;
use super::convert::{in_words, is_loose};
use crate::ast::{BinaryOp, LikeOp, UnaryOp};
use crate::bind::{Binder, unsupported};
use crate::diagnostic::{Diagnostic, Result, Span};

impl Binder<'_> {
    pub(in crate::bind) fn unary(&self, op: UnaryOp, operand: Typed, span: Span) -> Result<Typed> {
        match op {
            UnaryOp::Not => Ok(Typed::boolean(Op::Not, [self.condition(operand)?], span)),
            UnaryOp::Minus => self.negate(operand, span),
            UnaryOp::Plus if operand.ty() == Type::Interval => Ok(operand),
            UnaryOp::Plus => Ok(Typed::new(self.coerce(operand, Type::Number)?, span)),
            UnaryOp::BitNot => self.call_for(
                "`~`",
                "xor",
                vec![operand, Typed::literal(Literal::Integer(-1), span)],
                span,
            ),
            UnaryOp::Running | UnaryOp::Final => Err(unsupported("RUNNING or FINAL", span)),
        }
    }

    pub(in crate::bind) fn binary(
        &mut self,
        op: BinaryOp,
        left: Typed,
        right: Typed,
        span: Span,
    ) -> Result<Typed> {
        if let Some(arithmetic) = arithmetic_of(op) {
            return self.arithmetic(arithmetic, left, right, span);
        }
        if let Some(comparison) = comparison_of(op) {
            return self.compare(comparison, left, right, span);
        }
        match op {
            BinaryOp::DistinctFrom => self.distinct_from(left, right, span),
            BinaryOp::AtTimeZone => {
                self.call_for("AT TIME ZONE", "timezone", vec![right, left], span)
            }
            _ => self.binary_call(op, vec![left, right], span),
        }
    }

    fn binary_call(&self, op: BinaryOp, operands: Vec<Typed>, span: Span) -> Result<Typed> {
        let (symbol, function) = match op {
            BinaryOp::Concat => return self.call(Function::Append, operands, span),
            BinaryOp::Power => ("`^`", "power"),
            BinaryOp::Json => ("`->`", "json_extract"),
            BinaryOp::JsonText => ("`->>`", "json_extract_string"),
            BinaryOp::IntegerDivide => ("`//`", "div"),
            BinaryOp::BitAnd => ("`&`", "bitand"),
            BinaryOp::BitOr => ("`|`", "bitor"),
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => {
                return Err(unsupported("a bit shift", span));
            }
            _ => unreachable!("{op:?} is not a call"),
        };
        self.call_for(symbol, function, operands, span)
    }

    /// `[a, b]`.
    pub(in crate::bind) fn array(&self, items: Vec<Typed>, span: Span) -> Result<Typed> {
        self.call_for("this array", "json_array", items, span)
    }

    /// The call of `function` that `operator` stands for.
    fn call_for(
        &self,
        operator: &str,
        function: &str,
        operands: Vec<Typed>,
        span: Span,
    ) -> Result<Typed> {
        let function = super::call::best_overload(function, &operands)
            .ok_or_else(|| unsupported(operator, span))?;
        self.call(function, operands, span)
    }

    /// `AND` or `OR`.
    pub(in crate::bind) fn logic(&self, op: Op, terms: Vec<Typed>, span: Span) -> Result<Typed> {
        let terms: Vec<_> = terms
            .into_iter()
            .map(|term| self.condition(term))
            .collect::<Result<_>>()?;
        Ok(Typed::boolean(op, terms, span))
    }

    /// `operands` are the text, the pattern and perhaps an escape.
    pub(in crate::bind) fn like(
        &self,
        op: LikeOp,
        mut operands: Vec<Typed>,
        span: Span,
    ) -> Result<Typed> {
        if let Some(escape) = operands.get(2) {
            if matches!(op, LikeOp::Regex | LikeOp::IRegex) {
                return Err(Diagnostic::new(
                    "a regular expression takes no ESCAPE",
                    escape.span,
                ));
            }
            if escape
                .as_text()
                .is_some_and(|text| text.chars().count() > 1)
            {
                return Err(Diagnostic::new("an escape is one character", escape.span));
            }
        }
        operands.extend((op == LikeOp::IRegex).then(|| Typed::text("i", span)));
        let function = match op {
            LikeOp::Like => Function::Like,
            LikeOp::ILike => Function::ILike,
            LikeOp::SimilarTo => Function::SimilarTo,
            LikeOp::Regex | LikeOp::IRegex => Function::RegexpMatches,
        };
        self.call(function, operands, span)
    }

    /// `json.key` and `json[index]`.
    pub(in crate::bind) fn member(&self, json: Typed, key: Typed) -> Result<Typed> {
        if !is_loose(json.ty()) && json.ty() != Type::Null {
            return Err(Diagnostic::new(
                format!("{} has no members", in_words(json.ty())),
                key.span,
            ));
        }
        Ok(Typed::new(
            Expr::new(Op::Call(Function::Member), [json.expr, key.expr], Type::Any),
            json.span,
        ))
    }
}

fn arithmetic_of(op: BinaryOp) -> Option<Arithmetic> {
    Some(match op {
        BinaryOp::Add => Arithmetic::Add,
        BinaryOp::Subtract => Arithmetic::Subtract,
        BinaryOp::Multiply => Arithmetic::Multiply,
        BinaryOp::Divide => Arithmetic::Divide,
        BinaryOp::Remainder => Arithmetic::Remainder,
        _ => return None,
    })
}

fn comparison_of(op: BinaryOp) -> Option<Comparison> {
    Some(match op {
        BinaryOp::Equal => Comparison::Equal,
        BinaryOp::NotEqual => Comparison::NotEqual,
        BinaryOp::Less => Comparison::Less,
        BinaryOp::LessOrEqual => Comparison::LessOrEqual,
        BinaryOp::Greater => Comparison::Greater,
        BinaryOp::GreaterOrEqual => Comparison::GreaterOrEqual,
        _ => return None,
    })
}
