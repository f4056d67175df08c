//! Runs a compiled program: sources, formats, operators, functions and sinks.
//!
//! This crate knows neither SQL nor Cranelift, so a program that links only it holds no compiler.

pub mod encode;
pub mod format;
pub mod function;
pub mod row;
pub mod time;
pub mod value;
