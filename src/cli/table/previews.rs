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
    /// In order of their ends. They stay where they can be corrected until they are retired.
    closed: VecDeque<Entry>,
    /// The first rows of a final table, or the last of the open windows.
    open: VecDeque<Entry>,
    /// How many there are in all. `None` if the run can give no preview.
    open_count: Option<usize>,
}

struct Entry {
    end: Option<i64>,
    key: Option<String>,
    line: Line,
}

impl Entry {
    fn new(row: Row<'_>, line: Line) -> Self {
        let (end, key) = (row.window_end(), row.key());
        Self { end, key, line }
    }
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
        self.open_count = preview.as_ref().map(Preview::len);
        // With no preview, a final table is better out of date than empty. Old open windows would
        // stay beside themselves once they had closed.
        if preview.is_some() || self.motion != Motion::Final {
            self.open.clear();
        }
        let Some(preview) = preview else { return };
        let (first, standing) = match self.motion {
            Motion::Final => (0, Standing::Settled),
            _ => (preview.len().saturating_sub(MOST_PREVIEWED), Standing::Open),
        };
        preview.visit(first..first + MOST_PREVIEWED, |row| {
            let line = Line::new(row.values()).standing(standing);
            self.open.push_back(Entry::new(row, line));
        });
    }

    /// Returns how many closed rows are held.
    pub fn add_closed(&mut self, row: Row<'_>) -> usize {
        let mut new = Entry::new(row, Line::of_row(row, self.motion));
        let first = self.closed.partition_point(|it| it.end < new.end);
        let after = self.closed.partition_point(|it| it.end <= new.end);
        if row.change() == Change::Update {
            let mut peers = self.closed.range_mut(first..after);
            if let Some(old) = peers.find(|it| new.key.is_some() && it.key == new.key) {
                new.line.standing = old.line.standing;
                *old = new;
                return self.closed.len();
            }
        } else if let Some(count @ 1..) = &mut self.open_count {
            // Windows close in order, so if the last preview had this row, it was the first.
            if *count > self.open.len() || self.open.pop_front_if(|it| it.key == new.key).is_some()
            {
                *count -= 1;
            }
        }
        self.closed.insert(after, new);
        self.closed.len()
    }

    /// Fills at most `room` lines. If there are too many rows, the open ones get half.
    pub fn view(&mut self, room: usize) -> View<'_> {
        let open_room = room.saturating_sub(self.closed.len()).max(room.div_ceil(2));
        let shown = self.open.len().min(open_room);
        let excess = self.closed.len().saturating_sub(room - shown);
        let retired = self.closed.drain(..excess).map(|it| it.line).collect();
        let (skipped, state) = match self.motion {
            Motion::Final => (0, "so far"),
            _ => (self.open.len() - shown, "in open windows"),
        };
        let open = self.open.iter().skip(skipped).take(shown);
        View {
            retired,
            lines: self.closed.iter().chain(open).map(|it| &it.line).collect(),
            caption: match self.open_count {
                Some(count) => format!("{} {state}", share(shown, count)),
                None if shown > 0 => "out of date, since there is too much to copy".into(),
                None => format!("the rows {state} cannot be shown"),
            },
        }
    }

    pub fn into_closed(self) -> Vec<Line> {
        self.closed.into_iter().map(|it| it.line).collect()
    }
}
