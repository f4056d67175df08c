//! Finds the secrets in a script, even in one that does not parse.

use super::{Piece, outline};
use crate::diagnostic::Span;

/// The values of the settings that are [secret](weir_ir::is_secret), as in `SET sasl.password = 'x'`.
pub fn secrets(sql: &str) -> Vec<Span> {
    let pieces = outline(sql);
    let text = |span: Span| &sql[span.range()];
    // A name with dots, or a value with no quotes, is several pieces with no space between them.
    let is_joint = |(piece, span): (Piece, Span)| {
        piece == Piece::Word
            || piece == Piece::Other && !["=", ":", ",", "(", ")"].contains(&text(span))
    };
    let runs = pieces.chunk_by(|&a, &b| a.1.end == b.1.start && is_joint(a) && is_joint(b));
    let mut runs = runs.map(|run| run[0].1.to(run[run.len() - 1].1));
    let mut found = Vec::new();
    while let Some(name) = runs.next() {
        if weir_ir::is_secret(text(name).trim_matches(|it: char| !it.is_alphanumeric())) {
            let is_sign = |word: &str| {
                ["=", ":", "to"]
                    .iter()
                    .any(|it| word.eq_ignore_ascii_case(it))
            };
            found.extend(runs.find(|&it| !is_sign(text(it))));
        }
    }
    found
}

/// The script, with a star for each byte of its secrets.
pub fn without_secrets(sql: &str) -> String {
    let mut shown = sql.to_owned();
    for secret in secrets(sql).into_iter().map(Span::range) {
        shown.replace_range(secret.clone(), &"*".repeat(secret.len()));
    }
    shown
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_the_values_of_secret_settings() {
        for (sql, expected) in [
            (
                "SET sasl.password = 'a b'; SET sasl.username = 'u'",
                &["'a b'"][..],
            ),
            (
                "WITH ('ssl.key.pem': 'k', \"SASL.PASSWORD\" x-1)",
                &["'k'", "x-1"],
            ),
            ("SET properties.sasl.password TO 'open", &["'open"]),
            ("SELECT password, user.password, t.secret FROM t", &[]),
        ] {
            let found = super::secrets(sql).into_iter().map(|it| &sql[it.range()]);
            assert_eq!(Vec::from_iter(found), expected, "{sql}");
        }
    }
}
