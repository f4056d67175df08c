//! State that outlasts a run.

pub mod codec;
