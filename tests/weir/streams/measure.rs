//! Aggregates, each with its SQL and its meaning: one of every kind of state that weir keeps.

use fastrand::Rng;

use super::event::Event;
use super::{Row, groups};
use crate::model::table::Datum;

/// Its rows are in order of time.
type Measure = (&'static str, fn(&[Event]) -> Datum);

const UNORDERED: &[Measure] = &[
    ("COUNT(*)", |rows| rows.len().into()),
    ("COUNT(v)", |rows| vs(rows).count().into()),
    ("SUM(v)", |rows| vs(rows).reduce(|a, b| a + b).into()),
    ("SUM(x)", |rows| sum(rows).into()),
    ("SUM(x) FILTER (WHERE v > 2)", |rows| {
        sum(&Vec::from_iter(
            rows.iter().copied().filter(|it| it.v > Some(2)),
        ))
        .into()
    }),
    ("AVG(x)", |rows| {
        sum(rows).map(|sum| sum / xs(rows).count() as f64).into()
    }),
    ("MIN(x)", |rows| xs(rows).reduce(f64::min).into()),
    ("MAX(v)", |rows| vs(rows).max().into()),
    ("MAX(k)", |rows| {
        rows.iter().filter_map(|it| it.k).max().into()
    }),
    ("COUNT(DISTINCT v)", |rows| {
        groups(vs(rows), |v| *v).len().into()
    }),
    ("SUM(DISTINCT v)", |rows| {
        let distinct = groups(vs(rows), |v| *v);
        distinct.iter().map(|it| it[0]).reduce(|a, b| a + b).into()
    }),
    ("MEDIAN(x)", |rows| {
        let mut xs = Vec::from_iter(xs(rows));
        xs.sort_by(f64::total_cmp);
        let last = xs.len().checked_sub(1);
        last.map(|last| (xs[last / 2] + xs[last.div_ceil(2)]) / 2.0)
            .into()
    }),
];

const ORDERED: &[Measure] = &[
    ("FIRST_VALUE(v)", |rows| {
        rows.first().and_then(|it| it.v).into()
    }),
    ("LAST_VALUE(k)", |rows| {
        rows.last().and_then(|it| it.k).into()
    }),
    ("STRING_AGG(k, '/')", |rows| {
        let keys = Vec::from_iter(rows.iter().filter_map(|it| it.k));
        keys.first().map(|_| keys.join("/")).as_deref().into()
    }),
];

fn vs(rows: &[Event]) -> impl Iterator<Item = i64> {
    rows.iter().filter_map(|it| it.v)
}

fn xs(rows: &[Event]) -> impl Iterator<Item = f64> {
    rows.iter().filter_map(|it| it.x)
}

fn sum(rows: &[Event]) -> Option<f64> {
    xs(rows).reduce(|a, b| a + b)
}

pub struct Measures(Vec<Measure>);

impl Measures {
    pub fn random(rng: &mut Rng) -> Self {
        Self::among(&[UNORDERED, ORDERED].concat(), rng)
    }

    /// For rows that have no order of their own.
    pub fn unordered(rng: &mut Rng) -> Self {
        Self::among(UNORDERED, rng)
    }

    fn among(all: &[Measure], rng: &mut Rng) -> Self {
        let count = rng.usize(1..5);
        Self(rng.choose_multiple(all.iter().copied(), count))
    }

    /// A select list, with `suffix` after each call.
    pub fn sql(&self, suffix: &str) -> String {
        Vec::from_iter(self.0.iter().map(|it| format!("{}{suffix}", it.0))).join(", ")
    }

    /// Appends the results for `rows` to `lead`.
    pub fn after(&self, mut lead: Row, rows: &[Event]) -> Row {
        let mut rows = rows.to_vec();
        rows.sort_by_key(|it| (it.time, it.id));
        lead.extend(self.0.iter().map(|it| it.1(&rows)));
        lead
    }
}
