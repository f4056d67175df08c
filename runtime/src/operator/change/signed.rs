//! Where a changing stream begins whose rows already say which of them are taken back.

use super::writer::Writer;
use crate::operator::promise::Promise;
use crate::operator::{Operator, Pulled, Rows};
use crate::row::Batch;
use crate::value::Value;
use crate::{Error, Result};

pub struct Signed {
    step: usize,
    watermark: i64,
    promise: Promise,
    out: Writer,
}

impl Signed {
    pub fn new(step: usize) -> Self {
        Self {
            step,
            watermark: i64::MIN,
            promise: Promise::default(),
            out: Writer::default(),
        }
    }
}

impl Operator for Signed {
    /// A transaction ends with its batch, so the host keeps a row and its replacement in one.
    fn push(&mut self, _: usize, rows: Batch) -> Result<()> {
        let mut transaction = None;
        for row in rows.rows() {
            let Value::Integer(step) = row.get(self.step) else {
                continue;
            };
            if transaction.replace(step / 2) != Some(step / 2) {
                self.out.begin(row.header().time.max(self.promise.latest()));
            }
            match step % 2 {
                0 => self.out.add(row),
                _ => self.out.remove(row),
            }
        }
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        self.watermark = watermark;
        self.promise.note(watermark);
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        let pulled = Pulled {
            rows: Rows::Ready(self.out.take()),
            ..Pulled::default()
        };
        Ok(self.promise.make(self.watermark, pulled))
    }

    fn save(&mut self, _: &mut Vec<u8>) -> Result<()> {
        Err(unsaved())
    }

    fn load(&mut self, _: &[u8]) -> Result<()> {
        Err(unsaved())
    }
}

fn unsaved() -> Error {
    Error::Usage("a query of a host's tables is not saved; push it their rows again".into())
}
