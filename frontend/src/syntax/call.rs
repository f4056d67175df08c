//! Calls with keywords between their arguments, rewritten as the plain calls that they stand for.
//!
//! The grammar accepts such keywords in any call, so that no function name need be a keyword.

use super::keyword::Keyword::{self, By, For, From, Placing, PositionIn, To};
use crate::ast::{Call, Expr, ExprKind, Ident, Query, RelationKind, TypeName};
use crate::diagnostic::{Diagnostic, Result, Span};

/// `name(first KEYWORD second KEYWORD third ...)`.
pub(super) fn with_keywords(
    name: Ident,
    first: Expr,
    rest: Vec<(Keyword, Expr)>,
) -> Result<ExprKind> {
    let (keywords, rest): (Vec<_>, Vec<_>) = rest.into_iter().unzip();
    let mut arguments: Vec<_> = std::iter::once(first).chain(rest).collect();
    let written = name.text.to_ascii_lowercase();
    let function = match (written.as_str(), &keywords[..]) {
        ("substring" | "substr", [From] | [From, For]) => "substring",
        ("substring" | "substr", [For]) => {
            arguments.insert(
                1,
                Expr {
                    kind: ExprKind::Number("1".into()),
                    span: name.span,
                },
            );
            "substring"
        }
        ("overlay", [Placing, From] | [Placing, From, For]) => "overlay",
        ("step", [By]) => "step",
        ("position", [PositionIn]) => {
            arguments.reverse();
            "strpos"
        }
        ("trim", [From]) => {
            arguments.reverse();
            "trim"
        }
        ("extract", [From]) => {
            unit_as_text(&mut arguments[0])?;
            "date_part"
        }
        ("floor" | "ceil" | "ceiling", [To]) => {
            arguments.reverse();
            unit_as_text(&mut arguments[0])?;
            if written == "floor" {
                "date_trunc"
            } else {
                "date_ceil"
            }
        }
        _ => return Err(misused(&name)),
    };
    Ok(plain(function, name.span, arguments))
}

/// `TRIM(BOTH [characters] FROM text)`, where `function` is the one for that side.
pub(super) fn trim(function: &str, name: Ident, text: Expr, characters: Option<Expr>) -> ExprKind {
    plain(
        function,
        name.span,
        std::iter::once(text).chain(characters).collect(),
    )
}

/// `name(value AS type)`.
pub(super) fn cast(name: Ident, value: Expr, to: TypeName) -> Result<ExprKind> {
    let lenient = name.is("try_cast") || name.is("safe_cast");
    if !lenient && !name.is("cast") {
        let error = Diagnostic::new(format!("`{}` does not take AS", name.text), name.span);
        return Err(error.with_help(
            "to convert a value, write CAST(value AS type) or TRY_CAST(value AS type)",
        ));
    }
    Ok(ExprKind::Cast {
        value: value.into(),
        to: to.into(),
        lenient,
    })
}

/// `name(SELECT ...)`: `EXISTS`, or a call such as `CURSOR` whose argument is a subquery.
pub(super) fn with_query(name: Ident, query: Query) -> ExprKind {
    if name.is("exists") {
        return ExprKind::Exists(query.into());
    }
    let argument = Expr {
        span: query.span,
        kind: ExprKind::Subquery(query.into()),
    };
    ExprKind::Call(Call::new(name, vec![argument]).into())
}

/// A call in `FROM`, without the `TABLE(...)` that may surround it.
pub(super) fn table_function(
    name: Ident,
    mut arguments: Vec<Expr>,
    ordinality: bool,
) -> RelationKind {
    let is_wrapper = name.is("table") && arguments.len() == 1;
    let call = match arguments.pop_if(|only| is_wrapper && matches!(only.kind, ExprKind::Call(_))) {
        Some(Expr {
            kind: ExprKind::Call(call),
            ..
        }) => call,
        _ => Call::new(name, arguments).into(),
    };
    RelationKind::Function { call, ordinality }
}

fn plain(function: &str, span: Span, arguments: Vec<Expr>) -> ExprKind {
    let name = Ident {
        text: function.to_owned(),
        quoted: false,
        span,
    };
    ExprKind::Call(Call::new(name, arguments).into())
}

fn unit_as_text(unit: &mut Expr) -> Result<()> {
    match &unit.kind {
        ExprKind::Name(name) => unit.kind = ExprKind::Text(name.text.clone()),
        ExprKind::Text(_) => {}
        _ => {
            return Err(Diagnostic::new(
                "expected a unit of time, such as MINUTE",
                unit.span,
            ));
        }
    }
    Ok(())
}

fn misused(name: &Ident) -> Diagnostic {
    let function = name.text.to_ascii_uppercase();
    let arguments = match function.as_str() {
        "SUBSTRING" | "SUBSTR" => "text FROM start FOR length",
        "OVERLAY" => "text PLACING text FROM start FOR length",
        "STEP" => "time BY interval",
        "POSITION" => "part IN text",
        "TRIM" => "BOTH characters FROM text",
        "EXTRACT" => "unit FROM time",
        "FLOOR" | "CEIL" | "CEILING" => "time TO unit",
        _ => {
            let message = format!("`{}` takes no keywords between its arguments", name.text);
            return Diagnostic::new(message, name.span).with_help("separate them with commas");
        }
    };
    Diagnostic::new(
        format!("these are not the keywords of {function}"),
        name.span,
    )
    .with_help(format!("write {function}({arguments})"))
}
