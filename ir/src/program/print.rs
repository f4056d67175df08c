//! Programs as text, for `EXPLAIN`.

use std::fmt::{self, Display};

use super::{End, Input, OperatorId, Pipeline, Program, Step, Target};
use crate::print::{Names, list};

impl Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, pipeline) in self.pipelines.iter().enumerate() {
            writeln!(f, "pipeline {index}")?;
            writeln!(f, "  {}", self.input(pipeline))?;
            pipeline
                .steps
                .iter()
                .try_for_each(|step| writeln!(f, "  {}", self.step(step)))?;
            writeln!(f, "  {}", self.end(&pipeline.end))?;
        }
        Ok(())
    }
}

impl Program {
    fn label(&self, operator: OperatorId) -> String {
        format!(
            "operator {} ({})",
            operator.0,
            self.operator(operator).operation.name()
        )
    }

    fn input(&self, pipeline: &Pipeline) -> String {
        let columns = Names(&self.columns).columns(&pipeline.columns);
        match &pipeline.input {
            Input::Source { source, .. } => {
                format!("scan {} [{columns}]", self.sources[source.index()].name)
            }
            Input::Operator(operator) => format!("read {} [{columns}]", self.label(*operator)),
            Input::Parameters => format!("read the parameters [{columns}]"),
        }
    }

    fn step(&self, step: &Step) -> String {
        let names = Names(&self.columns);
        match step {
            Step::Filter(predicate) => format!("filter {}", names.expr(predicate)),
            Step::Let(column, value) => format!("let {}", names.definition(*column, value)),
            Step::Clock(column, value) => format!("clock {}", names.definition(*column, value)),
            Step::Unnest(unnest) => format!(
                "unnest {}",
                names.definition(unnest.value, &unnest.container)
            ),
            Step::Probe {
                lookup,
                keys,
                condition,
                ..
            } => {
                let condition = condition
                    .iter()
                    .map(|condition| format!(" where {}", names.expr(condition)));
                format!(
                    "probe {} by [{}]{}",
                    self.label(*lookup),
                    names.exprs(keys),
                    condition.collect::<String>()
                )
            }
        }
    }

    fn end(&self, end: &End) -> String {
        let names = Names(&self.columns);
        match end {
            End::Rows {
                columns, target, ..
            } => {
                let target = match target {
                    Target::Operator { operator, .. } => self.label(*operator),
                    Target::Output(index) => format!("output {index}"),
                    Target::Constants => "the constants".into(),
                };
                format!("append [{}] to {target}", names.columns(columns))
            }
            End::Group { operator, .. } => {
                let parts = self.operator(*operator).operation.parts();
                let calls = list(parts.aggregates, |call| names.aggregate(call));
                let keys = list(parts.keys.concat(), |key| names.expr(key));
                format!("update [{calls}] by [{keys}] in {}", self.label(*operator))
            }
            End::Nothing => "note the earliest time (runs only if a watermark is needed)".into(),
        }
    }
}
