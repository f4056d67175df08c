//! Lines cut by a user's regular expression: each named group is a column.

mod quick;

use regex::{CaptureLocations, Regex};

use self::quick::Quick;
use super::Decoded;
use super::grammar::{Cells, Grammar, one_line};

#[derive(Clone, Debug)]
pub struct Pattern {
    /// Each column's name and group.
    columns: Vec<(String, usize)>,
    regex: Regex,
    groups: CaptureLocations,
    quick: Option<Quick>,
    /// Where each group starts and ends, in the latest line that `quick` matched.
    bounds: Vec<Option<usize>>,
}

impl Pattern {
    /// If no group has a name, the `declared` columns name them in order.
    pub fn new(pattern: &str, declared: &[String]) -> Result<Self, String> {
        let regex = Regex::new(pattern).map_err(|why| format!("`pattern` is not valid: {why}"))?;
        let groups = regex.capture_names().enumerate();
        let mut columns: Vec<_> = groups
            .filter_map(|(at, name)| Some((name?.into(), at)))
            .collect();
        if columns.is_empty() {
            columns.extend(declared.iter().cloned().zip(1..regex.captures_len()));
        }
        if columns.is_empty() {
            return Err(
                "`pattern` needs a named group for each column, as in (?<level>\\w+)".into(),
            );
        }
        Ok(Self {
            columns,
            groups: regex.capture_locations(),
            quick: Quick::new(pattern),
            bounds: vec![None; 2 * regex.captures_len()],
            regex,
        })
    }

    fn cut_line(&mut self, line: &str, cells: &mut Cells) -> Option<()> {
        let is_quick = self
            .quick
            .as_ref()
            .is_some_and(|it| it.matches(line, &mut self.bounds));
        if !is_quick {
            self.regex.captures_read(&mut self.groups, line)?;
        }
        for (column, &(_, group)) in self.columns.iter().enumerate() {
            let bounds = match is_quick {
                true => self.bounds[2 * group].zip(self.bounds[2 * group + 1]),
                false => self.groups.get(group),
            };
            if let Some((start, end)) = bounds {
                cells.set(column, &line[start..end]);
            }
        }
        (!line.is_empty()).then_some(())
    }
}

impl Grammar for Pattern {
    const NAME: &'static str = "pattern";

    fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|(name, _)| name.as_str()).collect()
    }

    fn cut(&mut self, text: &str, cells: &mut Cells) -> (usize, Decoded) {
        one_line(text, |line| {
            self.cut_line(line, cells)
                .ok_or("the line does not match `pattern`")
        })
    }
}
