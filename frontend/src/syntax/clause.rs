//! Assembles a query from its clauses.
//!
//! The grammar reads clauses as a plain list. That keeps it small, lets the dialects disagree on
//! their order, and lets a clause in the wrong place be refused by name.

use crate::ast::*;
use crate::diagnostic::{Diagnostic, Result, Span};

pub(super) enum Clause {
    MatchPattern(Box<MatchPattern>),
    EventTimeBy(Expr),
    Where(Box<Condition>),
    When(Expr),
    WindowBy(Expr),
    GraceBy(Expr),
    GroupBy(GroupBy),
    Having(Box<Condition>),
    Window(Vec<(Ident, Spanned<WindowSpec>)>),
    Qualify(Expr),
    OrderBy(OrderBy),
    /// `LIMIT ALL` has no count.
    Limit(Option<Expr>),
    Offset(Expr),
    Emit(Emit),
    EmitEmptyWindows,
}

impl Clause {
    /// The clause's name, and its rank: no clause may follow one of a higher rank.
    fn name_and_rank(&self) -> (&'static str, u8) {
        match self {
            Self::MatchPattern(_) => ("MATCH_PATTERN", 0),
            Self::EventTimeBy(_) => ("EVENTTIME BY", 0),
            Self::Where(_) => ("WHERE", 0),
            Self::When(_) => ("WHEN", 0),
            Self::WindowBy(_) => ("WINDOW BY", 0),
            Self::GraceBy(_) => ("GRACE BY", 0),
            Self::GroupBy(_) => ("GROUP BY", 1),
            Self::Having(_) => ("HAVING", 2),
            Self::Window(_) => ("WINDOW", 2),
            Self::Qualify(_) => ("QUALIFY", 2),
            Self::OrderBy(_) => ("ORDER BY", 3),
            Self::Limit(_) => ("LIMIT", 4),
            Self::Offset(_) => ("OFFSET", 4),
            Self::Emit(_) => ("EMIT", 5),
            Self::EmitEmptyWindows => ("EMIT EMPTY WINDOWS", 5),
        }
    }

    /// LiveQL puts `HAVING` last, and `EMIT` is at home on either side of `ORDER BY`.
    fn floats(&self) -> bool {
        matches!(
            self,
            Self::Having(_) | Self::Emit(_) | Self::EmitEmptyWindows
        )
    }
}

/// One operand of a set operation, with the clauses written after it.
pub(super) fn term(
    mut body: QueryBody,
    clauses: Vec<Spanned<Clause>>,
    span: Span,
) -> Result<Query> {
    check_order(&clauses)?;
    let mut tail = Box::<QueryTail>::default();
    for Spanned { node: clause, span } in clauses {
        match (clause, &mut body) {
            (Clause::OrderBy(node), _) => tail.order_by = Some(Spanned { node, span }),
            (Clause::Limit(count), _) => tail.limit = count,
            (Clause::Offset(count), _) => tail.offset = Some(count),
            (Clause::Emit(node), _) => tail.emit = Some(Spanned { node, span }),
            (Clause::EmitEmptyWindows, _) => tail.empty_windows = Some(span),
            (clause, QueryBody::Select(select)) => add_to_select(select, clause, span),
            (clause, _) => {
                let message = format!("{} needs a SELECT of its own", clause.name_and_rank().0);
                return Err(
                    Diagnostic::new(message, span).with_help("write SELECT * FROM (...) before it")
                );
            }
        }
    }
    Ok(Query {
        with: Vec::new(),
        body,
        tail,
        span,
    })
}

fn add_to_select(select: &mut Select, clause: Clause, span: Span) {
    match clause {
        Clause::MatchPattern(node) => select.match_pattern = Some(Spanned { node: *node, span }),
        Clause::EventTimeBy(time) => select.event_time = Some(time),
        Clause::Where(condition) => select.filter = Some(*condition),
        Clause::When(condition) => select.when = Some(condition),
        Clause::WindowBy(window) => select.window_by = Some(window),
        Clause::GraceBy(duration) => select.grace = Some(duration),
        Clause::GroupBy(node) => select.group_by = Some(Spanned { node, span }),
        Clause::Having(condition) => select.having = Some(*condition),
        Clause::Window(windows) => select.windows = windows,
        Clause::Qualify(condition) => select.qualify = Some(condition),
        Clause::OrderBy(_)
        | Clause::Limit(_)
        | Clause::Offset(_)
        | Clause::Emit(_)
        | Clause::EmitEmptyWindows => {
            unreachable!("these belong to the query's tail")
        }
    }
}

fn check_order(clauses: &[Spanned<Clause>]) -> Result<()> {
    for (index, clause) in clauses.iter().enumerate() {
        let (name, rank) = clause.node.name_and_rank();
        for earlier in &clauses[..index] {
            let (earlier_name, earlier_rank) = earlier.node.name_and_rank();
            if earlier_name == name {
                return Err(Diagnostic::new(
                    format!("{name} appears twice"),
                    clause.span,
                ));
            }
            let either_floats = clause.node.floats() || earlier.node.floats();
            if earlier_rank > rank && !(either_floats && rank >= 2) {
                let error = Diagnostic::new(
                    format!("{name} must come before {earlier_name}"),
                    clause.span,
                );
                return Err(match (name, earlier_name) {
                    ("WHERE", "GROUP BY") => error.with_help("to filter the groups, write HAVING"),
                    _ => error,
                });
            }
        }
    }
    Ok(())
}

/// Joins terms by their set operators. The last term's tail belongs to the whole.
pub(super) fn query(
    with: Vec<View>,
    first: Query,
    mut rest: Vec<(SetOperator, Query)>,
    span: Span,
) -> Result<Query> {
    let Some((_, last)) = rest.last_mut() else {
        return Ok(Query {
            with,
            span,
            ..first
        });
    };
    let tail = std::mem::take(&mut last.tail);
    let mut terms = std::iter::once(&first).chain(rest.iter().map(|(_, term)| term));
    if let Some(term) = terms.find(|term| *term.tail != QueryTail::default()) {
        let message = "ORDER BY, LIMIT and EMIT come after the last query of a set operation";
        return Err(Diagnostic::new(message, term.span)
            .with_help("to apply them to this query alone, put it in parentheses"));
    }
    Ok(Query {
        with,
        body: QueryBody::Set {
            first: first.into(),
            rest,
        },
        tail,
        span,
    })
}
