//! Computes a repeated expression once, into a column.
//!
//! An expression is named where it is first *certain* to be evaluated, so no row does work, or
//! meets an error, that it would have been spared.

use std::collections::HashMap;

use crate::{Column, ColumnId, Expr, Node, Op, Operation, Plan};

pub fn share_expressions(plan: &mut Plan) {
    for output in &mut plan.outputs {
        let mut sharer = Sharer {
            columns: &mut plan.columns,
            uses: HashMap::new(),
            named: HashMap::new(),
        };
        sharer.count_node(&output.node);
        sharer.node(&mut output.node);
    }
}

struct Sharer<'a> {
    columns: &'a mut Vec<Column>,
    uses: HashMap<Expr, usize>,
    /// The expressions whose values are in scope, as they were written.
    named: HashMap<Expr, ColumnId>,
}

impl Sharer<'_> {
    fn count_node(&mut self, node: &Node) {
        node.inputs.iter().for_each(|input| self.count_node(input));
        node.operation
            .exprs()
            .into_iter()
            .for_each(|expr| self.count(expr));
    }

    fn count(&mut self, expr: &Expr) {
        if expr.args.is_empty() || expr.is_constant() {
            return;
        }
        if expr.calls_user() {
            return expr.args.iter().for_each(|arg| self.count(arg));
        }
        let uses = self.uses.entry(expr.clone()).or_default();
        *uses += 1;
        // The inside of a repeat is shared along with it.
        if *uses == 1 {
            expr.args.iter().for_each(|arg| self.count(arg));
        }
    }

    fn node(&mut self, node: &mut Node) {
        let is_chain = node.inputs.len() == 1;
        for input in &mut node.inputs {
            self.node(input);
            if !is_chain {
                self.named.clear();
            }
        }
        let mut shared = Vec::new();
        match &mut node.operation {
            Operation::Map(columns) => {
                for (column, mut value) in std::mem::take(columns) {
                    self.share(&mut value, true, columns);
                    columns.push((column, value));
                }
            }
            Operation::Filter(value) | Operation::Clock { value, .. } => {
                self.share(value, true, &mut shared);
            }
            Operation::Aggregate {
                keys, aggregates, ..
            } => {
                for (_, key) in keys {
                    self.share(key, true, &mut shared);
                }
                for (_, call) in aggregates {
                    let certain = call.filter.is_none();
                    call.filter
                        .iter_mut()
                        .for_each(|filter| self.share(filter, true, &mut shared));
                    call.args
                        .iter_mut()
                        .for_each(|arg| self.share(arg, certain, &mut shared));
                }
                self.named.clear();
            }
            // Carrying a value through an operator costs more than computing it again.
            _ => self.named.clear(),
        }
        if !shared.is_empty() {
            node.inputs[0] = node.inputs[0].take().then(Operation::Map(shared));
        }
    }

    fn share(&mut self, expr: &mut Expr, certain: bool, shared: &mut Vec<(ColumnId, Expr)>) {
        if let Some(&column) = self.named.get(expr) {
            *expr = Expr::column(column, expr.ty);
            return;
        }
        let repeated = certain && self.uses.get(expr).is_some_and(|&uses| uses > 1);
        let written = repeated.then(|| expr.clone());
        let lazy = matches!(expr.op, Op::And | Op::Or | Op::Case | Op::Coalesce | Op::In);
        for (index, arg) in expr.args.iter_mut().enumerate() {
            self.share(arg, certain && (index == 0 || !lazy), shared);
        }
        if let Some(written) = written {
            let column = ColumnId(self.columns.len() as u32);
            self.columns.push(Column {
                name: "shared".into(),
                ty: expr.ty,
            });
            self.named.insert(written, column);
            shared.push((
                column,
                std::mem::replace(expr, Expr::column(column, expr.ty)),
            ));
        }
    }
}
