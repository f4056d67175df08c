//! `GROUP BY SESSION`: a row for each burst of a key's rows.

use smallvec::SmallVec;

use super::timeline::Timeline;
use crate::Result;
use crate::memory::Charge;
use crate::operator::form::Form;
use crate::operator::key_map::{KeyId, KeyMap};
use crate::operator::outbox::Outbox;
use crate::operator::states::{StateId, States};
use crate::operator::{END, Operator, Pulled, Workshop};
use crate::row::{Batch, Position, Row};
use crate::value::Value;

/// How many rows have their sessions fetched together.
const ROWS_AHEAD: usize = 32;

pub struct Sessions {
    gap: i64,
    columns: usize,
    open: KeyMap<Session>,
    /// The open sessions, by when they end unless another row comes.
    ends: Timeline,
    /// Sessions that end at one instant, with the positions of their first rows.
    ending: Vec<(Position, KeyId)>,
    states: States,
    /// The latest time of a row or a watermark. A row that is earlier counts as coming now.
    now: i64,
    outbox: Outbox,
    charge: Charge,
    form: Form,
}

struct Session {
    start: i64,
    first: Position,
    state: StateId,
}

impl Sessions {
    pub fn new(spec: &weir_ir::Sessions, workshop: &Workshop<'_>) -> Result<Self> {
        Ok(Self {
            gap: spec.gap,
            columns: workshop.spec.output.len(),
            open: KeyMap::new(spec.keys.len()),
            ends: Timeline::default(),
            ending: Vec::new(),
            states: States::new(workshop)?,
            now: i64::MIN,
            outbox: Outbox::new(),
            charge: Charge::new(workshop.meter),
            form: Form::new("sessions", workshop),
        })
    }

    /// Many sessions do not fit the cache. Misses that come together are waited for together.
    fn fetch(&self, rows: &[Row<'_>]) {
        let until = rows.last().map_or(self.now, |row| row.header().time);
        let ending = self.ends.before(until).take(ROWS_AHEAD);
        let likely = rows.iter().filter_map(|&row| self.open.guess(row));
        let ids = SmallVec::<[_; 2 * ROWS_AHEAD]>::from_iter(likely.chain(ending));
        ids.iter().for_each(|&id| self.open.prefetch(id));
        (ids.iter()).for_each(|&id| self.states.prefetch(self.open[id].state));
    }

    #[inline]
    fn add(&mut self, row: Row<'_>) {
        let mut is_new = false;
        let id = self.open.find_or_insert(row, || {
            is_new = true;
            Session {
                start: self.now,
                first: row.header().position,
                state: self.states.alloc(),
            }
        });
        if !is_new {
            self.ends.remove(id);
        }
        let end = self.now.saturating_add(self.gap);
        self.ends.push(id, end.min(END - 1));
        self.states.update(self.open[id].state, row);
    }

    /// Moves the clock. A session that ends just then stays open, as a row may still extend it.
    #[inline]
    fn pass(&mut self, time: i64) {
        self.now = self.now.max(time);
        while let Some((_, end)) = self.ends.first().filter(|first| first.1 < self.now) {
            self.close_at(end);
        }
    }

    fn close_at(&mut self, end: i64) {
        while let Some((id, _)) = self.ends.first().filter(|first| first.1 == end) {
            self.ends.remove(id);
            self.ending.push((self.open[id].first, id));
        }
        self.ending
            .sort_by_key(|&(first, id)| std::cmp::Reverse((self.open[id].start, first)));
        while let Some((first, id)) = self.ending.pop() {
            let Session { start, state, .. } = self.open[id];
            let header = self.outbox.header_after(end, first);
            let mut row = self.outbox.batch().build(self.columns);
            row.set(0, Value::Timestamp(start));
            row.set(1, Value::Timestamp(end));
            let values = self.open.keys(id).chain(self.states.finish(state));
            values
                .enumerate()
                .for_each(|(index, value)| row.set(2 + index, value));
            row.finish(header);
            self.states.free(state);
            self.open.remove(id);
        }
    }

    fn account(&mut self) {
        let open = self.open.bytes() + self.ends.bytes() + self.states.bytes();
        self.charge.set(open + self.outbox.bytes());
    }
}

impl Operator for Sessions {
    fn push(&mut self, _: usize, mut rows: Batch) -> Result<()> {
        rows.pad();
        let rows: Vec<_> = rows.rows().collect();
        for rows in rows.chunks(ROWS_AHEAD) {
            self.fetch(rows);
            for &row in rows {
                self.pass(row.header().time);
                self.add(row);
            }
        }
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        self.pass(watermark);
        self.outbox.promise(self.now);
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        self.states.settle()?;
        self.account();
        Ok(self.outbox.pull())
    }

    fn spread(&mut self) {
        self.outbox.keeps_origins = true;
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        self.outbox.save(to);
        to.signed(self.now);
        to.list(self.ends.iter(), |to, (id, end)| {
            self.open.save_key(id, to);
            to.signed(self.open[id].start);
            to.number(self.open[id].first);
            self.states.save(self.open[id].state, to);
            to.signed(end);
        });
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        (self.outbox, self.now) = (Outbox::load(from)?, from.signed()?);
        let cells = self.form.port(0);
        while from.flag()? {
            let id = self.open.load_entry(&cells, from, |from| {
                Ok(Session {
                    start: from.signed()?,
                    first: from.number()?,
                    state: self.states.load(from)?,
                })
            })?;
            self.ends.push(id, from.signed()?);
        }
        self.account();
        from.finish()
    }
}
