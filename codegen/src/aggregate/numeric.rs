//! Counts, sums, means and variances.

use std::mem::offset_of;

use weir_ir::{Aggregate, AggregateCall, Kind, Kinds, Type};
use weir_runtime::group::{Slot, Sum};
use weir_runtime::kernel::Helper;

use super::{Accumulator, Contribution};
use crate::asm::{Real, Word, field};
use crate::expr::Scope;
use crate::val::{Join, Val};

pub struct Count;

impl Accumulator for Count {
    fn slots(&self, _: bool) -> Vec<Slot> {
        vec![Slot::Word]
    }

    fn update<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, row: &Contribution<'f>) {
        let counts = row
            .args
            .first()
            .map_or(scope.asm.flag(true), |arg| arg.is(Kinds::ALL - Kind::Null));
        state.update(|count| count + counts.to_word());
    }

    fn merge<'f>(&self, _: &mut Scope<'f>, state: Word<'f>, other: Word<'f>) {
        state.update(|count| count + other.load());
    }

    fn finish<'f>(&self, _: &mut Scope<'f>, state: Word<'f>, _: &AggregateCall) -> Val<'f> {
        Val::of(Kind::Integer, state.load())
    }
}

/// `SUM` and `AVG`, over the runtime's [`Sum`].
pub struct Total;

/// The addresses of a [`Sum`]'s fields.
struct Fields<'f> {
    count: Word<'f>,
    low: Word<'f>,
    high: Word<'f>,
    double: Word<'f>,
    scale: Word<'f>,
    inexact: Word<'f>,
}

impl<'f> Fields<'f> {
    fn at(sum: Word<'f>) -> Self {
        Self {
            count: sum + offset_of!(Sum, count),
            low: sum + offset_of!(Sum, low),
            high: sum + offset_of!(Sum, high),
            double: sum + offset_of!(Sum, double),
            scale: sum + offset_of!(Sum, scale),
            inexact: sum + offset_of!(Sum, inexact),
        }
    }

    fn add_exact(&self, low: Word<'f>, high: Word<'f>) {
        let sum = self.low.load() + low;
        self.low.store(sum);
        self.high
            .update(|old| old + high + sum.below(low).to_word());
    }
}

impl Accumulator for Total {
    fn slots(&self, _: bool) -> Vec<Slot> {
        vec![Slot::Sum]
    }

    fn update<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, row: &Contribution<'f>) {
        let (asm, sum) = (scope.asm, Fields::at(state));
        let (done, otherwise) = (asm.label(), asm.rare_label());
        let mut number = row.args[0].present(done);
        number.case(Kind::Double, |double| {
            sum.double
                .store_real(sum.double.load_real() + double.bits.as_real());
            sum.inexact.store_32(1);
            sum.count.update(|count| count + 1);
            asm.goto(done);
        });
        let exact = number.require(Kind::Integer | Kind::Decimal, otherwise);
        asm.goto_if(sum.scale.load_bytes(4).ne(exact.extra), otherwise);
        sum.add_exact(exact.bits, exact.bits.sign());
        sum.count.update(|count| count + 1);
        asm.goto(done);
        asm.at(otherwise, || {
            _ = asm.call(Helper::SumAdd, &[state, Val::spill(asm, &[number])])
        });
        asm.place(done);
    }

    fn merge<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, other: Word<'f>) {
        let (asm, ours, theirs) = (scope.asm, Fields::at(state), Fields::at(other));
        let (done, otherwise) = (asm.label(), asm.rare_label());
        asm.goto_if(
            ours.scale.load_bytes(4).ne(theirs.scale.load_bytes(4)),
            otherwise,
        );
        // Two sums that are both near 38 digits could overflow.
        asm.goto_if((theirs.high.load() + 1).not_below(2), otherwise);
        ours.add_exact(theirs.low.load(), theirs.high.load());
        ours.count.update(|count| count + theirs.count.load());
        ours.double
            .store_real(ours.double.load_real() + theirs.double.load_real());
        ours.inexact
            .store_32(ours.inexact.load_bytes(4) | theirs.inexact.load_bytes(4));
        asm.goto(done);
        asm.at(otherwise, || {
            _ = asm.call(Helper::SumMerge, &[state, other])
        });
        asm.place(done);
    }

    fn finish<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, call: &AggregateCall) -> Val<'f> {
        let (asm, sum) = (scope.asm, Fields::at(state));
        let (mut result, mut total) = (Join::new(asm), Join::new(asm));
        let (ty, otherwise) = (call.ty(), asm.rare_label());
        asm.goto_if(sum.count.load().eq(0), result.null);
        let (units, scale) = (sum.low.load(), sum.scale.load_bytes(4));
        asm.goto_if(sum.high.load().ne(units.sign()), otherwise);
        let is_exact = sum.inexact.load_bytes(4).eq(0);
        if let Type::Decimal { .. } = ty {
            asm.goto_unless(is_exact, otherwise);
            total.give(Val::new(Kind::Decimal, units, scale));
        }
        asm.goto_if(scale.ne(0), otherwise);
        if ty == Type::Number {
            asm.when(is_exact, || total.give(Val::of(Kind::Integer, units)));
        }
        total.give(Val::double(units.to_real() + sum.double.load_real()));
        asm.place(otherwise);
        let kinds = ty.kinds() - Kind::Null;
        asm.call(
            Helper::SumFinish,
            &[state, asm.word(u32::from(kinds.bits()))],
        );
        total.give(Val::load(field!(asm, result), kinds));
        let total = total.finish();
        result.give(match call.function {
            Aggregate::Avg => Val::double(total.bits.as_real() / sum.count.load().to_real()),
            _ => total,
        });
        result.finish()
    }
}

/// The variances: a count, a mean and the sum of squared distances from it. Unlike a sum of
/// squares, that loses no digits when the mean is large.
pub struct Moments;

impl Moments {
    /// Chan's rule for joining two sets, of which Welford's for one more number is a case.
    fn join<'f>(state: Word<'f>, count: Word<'f>, mean: Real<'f>, squares: Real<'f>) {
        let (before, old_mean) = (state.load(), (state + 8).load_real());
        let (distance, share) = (
            mean - old_mean,
            count.to_real() / (before + count).to_real(),
        );
        state.store(before + count);
        (state + 8).store_real(old_mean + distance * share);
        (state + 16).store_real(
            (state + 16).load_real() + squares + distance * (distance * share * before.to_real()),
        );
    }
}

impl Accumulator for Moments {
    fn slots(&self, _: bool) -> Vec<Slot> {
        vec![Slot::Word; 3]
    }

    fn update<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, row: &Contribution<'f>) {
        let asm = scope.asm;
        row.with_first(|number| {
            Self::join(state, asm.word(1), number.bits.as_real(), asm.real(0.0))
        });
    }

    fn merge<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, other: Word<'f>) {
        let count = other.load();
        scope.asm.when(count.ne(0), || {
            Self::join(
                state,
                count,
                (other + 8).load_real(),
                (other + 16).load_real(),
            )
        });
    }

    fn finish<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, call: &AggregateCall) -> Val<'f> {
        use Aggregate::{StddevPop, StddevSamp, VarSamp};
        let mut join = Join::new(scope.asm);
        let freedom = state.load() - u8::from(matches!(call.function, VarSamp | StddevSamp));
        scope.asm.goto_if(freedom.le(0), join.null);
        let variance = (state + 16).load_real() / freedom.to_real();
        let is_deviation = matches!(call.function, StddevPop | StddevSamp);
        join.give(Val::double(if is_deviation {
            variance.sqrt()
        } else {
            variance
        }));
        join.finish()
    }
}
