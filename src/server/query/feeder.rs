//! Pushes a table's rows into a session, and tells it the time.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Budget, Compiled};
use crate::hosted::{Feed, MOST_ROWS, Table};
use crate::server::cells;
use crate::server::refusal::Refusal;
use crate::server::store::{Record, Snapshot};
use crate::{Consumers, Interval, Reject, Session, Sink, Value};

/// Pushes grow for as long as each is quicker than this. Limits are checked between them.
const SLICE: Duration = Duration::from_millis(10);
/// How far a stream's watermark stays behind, unless it declares a lateness.
const LATENESS: i64 = 2 * Interval::SECOND;
/// Where events are older than this when they come, a pause is no news until it is as long.
const REPLAY: i64 = Interval::MINUTE;

/// How far the events of a stream have come, by the rules of live input.
#[derive(Clone, Copy)]
pub struct Timing {
    column: Option<usize>,
    margin: i64,
    /// The latest event time, and when its row came.
    newest: Option<(i64, i64)>,
}

impl Timing {
    pub fn of(table: &Table) -> Self {
        Self {
            column: table.time,
            margin: if table.lateness.is_some() {
                0
            } else {
                LATENESS
            },
            newest: None,
        }
    }

    fn note(&mut self, row: &[Value<'_>], arrival: i64) {
        let time = match self.column.and_then(|at| row.get(at)) {
            Some(&Value::Timestamp(time)) => time,
            _ => arrival,
        };
        self.newest = self.newest.max(Some((time, arrival)));
    }

    /// It never passes the wall clock, so a row from the future closes nothing.
    fn watermark(&self, now: i64) -> Option<i64> {
        if self.column.is_none() {
            return Some(now);
        }
        let (newest, arrival) = self.newest?;
        let patience = if arrival.saturating_sub(newest) > REPLAY {
            REPLAY
        } else {
            0
        };
        let silence = (now - arrival - patience).max(0);
        Some(
            newest
                .saturating_add(silence)
                .min(now)
                .saturating_sub(self.margin),
        )
    }
}

/// A row that comes or goes, and when.
pub type Change<'a> = (&'a Record, i64, bool);

pub struct Feeder<'a> {
    pub session: Session<'a>,
    pub feeds: Vec<Feed>,
    /// By feed.
    timings: Vec<Timing>,
    rows_at_a_time: Vec<usize>,
    /// The number and the time of the last transaction.
    transaction: (i64, i64),
    pub rejects: Rejects,
    pub budget: Budget,
    /// When the work began that the budget is for.
    pub began: Instant,
}

/// How many rows a session could not use, and why not the first.
#[derive(Clone, Default)]
pub struct Rejects(Arc<Mutex<Option<(usize, String)>>>);

impl Rejects {
    fn note(&self, reject: &Reject) {
        let mut noted = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !reject.kept {
            noted.get_or_insert_with(|| (0, reject.reason.clone())).0 += 1;
        }
    }

    pub fn take(&self) -> Option<(usize, String)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// A result that lacks a row would be wrong in silence.
    pub fn check(&self) -> Result<(), Refusal> {
        match self.take() {
            Some((_, reason)) => Err(Refusal::wrong(format!(
                "a row cannot be computed: {reason}"
            ))),
            None => Ok(()),
        }
    }
}

impl<'a> Feeder<'a> {
    pub fn start(query: &Compiled, sink: Sink<'a>, budget: Budget) -> Result<Self, Refusal> {
        let (rejects, began) = (Rejects::default(), Instant::now());
        let noted = rejects.clone();
        let consumers = Consumers::from(sink).on_reject(move |reject| noted.note(reject));
        Ok(Self {
            session: query.code.start(consumers)?,
            feeds: query.shape.feeds.clone(),
            timings: query.timings.clone(),
            rows_at_a_time: vec![1; query.timings.len()],
            transaction: (0, 0),
            rejects,
            budget,
            began,
        })
    }

    /// Whether the lookups that a feed's rows will meet are loaded.
    pub fn is_ready(&mut self, feed: usize) -> bool {
        self.session
            .push_rows(&self.feeds[feed].source, &[])
            .is_ok()
    }

    /// Pushes all that the session will ever get.
    pub fn load_all(&mut self, snapshot: &Snapshot) -> Result<(), Refusal> {
        let mut waiting = Vec::from_iter(0..self.feeds.len());
        while !waiting.is_empty() {
            // A lookup goes before the rows that meet it. If none is ready, the push says why.
            let feed = waiting.remove(
                waiting
                    .iter()
                    .position(|&it| self.is_ready(it))
                    .unwrap_or(0),
            );
            self.load(feed, snapshot, true)?;
            self.advance(feed, snapshot.time)?;
            self.session.end(&self.feeds[feed].source)?;
        }
        Ok(())
    }

    /// Pushes the rows of a snapshot. With `is_timed`, each came when it last changed, and
    /// otherwise all have always been there.
    pub fn load(
        &mut self,
        feed: usize,
        snapshot: &Snapshot,
        is_timed: bool,
    ) -> Result<(), Refusal> {
        let Feed {
            table, is_signed, ..
        } = self.feeds[feed];
        let rows = snapshot.tables[table].iter();
        if !(is_timed && is_signed) {
            return self.push(feed, rows.map(|record| (record, 0, false)));
        }
        let mut rows: Vec<_> = rows.map(|record| (record, record.time(), false)).collect();
        rows.sort_by_key(|change| change.1);
        self.push(feed, rows.into_iter())
    }

    pub fn push<'r>(
        &mut self,
        feed: usize,
        changes: impl Iterator<Item = Change<'r>>,
    ) -> Result<(), Refusal> {
        let is_signed = self.feeds[feed].is_signed;
        let (mut values, mut rows) = (Vec::new(), 0);
        for (record, time, is_removal) in changes.filter(|change| is_signed || !change.2) {
            if rows >= self.rows_at_a_time[feed] && !ends_update(&values, record) {
                if self.flush(feed, &values, true)? {
                    return Ok(());
                }
                values.clear();
                rows = 0;
            }
            if time != self.transaction.1 {
                self.transaction = (self.transaction.0 + 1, time);
            }
            let start = values.len();
            values.extend(cells::values(record.cells()));
            if !is_signed {
                self.timings[feed].note(&values[start..], record.time());
            }
            values.extend([
                Value::Integer(record.number()),
                Value::Timestamp(record.time()),
                Value::Timestamp(time),
                Value::Integer(2 * self.transaction.0 + i64::from(is_removal)),
            ]);
            rows += 1;
        }
        if rows > 0 {
            self.flush(feed, &values, false)?;
        }
        Ok(())
    }

    /// Returns whether the result is complete.
    fn flush(&mut self, feed: usize, values: &[Value<'_>], is_full: bool) -> Result<bool, Refusal> {
        let began = Instant::now();
        self.session.push_rows(&self.feeds[feed].source, values)?;
        let rows = &mut self.rows_at_a_time[feed];
        match began.elapsed() < SLICE {
            true if is_full => *rows = (*rows * 2).min(MOST_ROWS - 1),
            true => {}
            false => *rows = rows.div_ceil(2),
        }
        self.budget.check_time(self.began)?;
        Ok(self.session.is_done())
    }

    pub fn advance(&mut self, feed: usize, now: i64) -> Result<(), Refusal> {
        let Feed {
            source, is_signed, ..
        } = &self.feeds[feed];
        match is_signed
            .then_some(now)
            .or_else(|| self.timings[feed].watermark(now))
        {
            Some(time) => Ok(self.session.advance_source(source, time)?),
            None => Ok(()),
        }
    }
}

/// Whether the last row of `values` has the number of `record`, and so is what that replaces.
fn ends_update(values: &[Value<'_>], record: &Record) -> bool {
    matches!(values.last_chunk(), Some(&[Value::Integer(number), _, _, Value::Integer(step)])
        if step % 2 == 1 && number == record.number())
}
