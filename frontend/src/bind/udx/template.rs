//! The body of an aggregate in SQL, as syntax that a call is substituted into.

use weir_ir::MAX_NESTING;

use crate::ast::{self, Expr, ExprKind, Ident};
use crate::bind::names;
use crate::diagnostic::{Diagnostic, Result};
use crate::syntax::too_deep;

/// Calls `change` on `expr` and, wherever it says to go on, on the expressions inside.
pub fn visit(expr: &mut Expr, change: &mut impl FnMut(&mut Expr) -> Result<bool>) -> Result<()> {
    if change(expr)? {
        for operand in operands(expr) {
            visit(operand, change)?;
        }
    }
    Ok(())
}

/// How many nodes `expr` has, unless it is too deep to be walked.
pub fn size(expr: &mut Expr) -> Result<usize> {
    let (span, mut size) = (expr.span, 0);
    let mut pending = vec![(expr, 0)];
    while let Some((expr, depth)) = pending.pop() {
        if depth > MAX_NESTING {
            return Err(too_deep(span));
        }
        size += 1;
        pending.extend(operands(expr).into_iter().map(|it| (it, depth + 1)));
    }
    Ok(size)
}

pub fn position(name: &Ident, parameters: &[ast::Parameter]) -> Result<usize> {
    let known = parameters
        .iter()
        .flat_map(|it| &it.name)
        .map(|it| it.text.as_str());
    let found = names::choose(&name.text, name.span, known.clone().zip(0..))?;
    found.ok_or_else(|| names::unknown("parameter", &name.text, name.span, known))
}

/// A body may read only its parameters, so that no column of a caller's is captured.
pub fn check(body: &Expr, parameters: &[ast::Parameter]) -> Result<()> {
    visit(&mut body.clone(), &mut |expr| match &expr.kind {
        ExprKind::Name(name) => position(name, parameters).map(|_| false),
        ExprKind::Call(call) if call.over.is_some() => {
            let error = Diagnostic::new("OVER cannot be used in an aggregate", expr.span);
            Err(error.with_help("put it after the aggregate's call"))
        }
        ExprKind::Exists(_) | ExprKind::InQuery(..) | ExprKind::Subquery(_) => Err(
            Diagnostic::new("a subquery cannot be used in an aggregate", expr.span),
        ),
        _ => Ok(true),
    })
}

fn operands(expr: &mut Expr) -> Vec<&mut Expr> {
    use ExprKind as E;
    match &mut expr.kind {
        E::Null | E::Boolean(_) | E::Number(_) | E::Text(_) | E::Parameter(_) | E::Name(_) => {
            Vec::new()
        }
        E::Exists(_) | E::Subquery(_) | E::Table(_) => Vec::new(),
        E::Interval { amount: it, .. } | E::Cast { value: it, .. } => vec![it],
        E::Field(it, _) | E::Unary(_, it) | E::Is(it, _) | E::InQuery(it, _) | E::Named(_, it) => {
            vec![it]
        }
        E::Index(left, right) | E::Binary(_, left, right) => vec![left, right],
        E::And(all) | E::Or(all) | E::Row(all) | E::Array(all) => all.iter_mut().collect(),
        E::Between { value, low, high } => vec![value, low, high],
        E::InList(value, list) => list.iter_mut().chain([&mut **value]).collect(),
        E::Like {
            value,
            pattern,
            escape,
            ..
        } => [value, pattern]
            .into_iter()
            .chain(escape)
            .map(Box::as_mut)
            .collect(),
        E::Case {
            operand,
            arms,
            otherwise,
        } => {
            let ends = operand.iter_mut().chain(otherwise).map(Box::as_mut);
            ends.chain(arms.iter_mut().flat_map(|(test, result)| [test, result]))
                .collect()
        }
        E::Call(call) => {
            let keys = call
                .order_by
                .iter_mut()
                .chain(&mut call.within_group)
                .map(|key| &mut key.expr);
            keys.chain(&mut call.arguments)
                .chain(&mut call.filter)
                .collect()
        }
    }
}
