//! Results for people to read.
//!
//! Columns can be sized only for the rows that have come, so rows are held, but never many and
//! never for long. [`draw`] lays them out.

mod draw;

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use super::destination::Stream;
use super::message;
use crate::{Column, Row, RunError, Sink, Stopper};
use draw::{Drawing, Line};

const MOST_HELD_ROWS: usize = 5_000;
const MOST_HELD_BYTES: usize = 4 << 20;
const LONGEST_HOLD: Duration = Duration::from_millis(100);

pub struct Table {
    printer: Arc<Mutex<Printer>>,
    /// Told when a first row is held. The timer ends once every sender has gone.
    timer: SyncSender<()>,
}

struct Printer {
    drawing: Drawing,
    stream: Stream,
    held: Vec<Line>,
    held_bytes: usize,
    /// Why nothing more is written. The run has been stopped.
    failure: Option<io::Error>,
    stopper: Stopper,
}

impl Table {
    pub fn new(columns: &[Column], stream: Stream, stopper: Stopper) -> Result<Self, RunError> {
        let width = terminal_size::terminal_size_of(&stream.file).map(|(it, _)| it.0.into());
        let names = columns.iter().map(|column| column.name.as_str());
        let printer = Arc::new(Mutex::new(Printer {
            drawing: Drawing::new(names, width, message::wants_color(&stream.file)),
            stream,
            held: Vec::new(),
            held_bytes: 0,
            failure: None,
            stopper,
        }));
        let ((timer, holds), timed) = (mpsc::sync_channel(1), printer.clone());
        let spawned = thread::Builder::new().spawn(move || print_in_time(&timed, &holds));
        spawned.map_err(RunError::io("starting a thread"))?;
        Ok(Self { printer, timer })
    }

    pub fn sink(&self) -> Sink<'static> {
        let (printer, timer) = (self.printer.clone(), self.timer.clone());
        Sink::rows(move |row| {
            let mut printer = lock(&printer);
            if printer.held.is_empty() {
                let _ = timer.try_send(());
            }
            printer.hold(row);
        })
    }

    /// Prints what is held. A complete result with no rows still shows its header.
    pub fn finish(self, is_complete: bool) -> Result<(), RunError> {
        let mut printer = lock(&self.printer);
        if is_complete || !printer.held.is_empty() {
            printer.print();
        }
        match printer.failure.take() {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(RunError::io(&printer.stream.name)(error))
            }
            _ => Ok(()),
        }
    }
}

fn print_in_time(printer: &Mutex<Printer>, holds: &Receiver<()>) {
    for () in holds {
        thread::sleep(LONGEST_HOLD);
        let mut printer = lock(printer);
        if !printer.held.is_empty() {
            printer.print();
        }
    }
}

fn lock(printer: &Mutex<Printer>) -> MutexGuard<'_, Printer> {
    printer.lock().unwrap_or_else(|it| it.into_inner())
}

impl Printer {
    fn hold(&mut self, row: Row<'_>) {
        let line = Line::new(row.values(), row.late_keys());
        self.held_bytes += line.size();
        self.held.push(line);
        if self.held.len() >= MOST_HELD_ROWS || self.held_bytes >= MOST_HELD_BYTES {
            self.print();
        }
    }

    fn print(&mut self) {
        let text = self.drawing.draw(&self.held);
        self.held.clear();
        self.held_bytes = 0;
        if self.failure.is_none()
            && let Err(error) = self.stream.file.write_all(text.as_bytes())
        {
            self.failure = Some(error);
            self.stopper.stop();
        }
    }
}
