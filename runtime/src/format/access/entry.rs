//! One line of an access log, cut into its columns.

use memchr::{memchr, memchr2};
use weir_ir::Reading;
use weir_ir::layout::Escapes;

use super::{Column, NAMES};
use crate::format::escape::Spelling;
use crate::format::flat::Columns;
use crate::value::Value;
use crate::value::number::infer;

#[derive(Clone, Debug, Default)]
pub struct Entry<'a> {
    /// Each column as the line spells it, or `None` for NULL.
    columns: [Option<&'a str>; NAMES.len()],
    /// The virtual host, which some servers write before the client.
    pub host: Option<&'a str>,
    /// How many of the referer and the user agent the line has.
    pub quoted_tail: usize,
    /// Whether anything follows the last column.
    pub has_extras: bool,
}

impl<'a> Entry<'a> {
    /// Reads all but the parts of the request. The error says what is missing.
    #[inline]
    pub fn parse(line: &'a str) -> Result<Self, &'static str> {
        let mut entry = Self::default();
        let rest = entry
            .parse_client(line)
            .ok_or("a client, two names and `[`")?;
        let (ts, rest) = cut(rest, "] \"").ok_or("a time and a quoted request")?;
        entry.columns[Column::Ts as usize] = Some(ts);
        let (request, rest) = quoted(rest);
        entry.set(Column::Request, request);
        let status_and_more = rest.strip_prefix(' ').and_then(|rest| cut(rest, " "));
        let (status, rest) = status_and_more.ok_or("a status and a size")?;
        let (bytes, mut rest) = rest.split_at(memchr(b' ', rest.as_bytes()).unwrap_or(rest.len()));
        entry.set(Column::Status, status);
        entry.set(Column::Bytes, bytes);
        for column in [Column::Referer, Column::UserAgent] {
            let Some(inside) = rest.strip_prefix(" \"") else {
                break;
            };
            let (text, after) = quoted(inside);
            entry.set(column, text);
            entry.quoted_tail += 1;
            rest = after;
        }
        entry.has_extras = !rest.is_empty();
        Ok(entry)
    }

    /// Reads what comes before the time, and returns what comes after its `[`.
    #[inline]
    fn parse_client(&mut self, line: &'a str) -> Option<&'a str> {
        let (mut client, rest) = cut(line, " ")?;
        let (mut ident, rest) = cut(rest, " ")?;
        let (mut user, after) = cut(rest, " [")?;
        // More than three words: a virtual host, a chain of proxies, or a name with a space.
        while let Some((word, others)) = cut(user, " ") {
            let ident_start = line.len() - after.len() - user.len() - ident.len() - 3;
            let ident_end = ident_start + ident.len();
            if client.ends_with(',') {
                client = &line[ident_start - 1 - client.len()..ident_end];
            } else if ident != "-" && self.host.is_none() {
                (self.host, client) = (Some(client), ident);
            } else {
                break;
            }
            (ident, user) = (word, others);
        }
        self.set(Column::ClientIp, client);
        self.set(Column::Ident, ident);
        self.set(Column::RemoteUser, user);
        Some(after)
    }

    /// Sets the parts of the request, which stay NULL if it is malformed.
    #[inline]
    pub fn split_request(&mut self) {
        let Some((method, rest)) = self.get(Column::Request).and_then(|it| cut(it, " ")) else {
            return;
        };
        let is_method = || !method.is_empty() && method.bytes().all(|it| it.is_ascii_uppercase());
        let (target, protocol) = match rest.rsplit_once(' ') {
            Some((target, protocol)) if protocol.starts_with("HTTP/") => (target, Some(protocol)),
            _ if is_method() && rest.starts_with('/') => (rest, None),
            _ => return,
        };
        let (path, query) = cut(target, "?").map_or((target, None), |it| (it.0, Some(it.1)));
        let parts = [Some(method), Some(path), query, protocol];
        for (column, part) in Column::REQUEST_PARTS.into_iter().zip(parts) {
            self.columns[column as usize] = part;
        }
    }

    #[inline]
    fn set(&mut self, column: Column, text: &'a str) {
        self.columns[column as usize] = Some(text).filter(|&text| text != "-");
    }

    #[inline]
    pub fn get(&self, column: Column) -> Option<&'a str> {
        self.columns[column as usize]
    }
}

impl Columns for Entry<'_> {
    #[inline]
    fn value<'a>(&'a self, column: usize, reading: Reading, scratch: &'a mut String) -> Value<'a> {
        let Some(raw) = self.columns[column] else {
            return Value::Null;
        };
        if Column::guess(column) == weir_ir::Guess::Number && reading != Reading::Verbatim {
            return infer(raw, b'.', false);
        }
        let escapes = match memchr(b'\\', raw.as_bytes()) {
            Some(_) => Escapes::Backslash,
            None => Escapes::None,
        };
        Value::Text(Spelling { raw, escapes }.text(scratch))
    }
}

/// The text before and after the first `separator`, which is ASCII and not far.
#[inline(always)]
fn cut<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let mut windows = text.as_bytes().windows(separator.len());
    let at = windows.position(|window| window == separator.as_bytes())?;
    Some((&text[..at], &text[at + separator.len()..]))
}

/// The text up to a closing quote, and what follows that. Some servers do not escape quotes, so
/// only one before a space or the end closes. Text that was cut off needs none.
#[inline]
fn quoted(text: &str) -> (&str, &str) {
    let bytes = text.as_bytes();
    let mut at = 0;
    while let Some(len) = bytes.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
        at += len;
        match bytes[at..] {
            [b'"'] | [b'"', b' ', ..] => return (&text[..at], &text[at + 1..]),
            [b'\\', ..] => at += 2,
            _ => at += 1,
        }
    }
    (text, "")
}
