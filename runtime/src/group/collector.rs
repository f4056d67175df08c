//! The state of the aggregates that must see all their values, or a sketch of them.

use weir_ir::Aggregate;

use super::distinct::Distinct;
use super::sketch::{Cardinality, Histogram};
use crate::row::{Batch, Header, Position, Row};
use crate::value::{Value, json, order};
use crate::{Error, Result};

/// The longest text that an aggregate may build.
const LONGEST_TEXT: usize = 1 << 30;

#[derive(Clone, Debug)]
pub enum Collector {
    Distinct(Distinct),
    Numbers(Vec<f64>),
    /// A row for each value.
    Values(Batch),
    Histogram(Histogram),
    Cardinality(Cardinality),
}

impl Collector {
    /// The collector for `function`. That for `COUNT` is the set of any `DISTINCT` aggregate.
    pub(crate) fn new(function: Aggregate) -> Self {
        match function {
            Aggregate::Count => Self::Distinct(Distinct::default()),
            Aggregate::PercentileCont => Self::Numbers(Vec::new()),
            Aggregate::ApproxPercentile => Self::Histogram(Histogram::default()),
            Aggregate::ApproxCountDistinct => Self::Cardinality(Cardinality::Hashes(Vec::new())),
            _ => Self::Values(Batch::default()),
        }
    }

    /// Returns how many bytes it grew by.
    #[inline]
    pub(crate) fn add(&mut self, value: Value<'_>, (time, position): (i64, Position)) -> isize {
        let before = self.bytes();
        match (&mut *self, value) {
            (Self::Distinct(set), _) => set.add(value),
            (Self::Numbers(numbers), Value::Double(number)) => numbers.push(number),
            (Self::Histogram(histogram), Value::Double(number)) => histogram.add(number),
            (Self::Cardinality(sketch), _) => sketch.add(value),
            (Self::Values(rows), _) => rows.push_values(Header::new(time, position), [value]),
            _ => {}
        }
        self.bytes() as isize - before as isize
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        match (self, other) {
            (Self::Distinct(ours), Self::Distinct(theirs)) => ours.merge(theirs),
            (Self::Numbers(ours), Self::Numbers(theirs)) => ours.extend(theirs),
            (Self::Histogram(ours), Self::Histogram(theirs)) => ours.merge(theirs),
            (Self::Cardinality(ours), Self::Cardinality(theirs)) => ours.merge(theirs),
            (Self::Values(ours), Self::Values(theirs)) => {
                theirs.rows().for_each(|row| ours.push(row))
            }
            _ => {}
        }
    }

    pub(crate) fn finish<'a>(
        &'a mut self,
        function: Aggregate,
        setting: Value<'_>,
        text: &'a mut String,
    ) -> Result<Value<'a>> {
        Ok(match self {
            Self::Distinct(set) => Value::Integer(set.count() as i64),
            Self::Cardinality(sketch) => Value::Integer(sketch.estimate()),
            Self::Numbers(numbers) => {
                let count = numbers.len() as u64;
                let at = |rank: u64| {
                    *numbers
                        .select_nth_unstable_by(rank as usize, f64::total_cmp)
                        .1
                };
                interpolate(count, fraction(setting)?, at)
            }
            Self::Histogram(histogram) => {
                interpolate(histogram.count(), fraction(setting)?, |rank| {
                    histogram.at(rank)
                })
            }
            Self::Values(rows) => {
                if function != Aggregate::PercentileDisc {
                    return join(rows, function, setting, text);
                }
                let mut values: Vec<_> = rows.rows().map(|row| row.get(0)).collect();
                let rank = (fraction(setting)? * values.len() as f64).ceil().max(1.0) as usize - 1;
                *values.select_nth_unstable_by(rank, |a, b| order(*a, *b)).1
            }
        })
    }

    /// The values of a set, in order.
    pub(crate) fn distinct_values(&mut self) -> Vec<Value<'_>> {
        match self {
            Self::Distinct(set) => set.sorted(),
            _ => Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Distinct(set) => set.bytes(),
                Self::Numbers(numbers) => numbers.capacity() * size_of::<f64>(),
                Self::Values(rows) => rows.capacity(),
                Self::Histogram(histogram) => histogram.bytes(),
                Self::Cardinality(sketch) => sketch.bytes(),
            }
    }
}

fn fraction(setting: Value<'_>) -> Result<f64> {
    match setting {
        Value::Double(fraction) if (0.0..=1.0).contains(&fraction) => Ok(fraction),
        _ => Err(Error::Usage(format!(
            "a percentile is between 0 and 1, such as 0.99, and not `{setting}`"
        ))),
    }
}

/// The number at `fraction` of the way through `count` numbers, where `at` gives each by its rank.
fn interpolate(count: u64, fraction: f64, mut at: impl FnMut(u64) -> f64) -> Value<'static> {
    let place = fraction * (count - 1) as f64;
    let (below, above) = (at(place.floor() as u64), at(place.ceil() as u64));
    Value::Double(if below == above {
        below
    } else {
        below + (above - below) * place.fract()
    })
}

/// `STRING_AGG` or `LIST`.
fn join<'a>(
    rows: &Batch,
    function: Aggregate,
    separator: Value<'_>,
    text: &'a mut String,
) -> Result<Value<'a>> {
    let mut rows: Vec<Row<'_>> = rows.rows().collect();
    rows.sort_by_key(|row| (row.header().time, row.header().position));
    let (is_list, separator) = (function == Aggregate::List, separator.to_string());
    for (index, row) in rows.iter().enumerate() {
        if index > 0 {
            text.push_str(if is_list { "," } else { &separator });
        }
        match row.get(0) {
            Value::Text(value) if !is_list => text.push_str(value),
            value => json::write(value, text),
        }
        if text.len() > LONGEST_TEXT {
            return Err(Error::Limit(format!(
                "{} would be longer than 1 GiB",
                function.name()
            )));
        }
    }
    if !is_list {
        return Ok(Value::Text(text));
    }
    *text = format!("[{text}]");
    Ok(Value::Json(text))
}
