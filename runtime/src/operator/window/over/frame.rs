//! Where a frame starts and ends, in terms that only grow along a partition.

use weir_ir::program::Port;
use weir_ir::{Analytic, Bound, Over, Span};

use super::cell_of;
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::row::Row;
use crate::value::Cell;

pub struct Frame {
    /// `None` where it is unbounded.
    pub start: Option<Edge>,
    pub end: Option<Edge>,
    /// The cell whose values a `RANGE` counts.
    value_cell: Option<usize>,
    /// Those values are the clock's.
    pub is_timed: bool,
    /// No partition outlasts an instant.
    pub per_instant: bool,
    /// A partition is as good as new once its rows have all left the frame.
    forgets: bool,
    /// The watermark at which idle partitions are next looked for.
    pub next_sweep: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Edge {
    pub measure: Measure,
    pub offset: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Index,
    Value,
    Run,
}

/// Where a row stands in its partition, by each [`Measure`].
#[derive(Clone, Copy)]
pub struct Place {
    pub index: i64,
    pub value: i64,
    /// Counts the runs of peers.
    pub run: i64,
    /// Event time, or zero.
    pub time: i64,
}

impl Place {
    /// Just before a partition's first row.
    pub const BEFORE: Self = Self {
        index: -1,
        value: i64::MIN,
        run: -1,
        time: i64::MIN,
    };

    pub fn save(self, to: &mut Writer<'_>) {
        to.number(self.index as u64);
        to.signed(self.value);
        to.number(self.run as u64);
        to.signed(self.time);
    }

    pub fn load(from: &mut Reader<'_>) -> Result<Self> {
        Ok(Self {
            index: from.counter()? as i64,
            value: from.signed()?,
            run: from.counter()? as i64,
            time: from.signed()?,
        })
    }
}

impl Edge {
    const CURRENT_ROW: Self = Self {
        measure: Measure::Index,
        offset: 0,
    };

    #[inline]
    pub fn of(self, place: Place) -> i64 {
        match self.measure {
            Measure::Index => place.index,
            Measure::Value => place.value,
            Measure::Run => place.run,
        }
    }

    /// Where the edge lies for the row at `place`. No offset leads away from a NULL.
    #[inline]
    pub fn reach(self, place: Place) -> i64 {
        match self.of(place) {
            null @ (i64::MIN | i64::MAX) => null,
            own => own.saturating_add(self.offset),
        }
    }
}

impl Frame {
    pub fn new(over: &Over, port: &Port) -> Self {
        let (measure, column) = match over.frame.span {
            Span::Rows => (Measure::Index, None),
            Span::Range(column) => (Measure::Value, Some(column)),
            Span::Peers if over.peers.is_empty() => (Measure::Index, None),
            Span::Peers => (Measure::Run, None),
        };
        let edge = |bound| match bound {
            Bound::Unbounded => None,
            Bound::Offset(offset) => Some(Edge { measure, offset }),
        };
        let (mut start, mut end) = (edge(over.frame.start), edge(over.frame.end));
        if measure == Measure::Value && over.frame.end == Bound::Offset(0) {
            end = Some(match over.peers.is_empty() {
                true => Edge::CURRENT_ROW,
                false => Edge {
                    measure: Measure::Run,
                    offset: 0,
                },
            });
        }
        let framed = over.analytics.iter().map(|it| reads_frame(&it.1));
        if over.aggregates.is_empty() && !framed.clone().any(|reads| reads) {
            (start, end) = (None, Some(Edge::CURRENT_ROW));
        }
        let is_timed = column.is_some() && column == over.time;
        Self {
            start,
            end,
            value_cell: column.map(|column| cell_of(port, column)),
            is_timed,
            per_instant: over.per_instant && over.time.is_some(),
            forgets: is_timed && framed.clone().all(|reads| reads),
            next_sweep: i64::MIN,
        }
    }

    /// Whether it ends with the current row, and always holds that.
    pub fn trails(&self) -> bool {
        self.end == Some(Edge::CURRENT_ROW) && self.start.is_none_or(|start| start.offset <= 0)
    }

    /// The place of the row that follows `last`. A value that falls counts as not having moved.
    #[inline]
    pub fn place(&self, row: Row<'_>, last: Place, is_peer: bool) -> Place {
        let value = match self.value_cell.map(|cell| row.cell(cell)) {
            None => 0,
            Some(cell) if cell != Cell::default() => cell.bits as i64,
            // NULLs come first or last.
            Some(_) if last.value == i64::MIN => i64::MIN,
            Some(_) => i64::MAX,
        };
        Place {
            index: last.index + 1,
            value: value.max(last.value),
            run: last.run + i64::from(!is_peer),
            time: row.header().time.max(last.time),
        }
    }

    /// Once in a frame's length: the time before which a partition's last row shows it idle.
    pub fn sweep(&mut self, watermark: i64) -> Option<i64> {
        if self.per_instant {
            return Some(watermark);
        }
        let start = self
            .start
            .filter(|_| self.forgets && watermark >= self.next_sweep)?;
        self.next_sweep = watermark.saturating_add(start.offset.saturating_abs().max(1));
        Some(watermark.saturating_add(start.offset.min(0)))
    }
}

fn reads_frame(analytic: &Analytic) -> bool {
    match analytic {
        Analytic::RowNumber | Analytic::Rank | Analytic::DenseRank => false,
        Analytic::Shift { within_frame, .. } => *within_frame,
        Analytic::NthValue { .. } | Analytic::ExpAvg { .. } => true,
    }
}
