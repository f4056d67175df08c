//! The W3C extended log format of IIS and CloudFront, whose `#Fields` lines name the columns.

use memchr::{memchr2, memmem};
use weir_ir::layout::{Escapes, Layout, Marks, Text, Until};
use weir_ir::{Guess, Kind, Reading};

use super::csv::made_unique;
use super::flat::position;
use super::grammar::{Cells, Examples, Grammar, one_line};
use super::pieces::{Pieces, literal, unless};
use super::untyped::{DIGITS, value_or_dash};
use super::{Decoded, line};

const DIRECTIVE: &str = "#Fields:";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct W3c {
    fields: Vec<String>,
    /// The fields that make `ts`, which is a column after them all.
    date_and_time: Option<(usize, usize)>,
}

impl W3c {
    /// The format of a file whose first directives name its fields.
    pub fn open(lines: &[u8]) -> Option<Self> {
        let lines = lines.split(|&byte| byte == b'\n');
        let lines = lines.filter(|line| !line.trim_ascii().is_empty());
        lines
            .take_while(|line| line.starts_with(b"#"))
            .find_map(Self::from_directive)
    }

    fn from_directive(line: &[u8]) -> Option<Self> {
        let list = String::from_utf8_lossy(line.strip_prefix(DIRECTIVE.as_bytes())?);
        let fields = made_unique(list.split_ascii_whitespace().map(String::from).collect());
        let date_and_time = position(&fields, "date").zip(position(&fields, "time"));
        (!fields.is_empty() && !list.contains(',')).then(|| Self {
            date_and_time: date_and_time.filter(|_| position(&fields, "ts").is_none()),
            fields,
        })
    }

    /// A server repeats its directives at each start, mostly unchanged.
    fn is_named_by(&self, directive: &[u8]) -> bool {
        let names = directive[DIRECTIVE.len()..].split(u8::is_ascii_whitespace);
        names
            .filter(|it| !it.is_empty())
            .eq(self.fields.iter().map(String::as_bytes))
    }

    fn cut_line(&self, line: &str, cells: &mut Cells) -> Result<(), String> {
        let (mut rest, mut count) = (line.trim_ascii(), 0);
        let (mut date, mut time) = (None, None);
        while !rest.is_empty() {
            let (value, escapes, after) = first_value(rest);
            if count < self.fields.len() && value != "-" {
                cells.set_escaped(count, value, escapes);
                match self.date_and_time {
                    Some((column, _)) if column == count => date = Some(value),
                    Some((_, column)) if column == count => time = Some(value),
                    _ => {}
                }
            }
            (rest, count) = (after.trim_ascii_start(), count + 1);
        }
        if count != self.fields.len() {
            return Err(format!(
                "expected {} fields, found {count}",
                self.fields.len()
            ));
        }
        if let Some((date, time)) = date.zip(time) {
            let separator = if line.contains('\t') { "\t" } else { " " };
            cells.make(count, [date, separator, time]);
        }
        Ok(())
    }
}

/// The value that `text` starts with, and what follows it.
#[inline]
fn first_value(text: &str) -> (&str, Escapes, &str) {
    if let Some(inside) = text.strip_prefix('"') {
        let mut is_open = true;
        let end = inside.find(|each| {
            is_open ^= each == '"';
            !is_open && (each == ' ' || each == '\t')
        });
        let (quoted, after) = inside.split_at(end.unwrap_or(inside.len()));
        if let Some(value) = quoted.strip_suffix('"') {
            return (value, Escapes::Doubled, after);
        }
    }
    let (value, after) = text.split_at(memchr2(b' ', b'\t', text.as_bytes()).unwrap_or(text.len()));
    (value, Escapes::None, after)
}

impl Grammar for W3c {
    const NAME: &'static str = "w3c";
    const HAS_SECTIONS: bool = true;

    fn names(&self) -> Vec<&str> {
        let ts = self.date_and_time.map(|_| "ts");
        self.fields.iter().map(String::as_str).chain(ts).collect()
    }

    fn known_guess(&self, column: usize) -> Option<Guess> {
        (column == self.fields.len()).then_some(Guess::Timestamp)
    }

    fn cut(&mut self, text: &str, cells: &mut Cells) -> (usize, Decoded) {
        if line::without_bom(text).starts_with('#') {
            return (line::first(text).1, Decoded::Blank);
        }
        one_line(text, |line| self.cut_line(line, cells))
    }

    fn next_section(&self, lines: &[u8]) -> Option<(usize, Self)> {
        let starts = memmem::find_iter(lines, DIRECTIVE);
        starts
            .filter(|&at| at == 0 || lines[at - 1] == b'\n')
            .find_map(|at| {
                let line = lines[at..].split(|&byte| byte == b'\n').next()?;
                let next =
                    Self::from_directive(Some(line).filter(|line| !self.is_named_by(line))?)?;
                (next != *self).then_some((at, next))
            })
    }

    fn learn(&self, examples: &Examples) -> Option<Layout> {
        let separator = if examples.records[0].contains('\t') {
            "\t"
        } else {
            " "
        };
        let ts = examples.targets.get(self.fields.len()).copied().flatten();
        let value = |column: usize| {
            let text = Text::plain(None, Until::Separator);
            let value = value_or_dash(
                examples.targets[column],
                examples.column(column),
                text,
                " \t\r\n",
            );
            unless([Pieces::default().ahead(" \t\r\n")]).then(value)
        };
        let mut values: Vec<_> = (0..self.fields.len()).map(value).collect();
        if let Some(ts) = ts {
            let is_text = matches!(ts.reading, Reading::Textual | Reading::Verbatim);
            let (date, time) = self
                .date_and_time
                .filter(|it| is_text && it.0 + 1 == it.1)?;
            let digit = || Pieces::default().ahead(DIGITS);
            let time = digit().then(values.remove(time));
            let both = digit()
                .then(values[date].clone())
                .literal(separator)
                .then(time);
            values[date] = both.span(Some(ts.slot), Kind::Text);
        }
        let line = values
            .into_iter()
            .reduce(|line, it| line.literal(separator).then(it))?;
        let marks = Marks {
            backslash: false,
            separators: Some(*b"  "),
        };
        let not_a_directive = unless([literal("#"), literal(line::BOM)]);
        not_a_directive
            .then(line)
            .into_layout(&examples.records, marks, b'.')
    }
}
