//! The command line, a client of the public API.
//!
//! Only this file and [`diagnostic`] know of SQL. The rest run a query that is already prepared.

mod allocator;
mod arguments;
mod destination;
mod diagnostic;
mod execute;
mod machine;
mod message;
mod rejects;
mod signals;
mod table;

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser};

use crate::{Builder, Error, Input, Query, RunError};
pub use allocator::Allocator;
use arguments::{InputArgument, RunArguments};
use execute::{Execution, Status};

const EXAMPLES: &str = "\
Examples:
  weir \"SELECT status, COUNT(*) FROM 'access.log' GROUP BY status\"
  weir \"SELECT * FROM logs WHERE level = 'error'\" app.jsonl 'old/*.jsonl'
  tail -f app.jsonl | weir \"SELECT ts, msg FROM logs WHERE ms > 500\"
  weir -f report.sql orders=march.csv -o report.csv
  weir \"DESCRIBE 'app.jsonl'\"

Exit status:
  0  done
  1  failed
  2  the query or the arguments are wrong
  3  done, but some records were rejected";

/// Streaming SQL for logs, compiled to machine code.
#[derive(Parser)]
#[command(
    name = "weir",
    version = concat!(env!("CARGO_PKG_VERSION"), " (", env!("WEIR_TARGET"), ")"),
    override_usage = "weir [OPTIONS] <QUERY> [INPUT]...\n       weir [OPTIONS] -f <FILE> [INPUT]...",
    after_help = EXAMPLES,
    arg_required_else_help = true,
    args_override_self = true,
    max_term_width = 100
)]
struct CommandLine {
    #[command(flatten)]
    query: QueryArguments,
    #[command(flatten)]
    run: RunArguments,
}

/// What decides the plan.
#[derive(Args)]
struct QueryArguments {
    /// The SQL to run
    #[arg(required_unless_present = "file")]
    query: Option<String>,

    /// Files, globs or `-` for the source that has no path, or NAME=PATH for the source NAME
    /// [default: standard input]
    #[arg(value_name = "INPUT")]
    inputs: Vec<String>,

    /// Read the SQL from a file
    #[arg(short, long)]
    file: Option<PathBuf>,

    /// The column or expression that is event time
    #[arg(long, value_name = "EXPR", help_heading = "Time")]
    time: Option<String>,

    /// Keep the rows at or after this time
    #[arg(long, value_name = "TIME", help_heading = "Time")]
    since: Option<String>,

    /// Keep the rows before this time
    #[arg(long, value_name = "TIME", help_heading = "Time")]
    until: Option<String>,
}

/// Runs the `weir` program.
pub fn main() -> ExitCode {
    let CommandLine { query, run } = CommandLine::parse();
    let status = query.run(&run);
    status.unwrap_or_else(Status::report).into()
}

impl QueryArguments {
    fn run(&self, arguments: &RunArguments) -> Result<Status, RunError> {
        let sql = self.sql()?;
        let mut execution = Execution::begin(arguments)?;
        execution.spare(self.file.as_deref());
        match self.builder(&sql)?.options(arguments.options()).prepare() {
            Ok(query) => execution.run(query),
            Err(Error::Run(error)) => Err(error),
            Err(Error::Query(fault)) => {
                diagnostic::print(&fault, &sql, self.file.as_deref());
                Ok(Status::Usage)
            }
        }
    }

    fn sql(&self) -> Result<String, RunError> {
        let Some(path) = &self.file else {
            let sql = self.query.clone().unwrap_or_default();
            if !sql.contains(char::is_whitespace) && fs::exists(&sql).unwrap_or(false) {
                return Err(RunError::Usage(format!(
                    "{sql} is a file, and the query comes first: \
                     write weir \"SELECT * FROM logs\" {sql}, or weir -f {sql} if it holds SQL"
                )));
            }
            return Ok(sql);
        };
        let sql = match path.to_str() {
            Some("-") => io::read_to_string(io::stdin()),
            _ => fs::read_to_string(path),
        };
        let sql = sql.map_err(RunError::io(path.display()))?;
        Ok(sql.trim_start_matches('\u{feff}').to_owned())
    }

    fn builder(&self, sql: &str) -> Result<Builder, RunError> {
        let holds_query = self.file.as_deref() == Some(Path::new("-"));
        let fallback = move |source: &str| standard_input(source, holds_query);
        let mut builder = Query::builder(sql).allow_files().fallback(fallback);
        // After `-f`, what looks like the query is the first input.
        let first = self.query.iter().filter(|_| self.file.is_some());
        for argument in first.chain(&self.inputs) {
            let InputArgument { name, inputs } = InputArgument::open(argument)?;
            builder = match name {
                Some(name) => builder.bind(name, inputs),
                None => builder.inputs(inputs),
            };
        }
        let builder = self.time.iter().fold(builder, Builder::time);
        let builder = self.since.iter().fold(builder, Builder::since);
        Ok(self.until.iter().fold(builder, Builder::until))
    }
}

fn standard_input(source: &str, holds_query: bool) -> Result<Input, RunError> {
    let advice = if holds_query {
        "standard input held the query, so name a file"
    } else if io::stdin().is_terminal() {
        "name a file after the query, or pipe one in"
    } else {
        return Input::stdin();
    };
    Err(RunError::Usage(format!(
        "`{source}` has no input; {advice}"
    )))
}
