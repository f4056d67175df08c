//! Formats whose records are a fixed list of named columns: which of them a scan wants.

use weir_ir::layout::Slot;
use weir_ir::{Field, Reading, Schema, SchemaColumn};

use super::escape::push_json_string;
use super::schema::same_ignoring_case;
use crate::row::RowBuilder;
use crate::value::{Value, json};

/// A record that has been cut into columns.
pub trait Columns {
    /// The value of `column`. Text that had escapes is put in `scratch`.
    fn value<'a>(&'a self, column: usize, reading: Reading, scratch: &'a mut String) -> Value<'a>;
}

/// A field that some column fills.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub slot: Slot,
    pub reading: Reading,
}

/// Where the columns of a format go in a row.
#[derive(Debug, Default)]
pub struct Selection {
    targets: Vec<(usize, Target)>,
    /// Each [`Field::Rest`] that does not know every column, with those that it does not know.
    rests: Vec<(Slot, Vec<(usize, String)>)>,
    scratch: String,
}

impl Selection {
    pub fn new(names: &[impl AsRef<str>], fields: &[Field]) -> Self {
        let mut selection = Self::default();
        for (slot, field) in fields.iter().enumerate() {
            match *field {
                Field::Value { ref path, reading } => {
                    let column = position(names, &path.join("."));
                    let target = column.map(|column| (column, Target { slot, reading }));
                    selection.targets.extend(target);
                }
                Field::Rest { ref known } => {
                    let known: Vec<_> = known.iter().filter_map(|it| position(names, it)).collect();
                    let all = names.iter().map(|it| it.as_ref().to_owned()).enumerate();
                    let rest: Vec<_> = all.filter(|(column, _)| !known.contains(column)).collect();
                    selection
                        .rests
                        .extend((!rest.is_empty()).then_some((slot, rest)));
                }
                Field::File | Field::Line | Field::Message(_) => {}
            }
        }
        selection
    }

    /// The target of each of so many `columns`, if a layout can fill them: a piece has one slot.
    pub fn targets(&self, columns: usize) -> Option<Vec<Option<Target>>> {
        let mut targets = vec![None; columns];
        for &(column, target) in &self.targets {
            if targets[column].replace(target).is_some() {
                return None;
            }
        }
        self.rests.is_empty().then_some(targets)
    }

    pub fn wants(&self, column: usize) -> bool {
        !self.rests.is_empty() || self.targets.iter().any(|&(wanted, _)| wanted == column)
    }

    #[inline]
    pub fn fill(&mut self, record: &impl Columns, row: &mut RowBuilder) {
        for &(column, Target { slot, reading }) in &self.targets {
            row.set(slot, record.value(column, reading, &mut self.scratch));
        }
        for (slot, columns) in &self.rests {
            let object = object_of(record, columns, &mut self.scratch);
            row.set(*slot, Value::Json(&object));
        }
    }
}

#[cold]
fn object_of(record: &impl Columns, columns: &[(usize, String)], scratch: &mut String) -> String {
    let mut object = String::new();
    for (column, name) in columns {
        object.push(if object.is_empty() { '{' } else { ',' });
        push_json_string(name, &mut object);
        object.push(':');
        json::write(
            record.value(*column, Reading::Inferred, scratch),
            &mut object,
        );
    }
    object + "}"
}

/// Where `name` is among `names`, exactly or else ignoring case.
pub fn position(names: &[impl AsRef<str>], name: &str) -> Option<usize> {
    let names = || names.iter().map(AsRef::as_ref);
    let exact = names().position(|each| each == name);
    exact.or_else(|| names().position(|each| same_ignoring_case(each, name)))
}

/// The column at `path`. The schema is surveyed only if `names`, its columns, include it.
pub fn find(
    names: &[impl AsRef<str>],
    path: &[String],
    survey: impl FnOnce() -> Schema,
) -> Option<SchemaColumn> {
    let column = position(names, &path.join("."))?;
    survey().columns.into_iter().nth(column)
}
