//! What is wrong with a query, where, and how to mend it. Rendering is the caller's job.

use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;

pub(crate) type Result<T> = std::result::Result<T, Diagnostic>;

/// A range of bytes in the SQL text. Both ends are on character boundaries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Self {
        Self::new(self.start, last.end)
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// A fault in a query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    pub span: Span,
    /// What to write instead.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>, span: Span) -> Self {
        Self {
            message: message.into(),
            span,
            help: None,
        }
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

/// The candidates that `word` could be a misspelling of, nearest first.
pub(crate) fn similar<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Vec<&'a str> {
    let word = word.to_lowercase();
    let length = word.chars().count();
    // One letter is too little to resemble anything.
    let tolerance = (length / 3).clamp(usize::from(length > 1), 3);
    let mut near: Vec<_> = candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= 2 * tolerance)
        .map(|candidate| {
            (
                strsim::osa_distance(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= tolerance)
        .collect();
    // People get the start of a word right more often than its end.
    let shared_start = |candidate: &str| {
        word.chars()
            .zip(candidate.to_lowercase().chars())
            .take_while(|(a, b)| a == b)
            .count()
    };
    near.sort_by_key(|(distance, candidate)| (*distance, Reverse(shared_start(candidate))));
    near.into_iter().map(|(_, candidate)| candidate).collect()
}

/// `a`, `a or b`, `a, b or c`.
pub(crate) fn one_of(choices: &[impl AsRef<str>]) -> String {
    let choices: Vec<&str> = choices.iter().map(AsRef::as_ref).collect();
    match choices.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => choices.concat(),
    }
}
