//! One scale for the many ways in which loggers write a level.

use super::call::{Call, Outcome};
use crate::value::Value;

#[rustfmt::skip]
const SPELLINGS: [(&str, &[&str]); 6] = [
    ("info", &["info", "i", "inf", "information", "informational", "notice", "note", "log", "http"]),
    ("debug", &["debug", "d", "dbg", "dbug", "debu", "fine", "config"]),
    ("warn", &["warn", "w", "wrn", "warning"]),
    ("error", &["error", "e", "err", "erro", "eror", "severe", "fail", "exception"]),
    ("trace", &["trace", "t", "trc", "trce", "trac", "v", "vrb", "verbose", "finer", "finest", "silly"]),
    ("fatal", &[
        "fatal", "f", "ftl", "fata", "c", "crit", "critical", "alert", "emerg", "emergency",
        "panic", "dpanic",
    ]),
];

pub fn log_level(call: Call<'_>) -> Outcome<'_> {
    let level = match call.take()? {
        Value::Text(text) => named(text),
        number => number.to_f64().and_then(|number| numbered(number as i64)),
    };
    Ok(level.map_or(Value::Null, Value::Text))
}

fn named(text: &str) -> Option<&'static str> {
    let text = text.trim_matches([' ', '[', ']', '<', '>', ':']);
    // Apache and PostgreSQL number their finer levels, as in `trace3`.
    let word = text.trim_end_matches(|it: char| it.is_ascii_digit());
    let mut levels = SPELLINGS.iter();
    let found = levels.find(|(_, words)| words.iter().any(|it| it.eq_ignore_ascii_case(word)));
    found
        .map(|(level, _)| *level)
        .or_else(|| numbered(text.parse().ok()?))
}

/// Syslog's severities count down from 7, and Bunyan's and Pino's levels up from 10.
fn numbered(number: i64) -> Option<&'static str> {
    Some(match number {
        10..20 => "trace",
        7 | 20..30 => "debug",
        5 | 6 | 30..40 => "info",
        4 | 40..50 => "warn",
        3 | 50..60 => "error",
        0..=2 | 60..70 => "fatal",
        _ => return None,
    })
}
