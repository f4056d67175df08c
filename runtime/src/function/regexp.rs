//! Regular expressions.

use std::fmt::{self, Write};

use regex::{CaptureLocations, Captures, Regex, RegexBuilder};

use super::call::{Cache, Call, Fault, Outcome, Output, prepared, quoted};
use super::text::offset_of;
use crate::value::Value;

pub fn compile(pattern: &str, flags: &str) -> Result<Regex, String> {
    build(pattern, flags, false)
}

/// Compiles a pattern that must match all of a text.
pub fn compile_whole(pattern: &str, flags: &str) -> Result<Regex, String> {
    build(pattern, flags, true)
}

fn build(pattern: &str, flags: &str, is_whole: bool) -> Result<Regex, String> {
    if let Some(flag) = flags.chars().find(|it| !"cigslmnpU".contains(*it)) {
        return Err(format!("'{flag}' is not a regex flag: use i, s, m, l or g"));
    }
    let source = match flags.contains('l') {
        true => regex::escape(pattern),
        false => with_ascii_classes(pattern),
    };
    let source = match is_whole {
        true => format!(r"\A(?:{source})\z"),
        false => source,
    };
    let built = RegexBuilder::new(&source)
        .case_insensitive(flags.contains('i'))
        .dot_matches_new_line(flags.contains('s'))
        .multi_line(flags.contains(['m', 'n']))
        .swap_greed(flags.contains('U'))
        .build();
    built.map_err(|error| {
        let error = error.to_string();
        let why = error.rsplit("error: ").next().unwrap_or_default();
        format!("{} is not a regular expression: {why}", quoted(pattern))
    })
}

/// In RE2 and Java `\d`, `\w`, `\s` and `\b` know only ASCII, which is also much the quicker.
/// There `\<` and `\>` are plain characters too.
fn with_ascii_classes(pattern: &str) -> String {
    let mut source = String::new();
    let mut rest = pattern.chars();
    while let Some(next) = rest.next() {
        match (next == '\\').then(|| rest.next()).flatten() {
            Some('d') => source.push_str("[[:digit:]]"),
            Some('D') => source.push_str("[[:^digit:]]"),
            Some('w') => source.push_str("[[:word:]]"),
            Some('W') => source.push_str("[[:^word:]]"),
            Some('s') => source.push_str("[[:space:]]"),
            Some('S') => source.push_str("[[:^space:]]"),
            Some('b') => source.push_str(r"(?-u:\b)"),
            Some('<') => source.push_str(r"\x3c"),
            Some('>') => source.push_str(r"\x3e"),
            Some(other) => source.extend([next, other]),
            None => source.push(next),
        }
    }
    source
}

/// A regular expression, with room for where its groups matched.
pub struct Groups {
    pub regex: Regex,
    places: CaptureLocations,
}

impl Groups {
    pub fn new(regex: Regex) -> Self {
        let places = regex.capture_locations();
        Self { regex, places }
    }

    pub fn search(&mut self, text: &str) -> bool {
        self.regex.captures_read(&mut self.places, text).is_some()
    }

    /// A group of the match that the last search found in `text`.
    pub fn group<'a>(&self, index: usize, text: &'a str) -> Option<&'a str> {
        self.places.get(index).map(|(start, end)| &text[start..end])
    }
}

fn cached<'c>(
    cache: &'c mut Cache,
    pattern: &str,
    flags: Option<&str>,
) -> Result<&'c mut Groups, Fault> {
    let flags = flags.unwrap_or("");
    prepared(cache, [pattern, flags], || {
        compile(pattern, flags).map(Groups::new)
    })
}

pub fn matches(call: Call<'_>) -> Outcome<'_> {
    let (text, pattern, flags) = call.take()?;
    Ok(Value::Boolean(
        cached(call.cache, pattern, flags)?.regex.is_match(text),
    ))
}

pub fn full_match(call: Call<'_>) -> Outcome<'_> {
    let (text, pattern, flags): (&str, &str, Option<&str>) = call.take()?;
    let flags = flags.unwrap_or("");
    let regex = prepared(call.cache, [pattern, flags], || {
        compile_whole(pattern, flags)
    })?;
    Ok(Value::Boolean(regex.is_match(text)))
}

pub fn count(call: Call<'_>) -> Outcome<'_> {
    let (text, pattern, flags) = call.take()?;
    let found = cached(call.cache, pattern, flags)?.regex.find_iter(text);
    Ok(Value::Integer(found.count() as i64))
}

fn group_index(group: Option<i64>) -> usize {
    group.map_or(0, |group| {
        group.try_into().unwrap_or(usize::MAX).min(1 << 30)
    })
}

pub fn extract(call: Call<'_>) -> Outcome<'_> {
    let (text, pattern, group, flags) = call.take()?;
    let groups = cached(call.cache, pattern, flags)?;
    let found = match group_index(group) {
        0 => groups.regex.find(text).map(|found| found.as_str()),
        index if groups.search(text) => groups.group(index, text),
        _ => None,
    };
    Ok(Value::Text(found.unwrap_or("")))
}

pub fn extract_all(call: Call<'_>) -> Outcome<'_> {
    let (text, pattern, group, flags) = call.take()?;
    let mut out = Output(call.text);
    for found in cached(call.cache, pattern, flags)?
        .regex
        .captures_iter(text)
    {
        let group = found.get(group_index(group));
        out.element(group.map_or(Value::Null, |group| Value::Text(group.as_str())))?;
    }
    out.array()
}

pub fn split(call: Call<'_>) -> Outcome<'_> {
    let (text, pattern, flags): (&str, &str, Option<&str>) = call.take()?;
    let regex = &cached(call.cache, pattern, flags)?.regex;
    Output(call.text).array_of(regex.split(text))
}

pub fn replace(call: Call<'_>) -> Outcome<'_> {
    let (text, pattern, with, flags): (&str, &str, &str, Option<&str>) = call.take()?;
    let regex = &cached(call.cache, pattern, flags)?.regex;
    let is_global = flags.is_some_and(|flags| flags.contains('g'));
    let count = if is_global { usize::MAX } else { 1 };
    let matches = regex.captures_iter(text).take(count);
    substitute(text, matches, with, '\\', Output(call.text))
}

/// SQLstream's: groups are `$1`, and occurrence 0 is all of them.
pub fn replace_occurrence(call: Call<'_>) -> Outcome<'_> {
    let (text, pattern, with, start, occurrence): (&str, &str, &str, Option<i64>, Option<i64>) =
        call.take()?;
    let regex = &cached(call.cache, pattern, None)?.regex;
    let (before, text) = text.split_at(offset_of(text, start.unwrap_or(1).saturating_sub(1)));
    let (skipped, count) = match occurrence {
        Some(nth @ 1..) => (nth as usize - 1, 1),
        _ => (0, usize::MAX),
    };
    let mut out = Output(call.text);
    out.write_str(before)?;
    let matches = regex.captures_iter(text).skip(skipped).take(count);
    substitute(text, matches, with, '$', out)
}

fn substitute<'a, 't>(
    text: &'t str,
    matches: impl Iterator<Item = Captures<'t>>,
    with: &str,
    sigil: char,
    mut out: Output<'a>,
) -> Outcome<'a> {
    let mut copied = 0;
    for found in matches {
        out.write_str(&text[copied..found.get_match().start()])?;
        expand(with, sigil, &found, &mut out)?;
        copied = found.get_match().end();
    }
    out.write_str(&text[copied..])?;
    out.text()
}

/// Writes `template`, in which `sigil` and a digit stand for a group, and `\` escapes either.
fn expand(template: &str, sigil: char, found: &Captures, out: &mut Output) -> fmt::Result {
    let mut rest = template.chars().peekable();
    while let Some(next) = rest.next() {
        if let Some(digit) = rest.next_if(|it| next == sigil && it.is_ascii_digit()) {
            let group = found.get(digit as usize - '0' as usize);
            out.write_str(group.map_or("", |group| group.as_str()))?;
        } else {
            let escaped = rest.next_if(|it| next == '\\' && [sigil, '\\'].contains(it));
            out.write_char(escaped.unwrap_or(next))?;
        }
    }
    Ok(())
}

pub fn escape(call: Call<'_>) -> Outcome<'_> {
    let escaped = regex::escape(call.take()?);
    call.display(escaped)
}
