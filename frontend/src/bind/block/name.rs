//! What a name in an expression refers to.
//!
//! A sampled column wins over `ROWTIME` and over an alias, and those over a key that the sample
//! lacked: looking for one of those is slow, and on a pipe always succeeds.

use super::Block;
use crate::ast::{self, ExprKind, Ident};
use crate::bind::names::{choose, same_ignoring_case, suggestion};
use crate::bind::scan::Search;
use crate::bind::value::Typed;
use crate::diagnostic::{Diagnostic, Result, Span};

impl Block<'_, '_> {
    /// A name, or any expression followed by `.key`.
    pub(super) fn name(&mut self, expr: &ast::Expr) -> Result<Typed> {
        let mut parts = Vec::new();
        let mut base = expr;
        while let ExprKind::Field(inner, key) = &base.kind {
            parts.push(key);
            base = inner;
        }
        if let ExprKind::Name(head) = &base.kind {
            parts.push(head);
            parts.reverse();
            return self.resolve(&parts, expr.span);
        }
        parts.reverse();
        let base = self.expr(base)?;
        self.members(base, &parts)
    }

    fn resolve(&mut self, parts: &[&Ident], span: Span) -> Result<Typed> {
        match self.referent(parts, span)? {
            Referent::Value(value) => {
                if self.place.bans_aggregates.is_none() {
                    self.grouping.note_mention(&value, span);
                }
                Ok(*value)
            }
            Referent::Alias(index) => {
                let value = self.item(index)?;
                self.members(value, &parts[1..])
            }
        }
    }

    fn referent(&mut self, parts: &[&Ident], span: Span) -> Result<Referent> {
        let known = self.known(parts, span)?;
        let hides = |value: &Typed| {
            self.place.prefers_aliases && parts.len() == 1 && !self.grouping.has_key(&value.expr)
        };
        if known.as_ref().is_none_or(hides)
            && let Some(index) = self.alias(parts[0])?
        {
            return Ok(Referent::Alias(index));
        }
        let value = match (known, parts) {
            (Some(value), _) => Some(value),
            (None, [name]) if !name.quoted && is_niladic(name) => {
                Some(self.binder.call_named(name, Vec::new(), span)?)
            }
            (None, _) => {
                self.column(self.unqualified(parts).unwrap_or(parts), Search::Everywhere)?
            }
        };
        value
            .map(|value| Referent::Value(value.into()))
            .ok_or_else(|| self.unknown_column(parts, span))
    }

    /// A column or a pseudo-column that can be found without a search.
    fn known(&mut self, parts: &[&Ident], span: Span) -> Result<Option<Typed>> {
        let unqualified = self.unqualified(parts);
        if let [name] = parts
            && let Some(bound) = self.window_bound(name)
        {
            return Ok(Some(bound));
        }
        for parts in unqualified.into_iter().chain([parts]) {
            if let Some(column) = self.column(parts, Search::Sample)? {
                return Ok(Some(column));
            }
        }
        match unqualified.unwrap_or(parts) {
            [name]
                if name.is("rowtime")
                    && (self.input.clock.is_some() || self.alias(name)?.is_none()) =>
            {
                self.binder.read_time(self.input, span).map(Some)
            }
            [name]
                if (name.is("window_start") || name.is("window_end"))
                    && self.alias(name)?.is_none() =>
            {
                let error = Diagnostic::new(
                    format!("{} is a column of a windowed GROUP BY", name.text),
                    span,
                );
                Err(error.with_help(
                    "add a window, as in GROUP BY TUMBLE(1, m); to filter on it, use HAVING",
                ))
            }
            _ => Ok(None),
        }
    }

    /// `parts` without the relation's name, if they start with it.
    fn unqualified<'p, 'i>(&self, parts: &'p [&'i Ident]) -> Option<&'p [&'i Ident]> {
        let (head, rest) = parts.split_first()?;
        (self.is_table(head) && !rest.is_empty()).then_some(rest)
    }

    pub(super) fn is_table(&self, name: &Ident) -> bool {
        self.input
            .table
            .name
            .as_ref()
            .is_some_and(|table| same_ignoring_case(table, &name.text))
    }

    pub fn sampled_column(&mut self, name: &Ident) -> Result<Option<Typed>> {
        self.column(&[name], Search::Sample)
    }

    fn column(&mut self, parts: &[&Ident], search: Search) -> Result<Option<Typed>> {
        let table = &self.input.table;
        let listed = |name: &str| {
            choose(
                name,
                parts[0].span,
                table
                    .columns
                    .iter()
                    .map(|column| (column.name.as_str(), &column.value)),
            )
        };
        let found = match (listed(&parts[0].text)?, &table.fields) {
            (Some(value), _) => Some((self.binder.copy(value)?, 1)),
            (None, Some(fields)) => self.binder.find_field(fields, parts, search)?,
            (None, None) => None,
        };
        match found {
            Some((value, taken)) => self.members(value, &parts[taken..]).map(Some),
            None if parts.len() > 1 => Ok(listed(&dotted(parts))?.cloned()),
            None => Ok(None),
        }
    }

    /// `value.a.b`: a field of the same scan if `value` is one, or else a member of its JSON.
    fn members(&mut self, mut value: Typed, mut keys: &[&Ident]) -> Result<Typed> {
        if let Some((scan, path)) = self.binder.origin_of(&value).filter(|_| !keys.is_empty()) {
            let Some((field, taken)) =
                self.binder
                    .find_path(scan, &path, keys, Search::Everywhere)?
            else {
                let name = format!("{}.{}", path.join("."), dotted(keys));
                return Err(unknown_column(
                    &name,
                    keys[0].span.to(keys[keys.len() - 1].span),
                    self.binder.paths_of(scan),
                ));
            };
            (value, keys) = (field, &keys[taken..]);
        }
        keys.iter().try_fold(value, |value, key| {
            self.binder.member(value, Typed::text(&key.text, key.span))
        })
    }

    fn unknown_column(&self, parts: &[&Ident], span: Span) -> Diagnostic {
        let table = &self.input.table;
        let mut known: Vec<_> = table
            .columns
            .iter()
            .map(|column| column.name.clone())
            .collect();
        known.extend(
            table
                .fields
                .iter()
                .flat_map(|fields| self.binder.field_names(fields)),
        );
        let error = unknown_column(
            &dotted(self.unqualified(parts).unwrap_or(parts)),
            span,
            &known,
        );
        match parts {
            [name] if name.quoted && !error.help.iter().any(|help| help.ends_with('?')) => error
                .with_help(format!(
                    "double quotes make a name; for text, write '{}'",
                    name.text
                )),
            _ => error,
        }
    }
}

enum Referent {
    Value(Box<Typed>),
    /// The select item at this index.
    Alias(usize),
}

fn dotted(parts: &[&Ident]) -> String {
    parts
        .iter()
        .map(|part| part.text.as_str())
        .collect::<Vec<_>>()
        .join(".")
}

fn unknown_column(name: &str, span: Span, known: &[String]) -> Diagnostic {
    Diagnostic::new(format!("unknown column `{name}`"), span).with_help(suggestion(name, known))
}

/// The functions that are called without parentheses.
fn is_niladic(name: &Ident) -> bool {
    const NAMES: &[&str] = &[
        "current_timestamp",
        "current_date",
        "current_time",
        "current_row_timestamp",
        "localtimestamp",
        "localtime",
    ];
    NAMES.iter().any(|function| name.is(function))
}
