//! Runs a source's pipelines over a host's typed rows, which need no decoder.

use std::ops::Range;

use weir_ir::program::PipelineId;
use weir_ir::{Field, SourceId};

use super::array::{self, Array, TextCopy};
use super::code::Code;
use crate::kernel::{ColumnShape, ColumnView, Effects, Instance, Request};
use crate::row::{Batch, Header, Position};
use crate::value::Value;
use crate::{Error, Result};

/// Rows that have a value for each of their source's declared columns.
#[derive(Clone)]
pub enum Given<'a> {
    /// One row after another, each of so many values.
    Rows(&'a [Value<'a>], usize),
    Columns(&'a [Array<'a>], Range<usize>),
}

impl<'a> Given<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Rows(values, width) => values.len() / width,
            Self::Columns(_, rows) => rows.len(),
        }
    }

    /// A row as a reject shows it.
    pub fn text_of(&self, row: usize) -> String {
        let values: Vec<Value<'a>> = match self {
            Self::Rows(values, width) => values[row * width..][..*width].into(),
            Self::Columns(arrays, rows) => {
                arrays.iter().map(|it| it.get(rows.start + row)).collect()
            }
        };
        Vec::from_iter(values.iter().map(Value::to_string)).join(",")
    }
}

/// The means of running one pipeline over typed rows.
pub struct TypedScanner {
    pub pipeline: PipelineId,
    /// For each of the pipeline's fields, which of the declared columns it is.
    columns: Vec<usize>,
    rows: Batch,
    general: Option<Instance>,
    /// A kernel for each way in which the host has laid its columns out.
    in_place: Vec<(Vec<ColumnShape>, Instance)>,
    copies: Vec<TextCopy>,
    views: Vec<ColumnView>,
}

impl TypedScanner {
    /// One for each pipeline that scans the source.
    pub fn all_of(code: &Code<'_>, id: SourceId) -> Result<Vec<Self>> {
        let source = &code.program.sources[id.index()];
        let refusal =
            |why: String| Error::Usage(format!("`{}` takes only bytes, since {why}", source.name));
        if source.declared.is_empty() {
            return Err(refusal("it has no declared columns".into()));
        }
        let column = |field: &Field| {
            let Field::Value { path, .. } = field else {
                return Err(refusal("the query uses its `_file` or `_line`".into()));
            };
            let (name, names) = (path.join("."), || source.declared.iter().map(|it| &it.0));
            (names().position(|it| *it == name))
                .or_else(|| names().position(|it| it.to_lowercase() == name.to_lowercase()))
                .ok_or_else(|| {
                    refusal(format!(
                        "the query uses `{name}`, which is not a declared column"
                    ))
                })
        };
        let scanner = |pipeline| {
            let fields = code.program.pipeline(pipeline).fields();
            Ok(Self {
                pipeline,
                columns: fields.iter().map(column).collect::<Result<_>>()?,
                rows: Batch::default(),
                general: None,
                in_place: Vec::new(),
                copies: fields.iter().map(|_| TextCopy::default()).collect(),
                views: Vec::new(),
            })
        };
        code.program.scans_of(id).map(scanner).collect()
    }

    /// `base` is the position of the first row.
    pub fn scan(
        &mut self,
        code: &Code<'_>,
        given: &Given<'_>,
        base: Position,
        effects: &mut Effects,
    ) -> Result<()> {
        match given {
            Given::Rows(values, width) => {
                self.rows.clear();
                for (position, row) in (base..).zip(values.chunks_exact(*width)) {
                    let fields = self.columns.iter().map(|&column| row[column]);
                    self.rows.push_values(Header::new(0, position), fields);
                }
                code.instance(self.pipeline, &mut self.general)?
                    .run_rows(&mut self.rows, effects)
            }
            Given::Columns(arrays, rows) => {
                self.views.clear();
                for (&column, copy) in std::iter::zip(&self.columns, &mut self.copies) {
                    let view = arrays[column].view(rows.clone(), copy);
                    self.views.push(view.map_err(|why| {
                        Error::Usage(format!("the array at index {column} {why}"))
                    })?);
                }
                let index = self.kernel_for(code, arrays)?;
                // SAFETY: the kernel is for the shapes of these arrays, and the views are of these rows.
                unsafe {
                    self.in_place[index]
                        .1
                        .run_columns(&self.views, rows.len(), base, effects)
                }
            }
        }
    }

    fn kernel_for(&mut self, code: &Code<'_>, arrays: &[Array<'_>]) -> Result<usize> {
        let shapes = self.columns.iter().map(|&column| arrays[column].shape());
        let fits = |known: &(Vec<_>, _)| shapes.clone().eq(known.0.iter().copied());
        if let Some(index) = self.in_place.iter().position(fits) {
            return Ok(index);
        }
        let shapes: Vec<_> = shapes.collect();
        let kernel = code
            .compiler
            .kernel(Request::Columns(self.pipeline, &shapes))?;
        self.in_place
            .push((shapes, Instance::new(kernel, &code.environment)));
        Ok(self.in_place.len() - 1)
    }
}

/// Refuses rows that do not fit the source, before any of them is used.
pub fn check_rows(source: &weir_ir::Source, values: &[Value<'_>]) -> Result<()> {
    let width = source.declared.len();
    if !values.len().is_multiple_of(width) {
        return Err(wrong_width(source, values.len()));
    }
    for (index, &value) in values.iter().enumerate() {
        let complaint = |why| {
            Error::Usage(format!(
                "a value for `{}` {why}",
                source.declared[index % width].0
            ))
        };
        array::check(value).map_err(complaint)?;
    }
    Ok(())
}

/// The number of rows, if the arrays fit the source and each other.
pub fn check_columns(source: &weir_ir::Source, arrays: &[Array<'_>]) -> Result<usize> {
    if arrays.len() != source.declared.len() {
        return Err(wrong_width(source, arrays.len()));
    }
    let rows = arrays.first().and_then(Array::rows);
    rows.filter(|_| arrays.iter().all(|array| array.rows() == rows))
        .ok_or_else(|| Error::Usage(format!("the arrays for `{}` differ in length", source.name)))
}

pub fn wrong_width(source: &weir_ir::Source, given: usize) -> Error {
    let (name, width) = (&source.name, source.declared.len());
    Error::Usage(format!(
        "`{name}` has {width} columns, and was given {given}"
    ))
}
