//! Scans: reads each field of a source once, when it is first named.
//!
//! A scan's node is only a placeholder while the script is bound, since any query above it may
//! still add a field. [`Binder::complete_scans`] fills them all in at the end.

mod envelope;
mod lookup;
mod message;
mod wildcard;

use std::collections::HashMap;

use weir_ir::{
    CastMode, ColumnId, Expr, Field, Function, Guess, Literal, MessageField, Op, Operation, Path,
    Reading, Schema, SchemaColumn, SourceId, Type,
};

pub use lookup::Search;

use super::names::{choose, same_ignoring_case, suggestion};
use super::source::{Declaration, missing};
use super::value::Typed;
use super::value::build::{ensure, is_null, not};
use super::{Binder, Topic};
use crate::diagnostic::{Diagnostic, Result, Span};

/// One use of a source.
#[derive(Clone, Copy, PartialEq)]
pub struct ScanId(usize);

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
    /// The declared columns that are `NOT NULL`.
    required: Vec<String>,
    /// For a keyed table: whether the record removes its key.
    deletes: Option<Expr>,
    envelope: Option<envelope::Envelope>,
    tombstones: Option<message::Tombstones>,
    fields: Vec<(ColumnId, Field)>,
    /// The columns computed directly from fields.
    derived: Vec<(ColumnId, Expr)>,
    field_columns: HashMap<Field, ColumnId>,
    derived_columns: HashMap<Expr, ColumnId>,
}

impl Binder<'_> {
    pub(super) fn open(&mut self, declaration: &Declaration) -> Result<SourceId> {
        let source = &declaration.source;
        let known = self.plan.sources.iter().position(|known| known == source);
        let id = SourceId(known.unwrap_or(self.plan.sources.len()) as u32);
        if known.is_none() {
            let schema = self
                .catalog
                .open(id, source)
                .map_err(|reason| Diagnostic::new(reason, declaration.span))?;
            self.inputs.samples.push(Sample::new(schema));
            self.plan.sources.push(source.clone());
        }
        Ok(id)
    }

    /// A scan with no fields, and its placeholder, which has the scan's id in place of a source's.
    pub(super) fn new_scan(&mut self, declaration: &Declaration) -> Result<(ScanId, Operation)> {
        let source = self.open(declaration)?;
        if self.catalog.topic(source) == Some(Topic::Endless) {
            self.note_endless_input();
        }
        let id = self.inputs.scans.len();
        self.inputs.scans.push(Scan {
            source,
            required: declaration.required.clone(),
            deletes: None,
            envelope: None,
            tombstones: None,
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
        let envelope = self.inputs.scans[scan.0].envelope.as_ref();
        envelope.map_or(
            &self.inputs.samples[self.source_of(scan).index()],
            |envelope| &envelope.sample,
        )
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
        let mut read = |path: &Path| self.value_at(scan, path.clone(), reading);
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
            Type::Any => {
                let value = self.inferred(scan, &[path], guess, span);
                return Ok(Typed::guessed(
                    self.checked(scan, &name, value.expr),
                    guess,
                    span,
                ));
            }
            Type::Varchar => Reading::Verbatim,
            Type::Decimal { .. } => Reading::Exact,
            Type::Timestamp | Type::Date => Reading::Textual,
            _ => Reading::Inferred,
        };
        let value = self
            .value_at(scan, path, reading)
            .cast(ty, CastMode::Declared);
        let value = self.derive(scan, &name, value);
        Ok(Typed::new(self.checked(scan, &name, value), span))
    }

    /// A declared column of a source whose rows are pushed with their values typed.
    pub(super) fn pushed_column(&mut self, scan: ScanId, index: usize) -> Expr {
        let (name, ty) = self.declared(scan)[index].clone();
        let value = self.value_at(scan, vec![name.clone()], Reading::Inferred);
        match ty {
            Type::Any => value,
            _ => self.derive(scan, &name, value.cast(ty, CastMode::Strict)),
        }
    }

    /// Rejects a row that lacks a `NOT NULL` column, unless it only deletes a key.
    fn checked(&mut self, scan: ScanId, name: &str, value: Expr) -> Expr {
        let Scan {
            required, deletes, ..
        } = &self.inputs.scans[scan.0];
        if !required.iter().any(|required| required == name) {
            return value;
        }
        let excused = deletes.clone().map(|deletes| {
            Expr::new(
                Op::Coalesce,
                [deletes, Expr::literal(Literal::Boolean(false))],
                Type::Boolean,
            )
        });
        let is_sound = [not(is_null(value.clone()))].into_iter().chain(excused);
        let is_sound = ensure(
            Expr::new(Op::Or, is_sound.collect::<Vec<_>>(), Type::Boolean),
            &missing(name),
        );
        let ty = value.ty;
        self.derive(
            scan,
            name,
            Expr::new(
                Op::Case,
                [is_sound, value, Expr::literal(Literal::Null)],
                ty,
            ),
        )
    }

    /// `_level`: the first of the source's levels that is known.
    fn level(&mut self, scan: ScanId, span: Span) -> Typed {
        let Schema {
            level,
            implies_info,
            columns,
            ..
        } = self.sample(scan).schema.clone();
        let mut read = |path: Path| {
            let column = columns.iter().find(|column| column.path == path);
            self.value_at(
                scan,
                path,
                column.map_or(Reading::Inferred, |column| column.guess.reading()),
            )
        };
        let (null, text) = (
            Expr::new(Op::Literal(Literal::Null), [], Type::Varchar),
            Type::Varchar,
        );
        let mut levels: Vec<_> = level
            .into_iter()
            .map(|path| Expr::new(Op::Call(Function::LogLevel), [read(path)], text))
            .collect();
        levels.extend(implies_info.map(|path| {
            Expr::new(
                Op::Case,
                [
                    is_null(read(path)),
                    null.clone(),
                    Typed::text("info", span).expr,
                ],
                text,
            )
        }));
        let level = match levels.len() {
            0 | 1 => levels.pop().unwrap_or(null),
            _ => Expr::new(Op::Coalesce, levels, text),
        };
        Typed::new(self.derive(scan, "_level", level), span)
    }

    /// What the wall clock said when the record was read.
    pub(super) fn arrival(&mut self, scan: ScanId, span: Span) -> Typed {
        let file = self.field(scan, "_file", Field::File);
        let clock = Expr::new(Op::Call(Function::Arrival), [file], Type::Timestamp);
        Typed::new(self.derive(scan, "proctime", clock), span)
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
        if schema.time.is_empty() && self.is_of_topic(scan) {
            let stamp = self.message_field(scan, MessageField::Timestamp);
            return Ok(Some(Typed::new(stamp, span)));
        }
        if schema.time.is_empty() && schema.is_live {
            return Ok(Some(self.arrival(scan, span)));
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
}

impl Sample {
    fn new(schema: Schema) -> Self {
        let dotted = schema
            .columns
            .iter()
            .map(|column| column.path.join("."))
            .collect();
        Self {
            schema,
            dotted,
            searched: HashMap::new(),
        }
    }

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
}
