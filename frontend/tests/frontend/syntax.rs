//! What parses, what does not, and what is said about it.

use weir_frontend::ast::ExprKind;
use weir_frontend::{parse, parse_expression};

use crate::golden::{self, on_small_stack, render};

/// Scripts that must parse, with a blank line between them.
pub fn accepted() -> impl Iterator<Item = &'static str> {
    include_str!("cases/accepted.sql").split("\n\n")
}

#[test]
fn accepts_every_dialect() {
    let failure = |sql| {
        parse(sql)
            .err()
            .map(|error| format!("{sql}\n{}", render(&error, sql)))
    };
    let failures: Vec<_> = accepted().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn explains_what_it_refuses() {
    golden::check("refused.txt", |sql| {
        render(&parse(sql).expect_err(sql), sql)
    });
}

#[test]
fn keywords_work_as_names() {
    const WORDS: &str = "time timestamp date level user key value count type source stream offset \
        partition range rows row end at left right full window from to by order group limit table \
        interval filter over first last all values pattern format query options language set \
        final current desc asc on in is like when then else with join using union within \
        description server view function alert exclude replace both cast exists drop create";
    const PLACES: &[&str] = &[
        "SELECT @ FROM t",
        "SELECT @, a FROM t",
        "SELECT STREAM @, a, @ FROM t",
        "SELECT DISTINCT @ FROM t",
        "SELECT @ + 1, @ * 2, @ - 1, -@ AS @, t.@, @.a FROM t",
        "SELECT @ - 1 FROM t",
        "SELECT MAX(@), f(@, @), CAST(@ AS INT), @::INT FROM t",
        "SELECT CASE WHEN @ = 1 THEN a ELSE @ + 1 END FROM t",
        "SELECT a FROM t WHERE @ = 1 AND @ IS NULL OR @ BETWEEN 1 AND 2 OR @ IN (1) OR @ LIKE 'x'",
        "SELECT a FROM t GROUP BY a, @ ORDER BY a, @ DESC LIMIT 1",
        "SELECT SUM(a) OVER (PARTITION BY @ ORDER BY a, @ ROWS 1 PRECEDING) FROM t",
        "SELECT a AS @ FROM t AS @",
        "CREATE STREAM s (@ INT, a INT, @ VARCHAR) WITH (@ = 1)",
    ];
    let mut failures = Vec::new();
    for word in WORDS.split_whitespace() {
        // A name of the same length gives the same spans.
        let plain = "z".repeat(word.len());
        for place in PLACES {
            let tree = |name| format!("{:?}", parse(&place.replace('@', name)));
            assert!(tree(&plain).starts_with("Ok"), "{place}");
            if tree(word) != tree(&plain).replace(&plain, word) {
                failures.push(place.replace('@', word));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn reads_quoted_text() {
    for (sql, text) in [
        ("'it''s'", "it's"),
        ("'it’s'", "it’s"),
        ("‘ ‘", " "),
        ("’1′", "1"),
        (r"'\n'", r"\n"),
        (r"E'a\tb\'\x41\101\u00e9'", "a\tb'AAé"),
        (r"u&'\0009\\\+01F600'", "\t\\😀"),
        ("'-- /* ; '", "-- /* ; "),
    ] {
        assert_eq!(
            parse_expression(sql).unwrap().kind,
            ExprKind::Text(text.into())
        );
    }
}

/// Queries that nest `n` deep, in each way that there is.
pub fn nested(n: usize) -> Vec<String> {
    let wrap = |open: &str, core: &str, close: &str| open.repeat(n) + core + &close.repeat(n);
    let expressions = [
        wrap("(", "a", ")"),
        wrap("abs(", "a", ")"),
        wrap("NOT ", "a", ""),
        wrap("- ", "a", ""),
        wrap("", "a", " + 1"),
        wrap("", "a", " || 'x'"),
        wrap("", "a", "[1]"),
        wrap("", "a", "::INT"),
        wrap("", "a", " IS NULL"),
        wrap("CASE WHEN a THEN ", "a", " END"),
        wrap("coalesce(1, ", "a", ")"),
        wrap("(a AND ", "a", ")"),
        // The expression and its query are a level each.
        "(SELECT ".repeat(n / 2) + "a" + &")".repeat(n / 2),
    ];
    let queries = [
        wrap("SELECT a FROM (", "SELECT a FROM t", ")"),
        wrap("(", "SELECT a FROM t", ")"),
        wrap("WITH w AS (", "SELECT a FROM t", ") SELECT a FROM w"),
        wrap("", "SELECT a FROM t", " MATCH_RECOGNIZE (PATTERN (a))"),
    ];
    expressions
        .iter()
        .map(|expr| format!("SELECT {expr} FROM t"))
        .chain(queries)
        .collect()
}

#[test]
fn limits_nesting() {
    on_small_stack(|| {
        for sql in nested(250) {
            assert!(parse(&sql).is_ok(), "{sql}");
        }
        // Each chain is short enough, but they hang one from another.
        let chains = (0..100).fold("a".to_owned(), |inner, _| {
            format!("(SELECT {inner}){}", " + 1".repeat(100))
        });
        for sql in nested(260)
            .into_iter()
            .chain(nested(5_000))
            .chain([format!("SELECT {chains}")])
        {
            assert!(
                parse(&sql).unwrap_err().message.contains("256 levels"),
                "{}",
                &sql[..40]
            );
        }
    });
}

/// Queries with a list of `n` items, for each list that is flat.
pub fn long_lists(n: usize) -> Vec<String> {
    let list = |item: &str, separator| {
        let items: Vec<_> = (0..n).map(|i| item.replace('@', &i.to_string())).collect();
        items.join(separator)
    };
    vec![
        format!("SELECT a FROM t WHERE {}", list("a = @", " OR ")),
        format!("SELECT a FROM t WHERE {}", list("a <> @", " AND ")),
        format!("SELECT a FROM t WHERE a IN ({})", list("@", ", ")),
        format!("SELECT CASE a {} END FROM t", list("WHEN @ THEN 'x@'", " ")),
        format!("SELECT {} FROM t", list("a + @", ", ")),
    ]
}

#[test]
fn keeps_long_lists_flat() {
    on_small_stack(|| {
        for sql in long_lists(5_000) {
            assert!(parse(&sql).is_ok(), "{}", &sql[..40]);
        }
    });
}
