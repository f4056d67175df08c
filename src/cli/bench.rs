//! `weir bench`.
//!
//! Each trial is a process of its own, so that it starts as cold as a real run does, and its peak
//! of memory is its own.

use std::num::NonZeroUsize;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, io};

use clap::Args;

use super::arguments::{ReadArguments, ResourceArguments, RunArguments, Style, style};
use super::execute::{Execution, Status};
use super::query::QueryArguments;
use super::{machine, message};
use crate::run::Fact;
use crate::{Consumers, Options, OutputFormat, Query, RunError, Sink, Type, Value};

const NOTES: &str = "\
The query runs with 1, 2, 4... threads, up to --threads. Its results are encoded as JSON and thrown \
away. Times include sampling and compiling.

Example:
  weir bench -f errors.sql app.jsonl";

const NEEDS_FILES: &str = "a benchmark reads its query and its inputs many times, so name files";

const COLUMNS: [(&str, Type); 9] = [
    ("threads", Type::BigInt),
    ("rows", Type::BigInt),
    ("seconds", Type::Double),
    ("rows_per_s", Type::BigInt),
    ("gb_per_s", Type::Double),
    ("speedup", Type::Double),
    ("compile_ms", Type::Double),
    ("fast_path_pct", Type::Double),
    ("peak_mb", Type::Double),
];

#[derive(Args)]
#[command(after_help = NOTES, args_override_self = true)]
pub struct Arguments {
    #[command(flatten)]
    query: QueryArguments,

    /// Report the quickest of this many runs
    #[arg(long, value_name = "N", default_value = "3")]
    runs: NonZeroUsize,

    /// How to write the report [default: table on a terminal, else json]
    #[arg(long, value_name = "FORMAT", value_parser = style)]
    output_format: Option<Style>,

    #[command(flatten)]
    read: ReadArguments,

    #[command(flatten)]
    resources: ResourceArguments,

    /// Be one trial, with this many threads
    #[arg(long, hide = true)]
    trial: Option<NonZeroUsize>,
}

/// What one run came to. It passes between processes as these numbers, in order.
struct Trial {
    seconds: f64,
    compile_seconds: f64,
    bytes: f64,
    records: f64,
    speculated: f64,
    rejects: f64,
    /// Zero where the system does not say.
    peak_bytes: f64,
}

impl Arguments {
    pub fn run(&self) -> Result<Status, RunError> {
        if self.query.is_on_standard_input() {
            return Err(RunError::Usage(NEEDS_FILES.into()));
        }
        if let Some(threads) = self.trial {
            return self.be_trial(threads);
        }
        let mut best = Vec::new();
        for threads in thread_counts(self.resources.threads().get()) {
            let trials = (0..self.runs.get()).map(|_| Trial::start(threads));
            let trials = match trials.collect::<Result<Vec<_>, _>>() {
                Ok(trials) => trials.into_iter(),
                Err(status) => return Ok(status),
            };
            let quickest = trials.min_by(|a, b| a.seconds.total_cmp(&b.seconds));
            best.extend(quickest.map(|trial| (threads, trial)));
        }
        let first = &best[0].1;
        if first.rejects > 0.0 {
            let count = message::count(first.rejects as u64, "reject");
            message::warning(format!("each run had {count}"));
        }
        let rows = best.iter().map(|(threads, it)| it.row(*threads, first));
        let arguments = RunArguments {
            output_format: self.output_format,
            ..RunArguments::default()
        };
        Execution::begin(&arguments)?.run(Query::of_rows(&COLUMNS, rows.collect()))
    }

    fn be_trial(&self, threads: NonZeroUsize) -> Result<Status, RunError> {
        let options = Options {
            threads: Some(threads),
            ..self.resources.options()
        };
        let began = Instant::now();
        self.query.with_builder(&self.read, options, |builder| {
            let query = builder.prepare()?;
            if query.input_bytes().is_none() {
                return Err(RunError::Usage(NEEDS_FILES.into()).into());
            }
            let discard = |_| Sink::writer(io::sink(), OutputFormat::Json);
            let consumers = Consumers::new(query.outputs().iter().map(discard));
            let report = query.run(consumers)?;
            println!(
                "{} {} {} {} {} {} {}",
                began.elapsed().as_secs_f64(),
                report.compile_time.as_secs_f64(),
                report.bytes,
                report.records,
                report.speculated,
                report.rejects,
                machine::peak_memory().unwrap_or(0)
            );
            Ok(Status::Done)
        })
    }
}

/// The powers of two below `most`, and then that.
fn thread_counts(most: usize) -> impl Iterator<Item = usize> {
    let powers = (0..).map(|exponent| 1 << exponent);
    powers.take_while(move |&it| it < most).chain([most])
}

impl Trial {
    /// Runs this program's own command line as a trial. If that fails, the reason has been printed.
    fn start(threads: usize) -> Result<Self, Status> {
        let output = env::current_exe().and_then(|program| {
            let mut command = Command::new(program);
            command.args(["bench", &format!("--trial={threads}")]);
            command.args(env::args_os().skip(2));
            command.stdin(Stdio::null()).stderr(Stdio::inherit());
            command.output()
        });
        let output = output.map_err(|it| Status::report(RunError::io("starting a trial")(it)))?;
        match (Self::parse(&output.stdout), output.status.code()) {
            (Some(trial), _) => Ok(trial),
            (None, Some(code)) if code == Status::Usage as i32 => Err(Status::Usage),
            (None, Some(_)) => Err(Status::Failed),
            (None, None) => {
                message::error(format!("a trial was ended by {}", output.status));
                Err(Status::Failed)
            }
        }
    }

    fn parse(output: &[u8]) -> Option<Self> {
        let output = String::from_utf8_lossy(output);
        let mut numbers = output.lines().last()?.split(' ');
        let mut next = || numbers.next()?.parse().ok();
        Some(Self {
            seconds: next()?,
            compile_seconds: next()?,
            bytes: next()?,
            records: next()?,
            speculated: next()?,
            rejects: next()?,
            peak_bytes: next()?,
        })
    }

    fn row(&self, threads: usize, alone: &Self) -> Vec<Fact> {
        let whole = |number: f64| Value::Integer(number as i64);
        let rounded = |number: f64, scale: f64| Value::Double((number * scale).round() / scale);
        let peak = (self.peak_bytes > 0.0).then(|| rounded(self.peak_bytes / 1e6, 10.0));
        let values: [_; COLUMNS.len()] = [
            whole(threads as f64),
            whole(self.records),
            rounded(self.seconds, 1e4),
            whole(self.records / self.seconds),
            rounded(self.bytes / self.seconds / 1e9, 1e3),
            rounded(alone.seconds / self.seconds, 100.0),
            rounded(self.compile_seconds * 1e3, 10.0),
            rounded(100.0 * self.speculated / self.records.max(1.0), 10.0),
            peak.unwrap_or(Value::Null),
        ];
        values.map(Fact::Plain).into()
    }
}
