//! weir, tested from the outside: through its API and its command line.

mod command_line;
mod embedding;
mod fast_path;
mod golden;
mod manual;
mod model;
mod program;
