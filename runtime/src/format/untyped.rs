//! Values in formats that have no types: what their text means, and the pieces that read them.

use weir_ir::Reading;
use weir_ir::layout::{Arm, Escapes, Piece, Slot, Text};

use super::flat::Target;
use super::pieces::{Lengths, Numbers, Pieces, choice, literal, unless};
use super::tally::Tally;
use crate::value::Value;
use crate::value::number::infer;

pub const DIGITS: &str = "0123456789";

/// How a file writes numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Notation {
    pub decimal_point: u8,
    /// Whether thousands may be set apart, by a space or by whichever of `.` and `,` is left.
    pub grouped: bool,
}

impl Notation {
    pub const PLAIN: Self = Self {
        decimal_point: b'.',
        grouped: false,
    };

    #[inline]
    pub fn read(self, text: &str, reading: Reading) -> Value<'_> {
        if matches!(reading, Reading::Textual | Reading::Verbatim) {
            return Value::Text(text);
        }
        let exact = reading == Reading::Exact;
        match infer(text, self.decimal_point, exact) {
            Value::Text(_) => boolean(text)
                .map(Value::Boolean)
                .or_else(|| self.grouped_number(text, exact))
                .unwrap_or(Value::Text(text)),
            number => number,
        }
    }

    /// The value of a number whose thousands are set apart.
    pub fn grouped_number(self, text: &str, exact: bool) -> Option<Value<'static>> {
        if !self.grouped {
            return None;
        }
        let other = if self.decimal_point == b',' { '.' } else { ',' };
        let separators = [other, ' ', '\u{a0}', '\u{202f}', '\'', '’'];
        let whole = text.split(char::from(self.decimal_point)).next()?;
        let mut groups = whole.strip_prefix('-').unwrap_or(whole).split(separators);
        let first = groups.next()?;
        let others = groups.try_fold(0, |count, it| (it.len() == 3).then_some(count + 1))?;
        let is_address = others == 3 && !text.contains(|it: char| it != '.' && !it.is_numeric());
        if others == 0 || !(1..=3).contains(&first.len()) || is_address {
            return None;
        }
        let digits = whole.replace(separators, "") + &text[whole.len()..];
        match infer(&digits, self.decimal_point, exact) {
            Value::Integer(number) => Some(Value::Integer(number)),
            Value::Double(number) => Some(Value::Double(number)),
            Value::Decimal { units, scale } => Some(Value::Decimal { units, scale }),
            _ => None,
        }
    }

    /// Refuses what [`Text::infer`] would leave as text, and [`Self::read`] might not.
    pub fn before_inferred_text(self) -> Pieces {
        let digit = || Pieces::default().ahead(DIGITS);
        let numbers = [digit(), literal("-").then(digit())];
        let numbers = numbers.into_iter().filter(|_| self.grouped);
        unless(numbers.chain([Pieces::default().ahead("tTfF")]))
    }
}

const BOOLEANS: [(&str, bool); 6] = [
    ("true", true),
    ("false", false),
    ("TRUE", true),
    ("FALSE", false),
    ("True", true),
    ("False", false),
];

pub fn boolean(text: &str) -> Option<bool> {
    BOOLEANS
        .iter()
        .find(|(word, _)| *word == text)
        .map(|&(_, value)| value)
}

pub fn boolean_spelling(text: &str) -> Option<&'static str> {
    BOOLEANS
        .iter()
        .map(|&(word, _)| word)
        .find(|word| *word == text)
}

/// Reads `word`, which spells a boolean.
pub fn boolean_piece(word: &str, slot: Option<Slot>) -> Pieces {
    let set = slot.map(|slot| Piece::Set {
        slot,
        value: boolean(word),
    });
    set.into_iter().fold(literal(word), Pieces::then)
}

/// Reads a value like `examples`, which one of the bytes of `next` must follow. `text` says where
/// text ends, and it must end at those bytes.
pub fn value<'a>(
    target: Option<Target>,
    examples: impl Iterator<Item = &'a str>,
    text: Text,
    next: &str,
) -> Pieces {
    let reading = target.map_or(Reading::Verbatim, |it| it.reading);
    let infers = matches!(reading, Reading::Inferred | Reading::Exact);
    let (mut numbers, mut lengths) = (Numbers::default(), Lengths::default());
    let (mut booleans, mut has_numbers, mut has_text) = (Tally::default(), false, false);
    for example in examples {
        if infers && numbers.add(example, b'.', reading) {
            has_numbers = true;
        } else if infers && boolean(example).is_some() {
            booleans.add(example);
        } else {
            has_text = true;
            lengths.add(example);
        }
    }
    let slot = target.map(|it| it.slot);
    let text = Text {
        escapes: text.escapes,
        infer: infers,
        ..lengths.text(slot, text.until)
    };
    let (Some(slot), true) = (slot, infers) else {
        return text.into();
    };
    let mut arms: Vec<Arm> = Vec::new();
    if has_numbers {
        arms.push(numbers.piece(Some(slot)).ahead(next).attempt());
    }
    let booleans = booleans.ranked().into_iter();
    arms.extend(booleans.map(|word| boolean_piece(word, Some(slot)).ahead(next).attempt()));
    if has_text && reading == Reading::Inferred {
        // An escape could spell a boolean.
        let text = Text {
            escapes: Escapes::None,
            ..text
        };
        arms.push(
            Notation::PLAIN
                .before_inferred_text()
                .then(text)
                .otherwise(),
        );
    }
    choice(arms)
}

/// As [`value`], for a column in which `-` is NULL.
pub fn value_or_dash<'a>(
    target: Option<Target>,
    examples: impl Iterator<Item = Option<&'a str>>,
    text: Text,
    next: &str,
) -> Pieces {
    if target.is_none() {
        return value(None, examples.map(|it| it.unwrap_or("-")), text, next);
    }
    let value = value(target, examples.flatten(), text, next);
    choice([literal("-").ahead(next).attempt(), value.otherwise()])
}
