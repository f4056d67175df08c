//! A thin layer over Cranelift's `FunctionBuilder`: words with operators, labels and loops.
//!
//! Constants fold as they are emitted, and code that cannot be reached is not emitted at all. So
//! an emitter can test for every case, and pays only for those that can happen.

mod flow;
mod memory;
mod word;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::mem::offset_of;

use cranelift::codegen::ir::{Function, SigRef};
use cranelift::codegen::isa::TargetIsa;
use cranelift::frontend::FuncInstBuilder;
use cranelift::prelude::*;
pub use flow::{Label, Local};
use weir_runtime::kernel::{Context, Helper};
pub use word::{Flag, Operand, Real, Word};

/// A field of the kernel's [`Context`], as an address.
macro_rules! field {
    ($asm:expr, $($field:ident).+) => {
        $asm.context() + std::mem::offset_of!(weir_runtime::kernel::Context, $($field).+)
    };
}
pub(crate) use field;

/// The function being built.
pub struct Asm<'f> {
    /// Taken when the function is finished.
    builder: RefCell<Option<FunctionBuilder<'f>>>,
    /// The context, and the kernel's two arguments.
    parameters: [Value; 3],
    reach: Cell<Reach>,
    /// How each label has been reached so far.
    reached: RefCell<HashMap<Block, Reach>>,
    /// By the number of arguments.
    signatures: RefCell<HashMap<usize, SigRef>>,
    data: RefCell<Vec<u8>>,
}

/// How often control comes to a place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Never,
    Rarely,
    Often,
}

impl<'f> Asm<'f> {
    pub fn new(
        function: &'f mut Function,
        scratch: &'f mut FunctionBuilderContext,
        isa: &dyn TargetIsa,
    ) -> Self {
        function.signature = signature(isa.default_call_conv(), 3);
        let mut builder = FunctionBuilder::new(function, scratch);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);
        Self {
            parameters: std::array::from_fn(|index| builder.block_params(entry)[index]),
            builder: RefCell::new(Some(builder)),
            reach: Cell::new(Reach::Often),
            reached: RefCell::default(),
            signatures: RefCell::default(),
            data: RefCell::default(),
        }
    }

    /// Returns `result` from the function, and gives the data that its instances start with.
    pub fn finish(&'f self, result: Word<'f>, isa: &dyn TargetIsa) -> Vec<u8> {
        if self.is_reached() {
            let result = result.value();
            self.build(|builder| builder.ins().return_(&[result]));
        }
        if let Some(mut builder) = self.builder.take() {
            builder.seal_all_blocks();
            builder.finalize(isa.frontend_config());
        }
        self.data.take()
    }

    fn build<T>(&self, with: impl FnOnce(&mut FunctionBuilder<'f>) -> T) -> T {
        with(
            self.builder
                .borrow_mut()
                .as_mut()
                .expect("the function is not finished"),
        )
    }

    /// Emits an instruction that has a result, unless it could never run.
    fn emit(&self, instruction: impl FnOnce(FuncInstBuilder<'_, 'f>) -> Value) -> Value {
        if self.is_reached() {
            self.build(|builder| instruction(builder.ins()))
        } else {
            self.parameters[0]
        }
    }

    pub fn is_reached(&self) -> bool {
        self.reach.get() != Reach::Never
    }

    pub fn context(&'f self) -> Word<'f> {
        Word::of(self, self.parameters[0])
    }

    pub fn arguments(&'f self) -> [Word<'f>; 2] {
        [1, 2].map(|index| Word::of(self, self.parameters[index]))
    }

    /// Adds `bytes` to the kernel's data, and returns their offset in it.
    pub fn add_data(&self, bytes: &[u8]) -> usize {
        let mut data = self.data.borrow_mut();
        let offset = data.len().next_multiple_of(8);
        data.resize(offset, 0);
        data.extend_from_slice(bytes);
        offset
    }

    /// The address of a copy of `bytes` that each instance has to itself.
    pub fn data(&'f self, bytes: &[u8]) -> Word<'f> {
        field!(self, data).read() + self.add_data(bytes)
    }

    /// Calls a helper through the context, which is also its first argument.
    pub fn call(&'f self, helper: Helper, arguments: &[Word<'f>]) -> Word<'f> {
        if !self.is_reached() {
            return self.word(0);
        }
        let callee = (self.context() + offset_of!(Context, helpers) + 8 * helper as usize)
            .load()
            .value();
        let arguments: Vec<_> = [self.context()]
            .iter()
            .chain(arguments)
            .map(|word| word.value())
            .collect();
        self.build(|builder| {
            let convention = builder.func.signature.call_conv;
            let import = || builder.import_signature(signature(convention, arguments.len()));
            let signature = *self
                .signatures
                .borrow_mut()
                .entry(arguments.len())
                .or_insert_with(import);
            let call = builder.ins().call_indirect(signature, callee, &arguments);
            Word::of(self, builder.inst_results(call)[0])
        })
    }
}

/// So many words in, and one out.
fn signature(convention: isa::CallConv, parameters: usize) -> Signature {
    let mut signature = Signature::new(convention);
    signature.params = vec![AbiParam::new(types::I64); parameters];
    signature.returns = vec![AbiParam::new(types::I64)];
    signature
}
