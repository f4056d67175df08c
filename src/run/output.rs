//! The shape of a query's results, and one row of them.

use std::ops::Index;

use weir_ir::program::Program;
use weir_ir::{Behavior, ColumnId, Motion, OutputColumn, Ranking, Type};
use weir_runtime::row::Header;
use weir_runtime::value::exact::Exact;
use weir_runtime::value::{Value, json};

/// One result of a query.
#[derive(Clone, Debug)]
pub struct Output {
    target: Option<String>,
    autocreate: bool,
    columns: Vec<Column>,
    /// The place of each column among a row's cells. The other cells hold late keys.
    places: Vec<usize>,
    pub(super) cells: Vec<OutputColumn>,
    pub(crate) behavior: Behavior,
}

/// A column of a result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// Unique within its output.
    pub name: String,
    /// [`Type::Any`] if it is inferred, and each value has a type of its own.
    pub ty: Type,
}

impl Output {
    pub(crate) fn all_of(program: &Program) -> Vec<Self> {
        let ty = |column: ColumnId| program.columns[column.index()].ty;
        let outputs = program
            .outputs
            .iter()
            .filter(|it| it.message.is_none())
            .cloned();
        outputs
            .map(|output| Self {
                autocreate: output.autocreate,
                behavior: output.behavior,
                ..Self::new(output.target, output.columns, ty)
            })
            .collect()
    }

    pub(super) fn of_columns(columns: &[(&str, Type)]) -> Self {
        let cells = std::iter::zip(0.., columns).map(|(id, (name, _))| OutputColumn {
            name: (*name).to_owned(),
            column: ColumnId(id),
            spread: false,
        });
        Self::new(None, cells.collect(), |id| columns[id.index()].1)
    }

    fn new(
        target: Option<String>,
        cells: Vec<OutputColumn>,
        ty: impl Fn(ColumnId) -> Type,
    ) -> Self {
        let places: Vec<_> = (0..cells.len()).filter(|&at| !cells[at].spread).collect();
        let column = |&at: &usize| Column {
            name: cells[at].name.clone(),
            ty: ty(cells[at].column),
        };
        Self {
            target,
            autocreate: false,
            columns: places.iter().map(column).collect(),
            places,
            cells,
            behavior: Behavior::default(),
        }
    }

    /// The name after `INSERT INTO`, or `None` for a `SELECT`.
    pub fn target(&self) -> Option<&str> {
        self.target.as_deref()
    }

    /// Whether the script asks, with `SET autocreate`, that its target be made if there is none.
    pub fn is_autocreated(&self) -> bool {
        self.autocreate
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// When its rows are given.
    pub fn motion(&self) -> Motion {
        self.behavior.motion
    }

    /// The leading terms of `ORDER BY` that are selected. Changes say nothing of their rows'
    /// places, so whoever keeps them as a table sorts it by these.
    pub fn order(&self) -> &[Ranking] {
        &self.behavior.order
    }
}

/// One row of a result. `row[0]` is the value of its first column.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    pub(super) output: &'a Output,
    pub(super) cells: &'a [Value<'a>],
    pub(super) weight: i32,
}

/// What a row does to its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It is new, as is each row of a result that only grows.
    Add,
    /// It replaces the row with its key, or corrects a window that was given before.
    Update,
    /// It takes back the row that had these values.
    Remove,
}

impl<'a> Row<'a> {
    /// What the leading `_op` column of `EMIT CHANGES` says, or that a late row changed a window.
    pub fn change(self) -> Change {
        let op = self.output.columns.first().filter(|it| it.name == "_op");
        match op.map(|_| self[0]) {
            Some(Value::Text("remove")) => Change::Remove,
            Some(Value::Text("update")) => Change::Update,
            _ if self.weight < 0 => Change::Remove,
            _ if self.weight == Header::CORRECTION => Change::Update,
            _ => Change::Add,
        }
    }

    /// What this row shares with any that updates or removes it, and with no other in the result,
    /// as a JSON array. Changes have one, and so do the rows of a windowed `GROUP BY`: the end of
    /// the window, and then the keys.
    pub fn key(self) -> Option<String> {
        let (mut key, mut digits) = (String::from("["), String::new());
        for (index, &cell) in self.output.behavior.key.as_ref()?.iter().enumerate() {
            key += if index == 0 { "" } else { "," };
            let value = *self.cells.get(cell)?;
            // 1, 1.0 and 1.00 are one key.
            let exact = Exact::from_number(value).map(|it| it.reduced().to_value(&mut digits));
            json::write(exact.unwrap_or(value), &mut key);
        }
        Some(key + "]")
    }

    /// The value of the column called `name`, if there is one.
    pub fn get(self, name: &str) -> Option<Value<'a>> {
        let index = self.output.columns.iter().position(|it| it.name == name)?;
        Some(self[index])
    }

    /// A value for each column, in order.
    pub fn values(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        self.output.places.iter().map(move |&at| self.cells[at])
    }

    /// For each `*` that met keys which the sample lacked, a JSON object of them.
    pub fn late_keys(self) -> impl Iterator<Item = &'a str> {
        std::iter::zip(&self.output.cells, self.cells).filter_map(|(cell, value)| match value {
            Value::Json(object) if cell.spread => Some(*object),
            _ => None,
        })
    }
}

impl<'a> Index<usize> for Row<'a> {
    type Output = Value<'a>;

    fn index(&self, column: usize) -> &Value<'a> {
        &self.cells[self.output.places[column]]
    }
}
