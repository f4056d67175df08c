//! Scans: finds names in a source's schema, and reads each field once, when it is first named.
//!
//! A scan's node is only a placeholder while the script is bound, since any query above it may
//! still add a field. [`Binder::complete_scans`] fills them all in at the end.

use std::collections::HashMap;

use weir_ir::{
    CastMode, ColumnId, Expr, Field, Function, Guess, Op, Operation, OutputColumn, Path, Reading,
    Schema, SchemaColumn, SourceId, Type,
};

use super::Binder;
use super::names::{choose, same_ignoring_case};
use super::relation::{Column, Fields, Table};
use super::source::Declaration;
use super::value::Typed;
use crate::ast::Ident;
use crate::diagnostic::{Diagnostic, Result, Span, similar};

const HIDDEN: [(&str, Field); 2] = [("_file", Field::File), ("_line", Field::Line)];

/// One use of a source.
#[derive(Clone, Copy, PartialEq)]
pub struct ScanId(usize);

/// How hard to look for a name.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    Sample,
    /// The host may read its files to the end.
    Everywhere,
}

#[derive(Default)]
pub struct Inputs {
    /// By source.
    samples: Vec<Sample>,
    scans: Vec<Scan>,
    /// Where each inferred column comes from, so that its members can be fields of the same scan.
    origins: HashMap<ColumnId, (ScanId, Path)>,
}

struct Sample {
    schema: Schema,
    /// Each column's path with dots between its keys, in the schema's order.
    dotted: Vec<String>,
    /// The host's answers about paths that the sample lacked.
    searched: HashMap<Path, Option<SchemaColumn>>,
}

struct Scan {
    source: SourceId,
    fields: Vec<(ColumnId, Field)>,
    /// The columns computed directly from fields.
    derived: Vec<(ColumnId, Expr)>,
    field_columns: HashMap<Field, ColumnId>,
    derived_columns: HashMap<Expr, ColumnId>,
}

impl Binder<'_> {
    pub(super) fn open(&mut self, declaration: &Declaration<'_>) -> Result<SourceId> {
        let source = &declaration.source;
        let known = self.plan.sources.iter().position(|known| known == source);
        let id = SourceId(known.unwrap_or(self.plan.sources.len()) as u32);
        if known.is_none() {
            let schema = self
                .catalog
                .open(id, source)
                .map_err(|reason| Diagnostic::new(reason, declaration.span))?;
            let dotted = schema
                .columns
                .iter()
                .map(|column| column.path.join("."))
                .collect();
            self.inputs.samples.push(Sample {
                schema,
                dotted,
                searched: HashMap::new(),
            });
            self.plan.sources.push(source.clone());
        }
        Ok(id)
    }

    /// A scan with no fields, and its placeholder, which has the scan's id in place of a source's.
    pub(super) fn new_scan(
        &mut self,
        declaration: &Declaration<'_>,
    ) -> Result<(ScanId, Operation)> {
        let source = self.open(declaration)?;
        let id = self.inputs.scans.len();
        self.inputs.scans.push(Scan {
            source,
            fields: Vec::new(),
            derived: Vec::new(),
            field_columns: HashMap::new(),
            derived_columns: HashMap::new(),
        });
        Ok((
            ScanId(id),
            Operation::Scan {
                source: SourceId(id as u32),
                fields: Vec::new(),
            },
        ))
    }

    pub(super) fn complete_scans(&mut self) {
        let mut pending: Vec<_> = self
            .plan
            .outputs
            .iter_mut()
            .map(|output| &mut output.node)
            .collect();
        while let Some(node) = pending.pop() {
            let Operation::Scan { source, fields } = &mut node.operation else {
                pending.extend(&mut node.inputs);
                continue;
            };
            let scan = &mut self.inputs.scans[source.index()];
            (*source, *fields) = (scan.source, std::mem::take(&mut scan.fields));
            if !scan.derived.is_empty() {
                *node = node
                    .take()
                    .then(Operation::Map(std::mem::take(&mut scan.derived)));
            }
        }
    }

    fn source_of(&self, scan: ScanId) -> SourceId {
        self.inputs.scans[scan.0].source
    }

    fn sample(&self, scan: ScanId) -> &Sample {
        &self.inputs.samples[self.source_of(scan).index()]
    }

    /// Empty if the source's columns are inferred.
    fn declared(&self, scan: ScanId) -> &[(String, Type)] {
        &self.plan.sources[self.source_of(scan).index()].declared
    }

    fn field(&mut self, scan: ScanId, name: &str, field: Field) -> Expr {
        let scan = &mut self.inputs.scans[scan.0];
        let column = scan.field_columns.entry(field).or_insert_with_key(|field| {
            let column = self.plan.add_column(name, field.ty());
            scan.fields.push((column, field.clone()));
            column
        });
        self.plan.read(*column)
    }

    fn derive(&mut self, scan: ScanId, name: &str, value: Expr) -> Expr {
        if value.as_column().is_some() {
            return value;
        }
        let scan = &mut self.inputs.scans[scan.0];
        let column = scan
            .derived_columns
            .entry(value)
            .or_insert_with_key(|value| {
                let column = self.plan.add_column(name, value.ty);
                scan.derived.push((column, value.clone()));
                column
            });
        self.plan.read(*column)
    }

    /// The inferred column that is the first of `paths` to have a value.
    fn inferred(&mut self, scan: ScanId, paths: &[Path], guess: Guess, span: Span) -> Typed {
        let name = paths[0].join(".");
        let reading = guess.reading();
        let mut read = |path: &Path| {
            self.field(
                scan,
                &path.join("."),
                Field::Value {
                    path: path.clone(),
                    reading,
                },
            )
        };
        let mut value = match paths {
            [only] => read(only),
            _ => Expr::new(
                Op::Coalesce,
                paths.iter().map(read).collect::<Vec<_>>(),
                Type::Any,
            ),
        };
        if guess == Guess::Timestamp {
            value = Expr::new(Op::Call(Function::InferTimestamp), [value], Type::Any);
        }
        let value = self.derive(scan, &name, value);
        self.inputs.origins.extend(
            value
                .as_column()
                .map(|column| (column, (scan, paths[0].clone()))),
        );
        Typed::guessed(value, guess, span)
    }

    fn declared_column(&mut self, scan: ScanId, index: usize, span: Span) -> Result<Typed> {
        let (name, ty) = self.declared(scan)[index].clone();
        let sample = self.sample(scan);
        let found = choose(&name, span, sample.columns())?.cloned();
        if found.is_none() && !sample.schema.open && !sample.dotted.is_empty() {
            let error = Diagnostic::new(
                format!("column `{name}` is declared, but the input has none"),
                span,
            );
            return Err(error.with_help(suggestion(&name, &sample.dotted)));
        }
        let SchemaColumn { path, guess } = found.unwrap_or(SchemaColumn {
            path: vec![name.clone()],
            guess: Guess::Unknown,
        });
        let reading = match ty {
            Type::Any => return Ok(self.inferred(scan, &[path], guess, span)),
            Type::Varchar => Reading::Verbatim,
            Type::Decimal { .. } => Reading::Exact,
            Type::Timestamp | Type::Date => Reading::Textual,
            _ => Reading::Inferred,
        };
        let raw = self.field(scan, &name, Field::Value { path, reading });
        Ok(Typed::new(
            self.derive(scan, &name, raw.cast(ty, CastMode::Declared)),
            span,
        ))
    }

    /// The field that `parts` begin with, and how many of them it takes.
    pub(super) fn find_field(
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
        let hidden = HIDDEN.into_iter().find(|(name, _)| head.is(name));
        Ok(found.or_else(|| {
            hidden.map(|(name, field)| (Typed::new(self.field(scan, name, field), head.span), 1))
        }))
    }

    /// The scan and the path of `value`, if it is an inferred column that may be an object.
    pub(super) fn origin_of(&self, value: &Typed) -> Option<(ScanId, Path)> {
        let origin = self.inputs.origins.get(&value.expr.as_column()?)?;
        (self.sample(origin.0).schema.open && !holds_json(value.guess)).then(|| origin.clone())
    }

    /// The inferred column that `parts` name below `base`, and how many of them it takes.
    pub(super) fn find_path(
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

    fn search(&mut self, scan: ScanId, path: Path) -> Option<SchemaColumn> {
        let source = self.source_of(scan);
        let searched = &mut self.inputs.samples[source.index()].searched;
        searched
            .entry(path)
            .or_insert_with_key(|path| self.catalog.find(source, path))
            .clone()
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

    /// Adds to a table's columns the fields that `*` stands for, unless they are there already.
    pub(super) fn list_fields(&mut self, table: &mut Table, span: Span) -> Result<()> {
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
        table.columns.splice(..0, columns);
        Ok(())
    }

    /// The sampled members of `object`, if it is an inferred column.
    pub(super) fn list_members(&mut self, object: &Typed) -> Vec<Column> {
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
    pub(super) fn late_key(&mut self, scan: ScanId, name: &Ident) -> Option<String> {
        let can_have_it = self.sample(scan).schema.open && self.declared(scan).is_empty();
        can_have_it
            .then(|| self.search(scan, vec![name.text.clone()]))??
            .path
            .pop()
    }

    /// The output column for keys that the sample lacked and `columns` do not hold.
    pub(super) fn late_fields(
        &mut self,
        fields: &Fields,
        columns: &[OutputColumn],
    ) -> Option<OutputColumn> {
        let sample = self.sample(fields.scan);
        if !sample.schema.open || !self.declared(fields.scan).is_empty() {
            return None;
        }
        let sampled = sample.top_level().map(|column| &column.path[0]);
        let origins = columns
            .iter()
            .filter_map(|column| self.inputs.origins.get(&column.column));
        let selected = origins
            .filter(|(scan, path)| *scan == fields.scan && path.len() == 1)
            .map(|(_, path)| &path[0]);
        let mut seen = std::collections::HashSet::new();
        let known = sampled
            .chain(selected)
            .chain(&fields.excluded)
            .filter(|name| seen.insert(*name))
            .cloned()
            .collect();
        let column = self
            .field(fields.scan, "_rest", Field::Rest { known })
            .as_column()?;
        let mut name = "_rest".to_owned();
        while columns.iter().any(|column| column.name == name) {
            name.push('_');
        }
        Some(OutputColumn {
            name,
            column,
            spread: true,
        })
    }

    /// The event time of a source for which none was named: a declared timestamp, or the sample's.
    pub(super) fn own_time(&mut self, scan: ScanId, span: Span) -> Result<Option<Typed>> {
        let Sample { schema, dotted, .. } = self.sample(scan);
        let declared = || self.declared(scan).iter().enumerate();
        let is_usual = |name: &str| {
            schema
                .time
                .iter()
                .any(|path| same_ignoring_case(&path.join("."), name))
        };
        let is_there =
            |name: &str| schema.open || dotted.iter().any(|known| same_ignoring_case(known, name));
        let timestamps =
            declared().filter(|(_, (name, ty))| *ty == Type::Timestamp && is_there(name));
        if let Some((index, _)) = timestamps.min_by_key(|(_, (name, _))| !is_usual(name)) {
            return self.declared_column(scan, index, span).map(Some);
        }
        let guess_of = |path: &Path| {
            schema
                .columns
                .iter()
                .find(|column| column.path == *path)
                .map_or(Guess::Timestamp, |column| column.guess)
        };
        let paths: Vec<_> = schema
            .time
            .iter()
            .map(|path| (path.clone(), guess_of(path)))
            .collect();
        let mut times: Vec<_> = paths
            .into_iter()
            .map(|(path, guess)| self.inferred(scan, &[path], guess, span))
            .collect();
        if times.len() < 2 {
            return Ok(times.pop());
        }
        let times: Vec<_> = times.into_iter().map(|time| time.expr).collect();
        Ok(Some(Typed::new(
            Expr::new(Op::Coalesce, times, Type::Any),
            span,
        )))
    }

    /// The names to suggest for a misspelt field.
    pub(super) fn field_names(&self, fields: &Fields) -> Vec<String> {
        let mut names = match self.declared(fields.scan) {
            [] => self.sample(fields.scan).dotted.clone(),
            declared => declared.iter().map(|(name, _)| name.clone()).collect(),
        };
        names.retain(|name| !fields.listed || name.contains('.'));
        names
    }

    pub(super) fn paths_of(&self, scan: ScanId) -> &[String] {
        &self.sample(scan).dotted
    }
}

/// Whether a column's members are not fields of the record, but inside its value.
fn holds_json(guess: Guess) -> bool {
    matches!(guess, Guess::Text | Guess::Array)
}

/// What to tell someone whose `name` is not among `known`.
pub fn suggestion(name: &str, known: &[String]) -> String {
    const SHOWN: usize = 20;
    let mut members = known.iter().filter(|known| {
        known
            .rsplit('.')
            .next()
            .is_some_and(|last| same_ignoring_case(last, name))
    });
    let nearest = similar(name, known.iter().map(String::as_str));
    match members
        .next()
        .map(String::as_str)
        .or(nearest.first().copied())
    {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if known.is_empty() => "there are no columns here".to_owned(),
        None if known.len() > SHOWN => {
            format!("the columns are {}, ...", known[..SHOWN].join(", "))
        }
        None => format!("the columns are {}", known.join(", ")),
    }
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
    fn columns(&self) -> impl Iterator<Item = (&str, &SchemaColumn)> {
        self.dotted
            .iter()
            .map(String::as_str)
            .zip(&self.schema.columns)
    }

    fn top_level(&self) -> impl Iterator<Item = &SchemaColumn> {
        self.schema
            .columns
            .iter()
            .filter(|column| column.path.len() == 1)
    }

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
