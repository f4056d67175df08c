//! Where a changing stream begins: each row is numbered, and becomes a transaction.

use super::Feed;
use crate::Result;
use crate::operator::form::Form;
use crate::operator::promise::Promise;
use crate::operator::{END, Operator, Pulled, Rows};
use crate::row::{Batch, Header};
use crate::value::Value;

pub struct Begin {
    width: usize,
    is_timed: bool,
    batches: Vec<Batch>,
    count: u64,
    watermark: i64,
    promise: Promise,
    /// That of the last row or watermark given. On live input an earlier row counts as arriving then.
    time: i64,
    form: Form,
}

impl Begin {
    pub fn new(input: &Feed<'_>, is_timed: bool) -> Self {
        Self {
            width: input.width(),
            is_timed,
            batches: Vec::new(),
            time: i64::MIN,
            count: 0,
            watermark: i64::MIN,
            promise: Promise::default(),
            form: Form::new("begin", input.0),
        }
    }
}

impl Operator for Begin {
    fn push(&mut self, _: usize, rows: Batch) -> Result<()> {
        self.batches.push(rows);
        Ok(())
    }

    fn advance(&mut self, _: usize, watermark: i64) -> Result<()> {
        if watermark == END || self.is_timed {
            self.watermark = watermark;
            self.promise.note(watermark);
        }
        Ok(())
    }

    fn pull(&mut self) -> Result<Pulled> {
        let batches = std::mem::take(&mut self.batches);
        let (width, is_timed, mut time, first) = (self.width, self.is_timed, self.time, self.count);
        for row in batches.iter().flat_map(Batch::rows) {
            (self.time, self.count) = (self.time.max(row.header().time), self.count + 1);
        }
        let number = move || {
            let mut out = Batch::default();
            out.reserve(batches.iter().map(Batch::size).sum::<usize>() * 3 / 2);
            for (number, row) in (first..).zip(batches.iter().flat_map(Batch::rows)) {
                time = if is_timed {
                    time.max(row.header().time)
                } else {
                    0
                };
                let identity = [Value::Integer(number as i64)];
                out.push_extended(Header::new(time, number), row, width, &identity);
            }
            Ok(out)
        };
        self.time = self.time.max(self.watermark);
        let pulled = Pulled {
            rows: Rows::Deferred(Box::new(number)),
            ..Pulled::default()
        };
        Ok(self.promise.make(self.watermark, pulled))
    }

    fn save(&mut self, to: &mut Vec<u8>) -> Result<()> {
        let to = &mut self.form.writer(to)?;
        self.promise.save(to);
        to.number(self.count);
        to.signed(self.watermark);
        to.signed(self.time);
        to.finish()
    }

    fn load(&mut self, from: &[u8]) -> Result<()> {
        let from = &mut self.form.reader(from)?;
        (self.promise, self.count) = (Promise::load(from)?, from.counter()?);
        (self.watermark, self.time) = (from.signed()?, from.signed()?);
        from.finish()
    }
}
