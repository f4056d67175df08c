//! `EMIT FINAL`: keeps the table, and gives it at the end of input.

use super::list::{Links, List};
use super::transaction::Transaction;
use super::writer::Writer;
use super::{Feed, Rule};
use crate::Result;
use crate::checkpoint::codec::{self, Reader};
use crate::operator::form::Form;
use crate::operator::key_map::{KeyId, KeyMap};
use crate::operator::row_store::{RowId, RowStore};

pub struct EmitFinal {
    /// An identity is without a row only within a transaction, so an update keeps its place.
    table: KeyMap<Option<RowId>>,
    rows: RowStore,
    order: List,
    links: Links,
    /// The identities whose rows this transaction has taken back.
    vacated: Vec<KeyId>,
}

impl EmitFinal {
    pub fn new(input: &Feed<'_>) -> Self {
        Self {
            table: input.key_map(),
            rows: RowStore::default(),
            order: List::default(),
            links: Links::default(),
            vacated: Vec::new(),
        }
    }
}

impl Rule for EmitFinal {
    const NAME: &'static str = "final";

    #[inline]
    fn apply(&mut self, transaction: Transaction<'_>, _: &mut Writer) {
        for row in transaction.removals() {
            if let Some(key) = self.table.find(row)
                && let Some(old) = self.table[key].take()
            {
                self.rows.remove(old);
                self.vacated.push(key);
            }
        }
        for row in transaction.additions() {
            let known = self.table.len();
            let key = self.table.find_or_insert(row, || None);
            if self.table.len() > known {
                self.links.append(&mut self.order, key);
            }
            if let Some(old) = self.table[key].replace(self.rows.insert(row, ())) {
                self.rows.remove(old);
            }
        }
        for key in self.vacated.drain(..) {
            if self.table[key].is_none() {
                self.links.unlink(&mut self.order, key);
                self.table.remove(key);
            }
        }
    }

    fn finish(&mut self, out: &mut Writer) -> bool {
        let Some(key) = self.order.first() else {
            return true;
        };
        self.links.unlink(&mut self.order, key);
        if let Some(id) = self.table[key] {
            out.add(self.rows.row(id));
        }
        false
    }

    fn settle(&mut self) -> Result<usize> {
        Ok(self.table.bytes() + self.rows.bytes() + self.links.bytes())
    }

    fn save(&self, form: &Form, to: &mut codec::Writer<'_>) {
        let cells = &form.port(0);
        let ids = self
            .links
            .members(&self.order)
            .filter_map(|key| self.table[key]);
        to.rows(ids.map(|id| self.rows.row(id)), cells);
    }

    fn load(&mut self, form: &Form, from: &mut Reader<'_>) -> Result<()> {
        let cells = &form.port(0);
        for row in from.rows(cells)?.rows() {
            let key = self
                .table
                .insert_loaded(row, Some(self.rows.insert(row, ())))?;
            self.links.append(&mut self.order, key);
        }
        Ok(())
    }
}
