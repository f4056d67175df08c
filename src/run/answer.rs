//! Rows that no program has to compute, such as those of `DESCRIBE`.

use std::io::{self, Write};

use weir_runtime::engine::Sink;
use weir_runtime::row::{Batch, Header};
use weir_runtime::value::Value;
use weir_runtime::{Error, Result};

/// A value that owns its text.
pub(crate) enum Fact {
    Text(String),
    Boolean(bool),
    #[cfg(feature = "cli")]
    Number(Value<'static>),
}

impl Fact {
    fn value(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(text),
            Self::Boolean(value) => Value::Boolean(*value),
            #[cfg(feature = "cli")]
            Self::Number(value) => *value,
        }
    }
}

pub(super) fn deliver(rows: &[Vec<Fact>], sink: Sink<'_>) -> Result<()> {
    let rows = rows.iter().map(|row| row.iter().map(Fact::value));
    match sink {
        Sink::Rows(mut callback) => {
            rows.for_each(|row| callback(&Vec::from_iter(row), 1));
            Ok(())
        }
        Sink::Bytes {
            encoder,
            mut writer,
            name,
            ..
        } => {
            let (mut batch, mut bytes) = (Batch::default(), Vec::new());
            rows.for_each(|row| batch.push_values(Header::new(0, 0), row));
            encoder.header(&mut bytes);
            encoder.encode(&batch, &mut bytes);
            match writer.write_all(&bytes).and_then(|()| writer.flush()) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                written => written.map_err(Error::io(name)),
            }
        }
    }
}
