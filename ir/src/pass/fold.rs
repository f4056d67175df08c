//! Folds operations on literals, and swaps operations for cheaper equals.
//!
//! Only what is plainly safe is folded here. Any other constant expression is evaluated by
//! compiled code when the run starts, so there is no second implementation to disagree with.

use crate::{
    Arithmetic, Comparison, Expr, Function, Interval, Literal, Node, Op, Operation, Plan, Type,
};

pub fn fold_constants(plan: &mut Plan) {
    for output in &mut plan.outputs {
        fold_node(&mut output.node);
    }
}

fn fold_node(node: &mut Node) {
    node.inputs.iter_mut().for_each(fold_node);
    for expr in node.operation.exprs_mut() {
        expr.rewrite(&mut fold);
    }
    if matches!(&node.operation, Operation::Filter(predicate) if truth(predicate) == Some(true)) {
        node.bypass();
    }
}

fn fold(expr: &mut Expr) {
    let literals: Option<Vec<_>> = expr.args.iter().map(Expr::as_literal).collect();
    if let Some(literal) = literals.and_then(|args| evaluate(&expr.op, &args, expr.ty)) {
        *expr = Expr::new(Op::Literal(literal), [], expr.ty);
        return;
    }
    match expr.op {
        Op::And => drop_neutral_terms(expr, true),
        Op::Or => drop_neutral_terms(expr, false),
        Op::Call(Function::Like) => simplify_like(expr),
        _ => {}
    }
}

fn evaluate(op: &Op, args: &[&Literal], ty: Type) -> Option<Literal> {
    use Literal::{Boolean, Integer, Null, Text};
    Some(match (op, args) {
        (Op::Arithmetic(_) | Op::Compare(_), [Null, _] | [_, Null]) | (Op::Not, [Null]) => Null,
        (Op::Arithmetic(operator), [left, right]) => calculate(*operator, left, right)?,
        (Op::Compare(comparison), [Integer(a), Integer(b)]) => Boolean(comparison.holds(a.cmp(b))),
        (Op::Compare(comparison), [Text(a), Text(b)]) => Boolean(comparison.holds(a.cmp(b))),
        (Op::Not, [Boolean(value)]) => Boolean(!value),
        (Op::IsNull, [value]) => Boolean(**value == Null),
        (Op::Cast(_), [Integer(value)]) if ty == Type::Double => Literal::double(*value as f64),
        _ => return None,
    })
}

fn calculate(operator: Arithmetic, left: &Literal, right: &Literal) -> Option<Literal> {
    use Arithmetic::{Add, Multiply, Subtract};
    use Literal::Integer;
    Some(match (left, operator, right) {
        (Integer(a), Add, Integer(b)) => Integer(a.checked_add(*b)?),
        (Integer(a), Subtract, Integer(b)) => Integer(a.checked_sub(*b)?),
        (Integer(a), Multiply, Integer(b)) => Integer(a.checked_mul(*b)?),
        (Literal::Interval(unit), Multiply, Integer(count))
        | (Integer(count), Multiply, Literal::Interval(unit))
            if unit.months == 0 =>
        {
            Literal::Interval(Interval::from_nanos(unit.nanos.checked_mul(*count)?))
        }
        _ => return None,
    })
}

fn truth(expr: &Expr) -> Option<bool> {
    match expr.as_literal()? {
        Literal::Boolean(value) => Some(*value),
        _ => None,
    }
}

/// `neutral` is the value that changes nothing: true under `AND`, false under `OR`.
fn drop_neutral_terms(expr: &mut Expr, neutral: bool) {
    expr.args.retain(|term| truth(term) != Some(neutral));
    if expr.args.iter().any(|term| truth(term).is_some()) {
        *expr = Expr::literal(Literal::Boolean(!neutral));
    } else if expr.args.is_empty() {
        *expr = Expr::literal(Literal::Boolean(neutral));
    } else if expr.args.len() == 1 {
        *expr = expr.args.remove(0);
    }
}

/// A pattern with wildcards only at its ends is a plain search, which is emitted inline.
fn simplify_like(expr: &mut Expr) {
    let [_, pattern] = expr.args.as_mut_slice() else {
        return;
    };
    let Some(Literal::Text(text)) = pattern.as_literal() else {
        return;
    };
    let part = text.trim_matches('%');
    if part.contains(['%', '_', '\\']) {
        return;
    }
    expr.op = match (text.starts_with('%'), text.ends_with('%')) {
        (false, false) => Op::Compare(Comparison::Equal),
        (false, true) => Op::Call(Function::StartsWith),
        (true, false) => Op::Call(Function::EndsWith),
        (true, true) => Op::Call(Function::Contains),
    };
    *pattern = Expr::literal(Literal::Text(part.into()));
}
