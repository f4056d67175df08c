//! Text in a record: its end is the next bit in a bitmap.

use weir_ir::layout::{Empty, Escapes, Text, Until};
use weir_ir::{Kind, Kinds};
use weir_runtime::kernel::{ByteClass, Helper};

use super::Matcher;
use crate::asm::{Flag, Label, Word, field};
use crate::val::{Join, Val};

/// How many bits one unaligned load of a bitmap is sure to give.
const WINDOW: u32 = Text::LONGEST_FIXED + 1;

impl<'f> Matcher<'f> {
    pub(super) fn text(&mut self, piece: &Text, fail: Label) {
        let (asm, start) = (self.asm, self.at);
        let (len, is_escaped) = match piece.len {
            Some(len) => {
                asm.goto_if(
                    (self.marks(piece.until, start) & ((2u64 << len) - 1)).ne(1u64 << len),
                    fail,
                );
                self.at = start + len;
                (asm.word(len), asm.flag(false))
            }
            None => {
                let is_escaped = self.find_end(piece, fail);
                (self.at - start, is_escaped)
            }
        };
        if piece.empty == Empty::Fails {
            asm.goto_if(len.eq(0), fail);
        }
        if piece.slot.is_some() {
            let value = self.text_value(
                piece,
                Val::new(Kind::Text, self.text + start, len),
                is_escaped,
            );
            self.fill(piece.slot, value);
        }
    }

    /// Moves to the end of the text. If the text is wanted, tells whether it has an escape.
    fn find_end(&mut self, piece: &Text, fail: Label) -> Flag<'f> {
        let asm = self.asm;
        let (from, end, is_escaped) = (asm.local(self.at), asm.declare(), asm.local(0));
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
        self.at = end.get();
        if piece.slot.is_some() && piece.escapes != Escapes::None {
            is_escaped.get().ne(0)
        } else {
            asm.flag(false)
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
        if piece.empty == Empty::Null {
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
