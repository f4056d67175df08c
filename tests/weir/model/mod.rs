//! Compiled queries over random tables equal a plain model of SQL.

mod aggregate;
mod expression;
pub mod table;

use std::collections::BTreeMap;

use fastrand::Rng;

use expression::{Expression, Sort};
use table::{Datum, Table};

#[test]
fn expressions() {
    for seed in crate::seeds(80) {
        let rng = &mut Rng::with_seed(seed);
        let table = Table::random(rng);
        let filter = Expression::random(rng, Sort::Truth, 2);
        let items = [
            Sort::Number,
            Sort::Number,
            Sort::Truth,
            Sort::Truth,
            Sort::Text,
        ];
        let items = items.map(|sort| Expression::random(rng, sort, 3));
        let list = items.each_ref().map(|item| item.sql.as_str()).join(", ");
        let sql = format!("SELECT {list} FROM t WHERE {} OR a > 0", filter.sql);
        let passes = |row: &&Vec<Datum>| {
            filter.on(row).truth() == Some(true) || row[0].number().is_some_and(|a| a > 0.0)
        };
        let project = |row: &Vec<Datum>| items.iter().map(|item| item.on(row)).collect();
        let expected = table.rows.iter().filter(passes).map(project).collect();
        table.check(seed, &sql, expected);
    }
}

#[test]
fn aggregates() {
    for seed in crate::seeds(80) {
        let rng = &mut Rng::with_seed(seed);
        let table = Table::random(rng);
        let sorts = [Sort::Number, Sort::Truth, Sort::Text];
        let keys: Vec<_> = (0..rng.usize(..3))
            .map(|_| Expression::column(sorts[rng.usize(..3)], rng))
            .collect();
        let calls: Vec<_> = (0..5).map(|_| aggregate::Call::random(rng)).collect();

        let key_list = Vec::from_iter(keys.iter().map(|key| key.sql.clone()));
        let call_list = Vec::from_iter(calls.iter().map(aggregate::Call::sql));
        let mut sql = format!(
            "SELECT {} FROM t",
            [&key_list[..], &call_list].concat().join(", ")
        );
        if !keys.is_empty() {
            sql += &format!(" GROUP BY {}", key_list.join(", "));
        }

        let key_of = |row: &[Datum]| Vec::from_iter(keys.iter().map(|key| key.on(row)));
        let mut groups = BTreeMap::<usize, Vec<&[Datum]>>::new();
        for row in &table.rows {
            let first = table.rows.iter().position(|it| key_of(it) == key_of(row));
            groups.entry(first.unwrap()).or_default().push(row);
        }
        let expected = groups.values().map(|rows| {
            let results = calls.iter().map(|call| call.on(rows));
            key_of(rows[0]).into_iter().chain(results).collect()
        });
        table.check(seed, &sql, expected.collect());
    }
}
