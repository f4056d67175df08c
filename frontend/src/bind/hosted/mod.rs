//! Requests about tables that the host holds and changes, as a server does.
//!
//! [`outline`] lists a script's statements, from which the host makes its [`Table`]s. It then
//! compiles the script with one request after it. That request's [`Shape`] names a source for each
//! use of a table, and the host pushes the table's rows to it, and later the table's changes.
//!
//! A pushed row has the table's columns, and then these:
//!
//! | Type | Value |
//! |---|---|
//! | integer | the row's number, which no other row of the table has had |
//! | timestamp | when the row got these values |
//! | timestamp | when this change happens |
//! | integer | twice the number of its transaction, plus one if the row is taken back |
//!
//! An update takes back the old row and adds the new one, in one push of at most [`MOST_ROWS`].
//! The rows of a live result come in the same way, as additions and removals.

mod outline;
mod request;
mod table;

use weir_ir::{Parameter, Ranking, Schema, SchemaColumn, Source, SourceId, Type};

pub use outline::{Declared, Item, ItemKind, outline};

use super::{Binder, Bound, Catalog, Settings};
use crate::ast::{Spanned, Statement};
use crate::diagnostic::{Diagnostic, Result, Span};
use crate::syntax::parse;

/// The most rows that a push keeps together as one transaction.
pub const MOST_ROWS: usize = 4096;

/// The host's tables, and what it wants of a request.
#[derive(Clone, Debug)]
pub struct Hosting {
    pub tables: Vec<Table>,
    pub purpose: Purpose,
}

/// A table that the host holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub name: String,
    pub columns: Vec<(String, Type)>,
    /// The places of its key's columns, if it has a key.
    pub key: Vec<usize>,
    /// The place of its event time. Where it has none, or NULL, that is when the row came.
    pub time: Option<usize>,
    /// How long a window waits for late rows, as in `30s`.
    pub lateness: Option<String>,
    /// Its rows are events, which a join does not take for reference data.
    pub is_stream: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The result at one instant.
    Snapshot,
    /// Its changes, for someone to watch. A tumbling window is shown as it fills.
    Live,
    /// Its changes, to be acted on. A window is given when it closes.
    Standing,
}

/// What a request needs from the host, and what its result's columns are.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub feeds: Vec<Feed>,
    /// How many columns were asked for. Any after them are for `key` and `order`.
    pub width: usize,
    pub key: Key,
    pub order: Vec<Ranking>,
    /// The `LIMIT` of a live query with no `ORDER BY`, which is for the host to apply.
    pub guard: Option<u64>,
    /// Its `EMIT CHANGES EVERY` in nanoseconds, which is too.
    pub period: Option<i64>,
    /// The result depends on when the changes happened, or changes as time passes.
    pub is_clocked: bool,
    /// The table of an `INSERT` or a `DELETE`. The latter's one column is the rows' numbers.
    pub target: Option<usize>,
    /// By column of the target, whether an `INSERT` gives it a value.
    pub is_given: Vec<bool>,
}

/// One use of a table.
#[derive(Clone, Debug)]
pub struct Feed {
    /// The source to push to.
    pub source: String,
    pub table: usize,
    /// It takes removals, and its time is that of the changes. If not it takes only additions,
    /// and its time is the events' own.
    pub is_signed: bool,
}

/// What tells the rows of a live result apart.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Key {
    /// Nothing need: they only append.
    #[default]
    None,
    /// The column at this place, which is a row's number in its table.
    Number(usize),
    /// The columns at these places.
    Columns(Vec<usize>),
}

/// One try at binding a request.
pub(super) struct Attempt<'a> {
    hosting: &'a Hosting,
    /// Tables with no key are read as streams of events. That suits patterns, frames and the like,
    /// which cannot take a row back, and so is tried second.
    reads_streams: bool,
    shape: Shape,
}

/// The shape of the request that ends `sql`.
pub fn shape(sql: &str, settings: &Settings) -> Result<Shape> {
    let Some(hosting) = &settings.hosting else {
        return Err(Diagnostic::new("the host has no tables", Span::default()));
    };
    Ok(rehearse(sql, &parse(sql)?, settings, hosting)?.shape)
}

pub(super) fn bind(
    sql: &str,
    statements: &[Spanned<Statement>],
    catalog: &mut dyn Catalog,
    settings: &Settings,
    hosting: &Hosting,
) -> Result<Bound> {
    let reads_streams = rehearse(sql, statements, settings, hosting)?.reads_streams;
    let mut binder = Binder::new(sql, catalog, settings);
    binder.hosted = Some(Attempt::new(hosting, reads_streams));
    let bound = binder.last_request(statements)?;
    Ok(bound(binder.plan))
}

/// The first attempt that succeeds.
fn rehearse<'a>(
    sql: &str,
    statements: &[Spanned<Statement>],
    settings: &Settings,
    hosting: &'a Hosting,
) -> Result<Attempt<'a>> {
    let attempt = |reads_streams| {
        let mut catalog = NoInputs;
        let mut binder = Binder::new(sql, &mut catalog, settings);
        binder.hosted = Some(Attempt::new(hosting, reads_streams));
        binder.last_request(statements)?;
        Ok(Attempt {
            shape: std::mem::take(&mut binder.attempt().shape),
            ..Attempt::new(hosting, reads_streams)
        })
    };
    let outcome = attempt(false).or_else(|_: Diagnostic| attempt(true));
    outcome.map_err(|fault| match &fault.help {
        Some(help) if help.contains("EMIT FINAL") && hosting.purpose != Purpose::Snapshot => {
            fault.with_help("a snapshot can answer this, but a live query cannot")
        }
        _ => fault,
    })
}

impl<'a> Attempt<'a> {
    fn new(hosting: &'a Hosting, reads_streams: bool) -> Self {
        Self {
            hosting,
            reads_streams,
            shape: Shape::default(),
        }
    }
}

impl<'a> Binder<'a> {
    fn attempt(&mut self) -> &mut Attempt<'a> {
        self.hosted
            .as_mut()
            .expect("a hosted request is being bound")
    }

    pub(super) fn closes_windows(&self) -> bool {
        (self.hosted.as_ref()).is_some_and(|it| it.hosting.purpose == Purpose::Standing)
    }

    /// Gives up an attempt that reads a host's streams as tables. No one sees the error.
    pub(super) fn ask_for_streams(&self, span: Span) -> Result<()> {
        match &self.hosted {
            Some(attempt) if !attempt.reads_streams => {
                Err(Diagnostic::new("this needs streams", span))
            }
            _ => Ok(()),
        }
    }
}

/// Has no objection to anything. The real binding that follows finds what it would have.
struct NoInputs;

impl Catalog for NoInputs {
    fn open(&mut self, _: SourceId, _: &Source) -> std::result::Result<Schema, String> {
        Ok(Schema::default())
    }

    fn find(&mut self, _: SourceId, _: &[String]) -> Option<SchemaColumn> {
        None
    }

    fn check_literal(&self, _: &str, _: Type) -> std::result::Result<(), String> {
        Ok(())
    }

    fn check_argument(&self, _: &str, _: Parameter) -> std::result::Result<(), String> {
        Ok(())
    }
}
