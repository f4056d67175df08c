//! Text in a record: its end is the next bit in a bitmap.

use weir_ir::layout::{Escapes, Text, Until};
use weir_ir::{Kind, Kinds};
use weir_runtime::kernel::{ByteClass, Helper};

use super::Matcher;
use crate::asm::{Flag, Label, Word, field};
use crate::val::{Join, Val};

/// How many bits one unaligned load of a bitmap is sure to give.
const WINDOW: u32 = 56;

impl<'f> Matcher<'f> {
    pub(super) fn text(&mut self, piece: &Text, fail: Label) {
        let (asm, start) = (self.asm, self.at);
        let (from, end, is_escaped) = (asm.local(start), asm.declare(), asm.local(0));
        let (search, found) = (
            if piece.usual_len.is_some() {
                asm.rare_label()
            } else {
                asm.label()
            },
            asm.label(),
        );
        if let Some(len) = piece.usual_len.filter(|&len| len < WINDOW) {
            // The processor predicts this branch, and goes on without waiting for the bitmap.
            let marks = self.marks(piece.until, start) & ((2u64 << len) - 1);
            asm.goto_if(marks.ne(1u64 << len), search);
            end.set(start + len);
            asm.branch(self.is_escape(piece.escapes, end.get()), search, found);
            asm.place(search);
        }
        let top = asm.loop_head();
        let marks = self.marks(piece.until, from.get());
        asm.rarely(marks.eq(0), || {
            from.set(from.get() + WINDOW);
            asm.goto(top);
        });
        end.set(from.get() + marks.trailing_zeros());
        asm.rarely(self.is_escape(piece.escapes, end.get()), || {
            self.check_escape(piece.escapes, self.text + end.get(), fail);
            from.set(end.get() + 2);
            is_escaped.set(1);
            asm.goto(top);
        });
        asm.place(found);
        self.at = end.get();
        if piece.slot.is_some() {
            let raw = Val::new(Kind::Text, self.text + start, self.at - start);
            let is_escaped = if piece.escapes == Escapes::None {
                asm.flag(false)
            } else {
                is_escaped.get().ne(0)
            };
            let value = self.text_value(piece, raw, is_escaped);
            self.fill(piece.slot, value);
        }
    }

    /// The marks from offset `at` on: at least [`WINDOW`] of them, and then zeros.
    fn marks(&self, until: Until, at: Word<'f>) -> Word<'f> {
        let bitmap = (field!(self.asm, marks) + 8 * usize::from(until == Until::Separator)).read();
        (bitmap + (at >> 3)).read() >> (at & 7)
    }

    fn is_escape(&self, escapes: Escapes, at: Word<'f>) -> Flag<'f> {
        match escapes {
            Escapes::None => self.asm.flag(false),
            Escapes::Doubled => (self.text + at)
                .read_bytes(2)
                .eq(u32::from(u16::from_le_bytes(*b"\"\""))),
            Escapes::Json | Escapes::Backslash => (self.text + at).read_bytes(1).eq(b'\\'),
        }
    }

    fn check_escape(&self, escapes: Escapes, escape: Word<'f>, fail: Label) {
        let asm = self.asm;
        let byte = |offset: i32| (escape + offset).read_bytes(1);
        let class = |offset| (field!(asm, byte_classes) + byte(offset)).read_bytes(1);
        match escapes {
            Escapes::Json => asm.when((class(1) & ByteClass::SHORT_ESCAPE).eq(0), || {
                asm.goto_if(byte(1).ne(b'u'), fail);
                asm.goto_if(
                    (class(2) & class(3) & class(4) & class(5) & ByteClass::HEXADECIMAL).eq(0),
                    fail,
                );
            }),
            Escapes::Backslash => asm.goto_if(byte(1).below(b' '), fail),
            Escapes::None | Escapes::Doubled => {}
        }
    }

    fn text_value(&self, piece: &Text, raw: Val<'f>, is_escaped: Flag<'f>) -> Val<'f> {
        let asm = self.asm;
        let mut decoded = Join::new(asm);
        asm.rarely(is_escaped, || {
            asm.call(
                Helper::Unescape,
                &[raw.bits, raw.extra, asm.word(piece.escapes as u8)],
            );
            decoded.give(Val::load(field!(asm, result), Kind::Text));
        });
        decoded.give(raw);
        let text = decoded.finish();
        let mut join = Join::new(asm);
        if piece.empty_is_null {
            asm.goto_if(text.extra.eq(0), join.null);
        }
        if piece.infer {
            asm.call(
                Helper::InferNumber,
                &[text.bits, text.extra, asm.word(self.decimal_point)],
            );
            join.give(Val::load(
                field!(asm, result),
                piece.kinds() - Kinds::from(Kind::Null),
            ));
        }
        join.give(text);
        join.finish()
    }
}
