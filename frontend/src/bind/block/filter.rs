//! The conditions on a block's input: `WHERE`, `WHEN` and `ON`.

use weir_ir::{Comparison, Expr, Op};

use super::Block;
use super::subquery::as_join;
use crate::ast::{self, Condition, ExprKind};
use crate::bind::relation::{Correlated, Table};
use crate::diagnostic::Result;

fn conjuncts(condition: &ast::Expr) -> Vec<&ast::Expr> {
    match &condition.kind {
        ExprKind::And(terms) => terms.iter().flat_map(conjuncts).collect(),
        _ => vec![condition],
    }
}

impl Block<'_, '_> {
    fn condition(&mut self, condition: &ast::Expr, clause: &'static str) -> Result<Expr> {
        let condition = self.scalar(condition, clause)?;
        self.binder.condition(condition)
    }

    /// `WHERE`. In a subquery it can also read the tables of the `enclosing` query.
    pub fn filter(&mut self, condition: &Condition, enclosing: Vec<Table>) -> Result<()> {
        if let Some(hold) = &condition.hold {
            let test = self.condition(&condition.expr, "WHERE")?;
            let partition = self.keys(&hold.node.partition_by, "PARTITION BY")?;
            return self.binder.hold(self.input, test, partition, hold);
        }
        self.enclosing = enclosing;
        let mut terms = Vec::new();
        for term in conjuncts(&condition.expr) {
            if let Some(test) = as_join(term) {
                self.input.filter(std::mem::take(&mut terms));
                let enclosing = std::mem::take(&mut self.enclosing);
                self.enter_row_clause("WHERE");
                self.filter_by_join(term, test)?;
                self.enclosing = enclosing;
                continue;
            }
            let term = self.condition(term, "WHERE")?;
            if term
                .columns()
                .any(|column| self.enclosing_columns.contains(&column))
            {
                let correlated = term
                    .into_conjuncts()
                    .into_iter()
                    .map(|term| self.correlated(term))
                    .collect::<Vec<_>>();
                self.input.correlation.extend(correlated);
            } else {
                terms.push(term);
            }
        }
        self.enclosing.clear();
        self.input.filter(terms);
        Ok(())
    }

    fn correlated(&self, term: Expr) -> Correlated {
        let is_all = |side: usize, outer| {
            term.args[side]
                .columns()
                .all(|column| self.enclosing_columns.contains(&column) == outer)
        };
        let is_equality = term.op == Op::Compare(Comparison::Equal);
        let own_side =
            (0..2).find(|&side| is_equality && is_all(side, false) && is_all(1 - side, true));
        Correlated { term, own_side }
    }

    pub fn when(&mut self, condition: &ast::Expr) -> Result<()> {
        let test = self.condition(condition, "WHEN")?;
        self.binder.when(self.input, test, condition.span)
    }

    pub fn join_condition(&mut self, condition: &ast::Expr) -> Result<Expr> {
        self.condition(condition, "ON")
    }

    /// The terms of a `WHERE` that can be bound with only the tables joined so far.
    pub fn known_comparisons(mut self, condition: &ast::Expr) -> Vec<Expr> {
        self.searches = false;
        let comparisons = conjuncts(condition)
            .into_iter()
            .filter(|term| matches!(term.kind, ExprKind::Binary(..) | ExprKind::Between { .. }));
        comparisons
            .filter_map(|term| self.condition(term, "WHERE").ok())
            .flat_map(Expr::into_conjuncts)
            .collect()
    }
}
