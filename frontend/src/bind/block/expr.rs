//! Walks an expression's syntax, binding its operands and handing them to the typing rules.

use weir_ir::{CastMode, Expr, Literal, Op, Type};

use super::{Block, Dialect};
use crate::ast::{self, BinaryOp, ExprKind, Ident, LikeOp, TypeName, UnaryOp};
use crate::bind::value::{Typed, type_named, wrong_count};
use crate::bind::window::Kind;
use crate::bind::{unsupported, with_stack};
use crate::diagnostic::{Diagnostic, Result, Span};

impl Block<'_, '_> {
    pub fn expr(&mut self, expr: &ast::Expr) -> Result<Typed> {
        self.binder.descend(expr.span)?;
        let mut value = with_stack(|| match self.dialect {
            _ if self.binder.is_rewritten(expr) => self.rewrite_aggregate(expr),
            Some(dialect) => self.in_dialect(dialect, expr),
            None => self.dispatch(expr),
        });
        self.binder.depth -= 1;
        if let Ok(value) = &mut value {
            value.span = expr.span;
        }
        value
    }

    pub fn exprs<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<Vec<Typed>> {
        let mut values = Vec::new();
        for expr in exprs {
            values.push(self.expr(expr)?);
        }
        Ok(values)
    }

    fn in_dialect(&mut self, dialect: &dyn Dialect, expr: &ast::Expr) -> Result<Typed> {
        dialect
            .bind(self, expr)?
            .map_or_else(|| self.dispatch(expr), Ok)
    }

    fn dispatch(&mut self, expr: &ast::Expr) -> Result<Typed> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Name(_) | ExprKind::Field(..) => self.name(expr),
            ExprKind::Call(call) => self.call(call, span),
            ExprKind::Unary(op, operand) => self.unary(*op, operand, span),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, span),
            ExprKind::Index(base, index) => self.index(base, index),
            ExprKind::And(terms) => self.logic(Op::And, terms, span),
            ExprKind::Or(terms) => self.logic(Op::Or, terms, span),
            ExprKind::Is(value, truth) => self.is(value, *truth),
            ExprKind::Between { value, low, high } => self.between([value, low, high]),
            ExprKind::InList(value, list) => self.in_list(value, list),
            ExprKind::Like {
                op,
                value,
                pattern,
                escape,
            } => self.like(*op, value, pattern, escape.as_deref(), span),
            ExprKind::Case {
                operand,
                arms,
                otherwise,
            } => self.case(operand.as_deref(), arms, otherwise.as_deref(), span),
            ExprKind::Cast { value, to, lenient } => self.cast(value, to, *lenient),
            ExprKind::Interval { amount, unit } => self.interval(amount, unit.as_ref()),
            ExprKind::Array(items) => self.array(items, span),
            ExprKind::Exists(_) | ExprKind::InQuery(..) | ExprKind::Subquery(_) => {
                self.subquery_value(expr)
            }
            ExprKind::Parameter(name) if self.fixes_parameters => {
                self.binder.fixed_parameter(name, span)
            }
            leaf => bind_leaf(leaf, span),
        }
    }

    fn call(&mut self, call: &ast::Call, span: Span) -> Result<Typed> {
        if let Some(over) = &call.over {
            return self.over(call, over, span);
        }
        let name = call.name.text.to_lowercase();
        if let Some(function) = self.binder.spelling(call) {
            return self.aggregate_call(function, call, span);
        }
        check_scalar_call(call)?;
        if let Some(kind) = Kind::of_function(&name) {
            return self.window_call(kind, call, span);
        }
        if name == "unnest" {
            return self.element(call, span);
        }
        if name == "proctime" {
            return self.processing_time(call, span);
        }
        let arguments = self.exprs(&call.arguments)?;
        self.binder.call_named(&call.name, arguments, span)
    }

    /// `PROCTIME()`, which in a join is that of the first source.
    fn processing_time(&mut self, call: &ast::Call, span: Span) -> Result<Typed> {
        if !call.arguments.is_empty() {
            return Err(wrong_count("proctime", "proctime()", span));
        }
        let fields = self.input.tables().find_map(|it| it.fields.as_ref());
        let scan = fields.map(|fields| fields.scan).ok_or_else(|| {
            Diagnostic::new("these rows are not the records of a source", span)
                .with_help("select PROCTIME() in the query that reads the source")
        })?;
        Ok(self.binder.arrival(scan, span))
    }

    fn unary(&mut self, op: UnaryOp, operand: &ast::Expr, span: Span) -> Result<Typed> {
        if let (UnaryOp::Minus, ExprKind::Number(digits)) = (op, &operand.kind) {
            return Typed::number(&format!("-{digits}"), span);
        }
        let operand = self.expr(operand)?;
        self.binder.unary(op, operand, span)
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Result<Typed> {
        let left = self.expr(left)?;
        let right = self.expr(right)?;
        self.binder.binary(op, left, right, span)
    }

    fn index(&mut self, base: &ast::Expr, index: &ast::Expr) -> Result<Typed> {
        let base = self.expr(base)?;
        let index = self.expr(index)?;
        self.binder.member(base, index)
    }

    fn array(&mut self, items: &[ast::Expr], span: Span) -> Result<Typed> {
        let items = self.exprs(items)?;
        self.binder.array(items, span)
    }

    fn logic(&mut self, op: Op, terms: &[ast::Expr], span: Span) -> Result<Typed> {
        let terms = self.exprs(terms)?;
        self.binder.logic(op, terms, span)
    }

    fn is(&mut self, value: &ast::Expr, truth: Option<bool>) -> Result<Typed> {
        let value = self.expr(value)?;
        self.binder.is(value, truth)
    }

    fn between(&mut self, operands: [&ast::Expr; 3]) -> Result<Typed> {
        let operands = self.exprs(operands)?;
        self.binder.between(operands)
    }

    fn in_list(&mut self, value: &ast::Expr, list: &[ast::Expr]) -> Result<Typed> {
        let value = self.expr(value)?;
        let list = self.exprs(list)?;
        self.binder.in_list(value, list)
    }

    fn like(
        &mut self,
        op: LikeOp,
        value: &ast::Expr,
        pattern: &ast::Expr,
        escape: Option<&ast::Expr>,
        span: Span,
    ) -> Result<Typed> {
        let operands = self.exprs([value, pattern].into_iter().chain(escape))?;
        self.binder.like(op, operands, span)
    }

    fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        arms: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
        span: Span,
    ) -> Result<Typed> {
        let operand = self.exprs(operand)?;
        let tests = self.exprs(arms.iter().map(|arm| &arm.0))?;
        let results = self.exprs(arms.iter().map(|arm| &arm.1).chain(otherwise))?;
        self.binder.case(operand.first(), tests, results, span)
    }

    fn cast(&mut self, value: &ast::Expr, to: &TypeName, lenient: bool) -> Result<Typed> {
        let value = self.expr(value)?;
        let mode = if lenient {
            CastMode::Try
        } else {
            CastMode::Strict
        };
        self.binder.cast(value, type_named(to)?, mode)
    }

    fn interval(&mut self, amount: &ast::Expr, unit: Option<&Ident>) -> Result<Typed> {
        let amount = self.expr(amount)?;
        self.binder.interval(amount, unit)
    }
}

fn bind_leaf(kind: &ExprKind, span: Span) -> Result<Typed> {
    let refuse = |what| Err(unsupported(what, span));
    match kind {
        ExprKind::Null => Ok(Typed::literal(Literal::Null, span)),
        ExprKind::Boolean(value) => Ok(Typed::literal(Literal::Boolean(*value), span)),
        ExprKind::Text(text) => Ok(Typed::text(text, span)),
        ExprKind::Number(digits) => Typed::number(digits, span),
        ExprKind::Parameter(name) => Ok(Typed::new(
            Expr::new(Op::Parameter(name.clone()), [], Type::Any),
            span,
        )),
        ExprKind::Named(..) => refuse("a named argument"),
        ExprKind::Table(_) => Err(Diagnostic::new(
            "only a function in FROM takes a table",
            span,
        )),
        _ => refuse("a row of values"),
    }
}

fn check_scalar_call(call: &ast::Call) -> Result<()> {
    let modifiers = [
        (call.star, "`*`"),
        (call.distinct, "DISTINCT"),
        (call.ignore_nulls, "IGNORE NULLS"),
        (!call.order_by.is_empty(), "ORDER BY"),
        (!call.within_group.is_empty(), "WITHIN GROUP"),
        (call.filter.is_some(), "FILTER"),
    ];
    let Some((_, modifier)) = modifiers.into_iter().find(|(present, _)| *present) else {
        return Ok(());
    };
    let error = crate::bind::names::unknown(
        "aggregate",
        &call.name.text,
        call.name.span,
        super::aggregate::names(),
    );
    let help = error
        .help
        .clone()
        .unwrap_or(format!("only an aggregate takes {modifier}"));
    Err(error.with_help(help))
}
