//! Tells of rejects: the first few on standard error, or all of them in a file.

use std::io::Write;

use weir_runtime::value::json;

use super::message;
use crate::{Reject, RunError, Stopper, Value};

/// How many are shown when there is no file for them.
const SHOWN: u64 = 5;

/// Where they are kept, and what messages call that.
pub type RejectsFile = (Box<dyn Write + Send>, String);

pub struct Rejects {
    file: Option<RejectsFile>,
    /// The error that ends a strict run shows its one reject.
    is_strict: bool,
    stopper: Stopper,
    dropped: u64,
    /// The rows that were used without one of their values.
    kept: u64,
    failure: Option<RunError>,
}

impl Rejects {
    pub fn new(file: Option<RejectsFile>, is_strict: bool, stopper: Stopper) -> Self {
        Self {
            file,
            is_strict,
            stopper,
            dropped: 0,
            kept: 0,
            failure: None,
        }
    }

    pub fn add(&mut self, reject: &Reject) {
        match &mut self.file {
            Some((file, name)) => {
                if let Err(error) = file.write_all(json_line(reject).as_bytes()) {
                    self.failure.get_or_insert(RunError::io(name)(error));
                    self.stopper.stop();
                }
            }
            None if self.is_strict || self.dropped + self.kept >= SHOWN => {}
            None => message::warning(reject),
        }
        match reject.kept {
            true => self.kept += 1,
            false => self.dropped += 1,
        }
    }

    /// Prints the count, and returns whether there were rejects that no file has kept.
    pub fn finish(self) -> Result<bool, RunError> {
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        let dropped = format!("{} rejected", message::count(self.dropped, "record"));
        let kept = format!("{} left out", message::count(self.kept, "value"));
        let count = match (self.dropped, self.kept) {
            (0, 0) => return Ok(false),
            (_, 0) => dropped,
            (0, _) => kept,
            _ => format!("{dropped} and {kept}"),
        };
        match &self.file {
            Some((_, name)) => message::warning(format!("{count}; see {name}")),
            None if self.dropped + self.kept <= SHOWN => message::warning(count),
            None => message::warning(format!("{count}; --rejects PATH keeps them all")),
        }
        Ok(self.file.is_none())
    }
}

fn json_line(reject: &Reject) -> String {
    let [source, number, raw] = reject.record.as_ref().map_or([Value::Null; 3], |record| {
        let number = Value::Integer(record.line as i64);
        [
            Value::Text(&record.source),
            number,
            Value::Text(&record.text),
        ]
    });
    let place = match reject.record.as_ref().and_then(|record| record.message) {
        Some((partition, offset)) => vec![
            (",\"partition\":", Value::Integer(partition.into())),
            (",\"offset\":", Value::Integer(offset)),
        ],
        None => vec![(",\"line\":", number)],
    };
    let mut line = String::new();
    for (lead, value) in [("{\"source\":", source)].into_iter().chain(place).chain([
        (",\"reason\":", Value::Text(&reject.reason)),
        (",\"raw\":", raw),
        (",\"kept\":", Value::Boolean(reject.kept)),
    ]) {
        line.push_str(lead);
        json::write(value, &mut line);
    }
    line + "}\n"
}
