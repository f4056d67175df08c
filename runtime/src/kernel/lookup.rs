//! A loaded lookup, as kernels see it.

use crate::group::{Table, TableView};
use crate::row::Batch;

/// A group's state is the offsets in `rows` at which its rows start and end.
#[repr(C)]
pub struct LookupTable {
    pub view: TableView,
    pub rows: *const u8,
    _owned: (Table, Batch),
}

// SAFETY: the pointers lead into what it owns, and nothing writes through them.
unsafe impl Send for LookupTable {}
// SAFETY: as above.
unsafe impl Sync for LookupTable {}

impl LookupTable {
    pub(crate) fn new(mut table: Table, mut rows: Batch) -> Self {
        rows.pad();
        Self {
            view: table.view(),
            rows: rows.address(),
            _owned: (table, rows),
        }
    }
}
