//! Joins two streams whose rows match only while both are live.
//!
//! Time moves on in rounds, each up to a limit before which both ports are complete. The right's
//! new rows meet the left's old ones, the left's new rows meet all of the right's, and the rows whose
//! lives are over leave. So each pair is met once, and each loop runs over one side alone. What a
//! round finds is then sorted, which makes the result the same wherever the rounds end.

use std::ops::Range;

use weir_ir::Lifetime;

use super::held::{Held, Number, Place, Shelf};
use super::pair::{Output, Pairing, by_port};
use super::{LEFT, RIGHT};
use crate::Result;
use crate::memory::Charge;
use crate::operator::form::Form;
use crate::operator::promise::Promise;
use crate::operator::{END, Operator, Pulled, Rows, Workshop};
use crate::row::{Batch, Header, Position};

/// How many rows are given at a time.
const BATCH_ROWS: usize = 8192;

/// The most rows of a side that a round takes, ties aside.
const LONGEST_STRIDE: u64 = 256;

/// The halves of so many rows are asked of memory before the first is read.
const FETCHED_TOGETHER: usize = 32;

/// Stands for the half that a row of the result lacks. It sorts last.
const ABSENT: Place = Place::MAX;

/// A row of the result. These order as the result does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    time: i64,
    places: [Place; 2],
}

pub struct Within {
    sides: [Side; 2],
    pairing: Pairing,
    /// Where the last round ended: every row that starts earlier has been met.
    reached: i64,
    /// Short while keys repeat, since a row also passes over its round's rows that start too late.
    stride: u64,
    /// How many rows with an equal key this round has looked at.
    visits: u64,
    /// In order. Those before `given` have been given.
    found: Vec<Found>,
    given: usize,
    position: Position,
    promise: Promise,
    charge: Charge,
    form: Form,
}

struct Side {
    held: Held,
    lifetime: Lifetime,
    /// The first row that has not met the other side.
    waiting: Number,
    /// No row still to come is earlier.
    watermark: i64,
}

impl Side {
    #[inline]
    fn start(&self, number: Number) -> i64 {
        (self.held.entry(number).time).saturating_sub(self.lifetime.before)
    }

    /// A life that never ends is taken to end just before the input does.
    #[inline]
    fn end(&self, number: Number) -> i64 {
        let time = self.held.entry(number).time;
        time.saturating_add(self.lifetime.after).min(END - 1)
    }

    /// No row still to come starts earlier.
    fn frontier(&self) -> i64 {
        match self.watermark {
            END | i64::MIN => self.watermark,
            time => time.saturating_sub(self.lifetime.before).min(END - 1),
        }
    }

    fn waiting(&self) -> Range<Number> {
        self.waiting..self.held.numbers().end
    }

    /// A limit that takes in about `stride` waiting rows, and at least one.
    fn limit(&self, stride: u64) -> i64 {
        let last = self.waiting().nth(stride as usize - 1);
        last.map_or(END, |last| {
            (self.start(last).max(self.start(self.waiting))).saturating_add(1)
        })
    }

    /// The waiting rows that start before `limit`.
    fn due(&self, limit: i64) -> Range<Number> {
        let is_later = |&number: &Number| self.start(number) >= limit && limit != END;
        self.waiting..self.waiting().find(is_later).unwrap_or(self.waiting().end)
    }
}

impl Within {
    pub fn new(lifetimes: [Lifetime; 2], pairing: Pairing, workshop: &Workshop<'_>) -> Self {
        let side = |lifetime| {
            let held = Held::new(pairing.keys);
            Side {
                waiting: held.numbers().start,
                held,
                lifetime,
                watermark: i64::MIN,
            }
        };
        Self {
            sides: lifetimes.map(side),
            pairing,
            reached: i64::MIN,
            stride: 1,
            visits: 0,
            found: Vec::new(),
            given: 0,
            position: 0,
            promise: Promise::default(),
            charge: Charge::new(workshop.meter),
            form: Form::new("within", workshop),
        }
    }

    /// Returns whether there was anything to do.
    fn round(&mut self) -> bool {
        let limits = (self.sides.iter()).map(|side| side.frontier().min(side.limit(self.stride)));
        let limit = limits.fold(END, i64::min).max(self.reached);
        let due = self.sides.each_ref().map(|side| side.due(limit));
        if limit == self.reached && due.iter().all(Range::is_empty) {
            return false;
        }
        let known = self.found.len();
        self.meet::<RIGHT>(due[RIGHT].clone());
        self.sides[RIGHT].held.index_until(due[RIGHT].end);
        self.meet::<LEFT>(due[LEFT].clone());
        self.expire(LEFT, limit);
        self.expire(RIGHT, limit);
        // Last, since the left's rows often leave in the round that they came in.
        self.sides[LEFT].held.index_until(due[LEFT].end);
        self.found[known..].sort_unstable();
        self.reached = limit;
        self.stride = if std::mem::take(&mut self.visits) > 8 * self.stride {
            self.stride.div_ceil(2)
        } else {
            LONGEST_STRIDE.min(2 * self.stride)
        };
        true
    }

    /// Has each of these rows of `PORT` meet those that the other side has indexed.
    fn meet<const PORT: usize>(&mut self, due: Range<Number>) {
        self.sides[PORT].waiting = due.end;
        if self.sides[1 - PORT].held.has_indexed() {
            let own = &self.sides[PORT].held;
            self.sides[1 - PORT]
                .held
                .prefetch(due.clone().map(|number| own.entry(number).key));
            due.for_each(|number| self.meet_one::<PORT>(number));
        }
    }

    #[inline]
    fn meet_one<const PORT: usize>(&mut self, number: Number) {
        let key = self.sides[PORT].held.entry(number).key;
        let mut chain = self.sides[1 - PORT].held.bucket(key);
        while let Some(other) = self.sides[1 - PORT].held.next_with(key, &mut chain) {
            self.visits += 1;
            let numbers = by_port(PORT, number, other);
            if !self.pairing.kind.has_right_columns() {
                if self.settle_left(PORT, numbers) {
                    break;
                }
            } else if let Some(time) = self.match_time(numbers) {
                let [left, right] = &mut self.sides;
                let places = [
                    left.held.mark_matched(numbers[LEFT]),
                    right.held.mark_matched(numbers[RIGHT]),
                ];
                self.found.push(Found { time, places });
            }
        }
    }

    /// For a semi or an anti join, where only a left row's earliest match counts. Returns whether
    /// the row of `port` can leave the older rows of the other side alone.
    fn settle_left(&mut self, port: usize, numbers: [Number; 2]) -> bool {
        let left = &self.sides[LEFT];
        let (was_matched, start) = (
            left.held.is_matched(numbers[LEFT]),
            left.start(numbers[LEFT]),
        );
        let entry = *left.held.entry(numbers[LEFT]);
        if port == RIGHT && was_matched {
            // Whatever matched it matched the older rows of its key too.
            return !self.pairing.has_condition() && self.have_equal_keys(numbers);
        }
        let Some(time) = self.match_time(numbers) else {
            return false;
        };
        self.sides[LEFT].held.mark_matched(numbers[LEFT]);
        if !self.pairing.stands_alone(LEFT, true) {
            return port == LEFT;
        }
        // A left row meets the right's from the newest back, so each match is a better one.
        self.found.pop_if(|_| was_matched);
        let places = [entry.place, ABSENT];
        self.found.push(Found { time, places });
        port == LEFT && time <= start
    }

    /// Of two rows with the same digest.
    #[inline]
    fn have_equal_keys(&self, [l, r]: [Number; 2]) -> bool {
        let [left, right] = self.sides.each_ref().map(|side| &side.held);
        left.entry(l).key.is_whole() || self.pairing.keys.are_equal(left.row(l), right.row(r))
    }

    /// When two rows with the same digest match, if they do. For a late row that is now.
    #[inline(always)]
    fn match_time(&mut self, [l, r]: [Number; 2]) -> Option<i64> {
        let [left, right] = &self.sides;
        let starts = (left.start(l), right.start(r));
        let matches = starts.0 <= right.end(r)
            && starts.1 <= left.end(l)
            && self.have_equal_keys([l, r])
            && (!self.pairing.has_condition()
                || self.pairing.accepts([left.held.row(l), right.held.row(r)]));
        matches.then_some(starts.0.max(starts.1).max(self.reached))
    }

    /// Lets the rows whose lives end before `limit` leave.
    fn expire(&mut self, port: usize, limit: i64) {
        let (side, is_kept) = (
            &mut self.sides[port],
            self.pairing.stands_alone(port, false),
        );
        let mut first = side.held.numbers().start;
        while first < side.waiting && side.end(first) < limit {
            if is_kept && !side.held.is_matched(first) {
                self.found.push(Found {
                    time: side.end(first).max(side.start(first)).max(self.reached),
                    places: by_port(port, side.held.entry(first).place, ABSENT),
                });
            }
            first += 1;
        }
        side.held.leave_until(first);
    }

    /// The next batch of what has been found.
    fn give(&mut self) -> Rows {
        let found = &self.found[self.given..];
        let found = &found[..found.len().min(BATCH_ROWS)];
        let (output, position) = (self.pairing.output.clone(), self.position);
        self.given += found.len();
        self.position += found.len() as Position;
        self.promise
            .note(found.last().map_or(END, |last| last.time));
        let shelves = self.sides.each_ref().map(|side| &side.held.shelf);
        // On a trickle of input, sharing every batch would cost more than building the rows.
        if found.len() <= shelves[LEFT].batches() + shelves[RIGHT].batches() {
            return Rows::Ready(build(found, shelves, &output, position));
        }
        let (found, shelves) = (found.to_vec(), shelves.map(Shelf::clone));
        Rows::Deferred(Box::new(move || {
            Ok(build(&found, shelves.each_ref(), &output, position))
        }))
    }

    fn account(&mut self) {
        let held: usize = self.sides.iter().map(|side| side.held.bytes()).sum();
        self.charge.set(held + size_of_val(&self.found[..]));
    }
}

fn build(found: &[Found], shelves: [&Shelf; 2], output: &Output, first: Position) -> Batch {
    let (mut rows, mut halves) = (Batch::default(), Vec::new());
    for (group, first) in found
        .chunks(FETCHED_TOGETHER)
        .zip((first..).step_by(FETCHED_TOGETHER))
    {
        halves.extend(group.iter().map(|found| {
            let half = |port: usize| {
                (found.places[port] != ABSENT).then(|| shelves[port].fetch(found.places[port]))
            };
            [half(LEFT), half(RIGHT)]
        }));
        let is_first_group = rows.is_empty();
        for ((found, halves), position) in group.iter().zip(halves.drain(..)).zip(first..) {
            output.push(&mut rows, Header::new(found.time, position), halves);
        }
        if is_first_group {
            rows.reserve((rows.size() / group.len() + 8).min(256) * (found.len() - group.len()));
        }
    }
    rows
}

impl Operator for Within {
    fn push(&mut self, port: usize, rows: Batch) -> Result<()> {
        let held = &mut self.sides[port].held;
        held.push(rows);
        let last = held.numbers().next_back();
        let time = last.map_or(i64::MIN, |last| held.entry(last).time);
        self.advance(port, time.min(END - 1))
    }

    fn advance(&mut self, port: usize, watermark: i64) -> Result<()> {
        let side = &mut self.sides[port];
        side.watermark = side.watermark.max(watermark);
        self.promise.note(watermark);
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        if self.found.is_empty() {
            while self.found.len() < BATCH_ROWS - BATCH_ROWS / 8 && self.round() {}
        }
        let may_go_on = self.found.len() >= BATCH_ROWS - BATCH_ROWS / 8;
        let rows = self.give();
        let next = self.found.get(self.given).map(|next| next.time);
        if next.is_none() {
            self.found.clear();
            self.found.shrink_to(2 * BATCH_ROWS);
            self.given = 0;
            self.sides.iter_mut().for_each(|side| side.held.sweep());
        }
        self.account();
        let more = next.is_some() || (may_go_on && self.reached != END);
        let pulled = self.pairing.pulled(rows, more)?;
        Ok(self.promise.make(next.unwrap_or(self.reached), pulled))
    }

    fn spread(&mut self) {
        self.pairing.output.add_tie();
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        self.promise.save(to);
        to.signed(self.reached);
        to.number(self.position);
        for (port, side) in self.sides.iter().enumerate() {
            to.signed(side.watermark);
            side.held.save(&self.form.port(port), to);
        }
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        self.promise = Promise::load(from)?;
        (self.reached, self.position) = (from.signed()?, from.counter()?);
        for (port, side) in self.sides.iter_mut().enumerate() {
            side.watermark = from.signed()?;
            side.waiting = side.held.load(&self.form.port(port), from)?;
        }
        self.account();
        from.finish()
    }
}
