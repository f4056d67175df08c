//! Cuts a batch into transactions, each in the one form that rules have to know.

use std::ops::Range;

use super::row_index::RowIndex;
use crate::operator::row_store::RowStore;
use crate::row::{Batch, Row};

/// Removals of rows that were there before it, and then additions of rows that are there after it.
#[derive(Clone, Copy)]
pub struct Transaction<'a> {
    rows: &'a Batch,
    start: usize,
    first_addition: usize,
    end: usize,
}

impl<'a> Transaction<'a> {
    #[inline]
    pub fn removals(self) -> impl Iterator<Item = Row<'a>> {
        rows_in(self.rows, self.start..self.first_addition)
    }

    #[inline]
    pub fn additions(self) -> impl Iterator<Item = Row<'a>> {
        rows_in(self.rows, self.first_addition..self.end)
    }
}

#[inline]
fn rows_in(rows: &Batch, mut offsets: Range<usize>) -> impl Iterator<Item = Row<'_>> {
    std::iter::from_fn(move || {
        let row = (!offsets.is_empty()).then(|| rows.row_at(offsets.start))?;
        offsets.start += row.bytes().len();
        Some(row)
    })
}

pub struct Cutter {
    /// The last transaction that had to be rewritten.
    rewritten: Batch,
    /// Its additions, each with whether it has been taken back again.
    added: RowStore<bool>,
    index: RowIndex,
}

impl Cutter {
    pub fn new(width: usize) -> Self {
        Self {
            rewritten: Batch::default(),
            added: RowStore::default(),
            index: RowIndex::new(0..width),
        }
    }

    /// The transaction that starts at `offset`, which is moved past it.
    #[inline]
    pub fn cut<'a>(&'a mut self, rows: &'a Batch, offset: &mut usize) -> Transaction<'a> {
        let start = *offset;
        let position = rows.row_at(start).header().position;
        let (mut first_addition, mut is_in_form) = (start, true);
        let headers = rows_in(rows, start..rows.size()).map(Row::header);
        for header in headers.take_while(|header| header.position == position) {
            if header.weight < 0 {
                is_in_form &= first_addition == *offset;
                first_addition += header.size as usize;
            }
            *offset += header.size as usize;
        }
        if !is_in_form {
            return self.rewrite(rows_in(rows, start..*offset));
        }
        Transaction {
            rows,
            start,
            first_addition,
            end: *offset,
        }
    }

    /// Puts the removals first, and drops each row that came and went.
    fn rewrite<'a>(&mut self, rows: impl Iterator<Item = Row<'a>>) -> Transaction<'_> {
        self.rewritten.clear();
        let mut additions = Vec::new();
        for row in rows {
            if row.header().weight > 0 {
                let id = self.added.insert(row, false);
                self.index.insert(&self.added, id);
                additions.push(id);
            } else if let Some(id) = self.index.take(&self.added, row) {
                self.added[id] = true;
            } else {
                self.rewritten.push(row);
            }
        }
        let first_addition = self.rewritten.size();
        for id in additions {
            if !self.added[id] {
                self.rewritten.push(self.added.row(id));
                self.index.remove(&self.added, id);
            }
            self.added.remove(id);
        }
        self.rewritten.pad();
        Transaction {
            rows: &self.rewritten,
            start: 0,
            first_addition,
            end: self.rewritten.size(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::row::Header;
    use crate::value::Value;

    /// Each character is a row, and a capital takes it back. Spaces end transactions.
    fn check(given: &str, expected: &str) {
        let mut rows = Batch::default();
        for (position, transaction) in (0..).zip(given.split(' ')) {
            for letter in transaction.chars() {
                let weight = if letter.is_uppercase() { -1 } else { 1 };
                let header = Header {
                    weight,
                    ..Header::new(0, position)
                };
                rows.push_values(header, [Value::Text(&letter.to_lowercase().to_string())]);
            }
        }
        let (mut cutter, mut offset, mut got) = (Cutter::new(1), 0, Vec::new());
        while offset < rows.size() {
            let transaction = cutter.cut(&rows, &mut offset);
            let removals = transaction
                .removals()
                .map(|row| row.get(0).to_string().to_uppercase());
            let additions = transaction.additions().map(|row| row.get(0).to_string());
            got.push(String::from_iter(removals.chain(additions)));
        }
        assert_eq!(got.join(" "), expected);
    }

    #[test]
    fn removals_come_first_and_passing_rows_go() {
        check("a Ab B", "a Ab B");
        check("bA c", "Ab c");
        check("aAb AaA", "b A");
        check("aabAC xX a", "Cab  a");
    }
}
