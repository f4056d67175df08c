//! Fits the columns that a binary reads to the inputs that it meets, as the binder would have.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use weir_frontend::Catalog;
use weir_ir::program::{self, Program};
use weir_ir::{Field, Path, Schema, Source, SourceId};
use weir_runtime::image::Image;

use crate::compile::catalog::suggestion;

/// What a program asks of one source.
#[derive(Serialize, Deserialize)]
pub struct Needs {
    columns: Vec<(Path, Role)>,
    /// The columns that `*` stands for, if it can take no others.
    star: Option<Vec<String>>,
}

/// Why a column is read, and so what it means if an input lacks it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Role {
    /// An error.
    Named,
    /// An error if the input has a fixed set of columns.
    Declared,
    /// The input's own time column takes its place. It is an error if there is none.
    Time,
    /// The input's own level column takes its place.
    Level,
    /// Nothing: it is NULL.
    Spare,
}

/// How one source's inputs differ from its sample.
#[derive(Default)]
pub struct Fit {
    /// The path to read in place of a name.
    moved: HashMap<String, Path>,
    pub warning: Option<String>,
}

/// A column's name, which is the same whether its keys are nested or joined by dots.
pub fn name_of(path: &[String]) -> String {
    path.join(".")
}

/// The paths that a program reads from a source, one for each name.
pub fn paths_read(program: &Program, id: SourceId) -> Vec<Path> {
    let scans = program.scans_of(id);
    let fields = scans.flat_map(|scan| program.pipeline(scan).fields());
    let mut seen = HashSet::new();
    let paths = fields.filter_map(|field| match field {
        Field::Value { path, .. } if seen.insert(name_of(path)) => Some(path.clone()),
        _ => None,
    });
    paths.collect()
}

impl Needs {
    pub fn new(
        program: &Program,
        id: SourceId,
        sample: &Schema,
        required: &[String],
        has_star: bool,
    ) -> Self {
        let (source, paths) = (&program.sources[id.index()], paths_read(program, id));
        let reads_time = (program.scans_of(id)).any(|it| program.pipeline(it).has_clock());
        let role = |path: &Path| match name_of(path) {
            _ if !source.declared.is_empty() => Role::Declared,
            name if required.contains(&name) => Role::Named,
            _ if reads_time && sample.time.contains(path) => Role::Time,
            _ if sample.level.contains(path) => Role::Level,
            _ => Role::Spare,
        };
        let roles: Vec<_> = paths.iter().map(role).collect();
        let names = || sample.columns.iter().map(|it| name_of(&it.path)).collect();
        Self {
            columns: std::iter::zip(paths, roles).collect(),
            star: (has_star && !sample.open).then(names),
        }
    }

    /// Opens a source, and finds each column in it.
    pub fn fit(
        &self,
        catalog: &mut dyn Catalog,
        id: SourceId,
        source: &Source,
    ) -> Result<Fit, String> {
        let schema = catalog.open(id, source)?;
        let names = || schema.columns.iter().map(|it| name_of(&it.path));
        let paths = || schema.columns.iter().map(|it| &it.path);
        let exact: HashSet<_> = names().collect();
        let folded: HashMap<_, _> = names().map(|it| it.to_lowercase()).zip(paths()).collect();
        let is_there = |path: &Path| folded.contains_key(&name_of(path).to_lowercase());
        let has_any = |role| (self.columns.iter()).any(|it| it.1 == role && is_there(&it.0));
        let mut fit = Fit::default();
        for (path, role) in &self.columns {
            let name = name_of(path);
            let missing = |what: String| {
                let hint = suggestion(&name, names()).unwrap_or_default();
                format!("the input of `{}` has no {what}{hint}", source.name)
            };
            let unknown = || missing(format!("column `{name}`"));
            let found = match (folded.get(&name.to_lowercase()), role) {
                _ if exact.contains(&name) => continue,
                (Some(&other_case), _) => other_case.clone(),
                (_, Role::Named) if schema.open => search(catalog, id, path).ok_or_else(unknown)?,
                (_, Role::Named | Role::Declared) if !schema.open => return Err(unknown()),
                (_, Role::Time) if !has_any(Role::Time) => match schema.time.first() {
                    Some(time) => time.clone(),
                    None => return Err(missing(format!("event time, such as `{name}`"))),
                },
                (_, Role::Level) if !has_any(Role::Level) => {
                    schema.level.first().unwrap_or(path).clone()
                }
                _ => continue,
            };
            if name_of(&found) != name {
                fit.moved.insert(name, found);
            }
        }
        fit.warning = self.left_out(&schema, source);
        Ok(fit)
    }

    fn left_out(&self, schema: &Schema, source: &Source) -> Option<String> {
        let star: HashSet<_> = self
            .star
            .as_ref()?
            .iter()
            .map(|it| it.to_lowercase())
            .collect();
        let names = schema.columns.iter().map(|it| name_of(&it.path));
        let others: Vec<_> = names
            .filter(|it| !star.contains(&it.to_lowercase()))
            .collect();
        (!others.is_empty()).then(|| {
            format!(
                "`*` is the columns that `{}` had when it was compiled, and leaves out `{}`",
                source.name,
                others.join("`, `")
            )
        })
    }
}

/// Looks beyond the sample for a path, nested or as one key with dots in it.
fn search(catalog: &mut dyn Catalog, id: SourceId, path: &[String]) -> Option<Path> {
    let name = name_of(path);
    let mut spellings = vec![name.split('.').map(str::to_owned).collect(), vec![name]];
    spellings.dedup();
    Some(spellings.iter().find_map(|it| catalog.find(id, it))?.path)
}

impl Fit {
    /// Has the scans of a source read the columns where they are now.
    ///
    /// Only decoders and layouts know paths, so all that is lost is the layouts.
    pub fn apply(&self, image: &mut Image, id: SourceId) {
        for pipeline in image
            .program
            .pipeline_ids()
            .filter(|_| !self.moved.is_empty())
        {
            if let program::Input::Source { source, fields, .. } =
                &mut image.program.pipelines[pipeline.0].input
                && *source == id
            {
                fields.iter_mut().for_each(|field| self.redirect(field));
                image.scans.retain(|scan| scan.pipeline != pipeline);
            }
        }
    }

    fn redirect(&self, field: &mut Field) {
        match field {
            Field::Value { path, .. } => {
                if let Some(moved) = self.moved.get(&name_of(path)) {
                    path.clone_from(moved);
                }
            }
            Field::Rest { known } => known.extend(self.moved.values().map(|it| name_of(it))),
            _ => {}
        }
    }
}
