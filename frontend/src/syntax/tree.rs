//! Builds the nodes of the syntax tree for the grammar, and keeps the tree shallow.

use lalrpop_util::ParseError;
use weir_ir::MAX_NESTING;

use super::token::Token;
use crate::ast::*;
use crate::diagnostic::{Diagnostic, Span};

/// The result of a grammar action.
pub(super) type Built<'a, T> = Result<T, ParseError<Span, Token<'a>, Diagnostic>>;

pub(crate) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::new(
        format!("the query is nested more than {MAX_NESTING} levels deep"),
        span,
    )
    .with_help(
        "brackets, subqueries, views and chained operators count; AND, OR and IN lists do not",
    )
}

/// Measures the tree as it grows, so that one too deep to walk or drop never exists.
#[derive(Default)]
pub(super) struct Tree {
    /// The start and height of each node that has no parent yet, in source order. The parser works
    /// bottom-up, so a new node's children are the entries that start inside it.
    roots: Vec<(usize, usize)>,
}

impl Tree {
    /// Records a node that spans `start..end`.
    pub(super) fn node<'a>(&mut self, start: usize, end: usize) -> Built<'a, Span> {
        let mut height = 0;
        while let Some((_, child)) = self.roots.pop_if(|(child_start, _)| *child_start >= start) {
            height = height.max(child + 1);
        }
        self.roots.push((start, height));
        let span = Span::new(start, end);
        if height > MAX_NESTING {
            Err(too_deep(span).into())
        } else {
            Ok(span)
        }
    }

    pub(super) fn expr<'a>(&mut self, start: usize, kind: ExprKind, end: usize) -> Built<'a, Expr> {
        Ok(Expr {
            kind,
            span: self.node(start, end)?,
        })
    }

    pub(super) fn binary<'a>(&mut self, left: Expr, op: BinaryOp, right: Expr) -> Built<'a, Expr> {
        let span = left.span.to(right.span);
        self.expr(
            span.start,
            ExprKind::Binary(op, left.into(), right.into()),
            span.end,
        )
    }

    /// A predicate that may have been written with `NOT` inside it.
    pub(super) fn predicate<'a>(
        &mut self,
        start: usize,
        negated: bool,
        kind: ExprKind,
        end: usize,
    ) -> Built<'a, Expr> {
        let expr = self.expr(start, kind, end)?;
        if negated {
            self.expr(start, ExprKind::Unary(UnaryOp::Not, expr.into()), end)
        } else {
            Ok(expr)
        }
    }

    /// The terms of an `AND` or an `OR`, of which there is at least one.
    pub(super) fn chain<'a>(
        &mut self,
        mut terms: Vec<Expr>,
        kind: fn(Vec<Expr>) -> ExprKind,
    ) -> Built<'a, Expr> {
        if terms.len() == 1 {
            return Ok(terms.remove(0));
        }
        let span = terms[0].span.to(terms[terms.len() - 1].span);
        self.expr(span.start, kind(terms), span.end)
    }

    pub(super) fn relation<'a>(
        &mut self,
        start: usize,
        kind: RelationKind,
        end: usize,
    ) -> Built<'a, Relation> {
        // A subquery has been counted already, as a query.
        let span = match kind {
            RelationKind::Joined(_) | RelationKind::Match(..) => self.node(start, end)?,
            _ => Span::new(start, end),
        };
        Ok(Relation {
            kind,
            alias: None,
            over: None,
            as_of: None,
            span,
        })
    }
}

pub(super) fn bare_name(start: usize, text: &str, end: usize) -> Ident {
    Ident {
        text: text.to_owned(),
        quoted: false,
        span: Span::new(start, end),
    }
}

/// `first.last`, as one name.
pub(super) fn dotted_name(mut first: Ident, last: Ident) -> Ident {
    first.text.push('.');
    first.text.push_str(&last.text);
    Ident {
        span: first.span.to(last.span),
        ..first
    }
}

/// `30s`.
pub(super) fn duration(start: usize, text: &str, end: usize) -> ExprKind {
    let amount = text.trim_end_matches(char::is_alphabetic);
    let middle = start + amount.len();
    let unit = Some(bare_name(middle, &text[amount.len()..], end));
    let amount = Expr {
        kind: ExprKind::Number(amount.to_owned()),
        span: Span::new(start, middle),
    };
    ExprKind::Interval {
        amount: amount.into(),
        unit,
    }
}

/// `TIMESTAMP '...'`.
pub(super) fn typed_text(name: Ident, text: Expr) -> ExprKind {
    let to = TypeName {
        span: name.span,
        name,
        arguments: Vec::new(),
    };
    ExprKind::Cast {
        value: text.into(),
        to: to.into(),
        lenient: false,
    }
}

pub(super) fn count<'a>(start: usize, digits: &str, end: usize) -> Built<'a, u32> {
    let error = || Diagnostic::new("expected a small whole number", Span::new(start, end)).into();
    digits.parse().map_err(|_| error())
}

/// `patterns` under `kind`, unless there is only one.
pub(super) fn pattern_list(
    mut patterns: Vec<Pattern>,
    kind: fn(Vec<Pattern>) -> Pattern,
) -> Pattern {
    if patterns.len() == 1 {
        patterns.remove(0)
    } else {
        kind(patterns)
    }
}

pub(super) fn pushed<T>(mut items: Vec<T>, item: T) -> Vec<T> {
    items.push(item);
    items
}
