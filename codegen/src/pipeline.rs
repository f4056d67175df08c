//! The fused loop: take a row, filter it, compute, and update a group or append to a batch.

use std::mem::offset_of;

use weir_ir::layout::Layout;
use weir_ir::program::{End, Operator, Pipeline, Program, Step};
use weir_ir::{ColumnId, Expr, Field, Kind, Kinds};
use weir_runtime::kernel::{ColumnShape, Helper};
use weir_runtime::row::Header;
use weir_runtime::value::Cell;

use crate::aggregate::Accumulators;
use crate::asm::{Asm, Flag, Label, Word, field};
use crate::columns::{Array, Columns};
use crate::expr::{Binding, Scope};
use crate::fan_out::{self, Bucket, Fan, Probe};
use crate::group::{canonical, state_of};
use crate::layout::match_record;
use crate::sieve::Sieve;
use crate::val::Val;

/// What a loop takes its rows from.
#[derive(Clone, Copy)]
pub enum Supply<'a> {
    Rows,
    Records(&'a Layout),
    Columns(&'a [ColumnShape]),
}

/// Emits the loop. Returns where it stopped.
pub fn emit<'f>(
    asm: &'f Asm<'f>,
    program: &Program,
    pipeline: &Pipeline,
    supply: Supply<'_>,
) -> Word<'f> {
    let [input, from] = asm.arguments();
    let (offset, next_row) = (asm.local(from), asm.label());
    let columns = Columns {
        views: input,
        shapes: if let Supply::Columns(shapes) = supply {
            shapes
        } else {
            &[]
        },
    };
    let sieve = Sieve::of(pipeline, columns.shapes);
    let sifted_clock = sieve.as_ref().and_then(|sieve| sieve.clock);
    let stop = sifted_clock.map_or_else(|| asm.rare_label(), |_| asm.label());
    let opened = sieve.map(|sieve| sieve.open(columns, offset, stop));
    let (top, bucket) = opened.map_or_else(|| (asm.loop_head(), None), |it| (it.top, it.bucket));
    let start = offset.get();
    asm.goto_if(start.not_below(field!(asm, end).load()), stop);
    let (scope, end) = take_row(pipeline, supply, start, next_row, stop);
    let header = |offset, bytes, of_record| match supply {
        Supply::Rows => (input + start + offset).read_bytes(bytes),
        _ => asm.word(of_record),
    };
    let (weight, time) = (
        header(offset_of!(Header, weight), 4, 1),
        header(offset_of!(Header, time), 8, 0),
    );
    Body {
        scope,
        program,
        watch: match (&pipeline.end, sifted_clock) {
            (_, Some(_)) => Watch::Nothing,
            (End::Nothing, _) => Watch::Earliest,
            _ => Watch::Latest,
        },
        bucket,
        weight,
        time,
    }
    .emit(pipeline);
    asm.place(next_row);
    offset.set(end);
    asm.goto(top);
    asm.place(stop);
    if let Some(column) = sifted_clock {
        note_times(columns.array(column), from, offset.get());
    }
    offset.get()
}

/// The scope of the row at offset `start`, and the offset of the next. A record may go to `miss`.
fn take_row<'f>(
    pipeline: &Pipeline,
    supply: Supply<'_>,
    start: Word<'f>,
    next_row: Label,
    miss: Label,
) -> (Scope<'f>, Word<'f>) {
    let asm = start.asm();
    let [input, _] = asm.arguments();
    match supply {
        Supply::Records(layout) => {
            let (values, end) = match_record(layout, pipeline.columns.len(), input, start, miss);
            let mut labels = labels(asm, pipeline);
            field!(asm, matched).update(|count| count + 1);
            let mut scope = Scope::new(asm, field!(asm, base).read() + start, next_row);
            for ((&column, field), value) in
                pipeline.columns.iter().zip(pipeline.fields()).zip(values)
            {
                let value = match field {
                    Field::File => Val::load(field!(asm, file), Kind::Text),
                    Field::Line => line(input + start, end - start),
                    Field::Message(_) => labels.next().unwrap_or(value),
                    _ => value,
                };
                scope.bind(column, Binding::Value(value));
            }
            (scope, end)
        }
        Supply::Columns(shapes) => {
            let columns = Columns {
                views: input,
                shapes,
            };
            let mut scope = Scope::new(asm, field!(asm, base).read() + start, next_row);
            for (index, &column) in pipeline.columns.iter().enumerate() {
                scope.bind(column, Binding::Value(columns.value(index, start)));
            }
            (scope, start + 1)
        }
        Supply::Rows => {
            let row = input + start;
            let mut scope = Scope::new(asm, (row + offset_of!(Header, position)).read(), next_row);
            scope.bind_row(&pipeline.columns, row);
            (
                scope,
                start + (row + offset_of!(Header, size)).read_bytes(4),
            )
        }
    }
}

/// Notes the times of the rows from `first` to before `end`: backwards, as the latest tend to be last.
fn note_times<'f>(times: Array<'f>, first: Word<'f>, end: Word<'f>) {
    let asm = first.asm();
    let (row, done) = (asm.local(end), asm.label());
    let each_row = asm.loop_head();
    asm.goto_if(row.get().eq(first), done);
    row.set(row.get() - 1);
    Watch::Latest.note(times.value(row.get()).bits);
    asm.goto(each_row);
    asm.place(done);
}

/// What a kernel keeps of the times that its clock reads.
#[derive(Clone, Copy)]
enum Watch {
    Nothing,
    Earliest,
    /// The two greatest.
    Latest,
}

impl Watch {
    fn note(self, time: Word<'_>) {
        let asm = time.asm();
        let (earliest, latest) = (field!(asm, earliest), field!(asm, latest));
        match self {
            Self::Nothing => {}
            Self::Earliest => asm.rarely(time.lt(earliest.load()), || earliest.store(time)),
            Self::Latest => asm.when(time.gt((latest + 8).load()), || {
                let first = latest.load();
                latest.store(first.max(time));
                (latest + 8).store(first.min(time));
            }),
        }
    }
}

/// The values of the pipeline's message fields, for the record that has just matched.
fn labels<'f>(asm: &'f Asm<'f>, pipeline: &Pipeline) -> impl Iterator<Item = Val<'f>> {
    let is_label = |field: &&Field| matches!(field, Field::Message(_));
    let fields: Vec<_> = pipeline.fields().iter().filter(is_label).collect();
    let load = |(index, field): (usize, &&Field)| {
        let cell = field!(asm, matched).load() * fields.len() + index;
        Val::load(
            field!(asm, labels).load() + cell * Cell::SIZE,
            field.ty().kinds() | Kind::Null,
        )
    };
    Vec::from_iter(fields.iter().enumerate().map(load)).into_iter()
}

/// A record's text without its line ending.
fn line<'f>(start: Word<'f>, len: Word<'f>) -> Val<'f> {
    let len = len - 1;
    let last = (start + len - len.min(1)).read_bytes(1);
    Val::new(Kind::Text, start, len - last.eq(b'\r').to_word())
}

struct Body<'a, 'f> {
    scope: Scope<'f>,
    program: &'a Program,
    watch: Watch,
    /// That of the first probe, if it has been found already.
    bucket: Option<Bucket<'f>>,
    /// Those of the input row.
    weight: Word<'f>,
    time: Word<'f>,
}

impl<'f> Body<'_, 'f> {
    fn emit(&mut self, pipeline: &Pipeline) {
        let fans: Vec<_> = pipeline
            .steps
            .iter()
            .filter_map(|step| self.step(step))
            .collect();
        match &pipeline.end {
            End::Rows { columns, time, .. } => self.append(columns, *time),
            End::Group { time, operator } => {
                self.update_group(self.program.operator(*operator), *time)
            }
            End::Nothing => {}
        }
        fans.into_iter().rev().for_each(Fan::close);
    }

    fn step(&mut self, step: &Step) -> Option<Fan<'f>> {
        match step {
            Step::Filter(predicate) => self.scope.require(predicate, self.scope.rejected),
            Step::Let(column, value) => {
                let value = self.scope.value(value);
                self.scope.bind(*column, Binding::Value(value));
            }
            Step::Clock(column, value) => self.clock(*column, value),
            Step::Unnest(unnest) => return Some(fan_out::unnest(&mut self.scope, unnest)),
            Step::Probe {
                lookup,
                kind,
                keys,
                condition,
            } => {
                let port = &self.program.operator(*lookup).ports[0];
                return Probe {
                    lookup: lookup.0,
                    port,
                    kind: *kind,
                    keys,
                    condition: condition.as_ref(),
                }
                .emit(&mut self.scope, self.bucket.take());
            }
        }
        None
    }

    fn update_group(&mut self, operator: &Operator, clock: Option<ColumnId>) {
        let (accumulators, time, scope) = (
            Accumulators::new(operator),
            self.time(clock),
            &mut self.scope,
        );
        let key = |key: &&Expr| {
            let value = scope.value(key);
            canonical(scope, value, key.ty)
        };
        let keys: Vec<_> = operator.operation.parts().keys[0].iter().map(key).collect();
        if clock.is_some() {
            self.reject_if_late(keys[0].bits);
        }
        let arguments = accumulators.arguments(&mut self.scope);
        let state = state_of(&self.scope, &keys);
        accumulators.update(&mut self.scope, state, arguments, time);
    }

    fn reject_if_late(&self, time: Word<'f>) {
        self.reject_if(
            time.le(field!(self.scope.asm, horizon).read()),
            Helper::TooLate,
        );
    }

    fn reject_if(&self, is_bad: Flag<'f>, reason: Helper) {
        let asm = self.scope.asm;
        asm.rarely(is_bad, || {
            asm.call(reason, &[self.scope.position]);
            asm.goto(self.scope.rejected);
        });
    }

    fn column(&mut self, column: ColumnId) -> Val<'f> {
        self.scope.value(&Expr::column(
            column,
            self.program.columns[column.index()].ty,
        ))
    }

    fn time(&mut self, column: Option<ColumnId>) -> Word<'f> {
        column.map_or(self.time, |column| self.column(column).bits)
    }

    fn clock(&mut self, column: ColumnId, value: &Expr) {
        let time = self.scope.value(value);
        self.reject_if(time.is(Kind::Null), Helper::NoTime);
        let time = time.narrowed(Kind::Timestamp);
        self.scope.bind(column, Binding::Value(time));
        self.watch.note(time.bits);
    }

    fn append(&mut self, columns: &[ColumnId], time: Option<ColumnId>) {
        let asm = self.scope.asm;
        if time.is_some() {
            let time = self.time(time);
            self.reject_if_late(time);
        }
        let fixed = asm.word(Header::SIZE + columns.len() * Cell::SIZE);
        let size = columns.iter().fold(fixed, |size, &column| {
            let value = self.column(column);
            // The extra of a NULL is zero.
            size + value
                .narrowed(Kinds::ALL - Kind::Null)
                .is(Kinds::SPANS)
                .select(value.extra, 0)
        });
        asm.rarely(
            field!(asm, out_limit)
                .load()
                .below(field!(asm, out).load() + size),
            || {
                asm.goto_if(
                    asm.call(Helper::Reserve, &[size]).eq(0),
                    self.scope.rejected,
                );
            },
        );
        let row = field!(asm, out).load();
        field!(asm, out).store(row + size);
        (row + offset_of!(Header, size)).store_32(size);
        (row + offset_of!(Header, weight)).store_32(self.weight);
        (row + offset_of!(Header, time)).store(self.time(time));
        (row + offset_of!(Header, position)).store(self.scope.position);
        let used = asm.local(fixed);
        for (index, &column) in columns.iter().enumerate() {
            let (mut value, cell, next) = (
                self.column(column),
                row + Header::SIZE + index * Cell::SIZE,
                asm.label(),
            );
            value.case(Kinds::SPANS, |span| {
                Val {
                    bits: used.get(),
                    ..span
                }
                .store(cell);
                copy(span, row + used.get());
                used.set(used.get() + span.extra);
                asm.goto(next);
            });
            value.store(cell);
            asm.place(next);
        }
    }
}

/// Copies a span's text to `to`, and up to 32 bytes of whatever follows it.
fn copy<'f>(span: Val<'f>, to: Word<'f>) {
    let asm = span.asm();
    let done = asm.local(0);
    let top = asm.loop_head();
    for half in [0, 16] {
        (to + done.get() + half).store_lanes((span.bits + done.get() + half).load_lanes());
    }
    done.set(done.get() + 32);
    asm.goto_if(done.get().lt(span.extra), top);
}
