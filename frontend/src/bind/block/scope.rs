//! Finds a column among the tables that a block can see: its own, and then the enclosing query's.

use std::ops::Range;

use super::Block;
use super::name::dotted;
use crate::ast::Ident;
use crate::bind::names::{choose, same_ignoring_case};
use crate::bind::relation::{Column, Relation, Table};
use crate::bind::scan::Search;
use crate::bind::value::Typed;
use crate::diagnostic::{Diagnostic, Result, one_of};

/// The input's tables and then the enclosing ones are numbered from 0.
pub fn table_at<'t>(input: &'t Relation, enclosing: &'t [Table], index: usize) -> &'t Table {
    match index.checked_sub(1) {
        None => &input.table,
        Some(index) => input
            .joined
            .get(index)
            .unwrap_or_else(|| &enclosing[index - input.joined.len()]),
    }
}

impl Block<'_, '_> {
    pub(super) fn table(&self, index: usize) -> &Table {
        table_at(self.input, &self.enclosing, index)
    }

    /// Ranges of tables, each of which hides the names of those after it.
    fn levels(&self) -> [Range<usize>; 3] {
        let own = 1 + self.input.joined.len();
        [0..1, 1..own, own..own + self.enclosing.len()]
    }

    pub(super) fn table_named(&self, name: &Ident) -> Result<Option<usize>> {
        let is_named = |index: &usize| {
            self.table(*index)
                .name
                .as_ref()
                .is_some_and(|own| same_ignoring_case(own, &name.text))
        };
        for level in self.levels() {
            match level.filter(is_named).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => return Ok(Some(only)),
                _ => {
                    return Err(Diagnostic::new(
                        format!("two tables are called `{}`", name.text),
                        name.span,
                    )
                    .with_help("give each a name of its own, with AS"));
                }
            }
        }
        Ok(None)
    }

    /// The table that `parts` start with, if they do, and the rest of them.
    pub(super) fn qualified<'p, 'i>(
        &self,
        parts: &'p [&'i Ident],
    ) -> Result<Option<(usize, &'p [&'i Ident])>> {
        Ok(match parts {
            [head, rest @ ..] if !rest.is_empty() => {
                self.table_named(head)?.map(|table| (table, rest))
            }
            _ => None,
        })
    }

    pub(super) fn column(&mut self, parts: &[&Ident], search: Search) -> Result<Option<Typed>> {
        if let Some((table, rest)) = self.qualified(parts)? {
            let found = self.column_in(table, rest, search)?;
            if found.is_some() || search == Search::Everywhere {
                return Ok(found);
            }
        }
        for level in self.levels() {
            let mut found = Vec::new();
            for table in level {
                let is_merged = self
                    .table(table)
                    .merged
                    .iter()
                    .any(|name| same_ignoring_case(name, &parts[0].text));
                if !is_merged && (search == Search::Sample || found.is_empty()) {
                    found.extend(
                        self.column_in(table, parts, search)?
                            .map(|value| (table, value)),
                    );
                }
            }
            if found.len() > 1 {
                return Err(self.ambiguous(parts, found.iter().map(|found| found.0)));
            }
            if let Some((_, value)) = found.pop() {
                return Ok(Some(value));
            }
        }
        for table in self.levels().into_iter().flatten() {
            if let Some(value) = self.hidden_column(table, parts)? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    fn column_in(
        &mut self,
        index: usize,
        parts: &[&Ident],
        search: Search,
    ) -> Result<Option<Typed>> {
        let table = table_at(self.input, &self.enclosing, index);
        let mut found = match listed(&table.columns, &parts[0].text, parts[0])? {
            Some(value) => Some((self.binder.copy(value)?, 1)),
            None => None,
        };
        for fields in table.all_fields() {
            if found.is_none() {
                found = self.binder.find_field(fields, parts, search)?;
            }
        }
        let value = match found {
            Some((value, taken)) => Some(self.members(value, &parts[taken..])?),
            None if parts.len() > 1 => listed(&table.columns, &dotted(parts), parts[0])?.cloned(),
            None => None,
        };
        Ok(value.inspect(|value| self.note_read(index, value)))
    }

    fn hidden_column(&mut self, table: usize, parts: &[&Ident]) -> Result<Option<Typed>> {
        let own = self.qualified(parts)?.filter(|(named, _)| *named == table);
        for parts in own.map(|(_, rest)| rest).into_iter().chain([parts]) {
            if let Some(value) =
                listed(&self.table(table).hidden, &parts[0].text, parts[0])?.cloned()
            {
                self.note_read(table, &value);
                return self.members(value, &parts[1..]).map(Some);
            }
        }
        Ok(None)
    }

    pub(super) fn note_read(&mut self, table: usize, value: &Typed) {
        if table > self.input.joined.len() {
            self.enclosing_columns.extend(value.expr.columns());
        }
    }

    fn ambiguous(&self, parts: &[&Ident], tables: impl Iterator<Item = usize>) -> Diagnostic {
        let name = dotted(parts);
        let spellings: Vec<_> = tables
            .filter_map(|table| Some(format!("`{}.{name}`", self.table(table).name.as_ref()?)))
            .collect();
        let help = match spellings.len() {
            2.. => format!("write {}", one_of(&spellings)),
            _ => "give the tables names with AS, and put one before it".to_owned(),
        };
        Diagnostic::new(
            format!("`{name}` is in more than one table"),
            parts[0].span.to(parts[parts.len() - 1].span),
        )
        .with_help(help)
    }
}

fn listed<'c>(columns: &'c [Column], name: &str, place: &Ident) -> Result<Option<&'c Typed>> {
    choose(
        name,
        place.span,
        columns
            .iter()
            .map(|column| (column.name.as_str(), &column.value)),
    )
}
