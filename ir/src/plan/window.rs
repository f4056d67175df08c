//! Windows: over groups, and over each row. Lengths of time are in nanoseconds.

use serde::{Deserialize, Serialize};

use crate::{AggregateCall, ColumnId, Expr, Interval};

/// The window of an aggregate: one more key, by which groups are closed.
///
/// Rows are aggregated once, into *slices*. A tumbling window is a slice, and the other shapes
/// combine several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupWindow {
    /// The input's clock.
    pub time: ColumnId,
    /// The end of the row's slice, computed from `time` alone and never before it.
    pub end_of_row: Expr,
    /// The output column that holds the window's end. It is the output's clock.
    pub end: ColumnId,
    pub shape: WindowShape,
    /// Each window between the first row and the watermark that held nothing also gives a row,
    /// with NULL for its keys.
    pub empty_windows: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum WindowShape {
    /// `None` if the slices follow no rule, as with [`Batches`].
    Tumble(Option<Period>),
    /// Windows of `size`, which start at each multiple of `advance`. A slice divides them both.
    Hop { size: i64, advance: i64 },
    /// Windows that start at each multiple of `size`, and end at each `step` up to the next.
    /// Whole days start at the zone's midnight, so a slice must also divide the zone's offset.
    Cumulate { size: i64, step: i64 },
}

/// The first argument of the `time_bucket` or `date_trunc` that gives a window's start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Period {
    Width(Interval),
    Unit(String),
}

/// Gives a row for each burst of a key's rows, holding only the columns defined here. The input
/// is in order of time, and the output in order of `end`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sessions {
    pub time: ColumnId,
    /// A silence longer than this ends a session.
    pub gap: i64,
    pub keys: Vec<(ColumnId, Expr)>,
    pub aggregates: Vec<(ColumnId, AggregateCall)>,
    /// The time of the first row.
    pub start: ColumnId,
    /// The time of the last row, plus the gap. It is the output's clock.
    pub end: ColumnId,
}

/// Holds each partition's rows until there are `rows` of them, or the first is `duration` old, or
/// none has come for `gap`, or the input ends. Then gives them together. The input is in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batches {
    pub time: Option<ColumnId>,
    pub partition: Vec<Expr>,
    pub rows: Option<u64>,
    pub duration: Option<i64>,
    pub gap: Option<i64>,
    /// Counts the batches of all partitions.
    pub number: ColumnId,
    /// When the batch was given, or the epoch if there is no time. It is the output's clock.
    pub end: ColumnId,
}

/// Adds to each row some functions of the rows around it in its partition. The input is in the
/// window's order already, and the output is in the same order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Over {
    /// The clock, if that is what the input is in order of.
    pub time: Option<ColumnId>,
    pub partition: Vec<Expr>,
    /// The rows of a partition all have one `time`, so it is complete once that has passed.
    pub per_instant: bool,
    /// Rows that are equal in these are peers. With none, a row has no peer, as when the window
    /// has no `ORDER BY`: then even a `RANGE` frame ends at the row itself.
    pub peers: Vec<ColumnId>,
    pub frame: Frame,
    pub aggregates: Vec<(ColumnId, AggregateCall)>,
    pub analytics: Vec<(ColumnId, Analytic)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub span: Span,
    pub start: Bound,
    pub end: Bound,
}

/// What a frame's bounds count.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Span {
    Rows,
    /// The values of a timestamp or BIGINT column, which never fall within a partition.
    Range(ColumnId),
    /// Runs of peers.
    Peers,
}

/// Both ends of a frame are included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Bound {
    Unbounded,
    /// From the current row: negative if preceding.
    Offset(i64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Analytic {
    RowNumber,
    Rank,
    DenseRank,
    /// `LAG` if `by` is negative, and `LEAD` if not. With `within_frame`, a row outside the frame
    /// is as one that does not exist, for which the result is `default`, or else NULL.
    Shift {
        value: ColumnId,
        by: i64,
        default: Option<ColumnId>,
        skips_nulls: bool,
        within_frame: bool,
    },
    /// The frame's `n`th value, from 1.
    NthValue {
        value: ColumnId,
        n: u64,
        skips_nulls: bool,
    },
    /// The mean of a DOUBLE over the frame, in which a row's weight halves with each `half_life`.
    ExpAvg {
        value: ColumnId,
        half_life: i64,
    },
}

impl Analytic {
    pub fn reads(&self) -> Vec<ColumnId> {
        match *self {
            Self::RowNumber | Self::Rank | Self::DenseRank => Vec::new(),
            Self::Shift { value, default, .. } => [value].into_iter().chain(default).collect(),
            Self::NthValue { value, .. } | Self::ExpAvg { value, .. } => vec![value],
        }
    }
}
