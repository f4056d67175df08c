//! The C API of weir: streaming SQL, compiled to machine code.
//!
//! - A function that can fail returns NULL, or an error that the caller owns.
//! - Every argument is borrowed for the call alone, unless its function says otherwise.
//! - A string is UTF-8 and ends in NUL, unless it comes with a length.
//! - A NULL pointer is an error, except for an array of no items and for a function that frees.
//! - A query may be used by many threads at once. Any other object may be by one at a time.
//! - A callback must return: it may not throw or longjmp.

// These are C's names, and each function's contract is the one above: include/weir.h is made of them.
#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod error;
mod function;
mod pointer;
mod query;
mod ring;
mod session;
mod value;
