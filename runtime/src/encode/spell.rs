//! How each format spells any value. The quick paths beside this must agree with it.

use std::borrow::Cow;
use std::fmt::Write;

use super::OutputFormat;
use crate::format::escape::push_json_string;
use crate::value::{Value, json};

pub(super) fn spell(value: Value<'_>, format: OutputFormat, out: &mut String) {
    let plain = || match value {
        Value::Text(text) | Value::Json(text) => Cow::Borrowed(text),
        _ => value.to_string().into(),
    };
    let is_number = || value.to_f64().is_some_and(f64::is_finite);
    match format {
        // In JSON text these can only be spacing, and must neither end the line nor be escaped.
        OutputFormat::Json if let Value::Json(text) = value => {
            match memchr::memchr3(b'\n', b'\r', b'\t', text.as_bytes()) {
                Some(_) => out.extend(text.split(['\n', '\r', '\t'])),
                None => out.push_str(text),
            }
        }
        OutputFormat::Json => json::write(value, out),
        _ if value.is_null() => {}
        OutputFormat::Csv => delimited(&plain(), b",", out),
        OutputFormat::Tsv => delimited(&plain(), b"\t", out),
        OutputFormat::Excel if is_number() => out.push_str(&plain()),
        // Some locales split fields at semicolons, which would let a formula start in mid-text.
        OutputFormat::Excel => delimited(&defused(plain()), b",;\t", out),
        OutputFormat::Markdown => markdown(&plain(), out),
        OutputFormat::Logfmt => logfmt(&plain(), out),
        OutputFormat::Raw => out.push_str(&plain()),
    }
}

/// The name of a member of a JSON or logfmt row, and the sign that follows it.
pub(super) fn spell_key(name: &str, format: OutputFormat, out: &mut String) {
    if format == OutputFormat::Json {
        push_json_string(name, out);
        return out.push(':');
    }
    // Logfmt has no way to quote a key.
    out.extend(name.chars().map(|it| if ends_word(it) { '_' } else { it }));
    out.push_str(if name.is_empty() { "_=" } else { "=" });
}

fn delimited(text: &str, delimiters: &[u8], out: &mut String) {
    let is_special = |byte| matches!(byte, b'"' | b'\n' | b'\r') || delimiters.contains(&byte);
    if !text.is_empty() && !text.bytes().any(is_special) {
        return out.push_str(text);
    }
    let mut start = 0;
    for end in memchr::memchr_iter(b'"', text.as_bytes()).chain([text.len()]) {
        out.extend(["\"", &text[start..end], "\""]);
        start = end + 1;
    }
}

fn defused(text: Cow<'_, str>) -> Cow<'_, str> {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula {
        format!("'{text}").into()
    } else {
        text
    }
}

fn markdown(text: &str, out: &mut String) {
    for (at, character) in text.char_indices() {
        let is_word = |it: char| it.is_alphanumeric();
        match character {
            '\n' => out.push_str("<br>"),
            '\r' => {}
            '_' if text[..at].ends_with(is_word) && text[at + 1..].starts_with(is_word) => {
                out.push('_');
            }
            '\\' | '|' | '<' | '&' | '*' | '_' | '`' | '[' | '~' => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
}

fn ends_word(character: char) -> bool {
    matches!(character, '\0'..=' ' | '=' | '"' | '\\')
}

fn logfmt(text: &str, out: &mut String) {
    if text.is_empty() || text.contains(ends_word) {
        push_json_string(text, out);
    } else {
        out.push_str(text);
    }
}

/// Whether a terminal would act on the character, and not show it.
fn is_command(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with its control characters written as escapes, which are also those of JSON.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    if !text.contains(is_command) {
        return text.into();
    }
    let mut out = String::new();
    for character in text.chars() {
        match character {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if is_command(character) => _ = write!(out, "\\u{:04x}", u32::from(character)),
            _ => out.push(character),
        }
    }
    out.into()
}
