//! States of an operator's aggregates, for the operators that take their rows one at a time.
//!
//! [`States`] holds them and runs the compiled aggregates on them. A [`Queue`] totals a run of
//! them that grows at one end and shrinks at the other.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Workshop;
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::group::{StateLayout, Table, prefetch};
use crate::kernel::{Instance, Rejection, Request};
use crate::row::Row;
use crate::udx::Functions;
use crate::value::{Cell, Value};

/// Names a state until it is freed. The ids of freed states are used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StateId(u32);

/// Its rows must be those of the operator's first port, from a batch that has been padded.
pub struct States {
    layout: StateLayout,
    functions: Arc<Functions>,
    /// The states, end to end. A free one owns nothing.
    words: Vec<u64>,
    len: u32,
    free: Vec<StateId>,
    /// Absent if the operator has no port, as its pipeline then updates the states.
    update: Option<Instance>,
    merge: Instance,
    finish: Instance,
    /// For a row that leaves and for one that enters, if there are counted collectors.
    recount: Option<[Instance; 2]>,
    /// Borrows what it holds from other states.
    view: Vec<u64>,
    cells: Vec<Cell>,
    heap_bytes: isize,
}

impl States {
    pub fn new(workshop: &Workshop<'_>) -> Result<Self> {
        let (id, spec) = (workshop.id, workshop.spec);
        let layout = workshop.compiler.state_layout(id);
        let is_counted = spec.retracts() && !layout.collectors.is_empty();
        let recount = |enters| workshop.instance(Request::Recount(id, enters));
        let update = (!spec.ports.is_empty()).then(|| workshop.instance(Request::Update(id)));
        Ok(Self {
            words: Vec::new(),
            len: 0,
            free: Vec::new(),
            update: update.transpose()?,
            merge: workshop.instance(Request::Merge(id))?,
            finish: workshop.instance(Request::Finish(id))?,
            recount: match is_counted {
                true => Some([recount(false)?, recount(true)?]),
                false => None,
            },
            view: vec![0; layout.words],
            cells: vec![Cell::default(); spec.aggregates().len()],
            heap_bytes: 0,
            functions: workshop.environment.functions.clone(),
            layout,
        })
    }

    /// A state that has seen no row.
    #[inline]
    pub fn alloc(&mut self) -> StateId {
        self.free.pop().unwrap_or_else(|| {
            self.words.resize(self.words.len() + self.layout.words, 0);
            self.len += 1;
            StateId(self.len - 1)
        })
    }

    /// A state that holds what one of the operator's groups does.
    pub fn copy_of(&mut self, table: &Table, entry: usize) -> StateId {
        let id = self.alloc();
        let state = &mut self.words[span(&self.layout, id)];
        // SAFETY: both states are this operator's.
        unsafe { self.merge.merge(state, table.state(entry)) };
        id
    }

    #[inline]
    pub fn free(&mut self, id: StateId) {
        self.reset(id);
        self.free.push(id);
    }

    #[inline]
    pub fn reset(&mut self, id: StateId) {
        let state = &mut self.words[span(&self.layout, id)];
        if owns_memory(&self.layout, state) {
            // SAFETY: only this operator's kernels have written to the state.
            self.heap_bytes -= unsafe { self.layout.release(state) } as isize;
        }
        state.fill(0);
    }

    /// Adds a row to all but the counted collectors.
    #[inline]
    pub fn update(&mut self, id: StateId, row: Row<'_>) {
        let update = self.update.as_mut().expect("rows come by a port");
        // SAFETY: the state and the row are this operator's.
        unsafe { update.update(&mut self.words[span(&self.layout, id)], row) }
    }

    /// The same, for aggregates whose filters also read a second row.
    #[inline]
    pub fn update_with(&mut self, id: StateId, row: Row<'_>, second: Row<'_>) {
        self.update.iter_mut().for_each(|it| it.pair_with(second));
        self.update(id, row);
    }

    /// Adds to one state what another holds, counted collectors aside.
    #[inline]
    pub fn merge(&mut self, into: StateId, from: StateId) {
        let spans = [span(&self.layout, into), span(&self.layout, from)];
        if let Ok([into, from]) = self.words.get_disjoint_mut(spans) {
            // SAFETY: both states are this operator's.
            unsafe { self.merge.merge(into, from) }
        }
    }

    /// Makes one state hold what another does, counted collectors aside.
    #[inline]
    pub fn assign(&mut self, into: StateId, from: StateId) {
        let owns = |id| owns_memory(&self.layout, &self.words[span(&self.layout, id)]);
        if owns(into) || owns(from) {
            self.reset(into);
            self.merge(into, from);
        } else {
            let start = span(&self.layout, into).start;
            self.words.copy_within(span(&self.layout, from), start);
        }
    }

    /// Whether some aggregates are collectors, which only [`Self::recount`] changes.
    pub fn has_counted(&self) -> bool {
        self.recount.is_some()
    }

    /// Adds a row to the counted collectors, or takes it away.
    #[inline]
    pub fn recount(&mut self, id: StateId, row: Row<'_>, enters: bool) {
        if let Some(recount) = &mut self.recount {
            let state = &mut self.words[span(&self.layout, id)];
            // SAFETY: the state and the row are this operator's.
            unsafe { recount[usize::from(enters)].update(state, row) }
        }
    }

    /// The result of each aggregate.
    #[inline]
    pub fn finish(&mut self, id: StateId) -> impl Iterator<Item = Value<'_>> {
        let state = &self.words[span(&self.layout, id)];
        // SAFETY: the state is this operator's, and there is a cell for each aggregate.
        unsafe { self.finish.finish(state, &mut self.cells) }
    }

    /// The same, appended to `cells`. A span's text is appended to `text`, and it gives its offset.
    #[inline]
    pub fn finish_into(&mut self, id: StateId, cells: &mut Vec<Cell>, text: &mut String) {
        let first = cells.len();
        cells.resize(first + self.cells.len(), Cell::default());
        let (state, cells) = (&self.words[span(&self.layout, id)], &mut cells[first..]);
        // SAFETY: as in `finish`.
        drop(unsafe { self.finish.finish(state, cells) });
        for cell in cells.iter_mut().filter(|cell| cell.is_span()) {
            // SAFETY: the text is in the state or the instance, and neither has changed since.
            *cell = Cell::encode(unsafe { cell.value() }, |span| {
                text.push_str(span);
                (text.len() - span.len()) as u64
            });
        }
    }

    /// As [`Self::finish`], with the collectors of `counted` in place of the state's own.
    #[inline]
    pub fn finish_with(
        &mut self,
        id: StateId,
        counted: StateId,
    ) -> impl Iterator<Item = Value<'_>> {
        let mut state = &self.words[span(&self.layout, id)];
        if self.has_counted() {
            self.view.copy_from_slice(state);
            for &word in &self.layout.collectors {
                self.view[word] = self.words[span(&self.layout, counted)][word];
            }
            state = &self.view;
        }
        // SAFETY: as in `finish`. What the view points at stays borrowed along with `self`.
        unsafe { self.finish.finish(state, &mut self.cells) }
    }

    /// Starts to fetch a state that will soon be used.
    #[inline]
    pub fn prefetch(&self, id: StateId) {
        let state = &self.words[span(&self.layout, id)];
        state
            .first()
            .into_iter()
            .chain(state.last())
            .for_each(prefetch);
    }

    /// How many results a state has.
    pub fn aggregates(&self) -> usize {
        self.cells.len()
    }

    /// How many states are in use.
    pub fn in_use(&self) -> usize {
        self.len as usize - self.free.len()
    }

    /// As of the last [`Self::settle`].
    pub fn bytes(&self) -> usize {
        8 * self.words.len() + 4 * self.free.len() + self.heap_bytes.max(0) as usize
    }

    /// Counts what the states have put on the heap, and reports a step that failed.
    pub fn settle(&mut self) -> Result<()> {
        let always = [&mut self.merge, &mut self.finish].into_iter();
        let recounts = self.recount.iter_mut().flatten();
        for instance in always.chain(&mut self.update).chain(recounts) {
            self.heap_bytes += instance.settle()?;
        }
        Ok(())
    }

    /// The rows that an aggregate's filter could not be evaluated on.
    pub fn take_rejections(&mut self) -> Vec<Rejection> {
        let update = self.update.as_mut();
        update.map(Instance::take_rejections).unwrap_or_default()
    }

    #[inline]
    pub fn save(&self, id: StateId, to: &mut Writer<'_>) {
        let state = &self.words[span(&self.layout, id)];
        // SAFETY: the state is this operator's.
        unsafe { self.layout.save(state, &self.functions, to) }
    }

    pub fn load(&mut self, from: &mut Reader<'_>) -> Result<StateId> {
        let id = self.alloc();
        let state = &mut self.words[span(&self.layout, id)];
        // SAFETY: the state is this operator's, and new.
        self.heap_bytes += unsafe { self.layout.load(state, &self.functions, from) }? as isize;
        Ok(id)
    }

    /// Whether a state can grow with each one that is merged into it.
    fn accumulates(&self) -> bool {
        !self.layout.collectors.is_empty() && !self.has_counted()
    }
}

impl Drop for States {
    fn drop(&mut self) {
        if self.layout.owns_memory() {
            (0..self.len).for_each(|id| self.reset(StateId(id)));
        }
    }
}

/// Most states that could, such as the `MAX` of an inferred column, hold only numbers.
#[inline]
fn owns_memory(layout: &StateLayout, state: &[u64]) -> bool {
    let has_text = |&word: &usize| {
        Cell {
            tag: state[word] as u32,
            ..Cell::default()
        }
        .is_span()
    };
    let mut boxes = layout.collectors.iter().chain(&layout.user);
    layout.held.iter().any(has_text) || boxes.any(|&word| state[word] != 0)
}

#[inline]
fn span(layout: &StateLayout, id: StateId) -> std::ops::Range<usize> {
    let start = id.0 as usize * layout.words;
    start..start + layout.words
}

/// States that leave in the order they came, each with a tag, and their total in amortised O(1).
///
/// It is two stacks in one deque. Nothing is ever subtracted, so a float that has left leaves no
/// error behind. The queue owns its states, and must be [freed](Self::free).
pub struct Queue<T> {
    items: VecDeque<(T, StateId)>,
    /// Each of the first so many items holds the total of itself and the rest of them.
    turned: usize,
    /// The total of the other items.
    back: StateId,
}

impl<T> Queue<T> {
    pub const ITEM_BYTES: usize = size_of::<(T, StateId)>();

    /// How many items ahead of its use a state is fetched.
    const AHEAD: usize = 6;

    pub fn new(states: &mut States) -> Self {
        Self {
            items: VecDeque::new(),
            turned: 0,
            back: states.alloc(),
        }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// The tag of the oldest item.
    #[inline]
    pub fn front(&self) -> Option<&T> {
        self.items.front().map(|item| &item.0)
    }

    /// From the oldest.
    pub fn tags(&self) -> impl Iterator<Item = &T> {
        self.items.iter().map(|item| &item.0)
    }

    /// Takes `state` over.
    #[inline]
    pub fn push(&mut self, states: &mut States, tag: T, state: StateId) {
        states.merge(self.back, state);
        self.items.push_back((tag, state));
    }

    #[inline]
    pub fn push_row(&mut self, states: &mut States, tag: T, row: Row<'_>) {
        let state = states.alloc();
        states.update(state, row);
        self.push(states, tag, state);
    }

    /// The state to add to in a queue that is never popped, so that nothing need be kept apart.
    #[inline]
    pub fn lasting(&self) -> StateId {
        self.back
    }

    /// Drops the oldest item.
    #[inline]
    pub fn pop(&mut self, states: &mut States) -> Option<T> {
        if self.turned == 0 {
            self.turn(states);
        }
        let (tag, state) = self.items.pop_front()?;
        self.turned -= 1;
        states.free(state);
        if let Some(&(_, next)) = self.items.get(1) {
            states.prefetch(next);
        }
        Some(tag)
    }

    fn turn(&mut self, states: &mut States) {
        // Totals that hold all their values would take quadratic memory if every item had one.
        let len = self.items.len();
        let count = if states.accumulates() {
            len.isqrt()
        } else {
            len
        };
        self.turn_first(count, states);
    }

    /// How many items have been turned. Only the last digit of a sum of doubles depends on it.
    pub fn turned(&self) -> usize {
        self.turned
    }

    /// Turns so many of the items, of which none is turned yet.
    pub fn turn_first(&mut self, count: usize, states: &mut States) {
        self.turned = count.min(self.items.len());
        for index in (1..self.turned).rev() {
            states.prefetch(self.items[index.saturating_sub(Self::AHEAD)].1);
            states.merge(self.items[index - 1].1, self.items[index].1);
        }
        states.reset(self.back);
        for &(_, state) in self.items.range(self.turned..) {
            states.merge(self.back, state);
        }
    }

    /// A state that holds the total, until the queue or `scratch` is next changed.
    #[inline]
    pub fn total(&self, states: &mut States, scratch: StateId) -> StateId {
        if self.turned == 0 {
            return self.back;
        }
        states.assign(scratch, self.items[0].1);
        states.merge(scratch, self.back);
        scratch
    }

    pub fn clear(&mut self, states: &mut States) {
        self.items.drain(..).for_each(|item| states.free(item.1));
        self.turned = 0;
        states.reset(self.back);
    }

    pub fn free(mut self, states: &mut States) {
        self.clear(states);
        states.free(self.back);
    }
}

impl Queue<i64> {
    pub fn save(&self, states: &States, to: &mut Writer<'_>) {
        to.list(&self.items, |to, &(tag, state)| {
            to.signed(tag);
            states.save(state, to);
        });
        to.number(self.turned as u64);
        states.save(self.back, to);
    }

    pub fn load(states: &mut States, from: &mut Reader<'_>) -> Result<Self> {
        let items: VecDeque<_> = from.list(|from| Ok((from.signed()?, states.load(from)?)))?;
        Ok(Self {
            turned: from.below(items.len() as u64 + 1)? as usize,
            back: states.load(from)?,
            items,
        })
    }
}
