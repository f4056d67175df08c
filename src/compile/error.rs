//! Why a query cannot be prepared.

use std::fmt;

use weir_frontend::Diagnostic;

use crate::RunError;

/// Why a query cannot be prepared. `?` also turns the error of a run into one.
#[derive(Debug)]
pub enum Error {
    /// The SQL is wrong, at a known place.
    Query(Diagnostic),
    /// An input or an option is.
    Run(RunError),
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        Self::Run(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Query(fault) => match &fault.help {
                Some(help) => write!(f, "{fault}; {help}"),
                None => fault.fmt(f),
            },
            Self::Run(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
