//! Tables that are fed by files. A thread for each runs a query that follows them.
//!
//! Its rows wait for the run's next checkpoint, and are then written together with where the files
//! stood. So the journal holds both or neither, and a restart neither loses a row nor repeats one.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;
use std::{fs, mem, thread};

use super::fields::{Extra, Fields, with};
use super::journal::Schema;
use super::metrics::Metrics;
use super::script::{Script, quoted};
use super::store::{Batch, Change, Store, Write};
use crate::cli::message;
use crate::hosted::{self, Declared, ItemKind};
use crate::{Consumers, Error, Keeper, Options, Query, RunError, Sink, Stopper, Type, Value};

/// How long a row may wait for a checkpoint.
const INTERVAL: Duration = Duration::from_millis(50);
/// A run that has read this much since its last checkpoint is paused, which brings on another.
const MOST_PENDING: usize = 16 << 20;
/// How long the start waits for what the files hold already.
const BACKLOG_TIME: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(1);

/// The mark that says how far a table's files have been read.
pub fn mark_of(table: &str) -> String {
    format!("read/{}", table.to_lowercase())
}

pub struct Follower {
    table: usize,
    name: String,
    fields: Fields,
    sql: String,
    options: Options,
    /// Where the run keeps its checkpoints, which are never read: the journal is what counts.
    scratch: PathBuf,
}

impl Follower {
    /// Finds the faults in their declarations too.
    pub fn all_of(script: &Script, state: &Path) -> Result<Vec<Self>, RunError> {
        let mut followers = Vec::new();
        for (index, (table, policy)) in script.tables().iter().zip(&script.policies).enumerate() {
            let Some(declared) = &policy.followed else {
                continue;
            };
            let options = &script.compiler.options;
            let mut header: Vec<_> = table.columns.iter().map(|it| it.0.clone()).collect();
            let found = describe(declared, options).unwrap_or_default();
            header.extend(
                found
                    .iter()
                    .map(|it| it.name.clone())
                    .filter(|_| !table.key.is_empty()),
            );
            let is_open = found.first().is_none_or(|it| it.format.contains("json"));
            let fields = Fields::new(
                table,
                Some(&header[..]).filter(|_| !is_open || table.key.is_empty()),
            );
            let scratch = state.join("following").join(index.to_string());
            let follower = Self {
                table: index,
                name: table.name.clone(),
                sql: fields.sql(&table.name, &source_options(declared)),
                options: Options {
                    state: Some(scratch.clone()),
                    checkpoint_interval: Some(INTERVAL),
                    ..options.clone()
                },
                fields,
                scratch,
            };
            if let Err(error @ Error::Query(_)) = follower.prepare(true) {
                return Err(RunError::Usage(format!("`{}`: {error}", table.name)));
            }
            followers.push(follower);
        }
        Ok(followers)
    }

    /// Starts a thread for each, and gives them a while to read what their files hold already.
    pub fn start_all(
        followers: Vec<Self>,
        store: &Store,
        metrics: &Arc<Metrics>,
    ) -> Result<(), RunError> {
        let (loading, loaded) = mpsc::channel::<()>();
        for follower in followers {
            let (store, metrics, loading) = (store.clone(), metrics.clone(), loading.clone());
            let thread = thread::Builder::new()
                .name("follower".into())
                .spawn(move || {
                    // A failure here comes again, and is reported then.
                    while matches!(follower.run(false, &store, &metrics), Ok(true)) {}
                    drop(loading);
                    follower.follow(&store, &metrics);
                });
            thread.map_err(RunError::io("starting a thread"))?;
        }
        drop(loading);
        if loaded.recv_timeout(BACKLOG_TIME) == Err(mpsc::RecvTimeoutError::Timeout) {
            message::warning("files are still being read, so their tables are not yet whole");
        }
        Ok(())
    }

    /// Ends with the store. Until then it tries again after any failure.
    fn follow(&self, store: &Store, metrics: &Metrics) {
        let mut complaint = None;
        loop {
            let failure = self.run(true, store, metrics).err();
            let failure = failure.map(|error| format!("`{}` is waiting: {error}", self.name));
            if let Some(failure) = &failure {
                thread::sleep(RETRY);
                if store.census().wait().is_err() {
                    return;
                }
                if complaint.as_ref() != Some(failure) {
                    message::warning(failure);
                }
            }
            complaint = failure;
        }
    }

    fn prepare(&self, follow: bool) -> Result<Query, Error> {
        let _ = fs::remove_dir_all(&self.scratch);
        let options = Options {
            follow,
            ..self.options.clone()
        };
        Query::builder(&self.sql)
            .allow_files()
            .options(options)
            .prepare()
    }

    /// Goes on from where the journal says. Returns whether it was paused.
    fn run(&self, follow: bool, store: &Store, metrics: &Metrics) -> Result<bool, Error> {
        let census = store
            .census()
            .wait()
            .map_err(|it| RunError::Limit(it.message))?;
        let positions = census.marks.get(&mark_of(&self.name));
        let mut query = self.prepare(follow)?;
        positions.map_or(Ok(()), |positions| query.start_at(positions))?;
        let landing = Arc::new(Landing {
            table: self.table,
            mark: mark_of(&self.name),
            store: store.clone(),
            rows: Mutex::default(),
        });
        query.keep("table", landing.clone());
        let stopper = Stopper::new().map_err(RunError::io("making a pipe"))?;
        let title = format!("`{}`", self.name);
        let sink = Sink::rows(|row| {
            let pending = &mut landing.rows().pending;
            if let Err(why) = self.fields.push(row, Extra::Ignore, pending) {
                metrics.note_rejects(&title, 1, &why);
            }
            if pending.size() > MOST_PENDING {
                stopper.stop();
            }
        });
        let consumers = (Consumers::from(sink).stopper(stopper.clone()))
            .on_reject(|reject| metrics.note_rejects(&title, 1, &reject.to_string()));
        query.run(consumers)?;
        Ok(stopper.is_stopped())
    }
}

/// Holds rows until it is known where the files stood after them.
struct Landing {
    table: usize,
    mark: String,
    store: Store,
    rows: Mutex<Rows>,
}

#[derive(Default)]
struct Rows {
    /// Those up to the last mark, and those since.
    marked: Batch,
    pending: Batch,
}

impl Landing {
    fn rows(&self) -> MutexGuard<'_, Rows> {
        self.rows.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Keeper for Landing {
    fn mark(&self) -> Result<Vec<u8>, RunError> {
        let rows = &mut *self.rows();
        rows.marked.append(mem::take(&mut rows.pending));
        Ok(Vec::new())
    }

    fn sync(&self) -> Result<(), RunError> {
        Ok(())
    }

    fn store_positions(&self, positions: &[u8]) -> Result<(), RunError> {
        let write = Write {
            change: Some((
                self.table,
                Change::Records(mem::take(&mut self.rows().marked)),
            )),
            mark: Some((self.mark.clone(), positions.into())),
        };
        let written = self.store.write(write).wait().flatten();
        written
            .map(drop)
            .map_err(|refusal| RunError::Limit(refusal.message))
    }
}

/// The columns of a table that declares none: those that it had, or else those of its files now.
pub fn columns(
    name: &str,
    declared: &Declared,
    known: Option<&Schema>,
    options: &Options,
) -> Result<Vec<(String, Type)>, String> {
    if let Some(columns) = known.and_then(columns_of) {
        return Ok(columns);
    }
    let found = describe(declared, options).map_err(|error| error.to_string())?;
    let all = Query::builder(format!("{}; SELECT * FROM files", source(declared)));
    let all = all.allow_files().options(options.clone()).prepare();
    let all = all.map_err(|error| error.to_string())?;
    let column = |column: &crate::Column| {
        let found = found.iter().find(|found| found.name == column.name);
        let ty = match found.map(|it| (it.guess.as_str(), it.is_time)) {
            _ if declared.time.as_ref() == Some(&column.name) => Type::Timestamp,
            Some(("timestamp", _) | (_, true)) => Type::Timestamp,
            Some(("text", _)) => Type::Varchar,
            _ => Type::Any,
        };
        (column.name.clone(), ty)
    };
    match all.outputs()[0].columns() {
        [] => Err(format!(
            "no record shows the columns of `{name}` yet, so declare them"
        )),
        columns => Ok(columns
            .iter()
            .map(column)
            .chain([("_level".into(), Type::Varchar)])
            .collect()),
    }
}

fn columns_of(schema: &Schema) -> Option<Vec<(String, Type)>> {
    let column =
        |(name, ty): &(String, String)| format!("{} {}", quoted(name), ty.replace("ANY", ""));
    let columns: Vec<_> = schema.columns.iter().map(column).collect();
    match hosted::outline(&format!("CREATE TABLE t ({})", columns.join(", ")))
        .ok()?
        .pop()?
        .kind
    {
        ItemKind::Table(declared) => Some(declared.columns),
        _ => None,
    }
}

/// A row of `DESCRIBE`.
struct Found {
    name: String,
    guess: String,
    is_time: bool,
    format: String,
}

fn describe(declared: &Declared, options: &Options) -> Result<Vec<Found>, Error> {
    let builder = Query::builder(format!("{}; DESCRIBE files", source(declared)));
    let mut found = Vec::new();
    builder
        .allow_files()
        .options(options.clone())
        .prepare()?
        .run(Sink::rows(|row| {
            found.push(Found {
                name: row[0].to_string(),
                guess: row[1].to_string(),
                is_time: row[2] == Value::Boolean(true),
                format: row[3].to_string(),
            });
        }))?;
    Ok(found)
}

/// Declares the files, with no columns, as `files`.
fn source(declared: &Declared) -> String {
    format!("CREATE STREAM files {}", with(&source_options(declared)))
}

/// Lateness is for the table's queries. The files' rows are all taken, as they come.
fn source_options(declared: &Declared) -> Vec<(String, String)> {
    let options = declared
        .options
        .iter()
        .filter(|option| option.0 != "lateness")
        .cloned();
    options
        .chain(declared.path.clone().map(|path| ("path".into(), path)))
        .collect()
}
