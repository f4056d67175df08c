//! Random calls of aggregates, each with its SQL and its meaning.

use fastrand::Rng;

use super::expression::Sort::{self, Number, Text, Truth};
use super::expression::{Expression, number};
use super::table::Datum;

/// A name, its argument's sort, and its result for the values that are not NULL, in their order.
type Rule = (&'static str, Sort, fn(&[Datum]) -> Option<Datum>);

const RULES: &[Rule] = &[
    ("COUNT", Number, |it| number(it.len() as f64)),
    ("COUNT", Text, |it| number(it.len() as f64)),
    ("SUM", Number, |it| it.first().and(number(sum(it)))),
    ("AVG", Number, |it| number(mean(it))),
    ("MIN", Number, |it| sorted(it).first().cloned()),
    ("MAX", Number, |it| sorted(it).pop()),
    ("MIN", Text, |it| sorted(it).first().cloned()),
    ("MAX", Text, |it| sorted(it).pop()),
    ("VAR_POP", Number, |it| number(variance(it, 0)?)),
    ("VAR_SAMP", Number, |it| number(variance(it, 1)?)),
    ("STDDEV_SAMP", Number, |it| number(variance(it, 1)?.sqrt())),
    ("MEDIAN", Number, median),
    ("BOOL_OR", Truth, |it| sorted(it).pop()),
    ("EVERY", Truth, |it| sorted(it).first().cloned()),
    ("STRING_AGG", Text, joined),
];

pub struct Call {
    rule: Rule,
    argument: Expression,
    is_distinct: bool,
    filter: Option<Expression>,
}

impl Call {
    pub fn random(rng: &mut Rng) -> Self {
        let rule = RULES[rng.usize(..RULES.len())];
        let depth = rng.usize(..2);
        Self {
            rule,
            argument: Expression::random(rng, rule.1, depth),
            is_distinct: rng.u8(..4) == 0,
            filter: (rng.u8(..3) == 0).then(|| Expression::random(rng, Truth, 1)),
        }
    }

    pub fn sql(&self) -> String {
        let distinct = if self.is_distinct { "DISTINCT " } else { "" };
        let call = format!("{}({distinct}{})", self.rule.0, self.argument.sql);
        match &self.filter {
            Some(filter) => format!("{call} FILTER (WHERE {})", filter.sql),
            None => call,
        }
    }

    pub fn on(&self, rows: &[&[Datum]]) -> Datum {
        let mut values = Vec::new();
        for row in rows {
            let value = self.argument.on(row);
            let passes = (self.filter.iter()).all(|it| it.on(row).truth() == Some(true));
            if passes && value != Datum::Null {
                values.push(value);
            }
        }
        // As in PostgreSQL, distinct values come in their own order.
        if self.is_distinct {
            values = sorted(&values);
            values.dedup();
        }
        self.rule.2(&values).unwrap_or(Datum::Null)
    }
}

fn sum(values: &[Datum]) -> f64 {
    values.iter().filter_map(Datum::number).sum()
}

fn mean(values: &[Datum]) -> f64 {
    sum(values) / values.len() as f64
}

/// `spent` is the degrees of freedom that the mean takes.
fn variance(values: &[Datum], spent: usize) -> Option<f64> {
    let (mean, numbers) = (mean(values), values.iter().filter_map(Datum::number));
    let squares: f64 = numbers.map(|it| (it - mean).powi(2)).sum();
    Some(squares / values.len().checked_sub(spent)? as f64)
}

fn sorted(values: &[Datum]) -> Vec<Datum> {
    let mut values = values.to_vec();
    values.sort_by(|a, b| a.partial_cmp(b).unwrap());
    values
}

fn median(values: &[Datum]) -> Option<Datum> {
    let last = values.len().checked_sub(1)?;
    number(mean(&sorted(values)[last / 2..=last.div_ceil(2)]))
}

fn joined(values: &[Datum]) -> Option<Datum> {
    let texts: Vec<_> = values.iter().filter_map(Datum::text).collect();
    values.first().map(|_| Datum::Text(texts.join(",")))
}
