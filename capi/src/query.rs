//! Compiling.

use std::ffi::{CString, c_char, c_void};

use weir::RunError::Usage;
use weir::{CompiledQuery, EmitMode, Function, Input, Options, Query};

use crate::error::{Result, c_string, free, guard, weir_error};
use crate::pointer::{hand_over, present, slice, string};

/// What a query is compiled with, besides its SQL. It copies all that it is given.
#[derive(Default)]
pub struct weir_options {
    options: Options,
    time: Option<String>,
    emit: Option<EmitMode>,
    allow_files: bool,
    allow_code: bool,
    pub(crate) functions: Vec<Function>,
    samples: Vec<(String, Vec<u8>)>,
    paths: Vec<(String, String)>,
}

/// A query in machine code.
pub struct weir_query {
    pub compiled: CompiledQuery,
    /// By output, and then by column.
    names: Vec<Vec<CString>>,
}

/// The default options, which the caller owns.
#[unsafe(no_mangle)]
pub extern "C" fn weir_options_new() -> Option<Box<weir_options>> {
    Some(Box::default())
}

/// Sets `format`, `timezone`, `time`, `time_format`, `year`, `lateness`, `emit` (final or changes),
/// `memory_limit` (in bytes), `strict`, `allow_files` or `allow_code` (true or false), or a
/// parameter, as `$name`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_options_set(
    options: Option<&mut weir_options>,
    name: *const c_char,
    value: *const c_char,
) -> Option<Box<weir_error>> {
    // SAFETY: the contract of the API.
    guard(|| unsafe { present(options)?.set(string(name)?, string(value)?) })
}

/// Shows the format and the columns of the bytes that will be pushed to a source.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_options_sample(
    options: Option<&mut weir_options>,
    source: *const c_char,
    bytes: *const c_void,
    length: usize,
) -> Option<Box<weir_error>> {
    guard(|| {
        // SAFETY: the contract of the API.
        let sample = unsafe { (string(source)?.into(), slice(bytes.cast(), length)?.into()) };
        present(options)?.samples.push(sample);
        Ok(())
    })
}

/// Has a source read a file or a glob in each session, rather than take pushes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_options_bind(
    options: Option<&mut weir_options>,
    source: *const c_char,
    path: *const c_char,
) -> Option<Box<weir_error>> {
    guard(|| {
        // SAFETY: the contract of the API.
        let binding = unsafe { (string(source)?.into(), string(path)?.into()) };
        present(options)?.paths.push(binding);
        Ok(())
    })
}

/// Takes the options, and frees them.
#[unsafe(no_mangle)]
pub extern "C" fn weir_options_free(options: Option<Box<weir_options>>) {
    free(options);
}

/// Leaves at `query` one that the caller owns, or NULL on an error. `options` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn weir_compile(
    sql: *const c_char,
    options: Option<&weir_options>,
    query: *mut *mut weir_query,
) -> Option<Box<weir_error>> {
    let defaults = weir_options::default();
    // SAFETY: the contract of the API.
    guard(|| unsafe { hand_over(query, || options.unwrap_or(&defaults).compile(string(sql)?)) })
}

/// How many results the query has.
#[unsafe(no_mangle)]
pub extern "C" fn weir_query_outputs(query: Option<&weir_query>) -> usize {
    query.map_or(0, |query| query.names.len())
}

/// The name of a column of a result, which lasts as long as the query, or NULL past the last.
#[unsafe(no_mangle)]
pub extern "C" fn weir_query_column(
    query: Option<&weir_query>,
    output: usize,
    column: usize,
) -> *const c_char {
    let name = query.and_then(|query| query.names.get(output)?.get(column));
    name.map_or(std::ptr::null(), |name| name.as_ptr())
}

/// Takes the query, and frees it. Its sessions go on, and its code is freed with the last of them.
#[unsafe(no_mangle)]
pub extern "C" fn weir_query_free(query: Option<Box<weir_query>>) {
    free(query);
}

impl weir_options {
    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let refusal = || Usage(format!("the option `{name}` cannot be `{value}`"));
        let (options, text) = (&mut self.options, Some(value.to_owned()));
        match name {
            "format" => options.format = text,
            "timezone" => options.timezone = text,
            "time" => self.time = text,
            "time_format" => options.time_format = text,
            "lateness" => options.lateness = text,
            "year" => options.year = Some(value.parse().map_err(|_| refusal())?),
            "memory_limit" => options.memory_limit = Some(value.parse().map_err(|_| refusal())?),
            "strict" => options.strict = value.parse().map_err(|_| refusal())?,
            "allow_files" => self.allow_files = value.parse().map_err(|_| refusal())?,
            "allow_code" => self.allow_code = value.parse().map_err(|_| refusal())?,
            "emit" if value == "final" => self.emit = Some(EmitMode::Final),
            "emit" if value == "changes" => self.emit = Some(EmitMode::Changes),
            "emit" => return Err(refusal().into()),
            _ if name.starts_with('$') => {
                _ = options.parameters.insert(name[1..].into(), value.into())
            }
            _ => return Err(Usage(format!("there is no option `{name}`")).into()),
        }
        Ok(())
    }

    fn compile(&self, sql: &str) -> Result<weir_query> {
        let mut builder = Query::builder(sql).options(self.options.clone());
        builder = self
            .time
            .iter()
            .fold(builder, |builder, time| builder.time(time));
        builder = self
            .emit
            .iter()
            .fold(builder, |builder, &mode| builder.emit(mode));
        if self.allow_files {
            builder = builder.allow_files();
        }
        if self.allow_code {
            builder = builder.allow_code();
        }
        for function in &self.functions {
            builder = builder.function(function.clone());
        }
        for (source, bytes) in &self.samples {
            builder = builder.sample(source, bytes);
        }
        for (source, path) in &self.paths {
            builder = builder.bind(source, Input::matching(path)?);
        }
        let compiled = builder.compile()?;
        let names = |output: &weir::Output| {
            output
                .columns()
                .iter()
                .map(|it| c_string(&it.name))
                .collect()
        };
        Ok(weir_query {
            names: compiled.outputs().iter().map(names).collect(),
            compiled,
        })
    }
}
