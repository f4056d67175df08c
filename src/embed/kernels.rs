//! Keeps a program's kernels, so that its sessions share them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use weir_ir::layout::Layout;
use weir_ir::program::{End, Input, OperatorId, Program};
use weir_runtime::Result;
use weir_runtime::group::StateLayout;
use weir_runtime::kernel::{Compiler, Kernel, Request};

use crate::run::Code;

pub struct Kernels {
    code: Box<dyn Code>,
    /// By the spelling of the request. Layouts have no bound, so a scan keeps only its latest.
    known: Mutex<HashMap<String, Known>>,
}

struct Known {
    layout: Option<Layout>,
    kernel: Arc<Kernel>,
}

impl Kernels {
    /// Compiles each pipeline now, so that no row waits for it.
    pub fn new(code: Box<dyn Code>) -> Result<Self> {
        let kernels = Self {
            code,
            known: Mutex::default(),
        };
        for id in kernels.program().pipeline_ids() {
            let pipeline = kernels.program().pipeline(id);
            let is_skipped =
                matches!(pipeline.input, Input::Operator(_)) && pipeline.changes_nothing();
            if pipeline.end != End::Nothing && !is_skipped {
                kernels.kernel(Request::Rows(id))?;
            }
        }
        Ok(kernels)
    }

    pub fn program(&self) -> &Program {
        self.code.program()
    }

    pub fn compile_time(&self) -> Duration {
        self.code.compile_time()
    }
}

impl Compiler for Kernels {
    fn kernel(&self, request: Request<'_>) -> Result<Arc<Kernel>> {
        let (name, layout) = match request {
            Request::Scan(pipeline, layout) => (format!("{pipeline:?}"), Some(layout)),
            _ => (format!("{request:?}"), None),
        };
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = known.get(&name).filter(|it| it.layout.as_ref() == layout) {
            return Ok(known.kernel.clone());
        }
        let kernel = self.code.compiler().kernel(request)?;
        known.insert(
            name,
            Known {
                layout: layout.cloned(),
                kernel: kernel.clone(),
            },
        );
        Ok(kernel)
    }

    fn state_layout(&self, operator: OperatorId) -> StateLayout {
        self.code.compiler().state_layout(operator)
    }
}
