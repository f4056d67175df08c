//! Any text is refused with a place inside it, or gives a plan that verifies and compiles.

use std::sync::Arc;

use weir_codegen::Jit;
use weir_frontend::{Bound, Catalog, Settings};
use weir_ir::program::{self, End};
use weir_ir::{Guess, Parameter, Plan, Schema, SchemaColumn, Source, SourceId, Type};
use weir_runtime::function;
use weir_runtime::kernel::{Compiler, Request};
use weir_runtime::time::Calendar;

pub fn check(bytes: &[u8]) {
    let sql = String::from_utf8_lossy(bytes);
    let mut catalog = AnyLog(Calendar::default());
    match weir_frontend::bind(&sql, &mut catalog, &Settings::default()) {
        Err(fault) => assert!(sql.get(fault.span.range()).is_some(), "{fault:?}"),
        Ok(Bound::Query(plan) | Bound::Explain(plan)) => compile(plan),
        Ok(Bound::Describe(..) | Bound::DescribeQuery(_)) => {}
    }
}

fn compile(mut plan: Plan) {
    weir_ir::optimize(&mut plan).unwrap();
    let program = Arc::new(program::lower(plan));
    let jit = Jit::new(program.clone()).unwrap();
    for id in program.pipeline_ids() {
        if program.pipeline(id).end != End::Nothing {
            jit.kernel(Request::Rows(id)).unwrap();
        }
    }
}

/// Has every source, and in each nearly every column, so that most of what parses also binds.
struct AnyLog(Calendar);

fn column(path: &[String]) -> SchemaColumn {
    let guess = match path.last().map(String::as_str) {
        Some("ts" | "time") => Guess::Timestamp,
        Some("n" | "id" | "ms" | "qty" | "price" | "status") => Guess::Number,
        Some("k" | "level" | "name" | "msg") => Guess::Text,
        Some("ok") => Guess::Boolean,
        Some("http") => Guess::Object,
        Some("tags") => Guess::Array,
        _ => Guess::Unknown,
    };
    let path = path.to_vec();
    SchemaColumn { path, guess }
}

impl Catalog for AnyLog {
    fn open(&mut self, _: SourceId, _: &Source) -> Result<Schema, String> {
        Ok(Schema {
            columns: ["ts", "id", "level"].map(|it| column(&[it.into()])).into(),
            time: vec![vec!["ts".into()]],
            level: vec![vec!["level".into()]],
            open: true,
            ..Schema::default()
        })
    }

    fn find(&mut self, _: SourceId, path: &[String]) -> Option<SchemaColumn> {
        (!path.iter().any(|key| key.starts_with('z'))).then(|| column(path))
    }

    fn check_literal(&self, text: &str, ty: Type) -> Result<(), String> {
        function::check_literal(text, ty, &self.0)
    }

    fn check_argument(&self, text: &str, parameter: Parameter) -> Result<(), String> {
        function::check_argument(text, parameter)
    }
}
