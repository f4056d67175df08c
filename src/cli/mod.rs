//! The command lines of `weir` and of the binaries that it compiles.
//!
//! Only [`query`], [`diagnostic`] and the shell know of SQL. The rest run a query that is already prepared.

mod allocator;
mod arguments;
mod bar;
mod bench;
pub mod binary;
#[cfg(feature = "cluster")]
mod cluster;
mod compile;
mod destination;
mod diagnostic;
mod execute;
mod kafka;
mod machine;
pub(crate) mod message;
mod progress;
mod query;
mod reference;
mod rejects;
mod screen;
#[cfg(feature = "server")]
mod serve;
#[cfg(feature = "shell")]
mod shell;
mod signals;
mod table;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::RunError;
pub use allocator::Allocator;
use arguments::RunArguments;
use execute::{Execution, Status};
pub use kafka::Connect;
use query::QueryArguments;

const EXAMPLES: &str = r#"Examples:
  weir "SELECT status, COUNT(*) FROM 'access.log' GROUP BY status"
  weir "SELECT * FROM logs WHERE level = 'error'" app.jsonl 'old/*.jsonl'
  tail -f app.jsonl | weir "SELECT ts, msg FROM logs WHERE ms > 500"
  weir -f report.sql orders=march.csv -o report.csv
  weir "DESCRIBE 'app.jsonl'"
  weir --follow "SELECT path, COUNT(*) n FROM web GROUP BY path ORDER BY n DESC LIMIT 10" access.log
  weir shell web=access.log
  weir compile -f errors.sql sample.jsonl -o errors && ./errors today.jsonl
  weir bench -f errors.sql app.jsonl"#;

const EXIT_STATUS: &str = "\
Exit status:
  0  done
  1  failed
  2  the query or the arguments are wrong
  3  done, but some records were rejected";

const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (", env!("WEIR_TARGET"), ")");

#[derive(Parser)]
#[command(
    name = "weir",
    about = "Streaming SQL for logs, compiled to machine code",
    long_about = None,
    version = VERSION,
    override_usage = "weir [OPTIONS] <QUERY> [INPUT]...\n       \
        weir [OPTIONS] -f <FILE> [INPUT]...\n       \
        weir <COMMAND> ...",
    after_help = format!("{EXAMPLES}\n\n{EXIT_STATUS}"),
    arg_required_else_help = true,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    args_override_self = true,
    max_term_width = 100
)]
struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    query: QueryArguments,
    #[command(flatten)]
    run: RunArguments,
    #[command(flatten)]
    kafka: kafka::KafkaArguments,
}

#[derive(Subcommand)]
enum Command {
    /// Run statements at a prompt, on files or on a server
    #[cfg(feature = "shell")]
    Shell(shell::Arguments),
    /// Write a program that runs one query, and needs no weir
    Compile(compile::Arguments),
    /// Measure a query on its files, with one thread and with more
    Bench(bench::Arguments),
    /// Hold live tables, with subscriptions, alerts and a web console
    #[cfg(feature = "server")]
    Serve(serve::Arguments),
    /// Print the script that completes weir's arguments in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

/// Runs the `weir` program.
pub fn main(connect: Option<Connect>) -> ExitCode {
    let line = CommandLine::parse();
    let status = match &line.command {
        None => line.run_query(connect),
        #[cfg(feature = "shell")]
        Some(Command::Shell(arguments)) => arguments.run(),
        Some(Command::Compile(arguments)) => arguments.run(),
        Some(Command::Bench(arguments)) => arguments.run(),
        #[cfg(feature = "server")]
        Some(Command::Serve(arguments)) => arguments.run(),
        Some(Command::Completions { shell }) => {
            reference::completions(CommandLine::command(), *shell)
        }
        Some(Command::Man) => reference::manual(CommandLine::command()),
    };
    status.unwrap_or_else(Status::report).into()
}

impl CommandLine {
    fn run_query(&self, connect: Option<Connect>) -> Result<Status, RunError> {
        let Self { query, run, .. } = self;
        query.with_builder(&run.read, run.options(), |builder| {
            let mut execution = Execution::begin(run)?;
            execution.spare(query.file.as_deref());
            execution.spare(query.plan.schema.as_deref());
            let targets = (run.output.iter()).filter_map(|it| Some(it.split_once('=')?.0));
            let builder = targets.fold(builder, crate::Builder::target);
            let builder = self.kafka.apply(builder, connect)?;
            Ok(execution.run(builder.prepare()?)?)
        })
    }
}
