//! Loads and stores, of words and of 16 bytes at a time. None needs alignment, and none may trap.

use std::ops;

use cranelift::prelude::*;

use super::{Asm, Flag, FuncInstBuilder, Operand, Word};

const CHANGING: MemFlagsData = MemFlagsData::new().with_notrap();
const FIXED: MemFlagsData = CHANGING.with_readonly();

impl<'f> Word<'f> {
    /// A base and a displacement for this address.
    fn address(self) -> (Value, i32) {
        let (base, offset) = self.split();
        i32::try_from(offset).map_or_else(|_| (self.value(), 0), |offset| (base, offset))
    }

    fn fetch(self, bytes: usize, flags: MemFlagsData) -> Self {
        let (base, offset) = self.address();
        let value = self.asm.emit(|ins| match bytes {
            1 => ins.uload8(types::I64, flags, base, offset),
            2 => ins.uload16(types::I64, flags, base, offset),
            4 => ins.uload32(flags, base, offset),
            _ => ins.load(types::I64, flags, base, offset),
        });
        Self::of(self.asm, value)
    }

    /// The word at this address.
    pub fn load(self) -> Self {
        self.fetch(8, CHANGING)
    }

    /// The 1, 2, 4 or 8 bytes at this address, extended with zeros.
    pub fn load_bytes(self, bytes: usize) -> Self {
        self.fetch(bytes, CHANGING)
    }

    /// As [`Self::load`], from memory that nothing writes to while the kernel runs.
    pub fn read(self) -> Self {
        self.fetch(8, FIXED)
    }

    /// As [`Self::read`], from an address that is valid wherever it is known. Cranelift can then
    /// share the load with its equals, and move it.
    pub fn read_anywhere(self) -> Self {
        self.fetch(8, FIXED.with_can_move())
    }

    pub fn read_bytes(self, bytes: usize) -> Self {
        self.fetch(bytes, FIXED)
    }

    fn put(self, value: Value, store: impl FnOnce(FuncInstBuilder<'_, 'f>, Value, Value, i32)) {
        let (base, offset) = self.address();
        if self.asm.is_reached() {
            self.asm
                .build(|builder| store(builder.ins(), value, base, offset));
        }
    }

    pub fn store(self, word: impl Operand<'f>) {
        self.put(word.word(self.asm).value(), |ins, value, base, offset| {
            _ = ins.store(CHANGING, value, base, offset)
        });
    }

    pub fn store_32(self, word: impl Operand<'f>) {
        let store = |ins: FuncInstBuilder<'_, 'f>, value, base, offset| {
            _ = ins.istore32(CHANGING, value, base, offset)
        };
        self.put(word.word(self.asm).value(), store);
    }

    /// Replaces the word at this address.
    pub fn update(self, change: impl FnOnce(Self) -> Self) {
        self.store(change(self.load()));
    }

    pub fn load_real(self) -> super::Real<'f> {
        let (base, offset) = self.address();
        super::Real {
            asm: self.asm,
            value: self
                .asm
                .emit(|ins| ins.load(types::F64, CHANGING, base, offset)),
        }
    }

    pub fn store_real(self, real: super::Real<'f>) {
        self.put(real.value, |ins, value, base, offset| {
            _ = ins.store(CHANGING, value, base, offset)
        });
    }

    pub fn load_lanes(self) -> Lanes<'f> {
        let (base, offset) = self.address();
        Lanes {
            asm: self.asm,
            value: self
                .asm
                .emit(|ins| ins.load(types::I8X16, CHANGING, base, offset)),
        }
    }

    pub fn store_lanes(self, lanes: Lanes<'f>) {
        self.put(lanes.value, |ins, value, base, offset| {
            _ = ins.store(CHANGING, value, base, offset)
        });
    }

    /// Goes to `otherwise` unless the bytes at this address are `literal`. They are compared from
    /// the left, so no more than 7 are read past the first that differs.
    pub fn expect(self, literal: &[u8], otherwise: super::Label) {
        for (found, wanted) in self.beside(literal) {
            self.asm.goto_if(found.ne(wanted), otherwise);
        }
    }

    /// Loads as many bytes as `literal` has, a word at a time, and gives each word with its part.
    pub fn beside(self, literal: &[u8]) -> impl Iterator<Item = (Self, u64)> {
        let width = 1 << literal.len().clamp(1, 8).ilog2();
        (0..literal.len()).step_by(width).map(move |start| {
            // The last word overlaps the one before it, so that none needs a mask.
            let start = start.min(literal.len() - width);
            let bytes = literal[start..start + width].iter().rev();
            let wanted = bytes.fold(0, |word, &byte| word << 8 | u64::from(byte));
            ((self + start).load_bytes(width), wanted)
        })
    }
}

/// Sixteen bytes.
#[derive(Clone, Copy)]
pub struct Lanes<'f> {
    asm: &'f Asm<'f>,
    value: Value,
}

impl<'f> Asm<'f> {
    /// Sixteen of `byte`.
    pub fn lanes(&'f self, byte: u8) -> Lanes<'f> {
        let byte = self.emit(|ins| ins.iconst(types::I8, i64::from(byte)));
        Lanes {
            asm: self,
            value: self.emit(|ins| ins.splat(types::I8X16, byte)),
        }
    }
}

impl<'f> Lanes<'f> {
    fn with(self, emit: impl FnOnce(FuncInstBuilder<'_, 'f>, Value) -> Value) -> Self {
        Self {
            value: self.asm.emit(|ins| emit(ins, self.value)),
            ..self
        }
    }

    /// All ones in each lane that holds `byte`.
    pub fn matching(self, byte: u8) -> Self {
        let wanted = self.asm.lanes(byte).value;
        self.with(|ins, lanes| ins.icmp(IntCC::Equal, lanes, wanted))
    }

    /// All ones in each lane that holds one of the `count` bytes from `first`.
    pub fn within(self, first: u8, count: u8) -> Self {
        let first = self.asm.lanes(first).value;
        self.with(|ins, lanes| ins.isub(lanes, first))
            .excess_over(self.asm.lanes(count - 1))
            .matching(0)
    }

    /// How far each lane is above that of `limits`, or zero.
    pub fn excess_over(self, limits: Self) -> Self {
        self.with(|ins, lanes| ins.usub_sat(lanes, limits.value))
    }

    /// A bit for each lane: its highest.
    pub fn high_bits(self) -> Word<'f> {
        Word::of(
            self.asm,
            self.with(|ins, lanes| ins.vhigh_bits(types::I64, lanes))
                .value,
        )
    }

    pub fn any(self) -> Flag<'f> {
        Flag {
            asm: self.asm,
            state: Err(self.with(|ins, lanes| ins.vany_true(lanes)).value),
        }
    }
}

macro_rules! operators {
    ($($trait:ident::$method:ident => $instruction:ident),+) => {$(
        impl ops::$trait for Lanes<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.with(|ins, lanes| ins.$instruction(lanes, other.value))
            }
        }
    )+};
}
operators!(BitAnd::bitand => band, BitOr::bitor => bor, BitXor::bitxor => bxor);
