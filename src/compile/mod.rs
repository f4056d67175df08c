//! From SQL to a [`Query`]: bind, optimise, lower, and hand the program to the JIT.

pub(crate) mod catalog;
mod describe;
mod error;
mod explain;
mod hosted;
mod jit;
mod ongoing;
mod topics;

use weir_frontend::{Bound, Catalog, Diagnostic, EmitMode};
use weir_ir::SourceId;
use weir_runtime::checkpoint::Sampled;
use weir_runtime::engine::Settings;
use weir_runtime::source::Input;
use weir_runtime::topic::Broker;
use weir_runtime::udx::Registry;

pub use error::Error;

use crate::run::{Code, Inputs, Memory, Options, Query};
use crate::{Function, RunError};
use catalog::{Opened, Sources};
use jit::Compiled;
pub(crate) use topics::Topics;

/// Gathers what a [`Query`] needs.
///
/// A source reads the inputs that are bound to its name; else the path that the SQL gives it; else
/// the unnamed inputs; else the fallback. Only one source can take the last two, and an input that
/// no source reads is an error.
#[must_use]
pub struct Builder {
    pub(crate) sql: String,
    pub(crate) inputs: Inputs,
    pub(crate) options: Options,
    pub(crate) plan_settings: weir_frontend::Settings,
    pub(crate) functions: Registry,
    topics: Topics,
}

impl Query {
    /// Starts a query from a script: any declarations, and then what to run.
    pub fn builder(sql: impl Into<String>) -> Builder {
        Builder {
            sql: sql.into(),
            inputs: Inputs::default(),
            options: Options::default(),
            plan_settings: weir_frontend::Settings::default(),
            functions: Registry::new(),
            topics: Topics::default(),
        }
    }
}

impl Builder {
    /// Adds an input for the one source that has no other.
    pub fn input(self, input: Input) -> Self {
        self.inputs([input])
    }

    /// Adds several such inputs, to be read in order.
    pub fn inputs(mut self, inputs: impl IntoIterator<Item = Input>) -> Self {
        self.inputs.unnamed.extend(inputs);
        self
    }

    /// Adds inputs for the source called `name`, in any case.
    pub fn bind(mut self, name: &str, inputs: impl IntoIterator<Item = Input>) -> Self {
        self.inputs.add_named(name, inputs);
        self
    }

    /// Opens the input of a source that is left with none, given its name.
    pub fn fallback(
        mut self,
        open: impl FnOnce(&str) -> Result<Input, RunError> + Send + 'static,
    ) -> Self {
        self.inputs.fallback = Some(Box::new(open));
        self
    }

    /// Lets the SQL read any file that it names, as in `FROM 'logs/*.jsonl'`.
    pub fn allow_files(mut self) -> Self {
        self.inputs.allow_files = true;
        self
    }

    /// Lets the SQL load libraries and start processes, and so do anything that the host can.
    pub fn allow_code(mut self) -> Self {
        self.plan_settings.allows_code = true;
        self
    }

    /// Lets the SQL read and write the topics of `broker`, and give its client any setting. It
    /// serves [`prepare`](Self::prepare), which then waits until it can be reached.
    pub fn broker(mut self, broker: impl Broker + 'static) -> Self {
        self.topics.broker = Some(Box::new(broker));
        self
    }

    /// Registers a function. It replaces any other of its name, built in or registered.
    pub fn function(mut self, function: Function) -> Self {
        let Function {
            signature,
            implementation,
        } = function;
        self.functions
            .insert(signature.name.clone(), implementation);
        let known = &mut self.plan_settings.functions;
        known.retain(|known| known.name != signature.name);
        known.push(signature);
        self
    }

    /// Replaces the options.
    pub fn options(mut self, options: Options) -> Self {
        self.options = options;
        self
    }

    /// The column or expression that is event time, in each source that does not declare one.
    pub fn time(mut self, expression: impl Into<String>) -> Self {
        self.plan_settings.time = Some(expression.into());
        self
    }

    /// Keeps only the rows at or after this time.
    pub fn since(mut self, time: impl Into<String>) -> Self {
        self.plan_settings.since = Some(time.into());
        self
    }

    /// Keeps only the rows before this time.
    pub fn until(mut self, time: impl Into<String>) -> Self {
        self.plan_settings.until = Some(time.into());
        self
    }

    /// What is given of each result that changes, unless its query has an `EMIT`.
    pub fn emit(mut self, mode: EmitMode) -> Self {
        self.plan_settings.emit = Some(mode);
        self
    }

    /// Says that the input will not end, so that a result which changes gives its changes.
    pub fn followed(mut self) -> Self {
        self.plan_settings.is_followed = true;
        self
    }

    /// Declares sources by the tables of a PostgreSQL, MySQL or SQLite dump, given as text.
    pub fn schema(mut self, dump: impl Into<String>) -> Self {
        self.plan_settings.schema = Some(dump.into());
        self
    }

    /// Says that the target of `INSERT INTO name` exists, so `SET autocreate` leaves it alone.
    pub fn target(mut self, name: impl Into<String>) -> Self {
        self.plan_settings.placed_targets.push(name.into());
        self
    }

    /// Samples the inputs and plans the query. On a pipe this waits for the first line.
    ///
    /// ```
    /// use weir::{Error, Input, Query};
    ///
    /// let sql = "SELECT levle FROM log";
    /// let input = Input::from_reader("log.csv", "level\ninfo\n".as_bytes());
    /// let Err(Error::Query(fault)) = Query::builder(sql).input(input).prepare() else {
    ///     panic!("there is no such column");
    /// };
    /// assert_eq!(&sql[fault.span.range()], "levle");
    /// ```
    pub fn prepare(mut self) -> Result<Query, Error> {
        self.plan_settings.parameters = self.options.parameters.clone().into_iter().collect();
        self.plan_settings.is_followed |= self.options.follow;
        let words = weir_frontend::words(&self.sql).map_err(Error::Query)?;
        let memory = Memory::recall(&words, &self.plan_settings, &self.options)?;
        let (bound, opened, mut settings) = consult(
            self.inputs,
            &mut self.topics,
            &self.options,
            memory.samples(),
            |catalog| weir_frontend::bind(&self.sql, catalog, &self.plan_settings),
        )?;
        settings.functions = self.functions;
        let query = match bound {
            Bound::Query(plan) => {
                let code = Compiled::new(plan, &opened)?;
                Query {
                    topics: self.topics.open_targets(code.program())?,
                    ..Query::of_program(code, settings)
                }
            }
            Bound::Explain(plan) => {
                Query::of_text("explain", &Compiled::new(plan, &opened)?.explain()?)
            }
            Bound::Describe(_, id, time) => describe::source(&opened[id.index()], time),
            Bound::DescribeQuery(plan) => describe::result(&plan),
        };
        Ok(attach(query, memory, opened, []))
    }
}

/// Lets `ask` open sources and look into them. Also gives those, and the settings of a run on them.
pub(crate) fn consult<T>(
    inputs: Inputs,
    topics: &mut Topics,
    options: &Options,
    recalled: &[Sampled],
    mut ask: impl FnMut(&mut dyn Catalog) -> Result<T, Diagnostic>,
) -> Result<(T, Vec<Opened>, Settings), Error> {
    let mut settings = options.settings()?;
    let mut sources = Sources::new(inputs, topics, options, &settings.calendar, recalled);
    let mut answer = ask(&mut sources);
    if answer.is_ok() && sources.await_first_record() {
        answer = ask(&mut sources);
    }
    let (answer, opened) = sources.finish(answer)?;
    let last_change = opened.iter().filter_map(|it| it.sample.modified()).max();
    if let (None, Some(time)) = (options.year, last_change) {
        // What is written to followed files from now on takes its year from the clock.
        if !options.follow {
            settings.calendar = settings.calendar.with_last_change(time);
        }
        settings.takes_years_from_files = true;
    }
    for (id, source) in (0..).map(SourceId).zip(&opened) {
        (settings.expected).extend(source.expected.iter().map(|path| (id, path.clone())));
    }
    Ok((answer, opened, settings))
}

/// Gives a query its state, the inputs of its sources, and their warnings after these.
pub(crate) fn attach(
    query: Query,
    memory: Memory,
    opened: Vec<Opened>,
    warnings: impl IntoIterator<Item = String>,
) -> Query {
    let own = opened.iter().flat_map(|it| it.warnings());
    let warnings = (warnings.into_iter().chain(own))
        .chain(ongoing::doubts(&query, &opened, memory.keeps_state()))
        .collect();
    let query = memory.attach(opened.iter().map(Opened::sampled).collect(), query);
    query.reading(opened.into_iter().map(|it| it.inputs).collect(), warnings)
}
