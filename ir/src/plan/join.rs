//! Joins.

use serde::{Deserialize, Serialize};

use crate::{ColumnId, Expr};

/// Takes two inputs. Gives the columns of both or, if it is a semi or an anti join, of the left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Join {
    pub kind: JoinKind,
    pub method: JoinMethod,
    /// Pairs of a left and a right value that must be equal, and not NULL. The binder may leave
    /// this empty: a pass moves equalities here from the condition, and from filters above.
    pub keys: Vec<(Expr, Expr)>,
    /// What else must be true of a pair of rows.
    pub condition: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JoinMethod {
    /// Each left row meets all the right rows, in their order, and keeps its place and its clock.
    /// Unmatched right rows come last.
    Ordinary,
    /// Rows match only if their lifetimes overlap. Both inputs are in order of time.
    ///
    /// `time` is the output's clock, and its order: the later start of a pair, or the end of an
    /// unmatched row. Ties go by the left row and then the right, unmatched right rows last.
    Within {
        left: Lifetime,
        right: Lifetime,
        time: ColumnId,
    },
    /// Each left row meets the right, which changes, as that stood at the row's time, changes at
    /// that instant included. The left is in order of `time`, and only appends; so does the
    /// output. The kind is not `Right` or `Full`.
    AsOf { time: ColumnId },
    /// Both inputs change, and so does the output.
    Changing,
}

/// A row at `t` is live from `t - before` to `t + after`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lifetime {
    pub time: ColumnId,
    pub before: i64,
    pub after: i64,
}

impl JoinKind {
    /// Whether a left row that matches nothing is in the result.
    pub fn keeps_left(self) -> bool {
        matches!(self, Self::Left | Self::Full | Self::Anti)
    }

    pub fn keeps_right(self) -> bool {
        matches!(self, Self::Right | Self::Full)
    }

    /// Whether the result has the right's columns.
    pub fn has_right_columns(self) -> bool {
        !matches!(self, Self::Semi | Self::Anti)
    }
}
