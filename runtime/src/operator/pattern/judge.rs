//! Decides whether an attempt can take a row as a variable, and what it then remembers.

use std::hash::{BuildHasher, RandomState};

use weir_ir::{ColumnId, Expr, Fact, RowPattern};

use super::facts::{Facts, Progress};
use super::history::{History, RowNumber};
use crate::Result;
use crate::kernel::{Instance, Rejection, Request};
use crate::operator::Workshop;
use crate::operator::states::{StateId, States};
use crate::row::{Batch, Row};
use crate::value::Cell;

/// An attempt's *memory* is the marks of the facts that conditions read, and then two words for
/// the result of each aggregate that they read.
pub struct Judge {
    conditions: Vec<Condition>,
    facts: Facts,
    /// The indexes of the aggregates that conditions read.
    totals: Vec<usize>,
    pub states: States,
    second_row: Batch,
    /// Stands in for a result that is text.
    hasher: RandomState,
}

struct Condition {
    test: Instance,
    reads_facts: bool,
    /// Its answer may differ from one attempt to another.
    reads_memory: bool,
    /// Its answer for the current row, if it does not.
    verdict: Option<bool>,
}

/// The row that attempts are being offered.
#[derive(Clone, Copy)]
pub struct Offer<'a> {
    pub history: &'a History,
    pub row: RowNumber,
    pub match_number: u64,
}

impl Judge {
    pub fn new(pattern: &RowPattern, workshop: &Workshop<'_>) -> Result<Self> {
        let mut read: Vec<_> = pattern.conditions.iter().flat_map(Expr::columns).collect();
        let mut totals = Vec::new();
        for (index, (column, call)) in pattern.aggregates.iter().enumerate() {
            if read.contains(column) {
                totals.push(index);
                read.extend(call.filter.iter().flat_map(Expr::columns));
            }
        }
        let defined = pattern.defines();
        let is_remembered =
            |column: ColumnId| match pattern.facts.iter().find(|fact| fact.0 == column) {
                Some((_, fact)) => matches!(
                    fact,
                    Fact::Cell {
                        anchor: Some(_),
                        ..
                    }
                ),
                None => defined.contains(&column),
            };
        let condition = |(index, condition): (usize, &Expr)| {
            Ok(Condition {
                test: workshop.instance(Request::Test(workshop.id, index))?,
                reads_facts: condition.columns().any(|column| defined.contains(&column)),
                reads_memory: condition.columns().any(is_remembered),
                verdict: None,
            })
        };
        Ok(Self {
            conditions: pattern
                .conditions
                .iter()
                .enumerate()
                .map(condition)
                .collect::<Result<_>>()?,
            facts: Facts::new(pattern, &workshop.spec.ports[0], |column| {
                read.contains(&column)
            }),
            totals,
            states: States::new(workshop)?,
            second_row: Batch::default(),
            hasher: RandomState::new(),
        })
    }

    /// How many words an attempt's memory has. They begin as zeros.
    pub fn memory_words(&self) -> usize {
        self.facts.marks + 2 * self.totals.len()
    }

    /// Whether it is known already that no attempt can take the current row as `variable`.
    #[inline]
    pub fn has_refused(&self, variable: usize) -> bool {
        self.conditions[variable].verdict == Some(false)
    }

    /// Changes `memory` and `totals` as if the row were taken, and says whether it can be. A
    /// changed `totals` is a new state, which the caller frees.
    #[inline]
    pub fn takes(
        &mut self,
        offer: Offer<'_>,
        variable: usize,
        memory: &mut [u64],
        totals: &mut Option<StateId>,
    ) -> bool {
        let row = offer
            .history
            .row(offer.row)
            .expect("the row is being offered");
        let (marks, results) = memory.split_at_mut(self.facts.marks);
        self.facts.take(marks, offer.row, variable);
        let progress = Progress {
            history: offer.history,
            marks,
            latest: Some((offer.row, variable)),
            match_number: offer.match_number,
        };
        let condition = &mut self.conditions[variable];
        let second = if !self.totals.is_empty() {
            let state = self.states.alloc();
            if let Some(before) = totals.replace(state) {
                self.states.assign(state, before);
            }
            (self.states).update_with(
                state,
                row,
                self.facts.write(progress, [], &mut self.second_row),
            );
            let mut results = std::iter::zip(&self.totals, results.as_chunks_mut().0).peekable();
            let values = self.states.finish(state).enumerate().map(|(index, value)| {
                if let Some((_, words)) = results.next_if(|result| *result.0 == index) {
                    let cell = Cell::encode(value, |text| self.hasher.hash_one(text));
                    *words = bytemuck::cast::<Cell, [u64; 2]>(cell);
                }
                value
            });
            self.facts.write(progress, values, &mut self.second_row)
        } else if condition.reads_facts && condition.verdict.is_none() {
            self.facts.write(progress, [], &mut self.second_row)
        } else {
            return condition.holds(row, None);
        };
        condition.holds(row, Some(second))
    }

    /// Moves on from the current row, and returns the first thing there was to report of it.
    #[inline]
    pub fn finish_row(&mut self) -> Option<Rejection> {
        let mut first = self.states.take_rejections().into_iter().next();
        for condition in &mut self.conditions {
            condition.verdict = None;
            first = first.or(condition.test.take_rejections().into_iter().next());
        }
        first
    }
}

impl Condition {
    #[inline]
    fn holds(&mut self, row: Row<'_>, second: Option<Row<'_>>) -> bool {
        // SAFETY: both rows are padded and of the operator's shapes. A kernel loads a cell only to
        // use it, so one that reads no fact does not look at what stands in for them.
        let holds =
            (self.verdict).unwrap_or_else(|| unsafe { self.test.test(row, second.unwrap_or(row)) });
        self.verdict = (!self.reads_memory).then_some(holds);
        holds
    }
}
