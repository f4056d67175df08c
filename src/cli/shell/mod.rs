//! `weir shell`: one statement after another, on files or on a server.
//!
//! The shell itself only reads statements, and remembers what they declare. Each is run as a
//! [`job`], in a process of its own, so whatever ends a query leaves the shell as it was.

mod complete;
mod declarations;
mod editor;
mod events;
mod help;
mod job;
mod launcher;
mod server;
mod session;
mod statement;

use std::io::{self, BufRead, BufReader, IsTerminal};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs};

use clap::Args;

use super::arguments::{ReadArguments, ResourceArguments, Style, no_input, style};
use super::execute::Status;
use super::message;
use super::query::PlanArguments;
use crate::{Builder, Options, Query, RunError};
use session::Session;

#[derive(Args, Clone)]
pub struct Arguments {
    /// Files or globs for any source that has no path, or NAME=PATH for the source NAME
    #[arg(value_name = "INPUT")]
    inputs: Vec<String>,

    /// Run the statements of this file first
    #[arg(short, long)]
    file: Option<PathBuf>,

    /// Start on a server [default: 127.0.0.1:10080]
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = "", help_heading = "Server")]
    connect: Option<String>,

    /// Read the server's token from a file [default: $WEIR_TOKEN]
    #[arg(long, value_name = "PATH", help_heading = "Server")]
    token_file: Option<PathBuf>,

    #[command(flatten)]
    plan: PlanArguments,

    #[command(flatten)]
    read: ReadArguments,

    /// table, json, csv, tsv, markdown, logfmt, raw or excel [default: table on a terminal, else
    /// json]
    #[arg(long, value_name = "FORMAT", value_parser = style, help_heading = "Output")]
    output_format: Option<Style>,

    /// Report rows, bytes and times after each query
    #[arg(long, help_heading = "Output")]
    stats: bool,

    #[command(flatten)]
    resources: ResourceArguments,

    /// Do the one job that is on standard input
    #[arg(long, hide = true)]
    job: bool,
}

impl Arguments {
    pub fn run(&self) -> Result<Status, RunError> {
        if self.job {
            return job::Job::read()?.run(self);
        }
        if self.inputs.iter().any(|it| it == "-" || it.ends_with("=-")) {
            let why = "the shell reads statements from standard input, so name a file";
            return Err(RunError::Usage(why.into()));
        }
        drop(self.builder("", Options::default())?);
        let is_interactive = io::stdin().is_terminal();
        let mut session = Session::new(Arc::new(self.clone()), is_interactive)?;
        if let Some(address) = &self.connect {
            session.connect(address)?;
        }
        if let Some(path) = &self.file {
            let file = fs::File::open(path).map_err(RunError::io(path.display()))?;
            let name = path.display().to_string();
            if run_script(&mut session, BufReader::new(file), &name)?.is_break() {
                return Ok(session.status());
            }
        }
        match is_interactive {
            true => editor::converse(session),
            false => {
                _ = run_script(&mut session, io::stdin().lock(), "standard input")?;
                Ok(session.status())
            }
        }
    }

    /// A query on the shell's inputs, of which it need not read all.
    fn builder(&self, sql: &str, options: Options) -> Result<Builder, RunError> {
        let builder = Query::builder(sql).fallback(|source| {
            let advice =
                format!("write FROM 'PATH', or CREATE STREAM {source} WITH (path = 'PATH')");
            Err(no_input(source, &advice))
        });
        let mut builder = (self.read).apply(self.plan.apply(builder)?, options, &self.inputs)?;
        builder.inputs.allow_unread = true;
        Ok(builder)
    }

    fn token(&self) -> Result<Option<String>, RunError> {
        let token = match &self.token_file {
            Some(path) => Some(fs::read_to_string(path).map_err(RunError::io(path.display()))?),
            None => env::var("WEIR_TOKEN").ok(),
        };
        let token = token.map(|it| it.trim().to_owned());
        Ok(token.filter(|it| !it.is_empty()))
    }
}

/// Runs each statement as soon as it has been read. Breaks at `quit`, or at the first that fails.
fn run_script(
    session: &mut Session,
    mut script: impl BufRead,
    name: &str,
) -> Result<ControlFlow<()>, RunError> {
    let (mut pending, mut lines_before) = (String::new(), 0);
    loop {
        let known = pending.len();
        let is_over = script.read_line(&mut pending).map_err(RunError::io(name))? == 0;
        // Only a first line can be a command, which needs no `;`.
        if !is_over && known > 0 && !pending[known..].contains(';') {
            continue;
        }
        let (mut statements, rest) = statement::split(&pending);
        statements.extend(rest.clone().filter(|_| is_over));
        for range in statements {
            if session.execute(&pending[range.clone()]).is_break() {
                if session.has_failed() {
                    let line = lines_before + pending[..range.start].matches('\n').count() + 1;
                    message::note("stopped", format!("at line {line} of {name}"));
                }
                return Ok(ControlFlow::Break(()));
            }
        }
        if is_over {
            return Ok(ControlFlow::Continue(()));
        }
        let done = pending.drain(..rest.map_or(pending.len(), |rest| rest.start));
        lines_before += done.as_str().matches('\n').count();
    }
}
