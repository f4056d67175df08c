//! Loads the right side of an ordinary join into a table, which the left's kernel probes inline.

use std::sync::{Arc, OnceLock};

use super::{END, Operator, Pulled, Workshop};
use crate::Result;
use crate::group::{Shape, StateLayout, Table};
use crate::kernel::LookupTable;
use crate::memory::Charge;
use crate::row::Batch;
use crate::value::Cell;

pub struct Lookup {
    /// A group's state is the number of bytes in its rows, and later where they start and end.
    table: Option<Table>,
    rows: Batch,
    /// The entry of each row's group.
    entries: Vec<u32>,
    loaded: Arc<OnceLock<LookupTable>>,
    charge: Charge,
}

impl Lookup {
    pub fn new(workshop: &Workshop<'_>) -> Self {
        let state = StateLayout {
            words: 2,
            ..StateLayout::default()
        };
        let shape = Shape {
            keys: workshop.spec.ports[0].keys.unwrap_or(0),
            state,
            meter: workshop.meter.clone(),
        };
        Self {
            table: Some(Table::new(&Arc::new(shape))),
            rows: Batch::default(),
            entries: Vec::new(),
            loaded: workshop.environment.lookups[workshop.id.0].clone(),
            charge: Charge::new(workshop.meter),
        }
    }

    /// Copies the rows so that those of each key lie together, in their order.
    fn load(&mut self, mut table: Table) -> LookupTable {
        let mut order: Vec<_> = self.entries.iter().zip(self.rows.rows()).collect();
        order.sort_by_key(|pair| pair.0);
        let mut rows = Batch::default();
        rows.reserve(self.rows.size());
        for group in order.chunk_by(|a, b| a.0 == b.0) {
            let start = rows.size();
            group.iter().for_each(|pair| rows.push(pair.1));
            table
                .state_mut(*group[0].0 as usize)
                .copy_from_slice(&[start as u64, rows.size() as u64]);
        }
        (self.rows, self.entries) = Default::default();
        LookupTable::new(table, rows)
    }
}

impl Operator for Lookup {
    fn push(&mut self, _: usize, rows: Batch) -> Result<()> {
        let Some(table) = &mut self.table else {
            return Ok(());
        };
        let mut keys = vec![Cell::default(); table.shape().keys];
        for row in rows.rows() {
            for (index, key) in keys.iter_mut().enumerate() {
                *key = Cell::encode(row.get(1 + index), |text| text.as_ptr() as u64);
            }
            // NULL equals nothing.
            if !keys.contains(&Cell::default()) {
                // SAFETY: the keys' text is in the row.
                self.entries
                    .push(unsafe { table.find_or_insert(row.cell(0).bits, &keys) } as u32);
                self.rows.push(row);
            }
        }
        table.account();
        self.charge.set(self.rows.size());
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        if let Some(table) = self.table.take_if(|_| watermark == END) {
            let table = self.load(table);
            self.loaded.get_or_init(|| table);
        }
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        Ok(Pulled::default())
    }
}
