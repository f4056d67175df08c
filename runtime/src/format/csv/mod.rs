//! CSV and TSV, with any one-byte delimiter.

mod dates;
mod decode;
mod frame;
mod learn;
mod numbers;
mod sniff;
mod split;

use weir_ir::layout::Layout;
use weir_ir::{Field, Schema, SchemaColumn};

pub use sniff::{Hints, is_delimiter, made_unique, sniff};

use self::decode::CsvDecoder;
use super::flat::{self, Selection};
use super::local_date::DateOrder;
use super::loosen::{any_length, any_number};
use super::schema::{self, Votes};
use super::untyped::Notation;
use super::{Decoded, Decoder, Format};
use crate::time::Calendar;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Csv {
    delimiter: u8,
    notation: Notation,
    /// The columns whose dates are read as in ISO 8601, each with any order that they are known to have.
    dates: Vec<(usize, Option<DateOrder>)>,
    /// Spaces around an unquoted field are not part of it.
    padded: bool,
    /// Unique, and in the file's order.
    names: Vec<String>,
    /// The header's text, if a record that repeats it is no row.
    header: Option<String>,
}

impl Format for Csv {
    fn name(&self) -> &'static str {
        if self.delimiter == b'\t' {
            "tsv"
        } else {
            "csv"
        }
    }

    fn signature(&self) -> String {
        format!("{self:?}")
    }

    fn frame(&self, bytes: &[u8]) -> usize {
        frame::frame(bytes, self.delimiter)
    }

    fn quotes_line_breaks(&self) -> bool {
        true
    }

    fn decoder(&self, fields: &[Field]) -> Box<dyn Decoder> {
        let selection = Selection::new(&self.names, fields);
        Box::new(CsvDecoder::new(self.clone(), selection))
    }

    fn learn(&self, fields: &[Field], records: &[&str]) -> Option<Layout> {
        let selection = Selection::new(&self.names, fields);
        // No piece can put the parts of a date in another order.
        if self
            .dates
            .iter()
            .any(|&(column, _)| selection.wants(column))
        {
            return None;
        }
        learn::learn(self, &selection, records)
    }

    fn learn_loosely(&self, fields: &[Field], records: &[&str]) -> Option<Layout> {
        Some(any_number(any_length(self.learn(fields, records)?), fields))
    }

    fn survey(&self, text: &str, calendar: &Calendar) -> Schema {
        let unseen = |name: &String| (vec![name.clone()], Votes::default());
        let mut columns: Vec<_> = self.names.iter().map(unseen).collect();
        let (mut cells, mut scratch) = (Vec::new(), String::new());
        schema::each_surveyed(text, |text| {
            let (len, decoded) = self.read(text, &mut cells);
            if decoded == Decoded::Row {
                for (column, ((_, votes), cell)) in columns.iter_mut().zip(&cells).enumerate() {
                    let value = self.text_of(column, cell.spelling(text), &mut scratch);
                    votes.add_untyped(value, self.notation, calendar);
                }
            }
            len
        });
        schema::from_votes(columns, false)
    }

    fn find(&self, text: &str, path: &[String], calendar: &Calendar) -> Option<SchemaColumn> {
        flat::find(&self.names, path, || self.survey(text, calendar))
    }
}
