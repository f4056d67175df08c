//! Joins two tables that change. Each transaction of either becomes one of the result.
//!
//! Where both come from one source, a record changes both, and what lies between the two changes
//! was never true. There all the transactions of an instant become one.

use weir_ir::program::{Input, PipelineId, Program};
use weir_ir::{Change, Operation, SourceId};

use super::bag::Bag;
use super::pair::{Pairing, by_port};
use super::{LEFT, RIGHT};
use crate::Result;
use crate::memory::Charge;
use crate::operator::backlog::Backlog;
use crate::operator::form::Form;
use crate::operator::promise::Promise;
use crate::operator::row_store::RowId;
use crate::operator::{BATCH_BYTES, END, Operator, Pulled, Rows, Workshop};
use crate::row::{Batch, Header, Row};

pub struct Changing {
    backlogs: [Backlog; 2],
    bags: [Bag; 2],
    writer: Writer,
    /// The rows of the other port that have lost a match in this transaction.
    bereft: Vec<RowId>,
    /// The right's rows can leave as time passes, and not only by being deleted.
    right_expires: bool,
    shares_a_source: bool,
    /// A transaction does not wait to hear that the other port has no earlier one.
    is_hurried: bool,
    promise: Promise,
    charge: Charge,
    form: Form,
}

struct Writer {
    pairing: Pairing,
    rows: Batch,
    /// The time and position of the transaction being written.
    header: Header,
}

impl Writer {
    fn push(&mut self, halves: [Option<Row<'_>>; 2], weight: i32, copies: u64) {
        let header = Header {
            weight,
            ..self.header
        };
        self.pairing.repeat(copies, &mut self.rows, header, halves);
    }

    /// Adds or takes back the row that a member of `port` makes by itself, if that is due.
    fn settle(&mut self, port: usize, bag: &mut Bag, id: RowId) {
        let member = &mut bag.members[id];
        let was_there = self.pairing.stands_alone(port, member.is_matched);
        member.is_matched = member.matches > 0;
        let is_there = self.pairing.stands_alone(port, member.is_matched);
        if is_there != was_there {
            let weight = if is_there { 1 } else { -1 };
            self.push(
                by_port(port, Some(bag.members.row(id)), None),
                weight,
                bag.members[id].copies,
            );
        }
    }
}

/// Whether the rows of `pipeline` have been through an operator with a timer.
fn expires(program: &Program, pipeline: PipelineId) -> bool {
    let Input::Operator(id) = program.pipeline(pipeline).input else {
        return false;
    };
    matches!(
        program.operator(id).operation,
        Operation::Change(Change::Retain { .. } | Change::During { .. })
    ) || program
        .feeders_of(id)
        .into_iter()
        .any(|feeder| expires(program, feeder))
}

/// The sources that the rows of `pipeline` come from.
fn sources(program: &Program, pipeline: PipelineId) -> Vec<SourceId> {
    match program.pipeline(pipeline).input {
        Input::Source { source, .. } => vec![source],
        Input::Operator(id) => {
            let feeders = program.feeders_of(id).into_iter();
            feeders
                .flat_map(|feeder| sources(program, feeder))
                .collect()
        }
        Input::Parameters => Vec::new(),
    }
}

impl Changing {
    pub fn new(pairing: Pairing, workshop: &Workshop<'_>) -> Self {
        let bag = |port: usize| Bag::new(pairing.keys.0, workshop.spec.ports[port].columns.len());
        let (program, feeders) = (workshop.program, workshop.program.feeders_of(workshop.id));
        let [left, right] = [LEFT, RIGHT].map(|port| sources(program, feeders[port]));
        Self {
            backlogs: Default::default(),
            bags: [bag(LEFT), bag(RIGHT)],
            writer: Writer {
                pairing,
                rows: Batch::default(),
                header: Header::new(i64::MIN, 0),
            },
            bereft: Vec::new(),
            right_expires: expires(program, feeders[RIGHT]),
            shares_a_source: left.iter().any(|source| right.contains(source)),
            is_hurried: false,
            promise: Promise::default(),
            charge: Charge::new(workshop.meter),
            form: Form::new("changing join", workshop),
        }
    }

    /// The time of the next transaction of the result, once all that goes into it has come.
    fn due(&self) -> Option<i64> {
        let time = self.backlogs[self.turn()?].frontier();
        let is_past = |port: &Backlog| time < port.watermark || port.watermark == END;
        (!self.shares_a_source || self.is_hurried || self.backlogs.iter().all(is_past))
            .then_some(time)
    }

    /// The port whose transaction is next, if that is known. At one instant, rows expire before
    /// others arrive, and then the left goes first.
    fn turn(&self) -> Option<usize> {
        let times = (self.backlogs.each_ref()).map(|port| Some(port.peek()?.header().time));
        let adds =
            |port: usize| (self.backlogs[port].transaction()).any(|row| row.header().weight > 0);
        let (port, time) = match times {
            [Some(left), Some(right)] => {
                let right_leads = right < left
                    || (right == left && self.right_expires && !adds(RIGHT) && adds(LEFT));
                return Some(if right_leads { RIGHT } else { LEFT });
            }
            [Some(time), None] => (LEFT, time),
            [None, Some(time)] => (RIGHT, time),
            [None, None] => return None,
        };
        let other = self.backlogs[1 - port].watermark;
        (time < other || other == END || self.is_hurried).then_some(port)
    }

    fn step(&mut self, time: i64) {
        let last = self.writer.header;
        self.writer.header = Header::new(time.max(last.time), last.position + 1);
        self.promise.note(self.writer.header.time);
        while let Some(port) = self
            .turn()
            .filter(|&port| self.backlogs[port].frontier() <= time)
        {
            self.transact(port);
            if !self.shares_a_source {
                return;
            }
        }
    }

    fn transact(&mut self, port: usize) {
        for _ in 0..self.backlogs[port].transaction().count() {
            self.change(port);
            self.backlogs[port].pop();
        }
        // Not sooner, or an update would pad its partners and take the padding back at once.
        for id in self.bereft.drain(..) {
            self.writer.settle(1 - port, &mut self.bags[1 - port], id);
        }
    }

    /// Applies the next row of `port`.
    fn change(&mut self, port: usize) {
        let Some(row) = self.backlogs[port].peek() else {
            return;
        };
        let (weight, writer) = (row.header().weight.signum(), &mut self.writer);
        let (others, mut matches) = (&mut self.bags[1 - port], 0);
        let mut next = others.first_with(row);
        while let Some(id) = next {
            next = others.after(id);
            if !writer
                .pairing
                .accepts(by_port(port, row, others.members.row(id)))
            {
                continue;
            }
            let other = &mut others.members[id];
            let copies = other.copies;
            matches = copies.saturating_add(matches);
            other.matches = other.matches.saturating_add_signed(weight.into());
            if weight > 0 {
                writer.settle(1 - port, others, id);
            } else if other.matches == 0 {
                self.bereft.push(id);
            }
            if writer.pairing.kind.has_right_columns() {
                writer.push(
                    by_port(port, Some(row), Some(others.members.row(id))),
                    weight,
                    copies,
                );
            }
        }
        if writer.pairing.stands_alone(port, matches > 0) {
            writer.push(by_port(port, Some(row), None), weight, 1);
        }
        if writer.pairing.keys.can_match(row)
            && let Some(member) = self.bags[port].apply(row)
        {
            (member.matches, member.is_matched) = (matches, matches > 0);
        }
    }

    fn account(&mut self) {
        let bytes = |port: usize| self.backlogs[port].bytes() + self.bags[port].bytes();
        self.charge.set(bytes(LEFT) + bytes(RIGHT));
    }
}

impl Operator for Changing {
    fn push(&mut self, port: usize, rows: Batch) -> Result<()> {
        self.backlogs[port].push(rows);
        Ok(())
    }

    fn advance(&mut self, port: usize, watermark: i64) -> Result<()> {
        self.backlogs[port].watermark = watermark;
        self.promise.note(watermark);
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        while self.writer.rows.size() < BATCH_BYTES
            && let Some(time) = self.due()
        {
            self.step(time);
        }
        self.account();
        let frontiers = (self.backlogs.iter()).map(|port| port.frontier().min(port.watermark));
        let (watermark, more) = (frontiers.fold(END, i64::min), self.due().is_some());
        let rows = Rows::Ready(std::mem::take(&mut self.writer.rows));
        Ok(self
            .promise
            .make(watermark, self.writer.pairing.pulled(rows, more)?))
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
        to.signed(self.writer.header.time);
        to.number(self.writer.header.position);
        for port in [LEFT, RIGHT] {
            self.backlogs[port].save(&self.form.port(port), to);
            self.bags[port].save(&self.form.port(port), to);
        }
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        (self.is_hurried, self.promise) = (from.flag()?, Promise::load(from)?);
        self.writer.header = Header::new(from.signed()?, from.counter()?);
        for port in [LEFT, RIGHT] {
            self.backlogs[port] = Backlog::load(&self.form.port(port), from)?;
            self.bags[port].load(&self.form.port(port), from)?;
        }
        self.account();
        from.finish()
    }
}
