//! Comparing and ordering two values.

use std::cmp::Ordering;

use cranelift::prelude::FloatCC;
use weir_ir::{CastMode, Comparison, Expr, Function, Kind, Kinds, Literal};

use super::{Outcomes, Scope, expect_same_text};
use crate::asm::{Asm, Flag, Label, Real, Word};
use crate::val::Val;

/// Where to go if the left value is less, equal or greater.
#[derive(Clone, Copy)]
pub struct Orders {
    pub less: Label,
    pub equal: Label,
    pub greater: Label,
}

/// Two values of one of these kinds, with the same `extra`, are in the order of their bits.
const SIGNED: Kinds = Kinds::of(&[
    Kind::Boolean,
    Kind::Integer,
    Kind::Decimal,
    Kind::Timestamp,
    Kind::Date,
    Kind::Interval,
]);

impl<'f> Scope<'f> {
    pub(super) fn compare(
        &mut self,
        mut left: Val<'f>,
        comparison: Comparison,
        right: &Expr,
        outcomes: Outcomes,
    ) {
        let orders = Orders::of(comparison, outcomes);
        if let Some(Literal::Text(literal)) = right.as_literal()
            && orders.less == orders.greater
        {
            left.case(Kind::Text, |text| {
                self.asm.goto_if(text.extra.ne(literal.len()), orders.less);
                text.bits.expect(literal.as_bytes(), orders.less);
                self.asm.goto(orders.equal);
            });
        }
        let right = self.value(right);
        self.compare_values(left, comparison, right, outcomes);
    }

    pub fn compare_values(
        &mut self,
        left: Val<'f>,
        comparison: Comparison,
        right: Val<'f>,
        outcomes: Outcomes,
    ) {
        let (left, right) = (left.present(outcomes.null), right.present(outcomes.null));
        let orders = Orders::of(comparison, outcomes);
        self.inline_order(left, right, orders);
        let sign = self.call(
            Function::Compare,
            &[left, right],
            CastMode::Strict,
            Kind::Integer | Kind::Null,
        );
        orders.by_words(sign.present(outcomes.null).bits, self.asm.word(0));
    }

    /// Branches on the order in which two values that are not NULL are sorted.
    pub fn order(&mut self, left: Val<'f>, right: Val<'f>, orders: Orders) {
        self.inline_order(left, right, orders);
        let sign = self.call(
            Function::Order,
            &[left, right],
            CastMode::Strict,
            Kind::Integer,
        );
        orders.by_words(sign.bits, self.asm.word(0));
    }

    /// Falls through in the cases that are left to the runtime.
    fn inline_order(&mut self, left: Val<'f>, right: Val<'f>, orders: Orders) {
        let (asm, shared) = (self.asm, left.kinds & right.kinds);
        let otherwise = asm.rare_label();
        if shared.meets(SIGNED) {
            let next = asm.label();
            let left = left.require(shared & SIGNED, next);
            asm.goto_if(left.head().ne(right.head()), next);
            orders.by_words(left.bits, right.bits);
            asm.place(next);
        }
        if shared.contains(Kind::Text) && orders.less == orders.greater {
            let next = asm.label();
            let (left, right) = (
                left.require(Kind::Text, next),
                right.require(Kind::Text, next),
            );
            asm.goto_if(left.extra.ne(right.extra), orders.less);
            expect_same_text(left, right.bits, orders.less);
            asm.goto(orders.equal);
            asm.place(next);
        }
        if (left.kinds | right.kinds).contains(Kind::Double) {
            let exactly = |integer: Word<'f>| {
                asm.goto_if((integer + (1i64 << 53)).not_below(1i64 << 54), otherwise)
            };
            let (left, right) = (
                left.to_real(otherwise, exactly),
                right.to_real(otherwise, exactly),
            );
            asm.goto_if(left.compare(FloatCC::Unordered, right), otherwise);
            orders.by_reals(asm, left, right);
        }
        asm.place(otherwise);
    }
}

impl Orders {
    fn of(comparison: Comparison, outcomes: Outcomes) -> Self {
        let to = |order| {
            if comparison.holds(order) {
                outcomes.yes
            } else {
                outcomes.no
            }
        };
        Self {
            less: to(Ordering::Less),
            equal: to(Ordering::Equal),
            greater: to(Ordering::Greater),
        }
    }

    pub fn by_words<'f>(self, left: Word<'f>, right: Word<'f>) {
        self.branch(
            left.asm(),
            || left.lt(right),
            || left.eq(right),
            || left.gt(right),
        );
    }

    fn by_reals<'f>(self, asm: &'f Asm<'f>, left: Real<'f>, right: Real<'f>) {
        let test = |code| move || left.compare(code, right);
        self.branch(
            asm,
            test(FloatCC::LessThan),
            test(FloatCC::UnorderedOrEqual),
            test(FloatCC::GreaterThan),
        );
    }

    /// Uses one test where two of the three labels are the same.
    fn branch<'f>(
        self,
        asm: &'f Asm<'f>,
        is_less: impl Fn() -> Flag<'f>,
        is_equal: impl Fn() -> Flag<'f>,
        is_greater: impl Fn() -> Flag<'f>,
    ) {
        if self.less == self.greater {
            return asm.branch(is_equal(), self.equal, self.less);
        }
        if self.equal == self.greater {
            return asm.branch(is_less(), self.less, self.equal);
        }
        if self.less != self.equal {
            asm.goto_if(is_less(), self.less);
        }
        asm.branch(is_greater(), self.greater, self.equal);
    }
}
