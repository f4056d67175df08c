//! A named window: holds each partition's rows until they are too many, too old, or left idle.

use weir_ir::Retention;

use super::list::{Links, List};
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

pub struct Retain {
    retention: Retention,
    /// None is empty.
    partitions: KeyMap<Partition>,
    /// Each with its partition.
    rows: RowStore<KeyId>,
    links: Links,
    /// By row.
    aged: Timers,
    /// By partition.
    idle: Timers,
}

#[derive(Default)]
struct Partition {
    /// Oldest first.
    rows: List,
    len: u64,
}

impl Retain {
    pub fn new(input: &Feed<'_>, retention: Retention) -> Self {
        Self {
            retention,
            partitions: input.key_map(),
            rows: RowStore::default(),
            links: Links::default(),
            aged: Timers::default(),
            idle: Timers::default(),
        }
    }

    #[inline]
    fn keep(&mut self, row: Row<'_>, key: KeyId) -> RowId {
        let (id, partition) = (self.rows.insert(row, key), &mut self.partitions[key]);
        self.links.append(&mut partition.rows, id);
        partition.len += 1;
        id
    }

    #[inline]
    fn evict(&mut self, id: RowId, out: &mut Writer) {
        let partition = &mut self.partitions[self.rows[id]];
        self.links.unlink(&mut partition.rows, id);
        partition.len -= 1;
        self.aged.cancel(id);
        out.remove(self.rows.row(id));
        self.rows.remove(id);
    }

    fn close(&mut self, key: KeyId) {
        self.idle.cancel(key);
        self.partitions.remove(key);
    }
}

impl Rule for Retain {
    const NAME: &'static str = "retain";

    #[inline]
    fn apply(&mut self, transaction: Transaction<'_>, out: &mut Writer) {
        let Retention {
            rows,
            duration,
            gap,
        } = self.retention;
        for row in transaction.additions().filter(|_| rows != Some(0)) {
            let key = self.partitions.find_or_insert(row, Partition::default);
            if Some(self.partitions[key].len) == rows
                && let Some(oldest) = self.partitions[key].rows.first()
            {
                self.evict(oldest, out);
            }
            let id = self.keep(row, key);
            if let Some(duration) = duration {
                self.aged
                    .set(id, Due::at(out.now().saturating_add(duration)));
            }
            if let Some(gap) = gap {
                self.idle
                    .set(key, Due::after(out.now().saturating_add(gap)));
            }
            out.add(row);
        }
    }

    #[inline]
    fn next_due(&self) -> Option<Due> {
        self.aged
            .next_due()
            .into_iter()
            .chain(self.idle.next_due())
            .min()
    }

    fn expire(&mut self, out: &mut Writer) {
        if self.aged.next_due() == self.next_due()
            && let Some(id) = self.aged.pop()
        {
            let key = self.rows[id];
            self.evict(id, out);
            if self.partitions[key].len == 0 {
                self.close(key);
            }
        } else if let Some(key) = self.idle.pop() {
            while let Some(oldest) = self.partitions[key].rows.first() {
                self.evict(oldest, out);
            }
            self.close(key);
        }
    }

    fn settle(&mut self) -> Result<usize> {
        let timers = self.aged.bytes() + self.idle.bytes();
        Ok(self.partitions.bytes() + self.rows.bytes() + self.links.bytes() + timers)
    }

    fn save(&self, form: &Form, to: &mut codec::Writer<'_>) {
        let cells = &form.port(0);
        to.list(self.partitions.iter(), |to, (key, partition)| {
            self.partitions.save_key(key, to);
            self.idle.save(key, to);
            to.list(self.links.members(&partition.rows), |to, id| {
                to.row(self.rows.row(id), cells);
                self.aged.save(id, to);
            });
        });
    }

    fn load(&mut self, form: &Form, from: &mut Reader<'_>) -> Result<()> {
        let cells = &form.port(0);
        while from.flag()? {
            let key = self
                .partitions
                .load_entry(cells, from, |_| Ok(Partition::default()))?;
            self.idle.load(key, from)?;
            while from.flag()? {
                let id = self.keep(from.row(cells)?.row_at(0), key);
                self.aged.load(id, from)?;
            }
        }
        Ok(())
    }
}
