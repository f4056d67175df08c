//! The operators over results that change. [`weir_ir::Change`] says what each one means.
//!
//! All but [`begin`] and [`signed`] are a [`Rule`]: what to do with one transaction, and with one timer. The
//! [`Driver`] cuts the input into transactions, moves the clock, and fires timers between them.

mod aggregate;
mod begin;
mod driver;
mod during;
mod emit_changes;
mod emit_final;
mod hold;
mod list;
mod retain;
mod row_index;
mod signed;
mod timers;
mod top;
mod transaction;
mod upsert;
mod writer;

use weir_ir::program::{Input, OperatorId, Program};
use weir_ir::{Change, ColumnId, JoinMethod, Operation};

use self::driver::{Driver, Rule};
use super::key_map::KeyMap;
use super::{Operator, Workshop};
use crate::{Error, Result};

pub fn build(change: &Change, workshop: &Workshop<'_>) -> Result<Box<dyn Operator>> {
    fn driven(rule: impl Rule + 'static, workshop: &Workshop<'_>) -> Box<dyn Operator> {
        Box::new(Driver::new(rule, workshop))
    }
    let input = &Feed(workshop);
    Ok(match change {
        Change::Begin { time, .. } => Box::new(begin::Begin::new(input, time.is_some())),
        Change::Signed { step, .. } => Box::new(signed::Signed::new(input.cell(*step)?)),
        Change::Upsert { deletes, .. } => driven(upsert::Upsert::new(input, *deletes)?, workshop),
        Change::Retain { retention, .. } => {
            driven(retain::Retain::new(input, *retention), workshop)
        }
        Change::During { from, until } => {
            driven(during::During::new(input, *from, *until)?, workshop)
        }
        Change::Hold {
            condition,
            duration,
            ..
        } => driven(hold::Hold::new(input, *condition, *duration)?, workshop),
        Change::Aggregate { .. } => driven(aggregate::Aggregate::new(input)?, workshop),
        Change::Top {
            order,
            offset,
            count,
            rank,
            identity,
            ..
        } => {
            let places = *offset..offset.saturating_add(*count);
            driven(
                top::Top::new(input, order, places, rank.is_some(), identity)?,
                workshop,
            )
        }
        Change::Final { .. } => driven(emit_final::EmitFinal::new(input), workshop),
        Change::Log { shown, every, .. } => driven(
            emit_changes::EmitChanges::new(input, shown, *every)?,
            workshop,
        ),
    })
}

/// What is known of the rows that an operator will be given.
struct Feed<'a>(&'a Workshop<'a>);

impl Feed<'_> {
    /// How many cells they have.
    fn width(&self) -> usize {
        self.0.spec.ports[0].columns.len()
    }

    /// How many keys follow their hash.
    fn keys(&self) -> usize {
        self.0.spec.ports[0].keys.unwrap_or(0)
    }

    fn key_map<V>(&self) -> KeyMap<V> {
        KeyMap::new(self.keys())
    }

    fn cell(&self, column: ColumnId) -> Result<usize> {
        let missing = || Error::Internal(format!("{column:?} does not reach its operator"));
        self.0.spec.ports[0].cell(column).ok_or_else(missing)
    }

    fn cell_if_any(&self, column: Option<ColumnId>) -> Result<Option<usize>> {
        column.map(|column| self.cell(column)).transpose()
    }

    fn cells(&self, columns: &[ColumnId]) -> Result<Vec<usize>> {
        columns.iter().map(|&column| self.cell(column)).collect()
    }

    /// Whether any of them can be taken back.
    fn retracts(&self) -> bool {
        is_fed_retractions(self.0.program, self.0.id)
    }

    /// Whether the program reads a host's tables, which are there before their first row.
    fn is_of_tables(&self) -> bool {
        (self.0.program.operators.iter())
            .any(|it| matches!(it.operation, Operation::Change(Change::Signed { .. })))
    }
}

fn is_fed_retractions(program: &Program, operator: OperatorId) -> bool {
    program.feeders_of(operator).into_iter().any(|feeder| {
        let Input::Operator(before) = program.pipeline(feeder).input else {
            return false;
        };
        match &program.operator(before).operation {
            Operation::Change(Change::Final { .. } | Change::Log { .. } | Change::Begin { .. }) => {
                false
            }
            Operation::Change(_) => true,
            Operation::Join(join) if join.method == JoinMethod::Changing => true,
            Operation::Join(join) if matches!(join.method, JoinMethod::AsOf { .. }) => false,
            _ => is_fed_retractions(program, before),
        }
    })
}
