//! The layout of CSV records: for each column, a choice among the forms that its cells had.

use weir_ir::layout::{Arm, Empty, Escapes, Layout, Marks, Text, Until};
use weir_ir::{Kind, Reading};

use super::Csv;
use super::split::{Cell, split};
use crate::format::flat::{Selection, Target};
use crate::format::pieces::{Lengths, Numbers, Pieces, choice, literal, unless};
use crate::format::tally::Tally;
use crate::format::untyped::{Notation, boolean_piece, boolean_spelling};
use crate::format::{Decoded, line};

pub fn learn(csv: &Csv, selection: &Selection, records: &[&str]) -> Option<Layout> {
    let targets = selection.targets(csv.names.len())?;
    let mut columns: Vec<_> = targets.into_iter().map(Column::new).collect();
    let (mut cells, mut rows, mut endings) = (Vec::new(), Vec::new(), Tally::default());
    for &record in records {
        let line = line::without_ending(record);
        if csv.read(record, &mut cells).1 != Decoded::Row || line.contains('\n') {
            continue;
        }
        for (column, cell) in columns.iter_mut().zip(&cells) {
            column.observe(cell, record, csv.notation.decimal_point);
            column.has_words |=
                csv.padded && !cell.quoted && cell.spelling(record).raw.contains(' ');
        }
        let last = cells.last()?;
        let after = line.get(last.range.end + usize::from(last.quoted)..);
        let is_delimiters = |it: &&str| it.bytes().all(|byte| byte == csv.delimiter);
        endings.add(after.filter(is_delimiters).unwrap_or(""));
        rows.push(record);
    }
    let delimiter = char::from(csv.delimiter).to_string();
    let separator = format!("{delimiter}{}", if csv.padded { " " } else { "" });
    let mut pieces = not_blank(csv, &columns, &separator);
    for (index, column) in columns.iter().enumerate() {
        let is_last = index + 1 == columns.len();
        let next = if is_last {
            format!("\n\r{delimiter}")
        } else {
            delimiter.clone()
        };
        let cell = column.pieces(&next, csv.notation);
        pieces = pieces
            .then(cell)
            .literal(if is_last { "" } else { &separator });
    }
    // With a space as a mark, no cell that needs trimming can match.
    let second = if csv.padded { b' ' } else { csv.delimiter };
    let marks = Marks {
        backslash: false,
        separators: Some([csv.delimiter, second]),
    };
    let empty_extras = endings.commonest()?;
    pieces
        .literal(empty_extras)
        .into_layout(&rows, marks, csv.notation.decimal_point)
}

/// Keeps a row of empty cells and a repeated header from matching, if no number does so already.
fn not_blank(csv: &Csv, columns: &[Column], separator: &str) -> Pieces {
    let header = csv.header.as_deref().filter(|it| !it.contains('\n'));
    let header_line = format!("{}\n", header.unwrap_or(""));
    let mut could_be_number = Vec::new();
    split(header_line.as_bytes(), csv.delimiter, |cell| {
        let name = cell.spelling(&header_line).raw;
        could_be_number.push(name.contains(|it: char| it.is_ascii_digit()));
    });
    let rules_out_both = |(index, column): (usize, &Column)| {
        column.is_all_numbers() && could_be_number.get(index) != Some(&true)
    };
    if columns.iter().enumerate().any(rules_out_both) {
        return Pieces::default();
    }
    let ends = format!("\n\r {}", char::from(csv.delimiter));
    let empty = literal(&separator.repeat(columns.len().saturating_sub(1))).ahead(&ends);
    let headers = header.map(|header| [literal(header), literal(line::BOM)]);
    unless([empty].into_iter().chain(headers.into_iter().flatten()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// Only of a column that is read as numbers. Otherwise it is unquoted `Text`.
    Null,
    /// An unquoted `true` or `false`, spelt so.
    Boolean(&'static str),
    Number {
        quoted: bool,
    },
    Text {
        quoted: bool,
    },
}

struct Column {
    target: Option<Target>,
    forms: Tally<Form>,
    numbers: Numbers,
    lengths: Lengths,
    /// A space is a mark, and some unquoted text has one inside it.
    has_words: bool,
}

impl Column {
    fn new(target: Option<Target>) -> Self {
        Self {
            target,
            forms: Tally::default(),
            numbers: Numbers::default(),
            lengths: Lengths::default(),
            has_words: false,
        }
    }

    fn reading(&self) -> Reading {
        self.target.map_or(Reading::Verbatim, |it| it.reading)
    }

    fn observe(&mut self, cell: &Cell, record: &str, decimal_point: u8) {
        let (text, quoted) = (cell.spelling(record).raw, cell.quoted);
        let reading = self.reading();
        let reads_numbers = matches!(reading, Reading::Inferred | Reading::Exact);
        if reads_numbers && cell.is_null() {
            self.forms.add(Form::Null);
        } else if reads_numbers && self.numbers.add(text, decimal_point, reading) {
            self.forms.add(Form::Number { quoted });
        } else if let Some(word) = boolean_spelling(text).filter(|_| reads_numbers && !quoted) {
            self.forms.add(Form::Boolean(word));
        } else if reading != Reading::Exact {
            self.forms.add(Form::Text { quoted });
            self.lengths.add(text);
        }
    }

    fn is_all_numbers(&self) -> bool {
        let forms = self.forms.ranked();
        forms.iter().all(|form| matches!(form, Form::Number { .. }))
    }

    /// A cell, which one of the bytes of `next` follows.
    fn pieces(&self, next: &str, notation: Notation) -> Pieces {
        let mut forms = self.forms.ranked();
        // Text would match the other forms too, and unquoted text matches even no bytes.
        forms.sort_by_key(|form| match form {
            Form::Text { quoted: false } => 2,
            Form::Text { quoted: true } => 1,
            _ => 0,
        });
        choice(forms.into_iter().map(|form| self.arm(form, next, notation)))
    }

    fn arm(&self, form: Form, next: &str, notation: Notation) -> Arm {
        let slot = self.target.map(|target| target.slot);
        let infer = self.reading() == Reading::Inferred;
        let before_text = match infer {
            true => notation.before_inferred_text(),
            false => Pieces::default(),
        };
        match form {
            Form::Null => Pieces::default().ahead(next).attempt(),
            Form::Boolean(word) => boolean_piece(word, slot).ahead(next).attempt(),
            Form::Number { quoted } => {
                let quote = if quoted { "\"" } else { "" };
                let number = literal(quote).then(self.numbers.piece(slot)).literal(quote);
                // Text such as `12 kg` only starts as a number.
                match self.forms.has(Form::Text { quoted }) {
                    true => number.ahead(next).attempt(),
                    false => number.attempt(),
                }
            }
            Form::Text { quoted: true } => {
                let text = Text {
                    escapes: Escapes::Doubled,
                    infer,
                    ..self.lengths.text(slot, Until::Quote)
                };
                literal("\"")
                    .then(before_text)
                    .then(text)
                    .literal("\"")
                    .arm()
            }
            Form::Text { quoted: false } if self.has_words && !infer => {
                let word = Text {
                    empty: Empty::Fails,
                    ..Text::plain(None, Until::Separator)
                };
                let words = Pieces::from(word).repeat(" ").span(slot, Kind::Text);
                choice([Pieces::default().ahead(next).attempt(), words.otherwise()]).otherwise()
            }
            Form::Text { quoted: false } => before_text
                .then(Text {
                    empty: slot.map_or(Empty::Text, |_| self.lengths.empty_as_null()),
                    infer,
                    ..self.lengths.text(slot, Until::Separator)
                })
                .otherwise(),
        }
    }
}
