//! A run's program, its kernels, and what they have learned of the input.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use parking_lot::Mutex;
use weir_ir::program::{PipelineId, Program};
use weir_ir::{Path, SourceId};

use super::pace::Newest;
use super::speculation::Speculator;
use super::{Settings, Stopper};
use crate::kernel::{Compiler, Effects, Environment, Instance, Kernel, Request};
use crate::row::{Batch, Header};
use crate::source::Chunk;
use crate::udx::Functions;
use crate::value::number;
use crate::{Error, Result};

/// A pipeline, and the signature of the files that it scans.
pub type ScanKey = (PipelineId, Arc<str>);

pub struct Code<'a> {
    pub program: &'a Program,
    pub compiler: &'a dyn Compiler,
    pub settings: &'a Settings,
    pub environment: Arc<Environment>,
    pub stopper: Option<Stopper>,
    /// The `Rows` kernel of each pipeline, once it has been needed.
    kernels: Vec<Mutex<Option<Arc<Kernel>>>>,
    speculators: Mutex<HashMap<ScanKey, Arc<Speculator>>>,
    /// By pipeline.
    newest: Vec<Mutex<Newest>>,
    /// Those of the expected names that no record has had yet.
    unseen: Mutex<Vec<(SourceId, Path)>>,
}

impl<'a> Code<'a> {
    pub fn new(
        program: &'a Program,
        compiler: &'a dyn Compiler,
        settings: &'a Settings,
        stopper: Option<Stopper>,
        seeds: Option<[u64; 2]>,
    ) -> Result<Self> {
        let seeds = seeds.unwrap_or_else(|| [0, 1].map(|n| RandomState::new().hash_one(n)));
        let functions = Arc::new(Functions::link(&program.functions, &settings.functions)?);
        let environment = |constants| {
            let calendar = settings.calendar.clone();
            Arc::new(Environment {
                calendar,
                constants,
                functions: functions.clone(),
                seeds,
                memory_limit: settings.memory_limit,
                lookups: program.operators.iter().map(|_| Arc::default()).collect(),
            })
        };
        let mut code = Self {
            program,
            compiler,
            settings,
            environment: environment(Batch::default()),
            stopper,
            kernels: program.pipelines.iter().map(|_| Mutex::default()).collect(),
            speculators: Mutex::default(),
            newest: program.pipelines.iter().map(|_| Mutex::default()).collect(),
            unseen: Mutex::new(settings.expected.clone()),
        };
        if let Some(pipeline) = program.constants {
            code.environment = environment(code.compute_constants(pipeline)?);
        }
        Ok(code)
    }

    /// The same code, for a second run that shares this one's constants and loaded lookups.
    pub fn copy<'c>(&self, compiler: &'c dyn Compiler) -> Code<'c>
    where
        'a: 'c,
    {
        let mut environment = Environment::clone(&self.environment);
        let lookups = environment.lookups.iter_mut();
        (lookups.filter(|it| it.get().is_none())).for_each(|it| *it = Arc::default());
        Code {
            program: self.program,
            compiler,
            settings: self.settings,
            environment: Arc::new(environment),
            stopper: None,
            kernels: self.kernels.iter().map(|_| Mutex::default()).collect(),
            speculators: Mutex::default(),
            newest: self.newest.iter().map(|_| Mutex::default()).collect(),
            unseen: Mutex::default(),
        }
    }

    fn compute_constants(&self, pipeline: PipelineId) -> Result<Batch> {
        let value = |name: &String| match self.settings.parameters.get(name) {
            Some(text) => Ok(number::infer(text, b'.', false)),
            None => Err(Error::Usage(format!(
                "${name} has no value; give it one with --param {name}=VALUE"
            ))),
        };
        let (mut parameters, mut effects) = (Batch::default(), Effects::default());
        let values: Vec<_> = self
            .program
            .parameters
            .iter()
            .map(value)
            .collect::<Result<_>>()?;
        parameters.push_values(Header::new(0, 0), values);
        self.instance(pipeline, &mut None)?
            .run_rows(&mut parameters, &mut effects)?;
        match effects.rejections.into_iter().next() {
            Some(rejection) => Err(Error::Usage(format!(
                "in a constant of the query: {}",
                rejection.reason
            ))),
            None => Ok(effects.rows),
        }
    }

    /// The instance of a pipeline's `Rows` kernel that is kept in `place`.
    pub fn instance<'p>(
        &self,
        pipeline: PipelineId,
        place: &'p mut Option<Instance>,
    ) -> Result<&'p mut Instance> {
        match place {
            Some(instance) => Ok(instance),
            None => Ok(place.insert(Instance::new(self.kernel(pipeline)?, &self.environment))),
        }
    }

    /// A pipeline's `Rows` kernel.
    pub fn kernel(&self, pipeline: PipelineId) -> Result<Arc<Kernel>> {
        let mut known = self.kernels[pipeline.0].lock();
        let kernel = match &*known {
            Some(kernel) => kernel.clone(),
            None => known
                .insert(self.compiler.kernel(Request::Rows(pipeline))?)
                .clone(),
        };
        Ok(kernel)
    }

    /// The environment in which to scan a file that last changed at `modified`.
    pub fn environment_for(&self, modified: Option<i64>) -> Arc<Environment> {
        let Some(time) = modified.filter(|_| self.settings.takes_years_from_files) else {
            return self.environment.clone();
        };
        let calendar = self.environment.calendar.clone().with_last_change(time);
        Arc::new(Environment {
            calendar,
            ..Environment::clone(&self.environment)
        })
    }

    /// Has the instances that are made from now on meet lookups that are still to be loaded.
    pub fn empty_lookups(&mut self) {
        let lookups = &mut Arc::make_mut(&mut self.environment).lookups;
        lookups.fill_with(Arc::default);
    }

    pub fn speculator(&self, pipeline: PipelineId, signature: &Arc<str>) -> Arc<Speculator> {
        let new = || {
            let ready = self.compiler.ready_scans(pipeline, signature);
            Arc::new(Speculator::new(pipeline, self.settings.speculation, ready))
        };
        self.speculators
            .lock()
            .entry((pipeline, signature.clone()))
            .or_insert_with(new)
            .clone()
    }

    /// Whether every lookup is loaded that a pipeline's rows will meet, in it or after it.
    pub fn has_lookups_for(&self, pipeline: PipelineId) -> bool {
        let mut lookups = self
            .program
            .downstream(pipeline)
            .flat_map(|pipeline| pipeline.lookups());
        lookups.all(|lookup| self.environment.lookups[lookup.0].get().is_some())
    }

    /// The same, for all the pipelines that scan a source.
    pub fn can_scan(&self, source: SourceId) -> bool {
        let mut scans = self.program.scans_of(source);
        scans.all(|scan| self.has_lookups_for(scan))
    }

    /// The latest times that a pipeline's clock has had.
    pub fn newest(&self, pipeline: PipelineId) -> Newest {
        *self.newest[pipeline.0].lock()
    }

    pub fn note_newest(&self, pipeline: PipelineId, newest: Newest) {
        self.newest[pipeline.0].lock().include(newest);
    }

    pub fn look_for_expected(&self, source: SourceId, chunk: &Chunk<'_>) {
        let has = |path: &[String]| {
            chunk
                .file
                .format
                .find(chunk.text(), path, &self.settings.calendar)
                .is_some()
        };
        if !self.settings.expected.is_empty() {
            self.unseen
                .lock()
                .retain(|(of, path)| *of != source || !(has(path) || has(&[path.join(".")])));
        }
    }

    /// Fails if a source that was read to its end never had a name that the query uses.
    pub fn check_expected(&self, source: SourceId) -> Result<()> {
        match self
            .unseen
            .lock()
            .iter()
            .find(|unseen| unseen.0 == source && !self.is_stopped())
        {
            Some((_, path)) => {
                let name = &self.program.sources[source.index()].name;
                Err(Error::Usage(format!(
                    "no record of `{name}` had a column `{}`",
                    path.join(".")
                )))
            }
            None => Ok(()),
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.stopper.as_ref().is_some_and(Stopper::is_stopped)
    }
}
