//! Text. Places and lengths count characters, from 1.

use std::fmt::Write;

use memchr::memmem::Finder;

use super::call::{Call, Fault, Outcome, Output, prepared};
use crate::value::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Start,
    End,
    Both,
}

#[inline]
pub fn count(text: &str) -> i64 {
    if text.is_ascii() {
        text.len() as i64
    } else {
        text.chars().count() as i64
    }
}

/// The byte offset after so many characters, kept within the text.
#[inline]
pub fn offset_of(text: &str, characters: i64) -> usize {
    let characters = (characters.max(0) as usize).min(text.len());
    if text.as_bytes()[..characters].is_ascii() {
        return characters;
    }
    let mut starts = text.char_indices().map(|(at, _)| at);
    starts.nth(characters).unwrap_or(text.len())
}

/// The characters from `start` up to `end`, both from 0.
pub fn slice(text: &str, start: i64, end: i64) -> &str {
    let rest = &text[offset_of(text, start)..];
    &rest[..offset_of(rest, end.saturating_sub(start.max(0)))]
}

pub fn length(call: Call<'_>) -> Outcome<'_> {
    Ok(Value::Integer(count(call.take()?)))
}

pub fn byte_length(call: Call<'_>) -> Outcome<'_> {
    Ok(Value::Integer(call.take::<&str>()?.len() as i64))
}

pub fn upper(call: Call<'_>) -> Outcome<'_> {
    change_case(call, str::make_ascii_uppercase, char::to_uppercase)
}

pub fn lower(call: Call<'_>) -> Outcome<'_> {
    change_case(call, str::make_ascii_lowercase, char::to_lowercase)
}

#[inline]
fn change_case<Changed: Iterator<Item = char>>(
    call: Call<'_>,
    ascii: impl FnOnce(&mut str),
    any: impl FnMut(char) -> Changed,
) -> Outcome<'_> {
    let text: &str = call.take()?;
    let mut out = Output(call.text);
    if text.is_ascii() {
        out.write_str(text)?;
        ascii(out.0);
    } else {
        out.write_chars(text.chars().flat_map(any))?;
    }
    out.text()
}

pub fn initcap(call: Call<'_>) -> Outcome<'_> {
    let text: &str = call.take()?;
    let mut out = Output(call.text);
    let mut is_in_word = false;
    for character in text.chars() {
        match is_in_word {
            true => out.write_chars(character.to_lowercase())?,
            false => out.write_chars(character.to_uppercase())?,
        }
        is_in_word = character.is_alphanumeric();
    }
    out.text()
}

#[inline]
pub fn test<'a>(call: Call<'a>, holds: impl FnOnce(&str, &str) -> bool) -> Outcome<'a> {
    let (text, part) = call.take()?;
    Ok(Value::Boolean(holds(text, part)))
}

pub fn position(call: Call<'_>) -> Outcome<'_> {
    let (text, part): (&str, &str) = call.take()?;
    let found = memchr::memmem::find(text.as_bytes(), part.as_bytes());
    Ok(Value::Integer(found.map_or(0, |at| count(&text[..at]) + 1)))
}

/// A negative start counts from the end, and a negative length goes backwards.
pub fn substring(call: Call<'_>) -> Outcome<'_> {
    let (text, start, length): (&str, i64, Option<i64>) = call.take()?;
    let start = if start < 0 {
        count(text) + start
    } else {
        start - 1
    };
    let end = length.map_or(i64::MAX, |length| start.saturating_add(length));
    Ok(Value::Text(slice(text, start.min(end), start.max(end))))
}

pub fn left(call: Call<'_>) -> Outcome<'_> {
    let (text, length): (&str, i64) = call.take()?;
    let end = if length < 0 { count(text) } else { 0 } + length;
    Ok(Value::Text(&text[..offset_of(text, end)]))
}

pub fn right(call: Call<'_>) -> Outcome<'_> {
    let (text, length): (&str, i64) = call.take()?;
    let start = if length < 0 { 0 } else { count(text) }.saturating_sub(length);
    Ok(Value::Text(&text[offset_of(text, start)..]))
}

pub fn trim(call: Call<'_>, side: Side) -> Outcome<'_> {
    let (mut text, characters): (&str, Option<&str>) = call.take()?;
    let is_trimmed = |it: char| match characters {
        Some(characters) => characters.contains(it),
        // Spaces of any width, but not tabs or line ends.
        None => it.is_whitespace() && !it.is_control(),
    };
    if side != Side::End {
        text = text.trim_start_matches(is_trimmed);
    }
    if side != Side::Start {
        text = text.trim_end_matches(is_trimmed);
    }
    Ok(Value::Text(text))
}

pub fn overlay(call: Call<'_>) -> Outcome<'_> {
    let (text, new, start, length): (&str, &str, i64, Option<i64>) = call.take()?;
    let kept = start.max(1) - 1;
    let resumed = kept.saturating_add(length.unwrap_or_else(|| count(new)));
    let (before, after) = (slice(text, 0, kept), slice(text, resumed, i64::MAX));
    call.display(format_args!("{before}{new}{after}"))
}

pub fn pad(call: Call<'_>, side: Side) -> Outcome<'_> {
    let (text, length, fill): (&str, i64, Option<&str>) = call.take()?;
    let text = slice(text, 0, length);
    let missing = (length.max(0) - count(text)) as usize;
    let mut out = Output(call.text);
    let fill = fill.unwrap_or(" ");
    if !fill.is_empty() {
        out.room_for(missing)?;
    }
    let (before, after) = if side == Side::Start {
        ("", text)
    } else {
        (text, "")
    };
    out.write_str(before)?;
    out.write_chars(fill.chars().cycle().take(missing))?;
    out.write_str(after)?;
    out.text()
}

pub fn repeat(call: Call<'_>) -> Outcome<'_> {
    let (text, times): (&str, i64) = call.take()?;
    let length = text.len().saturating_mul(times.max(0) as usize);
    let out = Output(call.text);
    out.room_for(length)?;
    while out.0.len() < length {
        out.0.push_str(text);
    }
    out.text()
}

pub fn reverse(call: Call<'_>) -> Outcome<'_> {
    let text: &str = call.take()?;
    call.text.extend(text.chars().rev());
    Ok(Value::Text(call.text))
}

/// Joins the `parts` that are not NULL.
fn join<'a>(parts: &[Value<'_>], separator: &str, mut out: Output<'a>) -> Outcome<'a> {
    let mut between = "";
    for part in parts {
        if let Value::Text(part) = part {
            out.write_str(between)?;
            out.write_str(part)?;
            between = separator;
        }
    }
    out.text()
}

pub fn concat(call: Call<'_>) -> Outcome<'_> {
    join(call.args, "", Output(call.text))
}

pub fn concat_with(call: Call<'_>) -> Outcome<'_> {
    match call.args {
        [Value::Text(separator), parts @ ..] => join(parts, separator, Output(call.text)),
        _ => Ok(Value::Null),
    }
}

pub fn replace(call: Call<'_>) -> Outcome<'_> {
    let (text, old, new): (&str, &str, &str) = call.take()?;
    if old.is_empty() {
        return Ok(Value::Text(text));
    }
    let mut out = Output(call.text);
    let mut copied = 0;
    for at in Finder::new(old).find_iter(text.as_bytes()) {
        out.write_str(&text[copied..at])?;
        out.write_str(new)?;
        copied = at + old.len();
    }
    out.write_str(&text[copied..])?;
    out.text()
}

pub fn translate(call: Call<'_>) -> Outcome<'_> {
    let (text, from, to): (&str, &str, &str) = call.take()?;
    let changes = prepared(call.cache, [from, to], || {
        let to = to.chars().map(Some).chain(std::iter::repeat(None));
        let mut changes: Vec<_> = from.chars().zip(to).collect();
        changes.sort_by_key(|change| change.0);
        changes.dedup_by_key(|change| change.0);
        Ok(changes)
    })?;
    let change = |it| {
        let found = changes.binary_search_by_key(&it, |change| change.0);
        found.map_or(Some(it), |index| changes[index].1)
    };
    let mut out = Output(call.text);
    out.write_chars(text.chars().filter_map(change))?;
    out.text()
}

/// The parts between separators. An empty separator parts every character.
fn parts<'a>(text: &'a str, separator: &'a str) -> impl Iterator<Item = &'a str> + Clone {
    let parts = text.split(separator);
    parts.filter(move |part| !separator.is_empty() || !part.is_empty())
}

pub fn split(call: Call<'_>) -> Outcome<'_> {
    let (text, separator) = call.take()?;
    Output(call.text).array_of(parts(text, separator))
}

pub fn split_part(call: Call<'_>) -> Outcome<'_> {
    let (text, separator, place): (&str, &str, i64) = call.take()?;
    let mut parts = parts(text, separator);
    let index = match place {
        0.. => place - 1,
        _ => parts.clone().count() as i64 + place,
    };
    let part = index.try_into().ok().and_then(|index| parts.nth(index));
    Ok(Value::Text(part.unwrap_or("")))
}

pub fn code_point(call: Call<'_>) -> Outcome<'_> {
    let first = call.take::<&str>()?.chars().next();
    Ok(Value::Integer(first.map_or(0, u32::from).into()))
}

pub fn character(call: Call<'_>) -> Outcome<'_> {
    let code: i64 = call.take()?;
    let character = code.try_into().ok().and_then(char::from_u32);
    call.display(character.ok_or_else(|| format!("{code} is not a Unicode character"))?)
}

pub fn levenshtein(call: Call<'_>) -> Outcome<'_> {
    /// The work is the product of the lengths.
    const MOST_WORK: i64 = 100_000_000;
    let (a, b): (&str, &str) = call.take()?;
    if count(a) * count(b) > MOST_WORK {
        return Err(Fault("the texts are too long for levenshtein".into()));
    }
    Ok(Value::Integer(strsim::levenshtein(a, b) as i64))
}

pub fn file_name(call: Call<'_>) -> Outcome<'_> {
    let name = call.take::<&str>()?.rsplit(['/', '\\']).next();
    Ok(Value::Text(name.unwrap_or_default()))
}

pub fn directory(call: Call<'_>) -> Outcome<'_> {
    let path: &str = call.take()?;
    let end = path.rfind(['/', '\\']).map_or(0, |at| at.max(1));
    Ok(Value::Text(&path[..end]))
}
