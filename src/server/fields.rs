//! The query that reads a table's records, and how its rows become the table's.

use weir_runtime::value::json::Node;

use super::script::{place_of, quoted};
use super::store::Batch;
use crate::compile::catalog::suggestion;
use crate::hosted::Table;
use crate::{Row, Type, Value};

/// The fields that can say that a row deletes its key: weir's own, and LiveView's.
const DELETERS: [(&str, Type); 2] = [("_op", Type::Varchar), ("CQSDelete", Type::Boolean)];
/// What `_op` can be, in weir's own changes and in those of other feeds.
const REMOVALS: [&str; 5] = ["remove", "delete", "d", "-d", "-u"];
const UPSERTS: [&str; 9] = [
    "add", "update", "insert", "upsert", "c", "u", "r", "+i", "+u",
];

/// What is done about a field that the table lacks.
#[derive(Clone, Copy, PartialEq)]
pub enum Extra {
    Refuse,
    Ignore,
}

pub struct Fields {
    /// By column of the table, its name and its place among the query's, if the records have it.
    places: Vec<(String, Option<usize>)>,
    /// The places of the fields that can say to delete.
    deleters: Vec<usize>,
    /// The place of the record's text, if that is JSON. It tells a null from an absent field.
    text: Option<usize>,
    /// The query's declared columns, and what it selects.
    declared: Vec<(String, Type)>,
}

impl Fields {
    /// `header` has the records' fields, unless they can have any. Then they are taken for JSON.
    pub fn new(table: &Table, header: Option<&[String]>) -> Self {
        let mut declared = Vec::new();
        let mut add = |name: &str, ty| {
            header.map_or(Some(0), |header| place_of(name, header.iter()))?;
            declared.push((name.to_owned(), ty));
            Some(declared.len() - 1)
        };
        let places = table
            .columns
            .iter()
            .map(|(name, ty)| (name.clone(), add(name, *ty)))
            .collect();
        let deleters = DELETERS
            .iter()
            .filter_map(|(name, ty)| add(name, *ty))
            .collect();
        let text = header.is_none().then_some(declared.len());
        Self {
            places,
            deleters,
            text,
            declared,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.places.iter().all(|(_, place)| place.is_none())
    }

    /// The query, for a source with these options.
    pub fn sql(&self, source: &str, options: &[(String, String)]) -> String {
        let column = |(name, ty): &(String, Type)| match ty {
            Type::Any => quoted(name),
            ty => format!("{} {ty}", quoted(name)),
        };
        // weir works `_level` out, so it is no field of a record.
        let fields = self.declared.iter().filter(|it| it.0 != "_level");
        let columns: Vec<_> = fields.map(column).collect();
        let mut items: Vec<_> = self.declared.iter().map(|it| quoted(&it.0)).collect();
        items.extend(self.text.map(|_| "_line".into()));
        let (source, columns, items) = (quoted(source), columns.join(", "), items.join(", "));
        format!(
            "CREATE STREAM {source} ({columns}) {}; SELECT {items} FROM {source}",
            with(options)
        )
    }

    /// Refuses the first of `names` that is not read. `is_same` compares two names.
    pub fn check_names<'a>(
        &self,
        mut names: impl Iterator<Item = &'a str>,
        is_same: fn(&str, &str) -> bool,
    ) -> Result<(), String> {
        let is_read =
            |name: &str| name == "_time" || self.declared.iter().any(|it| is_same(&it.0, name));
        let Some(name) = names.find(|name| !is_read(name)) else {
            return Ok(());
        };
        let hint = suggestion(name, self.places.iter().map(|it| it.0.clone()));
        let hint = hint.unwrap_or_else(|| "; ?extra=ignore passes over such fields".into());
        Err(format!("there is no column `{name}`{hint}"))
    }

    #[inline]
    pub fn push(&self, row: Row<'_>, extra: Extra, batch: &mut Batch) -> Result<(), String> {
        let members = self.members(row);
        if extra == Extra::Refuse {
            self.check_names(members.iter().map(String::as_str), str::eq)?;
        }
        let field = |(name, place): &(String, Option<usize>)| {
            Some(row[(*place)?])
                .filter(|value| !value.is_null() || self.text.is_none() || members.contains(name))
        };
        batch.push(self.places.iter().map(field), self.deletes(row)?);
        Ok(())
    }

    /// The names in a JSON record, if it may have more than gave values. Most have no more.
    #[inline]
    fn members(&self, row: Row<'_>) -> Vec<String> {
        let mut names = Vec::new();
        let Some(Value::Text(text)) = self.text.map(|at| row[at]) else {
            return names;
        };
        // A name ends in a quote, perhaps some white space, and a colon.
        let bytes = text.as_bytes();
        let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or_default());
        let ends_name = |(&before, &byte): (&u8, &u8)| u32::from((byte == b':') & (before <= b'"'));
        let values = (0..self.declared.len()).filter(|&at| !row[at].is_null());
        if pairs.map(ends_name).sum::<u32>() as usize > values.count()
            && text.trim().starts_with('{')
        {
            Node(text.trim()).each_member(|name, _| names.push(name.to_owned()));
        }
        names
    }

    #[inline]
    fn deletes(&self, row: Row<'_>) -> Result<bool, String> {
        self.deleters
            .iter()
            .try_fold(false, |deletes, &at| match row[at] {
                Value::Text(op) if REMOVALS.iter().any(|it| op.eq_ignore_ascii_case(it)) => {
                    Ok(true)
                }
                Value::Text(op) if !UPSERTS.iter().any(|it| op.eq_ignore_ascii_case(it)) => {
                    Err(format!("`_op` is add, update or remove, and not `{op}`"))
                }
                value => Ok(deletes || value == Value::Boolean(true)),
            })
    }
}

/// A declaration's `WITH`.
pub fn with(options: &[(String, String)]) -> String {
    let option = |(name, value): &(String, String)| {
        format!("{} = '{}'", quoted(name), value.replace('\'', "''"))
    };
    format!(
        "WITH ({})",
        Vec::from_iter(options.iter().map(option)).join(", ")
    )
}
