//! The formats that results are written in.

use std::path::Path;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    /// An object on each line.
    Json,
    Csv,
    Tsv,
    Markdown,
    Logfmt,
    /// Values as they are, with tabs between them and no header.
    Raw,
    /// CSV that a spreadsheet opens as UTF-8, and in which no text is taken for a formula.
    Excel,
}

impl OutputFormat {
    /// The format that a file's extension stands for.
    pub fn from_path(path: impl AsRef<Path>) -> Option<Self> {
        Self::from_extension(path.as_ref().extension()?.to_str()?)
    }

    pub fn from_extension(extension: &str) -> Option<Self> {
        Some(match extension.to_ascii_lowercase().as_str() {
            "json" | "jsonl" | "ndjson" => Self::Json,
            "csv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "md" | "markdown" => Self::Markdown,
            "logfmt" => Self::Logfmt,
            _ => return None,
        })
    }

    /// Whether rows can have keys that were not known when the output began.
    pub fn keeps_late_keys(self) -> bool {
        matches!(self, Self::Json | Self::Logfmt)
    }
}

impl FromStr for OutputFormat {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "raw" => Ok(Self::Raw),
            "excel" => Ok(Self::Excel),
            other => Self::from_extension(other).ok_or_else(|| {
                let known = "json, csv, tsv, markdown, logfmt, raw or excel";
                format!("unknown output format '{name}': use {known}")
            }),
        }
    }
}
