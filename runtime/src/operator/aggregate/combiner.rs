//! Makes windows of closed slices: those that overlap, those that are empty, and those that a late
//! row has changed.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::Arc;

use weir_ir::GroupWindow;

use super::grid::Grid;
use super::series::{Keeping, Series, Slice};
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::group::{Shape, Table};
use crate::memory::Charge;
use crate::operator::key_map::{KeyId, KeyMap};
use crate::operator::outbox::Outbox;
use crate::operator::states::{StateId, States};
use crate::operator::{CORRECTION_NANOS, END, Pulled, Workshop};
use crate::row::{Batch, Header};
use crate::value::{Cell, Value};

/// How often the slices that can no longer be corrected are looked for.
const SWEEP_NANOS: i64 = CORRECTION_NANOS / 8;

pub struct Combiner {
    grid: Grid,
    keeping: Keeping,
    gives_empty: bool,
    keys: usize,
    /// The closed groups that no window has reached, in order of their slices' ends.
    closed: VecDeque<Group>,
    series: KeyMap<Series>,
    /// The keys that may have rows in the next window.
    active: Vec<KeyId>,
    /// The ends of the first and the last window that have been passed.
    passed: Option<(i64, i64)>,
    watermark: i64,
    /// The greatest watermark short of the end.
    clock: i64,
    /// Slices that end by this share a window with some that were not kept.
    kept_after: i64,
    swept_until: i64,
    states: States,
    scratch: StateId,
    hasher: RandomState,
    /// A group's keys, as a row that the map can look up.
    probe: Batch,
    charge: Charge,
}

struct Group {
    end: i64,
    table: Arc<Table>,
    entry: usize,
}

impl Combiner {
    pub fn new(window: &GroupWindow, keys: usize, workshop: &Workshop<'_>) -> Result<Self> {
        let grid = Grid::new(&window.shape, workshop.environment.calendar.zone());
        let mut states = States::new(workshop)?;
        Ok(Self {
            keeping: if grid.slides() {
                Keeping::Queued
            } else {
                Keeping::Merged
            },
            grid,
            gives_empty: window.empty_windows,
            keys,
            closed: VecDeque::new(),
            series: KeyMap::new(keys),
            active: Vec::new(),
            passed: None,
            watermark: i64::MIN,
            clock: i64::MIN,
            kept_after: END,
            swept_until: i64::MIN,
            scratch: states.alloc(),
            states,
            hasher: RandomState::new(),
            probe: Batch::default(),
            charge: Charge::new(workshop.meter),
        })
    }

    /// Keeps slices from now on, to correct their windows. Those up to `closed` were not kept.
    pub fn keep_after(&mut self, closed: Option<i64>) {
        self.keeping = Keeping::Copied;
        self.kept_after = closed.map_or(i64::MIN, |slice| self.grid.last_for(slice));
    }

    /// The end of the last slice that no row can join once the watermark is this.
    pub fn horizon(&self, watermark: i64) -> i64 {
        let oldest = watermark.saturating_sub(CORRECTION_NANOS);
        oldest.max(self.kept_after).min(watermark)
    }

    /// Takes the groups that `watermark` has closed.
    pub fn take(&mut self, tables: Vec<Table>, watermark: i64) {
        self.watermark = watermark;
        if watermark != END {
            self.clock = watermark;
        }
        if !tables.is_empty() {
            self.enqueue(tables);
        }
    }

    fn enqueue(&mut self, tables: Vec<Table>) {
        for table in tables.into_iter().map(Arc::new) {
            self.closed.extend(table.entries().map(|entry| Group {
                end: table.window_end(entry),
                table: table.clone(),
                entry,
            }));
        }
        self.closed.make_contiguous().sort_by_key(|group| group.end);
    }

    pub fn pull(&mut self, outbox: &mut Outbox) -> Result<Pulled> {
        self.correct(outbox);
        let due = |this: &Self| this.next_window().filter(|&end| end <= this.watermark);
        while let Some(end) = due(self).filter(|_| !outbox.is_full()) {
            self.give_window(end, outbox);
        }
        let next = due(self);
        outbox.promise(next.unwrap_or(self.clock).min(END - 1));
        if next.is_none() {
            outbox.promise(self.watermark);
            self.sweep();
        }
        self.states.settle()?;
        self.charge.set(self.bytes() + outbox.bytes());
        let mut pulled = outbox.pull();
        pulled.more |= next.is_some();
        Ok(pulled)
    }

    /// The end of the next window that may give a row.
    fn next_window(&self) -> Option<i64> {
        let holding = self
            .closed
            .front()
            .and_then(|group| self.grid.first_for(group.end));
        let following = self.passed.and_then(|(_, last)| self.grid.after(last));
        let following = following.filter(|&end| !self.active.is_empty() || self.shows_empty(end));
        holding.into_iter().chain(following).min()
    }

    /// Whether a window gives a row even if it holds none: it does unless the input ended first.
    fn shows_empty(&self, end: i64) -> bool {
        self.gives_empty && (!self.closed.is_empty() || self.grid.start(end) <= self.clock)
    }

    fn write_probe<'a>(&mut self, keys: impl Iterator<Item = Value<'a>>) {
        let mut hasher = self.hasher.build_hasher();
        self.probe.clear();
        let mut probe = self.probe.build(1 + self.keys);
        for (key, column) in keys.zip(1..) {
            let cell = Cell::encode(key, |text| {
                text.hash(&mut hasher);
                0
            });
            hasher.write_u64(cell.bits);
            probe.set(column, key);
        }
        probe.set(0, Value::Integer(hasher.finish() as i64));
        probe.finish(Header::new(0, 0));
    }

    /// Adds the next closed group to its key's series, as a slice that ends at `end`.
    fn admit(&mut self, group: &Group, end: i64) -> (KeyId, bool) {
        let Group { table, entry, .. } = group;
        self.write_probe(table.keys(*entry).skip(1));
        let id = self
            .series
            .find_or_insert(self.probe.row_at(0), || Series::new(&mut self.states));
        let slice = Slice {
            end,
            position: table.position(*entry),
            state: self.states.copy_of(table, *entry),
        };
        let series = &mut self.series[id];
        if !std::mem::replace(&mut series.is_active, true) {
            self.active.push(id);
        }
        (id, series.add(slice, &mut self.states))
    }

    fn give_window(&mut self, end: i64, outbox: &mut Outbox) {
        while let Some(group) = self.closed.pop_front_if(|group| group.end <= end) {
            self.admit(&group, group.end);
        }
        self.passed = Some((self.passed.map_or(end, |passed| passed.0), end));
        let (start, mut held) = (self.grid.start(end), Vec::with_capacity(self.active.len()));
        for id in std::mem::take(&mut self.active) {
            match self.series[id].slide(start, end, self.keeping, &mut self.states) {
                Some(position) => held.push((position, id)),
                None => {
                    self.series[id].is_active = false;
                    self.drop_if_spent(id);
                }
            }
        }
        held.sort_by_key(|&(position, _)| position);
        self.active.extend(held.iter().map(|&(_, id)| id));
        for &(position, id) in &held {
            let total = self.series[id]
                .window()
                .total(&mut self.states, self.scratch);
            let header = outbox.header_after(end, position);
            let keys = self.series.keys(id);
            write(
                outbox.batch(),
                header,
                self.keys,
                keys,
                &mut self.states,
                total,
            );
        }
        if held.is_empty() && self.shows_empty(end) {
            self.states.reset(self.scratch);
            let header = outbox.header(end);
            let nulls = std::iter::repeat_n(Value::Null, self.keys);
            write(
                outbox.batch(),
                header,
                self.keys,
                nulls,
                &mut self.states,
                self.scratch,
            );
        }
    }

    /// Gives again the windows that have been passed, and that closed groups have since changed.
    fn correct(&mut self, outbox: &mut Outbox) {
        let Some((_, last)) = self.passed else {
            return;
        };
        // By key: the ends of its late slices, and of those among them that are new.
        let mut late = BTreeMap::<KeyId, (Vec<i64>, Vec<i64>)>::new();
        while let Some(group) = self.closed.pop_front_if(|group| group.end <= last) {
            if group.end <= self.kept_after {
                // Its row was on its way as the slice closed, so it counts as arriving just after.
                self.admit(&group, last.saturating_add(1));
                continue;
            }
            let (id, is_new) = self.admit(&group, group.end);
            let (ends, new) = late.entry(id).or_default();
            ends.push(group.end);
            new.extend(is_new.then_some(group.end));
        }
        let mut rows = Batch::default();
        for (id, (ends, new)) in late {
            self.replay(id, &ends, &new, &mut rows);
        }
        let mut rows: Vec<_> = rows.rows().collect();
        rows.sort_by_key(|row| (row.header().time, row.header().position));
        for row in rows {
            let Header {
                time,
                weight,
                position,
                ..
            } = row.header();
            let header = Header {
                weight,
                ..outbox.header_after(time, position)
            };
            outbox.batch().push_as(header, row);
        }
    }

    /// Writes a key's row for each window passed that holds one of the `late` slices.
    fn replay(&mut self, id: KeyId, late: &[i64], new: &[i64], rows: &mut Batch) {
        let Some((first, last)) = self.passed else {
            return;
        };
        self.series[id].rewind(&mut self.states);
        let mut done = i64::MIN;
        for &slice in late {
            let from = if slice > done {
                self.grid.first_for(slice)
            } else {
                self.grid.after(done)
            };
            for end in std::iter::successors(from, |&end| self.grid.after(end)) {
                let start = self.grid.start(end);
                if end > last || start >= slice {
                    break;
                }
                done = end;
                let series = &mut self.series[id];
                let position = series.slide(start, end, self.keeping, &mut self.states);
                let new_until = |time| new.partition_point(|&own| own <= time);
                let had_rows = series.window().len() > new_until(end) - new_until(start);
                let was_shown_empty = self.gives_empty && self.keys == 0 && end >= first;
                let mut header = Header::new(end, position.unwrap_or_default());
                if had_rows || was_shown_empty {
                    header.weight = Header::CORRECTION;
                }
                let total = series.window().total(&mut self.states, self.scratch);
                write(
                    rows,
                    header,
                    self.keys,
                    self.series.keys(id),
                    &mut self.states,
                    total,
                );
            }
        }
    }

    /// Drops the kept slices that are in no window that can still be corrected.
    fn sweep(&mut self) {
        let until = self.horizon(self.clock).saturating_sub(SWEEP_NANOS);
        if self.keeping != Keeping::Copied || until < self.swept_until.saturating_add(SWEEP_NANOS) {
            return;
        }
        self.swept_until = until;
        let start = self
            .grid
            .after(until)
            .map_or(until, |end| self.grid.start(end));
        for id in Vec::from_iter(self.series.ids()) {
            self.series[id].forget_until(start, &mut self.states);
            self.drop_if_spent(id);
        }
    }

    fn drop_if_spent(&mut self, id: KeyId) {
        if self.series[id].is_spent() {
            self.series.remove(id).free(&mut self.states);
        }
    }

    fn bytes(&self) -> usize {
        let slices = self.states.bytes() + self.states.in_use() * 2 * size_of::<Slice>();
        slices + self.closed.len() * size_of::<Group>() + self.series.bytes()
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        for time in [
            self.watermark,
            self.clock,
            self.kept_after,
            self.swept_until,
        ] {
            to.signed(time);
        }
        to.option(self.passed, |to, (first, last)| {
            to.signed(first);
            to.signed(last);
        });
        to.list(&self.closed, |to, group| group.table.save(group.entry, to));
        let idle = self
            .series
            .iter()
            .filter(|it| !it.1.is_active)
            .map(|it| it.0);
        to.list(self.active.iter().copied().chain(idle), |to, id| {
            self.series.keys(id).for_each(|key| to.value(key));
            self.series[id].save(&self.states, to);
        });
    }

    pub fn load(&mut self, shape: &Arc<Shape>, from: &mut Reader<'_>) -> Result<()> {
        (self.watermark, self.clock) = (from.signed()?, from.signed()?);
        (self.kept_after, self.swept_until) = (from.signed()?, from.signed()?);
        self.passed = from.option(|from| Ok((from.signed()?, from.signed()?)))?;
        self.enqueue(vec![Table::load(shape, from)?]);
        let passed = self.passed.map_or(i64::MIN, |passed| passed.1);
        while from.flag()? {
            let keys = shape.key_kinds[1..].iter().map(|&kinds| from.value(kinds));
            self.write_probe(keys.collect::<Result<Vec<_>>>()?.into_iter());
            let series = Series::load(passed, &mut self.states, from)?;
            let id = self.series.insert_loaded(self.probe.row_at(0), series)?;
            self.active.extend(self.series[id].is_active.then_some(id));
        }
        self.charge.set(self.bytes());
        Ok(())
    }
}

/// Appends the row of a window that ends at the header's time.
fn write<'a>(
    batch: &mut Batch,
    header: Header,
    key_count: usize,
    keys: impl Iterator<Item = Value<'a>>,
    states: &'a mut States,
    total: StateId,
) {
    let mut row = batch.build(1 + key_count + states.aggregates());
    row.set(0, Value::Timestamp(header.time));
    let values = keys.chain(states.finish(total));
    values
        .enumerate()
        .for_each(|(index, value)| row.set(1 + index, value));
    row.finish(header);
}
