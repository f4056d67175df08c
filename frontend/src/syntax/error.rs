//! Puts a parse failure into words: what was found, what was expected, and the likely fix.

use lalrpop_util::ParseError;

use super::keyword::SPELLINGS;
use super::token::Token;
use super::{Goal, attempt, lexer};
use crate::diagnostic::{Diagnostic, Span, one_of, similar};

pub(super) enum Failure {
    /// The grammar has no place for the token at `span`, which is empty at the end of the text.
    Unexpected {
        span: Span,
        expected: Vec<String>,
    },
    Explained(Diagnostic),
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Explained(diagnostic)
    }
}

impl From<ParseError<Span, Token<'_>, Diagnostic>> for Failure {
    fn from(error: ParseError<Span, Token<'_>, Diagnostic>) -> Self {
        let (start, end, expected) = match error {
            ParseError::User { error } => return Self::Explained(error),
            ParseError::UnrecognizedToken {
                token: (start, _, end),
                expected,
            } => (start.end, end.start, expected),
            ParseError::UnrecognizedEof { location, expected } => {
                (location.start, location.start, expected)
            }
            ParseError::ExtraToken {
                token: (start, _, end),
            } => (start.end, end.start, Vec::new()),
            ParseError::InvalidToken { location } => (location.end, location.end, Vec::new()),
        };
        Self::Unexpected {
            span: Span::new(start, end),
            expected,
        }
    }
}

pub(super) fn explain(failure: Failure, goal: Goal, sql: &str) -> Diagnostic {
    let (span, expected) = match failure {
        Failure::Explained(diagnostic) => return diagnostic,
        Failure::Unexpected { span, expected } => (span, expected),
    };
    if let Some(diagnostic) = misspelt_keyword(goal, sql, span) {
        return diagnostic;
    }
    let found = &sql[span.range()];
    let expected = in_words(&expected);
    let error = match found {
        "" => Diagnostic::new(
            format!("expected {expected}, but the query ends here"),
            span,
        ),
        _ => Diagnostic::new(
            format!("expected {expected}, found `{}`", shortened(found)),
            span,
        ),
    };
    match hint(&sql[..span.start], found) {
        Some(help) => error.with_help(help),
        None => error,
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

fn hint(before: &str, found: &str) -> Option<&'static str> {
    let mut words = before.split_whitespace().rev();
    let touches = !before.ends_with(char::is_whitespace);
    let previous = if touches { words.nth(1) } else { words.next() };
    let after_from = previous.is_some_and(|word| word.eq_ignore_ascii_case("from"));
    match found {
        "/" | "*" | "." | "~" if after_from => {
            Some("a path goes in single quotes: FROM 'logs/*.log'")
        }
        _ if found.eq_ignore_ascii_case("select") => {
            Some("end a statement with `;`, and put a subquery in parentheses")
        }
        _ => None,
    }
}

/// Finds the keyword that the user meant by trying it. A misspelt keyword reads as a name, often
/// an alias, so the parser may stop a word or two after it.
fn misspelt_keyword(goal: Goal, sql: &str, stop: Span) -> Option<Diagnostic> {
    let lexemes = lexer::lex(sql).ok()?;
    let passed = lexemes.partition_point(|(_, span)| span.start <= stop.start);
    // A repair must carry the parser past the token after the one that stopped it.
    let target = lexemes.get(passed).map_or(sql.len(), |(_, span)| span.end);
    for &(token, span) in lexemes[..passed].iter().rev().take(3) {
        let Token::Word(word) = token else { continue };
        for keyword in replacements(word) {
            let repaired = [&sql[..span.start], keyword, &sql[span.end..]].concat();
            let works = match attempt(goal, &repaired) {
                Ok(_) => true,
                Err(Failure::Unexpected { span: later, .. }) => {
                    later.start + word.len() > target + keyword.len()
                }
                Err(Failure::Explained(_)) => false,
            };
            if works {
                let error = Diagnostic::new(format!("unexpected `{word}`"), span);
                return Some(error.with_help(format!("did you mean {keyword}?")));
            }
        }
    }
    None
}

/// The keywords that `word` resembles, or is the first word of.
fn replacements(word: &str) -> Vec<&'static str> {
    let spellings = || {
        SPELLINGS
            .iter()
            .flat_map(|(_, spellings, _)| spellings.iter().copied())
    };
    let mut words: Vec<_> = spellings()
        .flat_map(|spelling| spelling.split(' '))
        .collect();
    words.sort_unstable();
    words.dedup();
    if words
        .iter()
        .any(|keyword| keyword.eq_ignore_ascii_case(word))
    {
        let continues = |spelling: &&str| {
            spelling
                .split_once(' ')
                .is_some_and(|(first, _)| first.eq_ignore_ascii_case(word))
        };
        return spellings().filter(continues).collect();
    }

    similar(
        word,
        words
            .into_iter()
            .chain(spellings().filter(|spelling| spelling.contains(' '))),
    )
}

/// When its first terminal is expected, a group's name stands for all of its terminals.
#[rustfmt::skip]
const GROUPS: &[(&str, &[&str])] = &[
    ("a statement such as SELECT or CREATE", &[
        "CREATE", "SELECT", "WITH", "VALUES", "(", ";", "DROP", "INSERT INTO", "DELETE FROM", "SET",
        "SET TIME ZONE", "DESCRIBE", "EXPLAIN", "SHOW TABLES", "LIVE",
    ]),
    ("an expression", &[
        "CASE", "word", "quoted name", "text", "number", "duration", "parameter", "(", "[", "+",
        "-", "~", "NOT", "NULL", "TRUE", "FALSE", "INTERVAL", "DATE", "TIMESTAMP", "RUNNING",
        "FINAL", "SELECT", "WITH", "VALUES", "TABLE", "BOTH", "LEADING", "TRAILING", "DISTINCT",
        "DISTINCT ON", "STREAM",
    ]),
    ("an operator", &[
        "||", "+", "-", "*", "/", "//", "%", "^", "**", "|", "&", "<<", ">>", "=", "<>", "<", "<=",
        ">", ">=", "~", "~*", "!~", "!~*", "::", "->", "->>", ".", "[", "(", "AND", "OR", "NOT",
        "IS", "IN", "BETWEEN", "LIKE", "ILIKE", "SIMILAR TO", "REGEXP", "ESCAPE", "AT TIME ZONE",
        "unit", "=>", "OVER", "FILTER", "WITHIN GROUP", "IGNORE NULLS", "FOR", "TO", "BY",
        "PLACING", "position IN", "inner IGNORE NULLS",
    ]),
    ("a join", &[
        "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "SEMI JOIN", "ANTI JOIN", "CROSS JOIN",
        "NATURAL", "MATCH_RECOGNIZE", "FOR SYSTEM_TIME AS OF", "OVER", "WITH ORDINALITY", ".", "(",
    ]),
    ("a clause such as WHERE or GROUP BY", &[
        "WHERE", "GROUP BY", "HAVING", "ORDER BY", "LIMIT", "OFFSET", "FETCH FIRST", "WINDOW",
        "QUALIFY", "WHEN", "WINDOW BY", "GRACE BY", "EVENTTIME BY", "MATCH_PATTERN", "EMIT FINAL",
        "EMIT CHANGES", "EMIT EMPTY WINDOWS", "UNION", "EXCEPT", "INTERSECT", "ISTREAM", "WITHIN",
        "WITH", ";",
    ]),
    ("a duration such as 5 MINUTES", &["duration", "number", "parameter", "INTERVAL"]),
    ("a name", &["word", "quoted name"]),
];

fn in_words(expected: &[String]) -> String {
    let mut terminals: Vec<&str> = expected
        .iter()
        .map(|terminal| terminal.trim_matches('"'))
        .collect();
    let mut groups = Vec::new();
    for (name, members) in GROUPS {
        if terminals.contains(&members[0]) {
            terminals.retain(|terminal| !members.contains(terminal));
            groups.push((*name).to_owned());
        }
    }
    let singles = terminals.into_iter().map(|terminal| match terminal {
        "text" => "text in single quotes".to_owned(),
        "number" | "parameter" | "unit" => format!("a {terminal}"),
        _ if terminal.starts_with(char::is_alphabetic) => terminal.to_owned(),
        _ => format!("`{terminal}`"),
    });
    let choices: Vec<_> = singles.chain(groups).collect();
    if choices.is_empty() {
        "the end of the query".to_owned()
    } else {
        one_of(&choices)
    }
}
