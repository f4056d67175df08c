//! The collector that values can also leave, and whose result is cheap to read after each row.
//!
//! It is a sorted multiset in blocks, so a change or a rank costs about the root of its size.

use std::cmp::Ordering;

use weir_ir::{Aggregate, Kinds};

use crate::Result;
use crate::checkpoint::codec::{Reader, Writer, require};
use crate::row::Position;
use crate::value::{Cell, Value, order};

const BLOCK: usize = 64;

#[derive(Clone, Debug)]
pub struct Counted {
    /// None is empty.
    blocks: Vec<Block>,
    /// Values are kept in the order of their rows, and not in their own.
    by_row: bool,
    distinct: usize,
    total: u64,
    text_bytes: usize,
}

#[derive(Clone, Debug, Default)]
struct Block {
    items: Vec<Item>,
    total: u64,
}

#[derive(Clone, Debug)]
struct Item {
    row: (i64, Position),
    cell: Cell,
    text: Box<str>,
    count: u64,
}

impl Item {
    fn value(&self) -> Value<'_> {
        self.cell.decode(|_, _| &self.text)
    }
}

impl Counted {
    pub fn new(function: Aggregate) -> Self {
        Self {
            blocks: Vec::new(),
            by_row: function.depends_on_order(),
            distinct: 0,
            total: 0,
            text_bytes: 0,
        }
    }

    /// Adds one of `value`, or takes one away.
    pub fn change(&mut self, value: Value<'_>, row: (i64, Position), enters: bool) {
        self.change_by(value, row, if enters { 1 } else { -1 });
    }

    fn change_by(&mut self, value: Value<'_>, row: (i64, Position), step: i64) {
        let row = if self.by_row { row } else { (0, 0) };
        let compare = |item: &Item| item.row.cmp(&row).then_with(|| order(item.value(), value));
        let is_before = |block: &Block| block.items.last().map(compare) == Some(Ordering::Less);
        let index = self
            .blocks
            .partition_point(is_before)
            .min(self.blocks.len().saturating_sub(1));
        if self.blocks.is_empty() {
            self.blocks.push(Block::default());
        }
        let block = &mut self.blocks[index];
        let at = block.items.binary_search_by(compare).unwrap_or_else(|at| {
            let mut text = Box::<str>::default();
            let cell = Cell::encode(value, |span| {
                text = span.into();
                0
            });
            (self.distinct, self.text_bytes) = (self.distinct + 1, self.text_bytes + text.len());
            block.items.insert(
                at,
                Item {
                    row,
                    cell,
                    text,
                    count: 0,
                },
            );
            at
        });
        let step = step.max(-(block.items[at].count as i64));
        for count in [
            &mut block.items[at].count,
            &mut block.total,
            &mut self.total,
        ] {
            *count = count.wrapping_add_signed(step);
        }
        if block.items[at].count == 0 {
            (self.distinct, self.text_bytes) = (
                self.distinct - 1,
                self.text_bytes - block.items.remove(at).text.len(),
            );
        }
        self.rebalance(index);
    }

    fn rebalance(&mut self, index: usize) {
        let longest = 2 * BLOCK.max(self.blocks.len() / 4);
        let block = &mut self.blocks[index];
        if block.items.is_empty() {
            self.blocks.remove(index);
        } else if block.items.len() > longest {
            let items = block.items.split_off(longest / 2);
            let total = items.iter().map(|item| item.count).sum();
            block.total -= total;
            self.blocks.insert(index + 1, Block { items, total });
        }
    }

    pub fn distinct(&self) -> usize {
        self.distinct
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// The value at `rank`, from 0, with repeats counted.
    pub fn at(&self, mut rank: u64) -> Value<'_> {
        let mut is_within = |count: u64| {
            let is_within = rank < count;
            rank -= if is_within { 0 } else { count };
            is_within
        };
        let block = self.blocks.iter().find(|block| is_within(block.total));
        block
            .and_then(|block| block.items.iter().find(|item| is_within(item.count)))
            .map_or(Value::Null, Item::value)
    }

    /// Each value in order, and how many times it is there.
    pub fn values(&self) -> impl Iterator<Item = (Value<'_>, u64)> {
        self.items().map(|item| (item.value(), item.count))
    }

    fn items(&self) -> impl Iterator<Item = &Item> {
        self.blocks.iter().flat_map(|block| &block.items)
    }

    /// Values that go by row are written once for each copy, as their result repeats them too.
    pub fn save(&self, to: &mut Writer<'_>) {
        let copies = |item: &Item| if self.by_row { item.count as usize } else { 1 };
        let items = self
            .items()
            .flat_map(|item| std::iter::repeat_n(item, copies(item)));
        to.list(items, |to, item| {
            to.value(item.value());
            if self.by_row {
                to.signed(item.row.0);
                to.number(item.row.1);
            } else {
                to.number(item.count);
            }
        });
    }

    pub fn load(&mut self, kinds: Kinds, from: &mut Reader<'_>) -> Result<()> {
        while from.flag()? {
            let value = from.value(kinds)?;
            let (row, count) = match self.by_row {
                true => ((from.signed()?, from.number()?), 1),
                false => ((0, 0), from.counter()?),
            };
            require(
                self.total + count < super::MOST_VALUES,
                "a group has too many values",
            )?;
            self.change_by(value, row, count as i64);
        }
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.distinct * size_of::<Item>() * 3 / 2 + self.text_bytes
    }
}
