//! Lines that a web server wrote to a template: nginx's `log_format` or Apache's `LogFormat`.

mod learn;
mod notation;

use memchr::memchr;
use weir_ir::layout::{Escapes, Layout};

use super::Decoded;
use super::grammar::{Cells, Examples, Grammar, one_line};

#[derive(Clone, Debug, Default)]
pub struct Template {
    /// The text before the first variable.
    prefix: String,
    variables: Vec<Variable>,
}

#[derive(Clone, Debug)]
struct Variable {
    name: String,
    extent: Extent,
    /// The text up to the next variable. Only the last may have none.
    suffix: String,
}

/// When a value holds the very text that follows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Extent {
    Plain,
    /// It has a space in the middle, as a time with a zone does.
    TwoWords,
    /// It may be a list such as `0.1, 0.2`, one for each server that was tried.
    List,
}

impl Variable {
    /// The length of the value that `text` starts with.
    #[inline]
    fn len(&self, text: &[u8]) -> Option<usize> {
        let suffix = self.suffix.as_bytes();
        let Some(&first) = suffix.first() else {
            return Some(text.len());
        };
        let mut at = match self.extent {
            Extent::TwoWords => memchr(b' ', text)? + 1,
            _ => 0,
        };
        loop {
            at += memchr(first, &text[at..])?;
            let before = text[..at].iter().rev();
            let is_inside = match first {
                b'"' => before.take_while(|&&byte| byte == b'\\').count() % 2 == 1,
                b' ' => self.extent == Extent::List && text[..at].ends_with(b","),
                _ => false,
            };
            if !is_inside && text[at..].starts_with(suffix) {
                return Some(at);
            }
            at += 1;
        }
    }
}

impl Template {
    fn cut_line(&self, line: &str, cells: &mut Cells) -> Result<(), String> {
        let misfit = |expected: &str, place: &str| {
            format!("the line does not fit `log_format`: expected `{expected}` {place}")
        };
        let rest = line.strip_prefix(&self.prefix).filter(|_| !line.is_empty());
        let mut rest = rest.ok_or_else(|| misfit(&self.prefix, "at its start"))?;
        let has_escapes = memchr(b'\\', line.as_bytes()).is_some();
        let escapes = if has_escapes {
            Escapes::Backslash
        } else {
            Escapes::None
        };
        for (column, variable) in self.variables.iter().enumerate() {
            let Some(len) = variable.len(rest.as_bytes()) else {
                return Err(misfit(
                    &variable.suffix,
                    &format!("after {}", variable.name),
                ));
            };
            if &rest[..len] != "-" {
                cells.set_escaped(column, &rest[..len], escapes);
            }
            rest = &rest[len + variable.suffix.len()..];
        }
        Ok(())
    }
}

impl Grammar for Template {
    const NAME: &'static str = "log_format";

    fn names(&self) -> Vec<&str> {
        self.variables.iter().map(|it| it.name.as_str()).collect()
    }

    fn cut(&mut self, text: &str, cells: &mut Cells) -> (usize, Decoded) {
        one_line(text, |line| self.cut_line(line, cells))
    }

    fn learn(&self, examples: &Examples) -> Option<Layout> {
        learn::learn(self, examples)
    }
}
