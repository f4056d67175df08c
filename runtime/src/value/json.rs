//! Looking inside JSON values, and writing any value as JSON.

use std::borrow::Cow;
use std::fmt::Write;

use super::{Value, number};
use crate::format::escape::push_json_string;
use crate::format::json::scan::{Scanner, Token, standardise};

/// `text` as standard JSON on one line, if it is JSON.
pub fn validate(text: &str) -> Option<Cow<'_, str>> {
    let text = text.trim_ascii();
    let mut scanner = Scanner::new(text);
    if scanner.skip(0).is_err() || scanner.at < text.len() {
        let is_laid_out = text.starts_with(['{', '[']) && text.contains('\n');
        let line = is_laid_out.then(|| text.split('\n').map(str::trim_ascii).collect::<Vec<_>>());
        return Some(validate(&line?.join(" "))?.into_owned().into());
    }
    if scanner.liberties == 0 {
        return Some(text.into());
    }
    let mut standard = String::new();
    standardise(text, &mut standard);
    Some(standard.into())
}

/// Appends `value` as JSON. What JSON has no word for, NaN included, is a string.
pub fn write(value: Value<'_>, out: &mut String) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Text(text) => push_json_string(text, out),
        Value::Double(number) if !number.is_finite() => _ = write!(out, "\"{value}\""),
        Value::Timestamp(_) | Value::Date(_) | Value::Interval(_) => _ = write!(out, "\"{value}\""),
        _ => _ = write!(out, "{value}"),
    }
}

/// The value of a JSON number. If `exact`, a fraction makes a decimal.
#[inline]
pub fn number(raw: &str, exact: bool) -> Value<'_> {
    match number::infer(raw, b'.', exact) {
        // Spellings such as `1e5` and `NaN` are numbers only because JSON has them unquoted.
        Value::Text(_) => fast_float2::parse(raw).map_or(Value::Null, Value::Double),
        number => number,
    }
}

/// The text of one valid JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node<'a>(pub &'a str);

impl<'a> Node<'a> {
    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    /// Visits the keys and values of an object. Anything else has none.
    pub fn each_member(self, mut visit: impl FnMut(&str, Self)) {
        let mut scratch = String::new();
        _ = Scanner::new(self.0).object(0, |scanner, key| {
            let start = scanner.at;
            scanner.skip(1)?;
            visit(key.spelling.text(&mut scratch), Self(scanner.since(start)));
            Ok(())
        });
    }

    /// Visits the elements of an array. Anything else has none.
    pub fn each_element(self, mut visit: impl FnMut(Self)) {
        _ = Scanner::new(self.0).array(0, |scanner| {
            let start = scanner.at;
            scanner.skip(1)?;
            visit(Self(scanner.since(start)));
            Ok(())
        });
    }

    pub fn count_elements(self) -> i64 {
        let mut count = 0;
        self.each_element(|_| count += 1);
        count
    }

    /// The value of the last member called `name`.
    pub fn member(self, name: &str) -> Option<Self> {
        let mut found = None;
        self.each_member(|key, value| found = (key == name).then_some(value).or(found));
        found
    }

    /// The element at `index` from 0, or backwards from -1.
    pub fn element(self, index: i64) -> Option<Self> {
        let wanted = if index < 0 {
            index + self.count_elements()
        } else {
            index
        };
        let (mut found, mut index) = (None, 0);
        self.each_element(|value| {
            found = found.or((index == wanted).then_some(value));
            index += 1;
        });
        found
    }

    /// As an inferred value. A string with escapes is decoded into `scratch`.
    pub fn value(self, scratch: &'a mut String) -> Value<'a> {
        if self.0.starts_with(['{', '[']) {
            return Value::Json(self.0);
        }
        match Scanner::new(self.0).skip(0) {
            Ok(Token::Boolean(value)) => Value::Boolean(value),
            Ok(Token::String(spelling)) => Value::Text(spelling.text(scratch)),
            Ok(Token::Number) => number(self.0, false),
            _ => Value::Null,
        }
    }
}

/// Visits the key, the value and the ordinal of each item of an array or an object, which may be
/// held as text. An element's key is its ordinal.
pub fn each_item(container: Value<'_>, mut visit: impl FnMut([Value<'_>; 3])) {
    let json = match container {
        Value::Json(json) => Cow::Borrowed(json),
        Value::Text(text) if let Some(json) = validate(text) => json,
        _ => return,
    };
    let (node, mut ordinal, mut scratch) = (Node(&json), 0, String::new());
    let mut item = |name: Option<&str>, item: Node<'_>| {
        ordinal += 1;
        scratch.clear();
        let ordinal = Value::Integer(ordinal);
        visit([
            name.map_or(ordinal, Value::Text),
            item.value(&mut scratch),
            ordinal,
        ]);
    };
    if node.is_array() {
        node.each_element(|element| item(None, element));
    } else {
        node.each_member(|name, member| item(Some(name), member));
    }
}
