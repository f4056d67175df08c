//! What `*` stands for: the sampled columns, and the keys that come later.

use std::collections::HashSet;

use weir_ir::{ColumnId, Field, SchemaColumn};

use super::ScanId;
use crate::ast::Ident;
use crate::bind::Binder;
use crate::bind::names::same_ignoring_case;
use crate::bind::relation::{Column, Fields, Relation, Table};
use crate::bind::value::Typed;
use crate::diagnostic::{Result, Span};

impl Binder<'_> {
    /// Adds to a table's columns the fields that `*` stands for, unless they are there already.
    pub(in crate::bind) fn list_fields(&mut self, table: &mut Table, span: Span) -> Result<()> {
        let Some(fields) = table.fields.as_mut().filter(|fields| !fields.listed) else {
            return Ok(());
        };
        fields.listed = true;
        let scan = fields.scan;
        let mut columns = Vec::new();
        for index in 0..self.declared(scan).len() {
            let value = self.declared_column(scan, index, span)?;
            columns.push(Column {
                name: self.declared(scan)[index].0.clone(),
                value,
            });
        }
        if columns.is_empty() {
            let sampled: Vec<_> = self.sample(scan).top_level().cloned().collect();
            columns.extend(
                sampled
                    .into_iter()
                    .map(|column| self.listed(scan, column, span)),
            );
        }
        columns.retain(|column| !fields.excluded.contains(&column.name));
        table.columns.splice(..0, columns);
        Ok(())
    }

    /// The columns that a bare `*` stands for.
    pub(in crate::bind) fn all_columns(
        &mut self,
        relation: &mut Relation,
        span: Span,
    ) -> Result<Vec<Column>> {
        let mut columns = Vec::new();
        for table in [&mut relation.table]
            .into_iter()
            .chain(&mut relation.joined)
        {
            self.list_fields(table, span)?;
            let is_merged = |column: &Column| {
                table
                    .merged
                    .iter()
                    .any(|name| same_ignoring_case(name, &column.name))
            };
            columns.extend(
                table
                    .columns
                    .iter()
                    .filter(|column| !is_merged(column))
                    .cloned(),
            );
        }
        Ok(columns)
    }

    /// The sampled members of `object`, if it is an inferred column.
    pub(in crate::bind) fn list_members(&mut self, object: &Typed) -> Vec<Column> {
        let Some((scan, base)) = self.origin_of(object) else {
            return Vec::new();
        };
        let is_member = |column: &&SchemaColumn| {
            column
                .path
                .split_last()
                .is_some_and(|(_, parent)| parent == base)
        };
        let members: Vec<_> = self
            .sample(scan)
            .schema
            .columns
            .iter()
            .filter(is_member)
            .cloned()
            .collect();
        members
            .into_iter()
            .map(|member| self.listed(scan, member, object.span))
            .collect()
    }

    fn listed(
        &mut self,
        scan: ScanId,
        SchemaColumn { path, guess }: SchemaColumn,
        span: Span,
    ) -> Column {
        let name = path.last().cloned().unwrap_or_default();
        Column {
            name,
            value: self.inferred(scan, &[path], guess, span),
        }
    }

    /// The spelling of a top-level key that the sample lacked, if the source has it.
    pub(in crate::bind) fn late_key(&mut self, scan: ScanId, name: &Ident) -> Option<String> {
        let can_have_it = self.sample(scan).schema.open && self.declared(scan).is_empty();
        can_have_it
            .then(|| self.search(scan, vec![name.text.clone()]))??
            .path
            .pop()
    }

    /// For each of a table's scans, the column for keys that its sample lacked and `columns` do not hold.
    pub(in crate::bind) fn late_fields(
        &mut self,
        table: &Table,
        columns: &[ColumnId],
    ) -> Vec<ColumnId> {
        let scans = table.all_fields();
        scans
            .filter_map(|fields| self.rest_of(fields, columns))
            .collect()
    }

    fn rest_of(&mut self, fields: &Fields, columns: &[ColumnId]) -> Option<ColumnId> {
        let sample = self.sample(fields.scan);
        let is_wrapped = self.inputs.scans[fields.scan.0].envelope.is_some();
        if !sample.schema.open || is_wrapped || !self.declared(fields.scan).is_empty() {
            return None;
        }
        let sampled = sample.top_level().map(|column| &column.path[0]);
        let origins = columns
            .iter()
            .filter_map(|column| self.inputs.origins.get(column));
        let selected = origins
            .filter(|(scan, path)| *scan == fields.scan && path.len() == 1)
            .map(|(_, path)| &path[0]);
        let mut seen = HashSet::new();
        let known = sampled
            .chain(selected)
            .chain(&fields.excluded)
            .filter(|name| seen.insert(*name))
            .cloned()
            .collect();
        self.field(fields.scan, "_rest", Field::Rest { known })
            .as_column()
    }
}
