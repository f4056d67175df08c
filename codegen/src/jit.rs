//! Compiles kernels as the runtime asks for them, into this process.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use weir_ir::program::{OperatorId, Program};
use weir_runtime::Result;
use weir_runtime::group::StateLayout;
use weir_runtime::image::MachineCode;
use weir_runtime::kernel::{Compiler, Entry, Kernel, Request};

use crate::aggregate::Accumulators;
use crate::kernel::{Cpu, Listing, Target, internal};

pub struct Jit {
    program: Arc<Program>,
    target: Target,
    nanos_spent: AtomicU64,
}

impl Jit {
    pub fn new(program: Arc<Program>) -> Result<Self> {
        Ok(Self {
            program,
            target: Target::new(Cpu::Native)?,
            nanos_spent: AtomicU64::new(0),
        })
    }

    pub fn listing(&self, request: Request<'_>) -> Result<Listing> {
        self.target.list(&self.program, request)
    }

    /// The time spent compiling so far.
    pub fn compile_time(&self) -> Duration {
        Duration::from_nanos(self.nanos_spent.load(Relaxed))
    }

    /// Each kernel has a module of its own, so that one that is replaced is also freed.
    fn load(&self, machine: MachineCode) -> Result<Kernel> {
        let builder = JITBuilder::with_isa(self.target.isa.clone(), default_libcall_names());
        let mut memory = Executable(Some(JITModule::new(builder)));
        let module = memory.0.as_mut().expect("made just above");
        let id = module
            .declare_anonymous_function(&module.make_signature())
            .map_err(internal)?;
        module
            .define_function_bytes(id, 64, &machine.code, &[])
            .map_err(internal)?;
        module.finalize_definitions().map_err(internal)?;
        // SAFETY: every function that `Target::compile` makes has this signature.
        let entry =
            unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) };
        // SAFETY: the code was compiled for its request, and `memory` keeps it executable.
        Ok(unsafe { Kernel::new(entry, machine.bridge, machine.data, Box::new(memory)) })
    }
}

impl Compiler for Jit {
    fn kernel(&self, request: Request<'_>) -> Result<Arc<Kernel>> {
        let start = Instant::now();
        let kernel = self.load(self.target.compile(&self.program, request)?)?;
        self.nanos_spent
            .fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        Ok(Arc::new(kernel))
    }

    fn state_layout(&self, operator: OperatorId) -> StateLayout {
        Accumulators::new(self.program.operator(operator)).layout
    }
}

/// Frees its module's code, which dropping the module alone would leak.
struct Executable(Option<JITModule>);

// SAFETY: nothing can reach the module through a shared reference.
unsafe impl Sync for Executable {}

impl Drop for Executable {
    fn drop(&mut self) {
        if let Some(module) = self.0.take() {
            // SAFETY: this is dropped with its kernel, which every running instance keeps alive.
            unsafe { module.free_memory() };
        }
    }
}
