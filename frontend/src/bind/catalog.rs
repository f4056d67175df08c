//! What the binder asks of its host.

use weir_ir::{Parameter, Schema, SchemaColumn, Source, SourceId, Type};

/// Knows the data, and how values are spelt. An error is shown at its place in the query.
pub trait Catalog {
    /// Samples a source. Called once for each, in order of id, when a query first uses it.
    fn open(&mut self, id: SourceId, source: &Source) -> Result<Schema, String>;

    /// Searches an [open](Schema::open) source, ignoring case, for a path that its sample lacked.
    /// A host that cannot search, as on a pipe, answers with the path as it was asked.
    fn find(&mut self, id: SourceId, path: &[String]) -> Option<SchemaColumn>;

    /// Whether `text` can be cast to `ty`.
    fn check_literal(&self, text: &str, ty: Type) -> Result<(), String>;

    /// Whether `text` fits a parameter that has a syntax, such as [`Parameter::Regex`].
    fn check_argument(&self, text: &str, parameter: Parameter) -> Result<(), String>;

    /// Takes a setting of Kafka's clients. All come before any source is opened.
    fn set(&mut self, _name: &str, _value: &str) {}

    /// `None` unless the source, which is open, is a topic.
    fn topic(&self, _id: SourceId) -> Option<Topic> {
        None
    }

    /// Whether the target of an `INSERT INTO`, which has no other place, is to be a topic.
    fn takes_as_topic(&mut self, _target: &Source) -> Result<bool, String> {
        Ok(false)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// It is read only to its present end.
    Finite,
    Endless,
}
