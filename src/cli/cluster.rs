//! The arguments that make a run one node of a cluster.

use std::env;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use weir_cluster::{Dataflow, Roster, Token};

use super::message;
use crate::{Consumers, Query, Report, RunError, Sink, Stopper};

#[derive(Args, Default)]
pub struct ClusterArguments {
    /// Run on these nodes, each of which is given the same query and input
    #[arg(
        long,
        value_name = "HOST:PORT,...",
        value_delimiter = ',',
        requires = "node",
        help_heading = "Cluster"
    )]
    cluster: Vec<String>,

    /// Which of them this is, from 0. Node 0 gives the result
    #[arg(long, value_name = "N", requires = "cluster", help_heading = "Cluster")]
    node: Option<usize>,

    /// How long to wait for a node that has not started, or has fallen silent
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = 30,
        value_parser = clap::value_parser!(u32).range(1..),
        requires = "cluster",
        help_heading = "Cluster"
    )]
    cluster_timeout: u32,
}

/// This process's place in a cluster.
pub struct Node(Roster);

impl ClusterArguments {
    /// `None` outside a cluster. It fails if `state` was kept by the other kind of run.
    pub fn node(&self, state: Option<&Path>) -> Result<Option<Node>, RunError> {
        state.map_or(Ok(()), |state| self.check_state(state))?;
        let Some(node) = self.node else {
            return Ok(None);
        };
        let token = Token::new(env::var_os(Token::VARIABLE).unwrap_or_default().into_vec());
        let timeout = Duration::from_secs(self.cluster_timeout.into());
        Roster::new(self.cluster.clone(), node, token, timeout).map(|it| Some(Node(it)))
    }

    /// Each node has a folder of its own in `state`, so that all can be given the same.
    pub fn folder_in(&self, state: &Path) -> PathBuf {
        (self.node).map_or(state.into(), |node| state.join(format!("node-{node}")))
    }

    fn check_state(&self, state: &Path) -> Result<(), RunError> {
        let (other, keeper) = match self.node {
            Some(_) => ("checkpoint", "one process"),
            None => ("node-0", "a cluster"),
        };
        match state.join(other).exists() {
            false => Ok(()),
            true => Err(RunError::Usage(format!(
                "{} holds the state of {keeper}; \
                 name another folder, or remove that one to start afresh",
                state.display()
            ))),
        }
    }
}

impl Node {
    pub fn is_first(&self) -> bool {
        self.0.own() == 0
    }

    pub fn run<'a>(&self, query: Query, consumers: Consumers<'a>) -> Result<Report, RunError> {
        query.run_as_node(consumers, &mut Dataflow::new(self.0.clone()))
    }

    /// Runs as a node that writes nothing.
    pub fn assist(&self, query: Query, stopper: Stopper) -> Result<Report, RunError> {
        for name in query.pipes() {
            message::warning(format!(
                "only node 0 reads {name}; here it is just a sample"
            ));
        }
        let sinks = Vec::from_iter(query.outputs().iter().map(|_| Sink::rows(|_| {})));
        self.run(query, Consumers::new(sinks).stopper(stopper))
    }

    pub fn print_stats(&self, report: &Report) {
        let (bytes, megabytes) = (report.exchanged as f64, report.exchanged as f64 / 1e6);
        if !self.is_first() {
            return message::note("sent", format!("{megabytes:.3} MB"));
        }
        let share = bytes / (report.records as f64).max(1.0);
        let text = format!("{megabytes:.3} MB, {share:.2} bytes per record");
        message::note("exchanged", text);
    }
}
