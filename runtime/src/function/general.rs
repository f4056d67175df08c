//! Functions of any value.

use super::call::{Call, Outcome};
use crate::value::Value;

pub fn type_of(call: Call<'_>) -> Outcome<'_> {
    Ok(Value::Text(type_name(call.take()?)))
}

pub fn ensure(call: Call<'_>) -> Outcome<'_> {
    match call.take::<(Value<'_>, &str)>()? {
        (Value::Boolean(false), reason) => Err(reason.to_owned().into()),
        (condition, _) => Ok(condition),
    }
}

pub fn type_name(value: Value<'_>) -> &'static str {
    match value {
        Value::Null => "NULL",
        Value::Boolean(_) => "BOOLEAN",
        Value::Integer(_) => "BIGINT",
        Value::Double(_) => "DOUBLE",
        Value::Decimal { .. } | Value::Numeral(_) => "DECIMAL",
        Value::Timestamp(_) => "TIMESTAMP",
        Value::Date(_) => "DATE",
        Value::Interval(_) => "INTERVAL",
        Value::Text(_) => "VARCHAR",
        Value::Json(_) => "JSON",
    }
}
