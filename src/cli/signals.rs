//! Ctrl-C and SIGTERM end the input. A second one ends the process.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::screen::Screen;
use crate::Stopper;

/// `timeout` and its like signal a process and then its group, which counts as once.
const ECHO: Duration = Duration::from_millis(100);

/// How long a signal waits for the run to start. Sampling a silent pipe would never end.
const START_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Interrupts {
    pub stopper: Stopper,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    is_running: bool,
    is_interrupted: bool,
    temporary_files: Vec<PathBuf>,
}

impl Interrupts {
    pub fn watch() -> io::Result<Self> {
        let interrupts = Self {
            stopper: Stopper::new()?,
            state: Arc::default(),
        };
        let (signals, watcher) = (Signals::new([SIGINT, SIGTERM])?, interrupts.clone());
        thread::Builder::new().spawn(move || watcher.answer(signals))?;
        Ok(interrupts)
    }

    /// From now on, the stopper is heeded.
    pub fn start_run(&self) {
        self.state().is_running = true;
    }

    pub fn has_come(&self) -> bool {
        self.state().is_interrupted
    }

    pub fn remove_if_killed(&self, path: &Path) {
        self.state().temporary_files.push(path.into());
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|it| it.into_inner())
    }

    fn answer(&self, mut signals: Signals) {
        let mut signals = signals.forever();
        let Some(first) = signals.next() else { return };
        let stopped = Instant::now();
        self.state().is_interrupted = true;
        self.stopper.stop();
        if !self.state().is_running {
            thread::sleep(START_PATIENCE);
        }
        if !self.state().is_running {
            self.die(first);
        }
        if let Some(second) = signals.find(|_| stopped.elapsed() > ECHO) {
            self.die(second);
        }
    }

    fn die(&self, signal: i32) {
        let state = self.state();
        for path in &state.temporary_files {
            let _ = std::fs::remove_file(path);
        }
        Screen::abandon();
        let _ = emulate_default_handler(signal);
    }
}
