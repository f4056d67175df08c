//! JSON Lines: an object on each line.

mod decode;
mod learn;
pub(crate) mod scan;
mod shape;
mod survey;
mod wanted;

use weir_ir::layout::Layout;
use weir_ir::{Field, Schema, SchemaColumn};

pub use scan::skip_json;

use super::loosen::{any_length, any_number};
use super::{Decoder, Format, line};
use crate::time::Calendar;

#[derive(Debug)]
pub struct JsonLines;

impl Format for JsonLines {
    fn name(&self) -> &'static str {
        "json"
    }

    fn signature(&self) -> String {
        self.name().into()
    }

    fn frame(&self, bytes: &[u8]) -> usize {
        line::frame(bytes)
    }

    fn decoder(&self, fields: &[Field]) -> Box<dyn Decoder> {
        Box::new(decode::JsonDecoder::new(fields))
    }

    fn learn(&self, fields: &[Field], records: &[&str]) -> Option<Layout> {
        learn::learn(fields, records)
    }

    fn learn_loosely(&self, fields: &[Field], records: &[&str]) -> Option<Layout> {
        let layout = learn::learn_any_order(fields, records)?;
        Some(any_number(any_length(layout), fields))
    }

    fn survey(&self, text: &str, calendar: &Calendar) -> Schema {
        survey::survey(text, calendar)
    }

    fn find(&self, text: &str, path: &[String], calendar: &Calendar) -> Option<SchemaColumn> {
        survey::find(text, path, calendar)
    }
}

/// Whether `line` starts as a record does. It may still be cut off or broken.
pub fn resembles(line: &str) -> bool {
    let inside = line.trim_ascii_start().strip_prefix('{');
    inside.is_some_and(|inside| inside.trim_ascii_start().starts_with(['"', '}']))
}
