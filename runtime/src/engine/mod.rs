//! Drives a program over its inputs.
//!
//! A run is a sequence of numbered *steps*. Each takes one block of one source, or none, and one
//! worker carries it all the way: through the scan kernels, each operator and the pipeline behind
//! it, and the encoders. Pipelines run in parallel. Operators, and at the end the commit, see the
//! steps in order, so no result depends on the number of threads.
//!
//! [`run`] has a pool of threads take the steps. In a [`Session`] the host's own thread does.
//!
//! Between steps a run can be brought to rest. Then it can be saved (`saving`), or have its lookups
//! loaded again (`reload`).

mod array;
mod code;
mod commit;
mod feed;
mod keeping;
pub mod node;
mod pace;
mod pool;
mod preview;
mod rejections;
mod reload;
mod repertoire;
mod run;
mod saving;
mod scan;
mod scout;
mod session;
mod speculation;
mod stop;
mod supply;
mod turnstile;
mod typed;
mod worker;

use std::collections::HashMap;
use std::io::Write;
use std::num::NonZeroUsize;

pub use array::Array;
pub(crate) use pace::Newest;
pub use pool::run;
pub use preview::{Preview, PreviewCallback};
pub(crate) use saving::SavedRun;
pub use session::{Origin, Session};
pub use stop::Stopper;
use weir_ir::program::Program;
use weir_ir::{Path, SourceId};

use crate::encode::{Encoder, MessageEncoder};
use crate::time::Calendar;
use crate::topic::KeyedSink;
use crate::udx::Registry;
use crate::value::Value;
use crate::{Error, Reject, Result};

/// What can differ between two runs of one program.
#[derive(Clone, Debug)]
pub struct Settings {
    pub threads: NonZeroUsize,
    /// How many bytes of input a worker takes at a time.
    pub block_bytes: NonZeroUsize,
    pub speculation: Speculation,
    /// Go on reading files as they are written, rotated and added, until the run is stopped.
    pub follows: bool,
    /// End the run at the first reject.
    pub strict: bool,
    /// The bytes that all operators together may hold.
    pub memory_limit: usize,
    pub calendar: Calendar,
    /// A date with no year is in the twelve months up to the last change of its own file.
    pub takes_years_from_files: bool,
    /// The text of each `$name`.
    pub parameters: HashMap<String, String>,
    /// Names that a pipe's sample lacked. The run fails at its end if one has never appeared.
    pub expected: Vec<(SourceId, Path)>,
    /// The functions that the host has registered.
    pub functions: Registry,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: NonZeroUsize::MIN,
            block_bytes: NonZeroUsize::new(256 << 10).expect("not zero"),
            speculation: Speculation::default(),
            follows: false,
            strict: false,
            memory_limit: usize::MAX,
            calendar: Calendar::default(),
            takes_years_from_files: false,
            parameters: HashMap::new(),
            expected: Vec::new(),
            functions: Registry::new(),
        }
    }
}

/// When to compile a kernel for the records' layout. It changes speed, and never a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Speculation {
    /// Whenever the general decoder has cost, or is about to cost, more than compiling would.
    #[default]
    Adaptive,
    /// At the first record, and again after very few misses.
    Eager,
    Off,
}

/// Where the rows of one output go.
pub enum Sink<'a> {
    /// Encoded by the workers, and written in order. `name` is for messages.
    Bytes {
        encoder: Encoder,
        writer: Box<dyn Write + Send + 'a>,
        name: String,
        /// An earlier run has written the header.
        continues: bool,
    },
    /// Called with each row, in order.
    Rows(RowCallback<'a>),
    /// Encoded by the workers, and sent in order. Checkpoints and the end wait for acknowledgement.
    Messages {
        encoder: MessageEncoder,
        topic: Box<dyn KeyedSink>,
    },
}

/// Takes a row's values, and its weight.
pub type RowCallback<'a> = Box<dyn FnMut(&[Value<'_>], i32) + Send + 'a>;

/// What a run tells its host.
pub struct Consumers<'a> {
    /// One for each of the program's outputs.
    pub sinks: Vec<Sink<'a>>,
    /// Called with each reject, in order.
    pub on_reject: Box<dyn FnMut(&Reject) + Send + 'a>,
    /// Only [`run`] gives previews.
    pub on_preview: Option<PreviewCallback<'a>>,
    pub stopper: Option<Stopper>,
}

impl Consumers<'_> {
    fn check(&self, program: &Program, sources: usize) -> Result<()> {
        match (sources, self.sinks.len()) == (program.sources.len(), program.outputs.len()) {
            true => Ok(()),
            false => Err(Error::Usage(
                "each source needs its inputs, and each output a sink".into(),
            )),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    pub bytes: u64,
    /// The records read, rejects included.
    pub records: u64,
    /// The records that matched a learned layout.
    pub speculated: u64,
    /// The rejects, and the values reported as if they were.
    pub rejects: u64,
    /// The rows that were given again, because late rows changed their windows.
    pub corrections: u64,
    /// In a cluster, the bytes that this node has sent. Node 0 counts those of all.
    pub exchanged: u64,
}
