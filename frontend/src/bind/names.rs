//! How a written name meets a known one: exactly, or else ignoring case if that is unambiguous.

use std::collections::{HashMap, HashSet};

use crate::diagnostic::{Diagnostic, Result, Span, one_of, similar};

pub fn same_ignoring_case(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.to_lowercase() == b.to_lowercase()
}

/// The candidate that `written` names, if any.
pub fn choose<'n, T>(
    written: &str,
    span: Span,
    candidates: impl IntoIterator<Item = (&'n str, T)>,
) -> Result<Option<T>> {
    let mut loose = Vec::new();
    for (name, candidate) in candidates {
        if name == written {
            return Ok(Some(candidate));
        }
        if same_ignoring_case(name, written) {
            loose.push((name, candidate));
        }
    }
    if loose.iter().all(|(name, _)| *name == loose[0].0) {
        return Ok(loose.into_iter().next().map(|(_, candidate)| candidate));
    }
    let spellings: Vec<_> = loose.iter().map(|(name, _)| format!("`{name}`")).collect();
    Err(Diagnostic::new(format!("`{written}` is ambiguous"), span)
        .with_help(format!("write {}", one_of(&spellings))))
}

/// An error for a `kind` of name that is not among `known`, with the nearest that is.
pub fn unknown<'n>(
    kind: &str,
    written: &str,
    span: Span,
    known: impl IntoIterator<Item = &'n str>,
) -> Diagnostic {
    let error = Diagnostic::new(format!("unknown {kind} `{written}`"), span);
    match similar(written, known).first() {
        Some(nearest) => error.with_help(format!("did you mean `{nearest}`?")),
        None => error,
    }
}

/// What to tell someone whose `name` is not among `known`.
pub fn suggestion(name: &str, known: &[String]) -> String {
    const SHOWN: usize = 20;
    let mut members = known.iter().filter(|known| {
        known
            .rsplit('.')
            .next()
            .is_some_and(|last| same_ignoring_case(last, name))
    });
    let nearest = similar(name, known.iter().map(String::as_str));
    match members
        .next()
        .map(String::as_str)
        .or(nearest.first().copied())
    {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None if known.is_empty() => "there are no columns here".to_owned(),
        None if known.len() > SHOWN => {
            format!("the columns are {}, ...", known[..SHOWN].join(", "))
        }
        None => format!("the columns are {}", known.join(", ")),
    }
}

/// Numbers each name that repeats an earlier one: `ticker`, `ticker_1`.
pub fn make_unique(mut names: Vec<&mut String>) {
    let mut taken: HashSet<String> = names.iter().map(|name| (*name).clone()).collect();
    let mut last_suffix = HashMap::new();
    for name in &mut names {
        let Some(suffix) = last_suffix.get_mut(*name) else {
            last_suffix.insert(name.clone(), 0_usize);
            continue;
        };
        **name = loop {
            *suffix += 1;
            let numbered = format!("{name}_{suffix}");
            if taken.insert(numbered.clone()) {
                break numbered;
            }
        };
    }
}
