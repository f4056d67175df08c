//! The functions of a window that are not aggregates, with what each keeps of a partition.

use std::ops::Range;

use weir_ir::program::Port;
use weir_ir::{Analytic, Kinds};

use super::cell_of;
use super::decay::DecayingMean;
use super::frame::Place;
use super::row_queue::RowQueue;
use crate::Result;
use crate::checkpoint::codec::{Reader, Writer};
use crate::row::{Header, Row};
use crate::value::Value;

/// An [`Analytic`], with its columns found.
#[derive(Clone, Copy)]
pub enum Function {
    RowNumber,
    Rank,
    DenseRank,
    Pick(Pick),
    ExpAvg { cell: usize, half_life: i64 },
}

/// Takes another row's value.
#[derive(Clone, Copy)]
pub struct Pick {
    cell: usize,
    default: Option<usize>,
    skips_nulls: bool,
    within_frame: bool,
    from: Origin,
    /// How many values it goes, from 1.
    count: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Backward,
    Forward,
    CurrentRow,
    FrameStart,
}

/// One function over one partition.
pub enum Memory {
    RowNumber,
    Rank { run: i64, rank: i64 },
    DenseRank,
    Pick(Picker),
    ExpAvg { cell: usize, mean: DecayingMean },
}

pub struct Picker {
    pick: Pick,
    /// The values that may yet be picked, tagged with their rows' indexes.
    values: RowQueue<i64>,
    /// How many of them come before the current row, when picking backward.
    behind: usize,
}

impl Function {
    pub fn new(analytic: &Analytic, port: &Port) -> Self {
        match *analytic {
            Analytic::RowNumber => Self::RowNumber,
            Analytic::Rank => Self::Rank,
            Analytic::DenseRank => Self::DenseRank,
            Analytic::Shift {
                value,
                by,
                default,
                skips_nulls,
                within_frame,
            } => Self::Pick(Pick {
                cell: cell_of(port, value),
                default: default.map(|column| cell_of(port, column)),
                skips_nulls,
                within_frame,
                from: match by {
                    ..0 => Origin::Backward,
                    0 => Origin::CurrentRow,
                    1.. => Origin::Forward,
                },
                count: by.unsigned_abs().max(1) as usize,
            }),
            Analytic::NthValue {
                value,
                n,
                skips_nulls,
            } => Self::Pick(Pick {
                cell: cell_of(port, value),
                default: None,
                skips_nulls,
                within_frame: true,
                from: Origin::FrameStart,
                count: n.max(1) as usize,
            }),
            Analytic::ExpAvg { value, half_life } => Self::ExpAvg {
                cell: cell_of(port, value),
                half_life,
            },
        }
    }

    pub fn memory(self) -> Memory {
        match self {
            Self::RowNumber => Memory::RowNumber,
            Self::Rank => Memory::Rank { run: 0, rank: 1 },
            Self::DenseRank => Memory::DenseRank,
            Self::Pick(pick) => Memory::Pick(Picker {
                pick,
                values: RowQueue::new(),
                behind: 0,
            }),
            Self::ExpAvg { cell, half_life } => Memory::ExpAvg {
                cell,
                mean: DecayingMean::new(half_life),
            },
        }
    }
}

impl Memory {
    /// A row has joined the partition. `leaves` says whether rows ever leave the frame.
    pub fn arrive(&mut self, index: i64, row: Row<'_>, leaves: bool) {
        let Self::Pick(Picker { pick, values, .. }) = self else {
            return;
        };
        let value = row.get(pick.cell);
        let is_settled = pick.from == Origin::FrameStart && !leaves && values.len() == pick.count;
        let is_skipped = pick.skips_nulls && value.is_null() && pick.from != Origin::CurrentRow;
        if !(is_settled || is_skipped) {
            values.push(index, |rows| rows.push_values(Header::new(0, 0), [value]));
        }
    }

    /// A row has entered the frame.
    pub fn enter(&mut self, row: Row<'_>, leaves: bool) {
        if let Self::ExpAvg { cell, mean } = self {
            mean.push(row.header().time, row.get(*cell).to_f64(), leaves);
        }
    }

    /// The frame's oldest row has left it.
    pub fn leave(&mut self) {
        if let Self::ExpAvg { mean, .. } = self {
            mean.pop();
        }
    }

    /// Whether the result for the row at `index` needs a row past its frame that has not come.
    pub fn waits(&mut self, index: i64) -> bool {
        match self {
            Self::Pick(Picker { pick, values, .. }) if pick.from == Origin::Forward => {
                values.drop_while(|own| own <= index);
                !pick.within_frame && values.len() < pick.count
            }
            _ => false,
        }
    }

    /// It is asked once for each row, in order. `frame` holds the indexes of the frame's rows.
    pub fn result<'a>(&'a mut self, place: Place, row: Row<'a>, frame: &Range<i64>) -> Value<'a> {
        match self {
            Self::RowNumber => Value::Integer(place.index + 1),
            Self::Rank { run, rank } => {
                if *run != place.run {
                    (*run, *rank) = (place.run, place.index + 1);
                }
                Value::Integer(*rank)
            }
            Self::DenseRank => Value::Integer(place.run + 1),
            Self::Pick(picker) => {
                let default = picker
                    .pick
                    .default
                    .map_or(Value::Null, |cell| row.get(cell));
                picker.pick(place.index, frame).unwrap_or(default)
            }
            Self::ExpAvg { mean, .. } => mean.mean().map_or(Value::Null, Value::Double),
        }
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Pick(picker) => picker.values.bytes(),
                Self::ExpAvg { mean, .. } => mean.bytes(),
                _ => 0,
            }
    }

    /// `cells` are those of the port.
    pub fn save(&self, cells: &[Kinds], to: &mut Writer<'_>) {
        match self {
            Self::RowNumber | Self::DenseRank => {}
            Self::Rank { run, rank } => {
                to.signed(*run);
                to.signed(*rank);
            }
            Self::Pick(Picker {
                pick,
                values,
                behind,
            }) => {
                values.save(&[cells[pick.cell]], to, |index, to| to.signed(index));
                to.number(*behind as u64);
            }
            Self::ExpAvg { mean, .. } => mean.save(to),
        }
    }

    pub fn load(&mut self, cells: &[Kinds], from: &mut Reader<'_>) -> Result<()> {
        match self {
            Self::RowNumber | Self::DenseRank => {}
            Self::Rank { run, rank } => (*run, *rank) = (from.signed()?, from.signed()?),
            Self::Pick(Picker {
                pick,
                values,
                behind,
            }) => {
                *values = RowQueue::load(&[cells[pick.cell]], from, |from| from.signed())?;
                *behind = from.below(values.len() as u64 + 1)? as usize;
            }
            Self::ExpAvg { mean, .. } => mean.load(from)?,
        }
        Ok(())
    }
}

impl Picker {
    fn pick(&mut self, index: i64, frame: &Range<i64>) -> Option<Value<'_>> {
        let Self {
            pick,
            values,
            behind,
        } = self;
        let mut wanted = pick.count - 1;
        match pick.from {
            Origin::Forward => values.drop_while(|own| own <= index),
            Origin::CurrentRow => values.drop_while(|own| own < index),
            Origin::FrameStart => values.drop_while(|own| own < frame.start),
            Origin::Backward => {
                while values.get(*behind).is_some_and(|(own, _)| own < index) {
                    *behind += 1;
                }
                let before = values.len();
                let mut surplus = 0..behind.saturating_sub(pick.count);
                values.drop_while(|_| surplus.next().is_some());
                *behind -= before - values.len();
                wanted = behind.checked_sub(pick.count)?;
            }
        }
        let (own, value) = values.get(wanted)?;
        (!pick.within_frame || frame.contains(&own)).then(|| value.get(0))
    }
}
