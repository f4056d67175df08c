//! Text in which each record starts with a time, and runs on through any stack trace under it.

mod level;
mod stamp;

use memchr::memrchr;
use weir_ir::Guess;

pub use level::is_level;
pub use stamp::Lead;

use super::grammar::{Cells, Grammar};
use super::{Decoded, line, text};
use crate::time::MONTHS;

const NAMES: [&str; 4] = [text::COLUMN, "ts", "level", "message"];
const LINE: usize = 0;
const TS: usize = 1;
const LEVEL: usize = 2;
const MESSAGE: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct StampedText(pub Lead);

impl StampedText {
    /// Whether `line` has a time, a space and a level, as a table's row would not.
    pub fn is_surely_a_log(self, line: &str) -> bool {
        self.0.stamp(line.as_bytes()).is_some_and(|stamp| {
            let rest = &line[stamp.end..];
            stamp.level.is_some() || rest.starts_with(' ') && level::find(rest).is_some()
        })
    }

    pub fn starts_record(self, text: &[u8]) -> bool {
        self.0.stamp(text).is_some()
    }

    fn set_time(self, time: &str, cells: &mut Cells) {
        let is_bare = self.0 == Lead::Glog && time.as_bytes()[4] == b' ';
        let month = time
            .get(..2)
            .filter(|_| is_bare)
            .and_then(|it| it.parse::<usize>().ok());
        match month.and_then(|month| MONTHS.get(month.checked_sub(1)?)) {
            Some(month) => cells.make(TS, [&month[..3], " ", &time[2..]]),
            None => cells.set(TS, time),
        }
    }
}

impl Grammar for StampedText {
    const NAME: &'static str = "text";
    const HOLDS_LAST_RECORD: bool = true;

    fn names(&self) -> Vec<&str> {
        NAMES.into()
    }

    fn known_guess(&self, column: usize) -> Option<Guess> {
        let is_instant = column == TS && self.0 != Lead::Clock;
        Some(if is_instant {
            Guess::Timestamp
        } else {
            Guess::Text
        })
    }

    fn frame(&self, bytes: &[u8]) -> usize {
        let whole = line::frame(bytes);
        let mut start = whole;
        while start > 0 {
            start = memrchr(b'\n', &bytes[..start - 1]).map_or(0, |at| at + 1);
            if self.starts_record(&bytes[start..whole]) {
                return start;
            }
        }
        whole
    }

    fn cut(&mut self, text: &str, cells: &mut Cells) -> (usize, Decoded) {
        let (first, mut len) = line::first(text);
        let Some(stamp) = self.0.stamp(first.as_bytes()) else {
            // With no record above it to join, a line is one by itself.
            cells.set(LINE, first);
            cells.set(MESSAGE, first);
            return (
                len,
                if line::is_blank(first) {
                    Decoded::Blank
                } else {
                    Decoded::Row
                },
            );
        };
        let mut end = first.len();
        while len < text.len() && !self.starts_record(&text.as_bytes()[len..]) {
            let (next, next_len) = line::first(&text[len..]);
            if !line::is_blank(next) {
                end = len + next.len();
            }
            len += next_len;
        }
        self.set_time(&first[stamp.time], cells);
        let rest = &first[stamp.end..];
        let (level, rest) = match stamp.level {
            Some(level) => (Some(&first[level]), rest),
            None => level::find(rest).map_or((None, rest), |(level, rest)| (Some(level), rest)),
        };
        level.inspect(|level| cells.set(LEVEL, level));
        let message = first.len() - level::without_punctuation(rest).len();
        for (column, part) in [(LINE, &text[..end]), (MESSAGE, &text[message..end])] {
            match end > first.len() && part.contains('\r') {
                true => cells.make(column, [part.replace("\r\n", "\n").as_str()]),
                false => cells.set(column, part),
            }
        }
        (len, Decoded::Row)
    }
}
