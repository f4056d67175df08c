//! Lays rows out in columns, or as a line to a value if the columns cannot fit.

use std::iter::{repeat_n, zip};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use weir_runtime::encode::escape_controls;

use crate::Value;

const GAP: &str = "  ";
/// Text is not cut shorter than this.
const NARROWEST_TEXT: usize = 16;
/// One long value does not make every other row longer than this.
const WIDEST_PADDING: usize = 200;
const BOLD: &str = "1";
const FAINT: &str = "2";

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Null,
    Number,
    /// Any other value that would mislead if it were cut, such as a time.
    Whole,
    Text,
}

struct Cell {
    text: String,
    width: usize,
    sort: Sort,
}

impl Cell {
    fn new(value: Value<'_>) -> Self {
        let sort = match value {
            Value::Null => return Self::of("∅", Sort::Null),
            Value::Text(_) | Value::Json(_) => Sort::Text,
            _ if value.to_f64().is_some() => Sort::Number,
            _ => Sort::Whole,
        };
        Self::of(&value.to_string(), sort)
    }

    fn of(text: &str, sort: Sort) -> Self {
        let text = escape_controls(text).into_owned();
        let width = text.width();
        Self { text, width, sort }
    }

    /// The start of the text, within `width`.
    fn cut(&self, width: usize) -> Self {
        let mut used = 0;
        let fits = |character: &char| {
            used += character.width().unwrap_or(0);
            used < width
        };
        let start: String = self.text.chars().take_while(fits).collect();
        Self::of(&(start + "…"), self.sort)
    }
}

/// One row, spelt out.
pub struct Line {
    cells: Vec<Cell>,
    late_keys: Vec<String>,
}

impl Line {
    pub fn new<'a>(
        values: impl Iterator<Item = Value<'a>>,
        late_keys: impl Iterator<Item = &'a str>,
    ) -> Self {
        Self {
            cells: values.map(Cell::new).collect(),
            late_keys: late_keys.map(|it| escape_controls(it).into()).collect(),
        }
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        let cells = (self.cells.iter()).map(|cell| size_of::<Cell>() + cell.text.len());
        cells.chain(self.late_keys.iter().map(String::len)).sum()
    }
}

struct Column {
    name: Cell,
    /// The width that cuts nothing, and the least that will do.
    wanted: usize,
    needed: usize,
    has_numbers: bool,
    has_others: bool,
}

impl Column {
    fn measure(&mut self, cell: &Cell) {
        self.wanted = self.wanted.max(cell.width);
        self.needed = self.needed.max(match cell.sort {
            Sort::Text => cell.width.min(NARROWEST_TEXT),
            _ => cell.width,
        });
        self.has_numbers |= cell.sort == Sort::Number;
        self.has_others |= matches!(cell.sort, Sort::Whole | Sort::Text);
    }
}

/// A table that is drawn some rows at a time.
pub struct Drawing {
    columns: Vec<Column>,
    /// That of the terminal. Without one, nothing is cut.
    width: Option<usize>,
    has_color: bool,
    /// The widths under the last header that was drawn.
    widths: Option<Vec<usize>>,
    rows: u64,
}

impl Drawing {
    pub fn new<'a>(
        names: impl Iterator<Item = &'a str>,
        width: Option<usize>,
        has_color: bool,
    ) -> Self {
        let column = |name| {
            let name = Cell::of(name, Sort::Text);
            Column {
                wanted: name.width,
                needed: name.width.min(NARROWEST_TEXT),
                name,
                has_numbers: false,
                has_others: false,
            }
        };
        Self {
            columns: names.map(column).collect(),
            width,
            has_color,
            widths: None,
            rows: 0,
        }
    }

    /// The text of the next rows. If they need other widths, the header comes again.
    pub fn draw(&mut self, lines: &[Line]) -> String {
        for line in lines {
            zip(&mut self.columns, &line.cells).for_each(|(column, cell)| column.measure(cell));
        }
        let mut out = String::new();
        let widths = self.fit();
        if let Some(widths) = &widths
            && self.widths.as_ref() != Some(widths)
        {
            self.header(widths, &mut out);
        }
        for line in lines {
            self.rows += 1;
            match &widths {
                Some(widths) => self.across(&line.cells, widths, None, &mut out),
                None => self.down(&line.cells, &mut out),
            }
            for object in &line.late_keys {
                self.styled(&format!("{GAP}+ {object}"), Some(FAINT), &mut out);
                out.push('\n');
            }
        }
        self.widths = widths;
        out
    }

    /// Narrows the widest columns until all fit, if they can.
    fn fit(&self) -> Option<Vec<usize>> {
        let within = |most: usize| {
            let columns = self.columns.iter();
            columns.map(move |column| column.wanted.min(most).max(column.needed))
        };
        let Some(width) = self.width else {
            return Some(within(WIDEST_PADDING).collect());
        };
        let room = width.checked_sub(GAP.len() * self.columns.len().saturating_sub(1))?;
        let most = (0..=room).rfind(|&most| within(most).sum::<usize>() <= room)?;
        Some(within(most).collect())
    }

    fn header(&self, widths: &[usize], out: &mut String) {
        if widths.is_empty() {
            return;
        }
        if self.rows > 0 {
            out.push('\n');
        }
        let names = self.columns.iter().map(|column| &column.name);
        self.across(names, widths, Some(BOLD), out);
        let rules: Vec<_> = widths.iter().map(|&width| "─".repeat(width)).collect();
        self.styled(&rules.join(GAP), Some(FAINT), out);
        out.push('\n');
    }

    fn across<'a>(
        &self,
        cells: impl IntoIterator<Item = &'a Cell>,
        widths: &[usize],
        style: Option<&str>,
        out: &mut String,
    ) {
        // A lone column disturbs no other by running on.
        let may_cut = self.width.is_some() && widths.len() > 1;
        let mut owed = 0;
        for ((cell, column), &width) in zip(zip(cells, &self.columns), widths) {
            let cut = (may_cut && cell.width > width).then(|| cell.cut(width));
            let cell = cut.as_ref().unwrap_or(cell);
            let spare = width.saturating_sub(cell.width);
            let is_right = column.has_numbers && !column.has_others;
            let before = if is_right { spare } else { 0 };
            out.extend(repeat_n(' ', owed + before));
            self.cell(cell, style, out);
            owed = spare - before + GAP.len();
        }
        out.push('\n');
    }

    fn down(&self, cells: &[Cell], out: &mut String) {
        self.styled(&format!("── row {} ──", self.rows), Some(FAINT), out);
        out.push('\n');
        let names = self.columns.iter().map(|column| &column.name);
        let widest = names.clone().map(|name| name.width).max().unwrap_or(0);
        let widest = widest.min(2 * NARROWEST_TEXT);
        for (name, cell) in zip(names, cells) {
            self.cell(name, Some(BOLD), out);
            out.extend(repeat_n(' ', widest.saturating_sub(name.width) + GAP.len()));
            self.cell(cell, None, out);
            out.push('\n');
        }
    }

    fn cell(&self, cell: &Cell, style: Option<&str>, out: &mut String) {
        let style = style.or((cell.sort == Sort::Null).then_some(FAINT));
        self.styled(&cell.text, style, out);
    }

    fn styled(&self, text: &str, style: Option<&str>, out: &mut String) {
        match style.filter(|_| self.has_color) {
            Some(style) => out.extend(["\x1b[", style, "m", text, "\x1b[0m"]),
            None => out.push_str(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Value::{Integer, Null, Text};

    fn check(width: Option<usize>, batches: &[&[[Value<'_>; 2]]], expected: &[&str]) {
        let mut drawing = Drawing::new(["msg", "n"].into_iter(), width, false);
        let line = |row: &[Value<'_>; 2]| Line::new(row.iter().copied(), std::iter::empty());
        let draw = |rows: &&[[Value<'_>; 2]]| drawing.draw(&Vec::from_iter(rows.iter().map(line)));
        let text: String = batches.iter().map(draw).collect();
        assert_eq!(Vec::from_iter(text.lines()), expected);
    }

    #[test]
    fn aligns_by_display_width_and_escapes_controls() {
        let rows = [[Text("日本語"), Integer(100)], [Text("a\n"), Null]];
        let expected = ["msg       n", "──────  ───", "日本語  100", "a\\n       ∅"];
        check(None, &[&rows], &expected);
    }

    #[test]
    fn cuts_text_and_never_numbers() {
        let rows = [[Text("abcdefghijklmnopqrstuvwxyz"), Integer(123456)]];
        let rule = "────────────────  ──────";
        let across = ["msg                    n", rule, "abcdefghijklmno…  123456"];
        check(Some(24), &[&rows], &across);
        let down = [
            "── row 1 ──",
            "msg  abcdefghijklmnopqrstuvwxyz",
            "n    123456",
        ];
        check(Some(23), &[&rows], &down);
    }

    #[test]
    fn repeats_the_header_only_when_columns_widen() {
        let [one, two, ten] = [1, 2, 10].map(|n| [[Text("a"), Integer(n)]]);
        let expected = "msg  n|───  ─|a    1|a    2||msg   n|───  ──|a    10";
        check(
            None,
            &[&one, &two, &ten],
            &Vec::from_iter(expected.split('|')),
        );
    }
}
