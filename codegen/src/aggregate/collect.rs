//! The aggregates whose state is a collector on the heap: percentiles, lists and `DISTINCT`.

use weir_ir::{Aggregate, AggregateCall, Kind, Type};
use weir_runtime::group::{Collecting, Slot, StateLayout};
use weir_runtime::kernel::Helper;
use weir_runtime::value::Cell;

use super::{Accumulator, Contribution};
use crate::asm::{Word, field};
use crate::expr::Scope;
use crate::group::canonical;
use crate::val::{Join, Val};

pub struct Collected {
    /// Decides the kind of collector. That of `COUNT` is a set.
    pub function: Aggregate,
    pub ty: Type,
}

impl Accumulator for Collected {
    fn slots(&self, retracts: bool) -> Vec<Slot> {
        vec![Slot::Collector {
            function: self.function,
            kinds: self.ty.kinds(),
            retracts,
        }]
    }

    fn update<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, row: &Contribution<'f>) {
        let asm = scope.asm;
        let is_set = matches!(
            self.function,
            Aggregate::Count | Aggregate::ApproxCountDistinct
        );
        let collecting = Collecting {
            function: self.function,
            retracts: row.enters.is_some(),
            enters: row.enters != Some(false),
        };
        row.with_first(|value| {
            let value = Val::spill(
                asm,
                &[if is_set {
                    canonical(scope, value, self.ty)
                } else {
                    value
                }],
            );
            asm.call(
                Helper::Collect,
                &[
                    state,
                    asm.word(collecting.to_word()),
                    value,
                    row.time,
                    row.position,
                ],
            );
        });
    }

    fn merge<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, other: Word<'f>) {
        let (asm, collector) = (scope.asm, other.load());
        asm.when(collector.ne(0), || {
            _ = asm.call(Helper::CollectMerge, &[state, collector])
        });
    }

    fn finish<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, call: &AggregateCall) -> Val<'f> {
        let (asm, collector) = (scope.asm, state.load());
        let mut join = Join::new(asm);
        let counts = matches!(
            call.function,
            Aggregate::Count | Aggregate::ApproxCountDistinct
        );
        let nothing = if counts {
            Val::of(Kind::Integer, asm.word(0))
        } else {
            Val::null(asm)
        };
        asm.when(collector.eq(0), || join.give(nothing));
        let setting = call
            .args
            .get(1)
            .map_or(Val::null(asm), |setting| scope.value(setting));
        let collecting = Collecting {
            function: call.function,
            retracts: false,
            enters: false,
        };
        asm.call(
            Helper::CollectFinish,
            &[
                collector,
                asm.word(collecting.to_word()),
                Val::spill(asm, &[setting]),
            ],
        );
        join.give(Val::load(field!(asm, result), call.ty().kinds()));
        join.finish()
    }
}

/// Collects a set, and at the finish gives each of its values to another accumulator.
pub struct Distinct {
    set: Collected,
    inner: Box<dyn Accumulator>,
}

impl Distinct {
    pub fn new(inner: Box<dyn Accumulator>, ty: Type) -> Self {
        Self {
            set: Collected {
                function: Aggregate::Count,
                ty,
            },
            inner,
        }
    }
}

impl Accumulator for Distinct {
    fn slots(&self, retracts: bool) -> Vec<Slot> {
        self.set.slots(retracts)
    }

    fn update<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, row: &Contribution<'f>) {
        self.set.update(scope, state, row);
    }

    fn merge<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, other: Word<'f>) {
        self.set.merge(scope, state, other);
    }

    fn finish<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, call: &AggregateCall) -> Val<'f> {
        if call.function == Aggregate::Count {
            return self.set.finish(scope, state, call);
        }
        let (asm, mut layout) = (scope.asm, StateLayout::default());
        layout.extend(self.inner.slots(false));
        let inner = asm.data(&vec![0; 8 * layout.words]);
        (0..layout.words).for_each(|word| (inner + 8 * word).store(0));
        asm.when(state.load().ne(0), || {
            let count = asm.call(Helper::ListDistinct, &[state.load()]);
            let (cells, index) = (field!(asm, result.bits).load(), asm.local(0));
            let done = asm.label();
            let top = asm.loop_head();
            asm.goto_if(index.get().eq(count), done);
            let value = Val::load(
                cells + index.get() * Cell::SIZE,
                self.set.ty.kinds() - Kind::Null,
            );
            let row = Contribution {
                args: vec![value],
                time: asm.word(0),
                position: index.get(),
                enters: None,
            };
            self.inner.update(scope, inner, &row);
            index.set(index.get() + 1);
            asm.goto(top);
            asm.place(done);
        });
        let result = self.inner.finish(scope, inner, call);
        layout
            .collectors
            .iter()
            .for_each(|word| _ = asm.call(Helper::Release, &[inner + 8 * word]));
        layout
            .user
            .iter()
            .for_each(|word| _ = asm.call(Helper::UserRelease, &[inner + 8 * word]));
        result
    }
}
