//! A prepared query, and all that running it takes. Nothing here knows of SQL or of the compiler.

mod answer;
mod inputs;
#[cfg(feature = "cluster")]
mod node;
mod options;
mod output;
mod sink;
mod state;
#[cfg(feature = "cli")]
mod watch;

use std::fs::Metadata;
use std::time::Duration;

use weir_ir::Behavior;
use weir_ir::program::Program;
use weir_runtime::checkpoint::{Identity, State};
use weir_runtime::engine::{self, Settings, Summary};
use weir_runtime::kernel::Compiler;
use weir_runtime::source::{Input, Selection};
use weir_runtime::{Error, Result};

use answer::Answer;
pub(crate) use answer::Fact;
pub(crate) use inputs::Inputs;
pub use options::Options;
pub use output::{Change, Column, Output, Row};
pub use sink::{Consumers, Sink};
pub(crate) use state::Memory;
#[cfg(feature = "cli")]
pub(crate) use watch::Preview;

/// A query that is bound to its inputs, and ready to run once.
pub struct Query {
    pub(crate) outputs: Vec<Output>,
    pub(crate) warnings: Vec<String>,
    /// By source.
    pub(crate) inputs: Vec<Vec<Input>>,
    /// For the program's last outputs, which are not among `outputs`.
    pub(crate) topics: Vec<engine::Sink<'static>>,
    pub(crate) work: Work,
    pub(crate) identity: Identity,
    pub(crate) state: Option<State>,
}

pub(crate) enum Work {
    Program(Box<dyn Code>, Box<Settings>),
    /// The answer is known already, as that of `DESCRIBE` is, or comes from elsewhere.
    Rows(Answer),
    /// The same, but each row is a line of a text.
    Lines(Answer),
}

/// A program with its machine code, wherever that comes from.
///
/// # Safety
/// The kernels of `compiler` are those of `program`.
pub(crate) unsafe trait Code: Send + Sync {
    fn program(&self) -> &Program;

    fn compiler(&self) -> &dyn Compiler;

    fn explain(&self) -> Result<String>;

    fn compile_time(&self) -> Duration;
}

/// What a finished run came to.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The bytes read.
    pub bytes: u64,
    /// The records read, rejects included.
    pub records: u64,
    /// The records that matched a learned layout, and so took the fast path.
    pub speculated: u64,
    /// The rejects, and the values reported as if they were.
    pub rejects: u64,
    /// The rows that were given again, because late records changed their windows.
    pub corrections: u64,
    /// The bytes that a node of a cluster has sent. Node 0 counts those of all.
    pub exchanged: u64,
    /// The time spent generating machine code.
    pub compile_time: Duration,
}

impl Report {
    pub(crate) fn new(summary: Summary, compile_time: Duration) -> Self {
        Self {
            bytes: summary.bytes,
            records: summary.records,
            speculated: summary.speculated,
            rejects: summary.rejects,
            corrections: summary.corrections,
            exchanged: summary.exchanged,
            compile_time,
        }
    }
}

impl Query {
    pub(crate) fn of_program(code: impl Code + 'static, settings: Settings) -> Self {
        let outputs = Output::all_of(code.program());
        Self::new(outputs, Work::Program(Box::new(code), Box::new(settings)))
    }

    pub(crate) fn of_rows(columns: &[(&str, weir_ir::Type)], rows: Vec<Vec<Fact>>) -> Self {
        Self::of_relay(columns, Behavior::default(), std::iter::once(Ok(rows)))
    }

    /// Each row has the cells that `behavior` speaks of.
    pub(crate) fn of_relay(
        columns: &[(&str, weir_ir::Type)],
        behavior: Behavior,
        rows: impl Iterator<Item = Result<Vec<Vec<Fact>>>> + Send + 'static,
    ) -> Self {
        let mut output = Output::of_columns(columns);
        output.behavior = behavior;
        Self::new(vec![output], Work::Rows(Box::new(rows)))
    }

    pub(crate) fn of_text(name: &str, text: &str) -> Self {
        let lines = text.lines().map(|line| vec![Fact::Text(line.into())]);
        let output = Output::of_columns(&[(name, weir_ir::Type::Varchar)]);
        let answer = std::iter::once(Ok(lines.collect()));
        Self::new(vec![output], Work::Lines(Box::new(answer)))
    }

    fn new(outputs: Vec<Output>, work: Work) -> Self {
        Self {
            outputs,
            warnings: Vec::new(),
            inputs: Vec::new(),
            topics: Vec::new(),
            identity: Identity::default(),
            state: None,
            work,
        }
    }

    pub(crate) fn reading(self, inputs: Vec<Vec<Input>>, warnings: Vec<String>) -> Self {
        Self {
            inputs,
            warnings,
            ..self
        }
    }

    /// The results, in the order in which [`run`](Self::run) takes their sinks. Those that
    /// go to topics need none, and are left out.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// What is doubtful about the query, and does not stop it from running.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether the rows are the lines of a text, as those of `EXPLAIN` are.
    pub fn gives_text(&self) -> bool {
        matches!(self.work, Work::Lines(_))
    }

    /// Whether the file that `metadata` describes is an input, under any name, or has become one.
    pub fn reads(&self, metadata: &Metadata) -> bool {
        let mut inputs = self.inputs.iter().flatten();
        let follows = matches!(&self.work, Work::Program(_, settings) if settings.follows);
        let mut selections = self
            .inputs
            .iter()
            .filter_map(|inputs| Selection::of(inputs));
        inputs.any(|input| input.is_file(metadata))
            || (follows || self.state.is_some()) && selections.any(|files| files.holds(metadata))
    }

    /// The size of all the inputs, unless one is a stream.
    pub fn input_bytes(&self) -> Option<u64> {
        self.inputs.iter().flatten().map(Input::size).sum()
    }

    /// What `EXPLAIN` prints: the plan, the pipelines, the learned layouts and the generated code.
    pub fn explain(&self) -> Result<String> {
        match &self.work {
            Work::Program(code, _) => code.explain(),
            _ => Err(Error::Usage(
                "DESCRIBE and EXPLAIN have no plan of their own".into(),
            )),
        }
    }

    /// Reads the inputs to their end, on this thread and as many more as the options allow.
    ///
    /// ```
    /// use weir::{OutputFormat, Query, Sink};
    ///
    /// let mut csv = Vec::new();
    /// let query = Query::builder("SELECT 7 / 2 AS half").prepare()?;
    /// query.run(Sink::writer(&mut csv, OutputFormat::Csv))?;
    /// assert_eq!(csv, b"half\n3.5\n");
    /// # Ok::<(), weir::Error>(())
    /// ```
    pub fn run<'a>(self, consumers: impl Into<Consumers<'a>>) -> Result<Report> {
        let mut consumers = consumers.into().connect(&self.outputs)?;
        consumers.sinks.extend(self.topics);
        match self.work {
            Work::Program(code, settings) => {
                let (program, compiler) = (code.program(), code.compiler());
                // SAFETY: that the two belong together is the contract of `Code`.
                let summary = unsafe {
                    engine::run(
                        program,
                        compiler,
                        self.inputs,
                        &settings,
                        consumers,
                        self.state,
                    )
                }?;
                Ok(Report::new(summary, code.compile_time()))
            }
            Work::Rows(rows) | Work::Lines(rows) => {
                if let Some(sink) = consumers.sinks.into_iter().next() {
                    answer::deliver(rows, sink)?;
                }
                Ok(Report::default())
            }
        }
    }
}
