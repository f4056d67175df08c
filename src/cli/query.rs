//! The arguments that decide a query's plan.

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::{Args, ValueEnum};

use super::arguments::{ReadArguments, no_input, standard_input};
use super::diagnostic;
use super::execute::Status;
use crate::{Builder, EmitMode, Error, Options, Query, RunError};

#[derive(Args)]
pub struct QueryArguments {
    /// The SQL to run
    #[arg(required_unless_present = "file")]
    query: Option<String>,

    /// Files, globs or `-` for the source that has no path, or NAME=PATH for the source NAME
    /// [default: standard input]
    #[arg(value_name = "INPUT")]
    inputs: Vec<String>,

    /// Read the SQL from a file
    #[arg(short, long)]
    pub file: Option<PathBuf>,

    #[command(flatten)]
    pub plan: PlanArguments,
}

#[derive(Args, Clone)]
pub struct PlanArguments {
    /// The column or expression that is event time
    #[arg(long, value_name = "EXPR", help_heading = "Time")]
    time: Option<String>,

    /// Print the final table of a result that changes, or each change, unless the query has an EMIT
    #[arg(long, value_name = "MODE", ignore_case = true, help_heading = "Output")]
    emit: Option<Emit>,

    /// Take the sources' columns and keys from a PostgreSQL, MySQL or SQLite dump
    #[arg(long, value_name = "DUMP", help_heading = "Input")]
    pub schema: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    Final,
    Changes,
}

impl PlanArguments {
    pub fn apply(&self, builder: Builder) -> Result<Builder, RunError> {
        let mut builder = self.time.iter().fold(builder, Builder::time);
        if let Some(path) = &self.schema {
            let dump = fs::read(path).map_err(RunError::io(path.display()))?;
            builder = builder.schema(String::from_utf8_lossy(&dump));
        }
        Ok(match self.emit {
            Some(Emit::Final) => builder.emit(EmitMode::Final),
            Some(Emit::Changes) => builder.emit(EmitMode::Changes),
            None => builder,
        })
    }
}

impl QueryArguments {
    /// Gives `work` the query to build. If the SQL proves wrong, this shows where.
    pub fn with_builder(
        &self,
        read: &ReadArguments,
        options: Options,
        work: impl FnOnce(Builder) -> Result<Status, Error>,
    ) -> Result<Status, RunError> {
        let (sql, is_on_standard_input) = (self.sql()?, self.is_on_standard_input());
        let builder = Query::builder(&sql).fallback(move |source| match is_on_standard_input {
            true => Err(no_input(
                source,
                "standard input held the query, so name a file",
            )),
            false => standard_input(source),
        });
        let builder = self.plan.apply(builder)?;
        // After `-f`, what looks like the query is the first input.
        let first = self.query.iter().filter(|_| self.file.is_some());
        match work(read.apply(builder, options, first.chain(&self.inputs))?) {
            Ok(status) => Ok(status),
            Err(Error::Run(error)) => Err(error),
            Err(Error::Query(fault)) => {
                diagnostic::print(&fault, &sql, self.file.as_deref());
                Ok(Status::Usage)
            }
        }
    }

    pub fn is_on_standard_input(&self) -> bool {
        self.file.as_deref() == Some(Path::new("-"))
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
}
