//! How a result moves while its input lasts, for whoever keeps it up to date as a table.

use serde::{Deserialize, Serialize};

use crate::ColumnId;

/// An output's rows have a cell for each of its columns, and then one for each of `hidden`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Behavior {
    pub motion: Motion,
    /// The cells that are equal in a row and in any that replaces it, if there are known to be such.
    pub key: Option<Vec<usize>>,
    /// How to sort the rows that changes have left.
    pub order: Vec<Ranking>,
    /// The cell of the aggregate that best tells a group's size.
    pub measure: Option<usize>,
    /// The parts of the key that are not selected.
    pub hidden: Vec<ColumnId>,
}

/// When a result's rows are given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Motion {
    /// Each once, as its input comes.
    #[default]
    Appends,
    /// As their windows close. On live input a row may come again, corrected.
    Windows,
    /// All together, at the end of input.
    Final,
    /// Whenever they enter, change or leave, led by `_op` and `_time`.
    Changes,
}

/// One term of a result's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ranking {
    /// Its place among the result's columns, from 0.
    pub column: usize,
    /// Whether greater values come first.
    pub descending: bool,
    /// Whether NULLs come before all else.
    pub nulls_first: bool,
}
