//! Cuts SQL text into words, literals and symbols. No word is a keyword yet.

use logos::{Filter, Logos};

use super::quoted;
use super::token::Token;
use crate::diagnostic::{Diagnostic, Result, Span};

type Lexer<'a> = logos::Lexer<'a, Token<'a>>;

pub(super) fn lex(sql: &str) -> Result<Vec<(Token<'_>, Span)>> {
    let mut lexemes = Vec::new();
    for (token, range) in Token::lexer(sql).spanned() {
        let span = Span::new(range.start, sql.ceil_char_boundary(range.end));
        match token {
            Ok(Token::Comment) => {}
            Ok(token) => lexemes.push((token, span)),
            Err(()) => return Err(unreadable(&sql[span.range()], span)),
        }
    }
    Ok(lexemes)
}

fn unreadable(text: &str, span: Span) -> Diagnostic {
    if text == "/*" {
        Diagnostic::new("this comment is never closed", span).with_help("end it with */")
    } else if text.ends_with(quoted::is_quote) {
        Diagnostic::new("this quote is never closed", span)
            .with_help("to put a quote inside quotes, write it twice: 'it''s'")
    } else {
        Diagnostic::new(
            format!("unexpected character `{}`", text.escape_debug()),
            span,
        )
        .with_help("a name with such a character goes in double quotes, and text in single quotes")
    }
}

/// Reads the rest of a word. Unicode classes in the pattern would make the lexer many times larger.
pub(super) fn word<'a>(lexer: &mut Lexer<'a>) -> Option<&'a str> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    if !lexer.slice().starts_with(is_letter) {
        return None;
    }
    let is_accent = |c: char| ('\u{300}'..='\u{36f}').contains(&c);
    let rest = lexer.remainder();
    let length = rest.find(|c| !is_letter(c) && !is_accent(c) && c != '$');
    lexer.bump(length.unwrap_or(rest.len()));
    Some(lexer.slice())
}

pub(super) fn quoted<'a>(lexer: &mut Lexer<'a>) -> Option<&'a str> {
    lexer.bump(quoted::length(lexer.slice(), lexer.remainder())?);
    Some(lexer.slice())
}

/// Block comments nest, as in PostgreSQL.
pub(super) fn block_comment(lexer: &mut Lexer<'_>) -> bool {
    let rest = lexer.remainder().as_bytes();
    let (mut at, mut depth) = (0, 1_usize);
    while depth > 0 {
        match rest.get(at..at + 2) {
            Some(b"/*") => (at, depth) = (at + 2, depth + 1),
            Some(b"*/") => (at, depth) = (at + 2, depth - 1),
            Some(_) => at += 1,
            None => return false,
        }
    }
    lexer.bump(at);
    true
}

/// `//` is SQLstream's comment at the start of a line or after `;` or `,`, and DuckDB's integer
/// division elsewhere.
pub(super) fn slashes(lexer: &mut Lexer<'_>) -> Filter<()> {
    let before = lexer.source()[..lexer.span().start].trim_end_matches([' ', '\t']);
    if !before.is_empty() && !before.ends_with(['\n', ';', ',']) {
        return Filter::Emit(());
    }
    let rest = lexer.remainder();
    lexer.bump(rest.find('\n').unwrap_or(rest.len()));
    Filter::Skip
}
