//! Tells someone who is waiting why: with a bar while files are read, or a hint about a quiet pipe.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use weir_runtime::source::Gauge;

use super::arguments::RunArguments;
use super::bar::bar;
use super::message::{self, bytes};
use super::screen::{self, Screen, Size};
use crate::{Motion, Query};

/// A run that is over within this shows no bar.
const PATIENCE: Duration = Duration::from_millis(500);
const PERIOD: Duration = Duration::from_millis(100);
/// A pipe that says nothing for so long may be one that never ends.
const QUIET: Duration = Duration::from_secs(3);
const NARROWEST_BAR: usize = 10;
const WIDEST_BAR: usize = 30;
/// The most that the figures beside the bar take, so that it keeps its width.
const FIGURES: usize = 52;

const HINT: &str = "this result is printed when the input ends; \
    add EMIT CHANGES to get each change as it happens";

/// A thread that lasts until this is dropped.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    /// `is_live` says that a live table has the screen.
    pub fn start(query: &mut Query, arguments: &RunArguments, is_live: bool) -> Self {
        let waits = query
            .outputs()
            .iter()
            .all(|it| it.motion() == Motion::Final);
        match query.input_bytes() {
            _ if arguments.follow || arguments.state.is_some() || is_live => Self(None),
            Some(total @ 1..) if screen::can_redraw(&io::stderr()) && !is_output_piped() => {
                let gauge = query.gauge();
                Self::spawn(move |over| show_bar(&gauge, total, over))
            }
            None if waits => {
                let gauge = query.gauge();
                Self::spawn(move |over| hint_if_quiet(&gauge, over))
            }
            _ => Self(None),
        }
    }

    /// The run does as well without it.
    fn spawn(work: impl FnOnce(&Receiver<()>) + Send + 'static) -> Self {
        let (lasts, over) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || work(&over));
        Self(thread.ok().map(|thread| (lasts, thread)))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((lasts, thread)) = self.0.take() {
            drop(lasts);
            _ = thread.join();
        }
    }
}

/// Waits, and says whether the run is still going.
fn outlasts(over: &Receiver<()>, wait: Duration) -> bool {
    over.recv_timeout(wait) == Err(RecvTimeoutError::Timeout)
}

/// What reads the output may be writing to the same terminal, as `less` and `jq` do.
fn is_output_piped() -> bool {
    let output = io::stdout().as_fd().try_clone_to_owned().map(File::from);
    let kind = output.and_then(|it| it.metadata()).map(|it| it.file_type());
    kind.is_ok_and(|kind| kind.is_fifo() || kind.is_socket())
}

fn hint_if_quiet(gauge: &Gauge, over: &Receiver<()>) {
    let (mut bytes, mut since) = (gauge.bytes(), Instant::now());
    while outlasts(over, QUIET / 6) {
        if gauge.bytes() != bytes {
            (bytes, since) = (gauge.bytes(), Instant::now());
        } else if since.elapsed() >= QUIET {
            return message::note("hint", HINT);
        }
    }
}

fn show_bar(gauge: &Gauge, total: u64, over: &Receiver<()>) {
    let began = Instant::now();
    let (true, Ok(terminal)) = (
        outlasts(over, PATIENCE),
        io::stderr().as_fd().try_clone_to_owned(),
    ) else {
        return;
    };
    Screen::lock().open(terminal.into(), || {});
    loop {
        let width = Size::of(io::stderr()).unwrap_or_default().width;
        let line = describe(gauge.bytes(), total, began.elapsed().as_secs_f64(), width);
        Screen::lock().show(&[line]);
        if !outlasts(over, PERIOD) {
            return Screen::lock().close();
        }
    }
}

/// A narrow terminal loses the bar first, and then the figures from the right.
fn describe(read: u64, total: u64, seconds: f64, width: usize) -> String {
    let (read, total) = (read.min(total) as f64, total as f64);
    let mut parts = vec![format!("{:3}%", (100.0 * read / total) as u32)];
    let length = width.saturating_sub(FIGURES).min(WIDEST_BAR);
    if length >= NARROWEST_BAR {
        parts.push(format!("▕{:length$}▏", bar(read / total, length)));
    }
    parts.push(format!("{} of {}", bytes(read), bytes(total)));
    if read == total {
        parts.push("finishing".into());
    } else if read > 0.0 {
        parts.push(format!("{}/s", bytes(read / seconds)));
        parts.push(time_left(seconds * (total - read) / read));
    }
    while parts.join("  ").chars().count() > width {
        parts.pop();
    }
    parts.join("  ")
}

fn time_left(seconds: f64) -> String {
    match seconds.ceil() as u64 {
        seconds @ ..100 => format!("{seconds} s left"),
        seconds @ ..6000 => format!("{} min left", seconds.div_ceil(60)),
        seconds => format!("{} h left", seconds.div_ceil(3600)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn fits_the_figures_to_the_width() {
        const GB: u64 = 1_000_000_000;
        for (read, width, expected) in [
            (
                GB,
                62,
                " 25%  ▕██▌       ▏  1.0 GB of 4.0 GB  500 MB/s  6 s left",
            ),
            (
                GB / 100,
                60,
                "  0%  10.0 MB of 4.0 GB  5.0 MB/s  14 min left",
            ),
            (GB, 30, " 25%  1.0 GB of 4.0 GB"),
            (0, 60, "  0%  0.0 KB of 4.0 GB"),
            (5 * GB, 60, "100%  4.0 GB of 4.0 GB  finishing"),
            (GB, 3, ""),
        ] {
            assert_eq!(super::describe(read, 4 * GB, 2.0, width), expected);
        }
    }
}
