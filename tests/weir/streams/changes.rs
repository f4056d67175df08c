//! Results that change: every version of the input is queried afresh, and compared with the last.

use super::event::{Event, in_order};
use super::history::{self, Version};
use super::joins::Join;
use super::measure::Measures;
use super::trial::{Trial, Verdict, for_each_seed};
use super::{Row, groups, row};

/// A table that changes, and how a query names it.
struct Source {
    /// From `FROM` to just before `GROUP BY`.
    sql: String,
    /// The column that tells its rows apart.
    identity: &'static str,
    /// Its rows enter in the order of their own times.
    is_ordered: bool,
    versions: Vec<Version>,
}

impl Source {
    fn new(sql: &str, identity: &'static str, versions: Vec<Version>) -> Self {
        Self {
            sql: format!("FROM {sql}"),
            identity,
            is_ordered: true,
            versions,
        }
    }

    fn stream(trial: &mut Trial) -> Self {
        Self::new("s", "id", history::appended(&in_order(&trial.stream("s"))))
    }

    fn table(trial: &mut Trial) -> Self {
        Self::new("t", "k", history::keyed(&trial.table("t")))
    }

    fn window(trial: &mut Trial) -> Self {
        let (events, is_keyed) = (in_order(&trial.stream("s")), trial.rng.bool());
        let (count, seconds) = (trial.rng.usize(1..25), trial.rng.i64(1..50));
        let (keep, count, seconds) = match trial.rng.u8(..3) {
            0 => (format!("{count} ROWS"), Some(count), None),
            1 => (format!("WITHIN {seconds} SECOND"), None, Some(seconds)),
            _ => (
                format!("{count} ROWS WITHIN {seconds} SECOND"),
                Some(count),
                Some(seconds),
            ),
        };
        let partition = if is_keyed { " PARTITION BY k" } else { "" };
        trial.declare(&format!("CREATE WINDOW w OVER s KEEP {keep}{partition}"));
        Self::new(
            "w",
            "id",
            history::retained(&events, count, seconds, is_keyed),
        )
    }

    fn maybe_filtered(mut self, trial: &mut Trial) -> Self {
        if trial.rng.u8(..3) == 0 {
            self.sql += " WHERE v > 1";
            (self.versions.iter_mut()).for_each(|it| it.rows.retain(|it| it.v > Some(1)));
        }
        self
    }

    fn aged(trial: &mut Trial) -> Self {
        let source = trial.pick(&[Self::stream, Self::table])(trial);
        let mut source = source.maybe_filtered(trial);
        let youngest = trial.rng.i64(-5..6).max(0);
        let oldest = youngest + trial.rng.i64(0..30);
        source.sql +=
            &format!(" WHEN ts BETWEEN now() - seconds({oldest}) AND now() - seconds({youngest})");
        source.versions = history::aged(&source.versions, youngest, oldest);
        source
    }

    fn held(trial: &mut Trial) -> Self {
        let (events, name, partition) = match trial.rng.bool() {
            true => (trial.table("t"), "t", ""),
            false => (in_order(&trial.stream("s")), "s", " PARTITION BY k"),
        };
        let seconds = trial.rng.i64(1..8);
        let sql = format!("{name} WHERE v > -1 FOR {seconds}000 MILLISECONDS{partition}");
        let versions = history::held(&events, |it| it.v > Some(-1), seconds);
        Self {
            is_ordered: false,
            ..Self::new(&sql, "k", versions)
        }
    }

    fn identify(&self, event: &Event) -> Row {
        if self.identity == "k" {
            row![event.k]
        } else {
            row![event.id]
        }
    }
}

/// A query whose first column tells its rows apart.
struct View<'a> {
    sql: String,
    answer: Answer<'a>,
    is_sorted: bool,
}

type Answer<'a> = Box<dyn Fn(&[Event]) -> Vec<Row> + 'a>;

impl<'a> View<'a> {
    fn rows(source: &'a Source) -> Self {
        let row = |event: &Event| [source.identify(event), row![event.v]].concat();
        Self {
            sql: format!("SELECT {}, v {}", source.identity, source.sql),
            answer: Box::new(move |rows| rows.iter().map(row).collect()),
            is_sorted: false,
        }
    }

    fn groups(source: &'a Source, trial: &mut Trial) -> Self {
        let measures = if source.is_ordered {
            Measures::random
        } else {
            Measures::unordered
        }(&mut trial.rng);
        let (key, least) = (trial.pick(&["k", "v % 3"]), trial.pick(&[0, 0, 1]));
        let having = if least > 0 {
            " HAVING COUNT(*) > 1"
        } else {
            ""
        };
        let key_of = move |it: &Event| {
            if key == "k" {
                row![it.k]
            } else {
                row![it.v.map(|v| v % 3)]
            }
        };
        Self {
            sql: format!(
                "SELECT {key}, {} {} GROUP BY {key}{having}",
                measures.sql(""),
                source.sql
            ),
            answer: Box::new(move |rows| {
                let groups = groups(rows.iter().copied(), key_of).into_iter();
                let groups = groups.filter(|rows| rows.len() > least);
                groups
                    .map(|rows| measures.after(key_of(&rows[0]), &rows))
                    .collect()
            }),
            is_sorted: false,
        }
    }

    fn top(source: &'a Source, trial: &mut Trial) -> Self {
        let (count, offset) = (trial.rng.usize(1..6), trial.pick(&[0, 0, 1, 3]));
        let Self { sql, answer, .. } = Self::rows(source);
        Self {
            sql: format!("{sql} ORDER BY v DESC, id LIMIT {count} OFFSET {offset}"),
            answer: Box::new(move |rows| {
                answer(rows_by_v(rows).as_slice())
                    .into_iter()
                    .skip(offset)
                    .take(count)
                    .collect()
            }),
            is_sorted: true,
        }
    }

    fn top_per_group(source: &'a Source, trial: &mut Trial) -> Self {
        let (identity, count) = (source.identity, trial.rng.usize(1..5));
        let rank = "ROW_NUMBER() OVER (PARTITION BY id % 2 ORDER BY v DESC, id) AS n";
        let row = |(event, rank): (Event, usize)| [source.identify(&event), row![rank]].concat();
        Self {
            sql: format!(
                "SELECT * FROM (SELECT {identity}, {rank} {}) WHERE n <= {count}",
                source.sql
            ),
            answer: Box::new(move |rows| {
                let groups = groups(rows_by_v(rows), |it| it.id % 2).into_iter();
                groups
                    .flat_map(|rows| rows.into_iter().zip(1..=count))
                    .map(row)
                    .collect()
            }),
            is_sorted: false,
        }
    }

    fn top_groups(source: &'a Source, trial: &mut Trial) -> Self {
        let count = trial.rng.usize(1..4);
        Self {
            sql: format!(
                "SELECT v, COUNT(*) AS n {} GROUP BY v ORDER BY n DESC, v DESC LIMIT {count}",
                source.sql
            ),
            answer: Box::new(move |rows| {
                let mut groups = groups(rows_by_v(rows), |it| it.v);
                groups.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
                groups
                    .iter()
                    .take(count)
                    .map(|rows| row![rows[0].v, rows.len()])
                    .collect()
            }),
            is_sorted: true,
        }
    }

    fn random(source: &'a Source, trial: &mut Trial) -> Self {
        match trial.rng.u8(..8) {
            0 => Self::rows(source),
            1 | 2 => Self::top(source, trial),
            3 => Self::top_per_group(source, trial),
            4 => Self::top_groups(source, trial),
            _ => Self::groups(source, trial),
        }
    }
}

fn rows_by_v(rows: &[Event]) -> Vec<Event> {
    let mut rows = rows.to_vec();
    rows.sort_by_key(|it| (it.by_falling_v(), it.id));
    rows
}

/// The answers to one query, each with its time.
struct Answers {
    versions: Vec<(i64, Vec<Row>)>,
    /// How many columns, from the first, tell rows apart.
    identity: usize,
    is_sorted: bool,
}

impl Answers {
    /// Keeps the last version of each period, dated at its end.
    fn coalesce(&mut self, seconds: i64) {
        (self.versions.iter_mut()).for_each(|(time, _)| *time += seconds - *time % seconds);
        let periods = self.versions.chunk_by(|a, b| a.0 == b.0);
        self.versions = periods.filter_map(|it| it.last().cloned()).collect();
    }

    /// For each version, a run of removals and a run of other changes.
    fn changes(&self) -> Vec<Vec<Row>> {
        let has = |rows: &[Row], row: &Row| {
            rows.iter()
                .any(|it| it[..self.identity] == row[..self.identity])
        };
        let (mut runs, mut before) = (Vec::new(), &[][..]);
        for (time, after) in &self.versions {
            let change = |op: &str, row: &Row| [row![op, *time], row.clone()].concat();
            let gone = before.iter().filter(|row| !has(after, row));
            runs.push(gone.map(|row| change("remove", row)).collect());
            let new = after.iter().filter(|row| !before.contains(row));
            runs.push(
                new.map(|row| change(if has(before, row) { "update" } else { "add" }, row))
                    .collect(),
            );
            before = after;
        }
        runs
    }

    fn replay(&self, changes: &[Row]) -> Vec<Row> {
        let mut table = Vec::<Row>::new();
        for (lead, row) in changes.iter().map(|change| change.split_at(2)) {
            table.retain(|it| it[..self.identity] != row[..self.identity]);
            table.extend((lead[0] != "remove".into()).then(|| row.to_vec()));
        }
        table
    }

    fn check(mut self, trial: &mut Trial, sql: &str) -> Verdict {
        let mut emit = format!("{sql} EMIT CHANGES");
        if trial.rng.u8(..5) == 0 {
            let seconds = trial.rng.i64(1..20);
            emit += &format!(" EVERY {seconds} SECONDS");
            self.coalesce(seconds);
        }
        let changes = trial.run(&emit)?;
        trial.compare(&emit, &changes, self.changes())?;

        let emit = format!("{sql} EMIT FINAL");
        let (table, last) = (trial.run(&emit)?, &self.versions[self.versions.len() - 1].1);
        trial.compare(&emit, &table, vec![self.replay(&changes)])?;
        let run_length = if self.is_sorted { 1 } else { usize::MAX };
        trial.compare(
            &emit,
            &table,
            last.chunks(run_length).map(<[_]>::to_vec).collect(),
        )
    }
}

fn check(trial: &mut Trial, source: &Source, view: &View<'_>) -> Verdict {
    let versions = source
        .versions
        .iter()
        .map(|it| (it.time, (view.answer)(&it.rows)));
    Answers {
        versions: versions.collect(),
        identity: 1,
        is_sorted: view.is_sorted,
    }
    .check(trial, &view.sql)
}

fn check_views(seeds: u64, source: fn(&mut Trial) -> Source) {
    for_each_seed(seeds, |trial| {
        let source = source(trial);
        let view = View::random(&source, trial);
        check(trial, &source, &view)
    });
}

#[test]
fn of_a_stream() {
    for_each_seed(40, |trial| {
        let source = Source::stream(trial).maybe_filtered(trial);
        let views = [
            View::groups,
            View::top,
            View::top_per_group,
            View::top_groups,
        ];
        let view = trial.pick(&views)(&source, trial);
        check(trial, &source, &view)
    });
}

#[test]
fn of_a_named_window() {
    check_views(80, |trial| Source::window(trial).maybe_filtered(trial));
}

#[test]
fn of_a_keyed_table() {
    check_views(50, |trial| Source::table(trial).maybe_filtered(trial));
}

#[test]
fn of_when() {
    check_views(50, Source::aged);
}

#[test]
fn of_for() {
    check_views(30, Source::held);
}

#[test]
fn of_a_whole_window() {
    for_each_seed(20, |trial| {
        let (source, measures) = (Source::window(trial), Measures::random(&mut trial.rng));
        let view = View {
            sql: format!("SELECT 0, {} {}", measures.sql(""), source.sql),
            answer: Box::new(|rows| vec![measures.after(row![0.0], rows)]),
            is_sorted: false,
        };
        check(trial, &source, &view)
    });
}

#[test]
fn of_a_join() {
    for_each_seed(40, |trial| {
        let sides = ["t", "u"].map(|name| history::keyed(&trial.table(name)));
        let join = Join::random(trial, &["INNER", "LEFT", "RIGHT", "FULL"]);
        let steps = sides
            .iter()
            .enumerate()
            .flat_map(|(side, versions)| versions.iter().map(move |it| (side, it)));
        let mut steps = Vec::from_iter(steps);
        steps.sort_by_key(|(_, version)| version.time);
        let mut tables = [&[][..]; 2];
        let mut versions = Vec::new();
        for (side, version) in steps {
            tables[side] = &version.rows;
            let pairs = join.pairs(tables[0], tables[1], |_, _| true).into_iter();
            let rows = pairs.map(|(l, r)| {
                row![
                    l.and_then(|it| it.k),
                    r.and_then(|it| it.k),
                    l.and_then(|it| it.v),
                    r.and_then(|it| it.x)
                ]
            });
            versions.push((version.time, rows.collect()));
        }
        let (kind, condition) = (join.kind, join.condition.0);
        let sql =
            format!("SELECT l.k, r.k, l.v, r.x FROM t AS l {kind} JOIN u AS r ON {condition}");
        Answers {
            versions,
            identity: 2,
            is_sorted: false,
        }
        .check(trial, &sql)
    });
}
