//! Takes a rule through its input's transactions and its own timers, in order of time.
//!
//! Rows move the clock as watermarks do, so the order is the same whenever the watermarks come.

use std::collections::VecDeque;

use super::timers::Due;
use super::transaction::{Cutter, Transaction};
use super::writer::Writer;
use crate::Result;
use crate::memory::Charge;
use crate::operator::{END, Operator, Pulled, Rows, Workshop};
use crate::row::Batch;

/// What one call writes is one transaction, at [`Writer::now`].
pub trait Rule: Send {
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
}

pub struct Driver<R> {
    rule: R,
    inbox: VecDeque<Arrival>,
    cutter: Cutter,
    /// The latest time of a row or a watermark that has been reached. The end of input is neither.
    clock: i64,
    /// The last watermark given.
    announced: i64,
    is_finished: bool,
    out: Writer,
    charge: Charge,
}

enum Arrival {
    /// With the offset of the first row not yet applied.
    Rows(Batch, usize),
    Watermark(i64),
}

impl<R: Rule> Driver<R> {
    pub fn new(rule: R, workshop: &Workshop<'_>) -> Self {
        Self {
            rule,
            inbox: VecDeque::new(),
            cutter: Cutter::new(workshop.spec.ports[0].columns.len()),
            clock: i64::MIN,
            announced: i64::MIN,
            is_finished: false,
            out: Writer::default(),
            charge: Charge::new(workshop.meter),
        }
    }

    /// Does the next thing, and returns whether there was one.
    #[inline]
    fn step(&mut self) -> bool {
        if let Some(due) = self.rule.next_due().filter(|due| due.has_come(self.clock)) {
            self.out.begin(due.time);
            self.rule.expire(&mut self.out);
            return true;
        }
        match self.inbox.front_mut() {
            None => return false,
            Some(Arrival::Rows(rows, offset)) if *offset < rows.size() => {
                let time = rows.row_at(*offset).header().time;
                if time > self.clock {
                    self.clock = time;
                } else {
                    self.out.begin(self.clock);
                    self.rule
                        .apply(self.cutter.cut(rows, offset), &mut self.out);
                }
                return true;
            }
            Some(Arrival::Rows(..)) => {}
            Some(Arrival::Watermark(END)) => {
                // With no row there has been no clock.
                self.out.begin(if self.clock == i64::MIN {
                    0
                } else {
                    self.clock
                });
                self.is_finished = self.is_finished || self.rule.finish(&mut self.out);
                if !self.is_finished {
                    return true;
                }
            }
            Some(Arrival::Watermark(time)) => self.clock = self.clock.max(*time),
        }
        self.inbox.pop_front();
        true
    }

    /// The time at which the clock stopped is given before [`END`], as it fires the timers behind.
    fn watermark(&self) -> i64 {
        let stopped = self.clock.max(self.out.now());
        match self.rule.next_due() {
            _ if self.is_finished && self.announced >= stopped => END,
            _ if self.is_finished => stopped,
            Some(due) => self.clock.min(due.time),
            None => self.clock,
        }
    }
}

impl<R: Rule> Operator for Driver<R> {
    fn push(&mut self, _: usize, mut rows: Batch) -> Result<()> {
        rows.pad();
        self.inbox.push_back(Arrival::Rows(rows, 0));
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        self.inbox.push_back(Arrival::Watermark(watermark));
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        while !self.out.is_full() && self.step() {}
        let waiting = self.inbox.iter().map(|arrival| match arrival {
            Arrival::Rows(rows, _) => rows.size(),
            Arrival::Watermark(_) => 0,
        });
        self.charge
            .set(self.rule.settle()? + waiting.sum::<usize>());
        let watermark = self.watermark();
        let is_news = std::mem::replace(&mut self.announced, watermark) < watermark;
        Ok(Pulled {
            more: self.out.is_full() || (self.is_finished && watermark != END),
            rows: Rows::Ready(self.out.take()),
            watermark: is_news.then_some(watermark),
            ..Pulled::default()
        })
    }
}
