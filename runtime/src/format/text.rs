//! Plain text: each line that is not empty is a row, with the one column `line`.

use weir_ir::layout::{Layout, Marks};
use weir_ir::{Field, Guess, Kind, Reading, Schema, SchemaColumn};

use super::flat::{self, Columns, Selection};
use super::pieces::{Pieces, rest_of_line, unless};
use super::{Decoded, Decoder, Format, line};
use crate::row::RowBuilder;
use crate::time::Calendar;
use crate::value::Value;

pub const COLUMN: &str = "line";

#[derive(Debug)]
pub struct PlainText;

impl Format for PlainText {
    fn name(&self) -> &'static str {
        "text"
    }

    fn signature(&self) -> String {
        self.name().into()
    }

    fn frame(&self, bytes: &[u8]) -> usize {
        line::frame(bytes)
    }

    fn decoder(&self, fields: &[Field]) -> Box<dyn Decoder> {
        Box::new(TextDecoder(Selection::new(&[COLUMN], fields)))
    }

    fn learn(&self, fields: &[Field], records: &[&str]) -> Option<Layout> {
        let target = Selection::new(&[COLUMN], fields).targets(1)?[0];
        let line = rest_of_line().span(target.map(|it| it.slot), Kind::Text);
        let marks = Marks {
            backslash: false,
            separators: None,
        };
        let empty = Pieces::default().ahead("\r\n");
        unless([empty]).then(line).into_layout(records, marks, b'.')
    }

    /// An empty file shows no column, so it adds none to the other files of a glob.
    fn survey(&self, text: &str, _: &Calendar) -> Schema {
        let column = (!line::is_blank(text)).then(|| SchemaColumn {
            path: vec![COLUMN.into()],
            guess: Guess::Text,
        });
        Schema {
            columns: column.into_iter().collect(),
            ..Schema::default()
        }
    }

    fn find(&self, text: &str, path: &[String], calendar: &Calendar) -> Option<SchemaColumn> {
        flat::find(&[COLUMN], path, || self.survey(text, calendar))
    }
}

struct TextDecoder(Selection);

impl Decoder for TextDecoder {
    fn decode(&mut self, text: &str, row: &mut RowBuilder) -> (usize, Decoded) {
        let (line, len) = line::first(text);
        if line.is_empty() {
            return (len, Decoded::Blank);
        }
        self.0.fill(&Line(line), row);
        (len, Decoded::Row)
    }
}

struct Line<'a>(&'a str);

impl Columns for Line<'_> {
    fn value<'a>(&'a self, _: usize, _: Reading, _: &'a mut String) -> Value<'a> {
        Value::Text(self.0)
    }
}
