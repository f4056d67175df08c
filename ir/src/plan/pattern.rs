//! Patterns of rows.

use serde::{Deserialize, Serialize};

use crate::{AggregateCall, ColumnId, Expr};

/// Finds matches of a pattern in each partition. The input is in order of time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowPattern {
    pub time: ColumnId,
    pub partition: Vec<Expr>,
    /// What a row must satisfy to be each variable. They read the row, and [`Self::defines`].
    pub conditions: Vec<Expr>,
    /// Over the rows matched so far.
    pub aggregates: Vec<(ColumnId, AggregateCall)>,
    /// When the match was complete. It is the output's clock.
    pub end: ColumnId,
}

impl RowPattern {
    /// The input columns that it looks at, besides those in its expressions.
    pub fn reads(&self) -> Vec<ColumnId> {
        vec![self.time]
    }

    /// What is known of a match. A condition sees these as a second row.
    pub fn defines(&self) -> Vec<ColumnId> {
        [self.end]
            .into_iter()
            .chain(self.aggregates.iter().map(|aggregate| aggregate.0))
            .collect()
    }
}
