//! Finds the columns that hold dates with the year last, and whether their day comes first.

use super::Csv;
use crate::format::Decoded;
use crate::format::date_order::{DateOrder, YearLast};

/// For each of `columns`, the order that some date in `records` proves and none disproves. One
/// program wrote them all, so a column with no proof of its own follows the others.
pub fn orders(csv: &Csv, columns: &[usize], records: &[u8]) -> Vec<(usize, DateOrder)> {
    let text = String::from_utf8_lossy(if columns.is_empty() { &[] } else { records });
    let (mut rest, mut cells, mut proved) = (&*text, Vec::new(), Vec::new());
    while !rest.is_empty() {
        let (len, decoded) = csv.read(rest, &mut cells);
        for &column in columns.iter().filter(|_| decoded == Decoded::Row) {
            let order = YearLast::read(cells[column].spelling(rest).raw).and_then(YearLast::order);
            proved.extend(
                order
                    .map(|order| (column, order))
                    .filter(|it| !proved.contains(it)),
            );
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
    columns
        .iter()
        .filter_map(|&column| Some((column, order_of(column)?)))
        .collect()
}
