//! The parts of a URL, whole or as a request line has it. Logged URLs are often malformed, so
//! they are only cut at their delimiters, never checked or normalised.

use std::fmt::Write;

use super::bytes::{decoded, hex_byte};
use super::call::{Call, Outcome, Output};
use crate::value::Value;

pub struct Url<'a> {
    pub scheme: Option<&'a str>,
    pub host: Option<&'a str>,
    port: Option<&'a str>,
    pub path: Option<&'a str>,
    pub query: Option<&'a str>,
    pub fragment: Option<&'a str>,
}

fn cut(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at)
        .map_or((text, None), |(before, after)| (before, Some(after)))
}

impl<'a> Url<'a> {
    fn new(text: &'a str) -> Self {
        let (rest, fragment) = cut(text, '#');
        let (rest, query) = cut(rest, '?');
        let (scheme, rest) = match rest.split_once("://") {
            Some((scheme, rest)) if !scheme.contains('/') => (Some(scheme), rest),
            _ => (None, rest),
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let address = authority.rsplit('@').next().unwrap_or_default();
        let (host, port) = match address.strip_prefix('[').and_then(|it| it.split_once(']')) {
            Some((host, rest)) => (host, rest.strip_prefix(':')),
            None => cut(address, ':'),
        };
        Self {
            scheme,
            host: Some(host).filter(|host| !matches!(*host, "" | "-")),
            port,
            path: Some(path),
            query,
            fragment,
        }
    }
}

pub fn part<'a>(call: Call<'a>, pick: fn(Url<'a>) -> Option<&'a str>) -> Outcome<'a> {
    Ok(pick(Url::new(call.take()?)).map_or(Value::Null, Value::Text))
}

pub fn port(call: Call<'_>) -> Outcome<'_> {
    let port = Url::new(call.take()?).port;
    let port = port.and_then(|port| port.parse::<u16>().ok());
    Ok(port.map_or(Value::Null, |port| Value::Integer(port.into())))
}

/// The first value for a name, in a URL or in a bare query string.
pub fn parameter(call: Call<'_>) -> Outcome<'_> {
    let (text, wanted): (&str, &str) = call.take()?;
    let query = Url::new(text).query.unwrap_or(text);
    let mut pairs = query.split('&').map(|pair| cut(pair, '='));
    let found = pairs.find(|(name, _)| unescape(name, b' ').eq(wanted.bytes()));
    let value = found.map(|(_, value)| unescape(value.unwrap_or(""), b' ').collect());
    decoded(call, value)
}

pub fn decode(call: Call<'_>) -> Outcome<'_> {
    let bytes = unescape(call.take()?, b'+').collect();
    decoded(call, Some(bytes))
}

/// The bytes that `text` stands for, with `plus` for each `+`.
fn unescape(text: &str, plus: u8) -> impl Iterator<Item = u8> {
    let mut rest = text.as_bytes();
    std::iter::from_fn(move || {
        let (byte, len) = match rest {
            [] => return None,
            [b'%', digits @ ..] if let Some(byte) = hex_byte(digits) => (byte, 3),
            [b'+', ..] => (plus, 1),
            [byte, ..] => (*byte, 1),
        };
        rest = &rest[len..];
        Some(byte)
    })
}

pub fn encode(call: Call<'_>) -> Outcome<'_> {
    let text: &str = call.take()?;
    let mut out = Output(call.text);
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) {
            out.write_char(byte.into())?;
        } else {
            write!(out, "%{byte:02X}")?;
        }
    }
    out.text()
}
