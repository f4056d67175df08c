//! Removes every column that nothing reads. A field that is pruned from a scan is never converted.

use std::collections::HashSet;

use crate::{Change, ColumnId, Node, Operation, Plan, Sessions};

pub fn prune_columns(plan: &mut Plan) {
    for output in &mut plan.outputs {
        let mut needed = output.cells().collect();
        prune(&mut output.node, &mut needed);
    }
}

/// Ids are unique in the plan, so one growing set serves the whole tree.
fn prune(node: &mut Node, needed: &mut HashSet<ColumnId>) {
    let mut idle = false;
    match &mut node.operation {
        Operation::Scan { fields, .. } => fields.retain(|field| needed.contains(&field.0)),
        Operation::Map(columns) => {
            for (column, value) in columns.iter().rev() {
                if needed.contains(column) {
                    needed.extend(value.columns());
                }
            }
            columns.retain(|column| needed.contains(&column.0));
            idle = columns.is_empty();
        }
        Operation::Clock { column, .. } => idle = !needed.contains(column),
        Operation::Aggregate { aggregates, .. } => {
            aggregates.retain(|aggregate| needed.contains(&aggregate.0));
        }
        Operation::Sessions(Sessions { aggregates, .. })
        | Operation::Change(Change::Aggregate { aggregates, .. }) => {
            aggregates.retain(|aggregate| needed.contains(&aggregate.0));
        }
        Operation::Over(over) => {
            over.aggregates
                .retain(|aggregate| needed.contains(&aggregate.0));
            over.analytics
                .retain(|analytic| needed.contains(&analytic.0));
            idle = over.aggregates.is_empty() && over.analytics.is_empty();
        }
        Operation::Change(Change::Top { rank, .. }) => {
            *rank = rank.filter(|rank| needed.contains(rank))
        }
        Operation::Union(union) => {
            // One column stays, whatever is read, since the columns tell how many inputs there are.
            let keep = union.time.or(union.columns.first().map(|column| column.0));
            union
                .columns
                .retain(|column| needed.contains(&column.0) || keep == Some(column.0));
        }
        _ => {}
    }
    if idle {
        node.bypass();
        return prune(node, needed);
    }
    needed.extend(node.operation.reads());
    for input in &mut node.inputs {
        prune(input, needed);
    }
}
