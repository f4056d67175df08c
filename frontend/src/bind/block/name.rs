//! What a name in an expression refers to.
//!
//! A sampled column wins over `ROWTIME` and over an alias, and those over a key that the sample
//! lacked: looking for one of those is slow, and on a pipe always succeeds.

use super::Block;
use crate::ast::{self, ExprKind, Ident};
use crate::bind::clock::no_time;
use crate::bind::names::suggestion;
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
            (None, [name]) if let Some(value) = self.binder.definitions.argument(name) => {
                Some(value)
            }
            (None, [name]) if !name.quoted && is_niladic(name) => {
                Some(self.binder.call_named(name, Vec::new(), span)?)
            }
            (None, _) if self.searches => self.column(parts, Search::Everywhere)?,
            (None, _) => None,
        };
        value
            .map(|value| Referent::Value(value.into()))
            .ok_or_else(|| self.unknown_column(parts, span))
    }

    /// A column or a pseudo-column that can be found without a search.
    fn known(&mut self, parts: &[&Ident], span: Span) -> Result<Option<Typed>> {
        if let [name] = parts
            && let Some(bound) = self.window_bound(name)?
        {
            return Ok(Some(bound));
        }
        if let Some(column) = self.column(parts, Search::Sample)? {
            return Ok(Some(column));
        }
        let qualified = self.qualified(parts)?;
        match qualified.map_or(parts, |(_, rest)| rest) {
            [name]
                if name.is("rowtime")
                    && (self.input.clock.is_some() || self.alias(name)?.is_none()) =>
            {
                self.rowtime(qualified.map(|(table, _)| table), span)
                    .map(Some)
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

    /// In a join, a table's `ROWTIME` is that of its own row.
    fn rowtime(&mut self, table: Option<usize>, span: Span) -> Result<Typed> {
        let Some(table) = table.filter(|table| *table > 0) else {
            return self.binder.read_time(self.input, span);
        };
        let time = self.table(table).time.ok_or_else(|| no_time(span))?;
        let time = Typed::new(self.binder.plan.read(time), span);
        self.input
            .clock
            .iter_mut()
            .for_each(|clock| clock.read = true);
        self.note_read(table, &time);
        Ok(time)
    }

    pub fn sampled_column(&mut self, name: &Ident) -> Result<Option<Typed>> {
        self.column(&[name], Search::Sample)
    }

    /// `value.a.b`: a field of the same scan if `value` is one, or else a member of its JSON.
    pub(super) fn members(&mut self, mut value: Typed, mut keys: &[&Ident]) -> Result<Typed> {
        if let Some((scan, path)) = self.binder.origin_of(&value).filter(|_| !keys.is_empty()) {
            let search = if self.searches {
                Search::Everywhere
            } else {
                Search::Sample
            };
            let Some((field, taken)) = self.binder.find_path(scan, &path, keys, search)? else {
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
        let qualified = self.qualified(parts).unwrap_or_default();
        let mut known = Vec::new();
        for table in qualified.map_or(0..1 + self.input.joined.len(), |(table, _)| {
            table..table + 1
        }) {
            let table = self.table(table);
            known.extend(table.columns.iter().map(|column| column.name.clone()));
            known.extend(
                table
                    .fields
                    .iter()
                    .flat_map(|fields| self.binder.field_names(fields)),
            );
        }
        let error = unknown_column(
            &dotted(qualified.map_or(parts, |(_, rest)| rest)),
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

pub fn dotted(parts: &[&Ident]) -> String {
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
