//! Every keyword, and the place where it is one. Anywhere else, the same word is a name.
//!
//! Only `SELECT`, `WHERE`, `AS`, `AND`, `OR`, `NOT`, `NULL`, `TRUE` and `FALSE` are reserved. A
//! keyword may be several words, which is look-ahead in its simplest form: `order` is a name
//! unless `by` follows it.

use Keyword::*;

use super::context::{Cursor, Scope};
use super::token::Token;

#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keyword {
    // Expressions
    And, As, AtTimeZone, Between, Both, By, Case, Date, DistinctFrom, Else, End, Escape, False,
    Filter, For, IgnoreNulls, ILike, In, InnerIgnoreNulls, Interval, Is, Leading, Like, Not, Null,
    Or, Placing, PositionIn, Regexp, SimilarTo, Then, Timestamp, To, Trailing, True, Unknown, When,
    WithinGroup,
    // Windows and order
    Asc, CurrentRow, Desc, Following, Groups, NullsFirst, NullsLast, Over, PartitionBy, Preceding,
    Range, Rows, UnboundedFollowing, UnboundedPreceding, Within,
    // Queries
    All, Distinct, DistinctOn, EmitChanges, EmitEmptyWindows, EmitFinal, EventTimeBy, Every, Except,
    Exclude, FetchFirst, From, GraceBy, GroupBy, Having, Intersect, IStream, Limit, Offset, OrderBy,
    Qualify, Replace, RowsOnly, Select, Stream, Table, Union, Values, Where, Window, WindowBy, With,
    // Joins
    AntiJoin, AsOf, CrossJoin, FullJoin, Join, LeftJoin, Natural, On, RightJoin, SemiJoin, Using,
    WithOrdinality,
    // Patterns
    AllRowsPerMatch, Define, Final, MatchPattern, MatchRecognize, Measures, OneRowPerMatch, Pattern,
    Permute, Running, SkipPastLastRow, SkipToFirst, SkipToLast, SkipToNextRow, Subset,
    // Statements
    Aggregate, Alert, Create, DeleteFrom, DeleteUsing, Describe, Description, Drop, EventTable,
    Explain, Format, Function, GracePeriod, IdleTimeout, IfExists, IfNotExists, InsertInto,
    JumpingWindow, Keep, Language, Live, Of, Options, OrReplace, ParseUsing, PrimaryKey, Pump,
    Return, Returns, Server, SessionWindow, Set, SetTimeZone, ShowTables, Slide, Strict, Type, View,
    WatermarkFor,
    /// Accepted and dropped: it changes nothing here.
    Noise,
}

impl Keyword {
    /// Whether what follows is in the place of an operator or a clause, as after a value.
    #[rustfmt::skip]
    pub(super) fn ends_operand(self) -> bool {
        matches!(
            self,
            All | AllRowsPerMatch | Asc | Both | CurrentRow | Desc | EmitChanges | EmitEmptyWindows
                | EmitFinal | End | False | Following | Groups | IgnoreNulls | IStream | Keep
                | Leading | Natural | Null | NullsFirst | NullsLast | OneRowPerMatch | Preceding
                | PrimaryKey | Range | Rows | RowsOnly | SkipPastLastRow | SkipToNextRow | Strict
                | Trailing | True | UnboundedFollowing | UnboundedPreceding | Unknown
                | WithOrdinality
        )
    }
}

type Place = fn(&Cursor<'_, '_>) -> bool;

/// The longest spelling that stands in its place wins; of equals, the first.
#[rustfmt::skip]
pub(super) const SPELLINGS: &[(Keyword, &[&str], Place)] = &[
    (Select, &["SELECT"], anywhere),
    (Where, &["WHERE"], anywhere),
    (As, &["AS"], anywhere),
    (And, &["AND"], anywhere),
    (Or, &["OR"], anywhere),
    (Not, &["NOT"], anywhere),
    (Null, &["NULL"], anywhere),
    (True, &["TRUE"], anywhere),
    (False, &["FALSE"], anywhere),

    (Is, &["IS"], infix),
    (Unknown, &["UNKNOWN"], |at| at.after(&[Is]) || at.after_two(Is, Not)),
    (DistinctFrom, &["DISTINCT FROM"], |at| at.after(&[Is, Not])),
    (PositionIn, &["IN"], |at| at.after_operand() && at.in_call("position")),
    (In, &["IN"], infix),
    (Between, &["BETWEEN"], infix),
    (Like, &["LIKE"], infix),
    (ILike, &["ILIKE"], infix),
    (SimilarTo, &["SIMILAR TO"], infix),
    (Regexp, &["REGEXP", "RLIKE"], infix),
    (Escape, &["ESCAPE"], infix),
    (AtTimeZone, &["AT TIME ZONE"], infix),
    (Case, &["CASE"], prefix),
    (When, &["WHEN"], |at| infix(at) || at.after(&[Case])),
    (Then, &["THEN"], infix),
    (Else, &["ELSE"], infix),
    (End, &["END"], |at| at.after_operand() && at.scope() == Scope::Case),
    (Interval, &["INTERVAL"], before_amount),
    (Date, &["DATE"], before_text),
    (Timestamp, &["TIMESTAMP", "TIMESTAMPTZ", "DATETIME", "TIMESTAMP WITH TIME ZONE"], before_text),
    (Both, &["BOTH"], trim_side),
    (Leading, &["LEADING"], trim_side),
    (Trailing, &["TRAILING"], trim_side),
    (Placing, &["PLACING"], infix),
    (By, &["BY"], infix),
    (To, &["TO"], infix),
    (For, &["FOR"], infix),
    (Filter, &["FILTER"], |at| infix(at) && before_parenthesis(at)),
    (WithinGroup, &["WITHIN GROUP"], infix),
    (InnerIgnoreNulls, &["IGNORE NULLS"], ends_arguments),
    (IgnoreNulls, &["IGNORE NULLS"], infix),
    (Noise, &["RESPECT NULLS"], infix),
    (Noise, &["PRECISION"], |at| at.after_word(&["double"])),
    (Noise, &["VARYING"], |at| at.after_word(&["character", "char"])),
    (Noise, &["WITH TIME ZONE", "WITH LOCAL TIME ZONE", "WITHOUT TIME ZONE"], after_operand),

    (Over, &["OVER"], infix),
    (PartitionBy, &["PARTITION BY"], anywhere),
    (Rows, &["ROWS"], frame_units),
    (Rows, &["ROW"], |at| infix(at) && matches!(at.previous(), Some(Token::Number(_)))),
    (Range, &["RANGE"], frame_units),
    (Groups, &["GROUPS"], |at| frame_units(at) && at.scope() == Scope::Window),
    (Preceding, &["PRECEDING"], infix),
    (Following, &["FOLLOWING"], infix),
    (CurrentRow, &["CURRENT ROW"], anywhere),
    (UnboundedPreceding, &["UNBOUNDED PRECEDING"], anywhere),
    (UnboundedFollowing, &["UNBOUNDED FOLLOWING"], anywhere),
    (Within, &["WITHIN"], infix),
    (Asc, &["ASC"], sort_direction),
    (Desc, &["DESC"], sort_direction),
    (NullsFirst, &["NULLS FIRST"], after_operand),
    (NullsLast, &["NULLS LAST"], after_operand),

    (With, &["WITH"], with),
    (Noise, &["MATERIALIZED", "NOT MATERIALIZED"], |at| at.after(&[As]) && before_parenthesis(at)),
    (Stream, &["STREAM"], |at| at.after(&[Select]) && prefix(at)),
    (Noise, &["TABLE"], |at| at.after(&[Select]) && prefix(at)),
    (DistinctOn, &["DISTINCT ON"], before_parenthesis),
    (Distinct, &["DISTINCT"], prefix),
    (Noise, &["ALL"], |at| (at.after(&[Select, Stream]) || first_argument(at)) && prefix(at)),
    (All, &["ALL"], |at| at.after(&[Union, Except, Intersect, GroupBy, OrderBy, Limit])),
    (Exclude, &["EXCLUDE", "EXCEPT"], after_wildcard),
    (Replace, &["REPLACE"], |at| infix(at) && before_parenthesis(at)),
    (IStream, &["ISTREAM"], |at| at.after_operand() && at.before_word(&["from"])),
    (From, &["FROM"], from),
    (EventTimeBy, &["EVENTTIME BY"], anywhere),
    (WindowBy, &["WINDOW BY"], anywhere),
    (GraceBy, &["GRACE BY"], anywhere),
    (GroupBy, &["GROUP BY"], anywhere),
    (Having, &["HAVING"], infix),
    (Window, &["WINDOW"], |at| infix(at) || created(at)),
    (Qualify, &["QUALIFY"], infix),
    (OrderBy, &["ORDER BY"], anywhere),
    (Limit, &["LIMIT"], infix),
    (Offset, &["OFFSET"], infix),
    (FetchFirst, &["FETCH FIRST", "FETCH NEXT"], infix),
    (RowsOnly, &["ROWS ONLY", "ROW ONLY"], |at| at.after_operand() || at.after(&[FetchFirst])),
    (EmitFinal, &["EMIT FINAL"], after_operand),
    (EmitChanges, &["EMIT CHANGES"], after_operand),
    (Every, &["EVERY"], |at| at.after(&[EmitChanges])),
    (EmitEmptyWindows, &["EMIT EMPTY WINDOWS"], after_operand),
    (Union, &["UNION", "UNION DISTINCT"], infix),
    (Except, &["EXCEPT", "EXCEPT DISTINCT"], infix),
    (Intersect, &["INTERSECT", "INTERSECT DISTINCT"], infix),
    (Values, &["VALUES"], before_parenthesis),

    (Table, &["TABLE"], table_argument),
    (Noise, &["LATERAL"], lateral),
    (WithOrdinality, &["WITH ORDINALITY"], after_operand),
    (AsOf, &["FOR SYSTEM_TIME AS OF"], anywhere),
    (Natural, &["NATURAL"], infix),
    (Join, &["JOIN", "INNER JOIN"], infix),
    (LeftJoin, &["LEFT JOIN", "LEFT OUTER JOIN"], infix),
    (RightJoin, &["RIGHT JOIN", "RIGHT OUTER JOIN"], infix),
    (FullJoin, &["FULL JOIN", "FULL OUTER JOIN", "OUTER JOIN"], infix),
    (SemiJoin, &["SEMI JOIN", "LEFT SEMI JOIN"], infix),
    (AntiJoin, &["ANTI JOIN", "LEFT ANTI JOIN"], infix),
    (CrossJoin, &["CROSS JOIN"], infix),
    (On, &["ON"], infix),
    (Using, &["USING"], infix),

    (MatchRecognize, &["MATCH_RECOGNIZE"], infix),
    (MatchPattern, &["MATCH_PATTERN"], infix),
    (Measures, &["MEASURES"], match_clause),
    (OneRowPerMatch, &["ONE ROW PER MATCH"], anywhere),
    (AllRowsPerMatch, &["ALL ROWS PER MATCH"], anywhere),
    (SkipPastLastRow, &["AFTER MATCH SKIP PAST LAST ROW"], anywhere),
    (SkipToNextRow, &["AFTER MATCH SKIP TO NEXT ROW"], anywhere),
    (SkipToFirst, &["AFTER MATCH SKIP TO FIRST"], anywhere),
    (SkipToLast, &["AFTER MATCH SKIP TO LAST", "AFTER MATCH SKIP TO"], anywhere),
    (Pattern, &["PATTERN"], match_clause),
    (Permute, &["PERMUTE"], before_parenthesis),
    (Subset, &["SUBSET"], match_clause),
    (Define, &["DEFINE"], |at| match_clause(at) || at.last_clause() == Some(MatchPattern)),
    (Running, &["RUNNING"], measure_prefix),
    (Final, &["FINAL"], measure_prefix),

    (Create, &["CREATE"], statement),
    (Drop, &["DROP"], statement),
    (InsertInto, &["INSERT INTO"], anywhere),
    (DeleteFrom, &["DELETE FROM"], statement),
    (Set, &["SET"], statement),
    (SetTimeZone, &["SET TIME ZONE"], statement),
    (Describe, &["DESCRIBE", "DESC"], statement),
    (Explain, &["EXPLAIN", "EXPLAIN PLAN FOR"], statement),
    (ShowTables, &["SHOW TABLES", "SHOW STREAMS"], statement),
    (Live, &["LIVE"], statement),

    (OrReplace, &["OR REPLACE"], |at| at.after(&[Create])),
    (Noise, &["TEMP", "TEMPORARY", "MATERIALIZED", "FOREIGN"], created),
    (Stream, &["STREAM"], created),
    (Table, &["TABLE", "CACHE"], created),
    (EventTable, &["EVENTTABLE"], created),
    (View, &["VIEW"], created),
    (Type, &["TYPE"], created),
    (JumpingWindow, &["JUMPING WINDOW"], created),
    (SessionWindow, &["SESSION WINDOW"], created),
    (Pump, &["PUMP", "CQ"], created),
    (Function, &["FUNCTION"], created),
    (Aggregate, &["AGGREGATE", "AGGREGATE FUNCTION"], created),
    (Alert, &["ALERT"], created),
    (IfNotExists, &["IF NOT EXISTS"], anywhere),
    (IfExists, &["IF EXISTS"], anywhere),

    (PrimaryKey, &["PRIMARY KEY"], declaration),
    (PrimaryKey, &["KEY"], |at| at.after_operand() && at.in_declaration()),
    (Noise, &["NOT ENFORCED"], declaration),
    (WatermarkFor, &["WATERMARK FOR"], declaration),
    (Options, &["OPTIONS", "QUERY"], property),
    (Server, &["SERVER"], property),
    (Description, &["DESCRIPTION"], property),
    (Of, &["OF"], property),
    (ParseUsing, &["PARSE USING"], property),
    (DeleteUsing, &["DELETE USING"], property),
    (GracePeriod, &["GRACE PERIOD"], property),
    (Format, &["FORMAT"], property),
    (Noise, &["STARTED", "STOPPED", "CASCADE", "RESTRICT"], property),
    (Keep, &["KEEP"], property),
    (IdleTimeout, &["IDLE TIMEOUT"], property),
    (Slide, &["SLIDE"], property),
    (Returns, &["RETURNS"], property),
    (Table, &["TABLE"], |at| at.after(&[Returns])),
    (Return, &["RETURN"], property),
    (Language, &["LANGUAGE"], property),
    (Strict, &["RETURNS NULL ON NULL INPUT", "STRICT"], property),
    (Noise, &["CALLED ON NULL INPUT", "CONTAINS SQL", "NO SQL"], property),
    (Noise, &["DETERMINISTIC", "IMMUTABLE"], property),
];

fn anywhere(_: &Cursor<'_, '_>) -> bool {
    true
}

fn after_operand(at: &Cursor<'_, '_>) -> bool {
    at.after_operand()
}

/// Where an operator or a clause would stand, unless this is an alias: `SELECT n offset, ...`.
fn infix(at: &Cursor<'_, '_>) -> bool {
    at.after_operand() && !(at.in_select_list() && at.before_end_of_item())
}

/// Before a value, as `SELECT STREAM x`; not before what follows one, as `SELECT stream, x`.
fn prefix(at: &Cursor<'_, '_>) -> bool {
    !at.before_operator()
}

fn statement(at: &Cursor<'_, '_>) -> bool {
    at.starts_statement()
}

/// The kind of thing that a statement creates or drops.
fn created(at: &Cursor<'_, '_>) -> bool {
    at.after(&[Create, OrReplace, Drop])
}

fn declaration(at: &Cursor<'_, '_>) -> bool {
    at.in_declaration()
}

/// A part of a declaration, after its name and outside its parentheses.
fn property(at: &Cursor<'_, '_>) -> bool {
    at.in_declaration() && at.after_operand() && at.scope() == Scope::Statement
}

fn before_parenthesis(at: &Cursor<'_, '_>) -> bool {
    at.next(0) == Some(Token::Open)
}

fn before_text(at: &Cursor<'_, '_>) -> bool {
    !at.after_operand() && matches!(at.next(0), Some(Token::Text(_)))
}

fn before_amount(at: &Cursor<'_, '_>) -> bool {
    match at.next(0) {
        Some(Token::Text(_) | Token::Number(_) | Token::Parameter(_) | Token::Open) => true,
        Some(Token::Minus) => prefix(at) && matches!(at.next(2), Some(Token::Word(_))),
        _ => false,
    }
}

/// A comma may precede `FROM`, and mail logs have a column of that name.
fn from(at: &Cursor<'_, '_>) -> bool {
    let starts_item = at.previous() == Some(Token::Comma) || at.after(&[Select]);
    at.after_operand() || at.in_select_list() && starts_item && prefix(at)
}

/// Before a declaration's options, or wherever a query can start.
fn with(at: &Cursor<'_, '_>) -> bool {
    let opens_subquery = at.opens_scope() && (!at.in_declaration() || at.after_as_parenthesis());
    let starts_query = opens_subquery || statement(at) || at.after(&[As, Describe, Live]);
    at.after_operand() || starts_query && prefix(at)
}

fn after_wildcard(at: &Cursor<'_, '_>) -> bool {
    at.previous() == Some(Token::Star) && at.after_operand()
}

fn lateral(at: &Cursor<'_, '_>) -> bool {
    at.last_clause() == Some(From) && !at.after_operand() && at.before_word(&["unnest", "table"])
}

fn first_argument(at: &Cursor<'_, '_>) -> bool {
    at.opens_scope() && !at.in_declaration()
}

fn ends_arguments(at: &Cursor<'_, '_>) -> bool {
    matches!(at.scope(), Scope::Call(_))
        && (at.next(0) == Some(Token::Close) || at.before_word(&["order"]))
}

fn trim_side(at: &Cursor<'_, '_>) -> bool {
    at.in_call("trim") && at.opens_scope() && (prefix(at) || at.before_word(&["from"]))
}

fn frame_units(at: &Cursor<'_, '_>) -> bool {
    infix(at) || at.scope() == Scope::Window && at.opens_scope()
}

fn sort_direction(at: &Cursor<'_, '_>) -> bool {
    at.after_operand() && at.last_clause() == Some(OrderBy)
}

/// Flink's `HOP(TABLE s, ...)`.
fn table_argument(at: &Cursor<'_, '_>) -> bool {
    matches!(at.scope(), Scope::Call(_))
        && !at.after_operand()
        && !at.in_declaration()
        && at.last_clause().is_none()
        && !before_parenthesis(at)
        && prefix(at)
}

fn match_clause(at: &Cursor<'_, '_>) -> bool {
    at.scope() == Scope::Match && (at.opens_scope() || at.after_operand())
}

fn measure_prefix(at: &Cursor<'_, '_>) -> bool {
    at.scope() == Scope::Match
        && !at.after_operand()
        && matches!(
            (at.next(0), at.next(1)),
            (Some(Token::Word(_)), Some(Token::Open))
        )
        && !at.before_word(&["pattern", "in", "and", "or"])
}
