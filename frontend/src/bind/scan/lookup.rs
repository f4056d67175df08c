//! Finds a written name among a source's declared, sampled, hidden and late columns.

use weir_ir::{Field, Guess, Path, SchemaColumn};

use super::{Sample, ScanId};
use crate::ast::Ident;
use crate::bind::Binder;
use crate::bind::names::{choose, same_ignoring_case};
use crate::bind::relation::Fields;
use crate::bind::value::Typed;
use crate::diagnostic::{Result, Span};

const HIDDEN: [(&str, Field); 2] = [("_file", Field::File), ("_line", Field::Line)];

/// How hard to look for a name.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    Sample,
    /// The host may read its files to the end.
    Everywhere,
}

impl Binder<'_> {
    /// The field that `parts` begin with, and how many of them it takes.
    pub(in crate::bind) fn find_field(
        &mut self,
        fields: &Fields,
        parts: &[&Ident],
        search: Search,
    ) -> Result<Option<(Typed, usize)>> {
        let (scan, head) = (fields.scan, parts[0]);
        let declared = self.declared(scan);
        let sampled = || self.sample(scan).top_level().map(|column| &column.path[0]);
        // A listed field is the table's to find, under whatever name it has by now.
        let is_head = |name: &String| same_ignoring_case(name, &head.text);
        if fields.excluded.iter().any(is_head)
            || fields.listed
                && declared
                    .iter()
                    .map(|column| &column.0)
                    .chain(sampled())
                    .any(is_head)
        {
            return Ok(None);
        }
        let names = declared
            .iter()
            .enumerate()
            .map(|(index, (name, _))| (name.as_str(), index));
        let found = match choose(&head.text, head.span, names)? {
            Some(index) => Some((self.declared_column(scan, index, head.span)?, 1)),
            None if declared.is_empty() => self.find_path(scan, &[], parts, search)?,
            None => None,
        };
        if found.is_none() && head.is("_level") {
            return Ok(Some((self.level(scan, head.span), 1)));
        }
        if found.is_none()
            && let Some(field) = self.find_message_field(scan, head)
        {
            return Ok(Some((field, 1)));
        }
        let hidden = HIDDEN.into_iter().find(|(name, _)| head.is(name));
        Ok(found.or_else(|| {
            hidden.map(|(name, field)| (Typed::new(self.field(scan, name, field), head.span), 1))
        }))
    }

    /// The scan and the path of `value`, if it is an inferred column that may be an object.
    pub(in crate::bind) fn origin_of(&self, value: &Typed) -> Option<(ScanId, Path)> {
        let origin = self.inputs.origins.get(&value.expr.as_column()?)?;
        (self.sample(origin.0).schema.open && !holds_json(value.guess)).then(|| origin.clone())
    }

    /// The inferred column that `parts` name below `base`, and how many of them it takes.
    pub(in crate::bind) fn find_path(
        &mut self,
        scan: ScanId,
        base: &[String],
        parts: &[&Ident],
        search: Search,
    ) -> Result<Option<(Typed, usize)>> {
        for taken in (1..=parts.len()).rev() {
            let parts_left = taken < parts.len();
            let name = PathName::new(base, &parts[..taken]);
            let sample = self.sample(scan);
            let found = sample.matches(&name)?;
            // The rest of the name can only reach into text that holds JSON.
            if found.first().is_some_and(|column| {
                !parts_left || holds_json(column.guess) || !sample.schema.open
            }) {
                return Ok(Some((self.read_path(scan, &name, found), taken)));
            }
        }
        if search == Search::Sample || !self.sample(scan).schema.open {
            return Ok(None);
        }
        let name = PathName::new(base, parts);
        let found = name
            .spellings()
            .into_iter()
            .find_map(|path| self.search(scan, path));
        Ok(found.map(|column| (self.read_path(scan, &name, vec![column]), parts.len())))
    }

    pub(super) fn search(&mut self, scan: ScanId, path: Path) -> Option<SchemaColumn> {
        let source = self.source_of(scan);
        let envelope = self.inputs.scans[scan.0].envelope.as_ref();
        let (length, path) = (
            path.len(),
            envelope.map_or(path.clone(), |envelope| envelope.path_after(&path)),
        );
        let searched = &mut self.inputs.samples[source.index()].searched;
        let found = searched
            .entry(path)
            .or_insert_with_key(|path| self.catalog.find(source, path));
        let mut found = found.clone()?;
        found.path.drain(..found.path.len().saturating_sub(length));
        Some(found)
    }

    /// Reads the columns `found` for `name`, and the spellings of it that a later record might use.
    fn read_path(&mut self, scan: ScanId, name: &PathName, found: Vec<SchemaColumn>) -> Typed {
        let guess = found
            .iter()
            .map(|column| column.guess)
            .find(|guess| *guess != Guess::Unknown);
        let mut paths: Vec<_> = found.into_iter().map(|column| column.path).collect();
        if self.sample(scan).schema.open && name.joins {
            let dotted = paths[0].join(".");
            let nested = dotted.split('.').map(str::to_owned).collect();
            for path in [nested, vec![dotted]] {
                if !paths.contains(&path) {
                    paths.push(path);
                }
            }
        }
        paths.sort_by_key(|path| std::cmp::Reverse(path.len()));
        self.inferred(scan, &paths, guess.unwrap_or(Guess::Unknown), name.span)
    }

    /// The names to suggest for a misspelt field.
    pub(in crate::bind) fn field_names(&self, fields: &Fields) -> Vec<String> {
        let mut names = match self.declared(fields.scan) {
            [] => self.sample(fields.scan).dotted.clone(),
            declared => declared.iter().map(|(name, _)| name.clone()).collect(),
        };
        names.retain(|name| !fields.listed || name.contains('.'));
        names
    }

    pub(in crate::bind) fn paths_of(&self, scan: ScanId) -> &[String] {
        &self.sample(scan).dotted
    }
}

/// Whether a column's members are not fields of the record, but inside its value.
fn holds_json(guess: Guess) -> bool {
    matches!(guess, Guess::Text | Guess::Array)
}

/// A dotted name, as a path.
struct PathName {
    keys: Path,
    /// Whether neighbouring keys may be one key with a dot in it. Quotes say where keys end.
    joins: bool,
    span: Span,
}

impl PathName {
    fn new(base: &[String], parts: &[&Ident]) -> Self {
        let keys: Path = base
            .iter()
            .chain(parts.iter().map(|part| &part.text))
            .cloned()
            .collect();
        let joins = keys.len() > 1 && parts.iter().all(|part| !part.quoted);
        Self {
            keys,
            joins,
            span: parts[0].span.to(parts[parts.len() - 1].span),
        }
    }

    fn spellings(&self) -> Vec<Path> {
        std::iter::once(self.keys.clone())
            .chain(self.joins.then(|| vec![self.keys.join(".")]))
            .collect()
    }
}

impl Sample {
    /// The columns that `name` can mean: several, if the records nest it in different ways.
    fn matches(&self, name: &PathName) -> Result<Vec<SchemaColumn>> {
        let candidates = || {
            self.columns()
                .filter(|(_, column)| name.joins || column.path.len() == name.keys.len())
        };
        let spelling = choose(
            &name.keys.join("."),
            name.span,
            candidates().map(|(dotted, _)| (dotted, dotted)),
        )?;
        Ok(candidates()
            .filter(|(dotted, _)| Some(*dotted) == spelling)
            .map(|(_, column)| column.clone())
            .collect())
    }
}
