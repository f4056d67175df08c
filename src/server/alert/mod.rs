//! Alerts. When a row enters an alert's result, a row is added to `LVAlerts` in the same commit as
//! its cause. A [courier](Couriers) then takes that to the alert's webhook or command.

mod action;
mod courier;

use std::fmt::Write;

pub use courier::Couriers;

use super::cells;
use super::json::ObjectWriter;
use super::script::{duration, place_of};
use super::store::Batch;
use crate::hosted::Declared;
use crate::{Type, Value};
use action::Action;

/// The place of the table among the server's.
pub const TABLE: usize = 0;
pub const TABLE_NAME: &str = "LVAlerts";
pub const ONLY_ALERTS_WRITE: &str = "only alerts write to `LVAlerts`";

const COLUMNS: [(&str, Type); 5] = [
    ("Created", Type::Timestamp),
    ("Name", Type::Varchar),
    ("Severity", Type::Varchar),
    ("Message", Type::Varchar),
    ("Payload", Type::Json),
];
const MOST_ROWS: usize = 100_000;

pub fn declaration() -> Declared {
    Declared {
        columns: COLUMNS.map(|(name, ty)| (name.into(), ty)).into(),
        options: vec![("max_rows".into(), MOST_ROWS.to_string())],
        ..Declared::default()
    }
}

#[derive(Clone)]
pub struct Alert {
    name: String,
    severity: String,
    message: Vec<Piece>,
    /// For so many nanoseconds after it fires, it does not.
    quiet: i64,
    actions: Vec<Action>,
    columns: Vec<String>,
}

#[derive(Clone)]
enum Piece {
    Text(String),
    Column(usize),
}

impl Alert {
    pub fn new(
        name: String,
        options: &[(String, String)],
        columns: &[(String, Type)],
    ) -> Result<Self, String> {
        let mut alert = Self {
            severity: "warning".into(),
            message: vec![Piece::Text(name.clone())],
            name,
            quiet: 0,
            actions: Vec::new(),
            columns: columns.iter().map(|column| column.0.clone()).collect(),
        };
        for (option, value) in options {
            match option.as_str() {
                "severity" => alert.severity.clone_from(value),
                "message" => alert.message = pieces(value, &alert.columns)?,
                "quiet" => alert.quiet = duration(option, value)?,
                "webhook" => alert.actions.push(Action::webhook(value)?),
                "command" => alert.actions.push(Action::Command(value.clone())),
                _ => {
                    return Err(format!(
                        "an alert has no option `{option}`; \
                         the options are severity, message, quiet, webhook and command"
                    ));
                }
            }
        }
        Ok(alert)
    }
}

/// Cuts a message at each `$column`. A `$` before anything but a letter is itself, as is `$$`.
fn pieces(template: &str, columns: &[String]) -> Result<Vec<Piece>, String> {
    let (mut pieces, mut rest) = (Vec::new(), template);
    while let Some((text, after)) = rest.split_once('$') {
        pieces.push(Piece::Text(text.into()));
        if !after.starts_with(|it: char| it.is_alphabetic() || it == '_') {
            pieces.push(Piece::Text("$".into()));
            rest = after.strip_prefix('$').unwrap_or(after);
            continue;
        }
        rest = after.trim_start_matches(|it: char| it.is_alphanumeric() || it == '_');
        let name = &after[..after.len() - rest.len()];
        let unknown = || format!("the message has ${name}, and the query selects no such column");
        pieces.push(Piece::Column(
            place_of(name, columns.iter()).ok_or_else(unknown)?,
        ));
    }
    pieces.push(Piece::Text(rest.into()));
    Ok(pieces)
}

/// Makes the rows of `LVAlerts` for one alert.
pub struct Trigger {
    alert: Alert,
    payloads: ObjectWriter,
    quiet_until: i64,
}

impl Trigger {
    pub fn new(alert: Alert) -> Self {
        Self {
            payloads: ObjectWriter::new(alert.columns.iter().map(String::as_str)),
            alert,
            quiet_until: i64::MIN,
        }
    }

    /// `row` has entered the result.
    pub fn fire(&mut self, row: &[u8], time: i64, batch: &mut Batch) {
        if time < self.quiet_until {
            return;
        }
        self.quiet_until = time.saturating_add(self.alert.quiet);
        let (mut message, mut payload) = (String::new(), String::new());
        for piece in &self.alert.message {
            match piece {
                Piece::Text(text) => message.push_str(text),
                Piece::Column(at) => {
                    _ = write!(
                        message,
                        "{}",
                        cells::values(row).nth(*at).unwrap_or_default()
                    )
                }
            }
        }
        self.payloads.write(row, &mut payload);
        let values = [
            Value::Timestamp(time),
            Value::Text(&self.alert.name),
            Value::Text(&self.alert.severity),
            Value::Text(&message),
            Value::Json(&payload),
        ];
        batch.push(values.map(Some), false);
    }
}
