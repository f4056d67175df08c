//! Patterns of rows.

use serde::{Deserialize, Serialize};

use crate::{AggregateCall, ColumnId, Expr};

/// Finds matches of a pattern among the consecutive rows of each partition. The input is in order
/// of time. Of the matches that begin at the earliest row, the one that the pattern prefers wins.
///
/// A match gives its last row or, if it is empty, the row where it stands. The clock stops at the
/// last row of the input: a timer that is still running then never signals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowPattern {
    pub time: ColumnId,
    pub partition: Vec<Expr>,
    pub pattern: Pattern,
    /// The name of each variable.
    pub variables: Vec<String>,
    /// What a row must satisfy to be each variable. They read the row, and [`Self::defines`] as
    /// those would be if the row were taken. Any aggregate that they read is a plain `COUNT`,
    /// `SUM`, `MIN` or `MAX`, whose result is all there is to its state.
    pub conditions: Vec<Expr>,
    /// A match's last row is at most this long after its first.
    pub within: Option<i64>,
    /// How long each timer runs. There are none if there is a `within`.
    pub timers: Vec<i64>,
    pub resume: Resume,
    /// A match gives each of its rows that is not excluded, with what is known as of that row.
    pub all_rows: bool,
    pub facts: Vec<(ColumnId, Fact)>,
    /// Over the rows matched so far. Each has a filter that reads a [`Fact::Among`] of its own.
    pub aggregates: Vec<(ColumnId, AggregateCall)>,
    /// The facts and aggregates that are always as of the match's last row.
    pub finals: Vec<ColumnId>,
    /// When the match was certain: nothing that is preferred to it could still match. It is the
    /// output's clock.
    pub end: ColumnId,
}

/// A regular expression over rows. Variables and timers are named by their indexes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pattern {
    Variable(usize),
    Sequence(Vec<Pattern>),
    /// The earlier alternatives are preferred.
    Either(Vec<Pattern>),
    /// An optional repetition that takes no row is the last.
    Repeat {
        pattern: Box<Pattern>,
        min: u32,
        max: Option<u32>,
        greedy: bool,
    },
    Excluded(Box<Pattern>),
    /// Before the partition's first row.
    Start,
    /// After its last.
    End,
    /// Waits for a timer to run out, with no row in between. A row at that very instant is in time.
    /// A timer that runs out anywhere else fails the attempt.
    Signal(usize),
    Act(Action),
}

/// Takes no row and no time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    /// From the row or the signal before it, or else from the match's first row.
    StartTimer(usize),
    StopTimer(usize),
    /// The search resumes here, whatever [`Resume`] says.
    Restart,
}

/// Where the search goes on after a match. It is never before the row after the match's first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Resume {
    PastLastRow,
    NextRow,
    /// At a row of the match, or past the last if there is no such row.
    At(Anchor),
}

/// Something that is known of the rows matched so far.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fact {
    /// An input column, in the row of the partition that is `shift` rows after an anchor or, with
    /// none, after the latest row matched. NULL if there is no such row.
    Cell {
        column: ColumnId,
        anchor: Option<Anchor>,
        shift: i64,
    },
    /// The name of the latest row's variable.
    Classifier,
    /// Whether that is one of these.
    Among(Vec<usize>),
    /// Counts each partition's matches, from 1.
    MatchNumber,
}

/// Of the rows matched by some variables: the first or the last, after skipping so many.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    pub variables: Vec<usize>,
    pub from_end: bool,
    pub skip: u32,
}

impl RowPattern {
    /// The input columns that it looks at, besides those in its expressions.
    pub fn reads(&self) -> Vec<ColumnId> {
        let cells = self.facts.iter().filter_map(|fact| match fact.1 {
            Fact::Cell { column, .. } => Some(column),
            _ => None,
        });
        cells.collect()
    }

    /// How many rows before a matched one, and after it, a fact may read.
    pub fn reach(&self) -> (u64, u64) {
        let shifts = self.facts.iter().map(|fact| match fact.1 {
            Fact::Cell { shift, .. } => shift,
            _ => 0,
        });
        let (least, most) = (shifts.clone().fold(0, i64::min), shifts.fold(0, i64::max));
        (least.unsigned_abs(), most.unsigned_abs())
    }

    /// Whether a partition's past still matters when no match is under way in it.
    pub fn remembers(&self) -> bool {
        self.reach().0 > 0
            || self.facts.iter().any(|fact| fact.1 == Fact::MatchNumber)
            || self.pattern.walk().any(|part| *part == Pattern::Start)
    }

    /// What is known of a match. A condition sees these as a second row.
    pub fn defines(&self) -> Vec<ColumnId> {
        let facts = self.facts.iter().map(|fact| fact.0);
        let aggregates = self.aggregates.iter().map(|aggregate| aggregate.0);
        facts.chain(aggregates).chain([self.end]).collect()
    }
}

impl Pattern {
    /// The greatest [`Self::size`] that an operator takes.
    pub const MAX_SIZE: u64 = 10_000;

    /// How many leaves it has once its repetitions are written out.
    pub fn size(&self) -> u64 {
        match self {
            Self::Sequence(parts) | Self::Either(parts) => parts
                .iter()
                .map(Self::size)
                .fold(0, u64::saturating_add)
                .max(1),
            Self::Repeat {
                pattern, min, max, ..
            } => {
                let copies = max.map_or(u64::from(*min) + 1, u64::from);
                pattern.size().saturating_mul(copies).max(1)
            }
            Self::Excluded(pattern) => pattern.size(),
            _ => 1,
        }
    }

    /// This pattern and all those inside it.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            match next {
                Self::Sequence(parts) | Self::Either(parts) => pending.extend(parts.iter().rev()),
                Self::Repeat { pattern, .. } | Self::Excluded(pattern) => pending.push(pattern),
                _ => {}
            }
            Some(next)
        })
    }
}
