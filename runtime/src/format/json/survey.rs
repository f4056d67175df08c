//! The columns that JSON records show.

use std::collections::BTreeMap;

use memchr::{memmem, memrchr};
use weir_ir::{Guess, Path, Schema, SchemaColumn};

use super::scan::{Key, Scanned, Scanner, Token};
use crate::format::line;
use crate::format::schema::{self, Votes, same_ignoring_case};
use crate::time::Calendar;

/// Objects that are used as maps have no end of keys. Those past these limits can still be found.
const MAX_TOP_KEYS: usize = 1000;
const MAX_INNER_KEYS: usize = 100;
const MAX_INNER_COLUMNS: usize = 1000;
const MAX_DEPTH: usize = 16;

pub fn survey(text: &str, calendar: &Calendar) -> Schema {
    let mut survey = Survey {
        columns: vec![Column::default()],
        latest: ROOT,
        calendar,
        scratch: String::new(),
    };
    schema::each_surveyed(text, |text| {
        let (line, len) = line::first(text);
        if let Some(mut scanner) = checked(line) {
            _ = scanner.record(|scanner, key| survey.member(scanner, key, ROOT));
        }
        len
    });
    let columns = survey.columns.into_iter().skip(1);
    schema::from_votes(columns.map(|it| (it.path, it.votes)).collect(), true)
}

/// A scanner at the start of `line`, if that is a good record.
fn checked(line: &str) -> Option<Scanner<'_>> {
    let scanner = Scanner::new(line::without_bom(line));
    let outcome = scanner
        .clone()
        .record(|scanner, _| scanner.skip(1).map(drop));
    outcome.ok().map(|()| scanner)
}

/// The index of the record itself among the columns.
const ROOT: usize = 0;

struct Survey<'a> {
    columns: Vec<Column>,
    /// The column whose key was read last.
    latest: usize,
    calendar: &'a Calendar,
    scratch: String,
}

#[derive(Default)]
struct Column {
    path: Path,
    votes: Votes,
    parent: usize,
    members: BTreeMap<String, usize>,
    /// The column that came next last time, and so probably will again.
    follower: usize,
}

impl Survey<'_> {
    fn member(&mut self, scanner: &mut Scanner, key: Key, parent: usize) -> Scanned {
        let depth = self.columns[parent].path.len() + 1;
        let Some(column) = self.column(key, parent) else {
            return scanner.skip(depth).map(drop);
        };
        self.columns[self.latest].follower = column;
        self.latest = column;
        if scanner.peek() == b'{' && depth < MAX_DEPTH {
            self.columns[column].votes.add(Guess::Object);
            return scanner.object(depth, |scanner, key| self.member(scanner, key, column));
        }
        vote(
            scanner,
            depth,
            &mut self.columns[column].votes,
            self.calendar,
        )
    }

    fn column(&mut self, key: Key, parent: usize) -> Option<usize> {
        let key = key.spelling.text(&mut self.scratch);
        let columns = &mut self.columns;
        let likely = columns[self.latest].follower;
        let likely_key = columns[likely].path.last();
        if columns[likely].parent == parent && likely_key.is_some_and(|it| it == key) {
            return Some(likely);
        }
        let siblings = &columns[parent].members;
        if let Some(&column) = siblings.get(key) {
            return Some(column);
        }
        let column = columns.len();
        let inner_columns = column - columns[ROOT].members.len();
        let has_room = match parent {
            ROOT => siblings.len() < MAX_TOP_KEYS,
            _ => siblings.len() < MAX_INNER_KEYS && inner_columns <= MAX_INNER_COLUMNS,
        };
        has_room.then(|| {
            columns[parent].members.insert(key.into(), column);
            columns.push(Column {
                path: [&columns[parent].path[..], &[key.into()]].concat(),
                parent,
                ..Column::default()
            });
            column
        })
    }
}

/// Passes a value, and votes for what it is.
fn vote(scanner: &mut Scanner, depth: usize, votes: &mut Votes, calendar: &Calendar) -> Scanned {
    let start = scanner.at;
    match scanner.skip(depth)? {
        Token::Null => {}
        Token::Boolean(_) => votes.add(Guess::Boolean),
        Token::Object => votes.add(Guess::Object),
        Token::Array => votes.add(Guess::Array),
        Token::Number => votes.add_number(scanner.since(start)),
        Token::String(text) => votes.add_text(text.text(&mut String::new()), b'.', calendar),
    }
    Ok(())
}

pub fn find(text: &str, path: &[String], calendar: &Calendar) -> Option<SchemaColumn> {
    let lower_text = text.to_ascii_lowercase();
    let clue = clue(path.last()?);
    let finder = memmem::Finder::new(&clue);
    let mut search = Search {
        path,
        calendar,
        keys: Vec::new(),
        found: None,
    };
    let mut at = 0;
    while !search.has_exact()
        && let Some(hit) = finder.find(&lower_text.as_bytes()[at..])
    {
        at += memrchr(b'\n', &text.as_bytes()[at..at + hit]).map_or(0, |end| end + 1);
        let (line, len) = line::first(&text[at..]);
        if let Some(mut scanner) = checked(line) {
            _ = scanner.record(|scanner, key| search.member(scanner, key));
        }
        at += len;
    }
    search.found
}

/// Text that a line with `key` has, once in lower case. It stops where a writer might escape.
fn clue(key: &str) -> String {
    let is_plain = |each: char| each.is_ascii_alphanumeric() || "_-.@$#: ".contains(each);
    match key.find(|each| !is_plain(each)) {
        Some(end) => format!("\"{}", key[..end].to_ascii_lowercase()),
        None => format!("\"{}\"", key.to_ascii_lowercase()),
    }
}

struct Search<'a> {
    path: &'a [String],
    calendar: &'a Calendar,
    /// The keys that lead to the scanner, as the record spells them.
    keys: Path,
    found: Option<SchemaColumn>,
}

impl Search<'_> {
    fn has_exact(&self) -> bool {
        self.found.as_ref().is_some_and(|it| it.path == self.path)
    }

    fn member(&mut self, scanner: &mut Scanner, key: Key) -> Scanned {
        let depth = self.keys.len() + 1;
        let mut scratch = String::new();
        let key = key.spelling.text(&mut scratch);
        if !same_ignoring_case(key, &self.path[depth - 1]) {
            return scanner.skip(depth).map(drop);
        }
        self.keys.push(key.into());
        if depth == self.path.len() {
            let mut votes = Votes::default();
            vote(scanner, depth, &mut votes, self.calendar)?;
            if self.found.is_none() || self.keys == self.path {
                let (path, guess) = (self.keys.clone(), votes.guess());
                self.found = Some(SchemaColumn { path, guess });
            }
        } else if scanner.peek() == b'{' {
            scanner.object(depth, |scanner, key| self.member(scanner, key))?;
        } else {
            scanner.skip(depth)?;
        }
        self.keys.pop();
        Ok(())
    }
}
