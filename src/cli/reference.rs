//! Completions and a manual page, from the definition of the command line.

use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;

use super::execute::Status;
use crate::RunError;

pub fn completions(mut command: Command, shell: Shell) -> Result<Status, RunError> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "weir", &mut script);
    finish(io::stdout().write_all(&script))
}

pub fn manual(command: Command) -> Result<Status, RunError> {
    finish(clap_mangen::Man::new(command).render(&mut io::stdout()))
}

fn finish(written: io::Result<()>) -> Result<Status, RunError> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(RunError::io("standard output")(error))
        }
        _ => Ok(Status::Done),
    }
}
