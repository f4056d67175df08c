//! A thin layer over Cranelift's `FunctionBuilder`: words with operators, labels and loops.
//!
//! Constants fold as they are emitted, and code that cannot be reached is not emitted at all. So
//! an emitter can test for every case, and pays only for those that can happen.

mod flow;
mod foreign;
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
    parameters: Vec<Value>,
    /// That of the helpers.
    convention: isa::CallConv,
    reach: Cell<Reach>,
    /// How each label has been reached so far.
    reached: RefCell<HashMap<Block, Reach>>,
    /// By convention and number of arguments.
    signatures: RefCell<HashMap<(isa::CallConv, usize), SigRef>>,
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
        Self::with_signature(
            function,
            scratch,
            signature(isa.default_call_conv(), 3),
            isa,
        )
    }

    fn with_signature(
        function: &'f mut Function,
        scratch: &'f mut FunctionBuilderContext,
        signature: Signature,
        isa: &dyn TargetIsa,
    ) -> Self {
        function.signature = signature;
        let mut builder = FunctionBuilder::new(function, scratch);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);
        Self {
            parameters: builder.block_params(entry).to_vec(),
            convention: isa.default_call_conv(),
            builder: RefCell::new(Some(builder)),
            reach: Cell::new(Reach::Often),
            reached: RefCell::default(),
            signatures: RefCell::default(),
            data: RefCell::default(),
        }
    }

    /// Returns `result` from the function, and gives the data that its instances start with.
    pub fn finish(&'f self, result: Option<Word<'f>>, isa: &dyn TargetIsa) -> Vec<u8> {
        if self.is_reached() {
            let result = result.map(Word::value);
            self.build(|builder| builder.ins().return_(result.as_slice()));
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
    ///
    /// A call clobbers most registers, and Cranelift would keep the hot path's values on the stack
    /// for the sake of one that is seldom made. So rare code calls by way of the [`bridge`].
    pub fn call(&'f self, helper: Helper, arguments: &[Word<'f>]) -> Word<'f> {
        let helper = self.word(offset_of!(Context, helpers) + 8 * helper as usize);
        if self.reach.get() != Reach::Rarely || arguments.len() > BRIDGED_ARGUMENTS {
            return self.call_directly((self.context() + helper).load(), arguments);
        }
        // The bridge passes on whatever is in the registers that the helper does not read.
        let arguments: Vec<_> = [helper]
            .into_iter()
            .chain(arguments.iter().copied())
            .collect();
        self.call_as(
            isa::CallConv::PreserveAll,
            field!(self, bridge).load(),
            &arguments,
        );
        field!(self, returned).load()
    }

    fn call_directly(&'f self, callee: Word<'f>, arguments: &[Word<'f>]) -> Word<'f> {
        self.call_as(self.convention, callee, arguments)
            .map_or(self.word(0), |result| Word::of(self, result))
    }

    fn call_as(
        &'f self,
        convention: isa::CallConv,
        callee: Word<'f>,
        arguments: &[Word<'f>],
    ) -> Option<Value> {
        let callee = self.is_reached().then(|| callee.value())?;
        let arguments: Vec<_> = [self.context()]
            .iter()
            .chain(arguments)
            .map(|word| word.value())
            .collect();
        self.build(|builder| {
            let import = || builder.import_signature(signature(convention, arguments.len()));
            let signature = *self
                .signatures
                .borrow_mut()
                .entry((convention, arguments.len()))
                .or_insert_with(import);
            let call = builder.ins().call_indirect(signature, callee, &arguments);
            builder.inst_results(call).first().copied()
        })
    }
}

/// Besides the context and the helper.
const BRIDGED_ARGUMENTS: usize = 4;

/// Emits the function that calls a helper and preserves every register.
pub fn bridge(function: &mut Function, isa: &dyn TargetIsa) {
    let mut scratch = FunctionBuilderContext::new();
    let asm = Asm::with_signature(
        function,
        &mut scratch,
        signature(isa::CallConv::PreserveAll, 2 + BRIDGED_ARGUMENTS),
        isa,
    );
    let arguments: Vec<_> = asm.parameters[2..]
        .iter()
        .map(|&value| Word::of(&asm, value))
        .collect();
    let returned = asm.call_directly((asm.context() + asm.arguments()[0]).load(), &arguments);
    field!(asm, returned).store(returned);
    asm.finish(None, isa);
}

/// So many words in, and one out if the convention can return any.
fn signature(convention: isa::CallConv, parameters: usize) -> Signature {
    let mut signature = Signature::new(convention);
    signature.params = vec![AbiParam::new(types::I64); parameters];
    signature
        .returns
        .extend((convention != isa::CallConv::PreserveAll).then(|| AbiParam::new(types::I64)));
    signature
}
