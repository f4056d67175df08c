//! Runs the `weir` program in a folder of its own.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use tempfile::TempDir;

pub const WEIR: &str = env!("CARGO_BIN_EXE_weir");

pub struct Folder(TempDir);

/// What a finished run left.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).expect("results are UTF-8"),
            stderr: String::from_utf8(output.stderr).expect("messages are UTF-8"),
        }
    }
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Starts a program here, with a pipe for each standard stream.
    pub fn start(&self, program: &str, arguments: &[&str]) -> Child {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.0);
        command.env("WEIR", WEIR).stdin(Stdio::piped());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().unwrap()
    }

    pub fn run(&self, program: &str, arguments: &[&str], stdin: &[u8]) -> Outcome {
        let mut child = self.start(program, arguments);
        let mut pipe = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // The program need not read it all.
            scope.spawn(move || drop(pipe.write_all(stdin)));
            child.wait_with_output().unwrap().into()
        })
    }

    /// Runs a shell script in which `weir` is the program, with `options` before its arguments.
    pub fn shell(&self, options: &str, script: &str, stdin: &[u8]) -> Outcome {
        let script = format!("weir() {{ \"$WEIR\" {options} \"$@\"; }}\n{script}");
        self.run("sh", &["-c", &script], stdin)
    }
}

/// Applies `check` to each case, on every core, and fails with all that it has to say.
pub fn check_all<T: Sync>(cases: &[T], check: impl Fn(&T) -> Option<String> + Sync) {
    assert!(!cases.is_empty(), "there is nothing to check");
    let faults: Vec<_> = in_parallel(cases, check).into_iter().flatten().collect();
    let count = faults.len();
    assert!(count == 0, "\n{}\n\n{count} failed", faults.join("\n\n"));
}

pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(cores).max(1));
        let work = &work;
        let start = |share| scope.spawn(move || Vec::from_iter(<[T]>::iter(share).map(work)));
        let threads: Vec<_> = shares.map(start).collect();
        let results = threads.into_iter().flat_map(|it| it.join().unwrap());
        results.collect()
    })
}

/// The files with this extension in a folder of the package, in order.
pub fn package_files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(folder);
    let entries = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let is_wanted = |path: &PathBuf| path.extension().is_some_and(|it| it == extension);
    let mut paths: Vec<_> = entries.filter(is_wanted).collect();
    paths.sort();
    paths
}

/// Starts a query on a pipe that has sent `records`, and stays open for as long as the child does.
pub fn start_on_pipe(folder: &Folder, arguments: &[&str], records: &str) -> Child {
    let mut child = folder.start(WEIR, arguments);
    let pipe = child.stdin.as_mut().unwrap();
    pipe.write_all(records.as_bytes()).unwrap();
    child
}

pub fn next_line(stream: impl Read) -> String {
    let mut line = String::new();
    let mut unbuffered = BufReader::with_capacity(1, stream);
    unbuffered.read_line(&mut line).unwrap();
    line
}
