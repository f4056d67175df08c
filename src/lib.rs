//! Streaming SQL for logs, compiled to machine code.
//!
//! ```
//! use weir::{Input, Query, Sink};
//!
//! let log = "level,ms\ninfo,12\nerror,900\ninfo,8\n";
//! let query = Query::builder("SELECT level, AVG(ms) FROM log GROUP BY level")
//!     .input(Input::from_reader("log.csv", log.as_bytes()))
//!     .prepare()?;
//! query.run(Sink::rows(|row| println!("{}: {} ms", row[0], row[1])))?;
//! # Ok::<(), weir::Error>(())
//! ```
//!
//! A [`Builder`] takes the SQL, its [`Input`]s and its [`Options`], and prepares a [`Query`]. That
//! runs into a [`Sink`] for each of its outputs. [`Consumers`] adds a callback for rejects, and a
//! [`Stopper`].
//!
//! A host that has the data itself [compiles](Builder::compile) the query instead, and pushes
//! bytes or typed rows into a [`Session`]. Or it publishes them to another process, with a
//! [`RingWriter`].
//!
//! The library prints nothing, installs no signal handler, and starts no thread unless
//! [`Options::threads`] asks for more than one. SQL can name files only after
//! [`Builder::allow_files`], and load code only after [`Builder::allow_code`].

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod compile;
mod embed;
#[cfg(feature = "cli")]
mod native;
mod run;
#[cfg(feature = "server")]
mod server;
#[doc(hidden)]
pub mod udx;

pub use compile::{Builder, Error};
pub use embed::{CompiledQuery, Session};
pub use run::{Change, Column, Consumers, Options, Output, Query, Report, Row, Sink};
pub use udx::{Answer, Function};
pub use weir_frontend::hosted;
pub use weir_frontend::{Diagnostic, EmitMode, Span};
pub use weir_ir::{Interval, Motion, Ranking, Type};
pub use weir_runtime::checkpoint::{Keeper, KeptFile};
pub use weir_runtime::encode::OutputFormat;
pub use weir_runtime::engine::{Array, Speculation, Stopper};
pub use weir_runtime::source::{Input, RingWriter};
pub use weir_runtime::value::Value;
pub use weir_runtime::{Error as RunError, Reject, RejectedRecord};

/// What a [broker](Builder::broker) of topics implements.
pub mod topic {
    pub use weir_ir::Source;
    pub use weir_runtime::time::Calendar;
    pub use weir_runtime::topic::{
        Acknowledgement, Broker, Event, KeyedSink, Message, Offsets, PartitionedSource, Share,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
struct ManualPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/ring.md")]
struct RingPage;
