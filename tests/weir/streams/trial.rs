//! One seed's streams, and the way in which weir reads them.

use std::io::Cursor;
use std::num::NonZeroUsize;

use fastrand::Rng;
use weir::{Input, Options, Query, Sink, Speculation, Value};

use super::Row;
use super::event::{self, COLUMNS, Event};
use crate::model::table::Datum;
use crate::program::{Folder, check_all};

/// What went wrong, if anything did.
pub type Verdict = Result<(), String>;

pub fn for_each_seed(usual: u64, test: impl Fn(&mut Trial) -> Verdict + Sync) {
    check_all(&Vec::from_iter(crate::seeds(usual)), |&seed| {
        let fault = test(&mut Trial::new(seed)).err()?;
        Some(format!("seed {seed}: {fault}"))
    });
}

pub struct Trial {
    pub rng: Rng,
    /// Each source's name and rows.
    sources: Vec<(&'static str, Vec<Event>)>,
    declarations: String,
    is_pipe: bool,
    options: Options,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let options = Options {
            speculation: [Speculation::Off, Speculation::Eager][rng.usize(..2)],
            threads: NonZeroUsize::new(rng.usize(1..4)),
            block_bytes: NonZeroUsize::new([50, 200, 900, 1 << 16][rng.usize(..4)]),
            strict: true,
            ..Options::default()
        };
        Self {
            is_pipe: rng.bool(),
            rng,
            sources: Vec::new(),
            declarations: String::new(),
            options,
        }
    }

    /// Adds a stream, declared or not, and returns its rows in the order of the file.
    pub fn stream(&mut self, name: &'static str) -> Vec<Event> {
        if self.rng.bool() {
            self.declare(&format!("CREATE STREAM {name} ({COLUMNS})"));
        }
        let events = event::random(&mut self.rng);
        self.sources.push((name, events.clone()));
        events
    }

    /// Adds a table whose key is `k`, and returns its upserts and deletes in order of time.
    pub fn table(&mut self, name: &'static str) -> Vec<Event> {
        self.declare(&format!("CREATE TABLE {name} ({COLUMNS}, PRIMARY KEY (k))"));
        let mut events = event::random(&mut self.rng);
        events.retain(|event| event.k.is_some());
        for event in &mut events {
            event.is_delete = self.rng.u8(..8) == 0;
        }
        self.sources.push((name, events.clone()));
        event::in_order(&events)
    }

    pub fn declare(&mut self, statement: &str) {
        self.declarations += &format!("{statement}; ");
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// The query gives these rows, in this order.
    pub fn check(&self, sql: &str, expected: Vec<Row>) -> Verdict {
        self.check_runs(sql, expected.into_iter().map(|row| vec![row]).collect())
    }

    /// The query gives these runs of rows in order. Within a run the order is not promised.
    pub fn check_runs(&self, sql: &str, expected: Vec<Vec<Row>>) -> Verdict {
        self.compare(sql, &self.run(sql)?, expected)
    }

    pub fn compare(&self, sql: &str, got: &[Row], expected: Vec<Vec<Row>>) -> Verdict {
        let mut rows = got.iter().enumerate();
        for mut run in expected {
            while !run.is_empty() {
                let next = rows.next();
                let Some(found) = next.and_then(|(_, row)| run.iter().position(|it| it == row))
                else {
                    return Err(self.fault(sql, &format!("got {next:?}\nfor one of {run:?}")));
                };
                run.swap_remove(found);
            }
        }
        rows.next().map_or(Ok(()), |row| {
            Err(self.fault(sql, &format!("got {row:?} too")))
        })
    }

    pub fn run(&self, sql: &str) -> Result<Vec<Row>, String> {
        let (folder, mut rows) = (Folder::new(), Vec::new());
        let mut builder = Query::builder(format!("{}{sql}", self.declarations));
        for (name, events) in &self.sources {
            builder = builder.bind(name, [self.input(name, events, &folder)]);
        }
        let sink = Sink::rows(|row| rows.push(row.values().map(datum).collect()));
        let query = builder.options(self.options.clone()).prepare();
        let outcome = query.and_then(|query| Ok(query.run(sink)?));
        outcome.map_err(|error| self.fault(sql, &error.to_string()))?;
        Ok(rows)
    }

    fn input(&self, name: &str, events: &[Event], folder: &Folder) -> Input {
        let name = format!("{name}.jsonl");
        let text = String::from_iter(events.iter().map(Event::json));
        if self.is_pipe {
            return Input::from_reader(&name, Cursor::new(text));
        }
        folder.write(&name, text);
        Input::path(folder.path(&name)).unwrap()
    }

    /// With `SHOW_INPUT` set, it has all that it takes to run the query by hand.
    pub fn fault(&self, sql: &str, what: &str) -> String {
        let Options {
            threads,
            block_bytes,
            ..
        } = self.options;
        let way = if self.is_pipe { "pipes" } else { "files" };
        let mut text = format!(
            "{}{sql}\n{way}, threads {threads:?}, blocks {block_bytes:?}\n{what}",
            self.declarations
        );
        for (name, events) in self
            .sources
            .iter()
            .filter(|_| std::env::var_os("SHOW_INPUT").is_some())
        {
            text += &format!("\n{name}.jsonl:\n");
            text.extend(events.iter().map(Event::json));
        }
        text
    }
}

/// A timestamp becomes seconds from the epoch.
fn datum(value: Value<'_>) -> Datum {
    match value {
        Value::Timestamp(nanos) => Datum::Number(nanos as f64 / 1e9),
        _ => Datum::of(value),
    }
}
