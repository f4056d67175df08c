//! Completions and a manual page, from the definition of the command line.

use std::io::{self, Write};

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, ValueHint};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::execute::Status;
use super::{EXAMPLES, EXIT_STATUS};
use crate::RunError;

pub const OUTPUT_FORMATS: [&str; 8] = [
    "table", "json", "csv", "tsv", "markdown", "logfmt", "raw", "excel",
];

const ENVIRONMENT: &str = "\
Environment:
  NO_COLOR      turns colour off
  WEIR_TOKEN    the token of a server, for it and for the shell
  WEIR_HISTORY  the file of the shell's history; if empty, there is none";

pub fn completions(command: Command, shell: Shell) -> Result<Status, RunError> {
    let mut command = (command.mut_args(hinted)).mut_subcommands(|it| it.mut_args(hinted));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "weir", &mut script);
    finish(io::stdout().write_all(&script))
}

/// Says what an argument's own parser does not.
fn hinted(argument: Arg) -> Arg {
    match argument.get_id().as_str() {
        "inputs" | "output" => argument.value_hint(ValueHint::AnyPath),
        "state" => argument.value_hint(ValueHint::DirPath),
        "output_format" => argument.value_parser(PossibleValuesParser::new(OUTPUT_FORMATS)),
        _ => argument,
    }
}

pub fn manual(command: Command) -> Result<Status, RunError> {
    finish(write_manual(command, &mut io::stdout()))
}

/// There is one page, so each command is described on it.
fn write_manual(command: Command, out: &mut impl Write) -> io::Result<()> {
    let command = command.disable_help_subcommand(true);
    let page = Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    let mut roff = Roff::new();
    roff.control("SH", ["COMMANDS"]);
    for subcommand in command.get_subcommands() {
        describe(subcommand, &command, &mut roff);
    }
    for section in [EXAMPLES, EXIT_STATUS, ENVIRONMENT] {
        let (title, lines) = section.split_once(":\n").unwrap_or_default();
        roff.control("SH", [&*title.to_uppercase()])
            .control("nf", []);
        lines
            .lines()
            .for_each(|line| _ = roff.text([roman(line.trim_start())]));
        roff.control("fi", []);
    }
    roff.to_writer(out)?;
    page.render_version_section(out)
}

/// What a command does, and the options that it does not share with a query.
fn describe(subcommand: &Command, parent: &Command, roff: &mut Roff) {
    roff.control("SS", [&*format!("weir {}", subcommand.get_name())]);
    roff.text(
        subcommand
            .get_about()
            .map(|it| roman(it.to_string()))
            .as_slice(),
    );
    let is_shared = |option: &Arg| {
        let mut shared = parent.get_arguments();
        shared.any(|it| (it.get_id(), it.get_help()) == (option.get_id(), option.get_help()))
    };
    for option in subcommand
        .get_arguments()
        .filter(|it| !it.is_hide_set() && !is_shared(it))
    {
        if let (Some(long), Some(help)) = (option.get_long(), option.get_help()) {
            let values = option
                .get_value_names()
                .filter(|_| option.get_action().takes_values());
            let heading = format!("--{long} {}", values.unwrap_or_default().join(" "));
            roff.control("TP", [])
                .text([roman(heading)])
                .text([roman(help.to_string())]);
        }
    }
}

fn finish(written: io::Result<()>) -> Result<Status, RunError> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(RunError::io("standard output")(error))
        }
        _ => Ok(Status::Done),
    }
}
