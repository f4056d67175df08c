//! From sampled values to a [`Schema`]: a guess for each column, and the column that holds time.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use weir_ir::{Guess, Kind, Path, Schema, SchemaColumn};

use super::local_date::date_ambiguity;
use super::tally::Tally;
use super::untyped::{Notation, boolean};
use crate::time::Calendar;
use crate::value::number::{infer, is_null_marker};

/// A survey runs at every start, so it reads no further than these.
const SURVEY_RECORDS: usize = 1000;
const SURVEY_BYTES: usize = 256 << 10;

/// Enough values to settle a column's guess.
const QUORUM: usize = 100;

/// The usual names of event time, the likeliest first, in lower case and without `_`, `-` or ` `.
const TIME_NAMES: &str = "rowtime ts timestamp @timestamp @t time datetime eventtime \
    eventtimestamp logtime realtimetimestamp timelocal timeiso8601 timemillis timestampms \
    timeunixnano asctime t date epoch msec unixtime createdat created";

/// The usual names of a level, written in the same way. Keys that lead to it are joined by dots.
const LEVEL_NAMES: &str = "level lvl loglevel log.level levelname @l @level severity severitytext \
    errorseverity record.level.name";

/// Under these names, any number is better than no time at all.
pub const PLAIN_TIME_NAMES: [&str; 4] = ["rowtime", "ts", "timestamp", "time"];

/// From the seconds of 1973 to today's nanoseconds. A shorter number is more likely a duration.
const EPOCH_DIGITS: RangeInclusive<usize> = 9..=19;

/// The years 2000 to 2050 as spreadsheets count days. As seconds they would all be in 1970.
const SERIAL_DAYS: RangeInclusive<u32> = 36_526..=54_789;

/// Calls `record` on the text from each surveyed record on. It returns that record's length.
pub fn each_surveyed<'a>(text: &'a str, mut record: impl FnMut(&'a str) -> usize) {
    let mut at = 0;
    for _ in 0..SURVEY_RECORDS {
        if at >= text.len().min(SURVEY_BYTES) {
            break;
        }
        at += record(&text[at..]);
    }
}

/// What the values of one column looked like.
#[derive(Clone, Debug, Default)]
pub struct Votes {
    guesses: Tally<Guess>,
    epochs: usize,
    serial_days: usize,
    dates: usize,
    /// Some value was digits such as `010`, so the column holds codes, and not amounts.
    leading_zero: bool,
}

impl Votes {
    /// Votes that no value can change.
    pub fn settled(guess: Guess) -> Self {
        Self {
            guesses: std::iter::repeat_n(guess, QUORUM).collect(),
            ..Self::default()
        }
    }

    /// Whether only a leading zero can still change the guess.
    fn is_settled(&self) -> bool {
        self.guesses.total() >= QUORUM
    }

    pub fn add(&mut self, guess: Guess) {
        if !self.is_settled() {
            self.guesses.add(guess);
        }
    }

    /// Votes for a number, which the record spells as `text`.
    pub fn add_number(&mut self, text: &str) {
        if !self.is_settled() {
            let whole_digits = text.bytes().take_while(u8::is_ascii_digit).count();
            let days = text[..whole_digits].parse();
            self.serial_days += usize::from(days.is_ok_and(|it| SERIAL_DAYS.contains(&it)));
            self.epochs += usize::from(EPOCH_DIGITS.contains(&whole_digits));
            self.guesses.add(Guess::Number);
        }
    }

    /// Votes for a value of a format that has no types.
    #[inline]
    pub fn add_untyped(&mut self, text: &str, notation: Notation, calendar: &Calendar) {
        match text {
            _ if self.is_settled() && !text.starts_with('0') => {}
            _ if boolean(text).is_some() => self.add(Guess::Boolean),
            _ if notation.grouped_number(text, false).is_some() => self.add(Guess::Number),
            _ => self.add_text(text, notation.decimal_point, calendar),
        }
    }

    /// Votes for whatever `text` spells.
    #[inline]
    pub fn add_text(&mut self, text: &str, decimal_point: u8, calendar: &Calendar) {
        if let [b'0', rest @ ..] = text.as_bytes() {
            self.leading_zero |= !rest.is_empty() && rest.iter().all(u8::is_ascii_digit);
        }
        let text = text.trim_ascii();
        if self.is_settled() || is_null_marker(text) {
            return;
        }
        // As text, such a date would be sorted and compared wrongly, and nothing would say so.
        let is_ambiguous = || date_ambiguity(text).is_some();
        if !text.bytes().any(|byte| byte.is_ascii_digit()) {
            self.add(Guess::Text);
        } else if infer(text, decimal_point, false).kind() != Kind::Text {
            self.add_number(text);
        } else if calendar.parse(text).is_some() || is_ambiguous() {
            self.add(Guess::Timestamp);
        } else {
            self.dates += usize::from(calendar.parse_date(text).is_some());
            self.add(Guess::Text);
        }
    }

    pub fn guess(&self) -> Guess {
        match self.guesses.commonest() {
            Some(Guess::Number) if self.leading_zero => Guess::Text,
            guess => guess.unwrap_or(Guess::Unknown),
        }
    }

    fn is_most(&self, count: usize) -> bool {
        2 * count > self.guesses.total()
    }
}

/// The schema of `columns`. It is `open` if records can have others.
pub fn from_votes(columns: Vec<(Path, Votes)>, open: bool) -> Schema {
    let time = time_column(&columns).cloned().into_iter().collect();
    let has = |name: &str| columns.iter().any(|(path, _)| *path == [name]);
    let is_serilog = has("@t") && (has("@m") || has("@mt"));
    let level = match level_column(&columns) {
        _ if is_serilog => vec![vec!["@l".into()]],
        None if has("PRIORITY") && has("MESSAGE") => vec![vec!["PRIORITY".into()]],
        column => column.cloned().into_iter().collect(),
    };
    let column = |(path, votes): (Path, Votes)| SchemaColumn {
        path,
        guess: votes.guess(),
    };
    Schema {
        columns: columns.into_iter().map(column).collect(),
        time,
        level,
        implies_info: is_serilog.then(|| vec!["@t".into()]),
        open,
        is_live: false,
    }
}

fn level_column(columns: &[(Path, Votes)]) -> Option<&Path> {
    let scalars = columns
        .iter()
        .filter(|(_, votes)| votes.guess() != Guess::Object);
    let ranked = scalars.filter_map(|(path, _)| {
        let name = plain_name(&[path.join(".")]);
        Some((
            LEVEL_NAMES.split(' ').position(|usual| usual == name)?,
            path,
        ))
    });
    ranked.min().map(|(_, path)| path)
}

fn time_column(columns: &[(Path, Votes)]) -> Option<&Path> {
    // Beside a time of day, a date alone would put every row at midnight.
    let has_time_of_day = columns
        .iter()
        .any(|(path, votes)| plain_name(path) == "time" && votes.guess() == Guess::Text);
    let has_no_values = columns.iter().all(|it| it.1.guess() == Guess::Unknown);
    let ranked = columns.iter().filter_map(|(path, votes)| {
        let name = plain_name(path);
        let usual = TIME_NAMES.split(' ').position(|usual| usual == name);
        let tier = match votes.guess() {
            Guess::Timestamp if usual.is_some() => 0,
            Guess::Number if usual.is_some() && votes.is_most(votes.epochs) => 0,
            Guess::Timestamp => 1,
            Guess::Text if votes.is_most(votes.dates) && !has_time_of_day => 2,
            Guess::Number if votes.serial_days == votes.guesses.total() => return None,
            Guess::Number if path.len() == 1 && PLAIN_TIME_NAMES.contains(&name.as_str()) => 3,
            Guess::Unknown if has_no_values && usual.is_some() => 4,
            _ => return None,
        };
        Some(((tier, path.len(), usual.unwrap_or(usize::MAX)), path))
    });
    ranked.min_by_key(|&(rank, _)| rank).map(|(_, path)| path)
}

fn plain_name(path: &[String]) -> String {
    let last = path.last().map_or("", String::as_str);
    last.replace(['_', '-', ' '], "").to_ascii_lowercase()
}

pub fn same_ignoring_case(left: &str, right: &str) -> bool {
    if left.is_ascii() && right.is_ascii() {
        return left.eq_ignore_ascii_case(right);
    }
    left.to_lowercase() == right.to_lowercase()
}

/// The schema of files that are read as one source.
pub fn merge_schemas(schemas: &[Schema]) -> Schema {
    let mut merged = Schema::default();
    let mut indexes = HashMap::new();
    for schema in schemas {
        merged.open |= schema.open;
        merged.implies_info = merged.implies_info.or_else(|| schema.implies_info.clone());
        for path in &schema.level {
            if !merged.level.contains(path) {
                merged.level.push(path.clone());
            }
        }
        for SchemaColumn { path, guess } in &schema.columns {
            let columns = &mut merged.columns;
            let known = indexes.get(path).copied();
            let index = known.or_else(|| namesake(columns, schema, path));
            let index = index.unwrap_or(columns.len());
            match columns.get_mut(index) {
                Some(column) => column.guess = merge_guesses(column.guess, *guess),
                None => {
                    indexes.insert(path, index);
                    let (path, guess) = (path.clone(), *guess);
                    columns.push(SchemaColumn { path, guess });
                }
            }
            let merged_path = &columns[index].path;
            if schema.time.contains(path) && !merged.time.contains(merged_path) {
                merged.time.push(merged_path.clone());
            }
        }
    }
    merged
}

/// The column that is `path` in another case, and reads it in a file of `schema`. Only headers
/// ignore case: keys do not.
fn namesake(columns: &[SchemaColumn], schema: &Schema, path: &Path) -> Option<usize> {
    let ([name], false) = (path.as_slice(), schema.open) else {
        return None;
    };
    columns.iter().position(|column| {
        matches!(column.path.as_slice(), [other] if same_ignoring_case(other, name))
            && schema.columns.iter().all(|own| own.path != column.path)
    })
}

fn merge_guesses(left: Guess, right: Guess) -> Guess {
    use Guess::{Array, Number, Object, Text, Timestamp, Unknown};
    match (left, right) {
        _ if left == right => left,
        (Unknown, guess) | (guess, Unknown) => guess,
        (Timestamp, Number) | (Number, Timestamp) => Timestamp,
        (Object, _) | (_, Object) => Object,
        (Array, _) | (_, Array) => Array,
        _ => Text,
    }
}
