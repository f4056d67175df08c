//! Puts each transaction in the one form that rules have to know.

use std::ops::Range;

use super::row_index::RowIndex;
use crate::operator::row_store::RowStore;
use crate::row::{Batch, Row};

/// Removals of rows that were there before it, and then additions of rows that are there after it.
#[derive(Clone, Copy)]
pub struct Transaction<'a> {
    /// The offsets count from here.
    first: Row<'a>,
    first_addition: usize,
    end: usize,
}

impl<'a> Transaction<'a> {
    #[inline]
    pub fn removals(self) -> impl Iterator<Item = Row<'a>> {
        rows_in(self.first, 0..self.first_addition)
    }

    #[inline]
    pub fn additions(self) -> impl Iterator<Item = Row<'a>> {
        rows_in(self.first, self.first_addition..self.end)
    }
}

#[inline]
fn rows_in(first: Row<'_>, mut offsets: Range<usize>) -> impl Iterator<Item = Row<'_>> {
    std::iter::from_fn(move || {
        let row = (!offsets.is_empty()).then(|| first.later(offsets.start))?;
        offsets.start += row.bytes().len();
        Some(row)
    })
}

/// Reduces rows to their net effect.
pub struct Netter {
    /// The last transaction that had to be rewritten.
    rewritten: Batch,
    /// Its additions, each with whether it has been taken back again.
    added: RowStore<bool>,
    index: RowIndex,
}

impl Netter {
    pub fn new(width: usize) -> Self {
        Self {
            rewritten: Batch::default(),
            added: RowStore::default(),
            index: RowIndex::new(0..width),
        }
    }

    /// The transaction of `rows`, which lie end to end from `first`, and how many they are.
    #[inline]
    pub fn net<'a>(
        &'a mut self,
        first: Row<'a>,
        rows: impl Iterator<Item = Row<'a>>,
    ) -> (Transaction<'a>, usize) {
        let (mut first_addition, mut end, mut count, mut is_in_form) = (0, 0, 0, true);
        for header in rows.map(Row::header) {
            if header.weight < 0 {
                is_in_form &= first_addition == end;
                first_addition += header.size as usize;
            }
            (end, count) = (end + header.size as usize, count + 1);
        }
        if !is_in_form {
            return (self.rewrite(rows_in(first, 0..end)), count);
        }
        (
            Transaction {
                first,
                first_addition,
                end,
            },
            count,
        )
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
            first: self.rewritten.row_at(0),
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
        let mut netter = Netter::new(1);
        let net = |letters: &str| {
            let mut rows = Batch::default();
            for letter in letters.chars() {
                let weight = if letter.is_uppercase() { -1 } else { 1 };
                let header = Header {
                    weight,
                    ..Header::new(0, 0)
                };
                rows.push_values(header, [Value::Text(&letter.to_lowercase().to_string())]);
            }
            let (transaction, _) = netter.net(rows.row_at(0), rows.rows());
            let removals = transaction
                .removals()
                .map(|row| row.get(0).to_string().to_uppercase());
            let additions = transaction.additions().map(|row| row.get(0).to_string());
            String::from_iter(removals.chain(additions))
        };
        assert_eq!(
            Vec::from_iter(given.split(' ').map(net)).join(" "),
            expected
        );
    }

    #[test]
    fn removals_come_first_and_passing_rows_go() {
        check("a Ab B", "a Ab B");
        check("bA c", "Ab c");
        check("aAb AaA", "b A");
        check("aabAC xX a", "Cab  a");
    }
}
