//! Calls of C functions that know nothing of the context.

use cranelift::prelude::*;
use weir_ir::Kind;

use super::{Asm, Word};

impl<'f> Asm<'f> {
    /// Each argument, and the result, is the bits of a `bool`, an `int64_t` or a `double`.
    pub fn call_foreign(
        &'f self,
        callee: Word<'f>,
        arguments: &[(Kind, Word<'f>)],
        result: Kind,
    ) -> Word<'f> {
        if !self.is_reached() {
            return self.word(0);
        }
        let (mut signature, mut values) = (Signature::new(self.convention), Vec::new());
        for &(kind, bits) in arguments {
            let (ty, value) = match kind {
                Kind::Double => (types::F64, bits.as_real().value),
                _ => (types::I64, bits.value()),
            };
            signature.params.push(AbiParam::new(ty));
            values.push(value);
        }
        let ty = if result == Kind::Double {
            types::F64
        } else {
            types::I64
        };
        signature.returns.push(AbiParam::new(ty));
        let callee = callee.value();
        let value = self.build(|builder| {
            let signature = builder.import_signature(signature);
            let call = builder.ins().call_indirect(signature, callee, &values);
            builder.inst_results(call)[0]
        });
        match result {
            Kind::Double => super::Real { asm: self, value }.bits(),
            // Only the low byte of a `bool` is defined.
            Kind::Boolean => (Word::of(self, value) & 0xff).ne(0).to_word(),
            _ => Word::of(self, value),
        }
    }
}
