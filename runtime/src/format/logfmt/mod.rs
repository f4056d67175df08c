//! logfmt: `key=value` pairs, with a value in quotes if it has spaces.

mod learn;
mod pairs;

use std::collections::{HashMap, HashSet};

use weir_ir::layout::{Layout, Slot};
use weir_ir::{Field, Guess, Path, Reading, Schema, SchemaColumn};

use self::pairs::{Pair, Pairs};
use super::escape::push_json_string;
use super::flat::Target;
use super::schema::{self, Votes, same_ignoring_case};
use super::untyped::Notation;
use super::{Decoded, Decoder, Format, line};
use crate::row::RowBuilder;
use crate::time::Calendar;
use crate::value::{Value, json};

/// Keys past so many are not surveyed, but can still be found.
const MAX_KEYS: usize = 1000;

#[derive(Debug)]
pub struct Logfmt;

/// Whether `line` starts with a pair, and is mostly pairs.
pub fn resembles(line: &str) -> bool {
    let is_key = |key: &str| {
        key.chars()
            .all(|it| it.is_alphanumeric() || "_-.@/#".contains(it))
    };
    let is_pair = |pair: &Pair| pair.value.is_some() && is_key(pair.key);
    Pairs::of(line).is_some_and(|pairs| {
        let good = pairs.clone().filter(is_pair).count();
        pairs.clone().next().is_some_and(|it| is_pair(&it)) && 2 * good > pairs.count()
    })
}

impl Format for Logfmt {
    fn name(&self) -> &'static str {
        "logfmt"
    }

    fn signature(&self) -> String {
        self.name().into()
    }

    fn frame(&self, bytes: &[u8]) -> usize {
        line::frame(bytes)
    }

    fn decoder(&self, fields: &[Field]) -> Box<dyn Decoder> {
        Box::new(LogfmtDecoder {
            wanted: Wanted::new(fields),
            scratch: String::new(),
        })
    }

    fn learn(&self, fields: &[Field], records: &[&str]) -> Option<Layout> {
        learn::learn(&Wanted::new(fields), records)
    }

    fn survey(&self, text: &str, calendar: &Calendar) -> Schema {
        let (mut columns, mut indexes) = (Vec::<(Path, Votes)>::new(), HashMap::new());
        schema::each_surveyed(text, |text| {
            let (line, len) = line::first(text);
            for pair in Pairs::of(line).into_iter().flatten() {
                let index = *indexes.entry(pair.key).or_insert(columns.len());
                if index == columns.len() && index < MAX_KEYS {
                    columns.push((vec![pair.key.into()], Votes::default()));
                }
                if let Some((_, votes)) = columns.get_mut(index) {
                    vote(pair, votes, calendar);
                }
            }
            len
        });
        schema::from_votes(columns, true)
    }

    fn find(&self, text: &str, path: &[String], calendar: &Calendar) -> Option<SchemaColumn> {
        let key = path.join(".");
        let pairs = || text.lines().filter_map(Pairs::of).flatten();
        let alike = pairs().find(|it| same_ignoring_case(it.key, &key))?;
        let pair = pairs().find(|it| it.key == key).unwrap_or(alike);
        let mut votes = Votes::default();
        vote(pair, &mut votes, calendar);
        Some(SchemaColumn {
            path: vec![pair.key.into()],
            guess: votes.guess(),
        })
    }
}

fn vote(pair: Pair, votes: &mut Votes, calendar: &Calendar) {
    match pair.value {
        Some(value) => votes.add_untyped(value.text(&mut String::new()), Notation::PLAIN, calendar),
        None => votes.add(Guess::Boolean),
    }
}

/// What a scan takes from each record.
#[derive(Default)]
struct Wanted {
    keys: Vec<(String, Target)>,
    /// Each [`Field::Rest`], and the keys that it knows.
    rests: Vec<(Slot, HashSet<String>)>,
}

impl Wanted {
    fn new(fields: &[Field]) -> Self {
        let mut wanted = Self::default();
        for (slot, field) in fields.iter().enumerate() {
            match *field {
                Field::Value { ref path, reading } => {
                    wanted.keys.push((path.join("."), Target { slot, reading }))
                }
                Field::Rest { ref known } => {
                    wanted.rests.push((slot, known.iter().cloned().collect()))
                }
                Field::File | Field::Line | Field::Message(_) => {}
            }
        }
        wanted
    }

    fn targets(&self, key: &str) -> impl Iterator<Item = Target> {
        self.keys
            .iter()
            .filter(move |it| it.0 == key)
            .map(|it| it.1)
    }
}

struct LogfmtDecoder {
    wanted: Wanted,
    scratch: String,
}

impl Decoder for LogfmtDecoder {
    fn decode(&mut self, text: &str, row: &mut RowBuilder) -> (usize, Decoded) {
        let (line, len) = line::first(text);
        let Some(pairs) = Pairs::of(line) else {
            return match line::is_blank(line) {
                true => (len, Decoded::Blank),
                false => (len, Decoded::Bad("not logfmt: expected key=value".into())),
            };
        };
        for pair in pairs.clone() {
            for Target { slot, reading } in self.wanted.targets(pair.key) {
                row.set(slot, value(pair, reading, &mut self.scratch));
            }
        }
        for (slot, known) in &self.wanted.rests {
            let mut object = String::new();
            for pair in pairs.clone().filter(|it| !known.contains(it.key)) {
                object.push(if object.is_empty() { '{' } else { ',' });
                push_json_string(pair.key, &mut object);
                object.push(':');
                json::write(
                    value(pair, Reading::Inferred, &mut self.scratch),
                    &mut object,
                );
            }
            if !object.is_empty() {
                row.set(*slot, Value::Json(&(object + "}")));
            }
        }
        (len, Decoded::Row)
    }
}

/// A key with no `=` is a flag that is set.
fn value<'a>(pair: Pair<'a>, reading: Reading, scratch: &'a mut String) -> Value<'a> {
    Notation::PLAIN.read(pair.value.map_or("true", |it| it.text(scratch)), reading)
}
