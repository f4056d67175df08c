//! `+ - * / %`. Overflow and division by zero leave the inline path, and the runtime decides.

use weir_ir::{Arithmetic, CastMode, Expr, Function, Kind, Kinds};

use super::Scope;
use crate::asm::Label;
use crate::val::{Join, PLAIN_NUMBERS, Val};

impl<'f> Scope<'f> {
    pub(super) fn arithmetic(&mut self, operator: Arithmetic, expr: &Expr) -> Val<'f> {
        let asm = self.asm;
        let (left, right) = (self.value(&expr.args[0]), self.value(&expr.args[1]));
        let (mut join, otherwise) = (Join::new(asm), asm.rare_label());
        let (left, right) = (left.present(join.null), right.present(join.null));
        for &(kinds, result) in whole_forms(operator) {
            let next = asm.label();
            let (left, right) = (left.require(kinds.0, next), right.require(kinds.1, next));
            // Months follow the calendar.
            asm.goto_if((left.extra | right.extra).ne(0), otherwise);
            join.give(Val::of(result, whole(operator, left, right, otherwise)));
            asm.place(next);
        }
        let has_double = (left.kinds | right.kinds).contains(Kind::Double);
        if operator == Arithmetic::Divide || (has_double && operator != Arithmetic::Remainder) {
            join.give(real(operator, left, right, otherwise));
        }
        asm.place(otherwise);
        let kinds = result_kinds(operator, left.kinds, right.kinds) & expr.ty.kinds();
        join.give(self.call(function(operator), &[left, right], CastMode::Strict, kinds));
        join.finish()
    }
}

/// The kinds of operands for which the operation is one on whole words, and the result's kind.
fn whole_forms(operator: Arithmetic) -> &'static [((Kind, Kind), Kind)] {
    use Kind::{Integer, Interval, Timestamp};
    match operator {
        Arithmetic::Add => &[
            ((Integer, Integer), Integer),
            ((Timestamp, Interval), Timestamp),
        ],
        Arithmetic::Subtract => &[
            ((Integer, Integer), Integer),
            ((Timestamp, Interval), Timestamp),
            ((Timestamp, Timestamp), Interval),
        ],
        Arithmetic::Multiply | Arithmetic::Remainder => &[((Integer, Integer), Integer)],
        Arithmetic::Divide => &[],
    }
}

fn whole<'f>(
    operator: Arithmetic,
    left: Val<'f>,
    right: Val<'f>,
    otherwise: Label,
) -> crate::asm::Word<'f> {
    let asm = left.asm();
    if operator == Arithmetic::Remainder {
        asm.goto_if(right.bits.le(0), otherwise);
        return left.bits.remainder(right.bits);
    }
    let (result, overflowed) = left.bits.overflowing(operator, right.bits);
    asm.goto_if(overflowed, otherwise);
    result
}

fn real<'f>(operator: Arithmetic, left: Val<'f>, right: Val<'f>, otherwise: Label) -> Val<'f> {
    let (a, b) = (
        left.to_real(otherwise, drop),
        right.to_real(otherwise, drop),
    );
    let result = match operator {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        _ => a / b,
    };
    let asm = left.asm();
    asm.goto_if((result * asm.real(0.0)).is_nan(), otherwise);
    Val::double(result)
}

/// What the runtime can give, so that its rare path does not cost the others their constant tags.
fn result_kinds(operator: Arithmetic, left: Kinds, right: Kinds) -> Kinds {
    let divides = matches!(operator, Arithmetic::Divide | Arithmetic::Remainder);
    let null = if divides {
        Kind::Null.into()
    } else {
        Kinds::NONE
    };
    null | match left | right {
        both if !both.is_within(PLAIN_NUMBERS) => Kinds::ALL - Kind::Null,
        _ if operator == Arithmetic::Divide => Kind::Double.into(),
        both => (both & Kind::Double) | (left & right),
    }
}

fn function(operator: Arithmetic) -> Function {
    match operator {
        Arithmetic::Add => Function::Add,
        Arithmetic::Subtract => Function::Subtract,
        Arithmetic::Multiply => Function::Multiply,
        Arithmetic::Divide => Function::Divide,
        Arithmetic::Remainder => Function::Remainder,
    }
}
