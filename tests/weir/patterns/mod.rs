//! `MATCH_RECOGNIZE` finds what backtracking finds, and copes where backtracking cannot.

mod backtrack;

use std::io::Cursor;

use fastrand::Rng;
use weir::{Input, Query, Sink};

use crate::program::check_all;
use backtrack::{Attempt, Pattern, VARIABLES};

#[derive(Clone, Copy)]
struct Event {
    id: usize,
    second: u32,
    key: u32,
    v: i64,
}

/// A partition's values, and the variables of those from `start` to the one being tested.
struct View<'a> {
    values: &'a [i64],
    start: usize,
    taken: &'a [usize],
}

impl View<'_> {
    fn at(&self, shift: isize) -> Option<i64> {
        let row = (self.start + self.taken.len() - 1).checked_add_signed(shift)?;
        self.values.get(row).copied()
    }

    fn v(&self) -> i64 {
        self.values[self.start + self.taken.len() - 1]
    }

    fn of(&self, variable: usize) -> impl DoubleEndedIterator<Item = i64> {
        let rows = std::iter::zip(self.taken, &self.values[self.start..]);
        rows.filter(move |row| *row.0 == variable).map(|row| *row.1)
    }
}

type Condition = (&'static str, fn(&View<'_>) -> bool);

const CONDITIONS: &[Condition] = &[
    ("TRUE", |_| true),
    ("v < 2", |view| view.v() < 2),
    ("v > 0", |view| view.v() > 0),
    ("v = 3", |view| view.v() == 3),
    ("v <> 1", |view| view.v() != 1),
    ("v >= PREV(v)", |view| {
        view.at(-1).is_some_and(|it| view.v() >= it)
    }),
    ("v <> NEXT(v, 2)", |view| {
        view.at(2).is_some_and(|it| view.v() != it)
    }),
    ("v >= FIRST(v)", |view| view.v() >= view.values[view.start]),
    ("v <> a.v", |view| {
        view.of(0).next_back().is_some_and(|it| view.v() != it)
    }),
    ("COALESCE(LAST(b.v, 1), 0) < 2", |view| {
        view.of(1).nth_back(1).unwrap_or(0) < 2
    }),
    ("COALESCE(FIRST(c.v, 1), 1) > 0", |view| {
        view.of(2).nth(1).unwrap_or(1) > 0
    }),
    ("COUNT(*) < 4", |view| view.taken.len() < 4),
    ("COALESCE(SUM(a.v), 0) < 5", |view| {
        view.of(0).sum::<i64>() < 5
    }),
];

/// Where to resume after a match, counted from its start.
type Skip = (&'static str, fn(&[usize]) -> usize);

const SKIPS: &[Skip] = &[
    ("PAST LAST ROW", <[usize]>::len),
    ("TO NEXT ROW", |_| 1),
    ("TO LAST b", |taken| {
        taken.iter().rposition(|&it| it == 1).unwrap_or(taken.len())
    }),
];

struct Case {
    events: Vec<Event>,
    pattern: Pattern,
    conditions: [Condition; 3],
    skip: Skip,
    within: Option<u32>,
}

impl Case {
    fn random(rng: &mut Rng) -> Self {
        let within = rng.bool().then(|| rng.u32(1..12));
        // Without a bound, backtracking needs short partitions.
        let (keys, mut second) = (if within.is_some() { 2 } else { 50 }, 0);
        let event = |id| {
            second += rng.u32(..3);
            let (key, v) = (rng.u32(..keys), rng.i64(0..4));
            Event { id, second, key, v }
        };
        let events = (0..300).map(event).collect();
        let choices = if rng.bool() { 6 } else { CONDITIONS.len() };
        Self {
            events,
            pattern: Pattern::random(rng, 3),
            conditions: [(); 3].map(|()| CONDITIONS[rng.usize(..choices)]),
            skip: SKIPS[rng.usize(..SKIPS.len())],
            within,
        }
    }

    fn sql(&self) -> String {
        let within =
            (self.within).map_or(String::new(), |it| format!("WITHIN INTERVAL '{it}' SECOND"));
        let definitions = std::iter::zip(VARIABLES, self.conditions)
            .map(|(name, it)| format!("{name} AS {}", it.0));
        // The last alternative never matches, and is there to name every variable.
        format!(
            "SELECT k, n, id, class, so_far, in_all FROM t MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts
             MEASURES MATCH_NUMBER() AS n, COALESCE(CLASSIFIER(), '-') AS class,
               COALESCE(SUM(a.v), 0) AS so_far, FINAL COUNT(*) AS in_all
             ALL ROWS PER MATCH AFTER MATCH SKIP {} PATTERN ({} | a b c ^) {within} DEFINE {})
             ORDER BY k, n, id",
            self.skip.0,
            self.pattern.sql(),
            Vec::from_iter(definitions).join(", "),
        )
    }

    fn match_at(&self, rows: &[Event], start: usize) -> Option<Vec<usize>> {
        let values = &Vec::from_iter(rows.iter().map(|row| row.v));
        let is_in_time =
            |event: &Event| (self.within).is_none_or(|it| event.second - rows[start].second <= it);
        let admits = |taken: &[usize]| {
            rows.get(start + taken.len() - 1).is_some_and(is_in_time)
                && self.conditions[taken[taken.len() - 1]].1(&View {
                    values,
                    start,
                    taken,
                })
        };
        let attempt = Attempt {
            admits: &admits,
            is_at_start: start == 0,
            rows_to_end: self
                .events
                .last()
                .is_some_and(is_in_time)
                .then_some(rows.len() - start),
        };
        attempt.run(&self.pattern)
    }

    fn expected(&self) -> Vec<String> {
        let (mut events, mut lines) = (self.events.clone(), Vec::new());
        events.sort_by_key(|event| event.key);
        for rows in events.chunk_by(|a, b| a.key == b.key) {
            let (mut start, mut number) = (0, 0);
            while start < rows.len() {
                let Some(taken) = self.match_at(rows, start) else {
                    start += 1;
                    continue;
                };
                number += 1;
                let mut sum = 0;
                for (index, Event { key, id, v, .. }) in
                    rows[start..][..taken.len().max(1)].iter().enumerate()
                {
                    let class = taken
                        .get(index)
                        .map_or("-", |&variable| VARIABLES[variable]);
                    sum += if class == "a" { *v } else { 0 };
                    lines.push(format!("{key},{number},{id},{class},{sum},{}", taken.len()));
                }
                start += self.skip.1(&taken).max(1);
            }
        }
        lines
    }
}

fn run(sql: &str, events: &[Event]) -> Vec<String> {
    let line = |Event { id, second, key, v }: &Event| {
        format!("{},{id},{key},{v}\n", 1_800_000_000 + second)
    };
    let text = format!("ts,id,k,v\n{}", String::from_iter(events.iter().map(line)));
    let query = Query::builder(sql).input(Input::from_reader("t.csv", Cursor::new(text)));
    let mut lines = Vec::new();
    let sink = Sink::rows(|row| {
        lines.push(Vec::from_iter(row.values().map(|it| it.to_string())).join(","))
    });
    let outcome = query.prepare().and_then(|query| Ok(query.run(sink)?));
    outcome.unwrap_or_else(|error| panic!("{sql}\n{error}"));
    lines
}

#[test]
fn matches_are_those_of_backtracking() {
    check_all(&Vec::from_iter(crate::seeds(120)), |&seed| {
        let case = Case::random(&mut Rng::with_seed(seed));
        let (got, expected) = (run(&case.sql(), &case.events), case.expected());
        let line =
            (0..got.len().max(expected.len())).find(|&line| got.get(line) != expected.get(line))?;
        let (got, expected) = (got.get(line), expected.get(line));
        Some(format!(
            "seed {seed}: {}\nline {line} is {got:?}, not {expected:?}",
            case.sql()
        ))
    });
}

/// Any of these would run for hours if a row cost as much as the rows before it.
#[test]
fn long_runs_of_near_matches_end() {
    const ROWS: u32 = 60_000;
    let event = |second| Event {
        id: 0,
        second,
        key: 0,
        v: (second == ROWS).into(),
    };
    let events = Vec::from_iter((0..=ROWS).map(event));
    let cases = [
        ("((a+)+ b)", ROWS),
        ("((a | a a)* a* b)", ROWS),
        ("(a* b) WITHIN INTERVAL '30000' SECOND", 30_000),
    ];
    check_all(&cases, |(pattern, count)| {
        let sql = format!(
            "SELECT n FROM t MATCH_RECOGNIZE (MEASURES COUNT(a.v) AS n PATTERN {pattern} DEFINE a AS v = 0, b AS v = 1)"
        );
        let got = run(&sql, &events);
        (got != [count.to_string()]).then(|| format!("{pattern} gives {got:?}"))
    });
}
