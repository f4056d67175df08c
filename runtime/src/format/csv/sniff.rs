//! Works out a CSV file's delimiter, header and decimal point from its first records.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::split::{Cell, End, split};
use super::{Csv, dates, numbers};
use crate::format::flat::position;
use crate::format::line;
use crate::format::local_date::LocalDate;
use crate::format::tally::Tally;
use crate::format::untyped::Notation;
use crate::value::Value;
use crate::value::number::{infer, is_null_marker};

/// Of two that do equally well, the later is taken.
const DELIMITERS: [u8; 4] = *b"|;,\t";
const SAMPLE_RECORDS: usize = 100;
const MAX_TITLES: usize = 50;

/// What the user or the file's name has settled.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    pub delimiter: Option<u8>,
    pub header: Option<bool>,
    pub decimal_point: Option<u8>,
    pub declared: Vec<String>,
}

pub struct Sniffed {
    pub csv: Csv,
    /// The bytes before the first record.
    pub skip: usize,
    /// Whether the content alone shows that this is CSV, and not prose with commas.
    pub convincing: bool,
    /// Why its numbers cannot be read without being told how.
    pub doubt: Option<String>,
}

/// Sniffs `head`, which is whole lines.
pub fn sniff(head: &[u8], hints: &Hints) -> Sniffed {
    let (stated, start) = stated_delimiter(head);
    let sample = match hints.delimiter.or(stated) {
        Some(delimiter) => Sample::new(head, start, delimiter),
        None => best_sample(head),
    };
    let (titles, rows) = sample.records.split_at(title_count(&sample.records, hints));
    let has_header = hints.header.unwrap_or_else(|| has_header(rows, hints));
    let (header, body) = match rows {
        [header, body @ ..] if has_header => (Some(header), body),
        _ => (None, rows),
    };
    let names = names(header, body, &hints.declared);
    let text = |header: &Record| String::from_utf8_lossy(&head[header.range.clone()]);
    let cells = body
        .iter()
        .flat_map(|record| &record.cells)
        .map(|cell| &**cell);
    let notation = numbers::notation(cells, sample.delimiter, hints.decimal_point);
    let mut csv = Csv {
        dates: Vec::new(),
        delimiter: sample.delimiter,
        notation: notation.clone().unwrap_or(Notation::PLAIN),
        padded: sample.delimiter != b' ' && is_padded(header, body),
        // In a lone column, a value may well be the same as its name.
        header: header
            .filter(|_| names.len() > 1)
            .map(|header| line::without_ending(&text(header)).into()),
        names,
    };
    let first_row = rows.first().map_or(start, |first| first.range.start);
    let skip = header.map_or(first_row, |header| header.range.end);
    csv.dates = dates::orders(&csv, &date_columns(body, csv.names.len()), &head[skip..]);
    Sniffed {
        skip,
        convincing: stated.is_some() || is_convincing(titles, rows, has_header, hints),
        doubt: notation.err(),
        csv,
    }
}

/// The columns in which most values are dates such as `03/04/2026`.
fn date_columns(body: &[Record], width: usize) -> Vec<usize> {
    let has_dates = |&column: &usize| {
        let cells = body.iter().filter_map(|record| record.cells.get(column));
        let values = cells.filter(|cell| !is_null_marker(cell));
        let dates: Tally<_> = values
            .map(|it| LocalDate::read(it).is_some_and(|it| !it.is_plain_time()))
            .collect();
        dates.count(true) > dates.count(false)
    };
    (0..width).filter(has_dates).collect()
}

/// The delimiter of a first line such as `sep=;`, and the length of that line.
fn stated_delimiter(head: &[u8]) -> (Option<u8>, usize) {
    let line = head.split_inclusive(|&byte| byte == b'\n').next();
    match line.and_then(|line| line.strip_prefix(b"sep=")) {
        Some(rest @ (&[delimiter, b'\n'] | &[delimiter, b'\r', b'\n']))
            if is_delimiter(delimiter) =>
        {
            (Some(delimiter), "sep=".len() + rest.len())
        }
        _ => (None, 0),
    }
}

pub fn is_delimiter(byte: u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"\"\r\n.-+".contains(&byte)
}

/// The first records that are not blank, as one delimiter cuts them.
struct Sample<'a> {
    delimiter: u8,
    records: Vec<Record<'a>>,
}

struct Record<'a> {
    range: Range<usize>,
    cells: Vec<Cow<'a, str>>,
    /// How many cells come after a delimiter and a space.
    spaced: usize,
}

impl<'a> Sample<'a> {
    fn new(head: &'a [u8], mut at: usize, delimiter: u8) -> Self {
        let mut records = Vec::new();
        while at < head.len() && records.len() < SAMPLE_RECORDS {
            let mut cells = Vec::new();
            let end = split(&head[at..], delimiter, |cell| cells.push(cell));
            let (End::Whole(len) | End::Unclosed(len) | End::Open(len)) = end;
            let record = Record::new(head, at..at + len, &cells);
            let is_empty = cells.iter().all(|cell| !cell.quoted) && record.used() == 0;
            records.extend((end == End::Whole(len) && !is_empty).then_some(record));
            at += len;
        }
        Self { delimiter, records }
    }

    /// How many records are cut into the same number of cells, if that shows a delimiter.
    fn agreement(&self) -> usize {
        let widths = self.records.iter().map(|record| record.cells.len());
        let cut: Tally<_> = widths.clone().filter(|&width| width > 1).collect();
        let count = cut.commonest().map_or(0, |width| cut.count(width));
        let titles = widths.take_while(|&width| width == 1).count();
        // Otherwise it is one column, a few of whose values happen to hold the delimiter.
        let is_table = titles == 0 || count >= 2 && 2 * count > self.records.len() - titles;
        if is_table { count } else { 0 }
    }

    /// How many cells are numbers with a fraction after `point`.
    fn fractions(&self, point: u8) -> usize {
        let cells = self.records.iter().flat_map(|record| &record.cells);
        let is_fraction = |cell: &&Cow<str>| matches!(infer(cell, point, false), Value::Double(_));
        cells.filter(is_fraction).count()
    }
}

fn best_sample(head: &[u8]) -> Sample<'_> {
    let present = DELIMITERS
        .into_iter()
        .filter(|it| memchr::memchr(*it, head).is_some());
    let samples = present.map(|delimiter| Sample::new(head, 0, delimiter));
    let best = samples.filter(|it| it.agreement() > 0).max_by_key(|it| {
        let has_decimal_commas = it.delimiter == b';' && it.fractions(b',') > 0;
        (it.agreement(), has_decimal_commas)
    });
    best.unwrap_or_else(|| Sample::new(head, 0, b','))
}

impl<'a> Record<'a> {
    fn new(head: &'a [u8], range: Range<usize>, cells: &[Cell]) -> Self {
        let bytes = &head[range.clone()];
        let text = |cell: &Cell| {
            let raw = String::from_utf8_lossy(bytes[cell.range.clone()].trim_ascii());
            match raw.contains('"') && cell.quoted {
                true => raw.replace("\"\"", "\"").into(),
                false => raw,
            }
        };
        let is_spaced = |cell: &&Cell| {
            let first = cell.range.start - 2 * usize::from(cell.quoted);
            bytes[first] == b' '
        };
        Self {
            range,
            cells: cells.iter().map(text).collect(),
            spaced: cells.iter().skip(1).filter(is_spaced).count(),
        }
    }

    /// The number of cells up to the last that is not empty.
    fn used(&self) -> usize {
        let last = self.cells.iter().rposition(|cell| !cell.is_empty());
        last.map_or(0, |last| last + 1)
    }

    fn class(&self, column: usize) -> Option<Class> {
        Class::of(self.cells.get(column)?)
    }

    fn is_all_words(&self) -> bool {
        (0..self.cells.len()).all(|column| matches!(self.class(column), None | Some(Class::Words)))
    }

    fn names_any(&self, declared: &[String]) -> bool {
        declared
            .iter()
            .any(|name| position(&self.cells, name).is_some())
    }
}

/// As much of a cell's type as tells a header from a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    Words,
    Number,
    /// Digits and punctuation, as in a time or an address.
    Figures,
}

impl Class {
    fn of(cell: &str) -> Option<Self> {
        let is_made_of = |others: &str| {
            let fits = |each: char| each.is_ascii_digit() || others.contains(each);
            cell.contains(|each: char| each.is_ascii_digit()) && cell.chars().all(fits)
        };
        Some(match cell.strip_prefix('-').unwrap_or(cell) {
            _ if is_null_marker(cell) => return None,
            unsigned if is_made_of("-.,") && !unsigned.contains('-') => Self::Number,
            _ if is_made_of("-.,:/+TZ ") && cell.starts_with(char::is_numeric) => Self::Figures,
            _ => Self::Words,
        })
    }
}

/// For each column, the class of the first record's cell and of most cells under it.
fn classes<'a>(rows: &'a [Record]) -> impl Iterator<Item = (&'a str, Class, Option<Class>)> {
    let cells = rows.iter().take(1).flat_map(|first| &first.cells);
    cells.enumerate().filter_map(|(column, cell)| {
        let under: Tally<_> = rows[1..].iter().filter_map(|it| it.class(column)).collect();
        Some((&**cell, Class::of(cell)?, under.commonest()))
    })
}

/// Whether the first record has words above a column of something else.
fn starts_with_names(rows: &[Record]) -> bool {
    classes(rows).any(|(_, top, under)| top == Class::Words && under.is_some_and(|it| it != top))
}

/// Whether the first record has a value like those under it. Years may be names.
fn starts_with_values(rows: &[Record]) -> bool {
    classes(rows).any(|(cell, top, under)| {
        let is_year = matches!(cell.parse(), Ok(1900..2100));
        top != Class::Words && !is_year && under.is_none_or(|it| it == top)
    })
}

fn has_header(rows: &[Record], hints: &Hints) -> bool {
    rows.first()
        .is_some_and(|first| first.names_any(&hints.declared))
        || starts_with_names(rows)
        || !starts_with_values(rows) && hints.declared.is_empty()
}

/// How many records come before the header. In doubt none do, since they would be lost unreported.
fn title_count(records: &[Record], hints: &Hints) -> usize {
    let usual = |measure: fn(&Record) -> usize| {
        let tally: Tally<_> = records.iter().rev().map(measure).collect();
        tally.commonest().unwrap_or(0)
    };
    let least = usual(|it| it.cells.len()).min(2);
    let first_using = |cells: usize| {
        let is_candidate = |it: &Record| it.used() >= cells && !it.cells[0].starts_with("# ");
        records.iter().take(MAX_TITLES).position(is_candidate)
    };
    let full = first_using(usual(|it| it.used()).max(least).max(1));
    let sure = full.filter(|&at| records[at].is_all_words() && starts_with_names(&records[at..]));
    let likely = first_using(least.max(1)).filter(|&at| {
        records[at].names_any(&hints.declared)
            || hints.declared.is_empty() && !starts_with_values(&records[at..])
    });
    sure.or(likely)
        .filter(|_| hints.header != Some(false))
        .unwrap_or(0)
}

/// Unique names for the columns. One that has none is named for its position, from 0.
fn names(header: Option<&Record>, body: &[Record], declared: &[String]) -> Vec<String> {
    let used = body.iter().map(Record::used).max().unwrap_or(0);
    let widths: Tally<_> = body.iter().map(|record| record.cells.len()).collect();
    let width = match header {
        Some(header) => used.clamp(header.used(), header.cells.len()),
        None => widths.commonest().unwrap_or(0).max(declared.len()),
    };
    let header = header.filter(|header| declared.len() != width || header.names_any(declared));
    let given = |column: usize| match header {
        Some(header) => Some(&*header.cells[column]),
        None => declared.get(column).map(String::as_str),
    };
    let name = |column: usize| {
        let name = given(column).filter(|name| !name.is_empty());
        name.map_or_else(|| format!("column{column}"), String::from)
    };
    made_unique((0..width).map(name).collect())
}

/// Numbers each name that comes again, from `_1`.
pub fn made_unique(mut names: Vec<String>) -> Vec<String> {
    let mut taken: HashSet<_> = names.iter().cloned().collect();
    let mut numbers = HashMap::new();
    for name in &mut names {
        let is_repeat = numbers.contains_key(name);
        let unused = numbers.entry(name.clone()).or_insert(1usize..);
        if is_repeat {
            let mut numbered = unused.map(|number| format!("{name}_{number}"));
            *name = numbered
                .find(|it| taken.insert(it.clone()))
                .unwrap_or_default();
        }
    }
    names
}

/// Whether spaces follow the delimiters of the header, or all those of most rows.
fn is_padded(header: Option<&Record>, body: &[Record]) -> bool {
    let all_spaced = |it: &&Record| it.spaced > 0 && it.spaced + 1 == it.cells.len();
    let header_is_spaced = header.is_some_and(|it| 2 * it.spaced >= it.cells.len());
    header_is_spaced || 2 * body.iter().filter(all_spaced).count() > body.len()
}

fn is_convincing(titles: &[Record], rows: &[Record], has_header: bool, hints: &Hints) -> bool {
    let [first, body @ ..] = rows else {
        return false;
    };
    let width = first.cells.len();
    let regular = body.iter().filter(|it| it.cells.len() == width).count();
    if width == hints.declared.len() || first.names_any(&hints.declared) {
        return 2 * regular >= body.len();
    }
    let is_all = |class, column| body.iter().all(|it| it.class(column) == Some(class));
    let has_names_of = |words: usize| {
        let is_name = |cell: &str| cell.split(' ').count() <= words && !cell.contains([':', '=']);
        first.cells.iter().all(|cell| is_name(cell))
    };
    let is_table = if !has_header {
        width > 1 && (0..width).any(|column| is_all(Class::Number, column))
    } else if width == 1 {
        let has_values = is_all(Class::Number, 0) || is_all(Class::Figures, 0);
        has_names_of(1) && has_values && !body.is_empty()
    } else if starts_with_names(rows) {
        width > 2 || has_names_of(5)
    } else {
        // Nothing but words, as prose has.
        titles.is_empty() && has_names_of(if first.spaced > 0 { 1 } else { 5 })
    };
    is_table && 4 * regular >= 3 * body.len()
}
