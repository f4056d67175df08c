//! Joins each row of a stream to a changing table, as that stood at the row's time.

use super::bag::Bag;
use super::pair::Pairing;
use super::{LEFT, RIGHT};
use crate::Result;
use crate::memory::Charge;
use crate::operator::backlog::Backlog;
use crate::operator::promise::Promise;
use crate::operator::{BATCH_BYTES, END, Operator, Pulled, Rows, Workshop};
use crate::row::{Batch, Row};

pub struct AsOf {
    backlogs: [Backlog; 2],
    table: Bag,
    pairing: Pairing,
    /// A row does not wait to hear that the table has no more changes before it.
    is_hurried: bool,
    promise: Promise,
    charge: Charge,
}

impl AsOf {
    pub fn new(pairing: Pairing, workshop: &Workshop<'_>) -> Self {
        Self {
            backlogs: Default::default(),
            table: Bag::new(pairing.keys.0, workshop.spec.ports[RIGHT].columns.len()),
            pairing,
            is_hurried: false,
            promise: Promise::default(),
            charge: Charge::new(workshop.meter),
        }
    }

    /// Makes the changes that have arrived, up to `time`. Returns whether they are all there are.
    fn catch_up(&mut self, time: i64) -> bool {
        let changes = &mut self.backlogs[RIGHT];
        while let Some(row) = changes.peek().filter(|row| row.header().time <= time) {
            // With the left at its end, nothing will read the table again.
            if time != END && self.pairing.keys.can_match(row) {
                self.table.apply(row);
            }
            changes.pop();
        }
        changes.frontier() > time || changes.watermark == END || self.is_hurried
    }
}

fn look_up(left: Row<'_>, table: &Bag, pairing: &mut Pairing, out: &mut Batch) {
    let output = pairing.output.clone();
    let candidates = std::iter::successors(table.first_with(left), |&id| table.after(id));
    let candidates = candidates.map(|id| (id, table.members.row(id)));
    pairing.meet(left, candidates, |member| {
        let halves = [Some(left), member.map(|id| table.members.row(id))];
        for _ in 0..member.map_or(1, |id| table.members[id].copies) {
            output.push(out, left.header(), halves);
        }
    });
}

impl Operator for AsOf {
    fn push(&mut self, port: usize, rows: Batch) -> Result<()> {
        self.backlogs[port].push(rows);
        Ok(())
    }

    fn advance(&mut self, port: usize, watermark: i64) -> Result<()> {
        self.backlogs[port].watermark = watermark;
        if port == LEFT {
            self.promise.note(watermark);
        }
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        let mut rows = Batch::default();
        while rows.size() < BATCH_BYTES
            && self.catch_up(self.backlogs[LEFT].frontier())
            && let Some(left) = self.backlogs[LEFT].peek()
        {
            look_up(left, &self.table, &mut self.pairing, &mut rows);
            self.backlogs[LEFT].pop();
        }
        let [left, right] = &self.backlogs;
        self.charge
            .set(left.bytes() + right.bytes() + self.table.bytes());
        let more = rows.size() >= BATCH_BYTES && left.peek().is_some();
        let pulled = self.pairing.pulled(Rows::Ready(rows), more);
        Ok(self
            .promise
            .make(left.frontier().min(left.watermark), pulled))
    }

    fn hurry(&mut self) {
        self.is_hurried = true;
    }
}
