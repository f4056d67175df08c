//! From SQL and a sample to a [`Binary`].

use std::io;

use weir_codegen::{Cpu, build_image};
use weir_frontend::{Diagnostic, Settings};
use weir_ir::program::{self, Program};
use weir_ir::{Plan, Source, SourceId};
use weir_runtime::image::Specimens;

use super::columns::{Needs, name_of, paths_read};
use super::probe::{Probe, sources_of};
use super::route::reroute;
use super::{Binary, Defaults, SINCE, UNTIL, Variant, Variants};
use crate::compile::catalog::Opened;
use crate::compile::consult;
use crate::run::Inputs;
use crate::{Builder, Error, Input, RunError};

/// A program, and what it asks of each source.
type Draft = (Program, Vec<Needs>);

impl Builder {
    /// Compiles the query whole, with its inputs as a sample. Also gives what is doubtful about it.
    ///
    /// `inspect` is shown the samples, and may object.
    pub(crate) fn into_binary(
        mut self,
        cpu: Cpu,
        inspect: impl Fn(&Input) -> Result<(), RunError>,
    ) -> Result<(Binary, Vec<String>), Error> {
        self.plan_settings.parameters = self.options.parameters.clone().into_iter().collect();
        let (sql, settings) = (&self.sql, &self.plan_settings);
        let routed = reroute(&sources_of(sql, settings), &self.inputs);
        excuse_declared(&routed, &mut self.inputs);
        let mut following = settings.clone();
        following.is_followed = true;
        let ((usual, followed, fixed), opened, _) = consult(
            self.inputs,
            &mut Default::default(),
            &self.options,
            &[],
            |catalog| {
                let mut probe = Probe::new(sql, catalog, &routed);
                Ok((
                    draft_both(&mut probe, settings)?,
                    draft_both(&mut probe, &following),
                    probe.fixed_parameters(settings),
                ))
            },
        )?;
        (opened.iter().flat_map(|it| &it.inputs)).try_for_each(inspect)?;
        let warnings = opened.iter().flat_map(warnings).collect();
        let gather = |it: Opened| Specimens::gather(&it.source, it.inputs);
        let specimens: Vec<_> = opened.into_iter().map(gather).collect::<Result<_, _>>()?;
        let finish = |draft: Result<Draft, RunError>| {
            let (program, needs) = draft?;
            let layouts = Specimens::learn(&specimens, &program);
            build_image(program, layouts, cpu).map(|image| Variant { image, needs })
        };
        let finish_both = |(plain, bounded): Drafts| -> Result<_, RunError> {
            let (plain, bounded) = (finish(plain)?, bounded.map(finish).transpose()?);
            Ok(Variants { plain, bounded })
        };
        let followed = match (followed, &usual.0) {
            (Ok((Ok(own), _)), Ok(usual)) if own.0 == usual.0 => None,
            (Ok(drafts), _) => Some(Ok(finish_both(drafts)?)),
            (Err(fault), _) => Some(Err(fault.to_string())),
        };
        let binary = Binary {
            defaults: Defaults::of(&self.options, settings),
            fixed,
            words: weir_frontend::words(sql).map_err(Error::Query)?,
            usual: finish_both(usual)?,
            followed,
            sql: weir_frontend::without_secrets(sql),
        };
        Ok((binary, warnings))
    }
}

/// Gives an empty sample to each source that declares its columns and has no other.
fn excuse_declared(sources: &[Source], inputs: &mut Inputs) {
    for source in sources.iter().filter(|it| !it.declared.is_empty()) {
        let has_sample = match &source.path {
            Some(path) => Input::matching(path).is_ok(),
            None => !inputs.unnamed.is_empty(),
        };
        if !has_sample && !inputs.is_bound(&source.name) {
            let empty = Input::from_reader(&source.name, io::empty());
            inputs.add_named(&source.name, [empty]);
        }
    }
}

type Drafts = (Result<Draft, RunError>, Option<Result<Draft, RunError>>);

/// The query without bounds on its time and, if it can have them, with.
fn draft_both(probe: &mut Probe<'_>, given: &Settings) -> Result<Drafts, Diagnostic> {
    probe.bind(given)?;
    let mut draft_between = |[since, until]: [Option<String>; 2]| {
        let mut settings = given.clone();
        (settings.since, settings.until) = (since, until);
        let plan = probe.bind(&settings)?;
        Ok(draft(plan, probe, &settings))
    };
    let bounded = draft_between([SINCE, UNTIL].map(|name| Some(format!("${name}"))));
    Ok((draft_between([None, None])?, bounded.ok()))
}

fn draft(mut plan: Plan, probe: &mut Probe<'_>, settings: &Settings) -> Result<Draft, RunError> {
    weir_ir::optimize(&mut plan).map_err(RunError::Internal)?;
    let program = program::lower(plan);
    let needs = (0..program.sources.len() as u32).map(SourceId).map(|id| {
        let paths = paths_read(&program, id);
        let names: Vec<_> = paths.iter().map(|path| name_of(path)).collect();
        let required = probe.required(settings, id, &names);
        let has_star = probe.has_star(settings, id);
        let sample = &probe.schemas[id.index()];
        Needs::new(&program, id, sample, &required, has_star)
    });
    let needs = needs.collect();
    Ok((program, needs))
}

fn warnings(opened: &Opened) -> impl Iterator<Item = String> {
    let Opened { source, sample, .. } = opened;
    let cost = match source.declared.is_empty() {
        true => "no column is known to hold times, and records take the slower, general path",
        false => "its records take the slower, general path",
    };
    let unsampled = format!("`{}` has no sample, so {cost}", source.name);
    (opened.warnings()).chain(sample.is_empty().then_some(unsampled))
}
