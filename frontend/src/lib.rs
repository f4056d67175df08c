//! SQL text to a plan: lexer, grammar, binder and diagnostics.
//!
//! One grammar accepts standard SQL and the streaming dialects, and the dialects end here. This
//! crate does no I/O: the binder asks a [`Catalog`] about the data.

#![forbid(unsafe_code)]

pub mod ast;
mod bind;
mod diagnostic;
mod syntax;

pub use bind::{
    Bound, Catalog, EmitMode, HostFunction, Settings, Topic, bind, function_names, hosted,
};
pub use diagnostic::{Diagnostic, Span};
pub use syntax::{
    Piece, keywords, outline, parse, parse_expression, secrets, without_secrets, words,
};
