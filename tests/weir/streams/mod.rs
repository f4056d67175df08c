//! Windows, joins and changing results over random streams equal a brute-force model.
//!
//! The model recomputes every answer from the rows, by the rules that the manual gives, and shares
//! nothing with the operators.

mod changes;
mod event;
mod frames;
mod history;
mod joins;
mod measure;
mod trial;
mod windows;

use crate::model::table::Datum;

type Row = Vec<Datum>;

/// A row of anything that is `Into<Datum>`.
macro_rules! row {
    ($($value:expr),*) => { vec![$($crate::model::table::Datum::from($value)),*] };
}
use row;

/// The items that have equal keys, in the order of the first of each.
fn groups<T, K: PartialEq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut groups = Vec::<Vec<T>>::new();
    for item in items {
        match groups.iter_mut().find(|group| key(&group[0]) == key(&item)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}
