//! The arguments that leave a query's plan as it is.

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::machine;
use crate::{Builder, Input, Options, OutputFormat, RunError, Speculation};

/// How inputs are read. Given to `weir compile`, these become the binary's defaults.
#[derive(Args, Clone, Default)]
pub struct ReadArguments {
    /// The inputs' format, such as json, csv, logfmt, access, syslog or text [default: detected]
    #[arg(long, help_heading = "Input")]
    format: Option<String>,

    /// Give $NAME a value
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter, help_heading = "Input")]
    param: Vec<(String, String)>,

    /// Keep the rows at or after this time
    #[arg(long, value_name = "TIME", help_heading = "Time")]
    since: Option<String>,

    /// Keep the rows before this time
    #[arg(long, value_name = "TIME", help_heading = "Time")]
    until: Option<String>,

    /// How times are spelt, as in '%d/%m/%Y %H:%M' or 'dd/MM/yyyy HH:mm'
    #[arg(long, value_name = "PATTERN", help_heading = "Time")]
    time_format: Option<String>,

    /// The year of dates that have none
    #[arg(long, value_parser = clap::value_parser!(i32).range(1678..=2261), help_heading = "Time")]
    year: Option<i32>,

    /// The zone of times that have none, and of days [default: UTC]
    #[arg(
        long,
        value_name = "ZONE",
        allow_hyphen_values = true,
        help_heading = "Time"
    )]
    timezone: Option<String>,

    /// On live input, wait this long for late rows, and then reject them [default: correct the result]
    #[arg(long, value_name = "LENGTH", help_heading = "Time")]
    lateness: Option<String>,
}

#[derive(Args, Clone, Default)]
pub struct ResourceArguments {
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Resources")]
    threads: Option<u16>,

    /// The most that groups and sorted rows may take, as in 512M [default: half the memory]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Resources")]
    memory_limit: Option<usize>,

    #[arg(long, hide = true, value_parser = clap::value_parser!(u32).range(1..=16 << 20))]
    block_bytes: Option<u32>,

    #[arg(long, hide = true)]
    speculation: Option<SpeculationArgument>,
}

#[derive(Args, Default)]
pub struct RunArguments {
    #[command(flatten)]
    pub read: ReadArguments,

    /// Go on reading files as they are written, rotated and added
    #[arg(short = 'F', long, help_heading = "Input")]
    pub follow: bool,

    /// Keep checkpoints in this folder, and go on from the one that is there
    #[arg(long, value_name = "DIR", help_heading = "Input")]
    pub state: Option<PathBuf>,

    #[arg(long, hide = true)]
    pub checkpoint_millis: Option<u64>,

    /// Keep rejected records in this file, as JSON lines
    #[arg(long, value_name = "PATH", help_heading = "Input")]
    pub rejects: Option<PathBuf>,

    /// Stop at the first rejected record
    #[arg(long, help_heading = "Input")]
    pub strict: bool,

    /// Write the result to a file, whose extension picks the format
    #[arg(short, long, value_name = "PATH", help_heading = "Output")]
    pub output: Vec<String>,

    /// table, json, csv, tsv, markdown, logfmt, raw or excel [default: table on a terminal, else
    /// json]
    #[arg(long, value_name = "FORMAT", value_parser = style, help_heading = "Output")]
    pub output_format: Option<Style>,

    /// Report rows, bytes and times at the end
    #[arg(long, help_heading = "Output")]
    pub stats: bool,

    #[command(flatten)]
    pub resources: ResourceArguments,

    #[cfg(feature = "cluster")]
    #[command(flatten)]
    pub cluster: super::cluster::ClusterArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum SpeculationArgument {
    Off,
    Eager,
}

/// How a result is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Table,
    Encoded(OutputFormat),
}

impl ReadArguments {
    /// Gives `builder` these arguments, the rest of `options`, and `inputs` as they were written.
    pub fn apply<'a>(
        &self,
        builder: Builder,
        options: Options,
        inputs: impl IntoIterator<Item = &'a String>,
    ) -> Result<Builder, RunError> {
        let mut builder = builder.allow_files().allow_code().options(Options {
            format: self.format.clone(),
            timezone: self.timezone.clone(),
            time_format: self.time_format.clone(),
            year: self.year,
            lateness: self.lateness.clone(),
            parameters: self.param.iter().cloned().collect(),
            ..options
        });
        for argument in inputs {
            let InputArgument { name, inputs } = InputArgument::open(argument)?;
            builder = match name {
                Some(name) => builder.bind(name, inputs),
                None => builder.inputs(inputs),
            };
        }
        let builder = self.since.iter().fold(builder, Builder::since);
        Ok(self.until.iter().fold(builder, Builder::until))
    }
}

impl ResourceArguments {
    pub fn threads(&self) -> NonZeroUsize {
        let threads = self.threads.and_then(|it| NonZeroUsize::new(it.into()));
        let threads = threads.or_else(|| std::thread::available_parallelism().ok());
        threads.unwrap_or(NonZeroUsize::MIN)
    }

    pub fn options(&self) -> Options {
        Options {
            threads: Some(self.threads()),
            memory_limit: self.memory_limit.or_else(|| Some(machine::memory()? / 2)),
            block_bytes: (self.block_bytes).and_then(|it| NonZeroUsize::new(it as usize)),
            speculation: match self.speculation {
                Some(SpeculationArgument::Off) => Speculation::Off,
                Some(SpeculationArgument::Eager) => Speculation::Eager,
                None => Speculation::Adaptive,
            },
            ..Options::default()
        }
    }
}

impl RunArguments {
    /// Those that [`ReadArguments::apply`] does not set.
    pub fn options(&self) -> Options {
        let state = self.state.clone();
        #[cfg(feature = "cluster")]
        let state = state.map(|state| self.cluster.folder_in(&state));
        Options {
            follow: self.follow,
            state,
            checkpoint_interval: self.checkpoint_millis.map(Duration::from_millis),
            strict: self.strict,
            ..self.resources.options()
        }
    }
}

/// The input of a source that has no other, unless that would wait for typing.
pub fn standard_input(source: &str) -> Result<Input, RunError> {
    match io::stdin().is_terminal() {
        true => Err(no_input(source, "name a file, or pipe one in")),
        false => Input::stdin(),
    }
}

pub fn no_input(source: &str, advice: &str) -> RunError {
    RunError::Usage(format!("`{source}` has no input; {advice}"))
}

/// `PATH` or `NAME=PATH`, where the path may be a glob or `-`.
struct InputArgument<'a> {
    name: Option<&'a str>,
    inputs: Vec<Input>,
}

impl<'a> InputArgument<'a> {
    /// A path such as `day=01/app.log` is taken whole if it exists.
    fn open(argument: &'a str) -> Result<Self, RunError> {
        let open = |path| match path {
            "-" => Ok(vec![Input::stdin()?]),
            path => Input::matching(path),
        };
        let (name, inputs) = match (open(argument), argument.split_once('=')) {
            (Err(_), Some((name, path))) if is_name(name) => (Some(name), open(path)?),
            (inputs, _) => (None, inputs?),
        };
        Ok(Self { name, inputs })
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && !text.contains('/')
}

pub fn parameter(argument: &str) -> Result<(String, String), String> {
    let (name, value) = argument.split_once('=').ok_or("write NAME=VALUE")?;
    Ok((name.trim_start_matches('$').into(), value.into()))
}

pub fn style(name: &str) -> Result<Style, String> {
    if name.eq_ignore_ascii_case("table") {
        return Ok(Style::Table);
    }
    let known = "use table, json, csv, tsv, markdown, logfmt, raw or excel";
    name.parse().map(Style::Encoded).map_err(|_| known.into())
}

/// Bytes, or `K`, `M`, `G` or `T` of them, in powers of 1,024.
pub fn size(text: &str) -> Result<usize, String> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let shift = match text[number.len()..].to_ascii_lowercase().as_str() {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        "t" | "tb" | "tib" => Some(40),
        _ => None,
    };
    match (number.trim().parse::<f64>(), shift) {
        (Ok(number), Some(shift)) if number > 0.0 => Ok((number * 2f64.powi(shift)) as usize),
        _ => Err("write a size such as 512M or 1.5G".into()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_sizes() {
        for (text, expected) in [
            ("100", Some(100)),
            ("512M", Some(512 << 20)),
            ("1.5 GiB", Some(3 << 29)),
            ("2kb", Some(2048)),
            ("0", None),
            ("-1G", None),
            ("G", None),
            ("5 parsecs", None),
        ] {
            assert_eq!(super::size(text).ok(), expected, "{text}");
        }
    }
}
