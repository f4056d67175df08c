//! Joins the nodes of a cluster, and carries their parcels on timely dataflow.
//!
//! What a node does with its program is [`weir_runtime::engine::node`]'s business. Each pair of
//! nodes has two connections, which both begin with a `handshake`. One is then handed to timely.
//! Over the other the nodes `watch` each other, and say how the run has ended.

mod dataflow;
mod handshake;
mod meeting;
mod roster;
mod socket;
mod stamp;
mod watch;

pub use dataflow::Dataflow;
pub use roster::{Roster, Token};
