//! How long the rows of two streams stay live: from `OVER`, `WITHIN`, or a condition on their times.

use weir_ir::{Arithmetic, ColumnId, Comparison, Expr, JoinMethod, Lifetime, Op, Type};

use super::Pairing;
use crate::bind::Binder;
use crate::bind::clock::{Clock, Stamp, column_of};
use crate::bind::relation::Relation;
use crate::bind::value::build::reversed;
use crate::bind::value::nanos_of;
use crate::diagnostic::{Result, Span};

/// A row at `t` is live from `t - before` to `t + after`.
#[derive(Clone, Copy, Default)]
pub struct Life {
    pub before: i64,
    pub after: i64,
}

/// The lives of the two sides' rows, if the join is bounded in time.
pub fn of_join(left: &Relation, right: &Relation, pairing: &Pairing) -> Result<Option<[Life; 2]>> {
    let is_table =
        |side: &Relation| side.changing.is_some() || side.is_lookup && side.clock.is_none();
    if pairing.lives.is_some() && !is_table(left) && !is_table(right) {
        left.time(pairing.span).and(right.time(pairing.span))?;
        return Ok(pairing.lives);
    }
    let clocks = left.clock.as_ref().zip(right.clock.as_ref());
    let clocks = clocks.filter(|_| left.is_stream() && right.is_stream());
    Ok(clocks.and_then(|(left, right)| {
        from_terms(left, right, pairing.terms.iter().chain(&pairing.implied))
    }))
}

/// Lives that are long enough for every pair which `terms` allow. The terms still apply.
fn from_terms<'t>(
    left: &Clock,
    right: &Clock,
    terms: impl Iterator<Item = &'t Expr>,
) -> Option<[Life; 2]> {
    // The most that each side's time can be behind the other's.
    let mut lags = [None::<i64>; 2];
    for (comparison, later, earlier, distance) in terms.filter_map(difference) {
        for (comparison, later, earlier, distance) in [
            (comparison, later, earlier, distance),
            (
                reversed(comparison),
                earlier,
                later,
                distance.saturating_neg(),
            ),
        ] {
            if !matches!(
                comparison,
                Comparison::Less | Comparison::LessOrEqual | Comparison::Equal
            ) {
                continue;
            }
            for (lag, (own, other)) in lags.iter_mut().zip([(left, right), (right, left)]) {
                if let Some((own, other)) = stamp(own, earlier).zip(stamp(other, later)) {
                    let most = distance
                        .saturating_add(other.most)
                        .saturating_sub(own.least);
                    *lag = Some(lag.map_or(most, |known| known.min(most)));
                }
            }
        }
    }
    Some([lags[0]?, lags[1]?].map(|lag| Life {
        before: 0,
        after: lag.max(0),
    }))
}

fn stamps(clock: &Clock) -> impl Iterator<Item = Stamp> {
    let own = [clock.column].into_iter().chain(clock.origin);
    own.map(|column| Stamp {
        column,
        least: 0,
        most: 0,
    })
    .chain(clock.stamps.iter().copied())
}

fn stamp(clock: &Clock, column: ColumnId) -> Option<Stamp> {
    stamps(clock).find(|stamp| stamp.column == column)
}

/// `term` as a comparison of one column less another with a length of time.
fn difference(term: &Expr) -> Option<(Comparison, ColumnId, ColumnId, i64)> {
    let (Op::Compare(comparison), [left, right]) = (&term.op, term.args.as_slice()) else {
        return None;
    };
    let (mut added, mut taken, mut distance) = (Vec::new(), Vec::new(), 0_i64);
    let mut pending = vec![(left, true), (right, false)];
    while let Some((expr, is_added)) = pending.pop() {
        let is_temporal = matches!(expr.ty, Type::Timestamp | Type::Interval);
        match (&expr.op, expr.args.as_slice(), nanos_of(expr)) {
            (.., Some(nanos)) if is_added => distance = distance.checked_sub(nanos)?,
            (.., Some(nanos)) => distance = distance.checked_add(nanos)?,
            (Op::Arithmetic(Arithmetic::Add), [a, b], _) if is_temporal => {
                pending.extend([(a, is_added), (b, is_added)])
            }
            (Op::Arithmetic(Arithmetic::Subtract), [a, b], _) if is_temporal => {
                pending.extend([(a, is_added), (b, !is_added)])
            }
            _ if is_added => added.push(column_of(expr)?),
            _ => taken.push(column_of(expr)?),
        }
    }
    match (added.as_slice(), taken.as_slice()) {
        (&[added], &[taken]) => Some((*comparison, added, taken, distance)),
        _ => None,
    }
}

impl Binder<'_> {
    /// Puts both sides in order, and gives `left` the clock of the result.
    pub(super) fn within(
        &mut self,
        left: &mut Relation,
        right: &mut Relation,
        lives: [Life; 2],
        span: Span,
    ) -> Result<JoinMethod> {
        let time = self.plan.add_column("ROWTIME", Type::Timestamp);
        let mut clock = Clock::in_order(time);
        let mut lifetime = |side: &mut Relation, Life { before, after }| {
            clock
                .stamps
                .extend(side.clock.iter().flat_map(stamps).map(|stamp| Stamp {
                    least: stamp.least.saturating_sub(before),
                    most: stamp.most.saturating_add(after),
                    ..stamp
                }));
            side.sorted_time(span).map(|time| Lifetime {
                time,
                before,
                after,
            })
        };
        let method = JoinMethod::Within {
            left: lifetime(left, lives[0])?,
            right: lifetime(right, lives[1])?,
            time,
        };
        left.clock = Some(clock);
        Ok(method)
    }
}
