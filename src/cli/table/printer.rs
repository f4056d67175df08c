//! Decides which rows are printed for good, and which are shown at the foot of the screen.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::SyncSender;

use super::Manner;
use super::changes::Changes;
use super::draw::{Drawing, HEADER_LINES};
use super::line::Line;
use super::previews::Previews;
use crate::cli::destination::Stream;
use crate::cli::message;
use crate::cli::screen::{Screen, Size};
use crate::run::Preview;
use crate::{Motion, Output, Row, RunError, Stopper};

const MOST_HELD_ROWS: usize = 5_000;
const MOST_HELD_BYTES: usize = 4 << 20;
/// The caption, and the line that the foot must leave free.
const LINES_BELOW: usize = 2;

pub struct Printer {
    outlet: Outlet,
    drawing: Drawing,
    motion: Motion,
    held: Vec<Line>,
    held_bytes: usize,
    live: Option<Live>,
    /// Has [`Self::refresh`] called soon. `None` once the printer is closed.
    timer: Option<SyncSender<()>>,
    is_nudged: bool,
}

enum Live {
    /// Until this has its turn, the changes themselves are held too, in case the input ends.
    Changes {
        table: Changes,
        drawing: Drawing,
        has_turn: bool,
    },
    Previews(Previews),
}

struct Outlet {
    stream: Stream,
    is_terminal: bool,
    /// Why nothing more is written. The run has been stopped.
    failure: Option<io::Error>,
    stopper: Stopper,
}

impl Printer {
    pub fn new(
        output: &Output,
        stream: Stream,
        stopper: Stopper,
        manner: Manner,
        timer: SyncSender<()>,
    ) -> Result<Self, RunError> {
        let motion = output.motion();
        let drawing = |skipped: usize, has_bars: bool| {
            let names = output.columns()[skipped..].iter().map(|it| &*it.name);
            let measure = output.behavior.measure.filter(|_| has_bars);
            let measure = measure.and_then(|column| column.checked_sub(skipped));
            Drawing::new(names, measure, message::wants_color(&stream.file))
        };
        let live = match motion {
            _ if matches!(manner, Manner::Plain | Manner::Still) => None,
            Motion::Appends => None,
            Motion::Windows | Motion::Final => Some(Live::Previews(Previews::new(motion))),
            Motion::Changes => Some(Live::Changes {
                table: Changes::new(output),
                drawing: drawing(Changes::LEADING_COLUMNS, true),
                has_turn: manner == Manner::Followed,
            }),
        };
        if live.is_some() {
            let terminal = stream.file.try_clone();
            let (terminal, timer) = (terminal.map_err(RunError::io(&stream.name))?, timer.clone());
            _ = timer.try_send(());
            Screen::lock().open(terminal, move || _ = timer.try_send(()));
        }
        Ok(Self {
            drawing: drawing(0, manner != Manner::Plain && motion != Motion::Changes),
            outlet: Outlet {
                is_terminal: stream.file.is_terminal(),
                stream,
                failure: None,
                stopper,
            },
            motion,
            held: Vec::new(),
            held_bytes: 0,
            live,
            timer: Some(timer),
            is_nudged: false,
        })
    }

    pub fn is_live(&self) -> bool {
        self.live.is_some()
    }

    pub fn wants_previews(&self) -> bool {
        matches!(self.live, Some(Live::Previews(_)))
    }

    pub fn add(&mut self, row: Row<'_>) {
        self.nudge();
        match &mut self.live {
            Some(Live::Changes {
                table, has_turn, ..
            }) => {
                table.apply(row);
                if *has_turn {
                    return;
                }
            }
            Some(Live::Previews(previews)) if self.motion == Motion::Windows => {
                if previews.add_closed(row) >= MOST_HELD_ROWS {
                    self.refresh();
                }
                return;
            }
            Some(Live::Previews(_)) => self.end_live(),
            None => {}
        }
        let line = Line::of_row(row, self.motion);
        self.held_bytes += line.size();
        self.held.push(line);
        if self.held.len() >= MOST_HELD_ROWS || self.held_bytes >= MOST_HELD_BYTES {
            self.refresh();
        }
    }

    pub fn preview(&mut self, preview: Option<Preview<'_>>) {
        if let Some(Live::Previews(previews)) = &mut self.live {
            previews.replace(preview);
            self.nudge();
        }
    }

    fn nudge(&mut self) {
        if !std::mem::replace(&mut self.is_nudged, true) {
            self.timer.iter().for_each(|timer| _ = timer.try_send(()));
        }
    }

    /// Brings the screen up to date.
    pub fn refresh(&mut self) {
        let held = std::mem::take(&mut self.held);
        (self.held_bytes, self.is_nudged) = (0, false);
        let Some(live) = &mut self.live else {
            if !held.is_empty() {
                self.outlet.print(&mut self.drawing, &held);
            }
            return;
        };
        let size = Size::of(&self.outlet.stream.file).unwrap_or_default();
        let room = size
            .height
            .saturating_sub(HEADER_LINES + LINES_BELOW)
            .max(1);
        let foot = match live {
            Live::Changes {
                table,
                drawing,
                has_turn,
            } => {
                *has_turn = true;
                let lines = table.first(room);
                let caption = share(lines.len(), table.len());
                foot(drawing, size, lines.iter(), caption)
            }
            Live::Previews(previews) => {
                let view = previews.view(room);
                if !view.retired.is_empty() {
                    Screen::lock().erase();
                    self.drawing.expect(view.lines.iter().copied());
                    self.outlet.print(&mut self.drawing, &view.retired);
                }
                let lines = view.lines.iter().copied();
                foot(&mut self.drawing, size, lines, view.caption)
            }
        };
        Screen::lock().show(&foot);
    }

    pub fn finish(&mut self, is_complete: bool) -> Result<(), RunError> {
        let mut live = self.live.take();
        live.iter().for_each(|_| Screen::lock().close());
        if let Some(Live::Changes {
            table,
            drawing,
            has_turn: true,
        }) = &mut live
        {
            self.outlet.print(drawing, &table.first(table.len()));
        } else {
            let mut held = std::mem::take(&mut self.held);
            if let Some(Live::Previews(previews)) = live {
                held = previews.into_closed();
            }
            if is_complete || !held.is_empty() {
                self.outlet.print(&mut self.drawing, &held);
            }
        }
        match self.outlet.failure.take() {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(RunError::io(&self.outlet.stream.name)(error))
            }
            _ => Ok(()),
        }
    }

    pub fn close(&mut self) {
        self.end_live();
        self.timer = None;
    }

    fn end_live(&mut self) {
        if self.live.take().is_some() {
            Screen::lock().close();
        }
    }
}

/// `3 rows`, or `3 of 10 rows`.
pub fn share(shown: usize, all: usize) -> String {
    let rows = message::count(all as u64, "row");
    match shown < all {
        true => format!("{shown} of {rows}"),
        false => rows,
    }
}

fn foot<'a>(
    drawing: &mut Drawing,
    size: Size,
    lines: impl Iterator<Item = &'a Line> + Clone,
    mut caption: String,
) -> Vec<String> {
    drawing.resize(Some(size.width));
    let mut sketch = drawing.sketch(lines);
    if sketch.hidden_columns > 0 {
        let columns = message::count(sketch.hidden_columns as u64, "column");
        caption += &format!(" · no room for {columns}");
    }
    let caption = drawing.caption(&format!("live · {caption} · Ctrl-C stops"));
    sketch.lines.push(caption);
    sketch.lines.truncate(size.height - 1);
    sketch.lines
}

impl Outlet {
    fn print(&mut self, drawing: &mut Drawing, lines: &[Line]) {
        if self.failure.is_some() {
            return;
        }
        let file = &mut self.stream.file;
        if let Some(size) = Size::of(&*file) {
            drawing.resize(Some(size.width));
        }
        let text = drawing.draw(lines);
        let mut write = || file.write_all(text.as_bytes());
        let written = match self.is_terminal {
            true => Screen::lock().above(write),
            false => write(),
        };
        self.failure = written.err();
        self.failure.iter().for_each(|_| self.stopper.stop());
    }
}
