//! Results that change.
//!
//! A changing stream is rows of weight 1, and rows of weight -1 that each take back an equal
//! earlier one. Its rows carry the time of the change, and come in order of that. Those with the
//! same position are one *transaction*, the net effect of one input row or one expiry, and are
//! never split between batches. An appending stream that is in order is also a changing one.
//!
//! Filters, maps, unnesting and ordinary joins to a fixed table pass weights on untouched.

use serde::{Deserialize, Serialize};

use crate::{AggregateCall, ColumnId, Expr, SortKey};

/// An operation that takes a changing stream or gives one. Each passes its input's columns on,
/// unless it says otherwise. The clock stops at the last watermark before the end of input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// Where a changing stream begins. Each row of an appending input, which is in order of `time`
    /// if it has one, becomes a transaction at that time. `identity` numbers the rows.
    Begin {
        time: Option<ColumnId>,
        identity: ColumnId,
    },
    /// Keeps the latest row of each key. A row for which `deletes` is true removes the key.
    /// Like a named window, it takes what its input adds for events, and ignores what that takes back.
    Upsert {
        keys: Vec<Expr>,
        deletes: Option<ColumnId>,
    },
    /// A named window. A row's time is that of its change.
    Retain {
        partition: Vec<Expr>,
        retention: Retention,
    },
    /// `WHEN`: a row is there while the clock is between two of its timestamps, both included.
    /// It leaves once the clock has passed `until`, which is the time of that change.
    /// A bound that is absent or NULL never stops it.
    During {
        from: Option<ColumnId>,
        until: Option<ColumnId>,
    },
    /// `FOR`: a key's row is there once `condition` has been true of it for `duration`. The input
    /// has at most one row for each key at a time.
    Hold {
        keys: Vec<Expr>,
        condition: ColumnId,
        duration: i64,
    },
    /// `GROUP BY`, with only the columns defined here. An emptied group is removed, except that
    /// with no keys there is always one row, from the first transaction on.
    Aggregate {
        keys: Vec<(ColumnId, Expr)>,
        aggregates: Vec<(ColumnId, AggregateCall)>,
        /// Tells the input's rows apart, so that of two equal values the right one is taken back.
        identity: Vec<ColumnId>,
    },
    /// Each partition's rows from `offset` for `count`, ties going to the row that came first.
    /// `rank` is each row's place, from 1.
    Top {
        partition: Vec<Expr>,
        order: Vec<SortKey>,
        offset: u64,
        count: u64,
        rank: Option<ColumnId>,
        /// Tells the input's rows apart. A row that is updated has still come when it first did.
        identity: Vec<ColumnId>,
    },
    /// `EMIT FINAL`: at the end of input appends the rows that are left, in the order in which
    /// their identities were first added. No two rows have the same identity at a time.
    Final { identity: Vec<Expr> },
    /// `EMIT CHANGES`: appends a row for each identity that a transaction changes in `shown`,
    /// removals first. `op` is `add`, `update` or `remove`, and `time` is the output's clock.
    /// With `every`, the transactions of each such period count as one, at its end.
    Log {
        identity: Vec<Expr>,
        shown: Vec<ColumnId>,
        every: Option<i64>,
        op: ColumnId,
        time: ColumnId,
    },
    /// Where a changing stream begins whose input already says what is taken back. Rows that are
    /// next to each other and equal in `step / 2` are a transaction, and an odd `step` is a removal.
    Signed { time: ColumnId, step: ColumnId },
}

/// Whichever limit a row reaches first, it leaves, before any row that arrives at that instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retention {
    pub rows: Option<u64>,
    pub duration: Option<i64>,
    /// A partition's rows all leave when it has been silent for longer than this.
    pub gap: Option<i64>,
}

impl Change {
    pub(super) fn reads(&self) -> Vec<ColumnId> {
        match self {
            Self::Begin { time: column, .. }
            | Self::Upsert {
                deletes: column, ..
            } => Vec::from_iter(*column),
            Self::During { from, until } => from.iter().chain(until).copied().collect(),
            Self::Hold {
                condition: column, ..
            }
            | Self::Signed { step: column, .. } => vec![*column],
            Self::Top {
                order, identity, ..
            } => {
                let keys = order.iter().map(|key| key.column);
                keys.chain(identity.iter().copied()).collect()
            }
            Self::Aggregate {
                aggregates,
                identity,
                ..
            } => {
                let is_ordered = aggregates.iter().any(|it| it.1.function.depends_on_order());
                Vec::from_iter(identity.iter().copied().filter(|_| is_ordered))
            }
            Self::Log { shown, .. } => shown.clone(),
            Self::Retain { .. } | Self::Final { .. } => Vec::new(),
        }
    }
}
