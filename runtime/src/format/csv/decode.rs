//! The general decoder of CSV.

use weir_ir::Reading;

use super::Csv;
use super::split::{Cell, End, split};
use crate::format::escape::Spelling;
use crate::format::flat::{Columns, Selection};
use crate::format::local_date::LocalDate;
use crate::format::{Decoded, Decoder, line};
use crate::row::RowBuilder;
use crate::value::Value;

impl Csv {
    /// Reads the record at the start of `text`. If it is a row, `cells` has one for each column.
    #[inline]
    pub(super) fn read(&self, text: &str, cells: &mut Vec<Cell>) -> (usize, Decoded) {
        let width = self.names.len();
        let (mut count, mut used) = (0, 0);
        cells.clear();
        let end = split(text.as_bytes(), self.delimiter, |mut cell| {
            if self.padded && !cell.quoted {
                let raw = cell.spelling(text).raw.trim_end_matches(' ');
                cell.range.end = cell.range.start + raw.len();
                cell.range.start = cell.range.end - raw.trim_start_matches(' ').len();
            }
            count += 1;
            if !cell.is_null() && (count <= width || !cell.range.is_empty()) {
                used = count;
            }
            if count <= width {
                cells.push(cell);
            }
        });
        let len = match end {
            End::Whole(len) => len,
            End::Unclosed(len) | End::Open(len) => {
                return (len.max(1), Decoded::Bad("a quote is never closed".into()));
            }
        };
        let record = &text[..len];
        let decoded = if used == 0 || self.repeats_header(record) {
            Decoded::Blank
        } else if count >= width && used <= width {
            Decoded::Row
        } else {
            refuse(record, count, width)
        };
        (len, decoded)
    }

    /// The text of a cell of `column`, with any date in it written year first.
    #[inline]
    pub(super) fn text_of<'a>(
        &self,
        column: usize,
        cell: Spelling<'a>,
        scratch: &'a mut String,
    ) -> &'a str {
        if let Some(&(_, order)) = self.dates.iter().find(|it| it.0 == column)
            && let Some(date) = LocalDate::read(cell.raw)
        {
            scratch.clear();
            if date.write(order, scratch).is_some() {
                return scratch;
            }
        }
        cell.text(scratch)
    }

    #[inline]
    fn repeats_header(&self, record: &str) -> bool {
        self.header.as_deref() == Some(line::without_bom(line::without_ending(record)))
    }
}

#[cold]
fn refuse(record: &str, count: usize, width: usize) -> Decoded {
    if line::is_blank(record) {
        return Decoded::Blank;
    }
    let fields = if width == 1 { "field" } else { "fields" };
    Decoded::Bad(format!("expected {width} {fields}, found {count}"))
}

pub struct CsvDecoder {
    csv: Csv,
    selection: Selection,
    cells: Vec<Cell>,
}

impl CsvDecoder {
    pub fn new(csv: Csv, selection: Selection) -> Self {
        Self {
            csv,
            selection,
            cells: Vec::new(),
        }
    }
}

impl Decoder for CsvDecoder {
    fn decode(&mut self, text: &str, row: &mut RowBuilder) -> (usize, Decoded) {
        let (len, decoded) = self.csv.read(text, &mut self.cells);
        if matches!(decoded, Decoded::Row) {
            let record = Record {
                text,
                cells: &self.cells,
                csv: &self.csv,
            };
            self.selection.fill(&record, row);
        }
        (len, decoded)
    }
}

struct Record<'a> {
    text: &'a str,
    cells: &'a [Cell],
    csv: &'a Csv,
}

impl Columns for Record<'_> {
    #[inline]
    fn value<'a>(&'a self, column: usize, reading: Reading, scratch: &'a mut String) -> Value<'a> {
        let cell = &self.cells[column];
        let text = match reading {
            Reading::Verbatim => cell.spelling(self.text).text(scratch),
            _ => self.csv.text_of(column, cell.spelling(self.text), scratch),
        };
        match cell.is_null() {
            true => Value::Null,
            false => self.csv.notation.read(text, reading),
        }
    }
}
