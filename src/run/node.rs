//! Runs a query as one node of a cluster.

use weir_runtime::Result;
use weir_runtime::engine::node::{self, Credentials, Membership, Network};

use super::{Consumers, Query, Report, Work};

/// Nodes exchange rows and states in forms that any change to the engine may alter.
const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), ", build ", env!("WEIR_BUILD"));

impl Query {
    /// As [`run`](Self::run). Only node 0's consumers are given anything.
    pub(crate) fn run_as_node(
        self,
        consumers: Consumers<'_>,
        network: &mut dyn Network,
    ) -> Result<Report> {
        let Work::Program(code, settings) = self.work else {
            return self.run(consumers);
        };
        let add = |all: Credentials, (name, digest)| all.with_term(name, digest);
        let membership = Membership {
            network,
            credentials: self.identity.terms().fold(Credentials::new(BUILD), add),
        };
        let (program, compiler) = (code.program(), code.compiler());
        let (inputs, mut consumers) = (self.inputs, consumers.connect(&self.outputs)?);
        consumers.sinks.extend(self.topics);
        // SAFETY: that the two belong together is the contract of `Code`.
        let summary = unsafe {
            node::run(
                program, compiler, inputs, &settings, consumers, self.state, membership,
            )
        }?;
        Ok(Report::new(summary, code.compile_time()))
    }

    /// The names of the inputs that can be read only once.
    pub(crate) fn pipes(&self) -> impl Iterator<Item = &str> {
        let pipes = self.inputs.iter().flatten();
        pipes
            .filter(|it| it.size().is_none() && !it.is_topic())
            .map(|it| it.name())
    }
}
