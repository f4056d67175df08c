//! Why a request is not done.

use axum::http::StatusCode;
use serde_json::json;

use crate::{Diagnostic, Error, RunError};

#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub message: String,
    /// More members for the JSON that the client gets.
    details: serde_json::Map<String, serde_json::Value>,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            details: serde_json::Map::new(),
        }
    }

    pub fn wrong(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    pub fn shutting_down() -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the server is shutting down",
        )
        .passing()
    }

    /// Says that the same request may well succeed later.
    pub fn passing(mut self) -> Self {
        self.details.insert("retry".into(), true.into());
        self
    }

    /// A fault in `sql`, which began at `offset` in the text that was compiled.
    pub fn of_query(error: Error, sql: &str, offset: usize) -> Self {
        let Diagnostic {
            message,
            span,
            help,
        } = match error {
            Error::Query(fault) => fault,
            Error::Run(error) => return error.into(),
        };
        let mut refusal = Self::wrong(message);
        refusal
            .details
            .extend(help.map(|help| ("help".into(), help.into())));
        if let Some(start) = span.start.checked_sub(offset)
            && let Some(before) = sql.get(..start)
        {
            let line = before.rsplit('\n').next().unwrap_or_default();
            let span = json!({
                "start": start,
                "end": span.end - offset,
                "line": before.matches('\n').count() + 1,
                "column": line.chars().count() + 1,
            });
            refusal.details.insert("span".into(), span);
        }
        refusal
    }

    pub fn to_json(&self) -> serde_json::Value {
        let mut members = self.details.clone();
        members.insert("message".into(), self.message.clone().into());
        members.into()
    }
}

impl From<RunError> for Refusal {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Limit(_) => Self::limit(error.to_string()),
            RunError::Usage(_) | RunError::Input(_) | RunError::Rejected(_) => {
                Self::wrong(error.to_string())
            }
            _ => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
        }
    }
}
