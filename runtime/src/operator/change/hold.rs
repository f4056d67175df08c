//! `FOR`: a key's row is there once a condition has been true of it for long enough.

use weir_ir::ColumnId;

use super::timers::{Due, Timers};
use super::transaction::Transaction;
use super::writer::Writer;
use super::{Feed, Rule};
use crate::Result;
use crate::checkpoint::codec::{self, Reader};
use crate::operator::form::Form;
use crate::operator::key_map::{KeyId, KeyMap};
use crate::operator::row_store::{RowId, RowStore};
use crate::row::Row;
use crate::value::Value;

pub struct Hold {
    condition: usize,
    duration: i64,
    /// The keys of which the condition is true.
    streaks: KeyMap<Streak>,
    /// The latest row of each key that is not shown yet.
    rows: RowStore,
    /// By key.
    timers: Timers,
    /// The keys whose rows this transaction has taken back.
    doubted: Vec<KeyId>,
}

#[derive(Default)]
struct Streak {
    waiting: Option<RowId>,
    is_shown: bool,
    /// Its row has been taken back, and no other has met the condition.
    is_broken: bool,
}

impl Hold {
    pub fn new(input: &Feed<'_>, condition: ColumnId, duration: i64) -> Result<Self> {
        Ok(Self {
            condition: input.cell(condition)?,
            duration,
            streaks: input.key_map(),
            rows: RowStore::default(),
            timers: Timers::default(),
            doubted: Vec::new(),
        })
    }
}

impl Rule for Hold {
    const NAME: &'static str = "hold";

    #[inline]
    fn apply(&mut self, transaction: Transaction<'_>, out: &mut Writer) {
        for row in transaction.removals() {
            let Some(key) = self.streaks.find(row) else {
                continue;
            };
            let streak = &mut self.streaks[key];
            if std::mem::replace(&mut streak.is_broken, true) {
                continue;
            }
            self.doubted.push(key);
            match streak.waiting.take() {
                Some(old) => self.rows.remove(old),
                None => out.remove(row),
            }
        }
        let holds = |row: &Row<'_>| row.get(self.condition) == Value::Boolean(true);
        for row in transaction.additions().filter(holds) {
            let key = self.streaks.find_or_insert(row, Streak::default);
            let streak = &mut self.streaks[key];
            let goes_on = std::mem::take(&mut streak.is_broken);
            if streak.is_shown {
                out.add(row);
            } else if let Some(old) = streak.waiting.replace(self.rows.insert(row, ())) {
                self.rows.remove(old);
            } else if !goes_on {
                self.timers
                    .set(key, Due::at(out.now().saturating_add(self.duration)));
            }
        }
        for key in self.doubted.drain(..) {
            if self.streaks[key].is_broken {
                self.streaks.remove(key);
                self.timers.cancel(key);
            }
        }
    }

    #[inline]
    fn next_due(&self) -> Option<Due> {
        self.timers.next_due()
    }

    fn expire(&mut self, out: &mut Writer) {
        let Some(key) = self.timers.pop() else { return };
        self.streaks[key].is_shown = true;
        if let Some(id) = self.streaks[key].waiting.take() {
            out.add(self.rows.row(id));
            self.rows.remove(id);
        }
    }

    fn settle(&mut self) -> Result<usize> {
        Ok(self.streaks.bytes() + self.rows.bytes() + self.timers.bytes())
    }

    fn save(&self, form: &Form, to: &mut codec::Writer<'_>) {
        let cells = &form.port(0);
        to.list(self.streaks.iter(), |to, (key, streak)| {
            self.streaks.save_key(key, to);
            to.option(streak.waiting, |to, id| to.row(self.rows.row(id), cells));
            self.timers.save(key, to);
        });
    }

    fn load(&mut self, form: &Form, from: &mut Reader<'_>) -> Result<()> {
        let cells = &form.port(0);
        while from.flag()? {
            let key = self.streaks.load_entry(cells, from, |from| {
                let row = from.option(|from| from.row(cells))?;
                let waiting = row.map(|row| self.rows.insert(row.row_at(0), ()));
                Ok(Streak {
                    waiting,
                    is_shown: waiting.is_none(),
                    is_broken: false,
                })
            })?;
            self.timers.load(key, from)?;
        }
        Ok(())
    }
}
