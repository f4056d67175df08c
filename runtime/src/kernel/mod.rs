//! The boundary with generated code.
//!
//! Every kernel has one signature, [`Entry`], and reaches all else through its [`Context`], so its
//! code needs no relocation. The runtime asks a [`Compiler`] for kernels as it needs them.

mod arena;
mod context;
mod helper;
mod instance;
mod lookup;
mod marks;
mod time_memo;

use std::any::Any;
use std::sync::Arc;

pub use arena::Arena;
pub use context::{ByteClass, CallSite, Context};
pub use helper::Helper;
pub use instance::{Effects, Environment, Instance, Rejection};
pub use lookup::LookupTable;
pub use marks::Bitmaps;
pub use time_memo::TimeMemo;
use weir_ir::layout::Layout;
use weir_ir::program::{OperatorId, PipelineId};

use crate::Result;
use crate::group::StateLayout;

/// What the two arguments mean, and the result, depends on the [`Request`].
pub type Entry = unsafe extern "C" fn(&mut Context, u64, u64) -> u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request<'a> {
    /// `(rows, from)`: runs the pipeline on the rows of a batch, between the offsets `from` and
    /// [`Context::end`]. Returns where it stopped.
    Rows(PipelineId),
    /// `(text, from)`: the same for records, stopping also at the first that the layout misses.
    Scan(PipelineId, &'a Layout),
    /// `(state, row)`: adds a row of the operator's first port to a state of its aggregates.
    ///
    /// If the operator [retracts](weir_ir::program::Operator::retracts), this and `Merge` leave
    /// the state's collectors alone: those change by `Recount`, and are never merged.
    Update(OperatorId),
    /// `(state, row)`: adds the row to the state's collectors or, with `false`, takes it away.
    Recount(OperatorId, bool),
    /// `(row, _)`: whether this one of the operator's conditions is true of a row of its first
    /// port, and of [`Context::second_row`].
    Test(OperatorId, usize),
    /// `(state, other)`: adds to one state of the operator's aggregates what another holds.
    Merge(OperatorId),
    /// `(state, cells)`: writes the aggregates' results.
    Finish(OperatorId),
}

/// Supplies the code of one program.
pub trait Compiler: Send + Sync {
    fn kernel(&self, request: Request<'_>) -> Result<Arc<Kernel>>;

    fn state_layout(&self, operator: OperatorId) -> StateLayout;
}

/// Executable code, and the data that each of its instances starts with.
pub struct Kernel {
    bridge: usize,
    entry: Entry,
    data: Vec<u8>,
    _memory: Box<dyn Any + Send + Sync>,
}

impl Kernel {
    /// `bridge` is the offset from `entry` of the code for [`Context::bridge`].
    ///
    /// # Safety
    /// `entry` keeps the contract of the [`Request`] that it answers, given this `data`, and stays
    /// executable until `memory` is dropped.
    pub unsafe fn new(
        entry: Entry,
        bridge: usize,
        data: Vec<u8>,
        memory: Box<dyn Any + Send + Sync>,
    ) -> Self {
        Self {
            bridge,
            entry,
            data,
            _memory: memory,
        }
    }
}
