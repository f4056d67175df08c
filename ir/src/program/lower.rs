//! Cuts a plan into pipelines at the nodes that keep state.

use std::collections::{BTreeSet, HashSet};

use super::{
    CellOrder, End, Grouping, Input, Operator, OperatorId, Pipeline, PipelineId, Program,
    ProgramOutput, Step, Target,
};
use crate::{Column, ColumnId, Expr, Node, Op, Operation, Plan, SortKey, Type};

/// Lowers a verified plan.
pub fn lower(plan: Plan) -> Program {
    let program = Program {
        columns: plan.columns,
        sources: plan.sources,
        ..Program::default()
    };
    let mut lowering = Lowering {
        program,
        constants: Vec::new(),
    };
    for (index, mut output) in plan.outputs.into_iter().enumerate() {
        lowering.hoist_constants(&mut output.node);
        let columns: Vec<_> = output.columns.iter().map(|column| column.column).collect();
        let open = lowering.node(output.node, columns.iter().copied().collect());
        lowering.close(
            open,
            End::Rows {
                columns,
                time: None,
                target: Target::Output(index),
            },
        );
        lowering.program.outputs.push(ProgramOutput {
            target: output.target,
            columns: output.columns,
        });
    }
    lowering.finish()
}

struct Lowering {
    program: Program,
    constants: Vec<Expr>,
}

/// A pipeline that has no end yet.
struct Open {
    input: Input,
    columns: Vec<ColumnId>,
    steps: Vec<Step>,
    /// The column that watermarks speak of.
    clock: Option<ColumnId>,
}

impl Open {
    /// Makes sure that watermarks speak of `time`.
    fn clocked_by(mut self, time: ColumnId) -> Self {
        if self.clock.replace(time) != Some(time) {
            self.steps
                .push(Step::Clock(time, Expr::column(time, Type::Timestamp)));
        }
        self
    }
}

type Needed = BTreeSet<ColumnId>;

impl Lowering {
    /// `needed` holds the columns that are read above the node.
    fn node(&mut self, mut node: Node, needed: Needed) -> Open {
        let mut below = if node.operation.passes_columns() {
            needed.clone()
        } else {
            Needed::new()
        };
        below.extend(node.operation.reads());
        for column in node.operation.defines() {
            below.remove(&column);
        }
        let carried: Vec<_> = below.iter().copied().collect();
        let Some(input) = node.inputs.pop() else {
            return self.leaf(node.operation);
        };
        let mut open = self.node(input, below);
        match node.operation {
            Operation::Filter(predicate) => open.steps.push(Step::Filter(predicate)),
            Operation::Map(columns) => {
                open.steps.extend(
                    columns
                        .into_iter()
                        .map(|(column, value)| Step::Let(column, value)),
                );
            }
            Operation::Clock { column, value } => {
                open.steps.push(Step::Clock(column, value));
                open.clock = Some(column);
            }
            Operation::Reorder { time } => {
                return self.relay(
                    open.clocked_by(time),
                    carried,
                    Some(time),
                    Operator::Reorder,
                );
            }
            Operation::Sort { keys, limit } => {
                self.excuse_order(&open);
                let keys = keys.iter().map(|key| cell_order(key, &carried)).collect();
                return self.relay(open, carried, None, Operator::Sort { keys, limit });
            }
            Operation::Limit { offset, count } => {
                let clock = open.clock.filter(|clock| carried.contains(clock));
                return self.relay(open, carried, clock, Operator::Limit { offset, count });
            }
            aggregate => return self.aggregate(open, aggregate),
        }
        open
    }

    fn leaf(&mut self, operation: Operation) -> Open {
        let (input, columns) = match operation {
            Operation::Scan { source, fields } => {
                let (columns, fields) = fields.into_iter().unzip();
                (
                    Input::Source {
                        source,
                        fields,
                        scout: None,
                    },
                    columns,
                )
            }
            _ => (Input::Operator(self.add(Operator::Single)), Vec::new()),
        };
        Open {
            input,
            columns,
            steps: Vec::new(),
            clock: None,
        }
    }

    fn aggregate(&mut self, open: Open, operation: Operation) -> Open {
        let columns = operation.defines();
        let Operation::Aggregate {
            keys,
            aggregates,
            window,
        } = operation
        else {
            unreachable!("every other operation with an input is lowered by `node`")
        };
        let (time, clock) = window
            .as_ref()
            .map(|window| (window.time, window.end))
            .unzip();
        let open = time.into_iter().fold(open, Open::clocked_by);
        let window_end = window.map(|window| window.end_of_row);
        let keys: Vec<_> = window_end
            .into_iter()
            .chain(keys.into_iter().map(|key| key.1))
            .collect();
        let aggregates: Vec<_> = aggregates
            .into_iter()
            .map(|aggregate| aggregate.1)
            .collect();
        if keys.is_empty()
            && !aggregates
                .iter()
                .any(|call| call.function.depends_on_order())
        {
            self.excuse_order(&open);
        }
        let grouping = Grouping {
            keys: keys.len(),
            aggregates,
            windowed: time.is_some(),
            ordered: true,
        };
        let operator = self.add(Operator::Aggregate(grouping));
        self.close(
            open,
            End::Group {
                keys,
                time,
                operator,
            },
        );
        Open {
            input: Input::Operator(operator),
            columns,
            steps: Vec::new(),
            clock,
        }
    }

    /// Spares an aggregate the sorting of groups whose order the next operator will not keep.
    fn excuse_order(&mut self, open: &Open) {
        if let Input::Operator(id) = open.input
            && let Operator::Aggregate(grouping) = &mut self.program.operators[id.0]
        {
            // Ties between windows are broken by the windows' order, which positions alone lack.
            grouping.ordered = grouping.windowed;
        }
    }

    /// Ends a pipeline at an operator whose rows come out as they went in, and starts the next.
    fn relay(
        &mut self,
        open: Open,
        columns: Vec<ColumnId>,
        time: Option<ColumnId>,
        operator: Operator,
    ) -> Open {
        let operator = self.add(operator);
        let target = Target::Operator { operator, port: 0 };
        self.close(
            open,
            End::Rows {
                columns: columns.clone(),
                time,
                target,
            },
        );
        Open {
            input: Input::Operator(operator),
            columns,
            steps: Vec::new(),
            clock: time,
        }
    }

    fn add(&mut self, operator: Operator) -> OperatorId {
        self.program.operators.push(operator);
        OperatorId(self.program.operators.len() - 1)
    }

    fn close(&mut self, open: Open, end: End) -> PipelineId {
        let mut pipeline = Pipeline {
            input: open.input,
            columns: open.columns,
            steps: open.steps,
            end,
        };
        if let Some(found) = scout_for(&pipeline)
            && let Input::Source { scout, .. } = &mut pipeline.input
        {
            *scout = Some(PipelineId(self.program.pipelines.len()));
            self.program.pipelines.push(found);
        }
        self.program.pipelines.push(pipeline);
        PipelineId(self.program.pipelines.len() - 1)
    }

    fn hoist_constants(&mut self, node: &mut Node) {
        node.inputs
            .iter_mut()
            .for_each(|input| self.hoist_constants(input));
        node.operation
            .exprs_mut()
            .into_iter()
            .for_each(|expr| self.hoist(expr));
    }

    fn hoist(&mut self, expr: &mut Expr) {
        if !expr.is_constant() {
            return expr.args.iter_mut().for_each(|arg| self.hoist(arg));
        }
        if expr.as_literal().is_none() {
            let constant = Expr::new(Op::Constant(self.constants.len()), [], expr.ty);
            self.constants.push(std::mem::replace(expr, constant));
        }
    }

    fn add_column(&mut self, name: String, ty: Type) -> ColumnId {
        self.program.columns.push(Column { name, ty });
        ColumnId(self.program.columns.len() as u32 - 1)
    }

    /// Adds the pipeline that computes the constants from the parameters.
    fn finish(mut self) -> Program {
        let mut open = Open {
            input: Input::Parameters,
            columns: Vec::new(),
            steps: Vec::new(),
            clock: None,
        };
        let mut columns = Vec::new();
        for mut value in std::mem::take(&mut self.constants) {
            value.rewrite(&mut |expr| {
                let Op::Parameter(name) = &expr.op else {
                    return;
                };
                let known = self
                    .program
                    .parameters
                    .iter()
                    .position(|known| known == name);
                let index = known.unwrap_or_else(|| {
                    self.program.parameters.push(name.clone());
                    open.columns
                        .push(self.add_column(format!("${name}"), Type::Any));
                    open.columns.len() - 1
                });
                expr.op = Op::Column(open.columns[index]);
            });
            let column = self.add_column("constant".into(), value.ty);
            open.steps.push(Step::Let(column, value));
            columns.push(column);
        }
        if !columns.is_empty() {
            let end = End::Rows {
                columns,
                time: None,
                target: Target::Constants,
            };
            self.program.constants = Some(self.close(open, end));
        }
        self.program
    }
}

fn cell_order(key: &SortKey, columns: &[ColumnId]) -> CellOrder {
    let cell = columns.partition_point(|&column| column < key.column);
    CellOrder {
        cell,
        descending: key.descending,
        nulls_first: key.nulls_first,
    }
}

/// The part of a scan that its last clock depends on. Without the filters it sees more rows than
/// the scan does, which can only make a watermark more careful.
fn scout_for(scan: &Pipeline) -> Option<Pipeline> {
    let Input::Source { source, fields, .. } = &scan.input else {
        return None;
    };
    let last = scan
        .steps
        .iter()
        .rposition(|step| matches!(step, Step::Clock(..)))?;
    let mut needed: HashSet<_> = scan.steps[last].expr().columns().collect();
    let mut steps = vec![scan.steps[last].clone()];
    for step in scan.steps[..last].iter().rev() {
        if let Step::Let(column, value) | Step::Clock(column, value) = step
            && needed.contains(column)
        {
            needed.extend(value.columns());
            steps.push(Step::Let(*column, value.clone()));
        }
    }
    steps.reverse();
    let read = scan.columns.iter().copied().zip(fields.iter().cloned());
    let (columns, fields) = read.filter(|(column, _)| needed.contains(column)).unzip();
    let input = Input::Source {
        source: *source,
        fields,
        scout: None,
    };
    Some(Pipeline {
        input,
        columns,
        steps,
        end: End::Nothing,
    })
}
