//! Shows a fault in a query at its place.

use std::io::{self, IsTerminal};
use std::ops::Range;
use std::path::Path;

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, MietteError,
    MietteSpanContents, Report, SourceCode, SourceSpan, SpanContents,
};
use weir_frontend::{secrets, without_secrets};
use weir_runtime::encode::escape_controls;

use super::message;
use crate::{Diagnostic, Span};

pub fn print(fault: &Diagnostic, sql: &str, file: Option<&Path>) {
    // A message about a secret may quote any part of it.
    let is_at_fault = |it: &Span| it.start < fault.span.end && fault.span.start < it.end;
    message::error(match secrets(sql).iter().any(is_at_fault) {
        true => "this value, which is a secret, is out of place or lacks its quotes",
        false => &fault.message,
    });
    if fault.span != Default::default() {
        let name = file.map_or("query".into(), Path::to_string_lossy);
        let shown = without_secrets(sql);
        message::write(&Excerpt::new(&name, &shown, fault.span.range()).render());
    }
    if let Some(help) = &fault.help {
        message::note("help", help);
    }
}

/// The line on which a fault starts, or as much of it as fits the terminal.
struct Excerpt {
    name: String,
    text: String,
    /// Within `text`.
    fault: Range<usize>,
    /// Both from 0, in the whole script.
    line: usize,
    column: usize,
}

impl Excerpt {
    fn new(name: &str, sql: &str, fault: Range<usize>) -> Self {
        let width = terminal_size::terminal_size_of(io::stderr()).map_or(200, |(it, _)| it.0);
        let room = usize::from(width).saturating_sub(10).max(30);
        // A fault at the very end belongs to the last line that has any text.
        let start = fault.start.min(sql.trim_end().len());
        let line_start = sql[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = (sql[start..].find(['\r', '\n'])).map_or(sql.len(), |at| start + at);
        let from = (start.saturating_sub(room / 2)).min(line_end.saturating_sub(room));
        let from = sql.ceil_char_boundary(from.max(line_start));
        let to = sql.floor_char_boundary((from + room).min(line_end));
        let end = fault.end.clamp(start, to);
        let shown = |range: Range<usize>| escape_controls(&sql[range].replace('\t', " ")).into();
        let cut = |is_cut| if is_cut { "…" } else { "" };
        let [before, within, after]: [String; 3] = [from..start, start..end, end..to].map(shown);
        let before = format!("{}{before}", cut(from > line_start));
        Self {
            name: escape_controls(name).into(),
            text: format!("{before}{within}{after}{} ", cut(to < line_end)),
            fault: before.len()..before.len() + within.len().max(1),
            line: sql[..start].matches('\n').count(),
            column: sql[line_start..start].chars().count(),
        }
    }

    fn render(self) -> String {
        let theme = match io::stderr() {
            stream if message::wants_color(&stream) => GraphicalTheme::unicode(),
            stream if stream.is_terminal() => GraphicalTheme::unicode_nocolor(),
            _ => GraphicalTheme::none(),
        };
        let label = LabeledSpan::underline(self.fault.clone());
        let report = Report::new(MietteDiagnostic::new("").with_label(label));
        let mut text = String::new();
        let handler = GraphicalReportHandler::new_themed(theme).with_context_lines(0);
        let _ = handler.render_report(&mut text, report.with_source_code(self).as_ref());
        // What comes before the frame is the message, which has been printed in the usual way.
        let frame = text.lines().skip_while(|line| !line.contains(":"));
        frame.flat_map(|line| [line.trim_end(), "\n"]).collect()
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let (name, text) = (self.name.clone(), self.text.as_bytes());
        let (whole, line, column) = ((0..text.len()).into(), self.line, self.column);
        let contents = MietteSpanContents::new_named(name, text, whole, line, column, 1);
        Ok(Box::new(contents))
    }
}
