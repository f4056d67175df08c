//! A declaration's options, in each dialect's words, as the options that the host reads.

use super::Declaration;
use crate::ast::{self, ExprKind, Ident};
use crate::diagnostic::{Diagnostic, Result, Span};

/// Other systems' names for options.
const SYNONYMS: &[(&str, &str)] = &[
    ("parser", "format"),
    ("separator", "delimiter"),
    ("columndelimiter", "delimiter"),
    ("skip_header", "header"),
    ("wildcard", "path"),
];

/// Options that ask for what weir does anyway: with one of these values, or if there are none, any.
const IMPLIED: &[(&str, &[&str])] = &[
    ("character_encoding", &["utf-8", "utf8", "us-ascii"]),
    ("quote_character", &["\""]),
    ("row_separator", &["\n", "\\n", "\r\n"]),
    ("row_path", &["$"]),
    ("connector", &["filesystem", "kafka"]),
    ("positionbyeof", &["false"]),
    ("refreshinterval", &[]),
    ("refreshstarttime", &[]),
    ("skipinvalid", &[]),
    ("persistpolicy", &[]),
];

impl Declaration {
    pub(super) fn add_options(&mut self, options: &[ast::Setting]) -> Result<()> {
        let mut directory = None;
        for option in options {
            let (key, (value, span)) = (option.key.text.to_lowercase(), value_of(option)?);
            let key = SYNONYMS
                .iter()
                .find(|known| known.0 == key)
                .map_or(&*key, |known| known.1);
            match key {
                "path" => self.source.path = Some(value),
                "filename_pattern" => {
                    self.source.path = Some(glob_of(&value).ok_or_else(|| no_glob(span))?)
                }
                "directory" => directory = Some(value),
                "time" => self.time = Some((value, span)),
                "keytomap" => {
                    self.index = value
                        .split(',')
                        .map(|key| quoted(key.trim(), span))
                        .collect()
                }
                "format" => self.set_format(&value),
                _ if is_implied(key, &value) => {}
                _ => self.source.options.push((key.to_owned(), value)),
            }
        }
        if let Some(directory) = directory {
            let files = self.source.path.as_deref().unwrap_or("*");
            self.source.path = Some(format!("{}/{files}", directory.trim_end_matches('/')));
        }
        Ok(())
    }

    pub(super) fn set_format(&mut self, name: &str) {
        let name = name.to_lowercase();
        let format = match name.as_str() {
            "dsvparser" => "csv",
            "jsonparser" => "json",
            "none" | "string" => "text",
            other => other,
        };
        self.source.options.push(("format".into(), format.into()));
    }
}

pub fn quoted(text: &str, span: Span) -> Ident {
    Ident {
        text: text.to_owned(),
        quoted: true,
        span,
    }
}

fn is_implied(key: &str, value: &str) -> bool {
    let allows = |values: &[&str]| {
        values.is_empty() || values.iter().any(|it| it.eq_ignore_ascii_case(value))
    };
    IMPLIED
        .iter()
        .any(|(known, values)| *known == key && allows(values))
}

pub fn value_of(option: &ast::Setting) -> Result<(String, Span)> {
    let value = option
        .value
        .as_ref()
        .and_then(|value| Some((literal_text(value)?, value.span)));
    value.ok_or_else(|| {
        let key = option.key.text.to_lowercase();
        Diagnostic::new(format!("option `{key}` needs a value"), option.key.span)
            .with_help(format!("write {key} = '...'"))
    })
}

/// The glob that matches what a regular expression does, if that is simple enough to have one.
fn glob_of(regex: &str) -> Option<String> {
    let regex = regex.strip_prefix('^').unwrap_or(regex);
    let mut rest = regex.strip_suffix('$').unwrap_or(regex).chars().peekable();
    let mut glob = String::new();
    while let Some(next) = rest.next() {
        match next {
            '.' if rest.next_if_eq(&'*').is_some() => glob.push('*'),
            '.' if rest.next_if_eq(&'+').is_some() => glob.push_str("?*"),
            '.' => glob.push('?'),
            '\\' => glob.push(rest.next_if(|escaped| matches!(escaped, '.' | '-' | '_'))?),
            '*' | '+' | '?' | '(' | '[' | '{' | '|' => return None,
            plain => glob.push(plain),
        }
    }
    Some(glob)
}

fn no_glob(span: Span) -> Diagnostic {
    Diagnostic::new(
        "a pattern of file names can have only `.`, `.*` and `.+` as wildcards",
        span,
    )
    .with_help("write a glob, as in PATH 'logs/app-[0-9]*.csv'")
}

/// A literal as the text that the host reads options from.
pub fn literal_text(value: &ast::Expr) -> Option<String> {
    Some(match &value.kind {
        ExprKind::Text(text) | ExprKind::Number(text) => text.clone(),
        ExprKind::Name(name) => name.text.clone(),
        ExprKind::Boolean(value) => value.to_string(),
        ExprKind::Interval { amount, unit: None } => literal_text(amount)?,
        ExprKind::Interval {
            amount,
            unit: Some(unit),
        } => format!("{} {}", literal_text(amount)?, unit.text.to_lowercase()),
        _ => return None,
    })
}
