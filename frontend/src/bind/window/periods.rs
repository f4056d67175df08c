//! The periods of a tumbling window.
//!
//! Every spelling binds to `date_trunc` or `time_bucket` of a time, which is the window's start.
//! A key of that shape, over event time, is what makes a `GROUP BY` windowed.

use weir_ir::{Expr, Function, Literal, Op, Period, Type};

/// A division of time into periods: by a unit of the calendar, or by a width.
#[derive(Clone, PartialEq)]
pub struct Periods {
    start: Function,
    end: Function,
    step: Expr,
}

impl Periods {
    pub fn of_width(step: Expr) -> Self {
        Self {
            start: Function::TimeBucket,
            end: Function::TimeBucketEnd,
            step,
        }
    }

    /// The periods of which `bound` is a start or an end, and the time that it rounds.
    pub fn of_bound(bound: &Expr) -> Option<(Self, &Expr)> {
        let (Op::Call(function), [step, time]) = (&bound.op, bound.args.as_slice()) else {
            return None;
        };
        let (start, end) = match function {
            Function::DateTrunc => (Function::DateTrunc, Function::DateTruncEnd),
            Function::TimeBucket | Function::TimeBucketEnd => {
                (Function::TimeBucket, Function::TimeBucketEnd)
            }
            _ => return None,
        };
        step.is_constant().then(|| {
            (
                Self {
                    start,
                    end,
                    step: step.clone(),
                },
                time,
            )
        })
    }

    pub fn start_of(&self, time: Expr) -> Expr {
        Expr::new(
            Op::Call(self.start),
            [self.step.clone(), time],
            Type::Timestamp,
        )
    }

    pub fn end_of(&self, time: Expr) -> Expr {
        Expr::new(
            Op::Call(self.end),
            [self.step.clone(), time],
            Type::Timestamp,
        )
    }

    /// What an operator needs to count them off, if that is known before the run.
    pub fn rule(&self) -> Option<Period> {
        match self.step.as_literal()? {
            Literal::Interval(width) => Some(Period::Width(*width)),
            Literal::Text(unit) => Some(Period::Unit(unit.clone())),
            _ => None,
        }
    }
}
