//! Numbers in a record, eight digits at a time. The result is exact, or is left to the runtime.

use weir_ir::{Kind, Kinds};
use weir_runtime::kernel::Helper;

use super::Matcher;
use crate::asm::{Label, Local, Word, field};
use crate::val::{Join, Val};

/// So many digits fit a double exactly, and one division then rounds correctly.
const EXACT_DIGITS: i32 = 15;

/// The digits that eight bytes start with.
#[derive(Clone, Copy)]
struct Digits<'f> {
    /// Each digit's value in its byte. The other bytes hold anything.
    values: Word<'f>,
    /// The high bit of each byte that is not a digit. It is sure up to the first that is not ASCII.
    others: Word<'f>,
    count: Word<'f>,
}

impl<'f> Digits<'f> {
    fn at(address: Word<'f>) -> Self {
        let values = address.read() ^ u64::from_ne_bytes([b'0'; 8]);
        let too_large = values + u64::from_ne_bytes([0x80 - 10; 8]);
        Self::new(values, (values | too_large) & u64::from_ne_bytes([0x80; 8]))
    }

    fn new(values: Word<'f>, others: Word<'f>) -> Self {
        Self {
            values,
            others,
            count: others.trailing_zeros() >> 3,
        }
    }

    /// The same bytes, with the first that is not a digit taken out and a zero put in front.
    fn without_point(self) -> Self {
        let point = self.others & (self.others * -1);
        let through_point = (point << 1) - 1;
        let values = ((self.values << 8) & through_point) | (self.values & (through_point ^ -1));
        Self::new(values, self.others ^ point)
    }

    /// There must be at least one.
    fn number(self) -> Word<'f> {
        eight_digits(self.values << (self.count * -8))
    }
}

/// The number whose digits are the bytes of `values`, the most significant first.
pub fn eight_digits(values: Word<'_>) -> Word<'_> {
    let pairs = ((values * (10 << 8 | 1)) >> 8) & 0x00ff_00ff_00ff_00ff_u64;
    let fours = ((pairs * (100 << 16 | 1)) >> 16) & 0x0000_ffff_0000_ffff_u64;
    (fours * (10_000_u64 << 32 | 1)) >> 32
}

/// One number being matched.
struct Number<'f> {
    /// The address that offsets count from.
    text: Word<'f>,
    decimal_point: u8,
    kinds: Kinds,
    /// If not, the conversions are never used, and Cranelift drops them.
    is_wanted: bool,
    /// All ones if it is negative.
    sign: Word<'f>,
    value: Join<'f>,
    end: Local<'f>,
    /// Where the runtime reads it instead.
    difficult: Label,
}

impl<'f> Matcher<'f> {
    pub(super) fn number(&mut self, slot: Option<usize>, kinds: Kinds, fail: Label) {
        let asm = self.asm;
        let (first, sign) = (asm.local(self.at), asm.local(0));
        asm.rarely(self.here().read_bytes(1).eq(b'-'), || {
            first.set(self.at + 1);
            sign.set(-1);
        });
        let mut number = Number {
            text: self.text,
            decimal_point: self.decimal_point,
            kinds,
            is_wanted: slot.is_some(),
            sign: sign.settled(),
            value: Join::new(asm),
            end: asm.declare(),
            difficult: asm.rare_label(),
        };
        number.inline(first.get(), fail);

        asm.place(number.difficult);
        let exact = asm.word(u8::from(kinds.contains(Kind::Decimal)));
        let len = asm.call(
            Helper::ReadNumber,
            &[self.here(), asm.word(self.decimal_point), exact],
        );
        asm.goto_if(len.eq(0), fail);
        let admitted = if slot.is_some() {
            kinds
        } else {
            Kinds::NUMBERS
        };
        number.give(
            Val::load(field!(asm, result), Kinds::NUMBERS).require(admitted, fail),
            self.at + len,
        );
        self.fill(slot, number.value.finish());
        self.at = number.end.get();
    }
}

impl<'f> Number<'f> {
    /// Matches the digits from offset `first`.
    fn inline(&mut self, first: Word<'f>, fail: Label) {
        let (asm, digits) = (first.asm(), Digits::at(self.text + first));
        asm.goto_if((digits.others & 0x80).ne(0), fail);
        let has_leading_zero = ((digits.values & 0xff) | (digits.others & 0x8000)).eq(0);
        asm.goto_if(has_leading_zero, fail);

        // What does not fit in one word is its whole part, and then perhaps a fraction.
        let (long, whole, count) = (asm.rare_label(), asm.declare(), asm.declare());
        asm.rarely(digits.others.eq(0), || {
            let more = Digits::at(self.text + first + 8);
            asm.goto_if(more.others.eq(0), self.difficult);
            whole.set(
                digits.number() * power_of_ten(more.count)
                    + more.count.eq(0).select(0, more.number()),
            );
            count.set(more.count + 8);
            asm.goto(long);
        });
        self.by_point(first + digits.count, digits.number(), |number| {
            let all = digits.without_point();
            asm.rarely(all.others.eq(0), || {
                whole.set(digits.number());
                count.set(digits.count);
                asm.goto(long);
            });
            number.give_fraction(
                all.number(),
                all.count - digits.count - 1,
                first + all.count,
            );
        });

        asm.place(long);
        let (whole, count) = (
            if self.is_wanted {
                whole.get()
            } else {
                asm.word(0)
            },
            count.get(),
        );
        self.by_point(first + count, whole, |number| {
            let fraction = Digits::at(number.text + first + count + 1);
            asm.goto_if(fraction.others.eq(0), number.difficult);
            asm.goto_if((count + fraction.count).gt(EXACT_DIGITS), number.difficult);
            let units = whole * power_of_ten(fraction.count) + fraction.number();
            number.give_fraction(units, fraction.count, first + count + 1 + fraction.count);
        });
    }

    /// Emits `with_fraction` for a point at offset `point`, and otherwise gives the integer `whole`.
    fn by_point(
        &mut self,
        point: Word<'f>,
        whole: Word<'f>,
        with_fraction: impl FnOnce(&mut Self),
    ) {
        let asm = point.asm();
        let no_point = if self.kinds.contains(Kind::Integer) {
            asm.label()
        } else {
            self.difficult
        };
        if self.kinds.meets(Kind::Double | Kind::Decimal) {
            asm.goto_if(
                (self.text + point).read_bytes(1).ne(self.decimal_point),
                no_point,
            );
            with_fraction(self);
        }
        asm.goto(no_point);
        if self.kinds.contains(Kind::Integer) {
            asm.place(no_point);
            self.give(Val::of(Kind::Integer, self.signed(whole)), point);
        }
    }

    fn give_fraction(&mut self, units: Word<'f>, scale: Word<'f>, end: Word<'f>) {
        let asm = end.asm();
        asm.goto_if(scale.eq(0), self.difficult);
        asm.goto_if(
            ((self.text + end).read_bytes(1) | 0x20).eq(b'e'),
            self.difficult,
        );
        if self.kinds.contains(Kind::Decimal) || !self.is_wanted {
            return self.give(Val::new(Kind::Decimal, self.signed(units), scale), end);
        }
        let divisor = (field!(asm, double_powers_of_ten) + (scale << 3)).load_real();
        self.give(
            Val::of(
                Kind::Double,
                (units.to_real() / divisor).bits() | (self.sign << 63),
            ),
            end,
        );
    }

    fn signed(&self, magnitude: Word<'f>) -> Word<'f> {
        if self.is_wanted {
            (magnitude ^ self.sign) - self.sign
        } else {
            magnitude
        }
    }

    fn give(&mut self, value: Val<'f>, end: Word<'f>) {
        self.end.set(end);
        self.value.give(if self.is_wanted {
            value
        } else {
            Val::null(end.asm())
        });
    }
}

fn power_of_ten(exponent: Word<'_>) -> Word<'_> {
    (field!(exponent.asm(), powers_of_ten) + (exponent << 3)).read()
}
