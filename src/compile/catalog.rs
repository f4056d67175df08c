//! Answers the binder's questions from the inputs themselves.

use std::sync::Arc;
use std::time::Duration;

use weir_frontend::{Catalog, Diagnostic, Topic};
use weir_ir::{Guess, Parameter, Path, Schema, SchemaColumn, Source, SourceId, Type};
use weir_runtime::checkpoint::Sampled;
use weir_runtime::source::{Found, Input, Sample, Selection, search};
use weir_runtime::time::Calendar;
use weir_runtime::{format, function};

use super::{Error, Topics};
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
    "topic",
    "start_at",
    "stop_at_end",
    "skip_deleted",
];

/// How often followed files are looked at, while none has a record to show its columns.
const FIRST_RECORD_POLL: Duration = Duration::from_millis(50);

pub struct Sources<'a> {
    inputs: Inputs,
    topics: &'a mut Topics,
    options: &'a Options,
    calendar: &'a Calendar,
    /// By source: what an earlier run was shown, to be shown again.
    recalled: &'a [Sampled],
    /// The inputs of an earlier binding, in order, to be sampled again.
    reclaimed: std::vec::IntoIter<Vec<Input>>,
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
    /// Those that were searched for, and what the binder was told of them.
    found: Vec<(Path, SchemaColumn)>,
}

impl<'a> Sources<'a> {
    pub fn new(
        inputs: Inputs,
        topics: &'a mut Topics,
        options: &'a Options,
        calendar: &'a Calendar,
        recalled: &'a [Sampled],
    ) -> Self {
        Self {
            inputs,
            topics,
            options,
            calendar,
            recalled,
            reclaimed: Vec::new().into_iter(),
            opened: Vec::new(),
            failure: None,
        }
    }

    /// If the files are followed and none has shown its columns, waits until one can. Returns
    /// whether it has, and the query is to be bound again.
    pub fn await_first_record(&mut self) -> bool {
        let is_blank = |it: &Opened| it.source.declared.is_empty() && !it.sample.has_records();
        let selections = self
            .opened
            .iter()
            .map(|it| Selection::of(&it.inputs).filter(|_| is_blank(it)));
        let is_wanted = self.options.follow && self.recalled.is_empty() && !self.opened.is_empty();
        let Some(selections) = selections.collect::<Option<Vec<_>>>().filter(|_| is_wanted) else {
            return false;
        };
        // A file that cannot be sampled ends the wait too, and the next binding says why.
        let has_record = |(opened, files): (&Opened, _)| {
            sample_now(&opened.source, files).map_or(true, |it| it.has_records())
        };
        while !std::iter::zip(&self.opened, &selections).any(has_record) {
            std::thread::sleep(FIRST_RECORD_POLL);
        }
        self.reclaimed = Vec::from_iter(self.opened.drain(..).map(|it| it.inputs)).into_iter();
        true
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

    fn claim(&mut self, source: &Source) -> Result<Vec<Input>, RunError> {
        if self.inputs.is_bound(&source.name) || !self.topics.has(source)? {
            return self.inputs.claim(source);
        }
        let waits = source.declared.is_empty() && self.opened.len() >= self.recalled.len();
        Ok(vec![self.topics.read(source, self.calendar, waits)?])
    }

    fn sample(&mut self, mut source: Source) -> Result<Opened, RunError> {
        check_options(&source).map_err(RunError::Usage)?;
        let reclaimed = self.reclaimed.next();
        let mut inputs = reclaimed.map_or_else(|| self.claim(&source), Ok)?;
        // A client's settings may be secret, and so stay out of the plan.
        source.options.retain(|option| !option.0.contains('.'));
        let is_topic = inputs.iter().any(Input::is_topic);
        let goes_on = self.options.follow || self.options.state.is_some();
        let sample = match goes_on.then(|| Selection::of(&inputs)).flatten() {
            Some(files) => sample_now(&source, &files)?,
            None => Sample::take(&source, &mut inputs)?,
        };
        let mut schema = sample.schema(self.calendar);
        // A later source with no time is more likely a lookup.
        schema.is_live |= self.options.follow && self.opened.is_empty();
        // With no record to say otherwise, there is any column, and so there is a time.
        if sample.is_empty() || schema.open && schema.columns.is_empty() {
            schema.open = true;
            schema.time = Vec::from_iter((!is_topic).then(|| vec!["ts".into()]));
        }
        // The rows that a host pushes have their declared columns, and no others.
        if (inputs.is_empty() || is_topic && sample.is_empty()) && !source.declared.is_empty() {
            let usual = |name: &&String| format::PLAIN_TIME_NAMES.contains(&&*name.to_lowercase());
            let time = source.declared.iter().map(|it| &it.0).find(usual);
            schema.time = Vec::from_iter(time.map(|name| vec![name.clone()]));
        }
        let recalled = self.recalled.get(self.opened.len()).cloned();
        let Sampled { schema, found } = recalled.unwrap_or(Sampled {
            schema,
            found: Vec::new(),
        });
        Ok(Opened {
            found,
            source,
            inputs,
            sample: Arc::new(sample),
            schema,
            expected: Vec::new(),
        })
    }
}

fn sample_now(source: &Source, files: &Selection) -> Result<Sample, RunError> {
    let mut inputs: Vec<_> = files.wanted()?.iter().map(Found::input).collect();
    Sample::take_growing(source, &mut inputs)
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
        if id.index() < self.recalled.len() {
            return Some(opened.found.iter().find(|it| it.0 == path)?.1.clone());
        }
        match search(&opened.source, &opened.inputs, path, self.calendar) {
            Ok(found) => {
                let found = found.or_else(|| opened.assume(path, self.options.follow))?;
                opened.found.push((path.to_vec(), found.clone()));
                Some(found)
            }
            Err(failure) => {
                self.failure.get_or_insert(failure);
                None
            }
        }
    }

    fn set(&mut self, name: &str, value: &str) {
        self.topics.settings.push((name.into(), value.into()));
    }

    fn topic(&self, id: SourceId) -> Option<Topic> {
        let input = self.opened[id.index()]
            .inputs
            .iter()
            .find(|it| it.is_topic())?;
        Some(match input.is_endless() {
            true => Topic::Endless,
            false => Topic::Finite,
        })
    }

    fn takes_as_topic(&mut self, target: &Source) -> Result<bool, String> {
        self.topics.add_target(target).map_err(|it| it.to_string())
    }

    fn check_literal(&self, text: &str, ty: Type) -> Result<(), String> {
        function::check_literal(text, ty, self.calendar)
    }

    fn check_argument(&self, text: &str, parameter: Parameter) -> Result<(), String> {
        function::check_argument(text, parameter)
    }
}

impl Opened {
    pub fn sampled(&self) -> Sampled {
        Sampled {
            schema: self.schema.clone(),
            found: self.found.clone(),
        }
    }

    /// A column that no file has, if more input may yet bring it or there are no columns at all.
    fn assume(&mut self, path: &[String], is_followed: bool) -> Option<SchemaColumn> {
        let has_pipe = self.inputs.iter().any(|input| input.size().is_none());
        if (has_pipe || is_followed) && !self.sample.is_empty() {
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
    let is_for_client = |name: &str| name.contains('.') && source.option("topic").is_some();
    if let Some(name) = names.find(|name| !SOURCE_OPTIONS.contains(name) && !is_for_client(name)) {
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
