//! What lasts from one statement to the next, and what each does to that.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::declarations::{Declaration, Declarations};
use super::job::{Job, Task};
use super::launcher::Launcher;
use super::server::Server;
use super::statement::{self, Command};
use super::{Arguments, help};
use crate::RunError;
use crate::cli::arguments::style;
use crate::cli::execute::Status;
use crate::cli::{diagnostic, message};

pub struct Session {
    pub scope: Scope,
    launcher: Launcher,
    is_interactive: bool,
    /// The name that was given to `format`.
    format: String,
    /// That of the last statement to fail, or to have rejects.
    status: Status,
    has_quit: bool,
}

/// All that decides what a name in a statement means.
#[derive(Clone)]
pub struct Scope {
    pub arguments: Arc<Arguments>,
    pub declarations: Declarations,
    pub server: Option<Server>,
}

impl Session {
    pub fn new(arguments: Arc<Arguments>, is_interactive: bool) -> Result<Self, RunError> {
        Ok(Self {
            scope: Scope {
                arguments,
                declarations: Declarations::default(),
                server: None,
            },
            launcher: Launcher::new(is_interactive).map_err(RunError::io("starting the shell"))?,
            is_interactive,
            format: String::new(),
            status: Status::Done,
            has_quit: false,
        })
    }

    pub fn status(&self) -> Status {
        self.status
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.status, Status::Failed | Status::Usage)
    }

    pub fn is_over(&self) -> bool {
        self.has_quit || self.launcher.is_told_to_end()
    }

    /// Breaks if the statements that were given with this one are not to be run.
    pub fn execute(&mut self, statement: &str) -> ControlFlow<()> {
        self.launcher.take_interrupt();
        let status = match Command::parse(statement) {
            Some((command, argument)) => self.obey(command, argument),
            None => self.sql(statement),
        };
        let status = status.unwrap_or_else(Status::report);
        if !matches!(status, Status::Done) {
            self.status = status;
        }
        let has_failed = matches!(status, Status::Failed | Status::Usage);
        match has_failed || self.launcher.take_interrupt() || self.is_over() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }

    pub fn connect(&mut self, address: &str) -> Result<(), RunError> {
        let server = Server::new(address, self.scope.arguments.token()?)?;
        let tables = message::count(server.tables()?.len() as u64, "table");
        self.tell("connected", &format!("{}, which has {tables}", server.url));
        self.scope.server = Some(server);
        Ok(())
    }

    fn obey(&mut self, command: Command, argument: &str) -> Result<Status, RunError> {
        match (command, &self.scope.server) {
            (Command::Connect, _) => self.connect(argument)?,
            (Command::Help, _) => help::print(argument)?,
            (Command::Format, _) => {
                if !argument.is_empty() {
                    style(argument).map_err(RunError::Usage)?;
                }
                self.format = argument.into();
            }
            _ if !argument.is_empty() => {
                let why = format!("this command takes nothing after it, such as `{argument}`");
                return Err(RunError::Usage(why));
            }
            (Command::Quit, _) => self.has_quit = true,
            (Command::ListTables, _) => return self.launch(Task::List, ""),
            (Command::Disconnect, _) => self.scope.server = None,
            (Command::Shutdown, Some(server)) => {
                server.shut_down()?;
                self.tell("shut down", &server.url);
                self.scope.server = None;
            }
            (Command::Shutdown, None) => {
                let why = "there is no server to shut down; use `connect` first";
                return Err(RunError::Usage(why.into()));
            }
        }
        Ok(Status::Done)
    }

    fn sql(&mut self, sql: &str) -> Result<Status, RunError> {
        let shown = statement::after("show", sql).map(str::to_lowercase);
        if matches!(shown.as_deref(), Some("tables" | "streams")) {
            return self.launch(Task::List, "");
        }
        if self.scope.server.is_some() {
            return self.launch(Task::Run, sql);
        }
        let statements = match weir_frontend::parse(sql) {
            Ok(statements) => statements,
            Err(fault) => {
                diagnostic::print(&fault, sql, None);
                return Ok(Status::Usage);
            }
        };
        // There can be several, since `CREATE WINDOW` needs no `;`.
        let mut status = Status::Done;
        for statement in &statements {
            let text = &sql[statement.span.range()];
            status = match Declaration::of(statement, sql) {
                Some(declaration) => self.declare(declaration, text)?,
                None => self.launch(Task::Run, text)?,
            };
            if !matches!(status, Status::Done) {
                break;
            }
        }
        Ok(status)
    }

    fn declare(&mut self, declaration: Declaration, text: &str) -> Result<Status, RunError> {
        if self.scope.declarations.drop_pump(&declaration) {
            return Ok(Status::Done);
        }
        let status = self.launch(Task::Check, text)?;
        if matches!(status, Status::Done) {
            self.scope.declarations.add(declaration);
        }
        Ok(status)
    }

    fn launch(&self, task: Task, statement: &str) -> Result<Status, RunError> {
        let server = self.scope.server.as_ref();
        self.launcher.run(&Job {
            task,
            server: server.map(|it| it.url.clone()).unwrap_or_default(),
            format: self.format.clone(),
            declarations: self.scope.declarations.before(statement),
            statement: statement.into(),
        })
    }

    /// A script that goes well prints nothing but its results.
    fn tell(&self, label: &str, news: &str) {
        if self.is_interactive {
            message::note(label, news);
        }
    }
}
