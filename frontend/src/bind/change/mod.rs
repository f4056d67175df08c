//! Results that change: where the changes begin, and where they end.
//!
//! The plain operators are much faster than those that take rows back. So rows start to change
//! only where they must, and under `EMIT FINAL` they stop at the first operator that keeps state.

mod clocked;
mod emit;

use weir_ir::{Change, ColumnId, Expr, Operation, Type};

use super::Binder;
use super::clock::Order;
use super::relation::Relation;
use crate::diagnostic::{Diagnostic, Result, Span};

/// What is known of rows that later input can take back.
#[derive(Clone)]
pub struct Changing {
    /// No two rows that are there at once are equal in these.
    pub identity: Vec<ColumnId>,
    /// Numbers the rows as they came, while each is still one input row.
    pub arrival: Option<ColumnId>,
    /// The changes happen at times of the data's own.
    pub is_timed: bool,
    /// It is a table with a history, which a stream meets as it stood at each row's time.
    pub is_versioned: bool,
}

/// What the query around the one being bound needs of it.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    /// Each change, and not only the final table.
    pub changes: bool,
    /// A clause such as `FOR` sees each change, even if only the final table is printed.
    pub is_watched: bool,
    pub side: Option<Side>,
}

impl Demand {
    pub fn at_end(self) -> Self {
        Self {
            side: self.side,
            ..Self::default()
        }
    }
}

/// A side of a join.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Left,
    Right,
}

/// What binding a query has shown about its `EMIT` mode.
#[derive(Clone, Copy, Default)]
pub struct Cues {
    /// It has a clause that makes `EMIT CHANGES` the default.
    asks_for_changes: bool,
    /// It reads a topic that does not end.
    is_endless: bool,
    /// The last `SELECT` to be bound, which in the end is the outermost, has `STREAM`.
    has_stream: bool,
    /// Its plan depends on the mode.
    depends_on_mode: bool,
}

impl Binder<'_> {
    pub(super) fn ask_for_changes(&mut self) {
        self.cues.asks_for_changes = true;
    }

    pub(super) fn asks_for_changes(&self) -> bool {
        self.cues.asks_for_changes
    }

    pub(super) fn note_endless_input(&mut self) {
        (self.cues.is_endless, self.cues.asks_for_changes) = (true, true);
    }

    /// Whether some input of the query that is being bound does not end.
    pub(super) fn is_followed(&self) -> bool {
        self.settings.is_followed || self.cues.is_endless
    }

    pub(super) fn note_stream(&mut self, has_stream: bool) {
        self.cues.has_stream = has_stream;
    }

    /// Whether an operator over `relation` is to give changes.
    pub(super) fn keeps_changing(&mut self, relation: &Relation) -> bool {
        self.cues.depends_on_mode = true;
        let changes = self.demand.changes || self.demand.is_watched;
        let side = self.demand.side;
        match (&relation.changing, side) {
            (Some(changing), _) => changes || side.is_some() && changing.is_versioned,
            (None, None) => changes,
            (None, Some(side)) => {
                changes && !relation.is_lookup && (side == Side::Left || relation.clock.is_some())
            }
        }
    }

    /// Readies `relation` for an operator that has a changing form. If that form is to be used,
    /// gives the identity of its input.
    pub(super) fn follow_changes(&mut self, relation: &mut Relation) -> Option<Vec<ColumnId>> {
        if self.keeps_changing(relation) {
            return Some(self.begin_changes(relation).identity.clone());
        }
        self.settle(relation);
        None
    }

    /// Makes each row a change, unless the rows are changes already.
    pub(super) fn begin_changes<'r>(&mut self, relation: &'r mut Relation) -> &'r mut Changing {
        let changing = relation.changing.take().unwrap_or_else(|| {
            let time = relation.sort_by_time();
            let identity = self.plan.add_column("identity", Type::BigInt);
            relation.push(Operation::Change(Change::Begin { time, identity }));
            Changing {
                identity: vec![identity],
                arrival: Some(identity),
                is_timed: time.is_some(),
                is_versioned: false,
            }
        });
        relation.changing.insert(changing)
    }

    /// Makes `relation` a table of the latest row for each value of `keys`.
    pub(super) fn upsert(
        &mut self,
        relation: &mut Relation,
        keys: Vec<Expr>,
        deletes: Option<ColumnId>,
    ) {
        let identity: Vec<_> = keys
            .into_iter()
            .map(|key| self.compute(relation, "key", key))
            .collect();
        let keys = self.read_all(&identity);
        let changing = self.begin_changes(relation);
        (changing.identity, changing.is_versioned) = (identity, true);
        relation.push(Operation::Change(Change::Upsert { keys, deletes }));
    }

    /// Leaves the rows that are there at the end of input.
    pub(super) fn settle(&mut self, relation: &mut Relation) {
        if let Some(changing) = relation.changing.take() {
            self.cues.depends_on_mode = true;
            let identity = self.read_all(&changing.identity);
            relation.push(Operation::Change(Change::Final { identity }));
            relation.note_order(Order::Any);
        }
    }

    /// Readies `relation` for `what`, which cannot take rows back.
    pub(super) fn end_changes(
        &mut self,
        relation: &mut Relation,
        what: &str,
        span: Span,
    ) -> Result<()> {
        if relation.changing.is_some() && self.demand.changes {
            return Err(Diagnostic::new(format!("{what} cannot follow rows that change"), span).with_help(
                "add EMIT FINAL to use the rows left at the end, or put EMIT CHANGES in a subquery to use the changes as a stream",
            ));
        }
        self.settle(relation);
        Ok(())
    }

    /// Refuses `what`, which gives nothing until its input ends, if that will not happen.
    pub(super) fn await_end(
        &mut self,
        relation: &Relation,
        what: &str,
        instead: &str,
        span: Span,
    ) -> Result<()> {
        if self.is_followed() && self.keeps_changing(relation) {
            return Err(Diagnostic::new(
                format!("{what} needs the last row, and a followed input has none"),
                span,
            )
            .with_help(format!(
                "{instead}; or add EMIT FINAL to get the result when the run is stopped"
            )));
        }
        Ok(())
    }
}
