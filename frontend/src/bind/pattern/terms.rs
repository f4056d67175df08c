//! What the expressions of a pattern can say of a match: `a.price`, `PREV(x)`, `SUM(b.qty)`.
//!
//! Each such term becomes columns that the operator defines. Its argument is an ordinary
//! expression over one input row, so it is bound as that and then moved to the row that is meant.

use std::cell::{Cell, RefCell};

use weir_ir::{
    Aggregate, AggregateCall, Anchor, Arithmetic, ColumnId, Expr, Fact, Guess, Literal, Op,
    RowPattern, Type,
};

use super::variables::{Variables, split_path};
use crate::ast::{self, ExprKind, UnaryOp};
use crate::bind::block::{Block, Dialect, Spelling};
use crate::bind::value::Typed;
use crate::bind::value::build::{is_null, not};
use crate::bind::{Binder, unsupported};
use crate::diagnostic::{Diagnostic, Result, Span};

/// How many rows away `PREV`, `NEXT`, `FIRST` and `LAST` can look.
const MAX_OFFSET: u64 = 10_000;

pub struct Terms {
    pub variables: Variables,
    /// Takes the facts and aggregates as they are needed.
    pub operation: RefCell<RowPattern>,
    /// The variable whose condition is being bound.
    pub defining: Option<usize>,
    /// A bare `ROWTIME` is the match's, and not its last row's.
    pub owns_rowtime: bool,
    is_final: Cell<bool>,
}

/// The way from the latest row of a match to another.
#[derive(Clone, Copy)]
struct Route {
    from_end: bool,
    skip: u32,
    shift: i64,
}

impl Route {
    const LAST: Self = Self {
        from_end: true,
        skip: 0,
        shift: 0,
    };
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    First,
    Last,
    Prev,
    Next,
}

impl Step {
    fn of(expr: &ast::Expr) -> Option<(Self, &ast::Call)> {
        let ExprKind::Call(call) = &expr.kind else {
            return None;
        };
        let steps = [
            ("first", Self::First),
            ("last", Self::Last),
            ("prev", Self::Prev),
            ("next", Self::Next),
        ];
        Some((steps.into_iter().find(|step| call.name.is(step.0))?.1, call))
    }
}

impl Dialect for Terms {
    fn bind(&self, block: &mut Block<'_, '_>, expr: &ast::Expr) -> Result<Option<Typed>> {
        let span = expr.span;
        let value = match &expr.kind {
            _ if Step::of(expr).is_some() => self.navigate(block, expr, Route::LAST, true),
            ExprKind::Name(name) if self.owns_rowtime && name.is("rowtime") => {
                self.end(block, span)
            }
            ExprKind::Name(_) | ExprKind::Field(..) => return self.path(block, expr),
            ExprKind::Unary(op @ (UnaryOp::Running | UnaryOp::Final), operand) => {
                self.as_of(block, *op, operand, span)
            }
            ExprKind::Call(call) if call.over.is_none() => return self.call(block, call, span),
            _ => return Ok(None),
        };
        value.map(Some)
    }
}

impl Terms {
    pub fn new(variables: Variables, operation: RowPattern) -> Self {
        Self {
            variables,
            operation: operation.into(),
            defining: None,
            owns_rowtime: false,
            is_final: false.into(),
        }
    }

    fn path(&self, block: &mut Block<'_, '_>, path: &ast::Expr) -> Result<Option<Typed>> {
        // Striim's `PREV(2).price`.
        let looks_back = |head| {
            Step::of(head).filter(|(step, call)| {
                *step == Step::Prev
                    && call
                        .arguments
                        .iter()
                        .all(|it| matches!(it.kind, ExprKind::Number(_)))
            })
        };
        if let Some(((_, call), column)) = split_path(path, &looks_back) {
            let shift = -i64::from(offset(block.binder, &call.arguments, 1)?);
            return self
                .at(
                    block,
                    &column,
                    Route {
                        shift,
                        ..Route::LAST
                    },
                )
                .map(Some);
        }
        let mut head = path;
        while let ExprKind::Field(base, _) = &head.kind {
            head = base;
        }
        let is_column = matches!(head.kind, ExprKind::Name(_));
        is_column
            .then(|| self.at(block, path, Route::LAST))
            .transpose()
    }

    fn call(
        &self,
        block: &mut Block<'_, '_>,
        call: &ast::Call,
        span: Span,
    ) -> Result<Option<Typed>> {
        let name = call.name.text.to_lowercase();
        let value = match name.as_str() {
            "classifier" | "match_number" | "match_rowtime" if !call.arguments.is_empty() => {
                return Err(unsupported(
                    &format!("an argument to {}", name.to_uppercase()),
                    span,
                ));
            }
            "classifier" => self.fact(block.binder, &name, Fact::Classifier, Type::Varchar),
            "match_number" => self.fact(block.binder, &name, Fact::MatchNumber, Type::BigInt),
            "match_rowtime" => return self.end(block, span).map(Some),
            _ => {
                return block
                    .binder
                    .spelling(call)
                    .map(|it| self.aggregate(block, it, call, span))
                    .transpose();
            }
        };
        Ok(Some(Typed::new(value, span)))
    }

    fn end(&self, block: &mut Block<'_, '_>, span: Span) -> Result<Typed> {
        self.refuse_in_condition("the time of the match", span)?;
        block.input.time(span)?;
        Ok(Typed::new(
            block.binder.plan.read(self.operation.borrow().end),
            span,
        ))
    }

    fn as_of(
        &self,
        block: &mut Block<'_, '_>,
        op: UnaryOp,
        operand: &ast::Expr,
        span: Span,
    ) -> Result<Typed> {
        if op == UnaryOp::Final {
            self.refuse_in_condition("FINAL", span)?;
        }
        let outer = self.is_final.replace(op == UnaryOp::Final);
        let value = block.expr(operand);
        self.is_final.set(outer);
        value
    }

    fn refuse_in_condition(&self, what: &str, span: Span) -> Result<()> {
        let error = Diagnostic::new(
            format!("{what} is not known while a row is being matched"),
            span,
        );
        self.defining.map_or(Ok(()), |_| {
            Err(error.with_help("test it afterwards, in WHERE"))
        })
    }

    /// `PREV` or `NEXT` if `may_shift`, around `FIRST` or `LAST`, around a value. Each is optional.
    fn navigate(
        &self,
        block: &mut Block<'_, '_>,
        expr: &ast::Expr,
        route: Route,
        may_shift: bool,
    ) -> Result<Typed> {
        let Some((step, call)) = Step::of(expr) else {
            return self.at(block, expr, route);
        };
        let is_plain =
            !call.distinct && !call.ignore_nulls && call.filter.is_none() && call.over.is_none();
        let Some((value, rest)) = call
            .arguments
            .split_first()
            .filter(|_| is_plain && call.order_by.is_empty())
        else {
            let name = call.name.text.to_uppercase();
            let message =
                format!("in a pattern, {name} takes a value and perhaps a number of rows");
            return Err(Diagnostic::new(message, expr.span));
        };
        match step {
            Step::First | Step::Last => {
                let skip = offset(block.binder, rest, 0)?;
                self.at(
                    block,
                    value,
                    Route {
                        from_end: step == Step::Last,
                        skip,
                        ..route
                    },
                )
            }
            _ if !may_shift => self.at(block, expr, route),
            _ => {
                let rows = i64::from(offset(block.binder, rest, 1)?);
                let shift = if step == Step::Prev { -rows } else { rows };
                self.navigate(block, value, Route { shift, ..route }, false)
            }
        }
    }

    /// The value of `written` in the row that `route` leads to, among those of its variable.
    fn at(&self, block: &mut Block<'_, '_>, written: &ast::Expr, route: Route) -> Result<Typed> {
        let (variables, value) = self.over_one_row(block, |block| {
            block.scalar(written, "a pattern's PREV, NEXT, FIRST or LAST")
        })?;
        let Route {
            from_end,
            skip,
            shift,
        } = route;
        let has_latest = variables.len() == self.variables.names.len()
            || self.defining.is_some_and(|own| variables.contains(&own));
        let anchor = (!(has_latest && from_end && skip == 0)).then_some(Anchor {
            variables,
            from_end,
            skip,
        });
        if anchor.is_none() && shift == 0 && self.defining.is_some() {
            return Ok(value);
        }
        let mut moved = |column: ColumnId| {
            let weir_ir::Column { name, ty } = block.binder.plan.columns[column.index()].clone();
            self.fact(
                block.binder,
                &name,
                Fact::Cell {
                    column,
                    anchor: anchor.clone(),
                    shift,
                },
                ty,
            )
        };
        let mut expr = value.expr;
        expr.rewrite(&mut |part| {
            if let Some(column) = part.as_column() {
                *part = moved(column);
            }
        });
        // With no such row it is NULL, whatever it would make of NULLs.
        if expr.as_column().is_none() {
            let time = self.operation.borrow().time;
            let (exists, ty) = (not(is_null(moved(time))), expr.ty);
            expr = Expr::new(Op::Case, [exists, expr, Expr::literal(Literal::Null)], ty);
        }
        Ok(Typed::guessed(expr, value.guess, value.span))
    }

    /// Has `bind` bind expressions over an input row, and says which variables' rows they are of.
    fn over_one_row<T>(
        &self,
        block: &mut Block<'_, '_>,
        bind: impl FnOnce(&mut Block<'_, '_>) -> Result<T>,
    ) -> Result<(Vec<usize>, T)> {
        let argument = Argument {
            variables: &self.variables,
            named: None.into(),
        };
        let mut inner = Block::new(block.binder, block.input);
        inner.dialect = Some(&argument);
        let bound = bind(&mut inner)?;
        Ok((
            argument
                .named
                .take()
                .unwrap_or_else(|| self.variables.all()),
            bound,
        ))
    }

    fn aggregate(
        &self,
        block: &mut Block<'_, '_>,
        spelling: Spelling,
        call: &ast::Call,
        span: Span,
    ) -> Result<Typed> {
        let (variables, (bound, guess)) = match self.rows_counted(block, call)? {
            Some(variables) => (
                variables,
                (AggregateCall::of(Aggregate::Count, []), Guess::Number),
            ),
            None => self.over_one_row(block, |block| block.bind_aggregate(spelling, call))?,
        };
        let mut total = |function| {
            self.total(
                block.binder,
                AggregateCall {
                    function,
                    ..bound.clone()
                },
                &variables,
            )
        };
        let value = match (bound.function, bound.distinct) {
            (function, _) if self.defining.is_none() => total(function),
            (
                function @ (Aggregate::Count | Aggregate::Sum | Aggregate::Min | Aggregate::Max),
                false,
            ) => total(function),
            (Aggregate::Avg, false) => {
                let operands = [total(Aggregate::Sum), total(Aggregate::Count)];
                Expr::new(Op::Arithmetic(Arithmetic::Divide), operands, Type::Double)
            }
            (_, distinct) => {
                let what = if distinct {
                    "DISTINCT".into()
                } else {
                    call.name.text.to_uppercase()
                };
                return Err(unsupported(&format!("{what} in DEFINE"), span)
                    .with_help("a condition can use COUNT, SUM, AVG, MIN and MAX"));
            }
        };
        Ok(Typed::like(value, guess, span))
    }

    /// The variables of `COUNT(a.*)`, or of `COUNT(a)` if there is no such column.
    fn rows_counted(
        &self,
        block: &mut Block<'_, '_>,
        call: &ast::Call,
    ) -> Result<Option<Vec<usize>>> {
        let is_count = call.name.is("count") && !call.distinct && call.filter.is_none();
        match call.arguments.as_slice() {
            [
                ast::Expr {
                    kind: ExprKind::Name(name),
                    ..
                },
            ] if is_count && call.star => self.variables.members(name).map(Some),
            [
                ast::Expr {
                    kind: ExprKind::Name(name),
                    ..
                },
            ] if is_count && block.sampled_column(name)?.is_none() => Ok(self.variables.find(name)),
            _ => Ok(None),
        }
    }

    /// `call` over the rows that `variables` have matched.
    fn total(&self, binder: &mut Binder<'_>, mut call: AggregateCall, variables: &[usize]) -> Expr {
        let mut operation = self.operation.borrow_mut();
        let among = binder.plan.add_column("among", Type::Boolean);
        operation
            .facts
            .push((among, Fact::Among(variables.to_vec())));
        let filters = std::iter::once(binder.plan.read(among)).chain(call.filter.take());
        call.filter = Some(Expr::all(filters.collect()));
        let column = binder.plan.add_column(call.name(), call.ty());
        operation.aggregates.push((column, call));
        operation
            .finals
            .extend(self.is_final.get().then_some(column));
        binder.plan.read(column)
    }

    fn fact(&self, binder: &mut Binder<'_>, name: &str, fact: Fact, ty: Type) -> Expr {
        let (mut operation, is_final) = (self.operation.borrow_mut(), self.is_final.get());
        let is_same = |known: &&(ColumnId, Fact)| {
            known.1 == fact && operation.finals.contains(&known.0) == is_final
        };
        let known = operation.facts.iter().find(is_same).map(|known| known.0);
        let column = known.unwrap_or_else(|| {
            let column = binder.plan.add_column(name, ty);
            operation.facts.push((column, fact));
            operation.finals.extend(is_final.then_some(column));
            column
        });
        binder.plan.read(column)
    }
}

fn offset(binder: &mut Binder<'_>, written: &[ast::Expr], default: u32) -> Result<u32> {
    match written {
        [] => Ok(default),
        [rows] => match binder.row_count(rows)? {
            rows @ ..=MAX_OFFSET => Ok(rows as u32),
            _ => Err(Diagnostic::new(
                format!("a pattern can look at most {MAX_OFFSET} rows away"),
                rows.span,
            )),
        },
        [_, extra, ..] => Err(Diagnostic::new(
            "nothing can follow the number of rows",
            extra.span,
        )),
    }
}

/// Binds a term's argument, taking the variable off its columns.
struct Argument<'v> {
    variables: &'v Variables,
    named: RefCell<Option<Vec<usize>>>,
}

impl Dialect for Argument<'_> {
    fn bind(&self, block: &mut Block<'_, '_>, expr: &ast::Expr) -> Result<Option<Typed>> {
        if let ExprKind::Call(call) = &expr.kind
            && (Step::of(expr).is_some()
                || block.binder.spelling(call).is_some()
                || ["classifier", "match_number"]
                    .iter()
                    .any(|name| call.name.is(name)))
        {
            let what = format!(
                "{} inside an aggregate, PREV, NEXT, FIRST or LAST",
                call.name.text.to_uppercase()
            );
            return Err(unsupported(&what, expr.span));
        }
        let Some((variables, column)) = self.variables.split(expr) else {
            return Ok(None);
        };
        if *self
            .named
            .borrow_mut()
            .get_or_insert_with(|| variables.clone())
            != variables
        {
            return Err(Diagnostic::new(
                "the columns in one call must be those of one pattern variable",
                expr.span,
            )
            .with_help("write a call for each, or join the variables with SUBSET"));
        }
        Block::new(block.binder, block.input)
            .scalar(&column, "a pattern")
            .map(Some)
    }
}
