//! The operators: what keeps state between pipelines.
//!
//! An operator is passive. It has no thread, clock or I/O of its own, and is driven through
//! [`Operator`] alone, by one thread at a time and in the order of the input.

mod aggregate;
mod limit;
mod reorder;
mod single;
mod sort;

use std::sync::Arc;

use weir_ir::program::{self, OperatorId};

use crate::Result;
use crate::group::{Shape, SharedGroups};
use crate::kernel::{Compiler, Environment, Instance, Request};
use crate::memory::Meter;
use crate::row::{Batch, Position};

/// The watermark at the end of input.
pub const END: i64 = i64::MAX;

/// About how many bytes of rows an operator gives at a time.
const BATCH_BYTES: usize = 256 << 10;

pub trait Operator: Send {
    fn push(&mut self, port: usize, rows: Batch) -> Result<()>;

    /// No later row on `port` will be earlier than `watermark`.
    fn advance(&mut self, port: usize, watermark: i64) -> Result<()>;

    /// Gives some of the rows that are ready.
    fn pull(&mut self) -> Result<Pulled>;
}

#[derive(Default)]
pub struct Pulled {
    pub rows: Rows,
    /// No row after these will be earlier. `None` if there is no news.
    pub watermark: Option<i64>,
    /// More rows are ready.
    pub more: bool,
    /// The input rows past this position make no difference to the result.
    pub cutoff: Option<Position>,
}

pub enum Rows {
    Ready(Batch),
    /// Rows that take work to build, which is done while others use the operator.
    Deferred(Box<dyn FnOnce() -> Result<Batch> + Send>),
}

impl Default for Rows {
    fn default() -> Self {
        Self::Ready(Batch::default())
    }
}

impl Rows {
    pub fn into_batch(self) -> Result<Batch> {
        match self {
            Self::Ready(batch) => Ok(batch),
            Self::Deferred(build) => build(),
        }
    }
}

/// What it takes to set an operator up.
pub struct Workshop<'a> {
    pub id: OperatorId,
    pub compiler: &'a dyn Compiler,
    pub environment: &'a Arc<Environment>,
    pub meter: &'a Meter,
    pub workers: usize,
}

/// An operator, and the groups that the pipeline before it updates, if it does.
pub type Built = (Box<dyn Operator>, Option<Arc<SharedGroups>>);

impl Workshop<'_> {
    pub fn build(&self, spec: &program::Operator) -> Result<Built> {
        use program::Operator as Spec;
        let operator: Box<dyn Operator> = match spec {
            Spec::Single => Box::new(single::Single::default()),
            Spec::Reorder => Box::new(reorder::Reorder::new(self.meter)),
            Spec::Sort { keys, limit } => Box::new(sort::Sort::new(keys, *limit, self.meter)),
            Spec::Limit { offset, count } => Box::new(limit::Limit::new(*offset, *count)),
            Spec::Aggregate(grouping) => {
                let groups = Arc::new(self.groups(grouping)?);
                let aggregate = aggregate::Aggregate::new(groups.clone(), grouping, self)?;
                return Ok((Box::new(aggregate), Some(groups)));
            }
        };
        Ok((operator, None))
    }

    fn groups(&self, grouping: &program::Grouping) -> Result<SharedGroups> {
        let state = self.compiler.state_layout(self.id);
        let shape = Shape {
            keys: grouping.keys,
            state,
            meter: self.meter.clone(),
        };
        let merge = self.compiler.kernel(Request::Merge(self.id))?;
        let merges = (0..self.workers).map(|_| Instance::new(merge.clone(), self.environment));
        Ok(SharedGroups::new(
            shape,
            grouping.windowed,
            merges.collect(),
        ))
    }
}
