//! A host's columns, as a kernel reads them in place.

use weir_ir::Kind;

/// What a kernel is compiled to expect of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColumnShape {
    /// Booleans are bytes, text is 32-bit offsets, and the other kinds are words.
    pub kind: Kind,
    pub has_nulls: bool,
}

/// Where a column is. Row `n` of text is from offset `n` to offset `n + 1`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ColumnView {
    pub values: usize,
    /// The address that offsets count from.
    pub text: usize,
    /// A byte for each row, which is 1 for NULL.
    pub nulls: usize,
}
