//! Calls of the user's scalar functions.

use weir_ir::{Expr, Kind, Type, Udx};
use weir_runtime::kernel::Helper;

use super::Scope;
use crate::asm::field;
use crate::val::{Join, Val};

impl<'f> Scope<'f> {
    pub(super) fn user_call(&mut self, function: &Udx, args: &[Expr]) -> Val<'f> {
        let (mut args, mut join) = (self.values(args), Join::new(self.asm));
        if function.strict || function.is_plain() {
            args.iter_mut()
                .for_each(|arg| *arg = arg.present(join.null));
        }
        join.give(if function.is_plain() {
            self.call_directly(function, &args)
        } else {
            self.call_by_helper(function, &args)
        });
        join.finish()
    }

    fn call_directly(&self, function: &Udx, args: &[Val<'f>]) -> Val<'f> {
        let kind = |ty: &Type| {
            (ty.kinds() - Kind::Null)
                .only()
                .expect("a plain type has one kind")
        };
        let kinds = function.parameters.iter().map(kind);
        let args: Vec<_> = kinds.zip(args.iter().map(|arg| arg.bits)).collect();
        let callee = (field!(self.asm, functions).read() + 8 * function.id).read();
        let result = kind(&function.results[0]);
        Val::of(result, self.asm.call_foreign(callee, &args, result))
    }

    fn call_by_helper(&self, function: &Udx, args: &[Val<'f>]) -> Val<'f> {
        let asm = self.asm;
        let arguments = [
            asm.word(function.id),
            Val::spill(asm, args),
            asm.word(args.len()),
        ];
        asm.goto_if(asm.call(Helper::UserCall, &arguments).eq(0), self.rejected);
        Val::load(field!(asm, result), function.results[0].kinds())
    }
}
