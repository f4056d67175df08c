//! Compiles the function that answers one [`Request`].

use std::mem::offset_of;

use cranelift::codegen::control::ControlPlane;
use cranelift::codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift::prelude::*;
use weir_ir::program::{Operator, Program};
use weir_runtime::image::MachineCode;
use weir_runtime::kernel::Request;
use weir_runtime::row::Header;
use weir_runtime::{Error, Result};

use crate::aggregate::Accumulators;
use crate::asm::{self, Asm, Label, Word, field};
use crate::expr::Scope;
use crate::pipeline::{self, Supply};

/// Which of the processors of this machine's architecture can run the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cpu {
    /// Those with every extension that this one has.
    Native,
    /// Nearly all. On x86-64 this is level 2, since rounding is a relocated call without SSE4.1.
    Baseline,
}

/// A kernel, for people to read.
#[derive(Clone, Debug)]
pub struct Listing {
    /// Cranelift's IR, once optimised.
    pub clif: String,
    pub assembly: String,
    /// The size of the machine code.
    pub bytes: usize,
}

/// A processor to generate code for.
pub struct Target {
    pub isa: OwnedTargetIsa,
    /// The same, with a register allocator whose time is linear.
    hasty_isa: OwnedTargetIsa,
    bridge: Vec<u8>,
}

/// The better allocator is quadratic in a function's size, and past this takes seconds.
const MOST_CAREFUL_BLOCKS: usize = 8000;

impl Target {
    pub fn new(cpu: Cpu) -> Result<Self> {
        let mut flags = settings::builder();
        let verifies = if cfg!(debug_assertions) {
            "true"
        } else {
            "false"
        };
        let choices = [
            ("opt_level", "speed"),
            ("enable_verifier", verifies),
            ("unwind_info", "false"),
        ];
        let probes = [
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ];
        for (name, value) in choices.into_iter().chain(probes) {
            flags.set(name, value).map_err(internal)?;
        }
        let unsupported = |why| {
            Error::Limit(format!(
                "weir cannot generate code for this processor: {why}"
            ))
        };
        let isa = cranelift::native::builder_with_options(cpu == Cpu::Native);
        let mut isa = isa.map_err(unsupported)?;
        if cpu == Cpu::Baseline && cfg!(target_arch = "x86_64") {
            isa.enable("x86-64-v2").map_err(internal)?;
        }
        let finish = |flags| isa.finish(settings::Flags::new(flags)).map_err(internal);
        let careful = finish(flags.clone())?;
        flags
            .set("regalloc_algorithm", "single_pass")
            .map_err(internal)?;
        let (isa, hasty_isa, mut context) = (careful, finish(flags)?, codegen::Context::new());
        asm::bridge(&mut context.func, &*isa);
        Ok(Self {
            bridge: assemble(&mut context, &*isa)?.code_buffer().to_vec(),
            isa,
            hasty_isa,
        })
    }

    fn isa_for(&self, context: &codegen::Context) -> &dyn TargetIsa {
        if context.func.dfg.num_blocks() > MOST_CAREFUL_BLOCKS {
            &*self.hasty_isa
        } else {
            &*self.isa
        }
    }

    /// The extensions that the code may use.
    pub fn features(&self) -> Vec<String> {
        let flags = self.isa.isa_flags().into_iter();
        let enabled = flags.filter(|flag| flag.as_bool() == Some(true));
        let names = enabled.filter_map(|flag| flag.name.strip_prefix("has_"));
        names.map(str::to_owned).collect()
    }

    pub fn compile(&self, program: &Program, request: Request<'_>) -> Result<MachineCode> {
        let (mut context, data) = self.translate(program, request);
        let isa = self.isa_for(&context);
        let mut code = assemble(&mut context, isa)?.code_buffer().to_vec();
        let bridge = code.len().next_multiple_of(64);
        code.resize(bridge, 0);
        code.extend(&self.bridge);
        Ok(MachineCode { code, bridge, data })
    }

    pub fn list(&self, program: &Program, request: Request<'_>) -> Result<Listing> {
        let (mut context, _) = self.translate(program, request);
        context.set_disasm(true);
        let isa = self.isa_for(&context);
        let compiled = assemble(&mut context, isa)?;
        let (assembly, bytes) = (
            compiled.vcode.clone().unwrap_or_default(),
            compiled.code_buffer().len(),
        );
        Ok(Listing {
            clif: context.func.display().to_string(),
            assembly,
            bytes,
        })
    }

    fn translate(&self, program: &Program, request: Request<'_>) -> (codegen::Context, Vec<u8>) {
        let (mut context, mut scratch) = (codegen::Context::new(), FunctionBuilderContext::new());
        let asm = Asm::new(&mut context.func, &mut scratch, &*self.isa);
        let data = asm.finish(Some(emit(&asm, program, request)), &*self.isa);
        (context, data)
    }
}

fn assemble<'a>(
    context: &'a mut codegen::Context,
    isa: &dyn TargetIsa,
) -> Result<&'a codegen::CompiledCode> {
    let compiled = context.compile(isa, &mut ControlPlane::default());
    let compiled = compiled.map_err(|error| internal(format!("{:?}", error.inner)))?;
    if !compiled.buffer.relocs().is_empty() {
        return Err(internal("a kernel needs relocation"));
    }
    Ok(compiled)
}

fn emit<'f>(asm: &'f Asm<'f>, program: &Program, request: Request<'_>) -> Word<'f> {
    let operator = program.operator(match request {
        Request::Rows(id) => {
            return pipeline::emit(asm, program, program.pipeline(id), Supply::Rows);
        }
        Request::Scan(id, layout) => {
            return pipeline::emit(asm, program, program.pipeline(id), Supply::Records(layout));
        }
        Request::Columns(id, shapes) => {
            return pipeline::emit(asm, program, program.pipeline(id), Supply::Columns(shapes));
        }
        Request::Update(id) | Request::Recount(id, _) | Request::Test(id, _) => id,
        Request::Merge(id) | Request::Finish(id) => id,
    });
    let ([first, second], done, result) = (asm.arguments(), asm.label(), asm.local(0));
    let accumulators = Accumulators::new(operator);
    match request {
        Request::Merge(_) => {
            accumulators.merge(&mut Scope::new(asm, asm.word(0), done), first, second)
        }
        Request::Finish(_) => {
            accumulators.finish(&mut Scope::new(asm, asm.word(0), done), first, second)
        }
        Request::Test(_, index) => {
            row_scope(operator, first, done)
                .require(operator.operation.parts().conditions[index], done);
            result.set(1);
        }
        _ => {
            let mut scope = row_scope(operator, second, done);
            let (arguments, time) = (
                accumulators.arguments(&mut scope),
                second + offset_of!(Header, time),
            );
            let enters = if let Request::Recount(_, enters) = request {
                Some(enters)
            } else {
                None
            };
            accumulators.change(&mut scope, first, arguments, time.read(), enters);
        }
    }
    asm.place(done);
    result.get()
}

/// The scope of a row of an operator's first port, and of the context's second row.
fn row_scope<'f>(operator: &Operator, row: Word<'f>, rejected: Label) -> Scope<'f> {
    let asm = row.asm();
    let mut scope = Scope::new(asm, (row + offset_of!(Header, position)).read(), rejected);
    let second = operator
        .ports
        .get(1)
        .map_or_else(|| operator.operation.defines(), |port| port.columns.clone());
    scope.bind_row(&second, field!(asm, second_row).read());
    scope.bind_row(&operator.ports[0].columns, row);
    scope
}

pub fn internal(fault: impl ToString) -> Error {
    Error::Internal(fault.to_string())
}
