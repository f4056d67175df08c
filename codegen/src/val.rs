//! A SQL value in registers, with what is known of its kind when the code is emitted.

use std::mem::offset_of;

use weir_ir::{Kind, Kinds};
use weir_runtime::row::Header;
use weir_runtime::value::Cell;

use crate::asm::{Asm, Flag, Label, Local, Operand, Real, Word};

/// The three words of a [`Cell`]. The `bits` of a NULL may be anything.
#[derive(Clone, Copy)]
pub struct Val<'f> {
    /// The tag is one of these. If there is only one, the tag is a constant.
    pub kinds: Kinds,
    pub tag: Word<'f>,
    pub extra: Word<'f>,
    pub bits: Word<'f>,
}

pub const PLAIN_NUMBERS: Kinds = Kinds::of(&[Kind::Integer, Kind::Double]);

/// The kinds whose `extra` is not always zero.
const WITH_EXTRA: Kinds = Kinds::of(&[
    Kind::Decimal,
    Kind::Interval,
    Kind::Numeral,
    Kind::Text,
    Kind::Json,
]);

impl<'f> Val<'f> {
    pub fn new(kind: Kind, bits: Word<'f>, extra: impl Operand<'f>) -> Self {
        Self {
            kinds: kind.into(),
            tag: bits.asm().word(kind),
            extra: bits.asm().word(extra),
            bits,
        }
    }

    pub fn of(kind: Kind, bits: Word<'f>) -> Self {
        Self::new(kind, bits, 0)
    }

    pub fn null(asm: &'f Asm<'f>) -> Self {
        Self::of(Kind::Null, asm.word(0))
    }

    pub fn double(real: Real<'f>) -> Self {
        Self::of(Kind::Double, real.bits())
    }

    pub fn asm(self) -> &'f Asm<'f> {
        self.tag.asm()
    }

    /// The same value, where it is known to be among `kinds`.
    pub fn narrowed(self, kinds: impl Into<Kinds>) -> Self {
        let (asm, kinds) = (self.asm(), self.kinds & kinds);
        let tag = kinds.only().map_or(self.tag, |kind| asm.word(kind));
        Self {
            kinds,
            tag,
            extra: if kinds.meets(WITH_EXTRA) {
                self.extra
            } else {
                asm.word(0)
            },
            ..self
        }
    }

    pub fn is(self, kinds: impl Into<Kinds>) -> Flag<'f> {
        let (inside, outside) = (self.kinds & kinds, self.kinds);
        let outside = outside - inside;
        match (inside.only(), outside.only()) {
            _ if inside.is_empty() || outside.is_empty() => self.asm().flag(!inside.is_empty()),
            (Some(kind), _) => self.tag.eq(kind),
            (_, Some(kind)) => self.tag.ne(kind),
            _ if inside == self.kinds & Kinds::SPANS => self.tag.ge(Kind::Numeral),
            _ => (self.asm().word(u32::from(inside.bits())) >> self.tag & 1).ne(0),
        }
    }

    /// Emits `then` for the value if it is among `kinds`. That must end by jumping away, and the
    /// code that follows knows the value to be of the other kinds.
    pub fn case(&mut self, kinds: impl Into<Kinds>, then: impl FnOnce(Self)) {
        let kinds = kinds.into();
        self.asm()
            .when(self.is(kinds), || then(self.narrowed(kinds)));
        *self = self.narrowed(self.kinds - kinds);
    }

    /// As [`Self::case`], for kinds that are seldom met.
    pub fn rare_case(&mut self, kinds: impl Into<Kinds>, then: impl FnOnce(Self)) {
        let kinds = kinds.into();
        self.asm()
            .rarely(self.is(kinds), || then(self.narrowed(kinds)));
        *self = self.narrowed(self.kinds - kinds);
    }

    /// The value, having gone to `otherwise` if it is not among `kinds`.
    pub fn require(self, kinds: impl Into<Kinds>, otherwise: Label) -> Self {
        let kinds = kinds.into();
        self.asm().goto_unless(self.is(kinds), otherwise);
        self.narrowed(kinds)
    }

    /// The value, having gone to `otherwise` if it is NULL.
    pub fn present(self, otherwise: Label) -> Self {
        self.require(Kinds::ALL - Kind::Null, otherwise)
    }

    /// The value as a double, having gone to `otherwise` unless it is an integer or a double.
    /// `check` may also refuse an integer.
    pub fn to_real(self, otherwise: Label, check: impl FnOnce(Word<'f>)) -> Real<'f> {
        let (asm, mut join) = (self.asm(), Join::new(self.asm()));
        let not_double = if self.kinds.is_within(PLAIN_NUMBERS) {
            asm.label()
        } else {
            asm.rare_label()
        };
        if self.kinds.contains(Kind::Double) {
            join.give(self.require(Kind::Double, not_double));
            asm.place(not_double);
        }
        let integer = self
            .narrowed(Kinds::ALL - Kind::Double)
            .require(Kind::Integer, otherwise)
            .bits;
        check(integer);
        join.give(Self::double(integer.to_real()));
        join.finish().bits.as_real()
    }

    /// The tag and the extra, as the first word of a cell.
    pub fn head(self) -> Word<'f> {
        (self.extra << 32) | self.tag
    }

    /// The cell at `address`, which holds one of `kinds`.
    pub fn load(address: Word<'f>, kinds: impl Into<Kinds>) -> Self {
        let part = |offset, bytes| (address + offset).load_bytes(bytes);
        let (tag, extra) = (
            part(offset_of!(Cell, tag), 4),
            part(offset_of!(Cell, extra), 4),
        );
        Self {
            kinds: Kinds::ALL,
            tag,
            extra,
            bits: part(offset_of!(Cell, bits), 8),
        }
        .narrowed(kinds)
    }

    /// As [`Self::load`], for a cell that gives its text as an offset from `base`.
    pub fn load_relative(address: Word<'f>, base: Word<'f>, kinds: Kinds) -> Self {
        let value = Self::load(address, kinds);
        let is_span = value.narrowed(kinds - Kind::Null).is(Kinds::SPANS);
        Self {
            bits: value.bits + is_span.select(base, 0),
            ..value
        }
    }

    /// The value in a column of the row at `row`.
    pub fn load_column(row: Word<'f>, column: usize, kinds: Kinds) -> Self {
        Self::load_relative(row + Header::SIZE + column * Cell::SIZE, row, kinds)
    }

    pub fn store(self, address: Word<'f>) {
        address.store(self.head());
        (address + offset_of!(Cell, bits)).store(self.bits);
    }

    /// Stores the values side by side, for a helper to read, and returns their address.
    pub fn spill(asm: &'f Asm<'f>, values: &[Self]) -> Word<'f> {
        let cells = asm.data(&vec![0; values.len() * Cell::SIZE]);
        values
            .iter()
            .enumerate()
            .for_each(|(index, value)| value.store(cells + index * Cell::SIZE));
        cells
    }
}

/// A [`Val`] that is set on several paths.
#[derive(Clone, Copy)]
pub struct Slot<'f> {
    tag: Local<'f>,
    extra: Local<'f>,
    bits: Local<'f>,
}

impl<'f> Slot<'f> {
    pub fn new(asm: &'f Asm<'f>) -> Self {
        Self {
            tag: asm.declare(),
            extra: asm.declare(),
            bits: asm.declare(),
        }
    }

    pub fn set(self, value: Val<'f>) {
        self.tag.set(value.tag);
        self.extra.set(value.extra);
        self.bits.set(value.bits);
    }

    /// What it holds now, which is among `kinds`.
    pub fn get(self, kinds: Kinds) -> Val<'f> {
        self.read(kinds, Local::get)
    }

    /// The same, for a slot that is not set again while the value is in use.
    pub fn settled(self, kinds: Kinds) -> Val<'f> {
        self.read(kinds, Local::settled)
    }

    fn read(self, kinds: Kinds, read: fn(Local<'f>) -> Word<'f>) -> Val<'f> {
        Val {
            kinds: Kinds::ALL,
            tag: read(self.tag),
            extra: read(self.extra),
            bits: read(self.bits),
        }
        .narrowed(kinds)
    }
}

/// Where the paths that compute one value meet. It knows the kinds of just those that can be taken.
pub struct Join<'f> {
    asm: &'f Asm<'f>,
    slot: Slot<'f>,
    given: Vec<Val<'f>>,
    label: Label,
    /// Jumping here gives NULL.
    pub null: Label,
}

impl<'f> Join<'f> {
    pub fn new(asm: &'f Asm<'f>) -> Self {
        Self {
            asm,
            slot: Slot::new(asm),
            given: Vec::new(),
            label: asm.label(),
            null: asm.rare_label(),
        }
    }

    /// Ends a path, with `value`.
    pub fn give(&mut self, value: Val<'f>) {
        if self.asm.is_reached() {
            self.slot.set(value);
            self.given.push(value);
            self.asm.goto(self.label);
        }
    }

    /// The value. Every path must have ended.
    pub fn finish(mut self) -> Val<'f> {
        self.asm.place(self.null);
        self.give(Val::null(self.asm));
        self.asm.place(self.label);
        match self.given[..] {
            [] => Val::null(self.asm),
            [only] => only,
            _ => self.slot.settled(
                self.given
                    .iter()
                    .fold(Kinds::NONE, |kinds, value| kinds | value.kinds),
            ),
        }
    }
}
