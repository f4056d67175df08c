//! The prompt: line editing, history and colours.

use std::borrow::Cow;
use std::path::PathBuf;
use std::{env, fs, io};

use rustyline::completion::{Completer, Pair};
use rustyline::config::{Behavior, BellStyle};
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::{Hint, Hinter};
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{ColorMode, CompletionType, Config, Context, Editor, Helper};
use weir_frontend::{Piece, outline};

use super::complete::Vocabulary;
use super::session::Session;
use super::statement;
use crate::RunError;
use crate::cli::execute::Status;
use crate::cli::message;

const MOST_REMEMBERED: usize = 2_000;
/// Most other keywords are also the names of columns.
const BOLD_WORDS: &str = "and as between by case create desc describe distinct else emit from group \
    having in insert into is join like limit live not on or order over select then union when where with";

struct Assistant(Vocabulary);

/// Prompts until the user leaves.
pub fn converse(mut session: Session) -> Result<Status, RunError> {
    let failure = |error| RunError::io("the terminal")(io::Error::other(error));
    let mut editor = editor().map_err(failure)?;
    let mut history = history_file();
    // A history that is missing or damaged is only a short one.
    history
        .iter()
        .for_each(|path| _ = editor.load_history(path));
    let version = env!("CARGO_PKG_VERSION");
    message::write(&format!(
        "weir {version}. End SQL with a semicolon, or type help.\n"
    ));
    while !session.is_over() {
        editor.set_helper(Some(Assistant(Vocabulary::new(session.scope.clone()))));
        let text = match editor.readline(&prompt(&session)) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                message::error("what was typed is not UTF-8");
                continue;
            }
            Err(error) => return Err(failure(error)),
        };
        if let Ok(true) = editor.add_history_entry(text.trim_end())
            && let Some(path) = &history
        {
            path.parent().inspect(|it| _ = fs::create_dir_all(it));
            if let Err(error) = editor.append_history(path) {
                message::warning(format!("{}: {error}; no history is kept", path.display()));
                history = None;
            }
        }
        // A terminal that cannot edit gives a line as it is, ended or not.
        let (statements, rest) = statement::split(&text);
        _ = (statements.into_iter().chain(rest)).try_for_each(|it| session.execute(&text[it]));
    }
    Ok(Status::Done)
}

fn editor() -> rustyline::Result<Editor<Assistant, FileHistory>> {
    let colors = match message::wants_color(&io::stderr()) {
        true => ColorMode::Enabled,
        false => ColorMode::Disabled,
    };
    let config = Config::builder()
        .behavior(Behavior::PreferTerm)
        .bell_style(BellStyle::None)
        .color_mode(colors)
        .completion_type(CompletionType::List)
        .completion_show_all_if_ambiguous(true)
        .history_ignore_space(true)
        .max_history_size(MOST_REMEMBERED)?;
    Editor::with_config(config.build())
}

fn history_file() -> Option<PathBuf> {
    if let Some(path) = env::var_os("WEIR_HISTORY") {
        return (!path.is_empty()).then(|| path.into());
    }
    let state = env::var_os("XDG_STATE_HOME").filter(|it| !it.is_empty());
    let state = (state.map(PathBuf::from)).or_else(|| Some(env::home_dir()?.join(".local/state")));
    Some(state?.join("weir/history"))
}

fn prompt(session: &Session) -> String {
    match &session.scope.server {
        Some(server) => format!("{}> ", server.url.trim_start_matches("http://")),
        None => "weir> ".into(),
    }
}

impl Helper for Assistant {}

impl Validator for Assistant {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(match statement::split(context.input()) {
            (_, Some(_)) => ValidationResult::Incomplete,
            (_, None) => ValidationResult::Valid(None),
        })
    }
}

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(
        &self,
        text: &str,
        at: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<Pair>)> {
        Ok(self.0.complete(text, at))
    }
}

/// Advice, which cannot be accepted as text.
struct Reminder(&'static str);

impl Hint for Reminder {
    fn display(&self) -> &str {
        self.0
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for Assistant {
    type Hint = Reminder;

    /// Says why Enter has only started a new line.
    fn hint(&self, text: &str, at: usize, _: &Context) -> Option<Reminder> {
        let is_waiting = at == text.len() && text.ends_with('\n');
        Some(match outline(text).last().filter(|_| is_waiting)?.0 {
            Piece::Semicolon => return None,
            Piece::Unclosed => Reminder("(a quote or a comment is open)"),
            _ => Reminder("(go on, end with ; or clear with Ctrl-C)"),
        })
    }
}

impl Highlighter for Assistant {
    fn highlight<'l>(&self, text: &'l str, _: usize) -> Cow<'l, str> {
        let (mut out, mut done) = (String::new(), 0);
        for (piece, span) in outline(text) {
            let word = &text[span.range()];
            let style = match piece {
                Piece::Text | Piece::Unclosed => "32",
                Piece::Word
                    if BOLD_WORDS
                        .split(' ')
                        .any(|it| it.eq_ignore_ascii_case(word)) =>
                {
                    "1"
                }
                _ => continue,
            };
            out.extend([
                &text[done..span.start],
                "\x1b[",
                style,
                "m",
                word,
                "\x1b[0m",
            ]);
            done = span.end;
        }
        (out + &text[done..]).into()
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        format!("\x1b[2m{hint}\x1b[0m").into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind != CmdKind::MoveCursor
    }
}
