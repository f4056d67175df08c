//! Reading and rounding times. A log's rows are near each other in time, so each call site
//! remembers what the calendar last said, and asks again only when that does not apply.

use std::mem::offset_of;

use weir_ir::{CastMode, Expr, Function, Interval, Kind};
use weir_runtime::kernel::{Helper, TimeMemo};

use super::Scope;
use crate::asm::{Label, Word, field};
use crate::layout::eight_digits;
use crate::val::{Join, Val};

/// Memos are chosen by the text's length, as fractions are often written without trailing zeros.
const MEMOS: usize = 8;

impl<'f> Scope<'f> {
    /// Gives `join` the timestamp that `text` spells, and falls through if it spells none.
    pub(super) fn read_time(&mut self, text: Val<'f>, join: &mut Join<'f>) {
        let asm = self.asm;
        let memos = asm.data(&[0; MEMOS * size_of::<TimeMemo>()]);
        let memo = memos + (text.extra & (MEMOS - 1)) * size_of::<TimeMemo>();
        let unlike = asm.rare_label();
        asm.goto_if(
            (memo + offset_of!(TimeMemo, len_and_one))
                .load_bytes(4)
                .ne(text.extra + 1),
            unlike,
        );
        let misfits = |offset: usize| {
            let template = (memo + offset_of!(TimeMemo, template) + offset).load_lanes();
            let slack = (memo + offset_of!(TimeMemo, slack) + offset).load_lanes();
            ((text.bits + offset).load_lanes() ^ template).excess_over(slack)
        };
        let longest = text
            .extra
            .as_constant()
            .map_or(TimeMemo::LONGEST, |len| TimeMemo::LONGEST.min(len as usize));
        asm.goto_if(
            (16..longest)
                .step_by(16)
                .fold(misfits(0), |all, offset| all | misfits(offset))
                .any(),
            unlike,
        );

        let digits = text.bits + (memo + offset_of!(TimeMemo, seconds_at)).load_bytes(4);
        let seconds = (((digits.load_bytes(2) & 0x0f0f) * 0x0a01) >> 8) & 0xff;
        let fraction =
            eight_digits((digits + 3).load() & (memo + offset_of!(TimeMemo, fraction_mask)).load());
        let ninth = (digits + 11).load_bytes(1) & (memo + offset_of!(TimeMemo, ninth_mask)).load();
        let minute = (memo + offset_of!(TimeMemo, minute)).load();
        join.give(Val::of(
            Kind::Timestamp,
            minute + seconds * Interval::SECOND + fraction * 10 + ninth,
        ));

        asm.place(unlike);
        let is_time = asm
            .call(Helper::ReadTime, &[memo, text.bits, text.extra])
            .ne(0);
        asm.when(is_time, || {
            join.give(Val::load(field!(asm, result), Kind::Timestamp))
        });
    }

    /// Gives `join` the time of an epoch count that is between the years 2001 and 2096.
    pub(super) fn read_epoch(&mut self, count: Word<'f>, join: &mut Join<'f>, otherwise: Label) {
        let asm = self.asm;
        asm.goto_if(field!(asm, epochs_by_size).read().eq(0), otherwise);
        for unit in [1_000_000, Interval::SECOND, 1_000, 1] {
            let first = 1_000_000_000 * (Interval::SECOND / unit);
            asm.when((count - first).below(3 * first), || {
                join.give(Val::of(Kind::Timestamp, count * unit))
            });
        }
        asm.goto(otherwise);
    }

    /// The start or the end of the period, of a constant width, that holds a time.
    pub(super) fn period(&mut self, function: Function, args: &[Expr]) -> Val<'f> {
        let asm = self.asm;
        let [start_of, end_of] = match function {
            Function::DateTrunc | Function::DateTruncEnd => {
                [Function::DateTrunc, Function::DateTruncEnd]
            }
            _ => [Function::TimeBucket, Function::TimeBucketEnd],
        };
        let mut join = Join::new(asm);
        let time = self.value(&args[1]).present(join.null);
        let start = asm.data(&[0; 16]);
        let length = start + 8;
        asm.rarely((time.bits - start.load()).not_below(length.load()), || {
            let args = [self.value(&args[0]).present(join.null), time];
            let [first, end] = [start_of, end_of]
                .map(|of| self.call(of, &args, CastMode::Strict, Kind::Timestamp));
            start.store(first.bits);
            length.store(end.bits - first.bits);
        });
        let bound = if function == start_of {
            start.load()
        } else {
            start.load() + length.load()
        };
        join.give(Val::of(Kind::Timestamp, bound));
        join.finish()
    }
}
