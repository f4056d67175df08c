//! What can differ between two runs of one query.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use weir_ir::Source;
use weir_runtime::engine::{Settings, Speculation};
use weir_runtime::time::Calendar;
use weir_runtime::{Error, Result};

/// How a query is run.
///
/// ```
/// use weir::{Options, Query, Sink, Value};
///
/// let options = Options {
///     parameters: [("limit".into(), "40".into())].into(),
///     ..Options::default()
/// };
/// let query = Query::builder("SELECT $limit + 2").options(options).prepare()?;
/// query.run(Sink::rows(|row| assert_eq!(row[0], Value::Integer(42))))?;
/// # Ok::<(), weir::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The format of each source that does not declare one. By default it is detected.
    pub format: Option<String>,
    /// The zone of times that are written without one, and of days. By default it is UTC.
    pub timezone: Option<String>,
    /// How times are spelt: in `strftime`'s notation if this has a `%`, or else in Java's.
    pub time_format: Option<String>,
    /// The year of dates that are written without one.
    pub year: Option<i32>,
    /// How long live input waits for late rows, as in `30s`, for each source that does not say.
    /// Each window then gives one final row, and later rows are rejects.
    pub lateness: Option<String>,
    /// The text of each `$name`. What spells a number is one.
    pub parameters: HashMap<String, String>,
    /// Goes on reading files as they are written, rotated and added, until the run is
    /// [stopped](crate::Stopper). A result that changes then gives its changes.
    pub follow: bool,
    /// A folder for checkpoints. The run goes on from the one that is there, and its end of input
    /// is a pause.
    pub state: Option<PathBuf>,
    /// How often a checkpoint is taken. By default it is every second, or less often if they are slow.
    pub checkpoint_interval: Option<Duration>,
    /// Ends the run at the first reject.
    pub strict: bool,
    /// How many threads work, the caller's included. By default no other is started.
    pub threads: Option<NonZeroUsize>,
    /// The bytes that groups and sorted rows may take. By default there is no limit.
    pub memory_limit: Option<usize>,
    /// How many bytes a thread reads at a time. It changes speed, and never a result.
    pub block_bytes: Option<NonZeroUsize>,
    /// When to compile a kernel for the records' layout. The same holds.
    pub speculation: Speculation,
}

impl Options {
    pub(crate) fn settings(&self) -> Result<Settings> {
        let mut settings = Settings {
            speculation: self.speculation,
            follows: self.follow,
            strict: self.strict,
            calendar: self.calendar().map_err(Error::Usage)?,
            parameters: self.parameters.clone(),
            ..Settings::default()
        };
        settings.threads = self.threads.unwrap_or(settings.threads);
        settings.block_bytes = self.block_bytes.unwrap_or(settings.block_bytes);
        settings.memory_limit = self.memory_limit.unwrap_or(settings.memory_limit);
        Ok(settings)
    }

    fn calendar(&self) -> Result<Calendar, String> {
        let mut calendar = match &self.timezone {
            Some(zone) => Calendar::new(zone)?,
            None => Calendar::default(),
        };
        if let Some(format) = &self.time_format {
            calendar = calendar.with_format(format)?;
        }
        Ok(self.year.into_iter().fold(calendar, Calendar::with_year))
    }

    /// `source`, with these options where it has none of its own.
    pub(crate) fn applied_to(&self, source: &Source) -> Source {
        let mut source = source.clone();
        for (name, value) in [("format", &self.format), ("lateness", &self.lateness)] {
            if let Some(value) = value
                && source.options.iter().all(|option| option.0 != name)
            {
                source.options.push((name.into(), value.clone()));
            }
        }
        source
    }
}
