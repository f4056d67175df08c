//! `weir serve`.

use std::fs;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::arguments::{parameter, size};
use super::execute::Status;
use super::{diagnostic, machine};
use crate::server::{self, Budget, Settings};
use crate::{Error, Options, RunError};

#[derive(Args)]
pub struct Arguments {
    /// The script that declares the tables, views and alerts
    #[arg(short, long)]
    file: PathBuf,

    /// Where to listen. Any address but loopback needs a token
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:10080", value_parser = address)]
    listen: SocketAddr,

    /// The folder that keeps the tables
    #[arg(long, value_name = "DIR", default_value = "weir-state")]
    state: PathBuf,

    /// Drop the stored rows of this table, if its declaration no longer fits them
    #[arg(long, value_name = "TABLE")]
    discard: Vec<String>,

    /// Give $NAME a value
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter)]
    param: Vec<(String, String)>,

    /// The zone of times that have none, and of days [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,

    /// How times are spelt, as in '%d/%m/%Y %H:%M'
    #[arg(long, value_name = "PATTERN")]
    time_format: Option<String>,

    /// Ask every client for the token in this file [default: $WEIR_TOKEN, or none]
    #[arg(long, value_name = "PATH", help_heading = "Access")]
    token_file: Option<PathBuf>,

    /// Answer to this host name, as behind a proxy
    #[arg(long, value_name = "NAME", help_heading = "Access")]
    allow_host: Vec<String>,

    /// The most that the tables may take together [default: half the memory]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    memory_limit: Option<usize>,

    /// The most that one query may take
    #[arg(long, value_name = "SIZE", default_value = "512M", value_parser = size, help_heading = "Limits")]
    query_memory: usize,

    /// The longest that one query may run
    #[arg(long, value_name = "LENGTH", default_value = "30s", value_parser = length, help_heading = "Limits")]
    query_timeout: Duration,

    /// The most subscriptions at one time
    #[arg(
        long,
        value_name = "N",
        default_value_t = 1000,
        help_heading = "Limits"
    )]
    max_subscribers: u32,
}

impl Arguments {
    pub fn run(&self) -> Result<Status, RunError> {
        let sql = fs::read_to_string(&self.file).map_err(RunError::io(self.file.display()))?;
        let sql = sql.trim_start_matches('\u{feff}');
        let memory_limit = self.memory_limit.or_else(|| Some(machine::memory()? / 2));
        let options = Options {
            timezone: self.timezone.clone(),
            time_format: self.time_format.clone(),
            parameters: self.param.iter().cloned().collect(),
            memory_limit,
            ..Options::default()
        };
        let settings = Settings {
            listen: self.listen,
            state: self.state.clone(),
            token: self.token()?,
            hosts: self.allow_host.clone(),
            discard: self.discard.clone(),
            memory_limit: memory_limit.unwrap_or(usize::MAX),
            budget: Budget {
                time: self.query_timeout,
                memory: self.query_memory,
            },
            max_subscribers: self.max_subscribers as usize,
        };
        // Each subscriber takes a descriptor, and the usual soft limit is 1,024.
        let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: maximum,
                maximum,
            },
        );
        match server::serve(sql, options, settings) {
            Ok(()) => Ok(Status::Done),
            Err(Error::Run(error)) => Err(error),
            Err(Error::Query(fault)) => {
                diagnostic::print(&fault, sql, Some(&self.file));
                Ok(Status::Usage)
            }
        }
    }

    fn token(&self) -> Result<Option<String>, RunError> {
        let token = match &self.token_file {
            Some(path) => Some(fs::read_to_string(path).map_err(RunError::io(path.display()))?),
            None => std::env::var("WEIR_TOKEN")
                .ok()
                .filter(|token| !token.is_empty()),
        };
        match token.as_deref().map(str::trim) {
            Some(token) if token.is_empty() || !token.bytes().all(|it| it.is_ascii_graphic()) => {
                Err(RunError::Usage("a token is one word of ASCII".into()))
            }
            token => Ok(token.map(str::to_owned)),
        }
    }
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text
        .to_socket_addrs()
        .ok()
        .and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| "write an address and a port, such as 127.0.0.1:10080".into())
}

fn length(text: &str) -> Result<Duration, String> {
    server::duration("--query-timeout", text)
        .map(|nanos| Duration::from_nanos(nanos.unsigned_abs()))
}
