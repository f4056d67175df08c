//! Input formats: where records end, what they mean, and the layout that most of them share.
//!
//! A format's [`Decoder`] is the authority on what a record means. Its learned [`Layout`] is a
//! quicker way to the same values for the usual records. Nothing here does I/O.

mod access;
#[cfg(target_arch = "x86_64")]
pub(crate) mod block;
mod csv;
mod detect;
pub(crate) mod escape;
mod flat;
mod grammar;
pub(crate) mod json;
pub(crate) mod line;
mod local_date;
mod logfmt;
mod loosen;
mod pattern;
mod pieces;
mod schema;
mod stamped;
mod syslog;
mod tally;
mod template;
#[cfg(test)]
mod tests;
mod text;
mod untyped;
mod w3c;

use std::fmt::Debug;
use std::sync::Arc;

use weir_ir::layout::Layout;
use weir_ir::{Field, Schema, SchemaColumn};

pub(crate) use detect::decided;
pub use detect::detect;
pub use escape::unescape;
pub use json::skip_json;
pub(crate) use line::{BOM, lossy};
pub use local_date::date_ambiguity;
pub use schema::{PLAIN_TIME_NAMES, merge_schemas};
pub(crate) use stamped::is_level;

use crate::row::RowBuilder;
use crate::time::Calendar;

/// How one file is read, settled from its first bytes.
pub trait Format: Send + Sync + Debug {
    fn name(&self) -> &'static str;

    /// Equal for two files exactly when one learned layout and one decoder serve both.
    fn signature(&self) -> String;

    /// The length of the longest prefix of `bytes` (which starts at a record) that is whole
    /// records, or 0 if there is none. It runs serially on every block, so it must be very quick.
    ///
    /// What is left at the end of the input goes to the decoder as it is, with a line ending.
    fn frame(&self, bytes: &[u8]) -> usize;

    /// Whether a record is known to be whole only when the next begins. If so, [`Self::frame`]
    /// holds back the last, and once the input falls silent all whole lines are whole records.
    fn holds_last_record(&self) -> bool {
        false
    }

    /// Whether it takes all that came before a line to tell if that starts a record.
    fn quotes_line_breaks(&self) -> bool {
        false
    }

    /// Whether the columns can change in the middle of a file.
    fn has_sections(&self) -> bool {
        false
    }

    /// Where they first do among these whole lines, and the format from there on.
    fn next_section(&self, _lines: &[u8]) -> Option<(usize, Arc<dyn Format>)> {
        None
    }

    fn decoder(&self, fields: &[Field]) -> Box<dyn Decoder>;

    /// Learns from whole records, line endings included. Blank and bad ones are ignored. `None` if
    /// no layout is worth having.
    fn learn(&self, fields: &[Field], records: &[&str]) -> Option<Layout>;

    /// A slower layout that takes more than these records show, for code that cannot learn again.
    fn learn_loosely(&self, fields: &[Field], records: &[&str]) -> Option<Layout> {
        self.learn(fields, records).map(loosen::any_length)
    }

    /// The columns that the first of these whole records show.
    fn survey(&self, text: &str, calendar: &Calendar) -> Schema;

    /// The first record's value at `path`, matched exactly or else ignoring case: for names that
    /// the sample lacked.
    fn find(&self, text: &str, path: &[String], calendar: &Calendar) -> Option<SchemaColumn>;
}

/// Reads any record of a format, whatever its layout.
pub trait Decoder: Send {
    /// Decodes the record at the start of `text` (whole records, ending in `\n`), setting column
    /// `i` of `row` for field `i`. Returns the record's length in bytes (at least 1, line ending
    /// included) and what it was.
    ///
    /// [Hidden](Field::is_hidden) fields are the caller's job, in decoders and layouts alike.
    fn decode(&mut self, text: &str, row: &mut RowBuilder) -> (usize, Decoded);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decoded {
    Row,
    /// Nothing to use and nothing to report, such as an empty line.
    Blank,
    /// Why the record cannot be used. The row may be partly set.
    Bad(String),
}

#[derive(Clone, Debug)]
pub struct Detected {
    pub format: Arc<dyn Format>,
    /// The bytes before the first record: a byte order mark, title lines and the header.
    pub skip: usize,
}
