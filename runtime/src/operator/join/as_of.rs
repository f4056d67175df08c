//! Joins each row of a stream to a changing table, as that stood at the row's time.

use super::bag::Bag;
use super::pair::Pairing;
use super::{LEFT, RIGHT};
use crate::Result;
use crate::memory::Charge;
use crate::operator::backlog::Backlog;
use crate::operator::form::Form;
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
    form: Form,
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
            form: Form::new("as of", workshop),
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

    fn account(&mut self) {
        let [left, right] = &self.backlogs;
        self.charge
            .set(left.bytes() + right.bytes() + self.table.bytes());
    }
}

fn look_up(left: Row<'_>, table: &Bag, pairing: &mut Pairing, out: &mut Batch) {
    let candidates = std::iter::successors(table.first_with(left), |&id| table.after(id));
    let candidates = candidates.map(|id| (id, table.members.row(id)));
    pairing.meet(left, candidates, |pairing, member| {
        let halves = [Some(left), member.map(|id| table.members.row(id))];
        let copies = member.map_or(1, |id| table.members[id].copies);
        pairing.repeat(copies, out, left.header(), halves);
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
        self.account();
        let left = &self.backlogs[LEFT];
        let more = rows.size() >= BATCH_BYTES && left.peek().is_some();
        let pulled = self.pairing.pulled(Rows::Ready(rows), more)?;
        Ok(self
            .promise
            .make(left.frontier().min(left.watermark), pulled))
    }

    fn relax(&mut self) {
        self.is_hurried = false;
    }

    fn hurry(&mut self) {
        self.is_hurried = true;
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        to.flag(self.is_hurried);
        self.promise.save(to);
        for port in [LEFT, RIGHT] {
            self.backlogs[port].save(&self.form.port(port), to);
        }
        self.table.save(&self.form.port(RIGHT), to);
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        (self.is_hurried, self.promise) = (from.flag()?, Promise::load(from)?);
        for port in [LEFT, RIGHT] {
            self.backlogs[port] = Backlog::load(&self.form.port(port), from)?;
        }
        self.table.load(&self.form.port(RIGHT), from)?;
        self.account();
        from.finish()
    }
}
