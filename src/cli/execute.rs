//! Runs a prepared query as the arguments say, and comes to an exit status.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use super::arguments::{RunArguments, Style};
use super::destination::{Destination, Replacement, Stream, print_queued};
use super::progress::Progress;
use super::rejects::{Rejects, RejectsFile};
use super::screen::Above;
use super::signals::Interrupts;
use super::table::{Manner, Table};
use super::{machine, message};
use crate::{Consumers, KeptFile, OutputFormat, Query, Report, RunError, Sink};

/// Extensions that promise what no output format is.
const FOREIGN_EXTENSIONS: &[&str] = &["gz", "zst", "bz2", "xz", "zip", "parquet", "xls", "xlsx"];

#[derive(Clone, Copy)]
pub enum Status {
    Done = 0,
    Failed = 1,
    Usage = 2,
    DoneWithRejects = 3,
}

impl Status {
    /// Prints `error`, and gives the status that goes with it.
    pub fn report(error: RunError) -> Self {
        message::error(&error);
        match error {
            RunError::Usage(_) => Self::Usage,
            _ => Self::Failed,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

pub struct Execution<'a> {
    arguments: &'a RunArguments,
    interrupts: Interrupts,
    began: Instant,
    /// Files that are read besides the query's inputs.
    spared: Vec<Destination>,
    #[cfg(feature = "cluster")]
    node: Option<super::cluster::Node>,
}

/// What is left to do for the outputs once their rows have come.
#[derive(Default)]
struct Unfinished {
    tables: Vec<Table>,
    replacements: Vec<Replacement>,
    queued: Vec<File>,
}

impl<'a> Execution<'a> {
    /// Starts the clock, and the watch for signals.
    pub fn begin(arguments: &'a RunArguments) -> Result<Self, RunError> {
        Ok(Self {
            arguments,
            began: Instant::now(),
            interrupts: Interrupts::watch().map_err(RunError::io("watching for signals"))?,
            spared: Vec::new(),
            #[cfg(feature = "cluster")]
            node: arguments.cluster.node(arguments.state.as_deref())?,
        })
    }

    /// That which signals raise.
    #[cfg(feature = "shell")]
    pub fn stopper(&self) -> crate::Stopper {
        self.interrupts.stopper.clone()
    }

    /// Refuses to write over `path`.
    pub fn spare(&mut self, path: Option<&Path>) {
        (self.spared).extend(path.map(|path| Destination::Path(path.into())));
    }

    pub fn run(self, mut query: Query) -> Result<Status, RunError> {
        #[cfg(feature = "cluster")]
        if let Some(node) = self.node.as_ref().filter(|node| !node.is_first()) {
            self.interrupts.start_run();
            let report = node.assist(query, self.interrupts.stopper.clone())?;
            if self.arguments.stats {
                node.print_stats(&report);
            }
            return Ok(Status::Done);
        }
        query.warnings().iter().for_each(message::warning);
        let (arguments, stopper) = (self.arguments, &self.interrupts.stopper);
        let destinations = Destination::of_each(query.outputs(), &arguments.output)?;
        let rejects_file = arguments.rejects.as_deref().map(Destination::new);
        self.check_harmless(&query, destinations.iter().chain(&rejects_file))?;

        let mut unfinished = Unfinished::default();
        let sinks = self.open(&mut query, &destinations, &mut unfinished)?;
        let kept = rejects_file
            .as_ref()
            .map(|it| self.open_rejects(&mut query, it));
        let kept = kept.transpose()?;
        if arguments.follow || arguments.state.is_some() {
            // A glob may match the files that have just been made.
            self.check_harmless(&query, destinations.iter().chain(&rejects_file))?;
        }
        let mut rejects = Rejects::new(kept, arguments.strict, stopper.clone());
        let consumers = Consumers::new(sinks).stopper(stopper.clone());
        let is_finite = query.input_bytes().is_some() && !arguments.follow;
        let live = unfinished.tables.iter().find(|table| table.is_live());
        let consumers =
            (live.iter()).fold(consumers, |it, live| live.watch(&query.outputs()[0], it));
        let progress = Progress::start(&mut query, arguments, live.is_some());
        // A cluster's nodes each read a part, so this one's count is no measure.
        #[cfg(feature = "cluster")]
        let progress = self.node.is_none().then_some(progress);
        self.interrupts.start_run();
        let report = self.drive(query, consumers.on_reject(|reject| rejects.add(reject)));
        drop(progress);

        let shown =
            (unfinished.tables.into_iter()).try_for_each(|table| table.finish(report.is_ok()));
        let report = report.and_then(|report| shown.map(|()| report))?;
        unfinished.queued.into_iter().try_for_each(print_queued)?;
        let has_lost_records = rejects.finish()?;
        (unfinished.replacements.into_iter()).try_for_each(Replacement::commit)?;
        if is_finite && self.was_interrupted() {
            message::warning("interrupted: the result covers only what had been read");
        }
        if report.corrections > 0 {
            message::note(
                "corrected",
                format!(
                    "{} that late records changed",
                    message::count(report.corrections, "row")
                ),
            );
        }
        if arguments.stats {
            self.print_stats(&report);
        }
        Ok(match has_lost_records {
            true => Status::DoneWithRejects,
            false => Status::Done,
        })
    }

    fn drive(&self, query: Query, consumers: Consumers<'_>) -> Result<Report, RunError> {
        #[cfg(feature = "cluster")]
        if let Some(node) = &self.node {
            return node.run(query, consumers);
        }
        query.run(consumers)
    }

    fn was_interrupted(&self) -> bool {
        // The signal may have come to another node.
        #[cfg(feature = "cluster")]
        if self.node.is_some() {
            return self.interrupts.stopper.is_stopped();
        }
        self.interrupts.has_come()
    }

    fn check_harmless<'d>(
        &'d self,
        query: &Query,
        destinations: impl Iterator<Item = &'d Destination>,
    ) -> Result<(), RunError> {
        let mut earlier = Vec::new();
        for destination in destinations {
            let collides = |other: &Destination| destination.collides_with(other);
            let is_input = (destination.existing_file()).is_some_and(|it| query.reads(&it));
            let role = if is_input || self.spared.iter().any(collides) {
                "an input"
            } else if earlier.iter().copied().any(collides) {
                "another output"
            } else {
                earlier.push(destination);
                continue;
            };
            return Err(destination.refusal(role));
        }
        Ok(())
    }

    fn open(
        &self,
        query: &mut Query,
        destinations: &[Destination],
        unfinished: &mut Unfinished,
    ) -> Result<Vec<Sink<'static>>, RunError> {
        let mut sinks = Vec::new();
        let goes_on = self.arguments.follow || self.arguments.state.is_some();
        if goes_on && destinations.contains(&Destination::Queued) {
            return Err(RunError::Usage(
                "with --follow or --state only one result can be printed; \
                 give the others files, with INSERT INTO NAME and -o NAME=PATH"
                    .into(),
            ));
        }
        for (index, destination) in destinations.iter().enumerate() {
            let asked = self.style_asked_for(destination)?;
            if let Some(file) = self.keep(query, &format!("output {index}"), destination)? {
                let Style::Encoded(format) = asked.unwrap_or(Style::Encoded(OutputFormat::Json))
                else {
                    let why =
                        "a table cannot be carried on in a file; choose another --output-format";
                    return Err(RunError::Usage(why.into()));
                };
                sinks.push(Sink::file(file, format).named(destination.name()));
                continue;
            }
            let output = &query.outputs()[index];
            let (stream, replacement) = match self.arguments.follow {
                true => (destination.open()?, None),
                false => destination.open_beside()?,
            };
            if let Some(replacement) = replacement {
                self.interrupts.remove_if_killed(&replacement.temporary);
                unfinished.replacements.push(replacement);
            }
            let mut is_terminal = stream.file.is_terminal();
            if *destination == Destination::Queued {
                is_terminal = io::stdout().is_terminal();
                unfinished.queued.push(
                    stream
                        .file
                        .try_clone()
                        .map_err(RunError::io(&stream.name))?,
                );
            }
            let style = match asked {
                None | Some(Style::Table) if query.gives_text() => {
                    Style::Encoded(OutputFormat::Raw)
                }
                None if is_terminal => Style::Table,
                asked => asked.unwrap_or(Style::Encoded(OutputFormat::Json)),
            };
            sinks.push(match style {
                Style::Encoded(format) => {
                    let Stream { file, name } = stream;
                    let sink = match is_terminal {
                        true => Sink::writer(Above(file), format),
                        false => Sink::writer(file, format),
                    };
                    sink.named(name).for_terminal(is_terminal)
                }
                Style::Table => {
                    let stopper = self.interrupts.stopper.clone();
                    let manner = Manner::of(query, index, &stream, self.arguments);
                    let table = Table::new(output, stream, stopper, manner)?;
                    unfinished.tables.push_mut(table).sink()
                }
            });
        }
        Ok(sinks)
    }

    /// With `--state`, a file carries on from run to run.
    fn keep(
        &self,
        query: &mut Query,
        role: &str,
        destination: &Destination,
    ) -> Result<Option<KeptFile>, RunError> {
        let path = destination
            .regular_file()
            .filter(|_| self.arguments.state.is_some());
        let is_appended = matches!(destination, Destination::Appended(_));
        path.map(|path| query.keep_file(role, path, is_appended))
            .transpose()
    }

    fn open_rejects(
        &self,
        query: &mut Query,
        destination: &Destination,
    ) -> Result<RejectsFile, RunError> {
        let name = destination.name();
        Ok(match self.keep(query, "rejects", destination)? {
            Some(mut file) => {
                file.flush().map_err(RunError::io(&name))?;
                (Box::new(file), name)
            }
            None => (Box::new(destination.open()?.file), name),
        })
    }

    /// By `--output-format`, or else by the file's extension.
    fn style_asked_for(&self, destination: &Destination) -> Result<Option<Style>, RunError> {
        if let Destination::Appended(_) = destination {
            return Ok(Some(Style::Encoded(OutputFormat::Json)));
        }
        let (None, Destination::Path(path)) = (self.arguments.output_format, destination) else {
            return Ok(self.arguments.output_format);
        };
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        if FOREIGN_EXTENSIONS.contains(&extension.to_lowercase().as_str()) {
            return Err(RunError::Usage(format!(
                "weir does not write .{extension} files; name a .csv, .tsv, .jsonl or .md file"
            )));
        }
        Ok(OutputFormat::from_path(path).map(Style::Encoded))
    }

    fn print_stats(&self, report: &Report) {
        let seconds = self.began.elapsed().as_secs_f64();
        let (records, bytes) = (report.records as f64, report.bytes as f64);
        let count = message::count(report.records, "record");
        message::note("read", format!("{count}, {}", message::bytes(bytes)));
        let compiling = report.compile_time.as_secs_f64();
        let time = format!("{seconds:.3} s, of which {compiling:.3} s compiling");
        message::note("time", time);
        let (rate, bandwidth) = (records / seconds, message::bytes(bytes / seconds));
        message::note("rate", format!("{rate:.0} records/s, {bandwidth}/s"));
        let share = 100.0 * report.speculated as f64 / records.max(1.0);
        message::note("fast path", format!("{share:.1}% of records"));
        #[cfg(feature = "cluster")]
        self.node.iter().for_each(|node| node.print_stats(report));
        if let Some(bytes) = machine::peak_memory() {
            message::note("peak memory", message::bytes(bytes as f64));
        }
    }
}
