//! A keyed table: each row replaces the one before it with the same key.

use weir_ir::ColumnId;

use super::transaction::Transaction;
use super::writer::Writer;
use super::{Feed, Rule};
use crate::Result;
use crate::checkpoint::codec::{self, Reader};
use crate::operator::form::Form;
use crate::operator::key_map::KeyMap;
use crate::operator::row_store::{RowId, RowStore};
use crate::value::Value;

pub struct Upsert {
    deletes: Option<usize>,
    /// A key is without a row only while that is being replaced.
    latest: KeyMap<Option<RowId>>,
    rows: RowStore,
}

impl Upsert {
    pub fn new(input: &Feed<'_>, deletes: Option<ColumnId>) -> Result<Self> {
        Ok(Self {
            deletes: input.cell_if_any(deletes)?,
            latest: input.key_map(),
            rows: RowStore::default(),
        })
    }
}

impl Rule for Upsert {
    const NAME: &'static str = "upsert";

    #[inline]
    fn apply(&mut self, transaction: Transaction<'_>, out: &mut Writer) {
        for row in transaction.additions() {
            let key = self.latest.find_or_insert(row, || None);
            if let Some(old) = self.latest[key] {
                out.remove(self.rows.row(old));
                self.rows.remove(old);
            }
            if self.deletes.map(|cell| row.get(cell)) == Some(Value::Boolean(true)) {
                self.latest.remove(key);
            } else {
                self.latest[key] = Some(self.rows.insert(row, ()));
                out.add(row);
            }
        }
    }

    fn settle(&mut self) -> Result<usize> {
        Ok(self.latest.bytes() + self.rows.bytes())
    }

    fn save(&self, form: &Form, to: &mut codec::Writer<'_>) {
        let cells = &form.port(0);
        to.rows(self.rows.ids().map(|id| self.rows.row(id)), cells);
    }

    fn load(&mut self, form: &Form, from: &mut Reader<'_>) -> Result<()> {
        let cells = &form.port(0);
        for row in from.rows(cells)?.rows() {
            self.latest
                .insert_loaded(row, Some(self.rows.insert(row, ())))?;
        }
        Ok(())
    }
}
