//! `MATCH_RECOGNIZE` and Striim's `MATCH_PATTERN`.

use super::relation::Relation;
use super::{Binder, unsupported};
use crate::ast::{MatchPattern, MatchRecognize, Select, Spanned};
use crate::diagnostic::{Result, Span};

impl Binder<'_> {
    /// The matches among the rows of `input`.
    pub(super) fn match_recognize(
        &mut self,
        _input: Box<Relation>,
        _clause: &MatchRecognize,
        span: Span,
    ) -> Result<Box<Relation>> {
        Err(unsupported("MATCH_RECOGNIZE", span))
    }

    /// The whole of a `SELECT` that has a pattern, from its `FROM` to its columns.
    pub(super) fn match_pattern(
        &mut self,
        _select: &Select,
        clause: &Spanned<MatchPattern>,
    ) -> Result<Box<Relation>> {
        Err(unsupported("MATCH_PATTERN", clause.span))
    }
}
