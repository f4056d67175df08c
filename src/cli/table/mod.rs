//! Results for people to read.
//!
//! Columns can be sized only for the rows that have come, so rows are held, but never many and
//! never for long. [`draw`] lays them out. While its input lasts, a result that moves is kept at
//! the foot of the screen: by its [`changes`], or else from [`previews`].

mod changes;
mod draw;
mod line;
mod previews;
mod printer;

use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use super::arguments::RunArguments;
use super::destination::Stream;
use super::screen;
use crate::run::Preview;
use crate::{Consumers, Output, Query, RunError, Sink, Stopper};
use printer::Printer;

/// Rows are printed within this, and a live table is redrawn no more often.
const LONGEST_HOLD: Duration = Duration::from_millis(100);
/// A pipe that ends within this prints just what a file does.
const GRACE: Duration = Duration::from_millis(400);
/// A live table rests at least this many times as long as it took to draw.
const REST: u32 = 10;

/// How much a table makes of a terminal.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// Only rows, each printed once.
    Plain,
    /// With bars.
    Still,
    /// Also redrawn in place, unless the input soon ends.
    Piped,
    /// Also redrawn in place.
    Followed,
}

impl Manner {
    /// That of the table of one of `query`'s outputs, which is written to `stream`.
    pub fn of(query: &Query, index: usize, stream: &Stream, arguments: &RunArguments) -> Self {
        // Rows that an earlier run has given would be missing from a live table.
        let may_redraw = index == 0 && arguments.state.is_none();
        match query.input_bytes() {
            _ if arguments.output_format.is_some() || !screen::can_redraw(&stream.file) => {
                Self::Plain
            }
            _ if may_redraw && arguments.follow => Self::Followed,
            None if may_redraw => Self::Piped,
            _ => Self::Still,
        }
    }
}

pub struct Table(Arc<Mutex<Printer>>);

impl Table {
    pub fn new(
        output: &Output,
        stream: Stream,
        stopper: Stopper,
        manner: Manner,
    ) -> Result<Self, RunError> {
        let (timer, nudges) = mpsc::sync_channel(1);
        let printer = Printer::new(output, stream, stopper, manner, timer)?;
        let grace = (printer.is_live() && manner == Manner::Piped).then_some(GRACE);
        let printer = Arc::new(Mutex::new(printer));
        let timed = printer.clone();
        let spawned = thread::Builder::new().spawn(move || print_in_time(&timed, &nudges, grace));
        spawned.map_err(RunError::io("starting a thread"))?;
        Ok(Self(printer))
    }

    pub fn sink(&self) -> Sink<'static> {
        let printer = self.0.clone();
        Sink::rows(move |row| lock(&printer).add(row))
    }

    pub fn is_live(&self) -> bool {
        lock(&self.0).is_live()
    }

    /// Asks for previews of `first`, if this table shows them.
    pub fn watch<'a>(&self, first: &Output, consumers: Consumers<'a>) -> Consumers<'a> {
        let printer = self.0.clone();
        let show = move |preview: Option<Preview<'_>>| lock(&printer).preview(preview);
        match lock(&self.0).wants_previews() {
            true => consumers.on_preview(first.clone(), show),
            false => consumers,
        }
    }

    /// Prints what is held. A complete result with no rows still shows its header.
    pub fn finish(self, is_complete: bool) -> Result<(), RunError> {
        lock(&self.0).finish(is_complete)
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        lock(&self.0).close();
    }
}

/// Sleeps until it is nudged, and ends once the printer is closed.
fn print_in_time(printer: &Mutex<Printer>, nudges: &Receiver<()>, grace: Option<Duration>) {
    let mut pause = grace.unwrap_or(LONGEST_HOLD);
    for () in nudges {
        thread::sleep(pause);
        let mut printer = lock(printer);
        let began = Instant::now();
        printer.refresh();
        let rest = printer.is_live().then(|| began.elapsed() * REST);
        pause = LONGEST_HOLD.max(rest.unwrap_or_default()).min(REST * GRACE);
    }
}

fn lock(printer: &Mutex<Printer>) -> MutexGuard<'_, Printer> {
    printer.lock().unwrap_or_else(|it| it.into_inner())
}
