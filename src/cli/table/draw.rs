//! Lays rows out in columns, or as a line to a value if the columns cannot fit.

use std::iter::{repeat_n, zip};

use super::line::{Cell, Line, Sort, Standing};
use crate::cli::bar::{bar, round_scale};

const GAP: &str = "  ";
/// Text is not cut shorter than this.
const NARROWEST_TEXT: usize = 16;
/// One long value does not make every other row longer than this.
const WIDEST_PADDING: usize = 200;
const NARROWEST_BAR: usize = 10;
const WIDEST_BAR: usize = 30;
const BOLD: &str = "1";
const FAINT: &str = "2";
const CYAN: &str = "36";
/// The lines that a header takes at most, with the blank one before it.
pub const HEADER_LINES: usize = 3;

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
        self.has_numbers |= matches!(cell.sort, Sort::Number(_));
        self.has_others |= matches!(cell.sort, Sort::Whole | Sort::Text);
    }
}

/// All that a header says of the rows under it.
#[derive(PartialEq)]
struct Layout {
    widths: Vec<usize>,
    bars: Option<Bars>,
}

#[derive(Clone, Copy, PartialEq)]
struct Bars {
    column: usize,
    width: usize,
    /// The value that fills the width.
    scale: f64,
}

/// Rows that will be drawn over.
pub struct Sketch {
    pub lines: Vec<String>,
    /// How many columns, at the right, were left out.
    pub hidden_columns: usize,
}

/// A table that is drawn some rows at a time.
pub struct Drawing {
    columns: Vec<Column>,
    /// The column that gets bars, for as long as none of its values is negative.
    measure: Option<usize>,
    /// Its greatest value in the rows that were drawn.
    greatest: f64,
    /// That of the terminal. Without one, nothing is cut.
    width: Option<usize>,
    has_color: bool,
    /// That of the last header that was drawn.
    layout: Option<Layout>,
    rows: u64,
}

impl Drawing {
    pub fn new<'a>(
        names: impl Iterator<Item = &'a str>,
        measure: Option<usize>,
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
            measure,
            greatest: 0.0,
            width: None,
            has_color,
            layout: None,
            rows: 0,
        }
    }

    pub fn resize(&mut self, width: Option<usize>) {
        self.width = width;
    }

    /// Makes room for rows that are still to be drawn.
    pub fn expect<'a>(&mut self, lines: impl IntoIterator<Item = &'a Line>) {
        self.greatest = self.measure(lines);
    }

    /// The text of the next rows. If they need other widths, the header comes again.
    pub fn draw(&mut self, lines: &[Line]) -> String {
        self.expect(lines);
        let mut out = String::new();
        let layout = self.fit(self.columns.len(), self.greatest);
        if let Some(layout) = &layout {
            self.header(layout, &mut out);
        }
        for line in lines {
            self.rows += 1;
            match &layout {
                Some(layout) => self.across(line, layout, false, &mut out),
                None => self.down(line, &mut out),
            }
            for object in &line.late_keys {
                self.styled(&format!("{GAP}+ {object}"), Some(FAINT), &mut out);
                out.push('\n');
            }
        }
        self.layout = layout;
        out
    }

    /// The next rows as they stand now, a line to each, in as many columns as fit.
    pub fn sketch<'a>(&mut self, lines: impl Iterator<Item = &'a Line> + Clone) -> Sketch {
        let (greatest, all) = (self.measure(lines.clone()), self.columns.len());
        let layout = (0..=all).rev().find_map(|count| self.fit(count, greatest));
        let mut out = String::new();
        if let Some(layout) = &layout {
            self.header(layout, &mut out);
            lines.for_each(|line| self.across(line, layout, true, &mut out));
        }
        Sketch {
            lines: out.lines().map(str::to_owned).collect(),
            hidden_columns: all - layout.map_or(0, |it| it.widths.len()),
        }
    }

    /// A faint line, within the width.
    pub fn caption(&self, text: &str) -> String {
        let (cell, mut out) = (Cell::of(text, Sort::Text), String::new());
        let width = self.width.filter(|&width| cell.width > width);
        let cell = width.map(|width| cell.cut(width)).unwrap_or(cell);
        self.styled(&cell.text, Some(FAINT), &mut out);
        out
    }

    /// Widens the columns for `lines`, and gives the greatest value that a bar must show.
    fn measure<'a>(&mut self, lines: impl IntoIterator<Item = &'a Line>) -> f64 {
        let mut greatest = self.greatest;
        for line in lines {
            zip(&mut self.columns, &line.cells).for_each(|(column, cell)| column.measure(cell));
            match self.measure.and_then(|column| line.number(column)) {
                Some(number) if (0.0..f64::INFINITY).contains(&number) => {
                    greatest = greatest.max(number);
                }
                Some(_) => self.measure = None,
                None => {}
            }
        }
        greatest
    }

    /// Narrows the widest of the first `count` columns until all fit, if they can. Bars get only
    /// what is left over.
    fn fit(&self, count: usize, greatest: f64) -> Option<Layout> {
        let within = |most: usize| {
            let columns = self.columns[..count].iter();
            columns.map(move |column| column.wanted.min(most).max(column.needed))
        };
        let Some(width) = self.width else {
            let widths = within(WIDEST_PADDING).collect();
            return Some(Layout { widths, bars: None });
        };
        let room = width.checked_sub(GAP.len() * count.saturating_sub(1))?;
        let most = (0..=room).rfind(|&most| within(most).sum::<usize>() <= room)?;
        let spare = (room - within(most).sum::<usize>()).saturating_sub(GAP.len());
        let has_bars = |&column: &usize| column < count && spare >= NARROWEST_BAR && greatest > 0.0;
        Some(Layout {
            widths: within(most).collect(),
            bars: self.measure.filter(has_bars).map(|column| Bars {
                column,
                width: spare.min(WIDEST_BAR),
                scale: round_scale(greatest),
            }),
        })
    }

    /// Writes nothing if the last header still holds.
    fn header(&self, layout: &Layout, out: &mut String) {
        if layout.widths.is_empty() || self.layout.as_ref() == Some(layout) {
            return;
        }
        if self.rows > 0 {
            out.push('\n');
        }
        let names = self.columns.iter().map(|column| &column.name);
        let owed = self.cells(names, &layout.widths, true, Some(BOLD), out);
        if let Some(bars) = layout.bars {
            out.extend(repeat_n(' ', owed));
            self.styled(&self.axis(bars), Some(FAINT), out);
        }
        out.push('\n');
        let widths = (layout.widths.iter().copied()).chain(layout.bars.map(|it| it.width));
        let rules: Vec<_> = widths.map(|width| "─".repeat(width)).collect();
        self.styled(&rules.join(GAP), Some(FAINT), out);
        out.push('\n');
    }

    /// The name of what the bars show, and at their end the value that reaches it.
    fn axis(&self, bars: Bars) -> String {
        let scale = match bars.scale {
            scale @ 1e-4..1e8 => format!("{scale}"),
            scale => format!("{scale:.0e}"),
        };
        let (name, room) = (&self.columns[bars.column].name, bars.width - scale.len());
        let cut = (name.width >= room).then(|| name.cut(room - 1));
        let name = cut.as_ref().unwrap_or(name);
        let padding = " ".repeat(room.saturating_sub(name.width));
        format!("{}{padding}{scale}", name.text)
    }

    fn across(&self, line: &Line, layout: &Layout, must_fit: bool, out: &mut String) {
        let style = (line.standing == Standing::Open).then_some(FAINT);
        // A lone column disturbs no other by running on.
        let may_cut = must_fit || layout.widths.len() > 1;
        let owed = self.cells(&line.cells, &layout.widths, may_cut, style, out);
        if line.standing == Standing::Correction {
            out.extend(repeat_n(' ', owed));
            self.styled("corrected", Some(FAINT), out);
        } else if let Some(bars) = layout.bars
            && let Some(number) = line.number(bars.column).filter(|&it| it > 0.0)
        {
            out.extend(repeat_n(' ', owed));
            self.styled(
                &bar(number / bars.scale, bars.width),
                style.or(Some(CYAN)),
                out,
            );
        }
        out.push('\n');
    }

    /// Gives the spaces that must come before anything more on the line.
    fn cells<'a>(
        &self,
        cells: impl IntoIterator<Item = &'a Cell>,
        widths: &[usize],
        may_cut: bool,
        style: Option<&str>,
        out: &mut String,
    ) -> usize {
        let may_cut = may_cut && self.width.is_some();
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
        owed
    }

    fn down(&self, line: &Line, out: &mut String) {
        let title = match line.standing {
            Standing::Correction => "── corrected ──".into(),
            _ => format!("── row {} ──", self.rows),
        };
        self.styled(&title, Some(FAINT), out);
        out.push('\n');
        let names = self.columns.iter().map(|column| &column.name);
        let widest = names.clone().map(|name| name.width).max().unwrap_or(0);
        let widest = widest.min(2 * NARROWEST_TEXT);
        for (name, cell) in zip(names, &line.cells) {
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
    use crate::Value::{self, Integer, Null, Text};

    fn check(width: Option<usize>, batches: &[&[[Value<'_>; 2]]], expected: &[&str]) {
        let mut drawing = Drawing::new(["msg", "n"].into_iter(), None, false);
        drawing.resize(width);
        let line = |row: &[Value<'_>; 2]| Line::new(row.iter().copied());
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
