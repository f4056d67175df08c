//! `UNNEST`: a row for each element of an array, or each member of an object.

use weir_ir::{Expr, Guess, Operation, Type, Unnest};

use crate::ast::{self, ExprKind, JoinConstraint, JoinKind};
use crate::bind::Binder;
use crate::bind::block::Block;
use crate::bind::relation::{Column, Relation, Table};
use crate::bind::value::{Typed, wrong_count};
use crate::diagnostic::{Diagnostic, Result};

impl Binder<'_> {
    pub(in crate::bind) fn unnest(
        &mut self,
        relation: &mut Relation,
        container: Expr,
        outer: bool,
    ) -> Unnest {
        let unnest = Unnest {
            container,
            key: self.plan.add_column("key", Type::Any),
            value: self.plan.add_column("value", Type::Any),
            ordinal: self.plan.add_column("ordinality", Type::BigInt),
            outer,
        };
        relation.push(Operation::Unnest(unnest.clone()));
        if let Some(changing) = &mut relation.changing {
            changing.identity.push(unnest.ordinal);
        }
        unnest
    }

    /// Checks that `value` can have elements.
    pub(in crate::bind) fn container(&self, value: Typed) -> Result<Expr> {
        match value.expr.ty {
            Type::Any | Type::Json | Type::Varchar | Type::Null => Ok(value.expr),
            _ => Err(Diagnostic::new(
                "UNNEST takes an array or an object",
                value.span,
            )),
        }
    }

    /// Repeats each row for its elements, and gives their table.
    pub(in crate::bind) fn elements(
        &mut self,
        relation: &mut Relation,
        call: &ast::Call,
        ordinality: bool,
        alias: Option<&ast::Alias>,
        outer: bool,
    ) -> Result<Table> {
        let span = call.name.span;
        let [container] = call.arguments.as_slice() else {
            return Err(wrong_count("unnest", "unnest(array)", span));
        };
        let container = Block::new(self, relation).scalar(container, "UNNEST")?;
        let is_object = container.guess == Guess::Object;
        let unnest = self.unnest(relation, self.container(container)?, outer);
        let column =
            |name: &str, column| Column::new(name, Typed::new(self.plan.read(column), span));
        let name = alias.map_or("unnest", |alias| &alias.name.text);
        let hidden = vec![
            column("key", unnest.key),
            column("value", unnest.value),
            column(name, unnest.value),
        ];
        let names = alias.map_or(&[][..], |alias| &alias.columns);
        let has_key = names.len() > 1 + usize::from(ordinality) || names.is_empty() && is_object;
        let mut columns = if has_key {
            hidden[..2].to_vec()
        } else {
            hidden[2..].to_vec()
        };
        columns.extend(ordinality.then(|| column("ordinality", unnest.ordinal)));
        let mut table = Table {
            name: Some(name.to_owned()),
            columns,
            hidden,
            ..Table::default()
        };
        if let Some(alias) = alias {
            self.rename(&mut table, &alias.name, names)?;
        }
        Ok(table)
    }

    pub(super) fn join_elements(
        &mut self,
        left: &mut Relation,
        join: &ast::Join,
        call: &ast::Call,
        ordinality: bool,
    ) -> Result<()> {
        let condition = match &join.constraint {
            JoinConstraint::None => None,
            JoinConstraint::On(condition) => {
                Some(condition).filter(|it| it.kind != ExprKind::Boolean(true))
            }
            _ => return Err(usage(join)),
        };
        let outer = match join.kind.node {
            JoinKind::Inner | JoinKind::Cross | JoinKind::Comma => false,
            JoinKind::Left if condition.is_none() => true,
            _ => return Err(usage(join)),
        };
        let table = self.elements(left, call, ordinality, join.relation.alias.as_ref(), outer)?;
        left.joined.push(table);
        if let Some(condition) = condition {
            let condition = Block::new(self, left).join_condition(condition)?;
            left.filter(vec![condition]);
        }
        Ok(())
    }
}

fn usage(join: &ast::Join) -> Diagnostic {
    Diagnostic::new(
        "elements belong to their own row, and cannot be joined in this way",
        join.kind.span,
    )
    .with_help("write CROSS JOIN UNNEST(...), or LEFT JOIN UNNEST(...) ON TRUE")
}
