//! A program together with all its machine code, to be run where there is no compiler.
//!
//! An [`Image`] is plain data. It travels at the end of an executable ([`mod@file`]), and becomes a
//! [`Compiler`] that only looks kernels up.

pub mod file;
mod learn;
mod processor;

use std::sync::Arc;

use memmap2::{Mmap, MmapMut};
use serde::{Deserialize, Serialize};
use weir_ir::layout::Marks;
use weir_ir::program::{OperatorId, PipelineId, Program};

pub use learn::{Learned, Specimens};

use crate::group::StateLayout;
use crate::kernel::{Compiler, Entry, Kernel, Request};
use crate::{Error, Result};

/// Kernels start on a cache line.
const ALIGNMENT: usize = 64;

#[derive(Serialize, Deserialize)]
pub struct Image {
    pub program: Program,
    /// The processor's extensions that the code may use, as Cranelift names them.
    pub features: Vec<String>,
    /// The answer to each of [`Request::all`].
    pub kernels: Vec<MachineCode>,
    /// By operator.
    pub states: Vec<StateLayout>,
    /// Of those for one pipeline and signature, the quickest comes first.
    pub scans: Vec<Scan>,
}

/// Code that runs at any address, and the data that its instances start with.
#[derive(Serialize, Deserialize)]
pub struct MachineCode {
    pub code: Vec<u8>,
    /// Where in the code the bridge to the helpers is.
    pub bridge: usize,
    pub data: Vec<u8>,
}

/// The answer to a [`Request::Scan`], which is valid for files of one signature.
#[derive(Serialize, Deserialize)]
pub struct Scan {
    pub pipeline: PipelineId,
    pub signature: String,
    pub marks: Marks,
    pub code: MachineCode,
}

/// The kernels of an image, ready to run.
pub struct Loaded {
    kernels: Vec<(Request<'static>, Arc<Kernel>)>,
    states: Vec<StateLayout>,
    scans: Vec<(Scan, Arc<Kernel>)>,
}

impl Image {
    /// Makes the code executable, if this processor can run it.
    ///
    /// # Safety
    /// The code was generated for this program, by the same build of weir.
    pub unsafe fn load(self) -> Result<(Program, Loaded)> {
        processor::check(&self.features)?;
        let scans = self.scans.iter().map(|scan| &scan.code);
        let codes: Vec<_> = self.kernels.iter().chain(scans).collect();
        let (memory, offsets) = place(&codes).map_err(Error::io("loading the query's code"))?;
        let mut kernels = Vec::from_iter(std::iter::zip(codes, offsets).map(|(code, offset)| {
            let (start, keeper) = (memory[offset..].as_ptr(), Box::new(memory.clone()));
            // SAFETY: the caller vouches for the code, and `keeper` keeps it executable.
            Arc::new(unsafe {
                let entry = std::mem::transmute::<*const u8, Entry>(start);
                Kernel::new(entry, code.bridge, code.data.clone(), keeper)
            })
        }));
        let scans = kernels.split_off(self.kernels.len());
        let loaded = Loaded {
            kernels: std::iter::zip(Request::all(&self.program), kernels).collect(),
            states: self.states,
            scans: std::iter::zip(self.scans, scans).collect(),
        };
        Ok((self.program, loaded))
    }
}

/// Copies the code into one executable mapping, and gives the offset of each.
fn place(codes: &[&MachineCode]) -> std::io::Result<(Arc<Mmap>, Vec<usize>)> {
    let (mut offsets, mut end) = (Vec::new(), 0);
    for machine in codes {
        offsets.push(end);
        end = (end + machine.code.len()).next_multiple_of(ALIGNMENT);
    }
    let mut memory = MmapMut::map_anon(end)?;
    for (machine, &offset) in std::iter::zip(codes, &offsets) {
        memory[offset..][..machine.code.len()].copy_from_slice(&machine.code);
    }
    Ok((Arc::new(memory.make_exec()?), offsets))
}

impl Compiler for Loaded {
    fn kernel(&self, request: Request<'_>) -> Result<Arc<Kernel>> {
        let found = self.kernels.iter().find(|(own, _)| *own == request);
        let missing = || Error::Internal(format!("this binary has no code for {request:?}"));
        found.map(|(_, kernel)| kernel.clone()).ok_or_else(missing)
    }

    fn state_layout(&self, operator: OperatorId) -> StateLayout {
        self.states[operator.0].clone()
    }

    fn ready_scans(
        &self,
        pipeline: PipelineId,
        signature: &str,
    ) -> Option<Vec<(Arc<Kernel>, Marks)>> {
        let scans = self.scans.iter();
        let scans = scans.filter(|(it, _)| it.pipeline == pipeline && it.signature == signature);
        let ready = |(scan, kernel): &(Scan, Arc<Kernel>)| (kernel.clone(), scan.marks);
        Some(scans.map(ready).collect())
    }
}
