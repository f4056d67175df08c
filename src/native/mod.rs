//! Compiled binaries: a query, bound to a sample and compiled whole, at the end of `weir-run`.
//!
//! [`build`] is all that needs the parser and the compiler. Nothing in `weir-run` calls it, so the
//! linker leaves them out.

mod build;
mod columns;
mod load;
mod probe;
mod route;

use std::collections::HashMap;
use std::fs::{self, File};
use std::{env, io};

use serde::{Deserialize, Serialize};
use weir_ir::Source;
use weir_runtime::image::{Image, file};

pub use route::handle;

use crate::{Options, RunError};
use columns::Needs;

/// Names the build. Only a program with the same stamp can run the code that this one generates.
const STAMP: &str = concat!(
    "weir ",
    env!("CARGO_PKG_VERSION"),
    " (",
    env!("WEIR_TARGET"),
    ", ",
    env!("WEIR_BUILD"),
    ")"
);

const RUNNER: &str = "weir-run";

/// The parameters that stand for the bounds on time. No query can spell them.
const SINCE: &str = "--since";
const UNTIL: &str = "--until";

/// All that a binary holds besides the runtime.
#[derive(Serialize, Deserialize)]
pub struct Binary {
    pub sql: String,
    pub defaults: Defaults,
    /// The parameters that the plan depends on, as it does on one in `LIMIT`.
    pub fixed: Vec<String>,
    /// The SQL as checkpoints know it.
    words: String,
    usual: Variants,
    /// Those for followed input, or why there are none, unless they are the same.
    followed: Option<Result<Variants, String>>,
}

#[derive(Serialize, Deserialize)]
struct Variants {
    plain: Variant,
    /// The same query between [`SINCE`] and [`UNTIL`], unless it has no time. It is kept apart so
    /// that a run without bounds need not read the time.
    bounded: Option<Variant>,
}

#[derive(Serialize, Deserialize)]
struct Variant {
    image: Image,
    /// By source.
    needs: Vec<Needs>,
}

/// The options that were given when compiling, which hold unless they are given again.
#[derive(Serialize, Deserialize)]
pub struct Defaults {
    format: Option<String>,
    timezone: Option<String>,
    time_format: Option<String>,
    year: Option<i32>,
    lateness: Option<String>,
    since: Option<String>,
    until: Option<String>,
    pub parameters: HashMap<String, String>,
}

impl Binary {
    /// The one at the end of the running program.
    pub fn own() -> Result<Self, RunError> {
        // The link holds even if the file has just been replaced.
        let program = File::open("/proc/self/exe").or_else(|_| File::open(env::current_exe()?));
        let binary = program.map_err(file::Fault::Io);
        let binary = binary.and_then(|program| file::read(&program, STAMP));
        binary.map_err(|fault| RunError::Input(fault.to_string()))
    }

    /// A copy of the `weir-run` that is beside the running program, with this at its end.
    pub fn executable(&self) -> Result<Vec<u8>, RunError> {
        let program = env::current_exe().map_err(RunError::io("finding weir's own folder"))?;
        let runner = program.with_file_name(RUNNER);
        let unfit = |how| {
            RunError::Input(format!(
                "{} is {how}; `cargo build` and `cargo install` make it together with weir",
                runner.display()
            ))
        };
        let mut bytes = match fs::read(&runner) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(unfit("missing")),
            bytes => bytes.map_err(RunError::io(runner.display()))?,
        };
        if !file::bears(&bytes, STAMP) {
            return Err(unfit("from another build"));
        }
        file::append(&mut bytes, STAMP, self)?;
        Ok(bytes)
    }

    pub fn sources(&self) -> &[Source] {
        &self.usual.plain.image.program.sources
    }

    /// The names of the query's `$name`s.
    pub fn parameters(&self) -> &[String] {
        &self.usual.plain.image.program.parameters
    }
}

impl Defaults {
    fn of(options: &Options, plan: &weir_frontend::Settings) -> Self {
        Self {
            format: options.format.clone(),
            timezone: options.timezone.clone(),
            time_format: options.time_format.clone(),
            year: options.year,
            lateness: options.lateness.clone(),
            since: plan.since.clone(),
            until: plan.until.clone(),
            parameters: options.parameters.clone(),
        }
    }

    fn fill(mut self, options: &mut Options, plan: &mut weir_frontend::Settings) {
        for (given, default) in [
            (&mut options.format, self.format),
            (&mut options.timezone, self.timezone),
            (&mut options.time_format, self.time_format),
            (&mut options.lateness, self.lateness),
            (&mut plan.since, self.since),
            (&mut plan.until, self.until),
        ] {
            *given = given.take().or(default);
        }
        options.year = options.year.or(self.year);
        self.parameters.extend(options.parameters.drain());
        options.parameters = self.parameters;
    }

    /// Those that are set, parameters aside, as they would be written.
    pub fn options(&self) -> impl Iterator<Item = String> {
        let options = [
            ("--format", self.format.clone()),
            ("--timezone", self.timezone.clone()),
            ("--time-format", self.time_format.clone()),
            ("--year", self.year.map(|year| year.to_string())),
            ("--lateness", self.lateness.clone()),
            (SINCE, self.since.clone()),
            (UNTIL, self.until.clone()),
        ];
        (options.into_iter()).filter_map(|(name, value)| Some(format!("{name} '{}'", value?)))
    }
}
