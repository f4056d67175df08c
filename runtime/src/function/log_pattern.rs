//! SQLstream's log parsers that match a pattern. Each gives an object keyed `COLUMN1` and so on.

use std::fmt::Write;

use regex::Regex;

use super::call::{Call, Outcome, Output, prepared, quoted};
use super::regexp::{self, Groups};
use crate::value::Value;

/// An object of the groups that the second argument, once compiled, finds in the first.
fn groups_object<'a>(call: Call<'a>, compile: fn(&str) -> Result<Regex, String>) -> Outcome<'a> {
    let (text, pattern) = call.take()?;
    let groups = prepared(call.cache, [pattern], || compile(pattern).map(Groups::new))?;
    if !groups.search(text) {
        return Ok(Value::Null);
    }
    let mut out = Output(call.text);
    let mut key = String::new();
    for (index, name) in groups.regex.capture_names().enumerate().skip(1) {
        let value = groups.group(index, text).map_or(Value::Null, Value::Text);
        key.clear();
        write!(key, "COLUMN{index}")?;
        for key in [Some(key.as_str()), name].into_iter().flatten() {
            out.member(key, value)?;
        }
    }
    out.object()
}

pub fn regex(call: Call<'_>) -> Outcome<'_> {
    groups_object(call, |pattern| regexp::compile(pattern, ""))
}

/// The pattern covers the whole text, repeats as little as it can, and has classes like `<Digit>`.
pub fn fast_regex(call: Call<'_>) -> Outcome<'_> {
    const CLASSES: [&str; 13] = [
        "Alpha", "Digit", "Alnum", "Upper", "Lower", "Punct", "Space", "Blank", "XDigit", "Print",
        "Graph", "Cntrl", "ASCII",
    ];
    groups_object(call, |pattern| {
        let expand = |pattern: String, class: &str| {
            let standard = format!("[[:{}:]]", class.to_lowercase());
            pattern.replace(&format!("<{class}>"), &standard)
        };
        regexp::compile_whole(&CLASSES.into_iter().fold(pattern.into(), expand), "sU")
    })
}

pub fn w3c(call: Call<'_>) -> Outcome<'_> {
    groups_object(call, |format| regexp::compile(&apache_regex(format)?, ""))
}

fn apache_regex(format: &str) -> Result<String, String> {
    const COMMON: &str = r#"%h %l %u %t "%r" %>s %b"#;
    let format = match format.to_ascii_uppercase().as_str() {
        "COMMON" => COMMON.into(),
        "COMMON WITH VHOST" => format!("%v {COMMON}"),
        "NCSA EXTENDED" | "COMBINED" => format!(r#"{COMMON} "%{{Referer}}i" "%{{User-agent}}i""#),
        "REFERER" => "%{Referer}i ---> %U".into(),
        "AGENT" => "%{User-agent}i".into(),
        "IIS" => return Ok(format!("^{}", ["([^,]*)"; 15].join(", ?"))),
        _ if format.contains('%') => format.replace("\\\"", "\""),
        _ => {
            return Err(format!(
                "{} is not a log format, such as COMMON",
                quoted(format)
            ));
        }
    };
    let mut regex = String::from("^");
    let mut rest = format.as_str();
    let mut end = "$";
    while let Some((literal, after)) = rest.split_once('%') {
        regex.push_str(&regex::escape(literal));
        let (code, has_argument, after) = directive(after)
            .ok_or_else(|| format!("{} has an unfinished % code", quoted(&format)))?;
        let field = match code {
            '%' => "%",
            't' if !has_argument => r"(\[[^\]]*\])",
            _ if after.starts_with('"') => r#"((?:[^"\\]|\\.)*)"#,
            _ if has_argument || code == 'r' => "(.*?)",
            _ => r"(\S*)",
        };
        // Servers append fields to the usual formats, so stop wherever the last one clearly does.
        end = if field == "(.*?)" && after.is_empty() {
            "$"
        } else {
            r"(?:\s|$)"
        };
        regex.push_str(field);
        rest = after;
    }
    Ok(regex + &regex::escape(rest) + end)
}

/// The code that follows a `%`, whether it has an argument in braces, and what comes after it.
fn directive(text: &str) -> Option<(char, bool, &str)> {
    let text = text.trim_start_matches(|it: char| it.is_ascii_digit() || "<>!,".contains(it));
    let after_argument = match text.strip_prefix('{') {
        Some(argument) => argument.split_once('}')?.1,
        None => text,
    };
    let mut rest = after_argument.chars();
    Some((rest.next()?, text.starts_with('{'), rest.as_str()))
}

/// `Mon DD HH:MM:SS`, and the rest.
pub fn syslog(call: Call<'_>) -> Outcome<'_> {
    let line: &str = call.take()?;
    let clock = line.find(':').unwrap_or(line.len());
    let end = line[clock..].find(' ').map_or(line.len(), |at| clock + at);
    let Some(time) = call.calendar.parse(&line[..end]) else {
        return Ok(Value::Null);
    };
    let mut out = Output(call.text);
    out.member("COLUMN1", Value::Timestamp(time.nanos))?;
    out.member("COLUMN2", Value::Text(line[end..].trim_start()))?;
    out.object()
}
