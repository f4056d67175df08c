//! What Tab offers: commands, paths, names, columns, functions and keywords, each in its place.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use rustyline::completion::Pair;
use weir_frontend::{Piece, Span, outline};
use weir_runtime::encode::escape_controls;

use super::job::relations;
use super::session::Scope;
use super::statement::{self, COMMANDS, Command};
use crate::cli::reference::OUTPUT_FORMATS;
use crate::{Error, Sink};

/// The prompt does not wait longer for a file or a server.
const PATIENCE: Duration = Duration::from_secs(3);
const FIRST_WORDS: &str = "create delete describe drop explain insert live select set show with";
const BEFORE_RELATIONS: &[&str] = &["from", "join", "describe", "into"];

pub struct Vocabulary(Scope);

impl Vocabulary {
    pub fn new(scope: Scope) -> Self {
        Self(scope)
    }

    /// Where the text to replace starts, and what could replace it.
    pub fn complete(&self, text: &str, at: usize) -> (usize, Vec<Pair>) {
        let pieces = outline(&text[..at]);
        let open = pieces.last().filter(|it| it.0 == Piece::Unclosed);
        let (start, candidates) = match open.map(|it| it.1.start) {
            Some(quote) if text[quote..].starts_with('\'') => {
                let start = quote + text[quote..at].rfind('/').unwrap_or(0) + 1;
                (start, paths(&text[quote + 1..start], &text[start..at]))
            }
            open => {
                let is_of_name = |it: char| it.is_alphanumeric() || it == '_' || it == '.';
                let start = open.unwrap_or(text[..at].trim_end_matches(is_of_name).len());
                self.words(text, start..at)
            }
        };
        // Names come from files and servers, and the editor prints them as they are.
        let safe = candidates
            .into_iter()
            .filter(|it| escape_controls(it) == **it);
        let pair = |replacement: String| Pair {
            display: replacement.trim_end_matches('\'').into(),
            replacement,
        };
        (start, safe.map(pair).collect())
    }

    fn words(&self, text: &str, place: std::ops::Range<usize>) -> (usize, BTreeSet<String>) {
        let (mut start, mut typed) = (place.start, &text[place.clone()]);
        let pieces = outline(&text[..start]);
        let before = pieces
            .rsplit(|it| it.0 == Piece::Semicolon)
            .next()
            .unwrap_or_default();
        let first = before.first().map_or(start, |it| it.1.start);
        let previous = before.last().map(|it| text[it.1.range()].to_lowercase());
        let commands = COMMANDS.iter().map(|it| it.0);
        let functions = weir_frontend::function_names();
        let found = match (previous, Command::parse(&text[first..])) {
            (None, _) => words(typed, commands.chain(FIRST_WORDS.split(' '))),
            (_, Some((Command::Help, _))) => words(typed, functions),
            (_, Some((Command::Format, _))) => words(typed, OUTPUT_FORMATS.into_iter()),
            (_, Some(_)) => BTreeSet::new(),
            (Some(word), _) if BEFORE_RELATIONS.contains(&&*word) => {
                names(typed, &self.ask(Scope::relations))
            }
            _ => {
                let sql = text[first..].to_owned();
                let columns = self.ask(move |scope| scope.columns(&sql));
                let mut found = names(typed, &columns);
                // What is before a dot, if not a part of a column's name, is a table's.
                if let Some((table, rest)) = typed.split_once('.').filter(|_| found.is_empty()) {
                    (start, typed) = (start + table.len() + 1, rest);
                    found = names(typed, &columns);
                } else if !typed.is_empty() && found.is_empty() {
                    found = self.language(typed);
                }
                found
            }
        };
        (start, found)
    }

    fn language(&self, typed: &str) -> BTreeSet<String> {
        let functions = weir_frontend::function_names().chain(self.0.declarations.functions());
        let keywords = words(typed, weir_frontend::keywords());
        let calls = words(typed, functions)
            .into_iter()
            .filter(|it| !keywords.contains(it));
        let calls = Vec::from_iter(calls.map(|it| it + "("));
        keywords.into_iter().chain(calls).collect()
    }

    /// Opening a named pipe can take for ever, so another thread looks.
    fn ask(
        &self,
        question: impl FnOnce(&Scope) -> Result<Vec<String>, Error> + Send + 'static,
    ) -> Vec<String> {
        let (scope, (sender, answer)) = (self.0.clone(), mpsc::channel());
        _ = thread::Builder::new().spawn(move || sender.send(question(&scope).unwrap_or_default()));
        answer.recv_timeout(PATIENCE).unwrap_or_default()
    }
}

impl Scope {
    fn relations(&self) -> Result<Vec<String>, Error> {
        Ok(match &self.server {
            Some(server) => Vec::from_iter(server.tables()?.into_iter().map(|it| it.name)),
            None => {
                let relations = relations(&self.arguments, &self.declarations)?;
                relations.into_iter().map(|it| it.0).collect()
            }
        })
    }

    /// Those of what the first statement of `sql` reads or, until it says, of all that it could.
    fn columns(&self, sql: &str) -> Result<Vec<String>, Error> {
        let mut sources = sources(sql);
        if let Some(server) = &self.server {
            let names = Vec::from_iter(sources.iter().flat_map(|it| statement::names(it)));
            let tables = server.tables()?.into_iter();
            let read =
                tables.filter(|it| names.is_empty() || names.contains(&it.name.to_lowercase()));
            return Ok(read.flat_map(|it| it.columns).map(|it| it.name).collect());
        }
        if sources.is_empty() {
            sources = self.relations()?.iter().map(|it| quoted(it)).collect();
        }
        let mut columns = Vec::new();
        for source in sources {
            let sql = format!("{}DESCRIBE {source}", self.declarations.before(&source));
            if let Ok(query) = self.arguments.builder(&sql, Default::default())?.prepare() {
                query.run(Sink::rows(|row| columns.push(row[0].to_string())))?;
            }
        }
        Ok(columns)
    }
}

/// What follows each `FROM` and `JOIN`, as it is written.
fn sources(sql: &str) -> Vec<String> {
    let pieces = outline(sql);
    let pieces = pieces
        .split(|it| it.0 == Piece::Semicolon)
        .next()
        .unwrap_or_default();
    let is = |word: &str, span: Span| sql[span.range()].eq_ignore_ascii_case(word);
    let sources = pieces.windows(2).filter(|pair| {
        let can_be_read = matches!(pair[1].0, Piece::Word | Piece::QuotedName | Piece::Text);
        can_be_read && (is("from", pair[0].1) || is("join", pair[0].1))
    });
    sources.map(|pair| sql[pair[1].1.range()].into()).collect()
}

fn starts_with(word: &str, typed: &str) -> bool {
    word.to_lowercase().starts_with(&typed.to_lowercase())
}

/// Those that start as `typed` does, in its case.
fn words<'a>(typed: &str, all: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let is_upper = typed.contains(char::is_uppercase) && !typed.contains(char::is_lowercase);
    let cased = |word: &str| {
        if is_upper {
            word.to_uppercase()
        } else {
            word.to_lowercase()
        }
    };
    all.filter(|it| starts_with(it, typed)).map(cased).collect()
}

/// Those that start as `typed` does, in their own case, and in quotes if they need them.
fn names(typed: &str, all: &[String]) -> BTreeSet<String> {
    let is_word = |part: &str| outline(part) == [(Piece::Word, Span::new(0, part.len()))];
    let spelt = |name: &String| match name.split('.').all(is_word) && !typed.starts_with('"') {
        true => name.clone(),
        false => quoted(name),
    };
    let typed = typed.trim_start_matches('"');
    all.iter()
        .filter(|it| starts_with(it, typed))
        .map(spelt)
        .collect()
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The entries of `folder` that start with `typed`. A file's name closes the quote.
fn paths(folder: &str, typed: &str) -> BTreeSet<String> {
    let [folder, typed] = [folder, typed].map(|it| it.replace("''", "'"));
    let entries = fs::read_dir(Path::new(".").join(folder))
        .into_iter()
        .flatten()
        .flatten();
    let spelt = entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        let is_wanted = name.starts_with(&typed) && !(typed.is_empty() && name.starts_with('.'));
        is_wanted.then(|| name.replace('\'', "''") + if entry.path().is_dir() { "/" } else { "'" })
    });
    spelt.collect()
}
