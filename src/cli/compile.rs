//! `weir compile`.

use std::fs::{File, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use weir_codegen::Cpu;

use super::arguments::ReadArguments;
use super::binary::NoKafka;
use super::destination::{Destination, Stream};
use super::execute::Status;
use super::message;
use super::query::QueryArguments;
use crate::{Input, Options, RunError};

const NOTES: &str = "\
The inputs are a sample: they show the columns, and the layouts to compile for. A source that \
declares its columns can do without. The options for input and time become the program's defaults.

Example:
  weir compile -f errors.sql sample.jsonl -o errors && ./errors today.jsonl";

#[derive(Args)]
#[command(after_help = NOTES, args_override_self = true)]
pub struct Arguments {
    #[command(flatten)]
    query: QueryArguments,

    /// The program to write
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,

    /// The processors that are to run it
    #[arg(long, value_name = "CPU", default_value = "native")]
    target_cpu: TargetCpu,

    #[command(flatten)]
    read: ReadArguments,

    #[command(flatten)]
    _kafka: NoKafka,
}

#[derive(Clone, Copy, ValueEnum)]
enum TargetCpu {
    /// Those with every extension that this one has
    Native,
    /// Nearly all of this architecture: on x86-64, those with SSE4.2
    Baseline,
}

impl Arguments {
    pub fn run(&self) -> Result<Status, RunError> {
        let destination = Destination::new(&self.output);
        let check = |is_input: bool| match is_input {
            true => Err(destination.refusal("an input")),
            false => Ok(()),
        };
        let mut scripts = self.query.file.iter().chain(&self.query.plan.schema);
        check(scripts.any(|path| Destination::Path(path.clone()).collides_with(&destination)))?;
        let existing = destination.existing_file();
        let spare = |input: &Input| check(existing.as_ref().is_some_and(|it| input.is_file(it)));
        let cpu = match self.target_cpu {
            TargetCpu::Native => Cpu::Native,
            TargetCpu::Baseline => Cpu::Baseline,
        };
        (self.query).with_builder(&self.read, Options::default(), |builder| {
            let (binary, warnings) = builder.into_binary(cpu, spare)?;
            warnings.iter().for_each(message::warning);
            write_program(&destination, &binary.executable()?)?;
            Ok(Status::Done)
        })
    }
}

fn write_program(destination: &Destination, bytes: &[u8]) -> Result<(), RunError> {
    let (Stream { mut file, name }, replacement) = destination.open_beside()?;
    if file.is_terminal() {
        return Err(RunError::Usage(format!(
            "{name} is a terminal; name a file"
        )));
    }
    file.write_all(bytes).map_err(RunError::io(&name))?;
    replacement.map_or(Ok(()), |replacement| {
        make_executable(file).map_err(RunError::io(name))?;
        replacement.commit()
    })
}

/// Whoever may read it may run it, once it is closed.
fn make_executable(file: File) -> io::Result<()> {
    let mode = file.metadata()?.permissions().mode();
    file.set_permissions(Permissions::from_mode(mode | (mode & 0o444) >> 2))
}
