//! Numbers in a record, eight digits at a time. The result is exact, or is left to the runtime.

use weir_ir::{Kind, Kinds};
use weir_runtime::kernel::Helper;

use super::Matcher;
use crate::asm::{Label, Word, field};
use crate::val::{Join, Val};

/// So many digits fit a double exactly, and one division then rounds correctly.
const EXACT_DIGITS: i32 = 15;

/// The digits that eight bytes start with.
#[derive(Clone, Copy)]
struct Digits<'f> {
    /// Each digit's value in its byte. The bytes after the digits hold anything.
    values: Word<'f>,
    /// The high bit of the first byte that is not a digit, and of some bytes after it.
    others: Word<'f>,
    count: Word<'f>,
}

impl<'f> Digits<'f> {
    fn at(address: Word<'f>) -> Self {
        let values = address.read() ^ u64::from_ne_bytes([b'0'; 8]);
        let others = (values | (values + u64::from_ne_bytes([0x80 - 10; 8])))
            & u64::from_ne_bytes([0x80; 8]);
        Self {
            values,
            others,
            count: others.trailing_zeros() >> 3,
        }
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

impl<'f> Matcher<'f> {
    pub(super) fn number(&mut self, slot: Option<usize>, kinds: Kinds, fail: Label) {
        let asm = self.asm;
        let kinds = if slot.is_some() {
            kinds
        } else {
            Kinds::NUMBERS - Kind::Decimal
        };
        let (mut join, end, long) = (Join::new(asm), asm.declare(), asm.rare_label());
        // With no slot the conversions are never used, and Cranelift drops them.
        let mut give = |value, at| {
            end.set(at);
            join.give(if slot.is_some() {
                value
            } else {
                Val::null(asm)
            });
        };

        let (first, sign) = (asm.local(self.at), asm.local(0));
        asm.rarely(self.here().read_bytes(1).eq(b'-'), || {
            first.set(self.at + 1);
            sign.set(-1);
        });
        let (first, sign) = (first.get(), sign.settled());
        let (whole, count) = self.whole_part(first, slot.is_some(), fail, long);
        let point = first + count;
        if kinds.meets(Kind::Double | Kind::Decimal) {
            asm.when(
                (self.text + point).read_bytes(1).eq(self.decimal_point),
                || {
                    let fraction = Digits::at(self.text + point + 1);
                    let after = point + 1 + fraction.count;
                    asm.goto_if((fraction.count - 1).not_below(7), long);
                    asm.goto_if((count + fraction.count).gt(EXACT_DIGITS), long);
                    asm.goto_if(((self.text + after).read_bytes(1) | 0x20).eq(b'e'), long);
                    let value = slot.map(|_| with_fraction(whole, fraction, sign, kinds));
                    give(value.unwrap_or(Val::null(asm)), after);
                },
            );
        }
        if kinds.contains(Kind::Integer) {
            give(
                Val::of(Kind::Integer, slot.map_or(whole, |_| (whole ^ sign) - sign)),
                point,
            );
        }

        asm.place(long);
        let exact = u8::from(kinds.contains(Kind::Decimal));
        let len = asm.call(
            Helper::ReadNumber,
            &[self.here(), asm.word(self.decimal_point), asm.word(exact)],
        );
        asm.goto_if(len.eq(0), fail);
        give(
            Val::load(field!(asm, result), Kinds::NUMBERS).require(kinds, fail),
            self.at + len,
        );
        let value = join.finish();
        self.fill(slot, value);
        self.at = end.get();
    }

    /// The value, if it is `wanted`, and the number of the up to 15 digits at offset `first`.
    fn whole_part(
        &self,
        first: Word<'f>,
        wanted: bool,
        fail: Label,
        long: Label,
    ) -> (Word<'f>, Word<'f>) {
        let asm = self.asm;
        let digits = Digits::at(self.text + first);
        asm.goto_if((digits.others & 0x80).ne(0), fail);
        let has_leading_zero = ((digits.values & 0xff) | (digits.others & 0x8000)).eq(0);
        asm.goto_if(has_leading_zero, fail);
        let (whole, count) = (asm.local(digits.number()), asm.local(digits.count));
        asm.rarely(digits.others.eq(0), || {
            let more = Digits::at(self.text + first + 8);
            asm.goto_if(more.others.eq(0), long);
            count.set(more.count + 8);
            if wanted {
                whole.set(
                    whole.get() * power_of_ten(more.count)
                        + more.count.eq(0).select(0, more.number()),
                );
            }
        });
        (whole.settled(), count.get())
    }
}

fn power_of_ten(exponent: Word<'_>) -> Word<'_> {
    (field!(exponent.asm(), powers_of_ten) + (exponent << 3)).read()
}

fn with_fraction<'f>(
    whole: Word<'f>,
    fraction: Digits<'f>,
    sign: Word<'f>,
    kinds: Kinds,
) -> Val<'f> {
    let units = whole * power_of_ten(fraction.count) + fraction.number();
    if kinds.contains(Kind::Decimal) {
        return Val::new(Kind::Decimal, (units ^ sign) - sign, fraction.count);
    }
    let divisor = (field!(whole.asm(), double_powers_of_ten) + (fraction.count << 3)).load_real();
    Val::of(
        Kind::Double,
        (units.to_real() / divisor).bits() | (sign << 63),
    )
}
