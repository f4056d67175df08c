//! Comparisons, and how each side is read for the other's sake.

use weir_ir::{Comparison, Expr, Guess, Literal, Op, Type};

use super::Typed;
use super::build::reversed;
use super::convert::{in_words, is_loose};
use super::number::is_json_number;
use crate::bind::Binder;
use crate::diagnostic::{Diagnostic, Result, Span};

/// The values of `_level`, from the least severe.
const LEVELS: [&str; 6] = ["trace", "debug", "info", "warn", "error", "fatal"];

/// How one side of a comparison is read.
#[derive(Clone, Copy, PartialEq)]
enum View {
    AsItIs,
    /// An inferred value, with text that spells a number read as one.
    Numeric,
    As(Type),
}

impl Binder<'_> {
    pub(in crate::bind) fn compare(
        &self,
        comparison: Comparison,
        left: Typed,
        right: Typed,
        span: Span,
    ) -> Result<Typed> {
        let orders = !matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        if orders && let Some(rank) = self.rank_beside(&left, &right)? {
            return Ok(levels_where(left, comparison, rank, span));
        }
        if orders && let Some(rank) = self.rank_beside(&right, &left)? {
            return Ok(levels_where(right, reversed(comparison), rank, span));
        }
        let right = self.spelt_beside(&left, right)?;
        let left = self.spelt_beside(&right, left)?;
        let (left_view, right_view) = views(&left, &right, orders, span)?;
        let (left_ty, right_ty) = (left.ty(), right.ty());
        let sides = [
            self.view(left, left_view, right_ty)?,
            self.view(right, right_view, left_ty)?,
        ];
        Ok(Typed::boolean(Op::Compare(comparison), sides, span))
    }

    /// `value IN (list)`. Items that need the value read in different ways get a test each.
    pub(in crate::bind) fn in_list(&mut self, value: Typed, list: Vec<Typed>) -> Result<Typed> {
        let mut tests: Vec<(View, Vec<Expr>)> = Vec::new();
        for item in list {
            let item = self.spelt_beside(&value, item)?;
            let (value_view, item_view) = views(&value, &item, false, item.span)?;
            let item = self.view(item, item_view, value.ty())?;
            match tests.iter_mut().find(|(view, _)| *view == value_view) {
                Some((_, args)) => args.push(item),
                None => {
                    let copy = if tests.is_empty() {
                        value.clone()
                    } else {
                        self.copy(&value)?
                    };
                    tests.push((
                        value_view,
                        vec![self.view(copy, value_view, item.ty)?, item],
                    ));
                }
            }
        }
        let mut tests: Vec<_> = tests
            .into_iter()
            .map(|(_, args)| Expr::new(Op::In, args, Type::Boolean))
            .collect();
        Ok(match tests.len() {
            1 => Typed::new(tests.remove(0), value.span),
            _ => Typed::boolean(Op::Or, tests, value.span),
        })
    }

    /// `operands` are the value and its two bounds.
    pub(in crate::bind) fn between(&mut self, mut operands: Vec<Typed>) -> Result<Typed> {
        let (high, low, value) = (operands.remove(2), operands.remove(1), operands.remove(0));
        let (span, again) = (value.span.to(high.span), self.copy(&value)?);
        let above = self.compare(Comparison::GreaterOrEqual, value, low, span)?;
        let below = self.compare(Comparison::LessOrEqual, again, high, span)?;
        Ok(Typed::boolean(Op::And, [above.expr, below.expr], span))
    }

    /// `IS DISTINCT FROM`: where `<>` gives NULL, whether only one side is NULL.
    pub(super) fn distinct_from(&mut self, left: Typed, right: Typed, span: Span) -> Result<Typed> {
        let differ = self.compare(Comparison::NotEqual, left, right, span)?;
        let is_null = |side| Expr::new(Op::IsNull, [side], Type::Boolean);
        let nulls: Vec<_> = self
            .copy(&differ)?
            .expr
            .args
            .into_iter()
            .map(is_null)
            .collect();
        let one_is_null = Expr::new(Op::Compare(Comparison::NotEqual), nulls, Type::Boolean);
        Ok(Typed::boolean(
            Op::Coalesce,
            [differ.expr, one_is_null],
            span,
        ))
    }

    /// `IS NULL`, `IS TRUE` and `IS FALSE`.
    pub(in crate::bind) fn is(&self, value: Typed, truth: Option<bool>) -> Result<Typed> {
        let span = value.span;
        let test = match truth {
            None => return Ok(Typed::boolean(Op::IsNull, [value.expr], span)),
            Some(true) => self.condition(value)?,
            Some(false) => Expr::new(Op::Not, [self.condition(value)?], Type::Boolean),
        };
        Ok(Typed::boolean(
            Op::Coalesce,
            [test, Expr::literal(Literal::Boolean(false))],
            span,
        ))
    }

    /// If `column` is a source's `_level` and `literal` is text, the place of that in [`LEVELS`].
    fn rank_beside(&self, column: &Typed, literal: &Typed) -> Result<Option<usize>> {
        let column = column
            .expr
            .as_column()
            .map(|it| &self.plan.columns[it.index()]);
        let is_level = column.is_some_and(|it| it.name == "_level" && it.ty == Type::Varchar);
        let Some(text) = literal.as_text().filter(|_| is_level) else {
            return Ok(None);
        };
        let rank = LEVELS.iter().position(|it| it.eq_ignore_ascii_case(text));
        rank.map(Some).ok_or_else(|| {
            Diagnostic::new(format!("`_level` is never '{text}'"), literal.span)
                .with_help(format!("it is one of {}", LEVELS.join(", ")))
        })
    }

    /// `other`, in lower case if it is a level that is compared with `_level`.
    fn spelt_beside(&self, column: &Typed, other: Typed) -> Result<Typed> {
        let (rank, span) = (self.rank_beside(column, &other)?, other.span);
        Ok(rank.map_or(other, |rank| Typed::text(LEVELS[rank], span)))
    }

    fn view(&self, side: Typed, view: View, other: Type) -> Result<Expr> {
        match view {
            View::AsItIs => Ok(side.beside(other).expr),
            View::Numeric => Ok(side.orderable().expr),
            View::As(Type::Number)
                if let Some(number) = side
                    .as_text()
                    .and_then(|text| Typed::spelt_number(text, side.span)) =>
            {
                Ok(number.beside(other).expr)
            }
            View::As(ty) => self.coerce(side, ty),
        }
    }
}

/// Compares `level` by severity, and not by the alphabet, with the level that has this rank.
fn levels_where(level: Typed, comparison: Comparison, rank: usize, span: Span) -> Typed {
    let levels = LEVELS.iter().enumerate();
    let levels = levels.filter(|(other, _)| comparison.holds(other.cmp(&rank)));
    let mut names: Vec<_> = levels.map(|(_, name)| *name).collect();
    // A list needs an item, and no level is empty.
    names.extend(names.is_empty().then_some(""));
    let names = names.into_iter().map(|name| Typed::text(name, span).expr);
    Typed::boolean(
        Op::In,
        Vec::from_iter([level.expr].into_iter().chain(names)),
        span,
    )
}

/// How to read each side. `orders` is false where only equality matters.
fn views(left: &Typed, right: &Typed, orders: bool, span: Span) -> Result<(View, View)> {
    let swapped = || leading_views(right, left, orders).map(|(right, left)| (left, right));
    let (a, b) = (left.ty(), right.ty());
    let comparable = a.admits(b) || b.admits(a) || a.is_numeric() && b.is_numeric();
    let views = leading_views(left, right, orders)
        .or_else(swapped)
        .or(comparable.then_some((View::AsItIs, View::AsItIs)));
    views.ok_or_else(|| {
        let error = Diagnostic::new(
            format!("cannot compare {} with {}", in_words(a), in_words(b)),
            span,
        );
        error.with_help("CAST one side to the other's type")
    })
}

/// The views of both sides, if `leader` decides how `other` is read.
fn leading_views(leader: &Typed, other: &Typed, orders: bool) -> Option<(View, View)> {
    let as_times = (View::As(Type::Timestamp), View::As(Type::Timestamp));
    let (ty, literal) = (leader.ty(), other.as_text());
    Some(match (ty, other.ty()) {
        (Type::Null, _) | (_, Type::Null) => return None,
        (Type::Any, _) if literal.is_some() && leader.guess == Guess::Timestamp => as_times,
        // A literal that a number could not be may still equal a late `E42`.
        (Type::Any, _)
            if leader.guess == Guess::Number
                && literal.is_some_and(|text| orders || is_json_number(text)) =>
        {
            (View::Numeric, View::As(Type::Number))
        }
        (Type::Json, Type::Varchar) => (View::As(Type::Varchar), View::AsItIs),
        (Type::Boolean, Type::Any) => return None,
        _ if is_loose(ty) => return None,
        (Type::Date, Type::Timestamp) => as_times,
        (Type::Date, loose) if is_loose(loose) => as_times,
        (_, loose) if is_loose(loose) => (
            View::AsItIs,
            View::As(if ty.is_numeric() { Type::Number } else { ty }),
        ),
        _ => return None,
    })
}
