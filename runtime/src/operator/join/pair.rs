//! What every join does with two rows: compare their keys, test them, and make one row of them.

use std::sync::Arc;

use weir_ir::{Join, JoinKind};

use super::{LEFT, RIGHT};
use crate::kernel::{Instance, Request};
use crate::operator::{Pulled, Rows, Workshop};
use crate::row::{Batch, Header, Row};
use crate::value::{Cell, Value};
use crate::{Result, memory};

pub struct Pairing {
    pub kind: JoinKind,
    pub keys: Keys,
    pub output: Output,
    condition: Option<Instance>,
    /// The most bytes that one pull may give.
    limit: usize,
}

impl Pairing {
    pub fn new(join: &Join, workshop: &Workshop<'_>) -> Result<Self> {
        let ports = &workshop.spec.ports;
        let origin = |&column| {
            let in_port = |port: usize| Some(Origin::Cell(port, ports[port].cell(column)?));
            in_port(LEFT).or(in_port(RIGHT)).unwrap_or(Origin::Time)
        };
        let compile = |_| workshop.instance(Request::Test(workshop.id, 0));
        Ok(Self {
            kind: join.kind,
            keys: Keys(join.keys.len()),
            output: Output(workshop.spec.output.iter().map(origin).collect()),
            condition: join.condition.as_ref().map(compile).transpose()?,
            limit: workshop.environment.memory_limit.max(64 << 20),
        })
    }

    pub fn has_condition(&self) -> bool {
        self.condition.is_some()
    }

    /// Whether two rows with equal keys match. They are by port, and from padded batches.
    #[inline]
    pub fn accepts(&mut self, [left, right]: [Row<'_>; 2]) -> bool {
        // SAFETY: the rows are those of the operator's ports, and every store of them pads.
        (self.condition.as_mut()).is_none_or(|condition| unsafe { condition.test(left, right) })
    }

    /// Whether the result has a row of `port` by itself, given whether it matches any other.
    #[inline]
    pub fn stands_alone(&self, port: usize, is_matched: bool) -> bool {
        match (port, is_matched) {
            (LEFT, true) => self.kind == JoinKind::Semi,
            (LEFT, false) => self.kind.keeps_left(),
            (_, true) => false,
            (_, false) => self.kind.keeps_right(),
        }
    }

    /// Calls `give` for each row that `left` makes in the result: with the name of the candidate
    /// that is its other half, or with none if it stands alone.
    pub fn meet<'a, Name>(
        &mut self,
        left: Row<'_>,
        candidates: impl Iterator<Item = (Name, Row<'a>)>,
        mut give: impl FnMut(&Self, Option<Name>),
    ) {
        let mut is_matched = false;
        for (name, right) in candidates {
            if self.accepts([left, right]) {
                is_matched = true;
                if !self.kind.has_right_columns() {
                    break;
                }
                give(self, Some(name));
            }
        }
        if self.stands_alone(LEFT, is_matched) {
            give(self, None);
        }
    }

    /// Appends copies of one row, and stops if they have become too many for [`Self::pulled`].
    #[inline]
    pub fn repeat(
        &self,
        copies: u64,
        out: &mut Batch,
        header: Header,
        halves: [Option<Row<'_>>; 2],
    ) {
        for _ in 0..copies {
            if out.size() > self.limit {
                return;
            }
            self.output.push(out, header, halves);
        }
    }

    /// `rows`, with what the condition has had to report since the last time.
    pub fn pulled(&mut self, rows: Rows, more: bool) -> Result<Pulled> {
        if let Rows::Ready(rows) = &rows
            && rows.size() > self.limit
        {
            return Err(memory::over_limit(
                "one batch of a join's rows",
                rows.size(),
                self.limit,
            ));
        }
        let rejections = self.condition.as_mut().map(Instance::take_rejections);
        Ok(Pulled {
            rows,
            more,
            rejections: rejections.unwrap_or_default(),
            ..Pulled::default()
        })
    }
}

/// Puts what belongs to `port`, and what belongs to the other one, in the order of the ports.
#[inline]
pub fn by_port<T>(port: usize, own: T, other: T) -> [T; 2] {
    if port == LEFT {
        [own, other]
    } else {
        [other, own]
    }
}

/// How many keys follow the hash in the rows of both ports.
#[derive(Clone, Copy)]
pub struct Keys(pub usize);

impl Keys {
    /// NULL equals nothing, so a row with such a key is neither indexed nor looked up.
    #[inline]
    pub fn can_match(self, row: Row<'_>) -> bool {
        (1..=self.0).all(|key| !matches!(row.get(key), Value::Null))
    }

    pub fn are_equal(self, a: Row<'_>, b: Row<'_>) -> bool {
        (1..=self.0).all(|key| content(a, key) == content(b, key))
    }
}

/// What tells one value from another, wherever in its row the text lies.
#[inline]
pub fn content(row: Row<'_>, column: usize) -> ([u8; Cell::SIZE], &str) {
    let mut text = "";
    let cell = Cell::encode(row.get(column), |own| {
        text = own;
        0
    });
    (cell.to_bytes(), text)
}

/// Where each cell of the result comes from.
#[derive(Clone)]
pub struct Output(Arc<[Origin]>);

#[derive(Clone, Copy)]
enum Origin {
    /// A port, and a cell of its rows.
    Cell(usize, usize),
    Time,
    /// The time of the left half. A row with none comes last.
    Tie,
}

impl Output {
    /// Has each row say where it stands among those of its time, by one more cell and its position.
    pub fn add_tie(&mut self) {
        self.0 = self.0.iter().copied().chain([Origin::Tie]).collect();
    }

    /// Appends the row made of `halves`, with NULLs for one that is absent.
    #[inline]
    pub fn push(&self, out: &mut Batch, mut header: Header, halves: [Option<Row<'_>>; 2]) {
        let mut row = out.build(self.0.len());
        for (column, origin) in self.0.iter().enumerate() {
            match *origin {
                Origin::Cell(port, cell) if let Some(half) = halves[port] => {
                    row.copy_cell(column, half, cell)
                }
                Origin::Cell(..) => {}
                Origin::Time => row.set(column, Value::Timestamp(header.time)),
                Origin::Tie => {
                    let [left, right] = halves.map(|half| half.map(Row::header));
                    row.set(column, Value::Integer(left.map_or(i64::MAX, |it| it.time)));
                    header.position = left.or(right).unwrap_or(header).position;
                }
            }
        }
        row.finish(header);
    }
}
