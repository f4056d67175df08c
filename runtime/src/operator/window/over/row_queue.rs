//! Rows that leave in the order they came, each with a tag.

use std::collections::VecDeque;

use weir_ir::Kinds;

use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::row::{Batch, Row};

/// Its rows are always padded, so a kernel can read them.
pub struct RowQueue<T> {
    rows: Batch,
    /// Each row's offset, counted as if no bytes had ever been dropped.
    items: VecDeque<(T, usize)>,
    dropped: usize,
}

impl<T: Copy> RowQueue<T> {
    pub fn new() -> Self {
        Self {
            rows: Batch::default(),
            items: VecDeque::new(),
            dropped: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Adds the one row that `write` appends.
    #[inline]
    pub fn push(&mut self, tag: T, write: impl FnOnce(&mut Batch)) {
        self.items.push_back((tag, self.dropped + self.rows.size()));
        write(&mut self.rows);
        self.rows.pad();
    }

    /// From the oldest.
    #[inline]
    pub fn get(&self, index: usize) -> Option<(T, Row<'_>)> {
        let &(tag, offset) = self.items.get(index)?;
        Some((tag, self.rows.row_at(offset - self.dropped)))
    }

    /// Drops the oldest rows for as long as their tags are `spent`.
    #[inline]
    pub fn drop_while(&mut self, mut spent: impl FnMut(T) -> bool) {
        while self.items.pop_front_if(|item| spent(item.0)).is_some() {}
        let size = self.rows.size();
        let unused = self
            .items
            .front()
            .map_or(size, |item| item.1 - self.dropped);
        if unused > size / 2 {
            self.rows.drop_front(unused);
            self.dropped += unused;
        }
    }

    pub fn bytes(&self) -> usize {
        self.rows.capacity() + self.items.capacity() * size_of::<(T, usize)>()
    }

    pub fn save(
        &self,
        cells: &[Kinds],
        to: &mut Writer<'_>,
        write_tag: impl Fn(T, &mut Writer<'_>),
    ) {
        to.list(
            (0..).map_while(|index| self.get(index)),
            |to, (tag, row)| {
                write_tag(tag, to);
                to.row(row, cells);
            },
        );
    }

    pub fn load(
        cells: &[Kinds],
        from: &mut Reader<'_>,
        read_tag: impl Fn(&mut Reader<'_>) -> Result<T>,
    ) -> Result<Self> {
        let mut queue = Self::new();
        while from.flag()? {
            queue.items.push_back((read_tag(from)?, queue.rows.size()));
            from.row_into(cells, &mut queue.rows)?;
        }
        Ok(queue)
    }
}
