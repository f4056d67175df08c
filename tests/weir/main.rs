//! weir, tested from the outside: through its API and its command line.

mod command_line;
mod embed_filters;
mod embed_pushing;
mod embed_ring;
mod embedding;
mod fast_path;
mod following;
mod golden;
mod live;
mod manual;
mod model;
mod native;
mod patterns;
mod program;
mod pty;
mod resuming;
mod saving;
#[cfg(feature = "server")]
mod server;
#[cfg(feature = "shell")]
mod shell;
mod streams;
mod terminal;
mod topics;
mod udx;

/// The seeds of a property test: `usual` of them, or as many as `SEEDS` asks for.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(usual, |count| count.parse().unwrap())
}
