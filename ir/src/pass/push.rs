//! Splits filters into their terms, and moves each as near to the scan as it can go.
//!
//! A term that can fail never overtakes an earlier one, which may be there to guard it.

use std::collections::HashSet;

use crate::{CastMode, ColumnId, Expr, Node, Op, Operation, Plan};

pub fn push_filters(plan: &mut Plan) {
    for output in &mut plan.outputs {
        output.node = push(output.node.take(), Vec::new());
    }
}

/// Returns `node` filtered by `terms`, in order.
fn push(mut node: Node, mut terms: Vec<Expr>) -> Node {
    let passing = match &node.operation {
        Operation::Filter(predicate) => {
            terms.splice(..0, predicate.clone().into_conjuncts());
            return push(node.inputs.remove(0), terms);
        }
        // A declared type is checked on every row, and every row's time moves the watermark.
        Operation::Map(columns) if !columns.iter().any(|column| is_contract(&column.1)) => {
            let own: HashSet<_> = columns.iter().map(|column| column.0).collect();
            let passing = split_off(&mut terms, |term| term.columns().all(|c| !own.contains(&c)));
            return interleave(push(node.inputs.remove(0), passing), columns.clone(), terms);
        }
        Operation::Aggregate { keys, .. } if !keys.is_empty() => {
            let key = |column| keys.iter().find(|key| key.0 == column).map(|key| &key.1);
            let on_keys = |term: &Expr| term.columns().all(|column| key(column).is_some());
            let mut passing = split_off(&mut terms, |term| on_keys(term) && !term.can_fail());
            for term in &mut passing {
                term.substitute(&key);
            }
            passing
        }
        Operation::Reorder { .. } | Operation::Sort { limit: None, .. } => {
            std::mem::take(&mut terms)
        }
        _ => Vec::new(),
    };
    let mut passing = Some(passing);
    for input in &mut node.inputs {
        *input = push(input.take(), passing.take().unwrap_or_default());
    }
    filtered(node, terms)
}

fn is_contract(value: &Expr) -> bool {
    value
        .walk()
        .any(|expr| expr.op == Op::Cast(CastMode::Declared))
}

/// Takes out the terms that can move on down.
fn split_off(terms: &mut Vec<Expr>, can_pass: impl Fn(&Expr) -> bool) -> Vec<Expr> {
    let mut overtaking = false;
    let passes = |term: &mut Expr| {
        let passes = can_pass(term) && !(overtaking && term.can_fail());
        overtaking |= !passes;
        passes
    };
    terms.extract_if(.., passes).collect()
}

/// Computes each of `columns` just before the first term that needs it, or else after them all.
fn interleave(mut node: Node, mut columns: Vec<(ColumnId, Expr)>, terms: Vec<Expr>) -> Node {
    let mut ready = Vec::new();
    for term in terms {
        let mut needed: HashSet<_> = term.columns().collect();
        for (column, value) in columns.iter().rev() {
            if needed.contains(column) {
                needed.extend(value.columns());
            }
        }
        let now: Vec<_> = columns
            .extract_if(.., |column| needed.contains(&column.0))
            .collect();
        if !now.is_empty() {
            node = filtered(node, std::mem::take(&mut ready)).then(Operation::Map(now));
        }
        ready.push(term);
    }
    node = filtered(node, ready);
    if columns.is_empty() {
        node
    } else {
        node.then(Operation::Map(columns))
    }
}

fn filtered(node: Node, terms: Vec<Expr>) -> Node {
    if terms.is_empty() {
        node
    } else {
        node.then(Operation::Filter(Expr::all(terms)))
    }
}
