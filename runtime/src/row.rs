//! Rows between pipelines: self-contained runs of bytes, with no pointers in them.
//!
//! A row is a [`Header`], a [`Cell`] per column, and then the text of its cells, which find it by
//! offset from the row's start. So one `memcpy` moves a row to another batch, a file or a machine.

use crate::value::{Cell, Value};

/// How many readable bytes follow any text that a kernel sees, so that a wide load is always safe.
pub const PADDING: usize = 64;

/// Orders rows by where they stood in the input.
pub type Position = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Header {
    /// The row's bytes in all.
    pub size: u32,
    /// 1, or -1 for a row that takes back an earlier one.
    pub weight: i32,
    /// Event time, or zero where there is no clock.
    pub time: i64,
    pub position: Position,
}

impl Header {
    pub const SIZE: usize = size_of::<Self>();

    /// The weight of an appended row that replaces one given earlier: a window that a late row changed.
    pub const CORRECTION: i32 = 2;

    pub fn new(time: i64, position: Position) -> Self {
        Self {
            size: 0,
            weight: 1,
            time,
            position,
        }
    }

    #[inline]
    fn write(self, row: &mut [u8]) {
        row[..4].copy_from_slice(&self.size.to_le_bytes());
        row[4..8].copy_from_slice(&self.weight.to_le_bytes());
        row[8..16].copy_from_slice(&self.time.to_le_bytes());
        row[16..24].copy_from_slice(&self.position.to_le_bytes());
    }
}

/// One row of a [`Batch`].
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// From the start of the row to the end of its batch.
    bytes: &'a [u8],
}

impl<'a> Row<'a> {
    #[inline]
    fn field<const N: usize>(self, at: usize) -> &'a [u8; N] {
        self.bytes[at..]
            .first_chunk()
            .expect("a row holds its header and its cells")
    }

    #[inline]
    pub fn header(self) -> Header {
        let head = Row {
            bytes: self.field::<{ Header::SIZE }>(0),
        };
        Header {
            size: u32::from_le_bytes(*head.field(0)),
            weight: i32::from_le_bytes(*head.field(4)),
            time: i64::from_le_bytes(*head.field(8)),
            position: u64::from_le_bytes(*head.field(16)),
        }
    }

    #[inline]
    pub fn cell(self, column: usize) -> Cell {
        Cell::from_bytes(self.field(Header::SIZE + column * Cell::SIZE))
    }

    /// The value in `column`, which the row must have.
    #[inline(always)]
    pub(crate) fn get(self, column: usize) -> Value<'a> {
        self.cell(column).decode(|offset, len| {
            // SAFETY: a cell's text was copied into its row whole, from a `str`.
            unsafe { str::from_utf8_unchecked(&self.bytes[offset as usize..][..len]) }
        })
    }

    /// The row that starts `offset` bytes after this one does, where one must.
    #[inline]
    pub(crate) fn later(self, offset: usize) -> Self {
        Self {
            bytes: &self.bytes[offset..],
        }
    }

    /// From an offset in the row to the end of the batch, for wide loads.
    #[inline]
    pub(crate) fn onward(self, offset: usize) -> &'a [u8] {
        &self.bytes[offset..]
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        &self.bytes[..self.header().size as usize]
    }
}

/// Rows of one shape, end to end.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    bytes: Vec<u8>,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The bytes in use, which is also the offset of the next row.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
    }

    #[inline]
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.rows_from(0)
    }

    /// The rows from the one at `offset` on.
    #[inline]
    pub(crate) fn rows_from(&self, offset: usize) -> impl Iterator<Item = Row<'_>> {
        let mut rest = &self.bytes[offset..];
        std::iter::from_fn(move || {
            let row = (!rest.is_empty()).then_some(Row { bytes: rest })?;
            rest = &rest[row.header().size as usize..];
            Some(row)
        })
    }

    /// The row that starts at `offset`, where one must.
    #[inline]
    pub(crate) fn row_at(&self, offset: usize) -> Row<'_> {
        Row {
            bytes: &self.bytes[offset..],
        }
    }

    /// Gives the rows the positions from `next` on, and moves that past them.
    pub(crate) fn renumber(&mut self, next: &mut Position) {
        let mut offset = 0;
        while offset < self.size() {
            let header = self.row_at(offset).header();
            Header {
                position: *next,
                ..header
            }
            .write(&mut self.bytes[offset..]);
            *next += 1;
            offset += header.size as usize;
        }
    }

    /// Moves on any position that is not after the one before it.
    pub(crate) fn tell_positions_apart(&mut self) {
        let (mut offset, mut least) = (0, 0);
        while offset < self.size() {
            let mut header = self.row_at(offset).header();
            if header.position < least {
                header.position = least;
                header.write(&mut self.bytes[offset..]);
            }
            (offset, least) = (offset + header.size as usize, header.position + 1);
        }
    }

    #[inline]
    pub fn push_values<'a, I>(&mut self, header: Header, values: I)
    where
        I: IntoIterator<Item = Value<'a>, IntoIter: ExactSizeIterator>,
    {
        let values = values.into_iter();
        let mut row = self.build(values.len());
        values
            .enumerate()
            .for_each(|(column, value)| row.set(column, value));
        row.finish(header);
    }

    /// The bytes allocated.
    pub(crate) fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    /// Makes room for `size` more bytes, and padding behind them.
    pub(crate) fn reserve(&mut self, size: usize) {
        self.bytes.reserve(size + PADDING);
    }

    /// Makes the rows safe for a kernel to read.
    pub(crate) fn pad(&mut self) {
        self.reserve(0);
    }

    pub(crate) fn address(&self) -> *const u8 {
        self.bytes.as_ptr()
    }

    /// Where a kernel may append rows, and the address that they must end before.
    pub(crate) fn spare(&mut self) -> (*mut u8, *const u8) {
        let spare = self.bytes.spare_capacity_mut();
        let (start, room) = (
            spare.as_mut_ptr().cast::<u8>(),
            spare.len().saturating_sub(PADDING),
        );
        (start, start.wrapping_add(room))
    }

    /// # Safety
    /// Whole rows have been written from the start of [`Self::spare`] up to `end`.
    pub(crate) unsafe fn written_until(&mut self, end: *const u8) {
        // SAFETY: the caller's promise.
        unsafe { self.bytes.set_len(end as usize - self.address() as usize) }
    }

    #[inline]
    pub fn push(&mut self, row: Row<'_>) {
        self.bytes.extend_from_slice(row.bytes());
    }

    /// Copies a row under another header.
    #[inline]
    pub(crate) fn push_as(&mut self, header: Header, row: Row<'_>) {
        let (start, size) = (self.size(), row.header().size);
        self.push(row);
        Header { size, ..header }.write(&mut self.bytes[start..]);
    }

    /// The same, with `more` in the cells behind the row's first `width`.
    #[inline]
    pub(crate) fn push_extended(
        &mut self,
        header: Header,
        row: Row<'_>,
        width: usize,
        more: &[Value<'_>],
    ) {
        let mut row = self.build_on(row, width, more.len());
        (width..)
            .zip(more)
            .for_each(|(column, &value)| row.set(column, value));
        row.finish(header);
    }

    /// Starts a row that has the first `width` cells of `row`, and then `more` NULLs.
    #[inline]
    pub(crate) fn build_on(&mut self, row: Row<'_>, width: usize, more: usize) -> RowBuilder<'_> {
        let (start, shift) = (self.size(), more * Cell::SIZE);
        let (cells, text) = row.bytes().split_at(Header::SIZE + width * Cell::SIZE);
        self.bytes.extend_from_slice(cells);
        for bytes in self.bytes[start + Header::SIZE..].as_chunks_mut().0 {
            let mut cell = Cell::from_bytes(bytes);
            if cell.is_span() {
                cell.bits += shift as u64;
                *bytes = cell.to_bytes();
            }
        }
        self.bytes.resize(self.size() + shift, 0);
        self.bytes.extend_from_slice(text);
        RowBuilder {
            bytes: &mut self.bytes,
            start,
            columns: width + more,
        }
    }

    /// Copies the `picked` cells of a row, and then `more`, whose spans lie in `texts`.
    #[inline]
    pub(crate) fn push_picked(
        &mut self,
        row: Row<'_>,
        picked: &[usize],
        more: &[Cell],
        texts: &str,
    ) {
        let (start, fixed) = (
            self.size(),
            Header::SIZE + (picked.len() + more.len()) * Cell::SIZE,
        );
        self.bytes.resize(start + fixed, 0);
        let mut at = start + Header::SIZE;
        let mut put = |mut cell: Cell, texts: &[u8]| {
            if cell.is_span() {
                let offset = std::mem::replace(&mut cell.bits, (self.size() - start) as u64);
                self.bytes
                    .extend_from_slice(&texts[offset as usize..][..cell.extra as usize]);
            }
            self.bytes[at..at + Cell::SIZE].copy_from_slice(&cell.to_bytes());
            at += Cell::SIZE;
        };
        picked
            .iter()
            .for_each(|&column| put(row.cell(column), row.bytes));
        more.iter().for_each(|&cell| put(cell, texts.as_bytes()));
        let size = (self.size() - start) as u32;
        Header {
            size,
            ..row.header()
        }
        .write(&mut self.bytes[start..]);
    }

    /// Drops the rows before the one at `offset`.
    pub(crate) fn drop_front(&mut self, offset: usize) {
        self.bytes.drain(..offset);
    }

    /// Drops the rows from the one at `offset` on.
    pub(crate) fn truncate(&mut self, offset: usize) {
        self.bytes.truncate(offset);
    }

    /// Starts a row of `columns` NULLs. It is part of the batch only once it is finished.
    #[inline]
    pub fn build(&mut self, columns: usize) -> RowBuilder<'_> {
        let start = self.bytes.len();
        self.bytes
            .resize(start + Header::SIZE + columns * Cell::SIZE, 0);
        RowBuilder {
            bytes: &mut self.bytes,
            start,
            columns,
        }
    }
}

/// A row whose columns can be set in any order, and set again.
pub struct RowBuilder<'a> {
    bytes: &'a mut Vec<u8>,
    /// Where the row starts, and where the batch ends if the row is dropped.
    start: usize,
    columns: usize,
}

impl RowBuilder<'_> {
    #[inline]
    pub fn set(&mut self, column: usize, value: Value<'_>) {
        let cell = Cell::encode(value, |text| {
            let offset = self.bytes.len() - self.start;
            self.bytes.extend_from_slice(text.as_bytes());
            offset as u64
        });
        self.put(column, cell);
    }

    /// The same from a cell of another row.
    #[inline]
    pub(crate) fn copy_cell(&mut self, column: usize, row: Row<'_>, from: usize) {
        let mut cell = row.cell(from);
        if cell.is_span() {
            let text = &row.bytes[cell.bits as usize..][..cell.extra as usize];
            cell.bits = (self.bytes.len() - self.start) as u64;
            self.bytes.extend_from_slice(text);
        }
        self.put(column, cell);
    }

    #[inline]
    fn put(&mut self, column: usize, cell: Cell) {
        assert!(column < self.columns);
        let at = self.start + Header::SIZE + column * Cell::SIZE;
        self.bytes[at..at + Cell::SIZE].copy_from_slice(&cell.to_bytes());
    }

    #[inline]
    pub fn finish(mut self, header: Header) {
        let size = (self.bytes.len() - self.start) as u32;
        Header { size, ..header }.write(&mut self.bytes[self.start..]);
        self.start = self.bytes.len();
    }
}

impl Drop for RowBuilder<'_> {
    #[inline]
    fn drop(&mut self) {
        self.bytes.truncate(self.start);
    }
}
