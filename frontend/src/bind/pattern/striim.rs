//! Striim's `MATCH_PATTERN`, whose select list is its measures.

use weir_ir::{Action, Comparison, Expr, Literal, Pattern, RowPattern};

use super::recognize::add_new;
use super::shape::{self, Opening};
use super::terms::Terms;
use super::variables::{Variables, defined_twice};
use crate::ast::{self, ExprKind, Ident, JoinKind, MatchPattern, RelationKind, Select, Spanned};
use crate::bind::block::Block;
use crate::bind::names::{self, same_ignoring_case};
use crate::bind::relation::{Column, Relation};
use crate::bind::value::Typed;
use crate::bind::value::build::{compared, integer};
use crate::bind::{Binder, unsupported};
use crate::diagnostic::{Diagnostic, Result, Span};

/// What `DEFINE` says.
#[derive(Default)]
struct Definitions<'s> {
    /// What each name stands for in the pattern.
    meanings: Vec<(&'s Ident, Pattern)>,
    variables: Variables,
    /// For each variable: the index of its stream, and its condition.
    events: Vec<(usize, Option<&'s ast::Expr>)>,
    timers: Vec<i64>,
}

impl Definitions<'_> {
    fn meaning(&self, name: &Ident) -> Result<Pattern> {
        let found = self
            .meanings
            .iter()
            .find(|known| same_ignoring_case(&known.0.text, &name.text));
        let known = self.meanings.iter().map(|known| known.0.text.as_str());
        (found.map(|found| found.1.clone()))
            .ok_or_else(|| names::unknown("pattern variable", &name.text, name.span, known))
    }

    fn timer(&self, written: &ast::Expr) -> Result<usize> {
        match &written.kind {
            ExprKind::Name(name)
                if let Pattern::Act(Action::StartTimer(timer)) = self.meaning(name)? =>
            {
                Ok(timer)
            }
            _ => Err(Diagnostic::new(
                "this must be the name of a timer",
                written.span,
            )),
        }
    }
}

impl Binder<'_> {
    /// The whole of a `SELECT` that has a pattern, from its `FROM` to its columns.
    pub(in crate::bind) fn match_pattern(
        &mut self,
        select: &Select,
        clause: &Spanned<MatchPattern>,
    ) -> Result<Box<Relation>> {
        refuse_other_clauses(select)?;
        let streams = streams_of(select, clause.span)?;
        let (mut input, origin) = self.merge_streams(&streams, clause.span)?;
        let mut definitions = self.read_definitions(&clause.node.definitions, &streams)?;
        if !definitions.timers.is_empty() {
            input.time(clause.span)?;
        }
        let (pattern, within) = lower(&clause.node.pattern, &mut definitions)?;
        let Definitions {
            variables,
            events,
            timers,
            ..
        } = definitions;
        let partition =
            Block::new(self, &mut input).keys(&clause.node.partition_by, "PARTITION BY")?;
        let operation = RowPattern {
            within,
            timers,
            ..self.new_pattern(&mut input, pattern, &variables, partition)
        };
        let mut terms = Terms::new(variables, operation);
        for (variable, (stream, condition)) in events.into_iter().enumerate() {
            if let Some(condition) = condition {
                self.define_variable(&mut input, &mut terms, variable, condition)?;
            }
            if let Some(origin) = origin.clone() {
                let condition = &mut terms.operation.get_mut().conditions[variable];
                *condition = Expr::all(vec![
                    compared(origin, Comparison::Equal, integer(stream as i64)),
                    condition.clone(),
                ]);
            }
        }
        terms.owns_rowtime = true;
        let mut block = self.block(&mut input, &terms);
        let late_fields = block.expand_items(&select.items)?;
        let columns = block.columns()?;
        let filter = select
            .filter
            .as_ref()
            .map(|filter| block.scalar(&filter.expr, "WHERE"))
            .transpose()?;
        self.find_matches(&mut input, terms);
        input.filter(Vec::from_iter(
            filter.map(|filter| self.condition(filter)).transpose()?,
        ));
        self.project(columns, late_fields, &mut input);
        Ok(input)
    }

    /// The rows of all the streams with the columns of all and, if there are several, whose each is.
    fn merge_streams(
        &mut self,
        streams: &[&ast::Relation],
        span: Span,
    ) -> Result<(Box<Relation>, Option<Expr>)> {
        let (mut inputs, mut columns) = (Vec::new(), Vec::new());
        for stream in streams {
            let input = inputs.push_mut(self.relation(stream)?);
            self.assign_windows(input)?;
            self.end_changes(input, "MATCH_PATTERN", span)?;
            if streams.len() > 1 {
                input.time(stream.span)?;
                input.table.columns = self.all_columns(input, span)?;
                add_new(&mut columns, input.table.columns.clone());
            }
        }
        if streams.len() == 1 {
            return Ok((inputs.remove(0), None));
        }
        for (index, input) in (0..).zip(&mut inputs) {
            let own = std::mem::take(&mut input.table.columns);
            let aligned = columns.iter().map(|Column { name, .. }| {
                let found = own.iter().find(|own| same_ignoring_case(&own.name, name));
                found
                    .cloned()
                    .unwrap_or_else(|| Column::new(name, Typed::literal(Literal::Null, span)))
            });
            input.table.columns = aligned
                .chain([Column::new("stream", Typed::new(integer(index), span))])
                .collect();
        }
        let mut merged = self.union(inputs, span)?;
        let origin = merged.table.columns.pop().map(|column| column.value.expr);
        Ok((merged, origin))
    }

    fn read_definitions<'s>(
        &mut self,
        written: &'s [(Ident, ast::Expr)],
        streams: &[&ast::Relation],
    ) -> Result<Definitions<'s>> {
        let mut known = Definitions::default();
        // Timers come first, since the others name them.
        let mut written = Vec::from_iter(written);
        written.sort_by_key(
            |(_, value)| !matches!(&value.kind, ExprKind::Call(call) if call.name.is("timer")),
        );
        for (name, value) in written {
            if known.meaning(name).is_ok() {
                return Err(defined_twice(name));
            }
            let (head, argument) = match &value.kind {
                ExprKind::Name(head) => (head, None),
                ExprKind::Call(call) if call.arguments.len() < 2 => {
                    (&call.name, call.arguments.first())
                }
                _ => return Err(no_such_event(value.span)),
            };
            let meaning = match (
                streams.iter().position(|stream| is_called(stream, head)),
                argument,
            ) {
                (Some(stream), _) => {
                    known.events.push((stream, argument));
                    Pattern::Variable(known.variables.mention(name))
                }
                (_, Some(length)) if head.is("timer") => {
                    known.timers.push(self.duration(length)?);
                    Pattern::Act(Action::StartTimer(known.timers.len() - 1))
                }
                (_, Some(timer)) if head.is("signal") => Pattern::Signal(known.timer(timer)?),
                (_, Some(timer)) if head.is("stop") => {
                    Pattern::Act(Action::StopTimer(known.timer(timer)?))
                }
                _ => return Err(no_such_event(head.span)),
            };
            known.meanings.push((name, meaning));
        }
        Ok(known)
    }
}

/// The pattern, and how long a match may take.
fn lower(
    written: &Spanned<ast::Pattern>,
    definitions: &mut Definitions<'_>,
) -> Result<(Pattern, Option<i64>)> {
    let mut pattern = shape::lower(written, &mut |name| definitions.meaning(name))?;
    let is_timing = |part: &&Pattern| {
        matches!(
            part,
            Pattern::Signal(_) | Pattern::Act(Action::StartTimer(_) | Action::StopTimer(_))
        )
    };
    let uses = pattern.walk().filter(is_timing).count();
    match (Opening::of(&pattern), &mut pattern) {
        (
            Opening {
                signal: true,
                row: true,
                ..
            },
            _,
        ) => {
            let error = unsupported(
                "a pattern that begins with either an event or a signal",
                written.span,
            );
            Err(error.with_help("begin with the event from which the timer is to run"))
        }
        // Silence is counted from some event, which may be any.
        (Opening { signal: true, .. }, _) => {
            let any = Pattern::Variable(definitions.variables.names.len());
            definitions.variables.names.push(String::new());
            Ok((Pattern::Sequence(vec![any, pattern]), None))
        }
        // A timer that only bounds the whole match costs less as a `WITHIN`.
        (_, Pattern::Sequence(parts))
            if uses == 1
                && let Pattern::Act(Action::StartTimer(timer)) = parts[0] =>
        {
            parts.remove(0);
            Ok((
                pattern,
                Some(std::mem::take(&mut definitions.timers)[timer]),
            ))
        }
        _ => Ok((pattern, None)),
    }
}

fn streams_of(select: &Select, span: Span) -> Result<Vec<&ast::Relation>> {
    let from = (select.from.as_ref())
        .ok_or_else(|| Diagnostic::new("MATCH_PATTERN needs a stream in FROM", span))?;
    if let Some(join) = from
        .joins
        .iter()
        .find(|join| join.kind.node != JoinKind::Comma)
    {
        return Err(unsupported("a join before MATCH_PATTERN", join.kind.span)
            .with_help("put it in a view"));
    }
    Ok(std::iter::once(&from.first)
        .chain(from.joins.iter().map(|join| &join.relation))
        .collect())
}

fn is_called(stream: &ast::Relation, name: &Ident) -> bool {
    let own = match &stream.kind {
        RelationKind::Name(own) => Some(own),
        _ => None,
    };
    let alias = stream.alias.as_ref().map(|alias| &alias.name);
    own.into_iter()
        .chain(alias)
        .any(|own| same_ignoring_case(&own.text, &name.text))
}

fn no_such_event(span: Span) -> Diagnostic {
    Diagnostic::new(
        "this is neither a stream of FROM nor a use of a timer",
        span,
    )
    .with_help("write stream(condition), timer(INTERVAL 1 MINUTE), signal(timer) or stop(timer)")
}

fn refuse_other_clauses(select: &Select) -> Result<()> {
    let hold = select
        .filter
        .as_ref()
        .and_then(|filter| filter.hold.as_ref());
    let clauses = [
        ("DISTINCT", select.distinct.as_ref().map(|it| it.span)),
        ("ISTREAM", select.istream),
        ("EVENTTIME BY", select.event_time.as_ref().map(|it| it.span)),
        ("FOR", hold.map(|it| it.span)),
        ("WHEN", select.when.as_ref().map(|it| it.span)),
        ("WINDOW BY", select.window_by.as_ref().map(|it| it.span)),
        ("GROUP BY", select.group_by.as_ref().map(|it| it.span)),
        ("HAVING", select.having.as_ref().map(|it| it.expr.span)),
        ("QUALIFY", select.qualify.as_ref().map(|it| it.span)),
    ];
    let first = clauses
        .into_iter()
        .find_map(|(what, span)| Some((what, span?)));
    first.map_or(Ok(()), |(what, span)| {
        Err(unsupported(&format!("{what} with MATCH_PATTERN"), span)
            .with_help("put the pattern in a subquery"))
    })
}
