//! The layout of logfmt: the keys that every line starts with, and then a loop over any others.

use std::collections::HashMap;

use weir_ir::layout::{Escapes, Layout, Marks, Text, Until};
use weir_ir::{Kind, Reading};

use super::Wanted;
use super::pairs::{Pair, Pairs};
use crate::format::line;
use crate::format::pieces::{Pieces, choice, literal, unless};
use crate::format::untyped;

/// Later keys are left to the loop, to bound the time that compiling takes.
const MOST_FIXED_KEYS: usize = 40;

pub fn learn(wanted: &Wanted, records: &[&str]) -> Option<Layout> {
    // A key such as `a b` would match across two pairs.
    let is_plain = |key: &str| !key.is_empty() && !key.contains(|it| it <= ' ' || it == '=');
    let fits = |(key, _): &(String, _)| is_plain(key) && wanted.targets(key).count() == 1;
    if !wanted.keys.iter().all(fits) {
        return None;
    }
    let lines = records
        .iter()
        .filter_map(|it| Pairs::of(line::without_ending(it)));
    let lines: Vec<Vec<_>> = lines.map(Iterator::collect).collect();
    let first = lines.first()?;
    let is_shared = |&(index, pair): &(usize, &Pair)| {
        let is_there = |line: &&Vec<Pair>| {
            line.get(index)
                .is_some_and(|it| it.key == pair.key && it.value.is_some())
        };
        is_plain(pair.key) && 100 * lines.iter().filter(is_there).count() >= 98 * lines.len()
    };
    let shared = first
        .iter()
        .enumerate()
        .take(MOST_FIXED_KEYS)
        .take_while(is_shared);
    let fixed: Vec<_> = shared.map(|(_, pair)| pair.key).collect();
    let mut learner = Learner {
        wanted,
        pairs: HashMap::new(),
    };
    for &pair in lines.iter().flatten() {
        learner.pairs.entry(pair.key).or_default().push(pair);
    }
    let start = fixed
        .iter()
        .map(|key| literal(key).literal("=").then(learner.value(key)));
    let start = start.reduce(|line, pair| line.literal(" ").then(pair));
    let others = || learner.any_pair().repeat(" ");
    let line = match start {
        Some(start) if lines.iter().all(|it| it.len() <= fixed.len()) => start,
        Some(start) => start.then(literal(" ").then(others()).optional()),
        None => unless([literal(line::BOM)]).then(others()),
    };
    let is_known = |key: &&str| wanted.rests.iter().all(|(_, known)| known.contains(*key));
    fixed.iter().all(is_known).then_some(())?;
    line.into_layout(
        records,
        Marks {
            backslash: true,
            separators: Some(*b" ="),
        },
        b'.',
    )
}

struct Learner<'a> {
    wanted: &'a Wanted,
    /// The sample's pairs, by key.
    pairs: HashMap<&'a str, Vec<Pair<'a>>>,
}

fn in_quotes() -> Text {
    Text {
        escapes: Escapes::Json,
        ..Text::plain(None, Until::Quote)
    }
}

fn word() -> Text {
    Text::plain(None, Until::Separator)
}

/// A value that has no quotes, such as a URL with a query.
fn any_bare() -> Pieces {
    Pieces::from(word()).repeat("=").repeat("\\")
}

impl Learner<'_> {
    fn value(&self, key: &str) -> Pieces {
        let target = self.wanted.targets(key).next();
        let examples = |quoted: bool| {
            let pairs = self.pairs.get(key).into_iter().flatten();
            pairs
                .filter(move |it| it.quoted == quoted)
                .filter_map(|it| Some(it.value?.raw))
        };
        let quoted = untyped::value(target, examples(true), in_quotes(), "\"");
        let quoted = literal("\"").guarding(quoted.literal("\""));
        let is_text =
            target.is_none_or(|it| matches!(it.reading, Reading::Textual | Reading::Verbatim));
        let bare = match is_text && examples(false).any(|it| it.contains(['=', '\\'])) {
            true => any_bare().span(target.map(|it| it.slot), Kind::Text),
            false => untyped::value(target, examples(false), word(), " \r\n"),
        };
        let forms = [(true, quoted), (false, bare.otherwise())].into_iter();
        choice(
            forms
                .filter(|it| examples(it.0).next().is_some())
                .map(|it| it.1),
        )
    }

    fn any_pair(&self) -> Pieces {
        let arm = |key: &str| literal(key).literal("=").guarding(self.value(key));
        let arms = self.wanted.keys.iter().map(|(key, _)| arm(key));
        let quoted = literal("\"").guarding(Pieces::from(in_quotes()).literal("\""));
        let other = unless([literal("=")])
            .then(word())
            .literal("=")
            .then(choice([quoted, any_bare().otherwise()]));
        // A key that no field reads by name may belong in a `Field::Rest`.
        choice(arms.chain(self.wanted.rests.is_empty().then(|| other.otherwise())))
    }
}
