//! Where a run's rows and rejects go.

use std::io::Write;

use weir_runtime::checkpoint::KeptFile;
use weir_runtime::encode::{Encoder, OutputFormat};
use weir_runtime::engine::{self, Stopper};
use weir_runtime::{Error, Reject, Result};

use super::{Output, Row};

/// Takes the rows of one output, in order.
pub struct Sink<'a> {
    receiver: Receiver<'a>,
    name: String,
    is_terminal: bool,
    /// An earlier run has written the header.
    continues: bool,
}

enum Receiver<'a> {
    Writer(Box<dyn Write + Send + 'a>, OutputFormat),
    Callback(Box<dyn FnMut(Row<'_>) + Send + 'a>),
}

impl<'a> Sink<'a> {
    /// Encodes rows into `writer`, many to a write, so it needs no buffer. A broken pipe ends the
    /// output, and is not an error.
    pub fn writer(writer: impl Write + Send + 'a, format: OutputFormat) -> Self {
        Self::new(Receiver::Writer(Box::new(writer), format))
    }

    /// Encodes rows into a file that is [kept](super::Query::keep_file) from run to run.
    pub fn file(file: KeptFile, format: OutputFormat) -> Self {
        Self {
            continues: !file.is_empty(),
            ..Self::writer(file, format)
        }
    }

    /// Calls `callback` with each row.
    pub fn rows(callback: impl FnMut(Row<'_>) + Send + 'a) -> Self {
        Self::new(Receiver::Callback(Box::new(callback)))
    }

    fn new(receiver: Receiver<'a>) -> Self {
        Self {
            receiver,
            name: "the output".into(),
            is_terminal: false,
            continues: false,
        }
    }

    /// What an error calls the writer.
    pub fn named(self, name: impl Into<String>) -> Self {
        let name = name.into();
        Self { name, ..self }
    }

    /// For a terminal, control characters in the data are written as escapes.
    pub fn for_terminal(mut self, is_terminal: bool) -> Self {
        self.is_terminal = is_terminal;
        self
    }

    fn connect(self, output: &Output) -> engine::Sink<'a> {
        match self.receiver {
            Receiver::Writer(writer, mut format) => {
                // `*` of an empty input has no columns, and a blank line is no header.
                if output.columns().is_empty() && !format.keeps_late_keys() {
                    format = OutputFormat::Raw;
                }
                engine::Sink::Bytes {
                    encoder: Encoder::new(format, &output.cells).for_terminal(self.is_terminal),
                    writer,
                    name: self.name,
                    continues: self.continues,
                }
            }
            Receiver::Callback(mut callback) => {
                let output = output.clone();
                engine::Sink::Rows(Box::new(move |cells, weight| {
                    let output = &output;
                    callback(Row {
                        output,
                        cells,
                        weight,
                    });
                }))
            }
        }
    }
}

/// All that listens to a run. A lone [`Sink`] converts to this.
///
/// ```
/// use weir::{Consumers, Input, Query, Sink};
///
/// let log = "{\"n\":1}\nbooting\n";
/// let query = Query::builder("SELECT n FROM log")
///     .input(Input::from_reader("app.jsonl", log.as_bytes()))
///     .prepare()?;
/// let mut rejects = Vec::new();
/// let consumers = Consumers::new([Sink::rows(|row| println!("{}", row[0]))]);
/// query.run(consumers.on_reject(|reject| rejects.push(reject.to_string())))?;
/// assert!(rejects[0].starts_with("app.jsonl:2: "));
/// # Ok::<(), weir::Error>(())
/// ```
pub struct Consumers<'a> {
    sinks: Vec<Sink<'a>>,
    on_reject: Box<dyn FnMut(&Reject) + Send + 'a>,
    pub(super) on_preview: Option<engine::PreviewCallback<'a>>,
    stopper: Option<Stopper>,
}

impl<'a> Consumers<'a> {
    /// Takes a sink for each of the query's [outputs](super::Query::outputs).
    pub fn new(sinks: impl IntoIterator<Item = Sink<'a>>) -> Self {
        Self {
            sinks: sinks.into_iter().collect(),
            on_reject: Box::new(|_| {}),
            on_preview: None,
            stopper: None,
        }
    }

    /// Calls `callback` with each reject, in order. Without one they are only counted.
    pub fn on_reject(mut self, callback: impl FnMut(&Reject) + Send + 'a) -> Self {
        self.on_reject = Box::new(callback);
        self
    }

    /// Lets any clone of `stopper` end the input early.
    pub fn stopper(mut self, stopper: Stopper) -> Self {
        self.stopper = Some(stopper);
        self
    }

    pub(crate) fn connect(self, outputs: &[Output]) -> Result<engine::Consumers<'a>> {
        let (given, needed) = (self.sinks.len(), outputs.len());
        if given != needed {
            return Err(Error::Usage(format!(
                "each output needs a sink: the query has {needed}, and was given {given}"
            )));
        }
        let sinks = std::iter::zip(self.sinks, outputs).map(|(sink, output)| sink.connect(output));
        Ok(engine::Consumers {
            sinks: sinks.collect(),
            on_reject: self.on_reject,
            on_preview: self.on_preview,
            stopper: self.stopper,
        })
    }
}

impl<'a> From<Sink<'a>> for Consumers<'a> {
    fn from(sink: Sink<'a>) -> Self {
        Self::new([sink])
    }
}
