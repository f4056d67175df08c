//! The table that a result's changes have left.

use std::cmp::Ordering;
use std::collections::HashMap;

use weir_runtime::value::order;

use super::line::Line;
use crate::run::Fact;
use crate::{Change, Output, Ranking, Row};

pub struct Changes {
    rows: HashMap<String, Entry>,
    order: Vec<Ranking>,
    added: u64,
}

struct Entry {
    /// How many rows were added before it. This breaks ties.
    seniority: u64,
    values: Vec<Fact>,
}

impl Changes {
    /// `_op` and `_time`, which are no part of the table.
    pub const LEADING_COLUMNS: usize = 2;

    pub fn new(output: &Output) -> Self {
        let shifted = |term: &Ranking| {
            let column = term.column.checked_sub(Self::LEADING_COLUMNS)?;
            Some(Ranking { column, ..*term })
        };
        Self {
            rows: HashMap::new(),
            order: output.order().iter().map_while(shifted).collect(),
            added: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn apply(&mut self, row: Row<'_>) {
        let key = row.key().unwrap_or_default();
        if row.change() == Change::Remove {
            self.rows.remove(&key);
            return;
        }
        let entry = self.rows.entry(key).or_insert_with(|| {
            self.added += 1;
            Entry {
                seniority: self.added,
                values: Vec::new(),
            }
        });
        entry.values.clear();
        let values = row.values().skip(Self::LEADING_COLUMNS);
        entry.values.extend(values.map(Fact::new));
    }

    /// At most `count` rows, from the top.
    pub fn first(&self, count: usize) -> Vec<Line> {
        let mut entries: Vec<_> = self.rows.values().collect();
        if count < entries.len() {
            entries.select_nth_unstable_by(count, |a, b| self.compare(a, b));
            entries.truncate(count);
        }
        entries.sort_unstable_by(|a, b| self.compare(a, b));
        let line = |entry: &Entry| Line::new(entry.values.iter().map(Fact::value));
        entries.into_iter().map(line).collect()
    }

    fn compare(&self, a: &Entry, b: &Entry) -> Ordering {
        let by = |term: &Ranking| {
            let [a, b] = [a, b].map(|entry| entry.values[term.column].value());
            let is_reversed = match a.is_null() || b.is_null() {
                true => term.nulls_first,
                false => term.descending,
            };
            if is_reversed {
                order(b, a)
            } else {
                order(a, b)
            }
        };
        let mut orderings = self.order.iter().map(by);
        (orderings.find(|it| it.is_ne())).unwrap_or_else(|| a.seniority.cmp(&b.seniority))
    }
}
