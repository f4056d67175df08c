//! JSON. Only some lines of a log hold any, so text that is not JSON gives NULL and no reject.

use std::borrow::Cow;
use std::fmt::Write;

use super::call::{Cache, Call, Fault, Outcome, Output, prepared, shown};
use super::json_path::Path;
use super::text;
use crate::value::json::{self, Node};
use crate::value::{self, Value};

fn document(value: Value<'_>) -> Option<Cow<'_, str>> {
    match value {
        Value::Json(json) => Some(json.into()),
        Value::Text(text) => json::validate(text),
        _ => {
            let mut json = String::new();
            json::write(value, &mut json);
            Some(json.into())
        }
    }
}

/// Gives `finish` what the path in the second argument, if any, leads to in the first.
fn at_path<'a>(
    call: Call<'a>,
    finish: impl FnOnce(Node<'_>, Output<'a>) -> Outcome<'a>,
) -> Outcome<'a> {
    let (json, path) = call.take()?;
    let Some(json) = document(json) else {
        return Ok(Value::Null);
    };
    let mut gathered = String::new();
    match follow(Node(&json), path, call.cache, &mut gathered)? {
        Some(node) => finish(node, Output(call.text)),
        None => Ok(Value::Null),
    }
}

/// The values of a plural path are put in `gathered`, as an array.
fn follow<'a>(
    root: Node<'a>,
    path: Option<Value<'_>>,
    cache: &mut Cache,
    gathered: &'a mut String,
) -> Result<Option<Node<'a>>, Fault> {
    let path = match path {
        None => return Ok(Some(root)),
        Some(Value::Integer(index)) => return Ok(root.element(index)),
        Some(Value::Text(path)) => prepared(cache, [path], || Path::parse(path))?,
        Some(other) => return Err(format!("{} is not a key or an index", shown(other)).into()),
    };
    if !path.is_plural() {
        return Ok(path.first(root));
    }
    let mut out = Output(gathered);
    for node in path.all(root) {
        out.element(Value::Json(node.0))?;
    }
    out.array()?;
    Ok(Some(Node(gathered)))
}

pub fn extract(call: Call<'_>) -> Outcome<'_> {
    at_path(call, |node, mut out| {
        out.write_str(node.0)?;
        out.json()
    })
}

pub fn extract_string(call: Call<'_>) -> Outcome<'_> {
    at_path(call, |node, mut out| {
        match node.value(&mut String::new()) {
            Value::Null => return Ok(Value::Null),
            Value::Text(text) => out.write_str(text)?,
            _ => out.write_str(node.0)?,
        }
        out.text()
    })
}

pub fn exists(call: Call<'_>) -> Outcome<'_> {
    let found = at_path(call, |_, _| Ok(Value::Boolean(true)))?;
    Ok(Value::Boolean(!found.is_null()))
}

pub fn is_valid(call: Call<'_>) -> Outcome<'_> {
    Ok(Value::Boolean(document(call.take()?).is_some()))
}

pub fn array_length(call: Call<'_>) -> Outcome<'_> {
    at_path(call, |node, _| Ok(Value::Integer(node.count_elements())))
}

pub fn size(call: Call<'_>) -> Outcome<'_> {
    Ok(Value::Integer(match call.take()? {
        Value::Json(json) if Node(json).is_array() => Node(json).count_elements(),
        Value::Text(text) | Value::Json(text) => text::count(text),
        other => text::count(&other.to_string()),
    }))
}

pub fn keys(call: Call<'_>) -> Outcome<'_> {
    at_path(call, |node, mut out| {
        let mut written = Ok(());
        node.each_member(|key, _| written = written.and_then(|()| out.element(Value::Text(key))));
        written?;
        out.array()
    })
}

pub fn type_name(call: Call<'_>) -> Outcome<'_> {
    at_path(call, |node, _| {
        Ok(Value::Text(match node.value(&mut String::new()) {
            Value::Json(_) if node.is_array() => "ARRAY",
            Value::Json(_) => "OBJECT",
            Value::Integer(_) | Value::Numeral(_) => "BIGINT",
            other => super::general::type_name(other),
        }))
    })
}

/// `json.key` and `json[n]`. A key is a name, so failing all else it matches in any case.
pub fn member(call: Call<'_>) -> Outcome<'_> {
    let (json, key): (Value, Value) = call.take()?;
    let found = match document(json) {
        Some(Cow::Borrowed(json)) => return Ok(child(Node(json), key).value(call.text)),
        Some(Cow::Owned(json)) => child(Node(&json), key).0.to_owned(),
        None => return Ok(Value::Null),
    };
    // The mended text must outlive the call, as the cache does.
    let kept = call.cache.insert(Box::new(found)).downcast_ref::<String>();
    Ok(Node(kept.expect("just inserted")).value(call.text))
}

fn child<'a>(parent: Node<'a>, key: Value<'_>) -> Node<'a> {
    let found = match key {
        Value::Integer(0) => None,
        Value::Integer(place) => parent.element(place - i64::from(place > 0)),
        Value::Text(name) => parent.member(name).or_else(|| {
            let (mut found, mut count) = (None, 0);
            parent.each_member(|key, value| {
                if key.eq_ignore_ascii_case(name) {
                    (found, count) = (Some(value), count + 1);
                }
            });
            found.filter(|_| count == 1)
        }),
        _ => None,
    };
    found.unwrap_or(Node("null"))
}

pub fn list_contains(call: Call<'_>) -> Outcome<'_> {
    let (list, wanted): (Value, Value) = call.take()?;
    let Some(list) = document(list) else {
        return Ok(Value::Null);
    };
    let (mut is_found, mut scratch) = (false, String::new());
    Node(&list).each_element(|element| {
        is_found = is_found || value::order(element.value(&mut scratch), wanted).is_eq();
    });
    Ok(Value::Boolean(is_found))
}

pub fn list_to_string(call: Call<'_>) -> Outcome<'_> {
    let (list, separator): (Value, &str) = call.take()?;
    let Some(list) = document(list) else {
        return Ok(Value::Null);
    };
    let mut out = Output(call.text);
    let (mut written, mut between, mut scratch) = (Ok(()), "", String::new());
    Node(&list).each_element(|element| {
        let element = element.value(&mut scratch);
        if !element.is_null() {
            written = written.and_then(|()| write!(out, "{between}{element}"));
            between = separator;
        }
    });
    written?;
    out.text()
}

pub fn quote(call: Call<'_>) -> Outcome<'_> {
    let value = call.take()?;
    let mut out = Output(call.text);
    out.write_json(value)?;
    out.json()
}

pub fn array(call: Call<'_>) -> Outcome<'_> {
    let mut out = Output(call.text);
    call.args.iter().try_for_each(|value| out.element(*value))?;
    out.array()
}

pub fn object(call: Call<'_>) -> Outcome<'_> {
    let mut out = Output(call.text);
    for pair in call.args.chunks(2) {
        match *pair {
            [Value::Null, _] => {}
            [Value::Text(key), value] => out.member(key, value)?,
            [key, value] => out.member(&key.to_string(), value)?,
            _ => return Err(Fault("json_object needs a value after each key".into())),
        }
    }
    out.object()
}
