//! A child process that answers each line with a line, and that cannot outlive the run.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use rustix::io::ioctl_fionbio;

use super::Outcome;
use crate::source::wait_readable;

/// The most that is held of the answers to one batch.
const MOST_ANSWERED: usize = 1 << 30;

/// How long a process whose input has been closed gets to tidy up, if nothing more is wanted of it.
const GRACE: Duration = Duration::from_millis(200);

/// Waking a reader for each line costs a process that flushes each more than its own work does. So
/// when answers come fewer than `TRICKLE` at a time, and many are still owed, they are left to gather.
const TRICKLE: usize = 16;
const WORTH_A_NAP: usize = 256;
const NAP: Duration = Duration::from_micros(500);

pub struct Process {
    child: Child,
    _warden: Warden,
    input: Option<PipeWriter>,
    /// With the other end held open, writing to a process that has died raises no `SIGPIPE`.
    _input_reader: PipeReader,
    output: PipeReader,
    timeout: Duration,
}

/// A shell that leads the child's process group, and kills all of it when its own input closes.
/// That happens however this process ends, even by `SIGKILL`.
struct Warden(Child);

impl Warden {
    fn start() -> io::Result<Self> {
        let mut command = shell("read -r line; kill -s KILL 0");
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command.process_group(0).spawn().map(Self)
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        // Waiting closes its input first.
        _ = self.0.wait();
    }
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

impl Process {
    pub fn start(command: &str, timeout: Duration) -> io::Result<Self> {
        let warden = Warden::start()?;
        let ((input_reader, input), (output, output_writer)) = (io::pipe()?, io::pipe()?);
        ioctl_fionbio(&input, true)?;
        ioctl_fionbio(&output, true)?;
        let child = shell(command)
            // Python would otherwise hold back what it prints to a pipe.
            .env("PYTHONUNBUFFERED", "1")
            .stdin(input_reader.try_clone()?)
            .stdout(output_writer)
            .process_group(warden.0.id() as i32)
            .spawn()?;
        Ok(Self {
            child,
            _warden: warden,
            input: Some(input),
            _input_reader: input_reader,
            output,
            timeout,
        })
    }

    /// Sends `lines` lines, and appends as many to `answers`. It reads while it writes, so neither
    /// side waits on a full pipe.
    pub fn exchange(&mut self, mut request: &[u8], lines: usize, answers: &mut Vec<u8>) -> Outcome {
        let (mut answered, mut since) = (0, Instant::now());
        while answered < lines || !request.is_empty() {
            let before = (answered, request.len());
            self.send(&mut request)?;
            self.wait(!request.is_empty(), since)?;
            let (new, has_ended) = self.receive(answers)?;
            answered += new;
            if answered > lines || (answered == lines && !answers.ends_with(b"\n")) {
                return Err(TOO_MANY.into());
            }
            if has_ended && (answered < lines || !request.is_empty()) {
                return Err(match self.status(GRACE) {
                    Some(status) => format!("its process ended before it had answered ({status})"),
                    None => "its process closed its output before it had answered".into(),
                });
            }
            if (answered, request.len()) != before {
                since = Instant::now();
            }
            if (1..TRICKLE).contains(&new) && lines - answered >= WORTH_A_NAP {
                std::thread::sleep(NAP);
            }
        }
        Ok(())
    }

    /// Closes the input, appends the rest of the output to `answers`, and sees that all ends well.
    pub fn finish(&mut self, answers: &mut Vec<u8>) -> Outcome {
        self.input = None;
        let mut since = Instant::now();
        loop {
            self.wait(false, since)?;
            match self.receive(answers)? {
                (_, true) => break,
                (0, _) => {}
                _ => since = Instant::now(),
            }
        }
        match self.status(self.timeout) {
            Some(status) if !status.success() => Err(format!("its process ended badly ({status})")),
            _ => Ok(()),
        }
    }

    fn send(&mut self, request: &mut &[u8]) -> Outcome {
        match self.input.as_ref().map(|mut input| input.write(request)) {
            Some(Ok(sent)) => *request = &request[sent..],
            Some(Err(error)) if error.kind() != io::ErrorKind::WouldBlock => {
                return Err(error.to_string());
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns how many lines were completed, and whether the output has ended.
    fn receive(&mut self, answers: &mut Vec<u8>) -> Outcome<(usize, bool)> {
        const AT_ONCE: usize = 1 << 20;
        let start = answers.len();
        let has_ended = match (&self.output).take(AT_ONCE as u64).read_to_end(answers) {
            Ok(count) => count < AT_ONCE,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => false,
            Err(error) => return Err(error.to_string()),
        };
        if answers.len() > MOST_ANSWERED {
            return Err("its process answered one batch of rows with more than 1 GiB".into());
        }
        // The last line need not be ended.
        if has_ended && answers.last().is_some_and(|&last| last != b'\n') {
            answers.push(b'\n');
        }
        Ok((
            memchr::memchr_iter(b'\n', &answers[start..]).count(),
            has_ended,
        ))
    }

    /// Waits until a pipe is ready, and fails if nothing has been achieved `since` too long ago.
    fn wait(&self, writes: bool, since: Instant) -> Outcome {
        let Some(left) = self.timeout.checked_sub(since.elapsed()) else {
            let advice = match self.input {
                Some(_) => "it must answer each line, and flush its output",
                None => "it must exit when its input ends",
            };
            let timeout = self.timeout;
            return Err(format!(
                "its process stalled for {timeout:?}; {advice}, or be given a longer `timeout`"
            ));
        };
        let input = self.input.iter().filter(|_| writes);
        let mut pipes = vec![PollFd::new(&self.output, PollFlags::IN)];
        pipes.extend(input.map(|input| PollFd::new(input, PollFlags::OUT)));
        wait_readable(&mut pipes, Some(left))
            .map(drop)
            .map_err(|error| error.to_string())
    }

    /// How the process ended, if it does so within `patience`.
    fn status(&mut self, patience: Duration) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(None) if start.elapsed() < patience => {
                    std::thread::sleep(Duration::from_millis(1))
                }
                status => return status.ok().flatten(),
            }
        }
    }
}

pub const TOO_MANY: &str =
    "its process wrote more lines than it was sent; it can log to standard error";

impl Drop for Process {
    fn drop(&mut self) {
        self.input = None;
        if self.status(GRACE).is_none() {
            _ = self.child.kill();
            _ = self.child.wait();
        }
    }
}
