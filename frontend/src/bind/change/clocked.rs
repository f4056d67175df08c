//! LiveQL's conditions that depend on the clock: `WHEN` and `FOR`.

use weir_ir::{
    Arithmetic, CastMode, Change, ColumnId, Comparison, Expr, Function, Op, Operation, Type,
};

use crate::ast::{Hold, Spanned};
use crate::bind::Binder;
use crate::bind::clock::no_time;
use crate::bind::relation::Relation;
use crate::bind::value::build::{is_null, not, reversed, shifted};
use crate::diagnostic::{Diagnostic, Result, Span};

impl Binder<'_> {
    /// Solves each comparison with `now()` for the time at which it starts or stops being true.
    pub(in crate::bind) fn when(
        &mut self,
        relation: &mut Relation,
        condition: Expr,
        span: Span,
    ) -> Result<()> {
        let (moving, mut fixed): (Vec<_>, Vec<_>) =
            condition.into_conjuncts().into_iter().partition(reads_now);
        let (mut from, mut until) = (Vec::new(), Vec::new());
        for term in moving {
            let (comparison, bound) = solve(term).ok_or_else(|| usage(span))?;
            fixed.push(not(is_null(bound.clone())));
            match comparison {
                Comparison::GreaterOrEqual => from.push(bound),
                Comparison::Greater => from.push(shifted(bound, 1)),
                Comparison::LessOrEqual => until.push(bound),
                Comparison::Less => until.push(shifted(bound, -1)),
                Comparison::Equal | Comparison::NotEqual => return Err(usage(span)),
            }
        }
        if from.is_empty() && until.is_empty() {
            return Err(usage(span));
        }
        self.begin_timed_changes(relation, span)?;
        relation.filter(fixed);
        let from = self.tightest(relation, Function::Greatest, from);
        let until = self.tightest(relation, Function::Least, until);
        relation.push(Operation::Change(Change::During { from, until }));
        Ok(())
    }

    fn tightest(
        &mut self,
        relation: &mut Relation,
        choice: Function,
        bounds: Vec<Expr>,
    ) -> Option<ColumnId> {
        let bound = bounds
            .into_iter()
            .reduce(|a, b| Expr::new(Op::Call(choice), [a, b], Type::Timestamp))?;
        Some(self.compute(relation, "bound", bound))
    }

    /// `condition FOR duration`. `partition` is the hold's, bound.
    pub(in crate::bind) fn hold(
        &mut self,
        relation: &mut Relation,
        condition: Expr,
        partition: Vec<Expr>,
        hold: &Spanned<Hold>,
    ) -> Result<()> {
        let duration = self.duration(&hold.node.duration)?;
        // A host's rows that have no key are told apart only by their numbers.
        let is_keyless = self.hosted.is_some()
            && (relation.changing.as_ref()).is_some_and(|it| it.identity == it.arrival.as_slice());
        match relation
            .changing
            .as_ref()
            .map(|changing| self.read_all(&changing.identity))
        {
            None if partition.is_empty() => {
                return Err(Diagnostic::new(
                    "FOR follows a key from row to row, and these rows have none",
                    hold.span,
                )
                .with_help("name one, as in FOR 5 SECONDS PARTITION BY host"));
            }
            None => self.upsert(relation, partition, None),
            Some(_) if is_keyless && !partition.is_empty() => {
                self.upsert(relation, partition, None)
            }
            Some(keys) if partition.is_empty() || partition == keys => {}
            Some(_) => {
                return Err(Diagnostic::new("these rows have a key already", hold.span)
                    .with_help("leave out PARTITION BY"));
            }
        }
        let keys = self.begin_timed_changes(relation, hold.span)?;
        let condition = self.compute(relation, "condition", condition);
        relation.push(Operation::Change(Change::Hold {
            keys,
            condition,
            duration,
        }));
        Ok(())
    }

    /// Gives the rows' identity.
    fn begin_timed_changes(&mut self, relation: &mut Relation, span: Span) -> Result<Vec<Expr>> {
        let changing = self.begin_changes(relation);
        if !changing.is_timed {
            return Err(no_time(span));
        }
        changing.is_versioned = true;
        Ok(self.read_all(&changing.identity))
    }
}

fn reads_now(expr: &Expr) -> bool {
    expr.walk().any(|expr| expr.op == Op::Call(Function::Now))
}

/// `term` as `now() comparison bound`.
fn solve(term: Expr) -> Option<(Comparison, Expr)> {
    let Op::Compare(comparison) = term.op else {
        return None;
    };
    let [left, right] = term.args.try_into().ok()?;
    let (mut moving, comparison, bound) = match (reads_now(&left), reads_now(&right)) {
        (true, false) => (left, comparison, right),
        (false, true) => (right, reversed(comparison), left),
        _ => return None,
    };
    let mut bound = bound.cast(Type::Timestamp, CastMode::ByUse);
    while moving.op != Op::Call(Function::Now) {
        let undo = match moving.op {
            Op::Arithmetic(Arithmetic::Add) => Arithmetic::Subtract,
            Op::Arithmetic(Arithmetic::Subtract) => Arithmetic::Add,
            _ => return None,
        };
        let [time, length] = moving.args.try_into().ok()?;
        if time.ty != Type::Timestamp || length.ty != Type::Interval || reads_now(&length) {
            return None;
        }
        (moving, bound) = (
            time,
            Expr::new(Op::Arithmetic(undo), [bound, length], Type::Timestamp),
        );
    }
    Some((comparison, bound))
}

fn usage(span: Span) -> Diagnostic {
    Diagnostic::new(
        "WHEN compares a time with now(), give or take an interval",
        span,
    )
    .with_help(
        "write WHEN ts BETWEEN now() - seconds(30) AND now(); any other condition goes in WHERE",
    )
}
