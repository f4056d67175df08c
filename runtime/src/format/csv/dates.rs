//! Works out whether the day or the month comes first in a file's dates.

use super::Csv;
use crate::format::Decoded;
use crate::format::local_date::{DateOrder, LocalDate};

/// Those of `columns` whose dates in `records` are all beyond doubt, each with the order that some
/// date proves and none disproves. A column with no proof of its own follows the others.
pub fn orders(csv: &Csv, columns: &[usize], records: &[u8]) -> Vec<(usize, Option<DateOrder>)> {
    let text = String::from_utf8_lossy(if columns.is_empty() { &[] } else { records });
    let (mut rest, mut cells) = (&*text, Vec::new());
    let (mut proved, mut doubtful) = (Vec::new(), vec![false; csv.names.len()]);
    while !rest.is_empty() {
        let (len, decoded) = csv.read(rest, &mut cells);
        for &column in columns.iter().filter(|_| decoded == Decoded::Row) {
            if let Some(date) = LocalDate::read(cells[column].spelling(rest).raw) {
                doubtful[column] |= date.order().is_none();
                proved.extend(
                    date.proof()
                        .map(|order| (column, order))
                        .filter(|it| !proved.contains(it)),
                );
            }
        }
        rest = &rest[len..];
    }
    let order_of = |column: usize| {
        let has_own = proved.iter().any(|it| it.0 == column);
        let mut orders = proved
            .iter()
            .filter(|it| !has_own || it.0 == column)
            .map(|it| it.1);
        orders.next().filter(|&first| orders.all(|it| it == first))
    };
    let orders = columns.iter().map(|&column| (column, order_of(column)));
    orders
        .filter(|&(column, order)| order.is_some() || !doubtful[column])
        .collect()
}
