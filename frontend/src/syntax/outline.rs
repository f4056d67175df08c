//! SQL as an editor sees it: unfinished, perhaps wrong, and still to be split and completed.

use logos::Logos;

use super::keyword::SPELLINGS;
use super::quoted;
use super::token::Token;
use crate::diagnostic::Span;

/// What a stretch of SQL is, before any word is known for a keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Word,
    QuotedName,
    Text,
    Semicolon,
    /// A quote or a comment that runs to the end.
    Unclosed,
    /// A number, a symbol, or a character that means nothing.
    Other,
}

/// The pieces of `sql`, without its spaces and comments.
pub fn outline(sql: &str) -> Vec<(Piece, Span)> {
    let mut pieces = Vec::new();
    for (token, range) in Token::lexer(sql).spanned() {
        let start = sql.floor_char_boundary(range.start);
        let span = Span::new(start, sql.ceil_char_boundary(range.end));
        let text = &sql[span.range()];
        let piece = match token {
            Ok(Token::Comment) => continue,
            Ok(Token::Word(_)) => Piece::Word,
            Ok(Token::QuotedName(_)) => Piece::QuotedName,
            Ok(Token::Text(_)) => Piece::Text,
            Ok(Token::Semicolon) => Piece::Semicolon,
            Err(()) if text == "/*" || text.ends_with(quoted::is_quote) => {
                pieces.push((Piece::Unclosed, Span::new(start, sql.len())));
                break;
            }
            _ => Piece::Other,
        };
        pieces.push((piece, span));
    }
    pieces
}

/// Every word that is a keyword somewhere, in capitals. Some come more than once.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    let spellings = SPELLINGS.iter().flat_map(|it| it.1);
    spellings.flat_map(|spelling| spelling.split(' '))
}
