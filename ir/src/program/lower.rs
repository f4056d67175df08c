//! Cuts a plan into pipelines at the nodes that keep state.

use std::collections::{BTreeSet, HashMap};

use super::scout::scout_for;
use super::{
    End, Input, Operator, OperatorId, Pipeline, PipelineId, Port, Program, ProgramOutput, Step,
    Target,
};
use crate::{
    AggregateCall, Column, ColumnId, Expr, Function, Join, JoinMethod, Literal, Node, Op,
    Operation, Plan, SourceId, Type,
};

/// Lowers a verified plan.
pub fn lower(plan: Plan) -> Program {
    let scans = count_scans(plan.outputs.iter().map(|output| &output.node));
    let program = Program {
        functions: plan.functions(),
        columns: plan.columns,
        sources: plan.sources,
        ..Program::default()
    };
    let mut lowering = Lowering {
        program,
        constants: Vec::new(),
        scans,
    };
    for (index, mut output) in plan.outputs.into_iter().enumerate() {
        lowering.hoist_constants(&mut output.node);
        let columns: Vec<_> = output.cells().collect();
        let open = lowering.node(&mut output.node, &columns.iter().copied().collect());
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
            autocreate: output.autocreate,
            columns: output.columns,
            behavior: output.behavior,
            message: output.message,
        });
    }
    lowering.finish()
}

fn count_scans<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> HashMap<SourceId, usize> {
    let mut scans = HashMap::new();
    for node in nodes.into_iter().flat_map(Node::walk) {
        if let Operation::Scan { source, .. } = node.operation {
            *scans.entry(source).or_default() += 1;
        }
    }
    scans
}

struct Lowering {
    program: Program,
    constants: Vec<Expr>,
    /// How often the whole plan scans each source.
    scans: HashMap<SourceId, usize>,
}

/// A pipeline that has no end yet.
struct Open {
    input: Input,
    columns: Vec<ColumnId>,
    steps: Vec<Step>,
    /// The columns of the input, and of the steps.
    available: Needed,
    /// The column that watermarks speak of.
    clock: Option<ColumnId>,
}

impl Open {
    fn new(input: Input, columns: Vec<ColumnId>) -> Self {
        Self {
            input,
            available: columns.iter().copied().collect(),
            columns,
            steps: Vec::new(),
            clock: None,
        }
    }

    /// Makes sure that watermarks speak of `time`.
    fn clock_by(&mut self, time: Option<ColumnId>) {
        if let Some(time) = time.filter(|&time| self.clock != Some(time)) {
            self.steps
                .push(Step::Clock(time, Expr::column(time, Type::Timestamp)));
            self.clock = Some(time);
        }
    }
}

/// The columns that are read above a node. Some may be of other nodes.
type Needed = BTreeSet<ColumnId>;

impl Lowering {
    /// Only this recurses, and it keeps little on the stack, as plans can be hundreds of nodes tall.
    fn node(&mut self, node: &mut Node, needed: &Needed) -> Open {
        let is_probe = self.is_probe(node);
        let mut inputs = Vec::new();
        for (index, input) in node.inputs.iter_mut().enumerate() {
            let mut below = if index < node.operation.passing_inputs() {
                needed.clone()
            } else {
                Needed::new()
            };
            below.extend(node.operation.reads());
            inputs.push(self.node(input, &below));
        }
        self.operation(&mut node.operation, inputs, needed, is_probe)
    }

    fn operation(
        &mut self,
        operation: &mut Operation,
        mut inputs: Vec<Open>,
        needed: &Needed,
        is_probe: bool,
    ) -> Open {
        if let Operation::Join(join) = operation {
            make_keys_comparable(join);
        }
        match std::mem::replace(operation, Operation::Single) {
            Operation::Scan { source, fields } => {
                let (columns, fields) = fields.into_iter().unzip();
                Open::new(
                    Input::Source {
                        source,
                        fields,
                        scout: None,
                    },
                    columns,
                )
            }
            step @ (Operation::Filter(_)
            | Operation::Map(_)
            | Operation::Clock { .. }
            | Operation::Unnest(_)) => Self::step(step, inputs.remove(0)),
            aggregate @ Operation::Aggregate { .. } => self.aggregate(aggregate, inputs.remove(0)),
            join if is_probe => self.probe(join, inputs, needed),
            other => self.operator(other, inputs, needed),
        }
    }

    fn step(step: Operation, mut open: Open) -> Open {
        open.available.extend(step.defines());
        let old_clock = open.clock;
        open.clock = step.new_clock().or(old_clock);
        match step {
            Operation::Filter(predicate) => open.steps.push(Step::Filter(predicate)),
            Operation::Map(columns) => open
                .steps
                .extend(columns.into_iter().map(|(id, value)| Step::Let(id, value))),
            Operation::Clock { column, value } if ends_period_of(&value, old_clock) => {
                open.steps.push(Step::Let(column, value));
            }
            Operation::Clock { column, value } => open.steps.push(Step::Clock(column, value)),
            Operation::Unnest(unnest) => open.steps.push(Step::Unnest(unnest)),
            _ => unreachable!("only these get this far"),
        }
        open
    }

    /// The pipeline before an aggregate updates its groups itself.
    fn aggregate(&mut self, operation: Operation, mut open: Open) -> Open {
        let (time, parts) = (operation.input_clock(0), operation.parts());
        open.clock_by(time);
        if parts.keys[0].is_empty()
            && !parts
                .aggregates
                .iter()
                .any(|call| call.function.depends_on_order())
        {
            self.excuse_order(&open);
        }
        let (output, clock) = (operation.defines(), operation.new_clock());
        let operator = self.add(operation, Vec::new(), output.clone());
        self.close(open, End::Group { time, operator });
        Open {
            clock,
            ..Open::new(Input::Operator(operator), output)
        }
    }

    /// Spares an aggregate the sorting of groups whose order the next operator will not keep.
    fn excuse_order(&mut self, open: &Open) {
        if let Input::Operator(id) = open.input {
            let before = &mut self.program.operators[id.0];
            before.ordered = !matches!(before.operation, Operation::Aggregate { window: None, .. });
        }
    }

    fn operator(&mut self, mut operation: Operation, inputs: Vec<Open>, needed: &Needed) -> Open {
        let (mut feeders, mut ports, mut output) = (Vec::new(), Vec::new(), Vec::new());
        for (index, input) in inputs.into_iter().enumerate() {
            let passed = if index < operation.passing_inputs() {
                needed
            } else {
                &Needed::new()
            };
            let (open, port) = self.port(&mut operation, index, input, passed);
            let gives_all = operation.arity() == 1 && !matches!(operation, Operation::Over(_));
            let is_given = |column: &&ColumnId| gives_all || needed.contains(column);
            output.extend(
                port.columns
                    .iter()
                    .filter(|_| index < operation.passing_inputs())
                    .filter(is_given),
            );
            feeders.push(open);
            ports.push(port);
        }
        output.extend(operation.defines());
        let keeps_clock = !matches!(
            operation,
            Operation::Sort(crate::Sort { within: None, .. })
                | Operation::Over(crate::Over {
                    time: None,
                    frame: crate::Frame {
                        end: crate::Bound::Unbounded,
                        ..
                    },
                    ..
                })
                | Operation::Change(_)
        );
        let kept = feeders
            .first()
            .and_then(|open| open.clock)
            .filter(|clock| keeps_clock && output.contains(clock));
        let clock = operation.new_clock().or(kept);
        if let Operation::Sort(_) = operation {
            self.excuse_order(&feeders[0]);
        }
        let times: Vec<_> = (0..feeders.len())
            .map(|port| operation.input_clock(port).or(kept.filter(|_| port == 0)))
            .collect();
        let operator = self.add(operation, ports.clone(), output.clone());
        for (port, ((mut open, shape), time)) in
            feeders.into_iter().zip(ports).zip(times).enumerate()
        {
            let time = time
                .filter(|&time| !self.prepare_before_reordering(&mut open, &shape.columns, time));
            self.close(
                open,
                End::Rows {
                    columns: shape.columns,
                    time,
                    target: Target::Operator { operator, port },
                },
            );
        }
        Open {
            clock,
            ..Open::new(Input::Operator(operator), output)
        }
    }

    /// If all that `open` does is compute columns behind a `Reorder` by `time`, has the pipeline
    /// before that make rows of `columns` instead. They then reach their port with no more copies.
    fn prepare_before_reordering(
        &mut self,
        open: &mut Open,
        columns: &[ColumnId],
        time: ColumnId,
    ) -> bool {
        let Input::Operator(id) = open.input else {
            return false;
        };
        let is_reorder = self.program.operator(id).operation == Operation::Reorder { time };
        if !is_reorder || !open.steps.iter().all(|step| matches!(step, Step::Let(..))) {
            return false;
        }
        let feeder = self.program.feeders_of(id)[0];
        let (feeder, reorder) = (
            &mut self.program.pipelines[feeder.0],
            &mut self.program.operators[id.0],
        );
        let End::Rows {
            columns: appended, ..
        } = &mut feeder.end
        else {
            return false;
        };
        for shape in [
            appended,
            &mut reorder.ports[0].columns,
            &mut reorder.output,
            &mut open.columns,
        ] {
            *shape = columns.to_vec();
        }
        feeder.steps.append(&mut open.steps);
        true
    }

    /// Has one input of an operator compute the operator's keys and arguments.
    fn port(
        &mut self,
        operation: &mut Operation,
        index: usize,
        mut open: Open,
        passed: &Needed,
    ) -> (Open, Port) {
        let available = std::mem::take(&mut open.available);
        open.clock_by(operation.input_clock(index));
        if let Operation::Union(union) = operation {
            return (
                open,
                Port {
                    columns: union.columns.iter().map(|column| column.1[index]).collect(),
                    keys: None,
                },
            );
        }
        let mut columns = Vec::new();
        let mut parts = operation.parts_mut();
        let keys = parts.keys.get_mut(index).map(|keys| {
            for key in keys.iter_mut() {
                **key = Expr::new(Op::Call(Function::GroupKey), [key.clone()], key.ty);
                columns.push(self.name(&mut open, "key", key));
            }
            let keys: Vec<_> = keys.iter().map(|key| (**key).clone()).collect();
            let count = keys.len();
            columns.insert(
                0,
                self.name(
                    &mut open,
                    "hash",
                    &mut Expr::new(Op::Call(Function::KeyHash), keys, Type::BigInt),
                ),
            );
            count
        });
        let mut carried: Needed = passed & &available;
        for call in parts.aggregates {
            carried.extend(self.name_arguments(&mut open, call, &available));
        }
        let tested = parts
            .conditions
            .iter()
            .flat_map(|condition| condition.columns())
            .collect::<Vec<_>>();
        carried.extend(
            tested
                .into_iter()
                .chain(operation.names())
                .filter(|column| available.contains(column)),
        );
        columns.extend(carried);
        (open, Port { columns, keys })
    }

    /// Makes a call's filter and arguments columns, and returns those. What reads a column that is
    /// not `available` is about the operator's own state, and stays.
    fn name_arguments(
        &mut self,
        open: &mut Open,
        call: &mut AggregateCall,
        available: &Needed,
    ) -> Vec<ColumnId> {
        let is_computable = |expr: &Expr| expr.columns().all(|column| available.contains(&column));
        let guard = call
            .filter
            .as_mut()
            .filter(|filter| is_computable(filter))
            .map(|filter| {
                self.name(open, "filter", filter);
                filter.clone()
            });
        let count = call.args.len() - usize::from(call.function.takes_setting());
        for arg in &mut call.args[..count] {
            if let Some(guard) = guard.clone().filter(|_| arg.can_fail()) {
                *arg = Expr::new(
                    Op::Case,
                    [guard, arg.clone(), Expr::literal(Literal::Null)],
                    arg.ty,
                );
            }
            self.name(open, "argument", arg);
        }
        let columns = call.args.iter().chain(&guard).flat_map(Expr::columns);
        columns
            .chain(
                call.filter
                    .iter()
                    .flat_map(Expr::columns)
                    .filter(|it| available.contains(it)),
            )
            .collect()
    }

    /// Replaces `expr` by a column that holds it.
    fn name(&mut self, open: &mut Open, name: &str, expr: &mut Expr) -> ColumnId {
        let known = open.steps.iter().find_map(|step| match step {
            Step::Let(column, value) if value == expr && name == "argument" => Some(*column),
            _ => None,
        });
        let column = expr.as_column().or(known).unwrap_or_else(|| {
            let column = self.add_column(name.into(), expr.ty);
            open.steps.push(Step::Let(column, expr.clone()));
            column
        });
        *expr = Expr::column(column, self.program.columns[column.index()].ty);
        column
    }

    /// The right side can be loaded first if no source must be read for the sake of both.
    fn is_probe(&self, node: &Node) -> bool {
        let Operation::Join(join) = &node.operation else {
            return false;
        };
        let is_its_own = |(source, count): (SourceId, usize)| self.scans[&source] == count;
        join.method == JoinMethod::Ordinary
            && !join.kind.keeps_right()
            && count_scans([&node.inputs[1]]).into_iter().all(is_its_own)
    }

    fn probe(&mut self, mut operation: Operation, mut inputs: Vec<Open>, needed: &Needed) -> Open {
        let (right, port) = self.port(&mut operation, 1, inputs.remove(1), needed);
        let mut open = inputs.remove(0);
        open.available.extend(&port.columns);
        let Operation::Join(Join {
            kind,
            keys,
            condition,
            ..
        }) = operation.clone()
        else {
            unreachable!("it is a join")
        };
        let lookup = self.add(operation, vec![port.clone()], Vec::new());
        self.program.operators[lookup.0].is_lookup = true;
        let target = Target::Operator {
            operator: lookup,
            port: 0,
        };
        self.close(
            right,
            End::Rows {
                columns: port.columns,
                time: None,
                target,
            },
        );
        let canonical =
            |(key, _): (Expr, _)| Expr::new(Op::Call(Function::GroupKey), [key.clone()], key.ty);
        open.steps.push(Step::Probe {
            lookup,
            kind,
            keys: keys.into_iter().map(canonical).collect(),
            condition,
        });
        open
    }

    fn add(&mut self, operation: Operation, ports: Vec<Port>, output: Vec<ColumnId>) -> OperatorId {
        self.program.operators.push(Operator {
            operation,
            ports,
            output,
            ordered: true,
            is_lookup: false,
        });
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
        let (mut open, mut columns) = (Open::new(Input::Parameters, Vec::new()), Vec::new());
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
            columns.push(self.name(&mut open, "constant", &mut value));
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

/// Where two keys can be equal without being of one kind, gives both the form that `=` would.
fn make_keys_comparable(join: &mut Join) {
    for (left, right) in &mut join.keys {
        if left.ty != right.ty || left.ty == Type::Any {
            for key in [left, right] {
                *key = Expr::new(Op::Call(Function::JoinKey), [key.clone()], Type::Any);
            }
        }
    }
}

/// Such a time is never before `clock`, so the watermarks that it has still hold.
fn ends_period_of(time: &Expr, clock: Option<ColumnId>) -> bool {
    matches!(
        time.op,
        Op::Call(Function::DateTruncEnd | Function::TimeBucketEnd)
    ) && clock.is_some_and(|clock| time.args[1].as_column() == Some(clock))
}
