//! Which parts of a program need their input to end, for runs in which it does not.

use super::{End, Input, Operator, OperatorId, Pipeline, PipelineId, Program, Target};
use crate::{Bound, Change, JoinMethod, Operation, SourceId};

impl Program {
    /// Whether a pipeline's rows go on to be loaded into a lookup.
    pub fn loads_lookup(&self, first: PipelineId) -> bool {
        (self.downstream(first)).any(|it| self.fed_by(it).is_some_and(|next| next.is_lookup))
    }

    pub fn is_lookup_source(&self, source: SourceId) -> bool {
        self.scans_of(source).any(|scan| self.loads_lookup(scan))
    }

    /// Whether an operator is a lookup, or gives rows that go on to one.
    pub fn serves_lookup(&self, id: OperatorId) -> bool {
        self.operator(id).is_lookup || self.reader_of(id).is_some_and(|it| self.loads_lookup(it))
    }

    /// Whether an output is a table of all the input, such as a total, which only its end gives.
    pub fn is_total(&self, output: usize) -> bool {
        self.pipeline_ids().any(|id| {
            let (pipeline, last) = (self.pipeline(id), self.downstream(id).last());
            // No watermark speaks of a clock that starts after an operator.
            let is_unpaced = pipeline.has_clock() && matches!(pipeline.input, Input::Operator(_));
            let waits = |next: &Operator| is_unpaced || next.awaits_end();
            last.and_then(Pipeline::target) == Some(Target::Output(output))
                && self.fed_by(pipeline).is_some_and(waits)
        })
    }

    fn fed_by(&self, pipeline: &Pipeline) -> Option<&Operator> {
        match pipeline.end {
            End::Rows {
                target: Target::Operator { operator, .. },
                ..
            }
            | End::Group { operator, .. } => Some(self.operator(operator)),
            _ => None,
        }
    }
}

impl Operator {
    fn awaits_end(&self) -> bool {
        match &self.operation {
            Operation::Aggregate { window, .. } => window.is_none(),
            Operation::Sort(sort) => sort.within.is_none(),
            Operation::Join(join) => join.method == JoinMethod::Ordinary,
            Operation::Over(over) => over.frame.end == Bound::Unbounded,
            Operation::Change(Change::Final { .. }) => true,
            _ => false,
        }
    }
}
