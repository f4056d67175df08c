//! Calls of the user's aggregates.
//!
//! One in SQL, or in a process, is rewritten as built-in aggregates before it is bound. So it can
//! stand wherever those can.

use std::rc::Rc;

use weir_ir::{Aggregate, AggregateCall, Expr, Op, Role, Udx};

use super::{Declared, template, word};
use crate::ast::{self, Call, ExprKind, TypeName, UnaryOp};
use crate::bind::block::{Block, Spelling};
use crate::bind::value::Typed;
use crate::bind::{Binder, unsupported};
use crate::diagnostic::{Diagnostic, Result, Span};

impl Binder<'_> {
    /// The aggregate that `call` names, if it names one.
    pub(in crate::bind) fn spelling(&self, call: &Call) -> Option<Spelling> {
        match self.declared_function(&call.name, call.arguments.len()) {
            Some((declared, _)) => (declared.function.role == Role::Aggregate)
                .then_some(Spelling::Plain(Aggregate::User)),
            None => Spelling::named(&call.name.text.to_lowercase()),
        }
    }

    /// Whether `expr` is a call that [`Block::rewrite_aggregate`] must bind.
    pub(in crate::bind) fn is_rewritten(&self, expr: &ast::Expr) -> bool {
        let ExprKind::Call(call) = &expr.kind else {
            return false;
        };
        self.declared_function(&call.name, call.arguments.len())
            .is_some_and(|(it, _)| {
                it.function.role == Role::Aggregate
                    && (it.sql.is_some() || it.function.is_process())
            })
    }

    fn aggregate_named(&self, call: &Call) -> Result<Rc<Declared>> {
        let found = self.declared_function(&call.name, call.arguments.len());
        let (declared, _) = found.expect("the name has been found to be an aggregate's");
        declared.check_count(&call.name, call.arguments.len())?;
        if call.star
            || call.ignore_nulls
            || !call.order_by.is_empty()
            || !call.within_group.is_empty()
        {
            let message = format!("`{}` takes only DISTINCT, FILTER and OVER", call.name.text);
            return Err(Diagnostic::new(message, call.name.span));
        }
        if call.distinct && call.arguments.len() > 1 {
            return Err(unsupported(
                "DISTINCT with several arguments",
                call.name.span,
            ));
        }
        Ok(declared)
    }

    /// The body, with the call's arguments, and with its clauses on each aggregate inside.
    fn expand(
        &mut self,
        declared: &Declared,
        mut body: ast::Expr,
        call: &Call,
        span: Span,
    ) -> Result<ast::Expr> {
        let mut aggregates = 0;
        template::visit(&mut body, &mut |expr| match &mut expr.kind {
            ExprKind::Call(inner) if self.spelling(inner).is_some() => {
                aggregates += 1;
                if call.distinct
                    && !matches!(
                        inner.arguments[..],
                        [
                            ast::Expr {
                                kind: ExprKind::Name(_),
                                ..
                            },
                            ..
                        ]
                    )
                {
                    return Err(unsupported(
                        "DISTINCT with an aggregate that is not simply of its parameter",
                        span,
                    ));
                }
                inner.distinct |= call.distinct;
                inner.over.clone_from(&call.over);
                Ok(false)
            }
            _ => Ok(true),
        })?;
        if aggregates == 0 {
            let message = format!("the body of `{}` has no aggregate in it", call.name.text);
            return Err(Diagnostic::new(message, body.span));
        }
        self.substitute(&mut body, declared, call, &call.filter)?;
        template::size(&mut body)?;
        Ok(match &declared.returns {
            Some(ty) => cast(body, ty),
            None => body,
        })
    }

    /// Replaces the parameters, and adds `filter` to the outermost aggregates.
    fn substitute(
        &mut self,
        expr: &mut ast::Expr,
        declared: &Declared,
        call: &Call,
        filter: &Option<ast::Expr>,
    ) -> Result<()> {
        template::visit(expr, &mut |expr| {
            match &expr.kind {
                ExprKind::Name(name) => {
                    let index = template::position(name, &declared.parameters)?;
                    *expr = cast(
                        call.arguments[index].clone(),
                        &declared.parameters[index].ty,
                    );
                }
                ExprKind::Call(inner) if filter.is_some() && self.spelling(inner).is_some() => {
                    self.substitute(expr, declared, call, &None)?;
                    if let ExprKind::Call(inner) = &mut expr.kind {
                        inner.filter = all(filter.iter().cloned().chain(inner.filter.take()));
                    }
                }
                _ => return Ok(true),
            }
            self.spend(template::size(expr)?, call.name.span)
                .map(|()| false)
        })
    }
}

impl Block<'_, '_> {
    /// A call of an aggregate that has state of its own.
    pub(in crate::bind) fn bind_user_aggregate(&mut self, call: &Call) -> Result<AggregateCall> {
        let function = self.binder.aggregate_named(call)?.function.clone();
        let arguments = self.exprs(&call.arguments)?;
        let args = self.binder.user_arguments(&function, arguments)?;
        let filter = self.exprs(&call.filter)?.pop();
        Ok(AggregateCall {
            distinct: call.distinct,
            filter: filter.map(|it| self.binder.condition(it)).transpose()?,
            user: Some(function),
            ..AggregateCall::of(Aggregate::User, args)
        })
    }

    pub(in crate::bind) fn rewrite_aggregate(&mut self, expr: &ast::Expr) -> Result<Typed> {
        let ExprKind::Call(call) = &expr.kind else {
            unreachable!("only a call is rewritten");
        };
        let declared = self.binder.aggregate_named(call)?;
        if let Some(body) = declared.sql.clone() {
            let expanded = self.binder.expand(&declared, body, call, expr.span)?;
            return self.expr(&expanded);
        }
        let rows = self.expr(&list_of_rows(&declared, call, expr.span))?.expr;
        let function = Udx {
            parameters: vec![rows.ty],
            ..(*declared.function).clone()
        };
        let ty = function.results[0];
        Ok(Typed::new(
            Expr::new(Op::User(function.into()), [rows], ty),
            expr.span,
        ))
    }
}

/// `LIST([arguments])` of the rows that a call of a process takes.
fn list_of_rows(declared: &Declared, call: &Call, span: Span) -> ast::Expr {
    let node = |kind| ast::Expr { kind, span };
    let pairs = call.arguments.iter().zip(&declared.parameters);
    let arguments: Vec<_> = pairs
        .map(|(value, it)| cast(value.clone(), &it.ty))
        .collect();
    let is_null = node(ExprKind::Is(arguments[0].clone().into(), None));
    let is_present = node(ExprKind::Unary(UnaryOp::Not, is_null.into()));
    node(ExprKind::Call(Box::new(Call {
        name: word("list", call.name.span),
        arguments: vec![node(ExprKind::Array(arguments))],
        filter: all(call.filter.iter().cloned().chain([is_present])),
        ..call.clone()
    })))
}

fn cast(value: ast::Expr, ty: &TypeName) -> ast::Expr {
    ast::Expr {
        span: value.span,
        kind: ExprKind::Cast {
            value: value.into(),
            to: ty.clone().into(),
            lenient: false,
        },
    }
}

fn all(terms: impl Iterator<Item = ast::Expr>) -> Option<ast::Expr> {
    let terms: Vec<_> = terms.collect();
    Some(ast::Expr {
        span: terms.first()?.span,
        kind: ExprKind::And(terms),
    })
}
