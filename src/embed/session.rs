//! One run of a compiled query, which goes only as far as the host pushes it.

use std::sync::Arc;

use weir_runtime::Result;
use weir_runtime::checkpoint::Checkpoint;
use weir_runtime::engine::{self, Array};

use super::Compilation;
use crate::{Consumers, Report, Value};

/// One run of a [`CompiledQuery`](super::CompiledQuery), on the thread of whoever calls it.
///
/// Each call gives the sinks all the rows that it makes certain, and then returns. A call that is
/// refused for its arguments has done nothing. Any other error, such as a limit or a panic in a
/// callback, ends the session. Dropping a session gives no more rows.
///
/// ```
/// use weir::{Query, Sink, Value};
///
/// const MINUTE: i64 = 60_000_000_000;
/// let sql = "CREATE STREAM hits (ts TIMESTAMP);
///            SELECT COUNT(*) FROM hits GROUP BY FLOOR(ROWTIME TO MINUTE)";
/// let mut counts = Vec::new();
/// let sink = Sink::rows(|row| counts.push(row[0].to_string()));
/// let mut session = Query::builder(sql).compile()?.start(sink)?;
/// session.push_rows("hits", &[0, 1, MINUTE].map(Value::Timestamp))?;
/// session.advance(MINUTE)?;
/// drop(session);
/// assert_eq!(counts, ["2"]);
/// # Ok::<(), weir::Error>(())
/// ```
pub struct Session<'a> {
    /// It borrows from the compilation, and so is dropped first.
    engine: Box<engine::Session<'a>>,
    compilation: Arc<Compilation>,
}

impl<'a> Session<'a> {
    pub(super) fn start(
        compilation: Arc<Compilation>,
        consumers: Consumers<'a>,
        last: &Checkpoint,
    ) -> Result<Self> {
        let consumers = consumers.connect(&compilation.outputs)?;
        // SAFETY: what an `Arc` holds never moves, and this one outlives the engine, from which no
        // borrow of it escapes.
        let shared: &'a Compilation = unsafe { &*Arc::as_ptr(&compilation) };
        let (kernels, origins) = (&shared.kernels, shared.origins()?);
        // SAFETY: that the kernels are the program's is the contract of `Code`.
        let engine = unsafe {
            engine::Session::start(
                kernels.program(),
                kernels,
                origins,
                &shared.settings,
                consumers,
                last,
            )
        }?;
        Ok(Self {
            engine: Box::new(engine),
            compilation,
        })
    }

    /// Adds bytes to a source. They may be cut anywhere: a record is used once it is whole.
    pub fn push_bytes(&mut self, source: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.engine
            .push_bytes(self.compilation.source(source)?, bytes.as_ref())
    }

    /// Adds a row, with a value for each of the source's declared columns.
    ///
    /// A value of another type is converted, and rejects its row if it cannot be.
    pub fn push_row(&mut self, source: &str, row: &[Value<'_>]) -> Result<()> {
        self.engine.push_row(self.compilation.source(source)?, row)
    }

    /// Adds many such rows, one after another.
    pub fn push_rows(&mut self, source: &str, values: &[Value<'_>]) -> Result<()> {
        self.engine
            .push_rows(self.compilation.source(source)?, values)
    }

    /// Adds rows that are held as an array for each declared column. This is the quickest way.
    ///
    /// Offsets are checked as they are reached, so a wrong one ends the session.
    pub fn push_columns(&mut self, source: &str, arrays: &[Array<'_>]) -> Result<()> {
        self.engine
            .push_columns(self.compilation.source(source)?, arrays)
    }

    /// Promises that no row from now on is before `time`, in nanoseconds from the epoch, less its
    /// source's lateness. That closes windows and releases rows. Time never moves back.
    pub fn advance(&mut self, time: i64) -> Result<()> {
        self.engine.advance(None, time)
    }

    /// The same, for one source.
    pub fn advance_source(&mut self, source: &str, time: i64) -> Result<()> {
        self.engine
            .advance(Some(self.compilation.source(source)?), time)
    }

    /// Treats the pushed sources as live input from now on: a result for one row is given at once
    /// and not in order of time, and a late row corrects its window rather than be rejected.
    pub fn hurry(&mut self) -> Result<()> {
        self.engine.hurry()
    }

    /// Ends one source. A lookup must be ended before any row that meets it is pushed.
    pub fn end(&mut self, source: &str) -> Result<()> {
        self.engine.end(self.compilation.source(source)?)
    }

    /// All that the session holds, as bytes that [`restore`](super::CompiledQuery::restore) takes.
    /// The session goes on as before.
    ///
    /// ```
    /// use weir::{Query, Sink, Value};
    ///
    /// let query = Query::builder("CREATE STREAM s (n BIGINT); SELECT SUM(n) FROM s").compile()?;
    /// let mut first = query.start(Sink::rows(|_| {}))?;
    /// first.push_row("s", &[40.into()])?;
    /// let saved = first.save()?;
    ///
    /// let mut second = query.restore(&saved, Sink::rows(|row| assert_eq!(row[0].to_string(), "42")))?;
    /// second.push_row("s", &[Value::Integer(2)])?;
    /// second.finish()?;
    /// # Ok::<(), weir::Error>(())
    /// ```
    pub fn save(&mut self) -> Result<Vec<u8>> {
        let mut checkpoint = self.engine.save()?;
        checkpoint.identity = self.compilation.identity.clone();
        checkpoint.to_bytes()
    }

    /// Whether every output has had its last row, as after a `LIMIT`. Pushes then do nothing.
    pub fn is_done(&self) -> bool {
        self.engine.is_done()
    }

    /// The counts so far. The time spent compiling is that of all the query's sessions.
    pub fn report(&self) -> Report {
        Report::new(
            self.engine.summary(),
            self.compilation.kernels.compile_time(),
        )
    }

    /// Ends every source, which closes every window and gives the last rows.
    pub fn finish(self) -> Result<Report> {
        let summary = self.engine.finish()?;
        Ok(Report::new(
            summary,
            self.compilation.kernels.compile_time(),
        ))
    }
}
