//! A slow and literal reading of what a [`Layout`] means, to hold learners to their decoders.

use weir_ir::Kind;
use weir_ir::layout::{Empty, Escapes, Layout, Piece, Slot, Text, Until};

use super::show;
use crate::format::escape::hexadecimal;
use crate::format::{skip_json, unescape};
use crate::value::Value;
use crate::value::number::{infer, read_prefix};

/// The length and the values of the record at the start of `text`, if it matches.
pub fn run(layout: &Layout, columns: usize, text: &str) -> Option<(usize, String)> {
    let mut matcher = Matcher {
        layout,
        text,
        at: 0,
        slots: vec![show(Value::Null); columns],
    };
    matcher.all(&layout.pieces)?;
    Some((matcher.at, matcher.slots.join(" ")))
}

#[derive(Clone)]
struct Matcher<'a> {
    layout: &'a Layout,
    text: &'a str,
    at: usize,
    slots: Vec<String>,
}

impl<'a> Matcher<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn set(&mut self, slot: Option<Slot>, value: Value) {
        if let Some(slot) = slot {
            self.slots[slot] = show(value);
        }
    }

    fn all(&mut self, pieces: &[Piece]) -> Option<()> {
        pieces.iter().try_for_each(|piece| self.piece(piece))
    }

    fn literal(&mut self, bytes: &[u8]) -> Option<()> {
        let found = self.rest().starts_with(bytes);
        found.then(|| self.at += bytes.len())
    }

    fn piece(&mut self, piece: &Piece) -> Option<()> {
        let (start, rest) = (self.at, &self.text[self.at..]);
        match *piece {
            Piece::Literal(ref bytes) => self.literal(bytes)?,
            Piece::Ahead(ref bytes) => bytes.contains(self.rest().first()?).then_some(())?,
            Piece::Text(ref text) => self.text(text)?,
            Piece::Number { slot, kinds } => {
                let exact = kinds.contains(Kind::Decimal);
                let (value, len) = read_prefix(rest, self.layout.decimal_point, exact)?;
                (slot.is_none() || kinds.contains(value.kind())).then_some(())?;
                self.at += len;
                self.set(slot, value);
            }
            Piece::Json { depth } => self.at += skip_json(rest, depth)?,
            Piece::Set { slot, value } => {
                self.set(Some(slot), value.map_or(Value::Null, Value::Boolean));
            }
            Piece::Span {
                slot,
                kind,
                ref pieces,
            } => {
                self.all(pieces)?;
                let value = if kind == Kind::Json {
                    Value::Json
                } else {
                    Value::Text
                };
                self.set(Some(slot), value(&rest[..self.at - start]));
            }
            Piece::Choice(ref arms) => {
                let (guarded, arm) = arms.iter().find_map(|arm| {
                    let mut attempt = self.clone();
                    attempt.all(&arm.guard).map(|()| (attempt, arm))
                })?;
                *self = guarded;
                self.all(&arm.then)?;
            }
            Piece::Repeat {
                ref item,
                ref separator,
            } => {
                self.all(item)?;
                while self.literal(separator).is_some() {
                    self.all(item)?;
                }
            }
        }
        Some(())
    }

    fn text(&mut self, text: &Text) -> Option<()> {
        let (start, marks) = (self.at, self.layout.marks);
        let separators = marks.separators.filter(|_| text.until == Until::Separator);
        let is_escape = |at: usize| hexadecimal(&self.text[at..], "\\u", 4).is_some();
        loop {
            self.at += match (text.escapes, self.rest()) {
                (Escapes::Doubled, [b'"', b'"', ..]) => 2,
                (Escapes::Backslash, [b'\\', b' '..=0xff, ..]) => 2,
                (Escapes::Json, [b'\\', letter, ..]) if b"\"\\/bfnrt".contains(letter) => 2,
                (Escapes::Json, [b'\\', ..]) => is_escape(self.at).then_some(6)?,
                (_, [] | [b'"' | ..b' ', ..]) => break,
                (_, [b'\\', ..]) if marks.backslash => break,
                (_, [byte, ..]) if separators.is_some_and(|it| it.contains(byte)) => break,
                _ => 1,
            };
        }
        let raw = &self.text[start..self.at];
        text.len
            .is_none_or(|len| raw.len() == len as usize && !raw.contains(['\\', '"']))
            .then_some(())?;
        let mut decoded = String::new();
        unescape(text.escapes, &self.text[start..self.at], &mut decoded);
        let value = match decoded.as_str() {
            "" if text.empty == Empty::Null => Value::Null,
            "" if text.empty == Empty::Fails => return None,
            decoded if text.infer => infer(decoded, self.layout.decimal_point, false),
            decoded => Value::Text(decoded),
        };
        self.set(text.slot, value);
        Some(())
    }
}
