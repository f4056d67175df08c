//! Log formats that cut each record into the same columns. A [`Grammar`] does the cutting, and
//! [`Columnar`] makes a whole [`Format`] of it.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use weir_ir::layout::{Escapes, Layout};
use weir_ir::{Field, Guess, Reading, Schema, SchemaColumn};

use super::escape::Spelling;
use super::flat::{self, Columns, Selection, Target};
use super::schema::{self, Votes};
use super::untyped::Notation;
use super::{Decoded, Decoder, Format, line};
use crate::row::RowBuilder;
use crate::time::Calendar;
use crate::value::Value;

pub trait Grammar: Clone + Debug + Send + Sync + 'static {
    const NAME: &'static str;
    /// See [`Format::holds_last_record`].
    const HOLDS_LAST_RECORD: bool = false;
    /// See [`Format::has_sections`].
    const HAS_SECTIONS: bool = false;

    fn names(&self) -> Vec<&str>;

    /// What a column holds by definition, whatever a sample shows.
    fn known_guess(&self, _column: usize) -> Option<Guess> {
        None
    }

    /// Sets the cells of the record at the start of `text`, as [`Decoder::decode`] does a row.
    fn cut(&mut self, text: &str, cells: &mut Cells) -> (usize, Decoded);

    fn frame(&self, bytes: &[u8]) -> usize {
        line::frame(bytes)
    }

    fn learn(&self, _examples: &Examples) -> Option<Layout> {
        None
    }

    /// See [`Format::next_section`].
    fn next_section(&self, _lines: &[u8]) -> Option<(usize, Self)> {
        None
    }
}

#[derive(Clone, Debug, Default)]
enum Cell {
    #[default]
    Null,
    Spelt(Range<usize>, Escapes),
    Made(Range<usize>),
}

/// Where each column of one record is. A column is NULL until it is set.
#[derive(Clone, Debug)]
pub struct Cells {
    cells: Vec<Cell>,
    /// The text of cells that the record does not spell in one piece.
    made: String,
    /// The address of the record.
    base: usize,
}

impl Cells {
    pub fn new(columns: usize) -> Self {
        Self {
            cells: vec![Cell::Null; columns],
            made: String::new(),
            base: 0,
        }
    }

    /// Has `grammar` cut the record at the start of `text`.
    #[inline]
    pub fn read(&mut self, grammar: &mut impl Grammar, text: &str) -> (usize, Decoded) {
        self.cells.fill(Cell::Null);
        self.made.clear();
        self.base = text.as_ptr().addr();
        match grammar.cut(text, self) {
            (len, Decoded::Bad(_)) if line::is_blank(&text[..len]) => (len, Decoded::Blank),
            outcome => outcome,
        }
    }

    /// `part` is a slice of the record.
    #[inline]
    pub fn set(&mut self, column: usize, part: &str) {
        self.set_escaped(column, part, Escapes::None);
    }

    #[inline]
    pub fn set_escaped(&mut self, column: usize, part: &str, escapes: Escapes) {
        let start = part.as_ptr().addr() - self.base;
        self.cells[column] = Cell::Spelt(start..start + part.len(), escapes);
    }

    /// As [`Self::set`], but `-` is NULL.
    #[inline]
    pub fn set_unless_dash(&mut self, column: usize, part: &str) {
        if part != "-" {
            self.set(column, part);
        }
    }

    /// Sets a column to text that is joined from `parts`, which may be from anywhere.
    pub fn make<'a>(&mut self, column: usize, parts: impl IntoIterator<Item = &'a str>) {
        let start = self.made.len();
        self.made.extend(parts);
        self.cells[column] = Cell::Made(start..self.made.len());
    }

    #[inline]
    pub fn get<'a>(&'a self, column: usize, record: &'a str) -> Option<Spelling<'a>> {
        let (raw, escapes) = match &self.cells[column] {
            Cell::Null => return None,
            Cell::Spelt(range, escapes) => (&record[range.clone()], *escapes),
            Cell::Made(range) => (&self.made[range.clone()], Escapes::None),
        };
        Some(Spelling { raw, escapes })
    }
}

/// The good records of a sample, and the columns that a scan wants of them.
pub struct Examples<'a> {
    pub targets: Vec<Option<Target>>,
    pub records: Vec<&'a str>,
    cells: Vec<Cells>,
}

impl Examples<'_> {
    /// How each record spells a column. NULL is `None`.
    pub fn column(&self, column: usize) -> impl Iterator<Item = Option<&str>> + Clone {
        let rows = self.cells.iter().zip(&self.records);
        rows.map(move |(cells, record)| Some(cells.get(column, record)?.raw))
    }
}

#[derive(Debug)]
pub struct Columnar<G>(pub G);

impl<G: Grammar> Columnar<G> {
    /// The columns of records that are all of this section.
    fn survey_section(&self, text: &str, calendar: &Calendar) -> Schema {
        let (names, mut grammar) = (self.0.names(), self.0.clone());
        let unseen = |(column, &name): (usize, &&str)| {
            let known = self.0.known_guess(column);
            (
                vec![name.into()],
                known.map_or_else(Votes::default, Votes::settled),
            )
        };
        let mut columns: Vec<_> = names.iter().enumerate().map(unseen).collect();
        let (mut cells, mut scratch) = (Cells::new(names.len()), String::new());
        let needs_votes = (0..names.len()).any(|it| self.0.known_guess(it).is_none());
        schema::each_surveyed(if needs_votes { text } else { "" }, |text| {
            let (len, decoded) = cells.read(&mut grammar, text);
            for (column, (_, votes)) in columns.iter_mut().enumerate() {
                if let (Decoded::Row, Some(cell)) = (&decoded, cells.get(column, text)) {
                    votes.add_untyped(cell.text(&mut scratch), Notation::PLAIN, calendar);
                }
            }
            len
        });
        schema::from_votes(columns, G::HAS_SECTIONS)
    }
}

impl<G: Grammar> Format for Columnar<G> {
    fn name(&self) -> &'static str {
        G::NAME
    }

    fn signature(&self) -> String {
        format!("{:?}", self.0)
    }

    fn frame(&self, bytes: &[u8]) -> usize {
        self.0.frame(bytes)
    }

    fn holds_last_record(&self) -> bool {
        G::HOLDS_LAST_RECORD
    }

    fn has_sections(&self) -> bool {
        G::HAS_SECTIONS
    }

    fn next_section(&self, lines: &[u8]) -> Option<(usize, Arc<dyn Format>)> {
        let (at, grammar) = self.0.next_section(lines)?;
        Some((at, Arc::new(Self(grammar))))
    }

    fn decoder(&self, fields: &[Field]) -> Box<dyn Decoder> {
        let names = self.0.names();
        Box::new(ColumnarDecoder {
            grammar: self.0.clone(),
            selection: Selection::new(&names, fields),
            cells: Cells::new(names.len()),
        })
    }

    fn learn(&self, fields: &[Field], records: &[&str]) -> Option<Layout> {
        let (names, mut grammar) = (self.0.names(), self.0.clone());
        let targets = Selection::new(&names, fields).targets(names.len())?;
        let good = records.iter().filter_map(|&record| {
            let mut cells = Cells::new(names.len());
            (cells.read(&mut grammar, record).1 == Decoded::Row).then_some((record, cells))
        });
        let (records, cells): (Vec<_>, _) = good.unzip();
        records.first()?;
        self.0.learn(&Examples {
            targets,
            records,
            cells,
        })
    }

    fn survey(&self, mut text: &str, calendar: &Calendar) -> Schema {
        let (mut section, mut schemas) = (Self(self.0.clone()), Vec::new());
        while let Some((at, next)) = section.0.next_section(text.as_bytes()) {
            schemas.push(section.survey_section(&text[..at], calendar));
            (section, text) = (Self(next), &text[at..]);
        }
        schemas.push(section.survey_section(text, calendar));
        schema::merge_schemas(&schemas)
    }

    fn find(&self, text: &str, path: &[String], calendar: &Calendar) -> Option<SchemaColumn> {
        flat::find(&self.0.names(), path, || self.survey(text, calendar))
    }
}

struct ColumnarDecoder<G> {
    grammar: G,
    selection: Selection,
    cells: Cells,
}

impl<G: Grammar> Decoder for ColumnarDecoder<G> {
    fn decode(&mut self, text: &str, row: &mut RowBuilder) -> (usize, Decoded) {
        let (len, decoded) = self.cells.read(&mut self.grammar, text);
        if matches!(decoded, Decoded::Row) {
            self.selection.fill(&(&self.cells, text), row);
        }
        (len, decoded)
    }
}

impl Columns for (&Cells, &str) {
    #[inline]
    fn value<'a>(&'a self, column: usize, reading: Reading, scratch: &'a mut String) -> Value<'a> {
        match self.0.get(column, self.1) {
            Some(cell) => Notation::PLAIN.read(cell.text(scratch), reading),
            None => Value::Null,
        }
    }
}

/// Reads the first line with `cut`, whose error says what is wrong with it.
#[inline]
pub fn one_line<'a, E: Into<String>>(
    text: &'a str,
    cut: impl FnOnce(&'a str) -> Result<(), E>,
) -> (usize, Decoded) {
    let (line, len) = line::first(text);
    match cut(line) {
        Ok(()) => (len, Decoded::Row),
        Err(reason) => (len, Decoded::Bad(reason.into())),
    }
}
