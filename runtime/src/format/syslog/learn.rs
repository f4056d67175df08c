//! The layout of syslog messages. Spaces and `[` are marks, so a tag with no `[pid]` is matched
//! against those that the sample had.

use weir_ir::layout::{Layout, Marks, Piece, Slot, Text, Until};
use weir_ir::{Kind, Reading};

use super::{APP, FACILITY, HOST, MESSAGE, PID, SEVERITY, Syslog, TS, priority};
use crate::format::grammar::Examples;
use crate::format::line;
use crate::format::pieces::{Pieces, choice, literal, rest_of_line};
use crate::format::tally::Tally;
use crate::format::untyped::{self, DIGITS};
use crate::time::MONTHS;

pub fn learn(syslog: Syslog, examples: &Examples) -> Option<Layout> {
    let infers = |column: usize| {
        let reading = examples.targets[column].map(|it| it.reading);
        matches!(reading, Some(Reading::Inferred | Reading::Exact))
    };
    if [TS, HOST, APP, MESSAGE].into_iter().any(infers) {
        return None;
    }
    let learner = Learner { syslog, examples };
    let first = examples.records[0];
    let line = match priority(first) {
        (None, _) => learner.rfc3164(),
        // No piece can take a priority apart.
        _ if learner.slot(FACILITY).or(learner.slot(SEVERITY)).is_some() => return None,
        (_, rest) if rest.starts_with("1 ") => learner.priority().then(learner.rfc5424()),
        _ => learner.priority().then(learner.rfc3164()),
    };
    let marks = Marks {
        backslash: false,
        separators: Some(*b" ["),
    };
    line.into_layout(&examples.records, marks, b'.')
}

struct Learner<'a> {
    syslog: Syslog,
    examples: &'a Examples<'a>,
}

fn any_word() -> Text {
    Text::plain(None, Until::Separator)
}

/// One of the commonest of `texts`.
fn one_of<'a>(texts: impl Iterator<Item = &'a str>, piece: impl Fn(&str) -> Pieces) -> Pieces {
    let tally: Tally<_> = texts.filter(|it| !it.contains('\r')).collect();
    choice(tally.ranked().into_iter().map(|it| piece(it).attempt()))
}

impl Learner<'_> {
    fn slot(&self, column: usize) -> Option<Slot> {
        self.examples.targets[column].map(|it| it.slot)
    }

    fn word(&self, column: usize) -> Pieces {
        let examples = self.examples.column(column).flatten();
        untyped::value(self.examples.targets[column], examples, any_word(), " ")
    }

    fn message(&self) -> Pieces {
        rest_of_line().span(self.slot(MESSAGE), Kind::Text)
    }

    fn priority(&self) -> Pieces {
        let prefixes = self.examples.records.iter().filter_map(|record| {
            let (priority, rest) = priority(record);
            priority.map(|_| &record[..record.len() - rest.len()])
        });
        one_of(prefixes, literal)
    }

    fn rfc5424(&self) -> Pieces {
        let header = [TS, HOST, APP, PID]
            .into_iter()
            .fold(literal("1 "), |line, column| {
                let (target, examples) =
                    (self.examples.targets[column], self.examples.column(column));
                line.then(untyped::value_or_dash(target, examples, any_word(), " "))
                    .literal(" ")
            });
        let header = header.then(any_word()).literal(" - ");
        header
            .then(literal(line::BOM).optional())
            .then(self.message())
    }

    fn rfc3164(&self) -> Pieces {
        let mut line = self.time().span(self.slot(TS), Kind::Text).literal(" ");
        if self.syslog.has_host {
            line = line.then(self.word(HOST)).literal(" ");
        }
        if [APP, PID, MESSAGE]
            .iter()
            .all(|&it| self.slot(it).is_none())
        {
            return line.then(rest_of_line());
        }
        let tags = self.examples.column(APP).zip(self.examples.column(PID));
        let bare_apps = tags.filter_map(|(app, pid)| app.filter(|_| pid.is_none()));
        let bare = one_of(bare_apps, |app| {
            literal(app).span(self.slot(APP), Kind::Text).literal(": ")
        });
        let with_pid = self.word(APP).literal("[").then(self.pid()).literal("]: ");
        line.then(choice([with_pid.attempt(), bare.otherwise()]))
            .then(self.message())
    }

    fn pid(&self) -> Pieces {
        let number = |slot| {
            Pieces::from(Piece::Number {
                slot,
                kinds: Kind::Integer.into(),
            })
        };
        match self.examples.targets[PID].map(|it| it.reading) {
            Some(Reading::Inferred | Reading::Exact) => number(self.slot(PID)),
            _ => number(None).span(self.slot(PID), Kind::Text),
        }
    }

    fn time(&self) -> Pieces {
        let figures = || Pieces::default().ahead(DIGITS).then(any_word());
        let starts = self
            .examples
            .column(TS)
            .flatten()
            .filter_map(|ts| match ts.get(..5)? {
                year if year.ends_with('-') && year.starts_with(|it: char| it.is_ascii_digit()) => {
                    Some(year).filter(|it| !it.contains(' '))
                }
                month => month
                    .get(..3)
                    .filter(|it| MONTHS.iter().any(|month| month[..3] == **it)),
            });
        one_of(starts, |start| match start.ends_with('-') {
            true => literal(start).then(any_word()),
            false => literal(start)
                .literal(" ")
                .then(literal(" ").optional())
                .then(figures())
                .literal(" ")
                .then(figures()),
        })
    }
}
