//! The access logs of Apache and nginx, in the common and combined formats.

mod entry;
mod learn;

use weir_ir::layout::Layout;
use weir_ir::{Field, Guess, Schema, SchemaColumn};

use self::entry::Entry;
use super::flat::{self, Selection};
use super::{Decoded, Decoder, Format, line};
use crate::row::RowBuilder;
use crate::time::Calendar;

/// The columns, in the order of [`NAMES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Column {
    ClientIp,
    Ident,
    RemoteUser,
    Ts,
    Request,
    Method,
    Path,
    Query,
    Protocol,
    Status,
    Bytes,
    Referer,
    UserAgent,
}

const NAMES: [&str; 13] = [
    "client_ip",
    "ident",
    "remote_user",
    "ts",
    "request",
    "method",
    "path",
    "query",
    "protocol",
    "status",
    "bytes",
    "referer",
    "user_agent",
];

impl Column {
    const REQUEST_PARTS: [Self; 4] = [Self::Method, Self::Path, Self::Query, Self::Protocol];

    fn guess(index: usize) -> Guess {
        if index == Self::Ts as usize {
            Guess::Timestamp
        } else if index == Self::Status as usize || index == Self::Bytes as usize {
            Guess::Number
        } else {
            Guess::Text
        }
    }
}

#[derive(Debug)]
pub struct AccessLog;

impl Format for AccessLog {
    fn name(&self) -> &'static str {
        "access"
    }

    fn signature(&self) -> String {
        self.name().into()
    }

    fn frame(&self, bytes: &[u8]) -> usize {
        line::frame(bytes)
    }

    fn decoder(&self, fields: &[Field]) -> Box<dyn Decoder> {
        let selection = Selection::new(&NAMES, fields);
        let splits_request = Column::REQUEST_PARTS
            .iter()
            .any(|&it| selection.wants(it as usize));
        Box::new(AccessDecoder {
            selection,
            splits_request,
        })
    }

    fn learn(&self, fields: &[Field], records: &[&str]) -> Option<Layout> {
        learn::learn(&Selection::new(&NAMES, fields), records)
    }

    fn survey(&self, _: &str, _: &Calendar) -> Schema {
        let column = |(index, name): (usize, &str)| SchemaColumn {
            path: vec![name.into()],
            guess: Column::guess(index),
        };
        Schema {
            columns: NAMES.into_iter().enumerate().map(column).collect(),
            time: vec![vec![NAMES[Column::Ts as usize].into()]],
            ..Schema::default()
        }
    }

    fn find(&self, text: &str, path: &[String], calendar: &Calendar) -> Option<SchemaColumn> {
        flat::find(&NAMES, path, || self.survey(text, calendar))
    }
}

/// Whether `line` is an entry with a status that HTTP could have, and with no other log's prefix.
pub fn resembles(line: &str) -> bool {
    Entry::parse(line).is_ok_and(|entry| {
        let text = |column| entry.get(column).unwrap_or("");
        let has_prefix = text(Column::RemoteUser).contains(' ') && !text(Column::Ident).is_empty();
        !has_prefix && matches!(text(Column::Status).parse(), Ok(0..1000))
    })
}

struct AccessDecoder {
    selection: Selection,
    splits_request: bool,
}

impl Decoder for AccessDecoder {
    fn decode(&mut self, text: &str, row: &mut RowBuilder) -> (usize, Decoded) {
        let (line, len) = line::first(text);
        let decoded = match Entry::parse(line) {
            Ok(mut entry) => {
                if self.splits_request {
                    entry.split_request();
                }
                self.selection.fill(&entry, row);
                Decoded::Row
            }
            Err(_) if line::is_blank(line) => Decoded::Blank,
            Err(missing) => Decoded::Bad(format!("not an access log entry: expected {missing}")),
        };
        (len, decoded)
    }
}
