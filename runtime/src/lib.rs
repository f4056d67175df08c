//! Runs a compiled program: sources, formats, operators, functions and sinks.
//!
//! This crate knows neither SQL nor Cranelift, so a program that links only it holds no compiler.
//! Start at [`engine`], which drives the rest.

pub mod checkpoint;
pub mod encode;
pub mod engine;
mod error;
pub mod format;
pub mod function;
pub mod group;
pub mod image;
pub mod kernel;
pub mod memory;
mod operator;
pub mod row;
pub mod source;
pub mod time;
pub mod topic;
pub mod udx;
pub mod value;

pub use error::{Error, Reject, RejectedRecord, Result};
