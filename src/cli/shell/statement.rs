//! Cuts what was typed into statements, and tells the shell's own commands from SQL.

use std::ops::Range;

use weir_frontend::{Piece, outline};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Connect,
    Disconnect,
    Format,
    Help,
    ListTables,
    Quit,
    Shutdown,
}

pub const COMMANDS: &[(&str, Command)] = &[
    ("connect", Command::Connect),
    ("disconnect", Command::Disconnect),
    ("exit", Command::Quit),
    ("format", Command::Format),
    ("help", Command::Help),
    ("listtables", Command::ListTables),
    ("quit", Command::Quit),
    ("shutdown", Command::Shutdown),
];

impl Command {
    /// The command that `text` starts with, and the rest. Other shells' `\q` and `.help` count.
    pub fn parse(text: &str) -> Option<(Self, &str)> {
        let end = text.find(|it: char| it.is_whitespace() || it == ';');
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        let word = match word {
            "\\q" => "quit",
            "?" | "\\?" => "help",
            _ => word.trim_start_matches(['\\', '.']),
        };
        let known = COMMANDS.iter().find(|it| it.0.eq_ignore_ascii_case(word))?;
        Some((known.1, rest.trim()))
    }
}

/// The statements that have ended, without their `;`, and the one that has not. A command also
/// ends with its line.
pub fn split(text: &str) -> (Vec<Range<usize>>, Option<Range<usize>>) {
    let (mut statements, mut from) = (Vec::new(), 0);
    'afresh: loop {
        let mut start = None;
        for (piece, span) in outline(&text[from..]) {
            let at = from + span.start;
            if piece == Piece::Semicolon {
                statements.extend(start.take().map(|start| start..at));
            } else if start.is_none() && Command::parse(&text[at..]).is_some() {
                // Its argument is not SQL, so what follows may have been taken for a comment.
                from = text[at..]
                    .find([';', '\n'])
                    .map_or(text.len(), |it| at + it);
                statements.push(at..from);
                continue 'afresh;
            } else {
                start.get_or_insert(at);
            }
        }
        return (statements, start.map(|start| start..text.len()));
    }
}

/// What follows `word`, if `sql` starts with that.
pub fn after<'a>(word: &str, sql: &'a str) -> Option<&'a str> {
    let (_, first) = *outline(sql).first()?;
    (sql[first.range()].eq_ignore_ascii_case(word)).then(|| sql[first.end..].trim())
}

/// The words and quoted names of `sql`, in lower case.
pub fn names(sql: &str) -> impl Iterator<Item = String> {
    outline(sql).into_iter().filter_map(|(piece, span)| {
        let name = sql[span.range()].trim_matches(['"', '`']);
        matches!(piece, Piece::Word | Piece::QuotedName).then(|| name.to_lowercase())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn splits_at_semicolons_and_after_commands() {
        for (text, ended, rest) in [
            ("select 1; select", &["select 1"][..], Some("select")),
            ("select ';' /* ; */;; -- ;", &["select ';' /* ; */"], None),
            ("select 'a;\nb", &[], Some("select 'a;\nb")),
            ("/* a; ", &[], Some("/* a; ")),
            (
                "connect lv://a--b; quit",
                &["connect lv://a--b", "quit"],
                None,
            ),
            ("-- x\nHELP\nselect\nhelp", &["HELP"], Some("select\nhelp")),
            ("select ¤;", &["select ¤"], None),
        ] {
            let (statements, unended) = super::split(text);
            let statements = Vec::from_iter(statements.into_iter().map(|it| &text[it]));
            assert_eq!(
                (&statements[..], unended.map(|it| &text[it])),
                (ended, rest)
            );
        }
    }
}
