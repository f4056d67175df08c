//! The general decoder of JSON Lines.

use std::collections::BTreeSet;

use weir_ir::layout::Slot;
use weir_ir::{Field, Reading};

use super::scan::{Fault, Scanned, Scanner, Token, standardise};
use super::wanted::Wanted;
use crate::format::flat::Target;
use crate::format::{Decoded, Decoder, line};
use crate::row::RowBuilder;
use crate::value::Value;
use crate::value::json::number;

pub struct JsonDecoder {
    wanted: Wanted,
    rests: Vec<Rest>,
    scratch: String,
}

/// A [`Field::Rest`], and what it has gathered from the current record.
struct Rest {
    slot: Slot,
    known: BTreeSet<String>,
    object: String,
}

impl JsonDecoder {
    pub fn new(fields: &[Field]) -> Self {
        let rest = |(slot, field): (Slot, &Field)| match field {
            Field::Rest { known } => Some(Rest {
                slot,
                known: known.iter().cloned().collect(),
                object: String::new(),
            }),
            _ => None,
        };
        Self {
            wanted: Wanted::new(fields),
            rests: fields.iter().enumerate().filter_map(rest).collect(),
            scratch: String::new(),
        }
    }

    fn record(&mut self, scanner: &mut Scanner, row: &mut RowBuilder) -> Scanned {
        let Self {
            wanted,
            rests,
            scratch,
        } = self;
        rests.iter_mut().for_each(|rest| rest.object.clear());
        scanner.record(|scanner, key| {
            let member = wanted.member(key.spelling.text(scratch));
            value(scanner, 1, member, row, scratch)?;
            for rest in rests.iter_mut() {
                if !rest.known.contains(key.spelling.text(scratch)) {
                    rest.add(scanner.since(key.start), scanner.liberties > 0);
                }
            }
            Ok(())
        })?;
        for rest in rests.iter_mut().filter(|rest| !rest.object.is_empty()) {
            rest.object.push('}');
            row.set(rest.slot, Value::Json(&rest.object));
        }
        Ok(())
    }
}

impl Rest {
    fn add(&mut self, member: &str, takes_liberties: bool) {
        let object = &mut self.object;
        object.push(if object.is_empty() { '{' } else { ',' });
        match takes_liberties {
            true => standardise(member, object),
            false => object.push_str(member),
        }
    }
}

impl Decoder for JsonDecoder {
    fn decode(&mut self, text: &str, row: &mut RowBuilder) -> (usize, Decoded) {
        let mut scanner = Scanner::new(text);
        scanner.at = text.len() - line::without_bom(text).len();
        match self.record(&mut scanner, row) {
            Ok(()) => (text.len().min(scanner.at + 1), Decoded::Row),
            Err(fault) => refuse(text, scanner.at, fault),
        }
    }
}

#[cold]
fn refuse(text: &str, at: usize, fault: Fault) -> (usize, Decoded) {
    let (line, len) = line::first(text);
    let reason = if line::is_blank(line) {
        return (len, Decoded::Blank);
    } else if line::is_blank(&text[..at]) {
        "not a JSON object".into()
    } else if at >= line.len() {
        format!("JSON is cut off: {fault}")
    } else {
        let column = line[..at].chars().count() + 1;
        format!("invalid JSON at column {column}: {fault}")
    };
    (len, Decoded::Bad(reason))
}

/// Passes a value inside `depth` containers, and sets whatever is wanted of it.
#[inline]
fn value(
    scanner: &mut Scanner,
    depth: usize,
    wanted: Option<&Wanted>,
    row: &mut RowBuilder,
    scratch: &mut String,
) -> Scanned {
    match wanted {
        Some(wanted) => wanted_value(scanner, depth, wanted, row, scratch),
        None => scanner.skip(depth).map(drop),
    }
}

fn wanted_value(
    scanner: &mut Scanner,
    depth: usize,
    wanted: &Wanted,
    row: &mut RowBuilder,
    scratch: &mut String,
) -> Scanned {
    let (start, liberties) = (scanner.at, scanner.liberties);
    for &slot in &wanted.inner_slots {
        row.set(slot, Value::Null);
    }
    let token = if scanner.peek() == b'{' && !wanted.members.is_empty() {
        scanner.object(depth, |scanner, key| {
            let member = wanted.member(key.spelling.text(scratch));
            value(scanner, depth + 1, member, row, scratch)
        })?;
        Token::Object
    } else {
        scanner.skip(depth)?
    };
    let raw = scanner.since(start);
    for &Target { slot, reading } in &wanted.targets {
        let value = match token {
            Token::Null => Value::Null,
            Token::String(spelling) => Value::Text(spelling.text(scratch)),
            _ if reading == Reading::Verbatim => Value::Text(raw),
            Token::Boolean(value) => Value::Boolean(value),
            Token::Number => number(raw, reading == Reading::Exact),
            Token::Object | Token::Array if scanner.liberties == liberties => Value::Json(raw),
            Token::Object | Token::Array => {
                scratch.clear();
                standardise(raw, scratch);
                Value::Json(scratch)
            }
        };
        row.set(slot, value);
    }
    Ok(())
}
