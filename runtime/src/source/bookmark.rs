//! How far into one file or stream the blocks that have been given so far reach.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

/// Every block of the file holds a clone, so the blocks of several files can take turns.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Place", into = "Place")]
pub struct Bookmark(Arc<Mutex<Place>>);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Place {
    /// The lines that have been committed, and those before the first record.
    lines: u64,
    /// The start of a record that the last block cut.
    #[serde(with = "serde_bytes")]
    pub carry: Vec<u8>,
    /// The rest of an overlong line is being dropped.
    pub is_dropping: bool,
    /// The length that `carry` must reach before it is worth framing again.
    #[serde(skip)]
    pub retry_at: usize,
}

impl Bookmark {
    pub(super) fn after(lines: u64) -> Self {
        Self::from(Place {
            lines,
            ..Place::default()
        })
    }

    /// One that starts at the same place, and moves by itself.
    pub(super) fn fork(&self) -> Self {
        Self::from(Place::from(self.clone()))
    }

    pub(super) fn place(&self) -> MutexGuard<'_, Place> {
        self.0.lock()
    }

    /// Moves past so many lines, and returns how many came before them.
    pub fn pass_lines(&self, lines: u64) -> u64 {
        let mut place = self.place();
        let after = place.lines.saturating_add(lines);
        std::mem::replace(&mut place.lines, after)
    }
}

impl From<Place> for Bookmark {
    fn from(place: Place) -> Self {
        Self(Arc::new(Mutex::new(place)))
    }
}

impl From<Bookmark> for Place {
    fn from(bookmark: Bookmark) -> Self {
        bookmark.place().clone()
    }
}
