//! Rows that no program has to compute, such as those of `DESCRIBE`.

use std::io::{self, Write};

use weir_runtime::engine::Sink;
use weir_runtime::row::{Batch, Header};
use weir_runtime::value::Value;
use weir_runtime::{Error, Result};

/// Some rows at a time, as they become known.
pub(crate) type Answer = Box<dyn Iterator<Item = Result<Vec<Vec<Fact>>>> + Send>;

/// A value that owns its text.
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) enum Fact {
    Text(String),
    Json(String),
    Numeral(String),
    Boolean(bool),
    /// Any other, which borrows nothing.
    Plain(Value<'static>),
}

impl Fact {
    #[cfg(feature = "cli")]
    pub fn new(value: Value<'_>) -> Self {
        Self::Plain(match value {
            Value::Text(text) => return Self::Text(text.into()),
            Value::Json(text) => return Self::Json(text.into()),
            Value::Numeral(text) => return Self::Numeral(text.into()),
            Value::Null => Value::Null,
            Value::Boolean(value) => return Self::Boolean(value),
            Value::Integer(value) => Value::Integer(value),
            Value::Double(value) => Value::Double(value),
            Value::Decimal { units, scale } => Value::Decimal { units, scale },
            Value::Timestamp(nanos) => Value::Timestamp(nanos),
            Value::Date(days) => Value::Date(days),
            Value::Interval(interval) => Value::Interval(interval),
        })
    }

    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(text),
            Self::Json(text) => Value::Json(text),
            Self::Numeral(text) => Value::Numeral(text),
            Self::Boolean(value) => Value::Boolean(*value),
            Self::Plain(value) => *value,
        }
    }
}

pub(super) fn deliver(mut answer: Answer, sink: Sink<'_>) -> Result<()> {
    match sink {
        Sink::Rows(mut callback) => answer.try_for_each(|rows| {
            for row in rows? {
                callback(&Vec::from_iter(row.iter().map(Fact::value)), 1);
            }
            Ok(())
        }),
        Sink::Messages { .. } => Err(Error::Internal("an answer was sent to a topic".into())),
        Sink::Bytes {
            encoder,
            mut writer,
            name,
            ..
        } => {
            let mut bytes = Vec::new();
            encoder.header(&mut bytes);
            for rows in answer {
                let mut batch = Batch::default();
                for row in rows? {
                    batch.push_values(Header::new(0, 0), row.iter().map(Fact::value));
                }
                encoder.encode(&batch, &mut bytes);
                match writer.write_all(&bytes).and_then(|()| writer.flush()) {
                    Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
                    written => written.map_err(Error::io(&name))?,
                }
                bytes.clear();
            }
            Ok(())
        }
    }
}
