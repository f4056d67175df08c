//! Functions of any value.

use super::call::{Call, Outcome};
use crate::group::SortKey;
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

pub fn sort_key(call: Call<'_>) -> Outcome<'_> {
    let (value, descending, nulls_first): (_, Value<'_>, Value<'_>) = call.take()?;
    let key = SortKey {
        value,
        descending: matches!(descending, Value::Boolean(true)),
        nulls_first: matches!(nulls_first, Value::Boolean(true)),
    };
    key.spell(call.text);
    Ok(Value::Text(call.text))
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
