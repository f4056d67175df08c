//! Reads the body of a publish into a [`Batch`], with a query that is compiled for its table.

use std::collections::HashMap;
use std::io::Cursor;
use std::sync::{Arc, Mutex, PoisonError};

use weir_runtime::value::json::Node;

use super::refusal::Refusal;
use super::script::{place_of, quoted};
use super::store::Batch;
use crate::hosted::Table;
use crate::{
    Builder, CompiledQuery, Error, Input, Options, Query, Row, RunError, Sink, Type, Value,
};

const SOURCE: &str = "body";
/// The fields that can say that a row deletes its key: weir's own, and LiveView's.
const DELETERS: [(&str, Type); 2] = [("_op", Type::Varchar), ("CQSDelete", Type::Boolean)];
const MOST_READERS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Csv,
}

/// The readers that have been compiled, by table and by CSV header. JSON has an empty one.
pub struct Readers {
    options: Options,
    known: Mutex<HashMap<(String, String), Arc<Reader>>>,
}

struct Reader {
    query: CompiledQuery,
    fields: Fields,
}

/// How the rows of a query that reads records become those of a table.
pub struct Fields {
    /// By column of the table, its name and its place among the query's, if the records have it.
    places: Vec<(String, Option<usize>)>,
    /// The places of the fields that can say to delete.
    deleters: Vec<usize>,
    /// The place of the record's JSON text, if it matters whether a field is null or absent.
    text: Option<usize>,
    /// The query's declared columns, and what it selects.
    declared: Vec<(String, Type)>,
}

impl Fields {
    /// `header` has the records' fields, unless they can have any. Then they are taken for JSON.
    pub fn new(table: &Table, header: Option<&[String]>) -> Self {
        let mut declared = Vec::new();
        let mut add = |name: &str, ty| {
            header.map_or(Some(0), |header| place_of(name, header.iter()))?;
            declared.push((name.to_owned(), ty));
            Some(declared.len() - 1)
        };
        let places = table
            .columns
            .iter()
            .map(|(name, ty)| (name.clone(), add(name, *ty)))
            .collect();
        let deleters = DELETERS
            .iter()
            .filter_map(|(name, ty)| add(name, *ty))
            .collect();
        let text = (header.is_none() && !table.key.is_empty()).then_some(declared.len());
        Self {
            places,
            deleters,
            text,
            declared,
        }
    }

    /// The query, for a source with these options.
    pub fn sql(&self, source: &str, options: &[(String, String)]) -> String {
        let column = |(name, ty): &(String, Type)| match ty {
            Type::Any => quoted(name),
            ty => format!("{} {ty}", quoted(name)),
        };
        let columns: Vec<_> = self.declared.iter().map(column).collect();
        let mut items: Vec<_> = self.declared.iter().map(|it| quoted(&it.0)).collect();
        items.extend(self.text.map(|_| "_line".into()));
        let (source, columns, items) = (quoted(source), columns.join(", "), items.join(", "));
        format!(
            "CREATE STREAM {source} ({columns}) {}; SELECT {items} FROM {source}",
            with(options)
        )
    }

    #[inline]
    pub fn push(&self, row: Row<'_>, batch: &mut Batch) {
        let deletes = self.deleters.iter().any(|&at| match row[at] {
            Value::Text(op) => ["remove", "delete", "d"]
                .iter()
                .any(|it| op.eq_ignore_ascii_case(it)),
            value => value == Value::Boolean(true),
        });
        let is_absent = |name: &str| match self.text.map(|at| row[at]) {
            Some(Value::Text(text)) => {
                let text = text.trim_start();
                !(text.starts_with('{') && text.contains("null"))
                    || Node(text).member(name).is_none()
            }
            _ => false,
        };
        let field = |(name, place): &(String, Option<usize>)| {
            Some(row[(*place)?]).filter(|value| !(value.is_null() && is_absent(name)))
        };
        batch.push(self.places.iter().map(field), deletes);
    }
}

/// A declaration's `WITH`.
pub fn with(options: &[(String, String)]) -> String {
    let option = |(name, value): &(String, String)| {
        format!("{} = '{}'", quoted(name), value.replace('\'', "''"))
    };
    format!(
        "WITH ({})",
        Vec::from_iter(options.iter().map(option)).join(", ")
    )
}

impl Format {
    fn options(self) -> Vec<(String, String)> {
        let options: &[_] = match self {
            Self::Json => &[("format", "json")],
            Self::Csv => &[("format", "csv"), ("header", "true")],
        };
        options
            .iter()
            .map(|&(name, value)| (name.into(), value.into()))
            .collect()
    }
}

impl Readers {
    pub fn new(options: &Options) -> Self {
        Self {
            options: Options {
                strict: true,
                ..options.clone()
            },
            known: Mutex::default(),
        }
    }

    /// Blocks its thread. With no `format`, the first character decides.
    pub fn read(
        &self,
        table: &Table,
        body: &str,
        format: Option<Format>,
    ) -> Result<Batch, Refusal> {
        let (body, mut batch) = (body.trim_start_matches('\u{feff}'), Batch::default());
        let Some(first) = body.lines().map(str::trim).find(|line| !line.is_empty()) else {
            return Ok(batch);
        };
        let guess = if first.starts_with(['{', '[']) {
            Format::Json
        } else {
            Format::Csv
        };
        let outcome = match format.unwrap_or(guess) {
            Format::Json if !(first.starts_with('{') && first.ends_with('}')) => {
                self.read_document(table, body, &mut batch)
            }
            Format::Json => self.read_lines(table, "", body, &mut batch),
            Format::Csv => self.read_lines(table, first, body, &mut batch),
        };
        outcome.map(|()| batch).map_err(|error| match error {
            Error::Run(RunError::Rejected(ref reject)) if let Some(record) = &reject.record => {
                Refusal::wrong(format!("line {}: {}", record.line, reject.reason))
            }
            Error::Run(error) => error.into(),
            Error::Query(fault) => Refusal::wrong(fault.message),
        })
    }

    fn read_lines(
        &self,
        table: &Table,
        header: &str,
        body: &str,
        batch: &mut Batch,
    ) -> Result<(), Error> {
        let reader = self.reader(table, header)?;
        let mut session = reader
            .query
            .start(Sink::rows(|row| reader.fields.push(row, batch)))?;
        session.push_bytes(SOURCE, body)?;
        Ok(session.finish().map(drop)?)
    }

    /// An array, or objects over several lines. These cannot be pushed, so each has its own query.
    fn read_document(&self, table: &Table, body: &str, batch: &mut Batch) -> Result<(), Error> {
        let fields = Fields::new(table, None);
        let builder = self.builder(fields.sql(SOURCE, &Format::Json.options()));
        let query = builder.input(input_of(body)).prepare()?;
        Ok(query
            .run(Sink::rows(|row| fields.push(row, batch)))
            .map(drop)?)
    }

    fn reader(&self, table: &Table, header: &str) -> Result<Arc<Reader>, Error> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (table.name.clone(), header.to_owned());
        if let Some(reader) = known().get(&key) {
            return Ok(reader.clone());
        }
        let reader = Arc::new(self.compile(table, header)?);
        let mut known = known();
        if known.len() >= MOST_READERS {
            known.clear();
        }
        known.insert(key, reader.clone());
        Ok(reader)
    }

    fn compile(&self, table: &Table, header: &str) -> Result<Reader, Error> {
        if header.is_empty() {
            let fields = Fields::new(table, None);
            let query = self
                .builder(fields.sql(SOURCE, &Format::Json.options()))
                .compile()?;
            return Ok(Reader { query, fields });
        }
        let (options, sample) = (Format::Csv.options(), format!("{header}\n"));
        let all = format!(
            "CREATE STREAM {SOURCE} {}; SELECT * FROM {SOURCE}",
            with(&options)
        );
        let all = self.builder(all).input(input_of(&sample)).prepare()?;
        let names: Vec<_> = all.outputs()[0]
            .columns()
            .iter()
            .map(|it| it.name.clone())
            .collect();
        let fields = Fields::new(table, Some(&names));
        if fields.places.iter().all(|(_, place)| place.is_none()) {
            let message = format!(
                "the first line is not a header with columns of `{}`",
                table.name
            );
            return Err(RunError::Usage(message).into());
        }
        let query = self
            .builder(fields.sql(SOURCE, &options))
            .sample(SOURCE, sample)
            .compile()?;
        Ok(Reader { query, fields })
    }

    fn builder(&self, sql: String) -> Builder {
        Query::builder(sql).options(self.options.clone())
    }
}

fn input_of(text: &str) -> Input {
    Input::from_reader(SOURCE, Cursor::new(text.to_owned()))
}
