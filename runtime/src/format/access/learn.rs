//! The layout of access log entries. Only the wanted columns are told apart from `-`.

use weir_ir::layout::{Escapes, Layout, Marks, Piece, Slot, Text, Until};
use weir_ir::{Kind, Reading};

use super::entry::Entry;
use super::{Column, NAMES};
use crate::format::flat::{Selection, Target};
use crate::format::line;
use crate::format::pieces::{Lengths, Pieces, choice, fail, literal, rest_of_line, unless};
use crate::format::tally::Tally;

pub fn learn(selection: &Selection, records: &[&str]) -> Option<Layout> {
    let mut sample = Sample {
        targets: selection.targets(NAMES.len())?,
        entries: Vec::new(),
    };
    let mut rows = Vec::new();
    for &record in records {
        if let Ok(mut entry) = Entry::parse(line::without_ending(record)) {
            entry.split_request();
            sample.entries.push(entry);
            rows.push(record);
        }
    }
    let pieces = sample
        .client()
        .then(sample.ts()?)
        .literal("] \"")
        .then(sample.request())
        .literal("\" ")
        .then(sample.number(Column::Status))
        .literal(" ")
        .then(sample.number(Column::Bytes))
        .then(sample.tail());
    let second = if sample.splits_target() { b'?' } else { b']' };
    let marks = Marks {
        backslash: true,
        separators: Some([b' ', second]),
    };
    pieces.into_layout(&rows, marks, b'.')
}

struct Sample<'a> {
    targets: Vec<Option<Target>>,
    entries: Vec<Entry<'a>>,
}

fn any_word() -> Pieces {
    Text::plain(None, Until::Separator).into()
}

impl Sample<'_> {
    fn slot(&self, column: Column) -> Option<Slot> {
        self.targets[column as usize].map(|target| target.slot)
    }

    fn values(&self, column: Column) -> impl Iterator<Item = &str> {
        self.entries.iter().filter_map(move |it| it.get(column))
    }

    /// Whether `?` must be a mark. There is room for that or for `]`.
    fn splits_target(&self) -> bool {
        self.slot(Column::Path)
            .or(self.slot(Column::Query))
            .is_some()
    }

    fn text(&self, column: Column, until: Until) -> Text {
        let mut lengths = Lengths::default();
        self.values(column).for_each(|value| lengths.add(value));
        lengths.text(self.slot(column), until)
    }

    fn word(&self, column: Column) -> Pieces {
        self.text(column, Until::Separator).into()
    }

    /// `value`, or `-` and then one of the bytes of `next`, if `column` is wanted.
    fn or_null(&self, column: Column, next: &str, value: Pieces) -> Pieces {
        match self.slot(column) {
            Some(_) => choice([literal("-").ahead(next).attempt(), value.otherwise()]),
            None => value,
        }
    }

    fn quoted(&self, column: Column) -> Pieces {
        let text = Text {
            escapes: Escapes::Backslash,
            ..self.text(column, Until::Quote)
        };
        self.or_null(column, "\"", text.into())
    }

    /// All that comes before the time.
    fn client(&self) -> Pieces {
        let word = |column| self.or_null(column, " ", self.word(column)).literal(" ");
        let hosts: Tally<_> = self.entries.iter().filter_map(|it| it.host).collect();
        if 2 * hosts.total() <= self.entries.len() {
            let client = self.or_null(Column::ClientIp, " ", self.word(Column::ClientIp));
            let names = literal(" ")
                .then(word(Column::Ident))
                .then(word(Column::RemoteUser));
            let no_names = literal(" - - [").attempt();
            return client.then(choice([no_names, names.literal("[").otherwise()]));
        }
        // Only a word that has been seen to be a host cannot be a proxy's address and a comma.
        let hosts = hosts.ranked().into_iter();
        choice(hosts.map(|host| literal(host).literal(" ").attempt()))
            .then(unless([literal("- ")]))
            .then(self.word(Column::ClientIp))
            .literal(" ")
            .then(word(Column::Ident))
            .then(unless([literal("[")]))
            .then(word(Column::RemoteUser))
            .literal("[")
    }

    /// A time, with one of the sample's zones or, if `]` is a mark, any other.
    fn ts(&self) -> Option<Pieces> {
        let (mut lengths, mut zones) = (Lengths::default(), Tally::default());
        for value in self.values(Column::Ts) {
            let (time, zone) = value.split_at(value.find(' ').unwrap_or(value.len()));
            let is_offset =
                zone.len() == 6 && zone[1..].bytes().all(|it| b"+-0123456789".contains(&it));
            lengths.add(time);
            zones.add(is_offset.then_some(zone));
        }
        let any_zone = Some(literal(" ").then(any_word()).optional().otherwise());
        let any_zone = any_zone.filter(|_| !self.splits_target());
        let seen = zones.ranked().into_iter().flatten().take(4);
        let arms: Vec<_> = seen
            .map(|zone| literal(zone).attempt())
            .chain(any_zone)
            .collect();
        let time = Pieces::from(lengths.text(None, Until::Separator));
        (zones.total() > 0 && !arms.is_empty()).then(|| {
            time.then(choice(arms))
                .span(self.slot(Column::Ts), Kind::Text)
        })
    }

    fn request(&self) -> Pieces {
        if Column::REQUEST_PARTS
            .iter()
            .all(|&it| self.slot(it).is_none())
        {
            return self.quoted(Column::Request);
        }
        let target = if self.splits_target() {
            let query = any_word()
                .repeat("?")
                .span(self.slot(Column::Query), Kind::Text);
            self.word(Column::Path)
                .then(literal("?").then(query).optional())
        } else {
            any_word().repeat("]")
        };
        let mut lengths = Lengths::default();
        self.values(Column::Protocol)
            .for_each(|it| lengths.add(it.trim_start_matches("HTTP/")));
        let version = lengths.text(None, Until::Separator);
        let protocol = literal("HTTP/")
            .then(version)
            .span(self.slot(Column::Protocol), Kind::Text);
        let parts = self
            .word(Column::Method)
            .literal(" ")
            .then(target)
            .literal(" ")
            .then(protocol);
        parts.span(self.slot(Column::Request), Kind::Text)
    }

    fn number(&self, column: Column) -> Pieces {
        let Some(Target { slot, reading }) = self.targets[column as usize] else {
            return self.word(column);
        };
        if reading == Reading::Verbatim {
            return self.or_null(column, " \n\r", self.word(column));
        }
        let (slot, kinds) = (Some(slot), Kind::Integer.into());
        let number = Pieces::from(Piece::Number { slot, kinds });
        match self.values(column).count() < self.entries.len() {
            true => choice([number.attempt(), literal("-").attempt()]),
            false => number,
        }
    }

    /// All that follows the size.
    fn tail(&self) -> Pieces {
        let field = |column| literal(" \"").then(self.quoted(column)).literal("\"");
        let counts: Tally<_> = self.entries.iter().map(|it| it.quoted_tail).collect();
        let extras = |count| {
            let mut entries = self.entries.iter();
            match entries.any(|it| it.quoted_tail == count && it.has_extras) {
                true => literal(" ").then(rest_of_line()).optional(),
                false => Pieces::default(),
            }
        };
        let combined = field(Column::Referer)
            .then(field(Column::UserAgent))
            .then(extras(2));
        match (counts.has(2), counts.has(0)) {
            (true, false) => combined,
            (true, true) => choice([combined.arm(), extras(0).otherwise()]),
            (false, _) => choice([literal(" \"").guarding(fail()), extras(0).otherwise()]),
        }
    }
}
