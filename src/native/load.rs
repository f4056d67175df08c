//! From a [`Binary`] and its inputs to a [`Query`].

use std::time::Duration;

use weir_frontend::Diagnostic;
use weir_ir::program::Program;
use weir_ir::{SourceId, Type};
use weir_runtime::image::Loaded;
use weir_runtime::kernel::Compiler;

use super::route::reroute;
use super::{Binary, SINCE, UNTIL, Variant};
use crate::compile::{attach, consult};
use crate::run::{Code, Memory};
use crate::{Builder, Error, Options, Query, RunError};

/// What stands for a bound that is not given: about the first and the last timestamp.
const EARLIEST: &str = "1677-09-22T00:00:00Z";
const LATEST: &str = "2262-04-11T00:00:00Z";

impl Builder {
    /// As [`prepare`](Self::prepare), with `binary` in place of the SQL.
    ///
    /// # Safety
    /// `binary` is as this build of weir made it.
    pub(crate) unsafe fn load(mut self, binary: Binary) -> Result<Query, Error> {
        binary.check_fixed(&self.options)?;
        (binary.defaults).fill(&mut self.options, &mut self.plan_settings);
        let memory = Memory::recall(&binary.words, &self.plan_settings, &self.options)?;
        let variants = match binary.followed.filter(|_| self.options.follow) {
            Some(followed) => followed.map_err(RunError::Usage)?,
            None => binary.usual,
        };
        let (since, until) = (self.plan_settings.since, self.plan_settings.until);
        let untimed = "--since and --until need event time, and the query's sample had none";
        let Variant { mut image, needs } = match since.is_some() || until.is_some() {
            true => variants.bounded.ok_or(RunError::Usage(untimed.into()))?,
            false => variants.plain,
        };
        let bounds = [
            (SINCE, since.unwrap_or(EARLIEST.into())),
            (UNTIL, until.unwrap_or(LATEST.into())),
        ];
        let sources = reroute(&image.program.sources, &self.inputs);
        let ids = || (0..).map(SourceId);
        let (fits, opened, mut settings) = consult(
            self.inputs,
            &mut Default::default(),
            &self.options,
            memory.samples(),
            |catalog| {
                let fault = |message| Diagnostic::new(message, Default::default());
                for (option, time) in &bounds {
                    let checked = catalog.check_literal(time, Type::Timestamp);
                    checked.map_err(|why| fault(format!("in {option}: {why}")))?;
                }
                let sources = ids().zip(&sources).zip(&needs);
                let fits = sources.map(|((id, source), needs)| needs.fit(catalog, id, source));
                fits.collect::<Result<Vec<_>, _>>().map_err(fault)
            },
        )?;
        (settings.parameters).extend(bounds.map(|(name, time)| (name.to_owned(), time)));
        (ids().zip(&fits)).for_each(|(id, fit)| fit.apply(&mut image, id));
        image.program.sources = opened.iter().map(|it| it.source.clone()).collect();
        // SAFETY: the caller's promise. Only layouts depend on paths, and no code on sources.
        let (program, kernels) = unsafe { image.load() }?;
        let query = Query::of_program(Precompiled { program, kernels }, settings);
        Ok(attach(
            query,
            memory,
            opened,
            fits.into_iter().flat_map(|it| it.warning),
        ))
    }
}

impl Binary {
    fn check_fixed(&self, given: &Options) -> Result<(), RunError> {
        let differs = |name: &&String| {
            let (given, fixed) = (
                given.parameters.get(*name),
                self.defaults.parameters.get(*name),
            );
            given.is_some() && given != fixed
        };
        self.fixed.iter().find(differs).map_or(Ok(()), |name| {
            Err(RunError::Usage(format!(
                "${name} shapes the plan, so another value needs the query compiled again"
            )))
        })
    }
}

struct Precompiled {
    program: Program,
    kernels: Loaded,
}

// SAFETY: both come from one image.
unsafe impl Code for Precompiled {
    fn program(&self) -> &Program {
        &self.program
    }

    fn compiler(&self) -> &dyn Compiler {
        &self.kernels
    }

    fn explain(&self) -> Result<String, RunError> {
        Err(RunError::Usage("a compiled binary keeps no plan".into()))
    }

    fn compile_time(&self) -> Duration {
        Duration::ZERO
    }
}
