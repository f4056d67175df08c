//! Rows on their way into a table.

use crate::Value;
use crate::server::cells::{self, ABSENT_CELL};

#[derive(Clone, Default)]
pub struct Batch {
    cells: Vec<u8>,
    /// Where each row's cells end, and whether it deletes its key.
    ends: Vec<(usize, bool)>,
    /// Some row has a field that is NULL or absent.
    has_gaps: bool,
}

impl Batch {
    /// Takes a value for each of the table's columns, or `None` to keep the one that is there.
    #[inline]
    pub fn push<'a>(&mut self, fields: impl IntoIterator<Item = Option<Value<'a>>>, deletes: bool) {
        for field in fields {
            self.has_gaps |= field.is_none_or(|value| value.is_null());
            match field {
                Some(value) => cells::put(value, &mut self.cells),
                None => self.cells.extend_from_slice(ABSENT_CELL),
            }
        }
        self.ends.push((self.cells.len(), deletes));
    }

    pub fn append(&mut self, more: Self) {
        let start = self.cells.len();
        self.cells.extend(more.cells);
        self.ends.extend(
            more.ends
                .into_iter()
                .map(|(end, deletes)| (start + end, deletes)),
        );
        self.has_gaps |= more.has_gaps;
    }

    /// The rows but those at `places`, which are in order.
    pub fn without(&self, places: &[usize]) -> Self {
        let mut kept = Self {
            has_gaps: self.has_gaps,
            ..Self::default()
        };
        for (index, (row, deletes)) in self.rows().enumerate() {
            if places.binary_search(&index).is_err() {
                kept.cells.extend_from_slice(row);
                kept.ends.push((kept.cells.len(), deletes));
            }
        }
        kept
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn size(&self) -> usize {
        self.cells.len()
    }

    pub fn has_gaps(&self) -> bool {
        self.has_gaps
    }

    pub fn deletes(&self) -> impl Iterator<Item = bool> {
        self.ends.iter().map(|end| end.1)
    }

    /// Each row's cells, and whether it deletes its key.
    pub fn rows(&self) -> impl Iterator<Item = (&[u8], bool)> {
        let mut start = 0;
        (self.ends.iter()).map(move |&(end, deletes)| {
            (
                &self.cells[std::mem::replace(&mut start, end)..end],
                deletes,
            )
        })
    }
}
