//! The grammar groups standard expressions as sqlparser's PostgreSQL dialect does.

use fastrand::Rng;
use sqlparser::ast as theirs;
use sqlparser::{dialect::PostgreSqlDialect, parser::Parser};
use weir_frontend::ast::{BinaryOp, Expr, ExprKind, UnaryOp};

const OPERATORS: &[(BinaryOp, &str)] = &[
    (BinaryOp::Add, "+"),
    (BinaryOp::Subtract, "-"),
    (BinaryOp::Multiply, "*"),
    (BinaryOp::Divide, "/"),
    (BinaryOp::Remainder, "%"),
    (BinaryOp::Concat, "||"),
    (BinaryOp::Equal, "="),
    (BinaryOp::NotEqual, "<>"),
    (BinaryOp::Less, "<"),
    (BinaryOp::LessOrEqual, "<="),
    (BinaryOp::Greater, ">"),
    (BinaryOp::GreaterOrEqual, ">="),
];

/// Operands with operators between them, chosen with no thought for how they group.
fn chain(
    rng: &mut Rng,
    depth: u8,
    operators: std::ops::Range<usize>,
    operand: fn(&mut Rng, u8) -> String,
) -> String {
    let mut text = operand(rng, depth);
    for _ in 0..rng.u8(..3) {
        text += &format!(
            " {} {}",
            OPERATORS[rng.usize(operators.clone())].1,
            operand(rng, depth)
        );
    }
    text
}

fn atom(rng: &mut Rng, depth: u8) -> String {
    match rng.u8(..if depth == 0 { 8 } else { 11 }) {
        0 => format!("- {}", atom(rng, depth)),
        1 => format!("{}::INT", atom(rng, depth)),
        2..5 => rng.u8(..).to_string(),
        5..8 => rng.char('a'..='d').to_string(),
        8 => format!("({})", condition(rng, depth - 1)),
        9 => format!("CAST({} AS INT)", condition(rng, depth - 1)),
        _ => format!(
            "CASE WHEN {} THEN {} END",
            condition(rng, depth - 1),
            atom(rng, depth - 1)
        ),
    }
}

fn predicate(rng: &mut Rng, depth: u8) -> String {
    let not = if rng.bool() { "NOT " } else { "" };
    let choice = rng.u8(..8);
    let mut value = || chain(rng, depth, 0..6, atom);
    match choice {
        0 => format!("{} {not}BETWEEN {} AND {}", value(), value(), value()),
        1 => format!("{} {not}IN ({}, {})", value(), value(), value()),
        2 => format!("{} {not}LIKE {}", value(), value()),
        _ => value(),
    }
}

fn condition(rng: &mut Rng, depth: u8) -> String {
    let mut text = String::new();
    for term in 0..rng.u8(1..4) {
        if term > 0 {
            text += if rng.bool() { " AND " } else { " OR " };
        }
        text += rng.choice(["", "", "NOT ", "NOT NOT "]).unwrap();
        text += &chain(rng, depth, 6..12, predicate);
        text += rng
            .choice(["", "", "", " IS NULL", " IS NOT NULL"])
            .unwrap();
    }
    text
}

fn node(name: &str, operands: impl IntoIterator<Item = String>) -> String {
    format!(
        "({name} {})",
        operands.into_iter().collect::<Vec<_>>().join(" ")
    )
}

fn our_shape(expr: &Expr) -> String {
    let of = |name, operands: &[&Expr]| node(name, operands.iter().map(|expr| our_shape(expr)));
    let from_left = |name, terms: &[Expr]| {
        terms
            .iter()
            .map(our_shape)
            .reduce(|a, b| node(name, [a, b]))
            .unwrap()
    };
    match &expr.kind {
        ExprKind::Number(digits) => digits.clone(),
        ExprKind::Name(name) => name.text.clone(),
        ExprKind::Unary(UnaryOp::Not, value) => of("NOT", &[value]),
        ExprKind::Unary(UnaryOp::Minus, value) => of("-", &[value]),
        ExprKind::Binary(op, a, b) => of(
            OPERATORS.iter().find(|(known, _)| known == op).unwrap().1,
            &[a, b],
        ),
        ExprKind::And(terms) => from_left("AND", terms),
        ExprKind::Or(terms) => from_left("OR", terms),
        ExprKind::Is(value, None) => of("NULL", &[value]),
        ExprKind::Between { value, low, high } => of("BETWEEN", &[value, low, high]),
        ExprKind::InList(value, list) => of("IN", &[value, &list[0], &list[1]]),
        ExprKind::Like { value, pattern, .. } => of("LIKE", &[value, pattern]),
        ExprKind::Cast { value, .. } => of("CAST", &[value]),
        ExprKind::Case { arms, .. } => of("CASE", &[&arms[0].0, &arms[0].1]),
        other => panic!("never generated: {other:?}"),
    }
}

fn their_shape(expr: &theirs::Expr) -> String {
    use theirs::Expr::*;
    let of = |name: &str, operands: &[&theirs::Expr]| {
        node(name, operands.iter().map(|expr| their_shape(expr)))
    };
    let not_if = |negated: &bool, shape| {
        if *negated {
            node("NOT", [shape])
        } else {
            shape
        }
    };
    match expr {
        Value(_) | Identifier(_) => expr.to_string(),
        Nested(inner) => their_shape(inner),
        UnaryOp { op, expr } => of(&op.to_string(), &[expr]),
        BinaryOp { left, op, right } => of(&op.to_string(), &[left, right]),
        IsNull(value) => of("NULL", &[value]),
        IsNotNull(value) => not_if(&true, of("NULL", &[value])),
        Between {
            expr,
            negated,
            low,
            high,
        } => not_if(negated, of("BETWEEN", &[expr, low, high])),
        In {
            expr,
            target: theirs::InTarget::List(list),
            negated,
            ..
        } => not_if(negated, of("IN", &[expr, &list[0], &list[1]])),
        Like {
            expr,
            pattern,
            negated,
            ..
        } => not_if(negated, of("LIKE", &[expr, pattern])),
        Cast { expr, .. } => of("CAST", &[expr]),
        Case { conditions, .. } => of("CASE", &[&conditions[0].condition, &conditions[0].result]),
        other => panic!("never generated: {other:?}"),
    }
}

#[test]
fn agrees_with_sqlparser() {
    let mut rng = Rng::with_seed(2);
    for round in 0..1_000 {
        let sql = condition(&mut rng, u8::from(round % 4 == 0));
        let ours = weir_frontend::parse_expression(&sql).expect(&sql);
        let theirs = Parser::new(&PostgreSqlDialect {})
            .try_with_sql(&sql)
            .unwrap()
            .parse_expr()
            .expect(&sql);
        assert_eq!(our_shape(&ours), their_shape(&theirs), "{sql}");
    }
}
