//! Reads a template as a server's configuration writes it.

use super::{Extent, Template, Variable};
use crate::format::csv::made_unique;

/// Apache's directives, under the names that the `access` format has for them where it has one.
#[rustfmt::skip]
const DIRECTIVES: [(char, &str); 28] = [
    ('h', "client_ip"), ('a', "client_ip"), ('A', "local_ip"), ('l', "ident"), ('u', "remote_user"),
    ('t', "ts"), ('r', "request"), ('m', "method"), ('U', "path"), ('q', "query"),
    ('H', "protocol"), ('s', "status"), ('b', "bytes"), ('B', "bytes"), ('O', "bytes_sent"),
    ('I', "bytes_received"), ('S', "bytes_transferred"), ('D', "duration_us"), ('T', "duration"),
    ('v', "server_name"), ('V', "server_name"), ('p', "port"), ('P', "pid"), ('f', "filename"),
    ('k', "keepalives"), ('L', "log_id"), ('R', "handler"), ('X', "connection_status"),
];

impl Template {
    pub fn new(notation: &str) -> Result<Self, String> {
        let notation = notation.replace("\\\"", "\"").replace("\\t", "\t");
        if notation.contains(['\n', '\r']) {
            return Err("`log_format` must be on one line".into());
        }
        let lead = if notation.contains('$') { '$' } else { '%' };
        let (mut template, mut rest) = (Self::default(), notation.as_str());
        while let Some((text, after)) = rest.split_once(lead) {
            template.add_text(text);
            rest = match lead {
                '$' => template.add_nginx(after)?,
                _ => template.add_apache(after)?,
            };
        }
        template.add_text(rest);
        if template.variables.is_empty() {
            return Err("`log_format` has no variable, such as $status or %s".into());
        }
        let names = made_unique(
            template
                .variables
                .iter()
                .map(|it| it.name.clone())
                .collect(),
        );
        for (variable, name) in template.variables.iter_mut().zip(names) {
            variable.name = name;
        }
        Ok(template)
    }

    fn add_text(&mut self, text: &str) {
        let last = self.variables.last_mut();
        last.map_or(&mut self.prefix, |it| &mut it.suffix)
            .push_str(text);
    }

    fn add_variable(&mut self, name: &str, extent: Extent) {
        match self.variables.last_mut() {
            // Nothing tells where one ends and the next begins, so they are one column.
            Some(last) if last.suffix.is_empty() => last.name = format!("{}_{name}", last.name),
            _ => self.variables.push(Variable {
                name: name.into(),
                extent,
                suffix: String::new(),
            }),
        }
    }

    /// Adds the variable that `text` starts with, and returns the rest.
    fn add_nginx<'a>(&mut self, text: &'a str) -> Result<&'a str, String> {
        let len = text.find(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let (name, rest) = braced(text).unwrap_or(text.split_at(len.unwrap_or(text.len())));
        let extent = match name {
            "" => return Err("`log_format` has a `$` with no name after it".into()),
            "time_local" => Extent::TwoWords,
            _ => extent_of(name),
        };
        self.add_variable(name, extent);
        Ok(rest)
    }

    fn add_apache<'a>(&mut self, text: &'a str) -> Result<&'a str, String> {
        let text = text.trim_start_matches(|it: char| it.is_ascii_digit() || "<>!,".contains(it));
        let (argument, rest) = braced(text).unwrap_or(("", text));
        let mut rest = rest.chars();
        match (rest.next().unwrap_or(' '), argument) {
            ('%', _) => self.add_text("%"),
            ('t', "") => {
                self.add_text("[");
                self.add_variable("ts", Extent::TwoWords);
                self.add_text("]");
            }
            ('t', format) if format.contains(' ') => self.add_variable("ts", Extent::TwoWords),
            ('i' | 'o' | 'e' | 'n' | 'C' | 'x', name) if !name.is_empty() => {
                let name = name.to_lowercase().replace('-', "_");
                self.add_variable(&name, extent_of(&name));
            }
            (letter, _) => {
                let known = DIRECTIVES.iter().find(|it| it.0 == letter);
                let unknown = || format!("`log_format` has an unknown directive, `%{letter}`");
                self.add_variable(known.ok_or_else(unknown)?.1, Extent::Plain);
            }
        }
        Ok(rest.as_str())
    }
}

fn braced(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix('{')?.split_once('}')
}

fn extent_of(name: &str) -> Extent {
    match name.starts_with("upstream_") || name.ends_with("forwarded_for") {
        true => Extent::List,
        false => Extent::Plain,
    }
}
