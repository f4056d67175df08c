//! The pass between the lexer and the grammar: decides what each word is from its neighbours.
//!
//! It rests on one fact about SQL: a token either follows a complete operand or stands where one is
//! expected. `offset` after `FROM t` is a keyword, and after `SELECT` or `+` it is a name. The pass
//! also supplies the optional `;`, joins hyphenated topic names, and limits the depth of brackets.

use weir_ir::MAX_NESTING;

use super::Goal;
use super::keyword::{Keyword, SPELLINGS};
use super::token::Token;
use super::tree::too_deep;
use crate::diagnostic::{Result, Span};

type Lexeme<'a> = (Token<'a>, Span);

/// What the innermost bracket encloses. `CASE ... END` counts as a bracket.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope<'a> {
    Statement,
    Call(&'a str),
    Case,
    Window,
    Match,
    /// The amount of `INTERVAL (n) unit`.
    Amount,
    Other,
}

#[derive(Clone, Copy)]
struct Level<'a> {
    scope: Scope<'a>,
    /// The last keyword at this level that began a clause.
    clause: Option<Keyword>,
}

pub(super) fn decide<'a>(
    goal: Goal,
    sql: &'a str,
    input: &[Lexeme<'a>],
) -> Result<Vec<Lexeme<'a>>> {
    let mut pass = Pass {
        goal,
        sql,
        input,
        output: Vec::with_capacity(input.len()),
        level: Level {
            scope: Scope::Statement,
            clause: None,
        },
        outer: Vec::new(),
        statement: 0,
        after_operand: false,
        after_amount: false,
    };
    while let Some(&(token, span)) = pass.input.first() {
        pass.step(token, span);
        if pass.outer.len() > MAX_NESTING {
            return Err(too_deep(span));
        }
    }
    Ok(pass.output)
}

struct Pass<'a, 'b> {
    goal: Goal,
    sql: &'a str,
    /// What is still to decide.
    input: &'b [Lexeme<'a>],
    output: Vec<Lexeme<'a>>,
    level: Level<'a>,
    outer: Vec<Level<'a>>,
    /// Where in `output` the current statement starts.
    statement: usize,
    after_operand: bool,
    /// The last token ended the amount of an interval that has no unit yet.
    after_amount: bool,
}

impl<'a> Pass<'a, '_> {
    /// Consumes at least one lexeme.
    fn step(&mut self, token: Token<'a>, span: Span) {
        match token {
            Token::Word(word) => self.word(word, span),
            // `responses.2xx`: the lexer took the dot for the start of a number.
            Token::Number(text) | Token::Duration(text)
                if text.starts_with('.') && self.after_operand && self.touches_previous(span) =>
            {
                self.push(Token::Dot, Span::new(span.start, span.start + 1));
                self.take(
                    1,
                    Token::Word(&text[1..]),
                    Span::new(span.start + 1, span.end),
                );
            }
            Token::DoubleAmpersand => self.take(1, Token::Keyword(Keyword::And), span),
            _ => self.take(1, token, span),
        }
    }

    fn word(&mut self, word: &'a str, span: Span) {
        if self.omits_semicolon(word) {
            self.push(Token::Semicolon, Span::new(span.start, span.start));
        }
        if let Some(length) = self.hyphenated_name() {
            let span = span.to(self.input[length - 1].1);
            return self.take(length, Token::Word(&self.sql[span.range()]), span);
        }
        match self.keyword() {
            Some((Keyword::Noise, length)) => self.input = &self.input[length..],
            Some((keyword, length)) => {
                self.take(
                    length,
                    Token::Keyword(keyword),
                    span.to(self.input[length - 1].1),
                );
            }
            None if self.after_amount => self.unit(word, span),
            None => self.take(1, Token::Word(word), span),
        }
    }

    /// The keyword that starts here, and how many words it has.
    fn keyword(&self) -> Option<(Keyword, usize)> {
        let is_member = self.previous(0) == Some(Token::Dot);
        let has_members =
            matches!(self.input, [(_, word), (Token::Dot, dot), ..] if word.end == dot.start);
        if is_member || has_members {
            return None;
        }
        let mut best = None;
        for &(keyword, spellings, place) in SPELLINGS {
            for length in spellings
                .iter()
                .filter_map(|spelling| self.spells(spelling))
            {
                if best.is_none_or(|(_, longest)| length > longest)
                    && place(&Cursor { pass: self, length })
                {
                    best = Some((keyword, length));
                }
            }
        }
        best
    }

    fn spells(&self, spelling: &str) -> Option<usize> {
        spelling.split(' ').try_fold(0, |length, word| {
            is_word(self.input.get(length)?.0, &[word]).then_some(length + 1)
        })
    }

    /// Takes an interval's unit. Its precision, and the `TO SECOND` of `'1:30' MINUTE TO SECOND`,
    /// say nothing that the literal does not, so they are dropped.
    fn unit(&mut self, word: &'a str, span: Span) {
        let written = self.input;
        let has_fields = matches!(self.previous(0), Some(Token::Text(text))
            if text.trim_start_matches(['\'', '-']).contains([':', ' ', '-']));
        self.input = &written[1..];
        self.skip_precision();
        if let [(to, _), (Token::Word(_), _), rest @ ..] = self.input
            && has_fields
            && is_word(*to, &["to"])
        {
            self.input = rest;
            self.skip_precision();
        }
        let (_, last) = written[written.len() - self.input.len() - 1];
        self.push(Token::Unit(word), span.to(last));
    }

    fn skip_precision(&mut self) {
        if let [
            (Token::Open, _),
            (Token::Number(_), _),
            (Token::Close, _),
            rest @ ..,
        ] = self.input
        {
            self.input = rest;
        }
    }

    /// How many lexemes make up a name like `web-logs-2`, where only a relation can stand.
    fn hyphenated_name(&self) -> Option<usize> {
        use Keyword::*;
        let names_relation = match self.previous(0)? {
            Token::Keyword(From) => self.level.clause == Some(From),
            Token::Keyword(Stream | Table) => self.level.clause != Some(Select),
            Token::Keyword(keyword) => matches!(
                keyword,
                InsertInto
                    | DeleteFrom
                    | Describe
                    | Join
                    | LeftJoin
                    | RightJoin
                    | FullJoin
                    | SemiJoin
                    | AntiJoin
                    | CrossJoin
            ),
            _ => false,
        };
        if !names_relation {
            return None;
        }
        let continues = |pair: &&[Lexeme<'_>]| {
            use Token::*;
            pair[0].1.end == pair[1].1.start
                && matches!(pair[1].0, Word(_) | Number(_) | Duration(_) | Minus | Dot)
        };
        let length = 1 + self.input.windows(2).take_while(continues).count();
        self.input[..length]
            .iter()
            .any(|(token, _)| *token == Token::Minus)
            .then_some(length)
    }

    /// Whether `word` starts a statement after a `CREATE WINDOW` that has no `;`.
    fn omits_semicolon(&self, word: &str) -> bool {
        use Keyword::*;
        const STARTS: &[&str] = &[
            "select", "with", "create", "insert", "set", "describe", "explain",
        ];
        self.after_operand
            && self.outer.is_empty()
            && self.statement_starts_with(&[Create])
            && self.output[self.statement..]
                .iter()
                .take(3)
                .any(|(token, _)| {
                    matches!(
                        token,
                        Token::Keyword(Window | JumpingWindow | SessionWindow)
                    )
                })
            && is_word(Token::Word(word), STARTS)
    }

    fn statement_starts_with(&self, keywords: &[Keyword]) -> bool {
        is_keyword(
            self.output.get(self.statement).map(|(token, _)| *token),
            keywords,
        )
    }

    fn touches_previous(&self, span: Span) -> bool {
        self.output
            .last()
            .is_some_and(|(_, last)| last.end == span.start)
    }

    /// The token `back` places before the last one decided.
    fn previous(&self, back: usize) -> Option<Token<'a>> {
        self.output.iter().nth_back(back).map(|(token, _)| *token)
    }

    /// Replaces the next `length` lexemes with `token`.
    fn take(&mut self, length: usize, token: Token<'a>, span: Span) {
        self.input = &self.input[length..];
        self.push(token, span);
    }

    fn push(&mut self, token: Token<'a>, span: Span) {
        self.after_amount = self.ends_amount(token);
        self.track_level(token);
        self.after_operand = match token {
            // A wildcard if no operand precedes it, and a product if one does.
            Token::Star => !self.after_operand,
            Token::Keyword(Keyword::Not) => self.after_operand,
            Token::Keyword(keyword) => keyword.ends_operand(),
            Token::Word(_) | Token::QuotedName(_) | Token::Text(_) | Token::Number(_) => true,
            Token::Duration(_) | Token::Parameter(_) | Token::Unit(_) => true,
            Token::Close | Token::CloseBracket => true,
            _ => false,
        };
        self.output.push((token, span));
    }

    fn ends_amount(&self, token: Token<'a>) -> bool {
        let interval = Some(Token::Keyword(Keyword::Interval));
        let follows_interval = self.previous(0) == interval
            || self.previous(0) == Some(Token::Minus) && self.previous(1) == interval;
        match token {
            Token::Text(text) => follows_interval && !text.contains(char::is_alphabetic),
            Token::Number(_) | Token::Parameter(_) => follows_interval,
            Token::Close => self.level.scope == Scope::Amount,
            _ => false,
        }
    }

    fn track_level(&mut self, token: Token<'a>) {
        use Keyword::*;
        match token {
            Token::Open => self.enter(self.scope_of_parenthesis()),
            Token::OpenBracket | Token::OpenExclusion => self.enter(Scope::Other),
            Token::Keyword(Case) => self.enter(Scope::Case),
            Token::Close | Token::CloseBracket | Token::CloseExclusion | Token::Keyword(End) => {
                self.level = self.outer.pop().unwrap_or(self.level);
            }
            Token::Semicolon => {
                self.statement = self.output.len() + 1;
                self.level.clause = None;
            }
            Token::Keyword(From) if self.level.clause != Some(Select) => {}
            Token::Keyword(Window) if self.level.clause.is_none() => {}
            Token::Keyword(
                clause @ (Select | From | Where | GroupBy | Window | OrderBy | MatchPattern
                | Define | Return),
            ) => self.level.clause = Some(clause),
            _ => {}
        }
    }

    fn scope_of_parenthesis(&self) -> Scope<'a> {
        match self.previous(0) {
            Some(Token::Word(name)) => Scope::Call(name),
            Some(Token::Keyword(Keyword::Over)) => Scope::Window,
            Some(Token::Keyword(Keyword::As)) if self.level.clause == Some(Keyword::Window) => {
                Scope::Window
            }
            Some(Token::Keyword(Keyword::MatchRecognize)) => Scope::Match,
            Some(Token::Keyword(Keyword::Interval)) => Scope::Amount,
            _ => Scope::Other,
        }
    }

    fn enter(&mut self, scope: Scope<'a>) {
        self.outer.push(self.level);
        self.level = Level {
            scope,
            clause: None,
        };
    }
}

/// The surroundings of some words that spell a keyword: what a keyword's place is judged by.
pub(super) struct Cursor<'a, 'p> {
    pass: &'p Pass<'a, 'p>,
    length: usize,
}

impl<'a> Cursor<'a, '_> {
    pub(super) fn previous(&self) -> Option<Token<'a>> {
        self.pass.previous(0)
    }

    /// The lexeme `ahead` places after the one that follows the words.
    pub(super) fn next(&self, ahead: usize) -> Option<Token<'a>> {
        self.pass
            .input
            .get(self.length + ahead)
            .map(|(token, _)| *token)
    }

    pub(super) fn after_operand(&self) -> bool {
        self.pass.after_operand
    }

    pub(super) fn after(&self, keywords: &[Keyword]) -> bool {
        is_keyword(self.previous(), keywords)
    }

    pub(super) fn after_two(&self, first: Keyword, second: Keyword) -> bool {
        self.after(&[second]) && is_keyword(self.pass.previous(1), &[first])
    }

    pub(super) fn after_word(&self, words: &[&str]) -> bool {
        self.previous().is_some_and(|token| is_word(token, words))
    }

    pub(super) fn before_word(&self, words: &[&str]) -> bool {
        self.next(0).is_some_and(|token| is_word(token, words))
    }

    /// Whether what follows can only follow a value, so that these words must be one.
    pub(super) fn before_operator(&self) -> bool {
        const OPERATORS: &[&str] = &[
            "from", "as", "is", "in", "like", "ilike", "between", "and", "or",
        ];
        match self.next(0) {
            // In `SELECT STREAM from, to` the second word is itself a value.
            Some(Token::Word(_)) if self.before_word(OPERATORS) => {
                let is_from = |token| is_word(token, &["from"]);
                self.next(1)
                    .is_some_and(|token| !is_from(token) && !is_operator(token))
            }
            // `stream * 2`, but `STREAM *`.
            Some(Token::Star) => self.next(1).is_some_and(|token| {
                !is_operator(token)
                    && !is_word(token, &["from", "exclude", "except", "replace", "istream"])
            }),
            // `stream - 1`, but `STREAM -x`.
            Some(Token::Minus) => matches!(&self.pass.input[self.length - 1..],
                [(_, word), (_, minus), (_, value), ..] if word.end == minus.start || minus.end < value.start),
            Some(token) => is_operator(token) || token == Token::Plus,
            None => true,
        }
    }

    pub(super) fn before_end_of_item(&self) -> bool {
        let before_from = self.before_word(&["from"]) && self.before_operator();
        self.length == 1 && (before_from || self.next(0) == Some(Token::Comma))
    }

    pub(super) fn scope(&self) -> Scope<'a> {
        self.pass.level.scope
    }

    pub(super) fn opens_scope(&self) -> bool {
        self.previous() == Some(Token::Open)
    }

    pub(super) fn after_as_parenthesis(&self) -> bool {
        self.opens_scope() && is_keyword(self.pass.previous(1), &[Keyword::As])
    }

    pub(super) fn in_call(&self, function: &str) -> bool {
        matches!(self.scope(), Scope::Call(name) if name.eq_ignore_ascii_case(function))
    }

    pub(super) fn last_clause(&self) -> Option<Keyword> {
        self.pass.level.clause
    }

    pub(super) fn in_select_list(&self) -> bool {
        self.last_clause() == Some(Keyword::Select)
    }

    /// In a `CREATE` or `DROP`, outside any query or function body that it holds.
    pub(super) fn in_declaration(&self) -> bool {
        let pass = self.pass;
        pass.statement_starts_with(&[Keyword::Create, Keyword::Drop])
            && pass.outer.first().unwrap_or(&pass.level).clause.is_none()
            && pass.level.clause.is_none()
    }

    pub(super) fn starts_statement(&self) -> bool {
        let is_first = self.pass.output.len() == self.pass.statement;
        self.pass.goal == Goal::Script && (is_first || self.after(&[Keyword::Explain]))
    }
}

fn is_word(token: Token<'_>, words: &[&str]) -> bool {
    matches!(token, Token::Word(text) if words.iter().any(|word| text.eq_ignore_ascii_case(word)))
}

fn is_keyword(token: Option<Token<'_>>, keywords: &[Keyword]) -> bool {
    matches!(token, Some(Token::Keyword(keyword)) if keywords.contains(&keyword))
}

/// Whether `token` is a symbol that cannot start a value.
#[rustfmt::skip]
fn is_operator(token: Token<'_>) -> bool {
    use Token::*;
    !matches!(
        token,
        Word(_) | QuotedName(_) | Text(_) | Number(_) | Duration(_) | Parameter(_) | Open
            | OpenBracket | Minus | Plus
    )
}
