//! Loads the right side of an ordinary join into a table, which the left's kernel probes inline.

use std::sync::{Arc, OnceLock};

use super::{END, Operator, Pulled, Workshop};
use crate::Result;
use crate::kernel::LookupTable;
use crate::memory::Charge;
use crate::operator::form::Form;
use crate::row::Batch;

pub struct Lookup {
    keys: usize,
    batches: Vec<Batch>,
    bytes: usize,
    loaded: Arc<OnceLock<LookupTable>>,
    charge: Charge,
    form: Form,
}

impl Lookup {
    pub fn new(workshop: &Workshop<'_>) -> Self {
        Self {
            keys: workshop.spec.ports[0].keys.unwrap_or(0),
            batches: Vec::new(),
            bytes: 0,
            loaded: workshop.environment.lookups[workshop.id.0].clone(),
            charge: Charge::new(workshop.meter),
            form: Form::new("lookup", workshop),
        }
    }
}

impl Operator for Lookup {
    fn push(&mut self, _: usize, rows: Batch) -> Result<()> {
        self.bytes += self.batches.push_mut(rows).capacity();
        self.charge.set(self.bytes);
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        if watermark == END {
            let load = || LookupTable::new(&std::mem::take(&mut self.batches), self.keys);
            self.charge.set(self.loaded.get_or_init(load).bytes());
        }
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        Ok(Pulled::default())
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        let table = self.loaded.get();
        let batches = table
            .map(LookupTable::rows)
            .into_iter()
            .chain(&self.batches);
        to.rows(batches.flat_map(Batch::rows), &self.form.port(0));
        to.flag(table.is_some());
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        self.push(0, from.rows(&self.form.port(0))?)?;
        if from.flag()? {
            self.advance(0, END)?;
        }
        from.finish()
    }
}
