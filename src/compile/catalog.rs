//! Answers the binder's questions from the inputs themselves.

use std::sync::Arc;

use weir_frontend::{Catalog, Diagnostic};
use weir_ir::{Guess, Parameter, Path, Schema, SchemaColumn, Source, SourceId, Type};
use weir_runtime::source::{Input, Sample, search};
use weir_runtime::time::Calendar;
use weir_runtime::{format, function};

use super::Error;
use crate::RunError;
use crate::run::{Inputs, Options};

/// What a declaration's `WITH` may set. The binder takes `path` and `time` for itself.
const SOURCE_OPTIONS: &[&str] = &[
    "path",
    "time",
    "format",
    "delimiter",
    "header",
    "decimal",
    "pattern",
    "log_format",
    "wrapper",
    "lateness",
];

pub struct Sources<'a> {
    inputs: Inputs,
    options: &'a Options,
    calendar: &'a Calendar,
    opened: Vec<Opened>,
    /// An input could not be read. That is no fault of the query, whatever the binder makes of it.
    failure: Option<RunError>,
}

/// A source, with its inputs and what they showed.
pub struct Opened {
    pub source: Source,
    pub inputs: Vec<Input>,
    pub sample: Arc<Sample>,
    pub schema: Schema,
    /// The names that the sample lacked, and that the rest of a pipe may have.
    pub expected: Vec<Path>,
}

impl<'a> Sources<'a> {
    pub fn new(inputs: Inputs, options: &'a Options, calendar: &'a Calendar) -> Self {
        Self {
            inputs,
            options,
            calendar,
            opened: Vec::new(),
            failure: None,
        }
    }

    /// What the binder came to, and the sources by id.
    pub fn finish<T>(self, bound: Result<T, Diagnostic>) -> Result<(T, Vec<Opened>), Error> {
        if let Some(failure) = self.failure {
            return Err(failure.into());
        }
        let bound = bound.map_err(Error::Query)?;
        self.inputs.check_all_claimed()?;
        Ok((bound, self.opened))
    }

    fn sample(&mut self, source: Source) -> Result<Opened, RunError> {
        check_options(&source).map_err(RunError::Usage)?;
        let mut inputs = self.inputs.claim(&source)?;
        let sample = Sample::take(&source, &mut inputs)?;
        let mut schema = sample.schema(self.calendar);
        // With no record to say otherwise, there is any column, and so there is a time.
        if sample.is_empty() || schema.open && schema.columns.is_empty() {
            schema.open = true;
            schema.time = vec![vec!["ts".into()]];
        }
        // The rows that a host pushes have their declared columns, and no others.
        if inputs.is_empty() && !source.declared.is_empty() {
            let usual = |name: &&String| format::PLAIN_TIME_NAMES.contains(&&*name.to_lowercase());
            let time = source.declared.iter().map(|it| &it.0).find(usual);
            schema.time = Vec::from_iter(time.map(|name| vec![name.clone()]));
        }
        Ok(Opened {
            source,
            inputs,
            sample: Arc::new(sample),
            schema,
            expected: Vec::new(),
        })
    }
}

impl Catalog for Sources<'_> {
    fn open(&mut self, _: SourceId, source: &Source) -> Result<Schema, String> {
        match self.sample(self.options.applied_to(source)) {
            Ok(opened) => Ok(self.opened.push_mut(opened).schema.clone()),
            Err(RunError::Usage(message)) => Err(message),
            Err(failure) => Err(self.failure.insert(failure).to_string()),
        }
    }

    fn find(&mut self, id: SourceId, path: &[String]) -> Option<SchemaColumn> {
        let opened = &mut self.opened[id.index()];
        match search(&opened.source, &opened.inputs, path, self.calendar) {
            Ok(found) => found.or_else(|| opened.assume(path)),
            Err(failure) => {
                self.failure.get_or_insert(failure);
                None
            }
        }
    }

    fn check_literal(&self, text: &str, ty: Type) -> Result<(), String> {
        function::check_literal(text, ty, self.calendar)
    }

    fn check_argument(&self, text: &str, parameter: Parameter) -> Result<(), String> {
        function::check_argument(text, parameter)
    }
}

impl Opened {
    /// A column that no file has, if a pipe may yet bring it or there are no columns at all.
    fn assume(&mut self, path: &[String]) -> Option<SchemaColumn> {
        let has_pipe = self.inputs.iter().any(|input| input.size().is_none());
        if has_pipe && !self.sample.is_empty() {
            self.expected.push(path.to_vec());
        } else if !self.schema.columns.is_empty() {
            return None;
        }
        Some(SchemaColumn {
            path: path.to_vec(),
            guess: Guess::Unknown,
        })
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.expected.iter().map(|path| {
            let (name, source) = (path.join("."), &self.source.name);
            let known = self.schema.columns.iter().map(|it| it.path.join("."));
            let hint = suggestion(&name, known).unwrap_or_default();
            format!("the first records of `{source}` have no column `{name}`{hint}")
        })
    }
}

fn check_options(source: &Source) -> Result<(), String> {
    let mut names = source.options.iter().map(|(name, _)| name.as_str());
    if let Some(name) = names.find(|name| !SOURCE_OPTIONS.contains(name)) {
        let hint = suggestion(name, SOURCE_OPTIONS.iter().map(|&it| it.to_owned()))
            .unwrap_or_else(|| format!("; the options are {}", SOURCE_OPTIONS.join(", ")));
        return Err(format!("there is no option `{name}`{hint}"));
    }
    // With no content to object to, detection can only object to the options.
    format::detect(&[], true, "", source).map(drop)
}

/// The end of a message about `word`, if it looks like a misspelling of one of `known`.
pub fn suggestion(word: &str, known: impl Iterator<Item = String>) -> Option<String> {
    let word = word.to_lowercase();
    let distances = known.map(|it| (strsim::osa_distance(&word, &it.to_lowercase()), it));
    let (distance, nearest) = distances.min()?;
    (distance <= (word.len() / 3).max(1)).then(|| format!("; did you mean `{nearest}`?"))
}
