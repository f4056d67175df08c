//! Lines cut by a user's regular expression: each named group is a column.

use regex::bytes::{CaptureLocations, Regex, RegexBuilder};

use super::Decoded;
use super::grammar::{Cells, Grammar, one_line};

#[derive(Clone, Debug)]
pub struct Pattern {
    /// Each column's name and group.
    columns: Vec<(String, usize)>,
    general: Matcher,
    /// The same for ASCII lines that match from their start, which mostly takes a single pass.
    quick: Option<Matcher>,
}

#[derive(Clone, Debug)]
struct Matcher(Regex, CaptureLocations);

impl Matcher {
    fn new(regex: Regex) -> Self {
        let groups = regex.capture_locations();
        Self(regex, groups)
    }

    fn groups(&mut self, line: &str) -> Option<&CaptureLocations> {
        self.0.captures_read(&mut self.1, line.as_bytes())?;
        Some(&self.1)
    }
}

impl Pattern {
    /// If no group has a name, the `declared` columns name them in order.
    pub fn new(pattern: &str, declared: &[String]) -> Result<Self, String> {
        let general =
            Regex::new(pattern).map_err(|why| format!("`pattern` is not valid: {why}"))?;
        let groups = general.capture_names().enumerate();
        let mut columns: Vec<_> = groups
            .filter_map(|(at, name)| Some((name?.into(), at)))
            .collect();
        if columns.is_empty() {
            columns.extend(declared.iter().cloned().zip(1..general.captures_len()));
        }
        if columns.is_empty() {
            return Err(
                "`pattern` needs a named group for each column, as in (?<level>\\w+)".into(),
            );
        }
        // Outside Unicode, `(?i)ſ` would not match `s`.
        let is_portable =
            pattern.is_ascii() && !pattern.contains("\\x") && !pattern.contains("\\u");
        let quick = RegexBuilder::new(&format!("^(?:{pattern})"))
            .unicode(false)
            .build();
        Ok(Self {
            columns,
            general: Matcher::new(general),
            quick: quick.ok().filter(|_| is_portable).map(Matcher::new),
        })
    }
}

impl Grammar for Pattern {
    const NAME: &'static str = "pattern";

    fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|(name, _)| name.as_str()).collect()
    }

    fn cut(&mut self, text: &str, cells: &mut Cells) -> (usize, Decoded) {
        one_line(text, |line| {
            let quick = self.quick.as_mut().filter(|_| line.is_ascii());
            let groups = quick
                .and_then(|it| it.groups(line))
                .or_else(|| self.general.groups(line));
            let Some(groups) = groups.filter(|_| !line.is_empty()) else {
                return Err("the line does not match `pattern`");
            };
            for (column, &(_, group)) in self.columns.iter().enumerate() {
                if let Some(part) = groups
                    .get(group)
                    .and_then(|(start, end)| line.get(start..end))
                {
                    cells.set(column, part);
                }
            }
            Ok(())
        })
    }
}
