//! `FROM TABLE(f(CURSOR(SELECT ...), arguments))`.

use weir_ir::{Apply, Body, CastMode, Operation, Role, Udx};

use super::{Declared, is_cursor};
use crate::ast::{self, Call, ExprKind};
use crate::bind::Binder;
use crate::bind::block::Block;
use crate::bind::relation::{Column, Relation};
use crate::bind::script::{Definition, Visible};
use crate::bind::value::Typed;
use crate::diagnostic::{Diagnostic, Result};

impl Binder<'_> {
    /// The rows of a transform, if `call` names one.
    pub(in crate::bind) fn transform(&mut self, call: &Call) -> Option<Result<Box<Relation>>> {
        let found = self.declared_function(&call.name, call.arguments.len());
        let (declared, outer) = found.filter(|it| it.0.function.role == Role::Transform)?;
        Some(self.nested(call.name.span, |binder| {
            let mut relation = match &declared.sql {
                Some(body) => binder.inline_transform(&declared, body, outer, call),
                None => binder.apply_transform(&declared, call),
            }?;
            relation.table.name = Some(call.name.text.clone());
            Ok(relation)
        }))
    }

    /// The rows that an argument stands for.
    pub(in crate::bind) fn cursor(&mut self, argument: &ast::Expr) -> Result<Box<Relation>> {
        match &argument.kind {
            ExprKind::Subquery(query) => self.query(query),
            ExprKind::Table(name) => self.named(name),
            ExprKind::Call(call) if call.name.is("cursor") && call.arguments.len() == 1 => {
                self.cursor(&call.arguments[0])
            }
            _ => Err(Diagnostic::new("this argument must be rows", argument.span)
                .with_help("write CURSOR(SELECT ...), or TABLE and a name")),
        }
    }

    fn fixed_argument(&mut self, argument: &ast::Expr) -> Result<Typed> {
        let mut nothing = Relation::new(Operation::Single);
        Block::new(self, &mut nothing).scalar(argument, "an argument of a transform")
    }

    /// Binds the body, in which each cursor is a view and each other parameter a value.
    fn inline_transform(
        &mut self,
        declared: &Declared,
        body: &ast::Expr,
        outer: Visible,
        call: &Call,
    ) -> Result<Box<Relation>> {
        declared.check_count(&call.name, call.arguments.len())?;
        let (here, mut types) = (
            self.definitions.visible,
            declared.function.parameters.iter(),
        );
        let mut definitions = Vec::new();
        for (parameter, argument) in declared.parameters.iter().zip(&call.arguments) {
            definitions.push(
                match (!is_cursor(parameter)).then(|| types.next()).flatten() {
                    Some(&ty) => {
                        let value = self.fixed_argument(argument)?;
                        Definition::Argument(Typed::new(self.coerce(value, ty)?, argument.span))
                    }
                    None => Definition::Cursor(argument.clone(), here),
                },
            );
        }
        self.definitions.visible = outer;
        for (name, definition) in declared
            .parameters
            .iter()
            .flat_map(|it| &it.name)
            .zip(definitions)
        {
            self.definitions.define(name, definition);
        }
        let mut relation = self.cursor(body)?;
        self.definitions.visible = here;
        self.conform_columns(&mut relation, declared, body)?;
        Ok(relation)
    }

    /// Gives the columns of a transform in SQL the names and the types that it declares.
    fn conform_columns(
        &mut self,
        relation: &mut Relation,
        declared: &Declared,
        body: &ast::Expr,
    ) -> Result<()> {
        let wanted = declared.columns.len();
        if wanted == 0 {
            return Ok(());
        }
        let mut columns = self.all_columns(relation, body.span)?;
        let spare = columns.len().checked_sub(wanted);
        let Some(spare) = spare.filter(|&spare| spare == 0 || declared.input_at.is_some()) else {
            let message = format!(
                "this query gives {} columns, and {wanted} are declared",
                columns.len()
            );
            return Err(Diagnostic::new(message, body.span));
        };
        for (index, (name, ty)) in declared
            .columns
            .iter()
            .zip(&declared.function.results)
            .enumerate()
        {
            let is_behind = declared.input_at.is_some_and(|place| index >= place);
            let column = &mut columns[index + if is_behind { spare } else { 0 }];
            *column = Column::new(
                name,
                self.cast(column.value.clone(), *ty, CastMode::Strict)?,
            );
        }
        self.project(columns, None, relation);
        Ok(())
    }

    fn apply_transform(&mut self, declared: &Declared, call: &Call) -> Result<Box<Relation>> {
        let span = call.name.span;
        if declared.function.body != Body::Host || call.arguments.is_empty() {
            declared.check_count(&call.name, call.arguments.len())?;
        }
        let place = declared.parameters.iter().position(is_cursor).unwrap_or(0);
        let cursor = call
            .arguments
            .get(place)
            .ok_or_else(|| Diagnostic::new("a transform takes one CURSOR", span))?;
        let mut relation = self.cursor(cursor)?;
        self.assign_windows(&mut relation)?;
        self.end_changes(&mut relation, &format!("`{}`", call.name.text), span)?;
        relation.order_by_time();
        let input = self.all_columns(&mut relation, span)?;
        let (function, arguments) = self.transform_arguments(declared, call, place, &input)?;
        let arguments = self.user_arguments(&function, arguments)?.into_iter();
        let arguments = arguments
            .map(|it| self.compute(&mut relation, "argument", it))
            .collect();
        let typed = declared.columns.iter().zip(&function.results);
        let results: Vec<_> = typed
            .map(|(name, ty)| self.plan.add_column(name, *ty))
            .collect();
        let named = declared.columns.iter().zip(self.read_all(&results));
        let mut columns: Vec<_> = named
            .map(|(name, value)| Column::new(name, Typed::new(value, span)))
            .collect();
        if let Some(place) = declared.input_at {
            columns.splice(place..place, input);
        }
        let function = function.into();
        relation.push(Operation::Apply(Apply {
            function,
            arguments,
            guard: None,
            results,
        }));
        self.project(columns, None, &mut relation);
        Ok(relation)
    }

    /// The function as this call has it, with the columns of the cursor at `place` as arguments.
    fn transform_arguments(
        &mut self,
        declared: &Declared,
        call: &Call,
        place: usize,
        input: &[Column],
    ) -> Result<(Udx, Vec<Typed>)> {
        let (mut function, mut arguments) = ((*declared.function).clone(), Vec::new());
        for (index, argument) in call.arguments.iter().enumerate() {
            if index == place {
                arguments.extend(input.iter().map(|column| column.value.clone()));
            } else {
                arguments.push(self.fixed_argument(argument)?);
            }
        }
        if function.body != Body::Host {
            function.parameters.splice(
                place..place,
                input.iter().map(|column| column.value.expr.ty),
            );
        } else if arguments.len() != function.parameters.len() {
            let (wanted, given) = (function.parameters.len(), arguments.len());
            let message = format!(
                "`{}` takes {wanted} values, and the cursor's columns and the arguments are {given}",
                function.name
            );
            return Err(Diagnostic::new(message, call.name.span));
        }
        Ok((function, arguments))
    }
}
