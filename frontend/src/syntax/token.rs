//! The tokens that the grammar reads.

use logos::Logos;

use super::Goal;
use super::keyword::Keyword;
use super::lexer;

/// Text-carrying tokens hold their source as written, quotes included.
#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[\s\u{feff}\u{200b}]+")]
#[logos(skip(r"--[^\n]*", allow_greedy = true))]
pub(super) enum Token<'a> {
    /// Any bare word, until the context pass has turned some into keywords and units.
    #[regex(r"[_a-zA-Z]", lexer::word)]
    #[regex(r"[^\x00-\x7f\s\u{feff}\u{200b}‘’′“”″]", lexer::word)]
    Word(&'a str),
    #[regex(r#"["`“”″]"#, lexer::quoted)]
    QuotedName(&'a str),
    #[regex(r"['‘’′]|[eE]'|[uU]&'", lexer::quoted)]
    Text(&'a str),
    #[regex(r"([0-9]+(_[0-9]+)*(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")]
    #[regex(r"0[xX][0-9a-fA-F]+", priority = 10)]
    Number(&'a str),
    /// A number with its unit attached: `30s`.
    #[regex(r"([0-9]+(\.[0-9]+)?|\.[0-9]+)[a-zA-Z]+")]
    Duration(&'a str),
    #[regex(r"\$[_a-zA-Z0-9]+", |lexer| &lexer.slice()[1..])]
    Parameter(&'a str),

    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("{-")]
    OpenExclusion,
    #[token("-}")]
    CloseExclusion,
    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
    #[token(".")]
    Dot,
    #[token(":")]
    Colon,
    #[token("::")]
    DoubleColon,
    #[token("=>")]
    #[token(":=")]
    FatArrow,
    #[token("->")]
    Arrow,
    #[token("->>")]
    LongArrow,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("/")]
    Slash,
    #[token("//", lexer::slashes)]
    DoubleSlash,
    #[token("%")]
    Percent,
    #[token("^")]
    Caret,
    #[token("**")]
    DoubleStar,
    #[token("||")]
    DoubleBar,
    #[token("|")]
    Bar,
    #[token("&")]
    Ampersand,
    #[token("&&")]
    DoubleAmpersand,
    #[token("<<")]
    ShiftLeft,
    #[token(">>")]
    ShiftRight,
    #[token("=")]
    #[token("==")]
    Equal,
    #[token("<>")]
    #[token("!=")]
    NotEqual,
    #[token("<")]
    Less,
    #[token("<=")]
    LessOrEqual,
    #[token(">")]
    Greater,
    #[token(">=")]
    GreaterOrEqual,
    #[token("~")]
    Tilde,
    #[token("~*")]
    TildeStar,
    #[token("!~")]
    NotTilde,
    #[token("!~*")]
    NotTildeStar,
    #[token("?")]
    Question,
    #[token("#")]
    Hash,
    #[token("$")]
    Dollar,
    /// Dropped by the lexer.
    #[token("/*", lexer::block_comment)]
    Comment,

    Keyword(Keyword),
    /// The word after the amount of an `INTERVAL`.
    Unit(&'a str),
    Goal(Goal),
}
