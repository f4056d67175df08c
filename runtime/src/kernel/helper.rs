//! The functions that kernels call, for work that is rare or heavy.
//!
//! Each takes the context and some words, and returns a word. A reference or a [`Cell`] that
//! arrives from generated code is valid by [`Kernel::new`](super::Kernel::new)'s contract, which
//! is the reason for every `unsafe` block here.

use std::panic::{AssertUnwindSafe, catch_unwind};

use weir_ir::layout::Escapes;
use weir_ir::{CastMode, Nulls};

use super::{CallSite, Context, Effects, Rejection, TimeMemo};
use crate::function::{self, Call};
use crate::group::{Collecting, Collector, Held, Sum};
use crate::row::Position;
use crate::udx::Accumulation;
use crate::value::{Cell, Value, json, number};
use crate::{Error, format, memory};

/// Computed text past this makes the kernel pause, so that the arena can be emptied.
const ARENA_BUDGET: usize = 128 << 10;
const LIST_BUDGET: usize = 64;

macro_rules! helpers {
    ($($(#[$doc:meta])* $variant:ident = fn $name:ident($($parameters:tt)*) -> u64 $body:block)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Helper {
            $($(#[$doc])* $variant),+
        }

        impl Helper {
            pub const COUNT: usize = [$(Self::$variant),+].len();

            pub(super) fn addresses() -> [usize; Self::COUNT] {
                [$($name as *const () as usize),+]
            }
        }

        $(extern "C" fn $name($($parameters)*) -> u64 $body)+
    };
}

helpers! {
    /// Calls a scalar function, for `result`. Returns 0 if the row is rejected.
    Call = fn call(context: &mut Context, site: CallSite, cells: *const Cell, position: Position) -> u64 {
        let cells = slice(cells, site.arguments.into());
        let outcome = catch_unwind(AssertUnwindSafe(|| with_values(cells, |args| context.call(site, args))));
        match outcome {
            Ok(Ok(())) => 1,
            Ok(Err(reason)) => context.fault(site.on_fault, reason, position),
            Err(_) => {
                context.fail(Error::Internal(format!("{} panicked", site.function.name())));
                0
            }
        }
    }

    /// Rejects a row whose clock is NULL.
    NoTime = fn no_time(context: &mut Context, position: Position) -> u64 {
        context.fault(CastMode::Strict, "the record has no time".into(), position)
    }

    /// Rejects a row that is behind the horizon.
    TooLate = fn too_late(context: &mut Context, position: Position) -> u64 {
        context.fault(CastMode::Strict, "it came too late; see --lateness".into(), position)
    }

    /// Lists a key, a value and an ordinal for each item of a container, as cells at
    /// `result.bits`. With `outer`, no items make one of NULLs. Returns how many items there are.
    Unnest = fn unnest(context: &mut Context, container: &Cell, outer: u64) -> u64 {
        let (arena, mut cells) = (&mut context.host.arena, Vec::new());
        json::each_item(value(container), |item| cells.extend(item.map(|it| arena.cell(it))));
        cells.resize(cells.len().max(3 * outer as usize), Cell::default());
        context.list(cells) / 3
    }

    /// Reads a timestamp into `result.bits`, and leaves a memo for the next. Returns 0 if it cannot.
    ReadTime = fn read_time(context: &mut Context, memo: &mut TimeMemo, start: u64, len: u64) -> u64 {
        let text = text(start, start + len);
        let Some(time) = context.host.environment.calendar.parse(text) else { return 0 };
        if let Some(new) = time.seconds_at.and_then(|at| TimeMemo::new(text.as_bytes(), at, time.nanos)) {
            *memo = new;
        }
        context.result.bits = time.nanos as u64;
        1
    }

    /// Reads the number at `start`, for `result`. Returns its length, or 0 if there is none.
    ReadNumber = fn read_number(context: &mut Context, start: u64, point: u64, exact: u64) -> u64 {
        let rest = text(start, context.host.text_end);
        let Some((number, len)) = number::read_prefix(rest, point as u8, exact != 0) else { return 0 };
        context.give(number);
        len as u64
    }

    /// Puts in `result` the number that the text spells, or else the text.
    InferNumber = fn infer_number(context: &mut Context, start: u64, len: u64, point: u64) -> u64 {
        context.give(number::infer(text(start, start + len), point as u8, false))
    }

    /// Returns the length of the JSON value at `start`, or 0 if there is none.
    SkipJson = fn skip_json(context: &mut Context, start: u64, depth: u64) -> u64 {
        format::skip_json(text(start, context.host.text_end), depth as usize).unwrap_or(0) as u64
    }

    /// Puts the text, with its escapes decoded, in `result`.
    Unescape = fn unescape(context: &mut Context, start: u64, len: u64, escapes: Escapes) -> u64 {
        let mut decoded = std::mem::take(&mut context.host.scratch);
        decoded.clear();
        format::unescape(escapes, text(start, start + len), &mut decoded);
        context.give(Value::Text(&decoded));
        context.host.scratch = decoded;
        0
    }

    /// Makes room at `out` for a row of `size` bytes. Returns 0 if there can be none.
    Reserve = fn reserve(context: &mut Context, size: u64) -> u64 {
        let limit = context.host.environment.memory_limit;
        let rows = &mut effects(context).rows;
        // SAFETY: the kernel has written whole rows up to `out`.
        unsafe { rows.written_until(context.out) };
        let total = rows.size() + size as usize;
        if total > limit.max(64 << 20) || size > u64::from(u32::MAX) {
            context.fail(memory::over_limit("one batch of rows", total, limit));
            return 0;
        }
        rows.reserve(size as usize);
        (context.out, context.out_limit) = rows.spare();
        1
    }

    /// Adds a group that the table lacks. Returns the address of its entry.
    Insert = fn insert(context: &mut Context, hash: u64, keys: *const Cell, position: Position) -> u64 {
        let table = effects(context).table.as_mut().expect("a grouping pipeline has a table");
        let keys = slice(keys, table.shape().keys);
        // SAFETY: see the module.
        let entry = unsafe { table.insert(hash, keys, position) };
        context.table = table.view();
        context.table.entries as u64 + 8 * entry as u64
    }

    /// Replaces a value that an aggregate holds, where either has text.
    Hold = fn hold(context: &mut Context, held: &mut Held, new: &Cell) -> u64 {
        context.host.grown += held.replace(value(new));
        0
    }

    /// Adds to a sum a number that is long, or of another scale.
    SumAdd = fn sum_add(_: &mut Context, sum: &mut Sum, number: &Cell) -> u64 {
        sum.add(value(number));
        0
    }

    /// Merges sums of different scales.
    SumMerge = fn sum_merge(_: &mut Context, sum: &mut Sum, other: &Sum) -> u64 {
        sum.merge(other);
        0
    }

    /// Puts in `result` a sum, as a value of one of `kinds`, that is not simply one of its words.
    SumFinish = fn sum_finish(context: &mut Context, sum: &Sum, kinds: u64) -> u64 {
        context.give(sum.total(kinds as u16, &mut String::new()))
    }

    /// Adds a value to a collector, or takes one away.
    Collect = fn collect(
        context: &mut Context,
        slot: &mut Option<Box<Collector>>,
        collecting: Collecting,
        new: &Cell,
        time: i64,
        position: Position
    ) -> u64 {
        let collector = slot.get_or_insert_with(|| {
            let collector = Box::new(Collector::new(collecting));
            context.host.grown += collector.bytes() as isize;
            collector
        });
        context.host.grown += collector.change(value(new), (time, position), collecting.enters);
        0
    }

    /// Merges a collector into one that may not exist yet.
    CollectMerge = fn collect_merge(
        context: &mut Context,
        slot: &mut Option<Box<Collector>>,
        other: &Collector
    ) -> u64 {
        let bytes = |slot: &Option<Box<Collector>>| slot.as_ref().map_or(0, |it| it.bytes() as isize);
        context.host.grown -= bytes(slot);
        match slot {
            Some(collector) => collector.merge(other),
            None => *slot = Some(Box::new(other.clone())),
        }
        context.host.grown += bytes(slot);
        0
    }

    /// Puts in `result` what an aggregate makes of a collector.
    CollectFinish = fn collect_finish(
        context: &mut Context,
        collector: &mut Collector,
        collecting: Collecting,
        setting: &Cell
    ) -> u64 {
        let (function, mut text) = (collecting.function, String::new());
        context.host.grown -= collector.bytes() as isize;
        match collector.finish(function, value(setting), &mut text) {
            Ok(result) => _ = context.give(result),
            Err(error) => {
                context.give(Value::Null);
                context.fail(error);
            }
        }
        context.host.grown += collector.bytes() as isize;
        0
    }

    /// Lists the values of a set, in order, as cells at `result.bits`. Returns how many there are.
    ListDistinct = fn list_distinct(context: &mut Context, collector: &mut Collector) -> u64 {
        let values = collector.distinct_values().into_iter();
        let cells = values.map(|value| context.host.arena.cell(value)).collect();
        context.list(cells)
    }

    /// Frees a collector that no table owns.
    Release = fn release(context: &mut Context, slot: &mut Option<Box<Collector>>) -> u64 {
        context.host.grown -= slot.take().map_or(0, |collector| collector.bytes() as isize);
        0
    }

    /// Calls the user's scalar with this id, for `result`. Returns 0 if that ends the run.
    UserCall = fn user_call(context: &mut Context, id: usize, cells: *const Cell, count: usize) -> u64 {
        with_values(slice(cells, count), |args| context.call_user(id, args))
    }

    /// Adds a row to a state of the user's aggregate with this id.
    UserUpdate = fn user_update(
        context: &mut Context,
        id: usize,
        slot: &mut Option<Box<Accumulation>>,
        cells: *const Cell,
        count: usize
    ) -> u64 {
        with_values(slice(cells, count), |args| {
            context.with_state(id, slot, |state, _| state.update(args, &mut |_| {}))
        })
    }

    /// Merges such a state into one that may not exist yet.
    UserMerge = fn user_merge(
        context: &mut Context,
        id: usize,
        slot: &mut Option<Box<Accumulation>>,
        other: &Accumulation
    ) -> u64 {
        context.with_state(id, slot, |state, _| state.merge(other.state()))
    }

    /// Puts the result of such a state in `result`.
    UserFinish = fn user_finish(context: &mut Context, id: usize, slot: &mut Option<Box<Accumulation>>) -> u64 {
        // What finishes a state may only be borrowing it, so an empty one must stay empty.
        let mut empty = None;
        let slot = if slot.is_some() { slot } else { &mut empty };
        context.with_state(id, slot, |state, give| state.finish(give));
        user_release(context, &mut empty)
    }

    /// Frees such a state that no table owns.
    UserRelease = fn user_release(context: &mut Context, slot: &mut Option<Box<Accumulation>>) -> u64 {
        context.host.grown -= slot.take().map_or(0, |_| Accumulation::BYTES as isize);
        0
    }
}

#[inline]
fn with_values<T>(cells: &[Cell], then: impl FnOnce(&[Value<'_>]) -> T) -> T {
    match cells {
        [a] => then(&[value(a)]),
        [a, b] => then(&[value(a), value(b)]),
        [a, b, c] => then(&[value(a), value(b), value(c)]),
        _ => then(&cells.iter().map(value).collect::<Vec<_>>()),
    }
}

fn value(cell: &Cell) -> Value<'_> {
    // SAFETY: see the module.
    unsafe { cell.value() }
}

fn slice<'a, T>(start: *const T, len: usize) -> &'a [T] {
    // SAFETY: see the module.
    unsafe { std::slice::from_raw_parts(start, len) }
}

fn text<'a>(start: u64, end: u64) -> &'a str {
    // SAFETY: a kernel's text is valid UTF-8, and is cut only beside ASCII characters.
    unsafe {
        str::from_utf8_unchecked(slice(
            start as *const u8,
            end.saturating_sub(start) as usize,
        ))
    }
}

fn effects<'a>(context: &Context) -> &'a mut Effects {
    // SAFETY: only a pipeline's kernel calls the helpers that ask, and while that runs nothing
    // else uses its effects.
    unsafe { &mut *context.host.effects }
}

impl Context {
    /// Leaves `value` in `result`, and returns 0.
    #[inline]
    fn give(&mut self, value: Value<'_>) -> u64 {
        self.result = self.host.arena.cell(value);
        self.pause_if_full();
        0
    }

    /// Keeps `cells`, leaves their address in `result.bits`, and returns their number.
    fn list(&mut self, cells: Vec<Cell>) -> u64 {
        let count = cells.len() as u64;
        self.result.bits = cells.as_ptr() as u64;
        self.host.listed.push(cells);
        if self.host.listed.len() > LIST_BUDGET {
            self.end = 0;
        }
        self.pause_if_full();
        count
    }

    #[inline]
    pub(super) fn pause_if_full(&mut self) {
        if self.host.arena.used() > ARENA_BUDGET {
            self.end = 0;
        }
    }

    #[inline]
    fn call(&mut self, site: CallSite, args: &[Value<'_>]) -> Result<(), String> {
        self.result = Cell::default();
        if args.iter().any(Value::is_null) && site.function.definition().nulls == Nulls::Propagate {
            return Ok(());
        }
        let (host, index) = (&mut self.host, usize::from(site.index));
        if host.caches.len() <= index {
            host.caches.resize_with(index + 1, || None);
        }
        host.scratch.clear();
        let result = function::implementation(site.function)(Call {
            args,
            mode: site.on_fault,
            calendar: &host.environment.calendar,
            cache: &mut host.caches[index],
            text: &mut host.scratch,
        });
        self.result = host.arena.cell(result.map_err(|fault| fault.0)?);
        self.pause_if_full();
        Ok(())
    }

    /// Returns whether the row goes on.
    #[cold]
    fn fault(&mut self, mode: CastMode, reason: String, position: Position) -> u64 {
        let kept = matches!(mode, CastMode::Try | CastMode::ByUse);
        if mode != CastMode::Try {
            self.host.rejections.push(Rejection {
                position,
                reason,
                kept,
            });
        }
        kept.into()
    }
}
