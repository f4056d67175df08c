//! `INSERT INTO`. A stream that the script writes is the union of its writers.

use weir_ir::{CastMode, Literal, Type};

use super::Visible;
use crate::ast::{Ident, Insert};
use crate::bind::Binder;
use crate::bind::names::{self, choose, same_ignoring_case};
use crate::bind::relation::{Column, Relation};
use crate::bind::value::Typed;
use crate::diagnostic::{Diagnostic, Result, Span};

#[derive(Clone)]
pub struct Writer<'a> {
    pub insert: &'a Insert,
    pub visible: Visible,
}

#[derive(Default)]
pub struct Streams<'a> {
    pub writers: Vec<Writer<'a>>,
    /// The streams whose writers are being bound, outermost first.
    open: Vec<String>,
    /// Each use of a stream, as an output or by a query.
    pub uses: Vec<String>,
}

impl Streams<'_> {
    pub fn is_written(&self, name: &str) -> bool {
        self.writers
            .iter()
            .any(|writer| same_ignoring_case(&writer.insert.target.text, name))
    }
}

impl Binder<'_> {
    /// All that is written to `name`, as the `declared` columns if there are any.
    pub(in crate::bind) fn written_rows(
        &mut self,
        name: &str,
        declared: &[(String, Type)],
        span: Span,
    ) -> Result<Box<Relation>> {
        if let Some(first) = self
            .streams
            .open
            .iter()
            .position(|open| same_ignoring_case(open, name))
        {
            let cycle = [&self.streams.open[first..], &[name.to_owned()]]
                .concat()
                .join("`, which is written from `");
            return Err(Diagnostic::new(
                format!(
                    "a stream cannot feed itself: `{}`",
                    cycle.replacen(", which is", " is", 1)
                ),
                span,
            )
            .with_help("its rows would go round for ever; write to a stream with another name"));
        }
        self.streams.open.push(name.to_owned());
        self.streams.uses.push(name.to_owned());
        let mut writers = self.streams.writers.clone();
        writers.retain(|writer| same_ignoring_case(&writer.insert.target.text, name));
        let (here, mut inputs) = (self.definitions.visible, Vec::new());
        for Writer { insert, visible } in &writers {
            self.definitions.visible = *visible;
            let mut rows = self.query(&insert.query)?;
            self.conform(&mut rows, insert, declared)?;
            inputs.push(rows);
        }
        self.definitions.visible = here;
        self.streams.open.pop();
        match writers.as_slice() {
            [_, .., last] => self.union(inputs, last.insert.target.span),
            _ => Ok(inputs.remove(0)),
        }
    }

    /// Gives a writer's columns the names and the types of its target's.
    pub(in crate::bind) fn conform(
        &mut self,
        rows: &mut Relation,
        insert: &Insert,
        declared: &[(String, Type)],
    ) -> Result<()> {
        let Insert {
            target,
            columns: listed,
            ..
        } = insert;
        let wanted = if listed.is_empty() {
            declared.len()
        } else {
            listed.len()
        };
        let mut given = rows.table.columns.clone();
        // SQLstream's queries may select ROWTIME, which no stream declares.
        if given.len() == wanted + 1 {
            given.retain(|column| !column.name.eq_ignore_ascii_case("rowtime"));
        }
        match wanted {
            0 => return Ok(()),
            _ if wanted == given.len() => {}
            _ => {
                let message = format!(
                    "the query has {} columns, where `{}` takes {wanted}",
                    rows.table.columns.len(),
                    target.text
                );
                return Err(Diagnostic::new(message, target.span).with_help(format!(
                    "list those that it fills, as in INSERT INTO {} (a, b)",
                    target.text
                )));
            }
        }
        for (column, name) in given.iter_mut().zip(listed) {
            column.name.clone_from(&name.text);
        }
        let columns = if declared.is_empty() {
            given
        } else {
            self.as_declared(given, listed, declared, target.span)?
        };
        self.project(columns, None, rows);
        Ok(())
    }

    fn as_declared(
        &mut self,
        given: Vec<Column>,
        listed: &[Ident],
        declared: &[(String, Type)],
        span: Span,
    ) -> Result<Vec<Column>> {
        let known = || declared.iter().map(|column| column.0.as_str());
        let mut values = vec![None; declared.len()];
        for (index, column) in given.into_iter().enumerate() {
            let place = match listed.get(index) {
                None => index,
                Some(name) => match choose(&name.text, name.span, known().zip(0..))? {
                    Some(place) if values[place].is_none() => place,
                    Some(_) => {
                        return Err(Diagnostic::new(
                            format!("`{}` is listed twice", name.text),
                            name.span,
                        ));
                    }
                    None if name.is("rowtime") => continue,
                    None => return Err(names::unknown("column", &name.text, name.span, known())),
                },
            };
            values[place] = Some(column.value);
        }
        let column = |((name, ty), value): (&(String, Type), Option<Typed>)| {
            let value = value.unwrap_or(Typed::literal(Literal::Null, span));
            Ok(Column::new(
                name,
                self.as_type(value, *ty, CastMode::Strict)?,
            ))
        };
        declared.iter().zip(values).map(column).collect()
    }

    /// As a cast, except that `Any`, which stands for no declared type, leaves the guess.
    pub(in crate::bind) fn as_type(&self, value: Typed, ty: Type, mode: CastMode) -> Result<Typed> {
        if ty == Type::Any {
            Ok(value)
        } else {
            self.cast(value, ty, mode)
        }
    }
}
