//! Values in generated code: 64-bit words, the flags that comparing gives, and doubles.

use std::ops;

use cranelift::prelude::*;

use super::Asm;

/// An integer or an address. Arithmetic wraps, and `>>` shifts zeros in.
#[derive(Clone, Copy)]
pub struct Word<'f> {
    pub(super) asm: &'f Asm<'f>,
    repr: Repr,
}

#[derive(Clone, Copy)]
enum Repr {
    Constant(i64),
    /// A value plus a constant, kept apart so that the constant ends up in an addressing mode.
    Offset(Value, i64),
    /// Looked up only if it is used, so that no path carries a value that nothing needs.
    Variable(Variable),
}

/// A word, or a Rust integer to be used as one.
pub trait Operand<'f>: Copy {
    fn word(self, asm: &'f Asm<'f>) -> Word<'f>;
}

impl<'f> Operand<'f> for Word<'f> {
    fn word(self, _: &'f Asm<'f>) -> Self {
        self
    }
}

macro_rules! constants {
    ($($integer:ty),+) => {$(
        impl<'f> Operand<'f> for $integer {
            fn word(self, asm: &'f Asm<'f>) -> Word<'f> {
                Word { asm, repr: Repr::Constant(self as i64) }
            }
        }
    )+};
}
constants!(i32, i64, u8, u32, u64, usize, weir_ir::Kind);

impl<'f> Asm<'f> {
    pub fn word(&'f self, operand: impl Operand<'f>) -> Word<'f> {
        operand.word(self)
    }

    pub fn flag(&'f self, known: bool) -> Flag<'f> {
        Flag {
            asm: self,
            state: Ok(known),
        }
    }

    pub fn real(&'f self, number: f64) -> Real<'f> {
        Real {
            asm: self,
            value: self.emit(|ins| ins.f64const(number)),
        }
    }
}

impl<'f> Word<'f> {
    pub(super) fn of(asm: &'f Asm<'f>, value: Value) -> Self {
        Self {
            asm,
            repr: Repr::Offset(value, 0),
        }
    }

    pub(super) fn lazy(asm: &'f Asm<'f>, variable: Variable) -> Self {
        Self {
            asm,
            repr: Repr::Variable(variable),
        }
    }

    pub fn asm(self) -> &'f Asm<'f> {
        self.asm
    }

    pub fn as_constant(self) -> Option<i64> {
        match self.repr {
            Repr::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    pub(super) fn value(self) -> Value {
        match self.repr {
            Repr::Constant(constant) => self.asm.emit(|ins| ins.iconst(types::I64, constant)),
            Repr::Offset(value, 0) => value,
            Repr::Offset(value, offset) => self.asm.emit(|ins| ins.iadd_imm_s(value, offset)),
            Repr::Variable(_) if !self.asm.is_reached() => self.asm.parameters[0],
            Repr::Variable(variable) => self.asm.build(|builder| builder.use_var(variable)),
        }
    }

    /// A value and a constant that add up to this word.
    pub(super) fn split(self) -> (Value, i64) {
        match self.repr {
            Repr::Offset(value, offset) => (value, offset),
            _ => (self.value(), 0),
        }
    }

    fn unary(self, emit: impl FnOnce(super::FuncInstBuilder<'_, 'f>, Value) -> Value) -> Self {
        let value = self.value();
        Self::of(self.asm, self.asm.emit(|ins| emit(ins, value)))
    }

    fn binary(
        self,
        other: Self,
        emit: impl FnOnce(super::FuncInstBuilder<'_, 'f>, Value, Value) -> Value,
    ) -> Self {
        let other = other.value();
        self.unary(|ins, value| emit(ins, value, other))
    }

    pub fn trailing_zeros(self) -> Self {
        self.unary(|ins, value| ins.ctz(value))
    }

    /// All ones if the word is negative, and otherwise zero.
    pub fn sign(self) -> Self {
        self.unary(|ins, value| ins.sshr_imm_u(value, 63))
    }

    pub fn min(self, other: impl Operand<'f>) -> Self {
        let other = other.word(self.asm);
        match self.as_constant().zip(other.as_constant()) {
            Some((a, b)) => self.asm.word(a.min(b)),
            None => self.binary(other, |ins, a, b| ins.smin(a, b)),
        }
    }

    pub fn max(self, other: Self) -> Self {
        self.binary(other, |ins, a, b| ins.smax(a, b))
    }

    /// The divisor must be positive.
    pub fn remainder(self, divisor: Self) -> Self {
        self.binary(divisor, |ins, a, b| ins.srem(a, b))
    }

    /// The two halves of the full product, XORed: the mixing step of a hash.
    pub fn folded_product(self, other: impl Operand<'f>) -> Self {
        let wide = |word: Self| word.unary(|ins, value| ins.uextend(types::I128, value));
        let product = wide(self)
            .binary(wide(other.word(self.asm)), |ins, a, b| ins.imul(a, b))
            .value();
        if !self.asm.is_reached() {
            return self;
        }
        let (low, high) = self.asm.build(|builder| builder.ins().isplit(product));
        Self::of(self.asm, low) ^ Self::of(self.asm, high)
    }

    /// The signed sum, difference or product, and whether it overflowed.
    pub fn overflowing(self, operator: weir_ir::Arithmetic, other: Self) -> (Self, Flag<'f>) {
        let (asm, a, b) = (self.asm, self.value(), other.value());
        if !asm.is_reached() {
            return (self, asm.flag(false));
        }
        let (result, overflow) = asm.build(|builder| match operator {
            weir_ir::Arithmetic::Add => builder.ins().sadd_overflow(a, b),
            weir_ir::Arithmetic::Subtract => builder.ins().ssub_overflow(a, b),
            _ => builder.ins().smul_overflow(a, b),
        });
        (
            Self::of(asm, result),
            Flag {
                asm,
                state: Err(overflow),
            },
        )
    }

    /// The nearest double.
    pub fn to_real(self) -> Real<'f> {
        match self.as_constant() {
            Some(constant) => self.asm.real(constant as f64),
            None => Real {
                asm: self.asm,
                value: self
                    .unary(|ins, it| ins.fcvt_from_sint(types::F64, it))
                    .value(),
            },
        }
    }

    /// The double that has these bits.
    pub fn as_real(self) -> Real<'f> {
        match self.as_constant() {
            Some(bits) => self.asm.real(f64::from_bits(bits as u64)),
            None => {
                let cast = self.unary(|ins, it| ins.bitcast(types::F64, MemFlagsData::new(), it));
                Real {
                    asm: self.asm,
                    value: cast.value(),
                }
            }
        }
    }
}

impl<'f, T: Operand<'f>> ops::Add<T> for Word<'f> {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.word(self.asm);
        let repr = match (self.repr, other.repr) {
            (Repr::Constant(a), Repr::Constant(b)) => Repr::Constant(a.wrapping_add(b)),
            (Repr::Constant(_), _) => return other + self,
            (_, Repr::Constant(constant)) => {
                let (value, offset) = self.split();
                Repr::Offset(value, offset.wrapping_add(constant))
            }
            _ => {
                let ((a, a_offset), (b, b_offset)) = (self.split(), other.split());
                Repr::Offset(
                    self.asm.emit(|ins| ins.iadd(a, b)),
                    a_offset.wrapping_add(b_offset),
                )
            }
        };
        Self { repr, ..self }
    }
}

impl<'f, T: Operand<'f>> ops::Sub<T> for Word<'f> {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        let other = other.word(self.asm);
        match (self.repr, other.repr) {
            (_, Repr::Constant(constant)) => self + constant.wrapping_neg(),
            (Repr::Offset(a, plus), Repr::Offset(b, minus)) if a == b => {
                self.asm.word(plus.wrapping_sub(minus))
            }
            _ => self.binary(other, |ins, a, b| ins.isub(a, b)),
        }
    }
}

/// `neutral` is the right operand that changes nothing.
macro_rules! operators {
    ($($trait:ident::$method:ident => $instruction:ident, $neutral:literal, $fold:expr;)+) => {$(
        impl<'f, T: Operand<'f>> ops::$trait<T> for Word<'f> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                let other = other.word(self.asm);
                let fold: fn(i64, i64) -> i64 = $fold;
                match (self.as_constant(), other.as_constant()) {
                    (Some(a), Some(b)) => self.asm.word(fold(a, b)),
                    (_, Some($neutral)) => self,
                    _ => self.binary(other, |ins, a, b| ins.$instruction(a, b)),
                }
            }
        }
    )+};
}
operators! {
    Mul::mul => imul, 1, i64::wrapping_mul;
    BitAnd::bitand => band, -1, |a, b| a & b;
    BitOr::bitor => bor, 0, |a, b| a | b;
    BitXor::bitxor => bxor, 0, |a, b| a ^ b;
    Shl::shl => ishl, 0, |a, b| a.wrapping_shl(b as u32);
    Shr::shr => ushr, 0, |a, b| (a as u64).wrapping_shr(b as u32) as i64;
}

macro_rules! comparisons {
    ($($method:ident => $code:ident, $fold:expr;)+) => {
        impl<'f> Word<'f> {$(
            pub fn $method(self, other: impl Operand<'f>) -> Flag<'f> {
                let other = other.word(self.asm);
                let fold: fn(i64, i64) -> bool = $fold;
                let state = match (self.as_constant(), other.as_constant()) {
                    (Some(a), Some(b)) => Ok(fold(a, b)),
                    _ => Err(self.binary(other, |ins, a, b| ins.icmp(IntCC::$code, a, b)).value()),
                };
                Flag { asm: self.asm, state }
            }
        )+}
    };
}
comparisons! {
    eq => Equal, |a, b| a == b;
    ne => NotEqual, |a, b| a != b;
    lt => SignedLessThan, |a, b| a < b;
    le => SignedLessThanOrEqual, |a, b| a <= b;
    gt => SignedGreaterThan, |a, b| a > b;
    ge => SignedGreaterThanOrEqual, |a, b| a >= b;
    below => UnsignedLessThan, |a, b| (a as u64) < b as u64;
    not_below => UnsignedGreaterThanOrEqual, |a, b| a as u64 >= b as u64;
}

/// A condition.
#[derive(Clone, Copy)]
pub struct Flag<'f> {
    pub(super) asm: &'f Asm<'f>,
    /// `Ok` if it is known now, and otherwise the byte that will tell.
    pub(super) state: Result<bool, Value>,
}

impl<'f> Flag<'f> {
    /// Chooses with no branch.
    pub fn select(self, yes: impl Operand<'f>, no: impl Operand<'f>) -> Word<'f> {
        let (yes, no) = (yes.word(self.asm), no.word(self.asm));
        match self.state {
            Ok(true) => yes,
            Ok(false) => no,
            Err(flag) => yes.binary(no, |ins, yes, no| ins.select(flag, yes, no)),
        }
    }

    /// 1 or 0.
    pub fn to_word(self) -> Word<'f> {
        match self.state {
            Ok(known) => self.asm.word(u8::from(known)),
            Err(flag) => Word::of(self.asm, self.asm.emit(|ins| ins.uextend(types::I64, flag))),
        }
    }
}

/// A double.
#[derive(Clone, Copy)]
pub struct Real<'f> {
    pub(super) asm: &'f Asm<'f>,
    pub(super) value: Value,
}

impl<'f> Real<'f> {
    pub fn bits(self) -> Word<'f> {
        Word::of(
            self.asm,
            self.asm
                .emit(|ins| ins.bitcast(types::I64, MemFlagsData::new(), self.value)),
        )
    }

    /// Rounds toward zero, and saturates.
    pub fn to_word(self) -> Word<'f> {
        Word::of(
            self.asm,
            self.asm
                .emit(|ins| ins.fcvt_to_sint_sat(types::I64, self.value)),
        )
    }

    pub fn sqrt(self) -> Self {
        Self {
            value: self.asm.emit(|ins| ins.sqrt(self.value)),
            ..self
        }
    }

    pub fn compare(self, code: FloatCC, other: Self) -> Flag<'f> {
        Flag {
            asm: self.asm,
            state: Err(self.asm.emit(|ins| ins.fcmp(code, self.value, other.value))),
        }
    }

    pub fn is_nan(self) -> Flag<'f> {
        self.compare(FloatCC::Unordered, self)
    }
}

macro_rules! real_operators {
    ($($trait:ident::$method:ident => $instruction:ident),+) => {$(
        impl ops::$trait for Real<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self { value: self.asm.emit(|ins| ins.$instruction(self.value, other.value)), ..self }
            }
        }
    )+};
}
real_operators!(Add::add => fadd, Sub::sub => fsub, Mul::mul => fmul, Div::div => fdiv);
