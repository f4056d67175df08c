//! Why a run ends early, and why it passes over a record.

use std::{fmt, io};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// `subject` could not be read or written.
    Io { subject: String, cause: io::Error },
    /// The query or its arguments are wrong, in a way that only running it showed.
    Usage(String),
    /// An input is not what it was taken for.
    Input(String),
    /// A stated limit was reached.
    Limit(String),
    /// A checkpoint is damaged or in use, or does not fit what it is to be used with.
    State(String),
    /// A function of the user's could not be found, or failed.
    Function { name: String, why: String },
    /// The first reject of a strict run.
    Rejected(Box<Reject>),
    /// A host's callback panicked, with this message.
    Panic(String),
    /// Another node of the cluster has failed, or cannot be reached.
    Cluster(String),
    /// A bug in weir.
    Internal(String),
}

impl Error {
    /// From what `catch_unwind` caught.
    pub fn of_panic(payload: &(dyn std::any::Any + Send)) -> Self {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(payload.downcast_ref().copied());
        Self::Panic(message.unwrap_or("no message").into())
    }

    /// For `map_err`.
    pub fn io(subject: impl fmt::Display) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            subject: subject.to_string(),
            cause,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io { subject, cause } => write!(f, "{subject}: {cause}"),
            Self::Usage(message)
            | Self::Cluster(message)
            | Self::Input(message)
            | Self::Limit(message)
            | Self::State(message) => f.write_str(message),
            Self::Function { name, why } => write!(f, "function `{name}` failed: {why}"),
            Self::Rejected(reject) => reject.fmt(f),
            Self::Panic(message) => write!(f, "the query was ended by a panic: {message}"),
            Self::Internal(message) => write!(f, "internal error (a bug in weir): {message}"),
        }
    }
}

impl std::error::Error for Error {}

/// A record that could not be used, or a value in it that could not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reject {
    /// `None` for a row that the query made, such as a group.
    pub record: Option<RejectedRecord>,
    pub reason: String,
    /// The row was used all the same, with NULL for the value.
    pub kept: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RejectedRecord {
    /// The name of its file.
    pub source: String,
    /// From 1.
    pub line: u64,
    /// In a topic, which is then the `source`: the partition and the offset of its message.
    pub message: Option<(i32, i64)>,
    pub text: String,
}

impl fmt::Display for Reject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.record {
            Some(RejectedRecord {
                source,
                message: Some((partition, offset)),
                ..
            }) => {
                write!(
                    f,
                    "{source}, partition {partition}, offset {offset}: {}",
                    self.reason
                )
            }
            Some(record) => write!(f, "{}:{}: {}", record.source, record.line, self.reason),
            None => write!(f, "in a computed row: {}", self.reason),
        }
    }
}
