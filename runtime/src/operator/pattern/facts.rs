//! Works out what is known of a match, as its rows are taken one by one.
//!
//! All that the facts depend on is a few words, the *marks*, which hold the numbers of the rows
//! that anchors point at. Attempts with equal marks cannot be told apart.

use weir_ir::program::Port;
use weir_ir::{Anchor, ColumnId, Fact, RowPattern};

use super::history::{History, RowNumber};
use crate::row::{Batch, Header, Row};
use crate::value::Value;

/// Some of a pattern's facts.
pub struct Facts {
    /// For each fact of the pattern: how to find it, if it is among these.
    sources: Vec<Option<Source>>,
    trackers: Vec<Tracker>,
    variables: Vec<String>,
    /// How many columns the operator defines.
    columns: usize,
    /// How many marks there are. They begin as zeros.
    pub marks: usize,
}

enum Source {
    Cell {
        cell: usize,
        tracker: Option<usize>,
        shift: i64,
    },
    Classifier,
    Among(Vec<usize>),
    MatchNumber,
}

/// Follows an anchor. From the end, its marks are the latest rows' numbers plus one, newest first.
/// From the start, its one mark counts the rows skipped, and then has the row's number added.
struct Tracker {
    anchor: Anchor,
    mark: usize,
}

/// A match so far.
#[derive(Clone, Copy)]
pub struct Progress<'a> {
    pub history: &'a History,
    pub marks: &'a [u64],
    /// The latest row, and its variable.
    pub latest: Option<(RowNumber, usize)>,
    pub match_number: u64,
}

impl Facts {
    pub fn new(pattern: &RowPattern, port: &Port, is_wanted: impl Fn(ColumnId) -> bool) -> Self {
        let mut facts = Self {
            sources: Vec::new(),
            trackers: Vec::new(),
            variables: pattern.variables.clone(),
            columns: pattern.defines().len(),
            marks: 0,
        };
        for (column, fact) in &pattern.facts {
            let source = is_wanted(*column).then(|| match fact {
                Fact::Cell {
                    column,
                    anchor,
                    shift,
                } => Source::Cell {
                    cell: port
                        .cell(*column)
                        .expect("a port has what its operator reads"),
                    tracker: anchor.as_ref().map(|anchor| facts.track(anchor)),
                    shift: *shift,
                },
                Fact::Classifier => Source::Classifier,
                Fact::Among(variables) => Source::Among(variables.clone()),
                Fact::MatchNumber => Source::MatchNumber,
            });
            facts.sources.push(source);
        }
        facts
    }

    /// Returns the index by which to [`Self::locate`] the anchor.
    pub fn track(&mut self, anchor: &Anchor) -> usize {
        let known = self
            .trackers
            .iter()
            .position(|known| known.anchor == *anchor);
        known.unwrap_or_else(|| {
            self.trackers.push(Tracker {
                anchor: anchor.clone(),
                mark: self.marks,
            });
            self.marks += 1 + if anchor.from_end {
                anchor.skip as usize
            } else {
                0
            };
            self.trackers.len() - 1
        })
    }

    /// Brings `marks` up to date with a row that has been matched.
    #[inline]
    pub fn take(&self, marks: &mut [u64], row: RowNumber, variable: usize) {
        for Tracker { anchor, mark } in &self.trackers {
            let (marks, skip) = (&mut marks[*mark..], u64::from(anchor.skip));
            if !anchor.variables.contains(&variable) {
                continue;
            }
            if anchor.from_end {
                marks.copy_within(..skip as usize, 1);
                marks[0] = row + 1;
            } else if marks[0] <= skip {
                marks[0] += 1 + if marks[0] == skip { row } else { 0 };
            }
        }
    }

    pub fn locate(&self, tracker: usize, marks: &[u64]) -> Option<RowNumber> {
        let Tracker { anchor, mark } = &self.trackers[tracker];
        match anchor.from_end {
            true => marks[mark + anchor.skip as usize].checked_sub(1),
            false => marks[*mark].checked_sub(1 + u64::from(anchor.skip)),
        }
    }

    #[inline]
    fn value<'a>(&'a self, source: &Source, progress: Progress<'a>) -> Option<Value<'a>> {
        Some(match source {
            Source::Cell {
                cell,
                tracker,
                shift,
            } => {
                let row = match tracker {
                    Some(tracker) => self.locate(*tracker, progress.marks)?,
                    None => progress.latest?.0,
                };
                progress
                    .history
                    .row(row.checked_add_signed(*shift)?)?
                    .get(*cell)
            }
            Source::Classifier => Value::Text(&self.variables[progress.latest?.1]),
            Source::Among(variables) => Value::Boolean(variables.contains(&progress.latest?.1)),
            Source::MatchNumber => Value::Integer(progress.match_number as i64),
        })
    }

    /// Makes the one row of `out` that of the operator's own columns: these facts, then
    /// `aggregates`, and NULL for the rest. A kernel may read it.
    #[inline]
    pub fn write<'a, 'b>(
        &self,
        progress: Progress<'_>,
        aggregates: impl IntoIterator<Item = Value<'b>>,
        out: &'a mut Batch,
    ) -> Row<'a> {
        out.clear();
        let mut row = out.build(self.columns);
        for (column, source) in self.sources.iter().enumerate() {
            if let Some(value) = source
                .as_ref()
                .and_then(|source| self.value(source, progress))
            {
                row.set(column, value);
            }
        }
        for (value, column) in aggregates.into_iter().zip(self.sources.len()..) {
            row.set(column, value);
        }
        row.finish(Header::new(0, 0));
        out.pad();
        out.row_at(0)
    }
}
