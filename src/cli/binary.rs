//! The command line of a compiled binary.

use std::env;
use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser};
use weir_ir::Source;
use weir_runtime::encode::escape_controls;

use super::arguments::{RunArguments, standard_input};
use super::execute::{Execution, Status};
use super::{EXIT_STATUS, VERSION};
use crate::native::{Binary, handle};
use crate::{Error, Query, RunError};

#[derive(Parser)]
#[command(
    name = "weir",
    version = VERSION,
    long_about = None,
    after_help = EXIT_STATUS,
    args_override_self = true,
    max_term_width = 100
)]
struct CommandLine {
    /// Files, globs or `-`, or NAME=PATH for the source NAME
    #[arg(value_name = "INPUT")]
    inputs: Vec<String>,
    #[command(flatten)]
    run: RunArguments,
    #[command(flatten)]
    _kafka: NoKafka,
}

/// Says why `--kafka` is not to be had.
#[derive(Args)]
pub(super) struct NoKafka {
    #[arg(long = "kafka", hide = true, value_name = "HOST:PORT", value_parser = refuse_kafka)]
    _servers: Option<String>,
}

fn refuse_kafka(_: &str) -> Result<String, &'static str> {
    Err("a compiled binary has no Kafka client; run the query with weir itself")
}

/// Runs the query at the end of this program.
pub fn main() -> ExitCode {
    let status = Binary::own().and_then(run);
    status.unwrap_or_else(Status::report).into()
}

fn run(binary: Binary) -> Result<Status, RunError> {
    let matches = CommandLine::command().about(about(&binary)).get_matches();
    let line = CommandLine::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let builder = Query::builder("").fallback(standard_input);
    let builder = (line.run.read).apply(builder, line.run.options(), &line.inputs)?;
    let mut execution = Execution::begin(&line.run)?;
    execution.spare(env::current_exe().ok().as_deref());
    // SAFETY: it was read from this very program, with the right stamp and checksum.
    match unsafe { builder.load(binary) } {
        Ok(query) => execution.run(query),
        Err(Error::Run(error)) => Err(error),
        Err(fault) => Err(RunError::Usage(fault.to_string())),
    }
}

fn about(binary: &Binary) -> String {
    let parameter = |name: &String| match binary.defaults.parameters.get(name) {
        Some(value) => format!("--param {name}=VALUE [default: {value}]"),
        None => format!("--param {name}=VALUE"),
    };
    let names = binary.parameters().iter();
    let open = names.filter(|name| !binary.fixed.contains(name));
    let fixed = |name: &String| format!("${name} is fixed at {}", binary.defaults.parameters[name]);
    let parameters = open.map(parameter).chain(binary.fixed.iter().map(fixed));
    let sql = binary.sql.trim().replace('\t', "    ");
    let sections: [(_, Vec<_>); 4] = [
        (
            "Runs this query, compiled by weir",
            sql.lines().map(str::to_owned).collect(),
        ),
        ("Sources", binary.sources().iter().map(describe).collect()),
        ("Parameters", parameters.collect()),
        ("Defaults", binary.defaults.options().collect()),
    ];
    let sections = sections.iter().filter(|(_, lines)| !lines.is_empty());
    let sections = sections.map(|(title, lines)| {
        let lines = lines
            .iter()
            .map(|it| format!("\n  {}", escape_controls(it)));
        format!("{title}:{}", lines.collect::<String>())
    });
    sections.collect::<Vec<_>>().join("\n\n")
}

fn describe(source: &Source) -> String {
    let default = source.path.as_deref().unwrap_or("standard input");
    format!("{}=PATH [default: {default}]", handle(source))
}
