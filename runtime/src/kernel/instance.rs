//! Runs kernels. Generated code is entered here and nowhere else.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Bitmaps, ColumnView, Context, Kernel, LookupTable};
use crate::Result;
use crate::engine::Newest;
use crate::group::Table;
use crate::row::{Batch, PADDING, Position, Row};
use crate::source::Chunk;
use crate::time::Calendar;
use crate::udx::Functions;
use crate::value::{Cell, Value};

/// What all the kernels of a run share.
#[derive(Clone)]
pub struct Environment {
    pub calendar: Calendar,
    /// One padded row, or none.
    pub constants: Batch,
    pub functions: Arc<Functions>,
    /// Drawn for each run, so that no input can be made to collide in a table.
    pub seeds: [u64; 2],
    pub memory_limit: usize,
    /// By operator. A lookup is loaded before any pipeline that probes it runs.
    pub lookups: Vec<Arc<OnceLock<LookupTable>>>,
}

/// What a pipeline has done.
pub struct Effects {
    pub rows: Batch,
    /// Lent to a pipeline that ends in groups.
    pub table: Option<Table>,
    pub rejections: Vec<Rejection>,
    /// The least value of a scout's clock.
    pub earliest: i64,
    pub(crate) newest: Newest,
    /// As [`Context::horizon`].
    pub horizon: i64,
}

impl Default for Effects {
    fn default() -> Self {
        Self {
            rows: Batch::default(),
            table: None,
            rejections: Vec::new(),
            earliest: i64::MAX,
            newest: Newest::default(),
            horizon: i64::MIN,
        }
    }
}

/// A reject that has not been traced to its line yet.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Rejection {
    pub position: Position,
    pub reason: String,
    pub kept: bool,
}

/// A kernel, with the context and data that one thread runs it in.
pub struct Instance {
    kernel: Arc<Kernel>,
    context: Box<Context>,
    /// What `context.data` points at.
    _data: Vec<u128>,
}

// SAFETY: between runs, the context's pointers lead only to what the instance owns or shares.
unsafe impl Send for Instance {}

impl Instance {
    pub fn new(kernel: Arc<Kernel>, environment: &Arc<Environment>) -> Self {
        let mut bytes = kernel.data.clone();
        bytes.resize((bytes.len() + PADDING).next_multiple_of(16), 0);
        let mut data: Vec<_> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|word| u128::from_ne_bytes(*word))
            .collect();
        let mut context = Box::new(Context::new(environment.clone()));
        let loaded =
            |lookup: &Arc<OnceLock<_>>| lookup.get().map_or(std::ptr::null(), std::ptr::from_ref);
        context.host.lookups = environment.lookups.iter().map(loaded).collect();
        context.lookups = context.host.lookups.as_ptr();
        context.bridge = kernel.entry as usize + kernel.bridge;
        context.data = data.as_mut_ptr().cast();
        Self {
            kernel,
            context,
            _data: data,
        }
    }

    /// Runs a `Rows` kernel on rows of its pipeline's input.
    pub(crate) fn run_rows(&mut self, rows: &mut Batch, effects: &mut Effects) -> Result<()> {
        rows.pad();
        self.run(rows.address(), 0..rows.size(), effects).map(drop)
    }

    /// Runs a `Columns` kernel. `base` is the position of the first row.
    ///
    /// # Safety
    /// The views are of the kernel's shapes, each has so many rows, and their text is padded UTF-8.
    pub(crate) unsafe fn run_columns(
        &mut self,
        views: &[ColumnView],
        rows: usize,
        base: Position,
        effects: &mut Effects,
    ) -> Result<()> {
        self.context.base = base;
        self.run(views.as_ptr().cast(), 0..rows, effects).map(drop)
    }

    /// Runs a `Scan` kernel from the record at offset `from`, with the bitmaps that its layout
    /// asks for, and any `labels` for all lines from there on. Returns the offset of the first miss,
    /// and the number of records before it.
    pub(crate) fn scan(
        &mut self,
        chunk: &Chunk<'_>,
        bitmaps: &Bitmaps,
        labels: &[Cell],
        from: usize,
        effects: &mut Effects,
    ) -> Result<(usize, u64)> {
        let (context, text) = (&mut *self.context, chunk.bytes());
        context.marks = [&bitmaps.quotes, &bitmaps.separators].map(|bitmap| bitmap.as_ptr().cast());
        context.base = chunk.base;
        context.matched = 0;
        context.labels = labels.as_ptr();
        context.file = Cell::encode(Value::Text(chunk.file.name()), |name| name.as_ptr() as u64);
        context.host.text_end = text.as_ptr_range().end as u64;
        let stop = self.run(text.as_ptr(), from..text.len(), effects)?;
        Ok((stop, self.context.matched))
    }

    fn run(
        &mut self,
        input: *const u8,
        mut range: Range<usize>,
        effects: &mut Effects,
    ) -> Result<usize> {
        let context = &mut *self.context;
        (context.out, context.out_limit) = effects.rows.spare();
        (context.earliest, context.latest) = (
            effects.earliest,
            [effects.newest.first, effects.newest.second],
        );
        context.table = effects.table.as_mut().map(Table::view).unwrap_or_default();
        context.horizon = effects.horizon;
        context.host.effects = &raw mut *effects;
        // A helper pauses the kernel, by zeroing `end`, when the arena is due to be emptied.
        loop {
            context.end = range.end as u64;
            // SAFETY: the input is padded and of the kernel's kind, and the context is set up.
            range.start =
                unsafe { (self.kernel.entry)(context, input as u64, range.start as u64) } as usize;
            context.host.forget();
            if context.end != 0 || range.is_empty() || context.host.failure.is_some() {
                break;
            }
        }
        context.host.effects = std::ptr::null_mut();
        // SAFETY: the kernel has written whole rows up to `out`.
        unsafe { effects.rows.written_until(context.out) };
        let [first, second] = context.latest;
        (effects.earliest, effects.newest) = (context.earliest, Newest { first, second });
        effects.rejections.append(&mut context.host.rejections);
        if let Some(table) = &effects.table {
            table
                .shape()
                .meter
                .add(std::mem::take(&mut context.host.grown));
        }
        context.host.failure.take().map_or(Ok(range.start), Err)
    }

    /// Sets the second row of the next `update` or `test`.
    #[inline]
    pub(crate) fn pair_with(&mut self, second: Row<'_>) {
        self.context.second_row = second.bytes().as_ptr();
    }

    /// Runs an `Update` or a `Recount` kernel.
    ///
    /// # Safety
    /// The state and the rows are of the shapes that the kernel's operator has, and the rows' text
    /// is padded. A second row is needed only where an aggregate's filter reads one.
    #[inline]
    pub(crate) unsafe fn update(&mut self, state: &mut [u64], row: Row<'_>) {
        self.context.host.forget();
        // SAFETY: the caller's promise.
        unsafe {
            (self.kernel.entry)(
                &mut self.context,
                state.as_mut_ptr() as u64,
                row.bytes().as_ptr() as u64,
            )
        };
    }

    /// Runs a `Test` kernel. A test that cannot be made is false, and leaves a rejection.
    ///
    /// # Safety
    /// As for [`Self::update`].
    #[inline]
    pub(crate) unsafe fn test(&mut self, row: Row<'_>, second: Row<'_>) -> bool {
        self.context.host.forget();
        self.pair_with(second);
        // SAFETY: the caller's promise.
        unsafe { (self.kernel.entry)(&mut self.context, row.bytes().as_ptr() as u64, 0) != 0 }
    }

    pub(crate) fn take_rejections(&mut self) -> Vec<Rejection> {
        std::mem::take(&mut self.context.host.rejections)
    }

    /// Runs a `Merge` kernel.
    ///
    /// # Safety
    /// Both are states of the kernel's operator.
    #[inline]
    pub(crate) unsafe fn merge(&mut self, state: &mut [u64], other: &[u64]) {
        // SAFETY: the caller's promise.
        unsafe {
            (self.kernel.entry)(
                &mut self.context,
                state.as_mut_ptr() as u64,
                other.as_ptr() as u64,
            )
        };
    }

    /// Runs a `Finish` kernel. The results borrow from the state, and from this instance.
    ///
    /// # Safety
    /// `state` is one of the kernel's operator that no other thread is using, and `cells` has a
    /// cell for each aggregate.
    #[inline]
    pub(crate) unsafe fn finish<'a>(
        &'a mut self,
        state: &'a [u64],
        cells: &'a mut [Cell],
    ) -> impl Iterator<Item = Value<'a>> {
        self.context.host.forget();
        // SAFETY: the caller's promise.
        unsafe {
            (self.kernel.entry)(
                &mut self.context,
                state.as_ptr() as u64,
                cells.as_mut_ptr() as u64,
            )
        };
        // SAFETY: a result's text is in the state or in the arena, and both are borrowed.
        cells.iter().map(|cell| unsafe { cell.value() })
    }

    /// After merging or finishing: how much the heap behind the states grew, unless a step failed.
    pub(crate) fn settle(&mut self) -> Result<isize> {
        let host = &mut self.context.host;
        host.failure
            .take()
            .map_or_else(|| Ok(std::mem::take(&mut host.grown)), Err)
    }
}
