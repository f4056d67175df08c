//! Reads the body of a publish into a [`Batch`], with a query that is compiled for its table.

use std::collections::HashMap;
use std::io::Cursor;
use std::sync::{Arc, Mutex, PoisonError};

use super::fields::{Extra, Fields, with};
use super::refusal::Refusal;
use super::store::Batch;
use crate::hosted::Table;
use crate::{Builder, CompiledQuery, Error, Input, Options, Query, RunError, Sink};

const SOURCE: &str = "body";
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
    /// The names in its CSV header.
    header: Vec<String>,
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
        extra: Extra,
    ) -> Result<Batch, Refusal> {
        let body = body.trim_start_matches('\u{feff}');
        let Some(first) = body.lines().map(str::trim).find(|line| !line.is_empty()) else {
            return Ok(Batch::default());
        };
        let guess = if first.starts_with(['{', '[']) {
            Format::Json
        } else {
            Format::Csv
        };
        let outcome = match format.unwrap_or(guess) {
            Format::Json if !(first.starts_with('{') && first.ends_with('}')) => {
                self.read_document(table, body, extra)
            }
            Format::Json => self.read_lines(table, "", body, extra),
            Format::Csv => self.read_lines(table, first, body, extra),
        };
        outcome.map_err(|error| match error {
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
        extra: Extra,
    ) -> Result<Batch, Error> {
        let reader = self.reader(table, header)?;
        let names = reader
            .header
            .iter()
            .map(String::as_str)
            .filter(|_| extra == Extra::Refuse);
        let is_same = |a: &str, b: &str| a.to_lowercase() == b.to_lowercase();
        reader
            .fields
            .check_names(names, is_same)
            .map_err(RunError::Usage)?;
        gather(&reader.fields, extra, |sink| {
            let mut session = reader.query.start(sink)?;
            session.push_bytes(SOURCE, body)?;
            session.finish().map(drop)
        })
    }

    /// An array, or objects over several lines. These cannot be pushed, so each has its own query.
    fn read_document(&self, table: &Table, body: &str, extra: Extra) -> Result<Batch, Error> {
        let fields = Fields::new(table, None);
        let builder = self.builder(fields.sql(SOURCE, &Format::Json.options()));
        let query = builder.input(input_of(body)).prepare()?;
        gather(&fields, extra, |sink| query.run(sink).map(drop))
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
            return Ok(Reader {
                query,
                fields,
                header: Vec::new(),
            });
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
        if fields.is_empty() {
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
        Ok(Reader {
            query,
            fields,
            header: names,
        })
    }

    fn builder(&self, sql: String) -> Builder {
        Query::builder(sql).options(self.options.clone())
    }
}

/// The rows that `run` gives its sink.
fn gather(
    fields: &Fields,
    extra: Extra,
    run: impl FnOnce(Sink<'_>) -> Result<(), RunError>,
) -> Result<Batch, Error> {
    let (mut batch, mut outcome) = (Batch::default(), Ok(()));
    run(Sink::rows(|row| {
        if outcome.is_ok() {
            outcome = fields.push(row, extra, &mut batch);
        }
    }))?;
    outcome.map_err(|why| RunError::Usage(format!("row {}: {why}", batch.len() + 1)))?;
    Ok(batch)
}

fn input_of(text: &str) -> Input {
    Input::from_reader(SOURCE, Cursor::new(text.to_owned()))
}
