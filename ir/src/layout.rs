//! The speculated shape of a source's records: literals and fields.
//!
//! A [`Layout`] is a small parsing-expression grammar, learned from records that the general
//! decoder accepted, and emitted as straight-line code. One type serves every format.
//!
//! A layout may match fewer records than the general decoder accepts, never more, and where it
//! matches it must fill each slot with the value that the decoder would. A match is exactly one
//! line, its `\n` included.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Kind, Kinds};

/// The index of a field among those that the scan reads. A slot is NULL until a piece fills it.
pub type Slot = usize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub marks: Marks,
    /// `.`, or `,` where numbers are written so.
    pub decimal_point: u8,
    pub pieces: Vec<Piece>,
}

/// The bytes at which text can end. They are marked in bitmaps before the kernel runs.
///
/// `"` and the control characters (below 0x20) are always marked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    pub backslash: bool,
    /// Two more bytes, perhaps the same, that end [`Until::Separator`] text only.
    pub separators: Option<[u8; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Piece {
    /// These bytes. Only the last piece of a record may hold `\n`, as its last byte.
    Literal(Vec<u8>),
    /// Matches if one of these bytes comes next, and consumes nothing.
    Ahead(Vec<u8>),
    Text(Text),
    /// `-?(0|[1-9][0-9]*)`, then perhaps a fraction, and an exponent that has a sign or follows a
    /// fraction. With a slot, matches only if its value is of one of `kinds`. A fraction makes a
    /// `Decimal` if that is among them, and otherwise a `Double`.
    Number {
        slot: Option<Slot>,
        kinds: Kinds,
    },
    /// Any JSON value, checked by the runtime. `depth` containers are already open around it.
    Json {
        depth: usize,
    },
    /// Fills a slot with NULL or a boolean, and consumes nothing.
    Set {
        slot: Slot,
        value: Option<bool>,
    },
    /// Fills a slot with all the text that `pieces` match, as a value of a [`Kinds::SPANS`] kind.
    Span {
        slot: Slot,
        kind: Kind,
        pieces: Vec<Piece>,
    },
    /// The first arm whose guard matches. Fails if there is none.
    Choice(Vec<Arm>),
    /// `item`, and then again for as long as `separator` follows.
    Repeat {
        item: Vec<Piece>,
        separator: Vec<u8>,
    },
}

/// If `guard` fails, its work is undone and the next arm is tried. If `then` fails, the choice does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arm {
    pub guard: Vec<Piece>,
    pub then: Vec<Piece>,
}

/// The bytes up to the next mark, which is not consumed. It is for the next piece to check it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Text {
    pub slot: Option<Slot>,
    pub until: Until,
    pub escapes: Escapes,
    pub empty: Empty,
    /// Text that spells a number is that number, as under `Reading::Inferred`. This costs a call.
    pub infer: bool,
    /// Matches only text of this length, with no escape in it. Then nothing that follows has to
    /// wait for its end to be found.
    pub len: Option<u32>,
}

/// What no bytes at all come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Empty {
    Text,
    Null,
    /// The piece fails, so its slot is never NULL.
    Fails,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Until {
    /// Any mark but a separator.
    Quote,
    /// Any mark.
    Separator,
}

/// Which marks the text runs on past. In a slot, they are decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u8)]
pub enum Escapes {
    None,
    /// `\` and one of `"\/bfnrt`, or `\u` and four hexadecimal digits. Any other `\` fails.
    Json,
    /// `""`.
    Doubled,
    /// `\` and any byte that is not a control character, as web servers write.
    Backslash,
}

impl Text {
    /// The longest that [`Self::len`] can be.
    pub const LONGEST_FIXED: u32 = 55;

    /// Text with no escapes, no special values and no fixed length.
    pub fn plain(slot: Option<Slot>, until: Until) -> Self {
        Self {
            slot,
            until,
            escapes: Escapes::None,
            empty: Empty::Text,
            infer: false,
            len: None,
        }
    }

    pub fn kinds(&self) -> Kinds {
        let numbers = if self.infer {
            Kinds::NUMBERS - Kind::Decimal
        } else {
            Kinds::NONE
        };
        let null = if self.empty == Empty::Null {
            Kind::Null.into()
        } else {
            Kinds::NONE
        };
        numbers | null | Kind::Text
    }
}

/// Prints a piece to a line, indented as they nest.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_pieces(f, &self.pieces, 0)
    }
}

fn write_pieces(f: &mut fmt::Formatter<'_>, pieces: &[Piece], depth: usize) -> fmt::Result {
    let indent = "  ".repeat(depth);
    for piece in pieces {
        writeln!(f, "{indent}{}", piece.heading())?;
        match piece {
            Piece::Span { pieces, .. } | Piece::Repeat { item: pieces, .. } => {
                write_pieces(f, pieces, depth + 1)?;
            }
            Piece::Choice(arms) => {
                for arm in arms {
                    let guard: Vec<_> = arm.guard.iter().map(Piece::heading).collect();
                    match guard.join(", ").as_str() {
                        "" => writeln!(f, "{indent}  otherwise")?,
                        guard => writeln!(f, "{indent}  if {guard}")?,
                    }
                    write_pieces(f, &arm.then, depth + 2)?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

impl Piece {
    /// The slots that it may fill.
    pub fn slots(&self) -> Vec<Slot> {
        let inside = |pieces: &[Self]| pieces.iter().flat_map(Self::slots).collect::<Vec<_>>();
        match self {
            Self::Text(Text { slot, .. }) | Self::Number { slot, .. } => Vec::from_iter(*slot),
            Self::Set { slot, .. } => vec![*slot],
            Self::Span { slot, pieces, .. } => [vec![*slot], inside(pieces)].concat(),
            Self::Choice(arms) => arms
                .iter()
                .flat_map(|arm| [inside(&arm.guard), inside(&arm.then)].concat())
                .collect(),
            Self::Repeat { item, .. } => inside(item),
            Self::Literal(_) | Self::Ahead(_) | Self::Json { .. } => Vec::new(),
        }
    }

    fn heading(&self) -> String {
        let quoted = |bytes: &[u8]| format!("`{}`", bytes.escape_ascii()).replace("\\\"", "\"");
        let into = |slot: &Option<Slot>| slot.map_or(String::new(), |slot| format!(" -> ${slot}"));
        match self {
            Self::Literal(bytes) => quoted(bytes),
            Self::Ahead(bytes) => format!("before one of {}", quoted(bytes)),
            Self::Text(Text {
                slot,
                len: Some(len),
                ..
            }) => {
                format!("text of {len} bytes{}", into(slot))
            }
            Self::Text(text) => format!("text{}", into(&text.slot)),
            Self::Number { slot, kinds } => format!("{kinds:?}{}", into(slot)),
            Self::Json { .. } => "any JSON".into(),
            Self::Set { slot, value: None } => format!("null -> ${slot}"),
            Self::Set {
                slot,
                value: Some(value),
            } => format!("{value} -> ${slot}"),
            Self::Span { slot, .. } => format!("span -> ${slot}"),
            Self::Choice(arms) if arms.is_empty() => "fail".into(),
            Self::Choice(_) => "choice".into(),
            Self::Repeat { separator, .. } => format!("repeat after {}", quoted(separator)),
        }
    }
}
