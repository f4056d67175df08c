//! A target that is a topic: which of a row's columns are its message's value, and which are not.

use weir_ir::{
    CastMode, Change, ColumnId, Expr, MessageCells, Node, Operation, Output, OutputColumn, Source,
    Type,
};

use super::Definition;
use crate::ast::Ident;
use crate::bind::names::same_ignoring_case;
use crate::bind::relation::Relation;
use crate::bind::{Binder, names};
use crate::diagnostic::{Diagnostic, Result};

impl Binder<'_> {
    /// Whether the host takes the target for a topic. A name in single quotes is a file's.
    pub(super) fn is_topic(&mut self, name: &Ident, declared: Option<&Source>) -> Result<bool> {
        if declared.is_none() && self.sql[name.span.range()].starts_with(['\'', '‘', '’']) {
            return Ok(false);
        }
        let undeclared = Source {
            name: name.text.clone(),
            ..Source::default()
        };
        let answer = self.catalog.takes_as_topic(declared.unwrap_or(&undeclared));
        answer.map_err(|reason| Diagnostic::new(reason, name.span))
    }

    /// Whether the script itself has said that this output is a topic, or that one be made for it.
    pub(super) fn is_wanted_topic(&self, output: &Output) -> bool {
        let is_its = |name: &str| {
            output
                .target
                .as_deref()
                .is_some_and(|it| same_ignoring_case(it, name))
        };
        let entry = self.definitions.visible().find(|it| is_its(&it.name.text));
        match entry.as_ref().map(|entry| &*entry.definition) {
            Some(Definition::Source(declaration)) => declaration.source.option("topic").is_some(),
            _ => output.autocreate,
        }
    }

    /// `_key` and `_timestamp` are the message's own. Groups add their keys, and a window its start.
    pub(super) fn messages(&mut self, mut relation: Box<Relation>) -> Result<Output> {
        let mut take = |name: &str| {
            let columns = &mut relation.table.columns;
            let at = columns.iter().position(|column| column.name == name)?;
            Some(columns.remove(at).value)
        };
        let (key, timestamp) = (take("_key"), take("_timestamp"));
        let timestamp = timestamp.map(|it| self.cast(it, Type::Timestamp, CastMode::Strict));
        let timestamp = timestamp.transpose()?;
        let bounds = relation.bounds.take();
        let key = key.map(|key| vec![("_key".to_owned(), key.expr)]);
        let groups = bounds.as_ref().map(|it| it.keys.clone());
        let groups = groups.or_else(|| final_key(&relation.node));
        let key = key.or_else(|| Some(self.named_keys(&groups?, &relation)));

        let mut output = self.columns_of(&mut relation);
        let values = output.columns.len();
        let mut cell = |name: &str, value: Expr| {
            output.columns.push(OutputColumn {
                name: name.to_owned(),
                column: self.compute(&mut relation, name, value),
                spread: false,
            });
            output.columns.len() - 1
        };
        let message = Some(MessageCells {
            values,
            key: key.map(|key| Vec::from_iter(key.into_iter().map(|it| cell(&it.0, it.1)))),
            start: bounds.map(|bounds| cell("_window_start", bounds.start)),
            timestamp: timestamp.map(|time| cell("_timestamp", time.expr)),
        });
        Ok(Output {
            message,
            node: relation.node,
            ..output
        })
    }

    /// Each by the name under which it is selected, if it is.
    fn named_keys(&self, keys: &[ColumnId], relation: &Relation) -> Vec<(String, Expr)> {
        let named = keys.iter().map(|&key| {
            let mut shown = relation.table.columns.iter();
            let shown = shown.find(|column| column.value.expr.as_column() == Some(key));
            let name = shown.map_or(&self.plan.columns[key.index()].name, |it| &it.name);
            (name.clone(), self.plan.read(key))
        });
        let mut keys: Vec<_> = named.collect();
        names::make_unique(keys.iter_mut().map(|key| &mut key.0).collect());
        keys
    }
}

/// The key of a table that is given at the end of input, which its changes would have had too.
fn final_key(mut node: &Node) -> Option<Vec<ColumnId>> {
    use Operation::{Aggregate, Filter, Limit, Map, Sort};
    loop {
        match &node.operation {
            Map(_) | Filter(_) | Sort(_) | Limit { .. } => node = node.inputs.first()?,
            Aggregate {
                keys, window: None, ..
            } => return Some(keys.iter().map(|key| key.0).collect()),
            Operation::Change(Change::Final { identity }) => {
                return identity.iter().map(Expr::as_column).collect();
            }
            _ => return None,
        }
    }
}
