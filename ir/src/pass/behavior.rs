//! Works out each output's [`Behavior`], while the plan still has the shape of its query.

use std::collections::{HashMap, HashSet};

use crate::{
    Aggregate, AggregateCall, Behavior, Change, ColumnId, Expr, Function, Motion, Node, Op,
    Operation, Output, Plan, Ranking, Sessions, Sort, SortKey,
};

pub fn describe_outputs(plan: &mut Plan) {
    for output in &mut plan.outputs {
        let mut cells: Vec<_> = output.columns.iter().map(|it| it.column).collect();
        let changes = changes_of(output);
        let motion = match changes {
            Some(_) => Motion::Changes,
            None => motion_of(&output.node),
        };
        let order = order_of(changes.map_or(&output.node, |log| &log.inputs[0]));
        let ranks = order
            .iter()
            .map_while(|key| rank(key, &output.node, &cells));
        let order: Vec<_> = ranks.collect();
        let measure = measure_of(&output.node, &cells, &order);
        let cell_of = |column| {
            cells
                .iter()
                .position(|&it| it == column)
                .unwrap_or_else(|| {
                    cells.push(column);
                    cells.len() - 1
                })
        };
        let key = changes.map_or_else(|| window_key(&output.node), identity);
        output.behavior = Behavior {
            motion,
            key: key.map(|key| key.into_iter().map(cell_of).collect()),
            order,
            measure,
            hidden: cells.split_off(output.columns.len()),
        };
    }
}

/// A node, its first input, the first input of that, and so on.
fn spine(node: &Node) -> impl Iterator<Item = &Node> {
    std::iter::successors(Some(node), |node| node.inputs.first())
}

/// The first node under those that only compute columns or leave rows out.
fn origin(node: &Node) -> &Node {
    let is_plain = |node: &&Node| {
        use Operation::{Filter, Limit, Map};
        matches!(node.operation, Map(_) | Filter(_) | Limit { .. })
    };
    spine(node).find(|it| !is_plain(it)).unwrap_or(node)
}

/// The node whose changes the output gives, all of them and as they are.
fn changes_of(output: &Output) -> Option<&Node> {
    let node = spine(&output.node).find(|it| !matches!(it.operation, Operation::Map(_)))?;
    let Operation::Change(Change::Log { op, time, .. }) = node.operation else {
        return None;
    };
    let leading = output.columns.iter().map(|it| it.column).take(2);
    leading.eq([op, time]).then_some(node)
}

fn identity(log: &Node) -> Option<Vec<ColumnId>> {
    let Operation::Change(Change::Log { identity, .. }) = &log.operation else {
        return None;
    };
    identity.iter().map(|it| it.as_column()).collect()
}

fn window_key(node: &Node) -> Option<Vec<ColumnId>> {
    let Operation::Aggregate { keys, window, .. } = &origin(node).operation else {
        return None;
    };
    let keys = keys.iter().map(|key| key.0);
    Some([window.as_ref()?.end].into_iter().chain(keys).collect())
}

fn motion_of(node: &Node) -> Motion {
    let mut motion = Motion::Appends;
    for node in spine(node) {
        match node.operation {
            Operation::Aggregate { window: None, .. }
            | Operation::Sort(Sort { within: None, .. })
            | Operation::Change(Change::Final { .. }) => return Motion::Final,
            Operation::Aggregate { .. } | Operation::Sessions(_) => motion = Motion::Windows,
            _ => {}
        }
    }
    motion
}

fn order_of(node: &Node) -> &[SortKey] {
    match &origin(node).operation {
        Operation::Change(Change::Top {
            partition, order, ..
        }) if partition.is_empty() => order,
        Operation::Sort(sort) if sort.partition.is_empty() && sort.within.is_none() => &sort.keys,
        _ => &[],
    }
}

/// The columns that are computed on the spine, each after those that it reads.
fn definitions(node: &Node) -> impl Iterator<Item = &(ColumnId, Expr)> {
    let maps = spine(node).filter_map(|node| match &node.operation {
        Operation::Map(definitions) => Some(definitions),
        _ => None,
    });
    Vec::from_iter(maps).into_iter().rev().flatten()
}

/// A term that is computed has a column of its own, besides the one that is selected.
fn rank(key: &SortKey, node: &Node, cells: &[ColumnId]) -> Option<Ranking> {
    let values: HashMap<_, _> = definitions(node).map(|it| (it.0, &it.1)).collect();
    let value = values.get(&key.column).map(|&value| match value.op {
        Op::Call(Function::InferNumber) => &value.args[0],
        _ => value,
    });
    let is_key = |&cell: &ColumnId| {
        let is_cell = |it: &Expr| it.as_column() == Some(cell) || values.get(&cell) == Some(&it);
        cell == key.column || value.is_some_and(is_cell)
    };
    Some(Ranking {
        column: cells.iter().position(is_key)?,
        descending: key.descending,
        nulls_first: key.nulls_first,
    })
}

/// The aggregate that the rows are ranked by; else a count; else the first that is an amount.
fn measure_of(node: &Node, cells: &[ColumnId], order: &[Ranking]) -> Option<usize> {
    let calls = spine(node).find_map(|node| match &node.operation {
        // One row has no other to be measured against.
        Operation::Aggregate {
            keys, window: None, ..
        }
        | Operation::Change(Change::Aggregate { keys, .. })
            if keys.is_empty() =>
        {
            Some(&[][..])
        }
        Operation::Aggregate { aggregates, .. }
        | Operation::Sessions(Sessions { aggregates, .. })
        | Operation::Change(Change::Aggregate { aggregates, .. }) => Some(&aggregates[..]),
        _ => None,
    })?;
    let columns = |is_wanted: fn(&AggregateCall) -> bool| -> HashSet<_> {
        let calls = calls.iter().filter(|it| is_wanted(&it.1));
        calls.map(|it| it.0).collect()
    };
    let counts = columns(|call| call.user.is_none() && call.function == Aggregate::Count);
    let mut amounts = columns(|call| !call.function.depends_on_order());
    for (column, value) in definitions(node) {
        if value.columns().any(|it| amounts.contains(&it)) {
            amounts.insert(*column);
        }
    }
    let first_of = |wanted: &HashSet<_>| cells.iter().position(|it| wanted.contains(it));
    let ranked = order.first().map(|it| it.column);
    (ranked.filter(|&at| amounts.contains(&cells[at])))
        .or_else(|| first_of(&counts))
        .or_else(|| first_of(&amounts))
}
