//! A script's outputs: its queries, and the streams that it writes and does not read.

use weir_ir::{Behavior, Node, Operation, Output, OutputColumn};

use super::{Definition, Visible};
use crate::ast::{self, Ident};
use crate::bind::Binder;
use crate::bind::names::same_ignoring_case;
use crate::bind::relation::{Column, Relation};
use crate::bind::value::Typed;
use crate::diagnostic::{Diagnostic, Result, Span};

pub enum Request<'a> {
    Query {
        query: &'a ast::Query,
        visible: Visible,
        is_live: bool,
    },
    Target(&'a Ident),
}

impl Binder<'_> {
    pub(super) fn outputs(&mut self, requests: &[Request<'_>], autocreate: bool) -> Result<()> {
        let (everything, mut outputs, mut read) =
            (self.definitions.visible, Vec::new(), Vec::new());
        for request in requests {
            let output = match *request {
                Request::Query {
                    query,
                    visible,
                    is_live,
                } => {
                    self.definitions.visible = visible;
                    let relation = self.result(|binder| {
                        if is_live {
                            binder.ask_for_changes();
                        }
                        binder.query(query)
                    })?;
                    self.output(relation)
                }
                Request::Target(name) => {
                    self.definitions.visible = everything;
                    let output = self.target(name, autocreate)?;
                    self.streams
                        .uses
                        .retain(|used| !same_ignoring_case(used, &name.text));
                    output
                }
            };
            read.append(&mut self.streams.uses);
            outputs.push(output);
        }
        let is_read = |target: &String| read.iter().any(|read| same_ignoring_case(read, target));
        // A topic that the script declares or creates is written even so.
        let is_kept = |output: &Output| output.message.is_some() && self.is_wanted_topic(output);
        outputs.retain(|output| is_kept(output) || !output.target.as_ref().is_some_and(is_read));
        outputs.sort_by_key(|output| output.message.is_some());
        self.plan.outputs = outputs;
        Ok(())
    }

    fn target(&mut self, name: &Ident, autocreate: bool) -> Result<Output> {
        let entry = self.definitions.get(name)?;
        if entry
            .as_ref()
            .is_some_and(|entry| !matches!(*entry.definition, Definition::Source(_)))
        {
            return Err(Diagnostic::new(
                format!("`{}` is not a stream or a table", name.text),
                name.span,
            )
            .with_help("write to another name"));
        }
        let is_placed = self
            .settings
            .placed_targets
            .iter()
            .any(|placed| same_ignoring_case(placed, &name.text));
        let autocreate = autocreate && !is_placed;
        let mut relation = self.result(|binder| binder.named(name))?;
        let declared = entry.as_ref().and_then(|entry| match &*entry.definition {
            Definition::Source(declaration) => Some(&declaration.source),
            _ => None,
        });
        let output = if !is_placed && self.is_topic(name, declared)? {
            self.messages(relation)?
        } else {
            if autocreate && entry.is_none() {
                add_bounds(&mut relation, name.span);
            }
            self.output(relation)
        };
        Ok(Output {
            target: Some(name.text.clone()),
            autocreate,
            ..output
        })
    }

    pub(in crate::bind) fn output(&mut self, mut relation: Box<Relation>) -> Output {
        let output = self.columns_of(&mut relation);
        Output {
            node: relation.node,
            ..output
        }
    }

    /// An output of the relation's columns, with a placeholder for its node.
    pub(super) fn columns_of(&mut self, relation: &mut Relation) -> Output {
        relation.order_by_time();
        let computed = self.compute_columns(relation);
        let named = relation.table.columns.iter().zip(&computed);
        let mut columns: Vec<_> = named
            .map(|(column, id)| OutputColumn {
                name: column.name.clone(),
                column: *id,
                spread: false,
            })
            .collect();
        for column in self.late_fields(&relation.table, &computed) {
            let mut name = "_rest".to_owned();
            while columns.iter().any(|column| column.name == name) {
                name.push('_');
            }
            columns.push(OutputColumn {
                name,
                column,
                spread: true,
            });
        }
        Output {
            target: None,
            autocreate: false,
            node: Node::leaf(Operation::Single),
            columns,
            behavior: Behavior::default(),
            message: None,
        }
    }
}

/// A target that is made to fit its rows also says which window each is of.
fn add_bounds(relation: &mut Relation, span: Span) {
    let columns = &mut relation.table.columns;
    for (name, bound) in ["window_start", "window_end"].into_iter().zip(
        relation
            .bounds
            .take()
            .into_iter()
            .flat_map(|it| [it.start, it.end]),
    ) {
        if !columns
            .iter()
            .any(|column| column.name.eq_ignore_ascii_case(name))
        {
            columns.push(Column::new(name, Typed::new(bound, span)));
        }
    }
}
