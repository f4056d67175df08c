//! The boundary with generated code.
//!
//! Every kernel has one signature, [`Entry`], and reaches all else through its [`Context`], so its
//! code needs no relocation. The runtime asks a [`Compiler`] for kernels as it needs them.

mod arena;
mod columns;
mod context;
mod helper;
mod instance;
mod lookup;
mod marks;
mod time_memo;
mod udx;

use std::any::Any;
use std::sync::Arc;

pub use arena::Arena;
pub use columns::{ColumnShape, ColumnView};
pub use context::{ByteClass, CallSite, Context};
pub use helper::Helper;
pub use instance::{Effects, Environment, Instance, Rejection};
pub use lookup::LookupTable;
pub use marks::Bitmaps;
pub use time_memo::TimeMemo;
use weir_ir::layout::{Layout, Marks};
use weir_ir::program::{OperatorId, PipelineId, Program};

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
    /// `(views, from)`: the same for the rows of a host's columns, by their numbers. There is a
    /// [`ColumnView`], and a shape here, for each of the pipeline's fields.
    Columns(PipelineId, &'a [ColumnShape]),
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

impl Request<'_> {
    /// Every request that a run of `program` can make, but for scans and columns. A compiled
    /// binary has code for these and no others.
    pub fn all(program: &Program) -> Vec<Self> {
        let mut all: Vec<_> = program.pipeline_ids().map(Self::Rows).collect();
        let operators = std::iter::zip((0..).map(OperatorId), &program.operators);
        for (id, operator) in operators.filter(|(_, it)| !it.is_lookup) {
            all.extend([Self::Merge(id), Self::Finish(id)]);
            if operator.ports.is_empty() {
                continue;
            }
            all.push(Self::Update(id));
            if operator.retracts() {
                all.extend([false, true].map(|enters| Self::Recount(id, enters)));
            }
            let conditions = 0..operator.operation.parts().conditions.len();
            all.extend(conditions.map(|index| Self::Test(id, index)));
        }
        all
    }
}

/// Supplies the code of one program.
pub trait Compiler: Send + Sync {
    fn kernel(&self, request: Request<'_>) -> Result<Arc<Kernel>>;

    fn state_layout(&self, operator: OperatorId) -> StateLayout;

    /// If this cannot compile for new layouts: all the [`Request::Scan`] kernels that it has for a
    /// pipeline over files of a signature, the quickest first.
    fn ready_scans(&self, _: PipelineId, _signature: &str) -> Option<Vec<(Arc<Kernel>, Marks)>> {
        None
    }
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
