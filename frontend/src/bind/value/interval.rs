//! Intervals, and the units of time.

use weir_ir::{Arithmetic, Expr, Interval, Literal, Type};

use super::Typed;
use crate::ast::Ident;
use crate::bind::{Binder, names};
use crate::diagnostic::{Diagnostic, Result, Span};

const fn months(months: i32) -> Interval {
    Interval { months, nanos: 0 }
}

/// Longest first. The first name is the one that functions are given, and may take a plural.
const UNITS: &[(Interval, &[&str])] = &[
    (months(12), &["year", "y", "yr", "yrs"]),
    (months(3), &["quarter"]),
    (months(1), &["month", "mo", "mon", "mons"]),
    (Interval::from_nanos(7 * Interval::DAY), &["week", "w"]),
    (Interval::from_nanos(Interval::DAY), &["day", "d"]),
    (
        Interval::from_nanos(Interval::HOUR),
        &["hour", "h", "hr", "hrs"],
    ),
    (
        Interval::from_nanos(Interval::MINUTE),
        &["minute", "m", "min", "mins"],
    ),
    (
        Interval::from_nanos(Interval::SECOND),
        &["second", "s", "sec", "secs"],
    ),
    (
        Interval::from_nanos(1_000_000),
        &["millisecond", "ms", "msec", "millis"],
    ),
    (
        Interval::from_nanos(1_000),
        &["microsecond", "us", "usec", "micros"],
    ),
    (Interval::from_nanos(1), &["nanosecond", "ns", "nanos"]),
];

/// The usual name of the unit that `word` names, and its length.
pub fn unit_named(word: &str) -> Option<(&'static str, Interval)> {
    let word = word.to_ascii_lowercase();
    let is_named =
        |names: &[&str]| names.contains(&word.as_str()) || word.strip_suffix('s') == Some(names[0]);
    UNITS
        .iter()
        .find(|(_, names)| is_named(names))
        .map(|(length, names)| (names[0], *length))
}

/// `amount` of `unit`, where `amount` is a decimal number. Fractions of a month have no length.
fn times(amount: &str, unit: Interval) -> Option<Interval> {
    let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
    let units: i128 = [whole, fraction].concat().parse().ok()?;
    let scale = 10_i128.checked_pow(fraction.len().try_into().ok()?)?;
    let months = units
        .checked_mul(unit.months.into())
        .filter(|months| months % scale == 0)?;
    let nanos = units.checked_mul(unit.nanos.into())?;
    Some(Interval {
        months: (months / scale).try_into().ok()?,
        nanos: (nanos / scale).try_into().ok()?,
    })
}

fn sum(a: Interval, b: Interval) -> Option<Interval> {
    Some(Interval {
        months: a.months.checked_add(b.months)?,
        nanos: a.nanos.checked_add(b.nanos)?,
    })
}

/// Amounts with their units: `1 hour 30 minutes`, `1h30m`. The host reads any other spelling.
pub fn parse(text: &str) -> Option<Interval> {
    let mut rest = text.trim();
    let mut total = None;
    while !rest.is_empty() {
        let (amount, after) = rest.split_at(rest.find(|c: char| c.is_ascii_alphabetic())?);
        let (unit, after) = after.split_at(
            after
                .find(|c: char| !c.is_ascii_alphabetic())
                .unwrap_or(after.len()),
        );
        total = Some(sum(
            total.unwrap_or_default(),
            times(amount.trim(), unit_named(unit)?.1)?,
        )?);
        rest = after;
    }
    total
}

/// The standard's `'1 02:30' DAY TO MINUTE`: fields for `first` and the units that follow it.
fn parse_fields(text: &str, first: &str) -> Option<Interval> {
    let text = text.trim();
    let (sign, text) = text
        .strip_prefix('-')
        .map_or(("", text), |unsigned| ("-", unsigned));
    let sequences: [&[&str]; 2] = [&["year", "month"], &["day", "hour", "minute", "second"]];
    let mut following = sequences
        .into_iter()
        .flat_map(|units| units.iter().skip_while(|unit| **unit != first).skip(1));
    let mut unit = Some(first);
    text.split([' ', ':', '-'])
        .try_fold(Interval::default(), |total, field| {
            let length = unit_named(std::mem::replace(&mut unit, following.next().copied())?)?.1;
            sum(total, times(&format!("{sign}{field}"), length)?)
        })
}

impl Binder<'_> {
    /// `INTERVAL amount [unit]`.
    pub(in crate::bind) fn interval(&self, amount: Typed, unit: Option<&Ident>) -> Result<Typed> {
        let span = amount.span;
        let Some(unit) = unit else {
            if amount.ty().is_numeric()
                || amount
                    .as_text()
                    .is_some_and(|text| text.trim().parse::<f64>().is_ok())
            {
                return Err(Diagnostic::new("this interval needs a unit", span)
                    .with_help("write INTERVAL '5' MINUTE"));
            }
            return Ok(Typed::new(self.coerce(amount, Type::Interval)?, span));
        };
        let known = UNITS.iter().map(|(_, names)| names[0]);
        let (name, length) = unit_named(&unit.text)
            .ok_or_else(|| names::unknown("unit", &unit.text, unit.span, known))?;
        let written = match amount.expr.as_literal() {
            Some(Literal::Text(text)) => text.clone(),
            Some(Literal::Integer(count)) => count.to_string(),
            Some(Literal::Double(bits)) => f64::from_bits(*bits).to_string(),
            _ => {
                let amount = Typed::new(self.coerce(amount, Type::Number)?, span);
                return self.arithmetic(
                    Arithmetic::Multiply,
                    Typed::literal(Literal::Interval(length), span),
                    amount,
                    span,
                );
            }
        };
        let interval = parse_fields(&written, name).ok_or_else(|| {
            Diagnostic::new(format!("an interval cannot be {written} {name}s"), span).with_help(
                "months and years are whole numbers, and other intervals are under 292 years",
            )
        })?;
        Ok(Typed::literal(Literal::Interval(interval), span))
    }
}

/// Refuses a literal width that time cannot be divided by.
pub fn check_positive(width: &Expr, span: Span) -> Result<()> {
    let fault = match width.as_literal() {
        Some(Literal::Interval(
            Interval {
                months: 0,
                nanos: 1..,
            }
            | Interval {
                months: 1..,
                nanos: 0,
            },
        ))
        | None => return Ok(()),
        Some(Literal::Interval(Interval {
            months: 1..,
            nanos: 1..,
        })) => "a width cannot mix months with shorter units",
        Some(_) => "a width must be more than zero",
    };
    Err(Diagnostic::new(fault, span))
}
