//! The syntax tree: what was written and where, with no name resolved and no type known.
//!
//! No tree is deeper than [`MAX_NESTING`](weir_ir::MAX_NESTING), so it is safe to recurse over one.
//! What people write by the thousand (`AND`, `OR`, `IN`, `UNION`, `CASE` arms) is a flat list.

mod expr;
mod pattern;
mod query;
mod statement;

pub use expr::*;
pub use pattern::*;
pub use query::*;
pub use statement::*;

use crate::Span;

/// A name, without its quotes.
#[derive(Clone, Debug, PartialEq)]
pub struct Ident {
    pub text: String,
    pub quoted: bool,
    pub span: Span,
}

impl Ident {
    /// Whether this is `word`, in any case.
    pub fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }
}

/// A node and the place where it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Spanned<T> {
    pub node: T,
    pub span: Span,
}
