//! Starts the process that does a job, and decides whom each signal is for.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGINT, SIGPIPE, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::job::Job;
use crate::RunError;
use crate::cli::execute::Status;
use crate::cli::message;

pub struct Launcher {
    program: PathBuf,
    is_interactive: bool,
    is_interrupted: Arc<AtomicBool>,
    watch: Arc<Mutex<Watch>>,
}

#[derive(Default)]
struct Watch {
    job: Option<Pid>,
    is_told_to_end: bool,
}

impl Launcher {
    pub fn new(is_interactive: bool) -> io::Result<Self> {
        let launcher = Self {
            program: env::current_exe()?,
            is_interactive,
            is_interrupted: Arc::default(),
            watch: Arc::default(),
        };
        // A terminal sends Ctrl-C to the job too, so then the shell only has to outlive it.
        signal_hook::flag::register(SIGINT, launcher.is_interrupted.clone())?;
        let fatal = [Some(SIGTERM), (!is_interactive).then_some(SIGINT)];
        let (signals, watch) = (
            Signals::new(fatal.iter().flatten())?,
            launcher.watch.clone(),
        );
        thread::Builder::new().spawn(move || pass_on(signals, &watch))?;
        Ok(launcher)
    }

    /// Whether Ctrl-C has come since this was last asked.
    pub fn take_interrupt(&self) -> bool {
        self.is_interrupted.swap(false, SeqCst)
    }

    pub fn is_told_to_end(&self) -> bool {
        lock(&self.watch).is_told_to_end
    }

    /// If the job fails, the reason has been printed.
    pub fn run(&self, job: &Job) -> Result<Status, RunError> {
        let ending = (self.start_and_wait(job)).map_err(RunError::io("running a statement"))?;
        Ok(match (ending.code(), ending.signal()) {
            (Some(0), _) => Status::Done,
            (Some(code), _) if code == Status::Usage as i32 => Status::Usage,
            (Some(code), _) if code == Status::DoneWithRejects as i32 => Status::DoneWithRejects,
            (Some(_), _) | (_, Some(SIGPIPE)) => Status::Failed,
            (_, Some(SIGINT | SIGTERM)) => {
                // The terminal has echoed `^C`, and the query may have left a line unfinished.
                message::write(if self.is_interactive { "\x1b[0m\n" } else { "" });
                message::warning("the statement was abandoned");
                Status::Failed
            }
            _ => {
                message::error(format!("the statement was ended by {ending}"));
                Status::Failed
            }
        })
    }

    fn start_and_wait(&self, job: &Job) -> io::Result<ExitStatus> {
        let mut command = Command::new(&self.program);
        command
            .args(["shell", "--job"])
            .args(env::args_os().skip(2));
        let mut watch = lock(&self.watch);
        let mut child = command.stdin(Stdio::piped()).spawn()?;
        watch.job = Some(Pid::from_child(&child));
        drop(watch);
        if let Some(mut pipe) = child.stdin.take() {
            // A job that has died without reading says so by its status.
            _ = pipe.write_all(job.to_string().as_bytes());
        }
        let ending = child.wait();
        lock(&self.watch).job = None;
        ending
    }
}

/// A signal that is to end the shell lets a job give its results first.
fn pass_on(mut signals: Signals, watch: &Mutex<Watch>) {
    for signal in signals.forever() {
        let mut watch = lock(watch);
        watch.is_told_to_end = true;
        match watch.job.zip(Signal::from_named_raw(signal)) {
            Some((job, signal)) => _ = kill_process(job, signal),
            None => _ = emulate_default_handler(signal),
        }
    }
}

fn lock(watch: &Mutex<Watch>) -> MutexGuard<'_, Watch> {
    watch.lock().unwrap_or_else(|it| it.into_inner())
}
