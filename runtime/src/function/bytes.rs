//! Digests and encodings of a text's UTF-8. Decoded bytes that are not UTF-8 become U+FFFD.

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use sha2::Digest;

use super::call::{Call, Outcome, Output};
use crate::value::Value;

pub fn digest<Algorithm: Digest>(call: Call<'_>) -> Outcome<'_> {
    let digest = Algorithm::digest(call.take::<&str>()?);
    let mut out = Output(call.text);
    digest
        .iter()
        .try_for_each(|byte| write!(out, "{byte:02x}"))?;
    out.text()
}

/// The first 63 bits of the MD5, so the same on every machine and in every release.
pub fn hash(call: Call<'_>) -> Outcome<'_> {
    let digest: [u8; 16] = md5::Md5::digest(call.take::<&str>()?).into();
    Ok(Value::Integer((u128::from_be_bytes(digest) >> 65) as i64))
}

pub fn to_hex(call: Call<'_>) -> Outcome<'_> {
    let text = match call.take()? {
        Value::Integer(integer) => return call.display(format_args!("{integer:X}")),
        other => other.to_string(),
    };
    let mut out = Output(call.text);
    out.room_for(2 * text.len())?;
    text.bytes()
        .try_for_each(|byte| write!(out, "{byte:02X}"))?;
    out.text()
}

/// The byte that two hexadecimal digits spell.
pub fn hex_byte(digits: &[u8]) -> Option<u8> {
    let digit = |at: usize| char::from(*digits.get(at)?).to_digit(16);
    Some((digit(0)? << 4 | digit(1)?) as u8)
}

pub fn from_hex(call: Call<'_>) -> Outcome<'_> {
    let pairs = call.take::<&str>()?.as_bytes().chunks(2);
    decoded(call, pairs.map(hex_byte).collect())
}

pub fn to_base64(call: Call<'_>) -> Outcome<'_> {
    let text: &str = call.take()?;
    let out = Output(call.text);
    out.room_for(text.len().div_ceil(3) * 4)?;
    STANDARD.encode_string(text, out.0);
    out.text()
}

pub fn from_base64(call: Call<'_>) -> Outcome<'_> {
    let text = call.take::<&str>()?.trim_end_matches('=');
    let bytes = STANDARD_NO_PAD.decode(text);
    decoded(call, bytes.or_else(|_| URL_SAFE_NO_PAD.decode(text)).ok())
}

pub fn decoded(call: Call<'_>, bytes: Option<Vec<u8>>) -> Outcome<'_> {
    bytes.map_or(Ok(Value::Null), |bytes| {
        call.display(String::from_utf8_lossy(&bytes))
    })
}
