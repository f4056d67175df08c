//! Tells from their names which files are one log, rotated, and which of them is older.

use std::cmp::Reverse;
use std::collections::HashMap;

const COMPRESSED: [&str; 4] = [".gz", ".zst", ".bz2", ".xz"];

/// A file's place in its set, the oldest first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Age {
    /// The runs of digits in a date, and in any counter after it.
    Dated(Vec<u64>),
    /// Each rotation adds one to the number.
    Numbered(Reverse<u32>),
    Current,
}

/// The name of the file that is being written in the set that `name` is of.
pub(super) fn set_of(name: &str) -> String {
    split(name).0
}

pub(super) fn is_dated(name: &str) -> bool {
    matches!(split(name).1, Age::Dated(_))
}

/// Sorts each set oldest first, at the place of its first file. Other files keep their order.
pub fn oldest_first<T>(files: &mut [T], name: impl Fn(&T) -> &str) {
    let mut places = HashMap::new();
    for file in files.iter() {
        let place = places.len();
        places.entry(set_of(name(file))).or_insert(place);
    }
    files.sort_by_cached_key(|file| {
        let (set, age) = split(name(file));
        (places[&set], age)
    });
}

fn split(name: &str) -> (String, Age) {
    let mut plain = COMPRESSED.iter().filter_map(|it| name.strip_suffix(it));
    let name = plain.next().unwrap_or(name);
    // In `part.1.csv` the number counts up, so only logs are taken to be rotated in the middle.
    let (stem, extension) = name
        .strip_suffix(".log")
        .map_or((name, ""), |stem| (stem, ".log"));
    let base = stem.trim_end_matches(|it: char| it.is_ascii_digit() || ".-_".contains(it));
    let Some(at) = stem[base.len()..].find(['.', '-', '_']) else {
        return (name.into(), Age::Current);
    };
    let (base, suffix) = stem.split_at(base.len() + at);
    let numbers = suffix[1..].split(['.', '-', '_']);
    let is_date = numbers.clone().next().is_some_and(|it| it.len() >= 4)
        && suffix.len() >= "-20260301".len()
        && suffix[1..].starts_with(['1', '2']);
    let age = match suffix.as_bytes() {
        _ if is_date => Some(Age::Dated(
            numbers.filter_map(|it| it.parse().ok()).collect(),
        )),
        [b'.', b'0'] | [b'.', b'1'..=b'9', ..] => suffix[1..]
            .parse()
            .ok()
            .map(|it| Age::Numbered(Reverse(it))),
        _ => None,
    };
    age.map_or((name.into(), Age::Current), |age| {
        (format!("{base}{extension}"), age)
    })
}
