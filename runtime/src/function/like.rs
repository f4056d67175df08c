//! `LIKE`, `ILIKE` and `SIMILAR TO`, all in time linear in the text.

use memchr::memmem::Finder;
use regex::Regex;

use super::call::{Call, Outcome, prepared, quoted};
use super::regexp;
use crate::value::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Like,
    ILike,
    Similar,
}

#[inline]
pub fn matches(call: Call<'_>, dialect: Dialect) -> Outcome<'_> {
    let (text, pattern, escape): (&str, &str, Option<&str>) = call.take()?;
    let escape = escape.unwrap_or("");
    let matcher = prepared(call.cache, [pattern, escape], || {
        Matcher::new(&tokens(pattern, escape)?, dialect)
    })?;
    Ok(Value::Boolean(matcher.matches(text)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    Plain(char),
    Escaped(char),
}

fn tokens(pattern: &str, escape: &str) -> Result<Vec<Token>, String> {
    if escape.chars().nth(1).is_some() {
        return Err(format!(
            "the escape {} is not one character",
            quoted(escape)
        ));
    }
    let mut rest = pattern.chars();
    let unfinished = || format!("the pattern {} ends with its escape", quoted(pattern));
    let next = || match rest.next()? {
        it if escape.starts_with(it) => {
            Some(rest.next().map(Token::Escaped).ok_or_else(unfinished))
        }
        it => Some(Ok(Token::Plain(it))),
    };
    std::iter::from_fn(next).collect()
}

enum Matcher {
    Whole(String),
    Part(Box<Finder<'static>>),
    /// The runs of text between `%`s.
    Runs {
        first: String,
        middle: Vec<Finder<'static>>,
        last: String,
    },
    Regex(Regex),
}

impl Matcher {
    fn new(tokens: &[Token], dialect: Dialect) -> Result<Self, String> {
        if dialect != Dialect::Like || tokens.contains(&Token::Plain('_')) {
            let flags = if dialect == Dialect::ILike { "si" } else { "s" };
            return regexp::compile(&to_regex(tokens, dialect), flags).map(Self::Regex);
        }
        let character = |&(Token::Plain(it) | Token::Escaped(it)): &Token| it;
        let runs = tokens.split(|token| *token == Token::Plain('%'));
        let mut runs = runs.map(|run| run.iter().map(character).collect::<String>());
        let first = runs.next().unwrap_or_default();
        Ok(match runs.next_back() {
            None => Self::Whole(first),
            Some(last) if first.is_empty() && last.is_empty() && runs.clone().count() == 1 => {
                Self::Part(Box::new(
                    Finder::new(&runs.collect::<String>()).into_owned(),
                ))
            }
            Some(last) => Self::Runs {
                first,
                middle: runs.map(|run| Finder::new(&run).into_owned()).collect(),
                last,
            },
        })
    }

    #[inline]
    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Whole(whole) => text == whole,
            Self::Part(part) => part.find(text.as_bytes()).is_some(),
            Self::Runs {
                first,
                middle,
                last,
            } => text
                .strip_prefix(first.as_str())
                .and_then(|rest| rest.strip_suffix(last.as_str()))
                .and_then(|rest| {
                    middle.iter().try_fold(rest.as_bytes(), |rest, run| {
                        Some(&rest[run.find(rest)? + run.needle().len()..])
                    })
                })
                .is_some(),
            Self::Regex(regex) => regex.is_match(text),
        }
    }
}

fn to_regex(mut tokens: &[Token], dialect: Dialect) -> String {
    const ANYTHING: &[Token] = &[Token::Plain('%')];
    let is_similar = dialect == Dialect::Similar;
    // A search finds a literal far sooner than a leading `.*` does.
    let (mut start, mut end) = ("^", "$");
    if !is_similar && let Some(rest) = tokens.strip_prefix(ANYTHING) {
        (start, tokens) = ("", rest);
    }
    if !is_similar && let Some(rest) = tokens.strip_suffix(ANYTHING) {
        (end, tokens) = ("", rest);
    }
    let mut body = String::new();
    let mut open_classes = 0usize;
    for token in tokens {
        match *token {
            Token::Plain(it) if is_similar && (open_classes > 0 || it == '[') => {
                open_classes = open_classes + usize::from(it == '[') - usize::from(it == ']');
                body.push(it);
            }
            Token::Plain('%') => body.push_str(".*"),
            Token::Plain('_') => body.push('.'),
            Token::Plain(it) if is_similar && "|*+?{}(),".contains(it) => body.push(it),
            Token::Plain(it) | Token::Escaped(it) => {
                body.push_str(&regex::escape(it.encode_utf8(&mut [0; 4])));
            }
        }
    }
    format!("{start}(?:{body}){end}")
}
