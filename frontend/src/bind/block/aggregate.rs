//! Calls of aggregate functions.

use weir_ir::{Aggregate, AggregateCall, CastMode, Expr, Function, Guess, Literal, Op, Type};

use super::{Block, Place};
use crate::ast;
use crate::bind::unsupported;
use crate::bind::value::Typed;
use crate::bind::value::build::{appended, text};
use crate::diagnostic::{Diagnostic, Result, Span};

/// An aggregate, and what its name implies.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Plain(Aggregate),
    Median,
    CountIf,
    CountDistinct,
    AnyValue,
}

const SHORTHANDS: &[(Spelling, &str)] = &[
    (Spelling::Median, "median"),
    (Spelling::CountIf, "count_if"),
    (Spelling::CountIf, "countif"),
    (Spelling::CountDistinct, "count_distinct"),
    (Spelling::AnyValue, "any_value"),
];

fn spellings() -> impl Iterator<Item = (Spelling, &'static str)> {
    let plain = Aggregate::NAMES
        .iter()
        .flat_map(|(function, names)| names.iter().map(|name| (Spelling::Plain(*function), *name)));
    plain.chain(SHORTHANDS.iter().copied())
}

pub fn names() -> impl Iterator<Item = &'static str> {
    spellings().map(|(_, name)| name)
}

impl Spelling {
    pub fn named(name: &str) -> Option<Self> {
        spellings()
            .find(|(_, known)| *known == name)
            .map(|(spelling, _)| spelling)
    }

    fn function(self) -> Aggregate {
        match self {
            Self::Plain(function) => function,
            Self::Median => Aggregate::PercentileCont,
            Self::CountIf | Self::CountDistinct => Aggregate::Count,
            Self::AnyValue => Aggregate::FirstValue,
        }
    }
}

impl Block<'_, '_> {
    pub(super) fn aggregate_call(
        &mut self,
        spelling: Spelling,
        call: &ast::Call,
        span: Span,
    ) -> Result<Typed> {
        let outer = self.place;
        if let Some(clause) = outer.bans_aggregates {
            return Err(misplaced(clause, span));
        }
        self.place = Place {
            bans_aggregates: Some("another aggregate"),
            prefers_aliases: false,
            ..outer
        };
        let (bound, guess) = self.bind_aggregate(spelling, call)?;
        self.place = outer;
        Ok(Typed::like(self.add_aggregate(bound, span), guess, span))
    }

    /// The call over its bound arguments, and the guess for the first of those.
    pub fn bind_aggregate(
        &mut self,
        spelling: Spelling,
        call: &ast::Call,
    ) -> Result<(AggregateCall, Guess)> {
        if spelling == Spelling::Plain(Aggregate::User) {
            return Ok((self.bind_user_aggregate(call)?, Guess::Unknown));
        }
        check_order(spelling.function(), call)?;
        if let Some(base) = call.arguments.first().filter(|_| call.star) {
            let message = "`.*` here is only for COUNT of a pattern's variable";
            return Err(Diagnostic::new(message, base.span).with_help("name a column"));
        }
        // `PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY x)` is `PERCENTILE_CONT(x, 0.5)`.
        let sorted = sorted_form(spelling.function());
        let ranked = call.within_group.iter().filter(|_| sorted.is_none());
        let arguments = self.exprs(ranked.map(|key| &key.expr).chain(&call.arguments))?;
        let filters = self.exprs(&call.filter)?;
        let value = arguments.first().map(|value| value.expr.clone());
        let (mut bound, guess) = self.type_aggregate(spelling, call, arguments, filters)?;
        if let Some((sorted, value)) = sorted.zip(value) {
            self.sort_list(&mut bound, sorted, call, &value)?;
        }
        Ok((bound, guess))
    }

    /// Makes `bound` the aggregate `sorted` if `call` has an order. `value` is its first argument.
    fn sort_list(
        &mut self,
        bound: &mut AggregateCall,
        sorted: Aggregate,
        call: &ast::Call,
        value: &Expr,
    ) -> Result<()> {
        let mut parts = Vec::new();
        for written in call.order_by.iter().chain(&call.within_group) {
            let key = self.expr(&written.expr)?;
            if bound.distinct && key.expr != *value {
                let message = "with DISTINCT, values can be ordered only by themselves";
                return Err(Diagnostic::new(message, key.span));
            }
            let flag = |flag| Expr::literal(Literal::Boolean(flag));
            let args = [
                key.orderable().expr,
                flag(written.descending),
                flag(written.nulls_first),
            ];
            parts.push(Expr::new(Op::Call(Function::SortKey), args, Type::Varchar));
        }
        if parts.is_empty() {
            return Ok(());
        }
        let mut item = bound.args[0].clone();
        if sorted == Aggregate::SortedList {
            let json = Expr::new(Op::Call(Function::JsonQuote), [item], Type::Json);
            item = json.cast(Type::Varchar, CastMode::Strict);
        }
        parts.extend([text(" "), item]);
        (bound.function, bound.args[0]) = (sorted, appended(parts));
        Ok(())
    }

    fn type_aggregate(
        &mut self,
        spelling: Spelling,
        call: &ast::Call,
        mut arguments: Vec<Typed>,
        mut filters: Vec<Typed>,
    ) -> Result<(AggregateCall, Guess)> {
        let (function, span) = (spelling.function(), call.name.span);
        check_count(spelling, call, arguments.len())?;
        match spelling {
            Spelling::Median => arguments.push(Typed::literal(Literal::double(0.5), span)),
            Spelling::CountIf => filters.append(&mut arguments),
            _ if function == Aggregate::StringAgg && arguments.len() == 1 => {
                arguments.push(Typed::text(",", span))
            }
            // The number of rows where a condition holds, and their share.
            Spelling::Plain(Aggregate::Sum | Aggregate::Avg)
                if arguments[0].expr.ty == Type::Boolean =>
            {
                let condition = arguments.remove(0);
                arguments.push(
                    self.binder
                        .cast(condition, Type::BigInt, CastMode::Strict)?,
                );
            }
            _ => {}
        }
        if let Some(value) = arguments
            .first()
            .filter(|_| call.ignore_nulls || spelling == Spelling::AnyValue)
        {
            let is_null = Expr::new(Op::IsNull, [self.binder.copy(value)?.expr], Type::Boolean);
            filters.push(Typed::new(
                Expr::new(Op::Not, [is_null], Type::Boolean),
                span,
            ));
        }
        if function.takes_setting() {
            check_setting(function, &arguments[1])?;
        }
        let guess = arguments
            .first()
            .map_or(Guess::Unknown, |first| first.guess);
        let mut args = Vec::new();
        for (index, (argument, parameter)) in
            arguments.into_iter().zip(function.parameters()).enumerate()
        {
            let argument = if compares(function, index) {
                argument.orderable()
            } else {
                argument
            };
            args.push(self.binder.argument(argument, *parameter)?);
        }
        let filters: Vec<_> = filters
            .into_iter()
            .map(|filter| self.binder.condition(filter))
            .collect::<Result<_>>()?;
        let filter = (!filters.is_empty()).then(|| Expr::all(filters));
        let distinct = call.distinct || spelling == Spelling::CountDistinct;
        Ok((
            AggregateCall {
                distinct,
                filter,
                ..AggregateCall::of(function, args)
            },
            guess,
        ))
    }
}

/// Whether `function` puts the values of its argument at `index` in order.
fn compares(function: Aggregate, index: usize) -> bool {
    use Aggregate::{ArgMax, ArgMin, Max, Min, PercentileDisc};
    matches!(
        (function, index),
        (Min | Max | PercentileDisc, 0) | (ArgMin | ArgMax, 1)
    )
}

fn sorted_form(function: Aggregate) -> Option<Aggregate> {
    let forms = [Aggregate::SortedStringAgg, Aggregate::SortedList];
    forms.into_iter().find(|form| form.unsorted() == function)
}

fn is_percentile(function: Aggregate) -> bool {
    function.takes_setting() && function != Aggregate::StringAgg
}

fn misplaced(clause: &str, span: Span) -> Diagnostic {
    let error = Diagnostic::new(format!("an aggregate cannot be used in {clause}"), span);
    match clause {
        "WHERE" => error.with_help("to filter groups, write HAVING"),
        _ => error.with_help("compute it in a subquery first"),
    }
}

fn check_order(function: Aggregate, call: &ast::Call) -> Result<()> {
    let key = match (call.within_group.as_slice(), call.order_by.first()) {
        _ if sorted_form(function).is_some() => return Ok(()),
        ([key], _) if is_percentile(function) && !key.descending => return Ok(()),
        ([key, ..], _) => key,
        ([], Some(key))
            if function.depends_on_order() || is_percentile(function) && key.descending =>
        {
            key
        }
        ([], _) => return Ok(()),
    };
    let error = unsupported(
        &format!("this order in {}", call.name.text.to_uppercase()),
        key.expr.span,
    );
    Err(match function {
        Aggregate::FirstValue | Aggregate::LastValue => {
            error.with_help("write ARG_MIN(value, key) or ARG_MAX(value, key)")
        }
        _ => error,
    })
}

fn check_count(spelling: Spelling, call: &ast::Call, given: usize) -> Result<()> {
    let counts_rows = spelling == Spelling::Plain(Aggregate::Count) && !call.distinct;
    let wanted = match spelling {
        _ if counts_rows => 0..=1,
        Spelling::Plain(Aggregate::StringAgg) => 1..=2,
        Spelling::Plain(function) => function.parameters().len()..=function.parameters().len(),
        _ => 1..=1,
    };
    if wanted.contains(&given) {
        return Ok(());
    }
    let arguments = match spelling.function() {
        Aggregate::StringAgg => "a value and a separator",
        Aggregate::ArgMin | Aggregate::ArgMax => "a value and a key",
        _ if *wanted.end() == 2 => "a value and a fraction, such as 0.99",
        _ => "one argument",
    };
    Err(Diagnostic::new(
        format!("{} takes {arguments}", call.name.text.to_uppercase()),
        call.name.span,
    ))
}

fn check_setting(function: Aggregate, setting: &Typed) -> Result<()> {
    if !setting.expr.is_constant() {
        return Err(Diagnostic::new(
            "this argument must be the same for every row",
            setting.span,
        ));
    }
    let is_null = setting.expr.ty == Type::Null;
    if is_percentile(function)
        && (is_null
            || setting
                .as_number()
                .is_some_and(|fraction| !(0.0..=1.0).contains(&fraction)))
    {
        let error = Diagnostic::new("a percentile is a fraction from 0 to 1", setting.span);
        return Err(error.with_help("for the 99th, write 0.99"));
    }
    Ok(())
}
