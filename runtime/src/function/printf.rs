//! Numbers and text laid out for people to read.

use std::fmt::Write;

use weir_ir::{CastMode, Type};

use super::call::{Call, Fault, Outcome, Output, quoted};
use super::{cast, text};
use crate::time::Calendar;
use crate::value::Value;

pub fn format_bytes(call: Call<'_>) -> Outcome<'_> {
    const UNITS: [&str; 6] = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let bytes: f64 = call.take()?;
    let size = bytes.abs() as u64;
    let sign = if bytes <= -1.0 { "-" } else { "" };
    match size.checked_ilog(1024).unwrap_or(0) {
        _ if !bytes.is_finite() => Ok(Value::Null),
        _ if size == 1 => call.display(format_args!("{sign}1 byte")),
        0 => call.display(format_args!("{sign}{size} bytes")),
        power => {
            let tenths = (u128::from(size) * 10) >> (10 * power);
            let unit = UNITS[power as usize - 1];
            call.display(format_args!("{sign}{}.{} {unit}", tenths / 10, tenths % 10))
        }
    }
}

/// A bar `width` characters long at `high`, drawn in eighths of a character.
pub fn bar(call: Call<'_>) -> Outcome<'_> {
    const PARTS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let (x, low, high, width): (f64, f64, f64, Option<i64>) = call.take()?;
    let share = ((x - low) / (high - low)).clamp(0.0, 1.0);
    let eighths = (share * width.unwrap_or(80).clamp(1, 1_000) as f64 * 8.0) as usize;
    call.display("█".repeat(eighths / 8) + PARTS[eighths % 8])
}

pub fn printf(call: Call<'_>) -> Outcome<'_> {
    let format: &str = call.take()?;
    let mut values = call.args[1..].iter();
    let mut out = Output(call.text);
    let mut rest = format;
    while let Some((plain, after)) = rest.split_once('%') {
        out.write_str(plain)?;
        let (directive, after) = Directive::parse(after)
            .ok_or_else(|| format!("{} is not a printf format", quoted(format)))?;
        if directive.code == '%' {
            out.write_char('%')?;
        } else {
            let missing = || format!("{} needs more arguments", quoted(format));
            let body = directive.body(*values.next().ok_or_else(missing)?, call.calendar)?;
            directive.pad(&body, &mut out)?;
        }
        rest = after;
    }
    out.write_str(rest)?;
    out.text()
}

/// `%`, flags, a width, a precision and a code.
struct Directive<'a> {
    flags: &'a str,
    width: u16,
    precision: Option<u8>,
    code: char,
}

impl<'a> Directive<'a> {
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let (head, rest) = text.split_at(text.find(|it| !"-+,.0123456789".contains(it))?);
        let code = rest.chars().next().filter(|it| "%sdifexXo".contains(*it))?;
        let sizes = head.trim_start_matches(['-', '+', ',', '0']);
        let (width, precision) = match sizes.split_once('.') {
            Some((width, precision)) => (width, Some(precision.parse().ok()?)),
            None => (sizes, None),
        };
        let directive = Self {
            flags: &head[..head.len() - sizes.len()],
            width: if width.is_empty() { "0" } else { width }.parse().ok()?,
            precision,
            code,
        };
        Some((directive, &rest[1..]))
    }

    fn body(&self, value: Value<'_>, calendar: &Calendar) -> Result<String, Fault> {
        let ty = match self.code {
            's' => Type::Varchar,
            'f' | 'e' => Type::Double,
            _ => Type::BigInt,
        };
        let places = usize::from(self.precision.unwrap_or(6));
        let scratch = &mut String::new();
        let value = cast::convert(value, ty, CastMode::Strict, calendar, scratch)?;
        let digits = match (self.code, value) {
            (_, Value::Text(it)) => {
                return Ok(text::slice(it, 0, self.precision.map_or(i64::MAX, i64::from)).into());
            }
            ('x', Value::Integer(n)) => format!("{n:x}"),
            ('X', Value::Integer(n)) => format!("{n:X}"),
            ('o', Value::Integer(n)) => format!("{n:o}"),
            ('f', Value::Double(x)) => format!("{x:.places$}"),
            ('e', Value::Double(x)) => with_signed_exponent(format!("{x:.places$e}")),
            _ => value.to_string(),
        };
        let is_signed = self.flags.contains('+') && !digits.starts_with('-');
        let digits = if is_signed {
            format!("+{digits}")
        } else {
            digits
        };
        let is_grouped = self.flags.contains(',') && "dif".contains(self.code);
        Ok(if is_grouped { grouped(digits) } else { digits })
    }

    fn pad(&self, body: &str, out: &mut Output) -> std::fmt::Result {
        let width = usize::from(self.width);
        if self.flags.contains('-') {
            write!(out, "{body:<width$}")
        } else if self.flags.contains('0') && self.code != 's' {
            let (sign, digits) = body.split_at(usize::from(body.starts_with(['+', '-'])));
            write!(out, "{sign}{digits:0>0$}", width.saturating_sub(sign.len()))
        } else {
            write!(out, "{body:>width$}")
        }
    }
}

fn with_signed_exponent(number: String) -> String {
    match number.split_once('e') {
        Some((digits, power)) if let Ok(power) = power.parse::<i32>() => {
            format!("{digits}e{power:+03}")
        }
        _ => number,
    }
}

/// With a comma between each three digits of the whole part.
fn grouped(mut number: String) -> String {
    let start = usize::from(number.starts_with(['+', '-']));
    let mut at = number.find('.').unwrap_or(number.len());
    while at > start + 3 {
        at -= 3;
        number.insert(at, ',');
    }
    number
}
