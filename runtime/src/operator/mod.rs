//! The operators: what keeps state between pipelines.
//!
//! An operator is passive. It has no thread, clock or I/O of its own, and is driven through
//! [`Operator`] alone, by one thread at a time and in the order of the input.

mod aggregate;
mod backlog;
mod change;
mod form;
mod join;
mod key_map;
mod limit;
mod lookup;
mod outbox;
mod pattern;
mod promise;
mod reorder;
mod row_store;
mod single;
mod sort;
mod states;
mod udx;
mod window;

use std::sync::Arc;

use weir_ir::Operation;
use weir_ir::program::{self, OperatorId, PipelineId, Program, Target};

use crate::group::SharedGroups;
use crate::kernel::{Compiler, Environment, Instance, Rejection, Request};
use crate::memory::Meter;
use crate::row::{Batch, Position};
use crate::{Error, Result};

/// The watermark at the end of input.
pub const END: i64 = i64::MAX;

/// About how many bytes of rows an operator gives at a time.
const BATCH_BYTES: usize = 256 << 10;

pub trait Operator: Send {
    /// On live input a row may be earlier than one before it, or than the watermark.
    fn push(&mut self, port: usize, rows: Batch) -> Result<()>;

    /// No later row on `port` will be earlier than `watermark`, which never falls but may repeat.
    /// If the input has a clock, the last watermark before [`END`] is at least its last row's time.
    fn advance(&mut self, port: usize, watermark: i64) -> Result<()>;

    /// Gives some of the rows that are ready. It is also called when there are none.
    fn pull(&mut self) -> Result<Pulled>;

    /// The input has proved to be live, and its user has not asked to wait for late rows. So what
    /// can be given at once should be, and a closed window that feeds the output is kept for
    /// [`CORRECTION_NANOS`] to be corrected.
    fn hurry(&mut self) {}

    /// There is a backlog that is worth putting in order, so rows may wait for the watermark again
    /// until the next `hurry`. Late ones still come.
    fn relax(&mut self) {}

    /// It is one of several that each have some of the keys, as it is told after any `load`. So that
    /// their rows can be merged, each keeps the position of the input row that decides its place.
    fn spread(&mut self) {}

    /// Appends all that the operator holds, and changes nothing that it will give. The run is
    /// quiet: no worker is in a step, the last `pull` had no `more`, and its rows have been built.
    fn save(&mut self, to: &mut Vec<u8>) -> Result<()>;

    /// Takes up what `save` wrote, in an operator that is new. The bytes are not trusted, and
    /// after an error the operator is fit only to be dropped.
    fn load(&mut self, from: &[u8]) -> Result<()>;
}

/// How long after its end a window can still be corrected.
pub const CORRECTION_NANOS: i64 = weir_ir::Interval::HOUR;

/// The time at or before which a pipeline's rows, or their windows' ends, are of no more use to the
/// operator that it feeds, once that has been given `watermark`.
pub fn horizon(program: &Program, pipeline: PipelineId, watermark: i64, is_hurried: bool) -> i64 {
    let Some(Target::Operator { operator, .. }) = program.pipeline(pipeline).target() else {
        return i64::MIN;
    };
    let next = program.consumer_of(operator);
    match program.operator(operator).operation {
        _ if watermark == END => i64::MIN,
        Operation::Aggregate { .. } => {
            let feeds_output =
                next.is_none_or(|next| matches!(next.operation, Operation::Limit { .. }));
            watermark.saturating_sub(if is_hurried && feeds_output {
                CORRECTION_NANOS
            } else {
                0
            })
        }
        Operation::Reorder { .. } | Operation::Union(_)
            if !is_hurried || next.is_some_and(program::Operator::needs_order) =>
        {
            watermark.saturating_sub(1)
        }
        _ => i64::MIN,
    }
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
    pub rejections: Vec<Rejection>,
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
    pub program: &'a Program,
    pub id: OperatorId,
    pub spec: &'a program::Operator,
    pub compiler: &'a dyn Compiler,
    pub environment: &'a Arc<Environment>,
    pub meter: &'a Meter,
    pub workers: usize,
}

/// An operator, and the groups that the pipeline before it updates, if it does.
pub type Built = (Box<dyn Operator>, Option<Arc<SharedGroups>>);

impl Workshop<'_> {
    pub fn build(&self) -> Result<Built> {
        let operator: Box<dyn Operator> = match &self.spec.operation {
            _ if self.spec.is_lookup => Box::new(lookup::Lookup::new(self)),
            Operation::Single => Box::new(single::Single::new(self)),
            Operation::Reorder { .. } | Operation::Union(_) => {
                Box::new(reorder::Reorder::new(self))
            }
            Operation::Sort(sort) => sort::build(sort, self)?,
            Operation::Limit { offset, count } => {
                Box::new(limit::Limit::new(*offset, *count, self))
            }
            Operation::Aggregate { window, .. } => return aggregate::build(window.as_ref(), self),
            Operation::Sessions(_) | Operation::Batches(_) | Operation::Over(_) => {
                window::build(self)?
            }
            Operation::Apply(apply) => Box::new(udx::Applier::new(apply, self)?),
            Operation::Join(join) => join::build(join, self)?,
            Operation::Match(pattern) => pattern::build(pattern, self)?,
            Operation::Change(change) => change::build(change, self)?,
            other => return Err(Error::Internal(format!("{other:?} is not an operator"))),
        };
        Ok((operator, None))
    }

    fn instance(&self, request: Request<'_>) -> Result<Instance> {
        Ok(Instance::new(
            self.compiler.kernel(request)?,
            self.environment,
        ))
    }

    /// The next operator that this one's rows go to, if they do not go to an output.
    fn consumer(&self) -> Option<&program::Operator> {
        self.program.consumer_of(self.id)
    }
}
