//! The state of the aggregates that must see all their values, or a sketch of them.

use weir_ir::{Aggregate, Kind, Kinds};

use super::counted::Counted;
use super::distinct::Distinct;
use super::sketch::{Cardinality, Histogram};
use super::sort_key::sorted;
use crate::checkpoint::codec::{Reader, Writer, require};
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
    /// Serves any of the aggregates, exactly, where values also leave.
    Counted(Counted),
}

/// What a kernel asks of a collector. It travels as one word.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub struct Collecting {
    /// That of a set is `COUNT`.
    pub function: Aggregate,
    pub retracts: bool,
    /// False if the value leaves.
    pub enters: bool,
}

impl Collecting {
    pub fn to_word(self) -> u64 {
        self.function as u64 | u64::from(self.retracts) << 8 | u64::from(self.enters) << 16
    }
}

impl Collector {
    pub(crate) fn new(
        Collecting {
            function, retracts, ..
        }: Collecting,
    ) -> Self {
        match function {
            _ if retracts => Self::Counted(Counted::new(function)),
            Aggregate::Count => Self::Distinct(Distinct::default()),
            Aggregate::PercentileCont => Self::Numbers(Vec::new()),
            Aggregate::ApproxPercentile => Self::Histogram(Histogram::default()),
            Aggregate::ApproxCountDistinct => Self::Cardinality(Cardinality::Hashes(Vec::new())),
            _ => Self::Values(Batch::default()),
        }
    }

    /// Returns how many bytes it grew by.
    #[inline]
    pub(crate) fn change(
        &mut self,
        value: Value<'_>,
        (time, position): (i64, Position),
        enters: bool,
    ) -> isize {
        let before = self.bytes();
        match (&mut *self, value) {
            (Self::Distinct(set), _) => set.add(value),
            (Self::Counted(counted), _) => counted.change(value, (time, position), enters),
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
            Self::Counted(counted) => finish_counted(counted, function, setting, text)?,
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
                    let mut rows: Vec<Row<'_>> = rows.rows().collect();
                    rows.sort_by_key(|row| (row.header().time, row.header().position));
                    return join(rows.iter().map(|row| row.get(0)), function, setting, text);
                }
                let mut values: Vec<_> = rows.rows().map(|row| row.get(0)).collect();
                let rank = discrete_rank(values.len() as u64, fraction(setting)?) as usize;
                *values.select_nth_unstable_by(rank, |a, b| order(*a, *b)).1
            }
        })
    }

    /// The values of a set, in order.
    pub(crate) fn distinct_values(&mut self) -> Vec<Value<'_>> {
        match self {
            Self::Distinct(set) => set.sorted(),
            Self::Counted(counted) => counted.values().map(|pair| pair.0).collect(),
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
                Self::Counted(counted) => counted.bytes(),
                Self::Histogram(histogram) => histogram.bytes(),
                Self::Cardinality(sketch) => sketch.bytes(),
            }
    }

    pub(crate) fn save(&self, to: &mut Writer<'_>) {
        match self {
            Self::Distinct(set) => to.list(set.values(), Writer::value),
            Self::Numbers(numbers) => to.list(numbers.iter().copied(), Writer::double),
            Self::Values(rows) => to.rows(rows.rows(), &[Kinds::ALL]),
            Self::Histogram(histogram) => histogram.save(to),
            Self::Cardinality(sketch) => sketch.save(to),
            Self::Counted(counted) => counted.save(to),
        }
    }

    /// Its values are of `kinds`, and never NULL.
    pub(crate) fn load(
        collecting: Collecting,
        kinds: Kinds,
        from: &mut Reader<'_>,
    ) -> Result<Self> {
        let (mut this, kinds) = (Self::new(collecting), kinds - Kind::Null);
        match &mut this {
            Self::Distinct(set) => {
                while from.flag()? {
                    set.add(from.value(kinds)?);
                }
            }
            Self::Numbers(numbers) => *numbers = from.list(Reader::double)?,
            Self::Values(rows) => *rows = from.rows(&[kinds])?,
            Self::Histogram(histogram) => histogram.load(from)?,
            Self::Cardinality(sketch) => sketch.load(from)?,
            Self::Counted(counted) => counted.load(kinds, from)?,
        }
        let lacks_a_value = match &this {
            Self::Numbers(numbers) => numbers.is_empty(),
            Self::Values(rows) => rows.is_empty(),
            Self::Histogram(histogram) => histogram.count() == 0,
            _ => false,
        };
        require(!lacks_a_value, "an aggregate has no values")?;
        Ok(this)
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

/// The rank of the least of `count` values that has `fraction` of them at or below it.
fn discrete_rank(count: u64, fraction: f64) -> u64 {
    (fraction * count as f64).ceil().max(1.0) as u64 - 1
}

fn finish_counted<'a>(
    counted: &'a Counted,
    function: Aggregate,
    setting: Value<'_>,
    text: &'a mut String,
) -> Result<Value<'a>> {
    Ok(match function {
        Aggregate::Count | Aggregate::ApproxCountDistinct => {
            Value::Integer(counted.distinct() as i64)
        }
        _ if counted.total() == 0 => Value::Null,
        Aggregate::PercentileDisc => counted.at(discrete_rank(counted.total(), fraction(setting)?)),
        Aggregate::PercentileCont | Aggregate::ApproxPercentile => {
            let at = |rank| counted.at(rank).to_f64().unwrap_or(f64::NAN);
            interpolate(counted.total(), fraction(setting)?, at)
        }
        _ => {
            let values = counted
                .values()
                .flat_map(|(value, count)| std::iter::repeat_n(value, count as usize));
            join(values, function, setting, text)?
        }
    })
}

/// `STRING_AGG` or `LIST`, sorted or not.
fn join<'a, 'v>(
    values: impl Iterator<Item = Value<'v>>,
    function: Aggregate,
    separator: Value<'_>,
    text: &'a mut String,
) -> Result<Value<'a>> {
    let value = match function {
        Aggregate::SortedStringAgg => Value::Text,
        Aggregate::SortedList => Value::Json,
        _ => return join_in_turn(values, function, separator, text),
    };
    let values = sorted(values)?.into_iter().map(value);
    join_in_turn(values, function.unsorted(), separator, text)
}

fn join_in_turn<'a, 'v>(
    values: impl Iterator<Item = Value<'v>>,
    function: Aggregate,
    separator: Value<'_>,
    text: &'a mut String,
) -> Result<Value<'a>> {
    let (is_list, separator) = (function == Aggregate::List, separator.to_string());
    for (index, value) in values.enumerate() {
        if index > 0 {
            text.push_str(if is_list { "," } else { &separator });
        }
        match value {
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
