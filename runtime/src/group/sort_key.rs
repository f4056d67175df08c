//! How the keys of `STRING_AGG(x ORDER BY ...)` travel: as text before `x`, each ended by a comma
//! and all by a space. So whatever holds, merges or saves a list's values does so with their keys.

use std::cmp::Ordering;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use weir_ir::Kinds;

use crate::Result;
use crate::checkpoint::codec::{Reader, Writer, damaged};
use crate::value::{Value, order};

pub struct SortKey<'a> {
    pub value: Value<'a>,
    pub descending: bool,
    pub nulls_first: bool,
}

impl<'a> SortKey<'a> {
    pub fn spell(&self, text: &mut String) {
        let mut bytes = Vec::new();
        let mut to = Writer::new(&mut bytes);
        to.value(self.value);
        to.flag(self.descending);
        to.flag(self.nulls_first);
        STANDARD_NO_PAD.encode_string(bytes, text);
        text.push(',');
    }

    fn read(bytes: &'a [u8]) -> Result<Self> {
        let mut from = Reader::new(bytes);
        Ok(Self {
            value: from.value(Kinds::ALL)?,
            descending: from.flag()?,
            nulls_first: from.flag()?,
        })
    }

    fn compare(&self, other: &Self) -> Ordering {
        let band = |key: &Self| {
            let is_null = matches!(key.value, Value::Null);
            (is_null != key.nulls_first, key.descending, is_null)
        };
        let ascending = order(self.value, other.value);
        (band(self).cmp(&band(other))).then(match self.descending {
            true => ascending.reverse(),
            false => ascending,
        })
    }
}

/// The texts without their keys, in the order of those. Ties stay as they came.
pub fn sorted<'v>(items: impl Iterator<Item = Value<'v>>) -> Result<Vec<&'v str>> {
    let items: Option<Vec<_>> = items.map(split).collect();
    let items = items.ok_or_else(|| damaged("a value has lost the keys of its order"))?;
    let mut keyed = Vec::with_capacity(items.len());
    for (keys, text) in &items {
        let keys: Result<Vec<_>> = keys.iter().map(|key| SortKey::read(key)).collect();
        keyed.push((keys?, *text));
    }
    keyed.sort_by(|(ours, _), (theirs, _)| {
        let terms = ours.iter().zip(theirs).map(|(a, b)| a.compare(b));
        terms.fold(ours.len().cmp(&theirs.len()), Ordering::then)
    });
    Ok(keyed.into_iter().map(|(_, text)| text).collect())
}

fn split(item: Value<'_>) -> Option<(Vec<Vec<u8>>, &str)> {
    let Value::Text(item) = item else { return None };
    let (keys, text) = item.split_once(' ')?;
    let keys = keys.split_terminator(',');
    let keys = keys.map(|key| STANDARD_NO_PAD.decode(key).ok());
    Some((keys.collect::<Option<_>>()?, text))
}
