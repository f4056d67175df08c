//! Comparing and searching text inline. All text has padding behind it, so loads may overrun.

use weir_ir::{CastMode, Expr, Function, Kind, Literal};

use super::{Outcomes, Scope};
use crate::asm::{Label, Word, field};
use crate::val::{Join, Val};

/// Longer literals are left to the runtime's search, which is linear at worst.
const LONGEST_INLINE: usize = 32;

impl<'f> Scope<'f> {
    /// `UPPER`, `LOWER` or `LENGTH`, inline for short ASCII text.
    pub(super) fn on_ascii(&mut self, function: Function, expr: &Expr) -> Val<'f> {
        let (asm, mut join, otherwise) = (self.asm, Join::new(self.asm), self.asm.rare_label());
        let text = self.value(&expr.args[0]).present(join.null);
        asm.goto_if(text.extra.gt(32), otherwise);
        let halves = [0, 16].map(|offset| (text.bits + offset).load_lanes());
        let wide = halves[0].high_bits() | (halves[1].high_bits() << 16);
        asm.goto_if((wide & ((asm.word(1) << text.extra) - 1)).ne(0), otherwise);
        if function == Function::Length {
            join.give(Val::of(Kind::Integer, text.extra));
        } else {
            let (changed, first) = (
                asm.data(&[0; 32]),
                if function == Function::Upper {
                    b'a'
                } else {
                    b'A'
                },
            );
            for (index, half) in halves.into_iter().enumerate() {
                (changed + 16 * index)
                    .store_lanes(half ^ (half.within(first, 26) & asm.lanes(0x20)));
            }
            join.give(Val {
                bits: changed,
                ..text
            });
        }
        asm.place(otherwise);
        join.give(self.call(
            function,
            &[text],
            CastMode::Strict,
            expr.ty.kinds() - Kind::Null,
        ));
        join.finish()
    }

    /// Emits a search for a literal, if the call is one.
    pub(super) fn search(&mut self, function: Function, args: &[Expr], outcomes: Outcomes) -> bool {
        use Function::{Contains, EndsWith, StartsWith};
        let part = match (function, args.get(1).and_then(Expr::as_literal)) {
            (Contains | EndsWith | StartsWith, Some(Literal::Text(part)))
                if part.len() <= LONGEST_INLINE =>
            {
                part
            }
            _ => return false,
        };
        let (asm, part) = (self.asm, part.as_bytes());
        let text = self.value(&args[0]).present(outcomes.null);
        let last_start = text.extra - part.len();
        asm.goto_if(last_start.lt(0), outcomes.no);
        match function {
            Contains if !part.is_empty() => {
                find(text.bits, text.bits + last_start, part, outcomes.no)
            }
            EndsWith => (text.bits + last_start).expect(part, outcomes.no),
            _ => text.bits.expect(part, outcomes.no),
        }
        asm.goto(outcomes.yes);
        true
    }
}

/// Goes to `absent` unless `part` starts between `first` and `last`. Its first and last bytes are
/// looked for 16 places at a time, and only where both fit is the whole compared.
fn find<'f>(first: Word<'f>, last: Word<'f>, part: &[u8], absent: Label) {
    let asm = first.asm();
    let (at, found) = (asm.local(first), asm.label());
    let blocks = asm.loop_head();
    let fitting = |index: usize| (at.get() + index).load_lanes().matching(part[index]);
    let candidates = asm.local((fitting(0) & fitting(part.len() - 1)).high_bits());
    let each_candidate = asm.loop_head();
    asm.when(candidates.get().ne(0), || {
        let (start, next) = (at.get() + candidates.get().trailing_zeros(), asm.label());
        asm.goto_if(last.below(start), absent);
        start.expect(part, next);
        asm.goto(found);
        asm.place(next);
        candidates.set(candidates.get() & (candidates.get() - 1));
        asm.goto(each_candidate);
    });
    at.set(at.get() + 16);
    asm.branch(last.below(at.get()), absent, blocks);
    asm.place(found);
}

/// The first 16 bytes at `address` as two words, with zeros in place of those past `len`.
pub fn first_words<'f>(address: Word<'f>, len: Word<'f>) -> [Word<'f>; 2] {
    let mask = field!(len.asm(), masks) + 16 - len.min(16);
    [0, 8].map(|offset| (address + offset).load() & (mask + offset).read_anywhere())
}

impl<'f> Val<'f> {
    /// Emits `each` for the offsets of the 16-byte blocks that cover a span past its first 16
    /// bytes. The last block ends where the span does.
    pub fn each_later_block(self, each: impl FnOnce(Word<'f>)) {
        let asm = self.asm();
        asm.rarely(self.extra.gt(16), || {
            let (offset, last) = (asm.local(16), self.extra - 16);
            let top = asm.loop_head();
            each(offset.get().min(last));
            offset.set(offset.get() + 16);
            asm.goto_if(offset.get().lt(self.extra), top);
        });
    }
}

/// Goes to `otherwise` unless the bytes at `other` start with those of `span`.
pub fn expect_same_text<'f>(span: Val<'f>, other: Word<'f>, otherwise: Label) {
    let asm = span.asm();
    let ([a, b], [c, d]) = (
        first_words(span.bits, span.extra),
        first_words(other, span.extra),
    );
    asm.goto_if(((a ^ c) | (b ^ d)).ne(0), otherwise);
    span.each_later_block(|offset| {
        asm.goto_if(
            ((span.bits + offset).load_lanes() ^ (other + offset).load_lanes()).any(),
            otherwise,
        );
    });
}
