//! A learned [`Layout`], as straight-line code. One emitter serves every format.
//!
//! Matching has no side effect, so a record that fails any guard can go to the general decoder.

mod number;
mod text;

pub use number::eight_digits;
use weir_ir::layout::{Arm, Layout, Piece};
use weir_ir::{Kind, Kinds};
use weir_runtime::kernel::Helper;

use crate::asm::{Asm, Label, Word};
use crate::val::{Slot, Val};

/// Matches the record at offset `start` of `text`, or goes to `miss`. Returns the values of its
/// `slots` and the offset of the next record.
pub fn match_record<'f>(
    layout: &Layout,
    slots: usize,
    text: Word<'f>,
    start: Word<'f>,
    miss: Label,
) -> (Vec<Val<'f>>, Word<'f>) {
    let asm = text.asm();
    let mut matcher = Matcher {
        asm,
        decimal_point: layout.decimal_point,
        text,
        at: start,
        slots: (0..slots).map(|_| Slot::new(asm)).collect(),
        known: vec![Known::default(); slots],
    };
    (0..slots).for_each(|slot| matcher.fill(Some(slot), Val::null(asm)));
    matcher.sequence(&layout.pieces, miss);
    let values = std::iter::zip(matcher.slots, matcher.known).map(|(slot, known)| {
        let value = slot.settled(known.kinds);
        Val {
            extra: known.extra.map_or(value.extra, |extra| asm.word(extra)),
            ..value
        }
    });
    (values.collect(), matcher.at)
}

struct Matcher<'f> {
    asm: &'f Asm<'f>,
    decimal_point: u8,
    text: Word<'f>,
    /// The offset of the next byte.
    at: Word<'f>,
    slots: Vec<Slot<'f>>,
    /// What each slot can hold here.
    known: Vec<Known>,
}

#[derive(Clone, Copy, Default)]
struct Known {
    kinds: Kinds,
    /// The length or the scale, if every path to here gives the same.
    extra: Option<i64>,
}

impl Known {
    fn or(self, other: Self) -> Self {
        let extra = other
            .extra
            .filter(|_| self.kinds.is_empty() || self.extra == other.extra);
        Self {
            kinds: self.kinds | other.kinds,
            extra,
        }
    }
}

impl<'f> Matcher<'f> {
    /// The address of the next byte.
    fn here(&self) -> Word<'f> {
        self.text + self.at
    }

    fn fill(&mut self, slot: Option<usize>, value: Val<'f>) {
        if let Some(slot) = slot {
            self.slots[slot].set(value);
            self.known[slot] = Known {
                kinds: value.kinds,
                extra: value.extra.as_constant(),
            };
        }
    }

    fn sequence(&mut self, pieces: &[Piece], fail: Label) {
        pieces.iter().for_each(|piece| self.piece(piece, fail));
    }

    fn piece(&mut self, piece: &Piece, fail: Label) {
        let asm = self.asm;
        match piece {
            Piece::Literal(bytes) => self.literal(bytes, fail),
            Piece::Ahead(bytes) => {
                let (next, found) = (self.here().read_bytes(1), asm.label());
                bytes
                    .iter()
                    .for_each(|&byte| asm.goto_if(next.eq(byte), found));
                asm.goto(fail);
                asm.place(found);
            }
            Piece::Text(text) => self.text(text, fail),
            Piece::Number { slot, kinds } => self.number(*slot, *kinds, fail),
            Piece::Json { depth } => {
                let len = asm.call(Helper::SkipJson, &[self.here(), asm.word(*depth)]);
                asm.goto_if(len.eq(0), fail);
                self.at = self.at + len;
            }
            Piece::Set { slot, value } => {
                let boolean = |truth: bool| Val::of(Kind::Boolean, asm.word(u8::from(truth)));
                self.fill(Some(*slot), value.map_or(Val::null(asm), boolean));
            }
            Piece::Span { slot, kind, pieces } => {
                let start = self.at;
                self.sequence(pieces, fail);
                self.fill(
                    Some(*slot),
                    Val::new(*kind, self.text + start, self.at - start),
                );
            }
            Piece::Choice(arms) => self.choice(arms, fail),
            Piece::Repeat { item, separator } => self.repeat(item, separator, fail),
        }
    }

    fn literal(&mut self, bytes: &[u8], fail: Label) {
        self.here().expect(bytes, fail);
        self.at = self.at + bytes.len();
    }

    fn choice(&mut self, arms: &[Arm], fail: Label) {
        let asm = self.asm;
        let (start, before) = (self.at, self.known.clone());
        let (end, done, mut after) = (
            asm.declare(),
            asm.label(),
            vec![Known::default(); before.len()],
        );
        for arm in arms {
            let next = asm.label();
            let at_risk = arm.guard.iter().flat_map(Piece::slots);
            let saved: Vec<_> = at_risk
                .map(|slot| (slot, self.slots[slot].get(before[slot].kinds)))
                .collect();
            self.sequence(&arm.guard, next);
            self.sequence(&arm.then, fail);
            if asm.is_reached() {
                after
                    .iter_mut()
                    .zip(&self.known)
                    .for_each(|(all, these)| *all = all.or(*these));
            }
            end.set(self.at);
            asm.goto(done);
            asm.place(next);
            saved
                .into_iter()
                .for_each(|(slot, value)| self.slots[slot].set(value));
            (self.at, self.known) = (start, before.clone());
        }
        asm.goto(fail);
        asm.place(done);
        (self.at, self.known) = (end.get(), after);
    }

    /// A later pass can leave in a slot only what the first could, so what is known still holds.
    fn repeat(&mut self, item: &[Piece], separator: &[u8], fail: Label) {
        let asm = self.asm;
        let (start, done) = (asm.local(self.at), asm.label());
        let top = asm.loop_head();
        self.at = start.get();
        self.sequence(item, fail);
        self.here().expect(separator, done);
        start.set(self.at + separator.len());
        asm.goto(top);
        asm.place(done);
    }
}
