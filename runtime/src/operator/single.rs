//! The one row of a `SELECT` that has no `FROM`.

use super::{END, Operator, Pulled, Rows, Workshop};
use crate::Result;
use crate::operator::form::Form;
use crate::row::{Batch, Header};

pub struct Single {
    given: bool,
    form: Form,
}

impl Single {
    pub fn new(workshop: &Workshop<'_>) -> Self {
        Self {
            given: false,
            form: Form::new("single", workshop),
        }
    }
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

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        to.flag(self.given);
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        self.given = from.flag()?;
        from.finish()
    }
}
