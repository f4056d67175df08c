//! Makes the rows of a match, by going over it once it is certain.

use weir_ir::{Resume, RowPattern};

use super::automaton::Label;
use super::facts::{Facts, Progress};
use super::history::{History, RowNumber};
use crate::operator::states::States;
use crate::operator::{BATCH_BYTES, Workshop};
use crate::row::{Batch, Header, Position, Row};
use crate::value::Value;

pub struct Match<'a> {
    pub history: &'a History,
    pub start: RowNumber,
    /// Of each of its rows.
    pub labels: &'a [Label],
    pub number: u64,
    pub time: i64,
}

pub struct Measures {
    facts: Facts,
    has_aggregates: bool,
    all_rows: bool,
    resume: Resume,
    marks: Vec<u64>,
    /// The operator's own columns, as of the row being given and as of the match's last.
    running: Batch,
    last: Batch,
    writer: Writer,
}

struct Writer {
    port_cells: usize,
    /// For each of the operator's own columns but the clock: whether it is as of the last row.
    is_final: Vec<bool>,
    rows: Batch,
    position: Position,
}

impl Writer {
    fn push(&mut self, time: i64, input: Row<'_>, running: Row<'_>, last: Row<'_>) {
        let clock = self.port_cells + self.is_final.len();
        let value = |column: usize| match column.checked_sub(self.port_cells) {
            None => input.get(column),
            Some(_) if column == clock => Value::Timestamp(time),
            Some(own) => if self.is_final[own] { last } else { running }.get(own),
        };
        (self.rows).push_values(Header::new(time, self.position), (0..clock + 1).map(value));
        self.position += 1;
    }
}

impl Measures {
    pub fn new(pattern: &RowPattern, workshop: &Workshop<'_>) -> Self {
        let port = &workshop.spec.ports[0];
        let mut facts = Facts::new(pattern, port, |_| true);
        if let Resume::At(anchor) = &pattern.resume {
            facts.track(anchor);
        }
        let own = pattern
            .defines()
            .into_iter()
            .filter(|&column| column != pattern.end);
        Self {
            has_aggregates: !pattern.aggregates.is_empty(),
            all_rows: pattern.all_rows,
            resume: pattern.resume.clone(),
            marks: vec![0; facts.marks],
            running: Batch::default(),
            last: Batch::default(),
            writer: Writer {
                port_cells: port.columns.len(),
                is_final: own.map(|column| pattern.finals.contains(&column)).collect(),
                rows: Batch::default(),
                position: 0,
            },
            facts,
        }
    }

    pub fn is_full(&self) -> bool {
        self.writer.rows.size() >= BATCH_BYTES
    }

    /// That of the next row.
    pub fn position(&mut self) -> &mut Position {
        &mut self.writer.position
    }

    pub fn take_rows(&mut self) -> Batch {
        std::mem::take(&mut self.writer.rows)
    }

    /// Returns the row at which the search is to resume.
    pub fn give(&mut self, found: &Match<'_>, states: &mut States) -> RowNumber {
        let end = found.start + found.labels.len() as RowNumber;
        self.go_over(found, states, false);
        if self.all_rows && end > found.start {
            self.go_over(found, states, true);
        } else if let Some(input) = found.history.row(end.max(found.start + 1) - 1) {
            let last = self.last.row_at(0);
            self.writer.push(found.time, input, last, last);
        }
        match &self.resume {
            Resume::PastLastRow => end,
            Resume::NextRow => found.start + 1,
            Resume::At(anchor) => {
                let tracker = self.facts.track(anchor);
                self.facts.locate(tracker, &self.marks).unwrap_or(end)
            }
        }
    }

    /// Takes the match's rows in turn. Either gives each, or leaves what is known at the end in `last`.
    fn go_over(&mut self, found: &Match<'_>, states: &mut States, gives_each: bool) {
        let (state, mut latest) = (states.alloc(), None);
        self.marks.fill(0);
        for (label, number) in found.labels.iter().zip(found.start..) {
            let row = found.history.row(number).expect("a match's rows are kept");
            latest = Some((number, label.variable));
            self.facts.take(&mut self.marks, number, label.variable);
            let progress = found.progress(&self.marks, latest);
            if self.has_aggregates {
                states.update_with(
                    state,
                    row,
                    self.facts.write(progress, [], &mut self.running),
                );
            }
            if gives_each && !label.is_excluded {
                let running = self
                    .facts
                    .write(progress, states.finish(state), &mut self.running);
                self.writer
                    .push(found.time, row, running, self.last.row_at(0));
            }
        }
        if !gives_each {
            (self.facts).write(
                found.progress(&self.marks, latest),
                states.finish(state),
                &mut self.last,
            );
        }
        states.free(state);
    }
}

impl Match<'_> {
    fn progress<'a>(
        &'a self,
        marks: &'a [u64],
        latest: Option<(RowNumber, usize)>,
    ) -> Progress<'a> {
        Progress {
            history: self.history,
            marks,
            latest,
            match_number: self.number,
        }
    }
}
