//! Standard error. Messages quote data and file names, so control characters are escaped.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use weir_runtime::encode::escape_controls;

use super::screen::Screen;

pub fn error(message: impl Display) {
    labelled("error", "1;31", &message);
}

pub fn warning(message: impl Display) {
    labelled("warning", "1;33", &message);
}

pub fn note(label: &str, message: impl Display) {
    labelled(label, "1", &message);
}

fn labelled(label: &str, color: &str, message: &dyn Display) {
    let message = message.to_string();
    let message = escape_controls(&message);
    write(&match wants_color(&io::stderr()) {
        true => format!("\x1b[{color}m{label}:\x1b[0m {message}\n"),
        false => format!("{label}: {message}\n"),
    });
}

/// Writes text that is known to be safe. If that fails, there is nowhere left to say so.
pub fn write(text: &str) {
    let _ = Screen::lock().above(|| io::stderr().write_all(text.as_bytes()));
}

pub fn wants_color(stream: &impl IsTerminal) -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    stream.is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}

/// `1 row`, `2 rows`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `0.5 KB`, `850 MB`, `1.2 GB`.
pub fn bytes(count: f64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB")];
    let (size, unit) = (units.into_iter().find(|it| count >= it.0)).unwrap_or((1e3, "KB"));
    let places = usize::from(count < 100.0 * size);
    format!("{:.places$} {unit}", count / size)
}
