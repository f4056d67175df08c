//! Syslog: RFC 3164, the same with rsyslog's ISO times, and RFC 5424.

mod learn;

use weir_ir::Guess;
use weir_ir::layout::Layout;

use super::grammar::{Cells, Examples, Grammar, one_line};
use super::stamped::is_level;
use super::{Decoded, line};
use crate::time::MONTHS;

const NAMES: [&str; 7] = [
    "ts", "host", "app", "pid", "message", "facility", "severity",
];
const TS: usize = 0;
const HOST: usize = 1;
const APP: usize = 2;
const PID: usize = 3;
const MESSAGE: usize = 4;
const FACILITY: usize = 5;
const SEVERITY: usize = 6;

#[rustfmt::skip]
const FACILITIES: [&str; 24] = [
    "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv",
    "ftp", "ntp", "audit", "alert", "clock", "local0", "local1", "local2", "local3", "local4",
    "local5", "local6", "local7",
];
const SEVERITIES: [&str; 8] = [
    "emerg", "alert", "crit", "err", "warning", "notice", "info", "debug",
];

#[derive(Clone, Copy, Debug)]
pub struct Syslog {
    /// What a program sends to its own machine's daemon names no host.
    pub has_host: bool,
}

impl Syslog {
    /// Whether `line` has all the parts, so that it is no other log that starts with a time.
    pub fn resembles(mut self, line: &str) -> bool {
        let mut cells = Cells::new(NAMES.len());
        let is_row = cells.read(&mut self, line).1 == Decoded::Row;
        let get = |column| cells.get(column, line).map(|it| it.raw);
        let is_name = |name: &str| {
            !is_level(name) && !name.ends_with(':') && name.starts_with(char::is_alphanumeric)
        };
        let has_priority = get(SEVERITY).is_some();
        let has_time = get(TS).is_some_and(|ts| ts.contains(':') && !ts.contains(','));
        let has_tag = get(APP).is_some_and(is_name) && (self.has_host || get(PID).is_some());
        is_row && get(HOST).is_none_or(is_name) && (has_priority || has_time && has_tag)
    }

    fn cut_line(self, line: &str, cells: &mut Cells) -> Option<()> {
        let (priority, rest) = priority(line::without_bom(line));
        if let Some(priority) = priority {
            cells.make(FACILITY, [FACILITIES[priority / 8]]);
            cells.make(SEVERITY, [SEVERITIES[priority % 8]]);
            if let Some(rest) = rest.strip_prefix("1 ") {
                return cut_rfc5424(rest, cells);
            }
        }
        let (ts, mut rest) = rest.split_at(time_len(rest)?);
        cells.set(TS, ts);
        rest = rest.strip_prefix(' ')?;
        if self.has_host {
            let host;
            (host, rest) = word(rest);
            cells.set(HOST, host);
        }
        let (tag, message) = word(rest);
        let Some(tag) = tag.strip_suffix(':') else {
            cells.set(MESSAGE, rest);
            return Some(());
        };
        match tag.strip_suffix(']').and_then(|it| it.split_once('[')) {
            Some((app, pid)) => {
                cells.set(APP, app);
                cells.set(PID, pid);
            }
            None => cells.set(APP, tag),
        }
        cells.set(MESSAGE, message);
        Some(())
    }
}

/// The text before and after the first space.
#[inline]
fn word(text: &str) -> (&str, &str) {
    let len = text.bytes().position(|byte| byte == b' ');
    len.map_or(text.split_at(text.len()), |len| {
        (&text[..len], &text[len + 1..])
    })
}

/// The number in a leading `<34>`, and the rest of the line.
fn priority(line: &str) -> (Option<usize>, &str) {
    let parts = line.strip_prefix('<').and_then(|it| it.split_once('>'));
    match parts.and_then(|(number, rest)| Some((number.parse().ok()?, rest))) {
        Some((priority @ ..192, rest)) => (Some(priority), rest),
        _ => (None, line),
    }
}

/// The length of a leading `Mar  1 10:00:00` or `2026-03-01T10:00:00Z`.
fn time_len(text: &str) -> Option<usize> {
    let is_figures = |word: &str| word.starts_with(|it: char| it.is_ascii_digit());
    let (first, rest) = word(text);
    if is_figures(first) {
        return (first.get(4..5) == Some("-")).then_some(first.len());
    }
    MONTHS
        .iter()
        .find(|month| month[..3].eq_ignore_ascii_case(first))?;
    let rest = rest.strip_prefix(' ').unwrap_or(rest);
    let (day, after) = word(rest);
    let (clock, _) = word(after);
    (is_figures(day) && is_figures(clock)).then(|| text.len() - after.len() + clock.len())
}

fn cut_rfc5424(mut rest: &str, cells: &mut Cells) -> Option<()> {
    for column in [TS, HOST, APP, PID] {
        let value;
        (value, rest) = word(rest);
        cells.set_unless_dash(column, value);
    }
    let (_message_id, rest) = word(rest);
    let rest = rest
        .strip_prefix('-')
        .or_else(|| after_structured_data(rest))?;
    cells.set(
        MESSAGE,
        line::without_bom(rest.strip_prefix(' ').unwrap_or(rest)),
    );
    Some(())
}

fn after_structured_data(text: &str) -> Option<&str> {
    let mut bytes = text.strip_prefix('[')?.bytes();
    let mut is_quoted = false;
    loop {
        match bytes.next()? {
            b'\\' => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            b']' if !is_quoted && bytes.clone().next() != Some(b'[') => {
                return Some(&text[text.len() - bytes.len()..]);
            }
            _ => {}
        }
    }
}

impl Grammar for Syslog {
    const NAME: &'static str = "syslog";

    fn names(&self) -> Vec<&str> {
        NAMES.into()
    }

    fn known_guess(&self, column: usize) -> Option<Guess> {
        Some(match column {
            TS => Guess::Timestamp,
            PID => Guess::Number,
            _ => Guess::Text,
        })
    }

    fn cut(&mut self, text: &str, cells: &mut Cells) -> (usize, Decoded) {
        one_line(text, |line| {
            self.cut_line(line, cells)
                .ok_or("not a syslog message: expected a time and a host")
        })
    }

    fn learn(&self, examples: &Examples) -> Option<Layout> {
        learn::learn(*self, examples)
    }
}
