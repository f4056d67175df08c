//! `LIMIT` and `OFFSET`. Reaching the limit ends the stream, and so the reading.

use super::{END, Operator, Pulled, Rows, Workshop};
use crate::Result;
use crate::operator::form::Form;
use crate::row::{Batch, Position};

pub struct Limit {
    to_skip: u64,
    to_give: u64,
    ready: Batch,
    watermark: Option<i64>,
    /// That of the last row given.
    position: Position,
    form: Form,
}

impl Limit {
    pub fn new(offset: u64, count: Option<u64>, workshop: &Workshop<'_>) -> Self {
        let to_give = count.unwrap_or(u64::MAX);
        Self {
            to_skip: offset,
            to_give,
            ready: Batch::default(),
            watermark: None,
            position: 0,
            form: Form::new("limit", workshop),
        }
    }
}

impl Operator for Limit {
    fn push(&mut self, _: usize, rows: Batch) -> Result<()> {
        for row in rows.rows() {
            if self.to_skip > 0 {
                self.to_skip -= 1;
            } else if self.to_give > 0 {
                self.to_give -= 1;
                self.position = row.header().position;
                self.ready.push(row);
            }
        }
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        self.watermark = Some(watermark);
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        let reached = self.to_give == 0;
        Ok(Pulled {
            rows: Rows::Ready(std::mem::take(&mut self.ready)),
            watermark: if reached {
                Some(END)
            } else {
                self.watermark.take()
            },
            cutoff: reached.then_some(self.position),
            ..Pulled::default()
        })
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        to.number(self.to_skip);
        to.number(self.to_give);
        to.number(self.position);
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        (self.to_skip, self.to_give) = (from.number()?, from.number()?);
        self.position = from.number()?;
        from.finish()
    }
}
