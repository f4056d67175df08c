//! Takes a rule through its input's transactions and its own timers, in order of time.
//!
//! Rows move the clock as watermarks do, so the order is the same whenever the watermarks come.

use super::timers::Due;
use super::transaction::{Netter, Transaction};
use super::writer::Writer;
use crate::Result;
use crate::checkpoint::codec::{self, Reader};
use crate::memory::Charge;
use crate::operator::backlog::Backlog;
use crate::operator::form::Form;
use crate::operator::promise::Promise;
use crate::operator::{END, Operator, Pulled, Rows, Workshop};
use crate::row::Batch;

/// What one call writes is one transaction, at [`Writer::now`].
pub trait Rule: Send {
    /// That of its [`Form`].
    const NAME: &'static str;

    fn apply(&mut self, transaction: Transaction<'_>, out: &mut Writer);

    /// When the next timer is due.
    fn next_due(&self) -> Option<Due> {
        None
    }

    /// Fires that timer.
    fn expire(&mut self, _out: &mut Writer) {}

    /// The input has ended. Returns whether the rule has now written all that it has to.
    fn finish(&mut self, _out: &mut Writer) -> bool {
        true
    }

    /// Returns the bytes held, unless a kernel has failed.
    fn settle(&mut self) -> Result<usize>;

    /// It is called between transactions.
    fn save(&self, form: &Form, to: &mut codec::Writer<'_>);

    fn load(&mut self, form: &Form, from: &mut Reader<'_>) -> Result<()>;
}

pub struct Driver<R> {
    rule: R,
    backlog: Backlog,
    /// The last watermark before [`END`].
    watermark: i64,
    netter: Netter,
    /// The latest time of a row or a watermark that has been reached.
    clock: i64,
    is_finished: bool,
    out: Writer,
    promise: Promise,
    charge: Charge,
    form: Form,
}

impl<R: Rule> Driver<R> {
    pub fn new(rule: R, workshop: &Workshop<'_>) -> Self {
        Self {
            rule,
            backlog: Backlog::default(),
            watermark: i64::MIN,
            netter: Netter::new(workshop.spec.ports[0].columns.len()),
            clock: i64::MIN,
            is_finished: false,
            out: Writer::default(),
            promise: Promise::default(),
            charge: Charge::new(workshop.meter),
            form: Form::new(R::NAME, workshop),
        }
    }

    /// Does the next thing, and returns whether there was one.
    #[inline]
    fn step(&mut self) -> bool {
        let next = self.backlog.peek();
        let time = next.map_or(self.watermark, |row| row.header().time);
        self.clock = self.clock.max(time);
        if let Some(due) = self.rule.next_due().filter(|due| due.has_come(self.clock)) {
            self.out.begin(due.time);
            self.rule.expire(&mut self.out);
        } else if let Some(first) = next {
            self.out.begin(self.clock);
            let (transaction, rows) = self.netter.net(first, self.backlog.transaction());
            self.rule.apply(transaction, &mut self.out);
            (0..rows).for_each(|_| self.backlog.pop());
        } else if self.backlog.watermark == END && !self.is_finished {
            // With no row there has been no clock.
            self.out.begin(if self.clock == i64::MIN {
                0
            } else {
                self.clock
            });
            self.is_finished = self.rule.finish(&mut self.out);
        } else {
            return false;
        }
        true
    }

    fn account(&mut self) -> Result<()> {
        self.charge.set(self.rule.settle()? + self.backlog.bytes());
        Ok(())
    }
}

impl<R: Rule> Operator for Driver<R> {
    fn push(&mut self, _: usize, rows: Batch) -> Result<()> {
        self.backlog.push(rows);
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        self.backlog.watermark = watermark;
        if watermark != END {
            self.watermark = watermark;
        }
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        while !self.out.is_full() && self.step() {}
        self.account()?;
        self.promise.note(self.clock.max(self.out.now()));
        let watermark = match self.rule.next_due() {
            _ if self.is_finished => END,
            Some(due) => self.clock.min(due.time),
            None => self.clock,
        };
        let pulled = Pulled {
            more: self.out.is_full(),
            rows: Rows::Ready(self.out.take()),
            ..Pulled::default()
        };
        Ok(self.promise.make(watermark, pulled))
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        self.promise.save(to);
        to.signed(self.watermark);
        to.signed(self.clock);
        to.flag(self.is_finished);
        self.out.save(to);
        self.backlog.save(&self.form.port(0), to);
        self.rule.save(&self.form, to);
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        self.promise = Promise::load(from)?;
        (self.watermark, self.clock) = (from.signed()?, from.signed()?);
        (self.is_finished, self.out) = (from.flag()?, Writer::load(from)?);
        self.backlog = Backlog::load(&self.form.port(0), from)?;
        self.rule.load(&self.form, from)?;
        self.account()?;
        from.finish()
    }
}
