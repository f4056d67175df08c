//! Row patterns: the standard's `MATCH_RECOGNIZE` and Striim's `MATCH_PATTERN`.

use super::{Expr, Ident, SortKey, Spanned};

#[derive(Clone, Debug, PartialEq)]
pub struct MatchRecognize {
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortKey>,
    pub measures: Vec<(Expr, Ident)>,
    /// `ALL ROWS PER MATCH`.
    pub all_rows: bool,
    pub skip: Skip,
    pub pattern: Spanned<Pattern>,
    pub within: Option<Expr>,
    pub subsets: Vec<(Ident, Vec<Ident>)>,
    pub definitions: Vec<(Ident, Expr)>,
}

/// `AFTER MATCH SKIP ...`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Skip {
    #[default]
    PastLastRow,
    ToNextRow,
    ToFirst(Ident),
    ToLast(Ident),
}

#[derive(Clone, Debug, PartialEq)]
pub struct MatchPattern {
    pub pattern: Spanned<Pattern>,
    /// Each is a stream, or a call: `stream(condition)`, `timer(..)`, `signal(..)`, `stop(..)`.
    pub definitions: Vec<(Ident, Expr)>,
    pub partition_by: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    Variable(Ident),
    Sequence(Vec<Pattern>),
    /// `a | b`.
    Either(Vec<Pattern>),
    /// `PERMUTE(a, b)` and `a & b`.
    AnyOrder(Vec<Pattern>),
    Repeat {
        pattern: Box<Pattern>,
        min: u32,
        max: Option<u32>,
        greedy: bool,
    },
    /// `{- a -}`.
    Excluded(Box<Pattern>),
    /// `^`.
    Start,
    /// `$`.
    End,
    /// Striim's `#`: where the next match may begin.
    Restart,
}
