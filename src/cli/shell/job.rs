//! One statement, with all that it needs of its session, and how its process carries it out.

use std::fmt;
use std::io::{self, IsTerminal};
use std::path::Path;

use super::declarations::{Declaration, Declarations};
use super::events::Answer;
use super::server::{Listing, Server};
use super::{Arguments, statement};
use crate::cli::arguments::{RunArguments, Style, style};
use crate::cli::execute::{Execution, Status};
use crate::cli::{diagnostic, message};
use crate::run::Fact;
use crate::{Diagnostic, Error, Query, RunError, Span, Type, Value};

/// What `listtables` and completion call the inputs that have no name. Any other would do.
pub const UNNAMED: &str = "logs";

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Run,
    /// The statement is a declaration, to be kept if nothing is wrong with it.
    Check,
    List,
}

pub struct Job {
    pub task: Task,
    /// Empty for none, as is the format.
    pub server: String,
    pub format: String,
    pub declarations: String,
    pub statement: String,
}

/// A line for each short field and for the length of the declarations, and then the SQL.
impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (task, length) = (self.task as usize, self.declarations.len());
        writeln!(f, "{task}\n{}\n{}\n{length}", self.server, self.format)?;
        write!(f, "{}{}", self.declarations, self.statement)
    }
}

impl Job {
    pub fn read() -> Result<Self, RunError> {
        // A query that stays open must not outlive its shell.
        #[cfg(target_os = "linux")]
        let _ =
            rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::TERM));
        let text = io::read_to_string(io::stdin()).map_err(RunError::io("standard input"))?;
        Self::parse(&text).ok_or_else(|| RunError::Usage("--job is the shell's own option".into()))
    }

    fn parse(text: &str) -> Option<Self> {
        let [task, server, format, length, sql] = text.splitn(5, '\n').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (declarations, statement) = sql.split_at_checked(length.parse().ok()?)?;
        Some(Self {
            task: *[Task::Run, Task::Check, Task::List].get(task.parse::<usize>().ok()?)?,
            server: server.into(),
            format: format.into(),
            declarations: declarations.into(),
            statement: statement.into(),
        })
    }

    pub fn run(&self, arguments: &Arguments) -> Result<Status, RunError> {
        let live = statement::after("live", &self.statement);
        let run = RunArguments {
            output_format: match style(&self.format) {
                Ok(Style::Table) if io::stdout().is_terminal() => None,
                asked => asked.ok().or(arguments.output_format),
            },
            stats: arguments.stats && self.task == Task::Run && self.server.is_empty(),
            follow: live.is_some(),
            resources: arguments.resources.clone(),
            ..RunArguments::default()
        };
        let sql = live.unwrap_or(&self.statement);
        let outcome = match self.server.as_str() {
            "" => self.run_here(arguments, &run),
            address => self.run_on(&Server::new(address, arguments.token()?)?, sql, &run),
        };
        match outcome {
            Ok(status) => Ok(status),
            Err(Error::Run(error)) => Err(error),
            Err(Error::Query(fault)) => {
                match self.server.is_empty() {
                    true => self.show(fault),
                    false => diagnostic::print(&fault, sql, None),
                }
                Ok(Status::Usage)
            }
        }
    }

    fn run_here(&self, arguments: &Arguments, run: &RunArguments) -> Result<Status, Error> {
        let execution = Execution::begin(run)?;
        let mut sql = format!("{}{}", self.declarations, self.statement);
        let query = match self.task {
            Task::Run => arguments.builder(&sql, run.options())?.prepare()?,
            Task::List => self.list_here(arguments)?,
            Task::Check => {
                let statements = weir_frontend::parse(&self.statement).map_err(Error::Query)?;
                let declared = statements
                    .iter()
                    .filter_map(|it| Declaration::of(it, &self.statement));
                sql.extend(declared.map(|it| format!(";{}", it.probe())));
                let mut builder = arguments.builder(&sql, run.options())?;
                // A stream may be declared long before anything gives it rows.
                builder.inputs.allow_pushes = builder.inputs.unnamed.is_empty();
                builder
                    .prepare()?
                    .warnings()
                    .iter()
                    .for_each(message::warning);
                return Ok(Status::Done);
            }
        };
        Ok(execution.run(query)?)
    }

    fn list_here(&self, arguments: &Arguments) -> Result<Query, RunError> {
        let relations = relations(arguments, &Declarations::parse(&self.declarations))?;
        let row = |(name, kind): (String, &str)| vec![Fact::Text(name), Fact::Text(kind.into())];
        let columns = [("name", Type::Varchar), ("kind", Type::Varchar)];
        Ok(Query::of_rows(
            &columns,
            relations.into_iter().map(row).collect(),
        ))
    }

    fn run_on(&self, server: &Server, sql: &str, run: &RunArguments) -> Result<Status, Error> {
        let described = ["describe", "desc"]
            .iter()
            .find_map(|it| statement::after(it, sql));
        let known = match described {
            _ if self.task == Task::List => Some(list(server.tables()?)),
            Some(name) => server.table(name)?.map(describe),
            None => None,
        };
        if let Some(query) = known {
            return Ok(Execution::begin(run)?.run(query)?);
        }
        let answer = Answer::begin(server.ask(sql, run.follow)?, sql, run.follow)?;
        let execution = Execution::begin(run)?;
        let query = answer.into_query(execution.stopper())?;
        Ok(execution.run(query)?)
    }

    /// Shows a fault in the part of the script that has it.
    fn show(&self, mut fault: Diagnostic) {
        let Some(start) = fault.span.start.checked_sub(self.declarations.len()) else {
            return diagnostic::print(&fault, &self.declarations, Some(Path::new("declarations")));
        };
        let end = fault.span.end - self.declarations.len();
        fault.span = match end <= self.statement.len() {
            true => Span::new(start, end),
            false => Span::default(),
        };
        diagnostic::print(&fault, &self.statement, None);
    }
}

/// The name and the kind of all that can follow `FROM`, besides a path.
pub fn relations(
    arguments: &Arguments,
    declarations: &Declarations,
) -> Result<Vec<(String, &'static str)>, RunError> {
    let inputs = arguments.builder("", Default::default())?.inputs;
    let unnamed = inputs.unnamed.first().map(|_| UNNAMED);
    let is_declared = |name: &&str| {
        declarations
            .relations()
            .any(|it| it.0.eq_ignore_ascii_case(name))
    };
    let names = inputs.names().chain(unnamed).filter(|it| !is_declared(it));
    let all = names
        .map(|name| (name, "input"))
        .chain(declarations.relations());
    Ok(all.map(|(name, kind)| (name.into(), kind)).collect())
}

fn list(tables: Vec<Listing>) -> Query {
    let columns = [
        ("name", Type::Varchar),
        ("kind", Type::Varchar),
        ("rows", Type::BigInt),
        ("columns", Type::Varchar),
    ];
    let row = |table: Listing| {
        let names = Vec::from_iter(table.columns.iter().map(|it| it.name.as_str()));
        let rows = Fact::new(table.rows.map_or(Value::Null, Value::Integer));
        let names = Fact::Text(names.join(", "));
        vec![Fact::Text(table.name), Fact::Text(table.kind), rows, names]
    };
    Query::of_rows(&columns, tables.into_iter().map(row).collect())
}

fn describe(table: Listing) -> Query {
    let columns = [
        ("column", Type::Varchar),
        ("type", Type::Varchar),
        ("key", Type::Boolean),
    ];
    let rows = table.columns.into_iter().map(|column| {
        let is_key = Fact::Boolean(table.key.contains(&column.name));
        vec![Fact::Text(column.name), Fact::Text(column.ty), is_key]
    });
    Query::of_rows(&columns, rows.collect())
}
