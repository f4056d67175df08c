//! `WHEN`: a row is there while the clock is between two of its timestamps.

use weir_ir::ColumnId;

use super::row_index::RowIndex;
use super::timers::{Due, Timers};
use super::transaction::Transaction;
use super::writer::Writer;
use super::{Feed, Rule};
use crate::Result;
use crate::checkpoint::codec::{self, Reader};
use crate::operator::form::Form;
use crate::operator::row_store::{RowId, RowStore};
use crate::row::Row;
use crate::value::Value;

pub struct During {
    from: Option<usize>,
    until: Option<usize>,
    /// The rows that can still enter or leave, each with whether it has entered.
    rows: RowStore<bool>,
    /// Of all those rows, if the input can take them back.
    index: Option<RowIndex>,
    /// By row.
    timers: Timers,
}

fn bound(row: Row<'_>, cell: Option<usize>) -> Option<i64> {
    match row.get(cell?) {
        Value::Timestamp(time) => Some(time),
        _ => None,
    }
}

impl During {
    pub fn new(input: &Feed<'_>, from: Option<ColumnId>, until: Option<ColumnId>) -> Result<Self> {
        Ok(Self {
            from: input.cell_if_any(from)?,
            until: input.cell_if_any(until)?,
            rows: RowStore::default(),
            index: input.retracts().then(|| RowIndex::new(0..input.width())),
            timers: Timers::default(),
        })
    }

    #[inline]
    fn enter(&mut self, id: RowId, out: &mut Writer) {
        self.rows[id] = true;
        out.add(self.rows.row(id));
        match bound(self.rows.row(id), self.until) {
            Some(until) => self.timers.set(id, Due::after(until)),
            None if self.index.is_none() => self.rows.remove(id),
            None => {}
        }
    }

    /// Drops a row that is no longer indexed.
    #[inline]
    fn leave(&mut self, id: RowId, out: &mut Writer) {
        if self.rows[id] {
            out.remove(self.rows.row(id));
        }
        self.timers.cancel(id);
        self.rows.remove(id);
    }
}

impl Rule for During {
    const NAME: &'static str = "during";

    #[inline]
    fn apply(&mut self, transaction: Transaction<'_>, out: &mut Writer) {
        for row in transaction.removals() {
            if let Some(id) = self.index.as_mut().and_then(|it| it.take(&self.rows, row)) {
                self.leave(id, out);
            }
        }
        for row in transaction.additions() {
            let from = bound(row, self.from).unwrap_or(i64::MIN).max(out.now());
            if bound(row, self.until).is_some_and(|until| until < from) {
                continue;
            }
            let id = self.rows.insert(row, false);
            if let Some(index) = &mut self.index {
                index.insert(&self.rows, id);
            }
            if from > out.now() {
                self.timers.set(id, Due::at(from));
            } else {
                self.enter(id, out);
            }
        }
    }

    #[inline]
    fn next_due(&self) -> Option<Due> {
        self.timers.next_due()
    }

    fn expire(&mut self, out: &mut Writer) {
        let Some(id) = self.timers.pop() else { return };
        if !self.rows[id] {
            return self.enter(id, out);
        }
        if let Some(index) = &mut self.index {
            index.remove(&self.rows, id);
        }
        self.leave(id, out);
    }

    fn settle(&mut self) -> Result<usize> {
        let index = self.index.as_ref().map_or(0, RowIndex::bytes);
        Ok(self.rows.bytes() + index + self.timers.bytes())
    }

    fn save(&self, form: &Form, to: &mut codec::Writer<'_>) {
        let cells = &form.port(0);
        let write = |to: &mut codec::Writer<'_>, id| {
            to.row(self.rows.row(id), cells);
            to.flag(self.rows[id]);
            self.timers.save(id, to);
        };
        match &self.index {
            Some(index) => to.list(index.ids(), write),
            None => to.list(self.rows.ids(), write),
        }
    }

    fn load(&mut self, form: &Form, from: &mut Reader<'_>) -> Result<()> {
        let cells = &form.port(0);
        while from.flag()? {
            let id = self.rows.insert(from.row(cells)?.row_at(0), from.flag()?);
            if let Some(index) = &mut self.index {
                index.insert(&self.rows, id);
            }
            self.timers.load(id, from)?;
        }
        Ok(())
    }
}
