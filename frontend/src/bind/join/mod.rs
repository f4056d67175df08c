//! Joins: chooses a method from what the two sides are.

mod lifetime;
mod unnest;
mod written;

use weir_ir::{Expr, Join, JoinKind, JoinMethod, Op, Operation, Type};

use super::Binder;
use super::change::{Changing, Side};
use super::clock::{Clock, Order};
use super::relation::Relation;
use super::value::Typed;
use crate::diagnostic::{Result, Span};
use lifetime::Life;

/// How two relations are to be joined.
pub struct Pairing {
    pub kind: JoinKind,
    /// What must be true of a pair of rows.
    pub terms: Vec<Expr>,
    /// How long the rows of each side are live, if the query says.
    lives: Option<[Life; 2]>,
    /// Terms that a later filter applies. They may bound the time between the sides.
    implied: Vec<Expr>,
    pub span: Span,
}

impl Pairing {
    pub fn new(kind: JoinKind, terms: Vec<Expr>, span: Span) -> Self {
        Self {
            kind,
            terms,
            lives: None,
            implied: Vec::new(),
            span,
        }
    }
}

impl Relation {
    fn is_stream(&self) -> bool {
        self.changing.is_none() && self.clock.is_some() && !self.is_lookup
    }

    fn has_history(&self) -> bool {
        self.changing
            .as_ref()
            .is_some_and(|changing| changing.is_versioned && changing.is_timed)
    }
}

impl Binder<'_> {
    /// Binds a side of a join.
    pub(super) fn side<T>(
        &mut self,
        side: Side,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.demand;
        self.demand.side = outer
            .side
            .filter(|outer| *outer == Side::Right)
            .or(Some(side));
        let bound = bind(self);
        self.demand = outer;
        bound
    }

    /// Makes `left` the result. The names that it offers stay as they are.
    pub(super) fn join(
        &mut self,
        left: &mut Relation,
        right: &mut Relation,
        pairing: Pairing,
    ) -> Result<()> {
        if pairing.lives.is_some() {
            self.ask_for_streams(pairing.span)?;
        }
        let lives = lifetime::of_join(left, right, &pairing)?;
        let Pairing {
            mut kind,
            terms,
            span,
            ..
        } = pairing;
        let is_backwards =
            left.has_history() && right.is_stream() || left.is_lookup && !right.is_lookup;
        if lives.is_none() && is_backwards && matches!(kind, JoinKind::Inner | JoinKind::Right) {
            std::mem::swap(left, right);
            std::mem::swap(&mut left.table, &mut right.table);
            std::mem::swap(&mut left.joined, &mut right.joined);
            if kind == JoinKind::Right {
                kind = JoinKind::Left;
            }
        }
        let method = match lives {
            Some(lives) => self.within(left, right, lives, span)?,
            None if left.is_stream() && right.has_history() && !kind.keeps_right() => {
                JoinMethod::AsOf {
                    time: left.sorted_time(span)?,
                }
            }
            None => self.unbounded(left, right, kind),
        };
        let is_ordinary = method == JoinMethod::Ordinary;
        let condition = (!terms.is_empty()).then(|| Expr::all(terms));
        left.combine(
            Operation::Join(Join {
                kind,
                method,
                keys: Vec::new(),
                condition,
            }),
            [&mut *right],
        );
        left.is_lookup &= right.is_lookup;
        if is_ordinary && left.changing.is_none() {
            self.share_time(left, right, kind, span)?;
        }
        left.check_height(span)
    }

    fn unbounded(
        &mut self,
        left: &mut Relation,
        right: &mut Relation,
        kind: JoinKind,
    ) -> JoinMethod {
        let is_as_it_ends = |right: &Relation| {
            right
                .changing
                .as_ref()
                .is_some_and(|changing| changing.is_versioned)
                && !kind.keeps_right()
        };
        // With no time to meet a table's history at, rows meet it as it ends up.
        if left.changing.is_none() && is_as_it_ends(right) {
            self.settle(right);
        }
        if ![&*left, &*right]
            .into_iter()
            .any(|side| side.changing.is_some() && self.keeps_changing(side))
        {
            self.settle(left);
            self.settle(right);
            return JoinMethod::Ordinary;
        }
        let is_fixed = right.changing.is_none() && !right.is_stream() && !kind.keeps_right();
        if right.is_lookup {
            right.clock = None;
        }
        let own = self.begin_changes(left);
        if is_fixed && !kind.has_right_columns() {
            return JoinMethod::Ordinary;
        }
        let Changing {
            identity,
            is_timed,
            is_versioned,
            ..
        } = self.begin_changes(right);
        own.identity
            .extend(identity.iter().filter(|_| kind.has_right_columns()));
        if is_fixed {
            return JoinMethod::Ordinary;
        }
        own.arrival = None;
        own.is_timed |= *is_timed;
        own.is_versioned &= *is_versioned;
        left.clock = left.clock.take().filter(|_| !kind.keeps_right());
        JoinMethod::Changing
    }

    /// Gives the result of an ordinary join the right's time, where a row has none from the left.
    fn share_time(
        &mut self,
        left: &mut Relation,
        right: &Relation,
        kind: JoinKind,
        span: Span,
    ) -> Result<()> {
        let (own, other) = (left.time_if_any(), right.time_if_any());
        match (kind, own, other) {
            (JoinKind::Right | JoinKind::Full, Some(own), Some(other)) => {
                let time = Expr::new(Op::Coalesce, self.read_all(&[own, other]), Type::Timestamp);
                return self.set_clock(left, Typed::new(time, span));
            }
            (JoinKind::Right, ..) | (JoinKind::Inner, None, _) => {
                left.clock = right.clock.clone().map(|clock| Clock {
                    order: Order::Any,
                    ..clock
                });
            }
            (JoinKind::Full, ..) => left.clock = None,
            _ => {}
        }
        Ok(())
    }
}
