//! Programs as text, for `EXPLAIN`.

use std::fmt::{self, Display};

use super::{End, Input, OperatorId, Pipeline, Program, Step, Target};
use crate::print::{Names, list};

impl Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Names(&self.columns);
        for (index, pipeline) in self.pipelines.iter().enumerate() {
            writeln!(f, "pipeline {index}")?;
            writeln!(f, "  {}", self.input(pipeline))?;
            for step in &pipeline.steps {
                match step {
                    Step::Filter(predicate) => writeln!(f, "  filter {}", names.expr(predicate)),
                    Step::Let(id, value) => writeln!(f, "  let {}", names.definition(*id, value)),
                    Step::Clock(id, value) => {
                        writeln!(f, "  clock {}", names.definition(*id, value))
                    }
                }?;
            }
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
            self.operator(operator).name()
        )
    }

    fn input(&self, pipeline: &Pipeline) -> String {
        let columns = list(&pipeline.columns, |&column| {
            Names(&self.columns).column(column)
        });
        match &pipeline.input {
            Input::Source { source, .. } => {
                format!("scan {} [{columns}]", self.sources[source.index()].name)
            }
            Input::Operator(operator) => format!("read {} [{columns}]", self.label(*operator)),
            Input::Parameters => format!("read the parameters [{columns}]"),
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
                format!(
                    "append [{}] to {target}",
                    list(columns, |&column| names.column(column))
                )
            }
            End::Group { keys, operator, .. } => {
                let calls = list(self.operator(*operator).aggregates(), |call| {
                    names.aggregate(call)
                });
                format!(
                    "update [{calls}] by [{}] in {}",
                    names.exprs(keys),
                    self.label(*operator)
                )
            }
            End::Nothing => "note the earliest time (runs only if a watermark is needed)".into(),
        }
    }
}
