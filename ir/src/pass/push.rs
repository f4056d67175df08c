//! Splits filters into their terms, and moves each as near to the scan as it can go. On the way,
//! an equality between the sides of a join becomes one of its keys.
//!
//! A term that can fail never overtakes an earlier one, which may be there to guard it.

use std::collections::HashSet;

use crate::{
    CastMode, ColumnId, Comparison, Expr, Function, Join, JoinKind, JoinMethod, Node, Op,
    Operation, Plan, Sort, Type,
};

pub fn push_filters(plan: &mut Plan) {
    for output in &mut plan.outputs {
        output.node = push(output.node.take(), Vec::new());
    }
}

/// Returns `node` filtered by `terms`, in order.
fn push(mut node: Node, mut terms: Vec<Expr>) -> Node {
    let passing = match &mut node.operation {
        Operation::Filter(predicate) => {
            terms.splice(..0, predicate.clone().into_conjuncts());
            return push(node.inputs.remove(0), terms);
        }
        // A declared type is checked on every row, and every row's time moves the watermark.
        Operation::Map(columns) if !columns.iter().any(|column| is_contract(&column.1)) => {
            let own: HashSet<_> = columns.iter().map(|column| column.0).collect();
            let passing = split_off(&mut terms, |term| term.columns().all(|c| !own.contains(&c)));
            return interleave(
                push(node.inputs.remove(0), passing),
                std::mem::take(columns),
                terms,
            );
        }
        Operation::Aggregate { keys, window, .. }
            if !keys.is_empty() && window.as_ref().is_none_or(|window| !window.empty_windows) =>
        {
            let key = |column| {
                keys.iter()
                    .find(|key| key.0 == column && !key.1.calls_user())
                    .map(|key| &key.1)
            };
            let on_keys = |term: &Expr| term.columns().all(|column| key(column).is_some());
            let mut passing = split_off(&mut terms, |term| on_keys(term) && !term.can_fail());
            passing.iter_mut().for_each(|term| term.substitute(&key));
            vec![passing]
        }
        Operation::Reorder { .. } | Operation::Sort(Sort { limit: None, .. }) => {
            vec![std::mem::take(&mut terms)]
        }
        Operation::Unnest(unnest) => {
            let own = [unnest.key, unnest.value, unnest.ordinal];
            vec![split_off(&mut terms, |term| {
                !term.calls_user() && term.columns().all(|column| !own.contains(&column))
            })]
        }
        Operation::Join(join) => push_into_join(join, &node.inputs, &mut terms),
        _ => Vec::new(),
    };
    let mut passing = passing.into_iter();
    for input in &mut node.inputs {
        *input = push(input.take(), passing.next().unwrap_or_default());
    }
    filtered(node, terms)
}

/// Returns the terms for each side.
fn push_into_join(join: &mut Join, inputs: &[Node], terms: &mut Vec<Expr>) -> Vec<Vec<Expr>> {
    let sides: Vec<HashSet<_>> = inputs
        .iter()
        .map(|input| input.columns().into_iter().collect())
        .collect();
    let is_of =
        |side: usize, expr: &Expr| expr.columns().all(|column| sides[side].contains(&column));
    // A side's rows are evaluated whether they match or not, so only a harmless term may go there.
    let can_go = |side, term: &Expr| is_of(side, term) && !term.can_reject();
    let mut own = join
        .condition
        .take()
        .map(Expr::into_conjuncts)
        .unwrap_or_default();
    let mut passing = vec![Vec::new(), Vec::new()];
    if join.kind == JoinKind::Inner {
        own.extend(split_off(terms, |term| {
            term.columns()
                .all(|it| sides.iter().any(|side| side.contains(&it)))
        }));
    } else if !join.kind.keeps_right() {
        passing[0] = split_off(terms, |term| can_go(0, term));
    }
    for (side, is_kept) in [join.kind.keeps_left(), join.kind.keeps_right()]
        .into_iter()
        .enumerate()
    {
        // A changing side that is filtered would give its changes at other times.
        if !is_kept && join.method != JoinMethod::Changing {
            passing[side].extend(own.extract_if(.., |term| can_go(side, term)));
        }
    }
    own.retain(|term| {
        let (Op::Compare(Comparison::Equal), [a, b]) = (&term.op, term.args.as_slice()) else {
            return true;
        };
        let pair = [(a, b), (b, a)]
            .into_iter()
            .find(|(left, right)| is_of(0, left) && is_of(1, right));
        let pair = pair.filter(|_| can_be_keys(a, b));
        join.keys
            .extend(pair.map(|(left, right)| (left.clone(), right.clone())));
        pair.is_none()
    });
    join.condition = (!own.is_empty()).then(|| Expr::all(own));
    passing
}

/// Whether equal values of the two have equal canonical forms.
fn can_be_keys(a: &Expr, b: &Expr) -> bool {
    let is_plain = |ty: Type| ty.is_numeric() || matches!(ty, Type::Any | Type::Varchar);
    (a.ty == b.ty || (is_plain(a.ty) && is_plain(b.ty))) && !a.is_constant() && !b.is_constant()
}

fn is_contract(value: &Expr) -> bool {
    value.walk().any(|expr| {
        matches!(
            expr.op,
            Op::Cast(CastMode::Declared) | Op::Call(Function::Ensure)
        )
    })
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
