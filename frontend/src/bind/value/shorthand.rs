//! Functions that are only shorthand for other expressions, and so never reach a plan.

use std::ops::RangeInclusive;

use weir_ir::{Arithmetic, Function, Guess, Interval, Literal, Type};

use super::Typed;
use super::call::wrong_count;
use crate::ast::Ident;
use crate::bind::Binder;
use crate::diagnostic::{Result, Span};

#[derive(Clone, Copy)]
enum Meaning {
    Coalesce,
    NullIf,
    If,
    Mod,
    Step,
    Monotonic,
    /// `CEIL(time TO unit)`.
    DateCeil,
    /// An interval of the unit that the function is named for.
    Interval,
}

/// The names, what they mean, the parameters, and how many may be given.
type Entry = (
    &'static [&'static str],
    Meaning,
    &'static str,
    RangeInclusive<usize>,
);

#[rustfmt::skip]
static SHORTHANDS: &[Entry] = &[
    (&["coalesce"], Meaning::Coalesce, "value, ...", 1..=usize::MAX),
    (&["ifnull", "nvl"], Meaning::Coalesce, "value, fallback", 2..=2),
    (&["nullif"], Meaning::NullIf, "value, other", 2..=2),
    (&["if", "iif"], Meaning::If, "condition, then, [otherwise]", 2..=3),
    (&["mod"], Meaning::Mod, "dividend, divisor", 2..=2),
    (&["step"], Meaning::Step, "value BY step", 2..=2),
    (&["monotonic"], Meaning::Monotonic, "value", 1..=1),
    (&["date_ceil"], Meaning::DateCeil, "unit, time", 2..=2),
    (&["milliseconds", "seconds", "minutes", "hours", "days", "weeks"], Meaning::Interval, "n", 1..=1),
];

#[derive(Clone, Copy)]
pub struct Shorthand {
    name: &'static str,
    entry: &'static Entry,
}

fn all() -> impl Iterator<Item = Shorthand> {
    SHORTHANDS
        .iter()
        .flat_map(|entry| entry.0.iter().map(move |name| Shorthand { name, entry }))
}

pub fn named(name: &str) -> Option<Shorthand> {
    all().find(|shorthand| shorthand.name == name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    all().map(|shorthand| shorthand.name)
}

impl Binder<'_> {
    pub(super) fn shorthand(
        &mut self,
        shorthand: Shorthand,
        mut arguments: Vec<Typed>,
        span: Span,
    ) -> Result<Typed> {
        let Shorthand {
            name,
            entry: (_, meaning, parameters, counts),
        } = shorthand;
        if !counts.contains(&arguments.len()) {
            return Err(wrong_count(name, &format!("{name}({parameters})"), span));
        }
        let mut next = || arguments.remove(0);
        match meaning {
            Meaning::Coalesce => self.coalesce(arguments, span),
            Meaning::NullIf => self.null_if(next(), next(), span),
            Meaning::If => self.case(None, vec![next()], arguments, span),
            Meaning::Mod => self.arithmetic(Arithmetic::Remainder, next(), next(), span),
            Meaning::Step => self.step(next(), next(), span),
            Meaning::Monotonic => Ok(next()),
            Meaning::DateCeil => self.date_ceil(next(), next(), span),
            Meaning::Interval => self.interval(
                next(),
                Some(&Ident {
                    text: name.to_owned(),
                    quoted: false,
                    span,
                }),
            ),
        }
    }

    /// Rounds a time down, or a number towards zero, to a multiple of `step`.
    fn step(&mut self, value: Typed, step: Typed, span: Span) -> Result<Typed> {
        if step.ty() == Type::Interval
            || step.as_text().is_some()
            || value.guess == Guess::Timestamp
        {
            return self.call(Function::TimeBucket, vec![step, value], span);
        }
        let again = self.copy(&value)?;
        let excess = self.arithmetic(Arithmetic::Remainder, again, step, span)?;
        self.arithmetic(Arithmetic::Subtract, value, excess, span)
    }

    /// The end of the period that holds the instant before `time`, so that a start stays as it is.
    fn date_ceil(&self, unit: Typed, time: Typed, span: Span) -> Result<Typed> {
        let time = Typed::new(self.coerce(time, Type::Timestamp)?, span);
        let instant = Typed::literal(Literal::Interval(Interval::from_nanos(1)), span);
        let before = self.arithmetic(Arithmetic::Subtract, time, instant, span)?;
        self.call(Function::DateTruncEnd, vec![unit, before], span)
    }
}
