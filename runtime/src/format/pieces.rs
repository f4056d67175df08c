//! What every learner builds a layout from.

use weir_ir::layout::{Arm, Empty, Layout, Marks, Piece, Slot, Text, Until};
use weir_ir::{Kind, Kinds, Reading};

use super::tally::Tally;
use crate::value::number::infer;

/// Compile time grows with pieces, so learners aim for fewer than this.
pub const PIECE_BUDGET: usize = 300;

/// Past this, compiling costs more than all but the largest inputs would win back.
const MAX_PIECES: usize = 5 * PIECE_BUDGET;

/// Pieces in a row. Neighbouring literals become one, so that they take the fewest comparisons.
#[derive(Clone, Debug, Default)]
pub struct Pieces(Vec<Piece>);

/// Starts a run of pieces with `text`.
pub fn literal(text: &str) -> Pieces {
    Pieces::default().literal(text)
}

impl Pieces {
    pub fn then(mut self, next: impl Into<Pieces>) -> Self {
        for piece in next.into().0 {
            match (self.0.last_mut(), piece) {
                (_, Piece::Literal(bytes)) if bytes.is_empty() => {}
                (Some(Piece::Literal(last)), Piece::Literal(bytes)) => last.extend(bytes),
                (_, piece) => self.0.push(piece),
            }
        }
        self
    }

    pub fn literal(self, text: &str) -> Self {
        self.then(Piece::Literal(text.into()))
    }

    pub fn ahead(self, bytes: &str) -> Self {
        self.then(Piece::Ahead(bytes.into()))
    }

    /// Fills `slot`, if there is one, with all the text that these pieces match.
    pub fn span(self, slot: Option<Slot>, kind: Kind) -> Self {
        let Some(slot) = slot else { return self };
        let pieces = self.0;
        Piece::Span { slot, kind, pieces }.into()
    }

    pub fn repeat(self, separator: &str) -> Self {
        let (item, separator) = (self.0, separator.into());
        Piece::Repeat { item, separator }.into()
    }

    /// An arm that these pieces guard.
    pub fn guarding(self, then: impl Into<Pieces>) -> Arm {
        Arm {
            guard: self.0,
            then: then.into().0,
        }
    }

    /// An arm that is all guard: if any of it fails, the next arm is tried.
    pub fn attempt(self) -> Arm {
        self.guarding(Self::default())
    }

    /// An arm that is taken once its first piece matches.
    pub fn arm(mut self) -> Arm {
        let then = Self(self.0.split_off(self.0.len().min(1)));
        self.guarding(then)
    }

    /// An arm that is always taken.
    pub fn otherwise(self) -> Arm {
        Self::default().guarding(self)
    }

    /// These pieces if the first of them matches, and otherwise nothing.
    pub fn optional(self) -> Self {
        choice([self.arm(), Arm::default()])
    }

    /// Whether these can be tried and undone cheaply.
    pub fn is_simple(&self) -> bool {
        let is_simple = |piece: &Piece| !matches!(piece, Piece::Choice(_) | Piece::Json { .. });
        self.count() <= 16 && self.0.iter().all(is_simple)
    }

    pub fn count(&self) -> usize {
        count(&self.0)
    }

    /// The layout of lines that are these pieces and an ending that `records` have.
    pub fn into_layout(self, records: &[&str], marks: Marks, decimal_point: u8) -> Option<Layout> {
        let returns: Tally<_> = records.iter().map(|it| it.ends_with("\r\n")).collect();
        let line = match (returns.has(true), returns.has(false)) {
            (true, true) => self.then(literal("\r").optional()),
            (true, false) => self.literal("\r"),
            (false, _) => self,
        };
        (line.count() < MAX_PIECES).then(|| Layout {
            marks,
            decimal_point,
            pieces: line.literal("\n").0,
        })
    }
}

impl From<Piece> for Pieces {
    fn from(piece: Piece) -> Self {
        Self(vec![piece])
    }
}

impl From<Text> for Pieces {
    fn from(text: Text) -> Self {
        Piece::Text(text).into()
    }
}

fn count(pieces: &[Piece]) -> usize {
    let inside = |piece: &Piece| match piece {
        Piece::Span { pieces, .. } | Piece::Repeat { item: pieces, .. } => count(pieces),
        Piece::Choice(arms) => arms
            .iter()
            .map(|it| count(&it.guard) + count(&it.then))
            .sum(),
        _ => 0,
    };
    pieces.len() + pieces.iter().map(inside).sum::<usize>()
}

/// The first of `arms` that applies. A lone arm needs no branch.
pub fn choice(arms: impl IntoIterator<Item = Arm>) -> Pieces {
    match <[Arm; 1]>::try_from(Vec::from_iter(arms)) {
        Ok([Arm { guard, then }]) => Pieces(guard).then(Pieces(then)),
        Err(arms) => Piece::Choice(arms).into(),
    }
}

/// Matches nothing, and so leaves the record to the decoder.
pub fn fail() -> Pieces {
    choice([])
}

/// Fails if any of `guards` matches, and otherwise consumes nothing.
pub fn unless(guards: impl IntoIterator<Item = Pieces>) -> Pieces {
    let refusals = guards.into_iter().map(|guard| guard.guarding(fail()));
    choice(refusals.chain([Arm::default()]))
}

/// Everything up to the end of the line, quotes and tabs included.
pub fn rest_of_line() -> Pieces {
    let text = Pieces::from(Text::plain(None, Until::Quote));
    text.repeat("\"").repeat("\t")
}

/// The lengths of a sample's texts. One with an escape in it counts as having none.
#[derive(Clone, Debug, Default)]
pub struct Lengths {
    lengths: Tally<Option<usize>>,
    has_empty: bool,
}

impl Lengths {
    /// Fewer texts than this may share a length by chance.
    const MIN_TEXTS: usize = 32;

    pub fn add(&mut self, text: &str) {
        self.lengths
            .add((!text.contains(['\\', '"'])).then_some(text.len()));
        self.has_empty |= text.is_empty();
    }

    /// Plain text, of the length that all had if there is one.
    pub fn text(&self, slot: Option<Slot>, until: Until) -> Text {
        let (commonest, total) = (self.lengths.commonest().flatten(), self.lengths.total());
        let len = commonest
            .filter(|&len| total >= Self::MIN_TEXTS && self.lengths.count(Some(len)) == total);
        Text {
            len: len
                .and_then(|len| len.try_into().ok())
                .filter(|&len| len <= Text::LONGEST_FIXED),
            ..Text::plain(slot, until)
        }
    }

    /// How to treat no bytes at all, where they are NULL.
    pub fn empty_as_null(&self) -> Empty {
        if self.has_empty {
            Empty::Null
        } else {
            Empty::Fails
        }
    }
}

/// The kinds of a sample's numbers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Numbers {
    kinds: Kinds,
}

impl Numbers {
    /// Notes `text` if it is a number that a layout can read, and says whether it is.
    pub fn add(&mut self, text: &str, decimal_point: u8, reading: Reading) -> bool {
        let exact = reading == Reading::Exact;
        let kind = infer(text, decimal_point, exact).kind();
        if kind == Kind::Text {
            return false;
        }
        self.kinds = self.kinds | kind;
        // Without `Decimal` among its kinds, a piece would read a fraction as a double.
        if exact && kind != Kind::Integer {
            self.kinds = self.kinds | Kind::Decimal;
        }
        true
    }

    pub fn piece(self, slot: Option<Slot>) -> Pieces {
        let kinds = self.kinds;
        Piece::Number { slot, kinds }.into()
    }
}
