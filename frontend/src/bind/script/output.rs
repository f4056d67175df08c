//! A script's outputs: its queries, and the streams that it writes and does not read.

use weir_ir::{Behavior, Output, OutputColumn};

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
        outputs.retain(|output| !output.target.as_ref().is_some_and(is_read));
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
        if autocreate && entry.is_none() {
            add_bounds(&mut relation, name.span);
        }
        Ok(Output {
            target: Some(name.text.clone()),
            autocreate,
            ..self.output(relation)
        })
    }

    pub(in crate::bind) fn output(&mut self, mut relation: Box<Relation>) -> Output {
        relation.order_by_time();
        let computed = self.compute_columns(&mut relation);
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
            node: relation.node,
            columns,
            behavior: Behavior::default(),
        }
    }
}

/// A target that is made to fit its rows also says which window each is of.
fn add_bounds(relation: &mut Relation, span: Span) {
    let columns = &mut relation.table.columns;
    for (name, bound) in ["window_start", "window_end"]
        .into_iter()
        .zip(relation.bounds.take().into_iter().flatten())
    {
        if !columns
            .iter()
            .any(|column| column.name.eq_ignore_ascii_case(name))
        {
            columns.push(Column::new(name, Typed::new(bound, span)));
        }
    }
}
