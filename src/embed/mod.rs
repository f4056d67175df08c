//! Queries that a host pushes its own data into.

mod kernels;
mod session;

use std::io::Cursor;
use std::sync::{Arc, Mutex, PoisonError};

use weir_ir::{Source, SourceId};
use weir_runtime::checkpoint::{Checkpoint, Identity};
use weir_runtime::engine::{Origin, Settings};
use weir_runtime::source::Input;

use crate::RunError::{self, Usage};
use crate::run::Work;
use crate::{Builder, Consumers, Error, Output, Query};
use kernels::Kernels;
pub use session::Session;

/// A query in machine code, from which any number of [`Session`]s can be started, on any threads.
///
/// ```
/// use weir::{Query, Sink};
///
/// let sql = "CREATE STREAM trades (symbol VARCHAR, price DOUBLE);
///            SELECT symbol, price FROM trades WHERE price > 100";
/// let query = Query::builder(sql).compile()?;
/// let mut session = query.start(Sink::rows(|row| println!("{} at {}", row[0], row[1])))?;
/// session.push_row("trades", &["ACME".into(), 101.5.into()])?;
/// session.finish()?;
/// # Ok::<(), weir::Error>(())
/// ```
///
/// A clone shares the code, which is freed with the last clone or session.
#[derive(Clone)]
pub struct CompiledQuery(Arc<Compilation>);

struct Compilation {
    kernels: Kernels,
    settings: Box<Settings>,
    outputs: Vec<Output>,
    warnings: Vec<String>,
    identity: Identity,
    /// By source.
    feeds: Vec<Feed>,
}

enum Feed {
    /// `None` once a session has taken inputs that cannot be read again.
    Inputs(Mutex<Option<Vec<Input>>>),
    Pushes {
        sample: Option<Arc<[u8]>>,
    },
}

impl Builder {
    /// Shows [`compile`](Self::compile) the format and the columns of the bytes that will be pushed
    /// to the source called `name`. The sample's own records are not part of any result.
    pub fn sample(mut self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = Arc::<[u8]>::from(bytes.as_ref());
        let input = Input::from_reader(name, Cursor::new(bytes.clone()));
        self.inputs.samples.push((name.to_lowercase(), bytes));
        self.bind(name, [input])
    }

    /// Compiles the query for the host to push to each source that is not [bound](Self::bind).
    /// Such a source needs declared columns, or a [sample](Self::sample).
    pub fn compile(mut self) -> Result<CompiledQuery, Error> {
        if self.options.follow || self.options.state.is_some() {
            let why = "a session neither follows files nor keeps a folder of state; \
                       prepare the query and run it, or save the session";
            return Err(Usage(why.into()).into());
        }
        self.inputs.allow_pushes = true;
        let samples = std::mem::take(&mut self.inputs.samples);
        let Query {
            outputs,
            warnings,
            inputs,
            work,
            identity,
            ..
        } = self.prepare()?;
        let Work::Program(code, settings) = work else {
            return Err(Usage(
                "DESCRIBE and EXPLAIN take no pushes; prepare them, and run them".into(),
            )
            .into());
        };
        let sources = &code.program().sources;
        let feeds = std::iter::zip(sources, inputs)
            .map(|(source, inputs)| Feed::new(source, inputs, &samples));
        let feeds: Vec<_> = feeds.collect::<Result<_, _>>()?;
        check_names(sources, &feeds)?;
        let kernels = Kernels::new(code)?;
        Ok(CompiledQuery(Arc::new(Compilation {
            kernels,
            settings,
            outputs,
            warnings,
            identity,
            feeds,
        })))
    }
}

impl CompiledQuery {
    /// The results, in the order in which [`start`](Self::start) takes their sinks.
    pub fn outputs(&self) -> &[Output] {
        &self.0.outputs
    }

    /// What is doubtful about the query, and does not stop it from running.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// Starts a session with no rows and no time. It reads any bound inputs for itself.
    pub fn start<'a>(&self, consumers: impl Into<Consumers<'a>>) -> Result<Session<'a>, RunError> {
        Session::start(self.0.clone(), consumers.into(), &Checkpoint::default())
    }

    /// Starts a session that stands where one did when it was [saved](Session::save). That may have
    /// been in another process, but with the same SQL, options and samples.
    pub fn restore<'a>(
        &self,
        saved: &[u8],
        consumers: impl Into<Consumers<'a>>,
    ) -> Result<Session<'a>, RunError> {
        let (last, own) = (Checkpoint::from_bytes(saved)?, &self.0.identity);
        let has_other_sample = !last.has_begun() || last.identity.samples != own.samples;
        let sample = has_other_sample.then_some("sample");
        if let Some(term) = last.identity.difference(own).or(sample) {
            return Err(Usage(format!("the saved session had another {term}")));
        }
        Session::start(self.0.clone(), consumers.into(), &last)
    }
}

impl Compilation {
    fn sources(&self) -> &[Source] {
        &self.kernels.program().sources
    }

    fn source(&self, name: &str) -> Result<SourceId, RunError> {
        let names = || self.sources().iter().map(|source| source.name.as_str());
        let index = (names().position(|it| it == name))
            .or_else(|| names().position(|it| it.to_lowercase() == name.to_lowercase()));
        index.map(|index| SourceId(index as u32)).ok_or_else(|| {
            let known = Vec::from_iter(names()).join("`, `");
            Usage(format!(
                "the query reads no source called `{name}`, only `{known}`"
            ))
        })
    }

    fn origins(&self) -> Result<Vec<Origin>, RunError> {
        std::iter::zip(self.sources(), &self.feeds)
            .map(|(source, feed)| feed.origin(source))
            .collect()
    }
}

impl Feed {
    fn new(
        source: &Source,
        inputs: Vec<Input>,
        samples: &[(String, Arc<[u8]>)],
    ) -> Result<Self, RunError> {
        let name = &source.name;
        let sample = samples
            .iter()
            .find(|it| it.0 == name.to_lowercase())
            .map(|it| it.1.clone());
        match (inputs.len(), &sample) {
            (0, None) if source.declared.is_empty() => Err(Usage(format!(
                "nothing is known of `{name}`; declare its columns, give a sample, or bind it to an input"
            ))),
            (0, None) | (1, Some(_)) => Ok(Self::Pushes { sample }),
            (_, None) => Ok(Self::Inputs(Mutex::new(Some(inputs)))),
            (_, Some(_)) => Err(Usage(format!(
                "`{name}` has a sample, so it can have no other, and no input"
            ))),
        }
    }

    fn origin(&self, source: &Source) -> Result<Origin, RunError> {
        let mut kept = match self {
            Self::Pushes { sample } => {
                return Ok(Origin::Pushes {
                    sample: sample.clone(),
                });
            }
            Self::Inputs(inputs) => inputs.lock().unwrap_or_else(PoisonError::into_inner),
        };
        let again = kept
            .as_ref()
            .and_then(|inputs| inputs.iter().map(Input::again).collect());
        again
            .or_else(|| kept.take())
            .map(Origin::Inputs)
            .ok_or_else(|| {
                let name = &source.name;
                Usage(format!(
                    "the input of `{name}` can be read only once, and another session has had it"
                ))
            })
    }
}

/// A push names one source, so two of one name would split its rows in silence.
fn check_names(sources: &[Source], feeds: &[Feed]) -> Result<(), RunError> {
    let pushed = std::iter::zip(sources, feeds).filter(|it| matches!(it.1, Feed::Pushes { .. }));
    let mut seen = std::collections::HashSet::new();
    match pushed
        .map(|it| &it.0.name)
        .find(|name| !seen.insert(name.to_lowercase()))
    {
        Some(name) => Err(Usage(format!(
            "the query reads `{name}` twice, and pushed rows come only once"
        ))),
        None => Ok(()),
    }
}
