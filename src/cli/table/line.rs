//! One row, spelt out for a terminal.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use weir_runtime::encode::escape_controls;

use crate::{Change, Motion, Row, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Null,
    Number(f64),
    /// Any other value that would mislead if it were cut, such as a time.
    Whole,
    Text,
}

pub struct Cell {
    pub text: String,
    pub width: usize,
    pub sort: Sort,
}

impl Cell {
    fn new(value: Value<'_>) -> Self {
        let sort = match value {
            Value::Null => return Self::of("∅", Sort::Null),
            Value::Text(_) | Value::Json(_) => Sort::Text,
            _ => value.to_f64().map_or(Sort::Whole, Sort::Number),
        };
        Self::of(&value.to_string(), sort)
    }

    pub fn of(text: &str, sort: Sort) -> Self {
        let text = escape_controls(text).into_owned();
        let width = text.width();
        Self { text, width, sort }
    }

    /// The start of the text, within `width`.
    pub fn cut(&self, width: usize) -> Self {
        let mut used = 0;
        let fits = |character: &char| {
            used += character.width().unwrap_or(0);
            used < width
        };
        let start: String = self.text.chars().take_while(fits).collect();
        Self::of(&(start + "…"), self.sort)
    }
}

/// What sets a row apart from the others.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Settled,
    /// Its window has not closed, so it may yet change.
    Open,
    /// It takes the place of a row that can no longer be redrawn.
    Correction,
}

pub struct Line {
    pub cells: Vec<Cell>,
    pub late_keys: Vec<String>,
    pub standing: Standing,
}

impl Line {
    pub fn new<'a>(values: impl Iterator<Item = Value<'a>>) -> Self {
        Self {
            cells: values.map(Cell::new).collect(),
            late_keys: Vec::new(),
            standing: Standing::Settled,
        }
    }

    pub fn of_row(row: Row<'_>, motion: Motion) -> Self {
        Self {
            late_keys: (row.late_keys().map(|it| escape_controls(it).into())).collect(),
            standing: match (motion, row.change()) {
                (Motion::Windows, Change::Update) => Standing::Correction,
                _ => Standing::Settled,
            },
            ..Self::new(row.values())
        }
    }

    pub fn standing(self, standing: Standing) -> Self {
        Self { standing, ..self }
    }

    pub fn number(&self, column: usize) -> Option<f64> {
        match self.cells[column].sort {
            Sort::Number(number) => Some(number),
            _ => None,
        }
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        let cells = (self.cells.iter()).map(|cell| size_of::<Cell>() + cell.text.len());
        cells.chain(self.late_keys.iter().map(String::len)).sum()
    }
}
