//! Conditions, as branches. A boolean is made only where one must be stored.

use weir_ir::{Comparison, Expr, Kind, Literal, Op};
use weir_runtime::value::Cell;

use super::Scope;
use crate::asm::{Label, field};
use crate::val::{Join, Val};

/// Where to go for each of the three truth values.
#[derive(Clone, Copy)]
pub struct Outcomes {
    pub yes: Label,
    pub no: Label,
    pub null: Label,
}

impl Outcomes {
    fn negated(self) -> Self {
        Self {
            yes: self.no,
            no: self.yes,
            ..self
        }
    }
}

impl<'f> Scope<'f> {
    /// Goes to `otherwise` unless `condition` is true.
    pub fn require(&mut self, condition: &Expr, otherwise: Label) {
        let yes = self.asm.label();
        self.test(
            condition,
            Outcomes {
                yes,
                no: otherwise,
                null: otherwise,
            },
        );
        self.asm.place(yes);
    }

    pub(super) fn truth(&mut self, condition: &Expr) -> Val<'f> {
        self.boolean(|scope, outcomes| scope.test(condition, outcomes))
    }

    /// The boolean for which of its outcomes `test` goes to.
    pub(super) fn boolean(&mut self, test: impl FnOnce(&mut Self, Outcomes)) -> Val<'f> {
        let asm = self.asm;
        let mut join = Join::new(asm);
        let outcomes = Outcomes {
            yes: asm.label(),
            no: asm.label(),
            null: join.null,
        };
        test(self, outcomes);
        for (label, truth) in [(outcomes.yes, 1), (outcomes.no, 0)] {
            asm.place(label);
            join.give(Val::of(Kind::Boolean, asm.word(truth)));
        }
        join.finish()
    }

    fn test(&mut self, condition: &Expr, outcomes: Outcomes) {
        let args = condition.args.as_slice();
        match condition.op {
            Op::Or => self.any(args, outcomes, |scope, term, outcomes| {
                scope.test(term, outcomes)
            }),
            Op::And => self.any(args, outcomes.negated(), |scope, term, to| {
                scope.test(term, to.negated())
            }),
            Op::Not => self.test(&args[0], outcomes.negated()),
            Op::IsNull => self.asm.branch(
                self.value(&args[0]).is(Kind::Null),
                outcomes.yes,
                outcomes.no,
            ),
            Op::In => self.membership(&args[0], &args[1..], outcomes),
            Op::Compare(comparison) => {
                let left = self.value(&args[0]);
                self.compare(left, comparison, &args[1], outcomes);
            }
            Op::Call(function) if self.search(function, args, outcomes) => {}
            _ => {
                let truth = match condition.op {
                    Op::Call(function) => self.plain_call(function, condition),
                    _ => self.value(condition),
                };
                self.asm.branch(
                    truth.present(outcomes.null).bits.ne(0),
                    outcomes.yes,
                    outcomes.no,
                );
            }
        }
    }

    /// `OR` of what `test` finds for each of `terms`.
    fn any<T>(
        &mut self,
        terms: &[T],
        outcomes: Outcomes,
        mut test: impl FnMut(&mut Self, &T, Outcomes),
    ) {
        let asm = self.asm;
        let has_met_null = asm.local(0);
        let must_remember = outcomes.null != outcomes.no && outcomes.null != outcomes.yes;
        for term in terms {
            let (next, null) = (asm.label(), asm.label());
            test(
                self,
                term,
                Outcomes {
                    yes: outcomes.yes,
                    no: next,
                    null,
                },
            );
            asm.place(null);
            has_met_null.set(1);
            asm.goto_if(asm.flag(outcomes.null == outcomes.yes), outcomes.yes);
            asm.place(next);
        }
        if must_remember {
            asm.goto_if(has_met_null.get().ne(0), outcomes.null);
        }
        asm.goto(outcomes.no);
    }

    fn membership(&mut self, needle: &Expr, items: &[Expr], outcomes: Outcomes) {
        let mut needle = self.value(needle).present(outcomes.null);
        let each_item = |scope: &mut Self, needle| {
            scope.any(items, outcomes, |scope, item, to| {
                scope.compare(needle, Comparison::Equal, item, to)
            });
        };
        let Some((kind, cells)) = self.literal_list(items) else {
            return each_item(self, needle);
        };
        // A needle of another kind is rare, and a loop serves it in less code than the list would.
        needle.case(kind, |needle| each_item(self, needle));
        let asm = self.asm;
        let (data, cell) = (field!(asm, data).read(), asm.local(asm.data(&cells)));
        let (top, next) = (asm.loop_head(), asm.label());
        let item = Val::load_relative(cell.get(), data, kind.into());
        self.compare_values(
            needle,
            Comparison::Equal,
            item,
            Outcomes {
                no: next,
                ..outcomes
            },
        );
        asm.place(next);
        cell.set(cell.get() + Cell::SIZE);
        asm.branch(cell.get().load().ne(Kind::Null), top, outcomes.no);
    }

    /// If `items` are all integers or all text: that kind, and their cells with a NULL behind them.
    fn literal_list(&self, items: &[Expr]) -> Option<(Kind, Vec<u8>)> {
        use weir_runtime::value::Value;
        let values = items.iter().map(|item| match item.as_literal()? {
            Literal::Integer(integer) => Some(Value::Integer(*integer)),
            Literal::Text(text) => Some(Value::Text(text)),
            _ => None,
        });
        let values: Vec<_> = values.collect::<Option<_>>()?;
        let kind = values
            .first()
            .map(Value::kind)
            .filter(|&kind| values.iter().all(|it| it.kind() == kind))?;
        let cell = |value| {
            Cell::encode(value, |text| self.asm.add_data(text.as_bytes()) as u64).to_bytes()
        };
        Some((
            kind,
            values
                .into_iter()
                .chain([Value::Null])
                .flat_map(cell)
                .collect(),
        ))
    }
}
