//! A program whose kernels are compiled as the run asks for them.

use std::sync::Arc;
use std::time::Duration;

use weir_codegen::Jit;
use weir_ir::Plan;
use weir_ir::program::{self, Program};
use weir_runtime::kernel::Compiler;
use weir_runtime::source::Sample;
use weir_runtime::{Error, Result};

use super::catalog::Opened;
use super::explain;
use crate::run::Code;

pub struct Compiled {
    plan: Plan,
    program: Arc<Program>,
    jit: Jit,
    /// By source.
    samples: Vec<Arc<Sample>>,
}

impl Compiled {
    pub fn new(mut plan: Plan, sources: &[Opened]) -> Result<Self> {
        plan.sources = sources.iter().map(|it| it.source.clone()).collect();
        weir_ir::optimize(&mut plan).map_err(Error::Internal)?;
        let program = Arc::new(program::lower(plan.clone()));
        Ok(Self {
            plan,
            jit: Jit::new(program.clone())?,
            program,
            samples: sources.iter().map(|it| it.sample.clone()).collect(),
        })
    }
}

// SAFETY: `new` makes the JIT of this very program, and neither is ever replaced.
unsafe impl Code for Compiled {
    fn program(&self) -> &Program {
        &self.program
    }

    fn compiler(&self) -> &dyn Compiler {
        &self.jit
    }

    fn explain(&self) -> Result<String> {
        explain::text(&self.plan, &self.program, &self.samples, &self.jit)
    }

    fn compile_time(&self) -> Duration {
        self.jit.compile_time()
    }
}
