//! The aggregates whose state, and code, are the user's.

use weir_ir::AggregateCall;
use weir_runtime::group::Slot;
use weir_runtime::kernel::Helper;

use super::{Accumulator, Contribution};
use crate::asm::{Word, field};
use crate::expr::Scope;
use crate::val::Val;

pub struct User {
    pub id: usize,
}

impl Accumulator for User {
    fn slots(&self, _: bool) -> Vec<Slot> {
        vec![Slot::User(self.id)]
    }

    fn update<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, row: &Contribution<'f>) {
        let asm = scope.asm;
        row.with_first(|_| {
            let (args, count) = (Val::spill(asm, &row.args), asm.word(row.args.len()));
            asm.call(Helper::UserUpdate, &[asm.word(self.id), state, args, count]);
        });
    }

    fn merge<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, other: Word<'f>) {
        let (asm, other) = (scope.asm, other.load());
        asm.when(other.ne(0), || {
            asm.call(Helper::UserMerge, &[asm.word(self.id), state, other]);
        });
    }

    fn finish<'f>(&self, scope: &mut Scope<'f>, state: Word<'f>, call: &AggregateCall) -> Val<'f> {
        let asm = scope.asm;
        asm.call(Helper::UserFinish, &[asm.word(self.id), state]);
        Val::load(field!(asm, result), call.ty().kinds())
    }
}
