//! Small expressions that the binder writes itself, from operands whose types it knows.

use weir_ir::{Arithmetic, CastMode, Comparison, Expr, Function, Interval, Literal, Op, Type};

pub fn integer(value: i64) -> Expr {
    Expr::literal(Literal::Integer(value))
}

pub fn interval(nanos: i64) -> Expr {
    Expr::literal(Literal::Interval(Interval::from_nanos(nanos)))
}

/// `time`, moved on by `nanos`.
pub fn shifted(time: Expr, nanos: i64) -> Expr {
    let (op, nanos) = match nanos {
        0 => return time,
        1.. => (Arithmetic::Add, nanos),
        _ => (Arithmetic::Subtract, nanos.saturating_neg()),
    };
    Expr::new(Op::Arithmetic(op), [time, interval(nanos)], Type::Timestamp)
}

/// A comparison of values that need no conversion.
pub fn compared(left: Expr, comparison: Comparison, right: Expr) -> Expr {
    Expr::new(Op::Compare(comparison), [left, right], Type::Boolean)
}

pub fn is_null(value: Expr) -> Expr {
    Expr::new(Op::IsNull, [value], Type::Boolean)
}

pub fn not(condition: Expr) -> Expr {
    Expr::new(Op::Not, [condition], Type::Boolean)
}

/// An array of `count` elements. Unnesting it repeats a row that often.
pub fn repeats(count: usize) -> Expr {
    let array = format!("[{}]", vec!["0"; count].join(","));
    Expr::literal(Literal::Text(array)).cast(Type::Json, CastMode::Strict)
}

/// As [`repeats`], for a positive count that depends on the row.
pub fn repeats_by(count: Expr) -> Expr {
    let more = Expr::new(
        Op::Arithmetic(Arithmetic::Subtract),
        [count, integer(1)],
        Type::BigInt,
    );
    let more = Expr::new(
        Op::Call(Function::Repeat),
        [text(",0"), more],
        Type::Varchar,
    );
    appended(vec![text("[0"), more, text("]")]).cast(Type::Json, CastMode::Strict)
}

pub fn text(value: &str) -> Expr {
    Expr::literal(Literal::Text(value.to_owned()))
}

/// `||`.
pub fn appended(texts: Vec<Expr>) -> Expr {
    Expr::new(Op::Call(Function::Append), texts, Type::Varchar)
}

/// The comparison that says the same with its sides swapped.
pub fn reversed(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Less => Comparison::Greater,
        Comparison::LessOrEqual => Comparison::GreaterOrEqual,
        Comparison::Greater => Comparison::Less,
        Comparison::GreaterOrEqual => Comparison::LessOrEqual,
        Comparison::Equal | Comparison::NotEqual => comparison,
    }
}

/// True, unless `condition` is false, which rejects the row with `reason`.
pub fn ensure(condition: Expr, reason: &str) -> Expr {
    Expr::new(
        Op::Call(Function::Ensure),
        [condition, text(reason)],
        Type::Boolean,
    )
}
