//! `EMIT CHANGES`: says what became of each identity in a transaction, or in a period.
//!
//! A row that is taken back is the row as it was last given, so nothing is kept from before.

use weir_ir::ColumnId;

use super::list::{Links, List};
use super::row_index::are_same;
use super::timers::Due;
use super::transaction::Transaction;
use super::writer::{ADDED, Writer};
use super::{Feed, Rule};
use crate::Result;
use crate::checkpoint::codec::{self, Reader};
use crate::operator::form::Form;
use crate::operator::key_map::{KeyId, KeyMap};
use crate::operator::row_store::{RowId, RowStore};
use crate::row::Row;
use crate::value::Value;

pub struct EmitChanges {
    shape: Shape,
    every: Option<i64>,
    /// The end of the period whose changes are pending.
    due: Option<Due>,
    pending: KeyMap<Net>,
    rows: RowStore,
    /// In which the pending identities were first changed.
    order: List,
    links: Links,
}

struct Shape {
    width: usize,
    keys: usize,
    shown: Vec<usize>,
}

/// An identity's row before the pending changes, and after them. It has at least one of them.
#[derive(Clone, Copy, Default)]
struct Net {
    before: Option<RowId>,
    after: Option<RowId>,
}

impl Shape {
    #[inline]
    fn write(&self, before: Option<Row<'_>>, after: Option<Row<'_>>, out: &mut Writer) {
        let (op, row) = match (before, after) {
            (None, Some(new)) => ("add", new),
            (Some(old), None) => ("remove", old),
            (Some(old), Some(new)) if !are_same(self.shown.iter().copied(), old, new) => {
                ("update", new)
            }
            _ => return,
        };
        out.begin(out.now());
        let change = [Value::Text(op), Value::Timestamp(out.now())];
        out.extend(ADDED, row, self.width, &change);
    }

    /// Writes a transaction that needs no search for its pairs, and returns whether it was one.
    #[inline]
    fn write_plain(&self, transaction: Transaction<'_>, out: &mut Writer) -> bool {
        let (mut removals, mut additions) = (transaction.removals(), transaction.additions());
        let (before, after) = (removals.next(), additions.next());
        if removals.next().is_some() || additions.next().is_some() {
            return false;
        }
        if before
            .zip(after)
            .is_some_and(|(old, new)| !are_same(0..=self.keys, old, new))
        {
            self.write(before, None, out);
            self.write(None, after, out);
        } else {
            self.write(before, after, out);
        }
        true
    }
}

impl EmitChanges {
    pub fn new(input: &Feed<'_>, shown: &[ColumnId], every: Option<i64>) -> Result<Self> {
        Ok(Self {
            shape: Shape {
                width: input.width(),
                keys: input.keys(),
                shown: input.cells(shown)?,
            },
            every: every.filter(|&period| period > 0),
            due: None,
            pending: input.key_map(),
            rows: RowStore::default(),
            order: List::default(),
            links: Links::default(),
        })
    }

    fn identity_of(&mut self, row: Row<'_>) -> KeyId {
        let known = self.pending.len();
        let key = self.pending.find_or_insert(row, Net::default);
        if self.pending.len() > known {
            self.links.append(&mut self.order, key);
        }
        key
    }

    fn note(&mut self, transaction: Transaction<'_>) {
        for row in transaction.removals() {
            let key = self.identity_of(row);
            match self.pending[key] {
                Net {
                    before: None,
                    after: None,
                } => {
                    self.pending[key].before = Some(self.rows.insert(row, ()));
                }
                Net { before: None, .. } => self.forget(key),
                _ => self.set_after(key, None),
            }
        }
        for row in transaction.additions() {
            let (key, id) = (self.identity_of(row), self.rows.insert(row, ()));
            self.set_after(key, Some(id));
        }
    }

    fn set_after(&mut self, key: KeyId, row: Option<RowId>) {
        if let Some(old) = std::mem::replace(&mut self.pending[key].after, row) {
            self.rows.remove(old);
        }
    }

    fn forget(&mut self, key: KeyId) {
        self.links.unlink(&mut self.order, key);
        let Net { before, after } = self.pending.remove(key);
        before
            .into_iter()
            .chain(after)
            .for_each(|id| self.rows.remove(id));
    }

    fn flush(&mut self, out: &mut Writer) {
        let row = |id: Option<RowId>| id.map(|id| self.rows.row(id));
        for removals in [true, false] {
            let nets = self.links.members(&self.order).map(|key| self.pending[key]);
            for net in nets.filter(|net| net.after.is_none() == removals) {
                self.shape.write(row(net.before), row(net.after), out);
            }
        }
        while let Some(key) = self.order.first() {
            self.forget(key);
        }
        self.due = None;
    }
}

impl Rule for EmitChanges {
    const NAME: &'static str = "changes";

    #[inline]
    fn apply(&mut self, transaction: Transaction<'_>, out: &mut Writer) {
        if let Some(period) = self.every {
            self.note(transaction);
            let end = out
                .now()
                .saturating_add(period - out.now().rem_euclid(period));
            self.due = Some(Due::at(end));
        } else if !self.shape.write_plain(transaction, out) {
            self.note(transaction);
            self.flush(out);
        }
    }

    fn next_due(&self) -> Option<Due> {
        self.due
    }

    fn expire(&mut self, out: &mut Writer) {
        self.flush(out);
    }

    /// The last period is cut short, so that the changes still add up to the table.
    fn finish(&mut self, out: &mut Writer) -> bool {
        if let Some(due) = self.due {
            out.begin(due.time);
            self.flush(out);
        }
        true
    }

    fn settle(&mut self) -> Result<usize> {
        Ok(self.pending.bytes() + self.rows.bytes() + self.links.bytes())
    }

    fn save(&self, form: &Form, to: &mut codec::Writer<'_>) {
        let cells = &form.port(0);
        to.option(self.due, Due::save);
        to.list(self.links.members(&self.order), |to, key| {
            self.pending.save_key(key, to);
            for id in [self.pending[key].before, self.pending[key].after] {
                to.option(id, |to, id| to.row(self.rows.row(id), cells));
            }
        });
    }

    fn load(&mut self, form: &Form, from: &mut Reader<'_>) -> Result<()> {
        let cells = &form.port(0);
        self.due = from.option(Due::load)?;
        while from.flag()? {
            let mut keep =
                |from: &mut Reader<'_>| Ok(self.rows.insert(from.row(cells)?.row_at(0), ()));
            let key = self.pending.load_entry(cells, from, |from| {
                Ok(Net {
                    before: from.option(&mut keep)?,
                    after: from.option(&mut keep)?,
                })
            })?;
            self.links.append(&mut self.order, key);
        }
        Ok(())
    }
}
