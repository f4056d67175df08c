//! The frontend's tests, as one binary.

mod golden;
mod mutation;
mod precedence;
mod syntax;
