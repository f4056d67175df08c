//! Learns what a query asks of its inputs, by binding it again to samples that are made to differ.
//!
//! A program reads columns that the query names, and others that `*`, the time or the level bring.
//! An input must have only the first kind: those without which the query would not bind.

use std::collections::{HashMap, HashSet};

use weir_frontend::{Bound, Catalog, Diagnostic, Settings};
use weir_ir::{Guess, Parameter, Path, Plan, Schema, SchemaColumn, Source, SourceId, Type};

use super::columns::name_of;

/// The name of a column that is added to see whether it comes out.
const TRACER: &str = "\0tracer";

/// The sources that a script reads, as far as binding it without them gets.
pub fn sources_of(sql: &str, settings: &Settings) -> Vec<Source> {
    let mut blank = Blank(Vec::new());
    let _ = weir_frontend::bind(sql, &mut blank, settings);
    blank.0
}

/// Has any column, and notes what is opened.
struct Blank(Vec<Source>);

impl Catalog for Blank {
    fn open(&mut self, _: SourceId, source: &Source) -> Result<Schema, String> {
        self.0.push(source.clone());
        Ok(Schema {
            open: true,
            time: vec![vec!["ts".into()]],
            ..Schema::default()
        })
    }

    fn find(&mut self, _: SourceId, path: &[String]) -> Option<SchemaColumn> {
        let (path, guess) = (path.to_vec(), Guess::Unknown);
        Some(SchemaColumn { path, guess })
    }

    fn check_literal(&self, _: &str, _: Type) -> Result<(), String> {
        Ok(())
    }

    fn check_argument(&self, _: &str, _: Parameter) -> Result<(), String> {
        Ok(())
    }
}

/// Asks the real catalog during the first binding, and repeats its answers in later ones.
pub struct Probe<'a> {
    sql: &'a str,
    catalog: &'a mut dyn Catalog,
    /// What to open in place of each source.
    routed: &'a [Source],
    is_first: bool,
    pub schemas: Vec<Schema>,
    found: HashMap<(SourceId, Path), SchemaColumn>,
    change: Option<(SourceId, Change)>,
}

enum Change {
    /// The columns of these names are gone.
    Without(HashSet<String>),
    WithTracer,
}

impl<'a> Probe<'a> {
    pub fn new(sql: &'a str, catalog: &'a mut dyn Catalog, routed: &'a [Source]) -> Self {
        Self {
            sql,
            catalog,
            routed,
            is_first: true,
            schemas: Vec::new(),
            found: HashMap::new(),
            change: None,
        }
    }

    pub fn bind(&mut self, settings: &Settings) -> Result<Plan, Diagnostic> {
        let bound = weir_frontend::bind(self.sql, self, settings);
        (self.is_first, self.change) = (false, None);
        match bound? {
            Bound::Query(plan) => Ok(plan),
            _ => Err(Diagnostic::new(
                "DESCRIBE and EXPLAIN cannot be compiled",
                Default::default(),
            )),
        }
    }

    /// Those of `names` without which the query does not bind. Halving keeps a wide `*` quick.
    pub fn required(&mut self, settings: &Settings, id: SourceId, names: &[String]) -> Vec<String> {
        self.change = Some((id, Change::Without(names.iter().cloned().collect())));
        match self.bind(settings) {
            Ok(_) => Vec::new(),
            Err(_) if names.len() < 2 => names.to_vec(),
            Err(_) => {
                let halves = <[_; 2]>::from(names.split_at(names.len() / 2));
                halves.map(|it| self.required(settings, id, it)).concat()
            }
        }
    }

    /// Whether one more column in the source would be one more in a result.
    pub fn has_star(&mut self, settings: &Settings, id: SourceId) -> bool {
        self.change = Some((id, Change::WithTracer));
        self.bind(settings).is_ok_and(|plan| {
            let mut columns = plan.outputs.iter().flat_map(|output| &output.columns);
            columns.any(|column| column.name.contains(TRACER))
        })
    }

    /// The parameters without whose values the query does not bind.
    pub fn fixed_parameters(&mut self, settings: &Settings) -> Vec<String> {
        let names = settings.parameters.iter().map(|(name, _)| name.clone());
        let is_fixed = |name: &String| {
            let mut without = settings.clone();
            without.parameters.retain(|(other, _)| other != name);
            self.bind(&without).is_err()
        };
        names.filter(is_fixed).collect()
    }

    fn hides(&self, id: SourceId, path: &[String]) -> bool {
        matches!(&self.change, Some((of, Change::Without(names)))
            if *of == id && names.contains(&name_of(path)))
    }
}

impl Catalog for Probe<'_> {
    fn open(&mut self, id: SourceId, source: &Source) -> Result<Schema, String> {
        if self.is_first {
            let source = self.routed.get(id.index()).unwrap_or(source);
            self.schemas.push(self.catalog.open(id, source)?);
        }
        let mut schema = self.schemas.get(id.index()).cloned().unwrap_or_default();
        schema.columns.retain(|it| !self.hides(id, &it.path));
        if matches!(self.change, Some((of, Change::WithTracer)) if of == id) {
            let (path, guess) = (vec![TRACER.into()], Guess::Text);
            schema.columns.push(SchemaColumn { path, guess });
        }
        Ok(schema)
    }

    fn find(&mut self, id: SourceId, path: &[String]) -> Option<SchemaColumn> {
        let key = (id, path.to_vec());
        if self.is_first {
            self.found.insert(key.clone(), self.catalog.find(id, path)?);
        }
        let found = self.found.get(&key);
        found.filter(|it| !self.hides(id, &it.path)).cloned()
    }

    fn check_literal(&self, text: &str, ty: Type) -> Result<(), String> {
        self.catalog.check_literal(text, ty)
    }

    fn check_argument(&self, text: &str, parameter: Parameter) -> Result<(), String> {
        self.catalog.check_argument(text, parameter)
    }
}
