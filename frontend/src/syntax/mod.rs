//! SQL text to a syntax tree, in three steps.
//!
//! The [`lexer`] cuts the text into words, literals and symbols. The [`context`] pass decides which
//! words are [`keyword`]s where they stand. The LR(1) grammar then builds the tree, and needs no
//! list of words that may also be names.

mod call;
mod clause;
mod context;
mod error;
mod keyword;
mod lexer;
mod outline;
mod quoted;
mod secret;
mod token;
mod tree;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, unused_imports)]
    grammar,
    "/syntax/grammar.rs"
);

use crate::ast::{Expr, Spanned, Statement};
use crate::diagnostic::{Result, Span};
use error::Failure;
pub use outline::{Piece, keywords, outline};
pub use secret::{secrets, without_secrets};
use token::Token;
use tree::Tree;
pub(crate) use tree::too_deep;

/// Parses a script: any number of statements with `;` between them.
pub fn parse(sql: &str) -> Result<Vec<Spanned<Statement>>> {
    match parse_as(Goal::Script, sql)? {
        Parsed::Script(statements) => Ok(statements),
        Parsed::Expression(_) => unreachable!("the goal decides what is parsed"),
    }
}

/// Parses one expression, such as the value of `--time`.
pub fn parse_expression(sql: &str) -> Result<Expr> {
    match parse_as(Goal::Expression, sql)? {
        Parsed::Expression(expr) => Ok(expr),
        Parsed::Script(_) => unreachable!("the goal decides what is parsed"),
    }
}

/// A script's words with a space between each two, so that spacing and comments make no difference.
/// Nor do its secrets, which are left out.
pub fn words(sql: &str) -> Result<String> {
    let lexemes = lexer::lex(sql)?;
    let (secrets, spans) = (secrets(sql), lexemes.iter().map(|it| it.1));
    let spans = spans.filter(|span| {
        !secrets
            .iter()
            .any(|it| (it.start..it.end).contains(&span.start))
    });
    let words: Vec<_> = spans.map(|span| &sql[span.range()]).collect();
    Ok(words.join(" ").trim_end_matches([' ', ';']).into())
}

/// Each entry point of a lalrpop grammar gets its own tables, so there is one, and a first token
/// chooses between these.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Goal {
    Script,
    Expression,
}

enum Parsed {
    Script(Vec<Spanned<Statement>>),
    Expression(Expr),
}

fn parse_as(goal: Goal, sql: &str) -> Result<Parsed> {
    attempt(goal, sql).map_err(|failure| error::explain(failure, goal, sql))
}

fn attempt(goal: Goal, sql: &str) -> std::result::Result<Parsed, Failure> {
    let lexemes = lexer::lex(sql)?;
    let tokens = context::decide(goal, sql, &lexemes)?;
    let gap_before = |index: usize| {
        let start = index
            .checked_sub(1)
            .map_or(0, |previous| tokens[previous].1.end);
        Span::new(
            start,
            tokens.get(index).map_or(start, |(_, span)| span.start),
        )
    };
    let located = |index| Ok((gap_before(index), tokens[index].0, gap_before(index + 1)));
    let first = Ok((Span::default(), Token::Goal(goal), gap_before(0)));
    grammar::TopParser::new()
        .parse(
            &mut Tree::default(),
            std::iter::once(first).chain((0..tokens.len()).map(located)),
        )
        .map_err(Failure::from)
}
