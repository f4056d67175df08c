//! `MATCH_RECOGNIZE` and Striim's `MATCH_PATTERN`: two spellings of one operation.

mod recognize;
mod shape;
mod striim;
mod terms;
mod variables;

use weir_ir::{CastMode, Expr, Operation, Pattern, Resume, RowPattern, Type};

use super::Binder;
use super::block::Block;
use super::clock::Clock;
use super::relation::Relation;
use super::value::build::integer;
use crate::ast;
use crate::diagnostic::Result;
use terms::Terms;
use variables::Variables;

impl<'a> Binder<'a> {
    /// Puts `input` in order of time, and gives an operation in which any row can be any variable.
    fn new_pattern(
        &mut self,
        input: &mut Relation,
        pattern: Pattern,
        variables: &Variables,
        partition: Vec<Expr>,
    ) -> RowPattern {
        // Rows that have no time keep their order, as the rows of one instant.
        let time = input.sort_by_time().unwrap_or_else(|| {
            let column = self.plan.add_column("instant", Type::Timestamp);
            let value = integer(0).cast(Type::Timestamp, CastMode::Strict);
            input.push(Operation::Clock { column, value });
            column
        });
        RowPattern {
            time,
            partition,
            pattern,
            variables: variables.names.clone(),
            conditions: vec![Expr::all(Vec::new()); variables.names.len()],
            within: None,
            timers: Vec::new(),
            resume: Resume::PastLastRow,
            all_rows: false,
            facts: Vec::new(),
            aggregates: Vec::new(),
            finals: Vec::new(),
            end: self.plan.add_column("ROWTIME", Type::Timestamp),
        }
    }

    fn block<'b>(&'b mut self, input: &'b mut Relation, terms: &'b Terms) -> Block<'b, 'a> {
        let mut block = Block::new(self, input);
        block.dialect = Some(terms);
        block
    }

    fn define_variable(
        &mut self,
        input: &mut Relation,
        terms: &mut Terms,
        variable: usize,
        condition: &ast::Expr,
    ) -> Result<()> {
        terms.defining = Some(variable);
        let condition = self.block(input, terms).scalar(condition, "DEFINE")?;
        terms.defining = None;
        terms.operation.get_mut().conditions[variable] = self.condition(condition)?;
        Ok(())
    }

    /// Makes `input` the matches among its rows.
    fn find_matches(&mut self, input: &mut Relation, terms: Terms) {
        let operation = terms.operation.into_inner();
        input.clock = input.clock.take().map(|_| Clock::in_order(operation.end));
        input.bounds = None;
        input.table.hidden.clear();
        input.push(Operation::Match(operation));
    }
}
