//! `UNION`, `EXCEPT`, `INTERSECT` and `VALUES`.

use weir_ir::{
    Aggregate, AggregateCall, Arithmetic, ColumnId, Comparison, Expr, Function, Op, Operation,
    Type, Union,
};

use super::Binder;
use super::block::Block;
use super::clock::{Clock, Order};
use super::relation::{Column, Relation, Table};
use super::value::Typed;
use super::value::build::{compared, integer, repeats, repeats_by};
use super::window::Groups;
use crate::ast::{self, SetKind, SetOperator, Spanned};
use crate::diagnostic::{Diagnostic, Result, Span};

impl Binder<'_> {
    pub(super) fn set_operations(
        &mut self,
        first: &ast::Query,
        rest: &[(SetOperator, ast::Query)],
    ) -> Result<Box<Relation>> {
        // `INTERSECT` binds tighter, so each takes the operand before it at once.
        let mut operands = vec![self.query(first)?];
        let mut operators = Vec::new();
        for (operator, query) in rest {
            operands.push(self.query(query)?);
            if operator.kind == SetKind::Intersect {
                let pair = operands.split_off(operands.len() - 2);
                operands.push(self.set_operation(*operator, pair)?);
            } else {
                operators.push(*operator);
            }
        }
        // A run of one operator is one node.
        let is_same = |a: &SetOperator, b: &SetOperator| (a.kind, a.all) == (b.kind, b.all);
        for run in operators.chunk_by(is_same) {
            let inputs = operands.drain(..=run.len()).collect();
            operands.insert(0, self.set_operation(run[0], inputs)?);
        }
        Ok(operands.swap_remove(0))
    }

    #[expect(
        clippy::vec_box,
        reason = "relations stay boxed, to keep the stack small"
    )]
    fn set_operation(
        &mut self,
        operator: SetOperator,
        mut inputs: Vec<Box<Relation>>,
    ) -> Result<Box<Relation>> {
        let SetOperator { kind, all, span } = operator;
        if kind != SetKind::Union {
            for (index, input) in inputs.iter_mut().enumerate() {
                input.table.columns.push(Column::new(
                    "side",
                    Typed::new(integer(index.min(1) as i64), span),
                ));
            }
        }
        if kind != SetKind::Union && !self.demand.changes {
            inputs.iter_mut().for_each(|input| input.clock = None);
        }
        let mut relation = self.union(inputs, span)?;
        match (kind, all) {
            (SetKind::Union, true) => {}
            (SetKind::Union, false) => self.group_equal_rows(&mut relation, Vec::new()),
            _ => self.compare_sides(&mut relation, kind, all),
        }
        relation.check_height(span)?;
        Ok(relation)
    }

    /// `EXCEPT` or `INTERSECT`, over rows whose last column says which side each is from.
    fn compare_sides(&mut self, relation: &mut Relation, kind: SetKind, all: bool) {
        let side = relation.table.columns.pop().expect("it was just added");
        let counts = [0, 1].map(|index| {
            let call = AggregateCall {
                filter: Some(compared(
                    side.value.expr.clone(),
                    Comparison::Equal,
                    integer(index),
                )),
                ..AggregateCall::of(Aggregate::Count, [])
            };
            (self.plan.add_column("count", Type::BigInt), call)
        });
        let [left, right] = [0, 1].map(|index| self.plan.read(counts[index].0));
        self.group_equal_rows(relation, counts.into());
        let (op, args) = match kind {
            SetKind::Intersect => (Op::Call(Function::Least), [left, right]),
            _ if all => (Op::Arithmetic(Arithmetic::Subtract), [left, right]),
            _ => return relation.filter(vec![compared(right, Comparison::Equal, integer(0))]),
        };
        let copies = Expr::new(op, args, Type::BigInt);
        relation.filter(vec![compared(
            copies.clone(),
            Comparison::Greater,
            integer(0),
        )]);
        if all {
            self.unnest(relation, repeats_by(copies), false);
        }
    }

    fn group_equal_rows(
        &mut self,
        relation: &mut Relation,
        aggregates: Vec<(ColumnId, AggregateCall)>,
    ) {
        let mut groups = Groups {
            aggregates,
            ..Groups::default()
        };
        for Column { name, value } in &mut relation.table.columns {
            let key = self.plan.add_column(name.clone(), value.expr.ty);
            groups
                .keys
                .push((key, std::mem::replace(&mut value.expr, self.plan.read(key))));
        }
        self.group(relation, groups);
    }

    /// All the rows of `inputs`, under the first one's names. They are merged if all have times.
    #[expect(
        clippy::vec_box,
        reason = "relations stay boxed, to keep the stack small"
    )]
    pub(super) fn union(
        &mut self,
        mut inputs: Vec<Box<Relation>>,
        span: Span,
    ) -> Result<Box<Relation>> {
        let width = inputs[0].table.columns.len();
        for input in &mut inputs {
            if input.table.columns.len() != width {
                return Err(Diagnostic::new(
                    "these queries have different numbers of columns",
                    span,
                )
                .with_help("select the same columns in each, with NULL for any that one lacks"));
            }
            self.end_changes(input, "a set operation", span)?;
        }
        let mut columns = Vec::new();
        for index in 0..width {
            let values = inputs
                .iter()
                .map(|input| input.table.columns[index].value.clone());
            let values = self.alike(values.collect())?;
            let name = inputs[0].table.columns[index].name.clone();
            let column = self.plan.add_column(&name, values[0].expr.ty);
            columns.push(Column::new(
                name,
                Typed::like(self.plan.read(column), values[0].guess, span),
            ));
            for (input, value) in inputs.iter_mut().zip(values) {
                input.table.columns[index].value = value;
            }
        }
        let own: Vec<_> = inputs
            .iter_mut()
            .map(|input| self.compute_columns(input))
            .collect();
        let ids = columns
            .iter()
            .filter_map(|column| column.value.expr.as_column());
        let sources = |index: usize| own.iter().map(|own| own[index]).collect();
        let mut union = Union {
            columns: ids.zip((0..width).map(sources)).collect(),
            time: None,
        };
        let clock = self.merge_by_time(&mut inputs, &mut union);
        let is_lookup = inputs.iter().all(|input| input.is_lookup);
        let mut relation = inputs.remove(0);
        relation.combine(
            Operation::Union(union),
            inputs.iter_mut().map(|input| &mut **input),
        );
        relation.table = Table {
            columns,
            ..Table::default()
        };
        (relation.clock, relation.is_lookup, relation.bounds) = (clock, is_lookup, None);
        Ok(relation)
    }

    fn merge_by_time(&mut self, inputs: &mut [Box<Relation>], union: &mut Union) -> Option<Clock> {
        let clocks = inputs.iter().map(|input| {
            input
                .clock
                .clone()
                .filter(|clock| clock.order != Order::Chosen)
        });
        let clocks: Vec<_> = clocks.collect::<Option<_>>()?;
        let is_time = |sources: &[ColumnId]| {
            sources
                .iter()
                .zip(&clocks)
                .all(|(source, clock)| clock.is(&self.plan.read(*source)))
        };
        let origin = union
            .columns
            .iter()
            .find(|column| is_time(&column.1))
            .map(|column| column.0);
        let time = self.plan.add_column("ROWTIME", Type::Timestamp);
        union.columns.push((
            time,
            inputs
                .iter_mut()
                .filter_map(|input| input.sort_by_time())
                .collect(),
        ));
        union.time = Some(time);
        Some(Clock {
            origin,
            ..Clock::in_order(time)
        })
    }

    /// One row is repeated, and each column chooses its value by the number of the repeat.
    pub(super) fn values(
        &mut self,
        rows: &[Spanned<Vec<ast::Expr>>],
        span: Span,
    ) -> Result<Box<Relation>> {
        let width = rows[0].node.len();
        if let Some(row) = rows.iter().find(|row| row.node.len() != width) {
            return Err(Diagnostic::new(
                format!(
                    "the first row has {width} values, and this one {}",
                    row.node.len()
                ),
                row.span,
            ));
        }
        let mut relation = Relation::new(Operation::Single);
        let number = self
            .unnest(&mut relation, repeats(rows.len()), false)
            .ordinal;
        for index in 0..width {
            let is_row = |row| {
                Typed::new(
                    compared(self.plan.read(number), Comparison::Equal, integer(row)),
                    span,
                )
            };
            let tests = (1..rows.len() as i64).map(is_row).collect();
            let values = rows
                .iter()
                .map(|row| Block::new(self, &mut relation).scalar(&row.node[index], "VALUES"));
            let values = values.collect::<Result<_>>()?;
            let value = match rows {
                [_] => self.coalesce(values, span)?,
                _ => self.case(None, tests, values, span)?,
            };
            relation
                .table
                .columns
                .push(Column::new(format!("col{index}"), value));
        }
        Ok(relation)
    }
}
