//! Rows and columns as JSON.

use weir_runtime::value::json;

use super::cells;
use crate::{Type, Value};

/// Writes rows as objects.
pub struct ObjectWriter {
    /// What precedes each value, from the brace or the comma to the colon.
    labels: Vec<String>,
}

impl ObjectWriter {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let label = |(index, name)| {
            let mut label = String::from(if index == 0 { "" } else { "," });
            json::write(Value::Text(name), &mut label);
            label + ":"
        };
        Self {
            labels: names.into_iter().enumerate().map(label).collect(),
        }
    }

    /// Leaves out any cells past the last name.
    pub fn write(&self, row: &[u8], out: &mut String) {
        out.push('{');
        for (label, value) in self.labels.iter().zip(cells::values(row)) {
            out.push_str(label);
            json::write(value, out);
        }
        out.push('}');
    }
}

pub fn columns(columns: &[(String, Type)]) -> serde_json::Value {
    let column =
        |(name, ty): &(String, Type)| serde_json::json!({"name": name, "type": ty.to_string()});
    columns.iter().map(column).collect()
}
