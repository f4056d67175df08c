//! Moves calls of processes out of expressions and into [`Apply`] nodes, which have many rows in
//! flight. A call is still made only for the rows that would have reached it.
//!
//! A call in a test of two rows at once stays where it is, and waits for each answer.

use crate::{Apply, Column, ColumnId, Expr, JoinKind, Literal, Node, Op, Operation, Plan, Type};

pub fn batch_processes(plan: &mut Plan) {
    for output in &mut plan.outputs {
        batch(&mut output.node, &mut plan.columns);
    }
}

fn calls_process(expr: &Expr) -> bool {
    expr.user_functions().any(|function| function.is_process())
}

fn batch(node: &mut Node, columns: &mut Vec<Column>) {
    lift_condition(node);
    for input in &mut node.inputs {
        batch(input, columns);
    }
    if !node.operation.exprs().into_iter().any(calls_process) {
        return;
    }
    let mut stage = Stage {
        node: &mut node.inputs[0],
        columns,
    };
    match &mut node.operation {
        Operation::Filter(predicate) => {
            for mut term in predicate.clone().into_conjuncts() {
                stage.extract(&mut term, None);
                stage.push(Operation::Filter(term));
            }
            node.bypass();
        }
        Operation::Map(definitions) => {
            for (column, mut value) in std::mem::take(definitions) {
                stage.extract(&mut value, None);
                stage.define(column, value);
            }
            node.bypass();
        }
        Operation::Match(_) => {}
        operation => {
            let parts = operation.parts_mut();
            for value in parts.others {
                stage.extract(value, None);
            }
            for call in parts.aggregates {
                stage.extract_arguments(&mut call.args, call.filter.as_mut());
            }
            for (keys, node) in parts.keys.into_iter().zip(&mut node.inputs) {
                let mut stage = Stage { node, columns };
                keys.into_iter().for_each(|key| stage.extract(key, None));
            }
        }
    }
}

/// An inner join's condition can as well be a filter above it.
fn lift_condition(node: &mut Node) {
    let Operation::Join(join) = &mut node.operation else {
        return;
    };
    let is_inner = join.kind == JoinKind::Inner;
    let Some(condition) = join.condition.take_if(|it| is_inner && calls_process(it)) else {
        return;
    };
    let mut kept = condition.into_conjuncts();
    let lifted = kept.split_off(kept.iter().position(calls_process).unwrap_or(0));
    join.condition = (!kept.is_empty()).then(|| Expr::all(kept));
    *node = node.take().then(Operation::Filter(Expr::all(lifted)));
}

/// The input of a node, on top of which the calls are made.
struct Stage<'a> {
    node: &'a mut Node,
    columns: &'a mut Vec<Column>,
}

impl Stage<'_> {
    /// Replaces each call in `expr` by a column. `guard` is true where `expr` is evaluated.
    fn extract(&mut self, expr: &mut Expr, guard: Option<ColumnId>) {
        if let Some(last) = expr.args.iter().rposition(calls_process) {
            let (before, rest) = expr.args.split_at_mut(last);
            let reached = self.extract_before(&expr.op, before, guard);
            self.extract(&mut rest[0], reached);
        }
        if let Op::User(function) = &expr.op
            && function.is_process()
        {
            let arguments = expr
                .args
                .iter_mut()
                .map(|arg| self.name(arg, guard))
                .collect();
            let result = self.add_column(&function.name, expr.ty);
            self.push(Operation::Apply(Apply {
                function: function.clone(),
                arguments,
                guard,
                results: vec![result],
            }));
            *expr = Expr::column(result, expr.ty);
        }
    }

    /// The same for the first arguments of `op`. Returns the guard of the one after them.
    fn extract_before(
        &mut self,
        op: &Op,
        args: &mut [Expr],
        mut guard: Option<ColumnId>,
    ) -> Option<ColumnId> {
        let mut args = args.iter_mut();
        while let Some(arg) = args.next() {
            self.extract(arg, guard);
            if !matches!(op, Op::And | Op::Or | Op::Coalesce | Op::Case) {
                continue;
            }
            self.name(arg, guard);
            if *op == Op::Case {
                let taken = Some(self.name(&mut is_true(arg.clone()), guard));
                match args.next() {
                    Some(result) => self.extract(result, taken),
                    None => return taken,
                }
            }
            let mut goes_on = match op {
                Op::Coalesce => test(Op::IsNull, arg.clone()),
                Op::And => test(Op::Not, is_true(test(Op::Not, arg.clone()))),
                _ => test(Op::Not, is_true(arg.clone())),
            };
            guard = Some(self.name(&mut goes_on, guard));
        }
        guard
    }

    fn extract_arguments(&mut self, args: &mut [Expr], filter: Option<&mut Expr>) {
        let guard = filter.map(|filter| {
            self.extract(filter, None);
            self.name(filter, None)
        });
        args.iter_mut().for_each(|arg| self.extract(arg, guard));
    }

    /// Replaces `expr` by a column that holds it where `guard` is true. Unless it is a column
    /// already, that is NULL elsewhere.
    fn name(&mut self, expr: &mut Expr, guard: Option<ColumnId>) -> ColumnId {
        expr.as_column().unwrap_or_else(|| {
            let (column, ty) = (self.add_column("operand", expr.ty), expr.ty);
            let mut value = std::mem::replace(expr, Expr::column(column, ty));
            if let Some(guard) = guard {
                let guard = Expr::column(guard, self.columns[guard.index()].ty);
                value = Expr::new(Op::Case, [guard, value, Expr::literal(Literal::Null)], ty);
            }
            self.define(column, value);
            column
        })
    }

    fn add_column(&mut self, name: &str, ty: Type) -> ColumnId {
        self.columns.push(Column {
            name: name.into(),
            ty,
        });
        ColumnId(self.columns.len() as u32 - 1)
    }

    fn define(&mut self, column: ColumnId, value: Expr) {
        match &mut self.node.operation {
            Operation::Map(definitions) => definitions.push((column, value)),
            _ => self.push(Operation::Map(vec![(column, value)])),
        }
    }

    fn push(&mut self, operation: Operation) {
        *self.node = self.node.take().then(operation);
    }
}

fn test(op: Op, value: Expr) -> Expr {
    Expr::new(op, [value], Type::Boolean)
}

fn is_true(value: Expr) -> Expr {
    let otherwise = Expr::literal(Literal::Boolean(false));
    Expr::new(Op::Coalesce, [value, otherwise], Type::Boolean)
}
