//! The steps that can turn one row into several. Each opens a loop around the rest of its pipeline.

use std::mem::offset_of;

use weir_ir::program::Port;
use weir_ir::{Expr, JoinKind, Kind, Kinds, Type, Unnest};
use weir_runtime::kernel::{Helper, LookupTable};
use weir_runtime::row::Header;
use weir_runtime::value::Cell;

use crate::asm::{Asm, Flag, Label, Local, Word, field};
use crate::expr::{Binding, Scope};
use crate::group::{expect_key, hash};
use crate::val::Val;

/// A loop that is still open.
pub struct Fan<'f> {
    top: Label,
    /// Where the rest of the pipeline goes when it is done with one item.
    next: Label,
    cursor: Local<'f>,
    following: Word<'f>,
}

impl<'f> Fan<'f> {
    pub fn close(self) {
        let asm = self.following.asm();
        asm.place(self.next);
        self.cursor.set(self.following);
        asm.goto(self.top);
    }
}

pub fn unnest<'f>(scope: &mut Scope<'f>, unnest: &Unnest) -> Fan<'f> {
    const STRIDE: usize = 3 * Cell::SIZE;
    let asm = scope.asm;
    let container = Val::spill(asm, &[scope.value(&unnest.container)]);
    let count = asm.call(
        Helper::Unnest,
        &[container, asm.word(u8::from(unnest.outer))],
    );
    let first = field!(asm, result.bits).load();
    let (cursor, next) = (asm.local(first), asm.label());
    let top = asm.loop_head();
    let item = cursor.get();
    asm.goto_if(
        item.eq(first + count * STRIDE),
        std::mem::replace(&mut scope.rejected, next),
    );
    let columns = [
        (unnest.key, Kinds::ALL),
        (unnest.value, Kinds::ALL),
        (unnest.ordinal, Type::BigInt.kinds()),
    ];
    for (index, (column, kinds)) in columns.into_iter().enumerate() {
        scope.bind(
            column,
            Binding::Value(Val::load(item + index * Cell::SIZE, kinds)),
        );
    }
    Fan {
        top,
        next,
        cursor,
        following: item + STRIDE,
    }
}

/// One `Step::Probe`.
pub struct Probe<'a> {
    pub lookup: usize,
    pub port: &'a Port,
    pub kind: JoinKind,
    pub keys: &'a [Expr],
    pub condition: Option<&'a Expr>,
}

impl Probe<'_> {
    /// `None` if the rest of the pipeline runs at most once. The bucket may be `found` already.
    pub fn emit<'f>(&self, scope: &mut Scope<'f>, found: Option<Bucket<'f>>) -> Option<Fan<'f>> {
        let asm = scope.asm;
        let keys = scope.values(self.keys);
        let (first, end) = found.unwrap_or_else(|| bucket(asm, self.lookup, &keys));
        let (cursor, has_matched, following) = (asm.local(first), asm.local(0), asm.declare());
        let (done, exhausted, mismatch, body) =
            (scope.rejected, asm.label(), asm.label(), asm.label());
        let top = asm.loop_head();
        let row = cursor.get();
        asm.goto_if(row.eq(end), exhausted);
        let after = row + (row + offset_of!(Header, size)).read_bytes(4);
        following.set(after);
        scope.bind_row(&self.port.columns, row);
        let compared = asm.label();
        if keys.len() == 1 {
            asm.goto_if(is_dense(table(asm, self.lookup)), compared);
        }
        for (place, &key) in keys.iter().enumerate() {
            expect_key(
                key.narrowed(Kinds::ALL - Kind::Null),
                row + Header::SIZE + (1 + place) * Cell::SIZE,
                row,
                mismatch,
            );
        }
        asm.place(compared);
        scope.rejected = mismatch;
        self.condition
            .iter()
            .for_each(|condition| scope.require(condition, mismatch));
        has_matched.set(1);
        let matched = asm.local(row);
        asm.goto(if self.kind == JoinKind::Anti {
            done
        } else {
            body
        });
        asm.place(mismatch);
        cursor.set(after);
        asm.goto(top);

        asm.place(exhausted);
        asm.goto_if(
            if self.kind.keeps_left() {
                has_matched.get().ne(0)
            } else {
                asm.flag(true)
            },
            done,
        );
        has_matched.set(1);
        following.set(end);
        matched.set(asm.data(&vec![
            0;
            Header::SIZE + self.port.columns.len() * Cell::SIZE
        ]));
        asm.place(body);
        scope.bind_row(&self.port.columns, matched.get());
        scope.rejected = if self.kind.has_right_columns() {
            asm.label()
        } else {
            done
        };
        self.kind.has_right_columns().then(|| Fan {
            top,
            next: scope.rejected,
            cursor,
            following: following.get(),
        })
    }
}

/// The addresses between which any rows of a lookup that have certain keys lie.
pub type Bucket<'f> = (Word<'f>, Word<'f>);

pub fn bucket<'f>(asm: &'f Asm<'f>, lookup: usize, keys: &[Val<'f>]) -> Bucket<'f> {
    let (bounds, bucket, absent, known) = (
        [asm.local(0), asm.local(0)],
        asm.declare(),
        asm.label(),
        asm.label(),
    );
    let keys: Vec<_> = keys.iter().map(|key| key.present(absent)).collect();
    let table = table(asm, lookup);
    let last_bucket = (table + offset_of!(LookupTable, last_bucket)).read();
    if let [key] = keys[..] {
        asm.when(is_dense(table), || {
            asm.goto_unless(key.is(Kind::Integer), absent);
            bucket.set(key.bits - (table + offset_of!(LookupTable, least_key)).read());
            asm.branch(last_bucket.below(bucket.get()), absent, known);
        });
    }
    bucket.set(hash(asm, &keys) & last_bucket);
    asm.place(known);
    let place = (table + offset_of!(LookupTable, bounds)).read()
        + (bucket.get() << (table + offset_of!(LookupTable, shift)).read());
    bounds[0].set(place.read());
    bounds[1].set((place + 8).read());
    asm.place(absent);
    (bounds[0].get(), bounds[1].get())
}

/// The address of a [`LookupTable`].
fn table<'f>(asm: &'f Asm<'f>, lookup: usize) -> Word<'f> {
    (field!(asm, lookups).read() + 8 * lookup).read()
}

fn is_dense(table: Word<'_>) -> Flag<'_> {
    (table + offset_of!(LookupTable, is_dense)).read().ne(0)
}
