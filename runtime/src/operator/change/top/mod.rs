//! Top-N of a changing stream.
//!
//! A row is shown if it is inside the [`Cut`] at the last place wanted, and outside the one at the
//! offset. So a change takes logarithmic time, besides that of writing the ranks that it shifts.

mod cut;

use std::ops::Range;

use weir_ir::{ColumnId, SortKey};

use self::cut::{Cut, Precedes, Sides};
use super::row_index::RowIndex;
use super::transaction::Transaction;
use super::writer::{ADDED, REMOVED, Writer};
use super::{Feed, Rule};
use crate::Result;
use crate::checkpoint::codec::{self, Reader};
use crate::operator::form::Form;
use crate::operator::key_map::{KeyId, KeyMap};
use crate::operator::row_store::{RowId, RowStore};
use crate::operator::sort::{CellOrder, cell_orders, compare_keys};
use crate::row::Row;
use crate::value::Value;

pub struct Top {
    order: Vec<CellOrder>,
    /// The rank of the first row shown, if ranks are given.
    first_rank: Option<i64>,
    width: usize,
    /// At the last place, and then at the offset if there is one.
    cuts: Vec<Cut>,
    partitions: KeyMap<Partition>,
    rows: RowStore<Standing>,
    /// By identity. Without it no row is taken back, so one that falls out is dropped for good.
    index: Option<RowIndex>,
    arrivals: u64,
    /// The rows that this transaction has added or taken back, with their partitions.
    touched: Vec<(KeyId, RowId)>,
    turnover: Turnover,
}

#[derive(Default)]
struct Partition {
    /// How many rows came before its first. A transaction changes the older partitions first.
    age: u64,
    /// By cut.
    sides: [Sides; 2],
    /// The rows shown, in order, if ranks are given.
    ranking: Vec<RowId>,
}

#[derive(Clone, Copy)]
struct Standing {
    /// When its identity came, which breaks ties.
    arrival: u64,
    is_shown: bool,
    is_taken_back: bool,
}

/// What a transaction comes to. Ranks count from the first row shown.
#[derive(Default)]
struct Turnover {
    /// The rows of one partition that may have crossed a cut.
    moved: Vec<RowId>,
    leaving: Vec<(RowId, usize)>,
    entering: Vec<(RowId, usize)>,
    /// To be removed from the store once they have been written.
    dropped: Vec<RowId>,
}

fn precedence(order: &[CellOrder], rows: &RowStore<Standing>) -> impl Precedes {
    |a, b| {
        let by_keys = compare_keys(order, rows.row(a), rows.row(b));
        by_keys
            .then_with(|| (rows[a].arrival, a).cmp(&(rows[b].arrival, b)))
            .is_lt()
    }
}

impl Top {
    /// `places` count from 0.
    pub fn new(
        input: &Feed<'_>,
        order: &[SortKey],
        places: Range<u64>,
        is_ranked: bool,
        identity: &[ColumnId],
    ) -> Result<Self> {
        let offset = (places.start > 0).then_some(places.start);
        let identity = input.cells(identity)?;
        Ok(Self {
            order: cell_orders(order, &input.0.spec.ports[0]),
            first_rank: is_ranked.then_some(1i64.saturating_add_unsigned(places.start)),
            width: input.width(),
            cuts: [places.end]
                .into_iter()
                .chain(offset)
                .map(Cut::new)
                .collect(),
            partitions: input.key_map(),
            rows: RowStore::default(),
            index: input.retracts().then(|| RowIndex::new(identity)),
            arrivals: 0,
            touched: Vec::new(),
            turnover: Turnover::default(),
        })
    }

    /// The row stays indexed until the transaction ends, so that its update can find it.
    #[inline]
    fn remove(&mut self, row: Row<'_>) {
        let found = self
            .index
            .as_ref()
            .and_then(|index| index.find(&self.rows, row));
        let found = found.filter(|&id| !self.rows[id].is_taken_back);
        let key = found.and_then(|id| self.partitions.find(self.rows.row(id)));
        let Some((key, id)) = key.zip(found) else {
            return;
        };
        for (cut, sides) in self.cuts.iter_mut().zip(&mut self.partitions[key].sides) {
            cut.remove(sides, id, precedence(&self.order, &self.rows));
        }
        self.rows[id].is_taken_back = true;
        self.turnover.dropped.push(id);
        self.touched.push((key, id));
    }

    #[inline]
    fn add(&mut self, row: Row<'_>) {
        let key = self.partition_of(row, self.arrivals);
        let sides = &self.partitions[key].sides;
        let beats_it = |last| compare_keys(&self.order, self.rows.row(last), row).is_le();
        if self.index.is_none() && self.cuts[0].threshold(&sides[0]).is_some_and(beats_it) {
            return;
        }
        self.arrivals += 1;
        let replaced = self
            .index
            .as_ref()
            .and_then(|index| index.find(&self.rows, row));
        let arrival = replaced.map_or(self.arrivals, |old| self.rows[old].arrival);
        self.enter(key, row, arrival);
    }

    #[inline]
    fn partition_of(&mut self, row: Row<'_>, age: u64) -> KeyId {
        self.partitions.find_or_insert(row, || Partition {
            age,
            ..Partition::default()
        })
    }

    #[inline]
    fn enter(&mut self, key: KeyId, row: Row<'_>, arrival: u64) {
        let standing = Standing {
            arrival,
            is_shown: false,
            is_taken_back: false,
        };
        let id = self.rows.insert(row, standing);
        if let Some(index) = &mut self.index {
            index.insert(&self.rows, id);
        }
        for (cut, sides) in self.cuts.iter_mut().zip(&mut self.partitions[key].sides) {
            cut.insert(sides, id, precedence(&self.order, &self.rows));
        }
        self.touched.push((key, id));
    }

    /// Writes what the rows that were touched come to.
    #[inline]
    fn conclude(&mut self, out: &mut Writer) {
        let mut touched = std::mem::take(&mut self.touched);
        touched.sort_by_key(|&(key, _)| (self.partitions[key].age, key));
        for rows in touched.chunk_by(|a, b| a.0 == b.0) {
            self.turnover.moved.extend(rows.iter().map(|&(_, id)| id));
            self.review(rows[0].0);
        }
        touched.clear();
        self.touched = touched;
        self.write(out);
    }

    /// Finds which rows leave and enter a partition, given those in `moved`.
    fn review(&mut self, key: KeyId) {
        let (partition, turnover) = (&mut self.partitions[key], &mut self.turnover);
        for (cut, sides) in self.cuts.iter_mut().zip(&mut partition.sides) {
            cut.balance(
                sides,
                &mut turnover.moved,
                precedence(&self.order, &self.rows),
            );
        }
        let earlier = (turnover.leaving.len(), turnover.entering.len());
        for id in turnover.moved.drain(..) {
            let is_skipped = self.cuts.get(1).is_some_and(|cut| cut.is_inside(id));
            let is_shown = self.cuts[0].is_inside(id) && !is_skipped;
            match (
                std::mem::replace(&mut self.rows[id].is_shown, is_shown),
                is_shown,
            ) {
                (true, false) => turnover.leaving.push((id, 0)),
                (false, true) => turnover.entering.push((id, 0)),
                _ => {}
            }
        }
        if self.first_rank.is_some() {
            turnover.rerank(earlier, &mut partition.ranking, &self.order, &self.rows);
        }
        if self.index.is_none() {
            let [last, offset] = &mut partition.sides;
            turnover.dropped.extend(last.drain_outside());
            offset.drain_outside().for_each(drop);
        }
        if partition.sides[0].is_empty() {
            self.partitions.remove(key);
        }
    }

    fn write(&mut self, out: &mut Writer) {
        let Turnover {
            leaving,
            entering,
            dropped,
            ..
        } = &mut self.turnover;
        for (weight, rows) in [(REMOVED, leaving), (ADDED, entering)] {
            for (id, rank) in rows.drain(..) {
                let rank = self
                    .first_rank
                    .map(|first| Value::Integer(first.saturating_add(rank as i64)));
                out.extend(weight, self.rows.row(id), self.width, rank.as_slice());
            }
        }
        for id in dropped.drain(..) {
            if let Some(index) = &mut self.index {
                index.remove(&self.rows, id);
            }
            self.rows.remove(id);
        }
    }
}

impl Turnover {
    /// Replaces the rows that leave and enter a partition, which follow the `earlier` ones, by all
    /// whose ranks that changes.
    fn rerank(
        &mut self,
        earlier: (usize, usize),
        ranking: &mut Vec<RowId>,
        order: &[CellOrder],
        rows: &RowStore<Standing>,
    ) {
        let precedes = precedence(order, rows);
        let (leaving, entering) = (&self.leaving[earlier.0..], &self.entering[earlier.1..]);
        let place = |&(id, _): &(RowId, usize)| ranking.partition_point(|&it| precedes(it, id));
        let places = leaving.iter().chain(entering).map(place);
        let Some((first, last)) = places
            .map(|it| (it, it))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        else {
            return;
        };
        let shifts_the_rest = leaving.len() != entering.len();
        let end = if shifts_the_rest {
            ranking.len()
        } else {
            ranking.len().min(last + 1)
        };
        let (old, new) = (&ranking[first..end], &mut self.moved);
        new.extend(old.iter().filter(|&&id| rows[id].is_shown));
        new.extend(self.entering.drain(earlier.1..).map(|(id, _)| id));
        new.sort_by(|&a, &b| precedes(b, a).cmp(&precedes(a, b)));
        self.leaving.truncate(earlier.0);
        for (list, ours, theirs) in [
            (&mut self.leaving, old, &new[..]),
            (&mut self.entering, new, old),
        ] {
            let differing = ours
                .iter()
                .enumerate()
                .filter(|&(at, id)| theirs.get(at) != Some(id));
            list.extend(differing.map(|(at, &id)| (id, first + at)));
        }
        ranking.splice(first..end, new.drain(..));
    }
}

impl Rule for Top {
    const NAME: &'static str = "top";

    #[inline]
    fn apply(&mut self, transaction: Transaction<'_>, out: &mut Writer) {
        transaction.removals().for_each(|row| self.remove(row));
        transaction.additions().for_each(|row| self.add(row));
        self.conclude(out);
    }

    fn settle(&mut self) -> Result<usize> {
        let cuts: usize = self.cuts.iter().map(Cut::bytes).sum();
        let index = self.index.as_ref().map_or(0, RowIndex::bytes);
        Ok(self.partitions.bytes() + self.rows.bytes() + cuts + index)
    }

    fn save(&self, form: &Form, to: &mut codec::Writer<'_>) {
        let cells = &form.port(0);
        to.number(self.arrivals);
        to.list(self.partitions.iter(), |to, (_, partition)| {
            to.number(partition.age);
            to.list(partition.sides[0].ids(), |to, id| {
                to.row(self.rows.row(id), cells);
                to.number(self.rows[id].arrival);
            });
        });
    }

    fn load(&mut self, form: &Form, from: &mut Reader<'_>) -> Result<()> {
        let cells = &form.port(0);
        self.arrivals = from.counter()?;
        while from.flag()? {
            let age = from.number()?;
            while from.flag()? {
                let row = from.row(cells)?;
                let key = self.partition_of(row.row_at(0), age);
                self.enter(key, row.row_at(0), from.number()?);
            }
            // The rows that this shows were shown before they were saved.
            self.conclude(&mut Writer::default());
        }
        Ok(())
    }
}
