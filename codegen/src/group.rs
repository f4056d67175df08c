//! Finding a row's group: canonical keys, their hash, and the probe of the runtime's table.

use cranelift::prelude::FloatCC;
use weir_ir::{CastMode, Function, Kind, Kinds, Type};
use weir_runtime::group::ENTRY_HEADER;
use weir_runtime::kernel::Helper;
use weir_runtime::value::Cell;

use crate::asm::{Asm, Label, Word, field};
use crate::expr::{Scope, expect_same_text, first_words};
use crate::val::{Join, Val};

/// The one value, among all that are equal to `value`, that stands for them. So `1.0` is `1`.
pub fn canonical<'f>(scope: &mut Scope<'f>, mut value: Val<'f>, ty: Type) -> Val<'f> {
    let asm = scope.asm;
    let mut join = Join::new(asm);
    value = value.present(join.null);
    let is_mixed = matches!(ty, Type::Any | Type::Number);
    value.case(Kind::Double, |double| {
        // Adding zero drops the sign of -0.
        let real = double.bits.as_real() + asm.real(0.0);
        asm.rarely(real.is_nan(), || join.give(Val::double(asm.real(f64::NAN))));
        if is_mixed {
            let (integer, fractional) = (real.to_word(), asm.label());
            asm.goto_if(
                integer.to_real().compare(FloatCC::NotEqual, real),
                fractional,
            );
            asm.goto_if(integer.eq(i64::MAX), fractional);
            join.give(Val::of(Kind::Integer, integer));
            asm.place(fractional);
        }
        join.give(Val::double(real));
    });
    if is_mixed {
        value.case(Kind::Decimal | Kind::Numeral, |exact| {
            join.give(scope.call(
                Function::GroupKey,
                &[exact],
                CastMode::Strict,
                Kinds::NUMBERS,
            ));
        });
    }
    join.give(value);
    join.finish()
}

/// The hash of canonical keys. It depends on their values alone, and not on what is known of them.
pub fn hash<'f>(asm: &'f Asm<'f>, keys: &[Val<'f>]) -> Word<'f> {
    let seed = |index: usize| (field!(asm, seeds) + 8 * index).read();
    let hash = asm.local(seed(0));
    let mix = |first: Word<'f>, second: Word<'f>| {
        hash.set((first ^ seed(1)).folded_product(second ^ hash.get()))
    };
    for &key in keys {
        let (mut key, next) = (key, asm.label());
        key.rare_case(Kind::Null, |_| {
            mix(asm.word(0), asm.word(0));
            asm.goto(next);
        });
        key.case(Kinds::SPANS, |span| {
            let [first, second] = first_words(span.bits, span.extra);
            mix(first, second ^ span.extra);
            span.each_later_block(|offset| {
                mix((span.bits + offset).load(), (span.bits + offset + 8).load())
            });
            asm.goto(next);
        });
        mix(key.bits, asm.word(0));
        asm.place(next);
    }
    hash.get().folded_product(0x9e37_79b9_7f4a_7c15_u64)
}

/// The address of the entry that has `keys` in the worker's table. If there is none,
/// goes to `absent`.
fn probe<'f>(keys: &[Val<'f>], hash: Word<'f>, absent: Label) -> Word<'f> {
    let asm = hash.asm();
    let (index, mask) = (
        field!(asm, table.index).load(),
        field!(asm, table.mask).load(),
    );
    let (at, next, found) = (asm.local(hash >> 32), asm.rare_label(), asm.label());
    let top = asm.loop_head();
    let slot = (index + ((at.get() & mask) << 3)).load();
    asm.goto_if(slot.eq(0), absent);
    asm.goto_if(((slot ^ hash) >> 32).ne(0), next);
    let entry = field!(asm, table.entries).load() + ((slot & u32::MAX) << 3) + -8;
    for (place, &key) in keys.iter().enumerate() {
        expect_key(
            key,
            entry + 8 * ENTRY_HEADER + place * Cell::SIZE,
            asm.word(0),
            next,
        );
    }
    asm.goto(found);
    asm.place(next);
    at.set(at.get() + 1);
    asm.goto(top);
    asm.place(found);
    entry
}

/// Goes to `otherwise` unless `cell`, whose text is at an offset from `base`, holds `key`.
pub fn expect_key<'f>(mut key: Val<'f>, cell: Word<'f>, base: Word<'f>, otherwise: Label) {
    let (asm, same) = (key.asm(), key.asm().label());
    asm.goto_if(cell.load().ne(key.head()), otherwise);
    let bits = (cell + 8).load();
    key.rare_case(Kind::Null, |_| asm.goto(same));
    key.case(Kinds::SPANS, |span| {
        expect_same_text(span, base + bits, otherwise);
        asm.goto(same);
    });
    asm.goto_if(bits.ne(key.bits), otherwise);
    asm.place(same);
}

/// The address of the state of the group that has these canonical keys, which is added if need be.
pub fn state_of<'f>(scope: &Scope<'f>, keys: &[Val<'f>]) -> Word<'f> {
    let asm = scope.asm;
    let state_offset = 8 * ENTRY_HEADER + keys.len() * Cell::SIZE;
    if keys.is_empty() {
        return field!(asm, table.entries).load() + state_offset;
    }
    let (hash, absent, found) = (hash(asm, keys), asm.rare_label(), asm.label());
    let entry = asm.local(probe(keys, hash, absent));
    asm.goto(found);
    asm.place(absent);
    entry.set(asm.call(
        Helper::Insert,
        &[hash, Val::spill(asm, keys), scope.position],
    ));
    asm.place(found);
    entry.get() + state_offset
}
