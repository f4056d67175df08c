//! The frontend's tests, as one binary.

mod binder;
mod catalog;
mod golden;
mod mutation;
mod precedence;
mod syntax;
