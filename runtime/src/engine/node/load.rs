//! What a parcel holds.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use weir_ir::Kinds;

use crate::checkpoint::codec::{Reader, Writer};
use crate::engine::commit::Read;
use crate::engine::scan::Tally;
use crate::kernel::Rejection;
use crate::row::{Batch, Position, Row};
use crate::{Reject, RejectedRecord, Result};

/// What a load costs besides its rows.
const OVERHEAD: usize = 256;

/// A *lane* is one of the pipelines that share a channel, by its place among them.
#[derive(Default, Serialize, Deserialize)]
pub struct Load {
    /// By lane.
    pub cargo: Vec<(usize, Cargo)>,
    /// The lanes that the sender has ended, each with the last watermark before that.
    pub stops: Vec<(usize, i64)>,
    pub trail: Option<Box<Trail>>,
    /// Those of rows that a spread operator made.
    pub rejects: Vec<Reject>,
}

#[derive(Serialize, Deserialize)]
pub enum Cargo {
    Groups(ByteBuf),
    Packed(ByteBuf),
    /// Rows that stay on their node.
    #[serde(skip)]
    Rows(Batch),
}

/// All that node 0 needs to commit a block that any node has scanned.
#[derive(Serialize, Deserialize)]
pub struct Trail {
    /// Absent once it has crossed to another node.
    #[serde(skip)]
    pub read: Option<Read>,
    pub bytes: u64,
    pub tally: Tally,
    /// Which of the files that were dealt out it is of and, if it starts a piece, the lines skipped.
    pub file: Option<(usize, Option<u64>)>,
    /// By lane: the two latest times that the sender has seen.
    pub newest: Vec<[i64; 2]>,
    pub rejections: Vec<Rejection>,
    /// The records that have been rejected or may yet be, in order.
    pub records: Vec<(Position, RejectedRecord)>,
    /// What is wrong before the block's records, and after them.
    pub overlong: Option<Reject>,
    pub damage: Option<Reject>,
}

impl Load {
    pub fn is_empty(&self) -> bool {
        let has_news = self.trail.is_some() || !self.stops.is_empty();
        self.cargo.is_empty() && self.rejects.is_empty() && !has_news
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let cargo = self.cargo.iter().map(|(_, cargo)| cargo.bytes());
        let records = self.trail.iter().flat_map(|trail| &trail.records);
        let records = records.map(|(_, record)| OVERHEAD + record.text.len());
        OVERHEAD * (1 + self.rejects.len()) + cargo.chain(records).sum::<usize>()
    }
}

impl Cargo {
    /// No rows yet, for a node that is this one or another.
    pub fn new(is_own: bool) -> Self {
        match is_own {
            true => Self::Rows(Batch::default()),
            false => Self::Packed(ByteBuf::new()),
        }
    }

    pub fn of_rows(rows: Batch, cells: &[Kinds], is_own: bool) -> Self {
        match is_own {
            true => Self::Rows(rows),
            false => Self::packed(&rows, cells),
        }
    }

    pub fn packed(rows: &Batch, cells: &[Kinds]) -> Self {
        let mut cargo = Self::new(false);
        rows.rows().for_each(|row| cargo.push(row, cells));
        cargo
    }

    #[inline]
    pub fn push(&mut self, row: Row<'_>, cells: &[Kinds]) {
        match self {
            Self::Rows(rows) => rows.push(row),
            Self::Packed(bytes) | Self::Groups(bytes) => Writer::new(bytes).row(row, cells),
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Rows(rows) => rows.size(),
            Self::Packed(bytes) | Self::Groups(bytes) => bytes.len(),
        }
    }

    /// What another node has packed is checked, so that no kernel can be led astray.
    pub fn into_rows(self, cells: &[Kinds]) -> Result<Batch> {
        match self {
            Self::Rows(rows) => Ok(rows),
            Self::Packed(bytes) | Self::Groups(bytes) => {
                let (mut from, mut rows) = (Reader::new(&bytes), Batch::default());
                rows.reserve(2 * bytes.len());
                while !from.is_empty() {
                    from.row_into(cells, &mut rows)?;
                }
                Ok(rows)
            }
        }
    }
}
