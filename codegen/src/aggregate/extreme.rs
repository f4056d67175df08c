//! The aggregates that keep one row's value: the least, the greatest, the first or the last.

use cranelift::prelude::FloatCC;
use weir_ir::{Aggregate, AggregateCall, Kind, Kinds, Type};
use weir_runtime::group::Slot;
use weir_runtime::kernel::Helper;
use weir_runtime::value::Cell;

use super::{Accumulator, Contribution};
use crate::asm::{Flag, Label, Word};
use crate::expr::{Orders, Scope};
use crate::val::Val;

/// Stores `value` in the held cell at `address`, whose old value is among `kinds`.
fn hold<'f>(address: Word<'f>, kinds: Kinds, value: Val<'f>) {
    let asm = address.asm();
    let (with_text, done) = (asm.label(), asm.label());
    asm.goto_if(value.is(Kinds::SPANS), with_text);
    asm.goto_if(Val::load(address, kinds).is(Kinds::SPANS), with_text);
    value.store(address);
    asm.goto(done);
    asm.at(with_text, || {
        _ = asm.call(Helper::Hold, &[address, Val::spill(asm, &[value])])
    });
    asm.place(done);
}

/// `MIN` and `MAX`.
pub struct Extreme {
    is_max: bool,
    kinds: Kinds,
}

impl Extreme {
    pub fn new(function: Aggregate, ty: Type) -> Self {
        Self {
            is_max: function == Aggregate::Max,
            kinds: ty.kinds(),
        }
    }

    /// Goes to `lost` unless `new` should replace the value held at `state`.
    fn contest<'f>(
        &self,
        scope: &mut Scope<'f>,
        state: Word<'f>,
        new: Val<'f>,
        wins_tie: impl FnOnce(Val<'f>) -> Flag<'f>,
        lost: Label,
    ) {
        let asm = scope.asm;
        let (won, tied) = (asm.rare_label(), asm.rare_label());
        let (new, held) = (new.present(lost), Val::load(state, self.kinds).present(won));
        let (left, right) = if self.is_max {
            (new, held)
        } else {
            (held, new)
        };
        scope.order(
            left,
            right,
            Orders {
                less: lost,
                equal: tied,
                greater: won,
            },
        );
        asm.place(tied);
        asm.branch(wins_tie(held), won, lost);
        asm.place(won);
    }

    fn offer<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, new: Val<'f>) {
        let done = scope.asm.label();
        // Of `1` and `1.0`, the same one must win in whatever order they come.
        self.contest(scope, state, new, |held| new.tag.lt(held.tag), done);
        hold(state, self.kinds, new);
        scope.asm.place(done);
    }
}

impl Accumulator for Extreme {
    fn slots(&self, _: bool) -> Vec<Slot> {
        vec![Slot::Value(self.kinds)]
    }

    fn update<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, row: &Contribution<'f>) {
        self.offer(scope, state, row.args[0]);
    }

    fn merge<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, other: Word<'f>) {
        let (asm, done) = (scope.asm, scope.asm.label());
        let (ours, theirs) = (Val::load(state, self.kinds), Val::load(other, self.kinds));
        // Either of two states is as likely to win, so numbers are chosen with no branch.
        let (left, right) = if self.is_max {
            (theirs, ours)
        } else {
            (ours, theirs)
        };
        for kind in [Kind::Double, Kind::Integer] {
            let next = asm.label();
            let (left, right) = (
                left.require(kind, next).bits,
                right.require(kind, next).bits,
            );
            let mut wins = left.gt(right);
            if kind == Kind::Double {
                asm.goto_if(
                    left.as_real().compare(FloatCC::Unordered, right.as_real()),
                    next,
                );
                wins = left
                    .as_real()
                    .compare(FloatCC::GreaterThan, right.as_real());
            }
            Val::of(kind, wins.select(theirs.bits, ours.bits)).store(state);
            asm.goto(done);
            asm.place(next);
        }
        self.offer(scope, state, theirs);
        asm.place(done);
    }

    fn finish<'f>(&self, _: &mut Scope<'f>, state: Word<'f>, _: &AggregateCall) -> Val<'f> {
        Val::load(state, self.kinds)
    }
}

/// The value of the row whose rank is extreme. For `FIRST_VALUE` and `LAST_VALUE` the rank is the
/// row's time. The state is the rank, the value and the row's position.
pub struct Pick {
    rank: Extreme,
    kinds: Kinds,
    prefers_later: bool,
}

impl Pick {
    const VALUE: usize = Cell::SIZE;
    const POSITION: usize = 2 * Cell::SIZE;

    pub fn new(function: Aggregate, types: &[Type]) -> Self {
        let is_max = matches!(function, Aggregate::ArgMax | Aggregate::LastValue);
        let rank = Extreme {
            is_max,
            kinds: types.get(1).unwrap_or(&Type::Timestamp).kinds(),
        };
        Self {
            rank,
            kinds: types[0].kinds(),
            prefers_later: function == Aggregate::LastValue,
        }
    }

    fn offer<'f>(
        &self,
        scope: &mut Scope<'f>,
        state: Word<'f>,
        rank: Val<'f>,
        value: Val<'f>,
        position: Word<'f>,
    ) {
        let (done, held) = (scope.asm.label(), state + Self::POSITION);
        let wins_tie = |_| {
            if self.prefers_later {
                position.not_below(held.load())
            } else {
                position.below(held.load())
            }
        };
        self.rank.contest(scope, state, rank, wins_tie, done);
        hold(state, self.rank.kinds, rank);
        hold(state + Self::VALUE, self.kinds, value);
        held.store(position);
        scope.asm.place(done);
    }
}

impl Accumulator for Pick {
    fn slots(&self, _: bool) -> Vec<Slot> {
        vec![
            Slot::Value(self.rank.kinds),
            Slot::Value(self.kinds),
            Slot::Word,
        ]
    }

    fn update<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, row: &Contribution<'f>) {
        let rank = row
            .args
            .get(1)
            .copied()
            .unwrap_or(Val::of(Kind::Timestamp, row.time));
        self.offer(scope, state, rank, row.args[0], row.position);
    }

    fn merge<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, other: Word<'f>) {
        let (rank, value) = (
            Val::load(other, self.rank.kinds),
            Val::load(other + Self::VALUE, self.kinds),
        );
        self.offer(scope, state, rank, value, (other + Self::POSITION).load());
    }

    fn finish<'f>(&self, _: &mut Scope<'f>, state: Word<'f>, _: &AggregateCall) -> Val<'f> {
        Val::load(state + Self::VALUE, self.kinds)
    }
}
