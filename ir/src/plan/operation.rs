//! What a node does, and what passes need to know of that.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Batches, Change, GroupWindow, Join, JoinMethod, Over, RowPattern, Sessions, Span};
use crate::{AggregateCall, Apply, ColumnId, Expr, Field, SourceId};

/// Each takes one input and passes its columns on, unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operation {
    /// Takes no input, and gives a row for each record.
    Scan {
        source: SourceId,
        fields: Vec<(ColumnId, Field)>,
    },
    /// Takes no input, and gives one row with no columns.
    Single,
    /// Keeps the rows for which the predicate is true.
    Filter(Expr),
    /// Adds columns. Each may read the ones before it.
    Map(Vec<(ColumnId, Expr)>),
    /// Adds the timestamp column that is event time from here on, and that watermarks speak of.
    /// A row whose time is NULL is rejected. If nothing reads the column, the node is pruned.
    Clock {
        column: ColumnId,
        value: Expr,
    },
    Unnest(Unnest),
    Apply(Apply),
    /// Gives a row for each group, holding only the columns defined here.
    ///
    /// Groups come in order of window end, then position. With no keys and no window there is
    /// always one row. With no aggregates this is `DISTINCT`.
    Aggregate {
        keys: Vec<(ColumnId, Expr)>,
        aggregates: Vec<(ColumnId, AggregateCall)>,
        window: Option<GroupWindow>,
    },
    Sessions(Sessions),
    Batches(Batches),
    Over(Over),
    Match(RowPattern),
    Join(Join),
    Union(Union),
    Change(Change),
    /// Puts rows in order of a clock's column, releasing them as the watermark passes.
    Reorder {
        time: ColumnId,
    },
    Sort(Sort),
    /// Skips `offset` rows, and ends after `count` more.
    Limit {
        offset: u64,
        count: Option<u64>,
    },
}

/// Gives a row for each element of an array, or each member of an object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unnest {
    /// JSON, or text that holds it. Any other value has no elements.
    pub container: Expr,
    /// Of type `Any`: the member's name, or the element's place from 1.
    pub key: ColumnId,
    /// Of type `Any`.
    pub value: ColumnId,
    /// A BIGINT, from 1.
    pub ordinal: ColumnId,
    /// A row with no elements is kept, with NULLs.
    pub outer: bool,
}

/// Takes any number of inputs, and gives only the columns defined here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Union {
    /// Each column, and what it is in each input.
    pub columns: Vec<(ColumnId, Vec<ColumnId>)>,
    /// Which of `columns` is the clock. Rows are merged by it, ties in the order of the inputs.
    /// With none, the inputs follow each other.
    pub time: Option<ColumnId>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sort {
    pub keys: Vec<SortKey>,
    /// Only the first so many rows of each partition are kept.
    pub limit: Option<u64>,
    pub partition: Vec<Expr>,
    /// A clock that the input is in order of. The rows of each instant are then sorted and limited
    /// among themselves, and given once the watermark has passed it.
    pub within: Option<ColumnId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SortKey {
    pub column: ColumnId,
    pub descending: bool,
    pub nulls_first: bool,
}

/// An operation's expressions, by the part that they play.
pub struct Parts<E, A> {
    /// For each input: the values by which its rows are brought together.
    pub keys: Vec<Vec<E>>,
    pub aggregates: Vec<A>,
    /// Tests of two rows at once.
    pub conditions: Vec<E>,
    pub others: Vec<E>,
}

/// One definition serves both shared and mutable borrows.
macro_rules! parts {
    ($operation:expr, $iter:ident $(, $mut:tt)?) => {{
        let mut parts = Parts { keys: Vec::new(), aggregates: Vec::new(), conditions: Vec::new(), others: Vec::new() };
        macro_rules! seconds {
            ($pairs:expr) => { $pairs.$iter().map(|pair| &$($mut)? pair.1).collect() };
        }
        match $operation {
            Operation::Filter(value)
            | Operation::Clock { value, .. }
            | Operation::Unnest(Unnest { container: value, .. }) => parts.others.push(value),
            Operation::Map(columns) => parts.others = seconds!(columns),
            Operation::Aggregate { keys, aggregates, window } => {
                parts.keys.push(window.$iter().map(|window| &$($mut)? window.end_of_row).collect());
                parts.keys[0].append(&mut seconds!(keys));
                parts.aggregates = seconds!(aggregates);
            }
            Operation::Sessions(Sessions { keys, aggregates, .. })
            | Operation::Change(Change::Aggregate { keys, aggregates, .. }) => {
                parts.keys.push(seconds!(keys));
                parts.aggregates = seconds!(aggregates);
            }
            Operation::Over(Over { partition, aggregates, .. }) => {
                parts.keys.push(partition.$iter().collect());
                parts.aggregates = seconds!(aggregates);
            }
            Operation::Match(RowPattern { partition, conditions, aggregates, .. }) => {
                parts.keys.push(partition.$iter().collect());
                parts.conditions.extend(conditions);
                parts.aggregates = seconds!(aggregates);
            }
            Operation::Join(Join { keys, condition, .. }) => {
                let (left, right) = keys.$iter().map(|(left, right)| (left, right)).unzip();
                parts.keys = vec![left, right];
                parts.conditions.extend(condition);
            }
            Operation::Sort(Sort { partition, .. }) if partition.is_empty() => {}
            Operation::Batches(Batches { partition: keys, .. })
            | Operation::Sort(Sort { partition: keys, .. })
            | Operation::Change(
                Change::Upsert { keys, .. }
                | Change::Retain { partition: keys, .. }
                | Change::Hold { keys, .. }
                | Change::Top { partition: keys, .. }
                | Change::Final { identity: keys }
                | Change::Log { identity: keys, .. },
            ) => parts.keys.push(keys.$iter().collect()),
            Operation::Change(Change::Begin { .. } | Change::Signed { .. } | Change::During { .. })
            | Operation::Scan { .. }
            | Operation::Single
            | Operation::Union(_)
            | Operation::Apply(_)
            | Operation::Reorder { .. }
            | Operation::Limit { .. } => {}
        }
        parts
    }};
}

impl Operation {
    #[allow(
        clippy::map_identity,
        reason = "it turns a borrowed pair into a pair of borrows"
    )]
    pub fn parts(&self) -> Parts<&Expr, &AggregateCall> {
        parts!(self, iter)
    }

    #[allow(
        clippy::map_identity,
        reason = "it turns a borrowed pair into a pair of borrows"
    )]
    pub fn parts_mut(&mut self) -> Parts<&mut Expr, &mut AggregateCall> {
        parts!(self, iter_mut, mut)
    }

    pub fn exprs(&self) -> Vec<&Expr> {
        let Parts {
            keys,
            aggregates,
            conditions,
            others,
        } = self.parts();
        let of_aggregates = aggregates.into_iter().flat_map(AggregateCall::exprs);
        keys.into_iter()
            .chain([conditions, others])
            .flatten()
            .chain(of_aggregates)
            .collect()
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        let Parts {
            keys,
            aggregates,
            conditions,
            others,
        } = self.parts_mut();
        let of_aggregates = aggregates.into_iter().flat_map(AggregateCall::exprs_mut);
        keys.into_iter()
            .chain([conditions, others])
            .flatten()
            .chain(of_aggregates)
            .collect()
    }

    /// How many inputs it takes.
    pub fn arity(&self) -> usize {
        match self {
            Self::Scan { .. } | Self::Single => 0,
            Self::Join(_) => 2,
            Self::Union(union) => union.columns.first().map_or(0, |column| column.1.len()),
            _ => 1,
        }
    }

    /// How many of its inputs, from the first, still have their columns in the output.
    pub fn passing_inputs(&self) -> usize {
        match self {
            Self::Aggregate { .. } | Self::Sessions(_) | Self::Union(_) => 0,
            Self::Change(Change::Aggregate { .. }) => 0,
            Self::Join(join) if !join.kind.has_right_columns() => 1,
            _ => self.arity(),
        }
    }

    pub fn defines(&self) -> Vec<ColumnId> {
        fn firsts<T>(pairs: &[(ColumnId, T)]) -> Vec<ColumnId> {
            pairs.iter().map(|pair| pair.0).collect()
        }
        match self {
            Self::Scan { fields, .. } => firsts(fields),
            Self::Map(columns) => firsts(columns),
            Self::Union(union) => firsts(&union.columns),
            Self::Unnest(unnest) => vec![unnest.key, unnest.value, unnest.ordinal],
            Self::Aggregate {
                keys,
                aggregates,
                window,
            } => [
                window.iter().map(|window| window.end).collect(),
                firsts(keys),
                firsts(aggregates),
            ]
            .concat(),
            Self::Sessions(Sessions {
                start,
                end,
                keys,
                aggregates,
                ..
            }) => [vec![*start, *end], firsts(keys), firsts(aggregates)].concat(),
            Self::Change(Change::Aggregate {
                keys, aggregates, ..
            }) => [firsts(keys), firsts(aggregates)].concat(),
            Self::Batches(batches) => vec![batches.number, batches.end],
            Self::Over(over) => [firsts(&over.aggregates), firsts(&over.analytics)].concat(),
            Self::Match(pattern) => pattern.defines(),
            Self::Apply(apply) => apply.results.clone(),
            Self::Clock { column, .. }
            | Self::Join(Join {
                method: JoinMethod::Within { time: column, .. },
                ..
            })
            | Self::Change(
                Change::Begin {
                    identity: column, ..
                }
                | Change::Top {
                    rank: Some(column), ..
                },
            ) => {
                vec![*column]
            }
            Self::Change(Change::Log { op, time, .. }) => vec![*op, *time],
            _ => Vec::new(),
        }
    }

    /// The clock of an input, where the operation needs one.
    pub fn input_clock(&self, input: usize) -> Option<ColumnId> {
        match self {
            Self::Aggregate { window, .. } => window.as_ref().map(|window| window.time),
            Self::Reorder { time }
            | Self::Sessions(Sessions { time, .. })
            | Self::Change(Change::Signed { time, .. })
            | Self::Match(RowPattern { time, .. }) => Some(*time),
            Self::Batches(Batches { time, .. })
            | Self::Over(Over { time, .. })
            | Self::Sort(Sort { within: time, .. })
            | Self::Change(Change::Begin { time, .. }) => *time,
            Self::Join(Join {
                method: JoinMethod::Within { left, right, .. },
                ..
            }) => Some([left, right][input].time),
            Self::Join(Join {
                method: JoinMethod::AsOf { time },
                ..
            }) => (input == 0).then_some(*time),
            Self::Union(Union { columns, time }) => columns
                .iter()
                .find(|column| Some(column.0) == *time)
                .map(|column| column.1[input]),
            _ => None,
        }
    }

    /// The column that it makes the clock of its output, if it does.
    pub fn new_clock(&self) -> Option<ColumnId> {
        match self {
            Self::Aggregate { window, .. } => window.as_ref().map(|window| window.end),
            Self::Union(union) => union.time,
            Self::Clock { column: clock, .. }
            | Self::Sessions(Sessions { end: clock, .. })
            | Self::Batches(Batches { end: clock, .. })
            | Self::Match(RowPattern { end: clock, .. })
            | Self::Join(Join {
                method: JoinMethod::Within { time: clock, .. },
                ..
            })
            | Self::Change(Change::Log { time: clock, .. }) => Some(*clock),
            _ => None,
        }
    }

    /// The input columns that it names outside its expressions, clocks aside.
    pub fn names(&self) -> Vec<ColumnId> {
        match self {
            Self::Sort(sort) => sort.keys.iter().map(|key| key.column).collect(),
            Self::Union(union) => union
                .columns
                .iter()
                .flat_map(|column| column.1.clone())
                .collect(),
            Self::Over(over) => {
                let mut columns = over.peers.clone();
                columns.extend(
                    over.analytics
                        .iter()
                        .flat_map(|analytic| analytic.1.reads()),
                );
                if let Span::Range(column) = over.frame.span {
                    columns.push(column);
                }
                columns
            }
            Self::Match(pattern) => pattern.reads(),
            Self::Apply(apply) => apply.arguments.iter().copied().chain(apply.guard).collect(),
            Self::Change(change) => change.reads(),
            _ => Vec::new(),
        }
    }

    /// All the input columns that it looks at.
    pub fn reads(&self) -> Vec<ColumnId> {
        let own: HashSet<_> = self.defines().into_iter().collect();
        let in_exprs = self
            .exprs()
            .into_iter()
            .flat_map(Expr::columns)
            .filter(|column| !own.contains(column));
        let clocks = (0..self.arity()).filter_map(|input| self.input_clock(input));
        in_exprs.chain(clocks).chain(self.names()).collect()
    }

    /// What a message calls it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Scan { .. }
            | Self::Single
            | Self::Filter(_)
            | Self::Map(_)
            | Self::Clock { .. } => "SELECT",
            Self::Unnest(_) => "UNNEST",
            Self::Apply(_) => "a user-defined function",
            Self::Aggregate { .. } | Self::Change(Change::Aggregate { .. }) => "GROUP BY",
            Self::Sessions(_) => "SESSION",
            Self::Batches(_) | Self::Change(Change::Retain { .. }) => "CREATE WINDOW",
            Self::Over(_) => "OVER",
            Self::Match(_) => "MATCH_RECOGNIZE",
            Self::Join(_) => "JOIN",
            Self::Union(_) => "UNION",
            Self::Change(Change::Signed { .. }) => "the table",
            Self::Change(Change::Upsert { .. }) => "the keyed table",
            Self::Change(Change::During { .. }) => "WHEN",
            Self::Change(Change::Hold { .. }) => "FOR",
            Self::Change(Change::Begin { .. } | Change::Log { .. }) => "EMIT CHANGES",
            Self::Change(Change::Final { .. }) => "EMIT FINAL",
            Self::Reorder { .. } => "ordering by ROWTIME",
            Self::Sort(_) | Self::Change(Change::Top { .. }) => "ORDER BY",
            Self::Limit { .. } => "LIMIT",
        }
    }
}
