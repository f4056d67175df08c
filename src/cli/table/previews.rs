//! The rows that would come if the input ended now, under those of the windows that have closed.

use std::collections::VecDeque;

use super::line::{Line, Standing};
use super::printer::share;
use crate::run::Preview;
use crate::{Change, Motion, Row};

/// No terminal shows more.
const MOST_PREVIEWED: usize = 300;

pub struct Previews {
    motion: Motion,
    /// With their keys. They stay on the screen, where they can be corrected, until they are retired.
    closed: VecDeque<(Option<String>, Line)>,
    /// The first rows of a final table, or the last of the open windows.
    open: VecDeque<Line>,
    /// How many there are in all. `None` if the run can give no preview.
    open_count: Option<usize>,
}

/// What to put on the screen.
pub struct View<'a> {
    /// Rows for which there is no more room, to be printed for good.
    pub retired: Vec<Line>,
    pub lines: Vec<&'a Line>,
    pub caption: String,
}

impl Previews {
    pub fn new(motion: Motion) -> Self {
        Self {
            motion,
            closed: VecDeque::new(),
            open: VecDeque::new(),
            open_count: Some(0),
        }
    }

    pub fn replace(&mut self, preview: Option<Preview<'_>>) {
        self.open.clear();
        self.open_count = preview.as_ref().map(Preview::len);
        let Some(preview) = preview else { return };
        let (first, standing) = match self.motion {
            Motion::Final => (0, Standing::Settled),
            _ => (preview.len().saturating_sub(MOST_PREVIEWED), Standing::Open),
        };
        preview.visit(first..first + MOST_PREVIEWED, |row| {
            self.open
                .push_back(Line::new(row.values()).standing(standing));
        });
    }

    /// Returns how many closed rows are held.
    pub fn add_closed(&mut self, row: Row<'_>) -> usize {
        let (key, line) = (row.key(), Line::of_row(row, self.motion));
        if row.change() == Change::Update {
            let mut newest_first = self.closed.iter_mut().rev().take(MOST_PREVIEWED);
            if let Some((_, old)) = newest_first.find(|it| key.is_some() && it.0 == key) {
                *old = line.standing(old.standing);
                return self.closed.len();
            }
        } else if let Some(count) = &mut self.open_count {
            // Windows close in order, so until the next preview this was its first row.
            *count = count.saturating_sub(1);
            self.open.drain(..self.open.len().saturating_sub(*count));
        }
        self.closed.push_back((key, line));
        self.closed.len()
    }

    /// Fills at most `room` lines. If there are too many rows, the open ones get half.
    pub fn view(&mut self, room: usize) -> View<'_> {
        let open_room = room.saturating_sub(self.closed.len()).max(room.div_ceil(2));
        let shown = self.open.len().min(open_room);
        let excess = self.closed.len().saturating_sub(room - shown);
        let retired = self.closed.drain(..excess).map(|it| it.1).collect();
        let (skipped, state) = match self.motion {
            Motion::Final => (0, "so far"),
            _ => (self.open.len() - shown, "in open windows"),
        };
        let open = self.open.iter().skip(skipped).take(shown);
        View {
            retired,
            lines: self.closed.iter().map(|it| &it.1).chain(open).collect(),
            caption: match self.open_count {
                Some(count) => format!("{} {state}", share(shown, count)),
                None => format!("the rows {state} cannot be shown"),
            },
        }
    }

    pub fn into_closed(self) -> Vec<Line> {
        self.closed.into_iter().map(|it| it.1).collect()
    }
}
