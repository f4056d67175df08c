//! Puts the rows of a spread operator's shares in the order that one operator would have given.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use weir_ir::Kinds;

use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::memory::{Charge, Meter};
use crate::row::{Batch, Position, Row};

/// About how many bytes of rows it gives at a time.
const BATCH_BYTES: usize = 256 << 10;

/// A row's time, its tie and its position. Each node's rows come in this order.
type Rank = (i64, i64, Position);

pub struct Merge {
    /// By node.
    shares: Vec<Share>,
    /// The next row of each share that has one.
    heads: BinaryHeap<Reverse<(Rank, usize)>>,
    /// How many shares have no row, and have not ended.
    awaited: usize,
    tie: Option<usize>,
    position: Position,
    bytes: usize,
    charge: Charge,
}

#[derive(Default)]
struct Share {
    batches: VecDeque<Batch>,
    /// The offset of the next row in the first batch.
    next: usize,
    has_ended: bool,
}

impl Merge {
    pub fn new(nodes: usize, tie: Option<usize>, meter: &Meter) -> Self {
        Self {
            shares: (0..nodes).map(|_| Share::default()).collect(),
            heads: BinaryHeap::new(),
            awaited: nodes,
            tie,
            position: 0,
            bytes: 0,
            charge: Charge::new(meter),
        }
    }

    pub fn awaits(&self, node: usize) -> bool {
        self.shares[node].batches.is_empty() && !self.shares[node].has_ended
    }

    pub fn push(&mut self, node: usize, rows: Batch) {
        let Some(first) = rows.rows().next() else {
            return;
        };
        if self.shares[node].batches.is_empty() {
            self.awaited -= usize::from(self.awaits(node));
            self.heads.push(Reverse((rank(first, self.tie), node)));
        }
        self.bytes += rows.capacity();
        self.charge.set(self.bytes);
        self.shares[node].batches.push_back(rows);
    }

    pub fn end(&mut self, node: usize) {
        self.awaited -= usize::from(self.awaits(node));
        self.shares[node].has_ended = true;
    }

    /// The time of the earliest row that it holds.
    pub fn earliest(&self) -> Option<i64> {
        self.heads.peek().map(|Reverse((rank, _))| rank.0)
    }

    /// Gives some of the rows that nothing can still come before, numbered afresh. No row that has
    /// yet to be pushed is earlier than `watermark`.
    pub fn pull(&mut self, watermark: i64) -> Batch {
        let mut rows = Batch::default();
        while rows.size() < BATCH_BYTES
            && let Some(mut head) = self.heads.peek_mut()
            && (self.awaited == 0 || head.0.0.0 < watermark)
        {
            let share = &mut self.shares[head.0.1];
            let row = share.batches[0].row_at(share.next);
            rows.push(row);
            share.next += row.bytes().len();
            if let Some(spent) = share.batches.pop_front_if(|it| it.size() == share.next) {
                (self.bytes, share.next) = (self.bytes - spent.capacity(), 0);
            }
            match share.batches.front() {
                Some(batch) => head.0.0 = rank(batch.row_at(share.next), self.tie),
                None => {
                    self.awaited += usize::from(!share.has_ended);
                    PeekMut::pop(head);
                }
            }
        }
        rows.renumber(&mut self.position);
        self.charge.set(self.bytes);
        rows
    }

    pub fn save(&self, cells: &[Kinds]) -> Vec<u8> {
        let mut bytes = Vec::new();
        let to = &mut Writer::new(&mut bytes);
        to.number(self.position);
        for share in &self.shares {
            let (mut offset, rows) = (0, share.batches.iter().flat_map(Batch::rows));
            let is_given = |row: &Row<'_>| {
                offset += row.bytes().len();
                offset <= share.next
            };
            to.rows(rows.skip_while(is_given), cells);
        }
        bytes
    }

    pub fn load(&mut self, bytes: &[u8], cells: &[Kinds]) -> Result<()> {
        let from = &mut Reader::new(bytes);
        self.position = from.counter()?;
        for node in 0..self.shares.len() {
            let mut rows = Batch::default();
            while from.flag()? {
                from.row_into(cells, &mut rows)?;
            }
            self.push(node, rows);
        }
        from.finish()
    }
}

#[inline]
fn rank(row: Row<'_>, tie: Option<usize>) -> Rank {
    let tie = tie.map_or(0, |cell| row.cell(cell).bits as i64);
    (row.header().time, tie, row.header().position)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operator::END;
    use crate::row::Header;
    use crate::value::Value;

    #[test]
    fn gives_rows_in_order_however_they_arrive() {
        let (mut random, cells) = (fastrand::Rng::with_seed(3), [Kinds::ALL]);
        for _ in 0..200 {
            let mut waiting = vec![VecDeque::new(); 3];
            (0..40).for_each(|n| waiting[random.usize(..3)].push_back(n));
            let (mut merge, mut given) = (Merge::new(3, None, &Meter::default()), Vec::new());
            while given.len() < 40 {
                let (node, mut rows) = (random.usize(..3), Batch::default());
                for n in (0..random.usize(..4)).map_while(|_| waiting[node].pop_front()) {
                    rows.push_values(Header::new(n / 5, n as u64), [Value::Integer(n)]);
                }
                merge.push(node, rows);
                if waiting[node].is_empty() {
                    merge.end(node);
                }
                let saved = merge.save(&cells);
                merge = Merge::new(3, None, &Meter::default());
                merge.load(&saved, &cells).unwrap();
                let watermark = waiting.iter().flatten().map(|n| n / 5).min();
                let rows = merge.pull(watermark.unwrap_or(END));
                given.extend(rows.rows().map(|row| row.cell(0).bits));
            }
            assert_eq!(given, Vec::from_iter(0..40));
        }
    }
}
