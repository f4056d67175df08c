//! Turns the rejections of one step into rejects that name their lines.

use crate::kernel::Rejection;
use crate::row::{Batch, Position};
use crate::source::{Block, Chunk, LONGEST_RECORD};
use crate::value::Value;
use crate::value::json::Node;
use crate::{Reject, RejectedRecord};

#[derive(Default)]
pub struct Rejections {
    pub pending: Vec<Rejection>,
    /// The rows past this position have made no difference to the result.
    pub cutoff: Option<Position>,
}

impl Rejections {
    /// Reports each row that has late keys in the cell `spread`, for a format that cannot print them.
    pub fn note_late_keys(&mut self, rows: &Batch, spread: usize) {
        for row in rows.rows() {
            let Value::Json(object) = row.get(spread) else {
                continue;
            };
            let mut names = Vec::new();
            Node(object).each_member(|name, _| names.push(format!("{name:?}")));
            let reason = format!(
                "the header has no column for {}; name it in the query, or print JSON",
                names.join(", ")
            );
            self.pending.push(Rejection {
                position: row.header().position,
                reason,
                kept: true,
            });
        }
    }

    /// One reject for each row, in order, with the record that `locate` finds at its position.
    pub fn take(
        &mut self,
        mut locate: impl FnMut(Position) -> Option<RejectedRecord>,
    ) -> Vec<Reject> {
        let cutoff = self.cutoff.take().unwrap_or(Position::MAX);
        self.pending
            .retain(|rejection| rejection.position <= cutoff);
        self.pending
            .sort_by_key(|rejection| (rejection.position, rejection.kept));
        self.pending.dedup_by_key(|rejection| rejection.position);
        let reject = |rejection: Rejection| Reject {
            record: locate(rejection.position),
            reason: rejection.reason,
            kept: rejection.kept,
        };
        self.pending.drain(..).map(reject).collect()
    }
}

/// Finds `chunk`'s records by rising positions. They have their lines, counted from after `lines`,
/// and the text that `record_at` finds at their offsets and lines.
pub fn locator(
    chunk: &Chunk<'_>,
    mut lines: u64,
    mut record_at: impl FnMut(usize, usize) -> String,
) -> impl FnMut(Position) -> Option<RejectedRecord> {
    let mut counted = 0;
    move |position| {
        let at = chunk.offset_of(position)?;
        let passed = &chunk.bytes()[std::mem::replace(&mut counted, at)..at];
        lines += memchr::memchr_iter(b'\n', passed).count() as u64;
        Some(RejectedRecord {
            source: chunk.file.name().into(),
            line: lines + 1,
            message: chunk
                .parcel
                .map(|it| (it.partition, it.offset(lines as usize))),
            text: record_at(at, lines as usize),
        })
    }
}

/// The reject of the line before a block's records, of which `text` is the start.
pub fn overlong(block: &Block, text: String) -> Reject {
    of_block(
        block,
        1,
        text,
        format!("the record is longer than {} MiB", LONGEST_RECORD >> 20),
    )
}

/// The reject of all that follows a block's `lines`, if its file is a damaged archive.
pub fn damage(block: &Block, lines: u64) -> Option<Reject> {
    Some(of_block(
        block,
        lines + 1,
        String::new(),
        block.fault.clone()?,
    ))
}

fn of_block(block: &Block, line: u64, text: String, reason: String) -> Reject {
    Reject {
        record: Some(RejectedRecord {
            source: block.file.name().into(),
            line,
            message: None,
            text,
        }),
        reason,
        kept: false,
    }
}
