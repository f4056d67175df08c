//! A join with no time bound whose right side cannot be loaded ahead: the left waits for its end.

use super::held::{Held, Key, Number};
use super::pair::Pairing;
use super::{LEFT, RIGHT};
use crate::Result;
use crate::memory::Charge;
use crate::operator::backlog::Backlog;
use crate::operator::form::Form;
use crate::operator::promise::Promise;
use crate::operator::{BATCH_BYTES, END, Operator, Pulled, Rows, Workshop};
use crate::row::{Batch, Header};

pub struct Ordinary {
    left: Backlog,
    right: Held,
    is_loaded: bool,
    pairing: Pairing,
    /// The header of the last left row that was met, or of the last unmatched right row.
    last: Header,
    /// The right rows that the current left row matches, newest first.
    matches: Vec<Number>,
    promise: Promise,
    charge: Charge,
    form: Form,
}

impl Ordinary {
    pub fn new(pairing: Pairing, workshop: &Workshop<'_>) -> Self {
        Self {
            left: Backlog::default(),
            right: Held::new(pairing.keys),
            is_loaded: false,
            pairing,
            last: Header::new(0, 0),
            matches: Vec::new(),
            promise: Promise::default(),
            charge: Charge::new(workshop.meter),
            form: Form::new("join", workshop),
        }
    }

    /// Has the left's rows meet the right's, until `out` is full at the end of a transaction.
    fn probe(&mut self, out: &mut Batch) {
        let keys = self.pairing.keys;
        while let Some(left) = self.left.peek() {
            let header = left.header();
            if out.size() >= BATCH_BYTES && header.position != self.last.position {
                return;
            }
            let (right, key) = (&self.right, Key::of(left, keys));
            let mut chain = right.bucket(key);
            let candidates = std::iter::from_fn(|| right.next_with(key, &mut chain))
                .map(|number| (number, right.row(number)))
                .filter(|candidate| key.is_whole() || keys.are_equal(left, candidate.1));
            self.pairing
                .meet(left, candidates, |pairing, number| match number {
                    Some(number) => self.matches.push(number),
                    None => pairing.output.push(out, header, [Some(left), None]),
                });
            while let Some(number) = self.matches.pop() {
                self.right.mark_matched(number);
                let halves = [Some(left), Some(self.right.row(number))];
                self.pairing.output.push(out, header, halves);
            }
            self.promise.note(header.time);
            self.last = header;
            self.left.pop();
        }
    }

    /// Gives up the right's rows, adding to `out` those that the result has unmatched.
    fn drain_right(&mut self, out: &mut Batch) {
        let is_kept = self.pairing.stands_alone(RIGHT, false);
        for number in self.right.numbers() {
            if out.size() >= BATCH_BYTES {
                return;
            }
            if is_kept && !self.right.is_matched(number) {
                self.last = Header::new(self.promise.latest(), self.last.position.wrapping_add(1));
                let halves = [None, Some(self.right.row(number))];
                self.pairing.output.push(out, self.last, halves);
            }
            self.right.leave_until(number + 1);
        }
    }

    fn account(&mut self) {
        self.charge.set(self.left.bytes() + self.right.bytes());
    }
}

impl Operator for Ordinary {
    fn push(&mut self, port: usize, rows: Batch) -> Result<()> {
        match port {
            LEFT => self.left.push(rows),
            _ => self.right.push(rows),
        }
        Ok(())
    }

    fn advance(&mut self, port: usize, watermark: i64) -> Result<()> {
        if port == LEFT {
            self.left.watermark = watermark;
            self.promise.note(watermark);
        } else if watermark == END && !self.is_loaded {
            self.right.index_until(self.right.numbers().end);
            self.is_loaded = true;
        }
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        let mut rows = Batch::default();
        if self.is_loaded {
            self.probe(&mut rows);
        }
        // The left need not be in order, so its watermark says nothing of the rows that wait.
        let is_caught_up = self.left.peek().is_none();
        let mut watermark = if is_caught_up {
            self.left.watermark
        } else {
            i64::MIN
        };
        if watermark == END {
            if self.is_loaded {
                self.drain_right(&mut rows);
                self.right.sweep();
            }
            if !self.is_loaded || !self.right.numbers().is_empty() {
                watermark = self.promise.latest();
            }
        }
        self.account();
        let more = rows.size() >= BATCH_BYTES && watermark != END;
        let pulled = self.pairing.pulled(Rows::Ready(rows), more)?;
        Ok(self.promise.make(watermark, pulled))
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        to.flag(self.is_loaded);
        self.promise.save(to);
        to.number(self.last.position);
        self.left.save(&self.form.port(LEFT), to);
        self.right.save(&self.form.port(RIGHT), to);
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        (self.is_loaded, self.promise) = (from.flag()?, Promise::load(from)?);
        self.last.position = from.number()?;
        self.left = Backlog::load(&self.form.port(LEFT), from)?;
        self.right.load(&self.form.port(RIGHT), from)?;
        self.account();
        from.finish()
    }
}
