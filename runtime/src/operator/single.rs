//! The one row of a `SELECT` that has no `FROM`.

use super::{END, Operator, Pulled, Rows};
use crate::Result;
use crate::row::{Batch, Header};

#[derive(Default)]
pub struct Single {
    given: bool,
}

impl Operator for Single {
    fn push(&mut self, _: usize, _: Batch) -> Result<()> {
        Ok(())
    }

    fn advance(&mut self, _: usize, _: i64) -> Result<()> {
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        let mut rows = Batch::default();
        if !std::mem::replace(&mut self.given, true) {
            rows.push_values(Header::new(0, 0), []);
        }
        Ok(Pulled {
            rows: Rows::Ready(rows),
            watermark: Some(END),
            ..Pulled::default()
        })
    }
}
