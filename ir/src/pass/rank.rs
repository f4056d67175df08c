//! Turns a filter on `ROW_NUMBER` into a limit on the sort below it, so that a top-N per group
//! holds only N rows of each.

use crate::{Analytic, Change, ColumnId, Comparison, Expr, Literal, Node, Op, Operation, Plan};

pub fn limit_ranks(plan: &mut Plan) {
    for output in &mut plan.outputs {
        visit(&mut output.node, &mut Vec::new());
    }
}

/// `bounds` are the greatest values that the filters just above let columns have.
fn visit(node: &mut Node, bounds: &mut Vec<(ColumnId, u64)>) {
    match &mut node.operation {
        Operation::Filter(predicate) => {
            bounds.extend(predicate.clone().into_conjuncts().iter().filter_map(bound))
        }
        Operation::Map(columns) => {
            for (column, value) in columns.iter().rev() {
                let known = bounds
                    .iter()
                    .find(|bound| bound.0 == *column)
                    .map(|bound| bound.1);
                bounds.extend(value.as_column().zip(known));
            }
        }
        Operation::Over(over) => {
            if let ([], [(rank, Analytic::RowNumber)]) = (&over.aggregates[..], &over.analytics[..])
                && let Some(&(_, most)) = bounds.iter().find(|bound| bound.0 == *rank)
                && let Operation::Sort(sort) = &mut node.inputs[0].operation
                && sort.limit.is_none()
            {
                (sort.limit, sort.partition) = (Some(most), over.partition.clone());
            }
            bounds.clear();
        }
        Operation::Change(Change::Top { rank, count, .. }) => {
            let own = bounds.drain(..).filter(|bound| Some(bound.0) == *rank);
            *count = own.fold(*count, |count, bound| count.min(bound.1));
        }
        _ => bounds.clear(),
    }
    node.inputs
        .iter_mut()
        .for_each(|input| visit(input, bounds));
}

fn bound(term: &Expr) -> Option<(ColumnId, u64)> {
    let (Op::Compare(comparison), [column, limit]) = (&term.op, term.args.as_slice()) else {
        return None;
    };
    let &Literal::Integer(limit) = limit.as_literal()? else {
        return None;
    };
    let most = match comparison {
        Comparison::Equal | Comparison::LessOrEqual => limit,
        Comparison::Less => limit.saturating_sub(1),
        _ => return None,
    };
    Some((column.as_column()?, most.max(0) as u64))
}
